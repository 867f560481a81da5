"""Result models for row counts and input provenance."""

import datetime
from typing import Any, Literal

from audit.record import Record, Text


class RowCountEntry(Record):
    key: str
    label: Text
    count: int


class TableRowCounts(Record):
    """The counts in `lines` sum to `rows_read`."""

    rows_read: int
    lines: tuple[RowCountEntry, ...]


class RowReconciliation(Record):
    scores: TableRowCounts
    candidates: TableRowCounts | None
    notes: tuple[RowCountEntry, ...]
    """Informational counts that are not part of either table's sum."""


class InputRecord(Record):
    table: Literal["scores", "candidates"]
    name: str
    """The file name without its directory, or "SQL query" or "data frame"."""
    sha256: str
    size_bytes: int | None
    """None for a query, a data frame, or files that also hold other tenants' rows."""
    columns: dict[str, str]
    """The header in this input of each column used, by canonical name."""
    unused_columns: tuple[str, ...] = ()
    """The header of every other column, or its position ("column 7") if it has none."""


class Provenance(Record):
    version: str
    created: datetime.date
    inputs: tuple[InputRecord, ...]
    settings: dict[str, Any]
    report_id: str | None = None
    """Printed on every page. The same version, inputs and settings give the same ID. Null in a result of
    version 0.1.0, and in a command's own report."""
