"""Detection of spreadsheet errors such as #REF!, in a workbook or in any format exported from one."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import BoolArray
from audit.config.columns import ValueType
from audit.ingest.parsers.string_buffers import contains_any_byte
from audit.ingest.parsers.strings import NULL_STRING, DictionaryColumn, match_regex

# The value that the workbook reader gives a formula whose result is not stored in the file.
UNCALCULATED_FORMULA = "#UNCALCULATED!"
UNCALCULATED_FORMULA_MESSAGE = (
    "the cell has a formula whose result is not stored in the file. Open the workbook in Excel, "
    "recalculate it and save it, or export values instead of formulas."
)
_ERROR_MESSAGE = (
    "the cell has a spreadsheet error, such as #REF!, instead of a value. Correct the formula, or "
    "leave the cell empty if the value is unknown."
)
# #N/A and its translations: a lookup found no record, so the value is missing.
_NOT_AVAILABLE_PATTERN = r"^\s*#(N/A|NV|N/D|N/B|N\.A\.|SAKNAS!|I/T|PUUTTUU!|Н/Д)\s*$"  # noqa: RUF001
# Any other error, in any language: #REF!, #DIV/0!, #NAME?, #¡VALOR!. Also a cell too narrow to display.
_ERROR_PATTERN = r"(^|; )\s*(#[¡¿]?\p{Lu}[\p{Lu}\d/_.]+[!?]|#GETTING_DATA|#{4,})\s*($|;)"


def clear_missing_cells(column: pa.Array | pa.ChunkedArray, value_type: ValueType) -> pa.Array:
    """Replace #N/A with null in a column of categories."""
    if not _is_categorical(value_type) or not _has_number_sign(column):
        return column
    strings = column.cast(pa.string())
    return pc.if_else(pc.match_substring_regex(strings, _NOT_AVAILABLE_PATTERN), NULL_STRING, strings)


def is_error_cell(column: DictionaryColumn) -> BoolArray:
    """Return the mask of the rows that hold any error, #N/A and an uncalculated formula included."""
    return _match_cells(column, f"{_ERROR_PATTERN}|{_NOT_AVAILABLE_PATTERN}")


def iter_cell_errors(
    column: DictionaryColumn | pa.Array, value_type: ValueType
) -> Iterator[tuple[str, BoolArray]]:
    """Yield the description and row mask of each kind of error that the column's parser would not name."""
    is_uncalculated = _match_cells(column, f"^{UNCALCULATED_FORMULA}$")
    yield UNCALCULATED_FORMULA_MESSAGE, is_uncalculated
    if _is_categorical(value_type):
        yield _ERROR_MESSAGE, _match_cells(column, _ERROR_PATTERN) & ~is_uncalculated


def _match_cells(column: DictionaryColumn | pa.Array, pattern: str) -> BoolArray:
    if isinstance(column, DictionaryColumn):
        return column.expand_mask(_match_cells(column.dictionary, pattern))
    return match_regex(column, pattern) if _has_number_sign(column) else np.zeros(len(column), bool)


def _is_categorical(value_type: ValueType) -> bool:
    """Return whether any text is valid. The parsers of the other types report errors themselves."""
    return value_type in (ValueType.TEXT, ValueType.INFERRED)


def _has_number_sign(column: pa.Array | pa.ChunkedArray) -> bool:
    """Search the raw bytes for a number sign, which lets most columns skip the regular expressions."""
    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
        is_text = values.type in (pa.string(), pa.large_string(), pa.string_view())
        if is_text and contains_any_byte(values.cast(pa.string()), b"#"):
            return True
    return False
