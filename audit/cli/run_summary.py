"""The summary printed at the end of a run."""

from collections.abc import Sequence

import click
lazy from rich.cells import cell_len, set_cell_size

from audit.batch.tasks import PORTFOLIO_ID, TaskResult
from audit.cli.terminal import print_message, strip_control_characters
from audit.formatting import format_list

VERDICT_COLORS = {"pass": "green", "inconclusive": "yellow", "adverse": "red", None: "red"}
# With more results than this, a tenant gets only its table row.
MAX_DETAILED_RESULT_COUNT = 5


def print_run_summary(results: Sequence[TaskResult]) -> None:
    """Print the headlines, a table of verdicts, and each distinct error."""
    for result in results:
        is_detailed = len(results) <= MAX_DETAILED_RESULT_COUNT or result.tenant_id == PORTFOLIO_ID
        if result.headline and is_detailed:
            print_message(f"{result.tenant_id}: {result.headline}")
            for finding in result.findings:
                print_message(f"  - {finding}")
            print_message(f"  {result.report_directory}\n" if result.report_directory else "")

    _print_verdict_table(results)

    for error in dict.fromkeys(result.error for result in results if result.error):
        tenant_ids = [result.tenant_id for result in results if result.error == error]
        print_message(f"\nError in {format_list(tenant_ids)}: {error}", err=True)


def _print_verdict_table(results: Sequence[TaskResult]) -> None:
    """A rich `Table` takes 50 ms to import and print, and a second for thousands of rows."""
    rows = [("Tenant", "Verdict", "Report")]
    for result in results:
        verdict = (result.verdict or "none") + (", regression" if result.has_regression else "")
        rows.append((strip_control_characters(result.tenant_id), verdict, result.status))
    id_width, verdict_width = (max(cell_len(row[index]) for row in rows) for index in (0, 1))
    colors = [None, *(VERDICT_COLORS[result.verdict] for result in results)]
    for (tenant_id, verdict_text, status), color in zip(rows, colors, strict=True):
        styled_verdict = click.style(verdict_text.ljust(verdict_width), fg=color)
        click.echo(f"{set_cell_size(tenant_id, id_width)}  {styled_verdict}  {status}")
