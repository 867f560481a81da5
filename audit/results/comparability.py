"""Decides which figures of two results are comparable when different versions of bias-audit wrote them."""

from audit.constants import INTERSECTION
from audit.results.result import Result

# The columns that determine every attribute's counts.
_COUNT_COLUMNS = {"job_id", "candidate_id", "score", "rank", "badge", "count"}
_GENDER_COLUMNS = {"gender", "first_name", "full_name", "country"}
_RACE_COLUMNS = {"race", "hispanic", "first_name", "last_name", "full_name", "zip", "country"}
# The columns that assign candidates to groups, by attribute. Any other attribute has only its own column.
_GROUP_COLUMNS = {
    "gender": _GENDER_COLUMNS,
    "race": _RACE_COLUMNS,
    INTERSECTION: _GENDER_COLUMNS | _RACE_COLUMNS,
    "age": {"age", "date_of_birth"},
}


def has_same_version(before: Result, after: Result) -> bool:
    return before.provenance.version == after.provenance.version


def is_comparable(before: Result, after: Result, attribute: str) -> bool:
    """Whether a difference in the counts of `attribute` can be attributed to the data.

    Across versions it cannot if both audited the same rows, or if only one read a column that it depends on.
    """
    if has_same_version(before, after):
        return True
    unshared_columns = _get_column_names(before) ^ _get_column_names(after)
    required_columns = _COUNT_COLUMNS | _GROUP_COLUMNS.get(attribute, {attribute})
    return _get_input_identity(before) != _get_input_identity(after) and unshared_columns.isdisjoint(
        required_columns
    )


def _get_column_names(result: Result) -> set[str]:
    return {name for record in result.provenance.inputs for name in record.columns}


def _get_input_identity(result: Result) -> tuple[object, ...]:
    provenance = result.provenance
    return result.tenant, provenance.settings.get("window"), [record.sha256 for record in provenance.inputs]
