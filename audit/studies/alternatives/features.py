"""Encodes feature columns as network inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from audit.arrays import FloatArray, KeyArray
from audit.constants import MIN_GROUP_SIZE
from audit.errors import AuditError
from audit.studies.alternatives.scored_dataset import ScoredDataset

MAX_LEVELS = 50
MAX_INPUTS = 400
# Standardized values are clipped to this, so that one outlier cannot dominate the other inputs.
MAX_Z_SCORE = 6

type InputMatrix = NDArray[np.float32]


@dataclass(frozen=True)
class NumericEncoder:
    """Encodes a column as its z-score, followed by a missing-value indicator if `has_missing`."""

    name: str
    mean: float
    standard_deviation: float
    has_missing: bool

    @property
    def input_count(self) -> int:
        return 1 + self.has_missing

    def transform(self, values: FloatArray) -> InputMatrix:
        z_scores = np.clip((values - self.mean) / self.standard_deviation, -MAX_Z_SCORE, MAX_Z_SCORE)
        inputs = [np.nan_to_num(z_scores), np.isnan(values)]
        return np.stack(inputs[: self.input_count], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class OneHotEncoder:
    """Encodes a column with one input for each frequent level. Missing and rare values are all zeros."""

    name: str
    frequent_levels: FloatArray
    rare_level_count: int

    @property
    def input_count(self) -> int:
        return len(self.frequent_levels)

    def transform(self, values: FloatArray) -> InputMatrix:
        return np.equal.outer(values, self.frequent_levels).astype(np.float32)


@dataclass(frozen=True)
class FeatureEncoder:
    columns: list[NumericEncoder | OneHotEncoder]

    @property
    def input_count(self) -> int:
        return sum(column.input_count for column in self.columns)

    def transform(self, rows: ScoredDataset) -> InputMatrix:
        return np.hstack([column.transform(rows.auxiliary_columns[column.name]) for column in self.columns])


def fit_feature_encoder(
    training_rows: ScoredDataset, column_names: Sequence[str], categorical_names: Collection[str]
) -> FeatureEncoder:
    """Fit an encoder for `column_names`. Raise AuditError if it has more than MAX_INPUTS inputs."""
    encoder = FeatureEncoder(
        [
            _fit_one_hot_encoder(name, training_rows.auxiliary_columns[name], training_rows.candidate_key)
            if name in categorical_names
            else fit_numeric_encoder(name, training_rows.auxiliary_columns[name])
            for name in column_names
        ]
    )
    if encoder.input_count > MAX_INPUTS:
        raise AuditError(
            f"'alternatives.features' encode to {encoder.input_count:,} inputs (one for each frequent level "
            f"of a categorical column), and the limit is {MAX_INPUTS}. List fewer features."
        )
    return encoder


def fit_numeric_encoder(name: str, values: FloatArray) -> NumericEncoder:
    observed = values[~np.isnan(values)]
    if not len(observed):
        return NumericEncoder(name, 0, 1, has_missing=False)
    winsorized = np.clip(observed, *np.quantile(observed, [0.001, 0.999], method="nearest"))
    # Outliers set the scale only if the other values are constant.
    standard_deviation = float(winsorized.std() or observed.std() or 1)
    return NumericEncoder(name, float(winsorized.mean()), standard_deviation, len(observed) < len(values))


def _fit_one_hot_encoder(name: str, values: FloatArray, candidate_key: KeyArray) -> OneHotEncoder:
    """A level's frequency is its number of distinct candidates, not of rows."""
    is_observed = ~np.isnan(values)
    pairs = np.unique(np.stack([values[is_observed].astype(np.uint64), candidate_key[is_observed]]), axis=1)
    levels, candidate_counts = np.unique(pairs[0], return_counts=True)
    top_indices = np.argsort(-candidate_counts, kind="stable")[:MAX_LEVELS]
    frequent_levels = levels[top_indices[candidate_counts[top_indices] >= MIN_GROUP_SIZE]]
    return OneHotEncoder(name, frequent_levels.astype(float), len(levels) - len(frequent_levels))
