"""Parsing of a block of delimited text with Arrow, where its result is certain to equal the csv module's."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from audit.arrays import IntArray
from audit.ingest.readers.base import RawBatch, make_row_numbers


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    header_count: int
    min_field_count: int  # A row may omit the fields after the last non-blank header.


def align_blocks(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield each block and whether it is the last, moving a row with an open quote to the next block.

    A stray quote can defeat the alignment, which only makes parsing slower.
    """
    remainder = b""
    for block, next_block in pairwise(chain(blocks, [b""])):
        block, remainder = remainder + block, b""
        if next_block and b'"' in block and _count_bytes(block, '"') % 2:
            line_ends = _find_bytes(block, "\n")
            row_ends = line_ends[_find_bytes(block, '"').searchsorted(line_ends) % 2 == 0]
            if len(row_ends):
                block, remainder = block[: row_ends[-1] + 1], block[row_ends[-1] + 1 :]
        yield block, not next_block


def parse_block(
    block: bytes, layout: CsvLayout, column_indices: Sequence[int]
) -> tuple[RawBatch, int] | None:
    """Return the rows of `block`, numbered from 0, and its line count. Return None if a row is malformed."""
    delimiter = layout.delimiter
    # Arrow would keep the quotes of a field that is preceded by a space.
    if not block or (b" " in block and b'"' in block and f'{delimiter} "'.encode() in block):
        return None
    first_row = next(csv.reader(map(bytes.decode, io.BytesIO(block)), delimiter=delimiter))
    field_count = max(len(first_row), layout.min_field_count)
    # Fields after the last header are accepted as trailing delimiters if they are empty.
    names = [str(index) for index in (*column_indices, *range(layout.header_count, field_count))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=list(map(str, range(field_count)))
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, include_columns=names, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid, pa.ArrowKeyError:
        return None
    if any(pc.any(pc.not_equal(column, "")).as_py() for column in table.columns[len(column_indices) :]):
        return None
    line_count = _count_bytes(block, "\n")
    last_fields = split_fields(block[block.rfind(b"\n", 0, -1) + 1 :].decode(), delimiter)
    if len(table) == line_count and not any("\n" in field for field in last_fields):
        row_numbers: NDArray[np.int64] | None = make_row_numbers(0, line_count)
    else:
        row_numbers = _find_first_lines(block, delimiter, field_count)
    if row_numbers is None or len(row_numbers) != len(table):
        return None
    return RawBatch(table.columns[: len(column_indices)], row_numbers), line_count


def split_fields(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), [])


def has_embedded_rows(row: Sequence[str], delimiter: str) -> bool:
    """Return whether a field of `row` consists of other rows, which two stray quotes enclose."""
    return any(
        "\n" in field
        and field.count(delimiter) == field.count("\n") * (len(row) - 1)
        and f"{delimiter} " not in field  # Such a field is prose.
        for field in row
    )


def _find_first_lines(block: bytes, delimiter: str, field_count: int) -> NDArray[np.int64] | None:
    """Return the index of each row's first line, or None unless every quote encloses a valid field."""
    data, quotes, line_ends = (
        np.frombuffer(block, np.uint8),
        _find_bytes(block, '"'),
        _find_bytes(block, "\n"),
    )
    # The index -1, before the first byte, is that of the last line feed.
    neighbors = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(neighbors, list(f'{delimiter}"\n'.encode())).all():
        return None
    last_lines = np.flatnonzero(quotes.searchsorted(line_ends) % 2 == 0)
    line_counts = np.diff(last_lines, prepend=-1)
    row_bounds = np.r_[0, line_ends[last_lines] + 1]
    delimiter_counts = np.diff(_find_bytes(block, delimiter).searchsorted(row_bounds))
    for row_index in np.flatnonzero(
        (line_counts > 1) & (delimiter_counts >= line_counts * (field_count - 1))
    ):
        text = block[row_bounds[row_index] : row_bounds[row_index + 1]].decode()
        if has_embedded_rows(split_fields(text, delimiter), delimiter):
            return None
    return last_lines - line_counts + 1


def _count_bytes(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _find_bytes(block: bytes, character: str) -> IntArray:
    return np.flatnonzero(np.frombuffer(block, np.uint8) == ord(character))
