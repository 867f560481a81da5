"""The code that runs in a worker process."""

import gc
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from dataclasses import dataclass
from typing import Any
lazy from multiprocessing.connection import Connection

lazy import pyarrow

from audit.aggregation.memory import use_single_heap
from audit.batch.executor import STARTED_STATUS, TaskFunction, TaskItem, call_task
from audit.batch.task_events import TaskEvent, forward_log_records, package_logger
from audit.batch.worker_imports import import_libraries
from audit.storage.publication import lock_timeout_seconds

PROCESS_STARTED = TaskEvent("worker process started")

_event_writer: Connection
_event_lock = threading.Lock()


@dataclass(frozen=True)
class TaskRequest:
    function: TaskFunction[Any, object]
    item: TaskItem
    thread_count: int  # for reading and aggregation
    log_level: int


def run_request(request: TaskRequest) -> object:
    """Return the output of `request`, and send its events to the parent."""
    _send_event(TaskEvent(STARTED_STATUS))
    import_libraries()
    # Free the previous report, and exclude the survivors (the libraries) from later collections.
    gc.collect()
    gc.freeze()
    pyarrow.set_cpu_count(request.thread_count)
    # A lock wait must end before the task is killed, so that the error can name the lock.
    lock_timeout_seconds.set(request.item.timeout_seconds / 2)
    with forward_log_records(_send_event, request.log_level):
        return call_task(request.function, request.item, lambda status: _send_event(TaskEvent(status)))


def initialize_process(event_writer: Connection, temporary_directory: str) -> None:
    """Set up a new worker process, before it imports any numerical library."""
    global _event_writer
    _event_writer = event_writer
    _send_event(PROCESS_STARTED)
    # Pebble's handler is Python code, which cannot run while a task is blocked in native code.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    package_logger.handlers.clear()  # a forked process inherits them
    tempfile.tempdir = temporary_directory
    threading.Thread(target=_exit_with_parent, args=[temporary_directory], daemon=True).start()
    # The matrices are too small to gain from threads, and idle BLAS threads busy-wait.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    use_single_heap()
    # Imports allocate many objects and little garbage, so frequent collections only cost time.
    gc.set_threshold(50_000, 20, 100)
    gc.freeze()


def _send_event(event: TaskEvent) -> None:
    with _event_lock:
        _event_writer.send(event)


def _exit_with_parent(temporary_directory: str) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(temporary_directory, ignore_errors=True)
        os._exit(1)
