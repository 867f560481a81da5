"""Removes names, contact details and gendered pronouns from a text, so that a model cannot learn from them.

`identity.build_template` must preserve a text's meaning, and compiles patterns for each name. This module
removes too much rather than too little, and uses set lookups, so that it suits a whole applicant pool.
"""

import re
from functools import cache

from audit.demographics.census import load_first_names, load_surnames
from audit.scoring.identity import (
    ADDRESS,
    COMMON_WORDS,
    EMAIL_LOCAL_PART,
    GENDERED_WORDS,
    INVISIBLE,
    load_common_names,
    remove_accents,
)

_WORD = re.compile(r"([^\W\d_]+)")
_CONTACT_NUMBER = re.compile(
    r"\d(?:(?:[ ().-]{0,2}\d){8,}"  # a phone number
    r"|(?<!\w\d)\d{4}(?:-\d{4})?\b"  # a ZIP code
    r"|\d* (?:[A-Za-z.]+ ){1,3}(?i:st|street|ave|avenue|rd|road|blvd|boulevard|lane|ln|dr|drive)\b)"
)
_TITLES = frozenset({"Mr", "Mrs", "Ms", "Mx", "Miss", "Dr", "Prof", "Professor"})
_GENDERED_KEYS = frozenset(
    {"MRS", "MX", *(word.upper() for forms in GENDERED_WORDS.values() for word in forms)}
)
_GAP_IN_NAME = re.compile(r"[.'’]? *|-")
_MAX_NAME_WORDS = 4


def redact_text(text: str, known_names: str = "") -> str:
    """`known_names` has the words of the author's name, if they are known. The Census tables find others."""
    text = INVISIBLE.sub("", text)
    known_names = " ".join([known_names, *EMAIL_LOCAL_PART.findall(text)])
    parts = _WORD.split(_CONTACT_NUMBER.sub("", ADDRESS.sub("", text)))  # separators and words alternate
    words = parts[1::2]
    keys = list(map(str.upper, words if text.isascii() else map(remove_accents, words)))
    names = {*_WORD.findall(remove_accents(known_names).upper()), *_find_names(words, keys, parts[2::2])}
    removed_keys = _GENDERED_KEYS | {name for name in names if len(name) > 1}
    removed_words = {word for word, key in zip(words, keys, strict=True) if key in removed_keys}
    if not text.islower():
        removed_words -= COMMON_WORDS | {"MS"}  # their case shows that they are not a name or a title
    return "".join([part for part in parts if part not in removed_words])


def _find_names(words: list[str], keys: list[str], gaps: list[str]) -> set[str]:
    """Return the common first names in `keys`, and the names after one, after a title, or at the start."""
    first_names, all_names = _load_names()
    starts = [index for index, key in enumerate(keys) if key in first_names or words[index] in _TITLES]
    if keys and keys[0] in all_names and words[0][0].isupper():
        starts.append(0)
    names = set()
    for start in starts:
        stop = start + 1
        while (
            stop < min(start + _MAX_NAME_WORDS, len(keys))
            and (_GAP_IN_NAME.fullmatch(gaps[stop - 1]) or (stop == 1 and gaps[0] == ", "))
            and words[stop].islower() == words[start].islower()
            and (keys[stop] in all_names or len(keys[stop]) == 1)
        ):
            stop += 1
        is_unambiguous = keys[start] in first_names and keys[start].lower() not in COMMON_WORDS
        if is_unambiguous or (stop > start + 1 and (start == 0 or not words[start].islower())):
            names.update(keys[start:stop])
    return names


@cache
def _load_names() -> tuple[frozenset[str], frozenset[str]]:
    """Return the common first names, and every name in the Census tables."""
    all_names = frozenset(load_first_names().keys.to_pylist() + load_surnames().keys.to_pylist())
    return frozenset(name for name in load_common_names(load_first_names) if len(name) > 2), all_names
