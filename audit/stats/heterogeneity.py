"""Whether the ratio of two proportions varies between strata."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.arrays import FloatArray, IntArray, NumericArray, encode_integers


@dataclass(frozen=True)
class Heterogeneity:
    p_value: float
    mean_log_ratio: float
    log_ratio_deviation: float  # the standard deviation of the true log ratio between strata


def estimate_heterogeneity(
    y1: NumericArray,
    n1: NumericArray,
    y2: NumericArray,
    n2: NumericArray,
    stratum_index: IntArray,
    design_effects: FloatArray,
    total_design_effect: float,
    alpha: float = 1,
) -> Heterogeneity | None:
    """Test that the odds ratio is the same in all strata. Return None if under two are informative.

    The statistic is the sum of the squared hypergeometric z of each stratum, less the part that a common
    effect explains. It is referred to a chi-square that is scaled to its null mean and variance, so strata
    may be arbitrarily sparse.

    Args:
        y1: The successes of the first group in each 2 x 2 table. `n1`, `y2` and `n2` are parallel to it.
        stratum_index: The stratum of each table. The tables of one stratum are combined as in the CMH test.
        design_effects: The design effect within each stratum, by stratum index.
        total_design_effect: The design effect over all strata. It bounds the correlation between strata.
        alpha: With a larger p-value, the result is None, which saves estimating the variation.
    """
    informative_indices = np.flatnonzero((n1 > 0) & (n2 > 0) & (y1 + y2 > 0) & (y1 + y2 < n1 + n2))
    y1, n1, y2, n2 = (counts.take(informative_indices).astype(float) for counts in (y1, n1, y2, n2))
    strata, table_stratum = encode_integers(stratum_index.take(informative_indices))
    if len(strata) < 2:
        return None
    y, n, effects = y1 + y2, n1 + n2, design_effects[strata]
    residual, variance = y1 - n1 * y / n, n1 * n2 * y * (n - y) / (n**2 * (n - 1))
    fourth_cumulant = _compute_excess_kurtosis(n1, y, n, variance) * variance**2
    residual_sum, variance_sum, cumulant_sum = (
        np.bincount(table_stratum, term) for term in (residual, variance, fourth_cumulant)
    )

    z, weights = residual_sum / np.sqrt(variance_sum * effects), np.sqrt(variance_sum / effects)
    # Sums instead of dot products, whose rounding depends on the number of BLAS threads.
    total_weight = (weights**2).sum()
    leverage = weights**2 / total_weight
    squared_residuals = (z - weights * ((weights * z).sum() / total_weight)) ** 2
    degrees_of_freedom = len(strata) - 1
    null_variance = 2 * degrees_of_freedom + float(
        (((1 - leverage) / variance_sum) ** 2 * cumulant_sum).sum()
    )
    # Strata that share clusters are correlated, which widens the statistic's distribution.
    correlation_factor = max(total_design_effect / float(np.average(effects, weights=variance_sum)), 1)
    # The floor applies when nearly every z is ±1, as in strata of two trials.
    scale = max(null_variance, 0.2 * degrees_of_freedom) * correlation_factor / (2 * degrees_of_freedom)
    p_value = float(special.chdtrc(degrees_of_freedom / scale, squared_residuals.sum() / scale))
    if p_value > alpha:
        return None

    # To first order, the log odds ratio is the log ratio divided by the failure rate.
    ratio_scale = n / (n - y)
    ratio_score, information = (
        np.bincount(table_stratum, term) for term in (residual * ratio_scale, variance * ratio_scale**2)
    )
    # Moment estimates. The capped weights stop one very large stratum from diluting the others.
    mean_log_ratio = float(ratio_score.sum() / information.sum())
    excess, precision = squared_residuals - (1 - leverage), information / effects * (1 - leverage)
    capped_weights = np.minimum(1, np.median(precision) / precision)
    log_ratio_variance = max(
        excess.sum() / precision.sum(),
        (capped_weights * excess).sum() / (capped_weights * precision).sum(),
        0,
    )
    return Heterogeneity(p_value, mean_log_ratio, math.sqrt(log_ratio_variance))


def _compute_excess_kurtosis(
    n1: FloatArray, y: FloatArray, n: FloatArray, variance: FloatArray
) -> FloatArray:
    """Return that of the successes among `n1` draws from `n` trials that have `y` successes."""
    product = n1 * (n - n1) * y * (n - y)
    numerator = (n - 1) * n**2 * (n * (n + 1) - 6 * y * (n - y) - 6 * n1 * (n - n1)) + 6 * product * (
        5 * n - 6
    )
    # With two or three trials, the distribution is a Bernoulli.
    return np.where(n > 3, numerator / (product * np.maximum((n - 2) * (n - 3), 1)), 1 / variance - 6)
