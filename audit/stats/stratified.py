"""Comparison of two proportions within strata."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.arrays import NumericArray
from audit.stats.normal import Z_95

# Mantel and Fleiss's limit: nearer its bounds than this, the CMH statistic is not chi-square.
MIN_EXPECTED_COUNT = 5


@dataclass(frozen=True)
class StratifiedRatio:
    """A Mantel-Haenszel rate ratio. It is infinite when the second group has no success."""

    ratio: float
    log_standard_error: float | None
    p_value: float

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.log_standard_error is None:
            return None
        margin_factor = math.exp(min(Z_95 * self.log_standard_error, 40))
        return self.ratio / margin_factor, self.ratio * margin_factor

    def invert_ratio(self) -> StratifiedRatio:
        return StratifiedRatio(
            1 / self.ratio if self.ratio else math.inf, self.log_standard_error, self.p_value
        )


def estimate_mantel_haenszel_ratio(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray, design_effect: float
) -> StratifiedRatio | None:
    """Compare two groups within strata, with the variance multiplied by `design_effect`."""
    informative_indices = np.flatnonzero((n1 > 0) & (n2 > 0) & (y1 + y2 > 0))
    if not len(informative_indices):
        return None
    y1, n1, y2, n2 = (
        counts.take(informative_indices).astype(float, copy=False) for counts in (y1, n1, y2, n2)
    )
    y, n = y1 + y2, n1 + n2
    numerator, denominator = float((y1 * n2 / n).sum()), float((y2 * n1 / n).sum())
    p_value = _compute_cmh_p_value(y1, n1, y2, n2, design_effect) if (y < n).any() else 1.0
    if not (numerator and denominator):
        return StratifiedRatio(math.inf if numerator else 0.0, None, p_value)
    # Greenland and Robins's variance of the ratio's logarithm.
    variance = float(((n1 * n2 * y - y1 * y2 * n) / n**2).sum()) / (numerator * denominator)
    return StratifiedRatio(
        numerator / denominator, math.sqrt(design_effect * variance) if variance > 0 else None, p_value
    )


def _compute_cmh_p_value(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray, design_effect: float
) -> float:
    y, n = y1 + y2, n1 + n2
    expected_counts = n1 * y / n
    observed, expected = y1.sum(), expected_counts.sum()
    if (corrected_difference := abs(observed - expected) - 0.5) <= 0:
        return 1.0
    variance = (expected_counts * n2 * (n - y) / (n * (n - 1))).sum()
    p_value = math.erfc(corrected_difference / math.sqrt(2 * design_effect * variance))
    lower_bound, upper_bound = np.maximum(y - n2, 0).sum(), np.minimum(y, n1).sum()
    if min(expected - lower_bound, upper_bound - expected) / design_effect < MIN_EXPECTED_COUNT:
        # A binomial with the same mean and range has tails no lighter than the exact ones (Hoeffding).
        trial_count, success_count = (
            round((upper_bound - lower_bound) / design_effect),
            round((observed - lower_bound) / design_effect),
        )
        probability = (expected - lower_bound) / (upper_bound - lower_bound)
        tail = min(
            special.bdtr(success_count, trial_count, probability),
            special.bdtrc(success_count - 1, trial_count, probability),
        )
        p_value = max(p_value, min(2 * float(tail), 1.0))
    return p_value
