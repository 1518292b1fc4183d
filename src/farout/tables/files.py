"""The door to files: `read` describes one, and `File.open` makes it a table."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from farout.core import progress
from farout.core.errors import FaroutError, unknown
from farout.core.threads import threaded
from farout.core.wording import listed
from farout.tables.cells import MOST_STRAYS, Tally, decide, tally
from farout.tables.numerals import MARKS
from farout.tables.output import extension
from farout.tables.source import Source, unpacked
from farout.tables.stored import FileTable, LoadedTable, Piece
from farout.tables.survey import Survey, added
from farout.tables.table import Table

MEMORY_BYTES = 300 << 20
"""A table that takes more memory than this is read again on each pass instead of being held."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
_JSON = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".xls", *_WORKBOOKS, *_JSON, *_PARQUET)


@dataclass(frozen=True)
class File:
    """A file, folder or glob, or "-" for standard input, and how to read it."""

    path: str | os.PathLike[str]
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None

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
        sources = (self._source(file.absolute(), shown, labels) for file, shown in found.items())
        table = _assemble([Survey(s, labels, self.decimal) for s in sources], several, name)
        table.paths, table.spool = [file.absolute() for file in inputs], spool
        return table

    def _source(self, path: Path, name: str, labels: Sequence[str]) -> Source:
        """The reader for a file, by what it begins with and then by its extension."""
        with unpacked(path, name) as (stream, _):
            top = stream.read(256)
        kind = extension(path)
        if not top:
            raise FaroutError(f"{name} is empty; check that it was saved in full")
        if top.startswith(b"PAR1\x15") or kind in _PARQUET:
            from farout.tables.parquet import Parquet

            return Parquet(path, name)
        if top.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or kind in _WORKBOOKS:
            from farout.tables.workbook import Workbook

            return Workbook(path, name, self.sheet, self.header_row)
        if kind in (*_JSON, ".json") or re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*".*"\s*:', top):
            from farout.tables.jsonl import JsonLines

            return JsonLines(path, name, self.encoding)
        from farout.tables.delimited import Delimited

        options = (self.encoding, self.separator, self.decimal, self.header_row)
        return Delimited(path, name, *options, labels)


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> File:
    """Describe a file that needs options, for `find`, `compare` or `check` to read.

    `sheet` is a name, or a number counted from 1. `header_row` is the line on which an editor
    shows the column names, or 0 if there are none.
    """
    return File(path, sheet, separator, decimal, encoding, header_row)


def _spooled(given: str) -> Any:
    """A private copy of a stream, which can be read only once."""
    if given == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise FaroutError('"-" reads a table from a pipe, but there is none; give a file instead')
    try:
        spool = tempfile.NamedTemporaryFile(prefix="farout-")  # noqa: SIM115
        if given == "-":
            shutil.copyfileobj(sys.stdin.buffer, spool)
        else:
            with Path(given).open("rb") as stream:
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
        inside = (file for file in match.rglob("*") if extension(file) in _TABLES)
        files |= set(inside) if match.is_dir() else {match}

    def is_data(file: Path) -> bool:
        parts = file.relative_to(root).parts
        hidden = (p.startswith((".", "_", "~$")) and "=" not in p for p in parts)
        return not file.is_dir() and not any(hidden)

    if found := sorted(filter(is_data, files), key=lambda file: file.parts):
        return root, found
    if matches:
        raise FaroutError(f'there is no CSV, Excel, Parquet or JSON Lines file in "{path}"')
    beside = [str(file) for file in path.parent.glob("*") if extension(file) in _TABLES]
    error = unknown("file", str(path), beside)
    raise (
        error if "did you mean" in str(error) else FaroutError(f'no file "{path}"; check the path')
    )


