"""What the queue needs from the manifests of runs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from audit.storage.layout import PORTFOLIO_DIRECTORY, RUNS_DIRECTORY, assign_directory_names

MAX_ARCHIVED_RUN_COUNT = 20


class RunOutcome(NamedTuple):
    """How a run ended, or that it has not."""

    status: str
    started: str
    error: str | None


class TaskOutcome(NamedTuple):
    """A manifest's entry for a tenant or for the portfolio."""

    status: str
    tenant_id: str = ""
    name: str = ""
    period: str = ""
    error: str | None = None
    has_report: bool = False

    @property
    def is_success(self) -> bool:
        return self.status in ("written", "unchanged")


# The outcome of a tenant that a run of all tenants did not cover.
ABSENT = TaskOutcome("absent")


@dataclass(frozen=True)
class RunSummary:
    outcome: RunOutcome
    is_full: bool  # whether it was a run of all the tenants of a config
    tasks: dict[str, TaskOutcome]  # by directory name

    @classmethod
    def from_manifest(
        cls,
        manifest: Mapping[str, Any],
        is_full: bool,
        directory_names: Mapping[str, str],
        tenant_names: Mapping[str, str],
    ) -> Self:
        """`directory_names` and `tenant_names` are by tenant id."""
        entries = {directory_names[entry["tenant"]]: entry for entry in manifest["tenants"]}
        if manifest["portfolio"]:
            entries[PORTFOLIO_DIRECTORY] = manifest["portfolio"]
        tasks = {
            directory_name: TaskOutcome(
                status=entry["status"],
                tenant_id=entry["tenant"],
                name=tenant_names.get(entry["tenant"], entry["tenant"]),
                period=entry["period"],
                error=entry["error"],
                has_report=bool(entry["folder"]),
            )
            for directory_name, entry in entries.items()
        }
        # Release 0.1.0 wrote only finished runs, without these keys.
        outcome = RunOutcome(manifest.get("status", "finished"), manifest["started"], manifest.get("error"))
        return cls(outcome, is_full, tasks)


def iter_archived_runs(output_directory: Path) -> Iterator[RunSummary]:
    """Yield the latest runs into `output_directory`, oldest first."""
    for path in sorted((output_directory / RUNS_DIRECTORY).glob("*.json"))[-MAX_ARCHIVED_RUN_COUNT:]:
        with suppress(OSError, ValueError, KeyError, TypeError):  # a corrupt archive must not stop a run
            manifest = json.loads(path.read_bytes())
            tenant_ids = [entry["tenant"] for entry in manifest["tenants"]]
            # Only a run of all tenants writes a portfolio.
            is_full = bool(manifest["portfolio"]) and manifest["portfolio"]["status"] != "stale"
            directory_names = assign_directory_names(tenant_ids, output_directory)
            yield RunSummary.from_manifest(manifest, is_full, directory_names, tenant_names={})
