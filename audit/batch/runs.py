"""One run: the tenant tasks, then the portfolio task, and the exit status."""

import math
from collections.abc import Callable, Sequence

from audit.batch.discovery import EXPORT_ID
from audit.batch.executor import FailureKind, TaskExecutor, TaskFailure, map_in_order
from audit.batch.portfolio_task import run_portfolio
from audit.batch.stale_sources import find_stale_source_failures
from audit.batch.tasks import PORTFOLIO_ID, PortfolioTask, TaskResult, TaskStatus, TenantTask
from audit.batch.tenant_task import run_tenant
from audit.clock import get_today

# The verdicts that meet each value of --fail-on.
FAILING_VERDICTS = {"adverse": ("adverse",), "inconclusive": ("adverse", "inconclusive")}
# The portfolio reads every tenant's result, so its timeout grows with their number.
TENANTS_PER_PORTFOLIO_TIMEOUT = 50

# Receives a task and its result. A later result of the same task replaces an earlier one.
type ResultListener = Callable[[TenantTask | PortfolioTask, TaskResult], None]


def run_tasks(
    tasks: Sequence[TenantTask],
    executor: TaskExecutor,
    should_write_portfolio: bool,
    on_result: ResultListener,
) -> list[TaskResult]:
    """Return the results of `tasks`, followed by that of the portfolio, which requires at least two."""
    outputs, results = {}, {}
    for index, output in executor.map(run_tenant, tasks):
        outputs[index], results[index] = output, _to_task_result(output, tasks[index])
        on_result(tasks[index], results[index])
    indices, tenants = range(len(tasks)), [task.tenant for task in tasks]
    for index, failure in find_stale_source_failures(tenants, [outputs[index] for index in indices]).items():
        results[index] = _to_task_result(failure, tasks[index])
        on_result(tasks[index], results[index])
    tenant_results = [results[index] for index in indices]
    # If the default export is unreadable, a portfolio could not say which tenants it lacks.
    if not should_write_portfolio or len(tasks) < 2 or any(tenant.id == EXPORT_ID for tenant in tenants):
        return tenant_results

    portfolio_task = _build_portfolio_task(tasks, tenant_results)
    [output] = map_in_order(executor, run_portfolio, [portfolio_task])
    portfolio_result = _to_task_result(output, portfolio_task)
    on_result(portfolio_task, portfolio_result)
    return [*tenant_results, portfolio_result]


def get_exit_status(results: Sequence[TaskResult], fail_on: Sequence[str]) -> int:
    """Return 1 if a task failed, 3 if one of the `fail_on` conditions is met, and otherwise 0."""
    if any(result.status == TaskStatus.FAILED for result in results):
        return 1
    if "regression" in fail_on and any(result.has_regression for result in results):
        return 3
    verdicts = {verdict for condition in fail_on for verdict in FAILING_VERDICTS.get(condition, ())}
    return 3 if any(result.verdict in verdicts for result in results) else 0


def list_tenants_without_baseline(results: Sequence[TaskResult]) -> list[str]:
    """Return the ids of the audited tenants for which no regression could be detected."""
    return [
        result.tenant_id
        for result in results
        if result.verdict and result.has_regression is None and result.tenant_id != PORTFOLIO_ID
    ]


def _build_portfolio_task(tasks: Sequence[TenantTask], results: Sequence[TaskResult]) -> PortfolioTask:
    first_task, periods = tasks[0], {task.period for task in tasks}
    timeout_multiplier = math.ceil(len(tasks) / TENANTS_PER_PORTFOLIO_TIMEOUT)
    return PortfolioTask(
        # A tenant that published nothing has no directory here, so a stale report cannot enter the portfolio.
        tenant_directories={result.tenant_id: result.report_directory for result in results},
        inactive_ids=frozenset(result.tenant_id for result in results if result.is_inactive),
        report=first_task.report,
        output_directory=first_task.output_directory,
        period=first_task.period if len(periods) == 1 else get_today().isoformat(),
        formats=first_task.formats,
        timeout_seconds=timeout_multiplier * max(task.timeout_seconds for task in tasks),
    )


def _to_task_result(output: TaskResult | TaskFailure, task: TenantTask | PortfolioTask) -> TaskResult:
    if not isinstance(output, TaskFailure):
        return output
    if output.kind is FailureKind.EMPTY_WINDOW:
        return TaskResult(task.label, task.period, headline=output.message, is_inactive=True)
    return TaskResult(task.label, task.period, errors=(output.message,))
