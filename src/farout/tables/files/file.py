"""The door to files: a `File` describes one, and `open` makes it a table."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from farout.core.errors import FaroutError
from farout.tables.files.assembly import assemble
from farout.tables.files.delimited import Delimited
from farout.tables.files.jsonl import JsonLines
from farout.tables.files.parquet import Parquet
from farout.tables.files.source import Source, unpacked
from farout.tables.files.workbook import Workbook
from farout.tables.numerals import MARKS
from farout.tables.output import extension
from farout.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
_JSON = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".xls", *_WORKBOOKS, *_JSON, *_PARQUET)


@dataclass(frozen=True)
class File:
    """A file, folder or glob, or "-" for standard input, for `find`, `compare` or `check` to read.

    `sheet` is a name, or a number counted from 1. `header_row` is the line on which an editor
    shows the column names, or 0 if there are none. `scheduler` is the address of a Dask scheduler
    whose workers see the files at the same paths.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise FaroutError(f'--decimal takes "." or ",", not "{self.decimal}"')
        if self.header_row is not None and self.header_row < 0:
            raise FaroutError("--header-row takes the header's line number, or 0 if there is none")

    def open(self, labels: Sequence[str] = ()) -> Table:
        """Read the table. `labels` name the columns whose cells must stay as they are written."""
        given = os.fspath(self.path)
        path, spool = Path(given).expanduser(), None
        if given == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
            spool = _spooled(given)
            name, several = "standard input" if given == "-" else given, False
            found, inputs = {Path(spool.name): name}, [Path("/dev/stdin" if given == "-" else path)]
        elif several := not path.is_file():
            root, paths = _expand(path)
            found = {file: file.relative_to(root).as_posix() for file in paths}
            name, inputs = given, [*paths, path] if path.is_dir() else paths
        else:
            name, found, inputs = path.name, {path: path.name}, [path]
        sources = [
            _reader(file, shown)(file.absolute(), shown, self, labels)
            for file, shown in found.items()
        ]
        table = assemble(sources, several, name)
        table.file, table.paths, table.spool = self, [file.absolute() for file in inputs], spool
        return table


def _reader(path: Path, name: str) -> type[Source]:
    """By what a file begins with, and then by its extension."""
    with unpacked(path, name) as (stream, _):
        top, kind = stream.read(256), extension(path)
    if not top:
        raise FaroutError(f"{name} is empty; check that it was saved in full")
    if top.startswith(b"PAR1\x15") or kind in _PARQUET:
        return Parquet
    if top.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or kind in _WORKBOOKS:
        return Workbook
    is_json = kind in (*_JSON, ".json") or re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*".*"\s*:', top)
    return JsonLines if is_json else Delimited


def _spooled(given: str) -> Any:
    """A private copy of a stream, which can be read only once."""
    if given == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise FaroutError('"-" reads a table from a pipe, but there is none; give a file instead')
    try:
        spool = tempfile.NamedTemporaryFile(prefix="farout-")  # noqa: SIM115
        with nullcontext(sys.stdin.buffer) if given == "-" else Path(given).open("rb") as stream:
            shutil.copyfileobj(stream, spool)
        spool.flush()
    except OSError as error:
        raise FaroutError(f"cannot copy the input: {error.strerror}; give a file") from error
    return spool


def _expand(path: Path) -> tuple[Path, list[Path]]:
    """The files of a folder or glob in name order, and the folder they are named from."""
    if path.is_dir():
        root, matches = path, [path]
    else:
        root = Path(*takewhile(lambda part: not re.search(r"[*?[]", part), path.parts))
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    files = set()
    for match in matches:
        inside = list(match.rglob("*"))
        # Spark and Dask name their parts in other ways, which count where there is nothing better.
        tables = [file for file in inside if extension(file) in _TABLES]
        tables = tables or [file for file in inside if extension(file) in (".json", ".part")]
        files |= set(tables) if match.is_dir() else {match}

    def is_data(file: Path) -> bool:
        parts = file.relative_to(root).parts
        hidden = (p.startswith((".", "_", "~$")) and "=" not in p for p in parts)
        return not file.is_dir() and not any(hidden)

    if found := sorted(filter(is_data, files), key=lambda file: file.parts):
        return root, found
    if matches:
        raise FaroutError(f'there is no CSV, Excel, Parquet or JSON Lines file in "{path}"')
    beside = [file.name for file in path.parent.glob("*") if extension(file) in _TABLES]
    near = get_close_matches(path.name, beside, n=1, cutoff=0.75)
    advice = f'did you mean "{path.with_name(near[0])}"?' if near else "check the path"
    raise FaroutError(f'no file "{path}"; {advice}')
