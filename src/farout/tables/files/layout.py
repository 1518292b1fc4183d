"""Where the table lies in a grid of cells, among titles, units, notes and totals.

CSV and Excel share these rules. They see trimmed cells from the top and bottom of the grid.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import numpy as np
import pyarrow as pa

from farout.core.arrays import Bools, to_floats
from farout.core.errors import FaroutError
from farout.tables.cells import MIXED, is_numeric, is_text, joined, trimmed
from farout.tables.files.source import distinct
from farout.tables.numerals import UNIT, is_number, is_word

Row = Sequence[str]

TOP_ROWS, BOTTOM_ROWS = 200, 60
"""How far from each end titles and notes are looked for."""

_TOTAL = (
    r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt(?:summe)?|insgesamt|zwischensumme|totaal|totale"
    r"|totalt|total général|somme|suma|summa|soma|razem|итого|всего|合計|合计|总计|합계"
)
_SUMMARY = rf"(?i)\W*(?:{_TOTAL}|average|avg|mean|median|mittelwert|moyenne|overall)\W*(?:\(.*\))?"
MENTIONS_TOTAL = rf"(?i)(?:^|[ -])(?:{_TOTAL})(?:$|[ :])|^all$"
_STATISTIC = (
    r"(?i)(?:n|count|min(?:imum)?|max(?:imum)?|range|s\.?[de]\.?|st.*dev.*|var(?:iance)?)\W*"
)
_REMARK = (
    r"(?i)#\s|//|```|\*+\s*\w|©|\(?\d+ rows?\b|end of |page \d"
    r"|(?:sources?|notes?|generated|exported|printed|created|copyright|quelle)\b.*\w"
)
_DETAIL = r"(?i):$|^# |^```|\breport\b|^(?:exported|generated|printed) "
_HEADING = (
    r"(?i)(?:id|name|label|sample|subject|student|patient|country|region|state|city|site|station"
    r"|product|item|group|category|date|time|day|month|year)s?"
)
_UNITS = (
    rf"[(\[].*[)\]]|{UNIT}|°.?|units?:?|[^\d\s]+/\S+"
    r"|[kmcdnµμu]?(?:m[23²³]?|g|l|s|mol|pa|hz|wh?|v|a|j|n)"
    r"|in|ft|mi|lbs?|oz|t|h|hrs?|min|sec|d|yrs?|[ckf]|deg ?[cf]?|m?bar|psi|pp[mb]|[br]pm|[mk]ph"
    r"|mmhg|db|k?cal|pcs|pts|(?:year|day|hour|minute|second|point|metre|meter|gram|dollar|euro)s?"
    r"|count|number|percent|text"
)


@dataclass(frozen=True)
class Layout:
    """Rows are counted from 0 at the top of the grid."""

    rows: Sequence[Row]
    header: int | None
    units: int | None
    start: int
    numeric: frozenset[int]
    """The places of the columns that hold numbers."""

    def names(self, width: int, indent: int = 0) -> tuple[list[str], frozenset[str]]:
        """A distinct name for each column, and those among them that the file does not give."""
        given = [] if self.header is None else self.rows[self.header]
        cells = [
            unicodedata.normalize("NFC", " ".join(map(str.strip, cell.splitlines())))
            for cell in given
        ]
        cells = [*[""] * indent, *cells, *[""] * width][:width]
        names = distinct(cells)
        return names, frozenset(name for name, cell in zip(names, cells, strict=True) if not cell)

    def notes(self, lines: Sequence[int], asked: bool) -> list[str]:
        """What was assumed, given the line on which each row begins."""
        notes = []
        top = self.start if self.header is None else self.header
        if above := [row for row in self.rows[:top] if any(row)]:
            notes.append(
                f"The table starts on line {lines[top]}; what is above it ({quoted(above[0])}) was "
                "left out. --header-row changes that."
            )
        if self.units is not None:
            units = quoted(self.rows[self.units])
            notes.append(f"Line {lines[self.units]} ({units}) was taken for units and left out.")
        if asked:
            return notes
        if self.header is None:
            notes.append(
                "No line looks like a header, so the columns are numbered. --header-row changes "
                "that."
            )
        elif _has_number(self.rows[self.header], self.numeric):
            notes.append(
                f"Line {lines[self.header]} was taken for the header, though it holds numbers. "
                "--header-row 0 makes it data."
            )
        return notes


def quoted(row: Row) -> str:
    text = " ".join(", ".join(filter(None, row)).split())
    return f'"{text}"' if len(text) <= 50 else f'"{text[:47]}..."'


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _label(row: Row) -> str:
    return next(filter(None, row), "")[:200]  # which bounds the time that patterns take


def _cells(row: Row, places: frozenset[int]) -> list[str]:
    return [cell for place, cell in enumerate(row) if cell and place in places]


def _has_number(row: Row, numeric: frozenset[int]) -> bool:
    return any(map(is_number, _cells(row, numeric)))


def _has_word(row: Row, numeric: frozenset[int]) -> bool:
    return any(map(is_word, _cells(row, numeric)))


def _column(rows: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def find_layout(rows: Sequence[Row], header: int | None = None) -> Layout:
    """Lay out a grid from its top rows. `header` is the row the user gave, or -1 for none."""
    below = rows if header is None else rows[header + 1 :]
    counted = [row for row in below if any(map(is_number, row))]
    body = counted[len(counted) // 3 :][-30:]
    numeric = frozenset(
        place for place in range(max(map(len, body), default=0)) if _is_numeric(body, place)
    )
    usual = median_low([_filled(row) for row in body or rows if any(row)] or [0])
    if header == -1:
        return Layout(rows, None, None, 0, numeric)
    if header is None and (header := _find_header(rows, numeric, usual)) is None:
        records = (i for i, row in enumerate(rows) if _filled(row) > 1 or _has_number(row, numeric))
        return Layout(rows, None, None, next(records, 0) if usual > 1 else 0, numeric)
    if header + 1 < len(rows) and _is_units(rows[header + 1], numeric):
        return Layout(rows, header, header + 1, header + 2, numeric)
    return Layout(rows, header, None, header + 1, numeric)


def _is_numeric(body: Sequence[Row], place: int) -> bool:
    cells = _column(body, place)
    others = [cell for cell in cells if not is_number(cell)]
    return len(cells) - len(others) >= max(sum(map(is_word, others)), 1)


def _find_header(rows: Sequence[Row], numeric: frozenset[int], usual: int) -> int | None:
    """The fullest row of names above the first record. A record has `usual` cells filled."""
    if not numeric:
        return next((i for i, row in enumerate(rows) if 2 * _filled(row) > usual), None)
    best, top = None, (False, 0, 0)
    for index in range(_past_details(rows, usual, numeric), len(rows)):
        row, has_number = rows[index], _has_number(rows[index], numeric)
        # Under a row that could be the header, a row with numbers or units is not one.
        settled = top[0] and top[1] >= max(usual - 1, min(usual, 2))
        if settled and (has_number or _is_units(row, numeric)):
            break
        if _has_word(row, numeric) or _is_scale(row, rows[index + 1 :], numeric):
            cells = [row[0] or "index", *filter(None, row[1:])]
            rank = (not _is_remark(row), len(cells), len(set(cells)))
            if rank > top or (rank == top and not any(rows[index - 1])):
                best, top = index, rank
        elif has_number and not _is_remark(row) and _filled(row) >= min(usual, 3):
            break
    return None if top[1] == 1 < usual else best  # a lone cell above a wider table is its title


def _past_details(rows: Sequence[Row], usual: int, numeric: frozenset[int]) -> int:
    """Where a row of names follows a gap, below export details that may hold a few numbers."""
    records = seen = start = 0
    for index, (above, row) in enumerate(pairwise([["top"], *rows])):
        is_full = _filled(row) >= usual > 1
        if (
            is_full
            and not any(above)
            and 2 * records <= seen
            and all(map(is_word, filter(None, row)))
        ):
            start = index
        records, seen = records + (is_full and _has_number(row, numeric)), seen + any(row)
        if records > 10:
            break
    return start if any(_has_number(row, numeric) for row in rows[start:]) else 0


def _is_remark(row: Row) -> bool:
    return _filled(row) <= 2 and bool(re.search(_DETAIL, _label(row)))


def _is_scale(row: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether a row of numbers names the columns, as years, doses or 0, 1, 2 do."""
    cells, below = _cells(row, numeric), [other for other in below[:20] if any(other)]
    if not cells or not below or len(cells) < len(numeric) - 1 or _is_remark(row):
        return False
    for place, cell in enumerate(row):
        if place not in numeric and re.fullmatch(_HEADING, cell):
            return not any(re.fullmatch(_HEADING, other) for other in _column(below, place))
    others, steps = [_cells(other, numeric) for other in below], _steps(cells)
    if _are_years(cells) and steps and min(steps) * max(steps) > 0:
        return not any(map(_are_years, others))
    if cells == [str(count) for count in range(len(cells))]:  # as pandas names them
        unnamed_index = not row[0] and len(_column(below, 0)) == len(below)
        if unnamed_index or (len(cells) > 3 and cells not in others):
            return True
    even = len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells == ["0", "1"])
    return even and not any(map(_steps, others))


