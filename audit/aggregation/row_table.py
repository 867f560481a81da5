"""A temporary table that is read back in ranges of an integer key, and spills to disk past a memory limit."""

import tempfile
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np

from audit.aggregation.memory import release_freed_memory
from audit.arrays import Columns, IntArray, NumericArray, argsort_integers, find_run_bounds
from audit.errors import AuditError

# The arrays of a batch of this size stay in the CPU cache.
BATCH_ROWS = 1 << 18
# A batch reads a part of every chunk, so shuffled rows take quadratic time unless batches grow.
MAX_BATCH_COUNT = 256


class _SpillFile:
    """A file that has no name, and so cannot outlive the process."""

    def __init__(self) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()

    def write_array(self, array: NumericArray) -> _SpilledArray:
        offset = self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(array).data)
        self._file.flush()
        return _SpilledArray(self, offset, array.dtype, len(array))

    def read_array(self, offset: int, dtype: np.dtype, length: int) -> NumericArray:
        with self._lock:
            self._file.seek(offset)
            return np.frombuffer(self._file.read(length * dtype.itemsize), dtype)

    def close(self) -> None:
        with suppress(OSError):  # Closing repeats a flush that failed.
            self._file.close()


@dataclass(frozen=True)
class _SpilledArray:
    file: _SpillFile
    offset: int
    dtype: np.dtype
    length: int

    def __getitem__(self, rows: slice) -> NumericArray:
        start, stop, _ = rows.indices(self.length)
        return self.file.read_array(self.offset + start * self.dtype.itemsize, self.dtype, stop - start)


@dataclass(frozen=True)
class _Chunk:
    """Rows sorted by key. The rows of `keys[i]` are `row_bounds[i]:row_bounds[i + 1]`."""

    keys: IntArray
    row_bounds: IntArray
    columns: dict[str, NumericArray | _SpilledArray]  # without the key

    def load_rows(self, key_name: str, start: int, stop: int) -> Columns:
        """Return the rows of `keys[start:stop]`."""
        bounds = self.row_bounds[start : stop + 1]
        columns = {name: values[bounds[0] : bounds[-1]] for name, values in self.columns.items()}
        return columns | {key_name: np.repeat(self.keys[start:stop], np.diff(bounds))}


class RowTable:
    """Chunks of rows, each sorted by the dense index `key_name`. The caller must close it."""

    def __init__(self, key_name: str, max_memory_bytes: int) -> None:
        self._key_name, self._free_bytes = key_name, max_memory_bytes
        self._buffer: list[Columns] = []
        self._chunks: list[_Chunk] = []
        self._row_counts: IntArray = np.zeros(0, np.int64)  # by key
        self._spill_file: _SpillFile | None = None

    @property
    def spilled_bytes(self) -> int:
        return max(-self._free_bytes, 0)

    def add_rows(self, columns: Columns) -> None:
        """Append `columns`, which the caller must not modify afterwards."""
        self._buffer.append(columns)
        if sum(len(batch[self._key_name]) for batch in self._buffer) >= BATCH_ROWS // 2:
            self._flush_buffer()

    def iter_loaders(self) -> Generator[Callable[[], Columns]]:
        """Yield a thread-safe function for each batch: all the rows of a range of keys, in any order."""
        self._flush_buffer()
        keys = np.flatnonzero(self._row_counts)
        sizes = self._row_counts[keys]
        batch_index = (sizes.cumsum() - sizes) // max(BATCH_ROWS, int(sizes.sum()) // MAX_BATCH_COUNT)
        key_bounds = np.append(keys, len(self._row_counts))[find_run_bounds(batch_index)].astype(np.int32)
        # Indexed by [batch, chunk].
        bounds = np.array([chunk.keys.searchsorted(key_bounds) for chunk in self._chunks]).T
        return (partial(self._load_rows, starts, stops) for starts, stops in pairwise(bounds))

    def iter_column(self, name: str) -> Iterator[NumericArray]:
        self._flush_buffer()
        return (chunk.columns[name][:] for chunk in self._chunks)

    def close(self) -> None:
        self._buffer, self._chunks = [], []
        if self._spill_file:
            self._spill_file.close()
        release_freed_memory(self.spilled_bytes)

    def _load_rows(self, starts: IntArray, stops: IntArray) -> Columns:
        return _concatenate_columns(
            [
                self._chunks[index].load_rows(self._key_name, starts[index], stops[index])
                for index in np.flatnonzero(stops > starts)
            ]
        )

    def _flush_buffer(self) -> None:
        if not self._buffer:
            return
        columns, self._buffer = sort_columns(_concatenate_columns(self._buffer), self._key_name), []
        row_bounds = find_run_bounds(columns[self._key_name]).astype(np.int32)
        keys = columns[self._key_name][row_bounds[:-1]]
        self._row_counts = np.pad(self._row_counts, (0, max(int(keys[-1]) + 1 - len(self._row_counts), 0)))
        self._row_counts[keys] += np.diff(row_bounds)
        self._free_bytes -= keys.nbytes + row_bounds.nbytes
        stored = {
            name: self._store_array(values) for name, values in columns.items() if name != self._key_name
        }
        self._chunks.append(_Chunk(keys, row_bounds, stored))

    def _store_array(self, array: NumericArray) -> NumericArray | _SpilledArray:
        self._free_bytes -= array.nbytes
        if self._free_bytes >= 0:
            return array
        try:
            self._spill_file = self._spill_file or _SpillFile()
            return self._spill_file.write_array(array)
        except OSError:
            raise AuditError(
                "The temporary directory has insufficient space to sort the rows. "
                "Free disk space, or set TMPDIR to a directory on a larger disk."
            ) from None


def sort_columns(columns: Columns, key_name: str) -> Columns:
    keys = columns[key_name]
    if (keys[1:] >= keys[:-1]).all():
        return columns
    order = argsort_integers(keys)
    return {name: values.take(order) for name, values in columns.items()}


def _concatenate_columns(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
