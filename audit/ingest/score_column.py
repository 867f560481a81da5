"""Parsing and validation of the column that orders the rows: the score, or else the rank."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from audit.arrays import BoolArray, FloatArray, sum_weights
from audit.config.settings import Settings
from audit.formatting import format_count
from audit.ingest.batches import ParsedBatch
from audit.ingest.parsers.numbers import AMBIGUOUS_NUMBER_MESSAGE
from audit.ingest.row_scanner import RowError, TenantRowScanner

_MAX_EXCESS_ZERO_RANKS = 10
# The evidence that the scores are on another scale than the thresholds: 0 to 100 instead of 0 to 1.
_MIN_SCALE_SCORE_COUNT = 20
_MIN_OVER_ONE_SHARE = 0.9


class ScoreParser:
    def __init__(self, scanner: TenantRowScanner, settings: Settings) -> None:
        self.column_name: Literal["score", "rank"] = "score" if "score" in scanner.source.columns else "rank"
        # Thresholds do not apply to ranks.
        self.thresholds = settings.ordered_thresholds if self.column_name == "score" else ()
        self._is_ascending_rank = self.column_name == "rank" and settings.is_lower_better("rank")
        self.has_values = False
        self._scanner = scanner
        self._number_parser = scanner.source.create_number_parser(
            partial(scanner.scan_column, self.column_name)
        )
        self.has_tie_rank = {"score", "rank"} <= scanner.source.columns.keys()
        self.invalid_rank_count = 0
        self._rank_parser = scanner.source.create_number_parser(partial(scanner.scan_column, "rank"))
        # Updated only until two distinct scores have occurred.
        self._min_score, self._max_score = np.inf, -np.inf
        self._max_percent_score = -np.inf
        # The scores that are greater than 1 and have no percent sign.
        self._first_record_over_one = self._over_one_count = 0
        self._score_count = 0
        self._rank_counts = np.zeros(3, np.int64)  # The people with a negative rank, rank 0 and rank 1.

    def parse_batch(self, batch: ParsedBatch) -> tuple[FloatArray, BoolArray]:
        """Return the scores, with NaN for a blank or invalid one, and the mask of the invalid rows."""
        name = self.column_name
        if name not in batch.value_columns:
            return np.full(len(batch), np.nan), np.zeros(len(batch), bool)
        column = batch.value_columns[name]
        parsed = self._number_parser.parse_column(column)
        description = f"the {name} is not a finite number. Correct it, or leave it empty if there is none."
        self._scanner.record_error(RowError(name, description), batch.record_numbers, parsed.is_invalid)
        self._scanner.record_error(
            RowError(name, AMBIGUOUS_NUMBER_MESSAGE), batch.record_numbers, parsed.is_ambiguous
        )
        is_invalid = parsed.is_invalid | parsed.is_ambiguous
        scores = parsed.values + 0.0  # Converts -0.0 to 0.0, so that they tie.
        if is_invalid.any():
            scores[is_invalid] = np.nan
        if column.type in (pa.float32(), pa.float16()):
            # float32(0.7) is slightly less than 0.7, but must meet a threshold of 0.7.
            for threshold in self.thresholds:
                scores[scores == pa.scalar(threshold).cast(column.type, safe=False).as_py()] = threshold
        self._update_statistics(batch, scores, parsed.is_percent)
        return scores, is_invalid

    def parse_tie_ranks(self, batch: ParsedBatch) -> FloatArray:
        """Return the ranks that order equal scores, with NaN for a blank or invalid one."""
        parsed = self._rank_parser.parse_column(batch.value_columns["rank"])
        is_invalid = parsed.is_invalid | parsed.is_ambiguous
        self.invalid_rank_count += sum_weights(is_invalid, batch.weights)
        return np.where(is_invalid, np.nan, parsed.values)

    def iter_column_errors(self, has_rows: bool) -> Iterator[str]:
        """Yield the errors that depend on the entire column. `has_rows` is whether any row was valid."""
        source = self._scanner.source
        if self.has_tie_rank and has_rows and self._min_score >= self._max_score:
            yield (
                f"{source.describe_column('score')}: the scores are all blank or all equal, and there is "
                """also a rank column. To shortlist by rank, set columns = { score = "" }. """
                """To ignore it, set columns = { rank = "" }."""
            )
        negative_count, zero_count, first_count = self._rank_counts.tolist()
        # Ranks that start at 0 have about as many 0s as 1s.
        if first_count and (negative_count or zero_count > 2 * first_count + _MAX_EXCESS_ZERO_RANKS):
            yield (
                f"{source.describe_column('rank')}: {format_count(negative_count + zero_count, 'row')} with "
                f"a rank of 0 or less would be shortlisted before the {first_count:,} with rank 1. If such a "
                "value means 'not ranked', leave the cell empty. Otherwise, number the ranks from 1."
            )
        if np.isfinite(self._max_percent_score):
            yield from self._iter_percent_errors()
        elif "badge" not in source.columns and (scale := self._describe_other_scale()):
            yield (
                f"{source.describe_column('score')}: {scale}, so nearly everyone would get the same badge. "
                "Write 'thresholds' on the scale of the scores."
            )

    def _describe_other_scale(self) -> str | None:
        if not self.thresholds or self._score_count < _MIN_SCALE_SCORE_COUNT:
            return None
        if min(self.thresholds) > 1 and not self._over_one_count:
            return "every threshold is above 1, but no score is"
        are_fractions = all(0 < threshold < 1 for threshold in self.thresholds)
        if are_fractions and self._over_one_count >= _MIN_OVER_ONE_SHARE * self._score_count:
            return f"every threshold is below 1, but {self._over_one_count:,} scores are above 1"
        return None

    def _iter_percent_errors(self) -> Iterator[str]:
        source = self._scanner.source
        if self._over_one_count and self._max_percent_score <= 1:
            error = RowError(
                self.column_name,
                "the score is greater than 1 and has no % sign, but other scores have one. Use one format.",
            )
            yield self._scanner.format_error(error, self._first_record_over_one, self._over_one_count)
        if max(self.thresholds, default=0) > max(1, self._max_percent_score):
            yield (
                f"{source.name}: the scores are percentages, and 87% is read as 0.87. "
                "Write 'thresholds' on the same scale: 0.8 for 80%."
            )

    def _update_statistics(self, batch: ParsedBatch, scores: FloatArray, is_percent: BoolArray) -> None:
        if self._is_ascending_rank:
            masks = scores < 0, scores == 0, scores == 1
            self._rank_counts += [sum_weights(mask, batch.weights) for mask in masks]
        if self.thresholds:
            self._score_count += int(np.count_nonzero(~np.isnan(scores)))
        if is_percent.any():
            self._max_percent_score = max(self._max_percent_score, scores[is_percent].max())
        if (is_over_one := (scores > 1) & ~is_percent).any():
            first_record = int(batch.record_numbers[is_over_one.argmax()])
            self._first_record_over_one = self._first_record_over_one or first_record
            self._over_one_count += int(np.count_nonzero(is_over_one))
        if self._min_score >= self._max_score and not np.isnan(scores).all():
            self.has_values = True
            self._min_score = min(self._min_score, np.nanmin(scores))
            self._max_score = max(self._max_score, np.nanmax(scores))
