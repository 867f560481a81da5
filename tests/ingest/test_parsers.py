"""Parsing and validation of scores, badges, ids, timestamps and job categories."""

import datetime

import numpy as np
import pandas as pd
import pytest

from audit.ingest.tables import NO_TIME
from tests.ingest.helpers import CSV, get_error_message, make_frame, read_valid, read_with_errors

THRESHOLDS = {"WARM": 0.55, "HOT": 0.7}


def make_scores(**columns):
    return pd.DataFrame(columns).assign(**({} if "badge" in columns else {"badge": "HOT"}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["87%", "0.87", "8.7e-1", "87 %", ".87", " +0.87\u00a0"], [0.87] * 6),
        (["57%", "7%", "33.3%"], [0.57, 0.07, 0.333]),
        (["-3", "−3", "3"], [-3, -3, 3]),
        (["0,5", "1,234", "1.234,5", "1.234", "12,5%"], None),
        (["0,5", "1,234", "1.234,5", "1.234"], [0.5, 1.234, 1234.5, 1234]),
        (["0.5", "1,234", "1.234", "1 234.5"], [0.5, 1234, 1.234, 1234.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234", "87.125"], [1.234, 87.125]),
        (["0.5", "0,5"], [0.5, 0.5]),
        (["1.234"] * 30 + ["9,5"], [1234] * 30 + [9.5]),
        (["1,234", "987"], None),
        (["1.234", "987"], None),
        (["0.5", "0,5", "1,234"], None),
    ],
)
def test_score_formats_are_parsed_or_rejected(small_batches, cells, expected):
    if expected:
        assert read_valid(make_scores(score=cells)).get_column("score") == expected
    else:
        assert get_error_message(make_scores(score=cells)).endswith(('decimal = ",".', "Use one format."))


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1234, 1.234]), (",", [1.234, 1234])])
def test_decimal_setting_resolves_ambiguous_numbers(decimal, expected):
    assert read_valid(make_scores(score=["1,234", "1.234"]), decimal=decimal).get_column("score") == expected


@pytest.mark.parametrize("cell", ["NA", "null", "NaN", "inf", "1e999", "Garcia", "1,2,3", "-", "1_0", np.inf])
def test_non_finite_score_is_an_error(cell):
    result = read_with_errors(make_scores(score=["0.5", cell]))
    assert result.error_messages[0].startswith(
        "data frame, row 2, column 'score' (1 row): the score is not a finite"
    )
    assert "Garcia" not in result.error_messages[0] and result.row_counts == {"faulty": 1}


def test_percent_scores_require_fractional_thresholds():
    scores = pd.DataFrame({"score": ["55%", "70%"]})
    assert read_valid(scores, thresholds=THRESHOLDS).get_column("badge") == [1, 2]
    assert "0.8 for 80%" in get_error_message(scores, thresholds={"WARM": 55, "HOT": 70})


@pytest.mark.parametrize("score_scale, threshold_scale", [(100, 1), (1, 100)])
def test_thresholds_on_another_scale_than_the_scores_are_an_error(score_scale, threshold_scale):
    scores = pd.DataFrame({"score": np.linspace(0, score_scale, 101), "gender": "F"})
    thresholds = {"WARM": 0.545 * threshold_scale, "HOT": 0.695 * threshold_scale}
    assert "on the scale of the scores" in get_error_message(scores, thresholds=thresholds)
    thresholds = {"WARM": 0.545 * score_scale, "HOT": 0.695 * score_scale}
    assert np.bincount(read_valid(scores, thresholds=thresholds).get_column("badge")).tolist() == [55, 15, 31]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "float16", "str"])
def test_score_equal_to_threshold_meets_it(dtype):
    scores = pd.DataFrame({"score": [0.54, 0.55, 0.7, 0.71, None], "gender": "F"}).astype({"score": dtype})
    assert read_valid(scores, thresholds=THRESHOLDS).get_column("badge") == [0, 1, 2, 2, -1]
    lower_is_better_result = read_valid(scores, thresholds={"WARM": 0.7, "HOT": 0.55}, lower_is_better=True)
    assert lower_is_better_result.get_column("badge") == [2, 2, 1, 0, -1]


def test_thresholds_fill_blank_badges_without_overriding():
    scores = make_scores(score=[0.9, 0.9, None], badge=["cold", " ", " Warm "])
    result = read_valid(scores, thresholds=THRESHOLDS)
    assert (result.get_column("badge"), result.notes) == (
        [0, 2, 1],
        {"badge_disagrees": 1, "badge_derived": 1},
    )
    assert "row 2, column 'badge' (1 row): the badge is blank" in get_error_message(scores)


@pytest.mark.parametrize("badges", [["0", "1"], ["False", "True"], [0.0, 1.0]])
@pytest.mark.parametrize("cells", [[0, 1], [0.0, 1.0], [False, True], ["0.0", "TRUE"], ["false", 1]])
def test_boolean_badges_match_numeric_spellings(badges, cells):
    assert read_valid(make_scores(badge=cells), badges=badges).get_column("badge") == [0, 1]


