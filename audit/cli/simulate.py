"""The `simulate` command."""

import math
from collections.abc import Callable
from typing import Any

import click

from audit.formatting import format_count
lazy from audit.studies.funnel.two_stage import simulate_hiring
lazy from audit.studies.funnel.two_stage_models import TwoStageParameters, TwoStageResult

QUALITY_MEASURE_NAMES = {"manager_score": "the manager's score", "true_quality": "true quality"}


def _require_finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"expected a finite number, found {value}.")
    return value


def _add_float_option(
    name: str, help_text: str, **attributes: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, type=float, callback=_require_finite, help=help_text, **attributes)


@click.command()
@click.option("--applicants", type=int, required=True, help="The number of applicants for the job.")
@click.option("--shortlist", type=int, required=True, help="The number that the screener shortlists.")
@click.option("--hires", type=int, required=True, help="The number that the manager hires.")
@_add_float_option("--share", "The minority's share of applicants, such as 0.3.", required=True)
@_add_float_option("--theta", "The agreement between screener and manager, from 0 to 1.", required=True)
@_add_float_option("--delta", "How much lower theta is for the minority.", default=0.0, show_default=True)
@click.option(
    "--dependency",
    type=click.Choice(["gaussian", "mixture"], case_sensitive=False),
    default="gaussian",
    show_default=True,
    help="Theta is a correlation (gaussian), or the probability that the two scores are equal (mixture).",
)
@_add_float_option(
    "--theta-s", "The screener's correlation with true quality, to give the cost in true quality."
)
@_add_float_option("--theta-h", "The manager's correlation with true quality. Requires --theta-s.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The random seed.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def simulate(seed: int, as_json: bool, **options: Any) -> None:
    """Simulate the effect of a 50/50 shortlist on hires.

    Needs no data. A screener shortlists from two equally qualified groups, and an unbiased manager hires
    from the shortlist, as in Parasurama and Ipeirotis (2023).

    \b
    bias-audit simulate --applicants 233 --shortlist 36 --hires 7 --share 0.3 --theta 0.56
    """
    result = simulate_hiring(TwoStageParameters(**options), seed)
    click.echo(result.model_dump_json(indent=2) if as_json else _format_result(result))


def _format_result(result: TwoStageResult) -> str:
    disclaimer = (
        f"{result.rounds:,} rounds, seed {result.seed}. This is a what-if, not advice: choosing a shortlist "
        "by race or sex may be unlawful."
    )
    paragraphs = [
        click.wrap_text(_format_parameters(result.model)),
        _format_table(result),
        click.wrap_text(_format_interpretation(result)),
        click.wrap_text(disclaimer),
    ]
    return "\n\n".join(paragraphs)


def _format_parameters(parameters: TwoStageParameters) -> str:
    return (
        f"{format_count(parameters.applicants, 'applicant')}, "
        f"{parameters.minority_count:,} of them in the minority. "
        f"A screener shortlists {parameters.shortlist:,}, "
        f"and an unbiased manager hires {parameters.hires:,}. "
        f"Both groups are equally qualified. Theta {parameters.theta:g}, delta {parameters.delta:g}, "
        f"{parameters.dependency} dependency."
    )


def _format_table(result: TwoStageResult) -> str:
    unconstrained, constrained = result.no_parity, result.parity
    applicant_share = result.minority_applicants / result.model.applicants
    rows = {
        "Minority share of applicants": (applicant_share, applicant_share),
        "Minority share of the shortlist": (unconstrained.shortlist_share, constrained.shortlist_share),
        "Minority share of hires": (unconstrained.hired_share, constrained.hired_share),
        "  simulated": (unconstrained.simulated_share, constrained.simulated_share),
        "  Monte Carlo standard error": (unconstrained.standard_error, constrained.standard_error),
        "  closed form": (unconstrained.closed_form, constrained.closed_form),
        "Quality of a hire (0 to 1)": (unconstrained.quality, constrained.quality),
    }
    lines = [f"{'':32}{'No parity':>11}{'Parity':>11}"]
    for label, values in rows.items():
        cells = ("none" if value is None else f"{value:.4f}" for value in values)
        lines.append(f"{label:32}" + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)


def _format_interpretation(result: TwoStageResult) -> str:
    text = (
        "Parity holds half of the shortlist for each group. "
        f"The minority then gets {result.parity.hired_share:.1%} of hires, "
        f"against {result.no_parity.hired_share:.1%} without it. "
        f"The cost in quality is {result.quality_cost:z.5f} "
        f"(standard error {result.quality_cost_standard_error:.5f}), where quality is a hire's standing "
        f"among applicants on {QUALITY_MEASURE_NAMES[result.quality_measure]}."
    )
    min_group_size = min(result.model.minority_count, result.model.majority_count)
    if min_group_size < result.model.shortlist // 2:
        applicants = format_count(min_group_size, "applicant")
        text += f" One group has only {applicants}, so the other fills its spare places."
    return text
