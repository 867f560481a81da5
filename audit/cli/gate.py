"""The `gate` command."""

from contextlib import closing
from pathlib import Path

import click

from audit.batch.discovery import find_tenants
from audit.batch.gate_task import GateSummary, run_gate_tasks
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
from audit.config.loader import load_config, resolve_source
from audit.config.source import Source
from audit.errors import AuditError


@click.command()
@config_argument
@click.option(
    "--challenger",
    "challenger_path",
    metavar="SCORES",
    required=True,
    help="The new version's scores for the same people. With several tenants, it needs a tenant column.",
)
@tenant_option
@make_output_option("<tenant>/_gate/<period>")
@period_option
@workers_option
@click.option(
    "--fail-on",
    type=click.Choice(["regression", "inconclusive"]),
    default="regression",
    show_default=True,
    help="Exit 3 on this verdict or a worse one.",
)
def gate(
    config_path: Path,
    challenger_path: str,
    tenant_ids: tuple[str, ...],
    output_directory: Path,
    period: str | None,
    worker_count: int | None,
    fail_on: str,
) -> None:
    """Test whether a new version of the model is worse for any group, and exit 3 if it is.

    The scores in CONFIG are the baseline. Both versions must score the same people. To compare two
    periods, use `compare`.
    """
    config, reporter = load_config(config_path), ProgressReporter()
    challenger = resolve_source(Source(path=challenger_path), Path.cwd())
    with reporter.show_bar(), closing(LocalExecutor(worker_count, reporter.report_status)) as executor:
        tenants = find_tenants(config, executor, tenant_ids)
        summaries = run_gate_tasks(tenants, challenger, config.report, output_directory, period, executor)
    report_summaries(tenants, summaries)
    verdicts = {summary.verdict for summary in summaries if isinstance(summary, GateSummary)}
    if not verdicts:
        raise AuditError("No tenant has rows in its 'window', so nothing was compared.")
    if verdicts & {"regression", fail_on}:
        raise click.exceptions.Exit(3)
