"""CSV and TSV files. Writing one back changes only the bytes of the cells that changed."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farout.core.arrays import Ints
from farout.core.wording import counted
from farout.tables.cells import is_label
from farout.tables.columns import joined
from farout.tables.files import dialect
from farout.tables.files.ending import find_end
from farout.tables.files.grid import Grid
from farout.tables.files.layout import BOTTOM_ROWS, TOP_ROWS, Row
from farout.tables.files.source import BadRecord, Edit, Span
from farout.tables.files.text import MOST_RECORD_BYTES, TextSource, last_line_end, line_spans
from farout.tables.numerals import MARKS, is_number, respell
from farout.tables.output import csv_fields, extension

_NO_SEPARATOR = "\x1f"
_BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]


class Delimited(Grid, TextSource):
    unclosed: bytes | None = None
    """The last block, if it ends inside a quote; Arrow would accept that."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        above, separator = self.options.header_row or 0, self.options.separator
        top = self._top(above)
        lead = re.match(rb'(?:\xef\xbb\xbf)?(?:"?sep=([,;:|\t ])"?[,;\t]*(?:\r\n?|\n))?', top)
        assert lead
        top = top[lead.end() :]
        text = top.decode(errors="replace")
        if not text.strip():
            raise self.fault("is empty; check that it was saved in full")
        named = dialect.named_separator(separator) if separator else (lead[1] or b"").decode()
        self.separator, self.lead = named or self._sniff(text), lead[0]
        self.lay_out(list(islice(self.rows([top], 1 + bool(lead[1])), above + TOP_ROWS)))
        starts, _, before = dialect.record_spans(top, self.separator)
        self.above = self.lead + top[: starts[self.layout.start]]
        self.first_line = 1 + bool(lead[1]) + int(before[self.layout.start])
        self._name_columns()
        self._plan_numbers()

    def rows(self, blocks: Sequence[bytes], line: int) -> Iterator[Row]:
        text = b"".join(blocks).decode(errors="replace").replace("\x1a", " ")
        return (Row(cells, line + n) for n, cells in dialect.records(text, self.separator))

    def _top(self, above: int) -> bytes:
        """Whole lines from the start of the file: enough to lay it out, unless they are long."""
        size = 1 << 14
        while True:
            data, whole = self.top(size)
            lines = max(data.count(b"\n"), data.count(b"\r")) - above
            if whole or lines > (TOP_ROWS if size < 1 << 20 else 8):
                break
            if size > MOST_RECORD_BYTES // 2:
                if not lines + above:
                    raise self.too_long()
                break
            size *= 4
        if len(re.findall(rb"[\1-\x08\x0e-\x19]", data[:256])) > 4 or data.startswith(b"%PDF"):
            raise self.fault("is not a table of text; save it as CSV, Excel, Parquet or JSON Lines")
        return data if whole else data[: last_line_end(data, len(data))]

    def _sniff(self, text: str) -> str:
        """The separator, unless its commas are the decimal marks of a single column."""
        separator, decimal = dialect.sniff(text), self.options.decimal
        lines = [line.strip() for line in text.splitlines()[:TOP_ROWS] if line.strip()]
        first = next((at for at, line in enumerate(lines) if is_number(line)), 0)
        lines = lines[max(first - 1, 0) :] if first < 9 else lines  # without any titles
        split = [line for line in lines[decimal == "," :] if "," in line]
        if separator != "," or not split or not all(map(is_number, split)):
            return separator or _NO_SEPARATOR
        doubt = f"one column of numbers such as {split[0]}"
        if "," not in lines[0]:
            self.notes.append(f'The file was read as {doubt}; --separator "," makes it several.')
        elif not decimal:
            raise self.fault(
                f'may be {doubt} (give --decimal ",") or several (give --separator ",")'
            )
        elif decimal == ".":
            return separator
        return _NO_SEPARATOR

    def _name_columns(self) -> None:
        """The header sets the number of fields, give or take empty ones at the end of each row."""
        body, names = self.layout.body, self.layout.header or Row([], 0)
        self.width = Counter(map(len, body or [names])).most_common(1)[0][0]
        self.indent = 0
        common = min(self.width, len(names))
        if names and any(len(row) == len(names) for row in body):
            self.width = len(names)
        elif names and any(any(row[common:]) for row in [names, *body]):
            # R's write.table leaves the column of row names out of the header.
            keys = {row[0] for row in body if len(row) == len(names) + 1}
            self.indent = int(self.separator != "," and len(keys) == len(body) > 2)
            self.width = len(names) + self.indent
        if self.indent:
            names.insert(0, "")
            self.notes.append("The header is one short, so the first column was taken for names.")
        self.names, self.unnamed = self.layout.names(self.width)

    def _plan_numbers(self) -> None:
        """Find the columns whose top rows let Arrow parse them as numbers, the fast way."""
        body, decimal = [r for r in self.layout.body if len(r) == self.width], self.options.decimal
        samples = {
            name: [row[place] for row in body if row[place] not in _BLANKS]
            for place, name in enumerate(self.names)
            if place in self.layout.numeric and not is_label(name, self.labels)
        }
        commas = any("," in "".join(cells) for cells in samples.values())
        self.mark = "." if self.separator == "," else decimal or ("," if commas else ".")
        self.undoubted = self.mark == decimal or not (decimal or commas or self.separator == ";")
        kinds = {n: _plain_type(cells, self.mark, self.undoubted) for n, cells in samples.items()}
        self.parsed = {name: kind for name, kind in kinds.items() if kind}

    def cut(self, data: bytes) -> int:
        quotes = dialect.quotes(data, self.separator)
        end = last_line_end(data, len(data))
        while (before := int(np.searchsorted(quotes, end))) % 2:
            end = last_line_end(data, int(quotes[before - 1]))
        return end

    def scan(self) -> Iterator[tuple[Span, bytes]]:
        blocks, line = self.blocks(spare=1 << 16), self.first_line
        for offset, data, last in blocks:
            rest = b""
            if self.stop:
                starts = line_spans(data)[0]
                if last := self.stop - line < len(starts):
                    end = starts[self.stop - line]
                    data, rest = data[:end], b"".join([data[end:], *(b[1] for b in blocks)])
                line += len(starts) - 1
            if last:
                end = self._table_end(data)
                data, self.footer, self.below = data[:end], data[end:], data[end:] + rest
            yield (offset, len(data)), data

    def _table_end(self, data: bytes) -> int:
        if len(dialect.quotes(data, self.separator)) % 2:
            self.unclosed = data
            return len(data)
        filled = data.rstrip(b"\r\n " + self.separator.encode())
        starts = dialect.record_spans(filled, self.separator)[0][-BOTTOM_ROWS - 1 :]
        rows = list(self.rows([filled[starts[0] :]], 0))
        end = find_end(rows, self.layout)
        while self.width == 1 and end < len(rows) and data.startswith(b'""', starts[end]):
            end += 1
        if end < len(rows) or not rows:
            return int(starts[end])
        return len(filled) + len(next(iter(data[len(filled) :].splitlines(keepends=True)), b""))

    def parse(
        self, block: bytes, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        names = self.names if columns is None else list(columns) or self.names[:1]
        if block == self.unclosed:
            self._check_quotes(block)
        if block and not block.startswith(codecs.BOM_UTF8) and not self._is_spaced(block):
            for types in [{}] if verbatim else self._attempts():
                try:
                    cells = self._parse_quickly(block, names, types)
                except pa.ArrowInvalid:
                    continue
                # A row of NA is a row, and an empty one is not: only the text tells them apart.
                if columns is not None or not types or self.is_row(cells) is None:
                    return cells
        self._check_quotes(block)
        return self._parse_slowly(block, names)

    def _attempts(self) -> Iterator[Mapping[str, pa.DataType]]:
        """The types to try: as at the top, then with fractions among whole numbers, then text."""
        if self.parsed:
            yield self.parsed
        if self.undoubted and pa.int64() in self.parsed.values():
            yield dict.fromkeys(self.parsed, pa.float64())
        yield {}

    def _check_quotes(self, block: bytes) -> None:
        if (record := dialect.runaway(block, self.separator)) is not None:
            line = int(dialect.record_spans(block, self.separator)[2][record])
            problem = "opens a quote that is not closed, so the file may be cut short"
            raise BadRecord(f"{problem}; mend that line", line, record)

    def _is_spaced(self, block: bytes) -> bool:
        """Whether fields begin with spaces that matter, which Arrow does not allow for."""
        if self.separator == " " or b'"' not in block or b' "' not in block:
            return self.separator == " "
        openers = dialect.quotes(block, self.separator)[::2]
        return bool((np.frombuffer(block, np.uint8)[openers[openers > 0] - 1] == ord(" ")).any())

    def _parse_quickly(
        self, block: bytes, names: list[str], types: Mapping[str, pa.DataType]
    ) -> pa.Table:
        from pyarrow import csv

        return csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(block) + 1),
            csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                check_utf8=self.encoding == "utf-8",
                column_types={name: types.get(name, pa.string()) for name in names},
                include_columns=names,
                null_values=_BLANKS,
                decimal_point=self.mark,
            ),
        )

    def _parse_slowly(self, block: bytes, names: list[str]) -> pa.Table:
        """For what Arrow refuses: lines of spaces, spaces before quotes, and faults to name."""
        try:
            text = block.decode()
        except UnicodeDecodeError as error:
            line = len(line_spans(block[: error.start] + b".")[1]) - 1
            raise BadRecord(self.undecodable(), line) from error
        rows: list[list[str]] = []
        for line, fields in dialect.records(text, self.separator):
            if len(fields) != self.width:
                if "".join(fields).strip(" \t\x1a\xa0"):
                    before = sum(self.width == 1 or any(map(str.strip, row)) for row in rows)
                    raise BadRecord(self._ragged(fields), line, before)
                fields = [""] * self.width
            rows.append(fields)
        places = {name: place for place, name in enumerate(self.names)}
        columns = [pa.array([row[places[name]] for row in rows], pa.string()) for name in names]
        return pa.table(columns, names)

    def _ragged(self, fields: list[str]) -> str:
        short = len(fields) < self.width
        cause = "the file may be cut short" if short else "a cell may need quotes"
        return (
            f"has {counted(len(fields), 'field')} where the table has {self.width} "
            f"({Row(fields, 0)}), so {cause}; mend that line, or give --separator or "
            "--header-row"
        )

    def lines(self, block: bytes, records: int) -> Ints:
        if b'"' not in block or len(line_spans(block)[1]) == records:
            return super().lines(block, records)
        self._check_quotes(block)
        return dialect.record_spans(block, self.separator)[2]

    def keeps(self, target: Path) -> bool:
        if extension(target) == ".tsv":
            return self.separator == "\t" or extension(self.path) == ".tsv"
        return extension(target) == ".csv" and extension(self.path) != ".tsv"

    def edit(self, block: bytes, edit: Edit) -> tuple[memoryview, list[str], str]:
        """The block changed, with the names of the added columns and the separator before them."""
        starts, stops, _ = dialect.record_spans(block, self.separator)
        places = {name: self.names.index(name) for name in edit.change.cells}
        replaced = {}
        for record, values in edit.cells().items():
            fields = dialect.fields(block[starts[record] : stops[record]], self.separator)
            for name, value in values.items():
                fields[places[name]] = self._field(fields[places[name]], value, edit.marks[name])
            replaced[record] = self.separator.encode().join(fields) or b'""'
        mark = max(MARKS, key=list(edit.marks.values()).count)
        separator = self.separator
        if separator == _NO_SEPARATOR:
            separator = ";" if any("," in "".join(row) for row in self.layout.rows) else ","
        suffixes = None
        if edit.change.added:
            added = [csv_fields(joined(c), separator, mark) for c in edit.change.added.values()]
            is_row = np.bincount(edit.records, minlength=len(stops)) > 0
            tails = pc.binary_join_element_wise("", *added, separator)
            suffixes = pc.replace_with_mask(pa.repeat("", len(stops)), pa.array(is_row), tails)
            for record in np.flatnonzero(~is_row).tolist():
                line = block[starts[record] : stops[record]]
                replaced[record] = self._widened(line, separator * len(added))
        data = dialect.splice(block, (starts, stops), replaced, edit.dropped, suffixes)
        return data, list(edit.change.added), separator

    def _field(self, old: bytes, value: float, mark: str) -> bytes:
        parts = re.fullmatch(r'(?s)( *)("?)(.*?)("?)( *)', old.decode())
        assert parts
        before, quote, cell, _, after = parts.groups()
        new = respell(cell, value, mark)
        if self.separator in new or (self.separator == " " and not new):
            quote = '"'
        return f"{before}{quote}{new}{quote}{after}".encode() if new or quote else b""

    def _widened(self, record: bytes, padding: str) -> bytes:
        """A record that is no row, padded for the added columns if it is as wide as the rest."""
        spans = len(dialect.fields(record, self.separator)) == self.width > 1
        return record + padding.encode() if spans else record

    def rewrite(self, sink: BinaryIO, edited: Iterable[Any]) -> list[str]:
        edited = iter(edited)
        first, added, separator = next(edited)
        above, below, notes = self.above, self.below, []
        if added:
            above = self.lead + self._extended(above[len(self.lead) :], added, separator, True)
            below = self._extended(below, added, separator, False)
            if self.layout.header is None:
                notes.append(f"There is no header to name the new columns: {', '.join(added)}.")
        self.write_text(sink, above, chain([first], (data for data, *_ in edited)), below)
        return notes

    def _extended(self, data: bytes, added: list[str], separator: str, is_top: bool) -> bytes:
        """The lines above or below the rows, with the names of the added columns in the header."""
        starts, stops, _ = dialect.record_spans(data, self.separator)
        header = self.layout.header_index if is_top else -1
        replaced = {}
        for record in range(len(stops) if header is None else max(header, 0), len(stops)):
            line = data[starts[record] : stops[record]]
            replaced[record] = self._widened(line, separator * len(added))
            if record == header:
                old = dialect.fields(line, self.separator) + [b""] * self.width
                new = csv_fields(pa.array(added), separator).cast(pa.binary()).to_pylist()
                replaced[record] = separator.encode().join(old[: self.width - self.indent] + new)
        return bytes(dialect.splice(data, (starts, stops), replaced, np.empty(0, np.int64)))


def _plain_type(cells: list[str], mark: str, undoubted: bool) -> pa.DataType | None:
    """The type of cells that are bare numbers. 1.234 is one only if its mark is beyond doubt."""
    text = "\n".join(["", *cells])
    if re.fullmatch(r"(?:\n(?:0|-?[1-9][0-9]*))+", text):
        # Codes of one width, such as postcodes, may show a leading zero only later.
        return pa.int64() if len(set(map(len, cells))) > 1 or len(cells[0]) < 3 else None
    if mark in text and re.fullmatch(
        rf"(?:\n-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?)+", text
    ):
        proven = re.search(rf"(?:[0-9]{{4}}|\n-?0)[{mark}]|[{mark}](?![0-9]{{3}}(?:\n|$))", text)
        return pa.float64() if proven or undoubted else None
    return None
