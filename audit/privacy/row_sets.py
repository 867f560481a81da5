"""Sets of rows that a badge, a score, a signal or a job defines, over which a study sums one outcome."""

import numpy as np

from audit.arrays import BoolArray, IntArray, KeyArray
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.algebra import find_independent_columns
from audit.privacy.indicators import Indicators
from audit.privacy.leaks import MANY_CANDIDATES, MAX_LEAK_SIZE, find_leak
from audit.privacy.registry import NO_SET, SetSystem
from audit.stats.contingency import encode_tuples


class RowSetRegistry:
    """Registers every table of one outcome in turn, except the sets that would cause a leak.

    Unlike in `SetRegistry`, the rows of one person can be in different sets. The cost is cubic in the number
    of earlier sets, so a table with a set for each job must be the last.
    """

    def __init__(self, person_index: IntArray, person_keys: KeyArray) -> None:
        """`person_index` is by row. `person_keys` orders the people independently of the input."""
        self._person_index, self._person_keys = person_index, person_keys
        self._max_leak_rows = MAX_LEAK_SIZE * int(np.bincount(person_index).max(initial=0))
        self._system = SetSystem.from_sizes(len(person_index), len(person_index))

    def register_sets(self, set_index: IntArray) -> BoolArray:
        """Return the mask of the rows whose set is registered. `set_index` is by row, and may be NO_SET."""
        if set_index.max(initial=NO_SET) == NO_SET:
            return np.zeros(len(set_index), bool)
        system, old_count = self._system.add_table(set_index, None), self._system.set_count
        set_sizes = system.indicators.sum_by_set(system.class_sizes)
        is_included = set_sizes >= MIN_GROUP_SIZE
        is_included[:old_count] = find_independent_columns(self._system.indicators.compute_gram())
        class_index, person_index = self._list_members(system)
        indicators = system.indicators.take_rows(class_index)
        removed_sets = []
        while len(sets := _find_leaking_sets(indicators, is_included, person_index)):
            sets = sets[sets >= old_count]
            removed_sets.append(sets[set_sizes[sets].argmin()])
            is_included[removed_sets[-1]] = False
        # A leak can be several combinations, so a later removal can make an earlier one unnecessary.
        for removed_set in removed_sets[-2::-1]:
            is_included[removed_set] = True
            is_included[removed_set] = not len(_find_leaking_sets(indicators, is_included, person_index))
        is_registered: BoolArray = np.r_[is_included[old_count:], False][set_index]
        if set_sizes[old_count:][~is_included[old_count:]].any():
            system = self._system.add_table(np.where(is_registered, set_index, NO_SET), None)
        self._system = system
        return is_registered

    def _list_members(self, system: SetSystem) -> tuple[IntArray, IntArray]:
        """Return pairs of a class and a person. A class of five people has one pair, with MANY_CANDIDATES.

        People are numbered in the order of the last table's sets, so that each set is in most folds.
        """
        row_index = np.flatnonzero((system.class_sizes <= self._max_leak_rows).take(system.class_index))
        person_index = np.unique(self._person_keys[self._person_index[row_index]], return_inverse=True)[1]
        class_index = system.class_index[row_index]
        set_ids = system.indicators.set_ids[-1]
        pair_rows = encode_tuples(set_ids[class_index] - NO_SET, class_index, person_index)[1]
        person_counts = np.bincount(class_index[pair_rows], minlength=len(system.class_sizes))
        is_small = (person_counts > 0) & (person_counts < MIN_GROUP_SIZE)
        pair_rows = pair_rows[is_small[class_index[pair_rows]]]
        _, first_pairs, person_index = np.unique(person_index[pair_rows], True, True)
        large_classes = np.flatnonzero(~is_small)
        return (
            np.r_[class_index[pair_rows], large_classes],
            np.r_[
                np.argsort(np.argsort(first_pairs))[person_index],
                np.full_like(large_classes, MANY_CANDIDATES),
            ],
        )


def _find_leaking_sets(indicators: Indicators, is_included: BoolArray, person_index: IntArray) -> IntArray:
    """Return the sets of one leak among those with `is_included`. The result is empty if there is none."""
    set_ids = np.flatnonzero(is_included)
    indicators = indicators.take_sets(set_ids)
    # A leak is zero on one of five folds of the people. That constraint leaves few combinations to search.
    for fold_index in range(MIN_GROUP_SIZE if (person_index != MANY_CANDIDATES).any() else 0):
        is_in_fold = person_index % MIN_GROUP_SIZE == fold_index
        if leak := find_leak(indicators, np.where(is_in_fold, MANY_CANDIDATES, person_index)):
            return set_ids[leak.set_indices]
    return set_ids[:0]
