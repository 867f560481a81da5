"""Converts the name columns to Census table rows. Text is processed once per distinct value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import BoolArray, FloatArray
from audit.constants import MIN_GROUP_SIZE
from audit.demographics import census, lookup
from audit.demographics.name_roles import NameWords, WordRole
from audit.demographics.record_codes import (
    BLANK,
    CodeArray,
    find_candidates,
    get_column,
    map_dictionary,
    map_mask,
)
from audit.ingest.parsers.strings import match_regex
from audit.ingest.tables import CandidateAttributes

_CORRUPT = -3
_PLACEHOLDER = -4

_PRONOUN_PATTERN = "(s?he|hi[ms]|hers?|they|them|theirs?|[zx]e|[hz]ir|xem|[eé]l|ella)"
_ANNOTATION_PATTERN = (
    r"""\([^()]*\)|\[[^\[\]]*\]|\s["“][^"“”]*["”]|\s[|•].*|[®\x{2600}-\x{27BF}\x{FE0F}\x{1F000}-\x{1FAFF}]"""
    rf"|(?i:(^|[\s,;-]+)({_PRONOUN_PATTERN}(\s*/\s*{_PRONOUN_PATTERN})+|she her( hers)?|he him( his)?)\b)"
)
# Applied in this order to the names that are not just words of A-Z.
_CLEANUP_REPLACEMENTS = (
    # UTF-8 that was decoded as Windows-1252 has an upper-case lead byte, and sometimes a letter after it.
    (r"\p{Ll}[À-Þ]|Ã[^A-Z ,]|Ã[A-Z]\p{Ll}|[ÄÅ][Ÿ‘’“”–—\x{AD}]|ã\x{AD}", "\ufffd"),
    (_ANNOTATION_PATTERN, " "),
    (r"_(\p{Lu}\p{Ll})", r" \1"),
    (r"[\s\p{Z}]*[,;][\s\p{Z}]*", ", "),
    (r"[\s\p{Z}]+", " "),
    (r"^[ ,]+|[ ,]+$", ""),
)
_SYMBOL_PATTERN = r"""[^\pL\pM\pN\p{Cf} .,:/'’‘`\x{B4}"“”()\[\]\p{Pd}]"""
_MAX_NAME_LENGTH = 100

# "NA" and "NULL" are valid names.
_PLACEHOLDER_PATTERN = (
    r"(?i)^[\W_]*((name|gdpr)[\W_]+)?(N\W+A|unknown|none|missing|redacted|anonymous|anonymi[sz]ed|deleted|removed"
    r"|withheld|erased|purged|masked|confidential|gdpr|tbd|x{3,}|[fl]nu|(first|last|sur|full)[\W_]*name"
    r"|no[\W_]+name|not[\W_]+(provided|available|applicable|given|known|specified|disclosed))[\W_]*$"
)
_GENERIC_WORDS_PATTERN = (
    "test(er|ing)?|user|candidate|applicant|person|profile|record|first|last|name|sample|dummy|demo"
    "|deleted|removed|redacted|unknown|anonymous|anonymi[sz]ed|former"
)
# Patterns of a first name and a surname. Each can be a real name, so only a repeated pair is a placeholder.
_PLACEHOLDER_PAIRS = (("john|jon|jane|j", "doe"), (_GENERIC_WORDS_PATTERN, _GENERIC_WORDS_PATTERN))


@dataclass(frozen=True)
class RecordNames:
    """The arrays are indexed by record. The row of a corrupt or placeholder name is BLANK."""

    first_name_rows: CodeArray
    surname_rows: CodeArray
    is_corrupt: BoolArray
    is_placeholder: BoolArray


def read_names(candidates: CandidateAttributes) -> RecordNames:
    """Look up `first_name` and `last_name`. Where either is blank, use that part of `full_name`."""
    first_names, surnames = get_column(candidates, "first_name"), get_column(candidates, "last_name")
    full_names = candidates.columns.get("full_name")
    if full_names is not None and (first_names.null_count or surnames.null_count):
        given_parts, family_parts = split_full_names(full_names.dictionary)
        first_names = _fill_nulls(first_names, given_parts.dictionary_encode().take(full_names.indices))
        surnames = _fill_nulls(surnames, family_parts.dictionary_encode().take(full_names.indices))

    is_placeholder_pair = np.zeros(len(surnames), np.bool_)
    for first_name_pattern, surname_pattern in _PLACEHOLDER_PAIRS:
        is_match = _match_records(first_names, first_name_pattern) & _match_records(surnames, surname_pattern)
        if candidates.count_people(find_candidates(is_match, candidates)) >= MIN_GROUP_SIZE:
            is_placeholder_pair |= is_match
    codes = np.stack(
        [
            map_dictionary(first_names, encode_names(first_names.dictionary, lookup.find_first_name_rows)),
            map_dictionary(surnames, encode_names(surnames.dictionary, lookup.find_surname_rows)),
        ]
    )
    codes[:, is_placeholder_pair] = _PLACEHOLDER
    first_name_rows, surname_rows = np.maximum(codes, BLANK)
    return RecordNames(
        first_name_rows, surname_rows, (codes == _CORRUPT).any(axis=0), (codes == _PLACEHOLDER).any(axis=0)
    )


