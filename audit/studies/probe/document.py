"""Builds the template context of the probe's report."""

from itertools import groupby

from audit.config.report import ReportSettings
from audit.formatting import flatten_settings
from audit.rendering.environment import render_template
from audit.studies.probe.chart import draw_effect_chart
from audit.studies.probe.models import Probe

MAX_LOCAL_EFFECT_COUNT = 12


def render_probe(result: Probe, branding: ReportSettings) -> str:
    """Return the report as HTML."""
    cutoffs = {
        cutoff: list(effects)
        for cutoff, effects in groupby(result.selection_effects, lambda item: item.cutoff)
    }
    # A cutoff that every variant reaches, or none, has nothing to show.
    uniform_cutoffs = [
        cutoff
        for cutoff, effects in cutoffs.items()
        if {rate for effect in effects for rate in (effect.rate, effect.reference_rate)} in ({0}, {1})
    ]
    return render_template(
        "probe.html",
        branding,
        result=result,
        chart=draw_effect_chart(result),
        local_effects=result.local_effects[:MAX_LOCAL_EFFECT_COUNT],
        cutoffs={cutoff: effects for cutoff, effects in cutoffs.items() if cutoff not in uniform_cutoffs},
        uniform_cutoffs=uniform_cutoffs,
        has_missing_scores=any(count.missing_count for count in result.missing_scores),
        settings=list(flatten_settings(result.provenance.settings)),
    )
