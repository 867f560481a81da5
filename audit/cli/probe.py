"""The `probe` commands."""

from functools import partial
from pathlib import Path

import click

from audit.batch.error_reporting import report_error
from audit.batch.probe_task import ProbeTask
from audit.batch.runs import FAILING_VERDICTS
from audit.batch.standalone_reports import PublishedResult
from audit.batch.standalone_tasks import TaskSummary
from audit.batch.tasks import build_tenant_tasks
from audit.cli.exit_status import get_error_status
from audit.cli.options import (
    FILE_PATH,
    config_argument,
    make_output_option,
    period_option,
    tenant_option,
    verbose_option,
)
from audit.cli.progress import ProgressReporter
from audit.cli.standalone import TenantTables, print_summary, select_single_table, select_tables
from audit.cli.terminal import print_message
from audit.config.loader import Config, load_config
from audit.config.probe import TenantProbeSettings
from audit.errors import AuditError
from audit.formatting import format_count
from audit.rendering.standalone import STANDALONE_FORMATS
lazy from audit.studies.probe.exchange import check_export_path, export_variants
lazy from audit.studies.probe.models import Probe

output_option = make_output_option("<tenant>/_probe/<period>")
single_tenant_option = click.option(
    "--tenant", "tenant_id", metavar="ID", help="Required if several tenants have a probe."
)
fail_on_option = click.option(
    "--fail-on", type=click.Choice(list(FAILING_VERDICTS)), help="Exit 3 on this verdict or a worse one."
)


@click.group()
def probe() -> None:
    """Test the model with swapped names.

    The same résumés are scored under names typical of each gender and race, so any difference in score
    comes from the model and not from who applied.
    """


@probe.command("run")
@config_argument
@tenant_option
@output_option
@period_option
@fail_on_option
@verbose_option
def run_probe(
    config_path: Path,
    tenant_ids: tuple[str, ...],
    output_directory: Path,
    period: str | None,
    fail_on: str | None,
) -> None:
    """Score the variants and write the report.

    The model is the Python callable, HTTP endpoint or embedding model that CONFIG names.
    """
    config = load_config(config_path)
    tables = select_tables(config, config.probes, "probe", tenant_ids)
    tasks = _build_tasks(config_path, config, tables, output_directory, period)
    for task in tasks:
        task.check_scorer()
    statuses = {_run_task(task, fail_on) for task in tasks}
    if status := min(statuses - {0}, default=0):
        raise click.exceptions.Exit(status)


@probe.command("export")
@config_argument
@click.argument("path", metavar="FILE", type=FILE_PATH)
@single_tenant_option
@verbose_option
def export_probe(config_path: Path, path: Path, tenant_id: str | None) -> None:
    """Write the variants for an offline model.

    FILE is a new CSV, JSON Lines or Parquet file, with one row for each résumé and name.
    """
    check_export_path(path)
    design = _build_single_task(config_path, tenant_id, Path(), None).build_design()
    export_variants(design, path)
    print_message(
        f"{design.variant_count:,} variants of {format_count(len(design.job_index), 'résumé')} are in "
        f"{path}. Add a `score` column, keep `variant_id`, and pass the file to `bias-audit probe import`."
    )
    if nameless_count := design.resume_set.nameless_count:
        print_message(f"Left out, with no name in the text: {format_count(nameless_count, 'résumé')}.")


@probe.command("import")
@config_argument
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@single_tenant_option
@output_option
@period_option
@fail_on_option
@verbose_option
def import_probe(
    config_path: Path,
    path: Path,
    tenant_id: str | None,
    output_directory: Path,
    period: str | None,
    fail_on: str | None,
) -> None:
    """Write the report from an offline model's scores.

    FILE has the `variant_id` and `score` of each exported variant, in any order.
    """
    task = _build_single_task(config_path, tenant_id, output_directory, period)
    raise click.exceptions.Exit(_print_result(task.import_file(path), fail_on))


def _build_tasks(
    config_path: Path,
    config: Config,
    tables: TenantTables[TenantProbeSettings],
    output_directory: Path,
    period: str | None,
) -> list[ProbeTask]:
    tenants = [tenant for tenant, _ in tables]
    tasks = build_tenant_tasks(tenants, config.report, output_directory, period, STANDALONE_FORMATS)
    return [
        ProbeTask(task, settings, config_path.absolute().parent)
        for task, (_, settings) in zip(tasks, tables, strict=True)
    ]


def _build_single_task(
    config_path: Path, tenant_id: str | None, output_directory: Path, period: str | None
) -> ProbeTask:
    config = load_config(config_path)
    table = select_single_table(config, config.probes, "probe", tenant_id)
    return _build_tasks(config_path, config, [table], output_directory, period)[0]


def _run_task(task: ProbeTask, fail_on: str | None) -> int:
    """Return the exit status. One tenant's failure does not stop the others."""
    label, reporter = task.tenant_task.label, ProgressReporter()
    try:
        with reporter.show_bar():
            published = task.run_scorer(
                lambda text: print_message(f"{label}: {text}", err=True),
                partial(reporter.report_status, label),
            )
    except (AuditError, OSError) as error:
        print_summary(label, TaskSummary(errors=(report_error(error),)))
        return get_error_status(error)
    return _print_result(published, fail_on)


def _print_result(published: PublishedResult[Probe], fail_on: str | None) -> int:
    """Return the exit status."""
    result = published.result
    lines = f"probe {result.verdict}", result.headline, *result.reasons, *result.notes, published.location
    print_summary(result.tenant, TaskSummary(lines, published.errors))
    if published.errors:
        return 1
    return 3 if fail_on and result.verdict in FAILING_VERDICTS[fail_on] else 0
