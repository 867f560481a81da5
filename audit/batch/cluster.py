"""An executor with workers on a Dask cluster.

It assigns each task to a free thread itself. Dask would queue a task behind a blocked one, and its work
stealing does not reliably move it.
"""

import pickle
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import distributed

from audit.batch.cluster_monitor import HEARTBEAT_TIMEOUT_SECONDS, ClusterMonitor
from audit.batch.cluster_task import ACCEPTED_STATUS, supervise_task
from audit.batch.executor import (
    STARTED_STATUS,
    FailureKind,
    ProgressListener,
    TaskFailure,
    TaskFunction,
    TaskItem,
    build_timeout_failure,
)
from audit.batch.private_directory import create_private_directory
from audit.batch.task_events import TaskEvent, dispatch_event, package_logger
from audit.batch.worker import WORKER_CRASH
from audit.batch.worker_main import TaskRequest
from audit.errors import AuditError, ConfigError
from audit.version import __version__

POLL_INTERVAL_SECONDS = 0.25
# The wait for a cluster with no available worker is the longest task timeout, clamped to this range.
WORKER_WAIT_RANGE_SECONDS = (60, 300)
# The wait for a cluster whose workers are all busy with other clients' tasks.
QUEUE_TIMEOUT_SECONDS = 4 * 3600
# A task that its worker has not accepted in this time moves to another, if one is free.
ACCEPT_TIMEOUT_SECONDS = 15
MAX_LOST_WORKER_COUNT = 3


@dataclass
class _ClusterTask:
    request: TaskRequest
    future: Any = None
    address: str | None = None  # of the assigned worker
    is_accepted: bool = False
    start_time: float = 0.0  # of the latest of its assignment, acceptance and start
    lost_worker_count: int = 0

    def unassign_worker(self) -> None:
        # Unlike cancel(), release() does not wait for the scheduler.
        if self.future:
            self.future.release()
        self.future, self.address, self.is_accepted = None, None, False


