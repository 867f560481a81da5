"""The headers of applicant tracking systems and warehouses, and arbitrary headers."""

import random
from contextlib import suppress

import pandas as pd
import pytest

from audit.config.base import parse_settings
from audit.config.columns import BUILTIN_COLUMNS
from audit.config.settings import Settings
from audit.errors import AuditError, ConfigError
from audit.ingest.headers import HeaderMatcher
from tests.ingest.helpers import read_with_errors


def match_columns(headers, **settings):
    match = HeaderMatcher(Settings(**settings), "scores").match_headers(headers)
    assert not match.ambiguous_headers
    return {name: headers[index] for name, index in match.column_indices.items()}


@pytest.mark.parametrize(
    ("expected", "other_headers"),
    [
        (
            {"job_id": "Job Requisition", "candidate_id": "Candidate_ID", "full_name": "Candidate",
             "race": "Race/Ethnicity", "hispanic": "Is Hispanic or Latino", "stage": "Last_Recruiting_Stage"},
            ["Candidate_Stage", "Job_Posting_Title", "Hiring_Manager"],
        ),
        (
            {"gender": "gender_description", "race": "race_description",
             "veteran": "veteran_status_description", "disability": "disability_status_description"},
            ["gender_id", "race_id", "veteran_status_id", "_fivetran_synced"],
        ),
        (
            {"job_id": "Job : Requisition ID", "candidate_id": "Person : System ID",
             "full_name": "Person : Full Name: First Last", "gender": "Person : Gender"},
            ["Hiring Manager : Full Name: First Last", "Recruiter : Gender"],
        ),
        (
            {"job_id": "Req. Identifier", "candidate_id": "Candidate Identifier", "race": "Race",
             "hispanic": "Ethnicity"},
            ["Req. Title", "Recruiter Name"],
        ),
        (
            {"job_id": "application.job.id", "score": "model.output.score", "race": "eeo.race",
             "gender": "eeoc.gender.description", "hispanic": "eeo.ethnicity",
             "zip": "candidate.address.postalCode"},
            ["job.name", "school.name", "job.country", "scorecard.score", "interviewer.gender"],
        ),
        (
            {"gender": "What is your gender?", "race": "Please identify your race",
             "hispanic": "Are you Hispanic/Latino?", "date_of_birth": "Birthdate__c"},
            ["Country of Birth", "Posting Age"],
        ),
        ({"race": "Ethnicity"}, []),
        ({"gender": "Gender", "last_name": "Surname"}, ["survey.gender", "Name"]),
        ({"country": "Country"}, ["Country Code"]),
    ],
)  # fmt: skip
def test_export_headers_match_in_any_order(expected, other_headers):
    headers = [*expected.values(), *other_headers]
    for ordered_headers in (headers, headers[::-1]):
        assert match_columns(ordered_headers, stages=["Applied", "Hired"]) == expected


@pytest.mark.parametrize("name", [*(spec.name for spec in BUILTIN_COLUMNS if spec.is_supplementary), "count"])
def test_supplementary_name_can_be_declared_as_an_attribute(name):
    settings = {"attributes": [name], "columns": {name: "X"}, "labels": {name: {"1": "One"}}}
    assert match_columns(["badge", "X", name], **settings) == {"badge": "badge", name: "X"}
    assert Settings(**settings).column_specs[name].setting == "attributes"


@pytest.mark.parametrize("status", ["Rejected", "withdrawn", "Candidate Withdrew", "Declined by Candidate"])
def test_exit_status_is_not_a_stage(status):
    with pytest.raises(ConfigError, match="is not a stage"):
        parse_settings(Settings, {"stages": ["Applied", status, "Hired"]})


FRAGMENTS = [
    *(alias for spec in BUILTIN_COLUMNS for alias in (spec.name, *spec.aliases[:2], *spec.fallback_aliases)),
    *("count", "Customer", "is_test", "filter: ", "column 2", "eeo", "(EEO)", "description", "is "),
    *(".", " : ", "__", "", " ", "\n", '"', "\\", "\0", "İ", "ß", "😀", "٣", "a" * 300, "1.5", "(", "*"),
]
CELLS = ["HOT", "1", "2", "0.5", "Male", "Female", "White", "Hispanic", "true", "", "²", None, "2026-01-01"]


def read_random_table(seed, path):
    """Read a table of random headers and cells, with random settings. Only AuditError is acceptable."""
    rng = random.Random(seed)
    headers = ["".join(rng.choices(FRAGMENTS, k=rng.choice([1, 1, 2, 4]))) for _ in range(rng.randint(1, 6))]
    rows = [["HOT", *rng.choices(CELLS, k=len(headers))] for _ in range(rng.randint(0, 6))]
    table = pd.DataFrame(rows, columns=["badge", *headers])
    table.to_csv(path, index=False)
    choices = {
        "columns": {rng.choice(BUILTIN_COLUMNS).name: rng.choice([*headers, ""])},
        "filter": {rng.choice([*headers, "model_version"]): rng.choice(CELLS[:-2])},
        "ignore": [rng.choice(headers)],
        "attributes": [rng.choice(headers)],
    }
    settings = {key: value for key, value in choices.items() if rng.random() < 0.3}
    with suppress(AuditError):
        parse_settings(Settings, settings)
        return read_with_errors(rng.choice([table, path]), rng.choice([None, None, path]), **settings)


def test_arbitrary_headers_raise_only_audit_errors(tmp_path):
    results = [read_random_table(seed, tmp_path / "t.csv") for seed in range(100)]
    records = [result.inputs.records[0] for result in results if result]
    assert len(records) > 20 and any(record.unused_columns for record in records)
    assert all(len(set(record.unused_columns)) == len(record.unused_columns) for record in records)
