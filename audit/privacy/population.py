"""The people of a report, as parts that a set contains wholly or not at all."""

from functools import cached_property

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray, NumericArray
from audit.stats.hashing import combine_hashes, derive_keys


class Population:
    """A part is initially a candidate. If a set takes only some people of a weighted one, it is split.

    A split appends parts, so the index of a part never changes. Without weights, nothing is ever split.
    """

    def __init__(self, candidate_keys: KeyArray, weights: IntArray | None, seed: int) -> None:
        self.weights = weights
        self._candidate_keys, self._seed = candidate_keys, seed
        # By the part count before each split: the parts from which the new ones were taken.
        self._parents: dict[int, IntArray] = {}

    def __len__(self) -> int:
        return len(self._candidate_keys if self.weights is None else self.weights)

    @cached_property
    def random_keys(self) -> NumericArray:
        """The random order of people. A part has its first key: the minimum of exponentials."""
        keys = derive_keys(self._candidate_keys, self._seed, "omit")
        return keys if self.weights is None else _to_exponential(keys) / self.weights

    def expand_values(self, values: NumericArray) -> NumericArray:
        """Return `values` by part, given them by candidate or by part before any later splits."""
        while (parents := self._parents.get(len(values))) is not None:
            values = np.concatenate([values, values[parents]])
        return values

    def select_first_candidates(self, is_eligible: BoolArray, count: int) -> BoolArray:
        """Return the mask of the first `count` people in the eligible parts."""
        selected_parts: list[int] = []
        for _ in range(count):
            is_available = self.expand_values(is_eligible).copy()
            is_available[selected_parts] = False
            parts = np.flatnonzero(is_available)
            part = int(parts[self.random_keys[parts].argmin()])
            if self.weights is not None and self.weights[part] > 1:
                self._split_parts(np.array([part]), np.ones(1, int), takes_first=True)
                part = len(self.weights) - 1
            selected_parts.append(part)
        is_selected = np.zeros(len(self), bool)
        is_selected[selected_parts] = True
        return is_selected

    def select_candidates(self, counts: IntArray) -> BoolArray:
        """Return the mask of the parts that hold `counts[i]` people of each candidate i."""
        if self.weights is None:
            return counts > 0
        candidate_index = self.expand_values(np.arange(len(counts)))
        order = np.argsort(candidate_index, kind="stable")
        weights, candidate_index = self.weights[order], candidate_index[order]
        offsets = weights.cumsum() - weights
        offsets -= offsets[candidate_index.searchsorted(candidate_index)]
        part_counts = np.clip(counts[candidate_index] - offsets, 0, weights)[np.argsort(order)]
        is_whole = part_counts == self.weights
        parts = np.flatnonzero(~is_whole & (part_counts > 0))
        if len(parts):
            self._split_parts(parts, part_counts[parts], takes_first=False)
        return np.concatenate([is_whole, np.ones(len(parts), bool)])

    def _split_parts(self, parts: IntArray, counts: IntArray, takes_first: bool) -> None:
        """Move `counts` people of `parts` to new parts: the first ones if `takes_first`, otherwise any."""
        assert self.weights is not None
        keys, weights = self.random_keys[parts], self.weights[parts]
        share_hashes, key_hashes = (
            combine_hashes(keys.view(np.uint64), (weights, np.array([salt]))) for salt in range(2)
        )
        has_first = takes_first | (share_hashes / 2.0**64 < counts / weights)
        # The exponential distribution is memoryless, so the other part's keys restart from the first key.
        later_keys = keys + _to_exponential(key_hashes) / np.where(has_first, weights - counts, counts)
        self._parents[len(self.weights)] = parts
        self.weights = np.concatenate([self.weights, counts])
        self.weights[parts] -= counts
        self.random_keys = np.concatenate([self.random_keys, np.where(has_first, keys, later_keys)])
        self.random_keys[parts] = np.where(has_first, later_keys, keys)


def _to_exponential(random_keys: KeyArray) -> FloatArray:
    return np.asarray(-np.log((random_keys + 0.5) / 2.0**64))
