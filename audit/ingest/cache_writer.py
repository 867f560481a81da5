"""Copies a source to a cache, from which each tenant gets the result that the source itself gives."""

import uuid
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import IntArray
from audit.config.columns import TableName
from audit.config.settings import Settings
from audit.config.source import Source
from audit.ingest.cell_errors import is_error_cell
from audit.ingest.checksums import InputHasher
from audit.ingest.parsers.strings import combine_chunks, format_binary_values, to_dictionary_column
from audit.ingest.readers.base import RawBatch
from audit.ingest.readers.cached import (
    ALL_TENANTS,
    MANIFEST_FILE,
    CachedBlock,
    CachedPartition,
    CacheManifest,
    decode_dictionary,
    hash_tenant_key,
)
from audit.ingest.redaction import call_with_redacted_errors
from audit.ingest.sampling import SAMPLE_ROWS
from audit.ingest.source import Partition, PartitionedSource
from audit.ingest.tenants import list_tenant_ids, normalize_tenant_id
from audit.progress import ProgressCallback

# Bounds the memory for a wide table.
_BLOCK_CELL_COUNT = 4_000_000
# Parquet repeats the dictionary of a row group in each batch, so a larger one is not stored.
_MAX_DICTIONARY_SIZE = 10_000


def write_cache(
    source: Source, settings: Settings, table_name: TableName, directory: Path, progress: ProgressCallback
) -> None:
    """Copy every column of `source` to `directory`. Raise AuditError if `source` changes meanwhile."""
    directory.mkdir(mode=0o700, exist_ok=True)
    writer = _CacheWriter(directory, progress)
    with (
        closing(PartitionedSource(source, settings, table_name)) as open_source,
        closing(InputHasher(open_source)) as hasher,
    ):
        partitions = list(map(writer.write_partition, open_source.partitions))
        record = hasher.build_record()
    manifest = CacheManifest(
        name=open_source.name,
        partitions=partitions,
        tenant_keys=set(map(normalize_tenant_id, writer.tenant_ids)),
        file_checksum=(record.sha256, record.size_bytes) if open_source.files else None,
    )
    (directory / MANIFEST_FILE).write_text(manifest.model_dump_json(), encoding="utf-8")


class _CacheWriter:
    def __init__(self, directory: Path, progress: ProgressCallback) -> None:
        self.tenant_ids: set[str] = set()
        self._directory, self._progress, self._row_count = directory, progress, 0

    def write_partition(self, partition: Partition) -> CachedPartition:
        reader = partition.reader
        if tenant_id := partition.get_constant("tenant"):
            self.tenant_ids.add(tenant_id)
        blocks, first_row_count = [], self._row_count
        for batch in _iter_all_columns(partition):
            hashes = call_with_redacted_errors(
                partial(self._hash_tenants, partition, batch), reader.format_error
            )
            # Columns are judged on the first rows of a partition, and its last row numbers the next one.
            hashes[: max(SAMPLE_ROWS - (self._row_count - first_row_count), 0)] = hashes[-1:] = ALL_TENANTS
            blocks.append(self._write_block(batch, hashes))
            self._row_count += len(hashes)
            self._progress(f"read {self._row_count:,} rows")
        return CachedPartition(
            name=reader.name,
            headers=reader.headers,
            row_unit=reader.row_unit,
            default_decimal=reader.default_decimal,
            partition_values=dict(
                zip(partition.headers[len(reader.headers) :], partition.constants, strict=True)
            ),
            tenant_column_index=partition.match.column_indices.get("tenant"),
            blocks=blocks,
        )

    def _hash_tenants(self, partition: Partition, batch: RawBatch) -> IntArray:
        """Return the tenant hash of each row. A blank or an error may be any tenant's row."""
        index = partition.match.column_indices.get("tenant")
        if index is None or index >= len(batch.columns):
            return np.full(len(batch.row_numbers), ALL_TENANTS, np.int64)
        column = to_dictionary_column(format_binary_values(batch.columns[index]))
        self.tenant_ids |= list_tenant_ids(column, partition)
        keys = pc.utf8_lower(column.dictionary).fill_null("").to_pylist()
        hashes = np.array(list(map(hash_tenant_key, keys)), np.int64)[column.codes]
        return np.where(column.is_blank() | is_error_cell(column), ALL_TENANTS, hashes)

    def _write_block(self, batch: RawBatch, hashes: IntArray) -> CachedBlock:
        positions = np.argsort(hashes).astype(np.int32)
        arrays = [*map(_compress_column, batch.columns), batch.row_numbers, hashes[positions], positions]
        record_batch = pa.record_batch(arrays, list(map(str, range(len(arrays)))))
        # A task that was given up on may still be writing, so its retry uses other names.
        path = self._directory / uuid.uuid4().hex
        with path.open("xb") as file, pa.ipc.new_stream(file, record_batch.schema) as stream:
            stream.write_batch(record_batch)
        return CachedBlock(
            file_name=path.name,
            non_data_row_count=batch.non_data_row_count,
            malformed_lines=list(batch.malformed_lines),
        )


def _iter_all_columns(partition: Partition) -> Iterator[RawBatch]:
    """Yield the batches of the reader unconverted, because conversion depends on a tenant's settings."""
    reader, column_count = partition.reader, len(partition.reader.headers)
    with closing(reader.iter_batches(range(column_count), _BLOCK_CELL_COUNT // column_count)) as batches:
        yield from iter(
            partial(call_with_redacted_errors, partial(next, batches, None), reader.format_error), None
        )


def _compress_column(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    array = combine_chunks(column)
    is_large = pa.types.is_dictionary(array.type) and len(array.dictionary) > _MAX_DICTIONARY_SIZE
    return decode_dictionary(array) if is_large else array
