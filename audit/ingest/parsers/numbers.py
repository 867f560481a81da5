"""Parsing of numbers with a decimal point or comma, thousands separators and percent signs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import BoolArray, FloatArray
from audit.ingest.parsers.string_buffers import has_empty_value
from audit.ingest.parsers.strings import NULL_STRING, ColumnScan, match_regex, strip_whitespace, to_mask

# The thousands separators allowed with each decimal separator.
_THOUSANDS_SEPARATORS = {".": ", '’", ",": ". '’"}
# A number has one kind of thousands separator, and none if it has an exponent.
_NUMBER_PATTERNS = {
    decimal: rf"^[-+]?((\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+| ?%)?|[1-9]\d{{0,2}}("
    + "|".join(rf"([{separator}]\d{{3}})+" for separator in thousands)
    + rf")([{decimal}]\d*)?( ?%)?)$"
    for decimal, thousands in _THOUSANDS_SEPARATORS.items()
}
_AMBIGUOUS_PATTERN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}( ?%)?$"
_SAMPLE_SIZE = 1000

AMBIGUOUS_NUMBER_MESSAGE = (
    "the separator in a number such as 1,234 or 1.234 may be a decimal or a thousands separator, and the "
    """other values in the column do not determine which. Set decimal = "." or decimal = ","."""
)


@dataclass(frozen=True)
class ParsedNumbers:
    values: FloatArray  # Not finite where the cell is blank, invalid or ambiguous.
    is_invalid: BoolArray
    is_ambiguous: BoolArray
    is_percent: BoolArray


class NumberParser:
    """Parses one column. The decimal separator of an ambiguous value is inferred from the other values.

    Args:
        decimal: The configured decimal separator, or None to infer it.
        default_decimal: The conventional decimal separator of the file format.
        scan_column: Called at most once, if the batches parsed so far do not determine the separator.
    """

    def __init__(self, decimal: str | None, default_decimal: str, scan_column: ColumnScan) -> None:
        self._decimal = decimal
        self._default_decimal = default_decimal
        self._scan_column = scan_column
        self._observed_decimals: set[str] = set()
        self._has_integers = False
        self._has_scanned = False

    def parse_column(self, column: pa.Array) -> ParsedNumbers:
        numbers = self._try_cast(column)
        if numbers is not None:
            values = numbers.to_numpy(zero_copy_only=False)
            is_invalid = ~np.isfinite(values) & to_mask(numbers.is_valid())
            all_false = np.zeros(len(column), bool)
            return ParsedNumbers(values, is_invalid, all_false, all_false)
        encoded = pc.dictionary_encode(column.cast(pa.string()), null_encoding="encode")
        strings, codes = _normalize_symbols(encoded.dictionary), encoded.indices.to_numpy()
        is_valid_with_point, is_valid_with_comma, has_two_values = self._record_separators(strings)
        decimal = self._infer_decimal(strings.filter(has_two_values)) if has_two_values.any() else "."
        is_ambiguous = has_two_values & (decimal is None)
        has_decimal_comma = is_valid_with_comma & (~is_valid_with_point | (has_two_values & (decimal == ",")))
        literals = pc.if_else(
            has_decimal_comma,
            pc.replace_substring(pc.replace_substring(strings, ".", ""), ",", "."),
            pc.replace_substring(strings, ",", ""),
        )
        for separator in " '’":
            literals = pc.replace_substring(literals, separator, "")
        is_number = (is_valid_with_point | is_valid_with_comma) & ~is_ambiguous
        # With an exponent, 87% parses to exactly the same float as 0.87; a division might not.
        literals = pc.if_else(is_number, pc.replace_substring(literals, "%", "e-2"), NULL_STRING)
        values = literals.cast(pa.float64()).to_numpy(zero_copy_only=False)
        is_invalid = ~np.isfinite(values) & to_mask(strings.is_valid()) & ~is_ambiguous
        is_percent = to_mask(pc.ends_with(strings, "%")) & np.isfinite(values)
        return ParsedNumbers(values[codes], is_invalid[codes], is_ambiguous[codes], is_percent[codes])

    def _try_cast(self, column: pa.Array) -> pa.Array | None:
        """Return `column` as float64, or None unless a plain cast is certain to be correct."""
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return column.cast(pa.float64(), safe=False)
        if not pa.types.is_string(column.type):
            return None
        if not self._decimal and not self._observed_decimals:
            self._record_separators(_normalize_symbols(column[:_SAMPLE_SIZE]))
        has_decimal_point = self._decimal == "." if self._decimal else self._observed_decimals == {"."}
        if not has_decimal_point and pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if has_empty_value(column):
            column = pc.if_else(pc.equal(column, ""), NULL_STRING, column)
        try:
            column[:_SAMPLE_SIZE].cast(pa.float64())  # A failing cast is slow, so try a sample first.
            return column.cast(pa.float64())
        except pa.ArrowInvalid:
            return None

    def _record_separators(self, strings: pa.Array) -> tuple[BoolArray, BoolArray, BoolArray]:
        """Record the decimal separators that `strings` are evidence of.

        Returns three masks: valid with a decimal point, valid with a decimal comma, and valid with
        both but with different values.
        """
        is_valid_with_point = match_regex(strings, _NUMBER_PATTERNS["."])
        is_valid_with_comma = match_regex(strings, _NUMBER_PATTERNS[","])
        is_valid_with_both = is_valid_with_point & is_valid_with_comma
        has_two_values = is_valid_with_both.copy()
        has_two_values[is_valid_with_both] = match_regex(
            strings.filter(is_valid_with_both), _AMBIGUOUS_PATTERN
        )
        for decimal, is_valid in ((".", is_valid_with_point), (",", is_valid_with_comma)):
            if (is_valid & ~is_valid_with_both).any():
                self._observed_decimals.add(decimal)
        self._has_integers |= bool((is_valid_with_both & ~has_two_values).any())
        return is_valid_with_point, is_valid_with_comma, has_two_values

    def _infer_decimal(self, ambiguous_strings: pa.Array) -> str | None:
        """Return the decimal separator of `ambiguous_strings`, or None if it cannot be determined."""
        if self._decimal:
            return self._decimal
        if not self._observed_decimals and not self._has_scanned:
            self._has_scanned = True
            for column in self._scan_column():
                if pa.types.is_string(column.type):
                    self._record_separators(_normalize_symbols(column.unique()))
        if self._observed_decimals:
            return next(iter(self._observed_decimals)) if len(self._observed_decimals) == 1 else None
        # Next to 987, 1.234 may be 1234. If every value has three decimals, the default separator applies.
        separators = {
            separator
            for separator in ".,"
            if pc.any(pc.match_substring(ambiguous_strings, separator)).as_py()
        }
        if self._has_integers or separators not in ({"."}, {self._default_decimal}):
            return None
        return separators.pop()


def _normalize_symbols(strings: pa.Array) -> pa.Array:
    """Strip whitespace, and replace Unicode minus signs and spaces with their ASCII equivalents."""
    strings = strip_whitespace(strings)
    if not pc.all(pc.string_is_ascii(strings)).as_py():
        strings = pc.replace_substring_regex(strings, "^[−–]", "-")
        strings = pc.replace_substring_regex(strings, "[\u00a0\u2009\u202f]", " ")
    return strings
