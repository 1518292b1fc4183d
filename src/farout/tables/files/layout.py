"""Where a table begins in a grid of cells, among titles, units and other tables."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_low

from farout.core.errors import FaroutError
from farout.tables.columns import distinct
from farout.tables.numerals import UNIT, is_number, is_word

TOP_ROWS, BOTTOM_ROWS = 200, 60
"""How far from each end titles and notes are looked for."""

YEAR = r"(?:19|20)\d\d"
_DETAIL = r"(?i):$|^# |^```|\breport\b|^(?:exported|generated|printed) "
_HEADING = (
    r"(?i)(?:id|name|label|sample|subject|student|patient|country|region|state|city|site|station"
    r"|product|item|group|category|date|time|day|month|year)s?"
)
_SECTION = r"\[.*\]|[-=*>]{3}.*|.*:|"
_NO_VALUE = (
    r"(?i)(?:n\.? ?[a-z]|not? .*|abs|absent|sick|ill|lost|err|error|fail|failed|invalid|pending"
    r"|unknown|refused|withdr[ae]wn?|excluded|dropped|skipped|broken|trace|tb[acd]|dn[fs]|bdl)\.?"
)
_UNITS = (
    rf"[(\[].*[)\]]|{UNIT}|°.?|units?:?|[^\d\s]+/\S+"
    r"|[kmcdnµμu]?(?:m[23²³]?|g|l|s|mol|pa|hz|wh?|v|a|j|n)"
    r"|in|ft|mi|lbs?|oz|t|h|hrs?|min|sec|d|yrs?|[ckf]|deg ?[cf]?|m?bar|psi|pp[mb]|[br]pm|[mk]ph"
    r"|mmhg|db|k?cal|pcs|pts|(?:year|day|hour|minute|second|point|metre|meter|gram|dollar|euro)s?"
    r"|count|number|percent|text"
)


class Row(list[str]):
    """Trimmed cells, and the line on which they begin. It prints as a short quotation."""

    def __init__(self, cells: Iterable[str], line: int) -> None:
        super().__init__(map(str.strip, cells))
        self.line, self.filled = line, len(self) - self.count("")
        self.label = next(filter(None, self), "")[:200]  # which bounds the time that patterns take

    def at(self, places: frozenset[int]) -> list[str]:
        return [cell for place, cell in enumerate(self) if cell and place in places]

    def has_number(self, places: frozenset[int]) -> bool:
        return any(map(is_number, self.at(places)))

    def is_remark(self) -> bool:
        return self.filled <= 2 and bool(re.search(_DETAIL, self.label))

    def __str__(self) -> str:
        text = " ".join(", ".join(filter(None, self)).split())
        return f'"{text}"' if len(text) <= 50 else f'"{text[:47]}..."'


@dataclass(frozen=True)
class Layout:
    """The top of a grid. Its rows are counted from 0, and the records begin at `start`."""

    rows: Sequence[Row]
    header_index: int | None
    start: int
    numeric: frozenset[int]
    """The places of the columns that hold numbers."""

    @property
    def header(self) -> Row | None:
        return None if self.header_index is None else self.rows[self.header_index]

    @property
    def body(self) -> list[Row]:
        return list(filter(any, self.rows[self.start :]))

    def titles(self, width: int) -> list[str]:
        return [*(self.header or []), *[""] * width][:width]

    def names(self, width: int) -> tuple[list[str], frozenset[str]]:
        """A distinct name for each column, and those among them that the file does not give."""
        lines = (" ".join(map(str.strip, cell.splitlines())) for cell in self.titles(width))
        cells = [unicodedata.normalize("NFC", line) for line in lines]
        names = distinct([cell or f"column {number}" for number, cell in enumerate(cells, 1)])
        return names, frozenset(name for name, cell in zip(names, cells, strict=True) if not cell)

    def is_indexed(self, width: int) -> bool:
        """Whether the first column alone has no name, and counts up, as pandas and R write it."""
        first, *others = self.titles(width)
        steps = _steps([row[0] for row in self.body])
        return not first and bool(others) and all(others) and min(steps, default=0) > 0

    def notes(self, asked: bool) -> list[str]:
        """What was assumed. `asked` says that the user gave the header's line."""
        top = self.start if self.header_index is None else self.header_index
        notes = [
            f"The table starts on line {self.rows[top].line}; what is above it ({title}) was left "
            "out. --header-row changes that."
            for title in list(filter(any, self.rows[:top]))[:1]
        ] + [
            f"Line {row.line} ({row}) was taken for units or labels, and left out."
            for row in self.rows[top + 1 : self.start]
        ]
        if self.header is None and not asked:
            notes.append(
                "No line looks like a header, so the columns are numbered. --header-row changes "
                "that."
            )
        elif self.header and not asked and self.header.has_number(self.numeric):
            notes.append(
                f"Line {self.header.line} was taken for the header, though it holds numbers. "
                "--header-row 0 makes it data."
            )
        return notes


