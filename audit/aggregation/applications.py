"""The counts of Local Law 144, computed from the deduplicated rows."""

import numpy as np
import pyarrow as pa
lazy from scipy import sparse

from audit.aggregation.counts import ApplicationCounts, CategoryApplications
from audit.aggregation.job_batch import JobBatch
from audit.aggregation.ranking import decode_ordinals, encode_ordinals
from audit.aggregation.row_table import RowTable
from audit.aggregation.strata import encode_categories
from audit.arrays import IntArray, add_weights, sum_weights, sum_weights_by_index, take_weights

_DIGIT_BITS = 16


class CategoryCounter:
    """Counts each candidate's rows, and those with a positive badge, in each job category."""

    def __init__(self, job_categories: pa.Array | None, first_positive_index: int) -> None:
        self._names, self._category_index = encode_categories(job_categories)
        self._first_positive_index = first_positive_index
        # Each has the shape (4, rows): the category, the candidate, the weight and the positive weight.
        self._chunks: list[IntArray] = []

    def add_batch(self, batch: JobBatch) -> None:
        if self._names:
            weights = np.ones(len(batch), np.int32) if batch.weights is None else batch.weights
            positive_weights = weights * (batch["badge"] >= self._first_positive_index)
            self._chunks.append(
                np.array([self._category_index[batch["job"]], batch["candidate"], weights, positive_weights])
            )

    def build_counts(self, candidate_count: int) -> CategoryApplications | None:
        if not self._chunks:
            return None
        category_index, candidate_index, *weights = np.concatenate(self._chunks, axis=1)
        shape = len(self._names), candidate_count
        matrices = (
            sparse.csr_array((values, (category_index, candidate_index)), shape) for values in weights
        )
        return CategoryApplications(self._names, *matrices)


class ApplicationCounter:
    """Stores the rows that have a score in `table`, which is keyed by "job", to find their median."""

    def __init__(self, table: RowTable, category_counter: CategoryCounter) -> None:
        self._table, self._category_counter = table, category_counter
        self._person_count = 0

    def add_batch(self, batch: JobBatch) -> None:
        self._category_counter.add_batch(batch)
        has_score = ~np.isnan(batch["score"])
        if has_score.any():
            names = batch.columns.keys() & {"job", "candidate", "score", "weight"}
            self._table.add_rows({name: batch[name][has_score] for name in names})
            self._person_count += sum_weights(has_score, batch.weights)

    def build_counts(
        self, outcome_counts: IntArray, has_scores: bool, lower_is_better: bool
    ) -> ApplicationCounts:
        """Count each candidate's rows by badge, and the scores strictly better than the exact median.

        `outcome_counts` is indexed by [outcome code, candidate].
        """
        scored_counts, above_median_counts = np.zeros((2, outcome_counts.shape[1]), np.int32)
        median = None
        if has_scores and self._person_count:
            lower_median = self._select_score((self._person_count - 1) // 2)
            upper_median = (
                lower_median if self._person_count % 2 else self._select_score(self._person_count // 2)
            )
            median = lower_median / 2 + upper_median / 2
            # Compare with the middle scores, because their mean may round to one of them.
            for load_rows in self._table.iter_loaders():
                rows = load_rows()
                is_better = rows["score"] < upper_median if lower_is_better else rows["score"] > lower_median
                add_weights(scored_counts, rows["candidate"], rows.get("weight"))
                add_weights(
                    above_median_counts,
                    rows["candidate"][is_better],
                    take_weights(rows.get("weight"), is_better),
                )
        by_badge = np.add(outcome_counts[2::2], outcome_counts[3::2], dtype=np.int32)
        by_category = self._category_counter.build_counts(outcome_counts.shape[1])
        return ApplicationCounts(by_badge, scored_counts, above_median_counts, median, by_category)

    def _select_score(self, position: int) -> float:
        """Return the score at `position` in ascending order, by radix selection, which needs no sort."""
        lower_bound = -(1 << 63)
        for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
            counts = np.zeros(1 << _DIGIT_BITS, np.int64)
            for load_rows in self._table.iter_loaders():
                rows = load_rows()
                # An ordinal below the bound wraps around to a digit that is too large.
                digits = (encode_ordinals(rows["score"]) - lower_bound).view(np.uint64) >> np.uint64(shift)
                is_in_range = digits < len(counts)
                weights = take_weights(rows.get("weight"), is_in_range)
                counts += sum_weights_by_index(digits[is_in_range].view(np.int64), weights, len(counts))
            digit = int(counts.cumsum().searchsorted(position, "right"))
            position -= int(counts[:digit].sum())
            lower_bound += digit << shift
        return float(decode_ordinals(np.array([lower_bound]))[0])
