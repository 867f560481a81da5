"""Removes rows that have the same job and candidate as another row."""

import threading
from collections.abc import Callable

import numpy as np

from audit.aggregation.job_batch import JobBatch
from audit.aggregation.rates import RateName
from audit.arrays import BoolArray, IntArray, add_weights, argsort_integers, combine_indices, find_run_bounds
from audit.config.settings import Settings
from audit.formatting import format_count
from audit.ingest.tables import NO_BADGE, NO_TIME, Inputs


class Deduplicator:
    """Retains one row per (job, candidate) pair, and counts the dropped rows by reason."""

    def __init__(self, inputs: Inputs, candidate_count: int, settings: Settings) -> None:
        self._candidate_count, self._settings, self._has_badges = candidate_count, settings, inputs.has_badges
        # By rate, indexed by [successes or trials, candidate]: the rows that a later row replaced.
        self.superseded_counts: dict[RateName, IntArray] = {}
        self._auxiliary_column_names = list(inputs.auxiliary_columns)
        # Dropped rows by `RowCountEntry.key`.
        self.row_counts = {"repeated": 0, "superseded": 0, "conflicting": 0}
        self._first_conflict_record: int | None = None
        self._has_timestamps = False
        self._lock = threading.Lock()

    def drop_duplicates(self, batch: JobBatch) -> JobBatch:
        """Return `batch` without duplicates. It can run on several threads."""
        pair_keys = _compute_pair_keys(batch)
        sorted_keys = np.sort(pair_keys)
        is_same_pair = sorted_keys[1:] == sorted_keys[:-1]
        if not is_same_pair.any():
            return batch
        batch = batch.take_rows(argsort_integers(pair_keys))
        with self._lock:
            return batch.take_rows(self._select_rows(batch, is_same_pair))

    def _select_rows(self, batch: JobBatch, is_same_pair: BoolArray) -> BoolArray:
        """Return the mask of the retained rows, whose auxiliary columns it modifies in place.

        `batch` is sorted by pair, and `is_same_pair` compares each row with the next.
        """
        row_index = np.flatnonzero(np.r_[False, is_same_pair] | np.r_[is_same_pair, False])
        pair_index = np.cumsum(np.r_[True, ~is_same_pair][row_index])
        self._has_timestamps = "scored_at" in batch.columns
        times = batch["scored_at"][row_index] if self._has_timestamps else np.full(len(row_index), NO_TIME)
        scores = np.nan_to_num(batch["score"][row_index], nan=-np.inf)
        badges = batch["badge"][row_index]

        # The last row of each pair is retained: the latest, then a scored row, then the best rank.
        tie_breakers = [-batch["tie_rank"][row_index]] if "tie_rank" in batch.columns else []
        order = np.lexsort((*np.fmax(tie_breakers, -np.inf), scores, badges, times, pair_index))
        row_index, times, scores, badges = (values[order] for values in (row_index, times, scores, badges))
        pair_bounds = find_run_bounds(pair_index)
        retained_index = np.repeat(pair_bounds[1:] - 1, np.diff(pair_bounds))
        is_different = (scores != scores[retained_index]) | (badges != badges[retained_index])
        is_older = (times != NO_TIME) & (times < times[retained_index])
        is_blank = (badges == NO_BADGE) & np.isnan(batch["score"][row_index])
        is_superseded = is_different & (is_older | is_blank)
        is_conflicting = is_different & ~is_superseded
        # Unchanged rows count too, because the changed ones alone are a biased sample.
        if len(older_index := row_index[is_older & ~is_blank]):
            self._count_superseded_rows(batch, older_index)

        self.row_counts["repeated"] += int((~is_different).sum()) - (len(pair_bounds) - 1)
        self.row_counts["superseded"] += int(is_superseded.sum())
        if is_conflicting.any():
            self.row_counts["conflicting"] += int(is_conflicting.sum())
            records: IntArray = batch["record"].take(row_index)
            record = int(np.minimum(records, records.take(retained_index))[is_conflicting].min())
            if self._first_conflict_record is None or record < self._first_conflict_record:
                self._first_conflict_record = record

        for name in self._auxiliary_column_names:
            # The maximum is the furthest stage. A superseded row's value only replaces a NaN.
            values = batch[name][row_index]
            current_max = np.fmax.reduceat(np.where(is_different, np.nan, values), pair_bounds[:-1])
            overall_max = np.fmax.reduceat(values, pair_bounds[:-1])
            merged_values = np.where(np.isnan(current_max), overall_max, current_max)
            batch[name][row_index[pair_bounds[1:] - 1]] = merged_values
        is_retained = np.ones(len(batch), bool)
        is_retained[row_index] = retained_index == np.arange(len(retained_index))
        return is_retained

    def _count_superseded_rows(self, batch: JobBatch, row_index: IntArray) -> None:
        settings, badge_index = self._settings, batch["badge"][row_index]
        masks: dict[RateName, BoolArray] = {"overall": badge_index >= settings.positive_badge_indices[0]}
        if not self._has_badges:
            masks = {"shortlist": batch["score"][row_index] <= settings.top_k}  # The column holds ranks.
        elif len(settings.positive_badge_indices) > 1:
            masks["top_badge"] = badge_index == len(settings.badges) - 1
        candidate_index = batch["candidate"][row_index]
        for rate, is_success in masks.items():
            if rate not in self.superseded_counts:
                self.superseded_counts[rate] = np.zeros((2, self._candidate_count), np.int32)
            successes, trials = self.superseded_counts[rate]
            add_weights(successes, candidate_index[is_success], None)
            add_weights(trials, candidate_index, None)

    def format_conflict_error(self, locate_record: Callable[[int], str]) -> str | None:
        """Return an error message that locates the first conflict, or None if there is no conflict."""
        if self._first_conflict_record is None:
            return None
        resolution = (
            "Their 'scored_at' values are equal, blank or unparsable, so the latest row is undefined. "
            "Format the timestamps as 2026-03-31 14:05:00, or keep one row per job and candidate."
            if self._has_timestamps
            else "Add a 'scored_at' column (or map it in 'columns') so that the latest row is used, "
            "or keep one row per job and candidate."
        )
        conflict_count = format_count(self.row_counts["conflicting"], "conflicting row")
        return (
            f"{locate_record(self._first_conflict_record)}: rows with the same job and candidate have "
            f"different scores or badges ({conflict_count}). {resolution}"
        )


def _compute_pair_keys(batch: JobBatch) -> IntArray:
    """Return keys that sort by job and candidate, in 32 bits if possible, which halves the time of a sort."""
    candidate_count = int(batch["candidate"].max()) + 1
    keys = combine_indices(batch.job_positions, batch["candidate"], candidate_count)
    return keys.astype(np.int32) if len(batch.job_sizes) * candidate_count < 2**31 else keys
