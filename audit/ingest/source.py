"""A source of any kind as a list of partitions, with headers matched to canonical column names."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from audit.config.columns import ColumnSpec, TableName, ValueType
from audit.config.settings import Settings
from audit.config.shared_sources import CachedSource
from audit.config.source import Source
from audit.errors import AuditError
from audit.ingest.cell_errors import clear_missing_cells
from audit.ingest.files import InputFile, get_display_name
from audit.ingest.headers import HeaderMatch, HeaderMatcher, normalize_header
from audit.ingest.listing import find_files, verify_files_unchanged
from audit.ingest.parsers.numbers import NumberParser
from audit.ingest.parsers.strings import ColumnScan, format_binary_values
from audit.ingest.readers.base import BATCH_BYTES, BATCH_ROWS, RawBatch, ReaderOptions, TableReader
from audit.ingest.readers.cached import CachedReader, CacheManifest
from audit.ingest.readers.data_frame import DataFrameReader
from audit.ingest.readers.formats import create_file_reader
from audit.ingest.readers.sql import SqlReader
from audit.ingest.redaction import call_with_redacted_errors, format_read_error

type TableSource = Source | pd.DataFrame


@dataclass(frozen=True)
class Partition:
    """A reader, plus the constant columns that Hive-style directories such as `job_id=7` define."""

    reader: TableReader
    headers: list[str]  # The reader's headers, then those of the constant columns.
    constants: list[str]
    match: HeaderMatch
    column_specs: Mapping[str, ColumnSpec]

    def get_header(self, name: str) -> str:
        return self.headers[self.match.column_indices[name]]

    def get_constant(self, name: str) -> str | None:
        """Return the value of the column `name` if a directory name defines it, otherwise None."""
        constant_index = self.match.column_indices.get(name, -1) - len(self.reader.headers)
        return self.constants[constant_index] if constant_index >= 0 else None

    def read_columns(self, names: Iterable[str]) -> Generator[RawBatch]:
        """Yield batches of the columns with the canonical `names`."""
        return self.iter_batches([self.match.column_indices[name] for name in names])

    def iter_batches(
        self, column_indices: Sequence[int], batch_size: int | None = None
    ) -> Generator[RawBatch]:
        """Yield batches of about `batch_size` rows or more. `column_indices` index `headers`."""
        stored_count = len(self.reader.headers)
        # At least one column must be read to get the row numbers.
        stored_indices = sorted({index for index in column_indices if index < stored_count}) or [0]
        batch_size = batch_size or BATCH_ROWS
        with closing(self.reader.iter_batches(stored_indices, batch_size)) as reader_batches:
            batches = _coalesce_batches(reader_batches, batch_size)
            while batch := call_with_redacted_errors(partial(next, batches, None), self.reader.format_error):
                stored_columns = {
                    index: call_with_redacted_errors(
                        partial(self._convert_column, index, column), self.reader.format_error
                    )
                    for index, column in zip(stored_indices, batch.columns, strict=True)
                }
                columns = [
                    stored_columns[index]
                    if index < stored_count
                    else pa.repeat(self.constants[index - stored_count], len(batch.row_numbers))
                    for index in column_indices
                ]
                yield replace(batch, columns=columns)

    def _convert_column(self, index: int, column: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Handle the #N/A cells and binary ids of a matched column."""
        name = next((name for name, matched in self.match.column_indices.items() if matched == index), None)
        if name is None:
            return column
        value_type = self.column_specs[name].value_type
        # In any other column, binary that is not UTF-8 is text in another encoding, which is an error.
        if value_type is ValueType.IDENTIFIER:
            return format_binary_values(column)
        return clear_missing_cells(column, value_type)


