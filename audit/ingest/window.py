"""Filtering of score rows by the `window` setting."""

import datetime

import numpy as np

from audit.config.window import Window
from audit.ingest.batches import ParsedBatch
from audit.ingest.row_scanner import RowError, TenantRowScanner
from audit.ingest.tables import NO_TIME

_UNDATED_ERROR = RowError(
    "scored_at",
    "the date is blank, invalid, or ambiguous between day-first and month-first order, so 'window' cannot "
    "be applied to the row. Write dates as 2026-03-31.",
)


def filter_by_window(scanner: TenantRowScanner, batch: ParsedBatch, window: Window) -> ParsedBatch:
    """Return the rows of `batch` whose parsed `scored_at` is in `window`. An undated row is an error."""
    is_undated = batch.value_columns["scored_at"] == NO_TIME
    scanner.record_error(_UNDATED_ERROR, batch.record_numbers, is_undated)
    batch = scanner.exclude_rows(batch, is_undated, "faulty")
    dates = batch.value_columns["scored_at"].astype("datetime64[us]").astype("datetime64[D]")
    first_date = np.datetime64(window.first or datetime.date.min)
    last_date = np.datetime64(window.last or datetime.date.max)
    return scanner.exclude_rows(batch, (dates < first_date) | (dates > last_date), "outside_window")
