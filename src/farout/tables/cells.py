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

from farout.core.arrays import to_arrow, to_floats
from farout.core.errors import FaroutError
from farout.core.wording import listed
from farout.tables.numerals import BLANK, CENSORED, MARKS, UNIT, is_word, plain
from farout.tables.table import Stray

MOST_STRAYS = 1000
"""How many stray cells are named in each column."""

MIXED = pa.struct([("number", pa.float64()), ("stray text", pa.string())])
"""A column in which each cell is a number or text, as in a spreadsheet."""

_TEXT = frozenset([pa.string()])


def mixed(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """One column from two; where both have a value, the text counts."""
    return pa.StructArray.from_arrays(
        [numbers.cast(pa.float64(), safe=False), text], fields=list(MIXED)
    )


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_label(name: str, labels: Sequence[str]) -> bool:
    return name.strip().casefold() in {label.strip().casefold() for label in labels}


def joined(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_text(column: pa.Array) -> pa.Array:
    if column.type != MIXED:
        return column.cast(pa.string())
    import pyarrow.compute as pc

    numbers, text = column.flatten()
    return pc.coalesce(text, numbers.cast(pa.string()))


def trimmed(column: pa.Array) -> pa.Array:
    """Text without outer spaces, and null where that leaves nothing."""
    import pyarrow.compute as pc

    text = as_text(column)
    if not len(text) or text.null_count == len(text):
        return text
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    if (ends[1:] > ends[:-1]).all():
        codes = np.frombuffer(data, np.int8)  # signed, so that all but ASCII is below a space
        if min(codes.take(ends[:-1]).min(), codes.take(ends[1:] - 1).min()) > ord(" "):
            return text
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


@dataclass(frozen=True)
class Tally:
    """Evidence about a column. Counts add, and sets join."""

    numbers: int = 0
    words: int = 0
    censored: int = 0
    points: int = 0
    """Numbers that need the decimal mark to be a point."""
    commas: int = 0
    either: int = 0
    """Numbers such as 1,172, whose value depends on the mark."""
    example: tuple[str, ...] = ()
    padded: int = 0
    """Whole numbers with a leading zero."""
    widths: frozenset[int] = frozenset()
    """The least and greatest lengths of cells that are only digits; 0 for other numbers."""
    fractional: frozenset[str] = frozenset()
    """The marks under which some number is not an integer."""
    units: frozenset[str] = frozenset()
    types: frozenset[pa.DataType] = frozenset()
    """The types of the cells that are not numbers."""

    def __add__(self, other: "Tally") -> "Tally":
        def add(a: Any, b: Any) -> Any:
            return a | b if isinstance(a, frozenset) else a or b if isinstance(a, tuple) else a + b

        return Tally(*map(add, vars(self).values(), vars(other).values()))

    @property
    def numeric(self) -> bool:
        fixed_width = len(self.widths) == 1 and min(self.widths) > 2
        codes = self.padded and 0 not in self.widths
        if codes and (fixed_width or 10 * self.padded >= self.numbers):
            return False
        return self.numbers >= max(self.words, 1)

    @property
    def majority(self) -> str | None:
        return "," if self.commas > self.points else "." if self.points else None

    def votes(self, mark: str) -> int:
        return self.points if mark == "." else self.commas

    def strays(self, mark: str) -> int:
        return self.words + self.censored + self.points + self.commas - self.votes(mark)


def tally(column: pa.Array, label: bool = False, parsed_with: str | None = None) -> Tally:
    """The evidence in one block. A label with any cell that a number would alter is text."""
    if column.type == MIXED:
        return sum((tally(part, label) for part in column.flatten()), Tally())
    filled = len(column) - column.null_count
    if not filled:
        return Tally()
    if is_text(column.type):
        return _tally_label(trimmed(column)) if label else _tally_text(column)
    if not is_numeric(column.type):
        return Tally(words=filled, types=frozenset([column.type]))
    return Tally(
        numbers=filled,
        points=filled * (parsed_with == "."),
        commas=filled * (parsed_with == ","),
        fractional=frozenset(() if _whole(column) else MARKS),
    )


def _whole(numbers: pa.Array) -> bool:
    def whole(part: pa.Array) -> bool:
        values = to_floats(part)
        return not ((np.floor(values) < values) | (np.abs(values) >= 2**53)).any()

    return pa.types.is_integer(numbers.type) or (whole(numbers[:64]) and whole(numbers))


def _cast(digits: pa.Array) -> pa.Array:
    """Plain numbers as integers if they all are, since floats would round long ones."""
    try:
        digits[:64].cast(pa.int64())  # a failing cast is slow, so let it fail early
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return digits.cast(pa.float64())


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.match_substring_regex(text, pattern)


def _tally_label(text: pa.Array) -> Tally:
    text = text.drop_null()
    exact = r"^(?:0|-?[1-9][0-9]{0,17}|-?(?:0|[1-9][0-9]{0,6})\.(?:0|[0-9]{0,7}[1-9]))$"
    if _matching(text[:64], exact).false_count or _matching(text, exact).false_count:
        return Tally(words=2**62, types=_TEXT)
    return tally(_cast(text))


def is_wordy(text: pa.Array) -> bool:
    """Whether a few cells from all over a column show it to be text beyond doubt."""
    places = np.arange(min(len(text), 32))
    if len(text) > 32:  # steps of the golden ratio fall in with no period of the data
        places = (places * 0.6180339887 % 1 * len(text)).astype(np.int64)
    sample = [cell.strip() for cell in text.take(to_arrow(places)).to_pylist() if cell]
    return len(sample) >= min(len(text), 20) > 0 and all(map(is_word, sample))


def _tally_text(text: pa.Array) -> Tally:
    import pyarrow.compute as pc

    if is_wordy(text) or is_wordy(text := trimmed(text).drop_null()):
        return Tally(words=len(text) - text.null_count, types=_TEXT)
    digits = pc.ascii_is_decimal(text)
    found = _tally_digits(text.filter(digits))
    text = text.filter(pc.invert(digits))
    for mark in MARKS:
        if len(text):
            simple = _matching(text, f"^-?[0-9]+[{mark}][0-9]+$")
            found += _tally_fractions(text.filter(simple), mark)
            text = text.filter(pc.invert(simple))
    return found + _tally_rest(text) if len(text) else found


def _tally_fractions(text: pa.Array, mark: str) -> Tally:
    """The commonest cells, such as 12.5, which need not be read both ways."""
    if not len(text):
        return Tally()
    either = text.filter(_matching(text, f"^-?[1-9][0-9]?[0-9]?[{mark}][0-9]{{3}}$"))
    whole = all(_whole(_cast(plain(part, mark))) for part in (text[:64], text))
    return Tally(
        numbers=len(text),
        points=(len(text) - len(either)) * (mark == "."),
        commas=(len(text) - len(either)) * (mark == ","),
        either=len(either),
        example=tuple(either[:1].to_pylist()),
        widths=frozenset([0]),
        fractional=frozenset([] if whole else [mark]),
    )


def _tally_rest(text: pa.Array) -> Tally:
    import pyarrow.compute as pc

    point, comma = (plain(text, mark) for mark in MARKS)
    is_point, is_comma = point.is_valid(), comma.is_valid()
    is_number = pc.or_(is_point, is_comma)
    numbers, others = text.filter(is_number), text.filter(pc.invert(is_number))
    either = text.filter(pc.not_equal(point, comma))
    censored = _matching(others, CENSORED).true_count
    words = _matching(others, BLANK).false_count - censored
    units = pc.extract_regex(numbers.filter(_matching(numbers, UNIT)), f"(?P<unit>{UNIT})")
    readings = zip(MARKS, (point, comma), strict=True)
    return Tally(
        numbers=len(numbers),
        words=words,
        censored=censored,
        points=len(numbers) - is_comma.true_count,
        commas=len(numbers) - is_point.true_count,
        either=len(either),
        example=tuple(either[:1].to_pylist()),
        widths=frozenset([0] if len(numbers) else []),
        fractional=frozenset(mark for mark, read in readings if not _whole(_cast(read))),
        units=frozenset(units.field(0).unique().to_pylist()),
        types=_TEXT if words or censored else frozenset(),
    )


def _tally_digits(text: pa.Array) -> Tally:
    import pyarrow.compute as pc

    if not len(text):
        return Tally()
    widths = frozenset(pc.min_max(pc.binary_length(text)).as_py().values())
    return Tally(
        numbers=len(text),
        padded=pc.starts_with(text, "0").true_count - pc.equal(text, "0").true_count,
        widths=widths,
        fractional=frozenset(() if max(widths) < 16 or _whole(_cast(text)) else MARKS),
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
            import pyarrow.compute as pc

            return pc.coalesce(*map(self.convert, column.flatten()))
        if is_text(column.type):
            column = _cast(plain(trimmed(column), self.mark))
        elif pa.types.is_floating(column.type) and self.type == pa.int64():
            column = without_nan(column)
        return column if column.type == self.type else column.cast(self.type, safe=False)


def without_nan(column: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    blank = pc.is_nan(column)
    return pc.if_else(blank, None, column) if blank.true_count else column


def stray_text(column: pa.Array, numbers: pa.Array) -> pa.Array:
    """The cells that were neither blank nor read as one of `numbers`, and null for the rest."""
    import pyarrow.compute as pc

    if not (is_text(column.type) or column.type == MIXED):
        return pa.nulls(len(column), pa.string())
    unread = trimmed(pc.if_else(numbers.is_null(), as_text(column), None))
    return pc.if_else(_matching(unread, BLANK), None, unread)


def strays(name: str, column: pa.Array, numbers: pa.Array, start: int = 0) -> list[Stray]:
    import pyarrow.compute as pc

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
        mark, cell = _mark(found, decimal, beside, separator), "".join(found.example)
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
    written = "." if "." in found.example[0] else ","
    if own:
        # One mistyped mark must not multiply a whole column by a thousand.
        outvoted = own != written == usual and found.either > 10 * found.votes(own)
        return None if outvoted else own
    if beside:
        return beside
    ungrouped = separator == "," and found.numbers > found.either
    return "." if usual == "." and (written == "." or ungrouped) else None


def typed(
    table: pa.Table, labels: Sequence[str] = (), decimal: str | None = None
) -> tuple[pa.Table, list[Stray]]:
    """Turn the text columns that are really numbers into numbers, and name their stray cells.

    >>> table, found = typed(pa.table({"x": ["1,5", "<0.5", "n/a", "2"]}))
    >>> table["x"].to_pylist(), found
    ([1.5, None, None, 2.0], [Stray(position=1, column='x', text='<0.5')])
    """
    text = {
        name: joined(column.cast(pa.string()))
        for name, column in zip(table.column_names, table.columns, strict=True)
        if is_text(column.type) and not is_wordy(_first_chunk(column))
    }
    tallies = {name: tally(column, is_label(name, labels)) for name, column in text.items()}
    found: list[Stray] = []
    for name, reading in decide(tallies, decimal)[0].items():
        if reading.numeric:
            numbers = reading.convert(text[name])
            table = table.set_column(table.column_names.index(name), name, numbers)
            found += strays(name, text[name], numbers)
    return table, found


def _first_chunk(column: pa.ChunkedArray) -> pa.Array:
    """Cheap to sample: Arrow joins all the chunks before it takes from them."""
    chunk = next((chunk for chunk in column.chunks if len(chunk) > 64), pa.nulls(0, pa.string()))
    return chunk[: 1 << 16].cast(pa.string()) if chunk.type == pa.string_view() else chunk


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
    reading = decide({"values": replace(tally(cells), words=0, padded=0)})[0]["values"]
    numbers = reading.convert(cells) if reading.numeric else pa.nulls(len(cells))
    if wrong := strays("values", cells, numbers):
        raise FaroutError(f'"{wrong[0].text}" in --values is not a number; write them as 5,6,12.5')
    if not reading.numeric:
        raise FaroutError("--values has no numbers; write them as 5,6,12.5")
    return numbers
