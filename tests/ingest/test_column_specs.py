"""Column declarations, and the labels of the row counts."""

import pytest

from audit.config import settings as settings_module
from audit.config.columns import BUILTIN_COLUMNS, ColumnRole, ColumnSpec, ValueType
from audit.rendering.messages import resolve_messages
from tests.ingest.helpers import CSV, get_error_message, make_frame, read_valid


def add_builtin_column(monkeypatch, spec):
    monkeypatch.setattr(settings_module, "BUILTIN_COLUMNS", (*BUILTIN_COLUMNS, spec))


def test_one_spec_adds_a_numeric_study_column(monkeypatch):
    spec = ColumnSpec("tenure", ColumnRole.STUDY, ValueType.NUMBER, aliases=("years of service",))
    add_builtin_column(monkeypatch, spec)
    candidates = make_frame()[:3][["candidate_id"]].assign(**{"Years of Service": ["1,5", "2", "10"]})
    column = read_valid(make_frame(), candidates).inputs.auxiliary_columns["tenure"]
    assert column.by_candidate.tolist() == [1.5, 2, 10]


def test_one_spec_adds_a_person_column(monkeypatch):
    add_builtin_column(monkeypatch, ColumnSpec("middle_name", ColumnRole.PERSON, ValueType.TEXT))
    result = read_valid(make_frame()[:2].assign(**{"Middle Name": ["Ann", "Lee"]}))
    assert result.candidate_records == {("007", "F", "Ann"), ("7", "M", "Lee")}


def test_value_type_does_not_depend_on_column_name():
    frame = make_frame()[:2].assign(**{"trait: shift": ["Day", "Night"]})
    result = read_valid(frame, attributes=["trait: shift"])
    assert result.candidate_records == {("007", "F", "Day"), ("7", "M", "Night")}


@pytest.mark.parametrize(
    ("settings", "expected_key"),
    [
        ({"attributes": ["age"]}, "attributes"),
        ({"bands": {"age": [40]}}, "bands"),
        ({"traits": ["age"]}, "traits"),
        ({"signals": ["age"]}, "signals"),
        ({"alternatives": {"attribute": "gender", "features": ["age"]}}, "features"),
        ({"stages": ["Applied", "Hired"]}, "stages"),
        ({"columns": {"zip": "age"}}, "columns"),
    ],
)
def test_missing_column_error_names_the_declaring_setting(settings, expected_key):
    assert f"It is named in '{expected_key}'." in get_error_message(make_frame(), **settings)


def test_row_count_and_note_labels_resolve_from_the_catalog(write_file):
    inputs = read_valid(write_file(CSV + "\nj3,x,1,,F\n"), thresholds={"WARM": 0.5, "HOT": 0.8}).inputs
    assert [entry.label for entry in resolve_messages(inputs.score_row_counts.lines + inputs.notes)] == [
        "Empty records",
        "Applications with a blank badge, given one by the thresholds",
    ]
