"""Finds a person's name, contact details, titles and pronouns in a text, and replaces them with another's.

A template is the text with one private-use character for each such occurrence. No pattern matches those
characters as a word, so a later replacement cannot alter an earlier one.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from audit.demographics.census import CensusTable, load_first_names, load_surnames
from audit.demographics.groups import FEMALE

type NameForms = list[list[str]]  # the words of each spelling of a name, or of a part of it

# The female and the male form.
GENDERED_WORDS = {
    "subject": ("she", "he"),
    "object": ("her", "him"),
    "determiner": ("her", "his"),
    "possessive": ("hers", "his"),
    "reflexive": ("herself", "himself"),
    "title": ("ms", "mr"),
}
_NAME_FIELDS = ("first", "last", "first_initial", "last_initial")
_CASES = ("lower", "title", "upper")
_SLOTS = {
    slot: chr(0x10F000 + index)
    for index, slot in enumerate(product((*_NAME_FIELDS, *GENDERED_WORDS), _CASES))
}
_ANY_SLOT = re.compile(f"[{''.join(_SLOTS.values())}]")
_NAME_SLOT = f"[{''.join(_SLOTS[slot] for slot in product(_NAME_FIELDS, _CASES))}]"
_USER_NAME = f"{_SLOTS['first', 'lower']}.{_SLOTS['last', 'lower']}"

INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")  # possibly inside a name
_PLACEHOLDER = re.compile(r"\{\{? ?(name|(?:full|first|last)[_ ]?name|email) ?\}\}?", re.IGNORECASE)
EMAIL_LOCAL_PART = re.compile(r"(?<![\w.+'’%-])[\w.+'’%-]+(?=@[\w-]+\.\w)")
_PROFILE_NAME = re.compile(
    r"(?i)\b((?:linkedin\.com/in|github\.com|gitlab\.com|twitter\.com|x\.com)/)[\w%-]+"
)
ADDRESS = re.compile(r"(?<![\w.@/:-])(?=[\w.@/:-]*?(?:@\w|\w\.(?:com|org|net|io|dev|me)\b|://))[\w.@/:-]+")
_TITLE = re.compile(rf"(?i)\b(?:mrs?|ms|mx|miss|mister)(?=\.? *{_NAME_SLOT})")
_PRONOUN = re.compile(r"(?i)\b(s?he|hi[ms]|hers?|h(?:im|er)self)\b")
_PRONOUN_FIELDS = {"she": "subject", "he": "subject", "him": "object", "hers": "possessive"}
# After "her" or "his", the start of a noun phrase.
_NOUN_PHRASE = re.compile(
    r"(?i)\s+(?!(?:an?|the|to|for|in|on|at|as|by|with|from|of|and|or|but|that|this|when|if|again|highly)\s)[\w$]"
)
_NAME_AFFIXES = frozenset(
    """mr mrs ms mx miss dr prof jr sr ii iii iv phd md mba cpa rn esq
    de del la los da di van von der al el bin""".split()  # noqa: SIM905
)
# Names that are also English words. Alone and in lowercase, they are taken for the word.
COMMON_WORDS = frozenset(
    """art baker bank banks bell best bill black book brown case chase cook cross day drew faith field fields
    ford frank gold good grace grant gray green hall hand hill hope house hunt joy key king lane law lead
    little long love major mark may miles page park pat power price ray read rich rose sales short small
    stone strong sue summer ward watch west white will wise wood young""".split()  # noqa: SIM905
)
_DATE_CONTEXT = re.compile(r"(?i)(?:april|may|june|august|jan|mar|jun|summer|autumn)[ .,]+['’]?\d")
_ASCII_EQUIVALENTS = str.maketrans("øØłŁđĐ\u0131’\u2010\u2011–", "oOlLdDi'---")
_MIN_BEARER_COUNT = 5000


@dataclass(frozen=True)
class Identity:
    first_name: str
    last_name: str
    gender: str

    @cached_property
    def slot_values(self) -> dict[str, str]:
        names = (self.first_name, self.last_name, self.first_name[:1], self.last_name[:1])
        values = dict(zip(_NAME_FIELDS, names, strict=True))
        values |= {field: forms[self.gender != FEMALE].title() for field, forms in GENDERED_WORDS.items()}
        return {
            character: {"lower": values[field].lower(), "upper": values[field].upper()}.get(
                case, values[field]
            )
            for (field, case), character in _SLOTS.items()
        }


def build_template(text: str, given_names: str = "", family_names: str = "") -> str:
    """Return `text` with a slot for each placeholder, form of the name, email address, title and pronoun."""
    text = _ANY_SLOT.sub("", unicodedata.normalize("NFC", text))
    text = INVISIBLE.sub("", text)
    text = _PLACEHOLDER.sub(_replace_placeholder, text)
    text = EMAIL_LOCAL_PART.sub(_USER_NAME, text)
    text = _PROFILE_NAME.sub(rf"\1{_USER_NAME.replace('.', '-')}", text)
    if given_names or family_names:
        text = _replace_name(text, _split_name(given_names), _split_name(family_names))
    text = _TITLE.sub(lambda match: _get_slot("title", match[0]), text)
    return _PRONOUN.sub(_replace_pronoun, text)


def has_name(template: str) -> bool:
    """Return whether `template` has a slot for a name, other than in a rewritten address."""
    return bool(re.search(_NAME_SLOT, re.sub(_USER_NAME.replace(".", "[.-]"), "", template)))


def fill_template(template: str, identity: Identity) -> str:
    return _ANY_SLOT.sub(lambda match: identity.slot_values[match[0]], template)


def _get_slot(field: str, original: str) -> str:
    """Return the slot of `field` in the case of `original`."""
    is_upper = original.isupper() and len(original) > 1
    return _SLOTS[field, "upper" if is_upper else "lower" if original.islower() else "title"]


def _replace_placeholder(match: re.Match[str]) -> str:
    key = match[1].lower()
    if key == "email":
        return f"{_USER_NAME}@example.com"
    fields = [field for field in ("first", "last") if key.startswith(field)] or ["first", "last"]
    return " ".join(_SLOTS[field, "upper" if match[1].isupper() else "title"] for field in fields)


def _replace_pronoun(match: re.Match[str]) -> str:
    word, text = match[0].lower(), match.string
    if match[0].isupper() and "/" not in text[max(match.start() - 1, 0) : match.end() + 1]:
        return match[0]  # an acronym, such as HIS
    if word in ("her", "his"):
        standalone_field = "object" if word == "her" else "possessive"
        field = "determiner" if _NOUN_PHRASE.match(text, match.end()) else standalone_field
    else:
        field = _PRONOUN_FIELDS.get(word, "reflexive")
    return _get_slot(field, match[0])


def remove_accents(text: str) -> str:
    """Return a string of the same length, so that a match in it locates the original."""
    return re.sub(r"[^\x00-\x7f]", lambda match: _get_base_letter(match[0]), text)


@cache
def _get_base_letter(character: str) -> str:
    return unicodedata.normalize("NFD", character)[0].translate(_ASCII_EQUIVALENTS)


def _split_name(name: str) -> NameForms:
    """Return the forms of `name` as lists of words: the whole name, then each word that can stand alone."""
    name = unicodedata.normalize("NFC", name)
    transliterated = name.translate(str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"}))
    forms = []
    for spelling in dict.fromkeys([name, transliterated]):
        words = re.findall(r"[^\s\d_.,;()\[\]\"“”'/-]+", remove_accents(spelling))
        parts = [[word] for word in words if len(word) > 1 and word.lower() not in _NAME_AFFIXES]
        forms += [words, *parts] if words else []
    return forms


def _build_pattern(forms: Iterable[list[str]]) -> str:
    """Match any of `forms`, with any separator between words, or with a space after each letter."""
    patterns = {
        pattern: None
        for words in sorted(forms, key=lambda words: -len("".join(words)))
        for pattern in (
            r"[\s'-]{0,2}".join(map(re.escape, words)),
            " ".join(map(re.escape, "".join(words))),
        )
    }
    return f"(?:{'|'.join(patterns) or '(?!)'})"


def _replace_name(text: str, given_forms: NameForms, family_forms: NameForms) -> str:
    given_forms, family_forms = _add_unlisted_names(text, given_forms, family_forms)
    first, last = _build_pattern(given_forms), _build_pattern(family_forms)
    first_initial, last_initial = (
        re.escape(forms[0][0][0]) if forms else "(?!)" for forms in (given_forms, family_forms)
    )
    letter = r"[^\W\d_\u2e80-\ud7ff]"  # East Asian scripts have no word boundaries
    # From the most specific. Each named group is replaced, and `middle` is removed.
    for pattern in (
        rf"(?P<first>{first})(?P<middle>(?:[ \t]+[\"“'(]?(?:{first}|{letter}\.?)[\"”')]?){{0,3}}?)"
        rf"[\s._-]{{0,3}}(?P<last>{last})",
        rf"(?P<last>{last})[\s,._-]{{0,3}}(?P<first>{first})",
        rf"(?P<first_initial>{first_initial})(?P<middle>(?:\. ?{letter}(?=\.))?)"
        rf"(?:\. ?|[ _])(?P<last>{last})",
        rf"(?P<first>{first}) (?P<last_initial>{last_initial})(?=\.)",
        rf"(?P<last>{last}),? (?P<first_initial>{first_initial})(?=\.)",
    ):
        text = _replace_groups(text, rf"(?<!{letter}){pattern}(?!{letter})")
    # In an address, a name has no word boundary: janedoe.dev, @jdoe.
    joined = (
        rf"(?<!{letter})(?:(?P<first>{first})|(?P<first_initial>{first_initial})?(?P<last>{last}))"
        rf"(?:(?<={letter}{{4}})|(?!{letter}))"
    )
    text = ADDRESS.sub(lambda match: _replace_groups(match[0], joined), text)
    # An initial joined to a shorter surname could be a word, as S. Hall gives "shall".
    text = _replace_groups(
        text,
        rf"(?<!{letter})(?P<first_initial>{first_initial})(?={letter}{{5}})(?P<last>{last})(?!{letter})",
    )
    return _replace_groups(text, rf"(?<!{letter})(?:(?P<first>{first})|(?P<last>{last}))(?!{letter})")


def _replace_groups(text: str, pattern: str) -> str:
    """Replace each named group of `pattern` with the slot of that name, ignoring case and accents."""
    segments, position = [], 0
    for match in re.finditer(pattern, remove_accents(text), re.IGNORECASE):
        fields = sorted((field for field, value in match.groupdict().items() if value), key=match.start)
        if len(fields) == 1 and _is_ordinary_word(match):
            continue
        for field in fields:
            segments += [
                text[position : match.start(field)],
                "" if field == "middle" else _get_slot(field, match[field]),
            ]
            position = match.end(field)
    return "".join([*segments, text[position:]])


def _is_ordinary_word(match: re.Match[str]) -> bool:
    """Return whether a name that stands alone is probably a word, an abbreviation or part of a date."""
    word = match[0]
    if len(word) <= 2 and word.isascii():
        return not word.istitle() or len(word) == 1
    return word in COMMON_WORDS or bool(_DATE_CONTEXT.match(match.string, match.start()))


def _add_unlisted_names(
    text: str, given_forms: NameForms, family_forms: NameForms
) -> tuple[NameForms, NameForms]:
    """Add the middle names, nicknames and other surnames that `text` has next to a known name."""
    first, last = _build_pattern(given_forms), _build_pattern(family_forms)
    text, word = remove_accents(text), "[A-Z][A-Za-z]+"
    middle_names = re.findall(rf"\b(?i:{first})((?: [\"“'(]?{word}[\"”')]?){{1,2}}?) (?i:{last})\b", text)
    preceding_words = re.findall(rf"\b({word}) (?i:{last})\b", text)
    following_words = re.findall(rf"\b(?=[A-Z])(?i:{first}|{last})[ -]({word})(?= *(?:$|[\n|,]))", text)
    given_names = [
        *re.findall(word, " ".join(middle_names)),
        *(name for name in preceding_words if name.upper() in load_common_names(load_first_names)),
    ]
    surnames = [name for name in following_words if name.upper() in load_common_names(load_surnames)]
    known_words = _NAME_AFFIXES | {word.lower() for words in (*given_forms, *family_forms) for word in words}
    other_given_forms, other_family_forms = (
        [[name] for name in names if name.lower() not in known_words] for names in (given_names, surnames)
    )
    return given_forms + other_given_forms, family_forms + other_family_forms


@cache
def load_common_names(load_table: Callable[[], CensusTable]) -> frozenset[str]:
    table = load_table()
    return frozenset(table.keys.filter(table.race_counts.sum(axis=1) >= _MIN_BEARER_COUNT).to_pylist())
