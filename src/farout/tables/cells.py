"""What a column of cells means: numbers or text, and with which decimal mark.

Each block of a column is tallied, the tallies add up to a `Reading`, and that converts every
block. So a table means the same whether it is read whole or in pieces.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farout.core.arrays import to_arrow, to_floats, viewless
from farout.core.errors import FaroutError
from farout.core.wording import listed
from farout.tables.columns import (
    MIXED,
    as_text,
    is_numeric,
    is_text,
    joined,
    matching,
    trimmed,
    without_nan,
)
from farout.tables.numerals import BLANK, CENSORED, CODE, MARKS, UNIT, is_word, plain, shapes_of
from farout.tables.table import Stray

MOST_STRAYS = 1000
"""How many stray cells are named in each column."""


def is_label(name: str, labels: Sequence[str]) -> bool:
    return name.strip().casefold() in {label.strip().casefold() for label in labels}


@dataclass(frozen=True)
class Tally:
    """Evidence about a column. Counts add, and sets join."""

    numbers: int = 0
    words: int = 0
    censored: int = 0
    codes: int = 0
    """Words such as 3+ or 11D."""
    dashed: int = 0
    """Whole numbers such as 50-, which a ledger means as negative and a census as an age band."""
    padded: int = 0
    """Whole numbers with a leading zero."""
    points: int = 0
    """Numbers that need the decimal mark to be a point."""
    commas: int = 0
    either: int = 0
    """Numbers such as 1,172, whose value depends on the mark."""
    example: str = ""
    widths: frozenset[int] = frozenset()
    """The lengths of cells that are only digits; 0 for other numbers."""
    fractional: frozenset[str] = frozenset()
    """The marks under which some number is not an integer."""
    units: frozenset[str] = frozenset()
    types: frozenset[pa.DataType] = frozenset()
    """The types of the cells that are not numbers."""

    def __add__(self, other: "Tally") -> "Tally":
        def add(a: Any, b: Any) -> Any:
            return a | b if isinstance(a, frozenset) else a or b if isinstance(a, str) else a + b

        return Tally(*map(add, vars(self).values(), vars(other).values()))

    @property
    def numeric(self) -> bool:
        """Whole numbers are names if a tenth are spelled as codes. One such cell is a slip."""
        fixed_width = len(self.widths) == 1 and min(self.widths) > 2
        zeros = self.padded and (fixed_width or 10 * self.padded >= self.numbers)
        codes = self.codes + self.dashed * (self.codes > 0 or self.dashed == self.numbers)
        classes = codes > 1 and 9 * codes >= self.numbers
        if (zeros and 0 not in self.widths) or (classes and not self.fractional):
            return False
        return self.numbers >= max(self.words, 1)

    @property
    def majority(self) -> str | None:
        return "," if self.commas > self.points else "." if self.points else None

    def votes(self, mark: str) -> int:
        return self.points if mark == "." else self.commas

    def strays(self, mark: str) -> int:
        return self.words + self.censored + self.points + self.commas - self.votes(mark)


_WORDS = Tally(types=frozenset([pa.string()]))
_EXACT = r"^(?:0|-?[1-9][0-9]{0,17}|-?(?:0|[1-9][0-9]{0,6})\.(?:0|[0-9]{0,7}[1-9]))$"


def tally(column: pa.Array, label: bool = False, parsed_with: str | None = None) -> Tally:
    """The evidence in one block. A label with any cell that a number would alter is text."""
    if column.type == MIXED:
        return sum((tally(part, label) for part in column.flatten()), Tally())
    if not (filled := len(column) - column.null_count):
        return Tally()
    if is_numeric(column.type):
        points, commas = (filled * (parsed_with == mark) for mark in MARKS)
        fractional = frozenset(() if _whole(column[:64]) and _whole(column) else MARKS)
        return Tally(filled, points=points, commas=commas, fractional=fractional)
    if not is_text(column.type):
        return Tally(words=filled, types=frozenset([column.type]))
    if not label and is_wordy(column):
        return replace(_WORDS, words=filled)
    text = trimmed(column).drop_null()
    if not label:
        return _tally_shapes(text)
    if matching(text[:64], _EXACT).false_count or matching(text, _EXACT).false_count:
        return replace(_WORDS, words=2**62)
    return tally(_cast(text))


def _whole(numbers: pa.Array) -> bool:
    if pa.types.is_integer(numbers.type):
        return True
    values = to_floats(numbers)
    return not ((np.floor(values) < values) | (np.abs(values) >= 2**53)).any()


def _cast(digits: pa.Array) -> pa.Array:
    """Plain numbers as integers if they all are, since floats would round long ones."""
    try:
        digits[:64].cast(pa.int64())  # a failing cast is slow, so let it fail early
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return digits.cast(pa.float64())


def is_wordy(text: pa.Array) -> bool:
    """Whether a few cells from all over a column show it to be text beyond doubt."""
    places = np.arange(min(len(text), 32))
    if len(text) > 32:  # steps of the golden ratio fall in with no period of the data
        places = (places * 0.6180339887 % 1 * len(text)).astype(np.int64)
    sample = [cell.strip() for cell in text.take(to_arrow(places)).to_pylist() if cell]
    return len(sample) >= min(len(text), 20) > 0 and all(map(is_word, set(sample)))


def _tally_shapes(text: pa.Array) -> Tally:
    cells = shapes_of(text)
    shapes, counts = cells.value_counts().flatten()

    def count(among: pa.Array) -> int:
        return pc.sum(counts.filter(among), min_count=0).as_py()

    point, comma = spellings = [plain(shapes, mark) for mark in MARKS]
    number, either = pc.coalesce(point, comma).is_valid(), pc.not_equal(point, comma)
    doubtful = shapes.filter(either)
    numbers, censored = count(number), count(matching(shapes, CENSORED))
    words = len(text) - numbers - censored - count(matching(shapes, BLANK))
    widths = pc.if_else(pc.ascii_is_decimal(shapes), pc.binary_length(shapes), 0).filter(number)
    units = pc.extract_regex(shapes.filter(number), f"(?P<unit>{UNIT})").drop_null().field(0)
    fractional = {
        m for m, s in zip(MARKS, spellings, strict=True) if matching(s, "[.eEi]").true_count
    }
    if matching(shapes, "[0-9]{19}").true_count and _cast(plain(text, ".")).type != pa.int64():
        fractional = set(MARKS)
    return Tally(
        numbers=numbers,
        words=words,
        censored=censored,
        codes=count(pc.and_not(matching(shapes, CODE), number)),
        dashed=count(pc.and_(matching(shapes, CODE), number)),
        padded=count(matching(shapes, "^0[0-9]+$")),
        points=numbers - count(comma.is_valid()),
        commas=numbers - count(point.is_valid()),
        either=count(either),
        example=text[cells.index(doubtful[0]).as_py()].as_py() if len(doubtful) else "",
        widths=frozenset(widths.to_pylist()),
        fractional=frozenset(fractional),
        units=frozenset(units.to_pylist()),
        types=_WORDS.types if words or censored else frozenset(),
    )


@dataclass(frozen=True)
class Reading:
    """How to read a column: as which type, and if as numbers, with which decimal mark."""

    type: pa.DataType
    mark: str = "."

    @property
    def numeric(self) -> bool:
        return is_numeric(self.type)

    def convert(self, column: pa.Array) -> pa.Array:
        if is_text(self.type):
            return trimmed(column)
        if column.null_count == len(column):
            return pa.nulls(len(column), self.type)
        if column.type == MIXED:
            return pc.coalesce(*map(self.convert, column.flatten()))
        if is_text(column.type):
            column = _cast(plain(trimmed(column), self.mark))
        elif pa.types.is_floating(column.type) and self.type == pa.int64():
            column = without_nan(column)
        return column if column.type == self.type else column.cast(self.type, safe=False)


def stray_text(column: pa.Array, numbers: pa.Array) -> pa.Array:
    """The cells that were neither blank nor read as one of `numbers`, and null for the rest."""
    if not (is_text(column.type) or column.type == MIXED):
        return pa.nulls(len(column), pa.string())
    unread = trimmed(pc.if_else(numbers.is_null(), as_text(column), None))
    return pc.if_else(matching(unread, BLANK), None, unread)


def strays(name: str, column: pa.Array, numbers: pa.Array, start: int = 0) -> list[Stray]:
    if not numbers.null_count:
        return []
    text = stray_text(column, numbers)
    places = pc.indices_nonzero(text.is_valid())[:MOST_STRAYS]
    found = zip(places.to_pylist(), text.take(places).to_pylist(), strict=True)
    return [Stray(start + place, name, cell) for place, cell in found]


def decide(
    tallies: Mapping[str, Tally], decimal: str | None = None, separator: str = ""
) -> tuple[dict[str, Reading], list[str]]:
    """Each column's reading, and notes on what was assumed."""
    numeric = {name: found for name, found in tallies.items() if found.numeric}
    proven = {found.majority for found in numeric.values()} - {None}
    beside = proven.pop() if len(proven) == 1 else None
    readings = {name: Reading(_other_type(found)) for name, found in tallies.items()}
    notes = []
    for name, found in numeric.items():
        mark, cell = _mark(found, decimal, beside, separator), found.example
        grouped, fraction = re.sub("[.,]", "", cell), cell.replace(",", ".")
        if mark is None:
            raise FaroutError(
                f'{cell} in column "{name}" could be {grouped} or {fraction}; say which mark is '
                'the decimal one, with --decimal "." or --decimal ","'
            )
        readings[name] = Reading(pa.float64() if mark in found.fractional else pa.int64(), mark)
        if cell and not decimal and not found.votes(mark) and "," in cell + mark:
            read = fraction if mark in cell else grouped
            notes.append(f'In "{name}", {cell} was read as {read}; --decimal changes that.')
        if len(found.units) > 1:
            notes.append(f'"{name}" mixes {listed(sorted(found.units))}; nothing was converted.')
    return readings, notes