def encode_names(names: pa.Array, find_rows: Callable[[pa.Array], CodeArray]) -> CodeArray:
    """Return the table row of each first name or surname, or a negative code if it is unusable."""
    if not len(names):
        return np.empty(0, np.int32)
    # The text after a comma is a degree or a job title.
    cleaned_names = pc.replace_substring_regex(_clean_names(names), ",.*", "")
    words = NameWords.from_names(cleaned_names)
    codes = np.array(find_rows(words.join_words(words.assign_roles() != WordRole.OTHER)))
    codes[match_regex(cleaned_names, _SYMBOL_PATTERN)] = _CORRUPT
    codes[match_regex(names, _PLACEHOLDER_PATTERN)] = _PLACEHOLDER
    return codes


def split_full_names(names: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the first name and the surname of each of `names`, or empty strings."""
    cleaned_names = _clean_names(names)
    words = NameWords.from_names(cleaned_names)
    roles = words.assign_roles()
    is_initial = match_regex(words.words, r"^(\pL\.)*\pL?,?$")
    is_name_word = roles != WordRole.OTHER
    # In "Smith, John" the comma determines the order.
    has_comma = match_regex(words.join_words(is_name_word), ", ")
    if _is_family_first(words, is_name_word & ~is_initial & ~has_comma[words.name_index]):
        roles = words.assign_roles(is_family_first=True)
    is_placeholder = match_regex(names, _PLACEHOLDER_PATTERN)
    # A value with a digit is an id, such as "Candidate 123".
    is_id = match_regex(words.join_words(roles != WordRole.OTHER), r"\d")
    first_names, surnames = (
        pc.if_else(is_placeholder, names, pc.if_else(is_id, "", part))
        for part in (
            words.take_word((roles == WordRole.GIVEN) & ~is_initial),
            pc.ascii_rtrim(words.join_words(roles == WordRole.FAMILY), ","),
        )
    )
    return first_names, surnames


def _is_family_first(words: NameWords, is_selected: BoolArray) -> bool:
    """Return whether most names are more frequent in the Census tables with the surname first."""
    first_word_odds = _compute_surname_odds(words.take_word(is_selected))
    last_word_odds = _compute_surname_odds(words.take_word(is_selected, is_last=True))
    return bool(np.sign(first_word_odds - last_word_odds).sum() > 0)


def _compute_surname_odds(words: pa.Array) -> FloatArray:
    """Return the ratio of each word's frequency as a surname to its frequency as a first name."""
    encoded_words = words.dictionary_encode()
    keys = lookup.normalize_names(encoded_words.dictionary)
    odds = lookup.get_name_frequencies(keys, census.load_surnames()) / lookup.get_name_frequencies(
        keys, census.load_first_names()
    )
    word_odds: FloatArray = odds[encoded_words.indices.to_numpy()]
    return word_odds


def _clean_names(names: pa.Array) -> pa.Array:
    """Remove annotations, separate words by single spaces, and mark mojibake with U+FFFD."""
    names = pc.if_else(pc.greater(pc.utf8_length(names), _MAX_NAME_LENGTH), "", names).fill_null("")
    needs_cleanup = ~match_regex(names, r"^[A-Za-z.'-]+(,? [A-Za-z.'-]+)*$") | match_regex(
        names, r"(?i)he h(er|im)\b"
    )
    cleaned_names = names.filter(needs_cleanup)
    for pattern, replacement in _CLEANUP_REPLACEMENTS:
        cleaned_names = pc.replace_substring_regex(cleaned_names, pattern, replacement)
    return pc.replace_with_mask(names, pa.array(needs_cleanup), cleaned_names)


def _match_records(column: pa.DictionaryArray, pattern: str) -> BoolArray:
    return map_mask(column, match_regex(column.dictionary, rf"(?i)^({pattern})\W*$"))


def _fill_nulls(column: pa.DictionaryArray, fallback: pa.DictionaryArray) -> pa.DictionaryArray:
    fallback_indices = pc.add(fallback.indices.cast(pa.int64()), len(column.dictionary))
    return pa.DictionaryArray.from_arrays(
        pc.coalesce(column.indices, fallback_indices),
        pa.concat_arrays([column.dictionary, fallback.dictionary]),
    )
