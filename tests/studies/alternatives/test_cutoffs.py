"""Cutoff options, which need only the current scores."""

import pytest

import audit
from tests.studies.alternatives.synthetic_tenant import SEARCH_SETTINGS, make_applications, run_search
from tests.tenants import get_group

SCORE_COLUMNS = ["job_id", "candidate_id", "gender", "race", "score", "badge"]


@pytest.mark.parametrize("sign", [1, -1])
def test_audit_at_option_cutoff_reproduces_reported_ratio(sign):
    table = make_applications(score_penalty=0.5)[SCORE_COLUMNS].eval(f"score = {sign} * score")
    result, _ = run_search(table, lower_is_better=sign < 0)
    assert (result.attribute, result.conclusion, result.scorers) == ("gender", "cutoffs_only", ())
    threshold, top_percent = (sweep.options[-1] for sweep in result.cutoffs)
    settings = {
        "thresholds": {"WARM": threshold.value, "HOT": sign * 9},
        "top_k": int(top_percent.value * 30),
    }
    audit_result = audit.evaluate(table.drop(columns="badge"), lower_is_better=sign < 0, **settings)
    for option, rate in ((threshold, "overall"), (top_percent, "shortlist")):
        female, male = (get_group(audit_result, group).rates[rate] for group in ("Female", "Male"))
        assert option.gap.impact_ratio == pytest.approx(female.impact_ratio)
        assert 0.8 <= option.gap.interval[0] <= female.interval[0] + 0.002
        assert option.rows == female.successes + male.successes


def test_unbiased_model_has_no_cutoff_option():
    result, _ = run_search(make_applications(score_penalty=0)[SCORE_COLUMNS], top_k=1500)
    assert result.conclusion == "no_gap"
    assert [sweep.options for sweep in result.cutoffs] == [(), ()]


def test_sampling_error_in_small_pool_produces_no_cutoff_option():
    for seed in range(3):
        result, _ = run_search(make_applications(seed, candidate_count=20)[SCORE_COLUMNS], top_k=5)
        assert not [option for sweep in result.cutoffs for option in sweep.options if option.share < 0.8]


@pytest.mark.parametrize(
    ("dropped_columns", "settings", "expected_note"),
    [
        (["score"], {}, "need a score or rank column"),
        (["outcome"], {"alternatives": SEARCH_SETTINGS}, "add an outcome column"),
        ([], {"alternatives": SEARCH_SETTINGS, "pool": "unknown"}, "supply every scored application"),
    ],
)
def test_notes_name_missing_prerequisite(dropped_columns, settings, expected_note):
    table = make_applications(candidate_count=300).drop(columns=dropped_columns)
    result, _ = run_search(table, top_k=30, **settings)
    assert result.search is None
    assert expected_note in " ".join(result.notes)
