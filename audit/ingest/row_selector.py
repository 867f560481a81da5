"""Selection of rows by tenant and by the `filter` setting."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.arrays import BoolArray
from audit.config.columns import ColumnRole
from audit.config.settings import Settings
from audit.ingest.batches import ParsedBatch, parse_batch
from audit.ingest.cell_errors import is_error_cell
from audit.ingest.column_profile import FALSE_VALUES, TRUE_VALUES
from audit.ingest.column_rules import is_tenant_header
from audit.ingest.headers import format_quoted_list, normalize_header
from audit.ingest.parsers.strings import DictionaryColumn, normalize_strings, pad_three_decimals
from audit.ingest.source import Partition, PartitionedSource
from audit.ingest.tenants import normalize_tenant_id

_DATE_PATTERN = r"^(\d{4}-\d\d-\d\d)"
# The parts of a lowercase timestamp that differ between formats and not between values.
_TIMESTAMP_PATTERN = rf"{_DATE_PATTERN}[ t](\d\d:\d\d:\d\d)(?:\.0+)?(?:z|\+00:?00)?$"


class RowSelector:
    """Selects the rows of one table.

    Args:
        source: The table.
        settings: The tenant's settings.
        tenant_key: The normalized id to select in the tenant column, or None to select all rows.
        is_shared: Whether other tenants are known to read `source`.
    """

    def __init__(
        self, source: PartitionedSource, settings: Settings, tenant_key: str | None, is_shared: bool
    ) -> None:
        self.is_shared = is_shared  # Also set when another tenant's row is found.
        self._source, self._tenant_key = source, tenant_key
        filters = {
            name: _normalize_filter_values(settings.filter[spec.header])
            for name, spec in source.column_specs.items()
            if spec.role is ColumnRole.FILTER and spec.header
        }
        # The accepted values of each column, in lowercase, with "" for a blank.
        self._filters = {name: values for name, values in filters.items() if name in source.columns}
        self.absent_filters = filters.keys() - self._filters.keys()
        # The rows that these reject belong to other tenants, so they are in no count.
        self._tenant_filters = (
            {"tenant": {tenant_key}}
            if tenant_key
            else {
                name: values
                for name, values in self._filters.items()
                if is_tenant_header(source.columns[name], is_shared)
            }
        )
        # From `join_filters`: candidate ids, and whether they are the ones to reject or to retain.
        self._joined_filter: tuple[pa.Array, bool] | None = None
        self._filter_headers = [source.columns[name] for name in self._filters]
        self._has_rows = self._has_matching_rows = False
        self.rejecting_filters: set[str] = set()  # The names of the filters that have rejected a row.

    @property
    def selects_all_rows(self) -> bool:
        """Whether no column identifies the tenant of a row."""
        return not self._tenant_filters

    def list_unattributed_keys(self) -> list[str]:
        """Return the ledger keys under which the rows that are counted may be other tenants'."""
        if not self.is_shared:
            return []
        is_partitioned_by_tenant = all(
            partition.get_constant("tenant") for partition in self._source.partitions
        )
        keys = [] if is_partitioned_by_tenant else ["empty", "captions"]
        return [*keys, "filtered", "without_rows"] if self.selects_all_rows else keys

    def skip_partition(self, partition: Partition) -> bool:
        """Return whether the directory of `partition` names another tenant."""
        tenant_id = partition.get_constant("tenant")
        is_other = bool(self._tenant_key and tenant_id and normalize_tenant_id(tenant_id) != self._tenant_key)
        self.is_shared |= is_other
        return is_other

    def drop_other_tenants(self, batch: ParsedBatch) -> ParsedBatch:
        """Return `batch` without other tenants' rows. A row with a blank tenant is retained."""
        self._has_rows |= len(batch) > 0
        for name, values in self._tenant_filters.items():
            is_other = ~_match_values(batch.text_columns[name], {*values, ""})
            self.is_shared |= bool(is_other.any())
            batch = batch.drop_rows(is_other)
        return batch

    def find_filtered_rows(self, batch: ParsedBatch) -> BoolArray:
        """Return the mask of the rows that `filter` rejects."""
        is_filtered = np.zeros(len(batch), bool)
        for name, values in self._filters.items():
            if not (is_match := _match_filter(batch.text_columns[name], values)).all():
                is_filtered |= ~is_match
                self.rejecting_filters.add(name)
        if self._joined_filter:
            candidate_ids, is_rejected = self._joined_filter
            column = batch.text_columns["candidate_id"]
            is_filtered |= column.expand_mask(pc.is_in(column.dictionary, candidate_ids)) == is_rejected
        self._has_matching_rows |= not is_filtered.all()
        return is_filtered

    def scan_rows(self, name: str) -> Iterator[tuple[ParsedBatch, BoolArray]]:
        """Read the column `name` in a separate pass. Yield the tenant's rows, and which are filtered."""
        key_names = ["candidate_id"] if self._joined_filter else []
        names = list(dict.fromkeys([name, *key_names, *self._tenant_filters, *self._filters]))
        specs = [self._source.column_specs[column_name] for column_name in names]
        for partition in self._source.partitions:
            if not self.skip_partition(partition):
                for raw_batch in partition.read_columns(names):
                    batch = self.drop_other_tenants(parse_batch(raw_batch, specs, partition))
                    yield batch, self.find_filtered_rows(batch)

    def join_filters(self, candidates: RowSelector, names: Sequence[str]) -> None:
        """Apply the filters `names`, whose columns only the candidates table has, to this scores table.

        A candidate is retained if any of their rows is. One who is not listed has blank values.
        """
        retained_chunks, rejected_chunks = [], []
        for batch, is_filtered in candidates.scan_rows("candidate_id"):
            column = batch.text_columns["candidate_id"]
            retained_chunks.append(column[~is_filtered].drop_unused_entries().dictionary)
            rejected_chunks.append(column[is_filtered].drop_unused_entries().dictionary)
        retained_ids, rejected_ids = (
            pa.chunked_array(chunks, pa.string()).unique() for chunks in (retained_chunks, rejected_chunks)
        )
        if all("" in candidates._filters[name] for name in names):
            self._joined_filter = rejected_ids.filter(pc.invert(pc.is_in(rejected_ids, retained_ids))), True
        else:
            self._joined_filter = retained_ids, False
        self._filter_headers += [candidates._source.columns[name] for name in names]
        self.is_shared |= not candidates._tenant_filters.keys().isdisjoint(names)

    def list_filtered_columns(self) -> set[str]:
        """Return the canonical names of the columns on whose values `filter` has rejected a row."""
        columns = self._source.columns
        headers = {columns[name] for name in self.rejecting_filters}
        names = {name for name, header in columns.items() if header in headers}
        # A stage column is not mapped unless `stages` is set.
        return names | ({"stage"} & set(map(normalize_header, headers)))

    def format_empty_filter_error(self) -> str | None:
        """Return an error message if the table has rows and `filter` rejected all of them."""
        if not self._filter_headers or not self._has_rows or self._has_matching_rows:
            return None
        return (
            f"No row of {self._source.name} matches 'filter' on {format_quoted_list(self._filter_headers)}. "
            "Write each value as the table has it. A row must match on every column."
        )


