"""JSON Lines files. Writing one back changes only the values that changed."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from farout.core.arrays import Ints
from farout.tables.columns import mixed
from farout.tables.files.source import BadRecord, Edit, Span, without_columns
from farout.tables.files.text import TextSource, line_spans
from farout.tables.numerals import respell
from farout.tables.output import extension, python_cells, to_json

MOST_NESTING = 200
MOST_CELLS = 20_000_000
"""How many cells one block may make; records that share few keys would make more."""

_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_ARRAY = "is not a JSON object; JSON Lines has one {...} on each line (jq -c '.[]' makes that)"
_STRING = r'"(?:[^"\\]++|\\.)*+"'


class JsonLines(TextSource):
    """Each key is a column. A nested value is kept as its JSON text."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        top, _ = self.top(1 << 15)
        self.above = top[:3] if top.startswith(b"\xef\xbb\xbf") else b""
        if not top[len(self.above) :].strip():
            raise self.fault("is empty; check that it was saved in full")
        try:
            self.schema = self._parse_slowly(top[len(self.above) : self.cut(top)]).schema
        except BadRecord:
            self.schema = pa.schema([])  # the scan names the fault

    def scan(self) -> Iterator[tuple[Span, bytes]]:
        return (((offset, len(data)), data) for offset, data, _ in self.blocks())

    def parse(
        self, block: bytes, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        if len(self.schema) and all(kind in _TYPES.values() for kind in self.schema.types):
            from pyarrow import json as arrow_json

            try:
                cells = arrow_json.read_json(
                    pa.BufferReader(block),
                    arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                    arrow_json.ParseOptions(
                        explicit_schema=self.schema, unexpected_field_behavior="error"
                    ),
                )
                cells.validate(full=self.encoding == "utf-8")
                if cells.num_rows == len(self.lines(block, 0)) - 1:
                    return cells
            except pa.ArrowException:
                pass
        cells = self._parse_slowly(block)
        self.schema = cells.schema  # the next block is most likely the same
        return cells

    def _parse_slowly(self, block: bytes) -> pa.Table:
        """For what Arrow refuses: new keys, nesting, values of mixed kinds, and faults to name."""
        lines = [(number, line) for number, line in enumerate(block.splitlines()) if line.strip()]
        records = [self._record(line, number) for number, line in lines]
        names = list(dict.fromkeys(key for record in records for key in record))
        self.check_width(len(names))
        if len(names) * len(records) > MOST_CELLS:
            raise self.fault("has records that share too few keys to make a table")
        if not names:
            return without_columns(len(records))
        try:
            return pa.table([_column([r.get(name) for r in records]) for name in names], names)
        except UnicodeError as error:
            raise self.fault("has a \\u escape that is half of a character; mend it") from error

    def _record(self, line: bytes, number: int) -> dict[str, Any]:
        try:
            text = line.decode()
            if text.count("[") + text.count("{") > MOST_NESTING and _depth(text) > MOST_NESTING:
                raise BadRecord(f"nests more than {MOST_NESTING} deep, the limit", number)
            record = json.loads(text)
        except UnicodeDecodeError as error:
            raise BadRecord(self.undecodable(), number) from error
        except ValueError as error:
            if text.lstrip().startswith("["):
                raise BadRecord(_ARRAY, number) from error
            cause = getattr(error, "msg", "a number is too long").lower().removesuffix(" at")
            raise BadRecord(
                f"is not complete JSON ({cause}); JSON Lines has one whole {{...}} on each line",
                number,
            ) from error
        if not isinstance(record, dict):
            raise BadRecord(_ARRAY, number)
        return record

    def lines(self, block: bytes, records: int) -> Ints:
        starts, stops = line_spans(block)
        filled = np.frombuffer(block, np.uint8)[starts[:-1]] == ord("{")
        for line in np.flatnonzero(~filled).tolist():
            filled[line] = bool(block[starts[line] : stops[line]].strip())
        return np.append(np.flatnonzero(filled), len(stops))

    def keeps(self, target: Path) -> bool:
        return extension(target) == ".jsonl"

    def edit(self, block: bytes, edit: Edit) -> bytes:
        lines, places = block.splitlines(keepends=True), self.lines(block, 0)[:-1].tolist()
        for record, values in edit.cells().items():
            lines[places[record]] = _with_values(lines[places[record]].decode(), values, edit)
        for name, column in edit.change.added.items():
            for place, cell in zip(places, python_cells(column), strict=True):
                body, brace, end = lines[place].rpartition(b"}")
                member = f"{to_json(name)}: {to_json(cell)}".encode()
                lines[place] = body + b", " * (b'"' in body) + member + brace + end
        for record in edit.dropped.tolist():
            lines[places[record]] = b""
        return b"".join(lines)

    def rewrite(self, sink: BinaryIO, edited: Iterable[Any]) -> list[str]:
        self.write_text(sink, self.above, edited, b"")
        return []


def _depth(text: str) -> int:
    brackets = re.findall(r"[][{}]", re.sub(_STRING + "?", "", text))
    return int(np.cumsum([1 if bracket in "[{" else -1 for bracket in brackets]).max(initial=0))


def _column(cells: list[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and (kind := _TYPES.get(next(iter(kinds)))):
        try:
            return pa.array(cells, kind)
        except OverflowError:
            pass

    def is_float(cell: Any) -> bool:
        return type(cell) is float or (type(cell) is int and abs(cell) <= 2**53)

    numbers = pa.array([cell if is_float(cell) else None for cell in cells], pa.float64())
    others = (None if is_float(cell) else cell for cell in cells)
    text = [cell if cell is None or isinstance(cell, str) else to_json(cell) for cell in others]
    if not any(text):
        return numbers if kinds else pa.nulls(len(cells), pa.string())
    return mixed(numbers, pa.array(text, pa.string()))


def _with_values(record: str, values: dict[str, float], edit: Edit) -> bytes:
    """A record with new values for some of its own keys, not for those of nested objects."""
    member, decoder = re.compile(rf"\s*[{{,]\s*({_STRING})\s*:\s*"), json.JSONDecoder()
    pieces, end = [], 0
    while found := member.match(record, end):
        old, end = decoder.raw_decode(record, found.end())
        new, name = record[found.end() : end], json.loads(found[1])
        if name in values:
            is_text = isinstance(old, str)
            text = respell(old, values[name], edit.marks[name]) if is_text else ""
            new = to_json(text) if text else respell("", values[name], ".") or "null"
        pieces += [found[0], new]
    return ("".join(pieces) + record[end:]).encode()
