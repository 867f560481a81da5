"""Iteration over one tenant's data rows, with a count of every excluded row and a log of row errors."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from audit.arrays import BoolArray, sum_weights
from audit.config.columns import ColumnSpec, ValueType
from audit.formatting import format_count
from audit.ingest.batches import ParsedBatch, parse_batch
from audit.ingest.cell_errors import is_error_cell, iter_cell_errors
from audit.ingest.checksums import InputHasher
from audit.ingest.column_inspector import ColumnInspector
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.headers import normalize_header
from audit.ingest.models import InputRecord, RowCountEntry, TableRowCounts
from audit.ingest.parsers.string_buffers import contains_any_byte
from audit.ingest.parsers.strings import match_regex, strip_whitespace, to_mask
from audit.ingest.readers.base import RawBatch
from audit.ingest.row_selector import RowSelector
from audit.ingest.sampling import encode_any_column
from audit.ingest.source import Partition, PartitionedSource
from audit.prefetch import map_in_threads
from audit.record import Message

# Public keys in results.json, in report order. Each has a label in messages/ingest.toml.
_ROW_COUNT_KEYS = ("listed", "empty", "captions", "filtered", "outside_window", "faulty", "without_rows")
_ROUNDED_ID_PATTERN = r"^-?[\d.,]+[eE]\+\d+$"
_BLANK_ID_MESSAGE = "the id is blank. Fill it in, or remove the row."
_CORRUPT_ID_MESSAGE = (
    "the id is a rounded number, such as 1.2E+15, or a spreadsheet error, so distinct ids may be "
    "indistinguishable. Export the column as text."
)
_FIELD_COUNT_MESSAGE = (
    "the row has more or fewer fields than the header. The file may be truncated, or a field may "
    "contain an unquoted delimiter. Correct the row, or set 'delimiter'."
)


@dataclass(frozen=True)
class RowError:
    """A kind of error. All rows with the same error are reported in one message."""

    column: str | None  # The canonical name, or None if the error concerns the entire row.
    description: str


class TenantRowScanner:
    """Scans one table.

    Args:
        source: The table.
        selector: Selects the tenant's rows, and applies `filter`.
        inspector: Inspects the unused columns in the rows that are passed to `inspect_rows`.
        hasher: Receives every batch that is read.
        on_rows_read: Called with the row count of each batch.
    """

    def __init__(
        self,
        source: PartitionedSource,
        selector: RowSelector,
        inspector: ColumnInspector,
        hasher: InputHasher,
        on_rows_read: Callable[[int], None],
    ) -> None:
        self.source = source
        self.selector, self.inspector = selector, inspector
        self._hasher = hasher
        self.row_counts: Counter[str] = Counter()
        # If set, it receives the candidate id of each row that is excluded.
        self.excluded_ids: DictionaryEncoder | None = None
        self._on_rows_read = on_rows_read
        self._read_row_count = 0
        # The first record number and the row count of each error.
        self._errors: dict[RowError, tuple[int, int]] = {}
        # By partition, the offset from its row numbers to record numbers.
        self._record_offsets: list[int] = []

    def iter_batches(
        self, parse_weights: Callable[[ParsedBatch], ParsedBatch] = lambda batch: batch
    ) -> Iterator[ParsedBatch]:
        """Yield the tenant's rows, without filtered and empty rows, titles, totals and repeated headers.

        If `parse_weights` gives the rows weights, the ledger counts each row that many times.
        """
        names = list(self.source.columns)
        specs = [self.source.column_specs[name] for name in names]
        record_offset = 0
        for partition in self.source.partitions:
            self._record_offsets.append(record_offset)
            if self.selector.skip_partition(partition):
                continue
            last_row = 0
            unused_indices = self.inspector.select_columns(partition)
            indices = [*(partition.match.column_indices[name] for name in names), *unused_indices.values()]
            convert_batch = partial(_convert_batch, specs, list(unused_indices), partition, record_offset)
            for raw_batch, batch in map_in_threads(convert_batch, partition.iter_batches(indices)):
                self._hasher.add_batch(raw_batch)
                last_row = max([last_row, *raw_batch.row_numbers[-1:], *raw_batch.malformed_lines[-1:]])
                batch = self.selector.drop_other_tenants(batch)
                self._read_row_count += len(batch)
                self._count_skipped_rows(raw_batch, record_offset)
                batch = parse_weights(self._drop_non_data_rows(batch, partition))
                if batch.weights is not None:
                    self._read_row_count += int(batch.weights.sum()) - len(batch)
                yield self.exclude_rows(batch, self.selector.find_filtered_rows(batch), "filtered")
                self._on_rows_read(len(raw_batch.row_numbers))
            record_offset += int(last_row)

    def scan_column(self, name: str) -> Iterator[pa.Array]:
        """Reread the number or timestamp column `name`, for a parser that must infer its format."""
        for batch, is_filtered in self.selector.scan_rows(name):
            yield batch.drop_rows(is_filtered).value_columns[name]

    def inspect_rows(self, batch: ParsedBatch) -> ParsedBatch:
        """Pass the audited rows `batch` to the inspector, and return them without the unused columns."""
        self.inspector.add_rows(batch.unused_columns, batch.text_columns)
        return replace(batch, unused_columns={})

    def record_error(self, error: RowError, record_numbers: NDArray[np.int64], is_invalid: BoolArray) -> None:
        """Record `error` for each of `record_numbers` where `is_invalid` is true."""
        if is_invalid.any():
            self._add_error(error, int(record_numbers[is_invalid.argmax()]), int(is_invalid.sum()))

    def validate_cells(self, batch: ParsedBatch, names: Iterable[str]) -> BoolArray:
        """Record spreadsheet errors in the unparsed columns `names`, and return the mask of their rows."""
        columns = batch.text_columns | batch.value_columns
        has_error = np.zeros(len(batch), bool)
        for name in names:
            value_type = self.source.column_specs[name].value_type
            for description, is_error in iter_cell_errors(columns[name], value_type):
                self.record_error(RowError(name, description), batch.record_numbers, is_error)
                has_error |= is_error
        return has_error

    def validate_ids(self, batch: ParsedBatch) -> BoolArray:
        """Record blank and corrupt ids, and return the mask of the rows that have one."""
        is_invalid = np.zeros(len(batch), bool)
        for name, column in batch.text_columns.items():
            if self.source.column_specs[name].value_type is ValueType.IDENTIFIER:
                is_blank = column.is_blank()
                is_corrupt = is_error_cell(column)
                if contains_any_byte(column.dictionary, b"+"):
                    is_corrupt |= column.expand_mask(match_regex(column.dictionary, _ROUNDED_ID_PATTERN))
                self.record_error(RowError(name, _BLANK_ID_MESSAGE), batch.record_numbers, is_blank)
                self.record_error(RowError(name, _CORRUPT_ID_MESSAGE), batch.record_numbers, is_corrupt)
                is_invalid |= is_blank | is_corrupt
        return is_invalid

    def exclude_rows(self, batch: ParsedBatch, is_excluded: BoolArray, key: str) -> ParsedBatch:
        """Return `batch` without the excluded rows, and count them in `row_counts[key]`."""
        self.row_counts[key] += sum_weights(is_excluded, batch.weights)
        if self.excluded_ids is not None and is_excluded.any():
            self.excluded_ids.encode_column(batch.text_columns["candidate_id"][is_excluded])
        return batch.drop_rows(is_excluded)

    def locate_record(self, record_number: int) -> str:
        """Return a location such as 'scores.csv, line 12'."""
        partition_index = max(bisect_left(self._record_offsets, record_number) - 1, 0)
        reader = self.source.partitions[partition_index].reader
        return f"{reader.name}, {reader.row_unit} {record_number - self._record_offsets[partition_index]}"

    def format_error(self, error: RowError, first_record: int, row_count: int) -> str:
        header = f", column '{self.source.columns[error.column]}'" if error.column else ""
        extent = "1 row" if row_count == 1 else f"the first of {format_count(row_count, 'row')}"
        return f"{self.locate_record(first_record)}{header} ({extent}): {error.description}"

    def format_errors(self) -> dict[RowError, str]:
        """Return the message for each recorded error, in the order of detection."""
        return {error: self.format_error(error, *extent) for error, extent in self._errors.items()}

    def build_row_counts(self) -> TableRowCounts:
        """Return the ledger. That of a shared table omits the rows that may be another tenant's."""
        omitted_keys = self.selector.list_unattributed_keys()
        keys = [key for key in _ROW_COUNT_KEYS if key not in omitted_keys]
        return TableRowCounts(
            rows_read=self._read_row_count - sum(self.row_counts[key] for key in omitted_keys),
            lines=build_count_entries("ingest.row_count", keys, self.row_counts),
        )

    def build_record(self) -> InputRecord:
        record = self._hasher.build_record()
        size_bytes = None if self.selector.is_shared else record.size_bytes
        return record.model_copy(
            update={"size_bytes": size_bytes, "unused_columns": self.inspector.list_unused_columns()}
        )

    def _add_error(self, error: RowError, record_number: int, row_count: int) -> None:
        first_record, previous_count = self._errors.get(error, (record_number, 0))
        self._errors[error] = (first_record, previous_count + row_count)

    def _count_skipped_rows(self, raw_batch: RawBatch, record_offset: int) -> None:
        """Account for the rows that the reader omitted from `raw_batch`."""
        if malformed_count := len(raw_batch.malformed_lines):
            first_record = record_offset + raw_batch.malformed_lines[0]
            self._add_error(RowError(None, _FIELD_COUNT_MESSAGE), first_record, malformed_count)
        self.row_counts.update(faulty=malformed_count, captions=raw_batch.non_data_row_count)
        self._read_row_count += malformed_count + raw_batch.non_data_row_count

    def _drop_non_data_rows(self, batch: ParsedBatch, partition: Partition) -> ParsedBatch:
        headers = {
            name: partition.get_header(name)
            for name in partition.match.column_indices
            if partition.get_constant(name) is None
        }
        batch = self.exclude_rows(batch, _match_all_cells(batch, headers, _is_blank), "empty")
        return self.exclude_rows(batch, _match_all_cells(batch, headers, _is_repeated_header), "captions")