class ClusterExecutor:
    """A `TaskExecutor` that submits to the Dask scheduler at `address`.

    `output_directory` holds the shared directories, because it is the only path that all workers can write.
    """

    def __init__(
        self, address: str, listener: ProgressListener | None = None, output_directory: Path | None = None
    ) -> None:
        try:
            client_class = distributed.Client
        except ImportError:
            raise ConfigError(
                "--scheduler requires Dask. Install bias-audit with its 'cluster' extra."
            ) from None
        try:
            self._client = client_class(address, set_as_default=False)
        except ValueError:
            raise ConfigError("--scheduler: expected an address such as tcp://scheduler:8786.") from None
        except OSError:
            raise AuditError(f"No Dask scheduler responded at {address}.") from None
        self._listener = listener
        self._output_directory, self._directories = output_directory, ExitStack()
        self._monitor = ClusterMonitor(self._client)
        self._task_done = threading.Event()
        # When a task of this run was last running, and when a worker was last available.
        self._last_running_time = self._last_available_time = time.monotonic()

    def map[Item: TaskItem, Output](
        self, function: TaskFunction[Item, Output], items: Sequence[Item]
    ) -> Iterator[tuple[int, Output | TaskFailure]]:
        log_level, topic = package_logger.getEffectiveLevel(), f"bias-audit-{uuid.uuid4().hex}"
        tasks = {
            index: _ClusterTask(TaskRequest(function, item, 1, log_level)) for index, item in enumerate(items)
        }
        events: deque[tuple[float, Any]] = deque()
        if self._client.status == "running":
            self._client.subscribe_topic(topic, events.append)
        while tasks:
            self._task_done.clear()
            yield from self._dispatch_events(events, tasks, items)
            if not tasks:
                return
            self._monitor.refresh_workers()
            stall_failure = self._detect_stall(list(tasks.values()))
            for index, task in list(tasks.items()):
                if failure := stall_failure or self._check_worker(task):
                    tasks.pop(index).unassign_worker()
                    yield index, failure
            self._assign_workers(tasks, topic)
            self._task_done.wait(POLL_INTERVAL_SECONDS if tasks else 0)

    def create_shared_directory(self) -> Path:
        return self._directories.enter_context(create_private_directory(self._output_directory))

    def close(self) -> None:
        with self._directories:
            self._client.close()

    def _dispatch_events(
        self, events: deque[tuple[float, Any]], tasks: dict[int, _ClusterTask], items: Sequence[TaskItem]
    ) -> Iterator[tuple[int, Any]]:
        """Dispatch each `TaskEvent` in `events`. Yield each output, and remove its task from `tasks`."""
        while events:
            _, (index, address, payload) = events.popleft()
            event, task = pickle.loads(payload), tasks.get(index)
            if not isinstance(event, TaskEvent):
                if task:
                    tasks.pop(index).unassign_worker()
                    yield index, event
                continue
            if task and task.address == address and event.text in (ACCEPTED_STATUS, STARTED_STATUS):
                task.is_accepted, task.start_time = True, time.monotonic()
            dispatch_event(items[index].label, self._listener, event)

    def _detect_stall(self, tasks: Sequence[_ClusterTask]) -> TaskFailure | None:
        """Return the failure of all `tasks` if none has been able to run for too long."""
        now = time.monotonic()
        if any(task.is_accepted for task in tasks):
            self._last_running_time = self._last_available_time = now
        if self._monitor.thread_counts:
            self._last_available_time = now
        min_wait, max_wait = WORKER_WAIT_RANGE_SECONDS
        wait_seconds = min(max_wait, max(min_wait, *(task.request.item.timeout_seconds for task in tasks)))
        if now - self._last_available_time > wait_seconds:
            cause = f"has had no available worker for {wait_seconds:g} s: all are paused, silent or gone"
        elif now - self._last_running_time > QUEUE_TIMEOUT_SECONDS:
            cause = f"has been busy with other tasks for {QUEUE_TIMEOUT_SECONDS} s"
        else:
            return None
        return TaskFailure(f"The Dask cluster {cause}.", FailureKind.OTHER)

    def _check_worker(self, task: _ClusterTask) -> TaskFailure | None:
        """Unassign the worker of `task` if it is gone. Return a failure if `task` cannot continue."""
        item = task.request.item
        if task.address and task.address not in self._monitor.registered_addresses:
            task.lost_worker_count += task.is_accepted
            task.unassign_worker()
        if task.future and task.future.status == "error":
            cause = type(task.future.exception()).__name__
            return TaskFailure(f"The cluster could not run this task ({cause}).", FailureKind.OTHER)
        # The Dask worker enforces the timeout, unless it is frozen itself.
        deadline = task.start_time + item.timeout_seconds + HEARTBEAT_TIMEOUT_SECONDS
        if task.is_accepted and time.monotonic() > deadline:
            return build_timeout_failure(item, f"no response from the Dask worker {task.address}")
        return WORKER_CRASH if task.lost_worker_count >= MAX_LOST_WORKER_COUNT else None

    def _assign_workers(self, tasks: dict[int, _ClusterTask], topic: str) -> None:
        """Submit the waiting `tasks` to the threads that none of `tasks` occupies."""
        free_threads = self._monitor.thread_counts - Counter(
            task.address for task in tasks.values() if task.address
        )
        for index, task in tasks.items():
            is_overdue = not task.is_accepted and time.monotonic() - task.start_time > ACCEPT_TIMEOUT_SECONDS
            addresses = (
                address for address, count in free_threads.items() if count and address != task.address
            )
            if (task.address is None or is_overdue) and (address := next(addresses, None)):
                free_threads[address] -= 1
                task.unassign_worker()
                task.address, task.start_time = address, time.monotonic()
                # pure=False disables Dask's result cache: the inputs may have changed since the same call.
                task.future = self._client.submit(
                    supervise_task, __version__, task.request, topic, index, pure=False, workers=[address]
                )
                task.future.add_done_callback(lambda future: self._task_done.set())
