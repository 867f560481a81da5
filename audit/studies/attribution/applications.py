"""The scored applications, and the seeded subsample on which the surrogate is fitted."""

from dataclasses import dataclass

import numpy as np
from scipy import special
lazy import pandas as pd

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray
from audit.stats.hashing import derive_keys
from audit.studies.clusters import find_representatives

MAX_SAMPLE_SIZE = 40_000
# Comparisons are within jobs, so a sampled job keeps about this many rows, or all that it has.
MIN_SAMPLED_JOB_SIZE = 20
FOLD_COUNT = 3


@dataclass(frozen=True)
class Applications:
    """Rows that have a score. Their order and their cluster indices are independent of input order."""

    row_index: IntArray  # index into `RowLevelData`
    job_index: IntArray
    candidate_index: IntArray
    cluster_index: IntArray
    score: FloatArray

    def __len__(self) -> int:
        return len(self.row_index)

    def select_rows(self, is_selected: BoolArray) -> Applications:
        index = np.flatnonzero(is_selected)
        return Applications(*(column[index] for column in vars(self).values()))


def select_scored_applications(aggregates: Aggregates, row_data: RowLevelData) -> Applications:
    """Return the rows with a score. Ranks become normal scores, which do not depend on the job's size."""
    row_index = np.flatnonzero(np.isfinite(row_data.score))
    job_index, candidate_index = row_data.job_index[row_index], row_data.candidate_index[row_index]
    score = row_data.score[row_index]
    if aggregates.dataset.ordered_by == "rank":
        ranks = pd.Series(score).groupby(job_index).rank(ascending=not aggregates.lower_is_better).to_numpy()
        score = special.ndtri((ranks - 0.5) / np.bincount(job_index)[job_index])
    cluster_keys = aggregates.candidate_keys[find_representatives(aggregates)]
    cluster_index = np.unique(cluster_keys, return_inverse=True)[1].astype(np.int32)
    return Applications(row_index, job_index, candidate_index, cluster_index[candidate_index], score)


def draw_sample(applications: Applications, seed: int) -> Applications:
    """Return about MAX_SAMPLE_SIZE rows, all equally likely. Small jobs are drawn whole."""
    fraction = MAX_SAMPLE_SIZE / len(applications)
    if fraction >= 1:
        return applications
    job_sizes = np.maximum(np.bincount(applications.job_index), 1)
    row_fractions = np.clip(MIN_SAMPLED_JOB_SIZE / job_sizes, fraction, 1)
    job_draws = _hash_indices(np.arange(len(job_sizes)), seed, "attribution jobs") / 2.0**64
    row_fractions[job_draws > fraction / row_fractions] = 0
    cluster_draws = _hash_indices(applications.cluster_index, seed, "attribution sample") / 2.0**64
    return applications.select_rows(cluster_draws < row_fractions[applications.job_index])


def assign_folds(applications: Applications, seed: int) -> IntArray:
    """Return each row's cross-validation fold. All the rows of one candidate share a fold."""
    return (_hash_indices(applications.cluster_index, seed, "attribution folds") % FOLD_COUNT).astype(np.intp)


def count_clusters(cluster_index: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(cluster_index)))


def _hash_indices(indices: IntArray, seed: int, purpose: str) -> KeyArray:
    return derive_keys(indices.astype(np.uint64), seed, purpose)
