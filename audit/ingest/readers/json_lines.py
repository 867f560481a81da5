"""The reader for JSON Lines: one object per line, in which any key may be absent."""

import json
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.json

from audit.errors import AuditError
from audit.ingest.files import InputFile
from audit.ingest.readers.base import RawBatch, ReaderOptions, make_row_numbers
from audit.ingest.readers.nested import NestedTableReader, SourceColumn, to_nested_array
from audit.ingest.readers.text_blocks import iter_text_blocks

type _Columns = dict[SourceColumn, pa.Array]


class JsonLinesReader(NestedTableReader):
    row_unit = "line"

    def __init__(self, file: InputFile, options: ReaderOptions) -> None:
        self.name, self._file, self._encoding = file.name, file, options.encoding
        # Writers omit null values, so a key may first occur on the last line.
        super().__init__(item for arrays, _, _ in self._parse_blocks() for item in arrays.items())

    def iter_source_batches(self, columns: Sequence[SourceColumn], batch_size: int) -> Generator[RawBatch]:
        for arrays, first_line, line_count in self._parse_blocks():
            selected = [arrays.get(column, pa.nulls(line_count)) for column in columns]
            yield RawBatch(selected, make_row_numbers(first_line, line_count))

    def _parse_blocks(self) -> Iterator[tuple[_Columns, int, int]]:
        """Yield the columns, first line number and line count of each block."""
        first_line = 1
        for block in iter_text_blocks(self._file, self._encoding):
            line_count = block.count(b"\n")
            columns = _parse_with_arrow(block, line_count)
            yield columns or self._parse_with_json_module(block.decode(), first_line), first_line, line_count
            first_line += line_count

    def _parse_with_json_module(self, block: str, first_line: int) -> _Columns:
        """Unlike Arrow, accept empty lines and keys of mixed type, and report the line of an error."""
        rows: list[dict[str, Any]] = []
        for line_number, line in enumerate(block.split("\n")[:-1], first_line):
            try:
                row = json.loads(line.strip() or "{}")
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise AuditError(
                    f"{self.name}, line {line_number:,}: expected one complete JSON object. The file is "
                    "truncated, corrupt, or neither JSON Lines nor one array of objects."
                )
            rows.append(row)
        return convert_objects(rows)


def convert_objects(objects: Sequence[dict[str, Any]]) -> _Columns:
    keys = {key: None for fields in objects for key in fields}
    return {SourceColumn(key): to_nested_array([fields.get(key) for fields in objects]) for key in keys}


def _parse_with_arrow(data: bytes, line_count: int) -> _Columns | None:
    """Return the columns of `data`, or None unless Arrow parses each line as one row."""

    def read_table(schema: pa.Schema | None) -> pa.Table:
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        return pyarrow.json.read_json(
            pa.BufferReader(data), options, pyarrow.json.ParseOptions(explicit_schema=schema)
        )

    if not data.startswith(b"{") or data.count(b"\n{") != line_count - 1:
        return None
    try:
        table = read_table(None)
        # A string that resembles a date may be an id, so it must not be converted.
        schema = pa.schema(map(_replace_timestamp_types, table.schema))
        if schema != table.schema:
            table = read_table(schema)
        table.validate()
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None
    columns = dict(zip(map(SourceColumn, table.column_names), table.columns, strict=True))
    return columns if len(table) == line_count else None


def _replace_timestamp_types(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_replace_timestamp_types, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_replace_timestamp_types(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field
