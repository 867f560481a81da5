"""The array operations, against the slower NumPy functions that they replace."""

import numpy as np
import pytest

from audit.arrays import add_weights, argsort_integers, encode_columns, encode_integers


@pytest.mark.parametrize("length", [0, 1, 1000])
@pytest.mark.parametrize("low, high", [(0, 5), (2**30, 2**30 + 50), (0, 2**40), (0, 2**62)])
def test_integer_operations_match_numpy_at_every_key_width(length, low, high):
    keys = np.random.default_rng(length).integers(low, high, length).repeat(2)
    assert np.array_equal(argsort_integers(keys), np.argsort(keys, stable=True))
    for actual, expected in zip(encode_integers(keys), np.unique(keys, return_inverse=True), strict=True):
        assert np.array_equal(actual, expected)


@pytest.mark.parametrize("column_count", [1, 300, 150_000])
def test_encoded_columns_equal_the_unique_columns(column_count):
    table = np.random.default_rng(column_count).integers(0, [[3], [2], [40]], (3, column_count))
    distinct_columns, column_index = encode_columns(table)
    assert list(map(tuple, distinct_columns.T)) == sorted(set(zip(*table.tolist(), strict=True)))
    assert np.array_equal(distinct_columns[:, column_index], table)


@pytest.mark.parametrize("index_count", [3, 500])
def test_unit_weights_are_added_in_place(index_count):
    index = np.random.default_rng(0).integers(0, 60, index_count)
    totals = np.ones((6, 10), np.int8)
    add_weights(totals, index, None)
    assert totals.ravel().tolist() == [1 + index.tolist().count(cell) for cell in range(60)]


def test_a_long_index_is_counted_across_blocks():
    totals = np.zeros(3, np.int64)
    add_weights(totals, np.tile(np.array([0, 2, 2], np.int8), 200_001), None)
    assert totals.tolist() == [200_001, 0, 400_002]
