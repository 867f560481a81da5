"""The sets of candidates whose outcomes a report publishes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from audit.aggregation.counts import StratificationScope
from audit.aggregation.rates import RateName
from audit.arrays import BoolArray, IntArray, sum_weights, sum_weights_by_index, to_narrow_indices
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.indicators import Indicators
from audit.privacy.leaks import MANY_CANDIDATES, Leak, compute_rank, find_leak
from audit.privacy.population import Population
from audit.stats.contingency import count_pairs, encode_tuples, map_pairs

NO_SET = -1


@dataclass(frozen=True)
class SetSystem:
    """Sets of candidates. A class is the candidates who are in exactly the same sets."""

    class_index: IntArray  # by candidate or by part of a `Population`; independent of input order
    class_sizes: IntArray  # in people
    indicators: Indicators  # a row for each class

    @classmethod
    def from_sizes(cls, part_count: int, person_count: int) -> Self:
        """Return a system with no sets."""
        return cls(np.zeros(part_count, np.uint8), np.array([person_count]), Indicators.from_row_count(1))

    @property
    def set_count(self) -> int:
        return self.indicators.set_count

    @cached_property
    def rank(self) -> int:
        return compute_rank(self.indicators)

    def add_table(self, set_index: IntArray, weights: IntArray | None, min_size: int = 1) -> Self:
        """Return the system with further disjoint sets, except those with under `min_size` people.

        `set_index` and `weights` are indexed like `class_index`, and `set_index` may be NO_SET.
        """
        columns = set_index - NO_SET
        shape = len(self.class_sizes), int(columns.max()) + 1
        pairs = count_pairs(self.class_index, columns, shape, weights)
        is_large = sum_weights_by_index(pairs.second, pairs.counts)[pairs.second] >= min_size
        sets = np.where(is_large, pairs.second + NO_SET, NO_SET)
        pair_classes, first_pairs = encode_tuples(pairs.first, sets - NO_SET)
        class_index = self.class_index
        if len(first_pairs) > len(self.class_sizes):
            class_index = map_pairs(self.class_index, columns, pairs, to_narrow_indices(pair_classes))
        table = Indicators.from_table(sets[first_pairs], shape[1] - 1)
        indicators = self.indicators.take_rows(pairs.first[first_pairs]).append_sets(table)
        return type(self)(class_index, sum_weights_by_index(pair_classes, pairs.counts), indicators)

    def find_leak(self) -> Leak | None:
        """The leak's `row_indices` are classes."""
        is_small = self.class_sizes < MIN_GROUP_SIZE
        classes = np.repeat(np.arange(len(is_small)), np.where(is_small, self.class_sizes, 1))
        person_index = np.where(is_small[classes], np.arange(len(classes)), MANY_CANDIDATES)
        leak = find_leak(self.indicators.take_rows(classes), person_index)
        return leak and Leak(np.unique(classes[leak.row_indices]), leak.set_indices)


@dataclass
class CellRequest:
    """A registered table that a study also publishes by stratum. The masks are by [stratum, group]."""

    scope: StratificationScope
    is_requested: BoolArray
    rate: RateName  # whose successes the cells count
    can_equal_other_rates: bool = False

    def __post_init__(self) -> None:
        self.is_published = np.zeros_like(self.is_requested)  # set by `build_stratum_tables`


