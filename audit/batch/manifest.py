"""`manifest.json`: the machine-readable record of a run, from its start to its end."""

import datetime
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from audit.batch.tasks import PORTFOLIO_ID, PortfolioTask, TaskResult, TaskStatus, TenantTask
from audit.storage.files import write_atomically
from audit.storage.layout import MANIFEST_FILE, PORTFOLIO_DIRECTORY, RUNS_DIRECTORY
from audit.storage.staleness import is_marked_stale, update_stale_marker
from audit.version import __version__
lazy from audit.review.queue.runs import RunSummary
lazy from audit.review.queue.store import record_run

MANIFEST_FORMAT = 2
# Each write is O(tenants), so a write for every result would be quadratic.
WRITE_INTERVAL_SECONDS = 1


class RunStatus(StrEnum):
    RUNNING = "running"  # or killed
    FINISHED = "finished"
    ABORTED = "aborted"
    INTERRUPTED = "interrupted"


class RunRecorder:
    """Keeps the manifest, the stale markers and the queue in `output_directory` true as a run proceeds."""

    def __init__(self, output_directory: Path, is_full_run: bool) -> None:
        """`is_full_run` is whether the run is to cover every tenant of a config."""
        self._output_directory = output_directory
        self._is_full_run = is_full_run
        self._tasks: Sequence[TenantTask] = ()
        self._start_time = datetime.datetime.now(datetime.UTC)
        self._last_write_time = 0.0
        self._tenant_entries: dict[str, dict[str, object]] = {}
        self._portfolio_entry: dict[str, object] | None = None
        self._last_portfolio_periods = _load_last_portfolio_periods(output_directory)

    @property
    def has_manifest(self) -> bool:
        return (self._output_directory / MANIFEST_FILE).exists()

    @property
    def stale_portfolio_period(self) -> str | None:
        entry = self._portfolio_entry
        return str(entry["period"]) if entry and entry["status"] == TaskStatus.STALE else None

    def record_tasks(self, tasks: Sequence[TenantTask]) -> None:
        for task in tasks:
            entry = self._build_entry(TaskResult(task.label, task.period))
            self._tenant_entries[task.label] = entry | {"status": TaskStatus.PENDING}
        self._tasks = tasks
        manifest = self.write_manifest()
        # One tenant's report is replaced only moments before the run ends and updates the queue.
        if len(tasks) > 1:
            self._update_queue(manifest)

    def record_result(self, task: TenantTask | PortfolioTask, result: TaskResult) -> None:
        is_marker_changed = update_stale_marker(task.report_directory, result.report_directory is None)
        if isinstance(task, PortfolioTask):
            self._portfolio_entry = self._build_entry(result)
        else:
            self._tenant_entries[task.label] = self._build_entry(result)
            is_published = result.report_directory is not None and not result.is_unchanged
            self._check_portfolios(task, is_tenant_changed=is_published or is_marker_changed)
        if time.monotonic() - self._last_write_time > WRITE_INTERVAL_SECONDS:
            self.write_manifest()

    def record_end(self, status: RunStatus, exit_status: int, error: str | None = None) -> None:
        self._update_queue(self.write_manifest(status, exit_status, error))

    def write_manifest(
        self, status: RunStatus = RunStatus.RUNNING, exit_status: int | None = None, error: str | None = None
    ) -> dict[str, Any]:
        """Write the manifest to the archive of all runs and as the latest `manifest.json`, and return it."""
        manifest = {
            "format": MANIFEST_FORMAT,
            "version": __version__,
            "status": status,
            "started": self._start_time.isoformat(),
            "finished": None if exit_status is None else datetime.datetime.now(datetime.UTC).isoformat(),
            "exit_status": exit_status,
            "error": error,
            "tenants": list(self._tenant_entries.values()),
            "portfolio": self._portfolio_entry,
        }
        text = json.dumps(manifest, indent=2, ensure_ascii=False)
        write_atomically(self._output_directory / MANIFEST_FILE, text)
        archive_name = f"{self._start_time:%Y%m%dT%H%M%S.%fZ}.json"
        write_atomically(self._output_directory / RUNS_DIRECTORY / archive_name, text)
        self._last_write_time = time.monotonic()
        return manifest

    def _update_queue(self, manifest: dict[str, Any]) -> None:
        directory_names = {task.label: task.directory_name for task in self._tasks}
        tenant_names = {task.label: task.tenant.name for task in self._tasks}
        run = RunSummary.from_manifest(manifest, self._is_full_run, directory_names, tenant_names)
        record_run(self._output_directory, run)

    def _check_portfolios(self, task: TenantTask, is_tenant_changed: bool) -> None:
        """Record each stale portfolio that covers `task`. Only a portfolio task makes one current again."""
        for period in (task.period, self._last_portfolio_periods.get((task.label, task.period), task.period)):
            directory = self._output_directory / PORTFOLIO_DIRECTORY / period
            if is_tenant_changed:
                update_stale_marker(directory, is_stale=True)
            if is_marked_stale(directory):
                entry = self._build_entry(TaskResult(PORTFOLIO_ID, period))
                self._portfolio_entry = entry | {"status": TaskStatus.STALE}

    def _build_entry(self, result: TaskResult) -> dict[str, object]:
        directory = result.report_directory
        return {
            "tenant": result.tenant_id,
            "period": result.period,
            "status": result.status,
            "folder": directory and directory.relative_to(self._output_directory).as_posix(),
            "verdict": result.verdict,
            "headline": result.headline,
            "regression": result.has_regression,
            "error": result.error,
            "seconds": result.duration_seconds,
        }


def _load_last_portfolio_periods(output_directory: Path) -> dict[tuple[str, str], str]:
    """Map each (tenant id, period) in the latest portfolio to that portfolio's period, which may differ."""
    for path in sorted((output_directory / RUNS_DIRECTORY).glob("*.json"), reverse=True):
        with suppress(OSError, ValueError, KeyError, TypeError):  # a corrupt archive must not stop a run
            manifest: dict[str, Any] = json.loads(path.read_bytes())
            if (portfolio := manifest["portfolio"]) and portfolio["folder"]:
                return {
                    (entry["tenant"], entry["period"]): portfolio["period"] for entry in manifest["tenants"]
                }
    return {}
