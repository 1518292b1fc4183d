"""Writing tables: whole or not at all, and never over the input."""

import gzip
import json
import math
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from farout.core.arrays import Floats, Ints, taken, to_arrow, to_floats, viewless
from farout.core.errors import FaroutError
from farout.core.threads import threaded
from farout.tables.cells import MIXED, as_text, is_numeric, is_text, joined, mixed, without_nan
from farout.tables.numerals import respell
from farout.tables.table import Batch, Change

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767
FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet", ".jsonl", ".jsonl.gz")


def extension(path: Path) -> str:
    """The extension that says what a file holds, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def atomic(path: Path, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a hidden temporary path, with the same extension, that becomes `path` on success."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".farout-{os.urandom(6).hex()}{path.suffix}")
    try:
        _refuse_inputs(path, target, inputs)
        if target.exists() and not target.is_file():
            raise FaroutError(f'"{path}" is not an ordinary file; give -o the name of a file')
        if target.exists() and not os.access(target, os.W_OK):
            raise FaroutError(f'"{path}" is read-only; give -o a new name')
        if not target.parent.is_dir():
            raise FaroutError(f'there is no folder "{path.parent}" to write in; create it first')
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise FaroutError(f'cannot write "{path}": {cause}; nothing was written') from error


def _refuse_inputs(path: Path, target: Path, inputs: Sequence[Path]) -> None:
    for source in filter(Path.exists, map(Path, inputs)):
        if target.exists() and target.samefile(source):
            raise FaroutError(f'"{path}" is the input, which is never changed; give -o a new name')
        is_table = extension(target) in FORMATS
        if is_table and source.is_dir() and target.is_relative_to(source.resolve()):
            raise FaroutError(
                f'"{path}" would become part of the input folder; give -o a place outside it'
            )


@contextmanager
def opened(draft: Path) -> Iterator[BinaryIO]:
    """A file to write bytes to, gzipped if its name says so."""
    with draft.open("wb") as sink:
        if draft.suffix.lower() != ".gz":
            yield sink
            return
        with gzip.GzipFile("", "wb", 4, sink, mtime=0) as packed:
            yield cast(BinaryIO, packed)


def check_format(path: Path) -> None:
    if not path.name.lower().endswith(FORMATS):
        raise FaroutError(
            f'cannot write a table as "{path.name}"; end the name with .csv, .tsv, .csv.gz, '
            ".xlsx, .parquet or .jsonl"
        )


def write_batches(
    path: Path, batches: Iterable[pa.Table], inputs: Sequence[Path] = (), defuse: bool = False
) -> None:
    """Write one or more batches in the format that the extension names.

    `defuse` keeps a spreadsheet from taking text in a CSV for a formula.
    """
    check_format(path)
    kind = extension(path)
    with atomic(path, inputs) as draft, opened(draft) as sink:
        if kind == ".parquet":
            write_parquet(sink, batches)
        elif kind == ".xlsx":
            _write_workbook(sink, batches)
        elif kind == ".jsonl":
            sink.writelines(map(_json_lines, batches))
        else:
            write_csv(sink, batches, defuse, "\t" if kind == ".tsv" else ",")


def write_csv(
    sink: BinaryIO, batches: Iterable[pa.Table], defuse: bool = False, separator: str = ","
) -> None:
    """Written here because Arrow's writer quotes all text or none, and refuses nested cells."""
    import pyarrow.compute as pc

    def lines(table: pa.Table) -> pa.Buffer:
        cells = [csv_fields(joined(column), separator, defuse=defuse) for column in table.columns]
        if len(cells) == 1:  # many readers skip an empty line
            cells = [pc.if_else(pc.equal(cells[0], ""), '""', cells[0])]
        rows = pc.binary_join_element_wise(*cells, separator)
        return contents(pc.binary_join_element_wise(rows, "", "\n"))

    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    names = first.column_names
    header = pa.table([pa.array([name], pa.string()) for name in names], names)
    slices = (part for table in chain([header, first], batches) for part in _slices(table))
    for text in threaded(lines, slices):
        sink.write(text)


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    rows = max(1, (1 << 19) // max(table.num_columns, 1))
    return (table.slice(start, rows) for start in range(0, table.num_rows, rows))


def contents(cells: pa.Array) -> pa.Buffer:
    """The bytes of all the cells of a text array, end to end."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return pa.py_buffer(b"")
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return data[int(ends[0]) : int(ends[-1])]


def csv_fields(column: pa.Array, separator: str, mark: str = ".", defuse: bool = False) -> pa.Array:
    """A column as fields of a CSV, quoted only where they must be."""
    import pyarrow.compute as pc

    text = _spelled(column).fill_null("")
    if is_numeric(column.type):
        text = text if mark == "." else pc.replace_substring(text, ".", mark)
        if mark != separator:
            return text
    elif defuse:
        number = pc.match_substring_regex(text, r"^[-+]?(?:[0-9.]+(?:e[-+]?[0-9]+)?|inf)$")
        formula = pc.and_not(pc.match_substring_regex(text, r"^(?:\s*[-=+@]|[\t\r])"), number)
        text = pc.if_else(formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    # A spreadsheet set to another separator would start a new cell at a bare one.
    special = re.escape(separator) + (";\t" if defuse else "")
    needy = pc.match_substring_regex(text, f'["\r\n{special}]')
    if not needy.true_count:
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needy, quoted, text)


def _spelled(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        column = without_nan(column.cast(pa.float32()) if column.type == pa.float16() else column)
    if not pa.types.is_duration(column.type):
        try:
            return as_text(column)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            pass
    cells = (_for_json(cell) for cell in column.to_pylist())
    return pa.array([c if c is None or isinstance(c, str) else to_json(c) for c in cells], "string")


def python_cells(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Cells as Python values. Times that Python cannot hold exactly become text."""
    column = joined(column)
    if column.type == MIXED:
        numbers, text = (part.to_pylist() for part in column.flatten())
        numbers = [int(x) if x is not None and x.is_integer() else x for x in numbers]
        return [x if cell is None else cell for x, cell in zip(numbers, text, strict=True)]
    if column.type == pa.float32():
        column = column.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        try:
            column = column.cast(pa.timestamp("us", column.type.tz))
        except pa.ArrowInvalid:
            column = column.cast(pa.string())
    return column.to_pylist()


def _for_json(cell: Any) -> Any:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    if isinstance(cell, dict):
        return {key: _for_json(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple):
        return [_for_json(item) for item in cell]
    if isinstance(cell, Decimal) and Decimal(repr(float(cell))) == cell:
        return float(cell)
    if cell is None or isinstance(cell, str | int | float):
        return cell
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def to_json(cell: Any) -> str:
    """Strict JSON, in which NaN is null and an infinity is "inf"."""
    return json.dumps(_for_json(cell), ensure_ascii=False)


def _python_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for part in _slices(table):
        yield from zip(*map(python_cells, part.columns), strict=True)


def _json_lines(table: pa.Table) -> bytes:
    names = table.column_names
    rows = (dict(zip(names, row, strict=True)) for row in _python_rows(table))
    return "".join(to_json(row) + "\n" for row in rows).encode()


def write_parquet(sink: BinaryIO, batches: Iterable[pa.Table], **options: Any) -> None:
    """The first batch sets the schema. A column with stray text becomes a text column."""
    import pyarrow.parquet as pq

    def unmixed(table: pa.Table) -> pa.Table:
        for index, field in enumerate(table.schema):
            if field.type == MIXED:
                table = table.set_column(index, field.name, as_text(joined(table[index])))
        return table

    tables = map(unmixed, batches)
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(sink, first.schema, **options) as writer:
        for table in chain([first], tables):
            if table.num_rows:
                same = table.schema == first.schema
                writer.write_table(table if same else table.cast(first.schema))


def sheet_text(text: str) -> str:
    """Text as a workbook stores it, with the characters that XML forbids escaped."""
    if len(text) > SHEET_CELL:
        raise FaroutError(f"an Excel cell holds at most {SHEET_CELL:,} characters; write .csv")
    forbidden = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
    return re.sub(forbidden, lambda found: f"_x{ord(found[0]):04X}_", text)


def _write_workbook(sink: BinaryIO, batches: Iterable[pa.Table]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # Excel keeps 15 digits
            value = str(value)
        elif not hasattr(value, "isoformat") or getattr(value, "tzinfo", None):
            value = _for_json(value)
        if not isinstance(value, str | list | dict):
            return value
        text = WriteOnlyCell(sheet, sheet_text(value if isinstance(value, str) else to_json(value)))
        text.data_type = "s"  # never a formula
        return text

    tables, rows = [], 1
    for table in batches:
        tables.append(table)
        rows += table.num_rows
        if rows > SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
            raise FaroutError(
                f"an Excel sheet holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns; "
                "write .csv or .parquet"
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    try:
        for row in chain([t.column_names for t in tables[:1]], *map(_python_rows, tables)):
            sheet.append([cell(value) for value in row])
    finally:
        book.save(sink)  # also removes the scratch file that openpyxl writes to


def applied(batch: Batch, change: Change, marks: Mapping[str, str] | None = None) -> pa.Table:
    """A batch after a change, with each column's type kept.

    A number that the type cannot hold is rounded away from the old value, so that a capped value
    stays within its limit. `marks` are the decimal marks of numbers that are held as text.
    """
    table = batch.data
    for name, (places, values) in change.cells.items():
        if len(places):
            index = table.column_names.index(name)
            column = _replaced(joined(table[index]), places, values, (marks or {}).get(name, "."))
            field = table.field(index).with_type(column.type)
            field = field.with_nullable(True) if column.null_count else field
            table = table.set_column(index, field, column)
    for name, column in change.added.items():
        table = table.append_column(name, column)
    if change.dropped is not None and change.dropped.any():
        table = taken(table, np.flatnonzero(~change.dropped)).cast(table.schema)
    return table


def _replaced(column: pa.Array, places: Ints, values: Floats, mark: str) -> pa.Array:
    kind = column.type
    if kind == MIXED:
        numbers, text = column.flatten()
        blanks = np.full(len(places), np.nan)
        return mixed(
            _replaced(numbers, places, values, mark), _replaced(text, places, blanks, mark)
        )
    if pa.types.is_dictionary(kind):
        coded = _replaced(
            viewless(column).dictionary_decode(), places, values, mark
        ).dictionary_encode()
        fits = len(coded.dictionary) <= 2 ** (kind.index_type.bit_width - 1)
        index = kind.index_type if fits else pa.int32()
        return coded.cast(pa.dictionary(index, kind.value_type, kind.ordered))
    if kind == pa.string_view():
        return _replaced(viewless(column), places, values, mark).cast(kind)
    old = column.take(to_arrow(places))
    if is_text(kind):
        pairs = zip(old.to_pylist(), values.tolist(), strict=True)
        new = pa.array([respell(cell or "", value, mark) or None for cell, value in pairs], kind)
    else:
        new = _inwards(values, values < to_floats(old), kind)
    order = np.arange(len(column))
    order[places] = len(column) + np.arange(len(places))
    return pa.concat_arrays([column, new]).take(to_arrow(order))


def _inwards(values: Floats, down: np.ndarray, kind: pa.DataType) -> pa.Array:
    blank = np.isnan(values)
    if pa.types.is_floating(kind):
        near = values.astype(f"f{kind.bit_width // 8}")
        outside = np.where(down, near > values, near < values)
        inside = np.nextafter(near, np.where(down, -np.inf, np.inf).astype(near.dtype))
        return pa.array(np.where(outside, inside, near), kind, mask=blank)
    if pa.types.is_integer(kind):
        whole = np.where(blank, 0, np.where(down, np.floor(values), np.ceil(values)))
        return pa.array(whole, mask=blank).cast(kind)

    def decimal(value: float, lower: bool) -> Decimal | None:
        if math.isnan(value):
            return None
        steps = Fraction(repr(value)) * Fraction(10) ** kind.scale
        return Decimal(f"{math.floor(steps) if lower else math.ceil(steps)}e{-kind.scale}")

    return pa.array(list(map(decimal, values.tolist(), down.tolist())), kind)
