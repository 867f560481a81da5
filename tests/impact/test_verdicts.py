"""Verdicts, findings and reasons for tenants with planted disparities."""

import json

import numpy as np
import pandas as pd
import pytest

import audit
from audit.formatting import format_ratio
from audit.stats.proportions import compute_koopman_interval
from audit.stats.stratified import estimate_mantel_haenszel_ratio
from tests.tenants import expand_counts, get_group, make_tenant


def is_female(rows):
    return rows.gender == "Female"


def get_reason_codes(result, attribute="gender"):
    return [reason.code for reason in result.analysis(attribute).reasons]


def test_unbiased_tenant_passes():
    result = audit.evaluate(make_tenant(0, 20_000, 20, 3))
    assert (result.verdict, [analysis.verdict for analysis in result.analyses if analysis.decides]) == (
        "pass",
        ["pass"] * 2,
    )
    assert result.headline.startswith("No adverse impact found")


def test_shortlist_disparity_is_adverse_despite_equal_selection_rates():
    result = audit.evaluate(make_tenant(0, 10_000, 10, 4, shift=lambda rows: -0.3 * is_female(rows)))
    rates = get_group(result, "Female").rates
    assert rates["selection"].impact_ratio > 0.9
    assert result.analysis("gender").cramers_v < 0.05
    assert (rates["shortlist"].status, result.verdict) == ("adverse", "adverse")
    assert "Female" in result.headline and "across all jobs" in result.headline


def test_within_job_disparity_hidden_by_pooling_is_adverse():
    high_rate_job = expand_counts({"Female": (900, 2000), "Male": (350, 500)}, job="easy")
    low_rate_job = expand_counts({"Female": (65, 500), "Male": (400, 2000)}, job="hard")
    result = audit.evaluate(pd.concat([high_rate_job, low_rate_job]))
    assert get_group(result, "Female").rates["overall"].impact_ratio == 1
    assert (result.verdict, result.findings[0].scope) == ("adverse", "within_jobs")
    assert result.findings[0].hidden_by_pooling
    assert "within jobs" in result.headline and "Female" in result.headline
    assert result.analysis("gender", "balanced").verdict != "pass"


def test_opposite_disparities_in_two_jobs_are_adverse():
    sales = expand_counts({"Female": (200, 1000), "Male": (400, 1000)}, job="Sales")
    care = expand_counts({"Female": (400, 1000), "Male": (200, 1000)}, job="Care")
    result = audit.evaluate(pd.concat([sales, care]))
    assert result.verdict == "adverse"
    assert {(finding.group, finding.places) for finding in result.findings} == {
        ("Female", ("Sales",)),
        ("Male", ("Care",)),
    }
    assert "in named jobs only" in result.headline
    assert "Female candidates in job “Sales”" in result.headline and "“Care”" in result.headline


def test_opposite_top_badge_disparities_in_two_jobs_are_adverse():
    high_counts, low_counts = {"COLD": 1400, "WARM": 300, "HOT": 300}, {"COLD": 1400, "WARM": 500, "HOT": 100}
    jobs = {
        "Sales": {"Male": high_counts, "Female": low_counts},
        "Care": {"Male": low_counts, "Female": high_counts},
    }
    result = audit.evaluate(pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items()))
    assert (
        result.verdict == "adverse" and "in named jobs only" in result.headline and "HOT" in result.headline
    )
    assert "Sales" in result._repr_html_()


def test_opposite_disparities_in_two_categories_are_adverse():
    rows = make_tenant(
        3,
        4000,
        400,
        3,
        races=None,
        shift=lambda rows: np.where(is_female(rows) ^ (rows.job_id < "J28"), -0.7, 0),
    )
    result = audit.evaluate(rows.assign(job_category=np.where(rows.job_id < "J28", "Care", "Sales")))
    assert result.verdict == "adverse"
    assert {
        (finding.scope, finding.group, finding.places)
        for finding in result.findings
        if finding.kind == "adverse"
    } == {
        ("job_categories", "Female", ("Sales",)),
        ("job_categories", "Male", ("Care",)),
    }


def test_category_disparity_due_to_job_mix_is_not_adverse():
    def make_category_rows(name, first, second):
        high_rate_job = expand_counts({first: (1200, 2000), second: (120, 200)}, job=f"{name} easy")
        low_rate_job = expand_counts({first: (20, 200), second: (200, 2000)}, job=f"{name} hard")
        return pd.concat([high_rate_job, low_rate_job]).assign(job_category=name)

    rows = pd.concat([make_category_rows("A", "Male", "Female"), make_category_rows("B", "Female", "Male")])
    assert audit.evaluate(rows, pool="scored").verdict == "pass"


