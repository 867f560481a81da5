"""Differences and ratios between two samples within strata, with cluster-robust variances."""

import numpy as np
from scipy import sparse

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray
from audit.stats.clustering import compute_clustered_variance
from audit.stats.normal import Z_95


def sum_by_index(values: NumericArray, index: IntArray) -> FloatArray:
    """Return the sums of the rows of `values`, a vector or a matrix, for each value of `index`."""
    indicators = sparse.csc_array((np.ones(len(index)), index, np.arange(len(index) + 1)))
    return np.asarray(indicators @ values, float)


def remove_stratum_means(values: NumericArray, stratum_index: IntArray) -> FloatArray:
    """Subtract from each row of `values`, a vector or a matrix, the mean of its stratum."""
    means = (sum_by_index(values, stratum_index).T / np.maximum(np.bincount(stratum_index), 1)).T
    return np.asarray(values - means[stratum_index])


def compute_centering_corrections(stratum_index: IntArray) -> FloatArray:
    """Return, for each row, the factor that restores the variance which centering removes (Bessel's)."""
    sizes = np.bincount(stratum_index)
    return np.asarray(np.sqrt(sizes / np.maximum(sizes - 1, 1))[stratum_index])


class StratifiedContrast:
    """Compares the rows where `is_member` is true with the others. A stratum must contain both kinds."""

    def __init__(self, is_member: BoolArray, stratum_index: IntArray) -> None:
        self._is_member, self._stratum_index = is_member, stratum_index
        self.centered_membership = remove_stratum_means(is_member, stratum_index)
        self._weights = self.centered_membership / (np.square(self.centered_membership).sum() or 1)
        self._influence_weights = self._weights * compute_centering_corrections(stratum_index)

    def estimate_difference(self, values: NumericArray) -> FloatArray:
        """Return the members' mean minus the others', for each column of `values`.

        It is the regression coefficient of membership with a fixed effect for each stratum.
        """
        return np.asarray(self._weights @ values)

    def compute_influence(self, values: NumericArray) -> FloatArray:
        """Return each row's influence on `estimate_difference(values)`."""
        fitted = np.multiply.outer(self.centered_membership, self.estimate_difference(values))
        residuals = remove_stratum_means(values, self._stratum_index) - fitted
        return np.asarray((residuals.T * self._influence_weights).T)

    def estimate_ratio(
        self, is_success: BoolArray, cluster_index: IntArray, min_success_count: int
    ) -> tuple[float | None, tuple[float, float] | None]:
        """Return the Mantel-Haenszel rate ratio and its 95% interval. A ratio of 0 has no interval.

        Both are None if under `min_success_count` non-member clusters succeed in a stratum with members.
        """
        if len(np.unique(cluster_index[is_success & (self._weights < 0)])) < min_success_count:
            return None, None
        numerator = float(self._weights[is_success & self._is_member].sum())
        ratio = numerator / -float(self._weights[is_success & ~self._is_member].sum())
        if not ratio:
            return 0.0, None
        # The ratio is the factor on the others' successes that makes the difference 0.
        influence = self.compute_influence(is_success * np.where(self._is_member, 1, ratio))
        factor = float(np.exp(Z_95 * compute_clustered_variance(influence, cluster_index) ** 0.5 / numerator))
        return ratio, (ratio / factor, ratio * factor)
