"""The `text-models` command."""

import shlex
from contextlib import closing
from pathlib import Path

import click

from audit.batch.discovery import find_tenants
from audit.batch.local import LocalExecutor
from audit.batch.text_models_task import run_text_models_tasks
from audit.cli.options import (
    config_argument,
    make_output_option,
    period_option,
    tenant_option,
    workers_option,
)
from audit.cli.progress import ProgressReporter
from audit.cli.standalone import report_summaries
from audit.cli.terminal import print_message
from audit.config.loader import load_config
from audit.errors import ConfigError
lazy from audit.studies.text_models.synthetic import generate_applications, write_example


def _write_example(context: click.Context, _option: click.Parameter, directory: Path | None) -> None:
    if directory:
        config_path = write_example(directory, generate_applications(150, 150, proxy_penalty=0.5))
        print_message(f"Wrote synthetic data. Run: bias-audit text-models {shlex.quote(str(config_path))}")
        context.exit()


@click.command("text-models")
@config_argument
@tenant_option
@make_output_option("<tenant>/_text_models/<period>")
@period_option
@workers_option
@click.option(
    "--export",
    "export_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write the predicted interview scores, with candidate ids, to a new CSV or Parquet file.",
)
@click.option(
    "--example",
    type=click.Path(path_type=Path),
    metavar="DIRECTORY",
    is_eager=True,
    expose_value=False,
    callback=_write_example,
    help="Write synthetic applications and a config for them to a new directory, and exit.",
)
def text_models(
    config_path: Path,
    tenant_ids: tuple[str, ...],
    output_directory: Path,
    period: str | None,
    worker_count: int | None,
    export_path: Path | None,
) -> None:
    """Model the hiring stages from résumé text.

    Learns the screener's and the hiring manager's decisions, and simulates other shortlist policies. It
    runs for the tenants that have a `text_models` table, and never changes a verdict.
    """
    config, reporter = load_config(config_path), ProgressReporter()
    with reporter.show_bar(), closing(LocalExecutor(worker_count, reporter.report_status)) as executor:
        selected = find_tenants(config, executor, tenant_ids)
        tenants = [tenant for tenant in selected if tenant.settings.text_models]
        if not tenants or (tenant_ids and tenants != selected):
            tenant_id = next((tenant.id for tenant in selected if not tenant.settings.text_models), "<id>")
            raise ConfigError(
                f"Expected [tenants.{tenant_id}.text_models] with 'shortlist_stage' and 'finalist_stage'."
            )
        export_path = export_path and export_path.absolute()
        summaries = run_text_models_tasks(
            tenants, config.report, output_directory, period, export_path, executor
        )
    report_summaries(tenants, summaries)
