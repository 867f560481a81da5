"""A single-pass histogram of scores by group, which needs no prior knowledge of their range."""

import numpy as np
from numpy.typing import NDArray

from audit.aggregation.counts import ScoreBins
from audit.aggregation.ranking import decode_ordinals
from audit.arrays import IntArray, add_weights, combine_indices, sum_weights_by_index
from audit.demographics.profiles import Profiles

MAX_OCCUPIED_BINS = 4096
# Limits the bins from the minimum to the maximum score, including empty ones.
MAX_BIN_RANGE = 1 << 18


class ScoreHistogram:
    """Bins scores by the leading bits of their ordinals, so that outliers cost little resolution.

    It retains as many bits as the two limits allow. That number is independent of row order.
    """

    def __init__(self, profiles: Profiles, slot_counts: dict[str, int]) -> None:
        """`slot_counts` is each attribute's group count, plus 1 for the unknown group in slot 0."""
        self._profiles = profiles
        self._dropped_bit_count = 1  # so that the difference of two bin ids cannot overflow
        self._bin_ids = np.zeros(0, np.int64)
        self._counts = {
            attribute: np.zeros((slot_count, 0), np.int64) for attribute, slot_count in slot_counts.items()
        }

    def add_scores(
        self, score_ordinals: NDArray[np.int64], profile_index: IntArray, weights: IntArray | None
    ) -> None:
        """Count rows, given their `encode_ordinals` values."""
        if not len(score_ordinals):
            return
        bin_ids = score_ordinals >> self._dropped_bit_count
        previous_ids = self._bin_ids
        min_id = int(previous_ids.min(initial=bin_ids.min()))
        max_id = int(previous_ids.max(initial=bin_ids.max()))
        shift = next(bits for bits in range(64) if (max_id >> bits) - (min_id >> bits) < MAX_BIN_RANGE)
        min_id, max_id, previous_ids = min_id >> shift, max_id >> shift, previous_ids >> shift
        bin_ids >>= shift
        bin_ids -= min_id
        profile_count = self._profiles.profile_count
        if (max_id - min_id + 1) * profile_count < len(bin_ids):
            # Replace the rows with their counts by bin and profile, which are fewer.
            cell_counts = sum_weights_by_index(
                combine_indices(bin_ids, profile_index, profile_count), weights
            )
            cell_index = np.flatnonzero(cell_counts)
            (bin_ids, profile_index), weights = np.divmod(cell_index, profile_count), cell_counts[cell_index]
        is_occupied = np.zeros(max_id - min_id + 1, bool)
        is_occupied[bin_ids] = is_occupied[previous_ids - min_id] = True
        occupied_offsets = np.flatnonzero(is_occupied)

        merged_ids = occupied_offsets + min_id
        while np.count_nonzero(np.diff(merged_ids)) >= MAX_OCCUPIED_BINS:
            merged_ids >>= 1
            shift += 1
        self._dropped_bit_count += shift
        column_by_offset = np.empty(len(is_occupied), np.intp)
        self._bin_ids, column_by_offset[occupied_offsets] = np.unique(merged_ids, return_inverse=True)
        column_index = column_by_offset.take(bin_ids)
        previous_column_index = column_by_offset[previous_ids - min_id]
        for attribute, previous_counts in self._counts.items():
            shape = len(previous_counts), len(self._bin_ids)
            group_slots = self._profiles.group_slots[attribute].take(profile_index)
            counts = self._counts[attribute] = np.zeros(shape, np.int64)
            add_weights(counts, combine_indices(group_slots, column_index, shape[1]), weights)
            for group_counts, previous_group_counts in zip(counts, previous_counts, strict=True):
                np.add.at(group_counts, previous_column_index, previous_group_counts)

    def build_bins(self) -> ScoreBins:
        lower_bounds = self._bin_ids << self._dropped_bit_count
        return ScoreBins(
            lower_bounds=decode_ordinals(lower_bounds),
            upper_bounds=decode_ordinals(lower_bounds + ((1 << self._dropped_bit_count) - 1)),
            counts={attribute: counts[1:] for attribute, counts in self._counts.items()},
            totals=next(iter(self._counts.values()), np.zeros((0, 0), np.int64)).sum(axis=0),
        )
