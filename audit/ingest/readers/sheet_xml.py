"""What calamine does not report about a sheet, read from the XML of an .xlsx, .xlsm or .ods file."""

import io
import re
import string
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from audit.ingest.cell_errors import UNCALCULATED_FORMULA

type Cell = tuple[int, int]  # Zero-based row and column indices.

_READ_SIZE = 4 * 2**20
# An XML parser would take several times as long as calamine takes to read the sheet.
_CELL_TAG = rb"""<(?:\w+:)?c\s(?=[^>]*?\br=["']([A-Z]+)(\d+))"""
_NONEMPTY_CELL_PATTERN = re.compile(_CELL_TAG + rb"[^>]*+(?<!/)>(?!</)")
_NON_MARKUP_BYTES = (string.digits + string.ascii_lowercase + " .-").encode()
_FORMULA_TAG_PATTERN = re.compile(rb"f(?<=[<:]f)[\s>/]")  # A literal prefix makes the search fast.
_FORMULA_CELL_PATTERN = re.compile(
    _CELL_TAG + rb"([^>]*+)>\s*<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+<[^>]*+>)"
    rb"\s*(?:<(?:\w+:)?(v|is)\b[^>]*+>\s*([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class SheetStructure:
    cell_count: int = 0  # Of non-empty cells.
    lowest_cell: Cell = (0, 0)
    rightmost_cell: Cell = (0, 0)
    overrides: dict[Cell, str] = field(default_factory=dict)  # Values of cells that calamine misreads.
    may_have_merged_cells: bool = True
    merged_ranges: list[tuple[Cell, Cell]] = field(default_factory=list)  # Only for .ods.

    def extend_to(self, cell: Cell) -> None:
        self.lowest_cell = max(self.lowest_cell, cell)
        self.rightmost_cell = max(self.rightmost_cell, cell, key=lambda cell: cell[1])


def read_sheet_structure(data: bytes, sheet_name: str) -> SheetStructure:
    """Return an empty structure for the binary formats, .xls and .xlsb."""
    if zipfile.is_zipfile(stream := io.BytesIO(data)):
        with zipfile.ZipFile(stream) as archive:
            paths = {path.replace("\\", "/").lower(): path for path in archive.namelist()}
            if "xl/workbook.xml" in paths:
                return _read_xlsx_structure(archive, paths, sheet_name)
            if "content.xml" in paths:
                with archive.open(paths["content.xml"]) as content:
                    return _read_ods_structure(content, sheet_name)
    return SheetStructure()


def format_cell_reference(cell: Cell) -> str:
    letters, number = "", cell[1] + 1
    while number:
        number, remainder = divmod(number - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return f"{letters}{cell[0] + 1}"


def _parse_cell_reference(letters: bytes, row_number: bytes) -> Cell:
    column_number = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(row_number) - 1, column_number - 1


def _read_xlsx_structure(archive: zipfile.ZipFile, paths: dict[str, str], sheet_name: str) -> SheetStructure:
    workbook, relationships = (
        ElementTree.fromstring(archive.read(paths[path]))
        for path in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    sheet = next(sheet for sheet in workbook.iterfind(".//{*}sheet") if sheet.get("name") == sheet_name)
    sheet_id = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
    target = next(item.attrib["Target"] for item in relationships if item.get("Id") == sheet_id).lower()
    structure = SheetStructure(may_have_merged_cells=False)
    zero_cells: list[Cell] = []
    calculated_columns: set[int] = set()
    with archive.open(paths["xl/" + target.removeprefix("/").removeprefix("xl/")]) as stream:
        for block in _iter_row_blocks(stream):
            _add_xlsx_rows(structure, block.split(b"row>"))
            structure.may_have_merged_cells |= b"mergeCell" in block
            formulas = _FORMULA_CELL_PATTERN.findall(block) if _FORMULA_TAG_PATTERN.search(block) else []
            for letters, row_number, attributes, value_tag, value in formulas:
                cell = _parse_cell_reference(letters, row_number)
                if value == b"0":
                    zero_cells.append(cell)
                elif value or (value_tag and re.search(rb"""\bt=["'](str|inlineStr)""", attributes)):
                    calculated_columns.add(cell[1])
                else:
                    structure.overrides[cell] = UNCALCULATED_FORMULA
    # XlsxWriter stores 0 as the result of every formula, and asks Excel to recalculate on opening.
    if any(item.get("fullCalcOnLoad") in ("1", "true") for item in workbook.iterfind("{*}calcPr")):
        structure.overrides |= {
            cell: UNCALCULATED_FORMULA for cell in zero_cells if cell[1] not in calculated_columns
        }
    return structure


def _add_xlsx_rows(structure: SheetStructure, rows: list[bytes]) -> None:
    """Add the non-empty cells of `rows`. Of the rows that have the same markup, only the last is parsed."""
    layouts = [row.translate(None, _NON_MARKUP_BYTES) for row in rows]
    row_counts = Counter(layouts)
    last_references: dict[bytes, bytes] = {}
    for index in sorted({layout: index for index, layout in enumerate(layouts)}.values()):
        references = _NONEMPTY_CELL_PATTERN.findall(rows[index])
        structure.cell_count += len(references) * row_counts[layouts[index]]
        # Rows are in ascending order, so this has the last cell of each column.
        last_references.update(references)
    for reference in last_references.items():
        structure.extend_to(_parse_cell_reference(*reference))


def _iter_row_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield blocks of sheet XML that end at the end of a row."""
    remainder = b""
    while block := stream.read(_READ_SIZE):
        rows, _, remainder = (remainder + block).rpartition(b"row>")
        yield rows
    yield remainder


def _read_ods_structure(stream: IO[bytes], sheet_name: str) -> SheetStructure:
    structure, row_index, is_selected = SheetStructure(), 0, False
    for event, element in ElementTree.iterparse(stream, ("start", "end")):
        if element.tag == f"{_TABLE}table" and event == "start":
            is_selected = element.get(f"{_TABLE}name") == sheet_name
        elif element.tag == f"{_TABLE}table-row" and event == "end":
            if is_selected:
                row_count = _get_ods_count(element, "rows-repeated")
                _add_ods_row(structure, element, range(row_index, row_index + row_count))
                row_index += row_count
            element.clear()
    return structure


def _add_ods_row(structure: SheetStructure, row: ElementTree.Element, row_indices: range) -> None:
    columns = range(0)
    for element in row:
        columns = range(columns.stop, columns.stop + _get_ods_count(element, "columns-repeated"))
        has_value = _OFFICE_VALUE_TYPE in element.attrib
        if not has_value and f"{_TABLE}formula" not in element.attrib:
            continue
        structure.cell_count += len(row_indices) * len(columns)
        structure.extend_to((row_indices[-1], columns[-1]))
        # LibreOffice writes a formula whose result is an empty string as an empty paragraph with no type.
        if element.get(_CALC_VALUE_TYPE) == "error" or not (has_value or len(element)):
            value = "".join(element.itertext()) or UNCALCULATED_FORMULA
            structure.overrides |= {(index, column): value for index in row_indices for column in columns}
        height, width = _get_ods_count(element, "rows-spanned"), _get_ods_count(element, "columns-spanned")
        if height * width > 1:
            structure.merged_ranges += [
                ((index, columns[0]), (index + height - 1, columns[0] + width - 1)) for index in row_indices
            ]


def _get_ods_count(element: ElementTree.Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
