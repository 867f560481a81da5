"""The group assignments that aggregation and the analyses consume."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from audit.arrays import BoolArray, IntArray, sum_weights, sum_weights_by_index
from audit.demographics.profiles import Profiles, build_profiles
from audit.ingest.models import RowCountEntry

UNKNOWN_GROUP = -1
# Probabilities are fixed-point integers, so that their sums are independent of row order.
PROBABILITY_SCALE = 10_000


class LabelSource(IntEnum):
    """How a candidate's group was determined, or why it is unknown. The order is significant."""

    SELF_REPORTED = 0
    INFERRED = 1
    DECLINED = 2
    CONFLICTING = 3  # the candidate's records have different values
    RARE_LABEL = 4  # a free-text value shared by fewer than MIN_GROUP_SIZE candidates
    UNCERTAIN = 5  # the inferred probability is below the threshold
    MISSING = 6


@dataclass(frozen=True)
class GroupAssignment:
    """Every candidate's group for one attribute. The arrays are indexed by candidate."""

    groups: tuple[str, ...]  # non-empty groups, in an order that is independent of input order
    group_index: NDArray[np.int16]  # index into `groups`, or UNKNOWN_GROUP
    source: NDArray[np.int8]  # `LabelSource` values
    unrecognized: tuple[str, ...] = ()  # groups whose label matched no alias, spelled as in the input
    is_unknown_withheld: bool = False  # the outcomes of UNKNOWN_GROUP must not be published
    weights: IntArray | None = None  # as in `Demographics`

    @cached_property
    def candidate_counts(self) -> NDArray[np.int64]:
        """The number of people in each group."""
        return sum_weights_by_index(self.group_index + 1, self.weights, len(self.groups) + 1)[1:]

    def count_people(self, is_selected: BoolArray) -> int:
        return sum_weights(is_selected, self.weights)


@dataclass(frozen=True)
class RaceProbabilities:
    """The BIFSG posterior of each candidate whose race label source is INFERRED or UNCERTAIN."""

    groups: tuple[str, ...]
    candidate_index: NDArray[np.int32]
    probability: NDArray[np.uint16]  # shape (candidates, groups), in units of 1 / PROBABILITY_SCALE


@dataclass(frozen=True)
class Demographics:
    candidate_count: int
    # "gender" and "race" if the input has their column (even if blank) or they were inferred,
    # "gender_race" if both have several groups, then the other attributes.
    attributes: dict[str, GroupAssignment]
    # Always "gender" and "race", without inference and without merging Asian and Pacific Islander.
    self_reported: dict[str, GroupAssignment]
    race_probabilities: RaceProbabilities | None
    # The keys of `attributes` that are audited because the input has them, not because a setting names them.
    optional_attributes: frozenset[str] = frozenset()
    notes: tuple[RowCountEntry, ...] = ()  # counts of the candidates with a value that was not used
    # By candidate: the people that it stands for, or None if each is one person.
    weights: IntArray | None = None
    # By candidate: the index in `Inputs` of the candidate that it is a part of. None if none is split.
    input_index: IntArray | None = None
    # By attribute: finer groups, which are tested but never published.
    subgroups: dict[str, GroupAssignment] = field(default_factory=dict)
    # The attributes that are not inferred, because whether a candidate answered depends on the outcome.
    outcome_dependent_attributes: frozenset[str] = frozenset()

    @cached_property
    def profiles(self) -> Profiles:
        group_indices = {name: assignment.group_index for name, assignment in self.attributes.items()}
        return build_profiles(group_indices, self.candidate_count)

    @property
    def person_count(self) -> int:
        return self.candidate_count if self.weights is None else int(self.weights.sum())
