"""Progress on standard error: a live bar on a terminal, and timestamped lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from audit.batch.executor import STARTED_STATUS
from audit.batch.tasks import PORTFOLIO_ID, TaskResult
from audit.cli.terminal import TIMESTAMP_FORMAT, print_message, strip_control_characters

logger = logging.getLogger(__name__)

STATUS_INTERVAL_SECONDS = 10


class ProgressReporter:
    def __init__(self) -> None:
        self._has_terminal = sys.stderr.isatty()
        self._bar: Progress | None = None
        self._last_print_time = time.monotonic()
        self._task_count: int | None = None
        self._finished_ids: set[str] = set()

    @contextmanager
    def show_bar(self) -> Iterator[None]:
        """The bar appears with the first status: its thread would prevent forking the first worker."""
        try:
            yield
        finally:
            if self._bar:
                self._bar.stop()

    def set_task_count(self, task_count: int) -> None:
        self._task_count = task_count

    def report_status(self, label: str, status: str) -> None:
        """Show the `status` of the task `label`."""
        text = f"{label}: {status}"
        logger.debug(text)
        self._update_bar(strip_control_characters(text))
        if status == STARTED_STATUS or time.monotonic() - self._last_print_time > STATUS_INTERVAL_SECONDS:
            self._print_line(text)

    def report_result(self, result: TaskResult) -> None:
        if result.tenant_id == PORTFOLIO_ID:
            return
        self._finished_ids.add(result.tenant_id)
        self._update_bar()
        if self._task_count not in (None, 1):
            summary = ", ".join(filter(None, (result.status, result.verdict)))
            self._print_line(f"[{len(self._finished_ids)}/{self._task_count}] {result.tenant_id}: {summary}")

    def _update_bar(self, description: str | None = None) -> None:
        if self._has_terminal:
            self._bar = bar = self._bar or _start_bar()
            bar.update(
                bar.task_ids[0],
                description=description,
                total=self._task_count,
                completed=len(self._finished_ids),
            )

    def _print_line(self, text: str) -> None:
        self._last_print_time = time.monotonic()
        if not self._has_terminal:
            print_message(f"{time.strftime(TIMESTAMP_FORMAT)} {text}", err=True)


def _start_bar() -> Progress:
    bar = Progress(
        TimeElapsedColumn(),
        BarColumn(20),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )
    bar.add_task("starting", total=None)
    bar.start()
    return bar