def column(rows: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def _is_name(cell: str) -> bool:
    """Whether a cell reads more like a column's name than like an excuse for a missing number."""
    return is_word(cell) and not cell[0].isdigit() and not re.fullmatch(_NO_VALUE, cell[:200])


def _are_names(row: Row, numeric: frozenset[int]) -> bool:
    cells = row.at(numeric)
    return bool(cells) and all(map(_is_name, cells)) and len(set(cells)) == len(cells)


def find_layout(rows: Sequence[Row], header_row: int | None = None) -> Layout:
    """Lay out a grid from its top rows. `header_row` is the line that the user gave, or 0."""
    header = next((index for index, row in enumerate(rows) if row.line == header_row), None)
    if header_row and header is None:
        raise FaroutError(f"no row begins on line {header_row}; check --header-row")
    # Unless the user chose it, a short first table is taken for the details of an export.
    if other := next_table(rows[header or 0 :], 12 if header_row is None else 2):
        rows = [row for row in rows if row.line < other[0].line]
    counted = [row for row in rows if row.line > (header_row or 0) and any(map(is_number, row))]
    body = counted[len(counted) // 3 :][-30:]
    width = max(map(len, body), default=0)
    numeric = frozenset(place for place in range(width) if _is_numeric(body, place))
    usual = median_low([row.filled for row in body or rows if any(row)] or [0])
    if header_row == 0:
        return Layout(rows, None, 0, numeric)
    if header is None and (header := _find_header(rows, numeric, usual, width)) is None:
        records = (i for i, row in enumerate(rows) if row.filled > 1 or row.has_number(numeric))
        return Layout(rows, None, next(records, 0) if usual > 1 else 0, numeric)
    # Loggers and survey tools put several rows of labels under the header.
    labels = takewhile(
        lambda row: _is_units(row, numeric) or (_are_names(row, numeric) and row.at(numeric)[1:]),
        rows[header + 1 : header + 4],
    )
    return Layout(rows, header, header + 1 + len(list(labels)), numeric)


def next_table(rows: Sequence[Row], least: int = 2) -> tuple[Row, Row] | None:
    """The gap or title that ends a table of `least` records or more, and the header after it."""
    run = 0
    for index, row in enumerate(rows):
        if run < least:
            run = run + 1 if any(map(is_number, row)) else 0
        elif row.filled < 2 and not is_number(row.label):
            ahead = [other for other in rows[index + 1 : index + 12] if other.filled > 1]
            if header := _opening_header(ahead):
                return row, header
    return None


def _opening_header(rows: Sequence[Row]) -> Row | None:
    """The names or years above the first record among these rows."""
    for index, row in enumerate(rows):
        numbers = [cell for cell in row if is_number(cell)]
        if len(numbers) > 1 and _are_years(numbers) and _steps(numbers) in ({1}, {-1}):
            return None if any(set(numbers) & set(other) for other in rows[index + 1 :]) else row
        if numbers:
            numeric = frozenset(place for place, cell in enumerate(row) if is_number(cell))
            named = [above for above in rows[:index] if _are_names(above, numeric)]
            return max(named, key=lambda above: above.filled, default=None)
    return None


def _is_numeric(body: Sequence[Row], place: int) -> bool:
    cells = column(body, place)
    others = [cell for cell in cells if not is_number(cell)]
    return len(cells) - len(others) >= max(sum(map(is_word, others)), 1)


def _find_header(
    rows: Sequence[Row], numeric: frozenset[int], usual: int, width: int
) -> int | None:
    """The fullest row of names above the first record, which fills `usual` of `width` cells."""
    if not numeric:
        full = (
            i for i, row in enumerate(rows) if 2 * row.filled > usual and any(map(is_word, row))
        )
        return next(full, None)
    best, top = 0, (False, 0.0, 0)
    for index in range(_past_details(rows, usual, numeric), len(rows)):
        row, has_number = rows[index], rows[index].has_number(numeric)
        # Under a row that could be the header, a row with numbers or units is not one.
        settled = top[0] and top[1] >= max(usual - 1, min(usual, 2))
        if settled and (has_number or _is_units(row, numeric)):
            break
        if any(map(is_word, row.at(numeric))) or _is_scale(row, rows[index + 1 :], numeric):
            cells = [row[0] or "index", *filter(None, row[1:])]
            size = len(cells) if row.filled <= max(width, 2) else min(usual, 2.5) - 0.5
            rank = (not row.is_remark(), size, len(set(cells)))
            titled = usual < 3 and _is_title(rows[best], row, rows[index + 1 :], numeric)
            if rank > top or (rank == top and (titled or not any(rows[index - 1]))):
                best, top = index, rank
        elif has_number and not row.is_remark() and row.filled >= min(usual, 3):
            break
    return None if top[1] == 0 or top[1] == 1 < usual else best  # a lone cell is a title


def _is_title(upper: Row, lower: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether a title heads a narrow table, where it may be as full as the header under it."""
    recurs = any(row.at(numeric) == lower.at(numeric) for row in below)
    words = len(" ".join(upper).split()) - upper.filled
    longer = upper.label[:1].isupper() and len("".join(upper)) > len("".join(lower))
    titled = words > 0 or (longer and upper.filled == 1)
    return titled and _are_names(lower, numeric) and not recurs


def _past_details(rows: Sequence[Row], usual: int, numeric: frozenset[int]) -> int:
    """Where a row of names follows the details of an export, which may hold a few numbers."""
    records = seen = start = 0
    for index, row in enumerate(rows):
        is_full = row.filled >= usual > 1
        parted = index and re.fullmatch(_SECTION, "".join(rows[index - 1])[:200])
        headed = records and re.fullmatch(_HEADING, row.label)
        names = (parted or headed) and all(map(is_word, filter(None, row)))
        if is_full and names and (2 * records <= seen or (headed and records == seen < 3)):
            start = index
        records, seen = records + (is_full and row.has_number(numeric)), seen + any(row)
        if records > 10:
            break
    return start if any(row.has_number(numeric) for row in rows[start:]) else 0


def _is_scale(row: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether a row of numbers names the columns, as years, doses or 0, 1, 2 do."""
    cells, below = row.at(numeric), [other for other in below[:20] if any(other)]
    if not cells or not below or len(cells) < len(numeric) - 1 or row.is_remark():
        return False
    for place, cell in enumerate(row):
        if place not in numeric and re.fullmatch(_HEADING, cell):
            return not any(re.fullmatch(_HEADING, other) for other in column(below, place))
    others, steps = [other.at(numeric) for other in below], _steps(cells)
    if _are_years(cells) and steps and min(steps) * max(steps) > 0:
        return not any(map(_are_years, others))
    if cells == [str(count) for count in range(len(cells))]:  # as pandas names them
        unnamed_index = not row[0] and len(column(below, 0)) == len(below)
        if unnamed_index or (len(cells) > 3 and cells not in others):
            return True
    even = len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells == ["0", "1"])
    return even and not any(map(_steps, others))


def _are_years(cells: Sequence[str]) -> bool:
    return bool(cells) and all(re.fullmatch(YEAR, cell) for cell in cells)


def _steps(cells: Sequence[str]) -> set[int]:
    """The differences between neighbours, if all are whole numbers."""
    whole = all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells)
    return {int(b) - int(a) for a, b in pairwise(cells)} if whole else set()


def _is_units(row: Row, numeric: frozenset[int]) -> bool:
    def is_unit(cell: str) -> bool:
        return len(cell) < 200 and bool(re.fullmatch(_UNITS, cell, re.IGNORECASE))

    cells = row.at(numeric)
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