class PartitionedSource:
    """An open source for the table `table_name`. The caller must close it."""

    def __init__(self, source: TableSource, settings: Settings, table_name: TableName) -> None:
        self.table_name = table_name
        self.column_specs = settings.column_specs
        self.files: list[InputFile] = []
        self.partitions: list[Partition] = []
        self.cache: CacheManifest | None = None
        self.id_header = source.id_column if isinstance(source, Source) else None
        if self.id_header:
            columns = settings.columns | {"candidate_id": self.id_header}
            settings = settings.model_copy(update={"columns": columns})
        self._matcher = HeaderMatcher(settings, table_name)
        self._decimal = (source.decimal if isinstance(source, Source) else None) or settings.decimal
        if not isinstance(source, Source):
            self.name = DataFrameReader.name
            self._add_partition(DataFrameReader(source), {})
        elif isinstance(source, CachedSource):
            self.cache = CacheManifest.from_directory(source.cache_directory)
            self.name, self.cache_directory = self.cache.name, source.cache_directory
            for cached in self.cache.partitions:
                self._add_partition(CachedReader(self.cache_directory, cached), cached.partition_values)
        elif source.query is not None and source.url_env is not None:
            self.name = SqlReader.name
            self._add_partition(SqlReader(source.query, source.url_env), {})
        else:
            self._location = str(source.path)
            self.name = get_display_name(self._location)
            try:
                self._open_files(source, settings)
            except AuditError:
                self.close()
                raise

    def close(self) -> None:
        """Release the readers. Raise AuditError if the files changed, which invalidates all that was read."""
        for partition in self.partitions:
            partition.reader.close()
        if self.files:
            verify_files_unchanged(self._location, self.files)

    @property
    def columns(self) -> dict[str, str]:
        """The header of each matched column, by canonical name."""
        partition = self.partitions[0]
        return {name: partition.get_header(name).strip() for name in partition.match.column_indices}

    def select_cached_tenant(self, tenant_key: str) -> bool:
        """If a cache has indexed the rows of `tenant_key`, skip most other rows, and return True."""
        if not (self.cache and tenant_key in self.cache.tenant_keys):
            return False
        pairs = list(zip(self.partitions, self.cache.partitions, strict=True))
        if any(
            partition.match.column_indices.get("tenant") != cached.tenant_column_index
            for partition, cached in pairs
        ):
            return False
        self.partitions = [
            replace(partition, reader=CachedReader(self.cache_directory, cached, tenant_key))
            for partition, cached in pairs
        ]
        return True

    def describe_column(self, name: str) -> str:
        """Return the location of the column `name`, for an error message."""
        return f"{self.name}, column '{self.columns[name]}'"

    def create_number_parser(self, scan_column: ColumnScan) -> NumberParser:
        return NumberParser(self._decimal, self.partitions[0].reader.default_decimal, scan_column)

    def _open_files(self, source: Source, settings: Settings) -> None:
        self.files = find_files(self._location)
        options = ReaderOptions(
            matcher=self._matcher,
            encoding=source.encoding or settings.encoding,
            delimiter=source.delimiter or settings.delimiter,
            sheet=source.sheet,
        )
        for file in self.files:
            reader = call_with_redacted_errors(
                partial(create_file_reader, file, options), partial(format_read_error, file.name)
            )
            if reader.headers:
                self._add_partition(reader, file.partition_values)
            else:
                reader.close()
        if not self.partitions:
            raise AuditError(f"{self.name} is empty: it has no header and no rows.")

    def _add_partition(self, reader: TableReader, partition_values: dict[str, str]) -> None:
        # A column that the file contains takes precedence over a directory name.
        stored_names = self._matcher.match_headers(reader.headers).column_indices.keys()
        constants = {
            key: value
            for key, value in partition_values.items()
            if normalize_header(key) not in map(normalize_header, reader.headers)
            and stored_names.isdisjoint(self._matcher.match_headers([key]).column_indices)
        }
        headers = [*reader.headers, *constants]
        match = self._matcher.match_headers(headers)
        self.partitions.append(Partition(reader, headers, list(constants.values()), match, self.column_specs))


def _coalesce_batches(batches: Iterable[RawBatch], batch_size: int) -> Iterator[RawBatch]:
    """Concatenate small batches of equal types, because distinct values are processed once per batch."""
    buffer: list[RawBatch] = []
    row_count = byte_count = 0
    for batch in batches:
        types = [column.type for column in batch.columns]
        if buffer and types != [column.type for column in buffer[0].columns]:
            yield _concatenate_batches(buffer)
            buffer, row_count, byte_count = [], 0, 0
        buffer.append(batch)
        row_count += len(batch.row_numbers)
        byte_count += sum(column.nbytes for column in batch.columns)
        if row_count >= batch_size or byte_count >= BATCH_BYTES or any(map(pa.types.is_dictionary, types)):
            yield _concatenate_batches(buffer)
            buffer, row_count, byte_count = [], 0, 0
    if buffer:
        yield _concatenate_batches(buffer)


def _concatenate_batches(batches: Sequence[RawBatch]) -> RawBatch:
    if len(batches) == 1:
        return batches[0]
    names = [str(index) for index in range(len(batches[0].columns))]
    return RawBatch(
        pa.concat_tables(pa.table(list(batch.columns), names) for batch in batches).columns,
        np.concatenate([batch.row_numbers for batch in batches]),
        sum(batch.non_data_row_count for batch in batches),
        [line_number for batch in batches for line_number in batch.malformed_lines],
    )
