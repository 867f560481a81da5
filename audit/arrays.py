"""NumPy array types and small array operations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.signedinteger[Any]]
type KeyArray = NDArray[np.uint64]
type NumericArray = NDArray[Any]
type Columns = dict[str, NumericArray]  # of equal length

# Up to this many possible keys for each actual one, a lookup table is faster than a sort.
_MAX_DENSE_RATIO = 16
# The temporary arrays of a block fit in the CPU cache.
_BLOCK_SIZE = 1 << 16


def divide_or_default(numerator: NumericArray, denominator: NumericArray, default: float) -> NumericArray:
    """Divide elementwise, returning `default` where `denominator` is 0."""
    quotient = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), float(default))
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient


def sum_weights(is_selected: BoolArray, weights: IntArray | None) -> int:
    """Return the total of the selected `weights`. If `weights` is None, each is 1."""
    return int(np.count_nonzero(is_selected) if weights is None else weights[is_selected].sum())


def sum_weights_by_index(index: IntArray, weights: IntArray | None, min_length: int = 0) -> NDArray[np.int64]:
    """Return `np.bincount` as integers. If `weights` is None, each is 1."""
    return np.bincount(index, weights, min_length).astype(np.int64, copy=False)


def add_weights(totals: IntArray, index: IntArray, weights: IntArray | None) -> None:
    """Add `weights` to `totals`, in place, at the flat `index`. If `weights` is None, each is 1."""
    totals = totals.reshape(-1)
    if weights is None and len(totals) <= 2 * len(index):
        # `np.add.at` is no faster, and it holds the GIL. `bincount` copies its input to 64 bits.
        block_size = max(4 * _BLOCK_SIZE, 4 * len(totals))
        for start in range(0, len(index), block_size):
            totals += np.bincount(index[start : start + block_size], minlength=len(totals))
    else:
        # It is fast only if the types are equal.
        np.add.at(totals, index, totals.dtype.type(1) if weights is None else weights.astype(totals.dtype))


def take_weights(weights: IntArray | None, selector: slice | NumericArray) -> IntArray | None:
    return None if weights is None else weights[selector]


def find_run_bounds(values: NumericArray) -> IntArray:
    """Return the start index of each run of equal `values`, followed by `len(values)`."""
    starts = np.flatnonzero(values[1:] != values[:-1]) + 1
    return np.concatenate([[0], starts, [len(values)]]) if len(values) else np.zeros(1, np.int64)


def argsort_integers(keys: IntArray) -> IntArray:
    """Return `np.argsort(keys, stable=True)` for non-negative `keys`, several times faster."""
    index_bits = len(keys).bit_length()
    min_key = keys.min() if len(keys) else 0
    bit_count = int(keys.max(initial=0) - min_key).bit_length() + index_bits
    if bit_count > 64:
        return np.argsort(keys, stable=True)
    # Sorting 32 bits takes a third of the time.
    packed: NumericArray = (keys - min_key).astype(np.uint32 if bit_count <= 32 else np.uint64)
    packed <<= index_bits
    packed |= np.arange(len(keys), dtype=packed.dtype)
    packed.sort()
    packed &= (1 << index_bits) - 1
    return packed.astype(np.intp)


def encode_integers(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return `np.unique(keys, return_inverse=True)` for non-negative `keys`, several times faster."""
    key_count = int(keys.max(initial=0)) + 1
    if key_count > _MAX_DENSE_RATIO * len(keys):
        order = argsort_integers(keys)
        run_bounds = find_run_bounds(sorted_keys := keys.take(order))
        index = np.empty(len(keys), np.intp)
        index[order] = np.repeat(np.arange(len(run_bounds) - 1), np.diff(run_bounds))
        return sorted_keys[run_bounds[:-1]].astype(np.intp), index
    is_present = np.zeros(key_count, bool)
    is_present[keys] = True
    distinct_keys = np.flatnonzero(is_present)
    index_by_key = np.empty(key_count, np.intp)
    index_by_key[distinct_keys] = np.arange(len(distinct_keys))
    return distinct_keys, index_by_key.take(keys)


def encode_columns(table: IntArray) -> tuple[IntArray, IntArray]:
    """Return the sorted distinct columns of the non-negative `table`, and each column's index into them."""
    starts = range(0, max(table.shape[1], 1), _BLOCK_SIZE)
    blocks = [_encode_column_block(table[:, start : start + _BLOCK_SIZE]) for start in starts]
    distinct_columns, merged_index = _encode_column_block(np.hstack([columns for columns, _ in blocks]))
    mappings = np.split(merged_index, np.cumsum([columns.shape[1] for columns, _ in blocks[:-1]], dtype=int))
    indices = [mapping.take(index) for mapping, (_, index) in zip(mappings, blocks, strict=True)]
    return distinct_columns, np.concatenate(indices)


def _encode_column_block(table: IntArray) -> tuple[IntArray, IntArray]:
    keys: IntArray = np.zeros(table.shape[1], np.intp)
    key_count = 1
    for row in table:
        radix = int(row.max(initial=0)) + 1
        if key_count * radix >= 1 << 62:
            distinct_keys, keys = encode_integers(keys)
            key_count = len(distinct_keys)
        keys *= radix
        keys += row
        key_count *= radix
    distinct_keys, column_index = encode_integers(keys)
    representatives = np.empty(len(distinct_keys), np.intp)
    representatives[column_index] = np.arange(len(keys))
    return table[:, representatives], to_narrow_indices(column_index)


def combine_indices(major_index: IntArray, minor_index: IntArray | BoolArray, minor_count: int) -> IntArray:
    """Return the flat index of (`major_index`, `minor_index`) in a table with `minor_count` columns."""
    flat_index: IntArray = np.multiply(major_index, minor_count, dtype=np.intp)
    flat_index += minor_index
    return flat_index


def to_narrow_indices(indices: IntArray) -> IntArray:
    """Return a copy of the non-negative `indices` in the narrowest unsigned type that holds them."""
    return indices.astype(np.min_scalar_type(indices.max(initial=0)))
