"""Ranks rows within their jobs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray

# Maps row indices to tie-breaking keys.
type TieKeyFunction = Callable[[IntArray], KeyArray]

UNRANKED = -np.inf
_SIGN_BIT = np.iinfo(np.int64).min


def encode_ordinals(values: FloatArray) -> NDArray[np.int64]:
    """Map floats to integers with the same order. Close values share their leading bits.

    The result may be a view of `values`.
    """
    bits = values.view(np.int64)
    if bits.min(initial=0) >= 0:
        return bits
    return np.subtract(_SIGN_BIT, bits, out=bits.copy(), where=bits < 0)


def decode_ordinals(ordinals: NDArray[np.int64]) -> FloatArray:
    """Invert `encode_ordinals`."""
    return encode_ordinals(ordinals.view(np.float64)).view(np.float64)


def order_within_jobs(
    score_ordinals: NDArray[np.int64], job_bounds: IntArray, top_k: int, compute_tie_keys: TieKeyFunction
) -> IntArray:
    """Return the indices that sort each job's rows by descending score, then descending tie key.

    Job i is the rows `job_bounds[i]:job_bounds[i + 1]`. Beyond `top_k`, the order is exact only to the
    integer percentile of its job, because breaking every tie would be slow.
    """
    job_sizes = np.diff(job_bounds)

    def requires_exact_order(starts: IntArray, stops: IntArray) -> BoolArray:
        job_index = np.searchsorted(job_bounds, stops) - 1
        start_rank, stop_rank = starts - job_bounds[job_index], stops - job_bounds[job_index]
        sizes = job_sizes[job_index]
        return np.asarray((start_rank < top_k) | (100 * start_rank // sizes != 100 * stop_rank // sizes))

    return _sort_segments(
        np.repeat(np.arange(len(job_sizes), dtype=np.uint64), job_sizes),
        (score_ordinals ^ ~_SIGN_BIT).view(np.uint64),
        lambda row_index: ~compute_tie_keys(row_index),
        requires_exact_order,
    )


def compute_row_positions(job_bounds: IntArray) -> NDArray[np.int32]:
    """Return each row's zero-based position in its job."""
    positions = np.arange(job_bounds[-1], dtype=np.int32)
    positions -= np.repeat(job_bounds[:-1].astype(np.int32), np.diff(job_bounds))
    return positions


def compute_rank_fractions(rank: IntArray, job_sizes: IntArray, top_k: int) -> FloatArray:
    """Return each rank over its job's size, to the precision that `order_within_jobs` guarantees."""
    sizes = np.repeat(job_sizes.astype(float), job_sizes)
    fractions: FloatArray = 100.0 * rank
    fractions /= sizes
    np.floor(fractions, out=fractions)
    fractions *= 0.01
    np.divide(rank.clip(max=top_k), sizes, out=sizes)
    return np.maximum(fractions, sizes, out=fractions)


def _sort_segments(
    segment_index: KeyArray,
    keys: KeyArray,
    compute_tie_keys: TieKeyFunction | None,
    requires_exact_order: Callable[[IntArray, IntArray], BoolArray] | None = None,
) -> IntArray:
    """Return the indices that sort by (`segment_index`, `keys`, tie key), faster than `np.lexsort`.

    `segment_index` must be non-decreasing, and is overwritten. The segment index, the key's leading bits
    and the row index are packed into one integer and sorted. Runs that remain tied are sorted recursively,
    by the key's remaining bits and then by tie key. `requires_exact_order`, if given, selects those runs
    from their start and stop indices.
    """
    row_count = len(segment_index)
    segment_bits, row_bits = int(segment_index[-1]).bit_length(), row_count.bit_length()
    key_bits = 64 - segment_bits - row_bits
    packed = segment_index
    packed <<= key_bits
    packed |= keys >> (64 - key_bits)
    packed <<= row_bits
    packed |= np.arange(row_count, dtype=np.uint64)
    packed.sort()
    is_tied_with_previous = np.zeros(row_count + 1, bool)
    np.less(packed[1:] ^ packed[:-1], 1 << row_bits, out=is_tied_with_previous[1:-1])
    packed &= (1 << row_bits) - 1
    order = packed.view(np.int64)

    run_edges = np.flatnonzero(is_tied_with_previous[1:] != is_tied_with_previous[:-1])
    starts, stops = run_edges[::2], run_edges[1::2] + 1
    if requires_exact_order:
        is_required = requires_exact_order(starts, stops)
        starts, stops = starts[is_required], stops[is_required]
    if not len(starts):
        return order
    run_lengths = stops - starts
    tied_index = np.repeat(stops - run_lengths.cumsum(), run_lengths) + np.arange(run_lengths.sum())
    row_index = order[tied_index]
    run_index = np.repeat(np.arange(len(starts), dtype=np.uint64), run_lengths)
    remaining_keys: KeyArray = keys[row_index] << np.uint64(key_bits)
    if ((run_index[1:] == run_index[:-1]) & (remaining_keys[1:] != remaining_keys[:-1])).any():
        compute_subset_keys = compute_tie_keys and (lambda index: compute_tie_keys(row_index[index]))
        order[tied_index] = row_index[_sort_segments(run_index, remaining_keys, compute_subset_keys)]
    elif compute_tie_keys:
        order[tied_index] = row_index[_sort_segments(run_index, compute_tie_keys(row_index), None)]
    return order
