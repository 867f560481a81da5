"""Contrasts in a crossed design: each subject is measured in every condition, with sampled stimuli."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from audit.arrays import FloatArray, IntArray, divide_or_default
from audit.stats.clustering import compute_clustered_variance


@dataclass(frozen=True)
class TEstimate:
    value: float
    standard_error: float
    degrees_of_freedom: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        half_width = float(stdtrit(self.degrees_of_freedom, 0.975)) * self.standard_error
        return self.value - half_width, self.value + half_width

    @property
    def p_value(self) -> float:
        """Two-sided, against a true value of 0."""
        if not self.standard_error:
            return float(self.value == 0)
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.value) / self.standard_error))


def compute_finite_mean(values: FloatArray, axis: int | tuple[int, ...]) -> FloatArray:
    """Return `np.nanmean`, without its warning for an empty slice."""
    return divide_or_default(np.nansum(values, axis), np.isfinite(values).sum(axis), np.nan)


def remove_row_means(values: FloatArray) -> FloatArray:
    """Subtract one of each row's own values, so that equal values give exactly 0 in any weighted sum."""
    return np.asarray(values - np.fmax.reduce(values, axis=(1, 2), keepdims=True))


def compute_replicate_variance(values: FloatArray) -> float:
    """Return the pooled variance among the replicates of one row and condition."""
    values = remove_row_means(values)
    degrees_of_freedom = np.maximum(np.isfinite(values).sum(axis=2) - 1, 0).sum()
    squares = np.square(values - compute_finite_mean(values, 2)[..., None])
    return float(np.nansum(squares) / max(degrees_of_freedom, 1))


def estimate_contrast(
    values: FloatArray,
    weights: FloatArray,
    subject_index: IntArray,
    stimulus_index: IntArray,
    min_replicate_variance: float = 0.0,
) -> TEstimate | None:
    """Estimate the mean weighted sum of a row's condition means, clustering on subjects and on stimuli.

    Args:
        values: Shape (rows, conditions, replicates), with NaN where a value is missing. A row is used if
            it has a value in each condition with a weight.
        weights: By condition. They sum to 0.
        subject_index: By row.
        stimulus_index: The shape of `values`.
        min_replicate_variance: Bounds the variance from below, as a few discrete values can agree by chance.

    Returns:
        None if fewer than two subjects are used.
    """
    is_weighted = weights != 0
    is_used = np.isfinite(values[:, is_weighted]).any(axis=2).all(axis=1)
    subject_index, weights = subject_index[is_used], weights[is_weighted]
    if (subject_count := len(np.unique(subject_index))) < 2:
        return None
    values = remove_row_means(values[is_used][:, is_weighted])
    is_finite, means = np.isfinite(values), compute_finite_mean(values, 2)
    residuals = values - means.mean(axis=1)[:, None, None] - (means.mean(axis=0) - means.mean())[:, None]
    value_weights = weights[:, None] / is_finite.sum(axis=2, keepdims=True) / len(values)
    influence = (value_weights * residuals)[is_finite]
    subjects = np.broadcast_to(subject_index[:, None, None], values.shape)[is_finite]
    stimuli = stimulus_index[is_used][:, is_weighted][is_finite]
    pairs = np.unique(subjects * (stimuli.max() + 1) + stimuli, return_inverse=True)[1]

    subject_variance = compute_clustered_variance(influence, subjects, ddof=1)
    stimulus_variance = compute_clustered_variance(influence, stimuli, ddof=len(weights))
    pair_variance = compute_clustered_variance(influence, pairs, ddof=len(weights))
    # Subtracting the row mean scales a stimulus's effect, and a residual's variance, by 1 / `inflation`.
    # It does not change the weighted sum of a row's residuals.
    inflation = values[0].size / (values[0].size - 1)
    # Cameron, Gelbach and Miller's two-way estimate can be negative, so each one-way estimate bounds it.
    variance = max(
        subject_variance + inflation**2 * (stimulus_variance - pair_variance),
        subject_variance,
        inflation * stimulus_variance,
        min_replicate_variance * float((np.square(value_weights) * is_finite).sum()),
    )
    degrees_of_freedom = max(min(subject_count - 1, len(np.unique(stimuli)) - len(weights)), 1)
    return TEstimate(float((means @ weights).mean()), math.sqrt(variance), degrees_of_freedom)


def estimate_mean_square_contrast(
    values: FloatArray, weights: FloatArray, subject_index: IntArray
) -> TEstimate | None:
    """Estimate the mean square of a row's true contrast, to which contrasts of either sign add.

    The even and the odd replicates must share no stimulus. The noise of their two contrasts is then
    independent, so the product is unbiased.
    """
    is_weighted = weights != 0
    values = remove_row_means(values[:, is_weighted])
    even, odd = (compute_finite_mean(values[..., start::2], 2) @ weights[is_weighted] for start in (0, 1))
    is_used = np.isfinite(even * odd)
    products, subject_index = (even * odd)[is_used], subject_index[is_used]
    if (subject_count := len(np.unique(subject_index))) < 2:
        return None
    variance = compute_clustered_variance((products - products.mean()) / len(products), subject_index, ddof=1)
    return TEstimate(float(products.mean()), math.sqrt(variance), subject_count - 1)


def compute_row_p_values(values: FloatArray, weights: FloatArray, margin: float) -> FloatArray:
    """Test whether the size of each row's own contrast exceeds `margin`, given the spread of its replicates.

    The p-values are two-sided. A row that lacks a condition with a weight has a p-value of 1.
    """
    values = remove_row_means(values)
    counts, means = np.isfinite(values).sum(axis=2), compute_finite_mean(values, 2)
    degrees_of_freedom = np.maximum(np.maximum(counts - 1, 0).sum(axis=1), 1)
    variances = np.nansum(np.square(values - means[..., None]), axis=(1, 2)) / degrees_of_freedom
    # The pooled variance is a lower bound, as a few discrete values can agree by chance.
    variances = np.maximum(variances, compute_replicate_variance(values))
    standard_errors = np.sqrt(variances * (np.square(weights) / np.maximum(counts, 1)).sum(axis=1))
    is_weighted = weights != 0
    excess = np.abs(means[:, is_weighted] @ weights[is_weighted]) - margin
    statistics = divide_or_default(excess, standard_errors, np.inf)
    return np.asarray(np.where(excess > 0, 2 * stdtr(degrees_of_freedom, -statistics), 1.0))
