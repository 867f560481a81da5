"""Variance estimation when the observations within a cluster are correlated."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import FloatArray, IntArray, NumericArray, divide_or_default
from audit.stats.normal import Z_95

MOMENT_COUNT = 5


def sum_cluster_moments(
    successes: NumericArray,
    trials: NumericArray,
    cell_index: IntArray | None = None,
    cell_count: int = 0,
    multiplicities: IntArray | int = 1,
) -> FloatArray:
    """Return the sums of y, n, y², yn and n² over clusters, stacked on a new first axis.

    `successes` (y) and `trials` (n) have one entry per cluster on axis 0, and are broadcast together. With
    `cell_index`, they are one-dimensional and are summed separately in each of `cell_count` cells, and an
    entry stands for `multiplicities` equal clusters.
    Integers below 2**53 add exactly as floats, so the result does not depend on cluster order.
    """
    y, n = np.broadcast_arrays(np.asarray(successes, float), np.asarray(trials, float))
    factors = ((y, y), (y, n), (n, n))
    if cell_index is None:
        return np.array([y.sum(axis=0), n.sum(axis=0), *(np.vecdot(a, b, axis=0) for a, b in factors)])
    terms = (y, n, *(a * b for a, b in factors))
    return np.array([np.bincount(cell_index, term * multiplicities, cell_count) for term in terms], float)


def compute_design_effects(
    y: NumericArray, n: NumericArray, yy: NumericArray, yn: NumericArray, nn: NumericArray
) -> NumericArray:
    """Return the ratio of the clustered to the binomial variance of each proportion.

    The arguments are the rows of `sum_cluster_moments`. Proportions on the last axis share a pooled
    estimate, which is a lower bound for each of them.
    """
    proportion = divide_or_default(y, n, 0)
    residual_sum_of_squares = np.maximum(yy - 2 * proportion * yn + proportion**2 * nn, 0)
    binomial_variance = n * proportion * (1 - proportion)
    # With no variation at all, assume perfect correlation within clusters.
    pooled_effect = divide_or_default(
        residual_sum_of_squares.sum(-1, keepdims=True), binomial_variance.sum(-1, keepdims=True), np.inf
    )
    effects = np.maximum(divide_or_default(residual_sum_of_squares, binomial_variance, 0), pooled_effect)
    clipped: NumericArray = np.clip(effects, 1, divide_or_default(nn, n, 1))
    return clipped


def compute_design_effect_floors(
    y: NumericArray, n: NumericArray, yy: NumericArray, yn: NumericArray, nn: NumericArray
) -> NumericArray:
    """Return Kish's design effect of each proportion, from one intraclass correlation for all of them.

    The arguments are the rows of `sum_cluster_moments`, each of shape (strata, groups). A cluster that
    dominates a proportion has almost no residual, so `compute_design_effects` underestimates its effect.
    The correlation is 1 minus the ratio of the discordant pairs within clusters to their expected number.
    """
    stratum_rates = divide_or_default(y.sum(-1, keepdims=True), n.sum(-1, keepdims=True), 0)
    expected_pair_count = ((nn - n) * stratum_rates * (1 - stratum_rates)).sum()
    correlation = max(1 - (yn - yy).sum() / expected_pair_count, 0) if expected_pair_count else 0
    floors: NumericArray = 1 + (divide_or_default(nn, n, 1) - 1) * correlation
    return floors


def compute_clustered_variance(influence: FloatArray, cluster_index: IntArray, ddof: int = 0) -> float:
    """Return the sandwich variance of an estimate from each observation's `influence`.

    The variance is multiplied by m / (m - `ddof`), where m is the number of non-empty clusters.
    """
    totals = np.bincount(cluster_index, influence)[np.bincount(cluster_index) > 0]
    # Sorted, so that rounding does not depend on how the clusters are numbered.
    return float(np.sort(np.square(totals)).sum() * len(totals) / max(len(totals) - ddof, 1))


@dataclass(frozen=True)
class InfluenceEstimate:
    """An estimate with each observation's influence. To first order, its error is their sum.

    Estimates on the same observations can be subtracted or divided, which gives a paired comparison.
    """

    value: float
    influence: FloatArray

    def __sub__(self, other: InfluenceEstimate) -> InfluenceEstimate:
        return InfluenceEstimate(self.value - other.value, self.influence - other.influence)

    def __truediv__(self, other: InfluenceEstimate) -> InfluenceEstimate:
        ratio = self.value / other.value
        return InfluenceEstimate(ratio, (self.influence - ratio * other.influence) / other.value)

    def compute_interval(self, cluster_index: IntArray, critical_z: float = Z_95) -> tuple[float, float]:
        """Return the Wald interval, clustered by `cluster_index`."""
        margin_of_error = critical_z * compute_clustered_variance(self.influence, cluster_index) ** 0.5
        return self.value - margin_of_error, self.value + margin_of_error
