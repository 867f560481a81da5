"""The reader for one worksheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Generator, Sequence
from functools import cache, partial
from typing import Any

lazy import python_calamine as calamine

from audit.errors import AuditError, format_suggestion
from audit.formatting import format_list
from audit.ingest.cell_errors import UNCALCULATED_FORMULA, UNCALCULATED_FORMULA_MESSAGE
from audit.ingest.files import InputFile
from audit.ingest.headers import HeaderMatcher
from audit.ingest.parsers.strings import format_cell, to_arrow_array
from audit.ingest.readers.base import RawBatch, ReaderOptions, TableReader, make_row_numbers
from audit.ingest.readers.header_detection import (
    FOOTER_SEARCH_ROWS,
    HEADER_SEARCH_ROWS,
    count_title_rows,
    find_footer_index,
    find_header_index,
    get_nonblank_cells,
)
from audit.ingest.readers.sheet_xml import Cell, format_cell_reference, read_sheet_structure

# calamine allocates about 40 bytes for every cell of a sheet's bounding rectangle, even an empty one.
_MAX_SPARSE_AREA = 5_000_000
_MAX_AREA_PER_CELL = 20
# A sheet with exactly its format's maximum row count was probably truncated when it was saved.
_MAX_ROW_COUNTS = {".xls": 65_536, ".xlsx": 1_048_576, ".xlsm": 1_048_576, ".xlsb": 1_048_576}


class WorkbookReader(TableReader):
    def __init__(self, file: InputFile, options: ReaderOptions) -> None:
        workbook = _Workbook(file)
        sheet = _detect_sheet(workbook, options.matcher) if options.sheet is None else options.sheet
        sheet = _resolve_sheet_name(workbook, sheet)
        self.name = workbook.describe_sheet(sheet)
        rows, merged_ranges = workbook.read_sheet(sheet)
        if len(rows) == _MAX_ROW_COUNTS.get(file.suffix):
            raise AuditError(
                f"{self.name} has {len(rows):,} rows, the maximum for its format, so it is probably "
                "truncated. Export the table as CSV."
            )
        first_rows = _format_rows(rows[:HEADER_SEARCH_ROWS])
        header_index = find_header_index(first_rows, options.matcher)
        if UNCALCULATED_FORMULA in rows[header_index]:
            reference = format_cell_reference((header_index, rows[header_index].index(UNCALCULATED_FORMULA)))
            raise AuditError(f"{self.name}, cell {reference}: {UNCALCULATED_FORMULA_MESSAGE}")
        self.headers = first_rows[header_index] if get_nonblank_cells(first_rows[header_index]) else []
        self._first_row_number = header_index + 2
        last_rows = _format_rows(rows[header_index + 1 :][-FOOTER_SEARCH_ROWS:])
        footer_row_count = len(last_rows) - find_footer_index(last_rows)
        self._rows = rows[header_index + 1 : len(rows) - footer_row_count]
        title_row_count = count_title_rows(self.name, first_rows[:header_index], self.headers)
        self._non_data_row_count = title_row_count + footer_row_count
        # Columns are filled last: a title or note that spans the table would otherwise resemble a row.
        for (top, left), (bottom, right) in merged_ranges:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = row[left : left + 1] * len(row[left : right + 1])

    def iter_batches(self, column_indices: Sequence[int], batch_size: int) -> Generator[RawBatch]:
        yield RawBatch(
            [to_arrow_array([_get_value(row[index]) for row in self._rows]) for index in column_indices],
            make_row_numbers(self._first_row_number, len(self._rows)),
            self._non_data_row_count,
        )


class _Workbook:
    def __init__(self, file: InputFile) -> None:
        self.name = file.name
        with file.open_decompressed() as stream:
            self._data = stream.read()
        self._workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(self._data))
        self.sheets = self._workbook.sheets_metadata
        self._get_structure = cache(partial(read_sheet_structure, self._data))

    def describe_sheet(self, name: str) -> str:
        return f"{self.name}, sheet '{name}'"

    def read_sheet(
        self, name: str, limit: int | None = None
    ) -> tuple[list[list[Any]], list[tuple[Cell, Cell]]]:
        """Return up to `limit` rows, and the merged ranges. A merged value is copied down its column."""
        structure = self._get_structure(name)
        height, width = structure.lowest_cell[0] + 1, structure.rightmost_cell[1] + 1
        if height * width > max(_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL * structure.cell_count):
            references = dict.fromkeys(
                map(format_cell_reference, (structure.lowest_cell, structure.rightmost_cell))
            )
            raise AuditError(
                f"{self.describe_sheet(name)} extends to cell {' and cell '.join(references)}, but only "
                f"{structure.cell_count:,} of its {height * width:,} cells have a value. Delete the cells "
                "outside the table, or set 'sheet' if the table is on another sheet."
            )
        try:
            # To load merged cells, calamine parses the sheet a second time.
            sheet = self._workbook.get_sheet_by_name(name, load_merged_cells=structure.may_have_merged_cells)
            merged_ranges = sheet.merged_cell_ranges if structure.may_have_merged_cells else []
        except calamine.MergedCellsNotSupported:
            sheet = self._workbook.get_sheet_by_name(name, load_merged_cells=False)
            merged_ranges = structure.merged_ranges
        # `preserve_errors` distinguishes an error such as #DIV/0! from an empty cell.
        rows: list[list[Any]] = sheet.to_python(False, limit, preserve_errors=True, empty_as_none=True)
        # Formulas with no result may lie outside the range that calamine returns.
        rows += [[] for _ in range(len(rows), min(height, limit or height))]
        width = max(width, len(rows[0]))
        for row in rows:
            row += [None] * (width - len(row))
        for (row_index, column_index), value in structure.overrides.items():
            if row_index < len(rows):
                rows[row_index][column_index] = value
        for (top, left), (bottom, _) in merged_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        return rows, merged_ranges


def _detect_sheet(workbook: _Workbook, matcher: HeaderMatcher) -> str:
    """Return the only visible sheet with the required headers or, if none has them, with any content."""
    names = [
        sheet.name
        for sheet in workbook.sheets
        if sheet.visible == calamine.SheetVisibleEnum.Visible
        and sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    if len(names) > 1:
        first_rows = {name: _format_rows(workbook.read_sheet(name, HEADER_SEARCH_ROWS)[0]) for name in names}
        matching_names = [name for name in names if any(map(matcher.has_required_columns, first_rows[name]))]
        nonempty_names = [name for name in names if any(map(get_nonblank_cells, first_rows[name]))]
        names = matching_names or nonempty_names or names[:1]
    if len(names) > 1:
        choices = format_list([f"'{name}'" for name in names], "or", limit=10)
        raise AuditError(
            f"{workbook.name}: the table could be on sheet {choices}. Set 'sheet' (--sheet for `init`)."
        )
    return names[0]


def _resolve_sheet_name(workbook: _Workbook, sheet: str) -> str:
    """Return the workbook's spelling of `sheet`, ignoring case and surrounding whitespace."""
    names = {item.name.strip().casefold(): item.name for item in workbook.sheets}
    if (name := names.get(sheet.strip().casefold())) is None:
        raise AuditError(
            f"{workbook.name} has no sheet '{sheet}'. {format_suggestion(sheet, names.values())}"
        )
    return name


def _get_value(cell: object) -> object:
    return cell.value if isinstance(cell, calamine.CellError) else cell


def _format_rows(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """Format `rows` for header and footer detection. An uncalculated formula may be a total."""
    return [
        ["0" if cell == UNCALCULATED_FORMULA else format_cell(_get_value(cell)) or "" for cell in row]
        for row in rows
    ]
