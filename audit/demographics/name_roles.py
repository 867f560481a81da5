"""Splits names into words, and assigns each word a role with `nameparser`.

The parser takes about 0.2 ms per name. It is therefore called once per distinct template: a name whose words
are masked unless they are in the parser's vocabulary, such as "Dr. Quu Q. Quu, MBA".
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy import nameparser

from audit.arrays import BoolArray, IntArray
from audit.demographics import census
from audit.ingest.parsers.strings import match_regex, to_mask

# These are titles even where the Census tables list them as names, unlike "Bishop" or "Herr".
_COMMON_TITLES = {"mr", "mrs", "ms", "mx", "miss", "dr", "prof", "rev"}
# A mask retains the case and the periods, by which the parser recognizes initials and acronyms.
_MASK_REPLACEMENTS = (
    (r"[^\p{Lu}.,]+", "uu"),
    (r"\p{Lu}", "Q"),
    (r"^Q+u[Qu]*", "Quu"),
    # The parser would treat "Smith." and the first word of "St. Clair" as abbreviated titles.
    (r"([Qu]{2})\.", r"\1"),
    (r"^([Qu]{6})[Qu]+", r"\1"),
)


class WordRole(IntEnum):
    OTHER = 0  # a title, a suffix or a nickname
    GIVEN = 1  # includes middle names
    FAMILY = 2


_ROLES = {"given": WordRole.GIVEN, "middle": WordRole.GIVEN, "family": WordRole.FAMILY}


@dataclass(frozen=True)
class NameWords:
    """The words of `name_count` names. The arrays are indexed by word."""

    name_count: int
    words: pa.Array
    name_index: IntArray
    templates: pa.DictionaryArray  # by name

    @classmethod
    def from_names(cls, names: pa.Array) -> NameWords:
        """`names` must have no nulls, and words separated by single spaces."""
        word_lists = pc.split_pattern(names, " ")
        words = word_lists.flatten()
        encoded_words = words.dictionary_encode()
        masked_words = _mask_words(encoded_words.dictionary).take(encoded_words.indices)
        templates = pc.binary_join(pa.ListArray.from_arrays(word_lists.offsets, masked_words), " ")
        name_index = pc.list_parent_indices(word_lists).to_numpy()
        return cls(len(names), words, name_index, templates.dictionary_encode())

    def assign_roles(self, is_family_first: bool = False) -> NDArray[np.int8]:
        """Return each word's `WordRole`. `is_family_first` applies to the names without a comma."""
        name_order = nameparser.FAMILY_FIRST if is_family_first else nameparser.GIVEN_FIRST
        parser = nameparser.Parser(policy=nameparser.Policy(name_order=name_order))
        roles = [_parse_template(template, parser) for template in self.templates.dictionary.to_pylist()]
        return np.asarray(pa.array(roles, pa.list_(pa.int8())).take(self.templates.indices).flatten())

    def join_words(self, is_selected: BoolArray) -> pa.Array:
        """Return each name's selected words, or an empty string if it has none."""
        word_counts = np.bincount(self.name_index[is_selected], minlength=self.name_count)
        offsets = pa.array(np.append(0, word_counts.cumsum()), pa.int32())
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self.words.filter(is_selected)), " ")

    def take_word(self, is_selected: BoolArray, is_last: bool = False) -> pa.Array:
        """Return each name's first (or last) selected word, or an empty string if it has none."""
        word_index = np.flatnonzero(is_selected)
        name_index = self.name_index[word_index]
        is_boundary = np.diff(name_index, prepend=-1, append=self.name_count) != 0
        is_taken = np.zeros(len(self.words), np.bool_)
        is_taken[word_index] = is_boundary[1:] if is_last else is_boundary[:-1]
        return self.join_words(is_taken)


def _parse_template(template: str, parser: nameparser.Parser) -> list[int]:
    word_offsets = [0, *(space.end() for space in re.finditer(" ", template))]
    roles = [0] * len(word_offsets)
    for token in parser.parse(template).tokens:
        if token.span and (role := _ROLES.get(token.role.value)):
            roles[bisect_right(word_offsets, token.span.start) - 1] = role.value
    return roles


def _mask_words(words: pa.Array) -> pa.Array:
    keys = pc.replace_substring(pc.utf8_lower(pc.ascii_rtrim(words, ",")), ".", "")
    is_in_vocabulary = to_mask(pc.is_in(keys, _load_vocabulary()))
    # The masks of the most common forms, "Smith" and "SMITH", need no replacements.
    plain_masks = pc.if_else(
        pc.ascii_is_upper(words),
        pc.binary_repeat("Q", pc.min_element_wise(pc.binary_length(words), 6)),
        "Quu",
    )
    needs_patterns = ~match_regex(words, "^[A-Z]([a-z]+|[A-Z]*)$")
    masks = words.filter(needs_patterns)
    for pattern, replacement in _MASK_REPLACEMENTS:
        masks = pc.replace_substring_regex(masks, pattern, replacement)
    all_masks = pc.replace_with_mask(plain_masks, pa.array(needs_patterns), masks)
    return pc.if_else(is_in_vocabulary, words, all_masks)


@cache
def _load_vocabulary() -> pa.Array:
    """Return the titles, suffixes and surname particles, in lower case and without periods."""
    lexicon = nameparser.Lexicon.default()
    titles = pa.array(lexicon.words(kind="title"))
    names = pa.concat_arrays([census.load_surnames().keys, census.load_first_names().keys])
    unambiguous_titles = titles.filter(pc.invert(pc.is_in(pc.utf8_upper(titles), names))).to_pylist()
    words = {
        *unambiguous_titles,
        *_COMMON_TITLES,
        *lexicon.words(kind="suffix"),
        *lexicon.words(kind="particle"),
    }
    # The parser would drop these from "Graf" and "St. Clair".
    ambiguous_words = {*lexicon.words(kind="rank"), "st", "ste", "saint"}
    return pa.array([word.replace(".", "") for word in words - ambiguous_words])
