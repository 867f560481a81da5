"""The categories of each Local Law 144 table, and the candidates whose outcomes they may publish."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from audit.arrays import BoolArray, IntArray
from audit.constants import MIN_GROUP_SIZE
from audit.demographics import groups
from audit.demographics.tables import Demographics, GroupAssignment
from audit.privacy.population import Population
from audit.privacy.registry import NO_SET, SetRegistry
from audit.studies.ll144.models import TableKind

EEO_SEXES = {groups.MALE: "Male", groups.FEMALE: "Female"}
EEO_RACES = {
    groups.HISPANIC: "Hispanic or Latino",
    groups.WHITE: "White",
    groups.BLACK: "Black or African American",
    groups.PACIFIC_ISLANDER: "Native Hawaiian or Pacific Islander",
    groups.ASIAN: "Asian",
    groups.NATIVE_AMERICAN: "Native American or Alaska Native",
    groups.TWO_OR_MORE: "Two or More Races",
}
# Omitting a few candidates could move a smaller intersection's rate far, so it is withheld whole instead.
MIN_PARTIAL_SIZE = 25


@dataclass(frozen=True)
class Category:
    sex: str | None = None
    race: str | None = None
    is_official: bool = True


@dataclass(frozen=True)
class Partition:
    """Disjoint categories. The arrays are indexed by candidate, or by part of a `Population`."""

    categories: tuple[Category, ...]
    category_index: IntArray  # NO_SET for a candidate in none
    is_omitted: BoolArray  # in a category, but not in its published outcomes

    @classmethod
    def from_index(cls, categories: list[Category], category_index: IntArray) -> Self:
        return cls(tuple(categories), category_index, np.zeros(len(category_index), bool))

    def expand_to_parts(self, population: Population) -> Self:
        """Return the partition of the current parts of `population`."""
        return type(self)(
            self.categories, *map(population.expand_values, (self.category_index, self.is_omitted))
        )

    def take_parts(self, parts: IntArray) -> Self:
        return type(self)(self.categories, self.category_index[parts], self.is_omitted[parts])

    def sum_counts(self, counts: IntArray, weights: IntArray | None) -> list[int]:
        """Sum each person's `counts` by category."""
        totals = counts if weights is None else counts * weights
        sums = np.bincount(self.category_index + 1, totals, len(self.categories) + 1)[1:]
        return list(map(int, sums))

    def suppress_small_categories(self, registry: SetRegistry, min_partial_size: int, name: str) -> Self:
        is_omitted = registry.register_table(self.category_index, min_partial_size, name)
        partition = self.expand_to_parts(registry.population)
        sizes = partition.sum_counts(1 - is_omitted, registry.population.weights)
        is_small = np.array([*sizes, MIN_GROUP_SIZE]) < MIN_GROUP_SIZE
        return replace(partition, is_omitted=is_omitted | is_small[partition.category_index])


def build_partitions(
    demographics: Demographics, registry: SetRegistry | None
) -> dict[TableKind, list[Partition]]:
    """Return each table's partition of all known candidates, then that of any who are listed twice.

    Without a `registry`, no candidate is omitted.
    """
    race = demographics.self_reported["race"]
    sexes = _build_axis(demographics.self_reported["gender"], "sex", EEO_SEXES, {})
    races = [_build_axis(race, "race", EEO_RACES, {groups.MENA: groups.WHITE})]
    if groups.MENA in race.groups:
        is_member = race.group_index == race.groups.index(groups.MENA)
        races.append(
            Partition.from_index([Category(None, groups.MENA, False)], np.where(is_member, 0, NO_SET))
        )
    partitions: dict[TableKind, list[Partition]] = {
        "sex": [sexes],
        "race": races,
        "intersection": [_intersect_axes(sexes, axis) for axis in races],
    }
    if registry:
        # The required tables are registered before the repeated, supplementary categories.
        for index, (kind, table) in product(range(len(races)), partitions.items()):
            if index < len(table):
                min_partial_size = MIN_PARTIAL_SIZE if index or kind == "intersection" else 0
                name = "" if index else get_table_name(kind)
                table[index] = table[index].suppress_small_categories(registry, min_partial_size, name)
    return partitions


def get_table_name(kind: TableKind) -> str:
    """Return the name of a table in the `SetRegistry`, which no attribute has."""
    return f"ll144: {kind}"


def _build_axis(
    assignment: GroupAssignment, field: str, official_names: dict[str, str], merged_groups: dict[str, str]
) -> Partition:
    """Return the EEO-1 categories, then any other self-reported groups."""
    targets = [merged_groups.get(group, group) for group in assignment.groups]
    order = list(dict.fromkeys([*official_names, *targets]))
    categories = [
        Category(**{field: official_names.get(group, group)}, is_official=group in official_names)
        for group in order
    ]
    return Partition.from_index(
        categories, np.array([*map(order.index, targets), NO_SET])[assignment.group_index]
    )


def _intersect_axes(sexes: Partition, races: Partition) -> Partition:
    categories = [
        Category(sex.sex, race.race, sex.is_official and race.is_official)
        for sex, race in product(sexes.categories, races.categories)
    ]
    is_known = (sexes.category_index != NO_SET) & (races.category_index != NO_SET)
    pair_index = sexes.category_index * len(races.categories) + races.category_index
    return Partition.from_index(categories, np.where(is_known, pair_index, NO_SET))
