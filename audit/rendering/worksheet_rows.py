"""Inserts data rows into the worksheets of an .xlsx file, as SpreadsheetML.

XlsxWriter takes about 5 microseconds for a cell, and 40,000 jobs have over a million cells. So it writes
only the structure of the workbook.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from io import BytesIO
from itertools import batched, count
from zipfile import ZIP_DEFLATED, ZipFile

lazy from xlsxwriter.utility import xl_col_to_name

from audit.rendering.messages import format_message, resolve_messages
from audit.rendering.sheets import Cell

type Rows = Sequence[Sequence[Cell]]

MAX_CELL_LENGTH = 32_767
# zlib's default level takes three times as long, for a file that is a fifth smaller.
COMPRESSION_LEVEL = 2
# With more rows, the XML of a worksheet may exceed 2 GB.
MAX_ZIP32_ROW_COUNT = 500_000

_COLUMN_STYLE = re.compile(r'<col min="(\d+)" max="(\d+)"[^>]* style="(\d+)"')
_LAST_ROW_NUMBER = re.compile(r'(<dimension ref="A1:[A-Z]+)\d+')
# What SpreadsheetML writes as _xHHHH_: characters that XML cannot hold, and the start of a literal _xHHHH_.
_ESCAPED_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def insert_rows(workbook: BytesIO, row_lists: Sequence[Rows], title_row_count: int) -> bytes:
    """Return `workbook` with `row_lists[i]` below the first `title_row_count` rows of worksheet i."""
    rows_by_path = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in enumerate(row_lists, 1)}
    content = BytesIO()
    with ZipFile(workbook) as source, ZipFile(content, "w") as target:
        for member in source.infolist():
            data, rows = source.read(member), rows_by_path.get(member.filename, ())
            member.compress_type, member.compress_level = ZIP_DEFLATED, COMPRESSION_LEVEL
            # The XML is streamed, because that of a large portfolio takes over a gigabyte as one string.
            with target.open(member, "w", force_zip64=len(rows) > MAX_ZIP32_ROW_COUNT) as file:
                if rows:
                    for parts in batched(
                        _iter_worksheet_xml(data.decode(), rows, title_row_count), 1000, strict=False
                    ):
                        file.write("".join(parts).encode())
                else:
                    file.write(data)
    return content.getvalue()


def format_cell_text(text: str) -> str:
    """Return `text`, which may be a `Message`, as a string of at most MAX_CELL_LENGTH characters."""
    if type(text) is not str:
        text = resolve_messages(text)
    if len(text) > MAX_CELL_LENGTH:
        return format_message("workbook.truncated_cell", text=text[: MAX_CELL_LENGTH - 50])
    return text


def _iter_worksheet_xml(worksheet_xml: str, rows: Rows, title_row_count: int) -> Iterator[str]:
    head, end_tag, tail = worksheet_xml.partition("</sheetData>")
    # Each cell repeats its column's style. These are the parts of its start tag around the row number.
    cell_tags = [
        (f'<c r="{xl_col_to_name(column_index)}', f'" s="{style}"')
        for first, last, style in _COLUMN_STYLE.findall(head)
        for column_index in range(int(first) - 1, int(last))
    ]
    boolean_labels = format_message("workbook.no"), format_message("workbook.yes")
    yield _LAST_ROW_NUMBER.sub(rf"\g<1>{title_row_count + len(rows)}", head)
    for row_number, row in zip(map(str, count(title_row_count + 1)), rows, strict=False):
        cells = []
        for (prefix, suffix), value in zip(cell_tags, row, strict=False):
            if value is None:
                continue
            if isinstance(value, (str, bool)):
                text = value if isinstance(value, str) else boolean_labels[value]
                cells.append(f"{prefix}{row_number}{suffix}{_format_inline_string(text)}</c>")
            else:
                cells.append(f"{prefix}{row_number}{suffix}><v>{value}</v></c>")
        yield f'<row r="{row_number}">{"".join(cells)}</row>'
    yield end_tag + tail


def _format_inline_string(text: str) -> str:
    text = _ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", format_cell_text(text))
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(text, quote=False)}</t></is>'
