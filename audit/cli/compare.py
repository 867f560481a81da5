"""The `compare` command."""

from pathlib import Path

import click

from audit.cli.terminal import print_message
from audit.config.settings import DEFAULT_MARGIN
from audit.constants import DEMOGRAPHIC_ATTRIBUTES, INTERSECTION
from audit.formatting import format_list, format_ratio
from audit.storage.history import load_result
lazy from audit.results.change import compare_results
lazy from audit.results.change_models import Change

_RESULT_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("baseline_path", metavar="A", type=_RESULT_PATH)
@click.argument("current_path", metavar="B", type=_RESULT_PATH)
@click.option(
    "--margin",
    type=click.FloatRange(0, 1),
    default=DEFAULT_MARGIN,
    show_default=True,
    help="A smaller decrease in a ratio is not a regression.",
)
@click.option("--json", "is_json", is_flag=True, help="Print the comparison as JSON.")
@click.option("--fail-on", type=click.Choice(["regression"]), help="Exit 3 if B is worse than A.")
def compare(
    baseline_path: Path, current_path: Path, margin: float, is_json: bool, fail_on: str | None
) -> None:
    """Show how result B differs from result A. Each is a results.json or a period's directory.

    For two versions of a model that scored the same people, use `gate`, whose paired test is more sensitive.
    """
    change = compare_results(load_result(baseline_path), load_result(current_path), margin)
    if is_json:
        click.echo(change.model_dump_json(indent=2))
    else:
        _print_change(change)
    if fail_on and change.regression:
        raise click.exceptions.Exit(3)


def _print_change(change: Change) -> None:
    for label, snapshot in (("A", change.before), ("B", change.after)):
        name = ", ".join(filter(None, (snapshot.period, snapshot.model)))
        print_message(f"{label}: {name}: {snapshot.verdict}")
    print_message(f"\n{change.summary}")
    for regression in change.regressions[1:]:  # the summary includes the first
        print_message(f"  - {regression}")
    for setting in change.changed_settings:
        print_message(f"  {setting.key}: {setting.before} in A, {setting.after} in B")
    if change.not_compared:
        print_message(f"  In only one of the two: {format_list(change.not_compared)}.")
    print_message(f"\n{'A':>6}{'B':>6}  Impact ratio")
    for ratio in change.ratios:
        if ratio.regression or ratio.attribute != INTERSECTION:
            values = f"{format_ratio(ratio.before):>6}{format_ratio(ratio.after):>6}"
            suffix = "  (regression)" if ratio.regression else ""
            rate_name = ratio.rate.replace("_", " ")
            # "Yes" and "No" can be the groups of several attributes.
            prefix = "" if ratio.attribute in DEMOGRAPHIC_ATTRIBUTES else f"{ratio.attribute}: "
            print_message(f"{values}  {prefix}{ratio.group} to {ratio.against}, {rate_name} rate{suffix}")
