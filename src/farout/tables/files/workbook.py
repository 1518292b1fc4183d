"""Excel workbooks: one sheet's cells, with numbers exact and formulas as their saved results."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from farout.core.arrays import Bools
from farout.core.errors import unknown
from farout.core.wording import listed
from farout.tables.cells import as_text, joined, mixed
from farout.tables.files import layout
from farout.tables.files.references import column_number
from farout.tables.files.source import Source, Span
from farout.tables.numerals import is_number

MOST_BYTES = 1 << 30
"""How much XML a workbook may hold. It is read whole."""
MOST_CELLS = 50_000_000
"""How large a sheet may be from A1 to its last filled row and column."""

_UNSAVED = (
    "Some formulas have no saved result, and count as blank; open the workbook in a spreadsheet "
    "and save it."
)


class Workbook(Source):
    grid = True

    def __init__(
        self, path: Path, name: str, sheet: str | int | None, header_row: int | None
    ) -> None:
        super().__init__(path, name)
        with self._reading():
            import fastexcel

            self.editable = self._check_size()
            book = fastexcel.read_excel(path.read_bytes())
            self.sheet, shown = self._choose(book, sheet)
            cells, self.first_column = _cells(book, self.sheet, shown)
        if not cells.num_rows or not cells.num_columns:
            raise self.fault(f'has nothing in sheet "{self.sheet}"; choose another with --sheet')
        lines = range(1, cells.num_rows + 1)
        header = layout.header_index(lines, header_row)
        self.layout = layout.find_layout(
            _rows(cells[: (header_row or 0) + layout.TOP_ROWS]), header
        )
        self.notes += self.layout.notes(lines, header_row is not None)
        start = self.layout.start
        last = max(cells.num_rows - layout.BOTTOM_ROWS, start)
        bottom = _rows(cells[last:])
        end = layout.find_end(bottom, self.layout)
        self.notes += layout.end_notes(bottom[end:], lines[last + end :])
        self.names, self.unnamed = self.layout.names(cells.num_columns)
        self.cells = cells[start : last + end].rename_columns(self.names)
        self.first_line = start + 1

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from fastexcel import FastExcelError

        try:
            yield
        except (
            FastExcelError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
        ) as error:
            raise self.fault(
                "is not a workbook that can be read: it is damaged, cut short or has a password; "
                "save it again"
            ) from error

    def _check_size(self) -> bool:
        """Refuse what would exhaust memory, and say whether this is an .xlsx package."""
        if not zipfile.is_zipfile(self.path):
            return False
        with zipfile.ZipFile(self.path) as package:
            size = sum(member.file_size for member in package.infolist())
            self.check_expansion(self.path.stat().st_size, size)
            if size > MOST_BYTES:
                raise self.fault("unpacks to more than 1 GB, the limit; save the sheet as CSV")
            for member in package.namelist():
                content = package.read(member)  # which checks its sum
                if re.search(r"worksheets/[^/]+\.xml$", member):
                    self._check_sheet(content)
            return "xl/workbook.xml" in package.namelist()

    def _check_sheet(self, xml: bytes) -> None:
        if re.search(rb"</f>(?:<v ?/>|<v></v>)?</c>", xml) and _UNSAVED not in self.notes:
            self.notes.append(_UNSAVED)
        # The reader makes room for the whole rectangle; up to column Z that always fits.
        if wide := set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', xml)):
            columns = max(column_number(letters.decode()) for letters in wide)
            rows = re.findall(rb'c r="[A-Z]+(\d{4,9})"[^>/]*>', xml)
            if columns * max(map(int, rows), default=0) > MOST_CELLS:
                raise self.fault(
                    f"has a sheet that spans more than {MOST_CELLS:,} cells, the limit; delete any "
                    "cells far from the table, or save it as CSV"
                )

    def _choose(self, book: Any, wanted: str | int | None) -> tuple[str, Any]:
        """The sheet that was asked for by name or number, else the only one with a table."""
        names = book.sheet_names
        if wanted is not None:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            folded = {name.strip().casefold(): name for name in names}
            if not (name := (numbered | folded).get(str(wanted).strip().casefold())):
                raise unknown("sheet", str(wanted), names)
            return name, _load(book, name, "string")
        sheets = {name: _load(book, name, "string") for name in names}
        sheets = {name: s for name, s in sheets.items() if s.visible == "visible"} or sheets
        if len(sheets) == 1:
            return next(iter(sheets.items()))
        counts = {name: _number_rows(sheet) for name, sheet in sheets.items()}
        if len(tables := [f'"{name}"' for name, count in counts.items() if count > 3]) > 1:
            raise self.fault(f"has tables in sheets {listed(tables)}; choose one with --sheet")
        name = max(counts, key=counts.__getitem__)
        self.notes.append(f'Sheet "{name}" was read; --sheet chooses another.')
        return name, sheets[name]

    def scan(self) -> Iterator[tuple[Span, None]]:
        yield (0, self.cells.num_rows), None

    def parse(
        self, block: None, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        return self.cells

    def is_row(self, block: None, cells: pa.Table) -> Bools | None:
        return None if cells.num_columns == 1 else layout.filled_rows(cells)

    def keeps(self, target: Path) -> bool:
        kind = ".xlsm" if self.path.suffix.lower() == ".xlsm" else ".xlsx"
        return self.editable and target.suffix.lower() == kind

    def rewrite(self, sink: BinaryIO, edited: Iterable[Any]) -> list[str]:
        from farout.tables.files.sheet import Placement, rewrite

        (edit,) = edited
        header = None if self.layout.header is None else self.layout.header + 1
        columns = {name: self.first_column + place for place, name in enumerate(self.names)}
        place = Placement(self.sheet, header, self.layout.start + 1, columns)
        with zipfile.ZipFile(self.path) as package:
            return rewrite(package, sink, place, edit)


def _load(book: Any, name: str, kind: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _rows(cells: pa.Table) -> list[list[str]]:
    columns = (as_text(joined(column)).to_pylist() for column in cells.columns)
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def _number_rows(sheet: Any) -> int:
    top = pa.table(sheet.to_arrow()[: layout.TOP_ROWS])
    return sum(any(map(is_number, row)) for row in _rows(top))


def _cells(book: Any, name: str, shown: Any) -> tuple[pa.Table, int]:
    """A sheet's cells from row 1, and the number of its first column.

    No one type reads them all: text rounds numbers, floats turn the text 007 into 7, and truth
    values, which only numbers and booleans have, tell which is which.
    """
    import pyarrow.compute as pc

    texts = shown.to_arrow()
    floats, truths = (_load(book, name, kind).to_arrow() for kind in ("float", "boolean"))
    columns = []
    for text, number, truth in zip(texts.columns, floats.columns, truths.columns, strict=True):
        is_number = pc.and_not(truth.is_valid(), pc.is_in(text, pa.array(["true", "false"])))
        moment = r"^1899-12-31 (\d\d:\d\d:\d\d.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$"
        text = pc.replace_substring_regex(pc.if_else(is_number, None, text), moment, r"\1\2")
        columns.append(mixed(pc.if_else(is_number, number, None), text))
    first = shown.available_columns()[0].absolute_index + 1 if columns else 1
    return pa.table(columns, texts.schema.names), first
