"""Analysis of the words of a header: its path, its qualifiers, and whom it describes."""

import re
from functools import lru_cache

_MAX_HEADER_LENGTH = 200
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
# As in `eeo.gender`, iCIMS's `Person : Gender`, and `eeo__gender` from a warehouse.
_PATH_SEPARATOR_PATTERN = re.compile(r"\.(?!\s)|:|__")
# Words that make a column describe someone or something other than the candidate, or an estimate.
_OTHER_SUBJECT_PATTERN = re.compile(
    r"\b(recruiter|interviewer|interview|manager|mgr|hm|reviewer|referrer|referral|referred|referee|reference|rater"
    r"|evaluator|assessor|screener|panel|panelist|supervisor|coordinator|sourcer|owner|approver|creator"
    r"|spouse|partner|dependent|parent|emergency|job|requisition|req|posting|position|team"
    r"|office|company|employer|employment|experience|school|education|target|inferred|predicted|estimated"
    r"|imputed|guessed|bisg|bifsg|mentor|author|institution|phone|pct|percent|percentage"
    r"|(created|updated|modified|hired|reviewed|scored) by)s?\b"
)
# Phrases that contain such a word, and describe the candidate nevertheless.
_CANDIDATE_PHRASE_PATTERN = re.compile(
    r"\b(job (application|applicant|candidate|seeker)|employment (application|opportunity)|pre employment"
    r"|equal (employment|opportunity employer))s?\b"
    r"|.*\b((are|do|would) you|your (gender|sex|race|racial|ethnic\w*))\b.*"
)
# Parents of fields that describe a detail of the candidate: `school.rank` is not the model's rank.
_DETAIL_PATTERN = re.compile(
    r"\b(interview|assessment|test|scorecard|feedback|education|school|experience|skill|credit|military"
    r"|vehicle)s?\b"
)
# In a path, these describe their parent: `resume.version` and `job.count` are not about the row.
_GENERIC_FIELD_NAMES = frozenset(("version", "count", "total", "status", "state", "type", "deleted"))
_PREFIX_PATTERN = re.compile(
    r"(candidate|applicant|person|personal|eeoc?|eeo 1|demographics?|voluntary|self (reported|identified|id)"
    r"|legal name|legal|home|primary|address|what is your|are you( an?| of)?|do you identify as|is|has"
    r"|do you have a|please (select|identify|indicate) your) "
)
_SUFFIX_PATTERN = re.compile(
    r" (description|descriptor|desc|label|value|text|name|message|answer|response|flag|indicator|c"
    r"|united states of america|usa?)$"
)


@lru_cache(maxsize=4096)
def split_words(header: str) -> str:
    """Return `header` as lowercase words with single spaces between them, splitting camelCase too."""
    return " ".join(_WORD_BOUNDARY_PATTERN.sub(" ", header[:_MAX_HEADER_LENGTH]).casefold().split())


def has_other_subject(header: str) -> bool:
    return bool(_OTHER_SUBJECT_PATTERN.search(_CANDIDATE_PHRASE_PATTERN.sub("", split_words(header))))


def list_path_suffixes(header: str) -> list[str]:
    """Return the words of `header`, then those that remain after each leading path segment is removed."""
    segments = _PATH_SEPARATOR_PATTERN.split(header[:_MAX_HEADER_LENGTH])
    return [split_words(" ".join(segments[index:])) for index in range(len(segments))]


def list_row_suffixes(header: str) -> list[str]:
    """Return those of `list_path_suffixes` by which `header` may describe the row itself."""
    suffixes = list_path_suffixes(header)
    return suffixes[:1] if _DETAIL_PATTERN.search(suffixes[0].removesuffix(suffixes[-1])) else suffixes


def match_header(header: str, *patterns: str) -> bool:
    """Return whether one of `patterns` matches all the words of `header`, or of its last path segments."""
    suffixes = list_row_suffixes(header)
    if len(suffixes) > 1 and suffixes[-1] in _GENERIC_FIELD_NAMES:
        del suffixes[-1]
    return any(re.fullmatch(pattern, words) for pattern in patterns for words in suffixes)


def list_path_keys(header: str) -> set[str]:
    """Return the normalized aliases that `header` matches as a column that describes a row."""
    return {words.replace(" ", "") for words in list_row_suffixes(header)}


def list_question_keys(header: str) -> set[str]:
    """Return the normalized aliases that `header` matches as a column that describes the candidate.

    `eeoc.gender.description` and 'What is your gender?' both match 'gender'.
    """
    if has_other_subject(header):
        return set()
    variants = list(dict.fromkeys(list_path_suffixes(header)))
    for words in variants:  # The list grows until no prefix or suffix remains.
        prefix = _PREFIX_PATTERN.match(words)
        for variant in (words[prefix.end() :] if prefix else words, _SUFFIX_PATTERN.sub("", words)):
            if variant not in variants:
                variants.append(variant)
    return {words.replace(" ", "") for words in variants}
