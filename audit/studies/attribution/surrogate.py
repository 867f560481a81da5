"""Selects and fits the surrogate of the score: linear, or boosted trees if they fit clearly better."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray
from audit.stats.clustering import compute_clustered_variance
from audit.stats.contrasts import compute_centering_corrections, remove_stratum_means
from audit.stats.normal import Z_95
from audit.studies.attribution.applications import Applications
from audit.studies.attribution.features import Feature
from audit.studies.attribution.models import SurrogateKind
from audit.studies.attribution.regression import Regression, fit_regression
from audit.studies.attribution.trees import CrossFittedTrees

# The trees must raise the held-out R² by this much, and by a statistically significant amount.
MIN_R_SQUARED_GAIN = 0.01


@dataclass(frozen=True)
class Surrogate:
    """A score model that is a sum of terms. Each term belongs to one feature and has one coefficient."""

    kind: SurrogateKind
    rows: Applications
    regression: Regression
    terms: FloatArray  # shape (rows, terms)
    coefficient_index: IntArray  # by term
    is_feature_term: BoolArray  # shape (terms, features)

    def compute_contributions(self) -> FloatArray:
        """Return each feature's part of each row's predicted score, with shape (rows, features)."""
        coefficients = self.regression.coefficients[self.coefficient_index]
        return np.asarray(self.terms @ (self.is_feature_term * coefficients[:, None]))

    def compute_fit_influence(self, term_differences: FloatArray) -> FloatArray:
        """Return each row's influence, through the coefficients, on each feature's part of a difference."""
        gradient = np.zeros((len(self.regression.coefficients), self.is_feature_term.shape[1]))
        np.add.at(gradient, self.coefficient_index, self.is_feature_term * term_differences[:, None])
        residuals = self.regression.held_out_residuals * compute_centering_corrections(self.rows.job_index)
        return np.asarray(self.regression.leverage @ gradient * residuals[:, None])


class SurrogateFitter:
    """Trains the trees once, and fits a surrogate to any subset of `sample`.

    `controls` has an indicator column for each group of each attribute.
    """

    def __init__(
        self, sample: Applications, features: Sequence[Feature], controls: FloatArray, fold_index: IntArray
    ) -> None:
        self._sample, self._features, self._controls = sample, features, controls
        self._fold_index = fold_index
        # The trees learn the score net of job and group effects, which an additive model estimates.
        splines = np.hstack([feature.spline_basis for feature in features])
        additive = self._fit_rows(splines, np.ones(len(sample), bool))
        prediction = splines @ additive.coefficients
        residuals = remove_stratum_means(sample.score - prediction, sample.job_index) - additive.group_effects
        self._trees = CrossFittedTrees(features, prediction + residuals, fold_index)

    def fit_surrogate(self, is_selected: BoolArray) -> Surrogate:
        rows, identity = self._sample.select_rows(is_selected), np.eye(len(self._features), dtype=bool)

        def stack_bases(bases: Sequence[FloatArray]) -> tuple[FloatArray, BoolArray]:
            widths = [basis.shape[1] for basis in bases]
            return np.hstack([basis[is_selected] for basis in bases]), np.repeat(identity, widths, axis=0)

        terms, is_feature_term = stack_bases([feature.linear_basis for feature in self._features])
        linear = self._fit_rows(terms, is_selected)
        # The trees' prediction is refitted with splines. That corrects its shrinkage, which would otherwise
        # count as unexplained, and gives the intervals the uncertainty of the fit.
        splines, is_feature_spline = stack_bases([feature.spline_basis for feature in self._features])
        boosted = self._fit_rows(
            np.column_stack([splines, self._trees.predictions[is_selected]]), is_selected
        )
        if not _is_clearly_better(boosted, linear, rows.cluster_index):
            return Surrogate("linear", rows, linear, terms, np.arange(terms.shape[1]), is_feature_term)
        terms = np.hstack([splines, self._trees.contributions[is_selected]])
        # The Shapley values all have the last coefficient, that of their sum.
        coefficient_index = np.minimum(np.arange(terms.shape[1]), splines.shape[1])
        is_feature_term = np.vstack([is_feature_spline, identity])
        return Surrogate("boosted_trees", rows, boosted, terms, coefficient_index, is_feature_term)

    def _fit_rows(self, regressors: FloatArray, is_selected: BoolArray) -> Regression:
        score, job_index = self._sample.score[is_selected], self._sample.job_index[is_selected]
        controls, fold_index = self._controls[is_selected], self._fold_index[is_selected]
        return fit_regression(score, regressors, controls, job_index, fold_index)


def _is_clearly_better(challenger: Regression, baseline: Regression, cluster_index: IntArray) -> bool:
    gains = np.square(baseline.held_out_residuals) - np.square(challenger.held_out_residuals)
    standard_error = compute_clustered_variance(gains - gains.mean(), cluster_index) ** 0.5
    is_significant = gains.sum() > Z_95 * standard_error
    return bool(is_significant and challenger.r_squared >= baseline.r_squared + MIN_R_SQUARED_GAIN)
