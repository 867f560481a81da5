"""Intervals and tests for one or two binomial proportions.

`y1` and `y2` are success counts, and `n1` and `n2` are trial counts. Effective counts may be fractional.
"""

import numpy as np
from scipy import special

from audit.arrays import BoolArray, NumericArray
from audit.stats.clustering import InfluenceEstimate
from audit.stats.normal import Z_95


def estimate_proportion(is_success: BoolArray, is_trial: BoolArray) -> InfluenceEstimate:
    """Return the share of successes among the observations where `is_trial` is true."""
    trial_count = int(is_trial.sum())
    proportion = int((is_success & is_trial).sum()) / trial_count
    return InfluenceEstimate(proportion, is_trial * (is_success - proportion) / trial_count)


def compute_wilson_interval(
    proportion: NumericArray | float, trial_count: NumericArray | float, alpha: float = 0.05
) -> NumericArray:
    """Return the lower and upper bounds, stacked on the first axis, at confidence level 1 - `alpha`."""
    weight = special.ndtri(alpha / 2) ** 2 / trial_count
    margin = np.sqrt(weight * (proportion * (1 - proportion) + weight / 4))
    low, high = ((proportion + weight / 2 + sign * margin) / (1 + weight) for sign in (-1, 1))
    return np.array([np.minimum(low, proportion), np.maximum(high, proportion)]).clip(0, 1)


def compute_pooled_z(y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray) -> NumericArray:
    """Return the score statistic for p1 = p2. It is `compute_koopman_z` at a ratio of 1, but faster."""
    y, n = y1 + y2, n1 + n2
    z: NumericArray = (y1 * n2 - y2 * n1) / np.sqrt(np.maximum(n1 * n2 / n * y * (n - y), 1e-300))
    return z


def compute_koopman_z(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray, ratio: NumericArray | float
) -> NumericArray:
    """Return Koopman's score statistic for the null hypothesis p1 = `ratio` * p2.

    The statsmodels version takes one ratio at a time, and its interval fails at proportions of 0 and 1.
    """
    linear_term = ratio * (n1 + y2) + y1 + n2
    root = np.sqrt(np.maximum(linear_term**2 - 4.0 * ratio * (n1 + n2) * (y1 + y2), 0))
    p2 = 2.0 * (y1 + y2) / (linear_term + root)
    variance = ratio * p2 * (1 - ratio * p2) / n1 + ratio**2 * p2 * (1 - p2) / n2
    z: NumericArray = (y1 / n1 - ratio * y2 / n2) / np.sqrt(np.maximum(variance, 1e-300))
    return z


def compute_koopman_interval(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray
) -> NumericArray:
    """Return the 95% interval of each ratio p1 / p2 as a row of (low, high). Requires `y2` > 0."""
    critical_values = np.array([[Z_95], [-Z_95]])
    # Each step divides the bracket of the log ratio into 8 parts. Bisection needs three times the calls.
    low, width = np.full((2, len(y1)), -40.0), 80.0
    for _ in range(16):
        width /= 8
        ratios = np.exp(low + width * np.arange(1, 8)[:, None, None])
        low += width * (compute_koopman_z(y1, n1, y2, n2, ratios) > critical_values).sum(axis=0)
    bounds: NumericArray = np.exp(low + width / 2)
    bounds[0, y1 == 0] = 0
    return bounds.T
