"""Operations on the raw bytes of Arrow strings, which are several times faster than Arrow's kernels."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import IntArray, KeyArray
from audit.stats.hashing import hash_splitmix64

# The words of this many strings fit in the CPU cache.
_BLOCK_SIZE = 1 << 15
_WORD_BYTES = 8


def contains_any_byte(strings: pa.Array, characters: bytes) -> bool:
    """Return False if none of `strings` contains one of the ASCII `characters`."""
    _, data = _get_buffers(strings)
    # Punctuation sorts before digits and letters, so the minimum usually excludes every character.
    min_byte = data.min(initial=0xFF)
    return any(character >= min_byte and (data == character).any() for character in characters)


def has_empty_value(strings: pa.Array) -> bool:
    """Return False if no value of `strings` is empty. A null may count as empty."""
    offsets, _ = _get_buffers(strings)
    return bool((offsets[1:] == offsets[:-1]).any())


def is_ascii(strings: pa.Array) -> bool:
    return bool(_get_buffers(strings)[1].max(initial=0) < 0x80)


def is_stripped(strings: pa.Array) -> bool:
    """Return True if no value of `strings` is empty, or starts or ends with a space or a non-ASCII byte."""
    offsets, data = _get_buffers(strings)
    starts, stops = offsets[:-1], offsets[1:]
    is_nonempty = stops > starts
    if not is_nonempty.all() and (~is_nonempty & np.asarray(strings.is_valid())).any():
        return False
    signed_bytes = data.view(np.int8)
    return bool(signed_bytes.min(initial=0x7F) > ord(" ")) or all(
        signed_bytes.take(edges[is_nonempty]).min() > ord(" ") for edges in (starts, stops - 1)
    )


def hash_strings(strings: pa.Array) -> KeyArray:
    """Return a 64-bit hash of each of `strings` that is the same in every run. That of a null is arbitrary.

    The hashes seed the random draws, so changing this function changes results.
    """
    starts = range(0, len(strings), _BLOCK_SIZE)
    return np.concatenate(
        [np.empty(0, np.uint64), *(_hash_block(strings[start : start + _BLOCK_SIZE]) for start in starts)]
    )


def _hash_block(strings: pa.Array) -> KeyArray:
    offsets, data = _get_buffers(strings)
    data = np.concatenate([data, np.zeros(_WORD_BYTES, np.uint8)])
    lengths = np.diff(offsets)
    # The last word of a string has 0 to 7 bytes.
    if (length := int(lengths.max())) == lengths.min():
        shape = length // _WORD_BYTES + 1, len(strings)
        return _hash_words(np.ndarray(shape, "<u8", data, strides=(_WORD_BYTES, length)).copy(), lengths[:1])
    keys, word_counts = np.empty(len(strings), np.uint64), lengths // _WORD_BYTES + 1
    for word_count in np.flatnonzero(np.bincount(word_counts)).tolist():
        rows, width = np.flatnonzero(word_counts == word_count), word_count * _WORD_BYTES
        windows = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
        words = windows[offsets.take(rows)].view("<u8").reshape(-1, word_count)
        keys[rows] = _hash_words(words.T.copy(), lengths.take(rows))
    return keys


def _hash_words(words: KeyArray, lengths: IntArray) -> KeyArray:
    """Sum the hashes of `words`, indexed by [position, string], each salted with its position."""
    # A 1 bit replaces what follows the last byte, so that trailing null bytes change the hash.
    end_bits = np.uint64(1) << (8 * (lengths & _WORD_BYTES - 1)).astype(np.uint64)
    words[-1] &= end_bits - np.uint64(1)
    words[-1] |= end_bits
    salts = hash_splitmix64(np.arange(len(words), dtype=np.uint64))
    return np.asarray(hash_splitmix64(words, salts[:, None]).sum(axis=0), np.uint64)


def _get_buffers(strings: pa.Array) -> tuple[IntArray, NDArray[np.uint8]]:
    """Return the offsets of `strings`, from 0, and their bytes. The type must be `pa.string()`."""
    _, offset_buffer, data_buffer = strings.buffers()
    if not len(strings):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1, 4 * strings.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0] if offsets[0] else offsets, data
