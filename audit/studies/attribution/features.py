"""Encodes feature columns as regressors, and excludes those that cannot explain a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.aggregation.counts import RowLevelData
from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray
from audit.config.columns import format_column_key
from audit.constants import MIN_GROUP_SIZE
from audit.stats.contrasts import remove_stratum_means
from audit.studies.attribution.applications import Applications, count_clusters
from audit.studies.attribution.models import FeatureWarning

# The features share this many regressors.
MAX_REGRESSORS = 400
MAX_SPLINE_SEGMENTS = 10
MAX_RARE_LEVEL_SHARE = 0.25
# The share of rows on which a copy equals the score, and the correlation of a near copy with it.
SCORE_COPY_THRESHOLD = 0.995


@dataclass(frozen=True)
class Feature:
    """One feature of the sampled rows. An excluded feature has no regressors and constant `values`."""

    name: str
    values: FloatArray  # numbers or level indices; NaN for a blank number
    is_categorical: bool
    linear_basis: FloatArray  # shape (rows, regressors)
    spline_basis: FloatArray  # the same, for any additive effect
    warning: FeatureWarning | None = None


def encode_features(names: Sequence[str], row_data: RowLevelData, sample: Applications) -> list[Feature]:
    keys = {name: format_column_key("feature", name) for name in names}
    features: dict[str, Feature] = {}
    remaining_count = MAX_REGRESSORS
    # The features with the most levels come last, and get the regressors that the others do not need.
    for name in sorted(names, key=lambda name: len(row_data.levels.get(keys[name], ()))):
        regressor_limit = remaining_count // (len(names) - len(features))
        values = row_data.auxiliary_columns[keys[name]][sample.row_index]
        if np.mean(values == row_data.score[sample.row_index]) >= SCORE_COPY_THRESHOLD:
            features[name] = _exclude_feature(name, len(values), "score_copy")
        elif keys[name] in row_data.levels:
            features[name] = _encode_categorical(name, values, sample.cluster_index, regressor_limit)
        else:
            features[name] = _encode_numeric(name, values, sample, regressor_limit)
        remaining_count -= features[name].spline_basis.shape[1]
    return [features[name] for name in names]


def _exclude_feature(name: str, row_count: int, warning: FeatureWarning) -> Feature:
    basis = np.empty((row_count, 0))
    return Feature(name, np.zeros(row_count), False, basis, basis, warning)


def _encode_categorical(name: str, values: FloatArray, cluster_index: IntArray, level_limit: int) -> Feature:
    """A blank is a level. Levels of under MIN_GROUP_SIZE people are pooled, so none is fitted to a person."""
    codes = np.nan_to_num(values + 1).astype(np.int64)
    radix = int(cluster_index.max()) + 1
    person_counts = np.bincount(np.unique(codes * radix + cluster_index) // radix)
    levels = np.argsort(-person_counts, kind="stable")
    levels = levels[person_counts[levels] >= MIN_GROUP_SIZE]
    index_by_code = np.full(len(person_counts), len(levels))
    index_by_code[levels] = np.arange(len(levels))
    level_index = index_by_code[codes]
    is_rare = level_index == len(levels)
    if not _has_min_size_classes(is_rare, cluster_index):
        level_index[is_rare] = 0
    if level_index.min() == level_index.max():
        return _exclude_feature(name, len(values), "identifier" if is_rare.all() else "constant")
    basis = np.equal.outer(level_index, np.arange(min(level_index.max(), level_limit))).astype(float)
    rare_share = np.mean(is_rare | (level_index > level_limit))
    warning: FeatureWarning | None = "rare_levels" if rare_share > MAX_RARE_LEVEL_SHARE else None
    return Feature(name, level_index.astype(float), True, basis, basis, warning)


def _encode_numeric(name: str, values: FloatArray, sample: Applications, regressor_limit: int) -> Feature:
    """A blank is the median, with an indicator that gives blanks their own effect."""
    is_blank = np.isnan(values)
    median = 0 if is_blank.all() else np.median(values[~is_blank])
    deviations = np.where(is_blank, 0, values - median)
    linear_columns: list[NumericArray] = (
        [is_blank] if _has_min_size_classes(is_blank, sample.cluster_index) else []
    )
    spline_columns = list(linear_columns)
    warning: FeatureWarning | None = None
    if count_clusters(sample.cluster_index[deviations != 0]) >= MIN_GROUP_SIZE:
        # The spline is constant beyond the outer knots, so an outlier has no leverage.
        inner_values = np.sort(deviations[~is_blank])[MIN_GROUP_SIZE // 2 : -(MIN_GROUP_SIZE // 2)]
        quantiles = np.linspace(0, 1, min(MAX_SPLINE_SEGMENTS + 1, regressor_limit))
        knots = np.unique(np.quantile(inner_values, quantiles, method="nearest"))
        spline_columns += list(np.clip(deviations, knots[:-1, None], knots[1:, None]))
        linear_columns.append(deviations)
        warning = "near_score" if _is_near_score(deviations, sample) else None
    if not spline_columns:
        return _exclude_feature(name, len(values), "constant")
    linear_basis, spline_basis = (np.stack(part, 1, dtype=float) for part in (linear_columns, spline_columns))
    return Feature(name, values - median, False, linear_basis, spline_basis, warning)


def _has_min_size_classes(indicator: BoolArray, cluster_index: IntArray) -> bool:
    """Return whether at least MIN_GROUP_SIZE people have each value of `indicator`."""
    return all(count_clusters(cluster_index[mask]) >= MIN_GROUP_SIZE for mask in (indicator, ~indicator))


def _is_near_score(values: FloatArray, sample: Applications) -> bool:
    feature, score = (remove_stratum_means(column, sample.job_index) for column in (values, sample.score))
    return bool(abs(feature @ score) > SCORE_COPY_THRESHOLD * np.linalg.norm(feature) * np.linalg.norm(score))
