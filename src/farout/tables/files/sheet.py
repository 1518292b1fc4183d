"""Changes to one sheet of an .xlsx package, made in its XML so that all else is kept.

openpyxl would drop charts and the saved results of formulas, and does not move references.
"""

import html
import math
import posixpath
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

from farout.core.errors import FaroutError
from farout.core.wording import counted
from farout.tables.files.references import Changes, Deletion, column_letters, column_number, element
from farout.tables.files.source import Edit
from farout.tables.output import SHEET_COLUMNS, python_cells, sheet_text

_BOOK = "xl/workbook.xml"


@dataclass(frozen=True)
class Placement:
    """Where a table lies. Rows and columns count from 1."""

    sheet: str
    header: int | None
    start: int
    columns: Mapping[str, int]


def rewrite(package: zipfile.ZipFile, sink: BinaryIO, place: Placement, edit: Edit) -> list[str]:
    """Write the package with one sheet changed. Returns notes on what could not stay the same."""
    names = package.namelist()
    parts = {
        name: package.read(name).decode(errors="surrogateescape")
        for name in names
        if name.endswith((".xml", ".rels", ".vml"))
    }
    links = _related(parts, _BOOK)
    sheets = {
        _attribute(sheet[0], "name"): links.get(_attribute(sheet[0], r"\w+:id"), "")
        for sheet in re.finditer(element("sheet"), parts[_BOOK])
    }
    target, notes = sheets[place.sheet], []
    deletion = Deletion(place.sheet, (edit.dropped + place.start).tolist())
    if _forget_results(parts, sheets, place, edit):
        notes.append(
            "Formulas that use the changed cells are blank until a spreadsheet opens them."
        )
    editor = _Editor(_new_cells(place, edit), deletion, place)
    parts[target] = editor.sheet(parts[target])
    if deletion.rows:
        local = {target, *_related(parts, target).values()}
        for name, xml in parts.items():
            if name in local or (name.startswith("xl/") and "!" in xml):
                parts[name] = deletion.part(xml, name in local)
    if editor.formulas:
        notes.append(f"{counted(editor.formulas, 'flagged cell')} held a formula, now replaced.")
    if deletion.rows or edit.cells():
        _recalculate(parts)
        names = [name for name in names if name != "xl/calcChain.xml"]
    if edit.change.added and place.header is None:
        notes.append(f"There is no header to name the new columns: {', '.join(edit.change.added)}.")
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in names:
            edited = name in parts and parts[name].encode(errors="surrogateescape")
            copy.writestr(name, edited or package.read(name))
    return notes