def build_count_entries(
    code_prefix: str, keys: Iterable[str], counts: Mapping[str, int]
) -> tuple[RowCountEntry, ...]:
    """Return an entry for each of `keys` with a nonzero count, labeled `<code_prefix>.<key>`."""
    return tuple(
        RowCountEntry(key=key, label=Message(f"{code_prefix}.{key}"), count=counts[key])
        for key in keys
        if counts.get(key)
    )


def _convert_batch(
    specs: Sequence[ColumnSpec],
    unused_names: Sequence[str],
    partition: Partition,
    record_offset: int,
    full_batch: RawBatch,
) -> tuple[RawBatch, ParsedBatch]:
    """Return the used columns of `full_batch`, which come first, and all its columns converted."""
    raw_batch = replace(full_batch, columns=full_batch.columns[: len(specs)])
    unused_columns = dict(
        zip(unused_names, map(encode_any_column, full_batch.columns[len(specs) :]), strict=True)
    )
    batch = parse_batch(raw_batch, specs, partition, record_offset)
    for spec in specs:
        if spec.value_type is ValueType.IDENTIFIER:
            _ = batch.text_columns[spec.name].keys  # Cached, so that the consumer's thread need not hash.
    return raw_batch, replace(batch, unused_columns=unused_columns)


def _is_blank(_header: str, cells: pa.Array) -> pa.Array:
    return strip_whitespace(cells).is_null()


