"""The task that audits one tenant and publishes its report."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from audit.batch.baseline import load_baseline
from audit.batch.tasks import TaskResult, TenantTask, list_publication_errors
from audit.config.settings import Settings
from audit.errors import AuditError
from audit.progress import ProgressCallback
from audit.rendering.snapshot import capture_branding
from audit.storage.cache_key import compute_cache_key, describe_tenant, dump_figures, extend_cache_key
from audit.storage.history import list_earlier_periods, load_result, store_hidden_result
from audit.storage.probes import load_probe_citation
from audit.storage.publication import is_up_to_date, lock_report_directory, publish_report
lazy from audit.ingest.checksums import hash_files
lazy from audit.pipeline import audit_tenant
lazy from audit.rendering.environment import validate_branding
lazy from audit.report.writer import write_reports
lazy from audit.results.result import Result

logger = logging.getLogger(__name__)

MAX_FINDING_COUNT = 3


@capture_branding()
def run_tenant(task: TenantTask, progress: ProgressCallback) -> TaskResult:
    """Audit `task.tenant` and publish the report, unless the published one is up to date."""
    start_time = time.monotonic()
    # Locking before the audit lets a concurrent run reuse this report instead of repeating the audit.
    with lock_report_directory(task.report_directory):
        task_result = _audit_and_publish(task, progress)
    return replace(task_result, duration_seconds=round(time.monotonic() - start_time, 2))


def _audit_and_publish(task: TenantTask, progress: ProgressCallback) -> TaskResult:
    directory, settings = task.report_directory, task.tenant.settings
    validate_branding(task.report)
    baseline, probe, errors = None, None, []
    try:
        baseline = load_baseline(task.tenant, directory, list_earlier_periods(directory))
    except AuditError as error:
        # The report is valid without the comparison, but an undetected regression must fail the task.
        errors.append(f"The report was written, but not compared with its baseline. {error}")
    try:
        probe = load_probe_citation(directory)
    except AuditError as error:
        errors.append(f"The report was written, but does not cite its probe. {error}")
    dependencies = (baseline and baseline.dump_dependencies(), probe and probe.sha256)
    context_key = compute_cache_key(task.report, describe_tenant(task.tenant), task.period, *dependencies)

    # Files and cached queries can be hashed without an audit.
    if directory.exists() and not errors:
        file_cache_key = extend_cache_key(context_key, _hash_input_files(settings), None)
        if is_up_to_date(directory, file_cache_key, task.formats):
            return _summarize_stored_result(task)

    result = audit_tenant(task.tenant, task.period, task.report, progress)
    result = result.model_copy(update={"probe": probe})
    if baseline:
        result = baseline.add_change(result, settings.regression_margin, task.report)
    input_hashes = [record.sha256 for record in result.provenance.inputs]
    # Only an audit shows whether a birthday changed the figures, so such a key never equals `file_cache_key`.
    figures = dump_figures(result) if _is_date_dependent(result, settings) else None
    cache_key = extend_cache_key(context_key, input_hashes, figures)

    def write_report(staging_directory: Path, formats: tuple[str, ...]) -> None:
        progress("writing the report")
        store_hidden_result(result, staging_directory, formats)
        write_reports(result, staging_directory, formats, task.report)

    publication = publish_report(directory, None if errors else cache_key, task.formats, write_report)
    if publication.is_unchanged:
        return _summarize_stored_result(task)
    return replace(_summarize_result(task, result), errors=(*errors, *list_publication_errors(publication)))


def _is_date_dependent(result: Result, settings: Settings) -> bool:
    """Age is computed as of today for a record that has no scoring date, unless `window` has an end."""
    has_birth_dates = any("date_of_birth" in record.columns for record in result.provenance.inputs)
    return has_birth_dates and not (settings.window and settings.window.last)


def _hash_input_files(settings: Settings) -> list[str | None]:
    hashes = [hash_files(settings.scores, settings, "scores")] if settings.scores else []
    if settings.candidates:
        hashes.append(hash_files(settings.candidates, settings, "candidates"))
    return hashes


def _summarize_stored_result(task: TenantTask) -> TaskResult:
    return replace(_summarize_result(task, load_result(task.report_directory)), is_unchanged=True)


def _summarize_result(task: TenantTask, result: Result) -> TaskResult:
    findings = [finding.text for finding in result.findings[:MAX_FINDING_COUNT]]
    findings += [f"{note.label}." for note in result.ledger.notes if note.key.endswith("_outcome")]
    for note in result.ledger.notes:
        if note.key.startswith("ll144_"):
            logger.warning("%s: %s.", task.tenant.id, note.label)
    if result.change:
        findings.append(result.change.summary)
    return TaskResult(
        tenant_id=task.tenant.id,
        period=task.period,
        report_directory=task.report_directory,
        verdict=result.verdict,
        headline=result.headline,
        findings=tuple(findings),
        has_regression=result.change.regression if result.change else None,
    )