def _keys(name: str) -> dict[str, str | None]:
    """The columns that folders such as year=2024 stand for."""
    pairs = (map(unquote, part.split("=", 1)) for part in name.split("/")[:-1] if "=" in part[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _survey(surveys: Sequence[Survey], name: str) -> bool:
    """Go through the files once, and say whether their rows fit in memory."""
    size = sum(getattr(survey.source, "size", 0) for survey in surveys)
    for done, survey in enumerate(surveys):
        for block in survey.run():
            size += block
            if size > MEMORY_BYTES and survey.cells is not None:
                for other in surveys:
                    other.cells = None
            progress.report(f"Reading {name}", (done + survey.source.scanned) / len(surveys))
    return size <= MEMORY_BYTES


def _columns(survey: Survey) -> list[str]:
    """A file's columns, but for those with neither a name nor a cell."""
    source = survey.source
    if source.typed:
        return list(source.names)
    return [n for n, t in survey.tallies.items() if n not in source.unnamed or t != Tally()]


def _check_alike(surveys: Sequence[Survey]) -> None:
    first = surveys[0].source
    names = {*_columns(surveys[0]), *_keys(first.name)}
    marks: dict[str, tuple[str, str]] = {}
    for survey in surveys:
        source = survey.source
        if differ := names ^ {*_columns(survey), *_keys(source.name)}:
            raise FaroutError(
                f"{first.name} and {source.name} have different columns: only one has "
                f"{listed(f'{chr(34)}{name}{chr(34)}' for name in sorted(differ))}; give a glob of "
                "the files that belong together"
            )
        if source.typed != first.typed:
            raise FaroutError(
                f"{first.name} and {source.name} are in different formats; give a glob of the "
                "files that belong together"
            )
        for name, found in survey.tallies.items():
            if found.numeric and (mark := found.majority):
                earlier, other = marks.setdefault(name, (mark, source.name))
                if mark != earlier:
                    raise FaroutError(
                        f'{other} and {source.name} have different decimal marks in "{name}"; '
                        "check them one at a time"
                    )


def _declared(surveys: Sequence[Survey]) -> pa.Schema:
    """The types that the files declare, widened where they differ."""
    schemas = [survey.source.schema for survey in surveys if survey.source.typed]
    schema = schemas[0] if schemas else pa.schema([])
    for survey, other in zip(surveys[1:], schemas[1:], strict=False):
        try:
            schema = pa.unify_schemas([schema, other], promote_options="permissive")
        except pa.ArrowException as error:
            raise FaroutError(
                f"{surveys[0].source.name} and {survey.source.name} have different columns "
                f"({error}); give a glob of the files that belong together"
            ) from error
    return schema


def _assemble(surveys: Sequence[Survey], several: bool, name: str) -> FileTable:
    fits = _survey(surveys, name)
    filled = [survey for survey in surveys if any(survey.parts)] or surveys[:1]
    _check_alike(filled)
    first, declared = filled[0], _declared(filled)
    names = _columns(first)
    keys = [{k: v for k, v in _keys(s.source.name).items() if k not in names} for s in filled]
    tallies: dict[str, Tally] = {}
    for survey in filled:
        tallies = added(tallies, survey.tallies)
    for key in keys[0]:
        tallies[key] = tally(pa.array([k.get(key) for k in keys], pa.string()), label=True)
    readings, notes = decide(tallies, first.decimal, first.source.separator)
    for column in declared.names:  # text that is not numbers stays exactly as it is declared
        everywhere = all(column in survey.tallies for survey in filled)
        if column in readings and not (everywhere and readings[column].numeric):
            del readings[column]
    schema = pa.schema(
        [(n, readings[n].type) if n in readings else declared.field(n) for n in [*names, *keys[0]]],
        declared.metadata,
    )
    pieces, start = [], 0
    for survey, own in zip(filled, keys, strict=True):
        pieces.append(Piece(survey.source, survey.parts, start, schema, readings, own))
        start += sum(map(len, survey.parts))
    table = FileTable(pieces, several)
    table.name = name
    if fits:
        table = LoadedTable(pieces, several, _load(table, filled))
    untidy = {n: tallies[n].strays(r.mark) for n, r in readings.items() if r.numeric}
    table.name = name
    table.strays = table.find_strays([column for column, count in untidy.items() if count])
    notes += [
        f'"{column}" has {count:,} cells that are not numbers; the first {MOST_STRAYS:,} are named.'
        for column, count in untidy.items()
        if count > MOST_STRAYS
    ]
    table.notes = _file_notes(filled, several) + notes
    return table


def _load(table: FileTable, surveys: Sequence[Survey]) -> pa.Table:
    names = table.schema.names
    if surveys[0].source.typed:
        return pa.concat_tables(table.map(lambda batch: batch.data, names))
    # Each block's text is let go as soon as it is converted.
    held = (
        (file, part, survey.cells.pop(0))
        for file, survey in zip(table.files, surveys, strict=True)
        for part in file.parts
        if survey.cells
    )
    return pa.concat_tables(threaded(lambda item: item[0].batch(*item[1:], names).data, held))


def _file_notes(surveys: Sequence[Survey], several: bool) -> list[str]:
    """Each note once, with the files that it is about."""
    files: dict[str, list[str]] = {}
    for survey in surveys:
        for note in survey.notes:
            files.setdefault(note, []).append(survey.source.name)
    return [f"{listed(names, 2)}: {note}" if several else note for note, names in files.items()]