def test_larger_test_family_does_not_turn_adverse_into_pass():
    unbiased_jobs = [
        expand_counts({"Female": (900, 3000), "Male": (900, 3000)}, job=f"J{index}") for index in range(6)
    ]
    rows = pd.concat(
        [*unbiased_jobs, expand_counts({"Female": (180, 1000), "Male": (300, 1000)}, job="Sales")]
    )
    rows["office"] = [f"Office {index % 40}" for index in range(len(rows))]
    assert audit.evaluate(rows, pool="scored").verdict == "adverse"
    gender = audit.evaluate(rows, pool="scored", attributes=["office"]).analysis("gender")
    assert (gender.verdict, gender.findings[0].places) == ("inconclusive", ("Sales",))


def test_disparity_only_in_intersection_is_adverse():
    cells = {
        ("Female", "Black"): 200,
        ("Male", "Black"): 400,
        ("Female", "White"): 360,
        ("Male", "White"): 300,
    }
    rows = pd.concat(
        expand_counts({gender: (3 * count, 3000)}).assign(race=race)
        for (gender, race), count in cells.items()
    )
    result = audit.evaluate(rows)
    assert "adverse" not in {result.analysis("gender").verdict, result.analysis("race").verdict}
    assert result.verdict == "adverse"
    assert "Black Female" in result.headline and "an intersectional group" in result.headline


def test_disparity_only_in_top_badge_is_adverse():
    rows = expand_counts(
        {"Female": {"COLD": 1400, "WARM": 500, "HOT": 100}, "Male": {"COLD": 1400, "WARM": 400, "HOT": 200}}
    )
    result = audit.evaluate(rows)
    assert get_group(result, "Female").rates["overall"].status == "pass"
    assert result.verdict == "adverse" and "top badge (HOT) at 0.50" in result.headline


def test_small_reference_group_does_not_mask_disparity():
    result = audit.evaluate(
        expand_counts({"Non-binary": (14, 42), "Male": (300, 1000), "Female": (200, 1000)})
    )
    assert result.analysis("gender").measures["overall"].reference == "Non-binary"
    assert get_group(result, "Female").rates["overall"].p_value > 0.05
    assert (result.verdict, result.findings[0].against) == ("adverse", "Male")


def test_group_below_minimum_share_is_not_reference():
    result = audit.evaluate(
        expand_counts({"Non-binary": (6, 6), "Male": (1500, 5000), "Female": (1480, 5000)})
    )
    assert result.analysis("gender").measures["overall"].reference == "Male"
    assert result.verdict == "pass"


def test_small_group_below_four_fifths_is_reported_without_affecting_verdict():
    result = audit.evaluate(
        expand_counts({"Non-binary": (8, 40), "Male": (1500, 5000), "Female": (1480, 5000)})
    )
    assert result.verdict == "pass"
    assert [(finding.kind, finding.group) for finding in result.findings] == [("small_group", "Non-binary")]


def test_significant_disparity_above_four_fifths_is_reported_without_affecting_verdict():
    result = audit.evaluate(expand_counts({"Male": (5000, 10_000), "Female": (4500, 10_000)}))
    assert (result.verdict, [finding.kind for finding in result.findings]) == ("pass", ["small_gap"])


def test_ratio_of_exactly_four_fifths_meets_rule():
    rate = get_group(audit.evaluate(expand_counts({"Female": (60, 100), "Male": (75, 100)})), "Female").rates[
        "overall"
    ]
    assert (rate.impact_ratio, rate.meets_four_fifths, rate.status) == (0.8, True, "inconclusive")


@pytest.mark.parametrize(
    ("value", "precision", "expected"), [(0.7999, 2, "0.79"), (0.79996, 3, "0.799"), (0.8, 2, "0.80")]
)
def test_ratio_below_four_fifths_is_not_rounded_up(value, precision, expected):
    assert format_ratio(value, precision) == expected


@pytest.mark.parametrize(
    ("counts", "settings", "code"),
    [
        ({"Female": (3, 10), "Male": (5, 10)}, {}, "under_four_fifths"),
        ({"Female": (15, 50), "Male": (16, 50)}, {}, "wide_interval"),
        ({"Female": (0, 5000), "Male": (0, 5000)}, {}, "no_contrast"),
        ({"Female": (5000, 5000), "Male": (5000, 5000)}, {}, "no_contrast"),
        ({"Female": (600, 2000), "Male": (15_000, 50_000)}, {}, "too_few_large_groups"),
        ({"Female": (1500, 5000), "Male": (1500, 5000), "": (3000, 10_001)}, {}, "mostly_unknown"),
        ({"Female": (1500, 5000), "Male": (1500, 5000)}, {"pool": "unknown"}, "pool_unknown"),
    ],
)
def test_inconclusive_verdict_has_expected_reason_code(counts, settings, code):
    result = audit.evaluate(expand_counts(counts), **settings)
    assert (result.verdict, get_reason_codes(result)) == ("inconclusive", [code])
    assert (
        result.analysis("gender", "balanced") is None
        or code in ("too_few_large_groups",)
        or (result.analysis("gender", "balanced").verdict == "inconclusive")
    )
    json.dumps(result.to_dict(), allow_nan=False)


