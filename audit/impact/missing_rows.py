"""Signs that a table omits its low scores, which makes any gap look smaller.

They are weaker than those in `aggregation/truncation.py`, so they prevent a pass without stopping the audit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.aggregation.counts import Aggregates, JobScoreRanges, ScoreBins
from audit.arrays import FloatArray, IntArray
from audit.constants import INTERSECTION

# The density at an end of the range is abrupt if the outer 2.5% of the rows span under this share of the
# width of the outer 10%. It is 0.25 for a flat density, 0.5 for a linear one and 0.7 for a normal tail.
EDGE_SHARES = np.array([0.025, 0.1])
MAX_ABRUPT_WIDTH_RATIO = 0.35
MIN_ROWS = 500
# A rating scale with fewer values often ends abruptly.
MIN_DISTINCT_SCORES = 12
# The bounds that score scales have, and how near a floor must be to one, as a share of the median's distance.
SCALE_BOUNDS = np.array([0, 1, -1, -10, -100])
BOUND_TOLERANCE = 0.1

ROW_LIMIT_MULTIPLE = 25
# A job at a row limit is suspect if this share of the other rows is below its worst score.
MIN_LOWER_SHARE = 0.15

# The columns that define an attribute's groups, unless only the column of its own name does.
GROUP_COLUMNS = {"race": ["race", "hispanic"], INTERSECTION: ["gender", "race", "hispanic"]}
OUTCOME_COLUMNS = ("score", "rank", "badge", "stage", "outcome", "interview_score")


@dataclass(frozen=True)
class OmissionSigns:
    # Whether the scores end abruptly at a value that is no bound of a scale.
    has_score_floor: bool = False
    # Whether they end abruptly at the top too, as scores that are uniform on any range do.
    has_score_ceiling: bool = False
    limited_jobs: tuple[str, ...] = ()  # the jobs that appear to be cut at a row limit
    has_group_filter: bool = False  # whether `filter` removed rows by their group
    has_outcome_filter: bool = False  # the same by their score or by what followed from it, with `pool` unset


NO_OMISSION_SIGNS = OmissionSigns()


def find_omission_signs(attribute: str, aggregates: Aggregates) -> OmissionSigns:
    columns = aggregates.filtered_columns
    return replace(
        _find_score_signs(aggregates),
        has_group_filter=not columns.isdisjoint(GROUP_COLUMNS.get(attribute, [attribute])),
        has_outcome_filter=not (aggregates.is_pool_declared or columns.isdisjoint(OUTCOME_COLUMNS)),
    )


def _find_score_signs(aggregates: Aggregates) -> OmissionSigns:
    ranges, rank_counts = aggregates.job_score_ranges, aggregates.rank_counts
    if ranges is None or rank_counts is None or not (bins := rank_counts.scores).totals.any():
        return NO_OMISSION_SIGNS
    job_ids = aggregates.jobs.job
    job_indices = {
        *_find_limited_jobs(ranges.sizes, ranges, bins),
        *_find_limited_jobs(ranges.unfiltered_sizes, ranges, bins),
    }
    limited_jobs = tuple(job_ids[index] for index in sorted(job_indices))
    if bins.totals.sum() < MIN_ROWS or len(bins.totals) < MIN_DISTINCT_SCORES:
        return OmissionSigns(limited_jobs=limited_jobs)
    scores, counts = bins.lower_bounds, bins.totals
    return OmissionSigns(
        _is_abrupt(scores, counts) and not _is_at_scale_bound(scores, counts),
        _is_abrupt(-scores[::-1], counts[::-1]),
        limited_jobs,
    )


def _compute_quantiles(scores: FloatArray, counts: IntArray, shares: FloatArray) -> FloatArray:
    quantiles: FloatArray = scores[np.searchsorted(counts.cumsum(), shares * counts.sum())]
    return quantiles


def _is_abrupt(scores: FloatArray, counts: IntArray) -> bool:
    """Whether the histogram of the ascending `scores` starts at a high density."""
    outer_width, inner_width = _compute_quantiles(scores, counts, EDGE_SHARES) - scores[0]
    return bool(outer_width <= MAX_ABRUPT_WIDTH_RATIO * inner_width)


def _is_at_scale_bound(scores: FloatArray, counts: IntArray) -> bool:
    # Clipping leaves a spike at the lowest score, and filtering does not.
    if counts[0] > max(0.01 * counts.sum(), 2 * counts[1:4].max()):
        return True
    (median,) = _compute_quantiles(scores, counts, np.array([0.5]))
    # 1 bounds only a scale such as 1 to 100. Other scores may have been cut there.
    bounds = SCALE_BOUNDS[(SCALE_BOUNDS != 1) | (scores[-1] > 4.5)]
    return bool(np.abs(scores[0] - bounds).min() <= BOUND_TOLERANCE * (median - scores[0]))


def _find_limited_jobs(sizes: IntArray, ranges: JobScoreRanges, bins: ScoreBins) -> Iterator[int]:
    """Yield the largest jobs if their size is round, apart from ties, and they lack the low scores."""
    # An export that retains ties exceeds its limit, but only with rows that have the job's worst score.
    min_limit = int((sizes - ranges.worst_score_counts).max()) + 1
    limit = -(-min_limit // ROW_LIMIT_MULTIPLE) * ROW_LIMIT_MULTIPLE
    is_at_limit = sizes >= limit
    is_other = ~is_at_limit & np.isfinite(ranges.worst_scores)
    if not is_other.any():
        return
    job_indices = np.flatnonzero(is_at_limit)
    worst_scores = ranges.worst_scores[job_indices]
    lower_counts = np.r_[0, bins.totals.cumsum()][np.searchsorted(bins.upper_bounds, worst_scores)]
    # In an easier job, the best score rises as much as the worst.
    floor_rises = worst_scores - ranges.worst_scores[is_other].min()
    ceiling_rises = ranges.best_scores[job_indices] - ranges.best_scores[is_other].max()
    lacks_low_scores = lower_counts >= MIN_LOWER_SHARE * ranges.sizes[is_other].sum()
    yield from job_indices[lacks_low_scores & (floor_rises > 2 * ceiling_rises)]
