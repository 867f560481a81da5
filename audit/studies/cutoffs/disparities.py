"""Significance tests of every pair of groups at every cutoff, with the Bonferroni correction."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from audit.arrays import BoolArray, FloatArray, NumericArray, divide_or_default
from audit.constants import FOUR_FIFTHS
from audit.stats.hypergeometric import compute_fisher_p_value
from audit.stats.normal import Z_95
from audit.stats.proportions import compute_koopman_interval, compute_koopman_z
from audit.studies.cutoffs.models import MostDisparatePair

# Ratios have a high variance at cutoffs that select less than this share of the pool.
TAIL_SHARE = 0.04
# Decimals of the values in `results.json`. The counts beside them are exact.
PRECISION = 6


@dataclass(frozen=True)
class SelectionTable:
    """The selection counts of one attribute. Every array has one entry per group on axis 0."""

    group_names: list[str]
    is_compared: BoolArray
    pool_sizes: NumericArray
    selected_counts: NumericArray  # shape (groups, cutoffs)
    design_effects: NumericArray  # shape (groups, cutoffs)


def find_most_disparate_pair(table: SelectionTable, alpha: float) -> MostDisparatePair:
    """Return the pair with the strongest evidence of a disparity, or else the lowest overall ratio.

    `alpha` is the family-wise error rate over all pairs and cutoffs of `table`.
    """
    selected_counts, pool_sizes = table.selected_counts, table.pool_sizes
    cutoff_count = selected_counts.shape[1]
    # Ordered pairs of any group with a compared reference group.
    group_index, reference_index = np.nonzero(table.is_compared & ~np.eye(len(pool_sizes), dtype=bool))
    successes, trials = selected_counts / table.design_effects, pool_sizes[:, None] / table.design_effects
    counts: list[FloatArray] = [
        values.take(index, axis=0)
        for index in (group_index, reference_index)
        for values in (successes, trials)
    ]
    y1, n1, y2, n2 = effective_counts = np.array(counts)
    rates = selected_counts / pool_sizes[:, None]
    ratios = divide_or_default(rates[group_index], rates[reference_index], np.nan)
    # Rounded, because floating-point division can put a ratio of exactly 0.8 below 0.8.
    is_below_threshold = ratios.round(12) < FOUR_FIFTHS
    parity_z, threshold_z = (compute_koopman_z(y1, n1, y2, n2, ratio) for ratio in (1.0, FOUR_FIFTHS))

    is_compared_pair = table.is_compared[group_index]
    unordered_pair_count = len(group_index) - is_compared_pair.sum() // 2
    adjusted_alpha = alpha / (unordered_pair_count * cutoff_count)
    is_in_tail = selected_counts.sum(axis=0) < TAIL_SHARE * pool_sizes.sum()
    is_flagged = (
        is_below_threshold & (parity_z < ndtri(adjusted_alpha / 2)) & (~is_in_tail | (threshold_z < -Z_95))
    )

    overall_ratios = divide_or_default(
        rates[group_index].sum(axis=1), rates[reference_index].sum(axis=1), np.inf
    )
    pair_index = np.flatnonzero(is_compared_pair)[overall_ratios[is_compared_pair].argmin()]
    has_disparity = np.zeros(cutoff_count, bool)
    pair_order = np.lexsort((parity_z.min(axis=1), -is_flagged.sum(axis=1)))
    for flagged_index in pair_order[: is_flagged.any(axis=1).sum()]:
        # The score test is anti-conservative in a small group, so Fisher's test must confirm it.
        p_values = compute_fisher_p_value(*effective_counts[:, flagged_index, is_flagged[flagged_index]])
        has_disparity[is_flagged[flagged_index]] = p_values <= adjusted_alpha
        if has_disparity.any():
            pair_index = flagged_index
            break

    is_passing = (~is_below_threshold & (threshold_z >= Z_95))[is_compared_pair].all(axis=0)
    has_ratio = ~np.isnan(ratios[pair_index])
    bounds = compute_koopman_interval(*effective_counts[:, pair_index, has_ratio])
    intervals = iter(bounds.round(PRECISION).tolist())
    return MostDisparatePair(
        group=table.group_names[group_index[pair_index]],
        against=table.group_names[reference_index[pair_index]],
        ratios=round_values(ratios[pair_index]),
        intervals=tuple(next(intervals) if is_defined else None for is_defined in has_ratio),
        standings=tuple(np.select([has_disparity, is_passing], ["gap", "meets"], "unsettled").tolist()),
    )


def round_values(values: NumericArray) -> tuple[Any, ...]:
    """Round `values` to PRECISION decimals, and replace NaN with None."""
    return tuple(None if math.isnan(value) else value for value in values.round(PRECISION).tolist())
