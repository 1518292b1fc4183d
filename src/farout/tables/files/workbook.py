"""Excel workbooks: one sheet's cells, with numbers exact and formulas as their saved results."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from farout.core.errors import unknown
from farout.core.wording import listed
from farout.tables.columns import as_text, joined, mixed
from farout.tables.files.ending import find_end
from farout.tables.files.grid import Grid
from farout.tables.files.layout import BOTTOM_ROWS, TOP_ROWS, Row
from farout.tables.files.references import column_number
from farout.tables.files.source import Span
from farout.tables.numerals import is_number

MOST_BYTES = 1 << 30
"""How much XML a workbook may hold. It is read whole."""
MOST_CELLS = 50_000_000
"""How large a sheet may be from A1 to its last filled row and column."""

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_UNSAVED = (
    "Some formulas have no saved result, and count as blank; open the workbook in a spreadsheet "
    "and save it."
)


class Workbook(Grid):
    """The one block is a table of cells."""

    def __init__(self, *given: Any) -> None:
        import fastexcel

        super().__init__(*given)
        try:
            self.members = self._check_size()
            book = fastexcel.read_excel(self.path.read_bytes())
            self.sheet, shown = self._choose(book, self.options.sheet)
            cells, self.first_column = _cells(book, self.sheet, shown)
        except (fastexcel.FastExcelError, *_DAMAGE) as error:
            raise self.fault(
                "is not a workbook that can be read: it is damaged, cut short or has a password; "
                "save it again"
            ) from error
        if not cells.num_rows or not cells.num_columns:
            raise self.fault(f'has nothing in sheet "{self.sheet}"; choose another with --sheet')
        self.others = [f'"{name}"' for name in book.sheet_names if name != self.sheet]
        self.lay_out(self.rows([cells[: (self.options.header_row or 0) + TOP_ROWS]], 1))
        self.names, self.unnamed = self.layout.names(cells.num_columns)
        self.cells = cells[self.layout.start :].rename_columns(self.names)
        self.first_line = self.layout.start + 1

    def rows(self, blocks: Sequence[pa.Table], line: int) -> list[Row]:
        columns = (as_text(joined(column)).fill_null("").to_pylist() for column in blocks[0])
        return [Row(cells, at) for at, cells in enumerate(zip(*columns, strict=True), line)]

    def _check_size(self) -> list[str]:
        """Refuse what would exhaust memory, and name the members of the package, if it is one."""
        if not zipfile.is_zipfile(self.path):
            return []
        with zipfile.ZipFile(self.path) as package:
            if {"[Content_Types].xml", "content.xml"}.isdisjoint(package.namelist()):
                raise self.fault("is a zip archive and no workbook; unpack it, and give the table")
            size = sum(member.file_size for member in package.infolist())
            self.check_expansion(self.path.stat().st_size, size)
            if size > MOST_BYTES:
                raise self.fault("unpacks to more than 1 GB, the limit; save the sheet as CSV")
            for member in package.namelist():
                content = package.read(member)  # which checks its sum
                if re.search(r"worksheets/[^/]+\.xml$", member):
                    self._check_sheet(content)
            return package.namelist()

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
        tops = {n: self.rows([pa.table(s.to_arrow()[:TOP_ROWS])], 1) for n, s in sheets.items()}
        counts = {name: sum(any(map(is_number, row)) for row in top) for name, top in tops.items()}
        if len(tables := [f'"{name}"' for name, count in counts.items() if count > 3]) > 1:
            raise self.fault(f"has tables in sheets {listed(tables)}; choose one with --sheet")
        name = max(counts, key=counts.__getitem__)
        self.notes.append(f'Sheet "{name}" was read; --sheet chooses another.')
        return name, sheets[name]

    def scan(self) -> Iterator[tuple[Span, pa.Table]]:
        cells = self.cells[: self.stop and self.stop - self.first_line]
        last = max(cells.num_rows - BOTTOM_ROWS, 0)
        end = last + find_end(self.rows([cells[last:]], 0), self.layout)
        self.footer = cells[end:]
        yield (0, end), cells[:end]

    def parse(
        self, block: pa.Table, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> pa.Table:
        return block

    def losses(self, rewritten: bool) -> list[str]:
        if rewritten:
            pivots = any("pivotCache" in member for member in self.members)
            return ["Pivot tables will keep their old ranges and figures; refresh them."] * pivots
        others = f", and nothing of {listed(self.others)}" if self.others else ""
        return [
            f'The copy will have only the values of the table in sheet "{self.sheet}": no titles, '
            f"totals, formats, formulas or charts{others}."
        ]

    def keeps(self, target: Path) -> bool:
        kind = ".xlsm" if self.path.suffix.lower() == ".xlsm" else ".xlsx"
        return "xl/workbook.xml" in self.members and target.suffix.lower() == kind

    def rewrite(self, sink: BinaryIO, edited: Iterable[Any]) -> list[str]:
        from farout.tables.files.sheet import Placement, rewrite

        (edit,) = edited
        header = self.layout.header.line if self.layout.header else None
        columns = {name: self.first_column + place for place, name in enumerate(self.names)}
        place = Placement(self.sheet, header, self.first_line, columns)
        with zipfile.ZipFile(self.path) as package:
            return rewrite(package, sink, place, edit)


def _load(book: Any, name: str, kind: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _cells(book: Any, name: str, shown: Any) -> tuple[pa.Table, int]:
    """A sheet's cells from row 1, and the number of its first column.

    No one type reads them all: text rounds numbers, floats turn the text 007 into 7, and truth
    values, which only numbers and booleans have, tell which is which.
    """
    texts = shown.to_arrow()
    floats, truths = (_load(book, name, kind).to_arrow() for kind in ("float", "boolean"))
    columns = []
    for text, number, truth in zip(texts.columns, floats.columns, truths.columns, strict=True):
        is_number = pc.and_not(truth.is_valid(), pc.is_in(text, pa.array(["true", "false"])))
        moment = r"^1899-12-31 (\d\d:\d\d:\d\d.*)$|^(\d{4}-\d\d-\d\d)[ T]00:00:00$"
        text = pc.replace_substring_regex(pc.if_else(is_number, None, text), moment, r"\1\2")
        columns.append(mixed(pc.if_else(is_number, number, None), text))
    first = shown.available_columns()[0].absolute_index + 1 if columns else 1
    return pa.table(columns, texts.schema.names), first
