"""No scorer may read a protected attribute, an identifier or the outcome."""

import pytest

from audit.config.base import parse_settings
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.errors import AuditError, ConfigError
from audit.ingest.headers import HEADER_ALIASES
from audit.studies.alternatives.protected import PROTECTED_COLUMNS, resolve_attribute, validate_features
from tests.studies.alternatives.synthetic_tenant import SEARCH_SETTINGS, make_applications, run_search

BASE_SETTINGS = {
    "columns": {"gender": "Q7", "outcome": "Passed probation", "veteran": "Served?", "zip": "Area"},
    "attributes": ["veteran", "age_band"],
    "bands": {"height": [170]},
}
FORBIDDEN_HEADERS = [
    *(alias for column in PROTECTED_COLUMNS for alias in (column, *HEADER_ALIASES[column])),
    *("SEX", " Gender ", "isFemale", "gender_code", "Applicant Race", "ZIP+4", "Name", "Full Name"),
    *("q7", "area", "served", "Veteran", "Age Band", "age", "height", "height_cm"),
    *("outcome", "passed_probation", "Applicant ID"),
]


def make_tenant(**overrides):
    alternatives = {"attribute": "gender", "features": ["skill"]} | overrides
    return Tenant("acme", parse_settings(Settings, BASE_SETTINGS | {"alternatives": alternatives}))


@pytest.mark.parametrize("key", ["features", "traits"])
def test_protected_column_is_rejected_under_every_alias(key):
    for header in FORBIDDEN_HEADERS:
        with pytest.raises(ConfigError, match=f"tenants.acme.alternatives.{key}: '"):
            validate_features(make_tenant(**{key: ["skill", header]}))


def test_error_lists_only_forbidden_headers():
    allowed_headers = ["Essex office", "trace_count", "school name", "score", "manager rating", "brass band"]
    with pytest.raises(ConfigError) as error:
        validate_features(make_tenant(features=[*allowed_headers, "sex"]))
    assert [line.split("'")[1] for line in str(error.value).splitlines()] == ["sex"]


def test_attribute_resolves_from_name_header_or_alias():
    settings = make_tenant().settings
    expected = {"Sex": "gender", "Q7": "gender", "ethnicity": "race", "Served?": "veteran"}
    expected["gender_race"] = "gender_race"
    assert {name: resolve_attribute(name, settings) for name in expected} == expected
    with pytest.raises(ConfigError, match="Did you mean 'gender'"):
        validate_features(make_tenant(attribute="gendre"))


@pytest.mark.parametrize(
    ("source_column", "expected_name"), [("gender", "gender"), ("race", "race"), ("outcome", "the outcome")]
)
def test_copy_under_another_header_is_rejected(fast_training, source_column, expected_name):
    table = make_applications(candidate_count=600)
    table["code"] = table[source_column].factorize()[0] * 7
    with pytest.raises(AuditError, match=f"'code' determines {expected_name}"):
        run_search(table, alternatives=SEARCH_SETTINGS | {"features": ["test", "code"]})


@pytest.mark.slow
def test_no_scorer_reads_an_attribute_that_is_audited_by_default(fast_training):
    table = make_applications(candidate_count=600)
    table["age"] = 25 + table.index // 2 % 6 * 5
    result, _ = run_search(table, alternatives={"attribute": "gender", "features": ["test", "age"]})
    expected, _ = run_search(table, alternatives={"attribute": "gender", "features": ["test"]})
    assert result.scorers == expected.scorers
    assert "No scorer reads “age”" in result.notes[0]
