"""The pass over all rows: deduplicate, rank, and count by candidate and by stratum."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from audit.aggregation.applications import ApplicationCounter, CategoryCounter
from audit.aggregation.badge_order import BadgeOrderCheck
from audit.aggregation.counts import count_outcome_codes, encode_outcomes
from audit.aggregation.deduplication import Deduplicator
from audit.aggregation.job_batch import JobBatch
from audit.aggregation.keys import hash_demographics, hash_row_contents
from audit.aggregation.rank_column import RankAgreementCheck, prefix_tie_keys
from audit.aggregation.rank_counts import RankAggregator
from audit.aggregation.ranking import (
    UNRANKED,
    compute_rank_fractions,
    compute_row_positions,
    encode_ordinals,
    order_within_jobs,
)
from audit.aggregation.rates import Count
from audit.aggregation.row_collector import RowCollector
from audit.aggregation.row_table import RowTable, sort_columns
from audit.aggregation.strata import StratumAggregator
from audit.aggregation.truncation import TruncationCheck
from audit.aggregation.weighted_ranking import split_at_cutoffs
from audit.arrays import (
    BoolArray,
    Columns,
    FloatArray,
    IntArray,
    KeyArray,
    add_weights,
    combine_indices,
    take_weights,
)
from audit.config.settings import Settings
from audit.demographics.tables import Demographics
from audit.ingest.tables import NO_BADGE, NO_TIME, Inputs
from audit.prefetch import map_in_threads
from audit.stats.hashing import derive_keys, hash_splitmix64

# For each table of deduplicated rows. Further rows are spilled to disk.
MAX_DERIVED_BYTES = 200 * 2**20
MIN_NARROWED_CANDIDATES = 1 << 18


class JobAggregator:
    """Accumulates counts over batches of complete jobs. Read its attributes after `aggregate_jobs`.

    Batches are processed on several threads, and each accumulator has its own lock.
    """

    def __init__(
        self,
        rows: RowTable,
        inputs: Inputs,
        demographics: Demographics,
        cluster_index: IntArray | None,
        settings: Settings,
        should_retain_rows: bool,
    ) -> None:
        self._rows, self._inputs, self._settings = rows, inputs, settings
        self._demographics = demographics
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._tables = ExitStack()
        self.lower_is_better = settings.is_lower_better(inputs.ordered_by)
        self.row_collector = RowCollector(inputs, settings, should_retain_rows)

        self._job_keys = inputs.job_keys
        # The id of a weighted row identifies no person.
        id_keys = inputs.candidate_keys if demographics.weights is None else None
        self.candidate_keys = self._hash_rows(demographics, cluster_index) if id_keys is None else id_keys
        has_clusters = cluster_index is not None or (id_keys is not None and inputs.job_count > 1)
        self.rank_aggregator = RankAggregator(
            demographics, self.candidate_keys, cluster_index, has_clusters, self._job_keys, settings
        )
        self.stratum_aggregator = StratumAggregator(
            self._create_table("bucket"), inputs, demographics, cluster_index, settings
        )
        job_categories = inputs.job_categories if settings.ll144 and inputs.has_badges else None
        self.application_counter = ApplicationCounter(
            self._create_table("job"), CategoryCounter(job_categories, settings.positive_badge_indices[0])
        )
        self.deduplicator = Deduplicator(inputs, demographics.candidate_count, settings)
        self.truncation_check = TruncationCheck(inputs, settings)
        self.badge_order_check = BadgeOrderCheck(inputs, settings)
        self.rank_agreement_check = RankAgreementCheck(settings.top_k)
        self.job_sizes = np.zeros(inputs.job_count, np.int64)
        # Indexed by [outcome code, candidate], with enough rows for `convert_outcome_counts`.
        row_count = max(count_outcome_codes(len(settings.badges)), Count.FIRST_BADGE + len(settings.badges))
        self.outcome_counts = np.zeros((row_count, demographics.candidate_count), self._select_count_type())
        self._rank_column = "score" if inputs.ordered_by == "rank" else "tie_rank"
        # By candidate, if the jobs are partial and the input has ranks: the rows with a rank up to `top_k`.
        self.input_shortlist_counts: IntArray | None = None
        if inputs.has_partial_jobs and "rank" in inputs.records[0].columns:
            self.input_shortlist_counts = np.zeros(demographics.candidate_count, np.int32)
        # The earliest and latest `scored_at` of each batch.
        self.time_bounds: list[int] = []

    def aggregate_jobs(self) -> None:
        for _ in map_in_threads(self._aggregate_batch, self._rows.iter_loaders()):
            pass

    def close(self) -> None:
        self._tables.close()

    def _select_count_type(self) -> np.dtype:
        """Return a type that holds any candidate's row count: the narrowest, if there are many."""
        candidate_count = self._demographics.candidate_count
        counts_are_rows = self._demographics.weights is None and self._settings.pool != "candidates"
        if not counts_are_rows or candidate_count < MIN_NARROWED_CANDIDATES:
            return np.dtype(np.int32)
        row_counts = np.zeros(candidate_count, np.int32)
        for candidate_index in self._rows.iter_column("candidate"):
            add_weights(row_counts, candidate_index, None)
        return np.min_scalar_type(-int(row_counts.max()) - 1)

    def _create_table(self, key_name: str) -> RowTable:
        return self._tables.enter_context(closing(RowTable(key_name, MAX_DERIVED_BYTES)))

    def _load_batch(self, load_rows: Callable[[], Columns]) -> JobBatch:
        batch = JobBatch(sort_columns(load_rows(), "job"))
        return self._add_weights(self.row_collector.add_auxiliary_columns(batch))

    def _add_weights(self, batch: JobBatch) -> JobBatch:
        """Return `batch` with a row for each part of a split candidate, and with the candidates' weights."""
        weights, input_index = self._demographics.weights, self._demographics.input_index
        if weights is None:
            return batch
        candidate_index = batch["candidate"]
        if input_index is not None:
            row_by_input = np.full(len(input_index), -1)
            row_by_input[candidate_index] = np.arange(len(batch))
            row_index = row_by_input[input_index]
            candidate_index = np.argsort(row_index)[np.count_nonzero(row_index < 0) :].astype(np.int32)
            batch = batch.take_rows(row_index[candidate_index])
        return batch.with_columns(candidate=candidate_index, weight=weights[candidate_index])

    def _orient_scores(self, batch: JobBatch) -> FloatArray:
        return np.fmax(-batch["score"] if self.lower_is_better else batch["score"], UNRANKED)

    def _hash_rows(self, demographics: Demographics, cluster_index: IntArray | None) -> KeyArray:
        """Return the candidate keys of an input without ids, in which each row is a candidate."""
        keys = hash_demographics(demographics)
        if cluster_index is not None:
            # The index of a cluster with one candidate depends on row order.
            cluster_index = np.where(np.bincount(cluster_index)[cluster_index] > 1, cluster_index, -1)
        for batch in map(self._load_batch, self._rows.iter_loaders()):
            candidate_index = batch["candidate"]
            names = (*self._inputs.auxiliary_columns, "scored_at", "tie_rank", "weight")
            order_columns = [batch[name] for name in names if name in batch.columns]
            keys[candidate_index] = hash_row_contents(
                keys[candidate_index],
                self._job_keys[batch["job"]],
                self._orient_scores(batch),
                batch["badge"],
                order_columns if cluster_index is None else [*order_columns, cluster_index[candidate_index]],
            )
        return keys

    def _aggregate_batch(self, load_rows: Callable[[], Columns]) -> None:
        batch = self.deduplicator.drop_duplicates(self._load_batch(load_rows))
        del batch.columns["record"]  # Only the message about a conflict needs it.
        self.job_sizes[batch.job_indices] = batch.job_weights
        if self._inputs.ordered_by:
            batch = self._sort_by_rank(batch)
        batch = batch.with_columns(profile=self._demographics.profiles.profile_index.take(batch["candidate"]))
        badge_index, oriented_score = batch["badge"], self._orient_scores(batch)
        with self._locks["truncation"]:
            self.truncation_check.add_batch(batch, oriented_score)
        if self._inputs.ordered_by:
            is_shortlisted, is_top_ranked = self._count_ranks(batch, oriented_score)
        else:
            is_shortlisted, is_top_ranked = badge_index != NO_BADGE, np.zeros(len(batch), bool)
        if not self._inputs.has_badges:
            # A ranked row is scored but never positive, as is a row with the worst badge.
            badge_index = np.where(oriented_score > UNRANKED, 0, NO_BADGE)
        batch = batch.with_columns(
            outcome_code=encode_outcomes(badge_index, is_shortlisted), is_top_ranked=is_top_ranked
        )
        cell_index = combine_indices(batch["outcome_code"], batch["candidate"], self.outcome_counts.shape[1])
        with self._locks["outcomes"]:
            add_weights(self.outcome_counts, cell_index, batch.weights)
            if self.input_shortlist_counts is not None:
                is_top = batch[self._rank_column] <= self._settings.top_k
                add_weights(
                    self.input_shortlist_counts,
                    batch["candidate"][is_top],
                    take_weights(batch.weights, is_top),
                )
        self.stratum_aggregator.add_batch(batch)
        if "scored_at" in batch.columns and len(times := batch["scored_at"][batch["scored_at"] != NO_TIME]):
            self.time_bounds.extend([int(times.min()), int(times.max())])
        self.row_collector.collect_batch(batch, is_shortlisted)
        if self._settings.ll144:
            with self._locks["applications"]:
                self.application_counter.add_batch(batch)

    def _sort_by_rank(self, batch: JobBatch) -> JobBatch:
        """Return `batch` with each job's best row first, and with the column "rank"."""
        oriented_score = self._orient_scores(batch)
        if batch.weights is not None:
            cutoff_ranks = self.rank_aggregator.compute_cutoff_ranks(batch)
            tie_keys = self._compute_tie_keys(batch, np.arange(len(batch)))
            return split_at_cutoffs(batch, oriented_score, cutoff_ranks, tie_keys)
        compute_tie_keys = partial(self._compute_tie_keys, batch)
        order = order_within_jobs(
            encode_ordinals(oriented_score), batch.job_bounds, self._settings.top_k, compute_tie_keys
        )
        columns = {name: batch[name].take(order) for name in batch.columns.keys() - {"job"}}
        return batch.with_columns(**columns, rank=compute_row_positions(batch.job_bounds))

    def _count_ranks(self, batch: JobBatch, oriented_score: FloatArray) -> tuple[BoolArray, BoolArray]:
        """Count and check the ranks of `batch`. Return the shortlist and top rank masks."""
        top_k, rank, is_ranked = self._settings.top_k, batch["rank"], oriented_score > UNRANKED
        if batch.weights is None:
            rank_fraction = compute_rank_fractions(rank, batch.job_sizes, top_k)
        else:
            rank_fraction = (rank + batch["stop_rank"] - 1) / np.repeat(
                2 * batch.job_weights, batch.job_sizes
            )
        if "tie_rank" in batch.columns:
            with self._locks["rank agreement"]:
                self.rank_agreement_check.add_batch(batch)
        with self._locks["ranks"]:
            is_top_ranked = self.rank_aggregator.add_batch(batch, encode_ordinals(oriented_score), is_ranked)
        with self._locks["badge order"]:
            self.badge_order_check.add_batch(batch, rank_fraction, is_ranked)
        return np.asarray(is_ranked & (rank < top_k)), is_top_ranked

    def _compute_tie_keys(self, batch: JobBatch, row_index: IntArray) -> KeyArray:
        keys = derive_keys(self.candidate_keys[batch["candidate"][row_index]], self._settings.seed, "tie")
        keys = hash_splitmix64(keys, self._job_keys[batch["job"][row_index]])
        return prefix_tie_keys(batch["tie_rank"][row_index], keys) if "tie_rank" in batch.columns else keys
