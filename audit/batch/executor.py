"""The executor interface, and the failure of a task as a value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from audit.batch.error_reporting import is_out_of_memory, report_error
from audit.errors import AuditError, EmptyWindowError
from audit.progress import ProgressCallback, ignore_progress

# A module-level function, so that it can be pickled by reference.
type TaskFunction[Item, Output] = Callable[[Item, ProgressCallback], Output]
# Receives the label of a task and its progress status.
type ProgressListener = Callable[[str, str], None]

# The first progress status of every task. Its timeout is measured from then.
STARTED_STATUS = "started"


class TaskItem(Protocol):
    """The argument of a task function."""

    @property
    def label(self) -> str: ...

    @property
    def timeout_seconds(self) -> float: ...

    @property
    def discovery_error(self) -> str | None:
        """If it is set, the task fails with this message and does not run."""


class FailureKind(Enum):
    INVALID_INPUT = auto()
    EMPTY_WINDOW = auto()
    TIMEOUT = auto()
    OUT_OF_MEMORY = auto()
    CRASH = auto()
    OTHER = auto()


@dataclass(frozen=True)
class TaskFailure:
    """Replaces the output of a task that raised an exception, timed out or lost its worker."""

    message: str
    kind: FailureKind = FailureKind.INVALID_INPUT


class TaskExecutor(Protocol):
    def map[Item: TaskItem, Output](
        self, function: TaskFunction[Item, Output], items: Sequence[Item]
    ) -> Iterator[tuple[int, Output | TaskFailure]]:
        """Call `function` on each of `items` in a worker. Yield (index, output) in completion order."""

    def create_shared_directory(self) -> Path:
        """Return a new private directory that every worker can access."""

    def close(self) -> None:
        """Release the workers, abandoning any running task, and delete the shared directories."""


def map_in_order[Item: TaskItem, Output](
    executor: TaskExecutor, function: TaskFunction[Item, Output], items: Sequence[Item]
) -> list[Output | TaskFailure]:
    """Return the outputs of `executor.map`, in the order of `items`."""
    outputs = dict(executor.map(function, items))
    return [outputs[index] for index in range(len(items))]


def call_task[Item, Output](
    function: TaskFunction[Item, Output], item: Item, progress: ProgressCallback = ignore_progress
) -> Output | TaskFailure:
    """Call `function` on `item` in this process, and convert an exception to a `TaskFailure`."""
    try:
        return function(item, progress)
    except Exception as error:
        return build_failure(error)


def is_failure(output: object, *kinds: FailureKind) -> bool:
    """Return whether `output` is a `TaskFailure` of one of `kinds`."""
    return isinstance(output, TaskFailure) and output.kind in kinds


def is_retryable(output: object) -> bool:
    """Return whether another task, concurrent or earlier in the same worker, may have caused `output`."""
    return is_failure(output, FailureKind.CRASH, FailureKind.OUT_OF_MEMORY)


def build_failure(error: BaseException) -> TaskFailure:
    return TaskFailure(report_error(error), _classify_error(error))


def build_timeout_failure(item: TaskItem, last_status: str) -> TaskFailure:
    return TaskFailure(
        f"Timed out after {item.timeout_seconds:g} s (last status: {last_status}). "
        "Check that the source responds, or raise 'timeout'.",
        FailureKind.TIMEOUT,
    )


def _classify_error(error: BaseException) -> FailureKind:
    if is_out_of_memory(error):
        return FailureKind.OUT_OF_MEMORY
    if isinstance(error, EmptyWindowError):
        return FailureKind.EMPTY_WINDOW
    return FailureKind.INVALID_INPUT if isinstance(error, AuditError) else FailureKind.OTHER
