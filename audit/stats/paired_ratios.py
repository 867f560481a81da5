"""The change in a ratio of two proportions that are measured twice on the same clustered trials."""

from dataclasses import dataclass
from math import comb
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from audit.arrays import BoolArray, FloatArray, IntArray, divide_or_default

# The first measurement or the second.
type Occasion = Literal[0, 1]

# The exponents (a, b) of each sum of xᵃyᵇ, where x and y are a cluster's first and second success counts.
_EXPONENTS = tuple((degree - power, power) for degree in (1, 2, 4) for power in range(degree + 1))
# Discordant trials added to a variance, so that a small sample with none still has a wide interval.
_PSEUDO_COUNT = 2


@dataclass(frozen=True)
class PairedSums:
    """The sufficient statistics of independent cells. Each array has the cells on its first axis."""

    power_sums: FloatArray  # shape (cells, exponents)
    trials: FloatArray
    cluster_counts: FloatArray

    @classmethod
    def from_clusters(
        cls, first: IntArray, second: IntArray, cell_index: IntArray, trials: FloatArray, counts: FloatArray
    ) -> Self:
        """`first`, `second` and `cell_index` are by cluster, and may omit clusters with no success.

        `trials` and `counts` are each cell's number of trials and of clusters, with none omitted.
        """
        radix = int(second.max(initial=0)) + 1
        pattern_index, patterns = pd.factorize(first.astype(np.int64) * radix + second)
        x, y = np.array(np.divmod(patterns, radix), float)
        indicators = sparse.coo_array(
            (np.ones(len(cell_index)), (cell_index, pattern_index)), shape=(len(trials), len(patterns))
        )
        powers = np.stack([x**a * y**b for a, b in _EXPONENTS], axis=1)
        return cls((indicators @ powers).reshape(len(trials), -1), trials, counts)

    def take_cells(self, cell_index: IntArray) -> Self:
        return type(self)(
            self.power_sums[cell_index], self.trials[cell_index], self.cluster_counts[cell_index]
        )

    def get_successes(self, occasion: Occasion) -> FloatArray:
        return self._get_sum(1 - occasion, occasion)

    def compute_proportion(self, occasion: Occasion) -> FloatArray:
        return divide_or_default(self.get_successes(occasion), self.trials, 0)

    def sum_residuals(self, share: FloatArray | float, degree: int) -> FloatArray:
        """Return the sum over clusters of (y − `share` (x + y)) to the power `degree`: 1, 2 or 4."""
        terms = (
            comb(degree, b) * (-share) ** (degree - b) * (1 - share) ** b * self._get_sum(degree - b, b)
            for b in range(degree + 1)
        )
        total = sum(terms, np.zeros(len(self.trials)))
        return total if degree == 1 else np.maximum(total, 0)

    @property
    def total_successes(self) -> FloatArray:
        return self.get_successes(0) + self.get_successes(1)

    @property
    def residual_sum_of_squares(self) -> FloatArray:
        """The squared residuals about the cell's own relative change."""
        return self.sum_residuals(divide_or_default(self.get_successes(1), self.total_successes, 0), 2)

    def estimate_log_proportion(self, occasion: Occasion) -> tuple[FloatArray, FloatArray]:
        """Return the log proportion and its clustered variance. Half a success keeps both finite.

        The variance is exact for clusters of one size, and otherwise includes the variation in size.
        """
        successes = self.get_successes(occasion) + 0.5
        squares = self._get_sum(2 - 2 * occasion, 2 * occasion) + 0.5
        variance = np.maximum(squares / successes**2 - 1 / (self.cluster_counts + 0.5), 0)
        return np.log(successes / (self.trials + 0.5)), variance + _PSEUDO_COUNT / (successes + 1) ** 2

    def compute_log_change_variance(self) -> FloatArray:
        """Return the clustered variance of log(second / first), which is infinite if either is 0."""
        product = self.get_successes(0) * self.get_successes(1)
        scaled_squares = self.residual_sum_of_squares * self.total_successes**2
        return divide_or_default(scaled_squares + _PSEUDO_COUNT * product, product**2, np.inf)

    def _get_sum(self, a: int, b: int) -> FloatArray:
        return self.power_sums[:, _EXPONENTS.index((a, b))]


def compute_ratio(cell: PairedSums, other: PairedSums, occasion: Occasion, default: float) -> FloatArray:
    """Return the proportion of `cell` over that of `other`, or `default` where the latter is 0."""
    return divide_or_default(cell.compute_proportion(occasion), other.compute_proportion(occasion), default)


def compute_log_change_error(cell: PairedSums, other: PairedSums) -> FloatArray:
    """Return the standard error of the change in the log ratio of `cell` to `other`."""
    return np.sqrt(cell.compute_log_change_variance() + other.compute_log_change_variance())


def compute_decrease_p_value(cell: PairedSums, other: PairedSums) -> FloatArray:
    """Return the one-sided p-value for a decrease in the ratio of `cell` to `other`.

    It is a score test of equal relative change. The variance is the larger of the one under random
    assignment of clusters to the two cells, and the sandwich variance, which allows unequal noise.
    """
    total = cell.total_successes + other.total_successes
    share = divide_or_default(cell.get_successes(1) + other.get_successes(1), total, 0)
    weight = divide_or_default(cell.total_successes, total, 0)
    squares, fourth_powers = (
        cell.sum_residuals(share, degree) + other.sum_residuals(share, degree) for degree in (2, 4)
    )
    variance = np.maximum(
        weight * (1 - weight) * squares,
        (1 - weight) ** 2 * cell.residual_sum_of_squares + weight**2 * other.residual_sum_of_squares,
    )
    # A few discordant clusters, or one dominant cluster, give far heavier tails than a normal
    # distribution. The statistic is therefore the signed root deviance of a Poisson sum of such steps.
    step = np.maximum(weight, 1 - weight) * np.sqrt(divide_or_default(fourth_powers, squares, 0))
    score = cell.sum_residuals(share, 1)
    mean, excess = divide_or_default(variance, step**2, 0), divide_or_default(np.abs(score), step, 0)
    deviance = np.where(mean > 0, 2 * special.kl_div(mean + excess, mean), 0)
    return np.asarray(special.ndtr(np.sign(score) * np.sqrt(np.maximum(deviance, 0))))


def compute_unpaired_p_value(
    cell: PairedSums, other: PairedSums, anchor: PairedSums, is_anchor_cell: BoolArray
) -> FloatArray:
    """Return the one-sided p-value that the second ratio to `other` is under the first ratio to `anchor`.

    `anchor` is a third cell, or is `cell` itself where `is_anchor_cell`, so that the first ratio is 1.
    """
    first, _ = cell.estimate_log_proportion(0)
    second, second_variance = cell.estimate_log_proportion(1)
    other_second, other_variance = other.estimate_log_proportion(1)
    anchor_first, anchor_variance = anchor.estimate_log_proportion(0)
    variance = other_variance + np.where(
        is_anchor_cell, second_variance, cell.compute_log_change_variance() + anchor_variance
    )
    return np.asarray(special.ndtr((second - other_second - first + anchor_first) / np.sqrt(variance)))
