"""Ranks the people of weighted rows within their jobs, without a row for each person."""

import numpy as np

from audit.aggregation.job_batch import JobBatch
from audit.arrays import FloatArray, IntArray, KeyArray
from audit.stats.sampling import draw_people


def split_at_cutoffs(
    batch: JobBatch,
    oriented_score: FloatArray,
    cutoff_ranks: IntArray,
    tie_keys: KeyArray,
) -> JobBatch:
    """Split the rows of `batch` so that the people of each row are on one side of every cutoff.

    `cutoff_ranks` has the shape (jobs, cutoffs). A tie that spans a cutoff is divided at random. In the
    result, a row's people have zero-based ranks from the column "rank" up to, but excluding, "stop_rank".
    """
    sort_columns = [batch["job"], -oriented_score]
    if "tie_rank" in batch.columns:
        sort_columns.append(np.fmin(batch["tie_rank"], np.inf))
    order = np.lexsort(sort_columns[::-1])
    weights = batch["weight"][order]
    # A position counts the people of all the jobs in `batch`. A tie is a run of rows that sort as equal.
    row_positions = np.r_[0, weights.cumsum()]
    job_positions = row_positions[batch.job_bounds]
    is_new_tie = np.any([column[order][1:] != column[order][:-1] for column in sort_columns], axis=0)
    tie_bounds = np.flatnonzero(np.r_[True, is_new_tie, True])
    capped_ranks: IntArray = np.minimum(cutoff_ranks, batch.job_weights[:, None])
    cutoff_positions = job_positions[:-1, None] + capped_ranks
    # An interval is the part of a tie between two cutoffs.
    interval_positions = np.union1d(row_positions[tie_bounds], cutoff_positions)
    interval_bounds = interval_positions.searchsorted(row_positions[tie_bounds])
    is_divided = np.diff(interval_bounds) > 1

    # Each chunk's three rows are the index into `order`, the interval index and the weight.
    tie_sizes = np.diff(tie_bounds)
    whole_rows = np.array([np.arange(len(order)), np.repeat(interval_bounds[:-1], tie_sizes), weights])
    chunks = [whole_rows[:, np.repeat(~is_divided, tie_sizes)]]
    tie_keys, interval_sizes = tie_keys[order], np.diff(interval_positions)
    for tie_index in np.flatnonzero(is_divided):
        rows, intervals = (
            slice(*bounds[tie_index : tie_index + 2]) for bounds in (tie_bounds, interval_bounds)
        )
        counts = draw_people(weights[rows], tie_keys[rows], interval_sizes[intervals])
        cells = np.nonzero(counts)
        chunks.append(np.array([rows.start + cells[1], intervals.start + cells[0], counts[cells]]))
    parts = np.hstack(chunks)
    row_index, interval_index, weights = parts[:, np.argsort(parts[1], kind="stable")]
    job_offsets = np.repeat(job_positions[:-1], batch.job_sizes)[row_index]
    columns = {
        "weight": weights,
        "rank": interval_positions[interval_index] - job_offsets,
        "stop_rank": interval_positions[interval_index + 1] - job_offsets,
    }
    return JobBatch(batch.take_rows(order[row_index]).columns | columns)
