"""Pure functions that construct and combine `GroupAssignment` objects."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from audit.arrays import IntArray, combine_indices
from audit.demographics.groups import get_group_sort_key
from audit.demographics.tables import (
    UNKNOWN_GROUP,
    Demographics,
    GroupAssignment,
    LabelSource,
    RaceProbabilities,
)


def build_group_assignment(
    names: Sequence[str], name_index: IntArray, source: NDArray[np.int8], unrecognized: Collection[str] = ()
) -> GroupAssignment:
    """Build an assignment from each candidate's index into `names`, or UNKNOWN_GROUP.

    Equal names are merged, empty groups are dropped, and the remaining groups are sorted.
    """
    slots = np.add(name_index, 1, dtype=np.intp)
    used_names = {names[index] for index in np.flatnonzero(np.bincount(slots)[1:]).tolist()}
    groups = tuple(sorted(used_names, key=get_group_sort_key))
    index_mapping = [groups.index(name) if name in groups else UNKNOWN_GROUP for name in names]
    group_index = np.array([UNKNOWN_GROUP, *index_mapping], np.int16).take(slots)
    return GroupAssignment(
        groups, group_index, source, tuple(name for name in groups if name in unrecognized)
    )


def fill_missing_groups(assignment: GroupAssignment, fallback: GroupAssignment) -> GroupAssignment:
    """Return `assignment` with the values of `fallback` where the label source is MISSING."""
    is_missing = assignment.source == LabelSource.MISSING
    fallback_index = np.where(
        fallback.group_index == UNKNOWN_GROUP,
        fallback.group_index,
        fallback.group_index + len(assignment.groups),
    )
    return build_group_assignment(
        assignment.groups + fallback.groups,
        np.where(is_missing, fallback_index, assignment.group_index),
        np.where(is_missing, fallback.source, assignment.source),
        assignment.unrecognized,
    )


def rename_groups(assignment: GroupAssignment, new_names: Mapping[str, str]) -> GroupAssignment:
    """Apply `new_names`, merging groups that get the same name."""
    names = [new_names.get(name, name) for name in assignment.groups]
    if tuple(names) == assignment.groups:
        return assignment
    return build_group_assignment(names, assignment.group_index, assignment.source, assignment.unrecognized)


def intersect_groups(gender: GroupAssignment, race: GroupAssignment) -> GroupAssignment:
    """Return groups such as "Black Female", sorted by race, then gender."""
    # The tables are indexed by the two group indices plus 1, so that 0 is the unknown group.
    shape = len(race.groups) + 1, len(gender.groups) + 1
    pair_index = combine_indices(race.group_index + 1, gender.group_index + 1, shape[1])
    is_used = np.bincount(pair_index, minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:] > 0
    names = tuple(f"{race.groups[row]} {gender.groups[column]}" for row, column in np.argwhere(is_used))
    index_by_pair = np.full(shape, UNKNOWN_GROUP, np.int16)
    index_by_pair[1:, 1:][is_used] = np.arange(len(names))
    # Use the less reliable (higher) source. If both groups are unknown, the lower one is more specific.
    source = np.maximum(gender.source, race.source)
    np.minimum(gender.source, race.source, out=source, where=pair_index == 0)
    return GroupAssignment(names, index_by_pair.take(pair_index), source)


def apply_weights(
    demographics: Demographics, weights: IntArray | None, input_index: IntArray | None = None
) -> Demographics:
    """Return `demographics` with `weights`. With `input_index`, candidate i is a part of `input_index[i]`."""
    selector = slice(None) if input_index is None else input_index

    def convert_assignments(assignments: dict[str, GroupAssignment]) -> dict[str, GroupAssignment]:
        return {
            name: replace(
                item, group_index=item.group_index[selector], source=item.source[selector], weights=weights
            )
            for name, item in assignments.items()
        }

    race = demographics.race_probabilities
    if race is not None and input_index is not None:
        candidate_index = np.flatnonzero(np.isin(input_index, race.candidate_index)).astype(np.int32)
        probability = race.probability[race.candidate_index.searchsorted(input_index[candidate_index])]
        race = RaceProbabilities(race.groups, candidate_index, probability)
    return replace(
        demographics,
        candidate_count=demographics.candidate_count if weights is None else len(weights),
        attributes=convert_assignments(demographics.attributes),
        self_reported=convert_assignments(demographics.self_reported),
        subgroups=convert_assignments(demographics.subgroups),
        race_probabilities=race,
        weights=weights,
        input_index=input_index,
    )