def _normalize_filter_values(values: Sequence[str]) -> set[str]:
    """Normalize `values` as cells are. `true` and `false` match every spelling, and `false` a blank too."""
    strings = pa.array(values, pa.string())
    strings = normalize_strings(pa.concat_arrays([strings, pad_three_decimals(strings)]))
    normalized = set(_normalize_times(pc.utf8_lower(strings)).fill_null("").to_pylist())
    for boolean, synonyms in (("true", TRUE_VALUES), ("false", FALSE_VALUES)):
        if boolean in normalized:
            normalized |= synonyms
        elif not normalized.isdisjoint(synonyms - {""}):
            normalized.add(boolean)
    return normalized


def _normalize_times(strings: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(strings, _TIMESTAMP_PATTERN, r"\1 \2")


def _match_filter(column: DictionaryColumn, values: Collection[str]) -> BoolArray:
    """A date in `values` also matches every time of that day."""
    is_match = _match_values(column, values)
    if any(re.match(_DATE_PATTERN, value) for value in values):
        times = _normalize_times(pc.utf8_lower(column.dictionary))
        for entries in (times, pc.replace_substring_regex(times, rf"{_DATE_PATTERN}[ t].*", r"\1")):
            is_match |= _match_values(replace(column, dictionary=entries), values)
    return is_match


def _match_values(column: DictionaryColumn, values: Collection[str]) -> BoolArray:
    """A spreadsheet error may hide any value. It matches, so that validation reports its row."""
    entries = pc.utf8_lower(column.dictionary).fill_null("")
    return column.expand_mask(pc.is_in(entries, pa.array(values, pa.string()))) | is_error_cell(column)
