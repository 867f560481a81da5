"""The reader for Parquet files."""

import math
from collections import Counter
from collections.abc import Generator, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from audit.ingest.files import InputFile
from audit.ingest.readers.base import BATCH_BYTES, BATCH_ROWS, RawBatch, ReaderOptions, make_row_numbers
from audit.ingest.readers.nested import NestedTableReader, SourceColumn

# Without a buffer, Arrow reads a whole column chunk to decode its first page.
_READ_BUFFER_BYTES = 2**16
# A string that is not in a dictionary takes 4 bytes plus its length.
_MAX_BYTES_PER_DICTIONARY_VALUE = 5
_DELTA_ENCODINGS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


class ParquetReader(NestedTableReader):
    is_columnar = True

    def __init__(self, file: InputFile, _options: ReaderOptions) -> None:
        self.name, self._file = file.name, file
        with file.open_raw() as stream:
            metadata = pq.read_metadata(stream)
        delta_paths = _find_delta_columns(metadata)
        self._row_bytes = _measure_row_bytes(metadata)
        # The columns with few distinct values are fast to read as dictionaries.
        self._dictionary_paths = {
            path for path, size in self._row_bytes.items() if size < _MAX_BYTES_PER_DICTIONARY_VALUE
        } - delta_paths
        self._metadata = _drop_arrow_schema(metadata) if delta_paths else metadata
        super().__init__(self._iter_samples(metadata.schema.to_arrow_schema()))

    def iter_source_batches(self, columns: Sequence[SourceColumn], batch_size: int) -> Generator[RawBatch]:
        names, first_row = [column.header for column in columns], 1
        row_bytes = sum(self._row_bytes.get(name, 0) for name in names)
        batch_size = min(batch_size, math.ceil(BATCH_BYTES / max(row_bytes, 1)))
        with self._file.open_raw() as stream:
            parquet_file = pq.ParquetFile(
                stream,
                metadata=self._metadata,
                read_dictionary=[name for name in names if name in self._dictionary_paths],
                pre_buffer=False,
                buffer_size=_READ_BUFFER_BYTES,
                page_checksum_verification=True,
            )
            for batch in parquet_file.iter_batches(batch_size, columns=names, use_threads=False):
                yield RawBatch([batch[name] for name in names], make_row_numbers(first_row, len(batch)))
                first_row += len(batch)

    def _iter_samples(self, schema: pa.Schema) -> Iterator[tuple[SourceColumn, pa.Array]]:
        for index, field in enumerate(schema):
            column = SourceColumn(field.name, index)
            yield column, pa.nulls(0, field.type)
            # The keys of a map are in the rows, not in the schema.
            if _contains_map(field.type):
                for batch in self.iter_source_batches([column], BATCH_ROWS):
                    yield column, batch.columns[0]


def _contains_map(data_type: pa.DataType) -> bool:
    children = (data_type.field(index).type for index in range(data_type.num_fields))
    return isinstance(data_type, pa.MapType) or any(map(_contains_map, children))


def _iter_column_chunks(metadata: pq.FileMetaData) -> Iterator[pq.ColumnChunkMetaData]:
    for row_group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from map(row_group.column, range(metadata.num_columns))


def _measure_row_bytes(metadata: pq.FileMetaData) -> dict[str, float]:
    """Return the mean uncompressed size of a value, by the path of its column."""
    byte_counts: Counter[str] = Counter()
    for chunk in _iter_column_chunks(metadata):
        byte_counts[chunk.path_in_schema] += chunk.total_uncompressed_size
    return {path: byte_count / max(metadata.num_rows, 1) for path, byte_count in byte_counts.items()}


def _find_delta_columns(metadata: pq.FileMetaData) -> set[str]:
    """Return the paths of the delta-encoded string columns, which Arrow cannot decode to a dictionary."""
    return {
        chunk.path_in_schema
        for chunk in _iter_column_chunks(metadata)
        if not _DELTA_ENCODINGS.isdisjoint(chunk.encodings)
    }


def _drop_arrow_schema(metadata: pq.FileMetaData) -> pq.FileMetaData:
    """Rename the key of the stored Arrow schema, which makes Arrow read a categorical as a dictionary."""
    sink = pa.BufferOutputStream()
    metadata.write_metadata_file(sink)
    footer = sink.getvalue().to_pybytes().replace(b"ARROW:schema", b"ARROW:unused")
    return pq.read_metadata(pa.BufferReader(footer))
