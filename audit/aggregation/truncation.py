"""Detects a table that omits low-ranked rows, which shows parity for any model if it is read as complete."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.aggregation.counts import JobScoreRanges
from audit.aggregation.job_batch import JobBatch
from audit.arrays import FloatArray, IntArray, sum_weights
from audit.config.settings import Settings
from audit.formatting import format_count
from audit.ingest.tables import NO_BADGE, Inputs

POOL_HELP = """Set 'pool' to specify which rows the table contains:
  pool = "scored"      every candidate who was considered for each job
  pool = "candidates"  only the top rows, and every candidate was scored for every job
  pool = "unknown"     only some rows; the verdict cannot then be a pass"""

MIN_LIMITED_JOBS = 3
# Smaller sizes are naturally frequent, so only an exact upper limit is evidence for them.
MIN_APPROXIMATE_LIMIT = 5
# The significance levels of `_compute_excess_p_value`. Most row limits are multiples of 5.
ROUND_LIMIT_ALPHA = 0.05
OTHER_LIMIT_ALPHA = 0.005
# With fewer rows of the next badge, the worst badge can be absent by chance.
MIN_NEXT_BADGE_ROWS = 30
MAX_MISSING_RANK_SHARE = 0.1


@dataclass(frozen=True)
class JobSizes:
    """What the row limit tests use. The arrays are by job, except `raw_sizes`."""

    sizes: IntArray
    raw_sizes: Sequence[IntArray]  # before `window` and deduplication, and before `filter` too
    worst_scores: FloatArray  # the lowest oriented score
    worst_score_counts: IntArray  # the rows that have it
    candidate_count: int  # the largest possible size


class TruncationCheck:
    """Accumulates per-job statistics over batches of deduplicated rows."""

    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        self._inputs, self._settings = inputs, settings
        self._worst_scores, self._best_scores = np.zeros((2, inputs.job_count))
        self._worst_score_counts = np.zeros(inputs.job_count, np.int64)
        self._first_ranks, self._last_ranks = np.zeros((2, inputs.job_count))
        self._badge_counts = np.zeros(len(settings.badges) + 1, np.int64)  # NO_BADGE first

    def add_batch(self, batch: JobBatch, oriented_score: FloatArray) -> None:
        job_indices, starts, sizes = batch.job_indices, batch.job_bounds[:-1], batch.job_sizes
        self._worst_scores[job_indices] = worst_scores = np.minimum.reduceat(oriented_score, starts)
        self._best_scores[job_indices] = np.maximum.reduceat(oriented_score, starts)
        is_worst = oriented_score == np.repeat(worst_scores, sizes)
        worst_counts = is_worst if batch.weights is None else is_worst * batch.weights
        self._worst_score_counts[job_indices] = np.add.reduceat(worst_counts, starts, dtype=np.int64)
        self._badge_counts += [
            sum_weights(batch["badge"] == badge_index, batch.weights)
            for badge_index in range(NO_BADGE, len(self._settings.badges))
        ]
        ranks = batch["score"] if self._inputs.ordered_by == "rank" else batch.columns.get("tie_rank")
        if ranks is not None:
            self._first_ranks[job_indices] = np.fmin.reduceat(ranks, starts)
            # The highest rank is skipped, because it may be a sentinel such as 999.
            is_lower = ranks < np.repeat(np.fmax.reduceat(ranks, starts), sizes)
            self._last_ranks[job_indices] = np.maximum.reduceat(np.where(is_lower, ranks, 0), starts) + 1

    def detect_truncation(self, job_sizes: IntArray, scored_candidate_count: int) -> str | None:
        """Return an error message if `pool` is unset and the table appears to omit rows."""
        inputs = self._inputs
        if self._settings.pool is not None:
            return None
        if evidence := self._find_missing_ranks():
            return f"{inputs.records[0].name} is missing rows: {evidence}. {POOL_HELP}"
        evidence = self._find_missing_badge()
        if not evidence and (inputs.job_ids is not None or inputs.ordered_by):
            # The same candidates may top every job, so many listed candidates with no row count too.
            has_unscored = 10 * inputs.unscored_candidate_count > scored_candidate_count
            jobs = JobSizes(
                job_sizes,
                (inputs.raw_job_sizes, inputs.unfiltered_job_sizes),
                self._worst_scores,
                self._worst_score_counts,
                scored_candidate_count + has_unscored * inputs.unscored_candidate_count,
            )
            evidence = find_row_limit(jobs, self._settings.top_k)
        return evidence and f"{inputs.records[0].name} looks cut to its top rows: {evidence}. {POOL_HELP}"

    def build_score_ranges(self, job_sizes: IntArray, job_order: IntArray) -> JobScoreRanges | None:
        """Return the input of the weaker tests, which prevent a pass instead of stopping the audit."""
        if self._settings.pool is not None or self._inputs.ordered_by != "score":
            return None
        sizes = job_sizes, self._inputs.unfiltered_job_sizes
        columns = *sizes, self._worst_scores, self._worst_score_counts, self._best_scores
        return JobScoreRanges(*(column[job_order] for column in columns))  # type: ignore[arg-type]

    def _find_missing_ranks(self) -> str | None:
        # If ranks run across jobs, only one job starts at 1.
        restart_count = np.count_nonzero(self._first_ranks <= 1)
        is_ranked_by_job = self._inputs.job_count == 1 or restart_count > max(1, self._inputs.job_count / 4)
        ranked_count = self._last_ranks.sum()
        row_count = self._inputs.raw_job_sizes[: self._inputs.job_count].sum()
        if is_ranked_by_job and row_count < (1 - MAX_MISSING_RANK_SHARE) * ranked_count:
            actual = f"{row_count:,} that match 'filter'" if self._settings.filter else f"{row_count:,}"
            return f"its rank column implies at least {ranked_count:,.0f} rows, but it has {actual}"
        return None

    def _find_missing_badge(self) -> str | None:
        unscored_count, worst_count, *other_counts = self._badge_counts.tolist()
        # Some systems leave the badge blank instead of giving the worst one.
        if worst_count or 10 * unscored_count > sum(other_counts):
            return None
        # If all rows have one badge, no rate differs, and the verdict cannot be a pass.
        if not MIN_NEXT_BADGE_ROWS <= next(filter(None, other_counts), 0) < self._badge_counts.sum():
            return None
        return f"no row has the worst of 'badges', {self._settings.badges[0]}"


def find_row_limit(jobs: JobSizes, top_k: int) -> str | None:
    """Describe the evidence for a per-job row limit, or return None if the sizes can be natural."""
    # An export that retains ties exceeds its limit, but only with rows that have the job's worst score.
    tie_limit = int((jobs.sizes - jobs.worst_score_counts).max()) + 1
    is_top_k_with_ties = tie_limit <= top_k <= jobs.sizes.min() and jobs.sizes.max() <= 1.1 * top_k
    # `filter`, `window` and deduplication can hide a limit or reveal one.
    for sizes in (jobs.sizes.clip(max=top_k) if is_top_k_with_ties else jobs.sizes, *jobs.raw_sizes):
        if evidence := _find_shared_size(sizes, jobs.candidate_count, top_k):
            return evidence

    # A complete job can have any number of rows with the worst score of the whole table.
    sizes = jobs.sizes[(jobs.worst_scores > jobs.worst_scores.min()) | (jobs.sizes <= tie_limit)]
    sizes = sizes.clip(max=tie_limit)
    if (
        tie_limit > 1
        and _compute_excess_p_value(sizes, tie_limit, tie_limit, jobs.candidate_count) <= OTHER_LIMIT_ALPHA
    ):
        return (
            f"{np.count_nonzero(sizes == tie_limit):,} jobs end at row {tie_limit:,}, apart from tied scores"
        )
    return None


def _find_shared_size(sizes: IntArray, candidate_count: int, top_k: int) -> str | None:
    distinct_sizes, job_counts = np.unique(sizes, return_counts=True)
    max_size, modal_size = int(distinct_sizes[-1]), int(distinct_sizes[job_counts.argmax()])
    if max_size >= candidate_count and job_counts[-1] > 1:
        return None
    if max_size == top_k and 4 * top_k * job_counts[-1] >= sizes.sum():
        return f"its largest job has as many rows as top_k, {top_k:,}"
    alpha = ROUND_LIMIT_ALPHA if max_size % 5 == 0 else OTHER_LIMIT_ALPHA
    is_constant = job_counts[-1] == len(sizes) >= MIN_LIMITED_JOBS
    if is_constant or _compute_excess_p_value(sizes, max_size, max_size, candidate_count) <= alpha:
        return f"{job_counts[-1]:,} jobs have exactly {format_count(max_size, 'row')} and none has more"
    # Some jobs may be exempt from the limit.
    if (
        2 * job_counts.max() > len(sizes)
        and modal_size >= MIN_APPROXIMATE_LIMIT
        and _compute_excess_p_value(sizes, modal_size, modal_size, candidate_count) <= OTHER_LIMIT_ALPHA
    ):
        return f"{job_counts.max():,} of its {len(sizes):,} jobs have exactly {modal_size:,} rows"
    # Rows removed after the limit was applied leave sizes that vary less than chance would make them.
    width = math.isqrt(max_size)
    min_size = max_size - width
    near_count = np.count_nonzero(sizes >= min_size)
    if (
        min_size >= MIN_APPROXIMATE_LIMIT
        and near_count >= 0.85 * np.count_nonzero(sizes >= min_size - width)
        and _compute_excess_p_value(sizes, min_size, max_size, candidate_count) <= OTHER_LIMIT_ALPHA / 10
    ):
        return f"{near_count:,} jobs have {min_size:,} to {max_size:,} rows and none has more"
    return None


def _compute_excess_p_value(sizes: IntArray, min_size: int, max_size: int, candidate_count: int) -> float:
    """Test whether more jobs have a size from `min_size` to `max_size` than the smaller sizes explain.

    In a complete table, candidates apply independently, so sizes vary at least as a binomial does. The null
    distribution is the binomial that is centered on the range, given a size near it and at most `max_size`.
    """
    excess_count = np.count_nonzero((sizes >= min_size) & (sizes <= max_size))
    if excess_count < MIN_LIMITED_JOBS or max_size >= candidate_count:
        return 1.0
    # Narrow neighborhoods suit many jobs, whose frequency falls with size. Wide ones suit few jobs.
    widths = np.ceil(math.sqrt(max_size) * np.array([0.25, 1, 3])).astype(int)
    lower_bounds = np.maximum(min_size - widths, 1)
    job_counts = np.array(
        [np.count_nonzero((sizes >= bound) & (sizes <= max_size)) for bound in lower_bounds]
    )
    probability = (min_size + max_size) / 2 / candidate_count
    upper, inner, *outer = special.bdtr(
        [max_size, min_size - 1, *(lower_bounds - 1)], candidate_count, probability
    )
    null_shares = (upper - inner) / (upper - np.array(outer))
    # One job defines the range, so it is not evidence.
    return float(special.bdtrc(excess_count - 2, job_counts - 1, null_shares).min())
