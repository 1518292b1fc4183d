"""What a file format must offer: its records in blocks, and a way to write them back."""

import gzip
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.tables.table import Change

if TYPE_CHECKING:
    from farout.tables.files.file import File

MOST_COLUMNS = 100_000
MOST_EXPANSION = 500
"""How many times its own size a compressed file may unpack to, once past 100 MB."""

Span = tuple[int, int]
"""Where a block begins in its file and how long it is, in the format's own units."""


class BadRecord(Exception):
    """A fault in a block. Only the scan knows how many lines and rows came before it."""

    block: Any = None

    def __init__(self, problem: str, line: int, row: int | None = None) -> None:
        self.problem, self.line, self.row = problem, line, row


@dataclass(frozen=True)
class Edit:
    """A change to one block, with the record that holds each of its rows."""

    change: Change
    records: Ints
    marks: Mapping[str, str]

    @property
    def dropped(self) -> Ints:
        return self.records[slice(0) if self.change.dropped is None else self.change.dropped]

    def cells(self) -> dict[int, dict[str, float]]:
        """The new numbers, by record and then by column."""
        found: dict[int, dict[str, float]] = {}
        for name, (places, values) in self.change.cells.items():
            for record, value in zip(self.records[places].tolist(), values.tolist(), strict=True):
                found.setdefault(record, {})[name] = value
        return found


class Source(ABC):
    """One file. It can be pickled, and `parse` and `edit` can run on many blocks at once."""

    first_line = 1
    """The line of the first record."""
    separator = ""
    typed = False
    """Whether the file declares its types, so that only `doubtful` columns need a look."""
    doubtful: Sequence[str] | None = None
    size = 0
    """About how much memory a typed file takes when it is read whole."""
    compression = "SNAPPY"
    """What a Parquet copy of it should use."""
    names: list[str]
    schema: pa.Schema
    unnamed: frozenset[str] = frozenset()
    """Columns that have no name in the file."""
    parsed: Mapping[str, pa.DataType] = {}
    """The columns of text that `parse` reads as numbers where it can, with `mark`."""
    mark = "."

    def __init__(self, path: Path, name: str, options: "File", labels: Sequence[str]) -> None:
        self.path, self.name, self.options, self.labels = path, name, options, labels
        self.notes: list[str] = []
        self.stamp = _stamp(path)
        self.scanned = 0.0
        """How much of the file `scan` has read, from 0 to 1."""

    @abstractmethod
    def scan(self) -> Iterator[tuple[Span, Any]]:
        """Go through the file for the first time, in one block or more."""

    def fetch(self, spans: Sequence[Span], columns: Sequence[str] | None) -> Iterator[Any]:
        """These blocks again."""
        wanted = set(spans)
        for span, block in self.scan():
            if span in wanted:
                yield block
            if span == spans[-1]:
                return

    def stands_alone(self, span: Span) -> bool:
        """Whether fetching this block does not mean reading those before it."""
        return False

    @abstractmethod
    def parse(
        self, block: Any, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        """One row for each record. Unless `verbatim`, plain numbers may be parsed already."""

    def lines(self, block: Any, records: int) -> Ints:
        """How many lines of the block lie before each record, and then in all."""
        return np.arange(records + 1)

    def closing_notes(self, line: int) -> list[str]:
        """What the scan found out, given the line that follows the last record."""
        return []

    def losses(self, rewritten: bool) -> list[str]:
        """What a copy would lack, whether `rewrite` makes it or it is in another format."""
        return []

    def keeps(self, target: Path) -> bool:
        """Whether `edit` and `rewrite` can make this kind of file."""
        return False

    def edit(self, block: Any, edit: Edit) -> Any:
        return edit

    def rewrite(self, sink: BinaryIO, edited: Iterable[Any]) -> list[str]:
        """Write the file again from what `edit` made of each block. Returns notes."""
        raise NotImplementedError

    def fault(self, problem: str) -> FaroutError:
        return FaroutError(f"{self.name} {problem}")

    def check_unchanged(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise self.fault("has changed since it was first read; run again once it is complete")

    def check_width(self, columns: int) -> None:
        if columns > MOST_COLUMNS:
            raise self.fault(f"has more than {MOST_COLUMNS:,} columns, the limit; split it")

    def check_expansion(self, packed: int, unpacked: int) -> None:
        if unpacked > max(MOST_EXPANSION * packed, 100_000_000):
            raise self.fault(
                f"unpacks to more than {MOST_EXPANSION} times its size, the limit; if that is "
                "right, unpack it first"
            )


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """A file's contents, gunzipped if need be, and the file itself."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file) if packed else file), file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FaroutError(f"{name} is a damaged or cut-short gzip file; copy it again") from error
    except OSError as error:
        raise FaroutError(f"cannot read {name}: {os.strerror(error.errno or 0)}") from error


def without_columns(rows: int) -> pa.Table:
    return pa.table([pa.nulls(rows)], [""]).select([])
