"""The count tables that aggregation produces. Every later stage is a function of these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from audit.aggregation.models import DatasetSummary, Jobs
from audit.aggregation.rates import Count, RateName
from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray, encode_columns
from audit.demographics.tables import GroupAssignment
from audit.ingest.models import RowReconciliation
from audit.stats.clustering import sum_cluster_moments

type StratificationScope = Literal["jobs", "job_categories", "months", "weeks"]
# `dataclass` evaluates an annotation, which would trigger the lazy import. An alias is not evaluated.
type SparseTable = sparse.csr_array

# The name of the stratum of the rows that have no category, or no date.
BLANK_STRATUM = "(blank)"
# The row of `Strata.counts` that counts the rows in their job's top TOP_RANK_PERCENT. It is never published.
TOP_RANK_INDEX = int(Count.FIRST_BADGE)
TOP_RANK_PERCENT = 25
_BLOCK_COLUMNS = 1 << 14


@dataclass(frozen=True)
class Strata:
    """A sparse table with one column per non-empty (stratum, known group) cell."""

    stratum_index: IntArray  # index into `Stratification.names`
    group_index: IntArray
    counts: IntArray  # indexed by [Count below FIRST_BADGE or TOP_RANK_INDEX, cell]
    _cell_indices: dict[int, IntArray] = field(default_factory=dict, init=False, compare=False)

    def find_cells(self, group_index: int) -> IntArray:
        """Return the indices of one group's cells. They are cached, because each comparison needs them."""
        if group_index not in self._cell_indices:
            self._cell_indices[group_index] = np.flatnonzero(self.group_index == group_index)
        return self._cell_indices[group_index]


@dataclass(frozen=True)
class StratumCounts:
    """One attribute's counts in one stratification."""

    cells: Strata  # sorted by stratum, then group
    candidate_counts: IntArray  # the distinct candidates in each cell
    # By cell. Pooled over the groups of a stratum that have MIN_GROUP_SIZE candidates.
    design_effects: dict[RateName, FloatArray]
    # `cells` split by job, sorted by stratum, job and group. None for the scope "jobs", and with one job.
    job_cells: Strata | None
    job_index: IntArray | None  # the job of each entry of `job_cells`, as an index into `Aggregates.jobs`


@dataclass(frozen=True)
class StratumMembers:
    """Who is in each stratum. The arrays are indexed by row, in the same order for all scopes."""

    candidate_index: IntArray
    stratum_index: IntArray


@dataclass(frozen=True)
class Stratification:
    """A division of the rows into strata."""

    scope: StratificationScope
    names: Sequence[str]  # sorted; a month is "2026-03", and a week is the date of its Monday
    by_attribute: dict[str, StratumCounts]
    members: StratumMembers | None  # None for weeks, which are not published


@dataclass(frozen=True)
class CategoryApplications:
    """Row counts by [job category, candidate] as Local Law 144 defines them."""

    names: Sequence[str]  # as in the stratification "job_categories"
    applications: SparseTable
    positives: SparseTable


@dataclass(frozen=True)
class ApplicationCounts:
    """Row counts per candidate as Local Law 144 defines them, ignoring `top_k` and `pool`."""

    by_badge: IntArray  # shape (badges, candidates)
    with_score: IntArray
    above_median: IntArray
    median: float | None
    by_category: CategoryApplications | None  # None without badges, or with under two job categories


@dataclass(frozen=True)
class RowLevelData:
    """Every deduplicated row with its auxiliary columns, sorted by job, then candidate key."""

    job_index: IntArray  # index into `Aggregates.jobs`
    candidate_index: IntArray
    cluster_index: IntArray  # the unit of variance estimates; equal for the linked candidates of one person
    score: FloatArray  # the input score or rank; NaN when blank
    badge_index: IntArray
    is_shortlisted: BoolArray
    auxiliary_columns: dict[str, FloatArray]  # keyed like `Settings.auxiliary_columns`
    levels: dict[str, tuple[str, ...]]  # of the categorical auxiliary columns


@dataclass(frozen=True)
class ScoreBins:
    """An ascending histogram of the oriented score: the score, negated if lower is better."""

    lower_bounds: FloatArray  # inclusive lower bound of each bin
    upper_bounds: FloatArray  # inclusive upper bound
    counts: dict[str, IntArray]  # by attribute; shape (groups, bins)
    totals: IntArray  # by bin, with the candidates in no group


@dataclass(frozen=True)
class CutoffCounts:
    """The number of rows that each per-job cutoff selects, strictest cutoff first."""

    cutoffs: tuple[int, ...]
    by_group: dict[str, IntArray]  # by attribute; shape (groups, cutoffs)
    unknown_counts: dict[str, IntArray]  # by attribute; the same for the candidates in no group
    by_sampled_cluster: IntArray  # shape (`RankCounts.variance_subsample`, cutoffs)
    sampled_pool_sizes: IntArray  # by sampled cluster

    def compute_moments(self, is_member: BoolArray) -> FloatArray:
        """Return the cluster moments, of shape (5, cutoffs), of the clusters that `is_member` selects.

        `is_member` has one entry per element of `RankCounts.variance_subsample`.
        """
        return sum_cluster_moments(
            self.by_sampled_cluster[is_member], self.sampled_pool_sizes[is_member, None]
        )

    def select_cutoffs(self, cutoff_indices: list[int]) -> CutoffCounts:
        return CutoffCounts(
            tuple(self.cutoffs[cutoff_index] for cutoff_index in cutoff_indices),
            {attribute: counts[:, cutoff_indices] for attribute, counts in self.by_group.items()},
            {attribute: counts[cutoff_indices] for attribute, counts in self.unknown_counts.items()},
            self.by_sampled_cluster[:, cutoff_indices],
            self.sampled_pool_sizes,
        )


