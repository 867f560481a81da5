"""The task that compares one tenant's scores with a challenger, and publishes the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from audit.batch.executor import TaskExecutor
from audit.batch.standalone_reports import publish_result
from audit.batch.standalone_tasks import TaskSummary, run_standalone_tasks
from audit.batch.tasks import TenantTask, build_tenant_tasks
from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.config.source import Source
from audit.progress import ProgressCallback
from audit.rendering.standalone import STANDALONE_FORMATS
lazy from audit.rendering.environment import validate_branding
lazy from audit.studies.gate.analysis import compare_versions
lazy from audit.studies.gate.reading import Challenger


@dataclass(frozen=True)
class GateTask(TenantTask):
    challenger: Source
    is_challenger_shared: bool


@dataclass(frozen=True)
class GateSummary(TaskSummary):
    verdict: str = field(kw_only=True)


def run_gate_tasks(
    tenants: Sequence[Tenant],
    challenger: Source,
    report_settings: ReportSettings,
    output_directory: Path,
    period: str | None,
    executor: TaskExecutor,
) -> list[TaskSummary]:
    """Return a summary for each of `tenants`: a `GateSummary` if it was compared.

    `period` overrides their periods.
    """
    tasks = [
        GateTask(**vars(task), challenger=challenger, is_challenger_shared=len(tenants) > 1)
        for task in build_tenant_tasks(tenants, report_settings, output_directory, period, STANDALONE_FORMATS)
    ]
    return run_standalone_tasks(run_gate, tasks, executor)


def run_gate(task: GateTask, progress: ProgressCallback) -> GateSummary:
    validate_branding(task.report)
    challenger = Challenger(task.challenger, task.is_challenger_shared)
    result = compare_versions(task.tenant, challenger, task.period, {}, progress)
    progress("writing the report")
    published = publish_result(task, result)
    lines = (*str(published.result).splitlines(), published.location)
    return GateSummary(lines, published.errors, verdict=result.verdict)
