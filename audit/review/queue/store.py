"""Updates the queue. Its rendered rows are cached, so an update loads only the tenants that changed."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from filelock import FileLock

from audit.config.periods import parse_period_end
from audit.review.queue.entries import load_entry
from audit.review.queue.page import render_page
from audit.review.queue.rows import Row, render_portfolio_row, render_tenant_row
from audit.review.queue.runs import ABSENT, RunOutcome, RunSummary, TaskOutcome, iter_archived_runs
from audit.storage.checksums import read_checksums
from audit.storage.files import write_atomically
from audit.storage.layout import PORTFOLIO_DIRECTORY, QUEUE_CACHE_FILE, QUEUE_FILE, QUEUE_LOCK_FILE
from audit.version import __version__

logger = logging.getLogger(__name__)

LOCK_TIMEOUT_SECONDS = 120


def record_run(output_directory: Path, run: RunSummary) -> None:
    """Show `run`, and the reports that it published, in the queue."""
    _update_queue(output_directory, lambda queue: queue.apply_run(run))


def update_tenant(tenant_directory: Path) -> None:
    """Show the current reviews of `tenant_directory` in the queue."""
    _update_queue(tenant_directory.parent, lambda queue: queue.rows.pop(tenant_directory.name, None))


def _update_queue(output_directory: Path, apply_change: Callable[[_Queue], object]) -> None:
    """The queue is derived from the reports and the records, so a failure here fails no command."""
    try:
        with FileLock(output_directory / QUEUE_LOCK_FILE, timeout=LOCK_TIMEOUT_SECONDS):
            queue = _Queue.load_cache(output_directory)
            apply_change(queue)
            queue.render_missing_rows()
            queue.write_files()
    except OSError as error:  # filelock's Timeout is one
        logger.warning("Cannot update %s: %s", output_directory / QUEUE_FILE, error.strerror or error)


@dataclass
class _Queue:
    output_directory: Path
    rows: dict[str, Row] = field(default_factory=dict)  # by directory name
    problems: dict[str, TaskOutcome] = field(default_factory=dict)  # the latest outcome, unless a success
    # Of the latest run of all tenants, and of any later run of some.
    run_outcomes: dict[str, RunOutcome] = field(default_factory=dict)

    @classmethod
    def load_cache(cls, output_directory: Path) -> Self:
        """Return the cached queue or, if this version wrote none, the one that the archived runs give."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            cache = json.loads((output_directory / QUEUE_CACHE_FILE).read_bytes())
            if cache["version"] == __version__:
                return cls(
                    output_directory,
                    {name: Row(*values) for name, values in cache["rows"].items()},
                    {name: TaskOutcome(*values) for name, values in cache["problems"].items()},
                    {scope: RunOutcome(*values) for scope, values in cache["run_outcomes"].items()},
                )
        queue = cls(output_directory)
        for run in iter_archived_runs(output_directory):
            queue.apply_run(run)
        return queue

    def apply_run(self, run: RunSummary) -> None:
        """Record the outcomes of `run`, and discard the rows that they make obsolete."""
        if run.is_full:
            self.run_outcomes = {"full": run.outcome}
        else:
            self.run_outcomes["partial"] = run.outcome
        if run.outcome.status == "running":
            return
        for name, outcome in run.tasks.items():
            if not self._is_row_current(name, outcome):
                self.rows.pop(name, None)
            if not self._has_problem_in_later_period(name, outcome):
                self.problems.pop(name, None)
                self.problems |= {} if outcome.is_success else {name: outcome}
        for name in self._list_directory_names() - run.tasks.keys() if run.is_full else ():
            if self.problems.get(name) != ABSENT:
                self.problems[name] = ABSENT
                self.rows.pop(name, None)

    def render_missing_rows(self) -> None:
        """Make `rows` cover the tenants that have a report or a problem, and no others."""
        names = self._list_directory_names()
        self.rows = {name: row for name, row in self.rows.items() if name in names}
        for name in names - self.rows.keys():
            entry, outcome = load_entry(self.output_directory / name), self.problems.get(name)
            if entry.report or entry.damage or outcome not in (None, ABSENT):
                render_row = render_portfolio_row if name == PORTFOLIO_DIRECTORY else render_tenant_row
                self.rows[name] = render_row(entry, outcome)
        self.problems = {name: outcome for name, outcome in self.problems.items() if name in self.rows}

    def write_files(self) -> None:
        cache = {"rows": self.rows, "problems": self.problems, "run_outcomes": self.run_outcomes}
        write_atomically(
            self.output_directory / QUEUE_CACHE_FILE, json.dumps(cache | {"version": __version__})
        )
        write_atomically(
            self.output_directory / QUEUE_FILE, render_page(self.rows, self.run_outcomes.values())
        )

    def _list_directory_names(self) -> set[str]:
        """A tenant that failed before its task started has no directory."""
        names = {path.name for path in os.scandir(self.output_directory) if path.is_dir()}
        tenant_names = {name for name in names if name[0] not in "._" or name == PORTFOLIO_DIRECTORY}
        return tenant_names | {name for name, outcome in self.problems.items() if outcome != ABSENT}

    def _is_row_current(self, name: str, outcome: TaskOutcome) -> bool:
        if outcome.status != "unchanged" or name not in self.rows:
            return False
        checksums = read_checksums(self.output_directory / name / outcome.period)
        return checksums is not None and checksums.published.isoformat() == self.rows[name].published

    def _has_problem_in_later_period(self, name: str, outcome: TaskOutcome) -> bool:
        """Running an earlier period again does not make a tenant current."""
        problem_end = parse_period_end(self.problems.get(name, ABSENT).period)
        outcome_end = parse_period_end(outcome.period)
        return bool(problem_end and outcome_end and problem_end > outcome_end)
