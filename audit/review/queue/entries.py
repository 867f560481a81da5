"""Loads what the queue shows of one tenant: its latest report and the reviews of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audit.errors import AuditError
from audit.review.published import PublishedReport
from audit.review.records import ReviewRecord, ReviewState, load_records, load_review_state
from audit.storage.checksums import CHECKSUM_FILE, read_checksums, verify_checksums
from audit.storage.history import find_results_file, list_periods, read_leading_fields, read_summary_fields
from audit.storage.staleness import is_marked_stale

VERDICTS = ("adverse", "inconclusive", "pass")


@dataclass(frozen=True)
class QueueEntry:
    directory_name: str
    report: PublishedReport | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # of the result, as JSON values
    is_stale: bool = False
    damage: str | None = None  # why the report or its records cannot be relied on
    review: ReviewState = field(default_factory=lambda: ReviewState(None, None))
    # The period and the record of an action that no review of this report has replaced.
    earlier_action: tuple[str, ReviewRecord] | None = None


def load_entry(tenant_directory: Path) -> QueueEntry:
    """Return the entry of `tenant_directory`. One that cannot be read is damaged, and stops no command."""
    try:
        return _read_entry(tenant_directory)
    except OSError as error:
        return QueueEntry(tenant_directory.name, damage=f"Cannot read {error.filename}: {error.strerror}.")
    except AuditError as error:
        return QueueEntry(tenant_directory.name, damage=str(error))


def _read_entry(tenant_directory: Path) -> QueueEntry:
    name = tenant_directory.name
    periods = list_periods(tenant_directory) if tenant_directory.is_dir() else []
    if not periods:
        return QueueEntry(name)
    directory = periods[-1]
    checksums = read_checksums(directory)
    if checksums is None:
        return QueueEntry(name, damage=f"{directory.name} has no readable {CHECKSUM_FILE}.")
    report = PublishedReport(directory, checksums)
    # The portfolio is too large to hash on every update.
    if not report.is_portfolio and (errors := verify_checksums(directory, checksums)):
        return QueueEntry(name, damage=f"{directory.name}: {' '.join(errors)}")
    fields, is_stale = _read_fields(report), is_marked_stale(directory)
    try:
        review = load_review_state(report)
        earlier_action = None if review.decided else _find_earlier_action(report)
    except AuditError as error:
        return QueueEntry(name, report, fields, is_stale, damage=str(error))
    return QueueEntry(name, report, fields, is_stale, review=review, earlier_action=earlier_action)


def _read_fields(report: PublishedReport) -> dict[str, Any]:
    if report.is_portfolio and report.results_file is None:
        return {"period": report.directory.name}
    results_file = find_results_file(report.directory)
    fields = (read_leading_fields if report.is_portfolio else read_summary_fields)(results_file)
    if fields.get("verdict") not in VERDICTS or not {"period", "headline"} <= fields.keys():
        raise AuditError(f"{results_file} is not the result of an audit.")
    return fields


def _find_earlier_action(report: PublishedReport) -> tuple[str, ReviewRecord] | None:
    """Return the tenant's latest decision if it has a due date, so that a new report does not hide that."""
    decisions = [
        (directory.name, record)
        for directory in report.review_directory.parent.glob("*/")
        for record in load_records(directory).values()
        if record.review.decision
    ]
    latest = max(decisions, key=lambda decision: decision[1].recorded, default=None)
    return latest if latest and latest[1].review.due else None
