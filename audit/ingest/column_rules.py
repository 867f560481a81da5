"""The rules that decide, from its header and values, whether a column would change what is counted."""

import re
from collections.abc import Callable, Collection
from enum import StrEnum, auto
from functools import partial
from itertools import islice

from audit.ingest.answer_patterns import (
    is_answer,
)
from audit.ingest.answer_rules import ANSWER_HEADERS, has_answers, has_hispanic_answers, has_race_flags
from audit.ingest.column_profile import FALSE_VALUES, MAX_CODE_COUNT, TRUE_VALUES, ColumnProfile, TableContext
from audit.ingest.header_text import match_header, split_words

PRODUCTION_VALUES = frozenset(("production", "prod", "live", "champion", "control", "real", "primary"))
_EXPERIMENT_VALUES = frozenset(
    (
        "shadow", "challenger", "canary", "experiment", "experimental", "treatment", "staging", "sandbox",
        "test", "dev", "development", "qa", "uat", "backtest",
    )
)  # fmt: skip
# As in '5.0-shadow'.
_SHADOW_VALUE_PATTERN = re.compile(r"([a-z]?\d+ )*(shadow|challenger|canary)( [a-z]?\d+)*")
PERSON_LEVEL_COLUMNS = frozenset(("candidate_id", "score", "rank", "first_name", "last_name", "full_name"))

# Header patterns, over the output of `split_words`.
_ID_SUFFIX = r"( ?(id|name|nm|code|key|number|num|no|ref|slug|uuid))?"
_CUSTOMER_HEADER = (
    rf"(end )?(customer|cust|client|tenant)( ?(account|company|org|organi[sz]ation))?{_ID_SUFFIX}"
)
# These may also be a candidate's employer or a division of one tenant.
_ORGANIZATION_HEADER = (
    rf"(hiring )?(company|employer|account|org|organi[sz]ation|brand|workspace){_ID_SUFFIX}"
)
# Here 'Production' and 'Test' are kinds of work.
_DEPARTMENT_HEADER = r"(.* )?(department|dept|team|division|function|unit|area|discipline|title)( name)?"
_MODEL = r"(model|algorithm|algo|scorer|ranker|matcher|classifier|llm)"
_VERSION = r"(version|ver|variant|release|revision|build)"
_VERSION_HEADER = (
    rf"((ml|ai|llm|scoring|screening|match|matching|ranking) )?{_MODEL}"
    rf"( ?({_VERSION}|id|name|tag|number|type|role|hash|sha|key|used))*|.* {_MODEL} {_VERSION}"
    rf"|(score|scoring|engine|ranking|match|matching|ai|prompt) {_VERSION}|(version|variant)( (id|name))?"
    r"|(experiment|ab test|a b test|ab)( (id|name|arm|group|variant|bucket))?|exp id|arm"
    r"|treatment( (arm|group))?"
)
_DELETED = r"(?!(resume|cv|email|note|attachment|file)s? )(.* )?(is)?deleted"
_FLAG_HEADER = (
    r"((is|was|in) ?)?(internal )?(shadow( score)?|experiment|experimental|canary|holdout|production|prod"
    r"|test|dummy|fake|demo|sandbox|synthetic|simulated|backtest|dry run)"
    r"( ?(mode|model|run|traffic|record|row|data|candidate|applicant|account|user|job|application))?"
    rf"( (flag|ind))?|{_DELETED}( (flag|ind))?|(del|delete|deletion) (flag|ind)|is (del|qa)|fivetran active"
)
_DELETION_TIME_HEADER = rf"{_DELETED} (at|on|date)|date deleted"
_STATUS_HEADER = r"((record|row|candidate|application|account) )?(status|state|type)"
_COUNT_HEADER = r"n|cnt|counts?|freq|frequency|wt|((sample|sampling|survey|case|row|frequency) )?weights?"
_ROW_NOUN = r"(applicant|candidate|application|submission|person|row|record)"
# Next to a candidate id, these usually describe the job or the candidate's history.
_TOTAL_HEADER = (
    rf"((number|num|no|n|count|total)( of)? )?({_ROW_NOUN}s|people)|{_ROW_NOUN}s? (count|total)"
    r"|count of .*|head ?count|total|qty|quantity"
)
_RULE_HEADERS = (
    _VERSION_HEADER, _FLAG_HEADER, _DELETION_TIME_HEADER, _STATUS_HEADER, _COUNT_HEADER, _TOTAL_HEADER,
    *ANSWER_HEADERS.values(),
)  # fmt: skip


class IssueKind(StrEnum):
    """What a column appears to hold. A value that is a canonical column name can be mapped in `columns`."""

    HISPANIC = auto()
    GENDER = auto()
    RACE = auto()
    RACE_FLAG = auto()
    TENANT = auto()
    MODEL_VERSION = auto()
    FLAG = auto()
    COUNT = auto()


def is_tenant_header(header: str, is_shared: bool) -> bool:
    """Return whether `header` names tenants. `is_shared` is whether several tenants read its table."""
    return match_header(header, _CUSTOMER_HEADER) or (
        is_shared and match_header(header, _ORGANIZATION_HEADER)
    )


