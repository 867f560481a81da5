"""`ParsedBatch`, the form in which rows pass through validation and encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import BoolArray
from audit.config.columns import ColumnSpec
from audit.ingest.parsers.strings import DictionaryColumn, combine_chunks, to_dictionary_column
from audit.ingest.readers.base import RawBatch
from audit.ingest.redaction import call_with_redacted_errors
from audit.ingest.source import Partition


@dataclass(frozen=True)
class ParsedBatch:
    """Rows with columns keyed by canonical name."""

    record_numbers: NDArray[np.int64]  # Row numbers that continue across partitions.
    text_columns: dict[str, DictionaryColumn]
    value_columns: dict[str, Any]  # Arrow arrays, replaced by NumPy arrays as they are parsed.
    unused_columns: dict[str, DictionaryColumn] = field(default_factory=dict)  # For `ColumnInspector`.

    def __len__(self) -> int:
        return len(self.record_numbers)

    @property
    def weights(self) -> NDArray[np.int64] | None:
        """The people that each row stands for, or None if no `count` column has been parsed."""
        return self.value_columns.get("weight")

    def with_values(self, **columns: Any) -> ParsedBatch:
        return replace(self, value_columns=self.value_columns | columns)

    def drop_rows(self, is_dropped: BoolArray) -> ParsedBatch:
        if not is_dropped.any():
            return self
        is_retained = ~is_dropped
        return ParsedBatch(
            self.record_numbers[is_retained],
            {name: column[is_retained] for name, column in self.text_columns.items()},
            {
                name: column[is_retained] if isinstance(column, np.ndarray) else column.filter(is_retained)
                for name, column in self.value_columns.items()
            },
            {name: column[is_retained] for name, column in self.unused_columns.items()},
        )


def parse_batch(
    raw_batch: RawBatch, specs: Sequence[ColumnSpec], partition: Partition, record_offset: int = 0
) -> ParsedBatch:
    """Convert the columns of `raw_batch`, which `specs` describe, and add `record_offset` to row numbers."""
    text_columns, value_columns = {}, {}
    for spec, column in zip(specs, raw_batch.columns, strict=True):
        format_error = partial(_format_type_error, partition, spec.name)
        if spec.is_text:
            convert_text = partial(to_dictionary_column, column)
            text_columns[spec.name] = call_with_redacted_errors(convert_text, format_error)
        else:
            convert_values = partial(_to_value_array, column)
            value_columns[spec.name] = call_with_redacted_errors(convert_values, format_error)
    record_numbers = raw_batch.row_numbers + record_offset if record_offset else raw_batch.row_numbers
    return ParsedBatch(record_numbers, text_columns, value_columns)


def _format_type_error(partition: Partition, name: str, _error: Exception) -> str:
    return f"{partition.reader.name}, column '{partition.get_header(name)}': expected numbers or UTF-8 text."


def _to_value_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return `column` as numbers or timestamps if it has such a type, otherwise as strings."""
    column = combine_chunks(column)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_boolean(column.type):
        return column.cast(pa.int8())
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())
    type_checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_timestamp)
    return column if any(is_type(column.type) for is_type in type_checks) else column.cast(pa.string())
