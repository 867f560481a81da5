"""Maps names and ZIP codes to row indices of the Census tables, or to BLANK if they are unusable."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import FloatArray
from audit.demographics import census
from audit.demographics.record_codes import BLANK, CodeArray

# Letters that NFKD normalization does not decompose to A-Z.
_TRANSLITERATIONS = {
    "Ø": "O",
    "Ł": "L",
    "Đ": "D",
    "Ð": "D",
    "Æ": "AE",
    "Œ": "OE",
    "Þ": "TH",
    "ẞ": "SS",
    "ß": "SS",
}
_TRAILING_INITIALS_PATTERN = "( [A-Z])+$"
_LEADING_INITIALS_PATTERN = "^([A-Z]( |$))+"
# These are also standalone surnames with other distributions: Van is mostly Asian, Van der Berg is not.
_SURNAME_PARTICLES = (
    "AL BEN BIN DA DAS DE DEL DELA DELLA DEN DER DI DO DOS DU EL LA LAS LE LOS MAC MC SAN ST TEN TER VAN VON"
)
# The tables omit names that fewer than 100 people have.
_UNLISTED_NAME_COUNT = 50

_ZIP_PATTERN = r"^'?(?:(?P<zip>\d{3,5})(?:\.0+)?|(?P<zip_plus_4>\d{4,5})(?:\s*[-–]\s*|\s+)?\d{4}(?:\.0+)?)$"


def find_first_name_rows(names: pa.Array) -> CodeArray:
    """Return the index of each name in the first name table."""
    # Remove initials before concatenating words, or "John A." would match JOHNA.
    normalized_names = _remove_patterns(
        normalize_names(names), _TRAILING_INITIALS_PATTERN, _LEADING_INITIALS_PATTERN
    )
    return _find_name_rows(normalized_names, census.load_first_names(), stop_words=[])


def find_surname_rows(names: pa.Array) -> CodeArray:
    """Return the index of each name in the surname table."""
    # Retain a leading single letter, as in "O Brien".
    normalized_names = _remove_patterns(normalize_names(names), _TRAILING_INITIALS_PATTERN, "^[A-Z]$")
    return _find_name_rows(normalized_names, census.load_surnames(), stop_words=_SURNAME_PARTICLES.split())


def normalize_zip_codes(zip_codes: pa.Array) -> pa.Array:
    """Return the five digits of each ZIP or ZIP+4 code. Any other value is unchanged."""
    text = zip_codes.cast(pa.string())
    digits = pc.binary_join_element_wise(*pc.extract_regex(text, _ZIP_PATTERN).flatten(), "")
    # Spreadsheets drop leading zeros.
    return pc.coalesce(pc.utf8_lpad(digits, 5, "0"), text)


def find_zcta_rows(zip_codes: pa.Array) -> CodeArray:
    """Return the index of each ZIP in the ZCTA table, or BLANK if the ZCTA has no adult population."""
    table = census.load_zctas()
    row_index = _find_key_rows(normalize_zip_codes(zip_codes), table)
    return np.where(table.race_counts[row_index].any(axis=1), row_index, np.int32(BLANK))


def get_name_frequencies(names: pa.Array, table: census.CensusTable) -> FloatArray:
    """Return the number of people with each normalized name, or _UNLISTED_NAME_COUNT if it is unlisted."""
    counts: FloatArray = np.append(table.race_counts.sum(axis=1), _UNLISTED_NAME_COUNT)
    return counts[_find_key_rows(names, table)]


def normalize_names(names: pa.Array) -> pa.Array:
    """Reduce `names` to space-separated words of A-Z. A name in a non-Latin script becomes empty."""
    text = pc.utf8_upper(pc.utf8_normalize(names.cast(pa.string()).fill_null(""), "NFKD"))
    for letter, replacement in _TRANSLITERATIONS.items():
        text = pc.replace_substring(text, letter, replacement)
    # A value with a digit is an id or a hash, whose letter runs could match names.
    text = _remove_patterns(text, "(?s)^.*[0-9].*", r"[\p{Mn}\p{Lm}\p{Cf}'’‘`]")
    return pc.ascii_trim(pc.replace_substring_regex(text, "[^A-Z]+", " "), " ")


def _remove_patterns(text: pa.Array, *patterns: str) -> pa.Array:
    for pattern in patterns:
        text = pc.replace_substring_regex(text, pattern, "")
    return text


def _find_name_rows(names: pa.Array, table: census.CensusTable, stop_words: list[str]) -> CodeArray:
    """Return the row index of each normalized name in `table`, or BLANK for an empty name.

    The order of preference is: all words concatenated, the first word that is in `table` and not in
    `stop_words`, and the "ALL OTHER NAMES" row.
    """
    word_lists = pc.split_pattern(names, " ")
    words, name_index = pc.list_flatten(word_lists), pc.list_parent_indices(word_lists).to_numpy()
    key_rows = _find_key_rows(pa.concat_arrays([pc.replace_substring(names, " ", ""), words]), table)
    concatenated_rows, word_rows = key_rows[: len(names)], key_rows[len(names) :]

    is_stop_word = pc.is_in(words, pa.array(stop_words, pa.string())).to_numpy(zero_copy_only=False)
    is_match = ~is_stop_word & (word_rows != BLANK)
    matched_name_index, first_match_index = np.unique(name_index[is_match], return_index=True)
    row_index = np.where(
        pc.binary_length(names).to_numpy() > 0, np.int32(table.all_other_index), np.int32(BLANK)
    )
    row_index[matched_name_index] = word_rows[is_match][first_match_index]
    return np.where(concatenated_rows != BLANK, concatenated_rows, row_index)


def _find_key_rows(keys: pa.Array, table: census.CensusTable) -> CodeArray:
    row_index: CodeArray = pc.index_in(keys, table.keys).fill_null(BLANK).to_numpy()
    return row_index
