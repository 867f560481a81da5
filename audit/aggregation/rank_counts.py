"""Accumulates the distribution of within-job ranks by group, for the cutoff study."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from audit.aggregation.counts import TOP_RANK_PERCENT, CutoffCounts, RankCounts
from audit.aggregation.histogram import ScoreHistogram
from audit.aggregation.job_batch import JobBatch
from audit.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    KeyArray,
    add_weights,
    combine_indices,
    sum_weights_by_index,
    take_weights,
)
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.tables import Demographics
from audit.stats.hashing import derive_keys

TOP_PERCENT_CUTOFFS = (1, 2, *range(5, 100, 5))
TOP_K_CUTOFFS = (10, 25, 100)
# The exposure of rank 0. Fixed-point weights make the sums independent of row order.
EXPOSURE_SCALE = 1 << 20
# Beyond this rank, a sum of exposures is computed as an integral.
MAX_TABULATED_RANK = 1 << 16
# The expected size of the variance subsample per group. It bounds memory use.
SUBSAMPLE_SIZE_PER_GROUP = 2000
# The maximum number of rows counted at once, because one job can have millions.
BLOCK_ROWS = 1 << 19


class RankAggregator:
    """Builds `RankCounts` from batches of ranked rows.

    Rows are counted by unit. The units are the profiles, then the clusters of the variance subsample, whose
    rows count under the cluster instead. In a table by cutoff, a row counts under the strictest cutoff that
    selects it, and the last column is for unselected rows.
    """

    def __init__(
        self,
        demographics: Demographics,
        candidate_keys: KeyArray,
        cluster_index: IntArray | None,
        has_clusters: bool,
        job_keys: KeyArray,
        settings: Settings,
    ) -> None:
        """`has_clusters` is whether a cluster can have two rows. `cluster_index` is as in `Aggregates`."""
        self._profiles = profiles = demographics.profiles
        self._slot_counts = {
            attribute: len(assignment.groups) + 1
            for attribute, assignment in demographics.attributes.items()
            if attribute != INTERSECTION
        }
        self._subsample: IntArray = np.zeros(0, np.intp)
        if has_clusters:
            self._subsample = self._draw_subsample(candidate_keys, cluster_index, settings.seed)
        self._unit_profiles = np.r_[
            np.arange(profiles.profile_count), profiles.profile_index[self._subsample]
        ]
        unit_count = len(self._unit_profiles)
        self._unit_index = profiles.profile_index.astype(np.min_scalar_type(-unit_count))
        self._unit_index[self._subsample] = np.arange(profiles.profile_count, unit_count)
        if cluster_index is not None:
            units_by_cluster = np.zeros_like(self._unit_index)
            np.maximum.at(units_by_cluster, cluster_index, self._unit_index)
            self._unit_index = units_by_cluster[cluster_index]
        # Percentages are rounded to rows stochastically: a fixed direction would favor some job sizes.
        self._rounding_offsets = ((derive_keys(job_keys, settings.seed, "budget") >> 48) + 0.5) / (1 << 16)

        self._top_k_cutoffs = (
            *(cutoff for cutoff in TOP_K_CUTOFFS if cutoff < settings.top_k),
            settings.top_k,
        )
        self._top_percent_counts = np.zeros((unit_count, len(TOP_PERCENT_CUTOFFS) + 1), np.int64)
        self._top_k_counts = np.zeros((unit_count, len(self._top_k_cutoffs) + 1), np.int64)
        self._exposure = np.zeros(unit_count, np.int64)
        self._histogram = ScoreHistogram(profiles, self._slot_counts)

    def _draw_subsample(
        self, candidate_keys: KeyArray, cluster_index: IntArray | None, seed: int
    ) -> IntArray:
        """Return one candidate of each cluster in the union of a Bernoulli sample from each group."""
        is_representative = np.ones(len(candidate_keys), bool)
        if cluster_index is not None:
            min_keys = np.full(len(candidate_keys), np.iinfo(np.uint64).max, np.uint64)
            np.minimum.at(min_keys, cluster_index, candidate_keys)
            is_representative = candidate_keys == min_keys[cluster_index]
        profiles = self._profiles
        profile_sizes = np.bincount(
            profiles.profile_index[is_representative], minlength=profiles.profile_count
        )
        thresholds = np.zeros(profiles.profile_count, np.int64)
        for attribute in self._slot_counts:
            group_slots = profiles.group_slots[attribute]
            group_sizes = sum_weights_by_index(group_slots, profile_sizes)[group_slots]
            thresholds = np.maximum(
                thresholds, (group_slots > 0) * (SUBSAMPLE_SIZE_PER_GROUP << 32) // group_sizes
            )
        random_keys = derive_keys(candidate_keys, seed, "watch")
        random_keys >>= 32
        index = np.flatnonzero(random_keys < int(thresholds.max(initial=0)))
        is_sampled = random_keys[index].view(np.int64) < thresholds[profiles.profile_index[index]]
        return index[is_sampled & is_representative[index]]

    def compute_cutoff_ranks(self, batch: JobBatch) -> IntArray:
        """Return the number of people that each cutoff selects, with the shape (jobs, cutoffs)."""
        shares: FloatArray = np.outer(batch.job_weights, TOP_PERCENT_CUTOFFS) / 100
        offsets: FloatArray = self._rounding_offsets[batch.job_indices, None]
        percent_ranks = np.ceil(shares - offsets).astype(np.int64)
        return np.hstack([percent_ranks, np.tile(self._top_k_cutoffs, (len(shares), 1))])

    def add_batch(
        self, batch: JobBatch, score_ordinals: NDArray[np.int64], is_ranked: BoolArray
    ) -> BoolArray:
        """Count the rows, and return the mask of those in their job's top TOP_RANK_PERCENT.

        The arrays have one entry per row. A weighted `batch` must come from `split_at_cutoffs`.
        """
        rank = batch["rank"]
        cutoff_index = self._find_percent_cutoffs(batch)
        for start in range(0, len(rank), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            rows = block if is_ranked[block].all() else start + np.flatnonzero(is_ranked[block])
            self._histogram.add_scores(
                score_ordinals[rows], batch["profile"][rows], take_weights(batch.weights, rows)
            )
            self._add_block(
                self._unit_index.take(batch["candidate"][rows]),
                rank[rows],
                cutoff_index[rows],
                take_weights(batch.weights, rows),
                take_weights(batch.columns.get("stop_rank"), rows),
            )
        return np.asarray(is_ranked & (cutoff_index <= TOP_PERCENT_CUTOFFS.index(TOP_RANK_PERCENT)))

    def _find_percent_cutoffs(self, batch: JobBatch) -> NDArray[np.int8]:
        """Return the index of the strictest of TOP_PERCENT_CUTOFFS that selects each row."""
        cutoff_count, person_counts = len(TOP_PERCENT_CUTOFFS), batch.job_weights
        job_offsets = person_counts.cumsum() - person_counts
        stop_ranks = np.column_stack([self.compute_cutoff_ranks(batch)[:, :cutoff_count], person_counts])
        stops = (job_offsets[:, None] + stop_ranks).ravel()
        if batch.weights is not None:
            stops = (job_offsets[batch.job_positions] + batch["rank"]).searchsorted(stops)
        cutoff_index = np.tile(np.arange(cutoff_count + 1, dtype=np.int8), len(person_counts))
        return np.repeat(cutoff_index, np.diff(stops, prepend=0))

    def _add_block(
        self,
        unit_index: IntArray,
        rank: IntArray,
        percent_cutoff_index: IntArray,
        weights: IntArray | None,
        stop_rank: IntArray | None,
    ) -> None:
        _add_cutoff_counts(self._top_percent_counts, unit_index, percent_cutoff_index, weights)
        shortlist_index = np.flatnonzero(rank < self._top_k_cutoffs[-1])
        unit_index, rank = unit_index[shortlist_index], rank[shortlist_index]
        weights = take_weights(weights, shortlist_index)
        top_k_cutoff_index = np.searchsorted(self._top_k_cutoffs, rank, "right")
        _add_cutoff_counts(self._top_k_counts, unit_index, top_k_cutoff_index, weights)
        if weights is None or stop_rank is None:
            row_exposure = _tabulate_exposure(int(rank.max(initial=0)) + 1)[rank]
        else:
            # Tied people share the exposure of their ranks equally.
            stop_rank = stop_rank[shortlist_index]
            start_sums, stop_sums = _sum_exposure(np.array([rank, stop_rank]))
            row_exposure = np.rint(weights / (stop_rank - rank) * (stop_sums - start_sums)).astype(np.int64)
        add_weights(self._exposure, unit_index, row_exposure)

    def build_counts(self, pool_sizes: IntArray) -> RankCounts:
        """`pool_sizes` is by candidate."""
        profile_count = self._profiles.profile_count
        sampled_index = np.flatnonzero(self._unit_index >= profile_count)
        sampled_pool_sizes = sum_weights_by_index(
            self._unit_index[sampled_index] - profile_count, pool_sizes[sampled_index]
        )

        def build_cutoff_counts(cutoffs: tuple[int, ...], table: IntArray) -> CutoffCounts:
            selected_counts = table[:, :-1].cumsum(axis=1)
            by_slot = self._sum_units(selected_counts)
            return CutoffCounts(
                cutoffs,
                {attribute: counts[1:] for attribute, counts in by_slot.items()},
                {attribute: counts[0] for attribute, counts in by_slot.items()},
                selected_counts[profile_count:],
                sampled_pool_sizes,
            )

        return RankCounts(
            scores=self._histogram.build_bins(),
            top_percent=build_cutoff_counts(TOP_PERCENT_CUTOFFS, self._top_percent_counts),
            top_k=build_cutoff_counts(self._top_k_cutoffs, self._top_k_counts),
            exposure={attribute: sums[1:] for attribute, sums in self._sum_units(self._exposure).items()},
            variance_subsample=self._subsample,
        )

    def _sum_units(self, table: IntArray) -> dict[str, IntArray]:
        """Sum the first axis of `table` from units to each attribute's group slots."""
        sums: dict[str, IntArray] = {}
        for attribute, slot_count in self._slot_counts.items():
            sums[attribute] = np.zeros((slot_count, *table.shape[1:]), np.int64)
            np.add.at(sums[attribute], self._profiles.group_slots[attribute][self._unit_profiles], table)
        return sums


def _add_cutoff_counts(
    table: IntArray, unit_index: IntArray, cutoff_index: IntArray, weights: IntArray | None
) -> None:
    add_weights(table, combine_indices(unit_index, cutoff_index, table.shape[1]), weights)


def _tabulate_exposure(rank_count: int) -> IntArray:
    return np.rint(EXPOSURE_SCALE / np.log2(np.arange(rank_count) + 2)).astype(np.int64)


def _sum_exposure(stop_rank: IntArray) -> FloatArray:
    """Return the total exposure of the ranks below each of `stop_rank`."""
    tabulated_rank = np.minimum(stop_rank, MAX_TABULATED_RANK)
    lower, upper = special.expi(np.log(np.array([tabulated_rank, stop_rank]) + 1.5))
    sums = np.r_[0, _tabulate_exposure(MAX_TABULATED_RANK).cumsum()]
    return np.asarray(sums[tabulated_rank] + EXPOSURE_SCALE * np.log(2) * (upper - lower))
