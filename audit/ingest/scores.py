"""Conversion of the scores table to validated, integer-encoded rows."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import Columns, IntArray, KeyArray, sum_weights
from audit.config.settings import Settings
from audit.ingest.auxiliary_columns import AuxiliaryColumnReader
from audit.ingest.badges import BadgeParser
from audit.ingest.batches import ParsedBatch
from audit.ingest.candidate_records import CandidateRecords
from audit.ingest.counts import CountReader
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.job_sizes import JobSizeCounter
from audit.ingest.key_index import NULL_CODE
from audit.ingest.parsers.timestamps import TimestampParser
from audit.ingest.row_scanner import RowError, TenantRowScanner
from audit.ingest.score_column import ScoreParser
from audit.ingest.tables import RowSink, get_auxiliary_column_name
from audit.ingest.window import filter_by_window


class ScoreReader:
    """Reads the scores table, and adds any candidate attributes in it to `candidate_records`."""

    def __init__(
        self,
        scanner: TenantRowScanner,
        settings: Settings,
        candidate_records: CandidateRecords,
        should_retain_ids: bool,
    ) -> None:
        self.job_encoder, self.candidate_encoder = DictionaryEncoder(), DictionaryEncoder(should_retain_ids)
        self.auxiliary_reader = AuxiliaryColumnReader(scanner, settings, settings.auxiliary_columns)
        self.count_reader = CountReader(scanner, settings)
        self.valid_row_count = 0
        self.scanner, self._settings, self._candidate_records = scanner, settings, candidate_records
        self._score_parser = ScoreParser(scanner, settings)
        self._badge_parser = BadgeParser(scanner, settings, self._score_parser.column_name)
        self._timestamp_parser = TimestampParser(partial(scanner.scan_column, "scored_at"))
        self._invalid_timestamp_count = 0
        self._category_encoder = DictionaryEncoder()
        self._category_by_job = np.empty(0, np.int32)
        self._raw_size_counter, self._unfiltered_size_counter = JobSizeCounter(), JobSizeCounter()

    def read_rows(self, sink: RowSink) -> None:
        """Pass all valid rows to `sink`."""
        for batch in map(self._validate_batch, self.scanner.iter_batches(self._parse_unfiltered_batch)):
            if len(batch):
                sink(self._encode_batch(batch))

    @property
    def ordered_by(self) -> Literal["score", "rank"] | None:
        return self._score_parser.column_name if self._score_parser.has_values else None

    @property
    def note_counts(self) -> dict[str, int]:
        return {
            **self._badge_parser.note_counts,
            "unreadable_times": self._invalid_timestamp_count,
            "unreadable_rank": self._score_parser.invalid_rank_count,
            "zero_count_rows": self.count_reader.zero_row_count,
        }

    @property
    def has_badges(self) -> bool:
        return self._badge_parser.has_badges

    @property
    def job_categories(self) -> pa.Array | None:
        """The category name by job index, or None if there is no job_category column."""
        if "job_category" not in self.scanner.source.columns:
            return None
        codes = pa.array(self._category_by_job, mask=self._category_by_job == NULL_CODE)
        return self._category_encoder.dictionary.take(codes)

    @property
    def job_keys(self) -> KeyArray:
        return self.job_encoder.keys if "job_id" in self.scanner.source.columns else np.zeros(1, np.uint64)

    @property
    def raw_job_sizes(self) -> IntArray:
        """See `Inputs`."""
        return self._raw_size_counter.get_sizes(self.job_keys)

    @property
    def unfiltered_job_sizes(self) -> IntArray:
        """See `Inputs`."""
        counter = self._unfiltered_size_counter if self._settings.filter else self._raw_size_counter
        return counter.get_sizes(self.job_keys)[: len(self.job_keys)]

    def format_errors(self) -> list[str]:
        messages = self.scanner.format_errors()
        if (error := self._badge_parser.unknown_badge_error) in messages:
            messages[error] += self._badge_parser.describe_unknown_values()
        return [*messages.values(), *self._score_parser.iter_column_errors(self.valid_row_count > 0)]

    def _parse_unfiltered_batch(self, batch: ParsedBatch) -> ParsedBatch:
        batch = self.count_reader.parse_batch(batch)
        if self._settings.filter:
            self._unfiltered_size_counter.add_batch(batch)
        return batch

    def _validate_batch(self, batch: ParsedBatch) -> ParsedBatch:
        """Parse timestamps, scores and badges, and exclude the invalid and out-of-window rows."""
        batch = self.count_reader.drop_zero_rows(batch)
        self._raw_size_counter.add_batch(batch)
        if "scored_at" in batch.value_columns:
            batch = self._exclude_error_cells(batch, ["scored_at"])
            timestamps, is_invalid = self._timestamp_parser.parse_column(batch.value_columns["scored_at"])
            self._invalid_timestamp_count += sum_weights(is_invalid, batch.weights)
            batch = batch.with_values(scored_at=timestamps)
            if self._settings.window:
                batch = filter_by_window(self.scanner, batch, self._settings.window)
        unparsed_names = [name for name in self.scanner.source.columns if name != "scored_at"]
        batch = self._exclude_error_cells(batch, unparsed_names)
        has_invalid_id = self.scanner.validate_ids(batch)
        scores, has_invalid_score = self._score_parser.parse_batch(batch)
        if self._score_parser.has_tie_rank:
            batch = batch.with_values(tie_rank=self._score_parser.parse_tie_ranks(batch))
        badges, has_invalid_badge = self._badge_parser.parse_batch(batch, scores)
        is_invalid = (
            has_invalid_id | has_invalid_score | has_invalid_badge | self.count_reader.validate_batch(batch)
        )
        batch = self.scanner.exclude_rows(batch.with_values(score=scores, badge=badges), is_invalid, "faulty")
        return self.scanner.inspect_rows(batch)

    def _exclude_error_cells(self, batch: ParsedBatch, names: Sequence[str]) -> ParsedBatch:
        return self.scanner.exclude_rows(batch, self.scanner.validate_cells(batch, names), "faulty")

    def _encode_batch(self, batch: ParsedBatch) -> Columns:
        """Return the columns that `RowSink` specifies."""
        text_columns, row_count = batch.text_columns, len(batch)
        if "job_id" in text_columns:
            job_index = self.job_encoder.encode_column(text_columns["job_id"])
        else:
            job_index = np.zeros(row_count, np.int32)
        if "candidate_id" in text_columns:
            candidate_index = self.candidate_encoder.encode_column(text_columns["candidate_id"])
        else:
            candidate_index = np.arange(
                self.valid_row_count, self.valid_row_count + row_count, dtype=np.int32
            )
        self.valid_row_count += row_count
        self._candidate_records.add_batch(batch, candidate_index)
        self.count_reader.add_weights(batch, candidate_index)
        if "job_category" in text_columns:
            category_codes = self._category_encoder.encode_column(text_columns["job_category"])
            self._assign_job_categories(batch.record_numbers, job_index, category_codes)
        record_numbers = batch.record_numbers.astype(np.min_scalar_type(batch.record_numbers[-1]))
        columns: Columns = {"record": record_numbers, "job": job_index, "candidate": candidate_index}
        for name in ("score", "tie_rank", "badge", "scored_at"):
            if name in batch.value_columns:
                columns[name] = batch.value_columns[name]
        for name, values in self.auxiliary_reader.parse_batch(batch).items():
            columns[get_auxiliary_column_name(self._settings.auxiliary_columns.index(name))] = values
        return columns

    def _assign_job_categories(
        self,
        record_numbers: NDArray[np.int64],
        job_index: NDArray[np.int32],
        category_codes: NDArray[np.int32],
    ) -> None:
        """Assign each job its first non-blank category, and record an error for rows that conflict."""
        new_job_count = max(len(self.job_encoder), 1) - len(self._category_by_job)
        self._category_by_job = np.append(self._category_by_job, np.full(new_job_count, NULL_CODE, np.int32))
        has_category = category_codes != NULL_CODE
        unassigned_rows = np.flatnonzero(has_category & (self._category_by_job[job_index] == NULL_CODE))
        jobs, first_indices = np.unique(job_index[unassigned_rows], return_index=True)
        self._category_by_job[jobs] = category_codes[unassigned_rows[first_indices]]
        cause = (
            "the job has another category on an earlier row. Use one category per job"
            if len(self.job_encoder)
            else "there are several categories but no job_id column. Name one in 'columns'"
        )
        error = RowError(
            "job_category", cause + ', or ignore categories with columns = { job_category = "" }.'
        )
        is_conflict = has_category & (self._category_by_job[job_index] != category_codes)
        self.scanner.record_error(error, record_numbers, is_conflict)
