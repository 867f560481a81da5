"""Estimators of accuracy metrics on labeled rows, with variances clustered by candidate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.optimize import isotonic_regression

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray, find_run_bounds
from audit.constants import MIN_GROUP_SIZE
from audit.record import Message
from audit.stats.classification import compute_auc_effective_size, estimate_auc
from audit.stats.clustering import (
    MOMENT_COUNT,
    compute_clustered_variance,
    compute_design_effects,
    sum_cluster_moments,
)
from audit.stats.normal import Z_95
from audit.stats.proportions import compute_wilson_interval
from audit.studies.outcomes.models import MetricEstimate


@dataclass(frozen=True)
class LabeledRows:
    """The rows that have a badge and an outcome, sorted by `cluster_index`."""

    row_index: IntArray  # into `RowLevelData`
    cluster_index: IntArray  # the rank of the candidate's key, so it is independent of the input order
    oriented_score: NumericArray  # higher is better
    badge_index: IntArray
    is_success: BoolArray

    def select_rows(self, indexer: NumericArray) -> Self:
        """Return the rows at `indexer`, a boolean mask or an array of indices."""
        # A mask is slower than indices if it is applied to several arrays.
        indices = np.flatnonzero(indexer) if indexer.dtype == bool else indexer
        return type(self)(**{name: values.take(indices) for name, values in vars(self).items()})

    @property
    def candidate_count(self) -> int:
        return len(find_run_bounds(self.cluster_index)) - 1

    def count_candidates(self, is_included: BoolArray) -> int:
        return len(find_run_bounds(self.cluster_index.compress(is_included))) - 1

    def has_min_size_classes(self, is_positive: BoolArray) -> bool:
        """Return whether both values of `is_positive` occur for at least MIN_GROUP_SIZE candidates."""
        return all(self.count_candidates(mask) >= MIN_GROUP_SIZE for mask in (is_positive, ~is_positive))


@dataclass(frozen=True)
class EstimateWithVariance:
    """An estimate, with the quantities that a two-sample test needs."""

    estimate: MetricEstimate
    variance: float = 0
    effective_size: float = 0  # the number of independent trials with this variance; 0 for a mean

    @classmethod
    def from_reason(cls, reason: Message) -> Self:
        """Return an estimate that has no value."""
        return cls(MetricEstimate(reason=reason))


type GroupEstimates = dict[str, EstimateWithVariance]

SUPPRESSED_ESTIMATE = EstimateWithVariance.from_reason(Message("terms.suppressed"))


def estimate_group_rates(
    rows: LabeledRows, group_masks: dict[str, BoolArray], is_event: BoolArray, is_trial: BoolArray
) -> GroupEstimates:
    """Return each group's share of `is_event` among its rows with `is_trial`.

    All masks index `rows`. The groups' pooled design effect is a lower bound for each group's.
    """
    moments = np.zeros((MOMENT_COUNT, len(group_masks)))
    for group_index, is_member in enumerate(group_masks.values()):
        row_index = np.flatnonzero(is_member & is_trial)
        cluster_bounds = find_run_bounds(rows.cluster_index.take(row_index))
        trial_counts = np.diff(cluster_bounds)
        if len(trial_counts) >= MIN_GROUP_SIZE:
            event_counts = np.add.reduceat(is_event.take(row_index), cluster_bounds[:-1], dtype=np.int64)
            moments[:, group_index] = sum_cluster_moments(event_counts, trial_counts)
    return {
        name: _estimate_rate(int(event_count), int(trial_count), design_effect)
        for name, event_count, trial_count, design_effect in zip(
            group_masks, moments[0], moments[1], compute_design_effects(*moments), strict=True
        )
    }


def _estimate_rate(event_count: int, trial_count: int, design_effect: float) -> EstimateWithVariance:
    if not trial_count:
        return SUPPRESSED_ESTIMATE
    rate, effective_size = event_count / trial_count, trial_count / design_effect
    interval = tuple(compute_wilson_interval(rate, effective_size))
    estimate = MetricEstimate(value=rate, interval=interval, successes=event_count, trials=trial_count)
    return EstimateWithVariance(estimate, rate * (1 - rate) / effective_size, effective_size)


def estimate_group_auc(rows: LabeledRows) -> EstimateWithVariance:
    """Return the AUC of one group's `rows`, with the Wilson interval on its effective size."""
    if not rows.has_min_size_classes(rows.is_success):
        return EstimateWithVariance.from_reason(Message("outcomes.reason.small_outcome_class"))
    auc = estimate_auc(rows.oriented_score, rows.is_success)
    effective_size = compute_auc_effective_size(auc, rows.is_success, rows.cluster_index)
    interval = tuple(compute_wilson_interval(auc.value, effective_size))
    # The lower bound keeps the variance positive at an AUC of 0 or 1.
    variance = max(auc.value * (1 - auc.value), 1 / effective_size) / effective_size
    return EstimateWithVariance(MetricEstimate(value=auc.value, interval=interval), variance, effective_size)


def fit_success_probabilities(rows: LabeledRows) -> FloatArray:
    """Return each row's probability of success, by isotonic regression on `oriented_score`."""
    _, score_index, row_counts = np.unique(rows.oriented_score, return_inverse=True, return_counts=True)
    success_rates = np.bincount(score_index, rows.is_success) / row_counts
    probabilities: FloatArray = isotonic_regression(success_rates, weights=row_counts).x[score_index]
    return probabilities


def estimate_calibration_gap(rows: LabeledRows, probabilities: FloatArray) -> EstimateWithVariance:
    """Return the mean of outcome - probability, where `probabilities` has one entry per row."""
    # The empirical variance is near 0 in a small group whose outcomes are equal by chance.
    bernoulli_variance = (probabilities * (1 - probabilities)).sum() / len(probabilities) ** 2
    min_variance = max(bernoulli_variance, rows.candidate_count**-2)
    return _estimate_mean(rows.is_success - probabilities, rows.cluster_index, min_variance)


def estimate_trait_error(
    rows: LabeledRows, trait_values: FloatArray, probabilities: FloatArray
) -> EstimateWithVariance:
    """Return the mean of trait * (probability - outcome), for `probabilities` fitted to `rows`."""
    # The residuals sum to 0, so centering leaves the mean unchanged and corrects its variance.
    weighted_errors = (trait_values - trait_values.mean()) * (probabilities - rows.is_success)
    return _estimate_mean(weighted_errors, rows.cluster_index)


def _estimate_mean(
    values: FloatArray, cluster_index: IntArray, min_variance: float = 0
) -> EstimateWithVariance:
    """Return the mean of `values`, with a Wald interval clipped to the range from -1 to 1."""
    mean = float(values.mean())
    influence = (values - mean) / len(values)
    variance = max(compute_clustered_variance(influence, cluster_index, ddof=1), min_variance)
    margin_of_error = Z_95 * variance**0.5
    interval = max(mean - margin_of_error, -1), min(mean + margin_of_error, 1)
    return EstimateWithVariance(MetricEstimate(value=mean, interval=interval), variance)
