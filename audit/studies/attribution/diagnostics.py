"""Measures that qualify a decomposition: proxy strength, collinearity and the matched impact ratio."""

import numpy as np

from audit.aggregation.rates import RateName
from audit.arrays import BoolArray, FloatArray, IntArray
from audit.constants import MIN_GROUP_SIZE
from audit.stats.contrasts import StratifiedContrast
from audit.studies.attribution.applications import Applications, count_clusters
from audit.studies.attribution.models import MatchedImpactRatio
from audit.studies.attribution.regression import RANK_TOLERANCE, compute_whitening, standardize_columns

MAX_VARIANCE_INFLATION = 20
# Applications are matched in quantile bins of the predicted score.
MATCHING_BIN_COUNT = 50


def compute_proxy_strength(basis: FloatArray, rows: Applications, contrast: StratifiedContrast) -> float:
    """Return the multiple correlation of `basis` with group membership, adjusted for its rank."""
    columns, membership = standardize_columns(basis, rows.job_index)[0], contrast.centered_membership
    projection = membership @ columns @ compute_whitening(columns)
    r_squared = projection @ projection / (membership @ membership)
    # A candidate's rows repeat their group, so they count once.
    degrees_of_freedom = min(count_clusters(rows.cluster_index), len(rows) - len(np.unique(rows.job_index)))
    adjusted = 1 - (1 - r_squared) * degrees_of_freedom / max(degrees_of_freedom - len(projection), 1)
    return float(np.clip(adjusted, 0, 1) ** 0.5)


def find_collinear_features(contributions: FloatArray, job_index: IntArray) -> BoolArray:
    """Return the mask of the columns of `contributions` that the other columns nearly determine."""
    columns = standardize_columns(contributions, job_index)[0]
    correlations = columns.T @ columns
    np.fill_diagonal(correlations, 1 + RANK_TOLERANCE)
    return np.asarray(np.linalg.inv(correlations).diagonal() > MAX_VARIANCE_INFLATION)


def estimate_matched_ratio(
    rate: RateName, rows: Applications, is_member: BoolArray, is_success: BoolArray, prediction: FloatArray
) -> MatchedImpactRatio:
    """Compare the rates of the members and the other `rows` with the same job and `prediction`."""

    def estimate_ratio(stratum_index: IntArray) -> tuple[float | None, tuple[float, float] | None]:
        contrast = StratifiedContrast(is_member, stratum_index)
        return contrast.estimate_ratio(is_success, rows.cluster_index, MIN_GROUP_SIZE)

    edges = np.quantile(prediction, np.linspace(0, 1, MATCHING_BIN_COUNT + 1)[1:-1])
    strata = rows.job_index.astype(np.int64) * MATCHING_BIN_COUNT + np.searchsorted(edges, prediction)
    ratio, interval = estimate_ratio(np.unique(strata, return_inverse=True)[1])
    within_jobs, _ = estimate_ratio(rows.job_index)
    return MatchedImpactRatio(rate=rate, within_jobs=within_jobs, ratio=ratio, interval=interval)
