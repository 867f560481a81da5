"""Partitions people into MIN_GROUP_SIZE folds. A leak is zero on one of them."""

from collections.abc import Sequence

import numpy as np

from audit.arrays import BoolArray, IntArray, sum_weights_by_index, take_weights
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.stratum_rows import StratumRows
from audit.stats.contingency import encode_tuples


def assign_category_folds(rows: StratumRows, row_index: IntArray, is_published: BoolArray) -> list[IntArray]:
    """Return the rows of each fold. Each job category is divided separately."""
    profile_index = rows.profile_index[rows.class_index[row_index]]
    return _assign_folds(rows, row_index, is_published, rows.strata[1][row_index], [profile_index])


def assign_wide_folds(rows: StratumRows, row_index: IntArray, is_published: BoolArray) -> list[IntArray]:
    """Return the rows of each fold of the whole input."""
    # The class is the first key, so that a class of five is in every fold.
    keys = [
        rows.class_index[row_index],
        *(stratum_index[row_index] for stratum_index in rows.strata[rows.month_scope :]),
    ]
    return _assign_folds(rows, row_index, is_published, np.zeros(len(row_index), np.intp), keys)


def _assign_folds(
    rows: StratumRows,
    row_index: IntArray,
    is_published: BoolArray,
    block_index: IntArray,
    keys: Sequence[IntArray],
) -> list[IntArray]:
    """Return, for each fold, one row of each unit in it. A unit is the rows of one job with equal `keys`.

    The people of small units are assigned in turn, in the order of `keys`, so five consecutive ones are
    in every fold. Each block has its own assignment. `block_index` and `keys` are parallel to `row_index`.
    """
    cell_counts = np.r_[is_published.ravel(), False][rows.build_row_cells(row_index, 0).set_ids].sum(axis=0)
    unit_index, unit_rows = encode_tuples(block_index, *keys, cell_counts, rows.strata[0][row_index])
    # A leak is constant on a unit, so it is zero on a unit of five whatever their folds are.
    is_large = sum_weights_by_index(unit_index, take_weights(rows.weights, row_index)) >= MIN_GROUP_SIZE
    small_rows = np.flatnonzero(~is_large[unit_index])
    unit_index, row_person_ids = unit_index[small_rows], rows.person_index[row_index[small_rows]]
    person_index, person_rows = encode_tuples(block_index[small_rows], row_person_ids)
    person_ids = row_person_ids[person_rows]
    first_units = np.full(len(person_ids), len(unit_rows))
    np.minimum.at(first_units, person_index, unit_index)
    order = np.lexsort((rows.person_keys[person_ids], first_units))
    weights = np.ones(len(person_ids), int) if rows.weights is None else rows.weights[person_ids]
    offsets = np.empty(len(person_ids), np.int64)
    ordered_weights: IntArray = weights[order]
    offsets[order] = ordered_weights.cumsum() - ordered_weights

    is_member = np.tile(is_large, (MIN_GROUP_SIZE, 1))
    for fold_index, is_in_fold in enumerate(is_member):
        is_in_fold[unit_index[((fold_index - offsets) % MIN_GROUP_SIZE < weights)[person_index]]] = True
    return [row_index[unit_rows[is_in_fold]] for is_in_fold in is_member]
