"""An executor with worker processes on this machine."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from audit.batch.capacity import compute_default_worker_count, count_usable_cores
from audit.batch.executor import ProgressListener, TaskFailure, TaskFunction, TaskItem, is_retryable
from audit.batch.private_directory import create_private_directory
from audit.batch.task_events import dispatch_event, package_logger
from audit.batch.worker import Worker, poll_workers
from audit.batch.worker_main import TaskRequest

logger = logging.getLogger(__name__)


class LocalExecutor:
    """A `TaskExecutor` with up to `max_worker_count` processes; by default, as many as the machine allows."""

    def __init__(self, max_worker_count: int | None = None, listener: ProgressListener | None = None) -> None:
        self._workers = [Worker() for _ in range(max_worker_count or compute_default_worker_count())]
        self._listener = listener
        self._directories = ExitStack()

    def map[Item: TaskItem, Output](
        self, function: TaskFunction[Item, Output], items: Sequence[Item]
    ) -> Iterator[tuple[int, Output | TaskFailure]]:
        retry_indices = []
        for index, output in self._run_tasks(function, items, range(len(items))):
            if is_retryable(output):
                logger.warning(
                    "%s: its worker died or ran out of memory. It will be retried.", items[index].label
                )
                retry_indices.append(index)
            else:
                yield index, output
        # Each retry runs with no other worker alive, so that it has all the memory.
        for index in retry_indices:
            self._stop_workers()
            yield from self._run_tasks(function, items, [index])

    def create_shared_directory(self) -> Path:
        return self._directories.enter_context(create_private_directory())

    def close(self) -> None:
        with self._directories:
            self._stop_workers()

    def _stop_workers(self) -> None:
        # Stopping a Pebble pool waits for its threads and its process, so the pools are stopped concurrently.
        with ThreadPoolExecutor(len(self._workers)) as threads:
            list(threads.map(Worker.close, self._workers))

    def _run_tasks[Item: TaskItem, Output](
        self, function: TaskFunction[Item, Output], items: Sequence[Item], indices: Sequence[int]
    ) -> Iterator[tuple[int, Output | TaskFailure]]:
        """Run the `items` at `indices` once."""
        workers = self._workers[: len(indices)]
        thread_count = max(1, count_usable_cores() // max(1, len(workers)))
        log_level = package_logger.getEffectiveLevel()
        queued = deque(indices)
        running: dict[Worker, int] = {}
        while queued or running:
            for worker in workers:
                if queued and worker not in running:
                    running[worker] = queued.popleft()
                    item = items[running[worker]]
                    request = TaskRequest(function, item, thread_count, log_level)
                    worker.submit_task(request, partial(dispatch_event, item.label, self._listener))
            poll_workers(running)
            for worker in [worker for worker in running if not worker.is_busy]:
                yield running.pop(worker), worker.output
