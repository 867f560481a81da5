"""Splits, metrics and intervals, against brute-force recomputation and simulation."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from audit.errors import AuditError
from audit.stats.classification import estimate_auc
from audit.stats.proportions import estimate_proportion
from audit.studies.alternatives.evaluator import ScorerEvaluator, find_optimal_threshold
from audit.studies.alternatives.features import MAX_LEVELS, fit_feature_encoder
from audit.studies.alternatives.impact_ratios import EvaluationSplit, select_compared_groups
from audit.studies.alternatives.scored_dataset import DataSplit, ScoredDataset
from audit.studies.proxies import compute_cramers_v
from tests.studies.alternatives.synthetic_tenant import SEARCH_SETTINGS, make_applications, prepare_tenant


def prepare_rows(table, **settings):
    prepared, _ = prepare_tenant(table, alternatives=SEARCH_SETTINGS, **settings)
    return prepared, ScoredDataset.from_aggregates(prepared.aggregates, 0)


def build_gender_split(prepared, rows, is_included):
    assignment = select_compared_groups(prepared.demographics.attributes["gender"], rows)
    return EvaluationSplit.from_mask(rows, is_included, assignment, prepared.aggregates.dataset)


@pytest.fixture(scope="module")
def prepared_rows():
    return prepare_rows(make_applications())


def test_split_is_constant_within_candidate_and_depends_on_seed(prepared_rows):
    prepared, rows = prepared_rows
    assert len(set(zip(rows.candidate_index, rows.split, strict=True))) == 3000
    assert np.bincount(rows.split) / len(rows) == pytest.approx([0.5, 0.25, 0.25], abs=0.03)
    assert (ScoredDataset.from_aggregates(prepared.aggregates, 1).split != rows.split).mean() > 0.5


def test_sample_includes_every_row_of_each_sampled_candidate(prepared_rows):
    _, rows = prepared_rows
    sample = rows.sample_candidates(1001, 0)
    assert len(sample) == 1002
    assert set(np.unique(sample.candidate_key, return_counts=True)[1]) == {2}


def test_decisions_preserve_badge_counts_and_shortlist_sizes_in_score_order():
    table = make_applications(candidate_count=500)
    table.loc[::7, ["score", "badge"]] = None
    _, rows = prepare_rows(table, top_k=40)
    score = np.random.default_rng(0).integers(0, 12, len(rows)).astype(float)
    decisions = rows.assign_decisions(score)
    assert sorted(decisions.badge_index) == sorted(rows.badge_index)
    assert ((decisions.badge_index < 0) == (rows.badge_index < 0)).all()
    for index in (0, 1):
        assert score[decisions.badge_index == index].max() <= score[decisions.badge_index == index + 1].min()
    for job_index in (0, 1):
        is_in_job = (rows.job_index == job_index) & rows.is_scored
        shortlisted_scores = score[is_in_job & decisions.is_shortlisted]
        assert len(shortlisted_scores) == 40
        assert shortlisted_scores.min() >= score[is_in_job & ~decisions.is_shortlisted].max()


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_metrics_match_brute_force_recomputation(lower_is_better):
    table = make_applications(candidate_count=800)
    sign = -1 if lower_is_better else 1
    prepared, rows = prepare_rows(
        table.assign(score=sign * table.score), top_k=80, lower_is_better=lower_is_better
    )
    split = build_gender_split(prepared, rows, rows.split == DataSplit.TEST)
    baseline_ratio = split.compute_minimum_ratios(rows.current_decisions)["overall"]
    metrics = ScorerEvaluator(rows, split, "overall", baseline_ratio).compute_metrics()

    candidate_ids = np.array(prepared.inputs.candidate_ids.to_pylist())[rows.candidate_index]
    test_table = table[table.candidate_id.isin(candidate_ids[rows.split == DataSplit.TEST])]
    validation = table[table.candidate_id.isin(candidate_ids[rows.split == DataSplit.VALIDATION])].dropna()
    labeled = test_table.dropna()
    best_threshold = max(
        sorted(validation.score),
        key=lambda threshold: ((validation.score >= threshold) == validation.outcome).sum(),
    )
    assert metrics.accuracy == pytest.approx(((labeled.score >= best_threshold) == labeled.outcome).mean())
    assert metrics.success_rate == pytest.approx(labeled.outcome[labeled.badge != "COLD"].mean())
    women, men = (test_table[test_table.gender == gender] for gender in ("Female", "Male"))
    risk_differences = [
        abs((women.score >= threshold).mean() - (men.score >= threshold).mean())
        for threshold in test_table.score
    ]
    assert metrics.worst_risk_difference == pytest.approx(max(risk_differences))
    assert metrics.impact_ratio == pytest.approx(
        (women.badge != "COLD").mean() / (men.badge != "COLD").mean()
    )

    positives, negatives = (labeled[labeled.outcome == outcome] for outcome in (1, 0))
    concordance = (np.sign(np.subtract.outer(positives.score.to_numpy(), negatives.score.to_numpy())) + 1) / 2
    auc = concordance.mean()
    assert metrics.ranking == pytest.approx(auc)
    influence = pd.concat(
        [
            pd.Series((concordance.mean(1) - auc) / len(positives), positives.candidate_id),
            pd.Series((concordance.mean(0) - auc) / len(negatives), negatives.candidate_id),
        ]
    )
    cluster_totals = influence.groupby(level=0).sum()
    variance = len(cluster_totals) * cluster_totals.var()
    effective_size = min(auc * (1 - auc) / variance, len(cluster_totals))
    expected_interval = proportion_confint(auc * effective_size, effective_size, method="wilson")
    assert metrics.ranking_interval == pytest.approx(expected_interval)


def test_most_accurate_threshold_is_infinite_when_constant_prediction_is_best():
    score = np.arange(4.0)
    assert find_optimal_threshold(score, np.array([1.0, 1, 1, 0])) == -np.inf
    assert find_optimal_threshold(score, np.array([1.0, 0, 0, 0])) == np.inf
    assert find_optimal_threshold(score, np.array([0.0, 0, 1, 1])) == 2


def test_paired_intervals_have_nominal_coverage_with_correlated_rows():
    rng, cluster_index = np.random.default_rng(0), np.repeat(np.arange(150), 4)
    is_covered = []
    for _ in range(400):
        is_positive = (rng.random(150) < 0.4)[cluster_index]
        scores = is_positive + rng.normal(size=(2, 150))[:, cluster_index] + 0.2 * rng.normal(size=(2, 600))
        aucs = [estimate_auc(score, is_positive) for score in scores]
        accuracies = [
            estimate_proportion((score > 0.5) == is_positive, np.ones(600, bool)) for score in scores
        ]
        intervals = [(first - second).compute_interval(cluster_index) for first, second in (aucs, accuracies)]
        is_covered.append([low <= 0 <= high for low, high in intervals])
    assert np.mean(is_covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_gain_bound_controls_false_positives_and_rejects_reversed_disparity(prepared_rows):
    prepared, rows = prepared_rows
    split, rng = build_gender_split(prepared, rows, np.ones(len(rows), bool)), np.random.default_rng(1)
    baseline_ratio = split.compute_minimum_ratios(rows.current_decisions)["overall"]
    is_female = split.group_index == split.assignment.groups.index("Female")

    def simulate_decisions(score_penalty):
        return rows.assign_decisions(rng.normal(size=3000)[rows.candidate_index] - score_penalty * is_female)

    def estimate_detection_rate(score_penalty, run_count):
        lower_bounds = [
            split.compute_gain_lower_bound(
                simulate_decisions(score_penalty), simulate_decisions(0.4), baseline_ratio, "overall"
            )
            for _ in range(run_count)
        ]
        return np.mean(np.array(lower_bounds) > 0)

    assert estimate_detection_rate(0.4, 200) <= 0.05
    assert estimate_detection_rate(0, 20) >= 0.9
    assert estimate_detection_rate(-0.8, 10) == 0


def test_encoder_limits_levels_and_rejects_too_many_inputs():
    clubs = [f"club{row_index // 2 % 100}" for row_index in range(2000)]
    _, rows = prepare_rows(make_applications(candidate_count=1000).assign(club=clubs))
    [column] = fit_feature_encoder(rows, ["feature: club"], ["feature: club"]).columns
    assert (column.input_count, column.rare_level_count) == (MAX_LEVELS, 100 - MAX_LEVELS)
    with pytest.raises(AuditError, match="450 inputs"):
        fit_feature_encoder(rows, ["feature: club"] * 9, ["feature: club"])


def test_cramers_v_is_zero_for_unique_values_and_one_for_copy():
    group_index = np.arange(1000) % 2
    assert compute_cramers_v(np.arange(1000.0), True, group_index) == 0
    assert compute_cramers_v(group_index * 3.0, False, group_index) == pytest.approx(1)