def test_unknown_badge_is_printed_only_if_it_cannot_be_a_name():
    assert "Found: 'TEPID'." in get_error_message(make_scores(badge=["HOT", "Garcia", *["TEPID"] * 5]))
    assert "Found: 'High' and 'Low'." in get_error_message(make_scores(badge=["High", "Low"] * 30))
    small_team = ["Garcia", *"ABCDEFGHI"] * 40
    for names in (
        small_team,
        ["Garcia"] * 6 + ["Lee"],
        ["Garcia"] * 50 + [f"N{index}" for index in range(30)],
    ):
        assert "Garcia" not in get_error_message(make_scores(badge=names))


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["007", "7", "NA", "123.0", "123", "1.10", "12e45"], ["007", "7", "NA", "123", "1.10", "12e45"]),
        (["e\u0301", "\u00e9"], ["\u00e9"]),
        ([123.0, 123456789012345.0], ["123", "123456789012345"]),
        ([2**63 - 1, 2**70], [str(2**63 - 1), str(2**70)]),
    ],
)
def test_ids_are_normalized_as_strings(cells, ids):
    assert read_valid(make_scores(candidate_id=cells)).inputs.candidate_ids.to_pylist() == ids


@pytest.mark.parametrize(
    "cells",
    [[1.0, 2.0**53], ["a", 2.0**53], np.array([1, 2**24], "float32"), ["a", "1.23457E+11"], ["a", "#N/A"]],
)
def test_id_with_precision_loss_is_an_error(cells):
    assert "row 2, column 'candidate_id' (1 row): the id is a rounded number" in get_error_message(
        make_scores(candidate_id=cells)
    )


def test_all_row_errors_are_reported_together(write_file):
    result = read_with_errors(write_file(CSV + ",a,1,HOT,F\nj, ,1,HOT,F\nj,,x,MILD,F\n"))
    assert [message.split(":")[0] for message in result.error_messages] == [
        "scores.csv, line 6, column 'job_id' (1 row)",
        "scores.csv, line 7, column 'candidate_id' (the first of 2 rows)",
        "scores.csv, line 8, column 'score' (1 row)",
        "scores.csv, line 8, column 'badge' (1 row)",
    ]
    assert result.row_counts == {"faulty": 3} and result.inputs.candidate_attributes.candidate_count == 3


def test_fatal_error_includes_earlier_row_errors(write_file):
    message = get_error_message(
        write_file(CSV + "j,a,x,HOT,F\n"), write_file('candidate_id,race\n7,"White\n', "c.csv")
    )
    assert "column 'score'" in message and "c.csv, line 2: a quotation mark" in message


TIMESTAMP = datetime.datetime(2024, 3, 25, 14, 30, tzinfo=datetime.UTC)
MICROSECONDS = int(TIMESTAMP.timestamp()) * 10**6


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-25T14:30:00Z", "2024-03-25 14:30", "2024-03-25T16:30:00.000+02:00", "2024/3/25 14:30"),
        *(
            "25/03/2024 14:30",
            "3/25/24 2:30 PM",
            "25.03.2024 14:30:00",
            "25-Mar-24 14:30",
            "2024-03-25 14:30 UTC",
        ),
        *("March 25, 2024 2:30 pm", "20240325T143000Z", TIMESTAMP, TIMESTAMP.replace(tzinfo=None)),
        *(45376 + 14.5 / 24, MICROSECONDS // 10**6, MICROSECONDS // 1000),
    ],
)
def test_timestamp_formats_are_parsed(cell):
    result = read_valid(make_scores(scored_at=[cell, None]))
    assert (result.get_column("scored_at"), result.notes) == ([MICROSECONDS, NO_TIME], {})


def test_date_order_is_inferred_from_entire_column(small_batches):
    ambiguous_dates = ["03/04/2024 12:00 AM"] * 20
    for unambiguous_date, month, day in (("25/03/2024", 4, 3), ("03/25/2024", 3, 4)):
        expected = datetime.datetime(2024, month, day, tzinfo=datetime.UTC).timestamp() * 10**6
        assert (
            read_valid(make_scores(scored_at=[*ambiguous_dates, unambiguous_date])).get_column("scored_at")[0]
            == expected
        )


@pytest.mark.parametrize("cells", [["03/04/2024"], ["25/03/2024", "03/25/2024"], ["now", "2024-02-30", "5"]])
def test_ambiguous_timestamp_is_null_and_noted(cells):
    result = read_valid(make_scores(scored_at=cells))
    assert (set(result.get_column("scored_at")), result.notes) == (
        {NO_TIME},
        {"unreadable_times": len(cells)},
    )


def test_job_has_at_most_one_category():
    assert read_valid(
        make_frame().assign(job_category=[None, "Sales", "", None])
    ).inputs.job_categories.to_pylist() == [
        "Sales",
        None,
    ]
    assert "row 2, column 'job_category' (1 row): the job has another" in get_error_message(
        make_frame().assign(job_category=list("ABCC"))
    )
