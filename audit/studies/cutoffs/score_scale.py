"""Rounded thresholds, spaced cutoffs and smoothed densities, which disclose no individual score."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from audit.aggregation.counts import ScoreBins
from audit.aggregation.rank_counts import TOP_PERCENT_CUTOFFS
from audit.arrays import NumericArray
from audit.constants import MIN_GROUP_SIZE
from audit.stats.density import compute_distribution_difference, estimate_densities, select_bandwidth
from audit.studies.cutoffs.models import ScoreDensities

# The stride of the density grid points that are published.
DENSITY_STRIDE = 5


def select_thresholds(bins: ScoreBins, row_counts: NumericArray) -> dict[int, float]:
    """Return rounded thresholds that select about each of TOP_PERCENT_CUTOFFS.

    `row_counts` has one entry per bin. The result maps the index of the first selected bin to an oriented
    score (higher is better) that selects exactly that bin and those after it.
    """
    bin_indices = np.flatnonzero(row_counts)
    if not len(bin_indices):
        return {}
    selected_counts = row_counts[bin_indices][::-1].cumsum()[::-1]
    target_counts = np.array(TOP_PERCENT_CUTOFFS)[:, None] * row_counts.sum() / 100
    nearest_indices = np.abs(selected_counts - target_counts).argmin(axis=1)
    spaced_indices = select_spaced_cutoffs(selected_counts[nearest_indices], selected_counts[0])
    return {
        int(bin_indices[index]): _find_shortest_decimal(
            float(bins.upper_bounds[bin_indices[index - 1]]), float(bins.lower_bounds[bin_indices[index]])
        )
        for index in nearest_indices[spaced_indices]
    }


def select_spaced_cutoffs(selected_counts: NumericArray, total_count: int) -> list[int]:
    """Return the indices of ascending `selected_counts` that are at least MIN_GROUP_SIZE apart.

    They are also that far from 0 and `total_count`, so no difference of counts identifies a person.
    """
    indices, previous_count = [], 0
    for index, selected_count in enumerate(selected_counts.tolist()):
        if previous_count + MIN_GROUP_SIZE <= selected_count <= total_count - MIN_GROUP_SIZE:
            indices.append(index)
            previous_count = selected_count
    return indices


def _find_shortest_decimal(low: float, high: float) -> float:
    """Return the number with the fewest significant digits in the interval (`low`, `high`]."""
    exact_high = Decimal(repr(high))
    rounded_values = (
        _round_to_exponent(exact_high, exact_high.adjusted() + 1 - digit_count, ROUND_FLOOR)
        for digit_count in range(18)
    )
    return next(value for value in rounded_values if value > low)


def _round_to_exponent(number: Decimal, exponent: int, rounding: str) -> float:
    """Round `number` to a multiple of 10 ** `exponent`, with the `decimal` mode `rounding`."""
    return float(number.scaleb(-exponent).to_integral_value(rounding).scaleb(exponent))


def estimate_score_densities(
    bins: ScoreBins, counts_by_group: dict[str, NumericArray], lower_is_better: bool
) -> ScoreDensities | None:
    """Smooth each group's counts per bin. Return None if the range of scores is empty or infinite."""
    counts = np.array(list(counts_by_group.values()))
    has_rows = counts.any(axis=0)
    counts, scores = counts[:, has_rows], bins.lower_bounds[has_rows]
    if lower_is_better:
        counts, scores = counts[:, ::-1], -scores[::-1]
    cumulative_counts = counts.sum(axis=0).cumsum()
    row_count = cumulative_counts[-1]
    # The range is derived from the central 90% of rows, so that outliers do not compress the scale.
    tail_count = max(MIN_GROUP_SIZE, row_count // 20)
    quantile_indices = np.searchsorted(cumulative_counts, [tail_count, row_count - tail_count + 1])
    lower_quantile, upper_quantile = scores[quantile_indices].tolist()
    central_range = upper_quantile - lower_quantile
    if not 0 < central_range < math.inf:
        return None
    exponent = Decimal(central_range / 2).adjusted()
    min_score = max(scores[0], lower_quantile - central_range)
    max_score = min(scores[-1], upper_quantile + central_range)
    low = _round_to_exponent(Decimal(f"{min_score:.15g}"), exponent, ROUND_FLOOR)
    high = _round_to_exponent(Decimal(f"{max_score:.15g}"), exponent, ROUND_CEILING)
    if not 0 < high - low < math.inf:
        return None
    positions = (scores.clip(low, high) - low) / (high - low)
    bandwidth = select_bandwidth(counts, positions)
    densities = estimate_densities(counts, positions, bandwidth)[:, ::DENSITY_STRIDE]
    return ScoreDensities(
        # Adding 0.0 converts -0.0 to 0.0.
        low=low + 0.0,
        high=high + 0.0,
        bandwidth=bandwidth,
        by_group=dict(zip(counts_by_group, densities.round(3).tolist(), strict=True)),
        distribution_difference=compute_distribution_difference(counts, positions, bandwidth),
    )
