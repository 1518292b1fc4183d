"""Where the table lies in a grid of cells, among titles, units, notes and totals.

CSV and Excel share these rules. They see trimmed cells from the top and bottom of the grid.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import numpy as np
import pyarrow as pa

from farout.core.arrays import Bools, Floats, to_floats
from farout.core.errors import FaroutError
from farout.tables.cells import MIXED, is_numeric, is_text, joined, trimmed
from farout.tables.numerals import UNIT, is_number, is_word
from farout.tables.source import distinct

Row = Sequence[str]

TOP_ROWS, BOTTOM_ROWS = 200, 60
"""How far from each end titles and notes are looked for."""

_TOTAL = (
    r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt(?:summe)?|insgesamt|zwischensumme|totaal|totale"
    r"|totalt|total général|somme|suma|summa|soma|razem|итого|всего|合計|合计|总计|합계"
)
_SUMMARY = rf"(?i)\W*(?:{_TOTAL}|average|avg|mean|median|mittelwert|moyenne|overall)\W*(?:\(.*\))?"
_MENTIONS_TOTAL = rf"(?i)(?:^|[ -])(?:{_TOTAL})(?:$|[ :])|^all$"
_STATISTIC = (
    r"(?i)(?:n|count|min(?:imum)?|max(?:imum)?|range|s\.?[de]\.?|st.*dev.*|var(?:iance)?)\W*"
)
_REMARK = (
    r"(?i)#\s|//|```|\*+\s*\w|©|\(?\d+ rows?\b|end of |page \d"
    r"|(?:sources?|notes?|generated|exported|printed|created|copyright|quelle)\b.*\w"
)
_HEADING = (
    r"(?i)(?:id|name|label|sample|subject|student|patient|country|region|state|city|site|station"
    r"|product|item|group|category|date|time|day|month|year)s?"
)
_UNITS = (
    rf"[(\[].*[)\]]|{UNIT}|°.?|units?:?|[^\d\s]+/\S+|[kmcdnµμu]?(?:m[23²³]?|g|l|s|mol|pa|hz|wh?|v|a|j|n)"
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

    def names(self, width: int) -> tuple[list[str], frozenset[str]]:
        """A distinct name for each column, and those among them that the file does not give."""
        cells = [] if self.header is None else list(self.rows[self.header][:width])
        cells = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
        cells += [""] * (width - len(cells))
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
        elif self.numeric and not _has_word(self.rows[self.header], self.numeric):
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
    return next(filter(None, row), "")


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
    body = counted[len(counted) // 2 :][-20:]
    numeric = frozenset(
        place
        for place in range(max(map(len, body), default=0))
        if sum(map(is_number, cells := _column(body, place))) >= max(sum(map(is_word, cells)), 1)
    )
    if header is None:
        header = _find_header(rows, body, numeric)
    if header is None or header < 0:
        titles = (header is None and _filled(r) <= 1 and not _has_number(r, numeric) for r in rows)
        start = next((i for i, title in enumerate(titles) if any(rows[i]) and not title), 0)
        return Layout(rows, None, None, start, numeric)
    if header + 1 < len(rows) and _is_units(rows[header + 1], numeric):
        return Layout(rows, header, header + 1, header + 2, numeric)
    return Layout(rows, header, None, header + 1, numeric)


def _find_header(rows: Sequence[Row], body: Sequence[Row], numeric: frozenset[int]) -> int | None:
    """The fullest row of names above the first record."""
    usual = median_low([_filled(row) for row in body or rows if any(row)] or [0])
    if not numeric:
        return next((i for i, row in enumerate(rows) if 2 * _filled(row) > usual), None)

    def rank(row: Row) -> tuple[bool, int, int]:
        cells = [row[0] or "index", *filter(None, row[1:])]
        return not _is_remark(row), len(cells), len(set(cells))

    best = None
    for index in range(_past_details(rows, usual, numeric), len(rows)):
        row = rows[index]
        if best is not None and index == best + 1 and _is_units(row, numeric):
            if 2 * _filled(rows[best]) > usual and _filled(row) <= _filled(rows[best]):
                return best
        first = best is None or _filled(rows[best]) < usual - 1 or not any(rows[index - 1])
        wordy = _has_word(row, numeric)
        if (wordy and (first or not _has_number(row, numeric))) or (
            (first or _filled(rows[best or 0]) < 2) and _is_scale(row, rows[index + 1 :], numeric)
        ):
            apart = not any(rows[index - 1]) and not _has_number(row, numeric)
            if (
                best is None
                or rank(row) > rank(rows[best])
                or (apart and rank(row) == rank(rows[best]))
            ):
                best = index
        elif _has_number(row, numeric) and not _is_remark(row):
            if _filled(row) >= min(usual, 3):
                break
    # A lone cell above a wider table is its title.
    return None if best is not None and rank(rows[best])[1] == 1 < usual else best


def _past_details(rows: Sequence[Row], usual: int, numeric: frozenset[int]) -> int:
    """Where a row of names follows a gap, below export details that may hold a few numbers."""
    records = seen = start = 0
    for index, row in enumerate(rows):
        is_record = _has_number(row, numeric) and _filled(row) >= usual
        if index and not any(rows[index - 1]) and 2 * records <= seen:
            if _filled(row) >= usual > 1 and all(map(is_word, filter(None, row))):
                start = index
        records, seen = records + is_record, seen + any(row)
        if records > 10:
            break
    return start if any(_has_number(row, numeric) for row in rows[start:]) else 0


def _is_remark(row: Row) -> bool:
    return _filled(row) <= 2 and (
        _label(row).endswith(":") or _label(row).startswith(("# ", "```"))
    )


def _is_scale(row: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether a row of numbers names the columns, as years, doses or 0, 1, 2 do."""
    cells, below = _cells(row, numeric), [other for other in below[:20] if any(other)]
    if not cells or not below or len(cells) < len(numeric) - 1 or _is_remark(row):
        return False
    for place, cell in enumerate(row):
        if place not in numeric and re.fullmatch(_HEADING, cell):
            return cell not in _column(below, place)

    def years(cells: list[str]) -> bool:
        return all(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in cells)

    def steps(cells: list[str]) -> set[int]:
        whole = all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells)
        return {int(b) - int(a) for a, b in pairwise(cells)} if whole else set()

    others = [_cells(other, numeric) for other in below]
    if years(cells) and len(cells) > 1 and (min(steps(cells)) > 0 or max(steps(cells)) < 0):
        return not any(map(years, filter(None, others)))
    unnamed_index = not row[0] and len(_column(below, 0)) == len(below)
    if unnamed_index and cells == [str(count) for count in range(len(cells))]:
        return True
    even = len(steps(cells)) == 1 and min(steps(cells)) > 0
    counts_off = cells[:2] == ["0", "1"] and (len(cells) > 3 or not any(map(steps, others)))
    evenly = even and (counts_off or (len(cells) > 2 and not any(map(steps, others))))
    return evenly and not any(steps(other) == steps(cells) for other in others)


