"""What CSV and Excel share: people lay them out, with titles, gaps, totals and further tables."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from farout.core.arrays import Bools, Ints, taken, to_floats
from farout.tables.columns import is_numeric, joined, matching, trimmed
from farout.tables.files.layout import YEAR, Row, find_layout, next_table
from farout.tables.files.source import Source
from farout.tables.numerals import is_word

_NEAR = 6
"""How many rows after a gap a header may come."""


class Grid(Source):
    stop: int | None = None
    """The first line of what belongs to another table."""
    footer: Any
    """The block of totals and notes below the table, which `scan` finds."""

    @abstractmethod
    def rows(self, blocks: Sequence[Any], line: int) -> Iterable[Row]:
        """The rows of neighbouring blocks, of which the first begins on this line."""

    def lay_out(self, top: Sequence[Row]) -> None:
        self.check_width(max(map(len, top)))
        self.layout = find_layout(top, self.options.header_row)
        self.notes += self.layout.notes(asked=self.options.header_row is not None)

    @property
    def number_columns(self) -> list[str]:
        return [name for place, name in enumerate(self.names) if place in self.layout.numeric]

    def is_row(self, cells: pa.Table) -> Bools | None:
        """Those with anything in them. In a single column, an empty line is a blank value."""
        if len(self.names) == 1 or any(is_numeric(c.type) and not c.null_count for c in cells):
            return None
        filled = np.zeros(cells.num_rows, bool)
        for column in map(joined, cells.columns):
            valid = (column if is_numeric(column.type) else trimmed(column)).is_valid()
            filled |= to_floats(valid) > 0
            if filled.all():
                return None
        return filled

    def repeats(self, cells: pa.Table) -> Bools:
        """Which rows repeat the header, as after a page break or where files were joined."""
        same = np.full(cells.num_rows, any(map(is_word, self.layout.header or [])))
        for name, cell in zip(self.names, self.layout.titles(len(self.names)), strict=True):
            if cell and same.any():
                pattern = f"^\ufeff?{re.escape(cell[:200])}$"
                same &= to_floats(matching(trimmed(joined(cells[name])), pattern)) > 0
        return same

    def may_restart(self, cells: pa.Table, rows: Ints) -> bool:
        """Whether a row at the top or soon after a gap has only names or years for its numbers."""
        near = np.ones(len(rows), bool)
        near[_NEAR:] = rows[_NEAR:] - rows[:-_NEAR] > _NEAR
        some = taken(cells.select(self.number_columns[:8]), np.flatnonzero(near))
        texts = [trimmed(joined(column)) for column in some.columns]
        years, numbers, words = (
            sum(to_floats(matching(text, pattern)) > 0 for text in texts)
            for pattern in (f"^{YEAR}$", "^[^A-Za-z]*[0-9]", "[^ -@]")
        )
        return bool(np.any((numbers == years) & ((words > 0) | (years > 1))))

    def ends_in(self, blocks: Sequence[Any], line: int) -> bool:
        """Look for a second table in these blocks. With the first one chosen, stop before it."""
        if self.stop or not (found := next_table(list(self.rows(blocks, line)))):
            return False
        first, second = self.layout.header, found[1]
        if self.options.header_row is None:
            raise self.fault(
                f"has a second table, headed on line {second.line} ({second}); choose one, with "
                f"--header-row {first.line if first else 0} or --header-row {second.line}"
            )
        self.stop = found[0].line
        self.notes.append(f"Another table, headed on line {second.line}, was left out.")
        return True

    def closing_notes(self, line: int) -> list[str]:
        rows = filter(any, self.rows([self.footer], line))
        notes = [f"Line {row.line} ({row}), below the table, was left out." for row in rows]
        return notes + super().closing_notes(line)

    def losses(self, rewritten: bool) -> list[str]:
        return [] if rewritten else ["The copy will have no titles, units, totals or notes."]
