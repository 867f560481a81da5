"""The multiaccuracy correction: shift a scorer's log-odds until its residuals correlate with no trait."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import expit, ndtri

from audit.arrays import FloatArray, IntArray
from audit.record import Record
from audit.stats.multiaccuracy import compute_multiaccuracy_error, compute_weighted_error
lazy from audit.stats.clustering import InfluenceEstimate

FAMILYWISE_ALPHA = 0.05


class MultiaccuracyBoundCheck(Record):
    """A correction's multiaccuracy error on held-out rows, and whether it meets the correction's bound."""

    error_before: float
    error: float
    status: Literal["holds", "within_chance", "fails"]


@dataclass(frozen=True)
class MultiaccuracyCorrection:
    """Adds a linear function of the traits to log-odds.

    `traits` has one row for each log-odds value and one column for each trait, from 0 to 1. NaN is imputed
    with the trait's mean.
    """

    bound: float
    trait_means: FloatArray
    coefficients: FloatArray  # the intercept, then one for each trait

    @classmethod
    def fit(cls, log_odds: FloatArray, traits: FloatArray, outcome: FloatArray, bound: float) -> Self:
        """Return the correction whose multiaccuracy error on these rows is at most `bound`."""
        means = np.nansum(traits, axis=0) / np.maximum((~np.isnan(traits)).sum(axis=0), 1)
        return cls(
            bound, means, fit_l1_logistic(log_odds, _build_design_matrix(traits, means), outcome, bound)
        )

    def correct_log_odds(self, log_odds: FloatArray, traits: FloatArray) -> FloatArray:
        return np.asarray(log_odds + _build_design_matrix(traits, self.trait_means) @ self.coefficients)

    def check_bound(
        self, log_odds: FloatArray, traits: FloatArray, outcome: FloatArray, cluster_index: IntArray
    ) -> MultiaccuracyBoundCheck:
        """Test `bound` on held-out rows, where sampling error alone can exceed it.

        `log_odds` are uncorrected. The status is "fails" only if a Bonferroni interval excludes the bound.
        """
        corrected = expit(self.correct_log_odds(log_odds, traits))
        test_functions = _build_design_matrix(traits, self.trait_means).T
        is_significant = (
            compute_error_interval(corrected, outcome, test_functions, cluster_index)[0] > self.bound
        )
        max_error = compute_multiaccuracy_error(corrected, outcome, test_functions)
        return MultiaccuracyBoundCheck(
            error_before=compute_multiaccuracy_error(expit(log_odds), outcome, test_functions),
            error=max_error,
            status="holds" if max_error <= self.bound else "fails" if is_significant else "within_chance",
        )


def compute_error_interval(
    predicted: FloatArray, outcome: FloatArray, test_functions: FloatArray, cluster_index: IntArray
) -> tuple[float, float]:
    """Return a 95% interval of the largest absolute weighted error, from Bonferroni intervals of each."""
    critical_z = -ndtri(FAMILYWISE_ALPHA / 2 / len(test_functions))
    max_low = max_high = 0.0
    for test_function in test_functions:
        error = compute_weighted_error(predicted, outcome, test_function)
        influence = (test_function * (predicted - outcome) - error) / len(outcome)
        low, high = InfluenceEstimate(abs(error), influence).compute_interval(cluster_index, critical_z)
        max_low, max_high = max(max_low, low), max(max_high, high)
    return max_low, max_high


def fit_l1_logistic(
    offset: FloatArray, design_matrix: FloatArray, outcome: FloatArray, penalty: float
) -> FloatArray:
    """Return the coefficients of a logistic regression with a log-odds `offset` and an L1 `penalty`.

    At the minimum, no component of the loss gradient exceeds `penalty`. Those components are the weighted
    errors of the columns of `design_matrix`, so `penalty` bounds the multiaccuracy error.
    """

    # Each coefficient is the difference of two nonnegative parameters, which makes the objective smooth.
    def to_coefficients(parameters: FloatArray) -> FloatArray:
        positive_part, negative_part = np.split(parameters, 2)
        return np.asarray(positive_part - negative_part)

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        log_odds = offset + design_matrix @ to_coefficients(parameters)
        gradient = design_matrix.T @ (expit(log_odds) - outcome) / len(outcome)
        loss = np.mean(np.logaddexp(0, log_odds) - outcome * log_odds) + penalty * parameters.sum()
        return float(loss), np.concatenate([gradient, -gradient]) + penalty

    parameter_count = 2 * design_matrix.shape[1]
    solution = minimize(
        compute_loss_and_gradient,
        np.zeros(parameter_count),
        jac=True,
        bounds=[(0, None)] * parameter_count,
        options={"ftol": 0, "gtol": 1e-9},
    )
    return to_coefficients(solution.x)


def _build_design_matrix(traits: FloatArray, trait_means: FloatArray) -> FloatArray:
    return np.column_stack([np.ones(len(traits)), np.where(np.isnan(traits), trait_means, traits)])
