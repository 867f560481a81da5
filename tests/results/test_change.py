"""Regression detection between two results."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

import audit
from audit.results.change import compare_results
from audit.version import __version__
from benchmarks.regression_rate import Model, compare_consecutive_results, has_ratio_regression
from tests.tenants import expand_counts, make_tenant


def evaluate_counts(**counts):
    return audit.evaluate(expand_counts(counts))


def compare_counts(before, after, group_size, margin=0.05, **settings):
    """`before` and `after` are the Female success counts. The Male rate is 0.5 in both results."""
    baseline_rows, current_rows = (
        expand_counts({"Female": (success_count, group_size), "Male": (group_size // 2, group_size)})
        for success_count in (before, after)
    )
    return compare_results(audit.evaluate(baseline_rows), audit.evaluate(current_rows, **settings), margin)


@pytest.mark.parametrize(
    ("before", "after", "group_size", "regression"),
    [
        (9900, 9000, 20_000, True),  # significant and above the margin, although both pass
        (99_000, 96_000, 200_000, False),  # significant only
        (21, 17, 50, False),  # above the margin only
        (11_500, 9900, 20_000, False),  # a decrease from above 1
        (9000, 9900, 20_000, False),
    ],
)
def test_ratio_regression_requires_significance_and_margin(before, after, group_size, regression):
    change = compare_counts(before, after, group_size)
    assert change.before.verdict == change.after.verdict
    assert (change.regression, [ratio.regression for ratio in change.ratios]) == (regression, [regression])
    assert (change.ratios[0].before, change.ratios[0].after) == pytest.approx(
        (2 * before / group_size, 2 * after / group_size)
    )


def test_regression_is_detected_when_reference_changes():
    change = compare_counts(9900, 11_500, 20_000)
    assert [(ratio.group, ratio.regression) for ratio in change.ratios] == [("Male", True)]


def test_inconclusive_after_pass_is_less_evidence_and_not_a_regression():
    change = compare_counts(430, 420, 1000, top_k=7, name="Renamed")
    assert (change.before.verdict, change.after.verdict, change.regression) == (
        "inconclusive",
        "inconclusive",
        False,
    )
    assert [(setting.key, setting.before, setting.after) for setting in change.changed_settings] == [
        ("top_k", 500, 7)
    ]
    change = compare_counts(450, 430, 1000)
    assert (change.before.verdict, change.after.verdict) == ("pass", "inconclusive")
    assert (change.regression, change.less_evidence) == (False, True) and "less evidence" in change.summary


def test_new_adverse_verdict_is_regression_without_significant_fall():
    change = compare_counts(95, 70, 200)
    assert (change.after.verdict, change.regression, change.ratios[0].regression) == ("adverse", True, False)


def test_inconclusive_after_adverse_is_not_called_an_improvement():
    change = compare_counts(70, 90, 200)
    assert (change.before.verdict, change.after.verdict) == ("adverse", "inconclusive")
    assert "cannot rule out" in change.summary and "improved" not in change.summary


@pytest.mark.parametrize(("success_count", "regression"), [(70, False), (20, True)])
def test_verdict_of_another_version_is_not_compared_but_its_ratios_are(success_count, regression):
    before, after = (evaluate_counts(Female=(count, 200), Male=(100, 200)) for count in (95, success_count))
    settings = before.provenance.settings | {"removed_setting": 1}
    del settings["seed"]
    provenance = before.provenance.model_copy(update={"version": "0.1.0", "settings": settings})
    change = compare_results(before.model_copy(update={"provenance": provenance}), after, 0.05)
    assert (change.after.verdict, change.regression) == ("adverse", regression)
    assert "change of method" in change.summary
    assert [setting.key for setting in change.changed_settings] == ["version"]


def replace_provenance(result, **fields):
    return result.model_copy(update={"provenance": result.provenance.model_copy(update=fields)})


def test_same_rows_audited_by_another_version_are_not_a_regression():
    before, after = (evaluate_counts(Female=(count, 200), Male=(100, 200)) for count in (95, 20))
    before = replace_provenance(before, version="0.1.0", inputs=after.provenance.inputs)
    change = compare_results(before, after, 0.05)
    assert not change.regression and change.ratios[0].after == pytest.approx(0.2)
    assert "No comparable ratio fell" in change.summary and "change of method" in change.summary


@pytest.mark.parametrize(
    ("version", "column", "value", "regression"),
    [
        ("0.1.0", "count", 1, False),
        ("0.1.0", "country", "US", False),
        ("0.1.0", "veteran", "No", True),  # gender does not depend on it
        (__version__, "count", 1, True),
    ],
)
def test_ratio_is_not_tested_if_only_one_version_read_its_column(version, column, value, regression):
    before = replace_provenance(evaluate_counts(Female=(95, 200), Male=(100, 200)), version=version)
    rows = expand_counts({"Female": (20, 200), "Male": (100, 200)})[["gender", "badge"]]
    before_inputs = audit.evaluate(rows).provenance.inputs
    after = audit.evaluate(rows.assign(**{column: value}))
    change = compare_results(replace_provenance(before, inputs=before_inputs), after, 0.05)
    assert change.regression == regression


@pytest.mark.parametrize("attribute", ["race", "veteran"])
@pytest.mark.parametrize(
    ("before", "after", "regression"),
    [
        ((395, 5), (396, 4), False),
        ((389, 11), (396, 4), False),
        ((396, 4), (395, 5), False),
        ((300, 100), (15, 4), False),  # a smaller period with the same shares
        ((300, 100), (400, 0), True),
        ((394, 6), (0, 0), True),
    ],
)
def test_attribute_is_lost_only_if_chance_does_not_explain_it(attribute, before, after, regression):
    labels = {"race": ["White", "Black"], "veteran": ["No", "Yes"]}[attribute]

    def evaluate_sizes(sizes):
        row_count = sum(sizes) or 400
        rows = pd.DataFrame(
            {
                "gender": np.resize(["Female", "Female", "Male", "Male"], row_count),
                "badge": np.resize(["COLD", "HOT"], row_count),
                attribute: np.repeat(labels, sizes) if sum(sizes) else None,
            }
        )
        return audit.evaluate(rows, attributes=[attribute])

    assert compare_results(evaluate_sizes(before), evaluate_sizes(after), 0.05).regression == regression


@pytest.mark.parametrize(("true_ratio", "regression"), [(1, False), (0.85, True)])
def test_job_mix_alone_is_not_a_fall(true_ratio, regression):
    def evaluate_mix(easy_job_woman_count, ratio):
        woman_counts = {0.6: easy_job_woman_count, 0.2: 10_000 - easy_job_woman_count}
        jobs = [
            {
                "Female": (round(ratio * rate * count), count),
                "Male": (round(rate * (10_000 - count)), 10_000 - count),
            }
            for rate, count in woman_counts.items()
        ]
        rows = pd.concat(expand_counts(counts, job=index) for index, counts in enumerate(jobs))
        return audit.evaluate(rows, pool="scored")

    [ratio] = compare_results(evaluate_mix(5000, 1), evaluate_mix(3500, true_ratio), 0.05).ratios
    assert ratio.after < 0.8 and ratio.regression == regression


@pytest.mark.slow
def test_unchanged_fair_model_rarely_regresses_and_real_fall_is_detected():
    results = [Model().audit_month(month_index) for month_index in range(11)]
    assert sum(change.regression for change in compare_consecutive_results(results)) <= 1
    for month_index, baseline in enumerate(results[:2], len(results)):
        change = compare_results(baseline, Model(ratio=0.7).audit_month(month_index), 0.05)
        assert has_ratio_regression(change)


def test_overlapping_windows_make_the_test_conservative():
    """With 11 of 12 months shared, z has a standard deviation of sqrt(1 / 12) instead of 1."""
    monthly_counts = np.random.default_rng(0).binomial(200, (0.2, 0.4), (27, 2))
    results = [
        evaluate_counts(Female=(female_count, 2400), Male=(male_count, 2400))
        for female_count, male_count in (monthly_counts[start : start + 12].sum(0) for start in range(16))
    ]
    changes = compare_consecutive_results(results)
    assert np.std([norm.ppf(change.ratios[0].p_value) for change in changes]) < 0.5
    assert not any(change.regression for change in changes)


def test_lost_attribute_is_regression():
    rows = make_tenant(0, 12_000, shift=lambda rows: -0.5 * (rows.gender == "Female")).drop(columns="score")
    change = compare_results(audit.evaluate(rows), audit.evaluate(rows.assign(gender=None)), 0.05)
    assert change.regression and "Gender can no longer be assessed" in change.summary


def test_false_positive_rate_is_controlled_for_unchanged_model():
    results = [audit.evaluate(make_tenant(seed, 500, 8, 6, races=None), top_k=60) for seed in range(20)]
    pairs = [(results[index], results[index + 1]) for index in range(0, 20, 2)]
    has_regression = [any(ratio.regression for ratio in compare_results(*pair, 0).ratios) for pair in pairs]
    assert binomtest(sum(has_regression), len(has_regression), 0.05, "greater").pvalue > 0.05
