"""Crash isolation, recycling, events and shutdown of the local worker pool."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from audit.batch import worker
from audit.batch.executor import STARTED_STATUS, FailureKind, TaskFailure, map_in_order
from audit.batch.local import LocalExecutor
from audit.batch.worker import WORKER_CRASH
from tests.batch.fake_tasks import FakeTask, run_fake_task
from tests.batch.waiting import wait_until

SLEEPING_PARENT_SCRIPT = """
import pathlib, sys
from contextlib import closing
from audit.batch.local import LocalExecutor
from tests.batch.fake_tasks import FakeTask, lock_and_sleep

try:
    with closing(LocalExecutor(1, lambda label, status: print(status, flush=True))) as executor:
        list(executor.map(lock_and_sleep, [FakeTask("sleep", pathlib.Path(sys.argv[1]))]))
except KeyboardInterrupt:
    sys.exit(130)
"""
SUCCEED = FakeTask("succeed")


def run_locally(tasks, worker_count=2, listener=None):
    with closing(LocalExecutor(worker_count, listener)) as executor:
        return map_in_order(executor, run_fake_task, list(tasks))


@pytest.mark.slow
def test_crash_or_exception_fails_only_its_task():
    events = []
    tasks = map(FakeTask, ["succeed", "crash", "reject", "raise", "succeed", "succeed"])
    outputs = run_locally(tasks, listener=lambda *event: events.append(event))
    assert (outputs[1], outputs[2]) == (WORKER_CRASH, TaskFailure("Rejected."))
    assert "ValueError" in outputs[3].message and "Jane" not in outputs[3].message
    assert all(isinstance(outputs[index], int) for index in (0, 4, 5))
    assert events.count(("succeed", "succeed")) == events.count(("succeed", STARTED_STATUS)) == 3
    assert events.count(("crash", "crash")) == 2
    assert multiprocessing.active_children() == []


def test_crashed_task_is_retried(tmp_path):
    [process_id] = run_locally([FakeTask("crash_once", tmp_path)])
    assert isinstance(process_id, int) and (tmp_path / "marker").exists()


def test_retry_runs_last_with_no_other_worker():
    observations = []

    def record_worker_count(label, status):
        observations.append((label, len(multiprocessing.active_children())))

    run_locally([FakeTask("crash"), SUCCEED, SUCCEED], listener=record_worker_count)
    last_label, worker_count = observations[-1]
    assert last_label == "crash" and worker_count <= 1


def test_workers_are_reused_and_then_recycled(monkeypatch):
    monkeypatch.setattr(worker, "MAX_TASKS_PER_WORKER", 4)
    process_ids = run_locally([SUCCEED] * 8, worker_count=1)
    assert len(set(process_ids[:4])) == len(set(process_ids[4:])) == 1
    assert process_ids[0] != process_ids[4]


def test_single_task_starts_one_worker_which_the_next_map_reuses():
    with closing(LocalExecutor(8)) as executor:
        process_ids = [map_in_order(executor, run_fake_task, [SUCCEED]) for _ in range(2)]
        assert process_ids[0] == process_ids[1] == [child.pid for child in multiprocessing.active_children()]


def test_death_of_idle_worker_fails_no_task():
    with closing(LocalExecutor(1)) as executor:
        [process_id] = map_in_order(executor, run_fake_task, [SUCCEED])
        os.kill(process_id, signal.SIGKILL)
        wait_until(lambda: not multiprocessing.active_children())
        outputs = map_in_order(executor, run_fake_task, [SUCCEED] * 3)
    assert [type(output) for output in outputs] == [int] * 3


def test_worker_that_exits_with_status_zero_counts_as_a_crash():
    outputs = run_locally([FakeTask("exit_zero"), SUCCEED], worker_count=1)
    assert outputs[0] == WORKER_CRASH and isinstance(outputs[1], int)


def test_worker_that_does_not_start_in_time_fails_its_task(monkeypatch):
    monkeypatch.setattr(worker, "STARTUP_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(worker, "EVENT_POLL_INTERVAL_SECONDS", 0)
    [failure] = run_locally([SUCCEED])
    assert failure.kind is FailureKind.TIMEOUT and "starting the worker" in failure.message
    assert multiprocessing.active_children() == []


def test_memory_error_is_named_and_the_next_task_gets_a_new_process():
    first_id, failure, second_id = run_locally([SUCCEED, FakeTask("exhaust_memory"), SUCCEED], worker_count=1)
    assert failure.kind is FailureKind.OUT_OF_MEMORY and failure.message.startswith("Out of memory")
    assert isinstance(second_id, int) and second_id != first_id


@pytest.mark.slow
def test_timeout_kills_a_native_read_and_frees_its_lock_and_temporary_files(tmp_path):
    statuses = []
    tasks = [FakeTask("hang", tmp_path, timeout_seconds=3), FakeTask("lock", tmp_path)]
    failure, process_id = run_locally(tasks, 1, lambda label, status: statuses.append(status))
    assert failure.kind is FailureKind.TIMEOUT and "after 3 s" in failure.message
    assert isinstance(process_id, int)
    [temporary_directory] = [Path(status) for status in statuses if Path(status).is_absolute()]
    assert not temporary_directory.exists()


@pytest.mark.slow
def test_lock_wait_ends_before_the_timeout_and_names_the_lock(tmp_path, caplog):
    with FileLock(tmp_path / ".lock"):
        [failure] = run_locally([FakeTask("lock", tmp_path, timeout_seconds=8)])
    assert f"holds the lock {tmp_path / '.lock'} after 4 s" in failure.message
    assert f"Waiting for {tmp_path / '.lock'}" in caplog.text


@pytest.mark.parametrize("log_level", [logging.DEBUG, logging.WARNING])
def test_worker_log_records_reach_the_parent_at_its_level(caplog, log_level):
    caplog.set_level(log_level, "audit")
    caplog.handler.setLevel(logging.NOTSET)
    process_id, _ = run_locally(map(FakeTask, ["log", "raise"]), worker_count=1)
    assert (f"a debug record, 100% from {process_id}" in caplog.messages) == (log_level == logging.DEBUG)
    assert "Unexpected ValueError" in caplog.text and "in run_fake_task" in caplog.text
    assert "Jane" not in caplog.text


@pytest.mark.parametrize("is_interrupt", [True, False], ids=["ctrl_c", "parent_killed"])
def test_busy_worker_exits_with_its_parent(tmp_path, is_interrupt):
    with subprocess.Popen(
        [sys.executable, "-c", SLEEPING_PARENT_SCRIPT, tmp_path],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["started\n", "locked\n"]
        if is_interrupt:
            os.killpg(parent.pid, signal.SIGINT)
            assert (parent.communicate(timeout=30)[1], parent.returncode) == ("", 130)
        else:
            parent.kill()
        with FileLock(tmp_path / "lock", timeout=30) as lock:
            assert lock.is_locked