def _is_repeated_header(header: str, cells: pa.Array) -> pa.Array:
    spellings = {header.strip(), header.strip().lower(), header.strip().upper(), normalize_header(header)}
    return pc.is_in(strip_whitespace(cells), pa.array(spellings, pa.string()))


def _match_all_cells(
    batch: ParsedBatch, headers: dict[str, str], predicate: Callable[[str, pa.Array], pa.Array]
) -> BoolArray:
    """Return the mask of the rows in which `predicate(header, cells)` holds for every column in `headers`."""
    is_match = np.full(len(batch), bool(headers))
    # Text columns with small dictionaries come first: they are cheap, and usually eliminate every row.
    entry_counts = {name: len(column.dictionary) for name, column in batch.text_columns.items()}
    for name in sorted(headers, key=lambda name: entry_counts.get(name, np.inf)):
        column = batch.text_columns.get(name)
        if column and len(column.dictionary) <= np.count_nonzero(is_match):
            is_match &= column.expand_mask(predicate(headers[name], column.dictionary))
        else:
            cells = (
                column.dictionary.take(column.codes[is_match])
                if column
                else batch.value_columns[name].filter(is_match)
            )
            is_match[is_match] = to_mask(predicate(headers[name], cells.cast(pa.string())))
        if not is_match.any():
            break
    return is_match