def _is_units(row: Row, numeric: frozenset[int]) -> bool:
    def is_unit(cell: str) -> bool:
        return bool(re.fullmatch(_UNITS, cell, re.IGNORECASE))

    words = list(filter(is_word, _cells(row, numeric)))
    if not words or _has_number(row, numeric):
        return False
    named = any(
        is_word(cell) and not is_unit(cell) for cell in _cells(row, frozenset([0]) - numeric)
    )
    known = sum(map(is_unit, words))
    if named:
        return known == len(words) and (known > 1 or not words[0].isalpha())
    return 2 * known >= len(words)


def find_end(rows: Sequence[Row], layout: Layout) -> int:
    """How many of these last rows belong to the table, before its totals and notes."""
    above = [*layout.rows[layout.start :][: TOP_ROWS // 2], *rows]
    records = [row for row in above if _has_number(row, layout.numeric)]
    usual = median_low(list(map(_filled, records)) or [0])
    end, gaps_count = len(rows), usual > 1
    for index in reversed(range(len(rows))):
        row = rows[index]
        if not any(row):
            if gaps_count or end == index + 1:
                end = index
        elif is_summary(row, records, layout) or _is_note(row, records, layout):
            end = index
        elif not re.fullmatch(_STATISTIC, _label(row)) and not _is_remark(row):
            if _has_number(row, layout.numeric) or not _filled(row) < usual or _filled(row) > 2:
                break
    return end


def is_summary(row: Row, records: Sequence[Row], layout: Layout) -> bool:
    """Whether a row calls itself a total or an average, in a word that is no category here."""
    place = next((i for i, cell in enumerate(row) if cell), 0)
    if not any(row) or not _has_number(row, layout.numeric):
        return False
    if not re.fullmatch(_SUMMARY, row[place]):
        sparse = _filled(row) < min(map(_filled, [r for r in records if r != row] or [row]))
        unlabelled = len(_cells(row, layout.numeric)) == _filled(row) - (
            place not in layout.numeric
        )
        if not (re.search(_MENTIONS_TOTAL, row[place]) and sparse and unlabelled):
            return False
    others = _column([other for other in records if other != row], place)
    is_total = re.search(_MENTIONS_TOTAL, row[place])
    return row[place] not in others and bool(is_total or 2 * len(set(others)) > len(others) > 0)


def _is_note(row: Row, records: Sequence[Row], layout: Layout) -> bool:
    if _has_number(row, layout.numeric) or _filled(row) > 2 or not row[0]:
        return False
    longest = max(map(len, _column(records, 0)), default=len(row[0]))
    sentence = len(row[0].split()) >= 3 and len(row[0]) > 2 * max(longest, 8)
    return sentence or bool(re.match(_REMARK, row[0]) and row[0][:4] not in _starts(records))


def _starts(records: Sequence[Row]) -> set[str]:
    return {cell[:4] for cell in _column(records, 0)}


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


def find_totals(rows: pa.Table, earlier: Callable[[], Floats] | None) -> list[int]:
    """The rows that are sums of others, by arithmetic: subtotals, and totals with no usual name.

    `rows` are the last of a table; `earlier` sums the number columns over all before them.
    """
    numbers = [to_floats(column) for column in rows.columns if is_numeric(column.type)]
    text = [joined(column) for column in rows.columns if is_text(column.type)]
    if not numbers or rows.num_rows < 3:
        return []
    values = np.nan_to_num(np.column_stack(numbers), posinf=0, neginf=0).clip(-1e300, 1e300)
    named, last = _named_totals(text[:2], rows), len(values) - 1
    found: list[int] = []
    for index in [] if earlier else named:
        run = values[found[-1] + 1 if found else 0 : index]
        rest = np.delete(values, [*found, index], axis=0)
        if any(
            len(part) > 1 and _adds_up(values[index], part.sum(0), 1e-3) for part in (run, rest)
        ):
            found.append(index)
        elif index > 20 + 20 * len(found) and named.index(index) > 20 + len(found):
            break
    rest = np.delete(values, [*found, last], axis=0)
    if last in found or len(rest) < 4 or not (np.abs(values[last]) > np.abs(rest).max(0)).any():
        return found
    sums = rest.sum(0) + (earlier() if earlier else 0)
    unlabelled = any(column.null_count == 1 and not column[last].is_valid for column in text)
    matches = _adds_up(values[last], sums, 1e-9)
    if matches and (unlabelled or last in named or (matches > 1 and len(rest) > 5)):
        found.append(last)
    return found


def _named_totals(text: Sequence[pa.Array], rows: pa.Table) -> list[int]:
    import pyarrow.compute as pc

    hits = (pc.match_substring_regex(column, _MENTIONS_TOTAL).fill_null(False) for column in text)
    return sorted({index for hit in hits for index in pc.indices_nonzero(hit).to_pylist()})


def _adds_up(row: Floats, sums: Floats, tolerance: float) -> int:
    """In how many columns a row holds the sum, if that is at least half of those it fills."""
    matches = int((np.isclose(row, sums, rtol=tolerance, atol=0) & (row != 0)).sum())
    return matches if 2 * matches >= np.count_nonzero(row) else 0
