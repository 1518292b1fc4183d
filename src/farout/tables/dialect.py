"""The syntax of a CSV: its separator, and where its quotes, records and fields lie."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from farout.core.arrays import Ints
from farout.core.errors import FaroutError
from farout.tables.text import MOST_RECORD_BYTES, line_spans

_WORDS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}


def named_separator(word: str) -> str:
    separator = _WORDS.get(word.lower(), word)
    if (
        len(separator.encode(errors="replace")) != 1
        or separator in '"\r\n\0'
        or separator.isalnum()
    ):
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

    None means one column. A comma loses a tie, since it is also a decimal mark. Python's and
    CleverCSV's sniffers are misled by titles and decimal commas.
    """

    def agreement(separator: str) -> tuple[int, int]:
        rows = islice(records(text, separator), 200)
        widths = [len(fields) for _, fields in rows if "".join(fields).strip() or len(fields) > 1]
        pairs = Counter(a for a, b in pairwise(widths) if a == b)
        several = sum(count for width, count in pairs.items() if width > 1)
        split = sum(width > 1 for width in widths)
        return (several, split) if 2 * split >= len(widths) or widths[0] > 1 < several else (0, 0)

    scores = {separator: agreement(separator) for separator in "\t;|," if separator in text}
    best = max(
        scores, key=lambda separator: (scores[separator][0], any(scores[separator])), default=""
    )
    return best if best and any(scores[best]) else None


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


def fields(record: bytes, separator: str) -> list[bytes]:
    """A record's fields exactly as they are written."""
    if b'"' not in record and separator != " ":
        return record.split(separator.encode())
    between = re.escape(separator)
    field = rf'{between}( *(?:"(?:[^"]++|"")*+"?)?[^{between}]*)'
    return re.findall(field.encode(), separator.encode() + record)
