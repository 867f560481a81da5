"""Counts the rows of each group in each job, job category, month and week."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from audit.aggregation.counts import (
    BLANK_STRATUM,
    Strata,
    Stratification,
    StratificationScope,
    StratumCounts,
)
from audit.aggregation.job_batch import JobBatch
from audit.aggregation.models import Jobs
from audit.aggregation.rates import RATE_NAMES, Count
from audit.aggregation.row_table import RowTable
from audit.aggregation.stratum_entries import StratumEntries, concatenate_entries, count_entries
from audit.aggregation.stratum_members import StratumMemberCollector
from audit.aggregation.stratum_variance import StratumVarianceEstimator
from audit.arrays import (
    IntArray,
    add_weights,
    combine_indices,
    encode_integers,
    find_run_bounds,
)
from audit.config.settings import Settings
from audit.demographics.tables import Demographics, GroupAssignment
from audit.ingest.tables import Inputs

# The code of a month or week is its number since the year 1, which starts on a Monday, counted from 1.
_BLANK_DATE_CODE = 0
_DAY_ZERO = np.datetime64("0000-12-31")
_MICROSECONDS_PER_DAY = 86_400_000_000
# By scope: the first stratum, and the length of each.
_DATE_SCALES: dict[StratificationScope, tuple[np.datetime64, np.timedelta64]] = {
    "months": (np.datetime64("0001-01"), np.timedelta64(1, "M")),
    "weeks": (np.datetime64("0001-01-01"), np.timedelta64(7, "D")),
}


class StratumAggregator:
    """Builds each `Stratification` from batches of deduplicated rows.

    While rows are added, a stratum has a code: a job index, a category index or a date code.
    """

    def __init__(
        self,
        table: RowTable,
        inputs: Inputs,
        demographics: Demographics,
        cluster_index: IntArray | None,
        settings: Settings,
    ) -> None:
        """`table` must be empty, and keyed by "bucket"."""
        self._assignments, self._profiles = demographics.attributes, demographics.profiles
        self._settings = settings
        self._is_shared_pool = settings.pool == "candidates"
        self._job_count = inputs.job_count
        self._is_weighted = demographics.weights is not None
        # An id occurs once in a job, so only linked ids can make a job's rows dependent.
        self._has_job_clusters = cluster_index is not None
        self._category_names, self._category_index_by_job = encode_categories(inputs.job_categories)
        self._variance_estimator = StratumVarianceEstimator(table, demographics, cluster_index, settings)
        self._member_collector = StratumMemberCollector()
        self._chunks: dict[StratificationScope, list[StratumEntries]] = {}
        self._lock = threading.Lock()
        # Indexed by [Count below FIRST_BADGE, job].
        self.job_totals = np.zeros((Count.FIRST_BADGE, inputs.job_count), np.int64)

    def add_batch(self, batch: JobBatch) -> None:
        """Count the ranked `batch`. This method can run on several threads."""
        count_scope = partial(
            count_entries, batch, profile_count=self._profiles.profile_count, settings=self._settings
        )
        job_entries, job_entry_index = count_scope(None)
        entry_bounds = find_run_bounds(job_entries.segment_index)
        self.job_totals[:, batch.job_indices] = np.add.reduceat(
            job_entries.counts[: Count.FIRST_BADGE], entry_bounds[:-1], axis=1
        )
        # By scope: the entries, and each row's index into them.
        scopes: dict[StratificationScope, tuple[StratumEntries, IntArray]] = {}
        if self._category_names:
            category_codes = self._category_index_by_job[batch.job_indices]
            scopes["job_categories"] = replace(job_entries, segment_codes=category_codes), job_entry_index
        if "scored_at" in batch.columns:
            scopes |= {scope: count_scope(codes) for scope, codes in self._encode_dates(batch).items()}
        if self._job_count > 1:
            scopes["jobs"] = job_entries, job_entry_index
        clustered_codes = {
            scope: entries.codes.astype(np.int32).take(entry_index)
            for scope, (entries, entry_index) in scopes.items()
            if self._is_clustered(scope)
        }
        with self._lock:
            if clustered_codes:
                self._variance_estimator.add_rows(batch["candidate"], batch["outcome_code"], clustered_codes)
            self._member_collector.add_rows(batch["candidate"], scopes)
            for scope, (entries, _) in scopes.items():
                self._chunks.setdefault(scope, []).append(entries)

    def _is_clustered(self, scope: StratificationScope) -> bool:
        """Whether a cluster can have several rows in one stratum. The people of weighted rows cannot."""
        return not self._is_weighted and (scope != "jobs" or self._has_job_clusters)

    def _encode_dates(self, batch: JobBatch) -> dict[StratificationScope, IntArray]:
        times = batch["scored_at"]
        if self._is_shared_pool:
            # The missing rows have no date, so a job has the date of its latest row.
            times = np.repeat(np.maximum.reduceat(times, batch.job_bounds[:-1]), batch.job_sizes)
        # Converting dates is slow, so only the distinct days are converted. Day 0 is a blank.
        days, day_index = encode_integers(
            np.maximum(times // _MICROSECONDS_PER_DAY - _DAY_ZERO.astype(int), 0)
        )
        dates = _DAY_ZERO + days.astype("timedelta64[D]")
        return {
            scope: np.where(
                days == 0, _BLANK_DATE_CODE, (dates.astype(first.dtype) - first) // step + 1
            ).take(day_index)
            for scope, (first, step) in _DATE_SCALES.items()
        }

    def build_stratifications(self, jobs: Jobs, job_order: IntArray) -> tuple[Stratification, ...]:
        """Return the stratifications with two or more strata. `job_order` lists the job indices by id."""
        job_positions = np.argsort(job_order)
        stratifications = []
        for scope in ("jobs", "job_categories", *_DATE_SCALES):
            if scope not in self._chunks:
                continue
            entries = concatenate_entries(self._chunks.pop(scope))
            stratum_codes, _ = encode_integers(entries.segment_codes)
            if len(stratum_codes) > 1:
                index_by_code = np.zeros(stratum_codes.max() + 1, int)
                index_by_code[stratum_codes] = (
                    job_positions[stratum_codes] if scope == "jobs" else np.arange(len(stratum_codes))
                )
                stratifications.append(
                    Stratification(
                        scope,
                        self._get_names(scope, stratum_codes, jobs),
                        self._build_counts(scope, entries, index_by_code, job_positions),
                        self._member_collector.build_members(scope, index_by_code),
                    )
                )
        return tuple(stratifications)

    def _get_names(self, scope: StratificationScope, stratum_codes: IntArray, jobs: Jobs) -> Sequence[str]:
        if scope in _DATE_SCALES:
            first, step = _DATE_SCALES[scope]
            return [
                BLANK_STRATUM if code == _BLANK_DATE_CODE else str(first + (code - 1) * step)
                for code in stratum_codes.tolist()
            ]
        return jobs.job if scope == "jobs" else self._category_names

    def _build_counts(
        self,
        scope: StratificationScope,
        entries: StratumEntries,
        index_by_code: IntArray,
        job_positions: IntArray,
    ) -> dict[str, StratumCounts]:
        # Segments are renumbered in the order of stratum and job.
        segment_keys, segment_index = encode_integers(
            combine_indices(
                index_by_code[entries.segment_codes], job_positions[entries.segment_jobs], self._job_count
            )
        )
        stratum_index, job_index = np.divmod(segment_keys, self._job_count)
        segment_index = segment_index[entries.segment_index]
        profile_index = self._profiles.profile_index[entries.candidate_index]
        spans_jobs, moments = scope != "jobs", None
        if self._is_clustered(scope):
            moments = self._variance_estimator.sum_moments(scope, index_by_code, np.bincount(stratum_index))
        counts = {}
        for attribute, assignment in self._assignments.items():
            group_index = (self._profiles.group_slots[attribute] - 1).take(profile_index)
            segment_cells = _sum_cells(
                Strata(segment_index, group_index, entries.counts), len(assignment.groups)
            )
            if self._is_shared_pool:
                segment_cells = _fill_pools(segment_cells, len(segment_keys), assignment)
            job_cells = replace(segment_cells, stratum_index=stratum_index[segment_cells.stratum_index])
            cells = _sum_cells(job_cells, len(assignment.groups), np.int64) if spans_jobs else job_cells
            statistics = (
                moments[attribute].compute_cell_statistics(cells)
                if moments
                else (cells.counts[Count.POOL], dict.fromkeys(RATE_NAMES, np.ones(len(cells.group_index))))
            )
            counts[attribute] = StratumCounts(
                cells,
                *statistics,
                *(
                    (job_cells, job_index[segment_cells.stratum_index])
                    if spans_jobs and self._job_count > 1
                    else (None, None)
                ),
            )
        return counts


def _sum_cells(entries: Strata, group_count: int, dtype: type[np.signedinteger] = np.int32) -> Strata:
    """Add up the `entries` that have the same stratum and group, omitting the unknown group."""
    keys, cell_index = encode_integers(
        combine_indices(entries.stratum_index, entries.group_index + 1, group_count + 1)
    )
    counts = np.zeros((len(entries.counts), len(keys)), dtype)
    for totals, values in zip(counts, entries.counts, strict=True):
        add_weights(totals, cell_index, values)
    stratum_index, group_slots = np.divmod(keys, group_count + 1)
    known_index = np.flatnonzero(group_slots)
    return Strata(
        stratum_index[known_index],
        (group_slots[known_index] - 1).astype(np.int16),
        counts.take(known_index, axis=1),
    )


def _fill_pools(cells: Strata, stratum_count: int, assignment: GroupAssignment) -> Strata:
    """Return a cell for every stratum and group, whose pool is the whole group."""
    group_count = len(assignment.groups)
    stratum_index, group_index = np.indices((stratum_count, group_count)).reshape(2, -1)
    counts = np.zeros((len(cells.counts), len(group_index)), np.int32)
    counts[:, combine_indices(cells.stratum_index, cells.group_index, group_count)] = cells.counts
    counts[Count.POOL] = assignment.candidate_counts[group_index]
    return Strata(stratum_index, group_index.astype(np.int16), counts)


def encode_categories(job_categories: pa.Array | None) -> tuple[tuple[str, ...], IntArray]:
    """Return the sorted category names, and each job's index into them.

    If all jobs have the same category, there is nothing to stratify by, and no names are returned.
    """
    values = [] if job_categories is None else [name or BLANK_STRATUM for name in job_categories.to_pylist()]
    index_by_name = {name: index for index, name in enumerate(sorted(set(values)))}
    indices = np.array([index_by_name[value] for value in values], np.int32)
    return tuple(index_by_name) if len(index_by_name) > 1 else (), indices
