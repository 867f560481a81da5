"""The rules that detect an unused column of demographic answers that the audit lacks."""

import re
from collections import Counter

from audit.ingest.answer_patterns import (
    apply_labels,
    find_category,
    is_answer,
    is_hispanic,
    is_missing,
    is_not_hispanic,
)
from audit.ingest.column_profile import FALSE_VALUES, MAX_CODE_COUNT, ColumnProfile, TableContext
from audit.ingest.header_text import has_other_subject, match_header, split_words

_MIN_AGREEMENT = 0.9

# A column such as `gender_source` or `race_declined` is about the answer, and does not hold it.
_NOT_METADATA = r"(?!.* ((source|disclosed|declined|provided|consent|date|at)$|offender|pay gap))"
_MINORITY_WORDS = r"minority(?! owned)|minorities|urm|urg|under ?represented|bipoc|bame|of colou?r|non ?white"
_RACE_NAME = (
    "white|caucasian|black|african american|asian|american indian|alaskan? native|native american"
    "|(native )?hawaiian|pacific islander|middle eastern|north african"
)
# Any other word changes the meaning, as in `Black Belt`.
_FLAG_WORD = "(is|race|ethnicity|eeo|or|other|flag|ind)"
ANSWER_HEADERS = {
    name: rf"{_NOT_METADATA}(.* )?(is)?({words})(code|cd|id)?( .*)?"
    for name, words in {
        "gender": "gender|gndr|sex|sexo|sexe|género|geschlecht|female|male|woman",
        "race": r"race|racial|eth|ethnic\w*|asian|african american",
        "hispanic": r"hisp|hispan\w*|latin[oaxe]|spanish origin",
        "minority": _MINORITY_WORDS,
    }.items()
} | {"one_race": rf"({_FLAG_WORD} )*({_RACE_NAME})( ({_RACE_NAME}|{_FLAG_WORD}))*"}


def has_hispanic_answers(profile: ColumnProfile, context: TableContext) -> bool:
    """Whether the column reports as Hispanic a candidate whom the race column does not."""
    if "hispanic" in context.mapped_names or has_other_subject(profile.header):
        return False
    categories = profile.find_categories("race")
    if len(categories) > 1 and "race" not in context.mapped_names:
        return False  # It is the race column.
    values = profile.list_values()
    is_named = match_header(profile.header, ANSWER_HEADERS["hispanic"]) or (
        match_header(profile.header, r".*ethnic.*") and len(set(filter(is_answer, values))) == 2
    )
    is_question = (is_named and not categories) or (len(categories) < 2 and any(map(is_not_hispanic, values)))
    is_flag = is_question and len(values) <= MAX_CODE_COUNT
    if not (is_flag or categories):
        return False

    def is_affirmative(value: str) -> bool:
        if is_flag:
            first_word = split_words(value).partition(" ")[0]
            return is_answer(value) and first_word not in {*FALSE_VALUES, "not", "non"}
        return is_hispanic(value)

    labels = context.labels.get("race", {})
    return any(
        is_affirmative(value) and not is_hispanic(apply_labels(race, labels))
        for value, race in profile.count_pairs("race")
    )


def has_answers(attribute: str, profile: ColumnProfile, context: TableContext) -> bool:
    """Whether the column has answers about `attribute`, 'gender' or 'race', that the audit lacks."""
    if has_other_subject(profile.header):
        return False
    answers = set(filter(is_answer, profile.list_values()))
    categories = profile.find_categories(attribute)
    if len(categories - {"non-binary"}) < 2 and not answers & {"female", "male", "woman", "man"}:
        # The values may be codes, which only the header identifies.
        is_named = match_header(profile.header, ANSWER_HEADERS[attribute])
        is_hispanic_question = categories == {"hispanic"} or match_header(
            profile.header, ANSWER_HEADERS["hispanic"]
        )
        is_coded = is_named and not is_hispanic_question and 1 < len(answers) <= MAX_CODE_COUNT
        return is_coded and attribute not in context.mapped_names
    if not categories:
        return False
    # The mapped column, if any, is blank where this one has an answer, and agrees with it elsewhere.
    outcome_counts: Counter[str] = Counter()
    for (value, mapped_value), count in profile.count_pairs(attribute).items():
        category = find_category(attribute, value) if is_answer(value) else None
        label = apply_labels(mapped_value, context.labels.get(attribute, {}))
        mapped_category = find_category(attribute, label)
        if not category or is_hispanic(label):  # A Hispanic candidate may report any race.
            continue
        if is_missing(label) or mapped_category == "hispanic":  # 'Not Hispanic' specifies no race.
            outcome_counts["missing"] += count * (category != "hispanic" or is_hispanic(value))
        elif mapped_category:
            outcome_counts["same" if category == mapped_category else "different"] += count
    compared_count = outcome_counts["same"] + outcome_counts["different"]
    return outcome_counts["missing"] > 0 and outcome_counts["same"] >= _MIN_AGREEMENT * compared_count


def has_race_flags(profile: ColumnProfile, context: TableContext) -> bool:
    """Whether the column marks the members of one race or of a minority, and there is no race column."""
    if (
        "race" in context.mapped_names
        or "race" in context.disabled_names
        or has_other_subject(profile.header)
    ):
        return False
    values = profile.list_values()
    answers = set(filter(is_answer, values))
    is_minority_status = match_header(profile.header, ANSWER_HEADERS["minority"]) or any(
        re.fullmatch(rf"(non|not)( an?)? ?({_MINORITY_WORDS})", split_words(value)) for value in answers
    )
    is_named = is_minority_status or match_header(profile.header, ANSWER_HEADERS["one_race"])
    # A third answer may be the code for a refusal. With one answer, a blank means no.
    return is_named and 1 <= len(answers) <= 3 and len(values) > 1
