"""The cutoff study, compared with pandas recomputations and planted disparities."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import audit
from audit.aggregation import rank_counts, row_table
from tests.tenants import expand_counts, get_group, make_tenant


def make_female_shift(score_penalty):
    return lambda rows: -score_penalty * (rows.gender == "Female")


def analyze_first_attribute(rows, **settings):
    return audit.evaluate(rows, **{"pool": "scored"} | settings).cutoffs.attributes[0]


def assert_curve_matches(curve, cutoff_index, rows, is_selected):
    """Compare `curve` at `cutoff_index` with the counts and metrics of `is_selected` by race."""
    counts, rates = is_selected.groupby(rows.race).sum(), is_selected.groupby(rows.race).mean()
    assert {name: selected[cutoff_index] for name, selected in curve.selected.items()} == counts.to_dict()
    expected = (
        rates.min() / rates.max(),
        (counts / counts.sum() - rows.race.value_counts(normalize=True)).abs().max(),
        rates.max() - rates.min(),
        (rates - is_selected.mean()).abs().max(),
    )
    metrics = curve.impact_ratio, curve.selection_parity, curve.risk_difference, curve.parity_difference
    assert [values[cutoff_index] for values in metrics] == pytest.approx(expected, abs=1e-6)


def test_top_percent_top_k_and_exposure_match_per_job_ranks():
    rows = make_tenant(1, 1200, genders=None).assign(job_id=np.repeat(["a", "b", "c"], [200, 400, 600]))
    rows.loc[::50, ["score", "badge"]] = None
    result = audit.evaluate(rows, top_k=150, pool="scored")
    race = result.cutoffs.attributes[0]
    ranks = rows.groupby("job_id").score.rank(ascending=False)
    job_sizes = rows.groupby("job_id").race.transform("size")

    assert race.budgets.cutoffs == (1, 2, *range(5, 100, 5))
    for cutoff_index, percent in enumerate(race.budgets.cutoffs):
        assert_curve_matches(race.budgets, cutoff_index, rows, 100 * ranks <= percent * job_sizes)
    assert race.depths.cutoffs == (10, 25, 100, 150)
    for cutoff_index, top_k in enumerate(race.depths.cutoffs):
        assert_curve_matches(race.depths, cutoff_index, rows, ranks <= top_k)

    exposure = (1 / np.log2(ranks + 1)).where(ranks <= 150, 0)
    for group in race.groups:
        is_member = rows.race == group.group
        expected_ratios = [
            is_member[ranks <= top_k].mean() / is_member.mean() for top_k in race.depths.cutoffs
        ]
        assert group.fairness_ratios == pytest.approx(expected_ratios, abs=1e-6)
        assert group.fairness_ratios[-1] == pytest.approx(
            get_group(result, group.group, "race").fairness_ratio, abs=1e-6
        )
        assert group.exposure_ratio == pytest.approx(
            exposure[is_member].sum() / exposure.sum() / is_member.mean(), abs=1e-5
        )


SCORE_TRANSFORMS = {
    "normal": lambda z: z,
    "two decimals": lambda z: norm.cdf(z).round(2),
    "skewed": lambda z: np.exp(5 * z),
    "large offset": lambda z: 1e6 + z / 100,
    "outliers": lambda z: np.r_[-1e300, 1e300, norm.cdf(z[2:])],
    "integers": lambda z: np.ceil(100 * norm.cdf(z)),
}


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("scale", SCORE_TRANSFORMS)
def test_threshold_counts_are_exact_on_any_scale(scale, lower_is_better):
    rows = make_tenant(2, 3000, 3, 2, genders=None)
    rows["score"] = SCORE_TRANSFORMS[scale](rows.score.to_numpy())
    if lower_is_better:
        rows["badge"] = rows.badge.map({"COLD": "HOT", "WARM": "WARM", "HOT": "COLD"})
    race = analyze_first_attribute(rows, lower_is_better=lower_is_better)
    sign = -1 if lower_is_better else 1
    assert len(race.thresholds.cutoffs) >= 20
    for cutoff_index, threshold in enumerate(race.thresholds.cutoffs):
        assert_curve_matches(race.thresholds, cutoff_index, rows, sign * rows.score >= sign * threshold)
    cumulative_shares = pd.crosstab(rows.score, rows.race, normalize="columns").cumsum()
    max_difference = (cumulative_shares.max(axis=1) - cumulative_shares.min(axis=1)).max()
    assert max_difference - 0.005 <= race.worst_risk_difference <= max_difference + 1e-12
    lower_quantile, upper_quantile = rows.score.quantile([0.06, 0.94])
    assert race.densities.low <= lower_quantile < upper_quantile <= race.densities.high < 1e9
    if scale in ("normal", "skewed"):
        assert not set(race.thresholds.cutoffs) & set(rows.score)


def test_integer_ratings_are_used_as_thresholds():
    rows = make_tenant(3).assign(score=lambda rows: np.ceil(5 * norm.cdf(rows.score)))
    assert analyze_first_attribute(rows).thresholds.cutoffs == (5, 4, 3, 2)
    reversed_rows = rows.assign(score=6 - rows.score)
    assert analyze_first_attribute(reversed_rows, lower_is_better=True).thresholds.cutoffs == (1, 2, 3, 4)


def test_densities_recover_two_normal_distributions():
    rows = make_tenant(4, 40_000, races=None, shift=make_female_shift(0.5))
    densities = analyze_first_attribute(rows).densities
    score_range, scores = densities.high - densities.low, np.linspace(densities.low, densities.high, 41)
    female_density, male_density = norm.pdf(scores, -0.5) * score_range, norm.pdf(scores) * score_range
    assert densities.by_group["Female"] == pytest.approx(female_density, abs=0.15)
    max_difference = np.abs(female_density - male_density).max()
    assert densities.distribution_difference == pytest.approx(max_difference, rel=0.15)


@pytest.mark.parametrize("dropped_columns", [[], ["candidate_id"]])
def test_result_is_invariant_to_row_order_and_batch_size(dropped_columns, monkeypatch):
    monkeypatch.setattr(rank_counts, "SUBSAMPLE_SIZE_PER_GROUP", 300)
    rows = make_tenant(5, 3000, 12, 3).drop(columns=dropped_columns)
    rows["score"] = rows.score.mask(rows.job_id == "J3", rows.score.round(1) * 1000)
    rows.loc[::40, ["score", "badge"]] = None
    expected = audit.evaluate(rows, top_k=120).cutoffs
    monkeypatch.setattr(row_table, "BATCH_ROWS", 500)
    monkeypatch.setattr(rank_counts, "BLOCK_ROWS", 300)
    assert audit.evaluate(rows.sample(frac=1, random_state=1), top_k=120).cutoffs == expected


def test_disparity_is_detected_where_true_ratio_is_below_four_fifths():
    gender = analyze_first_attribute(make_tenant(6, 20_000, races=None, shift=make_female_shift(0.35)))
    assert (gender.pair.group, gender.pair.against) == ("Female", "Male")
    thresholds = np.linspace(4, -4, 8001)
    female_rates, male_rates = norm.sf(thresholds, -0.35), norm.sf(thresholds)
    true_ratios = np.interp(
        np.array(gender.budgets.cutoffs) / 100, (female_rates + male_rates) / 2, female_rates / male_rates
    )
    statuses = np.array(gender.pair.standings)
    assert set(statuses[true_ratios < 0.77]) == {"gap"}
    assert set(statuses[true_ratios > 0.83]) == {"meets"}


def test_disparity_only_in_upper_tail_is_detected():
    rows = make_tenant(7, 10_000, races=None)
    rows["score"] *= np.where(rows.gender == "Female", 0.7, 1)
    gender = analyze_first_attribute(rows)
    status_by_cutoff = dict(zip(gender.budgets.cutoffs, gender.pair.standings, strict=True))
    assert (gender.pair.group, status_by_cutoff[5], status_by_cutoff[50]) == ("Female", "gap", "meets")


def test_false_positive_rate_and_interval_coverage_hold_for_clustered_rows():
    false_positive_count, is_covered = 0, []
    for seed in range(40):
        gender = analyze_first_attribute(
            make_tenant(seed, 300, 12, 10, races=None, persistence=0.9), top_k=30
        )
        false_positive_count += "gap" in gender.pair.standings
        is_covered += [low <= 1 <= high for low, high in gender.pair.intervals[3:]]
    assert false_positive_count <= 2
    assert 0.9 <= np.mean(is_covered) < 0.995


def test_variance_subsample_preserves_interval_widths(monkeypatch):
    rows = make_tenant(8, 2000, 10, 8, races=None)
    expected_widths = np.ptp(analyze_first_attribute(rows).pair.intervals[3:-2], axis=1)
    monkeypatch.setattr(rank_counts, "SUBSAMPLE_SIZE_PER_GROUP", 400)
    actual_widths = np.ptp(analyze_first_attribute(rows).pair.intervals[3:-2], axis=1)
    assert actual_widths == pytest.approx(expected_widths, rel=0.15)


def test_job_size_and_score_offset_cause_no_disparity():
    rows = make_tenant(9, 12_000, races=None).sort_values("gender", ignore_index=True)
    # Female candidates are in jobs of 3 rows with low scores, and Male candidates in jobs of 100 rows.
    rows["job_id"] = np.where(
        rows.gender == "Female", "F" + (rows.index // 3).astype(str), "M" + (rows.index // 100).astype(str)
    )
    rows["score"] -= 3 * (rows.gender == "Female")
    gender = analyze_first_attribute(rows)
    assert gender.worst_risk_difference > 0.8
    assert "gap" not in gender.pair.standings
    assert gender.pair.ratios[3:] == pytest.approx([1] * 18, abs=0.1)


def test_ranks_give_same_top_percent_curve_as_scores_and_no_thresholds():
    rows = make_tenant(10, 800, 3, 2)
    ranked_rows = rows.assign(rank=rows.groupby("job_id").score.rank(ascending=False)).drop(columns="score")
    by_rank, by_score = analyze_first_attribute(ranked_rows), analyze_first_attribute(rows)
    assert by_rank.budgets == by_score.budgets
    assert by_rank.groups == by_score.groups
    assert by_rank.pair == by_score.pair
    assert (by_rank.thresholds, by_rank.densities) == (None, None)
    assert by_rank.reason == "The table has ranks and no scores."


def test_truncated_table_gives_only_top_k_curve():
    rows = make_tenant(11, 1500, 4, 4, shift=make_female_shift(0.6))
    top_rows = (
        rows.sort_values("score").groupby("job_id").tail(200)[["job_id", "candidate_id", "score", "badge"]]
    )
    candidates = rows[["candidate_id", "gender"]].drop_duplicates()
    gender = audit.evaluate(top_rows, candidates, top_k=200, pool="candidates").cutoffs.attributes[0]
    assert gender.depths == analyze_first_attribute(rows, top_k=200).depths
    assert (gender.budgets, gender.thresholds, gender.pair.standings[-1]) == (None, None, "gap")
    assert audit.evaluate(top_rows, candidates, top_k=200, pool="unknown").cutoffs is None


def test_study_is_none_without_distinct_scores():
    assert audit.evaluate(expand_counts({"Female": (30, 100), "Male": (40, 100)})).cutoffs is None
    assert audit.evaluate(make_tenant(12, 200).assign(score=0.5)).cutoffs is None


def test_small_groups_and_small_count_differences_are_suppressed():
    rows = make_tenant(13, 44, races=None)
    rows.loc[:3, "gender"] = "Non-binary"
    gender = analyze_first_attribute(rows)
    assert "Non-binary" not in gender.model_dump_json()
    assert gender.densities is None or min(group.pool for group in gender.groups) >= 20
    for curve in (gender.budgets, gender.thresholds):
        assert np.diff([0, *np.sum(list(curve.selected.values()), axis=0), 40]).min() >= 5
