"""Control of what glibc's memory allocator does with freed blocks."""

import ctypes
import os
import platform

lazy import numpy as np

# Returning less than this costs more in later page faults than it is worth.
MIN_RELEASED_BYTES = 100 * 2**20
# The parameters of `mallopt`, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def use_single_heap() -> None:
    """Make Arrow, NumPy and all threads reuse each other's freed memory, which halves the page faults.

    It affects the whole process, and must be called before pyarrow is imported.
    """
    if _has_glibc():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        options = {_M_ARENA_MAX: 1, _M_MMAP_THRESHOLD: 32 * 2**20, _M_TRIM_THRESHOLD: 256 * 2**20}
        for parameter, value in options.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def raise_mmap_threshold() -> None:
    """Make glibc reuse the memory of temporary arrays, in a process that has no `use_single_heap`.

    It adapts its thresholds to the largest block that has been freed, up to 32 MiB.
    """
    np.empty(31 * 2**20, np.uint8)


def release_freed_memory(byte_count: int) -> None:
    """Return freed blocks to the system, if `byte_count` is large. Large arrays cannot reuse them."""
    if byte_count >= MIN_RELEASED_BYTES and _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
