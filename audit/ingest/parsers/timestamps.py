"""Timestamp parsing. An invalid or ambiguous value becomes NO_TIME and is never guessed."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy import pandas as pd

from audit.arrays import BoolArray, FloatArray
from audit.ingest.parsers.strings import NULL_STRING, ColumnScan, match_regex, strip_whitespace, to_mask
from audit.ingest.tables import NO_TIME

_MICROSECONDS_PER_DAY = 86_400_000_000
# The Excel serial date of 1970-01-01.
_EXCEL_UNIX_EPOCH = 25_569
_NUMERIC_DATE_PATTERN = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b,?"
_DAY_OVER_12_PATTERN = r"(1[3-9]|2\d|3[01])"
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class TimestampParser:
    """Parses one column. `scan_column` is called at most once, to infer the order of day and month."""

    def __init__(self, scan_column: ColumnScan) -> None:
        self._scan_column = scan_column

    def parse_column(self, column: pa.Array) -> tuple[NDArray[np.int64], BoolArray]:
        """Return microseconds since the Unix epoch, and a mask of the non-blank cells that did not parse."""
        if pa.types.is_timestamp(column.type):
            return _to_microseconds(column), np.zeros(len(column), bool)
        # Times are mostly distinct, so encoding them would take longer than a cast.
        if (
            pa.types.is_string(column.type)
            and (timestamps := _try_cast(strip_whitespace(column))) is not None
        ):
            return timestamps, np.zeros(len(column), bool)
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        strings, codes = strip_whitespace(encoded.dictionary.cast(pa.string())), encoded.indices.to_numpy()
        timestamps = self._parse_strings(strings)
        is_invalid = (timestamps == NO_TIME) & to_mask(strings.is_valid())
        return timestamps[codes], is_invalid[codes]

    def _parse_strings(self, strings: pa.Array) -> NDArray[np.int64]:
        timestamps = _parse_iso(self._convert_to_iso(strings))
        is_numeric = match_regex(strings, r"^\d+([.,]\d+)?(e\+\d+)?$") & (timestamps == NO_TIME)
        numbers = pc.replace_substring(strings.filter(is_numeric), ",", ".").cast(pa.float64())
        timestamps[is_numeric] = _parse_epoch_offsets(numbers.to_numpy(zero_copy_only=False))
        return timestamps

    def _convert_to_iso(self, strings: pa.Array) -> pa.Array:
        """Rewrite dates in year-month-day order, with null where that is not possible."""
        # A rewritten date is prefixed with "@", which distinguishes a two-digit year from the day of a
        # date whose order is unknown.
        replacements = [(r"^((?:19|20)\d\d)(\d\d)(\d\d)(T|$)", r"@\1-\2-\3\4"), (r"(?i) ?(utc|gmt)$", "Z")]
        if match_regex(strings, _NUMERIC_DATE_PATTERN).any() and self._date_replacement:
            replacements.append((_NUMERIC_DATE_PATTERN, self._date_replacement))
        if match_regex(strings, "(?i)" + "|".join(_MONTH_NAMES)).any():
            for month, name in enumerate(_MONTH_NAMES, 1):
                day_first = rf"(?i)^(\d\d?)(?:st|nd|rd|th)?[- ]{name}[a-z]*[-., ]+(\d{{4}}|\d\d)\b,?"
                month_first = rf"(?i)^{name}[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{{4}}),?"
                replacements += [(pattern, rf"@\2-{month}-\1") for pattern in (day_first, month_first)]
        # Two-digit years are 1969 to 2068, as in POSIX.
        replacements += [(r"^@(69|[7-9]\d)-", r"19\1-"), (r"^@(\d\d)-", r"20\1-")]
        replacements += [("^@", ""), (r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-")]
        for pattern, replacement in replacements:
            if match_regex(strings, pattern).any():
                strings = pc.replace_substring_regex(strings, pattern, replacement)
        return pc.if_else(match_regex(strings, r"^\d{4}-\d\d?-\d"), strings, NULL_STRING)

    @cached_property
    def _date_replacement(self) -> str | None:
        """The replacement for `_NUMERIC_DATE_PATTERN`, if the column has evidence of exactly one order."""
        evidence_patterns = {
            r"@\3-\2-\1": rf"^{_DAY_OVER_12_PATTERN}[-/.]\d\d?[-/.]\d|^\d\d?\.\d\d?\.\d{{4}}",
            r"@\3-\1-\2": rf"^\d\d?[-/.]{_DAY_OVER_12_PATTERN}[-/.]\d",
        }
        replacements = set()
        for column in self._scan_column():
            strings = strip_whitespace(column.unique().cast(pa.string()))
            for replacement, pattern in evidence_patterns.items():
                if match_regex(strings, pattern).any():
                    replacements.add(replacement)
        return replacements.pop() if len(replacements) == 1 else None


def _try_cast(strings: pa.Array) -> NDArray[np.int64] | None:
    """Return microseconds if all of `strings` are ISO 8601, either all with a time zone or all without."""
    for time_zone in (None, "UTC"):
        timestamp_type = pa.timestamp("us", time_zone)
        with suppress(pa.ArrowInvalid):
            strings[:100].cast(timestamp_type)  # A failing cast is slow, so try a sample first.
            return _to_microseconds(strings.cast(timestamp_type))
    return None


def _to_microseconds(timestamps: pa.Array) -> NDArray[np.int64]:
    microseconds = timestamps.cast(pa.timestamp("us", timestamps.type.tz), safe=False).cast(pa.int64())
    return np.asarray(microseconds.fill_null(NO_TIME), np.int64)


def _parse_iso(strings: pa.Array) -> NDArray[np.int64]:
    """Parse ISO 8601 strings, with an optional AM or PM suffix."""
    is_afternoon = match_regex(strings, r"(?i)[ T](0?[1-9]|1[01])(:[\d:.,]*)?\s?pm$")
    is_midnight_hour = match_regex(strings, r"(?i)[ T]12(:[\d:.,]*)?\s?am$")
    strings = pc.replace_substring_regex(strings, r"(?i)([ T]\d\d?(:[\d:.,]*)?)\s?[ap]m$", r"\1")
    parsed = pd.to_datetime(strings.to_pandas(), format="ISO8601", errors="coerce", utc=True)
    timestamps = _to_microseconds(pa.array(parsed))
    offsets = (is_afternoon.astype(np.int64) - is_midnight_hour) * (_MICROSECONDS_PER_DAY // 2)
    return np.where(timestamps == NO_TIME, NO_TIME, timestamps + offsets)


def _parse_epoch_offsets(numbers: FloatArray) -> NDArray[np.int64]:
    """Parse Excel serial dates, and Unix times in s, ms, µs or ns. Their ranges do not overlap."""
    timestamps = np.full(len(numbers), NO_TIME)
    is_serial_date = (numbers > _EXCEL_UNIX_EPOCH) & (numbers < 80_000)
    days = numbers[is_serial_date] - _EXCEL_UNIX_EPOCH
    timestamps[is_serial_date] = np.round(days * (_MICROSECONDS_PER_DAY / 1000)) * 1000
    for units_per_second in (1, 1e3, 1e6, 1e9):
        is_in_range = (numbers >= 5e8 * units_per_second) & (numbers < 5e9 * units_per_second)
        timestamps[is_in_range] = np.round(numbers[is_in_range] * (1e6 / units_per_second))
    return timestamps