def _forget_results(
    parts: dict[str, str], sheets: Mapping[str, str], place: Placement, edit: Edit
) -> bool:
    """Take out the saved results that the edit makes wrong, and say whether there were any."""
    defined = re.finditer(element("definedName"), parts[_BOOK])
    changes = Changes(
        {_attribute(n[0], "name"): html.unescape(n["content"] or "") for n in defined}
    )
    for record in edit.dropped.tolist():
        changes.add(place.sheet, 0, place.start + record)
    for record, values in edit.cells().items():
        for name in values:
            changes.add(place.sheet, place.columns[name], place.start + record)
    new = {
        n: _unshared(parts[part]) for n, part in sheets.items() if changes.rows and part in parts
    }
    first, old = new, None
    while new != old:
        old, new = new, {name: changes.forget(name, xml) for name, xml in new.items()}
    parts.update({sheets[name]: xml for name, xml in new.items()})
    return new != first


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}=(["'])(.*?)\1""", attributes)
    return html.unescape(found[2]) if found else ""


def _without(attributes: str, name: str) -> str:
    return re.sub(rf"""\s(?:{name})=(["']).*?\1""", "", attributes)


def _related(parts: Mapping[str, str], name: str) -> dict[str, str]:
    """The parts that a part links to, by the ids of the links."""
    folder, base = posixpath.split(name)
    links = re.finditer(element("Relationship"), parts.get(f"{folder}/_rels/{base}.rels", ""))
    targets = {_attribute(link[0], "Id"): _attribute(link[0], "Target") for link in links}
    return {
        i: posixpath.normpath(posixpath.join(folder, t)).lstrip("/") for i, t in targets.items()
    }


def _new_cells(place: Placement, edit: Edit) -> dict[int, dict[int, Any]]:
    """The values to write, by row and then by column."""
    rows: dict[int, dict[int, Any]] = {
        place.start + record: {place.columns[name]: value for name, value in values.items()}
        for record, values in edit.cells().items()
    }
    for column, (name, cells) in enumerate(
        edit.change.added.items(), max(place.columns.values()) + 1
    ):
        if column > SHEET_COLUMNS:
            raise FaroutError("the sheet has no room for the new columns; write .csv")
        if place.header:
            rows.setdefault(place.header, {})[column] = name
        for record, value in zip(edit.records.tolist(), python_cells(cells), strict=True):
            rows.setdefault(place.start + record, {})[column] = value
    return rows


def _unshared(xml: str) -> str:
    """Each formula spelled out, since the one that others are copied from may change or go."""
    if 't="shared"' not in xml:
        return xml
    from openpyxl.formula.translate import Translator

    originals: dict[str, Any] = {}

    def spell(cell: re.Match[str]) -> str:
        formula = re.search(element("f"), cell[0])
        if not formula or _attribute(formula["attributes"], "t") != "shared":
            return cell[0]
        key, at = _attribute(formula["attributes"], "si"), _attribute(cell["attributes"], "r")
        if formula["content"]:
            originals[key] = Translator("=" + html.unescape(formula["content"]), at)
        text = html.escape(originals[key].translate_formula(at)[1:], False)
        return cell[0].replace(formula[0], f"<{formula['tag']}>{text}</{formula['tag']}>")

    return re.sub(element("c"), spell, xml)


def _recalculate(parts: dict[str, str]) -> None:
    """Have Excel work the formulas out again on opening, and rebuild its order of calculation."""
    for name in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
        parts[name] = re.sub(r"<[^<>]*calcChain\.xml[^<>]*/>", "", parts[name])
    parts[_BOOK] = re.sub(
        element("calcPr"),
        lambda old: (
            f'<{old["tag"]}{_without(old["attributes"], "fullCalcOnLoad")} fullCalcOnLoad="1"/>'
        ),
        parts[_BOOK],
    )


@dataclass
class _Editor:
    """Goes down the rows of a sheet, whose own numbers and those of its cells may be implied."""

    values: dict[int, dict[int, Any]]
    deletion: Deletion
    place: Placement
    number: int = 0
    formulas: int = 0

    def sheet(self, xml: str) -> str:
        xml = re.sub(element("row"), self._row, xml)
        widest = max((max(cells) for cells in self.values.values()), default=0)

        def widened(found: re.Match[str]) -> str:
            return found[1] + column_letters(max(column_number(found[2]), widest))

        return re.sub(r'(dimension ref="\w+:)([A-Z]+)', widened, xml, count=1)

    def _row(self, row: re.Match[str]) -> str:
        given = _attribute(row["attributes"], "r") or str(self.number + 1)
        if not given.isdecimal():
            raise FaroutError(f"the workbook is damaged after row {self.number}; save it again")
        self.number = int(given)
        number = self.deletion.moved(self.number)
        if number == self.deletion.moved(self.number + 1):
            return ""
        if number == self.number and self.number not in self.values:
            return row[0]
        cells, column = {}, 0
        for cell in re.finditer(element("c"), row["content"] or ""):
            letters = _attribute(cell["attributes"], "r").rstrip("0123456789")
            column = column_number(letters) or column + 1
            cells[column] = _without(cell["attributes"], "r"), cell["content"] or ""
        prefix = row["tag"].removesuffix("row")
        for column, value in self.values.get(self.number, {}).items():
            beside = cells.get(column - 1) if self.number == self.place.header else None
            attributes, old = beside or cells.get(column, ("", ""))
            self.formulas += not beside and bool(re.search(element("f"), old))
            kind, content = _cell(value, prefix)
            cells[column] = _without(attributes, "t|cm|vm") + kind, content
        content = "".join(
            f'<{prefix}c r="{column_letters(column)}{number}"{attributes}>{content}</{prefix}c>'
            for column, (attributes, content) in sorted(cells.items())
        )
        attributes = _without(row["attributes"], "r|spans")
        return f'<{row["tag"]} r="{number}"{attributes}>{content}</{row["tag"]}>'


def _cell(value: Any, prefix: str) -> tuple[str, str]:
    """The attribute that gives a cell's type, and its content. Text is never a formula."""
    if value is None or value != value:
        return "", ""
    if isinstance(value, bool):
        return ' t="b"', f"<{prefix}v>{value:d}</{prefix}v>"
    if isinstance(value, int | float) and math.isfinite(value):
        return "", f"<{prefix}v>{repr(value).removesuffix('.0')}</{prefix}v>"
    text = html.escape(sheet_text(str(value)), False)
    inline = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
    return ' t="inlineStr"', inline
