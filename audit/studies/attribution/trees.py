"""Cross-fitted gradient-boosted trees."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
lazy import lightgbm

from audit.arrays import FloatArray, IntArray
from audit.studies.attribution.features import Feature

ROUND_COUNT = 80
# The cost of exact Shapley values grows with the leaf count and the square of the depth.
_PARAMETERS = {
    "objective": "regression",
    "learning_rate": 0.2,
    "num_leaves": 8,
    "max_depth": 4,
    "min_data_in_leaf": 20,
    "min_data_per_group": 20,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class CrossFittedTrees:
    """One model of `target` for each fold, trained on the other folds."""

    def __init__(self, features: Sequence[Feature], target: FloatArray, fold_index: IntArray) -> None:
        self._inputs = np.column_stack([feature.values for feature in features])
        self._fold_index = fold_index
        # LightGBM stores labels in single precision.
        self._scale = float(target.std()) or 1.0
        labels = (target - target.mean()) / self._scale
        categorical_indices = [index for index, feature in enumerate(features) if feature.is_categorical]
        self._boosters = {}
        for fold in np.unique(fold_index):
            is_training = fold_index != fold
            dataset = lightgbm.Dataset(
                self._inputs[is_training], labels[is_training], categorical_feature=categorical_indices
            )
            self._boosters[fold] = lightgbm.train(_PARAMETERS, dataset, ROUND_COUNT)

    @cached_property
    def predictions(self) -> FloatArray:
        """The held-out prediction for each row."""
        return self._predict_holdout(np.empty(len(self._inputs)), is_by_feature=False)

    @cached_property
    def contributions(self) -> FloatArray:
        """The Shapley values of `predictions`, with shape (rows, features)."""
        row_count, feature_count = self._inputs.shape
        return self._predict_holdout(np.empty((row_count, feature_count + 1)), is_by_feature=True)[:, :-1]

    def _predict_holdout(self, output: FloatArray, is_by_feature: bool) -> FloatArray:
        for fold, booster in self._boosters.items():
            is_holdout = self._fold_index == fold
            output[is_holdout] = booster.predict(
                self._inputs[is_holdout], pred_contrib=is_by_feature, num_threads=1
            )
        return output * self._scale