def _other_type(found: Tally) -> pa.DataType:
    return next(iter(found.types)) if len(found.types) == 1 and not found.numbers else pa.string()


def _mark(found: Tally, decimal: str | None, beside: str | None, separator: str) -> str | None:
    """A column's decimal mark: from its own cells, else from the columns beside it."""
    own = found.majority
    if decimal:
        return own if own and found.votes(own) > found.votes(decimal) + found.either else decimal
    usual = "," if separator == ";" else "."
    if not found.either:
        return own or beside or usual
    written = "." if "." in found.example else ","
    if own:
        # One mistyped mark must not multiply a whole column by a thousand.
        outvoted = own != written == usual and found.either > 10 * found.votes(own)
        return None if outvoted else own
    if beside:
        return beside
    ungrouped = separator == "," and found.numbers > found.either
    return "." if usual == "." and (written == "." or ungrouped) else None


def typed(table: pa.Table) -> tuple[pa.Table, list[Stray], dict[str, str]]:
    """Turn text columns that are really numbers into numbers; name their strays and their marks.

    >>> table, found, marks = typed(pa.table({"x": ["1,5", "<0.5", "n/a", "2"]}))
    >>> table["x"].to_pylist(), found, marks
    ([1.5, None, None, 2.0], [Stray(position=1, column='x', text='<0.5')], {'x': ','})
    """
    text = {
        name: joined(column.cast(pa.string()))
        for name, column in zip(table.column_names, table.columns, strict=True)
        if is_text(column.type) and not is_wordy(_first_chunk(column))
    }
    readings = decide({name: tally(column) for name, column in text.items()})[0]
    found, marks = [], {name: read.mark for name, read in readings.items() if read.numeric}
    for name in marks:
        numbers = readings[name].convert(text[name])
        table = table.set_column(table.column_names.index(name), name, numbers)
        found += strays(name, text[name], numbers)
    return table, found, marks