def _are_years(cells: Sequence[str]) -> bool:
    return bool(cells) and all(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in cells)


def _steps(cells: Sequence[str]) -> set[int]:
    """The differences between neighbours, if all are whole numbers."""
    whole = all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells)
    return {int(b) - int(a) for a, b in pairwise(cells)} if whole else set()


def _is_units(row: Row, numeric: frozenset[int]) -> bool:
    def is_unit(cell: str) -> bool:
        return len(cell) < 200 and bool(re.fullmatch(_UNITS, cell, re.IGNORECASE))

    cells = _cells(row, numeric)
    if not cells or any(map(is_number, cells)):
        return False
    words = list(filter(is_word, cells))
    names = [cell for place, cell in enumerate(row) if place not in numeric]
    if not words:
        return bool(names) and not any(names) and set(cells) == {"-"}
    known = sum(map(is_unit, words))
    if any(name and is_word(name) and not is_unit(name) for name in names[:1]):
        return known == len(words) > 1
    return 2 * known >= len(words)


def find_end(rows: Sequence[Row], layout: Layout) -> int:
    """How many of these last rows belong to the table, before its totals and notes."""
    numeric = layout.numeric
    sample = [*layout.rows[layout.start :][: TOP_ROWS // 2], *rows]
    records = [row for row in sample if _has_number(row, numeric)]
    usual = median_low(list(map(_filled, records)) or [0])
    end = len(rows)
    for index, row in reversed(list(enumerate(rows))):
        if not any(row):
            # In a single column, an empty line above a value is a blank and no gap.
            end = index if usual > 1 or end == index + 1 else end
        elif _is_summary(row, records, numeric) or _is_note(row, records, numeric):
            end = index
        elif not _may_follow(row, numeric, usual):
            break
    return end


def _may_follow(row: Row, numeric: frozenset[int], usual: int) -> bool:
    """Whether a row is left out if a gap, a total or a note comes before it."""
    brief = _filled(row) < min(usual, 3) and not _has_number(row, numeric)
    return brief or _is_remark(row) or bool(re.fullmatch(_STATISTIC, _label(row)))


def _is_summary(row: Row, records: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether a row calls itself a total or an average, in words that are no category here."""
    label = _label(row)
    place, exact = row.index(next(filter(None, row))), re.fullmatch(_SUMMARY, label)
    if not exact and not re.search(MENTIONS_TOTAL, label):
        return False
    others = [record for record in records if record != row]
    rest = [cell for at, cell in enumerate(row) if at != place and at not in numeric and cell]
    described = any(is_word(cell) and not re.search(MENTIONS_TOTAL, cell) for cell in rest)
    sparse = all(_filled(row) < _filled(other) for other in others) or place in numeric
    return label not in _column(others, place) and (sparse if described else bool(exact or sparse))


def _is_note(row: Row, records: Sequence[Row], numeric: frozenset[int]) -> bool:
    if _has_number(row, numeric) or not row[0]:
        return False
    names = _column(records, 0)
    longest = max(map(len, names), default=len(row[0]))
    if _filled(row) <= 2 and len(row[0].split()) >= 3 and len(row[0]) > 2 * max(longest, 8):
        return True
    return bool(re.match(_REMARK, row[0])) and not any(re.match(_REMARK, name) for name in names)


def end_notes(rows: Sequence[Row], lines: Sequence[int]) -> list[str]:
    """A note for the rows that were left out below the table."""
    left = [(line, row) for line, row in zip(lines, rows, strict=False) if any(row)]
    return [f"Line {line} ({quoted(row)}), below the table, was left out." for line, row in left]


def header_index(lines: Sequence[int], header_row: int | None) -> int | None:
    """The row that begins on the line that the user gave."""
    if header_row is None or header_row == 0:
        return None if header_row is None else -1
    if header_row not in lines:
        raise FaroutError(f"no row begins on line {header_row}; check --header-row")
    return lines.index(header_row)


def filled_rows(cells: pa.Table) -> Bools | None:
    """Which records have anything in them, or None if all do."""
    import pyarrow.compute as pc

    if any(is_numeric(column.type) and not column.null_count for column in cells.columns):
        return None
    filled = np.zeros(cells.num_rows, bool)
    for column in map(joined, cells.columns):
        column = trimmed(column) if is_text(column.type) or column.type == MIXED else column
        filled |= to_floats(pc.is_valid(column)) > 0
        if filled.all():
            return None
    return filled
