"""The `run` command."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, get_args

import click

from audit.batch.cluster import ClusterExecutor
from audit.batch.discovery import find_tenants
from audit.batch.error_reporting import format_error
from audit.batch.executor import TaskExecutor
from audit.batch.local import LocalExecutor
from audit.batch.manifest import RunRecorder, RunStatus
from audit.batch.runs import FAILING_VERDICTS, get_exit_status, list_tenants_without_baseline, run_tasks
from audit.batch.tasks import PortfolioTask, TaskResult, TenantTask, build_tenant_tasks
from audit.cli.exit_status import get_error_status
from audit.cli.options import (
    FILE_PATH,
    format_option,
    make_output_option,
    period_option,
    tenant_option,
    workers_option,
)
from audit.cli.progress import ProgressReporter
from audit.cli.run_summary import print_run_summary
from audit.cli.terminal import print_message
from audit.config.loader import Config, build_config, derive_tenant_id, load_config
from audit.config.settings import PoolType
from audit.errors import ConfigError
from audit.formatting import format_list


@click.command()
@click.argument("config_path", metavar="[CONFIG]", required=False, type=FILE_PATH)
@tenant_option
@make_output_option("<tenant>/<period>")
@period_option
@format_option
@click.option(
    "--fail-on",
    type=click.Choice([*FAILING_VERDICTS, "regression"]),
    multiple=True,
    help="Exit 3 on this verdict or a worse one, or on a regression. Repeatable.",
)
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the tenants on this Dask cluster.")
@click.option("--scores", metavar="FILE", help="Audit this table, with no config.")
@click.option("--candidates", metavar="FILE", help="With --scores: the candidates table.")
@click.option(
    "--top-k", type=click.IntRange(min=1), help="With --scores: each job's shortlist size. [default: 500]"
)
@click.option(
    "--pool", type=click.Choice(get_args(PoolType)), help="With --scores: which rows the table has."
)
def run(
    config_path: Path | None,
    tenant_ids: tuple[str, ...],
    output_directory: Path,
    period: str | None,
    formats: tuple[str, ...],
    fail_on: tuple[str, ...],
    worker_count: int | None,
    scheduler: str | None,
    **tenant_options: Any,
) -> None:
    """Audit the tenants in CONFIG, or the one table given with --scores."""
    settings = {key: value for key, value in tenant_options.items() if value is not None}
    _validate_arguments(config_path, settings, worker_count, scheduler)
    recorder = RunRecorder(output_directory, is_full_run=config_path is not None and not tenant_ids)
    reporter = ProgressReporter()

    def handle_result(task: TenantTask | PortfolioTask, result: TaskResult) -> None:
        recorder.record_result(task, result)
        reporter.report_result(result)

    with _record_early_end(recorder):
        config = load_config(config_path) if config_path else _build_single_config(settings, tenant_ids)
        executor: TaskExecutor = (
            ClusterExecutor(scheduler, reporter.report_status, output_directory)
            if scheduler
            else LocalExecutor(worker_count, reporter.report_status)
        )
        with closing(executor), reporter.show_bar():
            tenants = find_tenants(config, executor, tenant_ids)
            tasks = build_tenant_tasks(tenants, config.report, output_directory, period, formats)
            recorder.record_tasks(tasks)
            reporter.set_task_count(len(tasks))
            results = run_tasks(
                tasks, executor, should_write_portfolio=not tenant_ids, on_result=handle_result
            )
        exit_status = get_exit_status(results, fail_on)
        recorder.record_end(RunStatus.FINISHED, exit_status)
    print_run_summary(results)
    if recorder.stale_portfolio_period:
        print_message(
            f"The portfolio of {recorder.stale_portfolio_period} is stale. Run all tenants to update it.",
            err=True,
        )
    if "regression" in fail_on and (ids_without_baseline := list_tenants_without_baseline(results)):
        names = format_list(ids_without_baseline, limit=10)
        print_message(
            f"No earlier period to compare with, so no regression is detectable: {names}.", err=True
        )
    # Saves 40 ms of collections at exit. In a command that loads PyTorch, it would cause leak warnings.
    atexit.register(gc.freeze)
    raise click.exceptions.Exit(exit_status)


@contextmanager
def _record_early_end(recorder: RunRecorder) -> Iterator[None]:
    """Ensure that the previous run's manifest does not outlive this run, however it ends."""
    try:
        # SIGKILL cannot be handled, so the manifest is replaced before any work.
        if recorder.has_manifest:
            recorder.write_manifest()
        yield
    except KeyboardInterrupt as interrupt:
        recorder.record_end(RunStatus.INTERRUPTED, get_error_status(interrupt), "Interrupted by a signal.")
        raise
    except Exception as error:
        # A mistyped command must not create an output directory.
        if recorder.has_manifest or not isinstance(error, ConfigError):
            recorder.record_end(RunStatus.ABORTED, get_error_status(error), format_error(error))
        raise


def _validate_arguments(
    config_path: Path | None, settings: dict[str, Any], worker_count: int | None, scheduler: str | None
) -> None:
    if config_path is not None and settings:
        names = ", ".join(f"--{key.replace('_', '-')}" for key in settings)
        raise click.UsageError(f"{names} cannot be combined with CONFIG. Set the key in the config.")
    if config_path is None and "scores" not in settings:
        raise click.UsageError("Expected CONFIG or --scores. `bias-audit demo` runs an example.")
    if worker_count and scheduler:
        raise click.UsageError("--workers cannot be combined with --scheduler: the cluster has its workers.")


def _build_single_config(settings: dict[str, Any], tenant_ids: tuple[str, ...]) -> Config:
    """Build a one-tenant config from --scores and its related options."""
    tenant_id = tenant_ids[0] if len(tenant_ids) == 1 else derive_tenant_id(settings["scores"])
    return build_config({"tenants": {tenant_id: settings}}, Path.cwd())
