"""The first pass over files: which records are rows, where they lie, and what the columns are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints, to_arrow, to_floats
from farout.core.errors import FaroutError
from farout.core.threads import threaded
from farout.core.wording import counted, listed
from farout.tables.cells import Reading, Tally, decide, is_label, joined, tally
from farout.tables.files.source import BadRecord, Source, Span
from farout.tables.files.totals import find_totals


@dataclass(frozen=True)
class Places:
    """Ascending numbers below `limit`, at a bit each, or at no cost if none is missing."""

    limit: int
    count: int
    bits: np.ndarray | None = None

    @classmethod
    def of(cls, numbers: Ints, limit: int) -> "Places":
        if len(numbers) == limit:
            return cls(limit, limit)
        mask = np.zeros(limit, bool)
        mask[numbers] = True
        return cls(limit, len(numbers), np.packbits(mask))

    @property
    def numbers(self) -> Ints:
        if self.bits is None:
            return np.arange(self.limit)
        return np.flatnonzero(np.unpackbits(self.bits))

    def pick(self, cells: pa.Table) -> pa.Table:
        return cells if self.bits is None else cells.take(to_arrow(self.numbers))


@dataclass(frozen=True)
class Part:
    """One block of a file: which of its records are rows, and on which of its lines they begin."""

    span: Span
    records: Places
    lines: Places
    suspect: frozenset[str] = frozenset()
    """The columns that may have stray text here."""
    first_line: int = 0
    start: int = 0
    """The position of its first row in the file."""

    def __len__(self) -> int:
        return self.records.count


@dataclass
class Survey:
    """What one file holds. `cells` has each part's rows, for as long as they fit in memory."""

    source: Source
    labels: Sequence[str]
    decimal: str | None
    parts: list[Part] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cells: list[pa.Table] | None = field(default_factory=list)

    def run(self) -> Iterator[int]:
        """Go through the file, yielding the size in memory of each block."""
        source = self.source
        line, start = source.first_line or 0, 0
        last: dict[str, Tally] = {}
        try:
            for part, cells, tallies in threaded(self._look, source.scan()):
                self.tallies, last = added(self.tallies, last), tallies
                self.parts.append(replace(part, first_line=line, start=start))
                line, start = line + part.lines.limit, start + len(part)
                if self.cells is not None:
                    self.cells.append(cells)
                yield cells.get_total_buffer_size()
        except BadRecord as bad:
            row = "" if bad.row is None else f" (row {start + bad.row + 1})"
            message = f"line {line + bad.line}{row} of {source.name} {bad.problem}"
            raise FaroutError(message) from None
        self.notes = source.notes + source.closing_notes(line)
        if empty := sum(part.records.limit - len(part) for part in self.parts):
            self.notes.append(f"Left out: {counted(empty, 'wholly empty row')} inside the table.")
        if source.grid and (totals := self._totals(cells, added(self.tallies, last))):
            last = self._leave_out(totals, cells)
        self.tallies = added(self.tallies, last)

    def settle(self, readings: Mapping[str, Reading]) -> None:
        """Stop parsing as numbers any column that turned out not to be what its top suggested."""
        source = self.source
        right = {
            name: kind
            for name, kind in source.parsed.items()
            if readings[name].numeric and (kind == pa.int64() or readings[name].mark == source.mark)
        }
        if right != source.parsed:
            source.parsed, self.cells = right, None

    def _look(self, item: tuple[Span, Any]) -> tuple[Part, pa.Table, dict[str, Tally]]:
        span, block = item
        cells = self.source.parse(block, self.source.doubtful)
        count = cells.num_rows
        records = lines = Places(count, count)
        if self.source.first_line is not None:
            before, is_row = self.source.lines(block, count), self.source.is_row(block, cells)
            rows = np.arange(count) if is_row is None else np.flatnonzero(is_row)
            records, lines = Places.of(rows, count), Places.of(before[rows], int(before[-1]))
        cells = records.pick(cells)
        tallies = self._tally(cells)
        suspect = (name for name, t in tallies.items() if t.strays(".") or t.strays(","))
        return Part(span, records, lines, frozenset(suspect)), cells, tallies

    def _tally(self, cells: pa.Table) -> dict[str, Tally]:
        marks = {n: self.source.mark for n, t in self.source.parsed.items() if t == pa.float64()}
        return {
            name: tally(joined(column), is_label(name, self.labels), marks.get(name))
            for name, column in zip(cells.column_names, cells.columns, strict=True)
        }

    def _totals(self, last: pa.Table, tallies: Mapping[str, Tally]) -> list[int]:
        try:
            readings = decide(tallies, self.decimal, self.source.separator)[0]
        except FaroutError:
            return []  # other files may settle it; if not, the error comes again
        numeric = [name for name, reading in readings.items() if reading.numeric]

        def read(cells: pa.Table, names: Sequence[str]) -> list[pa.Array]:
            return [readings[name].convert(joined(cells[name])) for name in names]

        def earlier() -> Floats:
            parts, sums = self.parts[:-1], np.zeros(len(numeric))
            blocks = self.source.fetch([part.span for part in parts], numeric)
            for part, block in zip(parts, blocks, strict=True):
                cells = part.records.pick(self.source.parse(block, numeric))
                with np.errstate(all="ignore"):
                    sums += [np.nansum(to_floats(column)) for column in read(cells, numeric)]
            return sums

        rows = pa.table(read(last, list(readings)), list(readings))
        return find_totals(rows, earlier if len(self.parts) > 1 else None)

    def _leave_out(self, totals: list[int], cells: pa.Table) -> dict[str, Tally]:
        """Take rows out of the last part, and tally it again."""
        part = self.parts[-1]
        lines = listed((part.first_line + part.lines.numbers[totals]).tolist())
        self.notes.append(
            f"Line {lines} holds the totals of the other rows, and was left out."
            if len(totals) == 1
            else f"Lines {lines} hold totals of other rows, and were left out."
        )
        keep = np.isin(np.arange(len(part)), totals, invert=True)
        records, lines_left = (
            Places.of(p.numbers[keep], p.limit) for p in (part.records, part.lines)
        )
        self.parts[-1] = replace(part, records=records, lines=lines_left)
        cells = cells.take(to_arrow(np.flatnonzero(keep)))
        if self.cells is not None:
            self.cells[-1] = cells
        return self._tally(cells)


def added(first: Mapping[str, Tally], second: Mapping[str, Tally]) -> dict[str, Tally]:
    return dict(first) | {n: first[n] + t if n in first else t for n, t in second.items()}