def _first_chunk(column: pa.ChunkedArray) -> pa.Array:
    """Cheap to sample: Arrow joins all the chunks before it takes from them."""
    chunk = next((chunk for chunk in column.chunks if len(chunk) > 64), pa.nulls(0, pa.string()))
    return viewless(chunk[: 1 << 16])


def typed_values(text: str) -> pa.Array:
    """Numbers typed on the command line, between commas, semicolons or spaces.

    >>> typed_values("5,6,12").to_pylist(), typed_values("1,5; 2,5").to_pylist()
    ([5, 6, 12], [1.5, 2.5])
    """
    text = text.strip().strip("[]{}").strip().rstrip(",;")
    doubtful = r",[0-9]{3}\b" if re.search(r",\s", text) else r",[0-9]"
    if ";" not in text and re.search(r"\s", text) and re.search(doubtful, text):
        raise FaroutError(
            "--values has both commas and spaces, so a comma may be part of a number; "
            "put semicolons between the numbers"
        )
    cells = pa.array(re.split(";" if ";" in text else r"\s*,\s*|\s+", text), pa.string())
    reading = decide({"values": replace(tally(cells), words=0, codes=0, dashed=0, padded=0)})[0][
        "values"
    ]
    numbers = reading.convert(cells) if reading.numeric else pa.nulls(len(cells))
    if wrong := strays("values", cells, numbers):
        raise FaroutError(f'"{wrong[0].text}" in --values is not a number; write them as 5,6,12.5')
    if not reading.numeric:
        raise FaroutError("--values has no numbers; write them as 5,6,12.5")
    return numbers