def is_count_header(header: str) -> bool:
    return match_header(header, _COUNT_HEADER, _TOTAL_HEADER)


def requires_all_rows(sample: ColumnProfile, context: TableContext) -> bool:
    """Return False if the first rows of a column, `sample`, show that no rule can apply to it."""
    header = sample.header
    if context.is_frequency_table or is_tenant_header(header, context.shared_tenant_id is not None):
        return True
    if match_header(header, *_RULE_HEADERS):
        return True
    # A column that is blank or constant so far may hold anything later.
    is_undecided = len(list(islice(filter(is_answer, sample.list_values()), 2))) < 2
    has_categories = any(map(sample.find_categories, ("gender", "race")))
    return is_undecided or has_categories or find_issue_kind(sample, context) is not None


def find_issue_kind(profile: ColumnProfile, context: TableContext) -> IssueKind | None:
    """Return why the column of `profile` would change what is counted, or None if it would not."""
    return next(
        (
            kind
            for kind, rule in _RULES.items()
            if kind not in context.disabled_names and rule(profile, context)
        ),
        None,
    )


def has_several_values(profile: ColumnProfile) -> bool:
    return len(profile.list_values() - {""}) > 1


def _has_tenants(profile: ColumnProfile, context: TableContext) -> bool:
    if "tenant" in context.table_names or not has_several_values(profile):
        return False
    if profile.list_values() <= {"", "yes", "no", "true", "false"}:
        return False
    tenant_id = context.shared_tenant_id
    return is_tenant_header(profile.header, tenant_id is not None) or (
        tenant_id is not None and tenant_id.casefold() in profile.list_values()
    )


def _has_versions(profile: ColumnProfile, context: TableContext) -> bool:
    values = profile.list_values() - {""}
    if match_header(profile.header, _VERSION_HEADER):
        # A column named `model` may hold that model's scores.
        is_scores_table = not {"score", "rank", "badge"}.isdisjoint(context.table_names)
        # A plain `version` of 1, 2, 3 and so on counts the revisions of a record, such as a résumé.
        revisions = set(map(str, range(1, max(len(values), 3) + 1)))
        is_revision = split_words(profile.header) == "version" and values == revisions
        return is_scores_table and 1 < len(values) <= MAX_CODE_COUNT and not is_revision
    if match_header(profile.header, _DEPARTMENT_HEADER):
        return False
    if 1 < len(values) <= 3 and any(_SHADOW_VALUE_PATTERN.fullmatch(split_words(value)) for value in values):
        return True
    is_deployment = values <= PRODUCTION_VALUES | _EXPERIMENT_VALUES
    return is_deployment and bool(values & PRODUCTION_VALUES and values & _EXPERIMENT_VALUES)


def _has_flags(profile: ColumnProfile, _context: TableContext) -> bool:
    """Whether the column marks some of the rows, but not all, as deleted or as not from production."""
    values = profile.list_values()
    marked_values = values - FALSE_VALUES
    if match_header(profile.header, _STATUS_HEADER):
        marked_values &= {"deleted", "dummy", "test record", "test candidate", "test account"}
    elif match_header(profile.header, _FLAG_HEADER):
        if not marked_values <= TRUE_VALUES | {"x", "test", "deleted", "shadow"}:
            return False  # Such as the scores in a column named `test`.
    elif not match_header(profile.header, _DELETION_TIME_HEADER):
        return False
    return 0 < len(marked_values) < len(values)


def _has_counts(profile: ColumnProfile, context: TableContext) -> bool:
    values = set(filter(is_answer, profile.list_values()))
    if values <= {"1"} or not all(re.fullmatch(r"[\d.,' ]+(e[-+]?\d+)?|< ?\d+", value) for value in values):
        return False
    if match_header(profile.header, _COUNT_HEADER):
        return not _is_body_weight(profile.header, values, context)
    if not {"candidate_id", "count"}.isdisjoint(context.table_names):
        return False
    if not all(re.fullmatch(r"\d+([.,]\d{3})*", value) for value in values):
        return False
    if context.is_frequency_table:
        row_numbers = set(map(str, range(profile.row_count + 1)))
        return not (len(values) == profile.row_count and values <= row_numbers)
    return match_header(profile.header, _TOTAL_HEADER) and "score" not in context.table_names


def _is_body_weight(header: str, values: Collection[str], context: TableContext) -> bool:
    """Whether a table of individuals has a `weight` whose values are all plausible kilograms or pounds."""
    return (
        split_words(header) == "weight"
        and not PERSON_LEVEL_COLUMNS.isdisjoint(context.table_names)
        and all(re.fullmatch(r"([3-9]\d|[1-4]\d\d)([.,]\d\d?)?", value) for value in values)
    )


_RULES: dict[IssueKind, Callable[[ColumnProfile, TableContext], bool]] = {
    IssueKind.RACE_FLAG: has_race_flags,
    IssueKind.HISPANIC: has_hispanic_answers,
    IssueKind.GENDER: partial(has_answers, "gender"),
    IssueKind.RACE: partial(has_answers, "race"),
    IssueKind.TENANT: _has_tenants,
    IssueKind.MODEL_VERSION: _has_versions,
    IssueKind.FLAG: _has_flags,
    IssueKind.COUNT: _has_counts,
}
