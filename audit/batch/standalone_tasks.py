"""Runs one task for each tenant, for a command that writes a standalone report."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.batch.executor import FailureKind, TaskExecutor, TaskFailure, TaskFunction, map_in_order
from audit.batch.stale_sources import find_stale_source_failures
from audit.batch.tasks import TenantTask


@dataclass(frozen=True)
class TaskSummary:
    """What the terminal shows for one tenant. Any error makes the command exit with status 1."""

    lines: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


def run_standalone_tasks[Task: TenantTask](
    function: TaskFunction[Task, TaskSummary], tasks: Sequence[Task], executor: TaskExecutor
) -> list[TaskSummary]:
    """Return a summary for each of `tasks`, in order. A tenant with no rows in the window is not an error."""
    outputs = map_in_order(executor, function, tasks)
    failures = find_stale_source_failures([task.tenant for task in tasks], outputs)
    return [_summarize_output(failures.get(index, output)) for index, output in enumerate(outputs)]


def _summarize_output(output: TaskSummary | TaskFailure) -> TaskSummary:
    if not isinstance(output, TaskFailure):
        return output
    if output.kind is FailureKind.EMPTY_WINDOW:
        return TaskSummary(lines=(output.message,))
    return TaskSummary(errors=(output.message,))