def test_ratio_is_null_with_reason_when_no_group_has_successes():
    result = audit.evaluate(expand_counts({"Female": (0, 50), "Male": (0, 50)}))
    rate = get_group(result, "Female").rates["overall"]
    assert (rate.rate, rate.impact_ratio, rate.interval, rate.status) == (0, None, None, None)
    assert "Nobody was selected" in rate.reason
    assert result.analysis("gender").cramers_v is None and result.analysis("gender").association_reason


def test_interval_is_finite_for_group_with_no_successes():
    rate = get_group(audit.evaluate(expand_counts({"Female": (0, 50), "Male": (20, 50)})), "Female").rates[
        "overall"
    ]
    assert (rate.impact_ratio, rate.interval[0], rate.status) == (0, 0, "adverse")
    assert 0 < rate.interval[1] < 0.8


@pytest.mark.parametrize("n", [5, 1000, 10**9])
def test_interval_matches_closed_form_when_both_rates_are_one(n):
    z_squared = 1.959963984540054**2
    low, high = compute_koopman_interval(*np.full((4, 1), float(n)))[0]
    assert (low, high) == pytest.approx((n / (n + z_squared), (n + z_squared) / n))


@pytest.mark.parametrize(
    ("y1", "n1", "y2", "n2", "exact_one_sided"), [(0, 1, 1, 999, 0.999), (0, 99, 1, 1, 0.01)]
)
def test_stratified_p_value_for_one_success_is_at_least_exact_p_value(y1, n1, y2, n2, exact_one_sided):
    estimate = estimate_mantel_haenszel_ratio(*np.array([[y1], [n1], [y2], [n2]]), design_effect=1)
    assert estimate.p_value >= exact_one_sided


def test_duplicate_rates_have_equal_values():
    result = audit.evaluate(expand_counts({"Female": (30, 100), "Male": (45, 100)}), badges=["COLD", "HOT"])
    rates, analysis = get_group(result, "Female").rates, result.analysis("gender")
    assert rates["selection"] == rates["overall"] == rates["top_badge"]
    assert rates["shortlist"].rate is None and "left nobody out" in rates["shortlist"].reason
    assert get_group(result, "Female").fairness_ratio is None and analysis.fairness_reason
    assert result.significance.tests == 1


def test_suppressed_group_affects_no_statistic():
    rows = make_tenant(4, 600, 4, 3, races=None).drop(columns="score")
    small_group_rows = pd.DataFrame(
        {"job_id": "J0", "candidate_id": list("wxyz"), "gender": "Non-binary", "badge": "HOT"}
    )
    with_small_group, without_small_group = (
        audit.evaluate(table, pool="scored") for table in (pd.concat([rows, small_group_rows]), rows)
    )
    suppressed_group = get_group(with_small_group, "Non-binary")
    assert (suppressed_group.candidates, suppressed_group.badges, suppressed_group.shortlisted) == (
        4,
        None,
        None,
    )
    assert {rate.rate for rate in suppressed_group.rates.values()} == {None}
    assert with_small_group.analysis("gender").chi_square == without_small_group.analysis("gender").chi_square
    assert [get_group(with_small_group, name) for name in ("Female", "Male")] == list(
        without_small_group.analysis("gender").groups
    )
    assert with_small_group.strata == without_small_group.strata


def test_race_column_with_one_group_prevents_pass():
    result = audit.evaluate(
        expand_counts({"Female": (1500, 5000), "Male": (1500, 5000)}).assign(race="White")
    )
    assert (result.verdict, result.analysis("race").decides, get_reason_codes(result, "race")) == (
        "inconclusive",
        True,
        ["too_few_groups"],
    )


def test_custom_attribute_affects_verdict():
    rows = make_tenant(5, 8000, races=None)
    is_older = np.arange(len(rows)) % 3 == 0
    rows.loc[is_older & (rows.index % 2 == 0), "badge"] = "COLD"
    result = audit.evaluate(
        rows.drop(columns="score").assign(age=np.where(is_older, 55, 30)), bands={"age": [40]}
    )
    assert result.verdict == "adverse" and "whose age is “40 and over”" in result.headline


@pytest.mark.parametrize(("selected", "expected"), [(2, True), (1, False), (3, False)])
def test_flip_flop_is_true_when_one_success_reverses_order(selected, expected):
    result = audit.evaluate(expand_counts({"Female": (selected, 10), "Male": (6, 20)}))
    assert get_group(result, "Female").rates["overall"].auditor.flip_flop is expected
