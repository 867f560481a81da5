"""Differences between groups in an accuracy metric, with their intervals and significance tests."""

from itertools import combinations
from math import comb

import numpy as np
from scipy.special import stdtr

from audit.arrays import FloatArray
from audit.record import Message
from audit.stats.hypergeometric import compute_fisher_p_value
from audit.stats.proportions import compute_wilson_interval
from audit.studies.outcomes.accuracy import GroupEstimates
from audit.studies.outcomes.models import AccuracyMetric, BetweenGroupDifference, SignificantDifference

# A smaller difference is not reported, whatever its p-value.
MIN_EFFECT_SIZE = 0.05


def _drop_missing(estimates: GroupEstimates) -> GroupEstimates:
    return {name: metric for name, metric in estimates.items() if metric.estimate.value is not None}


def _to_arrays(estimates: GroupEstimates) -> FloatArray:
    """Return the values, variances and effective sizes of `estimates`, stacked on the first axis."""
    rows = [(metric.estimate.value, metric.variance, metric.effective_size) for metric in estimates.values()]
    return np.array(rows, float).reshape(-1, 3).T


def estimate_max_difference(*rate_metrics: GroupEstimates) -> BetweenGroupDifference:
    """Return the largest difference between two groups in any of `rate_metrics`.

    The interval is derived from Newcombe's intervals of all pairs, with the Bonferroni correction.
    """
    available_metrics = [_drop_missing(estimates) for estimates in rate_metrics]
    if min(map(len, available_metrics)) < 2:
        return BetweenGroupDifference(reason=Message("outcomes.reason.too_few_groups"))
    alpha = 0.05 / sum(comb(len(estimates), 2) for estimates in available_metrics)
    max_differences, min_ratios, lower_bounds, upper_bounds = [], [], [0.0], []
    for estimates in available_metrics:
        rates, _, effective_sizes = _to_arrays(estimates)
        lower_margins, upper_margins = np.abs(compute_wilson_interval(rates, effective_sizes, alpha) - rates)
        first_index, second_index = np.nonzero(~np.eye(len(rates), dtype=bool))
        differences = rates[first_index] - rates[second_index]
        pair_lower_margins = np.hypot(lower_margins[first_index], upper_margins[second_index])
        pair_upper_margins = np.hypot(upper_margins[first_index], lower_margins[second_index])
        max_differences.append(differences.max())
        lower_bounds.append((differences - pair_lower_margins).max())
        upper_bounds.append((differences + pair_upper_margins).max())
        if rates.any():
            min_ratios.append(rates.min() / rates.max())
    return BetweenGroupDifference(
        difference=max(max_differences),
        interval=(max(lower_bounds), min(max(upper_bounds), 1)),
        ratio=min(min_ratios, default=None),
    )


def compute_difference_upper_bound(estimates: GroupEstimates) -> float:
    """Return the largest upper bound of a pair's 95% interval, or 1 if any group has no estimate."""
    values_with_bounds = [
        (estimate.value, *estimate.interval)
        for metric in estimates.values()
        if (estimate := metric.estimate).value is not None and estimate.interval
    ]
    if len(values_with_bounds) < max(2, len(estimates)):
        return 1
    return max(
        float(larger - smaller + np.hypot(smaller - lower_bound, upper_bound - larger))
        for (smaller, lower_bound, _), (larger, _, upper_bound) in combinations(sorted(values_with_bounds), 2)
    )


def find_significant_difference(
    metric: AccuracyMetric, estimates: GroupEstimates, candidate_counts: dict[str, int], alpha: float
) -> SignificantDifference | None:
    """Return the pair of groups with the lowest p-value, if it is significant.

    `alpha` is the family-wise error rate over all pairs. `candidate_counts` gives the degrees of freedom
    of a group whose estimate has no effective size.
    """
    estimates = _drop_missing(estimates)
    group_names = list(estimates)
    values, variances, sizes = _to_arrays(estimates)
    lower_index, higher_index = np.nonzero((values - values[:, None]).round(12) >= MIN_EFFECT_SIZE)
    if not len(lower_index):
        return None
    standard_errors = np.sqrt(np.maximum(variances[lower_index] + variances[higher_index], 1e-12))
    t_statistics = (values[higher_index] - values[lower_index]) / standard_errors
    if metric in (AccuracyMetric.AUC, AccuracyMetric.CALIBRATION_GAP):
        sizes = np.where(sizes, sizes, [candidate_counts[name] for name in group_names])
        degrees_of_freedom = np.maximum(np.minimum(sizes[lower_index], sizes[higher_index]) - 1, 1)
        p_values = 2 * stdtr(degrees_of_freedom, -t_statistics)
    else:
        successes = values * sizes
        p_values = compute_fisher_p_value(
            successes[lower_index], sizes[lower_index], successes[higher_index], sizes[higher_index]
        )
    pair_index = np.lexsort((-t_statistics, p_values))[0]
    if p_values[pair_index] > alpha / comb(len(group_names), 2):
        return None
    return SignificantDifference(
        measure=metric,
        lower=group_names[lower_index[pair_index]],
        higher=group_names[higher_index[pair_index]],
        p_value=p_values[pair_index],
    )
