"""Renders sheets as an Excel file with an index sheet. Strings are never written as formulas."""

import datetime
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

lazy import xlsxwriter

from audit.record import Message
from audit.rendering.messages import format_message, resolve_messages
from audit.rendering.sheets import Cell, Column, Sheet
from audit.rendering.theme import MUTED_COLOR, PRIMARY_COLOR
from audit.rendering.worksheet_rows import format_cell_text, insert_rows

MAX_ROWS = 1_048_576
MAX_SHEET_NAME_LENGTH = 31
TITLE_ROW_COUNT = 3
NUMBER_FORMATS = {"text": "@", "count": "#,##0", "share": "0.00%", "decimal": "0.0000", "general": "General"}
HEADER_STYLE = {
    "bold": True,
    "font_color": "white",
    "bg_color": PRIMARY_COLOR,
    "text_wrap": True,
    "valign": "vcenter",
}
LINK_STYLE = {"font_color": PRIMARY_COLOR, "underline": 1, "valign": "top"}
INDEX_SHEET = Sheet(
    Message("workbook.index.name"),
    Message("workbook.index.note"),
    [
        Column(Message("workbook.index.sheet"), width=44),
        Column(Message("workbook.index.row_count"), "count", width=11),
        Column(Message("workbook.index.description"), width=110),
    ],
    rows=(),
)


def render_workbook(sheets: Iterable[Sheet], created: datetime.date) -> bytes:
    """Return an .xlsx file. `created` replaces the current time, so that the bytes are reproducible."""
    sheets, row_lists = zip(*map(_read_rows, sheets), strict=True)
    index_name, *names = _allocate_sheet_names([INDEX_SHEET, *sheets])
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        timestamp = datetime.datetime.combine(created, datetime.time())
        workbook.set_properties({"title": format_message("workbook.title"), "created": timestamp})
        _add_index_worksheet(workbook, index_name, zip(names, sheets, map(len, row_lists), strict=True))
        for name, sheet, rows in zip(names, sheets, row_lists, strict=True):
            worksheet = _add_worksheet(workbook, name, sheet)
            last_row_index = TITLE_ROW_COUNT - 1 + len(rows)
            worksheet.autofilter(TITLE_ROW_COUNT - 1, 0, last_row_index, len(sheet.columns) - 1)
    return insert_rows(content, [(), *row_lists], TITLE_ROW_COUNT)


def _read_rows(sheet: Sheet) -> tuple[Sheet, list[Sequence[Cell]]]:
    """Return `sheet` and as many of its rows as Excel allows. The note says if any were omitted."""
    row_iterator, note = iter(sheet.rows), sheet.note
    rows = list(islice(row_iterator, MAX_ROWS - TITLE_ROW_COUNT))
    if omitted_count := sum(1 for _ in row_iterator):
        note = format_message("workbook.truncated_sheet", row_count=omitted_count, note=note)
    return replace(sheet, note=note), rows


def _allocate_sheet_names(sheets: Iterable[Sheet]) -> list[str]:
    """Return a valid worksheet name for each of `sheets`, unique regardless of case."""
    names: dict[str, str] = {}
    for sheet in sheets:
        title = " ".join(re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", resolve_messages(sheet.name)).split())
        suffixes = ("" if number == 1 else f" {number}" for number in count(1))
        candidates = (_truncate_title(title, MAX_SHEET_NAME_LENGTH - len(text)) + text for text in suffixes)
        name = next(name for name in candidates if name.lower() not in names)
        names[name.lower()] = name
    return list(names.values())


def _truncate_title(title: str, max_length: int) -> str:
    """Replace the middle of a title over `max_length` with an ellipsis. Titles often differ at the end."""
    if len(title) <= max_length:
        return title
    tail_length = max_length // 3
    return f"{title[: max_length - tail_length - 1].rstrip()}…{title[-tail_length:].lstrip()}"


def _add_index_worksheet(workbook: Any, index_name: str, entries: Iterable[tuple[str, Sheet, int]]) -> None:
    """Add a row with a link for each (worksheet name, sheet, row count) of `entries`."""
    worksheet, link_style = _add_worksheet(workbook, index_name, INDEX_SHEET), workbook.add_format(LINK_STYLE)
    for row_index, (name, sheet, row_count) in enumerate(entries, TITLE_ROW_COUNT):
        worksheet.write_url(row_index, 0, f"internal:'{name}'!A1")
        _write_text(worksheet, row_index, 0, sheet.name, link_style)
        worksheet.write_number(row_index, 1, row_count)
        _write_text(worksheet, row_index, 2, sheet.note)


def _add_worksheet(workbook: Any, name: str, sheet: Sheet) -> Any:
    """Add a worksheet with the title, note, header and column formats of `sheet`, but not its rows."""
    worksheet, header_style = workbook.add_worksheet(name), workbook.add_format(HEADER_STYLE)
    _write_text(worksheet, 0, 0, sheet.name, workbook.add_format({"bold": True, "font_size": 14}))
    _write_text(worksheet, 1, 0, sheet.note, workbook.add_format({"font_color": MUTED_COLOR}))
    for column_index, column in enumerate(sheet.columns):
        style = {
            "num_format": NUMBER_FORMATS[column.cell_format],
            "text_wrap": column.width > 50,
            "valign": "top",
        }
        worksheet.set_column(column_index, column_index, column.width, workbook.add_format(style))
        _write_text(worksheet, TITLE_ROW_COUNT - 1, column_index, column.title, header_style)
    worksheet.set_row(TITLE_ROW_COUNT - 1, 48)
    worksheet.freeze_panes(TITLE_ROW_COUNT, 1)
    return worksheet


def _write_text(worksheet: Any, row_index: int, column_index: int, text: str, *style: Any) -> None:
    text = format_cell_text(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would treat this as its own rich-text markup, and write it unescaped.
        worksheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:], *style)
    else:
        worksheet.write_string(row_index, column_index, text, *style)
