"""Keys that put rows in order, from numbers, dates and dates written as text."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, to_arrow, to_floats
from farout.core.errors import FaroutError
from farout.tables.cells import is_numeric, is_text, joined, trimmed
from farout.tables.numerals import BLANK

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_CLOCK = re.compile(
    r"(?:^|[ t,]+|(?<= )at )(\d{1,2})(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_ORDERS = ("ymd", "dmy", "mdy")


def ordering(column: pa.ChunkedArray, name: str) -> Floats:
    """Keys that sort as the column does, with NaN for blanks. Only their order has meaning.

    >>> ordering(pa.chunked_array([["3 Feb 2024", None, "15/01/2024"]]), "day").argsort()
    array([2, 0, 1])
    """
    cells = joined(column)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells.type):
        cells = _from_text(trimmed(cells), name)
    if pa.types.is_temporal(cells.type):
        cells = cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32())
    if not is_numeric(cells.type):
        raise FaroutError(f'"{name}" holds neither numbers nor dates, so it cannot order the rows')
    keys = to_floats(cells)
    if pa.types.is_integer(cells.type) and (np.abs(keys) >= 2**53).any():
        import pyarrow.compute as pc

        # A float cannot tell nanoseconds apart, but it can hold their ranks.
        ranks = to_floats(pc.rank(cells, tiebreaker="dense"))
        return np.where(np.isnan(keys), np.nan, ranks)
    return keys


def _from_text(text: pa.Array, name: str) -> pa.Array:
    import pyarrow.compute as pc

    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        try:
            text[:64].cast(kind)  # a failing cast is slow, so let it fail early
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    coded = pc.if_else(pc.match_substring_regex(text, BLANK), None, text).dictionary_encode()
    cells = coded.dictionary.to_pylist()

    def where(index: int) -> str:
        return f'"{cells[index]}" in row {coded.indices.index(index).as_py() + 1} of "{name}"'

    readings = [_microseconds(cells, order) for order in _ORDERS]
    whole = [np.array(keys, np.int64) for keys in readings if len(keys) == len(cells)]
    if not whole:
        raise FaroutError(
            f"{where(max(map(len, readings)))} is not a date like the others; correct it, "
            "or --order by another column"
        )
    if len(differ := np.flatnonzero((whole[0] != whole).any(axis=0))):
        raise FaroutError(
            f"{where(differ[0])} could have its day and month either way round; write the dates "
            "as 2024-01-31, or --order by another column"
        )
    return to_arrow(whole[0]).take(coded.indices)


def _microseconds(cells: list[str], order: str) -> list[int]:
    """The cells as moments, up to the first that is no date in this order."""
    keys = []
    for cell in cells:
        try:
            keys.append((_moment(cell, order) - datetime.min) // timedelta(microseconds=1))
        except (ValueError, OverflowError):
            break
    return keys


def _moment(cell: str, order: str) -> datetime:
    """Written here because dateutil swaps day and month silently when the given order fails."""
    cell = re.sub(_WEEKDAY, "", " ".join(cell.lower().split()))
    clock = _CLOCK.search(cell, max(len(cell) - 60, 0))
    if not clock:
        return _day(cell, order)
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "p")
    second = float(seconds.replace(",", "."))
    if hour > 24 or int(minutes) > 59 or second >= 61:
        raise ValueError(cell)
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes)) * (-1 if sign == "-" else 1)
    date = cell[: clock.start()].removesuffix(" at")
    day = _day(date, order) if date else datetime(2000, 1, 1)
    return day + timedelta(hours=hour, minutes=int(minutes), seconds=second) - zone


def _day(text: str, order: str) -> datetime:
    if period := re.fullmatch(r"(\d{4})[- ]?([qw])(\d\d?)|(q)(\d)[- /](\d{4})", text):
        year, kind, count = period.group(1, 2, 3) if period[1] else period.group(6, 4, 5)
        if kind == "w":
            return datetime.fromisocalendar(int(year), int(count), 1)
        return datetime(int(year), 3 * int(count) - 2, 1)
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bof\b", "", text))
    names = [part for part in parts if not part.isdigit()]
    numbers = [part for part in parts if part.isdigit()]
    if len(names) == 1 and len(numbers) <= 2:
        if len(numbers) == 2 and len(numbers[0]) == 4:
            numbers.reverse()
        elif len(numbers) == 1 and len(numbers[0]) < 4 and order == "dmy":
            numbers.append("2000")  # Jan-24 may be a month of 2024 or a day of January
        day, year = ["1", "2000"] if not numbers else ["1", *numbers][-2:]
        return datetime(_year(year), _month(names[0]), int(day))
    if len(numbers) == 2 and 4 in map(len, numbers):
        numbers = [*sorted(numbers, key=len, reverse=True), "1"]
    if names or len(numbers) != 3:
        raise ValueError(text)
    if len(numbers[0]) == 4:
        order = "ymd"
    elif order == "ymd":
        raise ValueError(text)
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    return datetime(_year(year), int(month), int(day))


def _month(word: str) -> int:
    return [len(word) > 2 and month.startswith(word) for month in _MONTHS.split()].index(True) + 1


def _year(digits: str) -> int:
    """Two digits mean 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100