class SetRegistry:
    """Registers each table of a report in turn, so that `system` never has a leak.

    A table is given as each candidate's group index, or NO_SET. An earlier table is never changed for a later
    one. Masks are by part of `population`, whose order determines whom to omit.
    """

    def __init__(self, population: Population) -> None:
        self.population = population
        self.cell_requests: dict[str, CellRequest] = {}  # by table name
        self._table_positions: dict[str, tuple[int, int]] = {}  # by name: the table's index and first set id
        # Set by `build_stratum_tables`, so that later tables are checked against the published cells. Given a
        # system and its first new set, it returns a new set that is not safe beside them.
        self.find_dependent_set: Callable[[SetSystem, int], int | None] = lambda *_: None
        person_count = len(population) if population.weights is None else int(population.weights.sum())
        self._system = SetSystem.from_sizes(len(population), person_count)

    @property
    def system(self) -> SetSystem:
        """The registered sets, over the current parts of `population`."""
        return replace(self._system, class_index=self.population.expand_values(self._system.class_index))

    def register_if_safe(self, group_index: IntArray) -> bool:
        """Register the table whole or not at all, and return whether it was registered."""
        system = self.system.add_table(self.population.expand_values(group_index), self.population.weights)
        is_safe = self._find_leak(system) is None
        if is_safe:
            self._system = system
        return is_safe

    def register_table(self, group_index: IntArray, min_partial_size: int = 0, name: str = "") -> BoolArray:
        """Register the table without a few candidates, and return the mask of those who are omitted.

        A group left with under MIN_GROUP_SIZE candidates is not registered, and must not be published.
        A group of under `min_partial_size` is omitted whole rather than in part. A table needs a `name`
        only to be published by stratum.
        """
        population = self.population
        retained_index = group_index = population.expand_values(group_index)
        system = self._add_groups(group_index)
        while leak := self._find_leak(system):
            is_exposed = np.isin(system.class_index, leak.row_indices)
            # Omitting the exposed candidates themselves removes the leak if it lowers the rank.
            proposed_index = self._exclude_candidates(retained_index, is_exposed, min_partial_size)
            proposed_system = self._add_groups(proposed_index)
            if proposed_system.rank >= system.rank:
                groups = leak.set_indices[leak.set_indices >= self.system.set_count] - self.system.set_count
                # Prefer a group that is already incomplete, so that the others stay exact; then the largest.
                old_sizes, sizes = (
                    sum_weights_by_index(index + 1, population.weights)[groups + 1]
                    for index in (group_index, retained_index)
                )
                group = groups[np.lexsort((sizes, sizes < old_sizes))[-1]]
                # Omit enough members of the group to bring the leak's support to MIN_GROUP_SIZE.
                padding_count = MIN_GROUP_SIZE - sum_weights(is_exposed, population.weights)
                is_padding = population.select_first_candidates(
                    (retained_index == group) & ~is_exposed, padding_count
                )
                group_index, retained_index = map(population.expand_values, (group_index, retained_index))
                proposed_index = self._exclude_candidates(retained_index, is_padding, min_partial_size)
                proposed_system = self._add_groups(proposed_index)
            retained_index, system = proposed_index, proposed_system
        self._table_positions[name] = len(self._system.indicators.set_ids), self._system.set_count
        self._system = system
        return np.asarray(retained_index != group_index)

    def get_class_groups(self, name: str, system: SetSystem) -> IntArray:
        """Return the registered group, or NO_SET, that each class of `system` has in the table `name`."""
        table_index, first_set_id = self._table_positions[name]
        set_ids: IntArray = system.indicators.set_ids[table_index]
        return np.where(set_ids == NO_SET, NO_SET, set_ids - first_set_id)

    def _find_leak(self, system: SetSystem) -> Leak | None:
        """`system` has one further table. A possible leak with the published cells has no `row_indices`."""
        if leak := system.find_leak():
            return leak
        set_index = self.find_dependent_set(system, self._system.set_count)
        return None if set_index is None else Leak(np.empty(0, np.intp), np.array([set_index]))

    def _add_groups(self, group_index: IntArray) -> SetSystem:
        return self.system.add_table(group_index, self.population.weights, MIN_GROUP_SIZE)

    def _compute_group_sizes(self, group_index: IntArray) -> IntArray:
        """Return, for each part, the size of its group."""
        return sum_weights_by_index(group_index + 1, self.population.weights)[group_index + 1]

    def _exclude_candidates(
        self, group_index: IntArray, is_omitted: BoolArray, min_partial_size: int
    ) -> IntArray:
        """Omit the candidates of published groups only: a smaller group keeps its true size."""
        sizes = self._compute_group_sizes(group_index)
        is_omitted = is_omitted | (np.isin(group_index, group_index[is_omitted]) & (sizes < min_partial_size))
        return np.where(is_omitted & (sizes >= MIN_GROUP_SIZE), NO_SET, group_index).astype(group_index.dtype)
