"""Excel workbooks. Their XML is edited, since openpyxl would drop charts and computed values."""

import io
import logging
import re
import warnings
from pathlib import Path
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from forgetting.core.errors import UserError
from forgetting.data.export import Edits, Key
from forgetting.data.export.cell_references import Deleted, Deletion
from forgetting.data.export.package import Element, Package
from forgetting.data.export.stale_formulas import Formula, stale
from forgetting.data.sources.table import files, sheets

log = logging.getLogger(__name__)
FORMULAS = ("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName")
# These lists may not be empty.
_LISTS = ("mergeCells", "hyperlinks", "dataValidations", "ignoredErrors")


def _title(path: Path) -> str:
    """Of the sheet that was read."""
    return sheets.main_sheet(path, sheets.read_workbook(path))


def _number_cells(sheet: Element) -> dict[int, Element]:
    """Give each row and cell its address, which a file may leave out. Returns the rows."""
    rows, number = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        row.set("r", str(number))
        rows[number] = row
        for column, cell in enumerate(row.iterfind("{*}c"), start=1):
            cell.set("r", cell.get("r") or f"{get_column_letter(column)}{number}")
    return rows


def _unshare_formulas(sheet: Element) -> None:
    """A formula that was filled down is stored once, in a row that may go or move."""
    shared = [formula for formula in sheet.iter("{*}f") if formula.get("t") == "shared"]
    originals = {
        f.get("si"): Translator(f"={f.text}", f.getparent().get("r")) for f in shared if f.text
    }
    for formula in shared:
        address = formula.getparent().get("r")
        formula.text = originals[formula.get("si")].translate_formula(address)[1:]
        formula.attrib.clear()


def _set_cell(row: Element, position: Key, value: Any) -> None:
    """Its style stays."""
    address = f"{get_column_letter(int(position) + 1)}{row.get('r')}"
    cell = next(cell for cell in row if cell.get("r") == address)
    namespace = cell.tag.removesuffix("c")
    cell[:] = []
    if isinstance(value, int | float):
        cell.set("t", "b" if isinstance(value, bool) else "n")
        etree.SubElement(cell, f"{namespace}v").text = repr(value + 0)
    else:
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
        text.text = str(value)


def _move_ranges(tree: Element, deletion: Deletion) -> None:
    """Of merged cells, filters, links, rules and the like. One that loses all its cells goes."""
    for element in tree.xpath("//*[@ref or @sqref]"):
        name = "ref" if element.get("ref") else "sqref"
        if ranges := deletion.of_ranges(element.get(name)):
            element.set(name, ranges)
        elif (parent := element.getparent()) is not None:
            parent.remove(element)
            if "count" in parent.attrib:
                parent.set("count", str(len(parent)))
            if not len(parent) and etree.QName(parent).localname in _LISTS:
                parent.getparent().remove(parent)
    for element in tree.iter("{*}sqref"):
        element.text = deletion.of_ranges(element.text) or element.text


def _delete_rows(package: Package, part: str, rows: dict[int, Element], deletion: Deletion) -> None:
    gone = set(deletion.rows)
    for number, row in rows.items():
        if number in gone:
            row.getparent().remove(row)
        elif number > deletion.rows[0]:
            for element in [row, *row.iterfind("{*}c")]:
                element.set("r", deletion.of_range(element.get("r")))
    for name in [part, *package.linked(part, "table")]:
        _move_ranges(package[name], deletion)
    for name in package.linked(part, "comments") + package.linked(part, "threadedComment"):
        _move_notes(package, part, name, deletion)
    for name in package.names:
        may_refer = name.endswith(".xml") and b"!" in package.archive.read(name)
        if name == part or (may_refer and "sharedStrings" not in name):
            for formula in package[name].iter(*FORMULAS):
                formula.text = formula.text and deletion.of_formula(formula.text, name == part)


