"""The task that learns one tenant's text models, publishes the report and exports the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audit.batch.error_reporting import report_error
from audit.batch.executor import TaskExecutor
from audit.batch.export_request import validate_export_path
from audit.batch.standalone_reports import publish_result
from audit.batch.standalone_tasks import TaskSummary, run_standalone_tasks
from audit.batch.tasks import TenantTask, build_tenant_tasks
from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.progress import ProgressCallback
from audit.rendering.standalone import STANDALONE_FORMATS
lazy from audit.rendering.environment import validate_branding
lazy from audit.studies.exports import write_export
lazy from audit.studies.text_models.analysis import fit_text_models


@dataclass(frozen=True)
class TextModelsTask(TenantTask):
    export_path: Path | None


def run_text_models_tasks(
    tenants: Sequence[Tenant],
    report_settings: ReportSettings,
    output_directory: Path,
    period: str | None,
    export_path: Path | None,
    executor: TaskExecutor,
) -> list[TaskSummary]:
    """Return a summary for each of `tenants`. `period` overrides their periods."""
    tasks = [
        TextModelsTask(**vars(task), export_path=export_path)
        for task in build_tenant_tasks(tenants, report_settings, output_directory, period, STANDALONE_FORMATS)
    ]
    if export_path:
        validate_export_path(export_path, tasks)
    return run_standalone_tasks(run_text_models, tasks, executor)


def run_text_models(task: TextModelsTask, progress: ProgressCallback) -> TaskSummary:
    validate_branding(task.report)
    result, predictions = fit_text_models(task.tenant, task.period, progress)
    progress("writing the report")
    published = publish_result(task, result)
    result, errors = published.result, list(published.errors)
    gap_statements = result.screener.gap_statement, result.manager.gap_statement
    lines = [result.headline, *gap_statements, *result.warnings, *result.notes, published.location]
    if task.export_path and not result.manager.has_signal:
        errors.append("Nothing was exported, because the manager model ranks no better than chance.")
    elif task.export_path:
        try:
            write_export(predictions.to_frame(result.is_extrapolation), task.export_path)
            lines.append(f"The predicted interview scores are in {task.export_path}. Select nobody by them.")
        except OSError as error:
            errors.append(f"Nothing was exported. {report_error(error)}")
    return TaskSummary(tuple(lines), tuple(errors))
