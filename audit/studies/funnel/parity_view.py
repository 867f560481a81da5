"""The view model of sections/funnel_parity.html."""

from dataclasses import dataclass

from audit.rendering.messages import format_message
from audit.studies.funnel.job_parity import MIN_INTERVIEWED_PERCENT
from audit.studies.funnel.models import ParityAnalysis, ParityRegression, ParitySimulation, ScoreAgreement

MAX_CATEGORY_COUNT = 5
SLOPE_ALPHA = 0.05


@dataclass(frozen=True)
class ParityView:
    has_many_missing_interviews: bool
    is_delta_significant: bool
    delta_statement: str
    simulation_statement: str
    regression: ParityRegression  # of the hires with parity
    slope_statement: str
    categories: list[ScoreAgreement]  # the largest first; empty if there is only one
    has_omitted_categories: bool


def build_parity_view(parity: ParityAnalysis) -> ParityView | None:
    """Return None if no job has a theta. A statement is "" if its estimate is missing."""
    if parity.overall is None:
        return None
    simulation = parity.overall.replay
    regression = next(regression for regression in parity.regressions if regression.parity)
    delta_low, delta_high = parity.overall.delta_interval or (0, 0)
    delta_sign = "positive" if delta_low > 0 else "negative" if delta_high < 0 else "not_significant"
    categories = sorted(parity.categories, key=lambda agreement: -agreement.rows)
    return ParityView(
        has_many_missing_interviews=100 * parity.interviewed < MIN_INTERVIEWED_PERCENT * parity.rows,
        is_delta_significant=delta_sign != "not_significant",
        delta_statement=format_message(f"funnel.delta.{delta_sign}") if parity.overall.delta_interval else "",
        simulation_statement=_format_simulation(simulation) if simulation else "",
        regression=regression,
        slope_statement=_format_theta_slope(regression),
        categories=categories[:MAX_CATEGORY_COUNT] if len(categories) > 1 else [],
        has_omitted_categories=len(categories) > MAX_CATEGORY_COUNT,
    )


def _format_simulation(simulation: ParitySimulation) -> str:
    change = simulation.women_hired_with_parity - simulation.women_hired
    direction = "increase" if change > 0 else "decrease" if change < 0 else "unchanged"
    return format_message(
        f"funnel.simulation.{direction}",
        baseline_share=simulation.women_hired / simulation.hires,
        parity_share=simulation.women_hired_with_parity / simulation.hires,
    )


def _format_theta_slope(regression: ParityRegression) -> str:
    slope = next((slope for slope in regression.slopes if slope.name == "theta"), None)
    if slope is None:
        return ""
    sign = "negative" if slope.coefficient < 0 else "positive"
    return format_message(
        f"funnel.slope.{sign if slope.p_value < SLOPE_ALPHA else 'not_significant'}",
        job_count=regression.jobs,
        p_value=format_message("funnel.slope.p_value", value=slope.p_value),
    )
