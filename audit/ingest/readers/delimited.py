"""The reader for CSV and other delimited text.

Arrow parses the blocks, on several threads. A block with a malformed row is parsed by the slower csv
module, which can report the line of an error.
"""

import csv
import io
import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.ingest.files import InputFile
from audit.ingest.readers.base import RawBatch, ReaderOptions, TableReader
from audit.ingest.readers.csv_blocks import (
    CsvLayout,
    align_blocks,
    has_embedded_rows,
    parse_block,
    split_fields,
)
from audit.ingest.readers.header_detection import (
    FOOTER_SEARCH_ROWS,
    HEADER_SEARCH_ROWS,
    count_title_rows,
    find_footer_index,
    find_header_index,
    get_nonblank_cells,
    score_header,
)
from audit.ingest.readers.text_blocks import MAX_LINE_LENGTH, iter_text_blocks
from audit.prefetch import map_in_threads

_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class _Block:
    data: bytes
    non_data_row_count: int  # The titles before it, and the footer lines after it.
    is_last: bool


class CsvReader(TableReader):
    row_unit = "line"

    def __init__(self, file: InputFile, options: ReaderOptions) -> None:
        self.name, self._file, self._encoding = file.name, file, options.encoding
        delimiter = options.delimiter
        if delimiter and (not delimiter.isascii() or delimiter in '"\r\n\0'):
            raise AuditError(
                "'delimiter' must be an ASCII character other than a quote or a newline, "
                f"found {delimiter!r}."
            )
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_LENGTH))
        with closing(iter_text_blocks(file, self._encoding)) as blocks:
            first_lines = [
                line.decode() for line in islice(io.BytesIO(next(blocks, b"\n")), HEADER_SEARCH_ROWS)
            ]
        if declaration := re.fullmatch(r'"?sep=([\t !#-~])"?[,;\t]*\n', first_lines[0], re.I):
            delimiter, first_lines[0] = delimiter or declaration[1], "\n"

        def score_delimiter(character: str) -> tuple[int, int]:
            return max(score_header(split_fields(line, character), options.matcher) for line in first_lines)

        text = "".join(first_lines)
        delimiters = [delimiter] if delimiter else [item for item in _DELIMITERS if item in text] or [","]
        self._delimiter = max(delimiters, key=score_delimiter) if delimiters[1:] else delimiters[0]
        self.default_decimal = "," if self._delimiter == ";" else "."
        reader = csv.reader(first_lines, delimiter=self._delimiter, skipinitialspace=self._delimiter != " ")
        rows, end_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
        header_index = find_header_index(rows, options.matcher)
        self.headers = rows[header_index] if get_nonblank_cells(rows[header_index]) else []
        self._header_end_line = end_lines[header_index]
        self._title_row_count = count_title_rows(self.name, rows[:header_index], self.headers)
        min_field_count = max(
            (index + 1 for index, header in enumerate(self.headers) if header.strip()), default=0
        )
        self._layout = CsvLayout(self._delimiter, len(self.headers), min_field_count)
        start = end_lines[header_index - 1] if header_index else 0
        self._check_quotes(first_lines[start : self._header_end_line], self.headers, start + 1)

    def iter_batches(self, column_indices: Sequence[int], batch_size: int) -> Generator[RawBatch]:
        def parse_with_arrow(block: _Block) -> tuple[_Block, tuple[RawBatch, int] | None]:
            return block, parse_block(block.data, self._layout, column_indices)

        line_number, remainder = self._header_end_line + 1, ""
        with closing(map_in_threads(parse_with_arrow, self._iter_blocks())) as parsed_blocks:
            for block, parsed in parsed_blocks:
                if parsed and not remainder:
                    batch, line_count = parsed
                    batch = replace(batch, row_numbers=batch.row_numbers + line_number)
                else:
                    text = remainder + block.data.decode()
                    batch, remainder = self._parse_with_csv_module(text, column_indices, line_number)
                    line_count = text.count("\n") - remainder.count("\n")
                line_number += line_count
                if len(remainder) > (0 if block.is_last else MAX_LINE_LENGTH):
                    raise self._make_quote_error(line_number)
                yield replace(batch, non_data_row_count=block.non_data_row_count)

    def _iter_blocks(self) -> Generator[_Block]:
        """Yield the text between the header and the footer."""
        non_data_row_count = self._title_row_count
        with closing(iter_text_blocks(self._file, self._encoding)) as blocks:
            first_block = next(blocks).split(b"\n", self._header_end_line)[-1]
            for data, is_last in align_blocks(chain([first_block], blocks)):
                if is_last:
                    text, footer_row_count = self._strip_footer(data.decode())
                    data, non_data_row_count = text.encode(), non_data_row_count + footer_row_count
                yield _Block(data, non_data_row_count, is_last)
                non_data_row_count = 0

    def _strip_footer(self, block: str) -> tuple[str, int]:
        """Return `block` without its footer, and the number of lines removed."""
        last_lines = block.rstrip(f"\n {self._delimiter}").rsplit("\n", FOOTER_SEARCH_ROWS)[1:]
        # A line with an odd number of quotes may be the end of a multiline field.
        last_lines = list(takewhile(lambda line: line.count('"') % 2 == 0, reversed(last_lines)))[::-1]
        footer_index = find_footer_index([split_fields(line, self._delimiter) for line in last_lines])
        footer_lines = last_lines[footer_index:]
        if not footer_lines:
            return block, 0
        footer_offset = block.rindex("\n" + "\n".join(footer_lines)) + 1
        return block[:footer_offset], block.count("\n", footer_offset)

    def _parse_with_csv_module(
        self, block: str, column_indices: Sequence[int], first_line: int
    ) -> tuple[RawBatch, str]:
        """Return the complete rows of `block`, and the text of a last row that has an unclosed quote."""
        lines = list(io.StringIO(block))
        # A row with an unclosed quote is detected by its consuming the sentinel line.
        reader = csv.reader(
            [*lines, "\n"], delimiter=self._delimiter, skipinitialspace=self._delimiter != " "
        )
        field_count, start = len(self.headers), 0
        fields: list[str] = []
        line_numbers, malformed_lines = [], []
        for row in reader:
            end = reader.line_num
            if end > len(lines):
                break
            if end - start > 1:
                self._check_quotes(lines[start:end], row, first_line + start)
            if len(row) != field_count:
                is_valid = len(row) >= self._layout.min_field_count and not get_nonblank_cells(
                    row[field_count:]
                )
                can_resize = is_valid or not get_nonblank_cells(row)
                row = (row + [""] * field_count)[:field_count] if can_resize else []
            if row:
                fields += row
                line_numbers.append(first_line + start)
            else:
                malformed_lines.append(first_line + start)
            start = end
        columns = [pa.array(fields[index::field_count], pa.string()) for index in column_indices]
        batch = RawBatch(columns, np.array(line_numbers, np.int64), malformed_lines=malformed_lines)
        return batch, "".join(lines[start:])

    def _check_quotes(self, lines: Sequence[str], row: Sequence[str], line_number: int) -> None:
        """Raise if `row` spans several `lines` through invalid quoting, or has a field made of other rows."""
        if len(lines) < 2:
            return
        try:
            next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._make_quote_error(line_number) from None
        if has_embedded_rows(row, self._delimiter):
            raise self._make_quote_error(line_number)

    def _make_quote_error(self, line_number: int) -> AuditError:
        return AuditError(
            f"{self.name}, line {line_number:,}: a quotation mark opens a field and is not properly closed. "
            "The file is truncated, or the following rows would be lost. Close or remove the quotation "
            "mark, or export the file again."
        )
