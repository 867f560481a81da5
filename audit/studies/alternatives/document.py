"""Builds the template context of the alternatives report."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from string import ascii_uppercase

from audit.aggregation.rates import RateName
from audit.config.report import ReportSettings
from audit.constants import FOUR_FIFTHS
from audit.formatting import flatten_settings
from audit.rendering.canvas import Chart
from audit.rendering.environment import render_template
from audit.rendering.messages import format_message
from audit.rendering.text_metrics import count_wrapped_lines
from audit.studies.alternatives.charts import (
    draw_cutoff_chart,
    draw_risk_difference_chart,
    draw_tradeoff_chart,
)
from audit.studies.alternatives.models import (
    Alternatives,
    CutoffEvaluation,
    ScorerOption,
    ScorerResult,
    ScorerSearch,
)

# The height of page one that is available for the headline, options and remarks, in lines of body text.
AVAILABLE_LINE_COUNT = 13
# Accuracy within this margin of the majority-class accuracy is flagged as uninformative.
MIN_ACCURACY_MARGIN = 0.02


@dataclass(frozen=True)
class LabeledOption:
    letter: str
    option: ScorerOption
    scorer: ScorerResult

    @property
    def worsened_attribute(self) -> str | None:
        """The attribute of the first side effect that is significantly worse."""
        return next((effect.attribute for effect in self.option.side_effects if effect.worse), None)

    @property
    def has_remaining_disparity(self) -> bool:
        return any(minimum.impact_ratio < FOUR_FIFTHS for minimum in self.scorer.gaps.values())


@dataclass(frozen=True)
class ScorerSearchView:
    options: list[LabeledOption]
    summary_options: list[LabeledOption]  # the confirmed options or, if there are none, all options
    has_confirmed_option: bool
    summary_rates: list[RateName]
    is_accuracy_uninformative: bool
    charts: dict[str, Chart]


def render_alternatives(result: Alternatives, branding: ReportSettings) -> str:
    """Return the report as HTML."""
    search, remarks = result.search, result.remarks
    search_view = _build_search_view(search, result.scorers) if search else None
    remark_count = _count_summary_remarks(result, search_view)
    target_sweeps = [sweep for sweep in result.cutoffs if sweep.attribute == result.attribute]
    return render_template(
        "alternatives.html",
        branding,
        result=result,
        dataset=result.scope,
        verdict_style="pass" if result.conclusion in ("better", "no_gap") else "inconclusive",
        search=search,
        search_view=search_view,
        target_sweeps=target_sweeps,
        has_cutoff_options=any(sweep.options for sweep in target_sweeps),
        summary_remarks=remarks[:remark_count],
        overflow_remarks=remarks[remark_count:],
        settings=[
            (key, value)
            for key, value in flatten_settings(result.provenance.settings)
            if not key.startswith(("sign_off.", "ll144."))
        ],
        draw_cutoff_chart=draw_cutoff_chart,
        format_cutoff_status=_format_cutoff_status,
        format_percentage_points=_format_percentage_points,
        format_threshold=_format_threshold,
    )


def _build_search_view(search: ScorerSearch, scorers: Sequence[ScorerResult]) -> ScorerSearchView:
    scorers_by_id = {scorer.id: scorer for scorer in scorers}
    options = [
        LabeledOption(ascii_uppercase[index], option, scorers_by_id[option.scorer])
        for index, option in enumerate(search.options)
    ]
    confirmed_options = [labeled for labeled in options if labeled.option.standing != "unconfirmed"]
    summary_options = confirmed_options or options
    # Reversed, so that the best option's marker is drawn over the others.
    summary_markers, all_markers = (
        {labeled.letter: labeled.scorer for labeled in reversed(subset)}
        for subset in (summary_options, options)
    )
    rates: tuple[RateName, ...] = (search.rate, "shortlist", "overall")
    return ScorerSearchView(
        options=options,
        summary_options=summary_options,
        has_confirmed_option=bool(confirmed_options),
        summary_rates=[rate for rate in dict.fromkeys(rates) if rate in search.current.gaps],
        is_accuracy_uninformative=search.current.accuracy < search.guessing_accuracy + MIN_ACCURACY_MARGIN,
        charts={
            "accuracy": draw_tradeoff_chart("accuracy", search, scorers, summary_markers),
            "ranking": draw_tradeoff_chart("ranking", search, scorers, summary_markers),
            "risk_difference": draw_risk_difference_chart(search, scorers, all_markers),
        },
    )


def _count_summary_remarks(result: Alternatives, search_view: ScorerSearchView | None) -> int:
    """Return the number of leading remarks that fit on page one. The method section shows the others."""
    available_lines = AVAILABLE_LINE_COUNT - 1.2 * count_wrapped_lines(result.headline, 40)
    if search_view:
        available_lines -= 2.1 * len(search_view.summary_options)
    else:
        available_lines -= 1.3 * sum(len(sweep.options) for sweep in result.cutoffs[:2])
    cumulative_lines = accumulate(count_wrapped_lines(remark, 53) + 0.25 for remark in result.remarks)
    return sum(line_count <= available_lines for line_count in cumulative_lines)


def _format_cutoff_status(cutoff: CutoffEvaluation) -> str:
    status = "pass" if cutoff.settled else "fail" if cutoff.gap.interval[1] < FOUR_FIFTHS else "inconclusive"
    return format_message(f"alternatives.cutoff_status.{status}")


def _format_percentage_points(difference: float) -> str:
    return f"{100 * difference:+z.1f}".replace("-", "−")


def _format_threshold(score: float) -> str:
    """Return `score` exactly if that takes at most 7 characters, or else to 4 significant digits."""
    if len(exact_text := f"{score:.15g}") <= 7:
        return exact_text
    return format_message("alternatives.cutoff.approximate_score", score=float(f"{score:.4g}"))
