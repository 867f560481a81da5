"""The task that searches for one tenant's alternatives, publishes the report and exports scores."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from audit.batch.error_reporting import report_error
from audit.batch.executor import TaskExecutor
from audit.batch.export_request import ExportRequest, validate_export_request
from audit.batch.standalone_reports import publish_standalone_report
from audit.batch.standalone_tasks import TaskSummary, run_standalone_tasks
from audit.batch.tasks import TenantTask, build_tenant_tasks
from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.errors import AuditError
from audit.progress import ProgressCallback
from audit.rendering.snapshot import capture_branding
from audit.rendering.standalone import STANDALONE_FORMATS
from audit.storage.cache_key import compute_cache_key, describe_tenant
from audit.storage.layout import get_standalone_directory
from audit.storage.publication import lock_report_directory
lazy from audit.aggregation.dataset import PreparedDataset
lazy from audit.rendering.environment import validate_branding
lazy from audit.studies.alternatives.analysis import find_alternatives
lazy from audit.studies.alternatives.disclosure import load_protected_dataset
lazy from audit.studies.alternatives.export import (
    build_export_table,
    check_auditable,
    has_inferred_labels,
)
lazy from audit.studies.alternatives.models import Alternatives
lazy from audit.studies.alternatives.protected import validate_features
lazy from audit.studies.alternatives.search import SearchOutput
lazy from audit.studies.exports import write_export


@dataclass(frozen=True)
class AlternativesTask(TenantTask):
    export: ExportRequest | None = None


def run_alternatives_tasks(
    tenants: Sequence[Tenant],
    report_settings: ReportSettings,
    output_directory: Path,
    period: str | None,
    export: ExportRequest | None,
    executor: TaskExecutor,
) -> list[TaskSummary]:
    """Validate the request, then return a summary for each of `tenants`. `period` overrides their periods."""
    for tenant in tenants:
        validate_features(tenant)
    tasks = [
        AlternativesTask(**vars(task), export=export)
        for task in build_tenant_tasks(tenants, report_settings, output_directory, period, STANDALONE_FORMATS)
    ]
    if export:
        validate_export_request(export, tasks)
    return run_standalone_tasks(run_alternatives, tasks, executor)


@capture_branding()
def run_alternatives(task: AlternativesTask, progress: ProgressCallback) -> TaskSummary:
    """Search and publish. The search is skipped if the report is up to date and there is no export."""
    validate_branding(task.report)
    dataset = load_protected_dataset(task.tenant, progress, {})
    prepared = dataset.source
    if task.export:
        check_auditable(prepared)

    @cache
    def search_once() -> tuple[Alternatives, SearchOutput | None]:
        alternatives, search_output = find_alternatives(dataset, task.tenant, task.period, progress)
        return alternatives.apply_branding(task.report), search_output

    def build_report() -> Alternatives:
        alternatives, _ = search_once()
        progress("writing the report")
        return alternatives

    name, cache_key = Alternatives.report_name, _compute_alternatives_cache_key(task, prepared)
    with lock_report_directory(get_standalone_directory(task.report_directory, name)):
        directory, publication = publish_standalone_report(task, name, cache_key, build_report)
        if publication.is_unchanged and not task.export:
            stored = Alternatives.model_validate_json((directory / f"{name}.json").read_bytes())
            return TaskSummary((stored.headline, *stored.remarks, f"{directory} (unchanged)"))

    alternatives, search_output = search_once()
    lines = [alternatives.headline, *alternatives.remarks, str(directory)]
    errors = [publication.pdf_error] if publication.pdf_error else []
    if task.export:
        try:
            progress("exporting scores")
            lines += _export_scores(task.export, task.tenant, prepared, alternatives, search_output)
        except (AuditError, OSError) as error:
            errors.append(f"Nothing was exported. {report_error(error)}")
    return TaskSummary(tuple(lines), tuple(errors))


def _compute_alternatives_cache_key(task: AlternativesTask, prepared: PreparedDataset) -> str:
    input_hashes = [record.sha256 for record in prepared.inputs.records]
    return compute_cache_key(task.report, describe_tenant(task.tenant), task.period, input_hashes)


def _export_scores(
    export: ExportRequest,
    tenant: Tenant,
    prepared: PreparedDataset,
    alternatives: Alternatives,
    search_output: SearchOutput | None,
) -> list[str]:
    """Write the scores that `export` requests, and return the instructions for auditing them."""
    if not (search_output and (scorer := alternatives.get_scorer(export.scorer_name))):
        raise AuditError(
            f"'{export.scorer_name}' was not trained for this tenant, or every weight's penalty failed. "
            "The report lists the scorer ids that can be exported."
        )
    rows = search_output.rows
    decisions = rows.assign_decisions(search_output.scorers[scorer.id](rows))
    write_export(build_export_table(rows, decisions, prepared, tenant.settings), export.path)
    quoted_path = shlex.quote(str(export.path))
    lines = [
        f"The scores of {scorer.id} are in {export.path}. To audit them:",
        f"  bias-audit run --scores {quoted_path} --top-k {tenant.settings.top_k} --pool scored",
    ]
    if has_inferred_labels(prepared):
        lines.append("It contains no inferred label. To infer them again, pass the names with --candidates.")
    return lines