@dataclass(frozen=True)
class RankCounts:
    """Score and rank distributions by group, for every attribute except the intersection."""

    scores: ScoreBins
    top_percent: CutoffCounts  # cutoffs are percentages of each job's rows
    top_k: CutoffCounts  # cutoffs are row counts per job; the last is `Settings.top_k`
    exposure: dict[str, IntArray]  # by attribute: each group's shortlisted rows, discounted by rank
    variance_subsample: IntArray  # one candidate index for each cluster used to estimate design effects


@dataclass(frozen=True)
class JobScoreRanges:
    """The extremes of each job's oriented scores. The arrays are in the order of `Aggregates.jobs`."""

    sizes: IntArray
    unfiltered_sizes: IntArray  # before `filter` and `window`
    worst_scores: FloatArray  # -inf if a row has no score
    worst_score_counts: IntArray
    best_scores: FloatArray


@dataclass(frozen=True)
class ListedCandidates:
    """Everyone in the candidates table, with their self-reported groups."""

    attributes: dict[str, GroupAssignment]
    has_score_row: BoolArray


@dataclass(frozen=True)
class Aggregates:
    """All the aggregation output for one tenant."""

    dataset: DatasetSummary
    ledger: RowReconciliation
    jobs: Jobs  # sorted by id
    by_candidate: IntArray  # indexed by [Count, candidate]; its type may be too narrow for arithmetic
    candidate_keys: KeyArray  # independent of input order
    cluster_index: IntArray | None  # by candidate, dense from 0; None if each id is its own cluster
    weights: IntArray | None  # as in `Demographics`; a candidate's counts are the totals of its people
    stratifications: tuple[Stratification, ...]  # those that divide the rows and can be published
    weeks: Stratification | None  # tested, but never published
    by_job: dict[str, Strata]  # by attribute; empty if there is one job
    # Indexed by [Count, job], with Unknown included. None if all jobs have the same pool.
    job_totals: IntArray | None
    # By each badge between the lowest positive one and the best: each candidate's rows at or above it.
    middle_badge_counts: dict[int, IntArray]
    superseded_counts: dict[RateName, IntArray]  # as in `Deduplicator`
    listed_candidates: ListedCandidates | None  # None unless `Inputs.listed_candidates` is set
    application_counts: ApplicationCounts | None
    rank_counts: RankCounts | None  # None without a score or rank column
    job_score_ranges: JobScoreRanges | None  # None without a score column, or if `pool` is set
    row_data: RowLevelData | None  # None without auxiliary columns or `should_retain_rows`
    lower_is_better: bool
    # True if pool is "candidates" and no candidates table lists those who are on no shortlist.
    is_pool_incomplete: bool
    is_pool_declared: bool  # whether `pool` is set
    filtered_columns: frozenset[str]  # as in `Inputs`
    has_partial_jobs: bool  # as in `Inputs`
    input_shortlist_counts: IntArray | None  # as in `JobAggregator`

    @cached_property
    def distinct_counts(self) -> tuple[IntArray, IntArray]:
        """The distinct columns of `by_candidate`, and each candidate's index into them."""
        return encode_columns(self.by_candidate)


def encode_outcomes(badge_index: IntArray, is_shortlisted: BoolArray) -> NDArray[np.int8]:
    """Pack each row's `badge_index` (or NO_BADGE) and `is_shortlisted` flag into one outcome code."""
    return ((badge_index + 1) * 2 + is_shortlisted).astype(np.int8)


def count_outcome_codes(badge_count: int) -> int:
    """Return the number of distinct codes that `encode_outcomes` can produce."""
    return (badge_count + 1) * 2


def convert_outcome_counts(table: IntArray, badge_count: int, first_positive_index: int) -> IntArray:
    """Return `sum_outcome_counts` of the first rows of `table`, as a view of it. It needs rows for both."""
    row_count = Count.FIRST_BADGE + badge_count
    for start in range(0, table.shape[1], _BLOCK_COLUMNS):
        block = table[:, start : start + _BLOCK_COLUMNS]
        block[:row_count] = sum_outcome_counts(
            block[: count_outcome_codes(badge_count)], first_positive_index
        )
    return table[:row_count]


def sum_outcome_counts(outcome_counts: IntArray, first_positive_index: int) -> IntArray:
    """Convert a table indexed by [outcome code, column] to one indexed by [Count, column].

    `first_positive_index` is the index of the lowest positive badge.
    """
    scored = outcome_counts[2:]
    shortlisted = scored[1::2]
    counts = np.empty((Count.FIRST_BADGE + len(shortlisted), outcome_counts.shape[1]), outcome_counts.dtype)
    addends_by_count = {
        Count.POOL: outcome_counts,
        Count.NOT_SCORED: outcome_counts[:2],
        Count.SHORTLISTED: shortlisted,
        Count.SHORTLISTED_POSITIVE: shortlisted[first_positive_index:],
        Count.POSITIVE: scored[2 * first_positive_index :],
        Count.TOP_BADGE: scored[-2:],
    }
    for count_index, addends in addends_by_count.items():
        addends.sum(axis=0, out=counts[count_index])
    counts[Count.FIRST_BADGE :] = shortlisted
    return counts
