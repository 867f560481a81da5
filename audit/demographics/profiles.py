"""The combinations of groups. Rows are counted once by profile, and the counts are summed by attribute."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from audit.arrays import IntArray, encode_columns


@dataclass(frozen=True)
class Profiles:
    """A profile is a combination of one group, or the unknown group, from every attribute."""

    profile_count: int
    profile_index: IntArray  # by candidate; independent of input order
    # By attribute: each profile's group index plus 1, so that 0 is the unknown group.
    group_slots: dict[str, IntArray]


def build_profiles(group_indices: Mapping[str, IntArray], candidate_count: int) -> Profiles:
    """`group_indices` has each candidate's group index, or -1, by attribute."""
    # The first row gives every candidate a profile, even if there is no attribute.
    slots = np.stack([np.zeros(candidate_count, np.int16), *(index + 1 for index in group_indices.values())])
    distinct_slots, profile_index = encode_columns(slots)
    profile_count = distinct_slots.shape[1]
    return Profiles(
        profile_count,
        profile_index.astype(np.min_scalar_type(-profile_count - 1)),
        dict(zip(group_indices, distinct_slots[1:].astype(np.intp), strict=True)),
    )
