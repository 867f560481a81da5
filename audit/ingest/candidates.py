"""The join of the candidates table to the candidates in the scores table."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from audit.arrays import BoolArray, IntArray, sum_weights
from audit.config.columns import parse_column_key
from audit.config.settings import Settings
from audit.errors import ValidationErrors
from audit.formatting import format_count
from audit.ingest.auxiliary_columns import AuxiliaryColumnReader
from audit.ingest.batches import ParsedBatch
from audit.ingest.candidate_records import CandidateRecords
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.headers import format_quoted_list
from audit.ingest.key_index import NULL_CODE
from audit.ingest.row_scanner import TenantRowScanner
from audit.ingest.scores import ScoreReader
from audit.ingest.source import PartitionedSource
from audit.ingest.tables import CandidateAttributes

# The person columns that are not a self-reported group.
_IDENTIFYING_COLUMNS = ("first_name", "last_name", "full_name", "zip", "date_of_birth", "email")
# With pool = "candidates": the share of the rows whose filtered candidates may remain in the pool.
_MAX_FILTERED_POOL_SHARE = 0.02


class CandidateReader:
    """Reads the candidates table into `candidate_records`. Create it before `score_reader` reads its rows."""

    def __init__(
        self,
        source: PartitionedSource,
        create_scanner: Callable[[PartitionedSource], TenantRowScanner],
        score_reader: ScoreReader,
        settings: Settings,
        candidate_records: CandidateRecords,
    ) -> None:
        self._source, self._create_scanner = source, create_scanner
        self._score_reader, self._settings = score_reader, settings
        self._encoder, self._records = score_reader.candidate_encoder, candidate_records
        scores = score_reader.scanner
        # The candidates with a row that `filter` or `window` excluded, and those with no audited row.
        self._filtered_ids, self._unscored_ids = _create_id_set(), _create_id_set()
        if "candidate_id" in scores.source.columns:
            scores.excluded_ids = self._filtered_ids
        if names := [name for name in source.columns if name in scores.selector.absent_filters]:
            scores.selector.join_filters(self.scanner.selector, names)
        self._is_started = False
        # Every row, with the indices of `_unscored_ids` after those of the scored candidates.
        self._listed_records: CandidateRecords | None = None
        self.unlisted_count = 0  # Candidates who are only in the scores table.
        self.unscored_count = 0  # Candidates who are only in the candidates table.

    @cached_property
    def scanner(self) -> TenantRowScanner:
        """It is created late, because a tenant with no rows in the window may be absent from this table."""
        return self._create_scanner(self._source)

    @cached_property
    def auxiliary_reader(self) -> AuxiliaryColumnReader:
        score_names = self._score_reader.auxiliary_reader.names
        names = [name for name in self._settings.auxiliary_columns if name not in score_names]
        return AuxiliaryColumnReader(self.scanner, self._settings, names)

    def read_rows(self, weights: IntArray | None) -> None:
        """`weights` is by scored candidate. Unscored candidates are excluded, unless they are in the pool."""
        selector, self._is_started = self.scanner.selector, True
        # Beside scores of several tenants, a table that does not identify tenants lists them all.
        selector.is_shared |= self._score_reader.scanner.selector.is_shared and selector.selects_all_rows
        if self._settings.pool in (None, "scored") and weights is None:
            self._listed_records = CandidateRecords([self._source], self._settings, _IDENTIFYING_COLUMNS)
        is_listed = np.zeros(len(self._encoder), bool)
        for batch in self.scanner.iter_batches():
            candidate_index = self._add_batch(batch, len(is_listed))
            is_listed[candidate_index[candidate_index < len(is_listed)]] = True
        if "without_rows" in selector.list_unattributed_keys():
            self._unscored_ids = _create_id_set()  # They may be another tenant's.
        self.unlisted_count = sum_weights(~is_listed, weights)
        self.unscored_count = len(self._unscored_ids) + len(self._encoder) - len(is_listed)

    def format_errors(self) -> list[str]:
        if not self._is_started:
            return []
        return [*self.scanner.inspector.format_errors(), *self.scanner.format_errors().values()]

    def find_pool_filter_error(self) -> str | None:
        """Return an error if a filter that selects whole candidates, not jobs, cannot apply to the pool."""
        reader = self._score_reader
        if self._settings.pool != "candidates" or self._filtered_ids.has_keys(self._encoder.keys).any():
            return None
        names = reader.scanner.selector.rejecting_filters & self.scanner.selector.absent_filters
        retained_count, row_count = reader.raw_job_sizes.sum(), reader.unfiltered_job_sizes.sum()
        if not names or retained_count >= (1 - _MAX_FILTERED_POOL_SHARE) * row_count:
            return None
        headers = format_quoted_list(sorted(parse_column_key(name)[1] for name in names))
        return (
            f"'filter' on {headers} removes candidates from the scores table, but the candidates table has "
            'no such column. With pool = "candidates" they would count as not selected. Add the column to '
            "the candidates table."
        )

    def find_join_error(self, scored_count: int) -> str | None:
        """Return an error if most of the `scored_count` candidates are missing from the table."""
        filter_error = self.scanner.selector.format_empty_filter_error()
        if filter_error or 2 * self.unlisted_count <= scored_count:
            return filter_error
        scores, candidates = self._score_reader.scanner.source, self.scanner.source
        return (
            f"Only {scored_count - self.unlisted_count:,} of the {format_count(scored_count, 'candidate')} "
            f"in {scores.name} (column '{scores.columns['candidate_id']}') are in {candidates.name} "
            f"(column '{candidates.columns['candidate_id']}'). Check that the tables belong together and use "
            "the same id format: 007 does not match 7. 'columns' selects the id column."
        )

    def build_listed_candidates(self) -> tuple[CandidateAttributes, BoolArray] | None:
        """Return `Inputs.listed_candidates`. A candidate whose rows were filtered has a score row."""
        has_filtered_row = self._filtered_ids.has_keys(self._unscored_ids.keys)
        if self._listed_records is None or has_filtered_row.all():
            return None
        has_score_row = np.concatenate([np.ones(len(self._encoder), bool), has_filtered_row])
        attributes = self._listed_records.build_attributes(len(has_score_row), None, ValidationErrors())
        return attributes, has_score_row

    def _add_batch(self, batch: ParsedBatch, scored_count: int) -> IntArray:
        """Return the candidate index of each row that is not excluded."""
        scanner, is_pool = self.scanner, self._settings.pool == "candidates"
        batch = scanner.exclude_rows(batch, scanner.validate_ids(batch), "faulty")
        ids = batch.text_columns["candidate_id"]
        encode_ids = self._encoder.encode_column if is_pool else self._encoder.find_codes
        listed_index = candidate_index = encode_ids(ids)
        is_excluded = candidate_index == NULL_CODE
        if is_excluded.any():
            candidate_index = candidate_index[~is_excluded]
            listed_index[is_excluded] = scored_count + self._unscored_ids.encode_column(ids[is_excluded])
        if self._listed_records is not None:
            self._listed_records.add_batch(batch, listed_index)
        batch = scanner.exclude_rows(batch, is_excluded, "without_rows")
        scanner.validate_cells(batch, scanner.source.columns)
        batch = scanner.inspect_rows(batch)
        scanner.row_counts["listed"] += len(candidate_index)
        self._records.add_batch(batch, candidate_index)
        self.auxiliary_reader.add_candidate_batch(batch, candidate_index)
        return candidate_index


def _create_id_set() -> DictionaryEncoder:
    return DictionaryEncoder(should_retain_values=False)
