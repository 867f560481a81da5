"""The --export option of the studies, validated before any model is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audit.batch.tasks import TenantTask
from audit.errors import ConfigError
from audit.storage.layout import LOCK_FILE
lazy from audit.studies.alternatives.catalog import check_scorer_name

EXPORT_SUFFIXES = (".csv", ".parquet")


@dataclass(frozen=True)
class ExportRequest:
    scorer_name: str
    path: Path


def validate_export_request(request: ExportRequest, tasks: Sequence[TenantTask]) -> None:
    """Raise ConfigError unless `request` can be written for the tenants of `tasks`."""
    check_scorer_name(request.scorer_name)
    validate_export_path(request.path, tasks)
    if tasks[0].tenant.settings.alternatives is None:
        raise ConfigError("--export requires the tenant's 'alternatives' table.")


def validate_export_path(path: Path, tasks: Sequence[TenantTask]) -> None:
    """Raise ConfigError unless there is one task, and `path` is a new file outside every report directory."""
    if len(tasks) != 1:
        raise ConfigError(f"--export requires one tenant, found {len(tasks)}. Select it with --tenant.")
    [task] = tasks
    if path.suffix.lower() not in EXPORT_SUFFIXES:
        raise ConfigError(f"--export requires a file name that ends in {' or '.join(EXPORT_SUFFIXES)}.")
    if path.exists(follow_symlinks=False):
        raise ConfigError(f"--export never overwrites, and {path} exists.")

    tenant_directory = (task.output_directory / task.directory_name).resolve()
    parents = path.resolve().parents
    # Users share report directories. The lock file identifies those of other tenants.
    if tenant_directory in parents or any(
        (parent / LOCK_FILE).exists() and parent.parent == task.output_directory.resolve()
        for parent in parents
    ):
        raise ConfigError("--export contains candidate ids, so it cannot go among a tenant's reports.")
    # The output directory need not exist yet: publishing the report creates it.
    if not (parents[0].is_dir() or parents[0] == tenant_directory.parent):
        raise ConfigError(f"--export cannot write {path}: there is no such directory.")
