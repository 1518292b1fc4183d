"""Writing tables: whole or not at all, and never over the input."""

import gzip
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from farout.core.errors import FaroutError
from farout.core.plain import strict
from farout.core.threads import threaded
from farout.tables.columns import (
    MIXED,
    as_text,
    contents,
    is_numeric,
    joined,
    matching,
    without_nan,
)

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
def opened(path: Path, inputs: Sequence[Path]) -> Iterator[Any]:
    """An `atomic` file to write bytes to, gzipped if its name says so."""
    packed = path.suffix.lower() == ".gz"
    with (
        atomic(path, inputs) as draft,
        draft.open("wb") as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else nullcontext(file) as sink,
    ):
        yield sink


def write_batches(
    path: Path,
    batches: Iterable[pa.Table],
    inputs: Sequence[Path] = (),
    defuse: bool = False,
    compression: str = "SNAPPY",
) -> None:
    """Write one or more batches in the format that the extension names.

    `defuse` keeps a spreadsheet from taking text in a CSV for a formula.
    """
    if not path.name.lower().endswith(FORMATS):
        raise FaroutError(f'cannot write a table as "{path.name}"; use one of {", ".join(FORMATS)}')
    kind = extension(path)
    with opened(path, inputs) as sink:
        if kind == ".parquet":
            _write_parquet(sink, batches, compression)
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

    def lines(table: pa.Table) -> np.ndarray:
        cells = [csv_fields(joined(column), separator, defuse=defuse) for column in table.columns]
        if len(cells) == 1:  # many readers skip an empty line
            cells = [pc.if_else(pc.equal(cells[0], ""), '""', cells[0])]
        rows = pc.binary_join_element_wise(*cells, separator)
        return contents(pc.binary_join_element_wise(rows, "", "\n"))[0]

    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    names = first.column_names
    header = pa.table([pa.array([name], pa.string()) for name in names], names)
    slices = (part for table in chain([header, first], batches) for part in _slices(table))
    sink.writelines(text.data for text in threaded(lines, slices))


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    rows = max(1, (1 << 19) // max(table.num_columns, 1))
    return (table.slice(start, rows) for start in range(0, table.num_rows, rows))


def csv_fields(column: pa.Array, separator: str, mark: str = ".", defuse: bool = False) -> pa.Array:
    """A column as fields of a CSV, quoted only where they must be."""
    import pyarrow.compute as pc

    text = _spelled(column).fill_null("")
    if is_numeric(column.type):
        text = text if mark == "." else pc.replace_substring(text, ".", mark)
        if mark != separator:
            return text
    elif defuse:
        number = matching(text, r"^[-+]?(?:[0-9.]+(?:e[-+]?[0-9]+)?|inf)$")
        formula = pc.and_not(matching(text, r"^(?:\s*[-=+@]|[\t\r])"), number)
        text = pc.if_else(formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    # A spreadsheet set to another separator would start a new cell at a bare one.
    special = re.escape(separator) + (";\t" if defuse else "")
    needy = matching(text, f'["\r\n{special}]')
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
    cells = strict(column.to_pylist())
    return pa.array([c if c is None or isinstance(c, str) else to_json(c) for c in cells], "string")


def python_cells(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Cells as Python values. Times that Python cannot hold exactly become text."""
    column = joined(column)
    if column.type == MIXED:
        numbers, text = (part.to_pylist() for part in column.flatten())
        numbers = [int(x) if x is not None and x.is_integer() else x for x in numbers]
        return [x if cell is None else cell for x, cell in zip(numbers, text, strict=True)]
    if pa.types.is_decimal(column.type):  # a number, wherever a float spells the same digits
        cells = column.to_pylist()
        return [x if x is None or Decimal(str(float(x))) != x else float(x) for x in cells]
    if column.type == pa.float32():
        column = column.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        try:
            column = column.cast(pa.timestamp("us", column.type.tz))
        except pa.ArrowInvalid:
            column = column.cast(pa.string())
    return column.to_pylist()


def to_json(cell: Any) -> str:
    return json.dumps(strict(cell), ensure_ascii=False)


def _python_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for part in _slices(table):
        yield from zip(*map(python_cells, part.columns), strict=True)


def _json_lines(table: pa.Table) -> bytes:
    names = table.column_names
    rows = (dict(zip(names, row, strict=True)) for row in _python_rows(table))
    return "".join(to_json(row) + "\n" for row in rows).encode()


def _write_parquet(sink: BinaryIO, batches: Iterable[pa.Table], compression: str) -> None:
    """The first batch sets the schema. A column with stray text becomes a text column."""
    import pyarrow.parquet as pq

    def unmixed(table: pa.Table) -> pa.Table:
        for index, field in enumerate(table.schema):
            if field.type == MIXED:
                table = table.set_column(index, field.name, as_text(joined(table[index])))
        return table

    tables = map(unmixed, batches)
    first = next(tables, pa.table({}))
    with pq.ParquetWriter(sink, first.schema, compression=compression) as writer:
        for table in chain([first], tables):
            if table.num_rows:
                writer.write_table(table.cast(first.schema))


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
            value = strict(value)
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
