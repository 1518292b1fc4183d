"""The first pass over a file: which records are rows, where they lie, and what the columns are."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.core.threads import threaded
from farout.core.wording import counted, listed
from farout.tables.cells import Reading, Tally, decide, is_label, tally
from farout.tables.columns import joined
from farout.tables.files import totals
from farout.tables.files.grid import Grid
from farout.tables.files.pieces import Part, Places
from farout.tables.files.source import BadRecord, Source, Span


class _Look(NamedTuple):
    block: Any
    part: Part
    cells: pa.Table
    tallies: dict[str, Tally]
    headed: bool
    """Whether it may hold the header of a second table."""
    repeats: int
    mentions: bool


class Scan:
    """What one file holds. `cells` has each part's rows, if they fit in `room` bytes."""

    def __init__(self, source: Source, room: int, report: Callable[[float], None]) -> None:
        self.source, self.totals = source, dict[Span, Ints]()
        self._run(room, report)
        notes = []
        if isinstance(source, Grid) and (lines := self._find_totals(source)):
            self._run(room, report)
            one = f"Line {lines[0]} holds the totals of other rows, and was left out."
            many = f"Lines {listed(lines)} hold totals of other rows, and were left out."
            notes = [many if lines[1:] else one]
        del self.tail  # or a folder would keep a block of each file
        missing = sum(part.records.limit - len(part) for part in self.parts)
        empty = missing - self.repeats - sum(map(len, self.totals.values()))
        for count, noun in [(empty, "wholly empty row"), (self.repeats, "repeated header")]:
            notes += [f"Left out: {counted(count, noun)} inside the table."] * (count > 0)
        end = self.parts[-1].first_line + self.parts[-1].lines.limit
        self.notes = source.notes + source.closing_notes(end) + notes

    def _run(self, room: int, report: Callable[[float], None]) -> None:
        source, start, line = self.source, 0, self.source.first_line
        self.parts: list[Part] = []
        self.cells: list[pa.Table] = []
        self.tallies: dict[str, Tally] = {}
        self.size, self.repeats, self.mentions = source.size, 0, False
        recent = deque[_Look](maxlen=2)  # a gap may end one block and a header start the next

        def ends(*blocks: Any) -> bool:
            first = line - sum(look.part.lines.limit for look in recent)
            earlier = [look.block for look in recent]
            return isinstance(source, Grid) and source.ends_in([*earlier, *blocks], first)

        try:
            for look in threaded(self._look, source.scan()):
                recent.append(look)
                self.parts.append(replace(look.part, first_line=line, start=start))
                line, start = line + look.part.lines.limit, start + len(look.part)
                parted = any(each.part.records.bits is not None for each in recent)
                if parted and any(each.headed for each in recent) and ends():
                    return self._run(room, report)
                self.tallies, self.tail = added(self.tallies, look.tallies), look.cells
                self.size += look.cells.get_total_buffer_size()
                self.cells = [*self.cells, look.cells] if self.size <= room else []
                self.repeats += look.repeats
                self.mentions |= look.mentions
                report(source.scanned)
        except BadRecord as bad:
            if ends(bad.block):
                return self._run(room, report)
            row = "" if bad.row is None else f" (row {start + bad.row + 1})"
            message = f"line {line + bad.line}{row} of {source.name} {bad.problem}"
            raise FaroutError(message) from None
        return None

    def _look(self, item: tuple[Span, Any]) -> _Look:
        (span, block), source = item, self.source
        try:
            parsed = source.parse(block, source.doubtful)
            before = source.lines(block, parsed.num_rows)
        except BadRecord as bad:
            bad.block = block
            raise
        marks = {name: source.mark for name, kind in source.parsed.items() if kind == pa.float64()}

        def among(rows: Ints) -> tuple[Part, pa.Table, dict[str, Tally]]:
            records = Places(rows, parsed.num_rows)
            cells = records.pick(parsed)
            tallies = {
                name: tally(joined(column), is_label(name, source.labels), marks.get(name))
                for name, column in zip(cells.column_names, cells.columns, strict=True)
            }
            suspect = frozenset(n for n, t in tallies.items() if t.strays(".") or t.strays(","))
            lines = Places(before[:-1] if records.bits is None else before[rows], int(before[-1]))
            return Part(span, records, lines, suspect), cells, tallies

        if not isinstance(source, Grid):
            return _Look(block, *among(np.arange(parsed.num_rows)), False, 0, False)
        filled = source.is_row(parsed)
        rows = np.arange(parsed.num_rows) if filled is None else np.flatnonzero(filled)
        part, cells, tallies = among(rows)
        mingled = any(tallies[name].words for name in source.number_columns)
        repeats = source.repeats(cells) if mingled else np.zeros(len(rows), bool)
        headed = source.may_restart(cells, rows)
        if repeats.any() or span in self.totals:
            part, cells, tallies = among(np.delete(rows[~repeats], self.totals.get(span, [])))
        count = int(repeats.sum())
        return _Look(block, part, cells, tallies, headed, count, totals.mentioned(cells))

    def _find_totals(self, source: Grid) -> list[int]:
        """Keep the places of rows that are sums of others, and give their lines."""
        try:
            readings = decide(self.tallies, source.options.decimal, source.separator)[0]
        except FaroutError:
            return []  # other files may settle it; if not, the error comes again
        parts = {part.span: part for part in self.parts}
        blocks = threaded(lambda b: parts[b[0]].records.pick(source.parse(b[1])), source.scan())
        found = totals.find_totals(self.cells or blocks, self.tail, readings, self.mentions)
        lines = []
        for part in self.parts:
            if len(places := found[(found >= part.start) & (found < part.start + len(part))]):
                self.totals[part.span] = places - part.start
                lines += (part.first_line + part.lines.at(places - part.start)).tolist()
        return lines

    def settle(self, readings: Mapping[str, Reading]) -> None:
        """Stop parsing as numbers any column that turned out not to be what its top suggested."""
        source = self.source
        right = {
            name: kind
            for name, kind in source.parsed.items()
            if readings[name].numeric and (kind == pa.int64() or readings[name].mark == source.mark)
        }
        if right != source.parsed:
            source.parsed, self.cells = right, []


def added(first: Mapping[str, Tally], second: Mapping[str, Tally]) -> dict[str, Tally]:
    return dict(first) | {n: first[n] + t if n in first else t for n, t in second.items()}