def _move_notes(package: Package, part: str, notes: str, deletion: Deletion) -> None:
    """A note's box is drawn in a file of its own, which counts rows from zero."""
    _move_ranges(package[notes], deletion)
    for drawing in package.linked(part, "vmlDrawing"):
        if drawing not in package.parsed:
            for row in list(package[drawing].iter("{*}Row")):
                if number := deletion.of_range(str(int(row.text) + 1)):
                    row.text = str(int(number) - 1)
                else:
                    package[drawing].remove(row.getparent().getparent())


def _sheets(package: Package, book: str) -> dict[str, str]:
    """The file of each, by its title."""
    links = package.links(book)
    return {
        sheet.get("name"): links[next(v for name, v in sheet.items() if name.endswith("}id"))][1]
        for sheet in package[book].iter("{*}sheet")
    }


def _forget_stale_values(package: Package, book: str, title: str, edits: Edits) -> int:
    """Most programs would show a formula's stored value, and not compute it. Returns how many."""
    cells = {}
    for name, part in _sheets(package, book).items():
        if part in package.parsed or re.search(rb"<(\w+:)?f[ >]", package.archive.read(part)):
            _number_cells(package[part])
            _unshare_formulas(package[part])
            for formula in package[part].iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
                cell = formula.getparent()
                row, column = coordinate_to_tuple(cell.get("r"))
                cells[Formula(name, row, column, formula.text or "")] = cell
    names = {name.get("name"): name.text or "" for name in package[book].iter("{*}definedName")}
    edited = {row: {int(key) + 1 for key in values} for row, values in edits.cells.items()}
    found = stale(list(cells), names, title, edited | {row: {0} for row in edits.dropped})
    left = [cells[f] for f in found if f.sheet != title or f.row not in edits.dropped]
    values = [value for cell in left for value in cell.iterfind("{*}v")]
    for value in values:
        value.getparent().attrib.pop("t", None)
        value.getparent().remove(value)
    return sum(bool(value.text) for value in values)


def _refresh_pivots(package: Package, book: str, deletion: Deletion) -> None:
    for name in package.linked(book, "pivotCacheDefinition"):
        package[name].set("refreshOnLoad", "1")
        for source in package[name].iter("{*}worksheetSource"):
            if source.get("sheet") == deletion.sheet and source.get("ref"):
                source.set("ref", deletion.of_ranges(source.get("ref")))


def _have_formulas_computed(package: Package, book: str) -> None:
    """Excel then works out totals again on opening, and lists the cells with formulas anew."""
    for settings in package[book].iter("{*}calcPr"):
        settings.set("fullCalcOnLoad", "1")
    for chain in package.linked(book, "calcChain"):
        package.remove(book, chain)


def read(path: Path, encoding: str, rows: set[int], keys: list[Key]) -> dict[int, list[Any]]:
    with files.open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True)
        (sheet := book[_title(path)]).reset_dimensions()
        found = enumerate(sheet.iter_rows(max_row=max(rows), values_only=True), start=1)
        return {number: [row[int(key)] for key in keys] for number, row in found if number in rows}


def write(path: Path, encoding: str, edits: Edits, target: Path) -> None:
    package, title = Package(path), _title(path)
    (book,) = package.linked("", "officeDocument")
    part, deletion = _sheets(package, book)[title], Deletion(title, edits.dropped)
    rows = _number_cells(package[part])
    if count := _forget_stale_values(package, book, title, edits):
        log.warning(
            "In %s, %d formulas depend on what changed. They are blank until a spreadsheet opens "
            "and saves the file.",
            target.name,
            count,
        )
    for number, values in edits.cells.items():
        for position, value in values.items():
            _set_cell(rows[number], position, value)
    try:
        if edits.dropped:
            _delete_rows(package, part, rows, deletion)
    except Deleted as error:
        raise UserError(
            f"The formula ={error} in {path} needs a row that is to be removed. Replace the "
            "formula with its value in a copy of the workbook, and export that."
        ) from error
    _have_formulas_computed(package, book)
    _refresh_pivots(package, book, deletion)
    with files.rewrite_bytes(path, target) as file:
        file.write(package.content())
