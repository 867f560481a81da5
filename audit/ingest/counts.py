"""Parsing and validation of the `count` column, with which one row stands for several people."""

from functools import partial

import numpy as np
import pyarrow.compute as pc

from audit.arrays import BoolArray, IntArray
from audit.config.columns import ColumnRole
from audit.config.settings import Settings
from audit.errors import AuditError
from audit.ingest.batches import ParsedBatch
from audit.ingest.parsers.numbers import AMBIGUOUS_NUMBER_MESSAGE
from audit.ingest.row_scanner import RowError, TenantRowScanner

# The limit of NumPy's hypergeometric sampler. Every sum of counts then fits in 32 bits.
MAX_TOTAL_COUNT = 999_999_999
_TOTAL_PATTERN = r"(?i)^((grand|sub)[ -]?)?totals?:?$|^\(?all\)?$|^all (genders|sexes|races|jobs|groups)$"
# The values of the column "count_error" are indices into these descriptions, or -1.
_ERROR_DESCRIPTIONS = (
    AMBIGUOUS_NUMBER_MESSAGE,
    "the count is blank, negative or not a whole number. It must be the number of people that the row "
    """stands for. If the column holds something else, set columns = { count = "" }.""",
    f"the count exceeds the limit of {MAX_TOTAL_COUNT:,} people.",
)
_TOTAL_ROW_MESSAGE = "the row appears to be a total, so its people would be counted twice. Remove it."


class CountReader:
    """Reads each row's weight. Without a `count` column, its methods leave the batches unchanged."""

    def __init__(self, scanner: TenantRowScanner, settings: Settings) -> None:
        self._scanner, self._settings, source = scanner, settings, scanner.source
        self._has_column = "count" in source.columns and source.column_specs["count"].role is ColumnRole.ROW
        self._number_parser = source.create_number_parser(partial(scanner.scan_column, "count"))
        # Arrays whose two rows are the candidate index and the weight.
        self._chunks: list[IntArray] = []
        self.zero_row_count = 0

    def parse_batch(self, batch: ParsedBatch) -> ParsedBatch:
        """Return `batch` with weights. A row with an invalid count has the weight 1."""
        if not self._has_column:
            return batch
        parsed = self._number_parser.parse_column(batch.value_columns["count"])
        counts = parsed.values
        is_whole = (counts >= 0) & (counts == np.floor(counts)) & ~parsed.is_percent
        error_index = np.select([parsed.is_ambiguous, ~is_whole, counts > MAX_TOTAL_COUNT], range(3), -1)
        weights = np.where(error_index < 0, counts, 1).astype(np.int64)
        return batch.with_values(weight=weights, count_error=error_index)

    def drop_zero_rows(self, batch: ParsedBatch) -> ParsedBatch:
        if batch.weights is None:
            return batch
        self.zero_row_count += int(np.count_nonzero(batch.weights == 0))
        return batch.drop_rows(batch.weights == 0)

    def validate_batch(self, batch: ParsedBatch) -> BoolArray:
        """Record invalid counts and rows of totals, and return the mask of those rows."""
        if batch.weights is None:
            return np.zeros(len(batch), bool)
        masks = {
            RowError("count", description): batch.value_columns["count_error"] == error_index
            for error_index, description in enumerate(_ERROR_DESCRIPTIONS)
        }
        for name, column in batch.text_columns.items():
            if name in ("job_id", "gender", "race", "hispanic", *self._settings.other_attributes):
                is_total = column.expand_mask(pc.match_substring_regex(column.dictionary, _TOTAL_PATTERN))
                masks[RowError(name, _TOTAL_ROW_MESSAGE)] = is_total & (batch.weights > 1)
        for error, is_invalid in masks.items():
            self._scanner.record_error(error, batch.record_numbers, is_invalid)
        return np.asarray(np.any(list(masks.values()), axis=0))

    def add_weights(self, batch: ParsedBatch, candidate_index: IntArray) -> None:
        if self._has_column:
            self._chunks.append(np.array([candidate_index, batch.value_columns["weight"]]))

    def build_weights(self) -> IntArray | None:
        """Return the weights by candidate index, or None if every row is one person."""
        if all((chunk[1] == 1).all() for chunk in self._chunks):
            return None
        candidate_index, weights = np.hstack(self._chunks)
        location = self._scanner.source.describe_column("count")
        if weights.sum() > MAX_TOTAL_COUNT:
            raise AuditError(
                f"{location}: the counts total {weights.sum():,}, and the limit is {MAX_TOTAL_COUNT:,} "
                "people. Audit fewer with 'window' or 'filter'."
            )
        if np.bincount(candidate_index).max() > 1:
            raise AuditError(
                f"{location}: a row stands for that many people, but a candidate_id occurs in several rows, "
                "so the number of distinct people is undefined. If the ids do not identify people, set "
                """columns = { candidate_id = "" }. If each row is one person, set """
                """columns = { count = "" }."""
            )
        if self._settings.pool == "candidates":
            raise AuditError(
                f'{location}: pool = "candidates" requires one row for each person and job, because a count '
                """does not show who is in several jobs. Export those rows, or set pool = "unknown"."""
            )
        return np.asarray(weights[np.argsort(candidate_index)])
