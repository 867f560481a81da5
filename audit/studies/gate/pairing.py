"""Joins the rows of the two versions on job and candidate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.aggregation.ranking import UNRANKED, compute_row_positions, encode_ordinals, order_within_jobs
from audit.arrays import BoolArray, IntArray, KeyArray, NumericArray, find_run_bounds
from audit.errors import AuditError
from audit.formatting import format_count
from audit.ingest.tables import NO_BADGE
from audit.stats.hashing import combine_hashes, derive_keys
from audit.studies.clusters import find_representatives

# If each table has this share of rows that the other lacks, they differ in their ids or in their people.
MAX_MISMATCH_SHARE = 0.05
NO_RANK = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Decisions:
    """One version's output for each paired row. A row that its table lacks is unscored."""

    badge_index: IntArray
    is_scored: BoolArray
    rank: IntArray | None  # zero-based among the job's paired rows, or NO_RANK; None without scores or ranks


@dataclass(frozen=True)
class PairedRows:
    """The rows of the comparison, sorted by job, then candidate key. Indices are the baseline's."""

    job_index: IntArray
    candidate_index: IntArray
    cluster_index: IntArray  # the rank of the lowest key among the person's candidate ids
    cluster_candidates: IntArray  # by `cluster_index`: the candidate with that key
    baseline: Decisions
    challenger: Decisions
    missing_row_count: int  # the baseline's rows that the challenger lacks
    extra_row_count: int  # the challenger's rows that are not compared


def join_rows(baseline: Aggregates, challenger: Aggregates, seed: int) -> PairedRows:
    """Pair the baseline's rows, or the rows of both versions if each table holds only its top rows."""
    candidate_order = np.argsort(baseline.candidate_keys)
    baseline_keys, challenger_keys = (
        _encode_rows(version, baseline, candidate_order) for version in (baseline, challenger)
    )
    is_whole_pool = baseline.dataset.pool == "scored"
    row_keys = baseline_keys
    if not is_whole_pool:
        row_keys = np.union1d(baseline_keys, challenger_keys[challenger_keys >= 0]).astype(np.int64)
    baseline_index, challenger_index = (
        _find_rows(keys, row_keys) for keys in (baseline_keys, challenger_keys)
    )
    missing_row_count = int(np.count_nonzero(challenger_index < 0))
    extra_row_count = len(challenger_keys) - (len(row_keys) - missing_row_count)
    if min(missing_row_count, extra_row_count) > MAX_MISMATCH_SHARE * len(challenger_keys):
        raise AuditError(_format_mismatch_error(baseline, challenger, missing_row_count, extra_row_count))

    job_index, key_rank = (part.astype(np.int32) for part in np.divmod(row_keys, len(candidate_order)))
    if not is_whole_pool:
        # A version may omit any row that is not among its best, but not a whole job.
        has_rows = np.bincount(job_index[challenger_index >= 0], minlength=baseline.dataset.jobs) > 0
        missing_row_count = int(np.count_nonzero(~has_rows[job_index]))
    candidate_index = candidate_order.astype(np.int32)[key_rank]
    tie_keys = derive_keys(baseline.candidate_keys, seed, "gate tie")
    key_ranks = np.empty(len(candidate_order), np.int32)
    key_ranks[candidate_order] = np.arange(len(candidate_order))
    return PairedRows(
        job_index,
        candidate_index,
        key_ranks[find_representatives(baseline)][candidate_index],
        candidate_order,
        _build_decisions(baseline, baseline_index, job_index, candidate_index, tie_keys),
        _build_decisions(challenger, challenger_index, job_index, candidate_index, tie_keys),
        missing_row_count,
        extra_row_count,
    )


def _get_rows(version: Aggregates) -> RowLevelData:
    assert version.row_data is not None
    return version.row_data


def _encode_rows(version: Aggregates, baseline: Aggregates, candidate_order: IntArray) -> IntArray:
    """Return a key for each row of `version`, or -1 if the baseline lacks its job or candidate."""
    rows = _get_rows(version)
    job_index = pd.Index(baseline.jobs.job or [""]).get_indexer(version.jobs.job or [""])[rows.job_index]
    sorted_keys = pd.Index(baseline.candidate_keys[candidate_order])
    key_rank = sorted_keys.get_indexer(version.candidate_keys)[rows.candidate_index]
    keys: IntArray = job_index * len(candidate_order) + key_rank
    keys[(job_index < 0) | (key_rank < 0)] = -1
    return keys


def _find_rows(keys: IntArray, row_keys: IntArray) -> IntArray:
    """Return the index in `keys` of each of the sorted `row_keys`, or -1."""
    positions = np.minimum(np.searchsorted(row_keys, keys), len(row_keys) - 1)
    matched_index = np.flatnonzero(row_keys[positions] == keys)
    row_index = np.full(len(row_keys), -1, np.int32)
    row_index[positions[matched_index]] = matched_index
    return row_index


def _build_decisions(
    version: Aggregates,
    row_index: IntArray,
    job_index: IntArray,
    candidate_index: IntArray,
    tie_keys: KeyArray,
) -> Decisions:
    """`row_index` locates each paired row in `version`. `tie_keys` is by candidate."""
    rows = _get_rows(version)

    def take_rows(values: NumericArray, default: float) -> NumericArray:
        return np.where(row_index < 0, default, values[row_index])

    badge_index = take_rows(rows.badge_index, NO_BADGE)
    if not version.dataset.ordered_by:
        return Decisions(badge_index, badge_index != NO_BADGE, None)

    def compute_tie_keys(index: IntArray) -> KeyArray:
        # The leading bit keeps the audit's choice among the rows that tie at the end of a shortlist.
        keys = combine_hashes(tie_keys[candidate_index[index]], [job_index[index]])
        return keys >> np.uint64(1) | rows.is_shortlisted[row_index[index]].astype(np.uint64) << np.uint64(63)

    score = np.fmax(take_rows(-rows.score if version.lower_is_better else rows.score, UNRANKED), UNRANKED)
    job_bounds, is_ranked = find_run_bounds(job_index), score > UNRANKED
    order = order_within_jobs(encode_ordinals(score), job_bounds, version.dataset.top_k, compute_tie_keys)
    rank = np.empty(len(order), np.int32)
    rank[order] = compute_row_positions(job_bounds)
    return Decisions(badge_index, is_ranked | (badge_index != NO_BADGE), np.where(is_ranked, rank, NO_RANK))


def _format_mismatch_error(
    baseline: Aggregates, challenger: Aggregates, missing_row_count: int, extra_row_count: int
) -> str:
    has_same_jobs = set(baseline.jobs.job) == set(challenger.jobs.job)
    column_names = "candidate_id" if has_same_jobs else "job_id and candidate_id"
    hint = "" if baseline.dataset.pool == "scored" else " List everyone in 'candidates', with that 'pool'."
    return (
        f"challenger: it lacks {format_count(missing_row_count, 'row')} of the baseline, and has "
        f"{format_count(extra_row_count, 'row')} that the baseline lacks. Both versions must score the same "
        f"people for the same jobs, with the same format of {column_names}: 007 does not match 7.{hint}"
    )
