"""A hash table that numbers 64-bit keys, an array at a time.

Arrow's `dictionary_encode` cannot be extended: each call would hash all the previous keys again.
"""

import numpy as np
from numpy.typing import NDArray

from audit.arrays import IntArray, KeyArray

NULL_CODE = -1
# The arrays of this many keys fit in the CPU cache.
_BLOCK_SIZE = 1 << 16


class KeyIndex:
    """Open addressing with linear probing. Keys must be hashes. Codes are in order of first occurrence."""

    def __init__(self) -> None:
        self._size = 0
        self._keys = np.zeros(1, np.uint64)  # By code. Its length is the capacity.
        self._codes = np.full(2, NULL_CODE, np.int32)  # By slot. At most half of the slots are occupied.

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> KeyArray:
        """The key of each code."""
        return self._keys[: self._size]

    def find_codes(self, keys: KeyArray) -> NDArray[np.int32]:
        """Return the code of each of `keys`, or NULL_CODE if it has not been added."""
        return np.concatenate(
            [self._probe_slots(block, self._get_slots(block)) for block in _split_blocks(keys)]
        )

    def add_keys(self, keys: KeyArray) -> NDArray[np.int32]:
        """Add those of `keys` that are new, and return the code of each."""
        return np.concatenate([self._add_block(block) for block in _split_blocks(keys)])

    def _add_block(self, keys: KeyArray) -> NDArray[np.int32]:
        if self._size + len(keys) > len(self._keys):
            self._extend_table(self._size + 2 * len(keys))
        slots, start = self._get_slots(keys), self._size
        # Each key gets a provisional code. Only the first occurrence of a new key keeps it.
        provisional_codes = np.arange(start, start + len(keys), dtype=np.int32)
        self._keys[start : start + len(keys)] = keys
        codes = self._probe_slots(keys, slots, provisional_codes)
        is_first = codes == provisional_codes
        self._size += int(np.count_nonzero(is_first))
        if not is_first.all():
            new_index = np.flatnonzero(codes >= start)
            codes[new_index] = (np.cumsum(is_first, dtype=np.int32) + (start - 1)).take(
                codes[new_index] - start
            )
            self._codes[slots[new_index]] = codes[new_index]
            self._keys[start : self._size] = keys[is_first]
        return codes

    def _probe_slots(
        self, keys: KeyArray, slots: IntArray, new_codes: NDArray[np.int32] | None = None
    ) -> NDArray[np.int32]:
        """Advance `slots`, in place, to each key or else an empty slot, and return the codes there.

        With `new_codes`, a key claims the empty slot that it reaches.
        """
        codes = np.empty(len(keys), np.int32)
        pending: slice | IntArray = slice(None)
        while len(pending_slots := slots[pending]):
            slot_codes = self._codes.take(pending_slots)
            if new_codes is not None:
                # In reverse, because the last assignment to a slot remains.
                empty_index = np.flatnonzero(slot_codes == NULL_CODE)[::-1]
                self._codes[pending_slots[empty_index]] = new_codes[pending][empty_index]
                slot_codes = self._codes.take(pending_slots)
            codes[pending] = slot_codes
            collisions = np.flatnonzero(
                (self._keys.take(slot_codes) != keys[pending]) & (slot_codes != NULL_CODE)
            )
            pending = collisions if isinstance(pending, slice) else pending[collisions]
            slots[pending] = (pending_slots[collisions] + 1) & (len(self._codes) - 1)
        return codes

    def _get_slots(self, keys: KeyArray) -> IntArray:
        return keys.view(np.int64) & (len(self._codes) - 1)

    def _extend_table(self, min_capacity: int) -> None:
        # A small table grows faster, because its spare memory costs less than inserting its keys again.
        capacity = max(min_capacity, 4 * self._size, min(32 * self._size, 1 << 22))
        capacity = 1 << (capacity - 1).bit_length()
        keys, self._keys = self.keys, np.zeros(capacity, np.uint64)
        self._keys[: self._size] = keys
        self._codes = np.full(2 * capacity, NULL_CODE, np.int32)
        for start in range(0, self._size, _BLOCK_SIZE):
            block = keys[start : start + _BLOCK_SIZE]
            self._probe_slots(
                block, self._get_slots(block), np.arange(start, start + len(block), dtype=np.int32)
            )


def _split_blocks(keys: KeyArray) -> list[KeyArray]:
    return np.split(keys, range(_BLOCK_SIZE, len(keys), _BLOCK_SIZE))
