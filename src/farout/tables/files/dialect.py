"""The syntax of a CSV: its separator, and where its quotes, records and fields lie."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa

from farout.core.arrays import Ints, to_arrow
from farout.core.errors import FaroutError
from farout.tables.columns import contents, from_contents
from farout.tables.files.text import MOST_RECORD_BYTES, line_spans

_WORDS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}


def named_separator(word: str) -> str:
    separator = _WORDS.get(word.lower(), word)
    if not re.fullmatch(r"[\t !#-/:-@\[-`{-~]", separator):
        raise FaroutError(f'--separator takes one character, such as ";", or "tab"; not "{word}"')
    return separator


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, after the number of lines before it."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_RECORD_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 0
    for fields in reader:
        yield line, fields[:-1] if separator == " " and fields[-1:] == [""] else fields
        line = reader.line_num


def sniff(text: str) -> str | None:
    """The separator under which most neighbouring records have the same number of fields.

    None means one column. A comma loses a tie, since it is also a decimal mark. Written here
    because Python's sniffer is misled by titles, and importing CleverCSV would add a third
    to the time of a small job.
    """

    def agreement(separator: str) -> float:
        rows = islice(records(text, separator), 200)
        widths = [len(fields) for _, fields in rows if "".join(fields).strip()]
        pairs = Counter(a for a, b in pairwise(widths) if a == b > 1)
        mostly_split = 2 * sum(width > 1 for width in widths) > len(widths)
        return max(pairs.values(), default=mostly_split / 2)

    scores = {separator: agreement(separator) for separator in "\t;|," if separator in text}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def quotes(data: bytes, separator: str) -> Ints:
    """The places of the quotes that open and close fields, in turn. An inch mark does neither."""
    if b'"' not in data:
        return np.empty(0, np.int64)
    codes = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(codes == ord('"'))
    may_precede = np.zeros(256, bool)
    may_precede[list(b'\r\n"' + separator.encode())] = True
    openers = places[::2]
    if may_precede[codes[openers[openers > 0] - 1]].all():
        return places
    field = rf'(?<![^\r\n{re.escape(separator)}]) *(")(?:[^"]++|"")*+("?)'
    found = re.finditer(field.encode(), data)
    return np.array([m.start(side) for m in found for side in (1, 2) if m[side]], np.int64)


def record_spans(data: bytes, separator: str) -> tuple[Ints, Ints, Ints]:
    """Like `line_spans` for records, and how many lines lie before each and then in all."""
    starts, stops = line_spans(data)
    outside = np.searchsorted(quotes(data, separator), stops) % 2 == 0
    outside[-1:] = True
    lines = np.append(0, np.flatnonzero(outside) + 1)
    return starts[lines], stops[outside], lines


def runaway(data: bytes, separator: str) -> int | None:
    """The first record with a quote that is not closed, or only by another line's opening one."""
    places = quotes(data, separator)
    codes = np.frombuffer(data + b"\n", np.uint8)
    openers, closers = places[::2], places[1::2]
    ragged = ~np.isin(codes[closers + 1], list(b'\r\n" ' + separator.encode()))
    starts = line_spans(data)[0]
    tall = np.searchsorted(starts, openers[: len(closers)], "right") < np.searchsorted(
        starts, closers, "right"
    )
    wrong = [*closers[ragged & tall][:1], *openers[len(closers) :]]
    if not wrong:
        return None
    return int(np.searchsorted(record_spans(data, separator)[0], wrong[0], "right")) - 1


def fields(record: bytes, separator: str) -> list[bytes]:
    """A record's fields exactly as they are written."""
    if b'"' not in record and separator != " ":
        return record.split(separator.encode())
    between = re.escape(separator)
    field = rf'{between}( *(?:"(?:[^"]++|"")*+"?)?[^{between}]*)'
    return re.findall(field.encode(), separator.encode() + record)


def splice(
    data: bytes,
    spans: tuple[Ints, Ints],
    replaced: Mapping[int, bytes],
    dropped: Ints,
    suffixes: pa.Array | None = None,
) -> memoryview:
    """A block with some records replaced or dropped, and a suffix put before each line end."""
    starts, stops = spans
    count = len(stops)
    ends = np.append(np.column_stack([starts[:-1], stops]), starts[-1])
    halves = from_contents(data, ends, pa.binary())  # each record's text, and then its line end
    pool = [halves, pa.array(list(replaced.values()), pa.binary())]
    order = np.arange(2 * count).reshape(count, 2)
    order[list(replaced), 0] = 2 * count + np.arange(len(replaced))
    if suffixes is not None:
        pool.append(suffixes.cast(pa.binary()))
        order = np.insert(order, 1, 2 * count + len(replaced) + np.arange(count), axis=1)
    order = np.delete(order, dropped, axis=0)
    return contents(pa.concat_arrays(pool).take(to_arrow(order.ravel())))[0].data
