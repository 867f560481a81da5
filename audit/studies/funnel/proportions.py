"""Proportions of rows by group, with design effects for the clustering of rows by candidate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from audit.arrays import IntArray, NumericArray, add_weights, combine_indices, encode_columns
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import UNKNOWN_GROUP, GroupAssignment
from audit.stats.clustering import compute_design_effects, sum_cluster_moments

TOTAL_INDEX = -1


@dataclass(frozen=True)
class ClusteredProportions:
    """Each array has an entry for each group, then one for Unknown, then the total at TOTAL_INDEX."""

    candidate_counts: IntArray
    successes: IntArray
    trials: IntArray
    design_effects: NumericArray


def count_by_candidate(
    code_index: IntArray, code_count: int, candidate_index: IntArray, candidate_count: int
) -> IntArray:
    """Return the number of rows by [code, candidate]. A row whose `code_index` is -1 is not counted."""
    counts = np.zeros((code_count + 1, candidate_count), np.int32)
    add_weights(counts, combine_indices(code_index + 1, candidate_index, candidate_count), None)
    return counts[1:]


def compute_group_index(assignment: GroupAssignment) -> IntArray:
    """Return each candidate's index in the arrays of `ClusteredProportions`, where Unknown is not -1."""
    group_index = assignment.group_index
    return np.where(group_index == UNKNOWN_GROUP, np.int16(len(assignment.groups)), group_index)


@dataclass(frozen=True)
class CandidatePatterns:
    """The distinct combinations of a group and some counts of rows. Many candidates share each."""

    assignment: GroupAssignment
    group_index: IntArray  # by pattern, as in `compute_group_index`
    counts: IntArray  # by [count, pattern]
    candidate_counts: IntArray  # by pattern

    @classmethod
    def from_counts(cls, counts: IntArray, assignment: GroupAssignment) -> Self:
        """`counts` is by [count, candidate]."""
        columns, pattern_index = encode_columns(np.vstack([compute_group_index(assignment), counts]))
        return cls(assignment, columns[0], columns[1:], np.bincount(pattern_index))

    def sum_proportions(
        self, successes: IntArray, trials: IntArray, min_group_size: int = MIN_GROUP_SIZE
    ) -> ClusteredProportions:
        """Sum by group the `successes` and `trials` of one candidate of each pattern.

        A group in which fewer than `min_group_size` candidates have a trial is zeroed, in the total too. So
        is a withheld Unknown.
        """
        cell_count, weights = len(self.assignment.groups) + 1, self.candidate_counts * (trials > 0)
        candidate_counts = np.bincount(self.group_index, weights, cell_count)
        moments = sum_cluster_moments(successes, trials, self.group_index, cell_count, weights)
        is_published = candidate_counts >= min_group_size
        is_published[-1] &= not self.assignment.is_unknown_withheld
        sums = np.vstack([candidate_counts, moments]) * is_published
        # The known groups share a pooled design effect. Unknown and the total have their own.
        blocks = sums[:, :-1], sums[:, -1:], sums.sum(axis=1, keepdims=True)
        design_effects = np.concatenate([compute_design_effects(*block[1:]) for block in blocks])
        counts = np.hstack(blocks)[:3].astype(np.int64)
        return ClusteredProportions(counts[0], counts[1], counts[2], design_effects)
