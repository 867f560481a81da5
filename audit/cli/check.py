"""The `check` command."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import click

from audit.batch.discovery import find_tenants
from audit.batch.executor import FailureKind, TaskFailure, map_in_order
from audit.batch.local import LocalExecutor
from audit.batch.stale_sources import find_stale_source_failures
from audit.cli.options import config_argument, tenant_option, workers_option
from audit.cli.progress import ProgressReporter
from audit.cli.terminal import print_message
from audit.config.loader import load_config
from audit.formatting import format_count
lazy from audit.batch.check_task import ValidationReport, check_tenant
lazy from audit.rendering.messages import format_attribute_name


@click.command()
@config_argument
@tenant_option
@workers_option
def check(config_path: Path, tenant_ids: tuple[str, ...], worker_count: int | None) -> None:
    """Validate CONFIG and its data, without writing a report.

    For each tenant, list the columns, the row counts, the size of each group, and every problem.
    """
    config, reporter = load_config(config_path), ProgressReporter()
    with reporter.show_bar(), closing(LocalExecutor(worker_count, reporter.report_status)) as executor:
        tenants = find_tenants(config, executor, tenant_ids)
        outputs = map_in_order(executor, check_tenant, tenants)
    stale_failures, failed_ids = find_stale_source_failures(tenants, outputs), []
    for index, (tenant, output) in enumerate(zip(tenants, outputs, strict=True)):
        print_message(f"Tenant {tenant.id}")
        errors = _print_output(stale_failures.get(index, output))
        _print_errors(errors)
        if errors:
            failed_ids.append(tenant.id)
    total = format_count(len(tenants), "tenant")
    if failed_ids:
        print_message(f"Problems in {len(failed_ids)} of {total}: {', '.join(failed_ids)}.")
        raise click.exceptions.Exit(1)
    print_message(f"{total} ready to run.")


def _print_output(output: ValidationReport | TaskFailure) -> Sequence[str]:
    """Print the part of `output` that is not an error, and return its errors."""
    if not isinstance(output, TaskFailure):
        _print_report(output)
        return output.errors
    if output.kind is FailureKind.EMPTY_WINDOW:
        print_message(f"  Inactive. {output.message}")
        return ()
    return (output.message,)


def _print_errors(errors: Sequence[str]) -> None:
    print_message("  Problems" if errors else "  No problems.")
    for line in "\n".join(errors).splitlines():
        print_message(f"    {line}" if line.startswith(" ") else f"    - {line}")
    print_message()


def _print_report(report: ValidationReport) -> None:
    dataset, reconciliation = report.dataset, report.reconciliation
    counts = {"row": dataset.rows, "candidate": dataset.candidates, "job": dataset.jobs}
    print_message("  " + ", ".join(format_count(count, noun) for noun, count in counts.items()))
    for record in report.inputs:
        print_message(f"  Columns of {record.name}")
        for column, header in record.columns.items():
            print_message(f"    {column:<14} {header}")
        if record.unused_columns:
            print_message(f"  Unused columns of {record.name}")
            for header in record.unused_columns:
                print_message(f"    {header}")
    for name, table in {"scores": reconciliation.scores, "candidates": reconciliation.candidates}.items():
        if table:
            title = f"Ledger of {name}: {format_count(table.rows_read, 'row')} read"
            _print_counts(title, ((entry.label, entry.count) for entry in table.lines))
    if reconciliation.notes:
        _print_counts("Notes", ((note.label, note.count) for note in reconciliation.notes))
    for attribute, group_counts in report.candidate_counts.items():
        _print_counts(f"Candidates by {format_attribute_name(attribute)}", group_counts.items())


def _print_counts(title: str, labeled_counts: Iterable[tuple[str, int]]) -> None:
    print_message(f"  {title}")
    for label, count in labeled_counts:
        print_message(f"    {count:>11,}  {label}")
