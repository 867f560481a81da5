"""Conversion of a column of any type to normalized strings. Only distinct values are processed."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import default_rng
from numpy.typing import NDArray

from audit.arrays import BoolArray, IntArray, KeyArray, NumericArray, sum_weights_by_index
from audit.ingest.parsers.string_buffers import contains_any_byte, hash_strings, is_ascii, is_stripped

# Returns all batches of one column, from its first row.
type ColumnScan = Callable[[], Iterable[pa.Array]]

NULL_STRING = pa.scalar(None, pa.string())
_WHITESPACE = " \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
# Patterns and replacements that undo spreadsheet artifacts: ="007", 123.0 and non-breaking spaces.
_SPREADSHEET_REPLACEMENTS = (
    (r'^="(.*)"$', r"\1"),
    (r"^(-?\d+)(?:[.,]00?|\.0000+)$", r"\1"),
    ("[\u00a0\u202f]", " "),
)
_THREE_DECIMALS_PATTERN = r"^(-?[1-9]\d{0,2}\.\d{3})$"
_STRING_TYPES = (pa.string(), pa.large_string())
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
# By float bit width, the bound below which integers are exact. Spreadsheets keep only 15 digits.
_EXACT_INTEGER_LIMITS = {16: 2**11, 32: 2**24, 64: 10**15}
# With fewer rows than this for each distinct value, encoding a column costs more than it saves.
_MIN_ROWS_PER_VALUE = 16
_CARDINALITY_SAMPLE_SIZE = 2048
_FIRST_ROW_COUNT = 1024


@dataclass(frozen=True)
class DictionaryColumn:
    """Row i has the value `dictionary[codes[i]]`. Blanks are null. Entries may be repeated or unused."""

    dictionary: pa.Array
    codes: NDArray[np.int32]
    is_compact: bool = False  # Whether every entry is used, and they are in order of first occurrence.

    def __getitem__(self, is_selected: BoolArray) -> DictionaryColumn:
        return DictionaryColumn(self.dictionary, self.codes[is_selected])

    @cached_property
    def keys(self) -> KeyArray:
        """The hash of each dictionary entry."""
        return hash_strings(self.dictionary)

    def take_by_code(self, entry_values: NumericArray) -> NumericArray:
        """Expand `entry_values`, which has one element per dictionary entry, to one element per row."""
        return entry_values.copy() if self._has_entry_per_row else entry_values.take(self.codes)

    def count_rows(self, weights: IntArray | None) -> IntArray:
        """Return the number of rows of each dictionary entry, or the sum of their `weights`."""
        codes, entry_count = self.codes, len(self.dictionary)
        if self._has_entry_per_row:
            return np.ones(entry_count, np.int64) if weights is None else weights
        if weights is None and (codes[1:] >= codes[:-1]).all():  # `bincount` is slow on runs.
            return np.diff(codes.searchsorted(np.arange(entry_count + 1, dtype=codes.dtype)))
        return sum_weights_by_index(codes, weights, entry_count)

    def expand_mask(self, entry_mask: pa.Array | BoolArray) -> BoolArray:
        """Expand a boolean array over the dictionary entries to a mask over the rows."""
        is_match = entry_mask if isinstance(entry_mask, np.ndarray) else to_mask(entry_mask)
        return self.take_by_code(is_match) if is_match.any() else np.zeros(len(self.codes), bool)

    def is_blank(self) -> BoolArray:
        return self.expand_mask(self.dictionary.is_null())

    def find_used_entries(self) -> BoolArray:
        is_used = np.full(len(self.dictionary), self.is_compact)
        is_used[self.codes[:_FIRST_ROW_COUNT]] = True
        # The first rows usually have every entry of a small dictionary.
        return is_used if is_used.all() else self.count_rows(None) > 0

    def drop_unused_entries(self) -> DictionaryColumn:
        is_used = self.find_used_entries()
        if is_used.all():
            return self
        new_codes = np.cumsum(is_used, dtype=np.int32) - 1
        return DictionaryColumn(self.dictionary.filter(is_used), self.take_by_code(new_codes))

    @property
    def _has_entry_per_row(self) -> bool:
        return self.is_compact and len(self.dictionary) == len(self.codes)


def to_mask(booleans: pa.Array) -> BoolArray:
    """Convert an Arrow boolean array to NumPy, with False for null."""
    booleans = combine_chunks(booleans)
    # Converting bits to bytes is slow, and most masks are constant.
    if booleans.true_count in (0, len(booleans)):
        return np.full(len(booleans), booleans.true_count > 0)
    return np.asarray(booleans.fill_null(False), bool)


def match_regex(strings: pa.Array, pattern: str) -> BoolArray:
    return to_mask(pc.match_substring_regex(strings, pattern))


def combine_chunks(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def strip_whitespace(strings: pa.Array) -> pa.Array:
    """Strip leading and trailing whitespace, and replace empty strings with null."""
    if strings.type == pa.string() and is_stripped(strings):
        return strings
    strings = pc.utf8_trim(strings, _WHITESPACE)
    return pc.if_else(pc.equal(strings, ""), NULL_STRING, strings)


def to_dictionary_column(column: pa.Array | pa.ChunkedArray) -> DictionaryColumn:
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.array(map(format_cell, column.to_pylist()), pa.string())
    elif pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if _has_many_values(column):
        strings = normalize_strings(_cast_to_strings(combine_chunks(column)))
        return DictionaryColumn(strings, np.arange(len(strings), dtype=np.int32), is_compact=True)
    encoded = combine_chunks(pc.dictionary_encode(column))
    dictionary, codes = _cast_to_strings(encoded.dictionary), encoded.indices.cast(pa.int32())
    is_compact = not (pa.types.is_dictionary(column.type) or codes.null_count)
    if codes.null_count:
        codes = codes.fill_null(len(dictionary))
        dictionary = pa.concat_arrays([dictionary, pa.nulls(1, pa.string())])
    result = DictionaryColumn(dictionary, codes.to_numpy())
    if len(dictionary) > len(codes):
        result = result.drop_unused_entries()
    return DictionaryColumn(normalize_strings(result.dictionary), result.codes, is_compact)


def normalize_strings(strings: pa.Array) -> pa.Array:
    """Strip whitespace, apply NFKC and undo spreadsheet artifacts."""
    strings = strip_whitespace(strings)
    has_only_ascii = is_ascii(strings)
    if not has_only_ascii:
        strings = pc.utf8_normalize(strings, "NFKC")
    if not has_only_ascii or contains_any_byte(strings, b'.,"'):
        for pattern, replacement in _SPREADSHEET_REPLACEMENTS:
            if match_regex(strings, pattern).any():
                strings = strip_whitespace(pc.replace_substring_regex(strings, pattern, replacement))
    return strings


def _has_many_values(column: pa.Array | pa.ChunkedArray) -> bool:
    """Estimate the cardinality of a column of strings from the repeated values in a sample."""
    if len(column) < _MIN_ROWS_PER_VALUE * _CARDINALITY_SAMPLE_SIZE or column.type not in _STRING_TYPES:
        return False
    row_index = default_rng(0).choice(len(column), _CARDINALITY_SAMPLE_SIZE, replace=False)
    # `take` would concatenate the chunks of a chunked array.
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    bounds = pairwise(accumulate(map(len, chunks), initial=0))
    sample = pa.chunked_array(
        chunk.take(row_index[(row_index >= start) & (row_index < stop)] - start)
        for chunk, (start, stop) in zip(chunks, bounds, strict=True)
    )
    # A sample of s rows from d equally frequent values has about s² / 2d repeats.
    repeat_count = len(sample) - len(sample.unique())
    return 2 * repeat_count * len(column) < _MIN_ROWS_PER_VALUE * len(sample) ** 2


def _cast_to_strings(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return _format_floats(values)
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_decimal(values.type):
        pattern = r"\.0+$|^(0)E-\d+$|(\.\d*[1-9])0+$"
        return pad_three_decimals(pc.replace_substring_regex(values.cast(pa.string()), pattern, r"\1\2"))
    strings = values.cast(pa.string())
    if not is_ascii(strings):
        strings.validate(full=True)
    return strings


def _format_floats(values: pa.Array) -> pa.Array:
    """Format exact integers as digits. An inexact integer gets an exponent, which id validation rejects."""
    numbers = values.to_numpy(zero_copy_only=False)
    is_exact = np.abs(numbers) < _EXACT_INTEGER_LIMITS[values.type.bit_width]
    is_integer = is_exact & (numbers == np.floor(numbers))
    integer_strings = pa.array(np.where(is_integer, numbers, 0).astype(np.int64)).cast(pa.string())
    float_strings = pc.replace_substring_regex(values.cast(pa.string()), r"^(-?\d+)$", r"\1e+0")
    float_strings = pad_three_decimals(float_strings)
    return pc.if_else(np.isnan(numbers), NULL_STRING, pc.if_else(is_integer, integer_strings, float_strings))


def pad_three_decimals(numbers: pa.Array) -> pa.Array:
    """Add a fourth decimal, which prevents 1.234 from being parsed as 1234."""
    return pc.replace_substring_regex(numbers, _THREE_DECIMALS_PATTERN, r"\10")


def format_binary_values(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Format a binary column as `format_cell` does. Return a column of any other type unchanged."""
    value_type = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not pa.types.is_fixed_size_binary(value_type) and value_type not in _BINARY_TYPES:
        return column
    encoded = combine_chunks(pc.dictionary_encode(column))
    strings = pa.array(map(format_cell, encoded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(encoded.indices, strings)


def format_cell(cell: object) -> str | None:
    """Format one Python value. Numbers follow the same rules as in `_cast_to_strings`."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < _EXACT_INTEGER_LIMITS[64] else f"{cell:.16e}"
    if isinstance(cell, float | np.floating | Decimal):
        text = f"{cell:f}" if isinstance(cell, Decimal) else str(cell)
        if isinstance(cell, Decimal) and "." in text:
            text = text.rstrip("0").removesuffix(".")
        return f"{text}0" if text[-4:-3] == "." and re.match(_THREE_DECIMALS_PATTERN, text) else text
    if isinstance(cell, bytes | bytearray | memoryview):
        return _format_bytes(bytes(cell))
    return None if cell is None else str(cell)


def _format_bytes(data: bytes) -> str:
    """Return printable UTF-8 as text, any other 16 bytes as a UUID, and the rest in hexadecimal."""
    text = data.decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return str(UUID(bytes=data)) if len(data) == 16 else data.hex()


def to_arrow_array(cells: Collection[object]) -> pa.Array:
    """Convert Python values to an array of their common primitive type, or to strings if there is none."""
    cell_types = set(map(type, cells)) - {type(None)}
    if cell_types in ({str}, {float}, {bool}, {int}, {np.float32}, {bytes}):
        with suppress(OverflowError, UnicodeError):
            return combine_chunks(pa.array(cells))
    strings = [format_cell(cell) for cell in cells]
    try:
        return combine_chunks(pa.array(strings, pa.string()))
    except UnicodeError:  # JSON can escape an unpaired surrogate, which UTF-8 cannot encode.
        return pa.array([text and text.encode(errors="backslashreplace") for text in strings], pa.string())
