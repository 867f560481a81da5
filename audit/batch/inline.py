"""An executor without workers, for a command that reads the same sources in its own process anyway."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from audit.batch.executor import TaskFailure, TaskFunction, TaskItem, call_task
from audit.batch.private_directory import create_private_directory


class InlineExecutor:
    """A `TaskExecutor` that calls each task in this process, with no timeout."""

    def __init__(self) -> None:
        self._directories = ExitStack()

    def map[Item: TaskItem, Output](
        self, function: TaskFunction[Item, Output], items: Sequence[Item]
    ) -> Iterator[tuple[int, Output | TaskFailure]]:
        for index, item in enumerate(items):
            error = item.discovery_error
            yield index, TaskFailure(error) if error else call_task(function, item)

    def create_shared_directory(self) -> Path:
        return self._directories.enter_context(create_private_directory())

    def close(self) -> None:
        self._directories.close()
