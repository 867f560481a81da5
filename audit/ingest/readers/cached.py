"""The reader for a cache: a temporary copy of a source, indexed by tenant. `cache_writer` writes it.

A block is an uncompressed Arrow stream, so that memory mapping reads only the requested rows. Its columns are
those of the source, the row numbers, and the index: the sorted tenant hashes, and the position of each.
"""

import zlib
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.arrays import IntArray
from audit.ingest.readers.base import RawBatch, TableReader

MANIFEST_FILE = "manifest.json"
# The tenant hash of a row that every tenant receives.
ALL_TENANTS = -1


class CachedBlock(BaseModel, defer_build=True):
    file_name: str
    non_data_row_count: int
    malformed_lines: list[int]


class CachedPartition(BaseModel, defer_build=True):
    name: str
    headers: list[str]
    row_unit: str
    default_decimal: str
    partition_values: dict[str, str]
    tenant_column_index: int | None  # counting the keys of `partition_values` after `headers`
    blocks: list[CachedBlock]


class CacheManifest(BaseModel, defer_build=True):
    name: str
    partitions: list[CachedPartition]
    tenant_keys: set[str]  # normalized ids
    file_checksum: tuple[str, int | None] | None  # SHA-256 and size in bytes; None for a query

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        return cls.model_validate_json((directory / MANIFEST_FILE).read_bytes())


class CachedReader(TableReader):
    """Yields all rows of `partition` or, given `tenant_key`, a superset of that tenant's rows."""

    def __init__(self, directory: Path, partition: CachedPartition, tenant_key: str | None = None) -> None:
        self.name, self.headers = partition.name, partition.headers
        self.row_unit, self.default_decimal = partition.row_unit, partition.default_decimal
        self._directory, self._blocks, self._tenant_key = directory, partition.blocks, tenant_key

    def iter_batches(self, column_indices: Sequence[int], batch_size: int) -> Generator[RawBatch]:
        for block in self._blocks:
            with pa.memory_map(str(self._directory / block.file_name)) as file:
                *columns, row_numbers, hashes, positions = pa.ipc.open_stream(file).read_next_batch().columns
            columns, row_numbers = [columns[index] for index in column_indices], row_numbers.to_numpy()
            if self._tenant_key is not None:
                selected = _find_rows(hashes.to_numpy(), positions.to_numpy(), self._tenant_key)
                # Without dictionaries, the small batches of many blocks can be concatenated.
                columns = [decode_dictionary(column.take(selected)) for column in columns]
                row_numbers = row_numbers[selected]
            yield RawBatch(columns, row_numbers, block.non_data_row_count, block.malformed_lines)


def hash_tenant_key(tenant_key: str) -> int:
    """A collision only adds rows, which `RowSelector` drops."""
    return zlib.crc32(tenant_key.encode())


def decode_dictionary(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _find_rows(hashes: IntArray, positions: IntArray, tenant_key: str) -> IntArray:
    targets = (ALL_TENANTS, hash_tenant_key(tenant_key))
    ranges = [positions[slice(*np.searchsorted(hashes, [target, target + 1]))] for target in targets]
    return np.sort(np.concatenate(ranges))
