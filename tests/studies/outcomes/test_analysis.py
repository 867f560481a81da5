"""The outcome study, compared with published values, other libraries and planted biases."""

import fairlearn.metrics
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import precision_score, roc_auc_score

import audit
from tests.studies.outcomes.datasets import make_labeled_tenant
from tests.tenants import make_tenant

# ProPublica, "How We Analyzed the COMPAS Recidivism Algorithm" (2016): counts by (high risk, reoffended).
COMPAS_COUNTS = {
    "Black": {(0, 0): 990, (1, 0): 805, (0, 1): 532, (1, 1): 1369},
    "White": {(0, 0): 1139, (1, 0): 349, (0, 1): 461, (1, 1): 505},
}


def run_study(rows, **settings):
    return audit.evaluate(rows, pool="scored", **settings).outcomes


def index_groups(attribute):
    return {group.group: group for group in attribute.groups}


def test_compas_error_rates_match_published_values():
    records = [
        (race, *cell)
        for race, confusion_matrix in COMPAS_COUNTS.items()
        for cell, count in confusion_matrix.items()
        for _ in range(count)
    ]
    rows = pd.DataFrame(records, columns=["race", "is_high_risk", "outcome"])
    rows["badge"] = np.where(rows.pop("is_high_risk"), "High", "Low")
    race = run_study(rows, badges=["Low", "High"]).attributes[0]
    black, white = (index_groups(race)[name] for name in COMPAS_COUNTS)
    assert (black.false_positive_rate.successes, black.false_positive_rate.trials) == (805, 1795)
    assert (white.false_positive_rate.successes, white.false_positive_rate.trials) == (349, 1488)
    assert [group.false_negative_rate.value for group in (black, white)] == pytest.approx(
        [0.2799, 0.4772], abs=5e-5
    )
    assert [group.precision.value for group in (black, white)] == pytest.approx([0.63, 0.59], abs=5e-3)
    assert (race.conclusion, black.auc.value) == ("differs", None)

    # Inverting both the prediction and the label swaps false positives with false negatives.
    inverted = run_study(rows.assign(outcome=1 - rows.outcome), badges=["High", "Low"]).attributes[0]
    assert index_groups(inverted)["Black"].false_negative_rate == black.false_positive_rate


@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_fairlearn(seed):
    rows = make_labeled_tenant(seed, 1200, 4, 2, score_penalty=0.4).round({"score": 1})
    rows.loc[rows.sample(frac=0.3, random_state=seed).index, "outcome"] = None
    labeled_rows = rows.dropna()
    y_true, y_pred = labeled_rows.outcome.astype(int), (labeled_rows.badge != "COLD").astype(int)
    metrics = {
        "true_positive_rate": fairlearn.metrics.true_positive_rate,
        "false_positive_rate": fairlearn.metrics.false_positive_rate,
        "false_negative_rate": fairlearn.metrics.false_negative_rate,
        "precision": precision_score,
    }
    for attribute in run_study(rows).attributes:
        arguments = {"y_true": y_true, "sensitive_features": labeled_rows[attribute.attribute]}
        rate_frame = fairlearn.metrics.MetricFrame(metrics=metrics, y_pred=y_pred, **arguments)
        auc_frame = fairlearn.metrics.MetricFrame(
            metrics=roc_auc_score, y_pred=labeled_rows.score, **arguments
        )
        for name, expected in rate_frame.by_group.assign(auc=auc_frame.by_group).iterrows():
            actual = {
                metric: getattr(index_groups(attribute)[name], metric).value for metric in expected.index
            }
            assert actual == pytest.approx(expected.to_dict())
        criteria = {
            "equal_opportunity": attribute.equal_opportunity,
            "equalized_odds": attribute.equalised_odds,
        }
        for criterion, disparity in criteria.items():
            for statistic in ("difference", "ratio"):
                expected = getattr(fairlearn.metrics, f"{criterion}_{statistic}")(y_pred=y_pred, **arguments)
                assert getattr(disparity, statistic) == pytest.approx(expected)
            assert disparity.interval[0] <= disparity.difference <= disparity.interval[1]


def test_calibration_and_multiaccuracy_match_recomputation():
    rows = make_labeled_tenant(3, 3000, races=None, score_penalty=0.6)
    rng = np.random.default_rng(3)
    rows = rows.assign(
        score=expit(rows.score), noise=rng.uniform(20, 60, 3000), modesty=rows.outcome + rng.normal(size=3000)
    )
    study = run_study(rows, traits=["noise", "modesty"])
    probabilities = IsotonicRegression().fit_transform(rows.score, rows.outcome)
    for group in study.attributes[0].groups:
        is_member = rows.gender == group.group
        assert group.calibration_gap.value == pytest.approx((rows.outcome - probabilities)[is_member].mean())
        band = next(band for band in group.bands if band.band == "Badge HOT")
        is_in_band = is_member & (rows.badge == "HOT")
        assert (band.success_rate.value, band.expected) == pytest.approx(
            (rows.outcome[is_in_band].mean(), probabilities[is_in_band].mean())
        )

    traits = rows[["noise", "modesty"]].apply(lambda trait: (trait - trait.min()) / np.ptp(trait))
    functions = pd.get_dummies(rows.gender).join(traits).assign(constant=1)
    for error, predictions in (
        (study.multiaccuracy.error, probabilities),
        (study.multiaccuracy.error_as_scored, rows.score),
    ):
        assert error == pytest.approx(functions.mul(predictions - rows.outcome, axis=0).mean().abs().max())
    noise, modesty = study.traits
    expected_error = (traits.modesty * (probabilities - rows.outcome)).mean()
    assert modesty.weighted_error.value == pytest.approx(expected_error)
    assert (noise.significant, modesty.significant) == (False, True)
    differences = {difference.measure: difference for difference in study.attributes[0].differences}
    assert differences["calibration_gap"].higher == "Female"


