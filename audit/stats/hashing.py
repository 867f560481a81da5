"""Deterministic pseudo-random 64-bit keys."""

import hashlib
from collections.abc import Iterable

import numpy as np

from audit.arrays import KeyArray, NumericArray

# This many keys and their temporary copy fit in the CPU cache.
_BLOCK_SIZE = 1 << 15


def hash_splitmix64(keys: KeyArray, salt: KeyArray | int = 0) -> KeyArray:
    """Apply the SplitMix64 finalizer, a bijection with full avalanche, to `keys` XOR `salt`."""
    hashes: KeyArray = np.bitwise_xor(keys, np.asarray(salt, np.uint64), order="C")
    for start in range(0, hashes.size, _BLOCK_SIZE):
        block = hashes.reshape(-1)[start : start + _BLOCK_SIZE]
        block += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return hashes


def derive_keys(keys: KeyArray, seed: int, purpose: str) -> KeyArray:
    """Return keys that are independent for each `seed` and `purpose`.

    `purpose` is part of the hash, so changing its text changes results. Two uses must not share one, or
    their draws would be correlated.
    """
    salt = int.from_bytes(hashlib.sha256(f"{purpose}:{seed}".encode()).digest()[:8], "little")
    return hash_splitmix64(keys, salt)


def combine_hashes(keys: KeyArray, columns: Iterable[NumericArray]) -> KeyArray:
    """Mix each integer array of `columns` into `keys`, in order."""
    for column in columns:
        keys = hash_splitmix64(keys, column.astype(np.uint64))
    return keys
