"""A worker process, as its parent controls it. Both executors run every task in one.

Only killing a process stops a task that is blocked in native code, and it also releases the task's locks.
Each worker has a separate Pebble pool, so it can be retired alone, and its death cannot block another's pipe.
"""

import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

lazy import pebble

from audit.batch.executor import FailureKind, TaskFailure, build_failure, build_timeout_failure, is_failure
from audit.batch.process_context import WorkerContext
from audit.batch.task_events import TaskEvent
from audit.batch.worker_main import PROCESS_STARTED, TaskRequest, initialize_process, run_request

# Native libraries leak a little memory for each report, so the process is recycled.
MAX_TASKS_PER_WORKER = 100
STARTUP_TIMEOUT_SECONDS = 120
EVENT_POLL_INTERVAL_SECONDS = 0.05
# Stopping a pool takes up to one interval of Pebble's threads, which is 0.1 s by default.
POOL_POLL_INTERVAL_SECONDS = 0.02

WORKER_CRASH = TaskFailure(
    "The worker process died. The most likely cause is that the system killed it for lack of memory.",
    FailureKind.CRASH,
)
# After these, a library may be half-imported or still hold memory, so the process is replaced.
_FATAL_KINDS = (FailureKind.TIMEOUT, FailureKind.OUT_OF_MEMORY, FailureKind.CRASH, FailureKind.OTHER)


class Worker:
    """Runs one task at a time in a child process, which it starts and replaces as needed."""

    def __init__(self) -> None:
        self.is_busy = False
        self.output: Any = None  # of the last task
        self._resources = ExitStack()
        self._pool: pebble.ProcessPool | None = None

    def submit_task(self, request: TaskRequest, on_event: Callable[[TaskEvent], None]) -> None:
        """Start `request`. `poll_workers` passes its events to `on_event`, and finally sets `output`."""
        if request.item.discovery_error:
            self.output = TaskFailure(request.item.discovery_error)
            return
        if not (self._pool and self._pool.active):
            self._pool = self._restart_pool()
        self._future = self._pool.schedule(run_request, [request], timeout=request.item.timeout_seconds)
        self.is_busy, self._item, self._on_event = True, request.item, on_event
        self._status, self._startup_deadline = "", time.monotonic() + STARTUP_TIMEOUT_SECONDS

    def close(self) -> None:
        """Kill the process, and delete its temporary files."""
        self._resources.close()
        self.is_busy, self._pool = False, None

    def _restart_pool(self) -> pebble.ProcessPool:
        self.close()
        context, enter_context = WorkerContext(), self._resources.enter_context
        directory = enter_context(TemporaryDirectory(prefix="bias-audit-", ignore_cleanup_errors=True))
        self._event_reader, event_writer = map(enter_context, context.Pipe(duplex=False))
        arguments = (event_writer, directory)
        pebble.CONSTS.sleep_unit = POOL_POLL_INTERVAL_SECONDS
        pool = pebble.ProcessPool(1, MAX_TASKS_PER_WORKER, initialize_process, arguments, context)
        enter_context(pool)
        self._resources.callback(pool.stop)
        return pool

    def _poll_task(self) -> None:
        is_done, is_process_replaced = self._future.done(), False  # read first: events precede the output
        while self._event_reader.poll():
            if (event := self._event_reader.recv()) == PROCESS_STARTED:
                is_process_replaced = bool(self._status)
            else:
                self._status = event.text if event.log_level is None else self._status
                self._on_event(event)
        if is_done:
            self._finish_task(self._get_output())
        elif is_process_replaced and not self._future.done():
            # Pebble replaces a process that exits with status 0, but does not fail its task.
            self._finish_task(WORKER_CRASH)
        elif not self._status and time.monotonic() > self._startup_deadline:
            self._finish_task(build_timeout_failure(self._item, "starting the worker"))

    def _get_output(self) -> object:
        match self._future.exception():
            case None:
                return self._future.result()
            case TimeoutError():
                return build_timeout_failure(self._item, self._status)
            case pebble.ProcessExpired() | BrokenExecutor():
                return WORKER_CRASH
            case error:
                return build_failure(error)

    def _finish_task(self, output: object) -> None:
        self.is_busy, self.output = False, output
        if is_failure(output, *_FATAL_KINDS):
            self.close()


def poll_workers(workers: Collection[Worker]) -> None:
    """Handle the events of `workers`, until one of them is not busy."""
    while all(worker.is_busy for worker in workers):
        wait([worker._future for worker in workers], EVENT_POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
        for worker in workers:
            worker._poll_task()
