"""A tenant's row-level data, split by candidate, and the decisions that a vector of scores implies."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Self

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray
from audit.ingest.tables import NO_BADGE
from audit.stats.hashing import derive_keys, hash_splitmix64
from audit.stats.multiaccuracy import scale_to_unit_range

# Applies to each compared group, and to each outcome class.
MIN_CANDIDATES_PER_SPLIT = 20


class DataSplit(IntEnum):
    TRAINING = 0
    VALIDATION = 1
    TEST = 2


_SPLIT_BY_BUCKET = np.array(
    [DataSplit.TRAINING, DataSplit.TRAINING, DataSplit.VALIDATION, DataSplit.TEST], np.int8
)


@dataclass(frozen=True)
class ModelDecisions:
    """A model's output for each row."""

    score: FloatArray  # higher is better; NaN for an unscored row
    badge_index: IntArray
    is_shortlisted: BoolArray


@dataclass(frozen=True)
class ScoredDataset:
    """One entry for each row, sorted by job and then candidate key, so that no sum depends on file order."""

    job_index: IntArray
    candidate_index: IntArray  # depends on file order, so use it only to look up groups and ids
    candidate_key: KeyArray
    split: IntArray  # DataSplit values
    tiebreak_key: KeyArray
    oriented_score: FloatArray  # the current score (higher is better), or the badge index if there is none
    badge_index: IntArray
    is_shortlisted: BoolArray
    auxiliary_columns: dict[str, FloatArray]  # traits are scaled to the range 0 to 1

    @classmethod
    def from_aggregates(cls, aggregates: Aggregates, seed: int) -> Self:
        """Build the dataset from `aggregates.row_data`. `seed` determines the splits and breaks ties."""
        row_data = aggregates.row_data
        assert row_data is not None
        candidate_key = aggregates.candidate_keys[row_data.candidate_index]
        bucket_index = derive_keys(candidate_key, seed, "alternatives split") % np.uint64(
            len(_SPLIT_BY_BUCKET)
        )
        random_key = derive_keys(candidate_key, seed, "alternatives tie")
        score = -row_data.score if aggregates.lower_is_better else row_data.score
        return cls(
            job_index=row_data.job_index,
            candidate_index=row_data.candidate_index,
            candidate_key=candidate_key,
            split=_SPLIT_BY_BUCKET[bucket_index],
            tiebreak_key=hash_splitmix64(random_key ^ row_data.job_index.astype(np.uint64)),
            oriented_score=np.where(
                row_data.badge_index == NO_BADGE,
                np.nan,
                score if aggregates.dataset.ordered_by else row_data.badge_index,
            ),
            badge_index=row_data.badge_index,
            is_shortlisted=row_data.is_shortlisted,
            auxiliary_columns={
                name: scale_to_unit_range(values) if name.startswith("trait: ") else values
                for name, values in row_data.auxiliary_columns.items()
            },
        )

    def __len__(self) -> int:
        return len(self.job_index)

    @property
    def is_scored(self) -> BoolArray:
        return np.asarray(self.badge_index != NO_BADGE)

    @property
    def outcome(self) -> FloatArray:
        """NaN where it is unknown, and where the current model has no score to compare with."""
        return np.where(np.isnan(self.oriented_score), np.nan, self.auxiliary_columns["outcome"])

    @property
    def interview_score(self) -> FloatArray:
        """All NaN if the table has no such column."""
        return self.auxiliary_columns.get("interview_score", np.full(len(self), np.nan))

    @property
    def cluster_index(self) -> IntArray:
        """Each row's candidate, numbered in key order."""
        return np.unique(self.candidate_key, return_inverse=True)[1]

    @property
    def current_decisions(self) -> ModelDecisions:
        return ModelDecisions(self.oriented_score, self.badge_index, self.is_shortlisted)

    def count_candidates(self, is_included: BoolArray) -> int:
        return len(np.unique(self.candidate_key[is_included]))

    def take_rows(self, selector: slice | BoolArray | IntArray) -> Self:
        arrays = {
            field.name: getattr(self, field.name)[selector]
            for field in fields(self)
            if field.name != "auxiliary_columns"
        }
        auxiliary_columns = {name: values[selector] for name, values in self.auxiliary_columns.items()}
        return replace(self, **arrays, auxiliary_columns=auxiliary_columns)

    def move_to_training(self, is_moved: BoolArray) -> Self:
        """`is_moved` is by candidate."""
        return replace(self, split=np.where(is_moved[self.candidate_index], DataSplit.TRAINING, self.split))

    def sample_candidates(self, row_limit: int, seed: int) -> Self:
        """Return all rows of randomly drawn candidates. Only the last candidate can exceed `row_limit`."""
        if len(self) <= row_limit:
            return self
        random_keys = derive_keys(self.candidate_key, seed, "alternatives sample")
        return self.take_rows(random_keys <= np.partition(random_keys, row_limit - 1)[row_limit - 1])

    def assign_decisions(self, score: FloatArray) -> ModelDecisions:
        """Assign badges and shortlists by `score`, with the current badge counts and shortlist sizes.

        The same cutoffs apply to every group. A row that the current model did not score stays unscored.
        """
        score = np.where(self.is_scored, score, np.nan)
        ascending_order = np.lexsort((self.tiebreak_key, np.nan_to_num(score, nan=-np.inf)))
        badge_index = np.empty_like(self.badge_index)
        badge_index[ascending_order] = np.sort(self.badge_index)
        shortlist_sizes = np.bincount(self.job_index, self.is_shortlisted)
        ranks = self._rank_within_job(ascending_order[::-1])
        return ModelDecisions(score, badge_index, ranks < shortlist_sizes[self.job_index])

    def _rank_within_job(self, descending_order: IntArray) -> IntArray:
        """Return each row's zero-based rank in its job, given all row indices from best to worst."""
        job_order = descending_order[np.argsort(self.job_index[descending_order], kind="stable")]
        ranks = np.empty(len(self), np.int64)
        ranks[job_order] = np.arange(len(self)) - np.searchsorted(self.job_index, self.job_index)
        return ranks
