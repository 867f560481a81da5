"""Least squares with job fixed effects and group controls."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import FloatArray, IntArray, divide_or_default
from audit.stats.contrasts import remove_stratum_means

# Relative to a standardized regressor, a direction with less variance than this is rounding error.
RANK_TOLERANCE = 1e-10
# A group contrast that the features predict this well has no effect separate from theirs.
MAX_CONTROL_R_SQUARED = 0.98


@dataclass(frozen=True)
class Regression:
    coefficients: FloatArray  # of the regressors
    leverage: FloatArray  # shape (rows, regressors): the derivative of `coefficients` by each row's score
    group_effects: FloatArray  # by row: the controls' part of the fitted score
    held_out_residuals: FloatArray  # by row, from coefficients fitted without the row's fold
    r_squared: float  # of `held_out_residuals`, against the score net of jobs and `group_effects`


def fit_regression(
    score: FloatArray, regressors: FloatArray, controls: FloatArray, job_index: IntArray, fold_index: IntArray
) -> Regression:
    """Regress `score` within jobs. Without `controls`, a correlated feature would absorb a direct penalty."""
    score = remove_stratum_means(score, job_index)
    features, scales = standardize_columns(regressors, job_index)
    controls = _select_identified_controls(standardize_columns(controls, job_index)[0], features)
    design, feature_count = np.hstack([features, controls]), features.shape[1]
    gram, moments = design.T @ design, design.T @ score
    inverse = _compute_gram_inverse(gram)
    coefficients = inverse @ moments
    residuals = np.empty_like(score)
    for fold in np.unique(fold_index):
        is_holdout = fold_index == fold
        rows, fold_score = design[is_holdout], score[is_holdout]
        fold_coefficients = _compute_gram_inverse(gram - rows.T @ rows) @ (moments - rows.T @ fold_score)
        residuals[is_holdout] = fold_score - rows @ fold_coefficients
    group_effects = controls @ coefficients[feature_count:]
    net_variance = np.square(score - group_effects).sum()
    has_variance = net_variance > RANK_TOLERANCE * np.square(score).sum()
    return Regression(
        coefficients=coefficients[:feature_count] * scales,
        leverage=design @ (inverse[:, :feature_count] * scales),
        group_effects=group_effects,
        held_out_residuals=residuals,
        r_squared=max(0.0, float(1 - np.square(residuals).sum() / net_variance)) if has_variance else 0.0,
    )


def standardize_columns(columns: FloatArray, job_index: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return `columns` centered within jobs and with unit norm, and the factors that scaled them.

    A column that is constant within every job becomes 0.
    """
    centered = remove_stratum_means(columns, job_index)
    norms, raw_norms = (np.sqrt(np.einsum("ij,ij->j", part, part)) for part in (centered, columns))
    scales = divide_or_default(np.ones(1), norms * (norms > RANK_TOLERANCE * raw_norms), 0)
    centered *= scales
    return centered, scales


def compute_whitening(columns: FloatArray) -> FloatArray:
    """Return the matrix that maps standardized `columns` to an orthonormal basis of their span."""
    return _compute_inverse_root(columns.T @ columns)


def _compute_inverse_root(gram: FloatArray) -> FloatArray:
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_positive = eigenvalues > RANK_TOLERANCE
    return np.asarray(eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive]))


def _compute_gram_inverse(gram: FloatArray) -> FloatArray:
    """Return the pseudo-inverse, which divides an effect equally among duplicate regressors."""
    root = _compute_inverse_root(gram)
    return np.asarray(root @ root.T)


def _select_identified_controls(controls: FloatArray, features: FloatArray) -> FloatArray:
    """Return a basis of `controls` without the contrasts that `features` determine."""
    basis = controls @ compute_whitening(controls)
    projection = compute_whitening(features).T @ (features.T @ basis)
    r_squared, directions = np.linalg.eigh(projection.T @ projection)
    return np.asarray(basis @ directions[:, r_squared < MAX_CONTROL_R_SQUARED])
