"""The first rows of a partition, whatever the types of its columns."""

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import batched

import numpy as np
import pyarrow as pa

from audit.ingest.parsers.strings import DictionaryColumn, combine_chunks, to_dictionary_column
from audit.ingest.readers.base import BATCH_BYTES
from audit.ingest.source import Partition

SAMPLE_ROWS = 2000
_MAX_OPEN_COLUMN_COUNT = 8


def encode_any_column(column: pa.Array | pa.ChunkedArray) -> DictionaryColumn:
    """Return `column` as normalized strings, or as blanks if its values have no text form."""
    try:
        return to_dictionary_column(column)
    except pa.ArrowException, UnicodeDecodeError:
        return DictionaryColumn(pa.nulls(1, pa.string()), np.zeros(len(column), np.int32))


def read_first_rows(partition: Partition, indices: Sequence[int], row_count: int) -> list[DictionaryColumn]:
    """Return up to `row_count` rows of the columns of `partition` at `indices`, all of equal length."""
    # Each Parquet column that is open holds a dictionary page and a data page, which are often 1 MB each.
    group_size = _MAX_OPEN_COLUMN_COUNT if partition.reader.is_columnar else max(len(indices), 1)
    columns: list[pa.ChunkedArray] = []
    for group_indices in batched(indices, group_size, strict=False):
        columns += _read_strings(partition, group_indices, row_count)
        row_count = len(columns[-1]) or row_count
    encoded_columns = (
        combine_chunks(column[:row_count]).dictionary_encode(null_encoding="encode") for column in columns
    )
    return [DictionaryColumn(column.dictionary, column.indices.to_numpy()) for column in encoded_columns]


def _read_strings(partition: Partition, indices: Sequence[int], row_count: int) -> list[pa.ChunkedArray]:
    """Read `row_count` rows, or fewer if they exceed `BATCH_BYTES`."""
    chunk_lists: list[list[pa.Array]] = [[] for _ in indices]
    byte_count = 0
    # A batch may end early: at the end of a Parquet row group, or where the type of a column changes.
    with closing(partition.iter_batches(indices, row_count)) as batches:
        for batch in batches:
            for chunks, array in zip(chunk_lists, batch.columns, strict=True):
                column = encode_any_column(array[:row_count])
                chunks.append(column.dictionary.take(column.codes))
                byte_count += array.nbytes
            row_count -= len(batch.row_numbers)
            if row_count <= 0 or byte_count >= BATCH_BYTES:
                break
    return [pa.chunked_array(chunks, pa.string()) for chunks in chunk_lists]


def is_header_row(partition: Partition) -> bool:
    """Return False if the headers of `partition` may be a candidate's data, which must not be printed."""
    headers = partition.headers
    if match_count := partition.match.header_count:
        return match_count > 1 or not any(re.fullmatch(r"[-\d.,%]+", header.strip()) for header in headers)
    sample = read_first_rows(partition, range(len(headers)), 5)
    sample_text = str([column.drop_unused_entries().dictionary.to_pylist() for column in sample])
    return any(map(str.isdigit, sample_text)) and not re.search(r"[\d@]", "".join(headers))
