"""Fits L2 logistic regressions, and predicts only for jobs and people that a fit has not seen."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from audit.arrays import BoolArray, FloatArray, IntArray
from audit.errors import AuditError
from audit.stats.hashing import derive_keys
from audit.studies.text_models.features import Features
from audit.studies.text_models.reading import Applications

C_VALUES = (0.01, 0.1, 1.0, 10.0)
FOLD_COUNT = 5
VALIDATION_DECILE, TEST_DECILE = 8, 9
MIN_TRAINING_CLASS_COUNT = 50


@dataclass(frozen=True)
class Split:
    is_training: BoolArray
    is_test: BoolArray


@dataclass(frozen=True)
class Splits:
    tuning: Split  # 80% of the jobs for training, and 10% for validation
    holdout: Split | None  # the same 80%, and the last 10%; None if every job is evaluated
    folds: list[Split]


@dataclass(frozen=True)
class Fit:
    c: float
    coefficients: FloatArray  # the mean over the folds
    log_odds: FloatArray  # held out, by row; NaN for a row that is not evaluated
    cross_fit_log_odds: FloatArray  # held out, for every row
    fold_log_odds: FloatArray  # each fold's model on every row; shape (folds, rows)
    fold_overlap: float  # the share of a fold's training rows that another fold has too


def split_jobs(rows: Applications, seed: int, should_cross_fit: bool) -> Splits:
    inputs = rows.source.inputs
    assert inputs.job_ids is not None
    job_keys = inputs.job_keys[np.argsort(inputs.job_ids.to_numpy(zero_copy_only=False))]
    job_rank = np.argsort(np.argsort(derive_keys(job_keys, seed, "text split")))
    decile: IntArray = (10 * job_rank // len(job_rank))[rows.job_index]

    def build_split(is_training: BoolArray, is_test: BoolArray) -> Split:
        return Split(is_training & ~np.isin(rows.person_index, rows.person_index[is_test]), is_test)

    fold_index = decile % FOLD_COUNT
    return Splits(
        tuning=build_split(decile < VALIDATION_DECILE, decile == VALIDATION_DECILE),
        holdout=None if should_cross_fit else build_split(decile < VALIDATION_DECILE, decile == TEST_DECILE),
        folds=[build_split(fold_index != index, fold_index == index) for index in range(FOLD_COUNT)],
    )


def fit_stage(features: Features, labels: BoolArray, weights: FloatArray, splits: Splits) -> Fit:
    """Choose C on the validation jobs, then fit each split. A row with a weight of 0 is only predicted."""

    def fit_split(split: Split, c: float) -> tuple[FloatArray, FloatArray]:
        """Return the coefficients, and the log-odds of every row."""
        index = np.flatnonzero(split.is_training & (weights > 0))
        if (count := np.bincount(labels[index], minlength=2).min()) < MIN_TRAINING_CLASS_COUNT:
            raise AuditError(
                f"Too few training rows: expected {MIN_TRAINING_CLASS_COUNT} that passed a stage and as many "
                f"that did not, found {count}. A candidate in a held-out job is left out of training, so "
                "candidates must apply to few jobs each, and the positives must be spread over the jobs."
            )
        model = LogisticRegression(alpha=1 / c, solver="lbfgs", max_iter=1000)
        model.fit(features.matrix[index], labels[index], weights[index] / weights[index].mean())
        return model.coef_[0], model.decision_function(features.matrix)

    validation_weights = weights * splits.tuning.is_test
    c = min(C_VALUES, key=lambda c: sum_log_loss(fit_split(splits.tuning, c)[1], labels, validation_weights))
    coefficients, fold_log_odds = map(
        np.array, zip(*(fit_split(fold, c) for fold in splits.folds), strict=True)
    )
    log_odds = cross_fit_log_odds = np.select([fold.is_test for fold in splits.folds], fold_log_odds)
    if splits.holdout:
        log_odds = np.where(splits.holdout.is_test, fit_split(splits.holdout, c)[1], np.nan)
    fold_counts = sum(fold.is_training * (weights > 0) for fold in splits.folds)
    overlap = np.sum(fold_counts * (fold_counts - 1)) / np.sum(fold_counts * (FOLD_COUNT - 1))
    return Fit(c, coefficients.mean(axis=0), log_odds, cross_fit_log_odds, fold_log_odds, float(overlap))


def sum_log_loss(log_odds: FloatArray, labels: BoolArray, weights: FloatArray) -> float:
    return float(weights @ np.logaddexp(0, np.where(labels, -log_odds, log_odds)))