def test_result_is_invariant_to_monotonic_score_transforms():
    rows = make_labeled_tenant(4, score_penalty=0.3)
    expected = run_study(rows)
    assert expected.multiaccuracy.error_as_scored is None
    assert run_study(rows.assign(score=100 * np.exp(rows.score))) == expected
    assert run_study(rows.assign(score=-rows.score), lower_is_better=True) == expected
    ranked_rows = rows.assign(rank=rows.score.rank(ascending=False)).drop(columns="score")
    assert run_study(ranked_rows).attributes == expected.attributes


def test_calibration_gap_is_zero_for_calibrated_scores_with_different_base_rates():
    rows = make_tenant(5, 30_000, races=None, shift=lambda rows: -1.0 * (rows.gender == "Female"))
    rows["outcome"] = (np.random.default_rng(0).random(len(rows)) < norm.cdf(2 * rows.score)) * 1
    for group in run_study(rows).attributes[0].groups:
        assert group.calibration_gap.value == pytest.approx(0, abs=0.005)


@pytest.mark.slow
def test_false_positive_rate_and_interval_coverage_hold_for_clustered_rows():
    population = make_labeled_tenant(99, 200_000, races=None)
    is_positive, is_success = population.badge != "COLD", population.outcome == 1
    true_values = {
        "true_positive_rate": is_positive[is_success].mean(),
        "precision": is_success[is_positive].mean(),
        "auc": roc_auc_score(is_success, population.score),
        "calibration_gap": 0,
    }
    false_positive_count, is_covered = 0, {metric: [] for metric in true_values}
    for seed in range(40):
        gender = run_study(make_labeled_tenant(seed, 300, 8, 8, races=None, persistence=0.9)).attributes[0]
        false_positive_count += gender.conclusion == "differs"
        for metric, true_value in true_values.items():
            intervals = (getattr(group, metric).interval for group in gender.groups)
            is_covered[metric] += [low <= true_value <= high for low, high in intervals]
    assert false_positive_count <= 3
    assert min(map(np.mean, is_covered.values())) >= 0.88


@pytest.mark.parametrize(("candidate_count", "expected"), [(80, "unsettled"), (8000, "alike")])
def test_equivalence_of_unbiased_model_requires_large_sample(candidate_count, expected):
    assert run_study(make_labeled_tenant(6, candidate_count, races=None)).attributes[0].conclusion == expected


def test_error_rates_are_null_when_only_positive_badges_are_labeled():
    rows = make_labeled_tenant(7, 8000, races=None)
    rows["outcome"] = rows.outcome.where(rows.badge != "COLD")
    rows.loc[:99, ["score", "badge"]] = None
    gender = run_study(rows).attributes[0]
    assert (gender.conclusion, gender.equal_opportunity.difference) == ("unsettled", None)
    for group in gender.groups:
        assert group.true_positive_rate.value is None
        assert group.precision.value > 0.5
        group_rows = rows[rows.gender == group.group]
        expected = group_rows.outcome.groupby(group_rows.badge.fillna("")).agg(["size", "count"])
        actual = {coverage.badge or "": [coverage.rows, coverage.observed] for coverage in group.coverage}
        assert actual == expected.T.to_dict("list")


def test_outcomes_of_group_below_minimum_size_are_suppressed_and_affect_no_value():
    rows = make_labeled_tenant(8, 400, 6, 6, races=None)
    # Each candidate has 6 rows. The group has 20 candidates, and 4 of them have outcomes.
    rows.loc[: 6 * 20 - 1, "gender"] = "Non-binary"
    rows.loc[6 * 4 : 6 * 20 - 1, "outcome"] = None
    baseline = run_study(rows)
    small_group = index_groups(baseline.attributes[0])["Non-binary"]
    assert (small_group.people, small_group.success_rate.value, small_group.bands) == (4, None, ())
    rows.loc[: 6 * 4 - 1, "outcome"] = 1 - rows.outcome
    assert run_study(rows) == baseline


@pytest.mark.parametrize("dropped_columns", [[], ["candidate_id"]])
def test_result_is_invariant_to_row_order(dropped_columns):
    rows = make_labeled_tenant(9, 600, 4, 3).round({"score": 1}).drop(columns=dropped_columns)
    rows["confidence"] = np.random.default_rng(9).random(len(rows))
    first, second = (
        run_study(rows.sample(frac=1, random_state=seed), traits=["confidence"]) for seed in (1, 2)
    )
    assert first == second


def test_study_requires_outcomes_and_does_not_affect_verdict():
    rows = make_labeled_tenant(10, 400, score_penalty=1)
    labeled, unlabeled = audit.evaluate(rows), audit.evaluate(rows.drop(columns="outcome"))
    assert unlabeled.outcomes is None
    assert (labeled.verdict, labeled.analyses) == (unlabeled.verdict, unlabeled.analyses)
    assert run_study(rows.assign(outcome=rows.outcome.where(rows.index < 4))) is None
