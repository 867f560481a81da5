"""The `alternatives` command."""

from contextlib import closing
from pathlib import Path

import click

from audit.batch.alternatives_task import run_alternatives_tasks
from audit.batch.discovery import find_tenants
from audit.batch.export_request import ExportRequest
from audit.batch.local import LocalExecutor
from audit.cli.options import (
    config_argument,
    make_output_option,
    period_option,
    tenant_option,
    workers_option,
)
from audit.cli.progress import ProgressReporter
from audit.cli.standalone import report_summaries
from audit.config.loader import load_config


@click.command()
@config_argument
@tenant_option
@make_output_option("<tenant>/_alternatives/<period>")
@period_option
@workers_option
@click.option(
    "--export",
    type=(str, click.Path(path_type=Path)),
    metavar="SCORER FILE",
    callback=lambda context, option, value: value and ExportRequest(value[0], value[1].absolute()),
    help="Also write one scorer's scores, with candidate ids, to a new CSV or Parquet file for `run`.",
)
def alternatives(
    config_path: Path,
    tenant_ids: tuple[str, ...],
    output_directory: Path,
    period: str | None,
    worker_count: int | None,
    export: ExportRequest | None,
) -> None:
    """Search for less discriminatory alternatives.

    Tries other cutoffs and, for a tenant with outcomes and an `alternatives` table, retrained scorers. The
    report gives the impact ratio and the cost of each.
    """
    config, reporter = load_config(config_path), ProgressReporter()
    with reporter.show_bar(), closing(LocalExecutor(worker_count, reporter.report_status)) as executor:
        tenants = find_tenants(config, executor, tenant_ids)
        summaries = run_alternatives_tasks(tenants, config.report, output_directory, period, export, executor)
    report_summaries(tenants, summaries)
