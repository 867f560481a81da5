"""The SHA-256 of a source, computed on a background thread while the source is parsed."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from audit.config.columns import TableName
from audit.config.settings import Settings
from audit.config.shared_sources import CachedSource
from audit.config.source import Source
from audit.ingest.files import InputFile
from audit.ingest.models import InputRecord
from audit.ingest.readers.base import RawBatch
from audit.ingest.readers.cached import CachedReader, CacheManifest
from audit.ingest.redaction import call_with_redacted_errors, format_read_error
from audit.ingest.source import PartitionedSource

# After each block, the thread may wait 5 ms for the GIL.
_READ_SIZE = 12 * 2**20
# By cache directory and columns, so that a worker hashes a shared query once for all its tenants.
_query_checksums: dict[tuple[object, ...], str] = {}


class InputHasher:
    """Hashes one file's bytes, several files' sorted digests, or the batches of a query or data frame."""

    def __init__(self, source: PartitionedSource) -> None:
        self._source = source
        self._is_closed = False
        self._executor = ThreadPoolExecutor(1)
        self._file_futures = [self._executor.submit(self._hash_file, file) for file in source.files]
        self._batch_digest = hashlib.sha256()
        self._batch_future: Future[None] | None = None

    def add_batch(self, batch: RawBatch) -> None:
        if not (self._file_futures or self._source.cache):
            self._wait_for_batch()
            self._batch_future = self._executor.submit(self._hash_batch, batch)

    def build_record(self) -> InputRecord:
        """Wait for hashing to finish, and return the provenance record of the source."""
        source = self._source
        sha256, size_bytes = self._get_cached_checksum(source.cache) if source.cache else self._get_checksum()
        return InputRecord(
            table=source.table_name,
            name=source.name,
            sha256=sha256,
            size_bytes=size_bytes,
            columns=source.columns,
        )

    def close(self) -> None:
        self._is_closed = True
        self._executor.shutdown(cancel_futures=True)

    def _get_cached_checksum(self, cache: CacheManifest) -> tuple[str, int | None]:
        """The checksum of a query covers the matched columns in the rows of all tenants."""
        if cache.file_checksum:
            return cache.file_checksum
        source, [partition] = self._source, self._source.partitions
        key = source.cache_directory, source.table_name, *partition.match.column_indices.items()
        if key not in _query_checksums:
            reader = CachedReader(source.cache_directory, cache.partitions[0])
            for batch in replace(partition, reader=reader).read_columns(source.columns):
                self._hash_batch(batch)
            _query_checksums[key] = self._batch_digest.hexdigest()
        return _query_checksums[key], None

    def _get_checksum(self) -> tuple[str, int | None]:
        self._wait_for_batch()
        source = self._source
        file_results = [
            call_with_redacted_errors(future.result, partial(format_read_error, source.name))
            for future in self._file_futures
        ]
        digests = sorted(digest for digest, _ in file_results) or [self._batch_digest.hexdigest()]
        # Directory names such as job_id=7 are part of the data.
        digests += sorted(
            f"{digest} {file.partition_values}"
            for (digest, _), file in zip(file_results, source.files, strict=True)
            if file.partition_values
        )
        digest_lines = "".join(f"{digest}\n" for digest in digests).encode()
        sha256 = digests[0] if len(digests) == 1 else hashlib.sha256(digest_lines).hexdigest()
        return sha256, sum(size for _, size in file_results) if file_results else None

    def _wait_for_batch(self) -> None:
        if self._batch_future:
            self._batch_future.result()

    def _hash_file(self, file: InputFile) -> tuple[str, int]:
        """Return the hex digest of `file` and its size in bytes."""
        digest, size, buffer = hashlib.sha256(), 0, np.empty(_READ_SIZE, np.uint8)
        with file.open_raw() as stream:
            while not self._is_closed and (byte_count := stream.readinto(buffer.data)):  # type: ignore[attr-defined]
                digest.update(buffer[:byte_count].data)
                size += byte_count
        return digest.hexdigest(), size

    def _hash_batch(self, batch: RawBatch) -> None:
        table = pa.table(list(batch.columns), list(self._source.columns))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        self._batch_digest.update(sink.getvalue())


def hash_files(source: Source, settings: Settings, table_name: TableName) -> str | None:
    """Return the SHA-256 that an audit would record, or None for a query that has not been run."""
    if source.query and not isinstance(source, CachedSource):
        return None
    with (
        closing(PartitionedSource(source, settings, table_name)) as open_source,
        closing(InputHasher(open_source)) as hasher,
    ):
        return hasher.build_record().sha256
