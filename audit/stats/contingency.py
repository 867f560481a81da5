"""Counts and numbers the combinations of index arrays, which can have an entry for each row of the input."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.arrays import (
    IntArray,
    add_weights,
    combine_indices,
    encode_integers,
    sum_weights_by_index,
    take_weights,
)

# Entries processed at a time, so that the temporary arrays stay in the CPU cache.
CHUNK_SIZE = 1 << 16


@dataclass(frozen=True)
class PairCounts:
    """The non-zero cells of the contingency table of two index arrays, in row-major order."""

    first: IntArray
    second: IntArray
    counts: IntArray
    shape: tuple[int, int]


def count_pairs(
    first: IntArray, second: IntArray, shape: tuple[int, int], weights: IntArray | None = None
) -> PairCounts:
    counts: IntArray
    if _is_sparse(shape, len(first)):
        keys, pair_index = encode_integers(combine_indices(first, second, shape[1]))
        counts = sum_weights_by_index(pair_index, weights)
    else:
        counts = np.zeros(shape[0] * shape[1], np.int64)
        for chunk, keys in _iter_keys(first, second, shape):
            add_weights(counts, keys, take_weights(weights, chunk))
        keys = np.flatnonzero(counts)
        counts = counts[keys]
    first_values = keys // shape[1]
    return PairCounts(first_values, keys - first_values * shape[1], counts, shape)


def map_pairs(first: IntArray, second: IntArray, pairs: PairCounts, values: IntArray) -> IntArray:
    """Return the value of each element's pair. `values` is indexed like `pairs`."""
    if _is_sparse(pairs.shape, len(first)):
        return values[encode_integers(combine_indices(first, second, pairs.shape[1]))[1]]
    lookup, result = np.empty(pairs.shape, values.dtype), np.empty(len(first), values.dtype)
    lookup[pairs.first, pairs.second] = values
    for chunk, keys in _iter_keys(first, second, pairs.shape):
        result[chunk] = lookup.take(keys)
    return result


def take_chunks(values: IntArray, index: IntArray) -> IntArray:
    """Return `values[index]`, several times faster if `index` has a narrow type."""
    result = np.empty(len(index), values.dtype)
    for start in range(0, len(index), CHUNK_SIZE):
        values.take(index[start : start + CHUNK_SIZE], out=result[start : start + CHUNK_SIZE], mode="clip")
    return result


def _is_sparse(shape: tuple[int, int], element_count: int) -> bool:
    return shape[0] * shape[1] > 4 * element_count


def _iter_keys(first: IntArray, second: IntArray, shape: tuple[int, int]) -> Iterator[tuple[slice, IntArray]]:
    for start in range(0, len(first), CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        yield chunk, combine_indices(first[chunk], second[chunk], shape[1])


def encode_tuples(*columns: IntArray) -> tuple[IntArray, IntArray]:
    """Number the distinct tuples in sorted order. Return each element's number and an element of each."""
    numbers: IntArray = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        keys, numbers = encode_integers(combine_indices(numbers, column, int(column.max(initial=0)) + 1))
    element_index = np.empty(len(keys), np.intp)
    element_index[numbers] = np.arange(len(numbers))
    return numbers, element_index
