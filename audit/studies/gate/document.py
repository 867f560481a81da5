"""The gate's chart and HTML page."""

from typing import TYPE_CHECKING

from audit.config.report import ReportSettings
from audit.constants import INTERSECTION
from audit.formatting import flatten_settings, format_percent
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.environment import render_template
from audit.rendering.messages import format_group_label, format_message
from audit.rendering.text_metrics import truncate_text
from audit.rendering.theme import (
    CHART_WIDTH,
    FONT_SIZE,
    HEADING_HEIGHT,
    MUTED_COLOR,
    PRIMARY_COLOR,
    ROW_HEIGHT,
    TEXT_COLOR,
    VERDICT_MARKERS,
)

if TYPE_CHECKING:
    from audit.studies.gate.models import GateResult

MAX_CHART_GROUPS = 16
_LABEL_WIDTH = 88
_VALUE_WIDTH = 28


def render_gate(result: GateResult, branding: ReportSettings) -> str:
    return render_template(
        "gate.html",
        branding,
        result=result,
        scope=result.scope,
        settings=list(flatten_settings(result.provenance.settings)),
        chart=_draw_move_chart(result),
        regressions={(item.attribute, item.group, item.rate) for item in result.findings if not item.strata},
    )


def _draw_move_chart(result: GateResult) -> Chart | None:
    """Draw the share of each group's rows that moved down, to the left, and up, to the right."""
    bars = [
        (
            format_group_label(item.attribute, group.group),
            group.demoted / group.rows,
            group.promoted / group.rows,
        )
        for item in result.attributes
        for group in item.groups
        if item.attribute != INTERSECTION
        and group.rows
        and group.demoted is not None
        and group.promoted is not None
    ][:MAX_CHART_GROUPS]
    if not (max_share := max((max(shares) for _, *shares in bars), default=0)):
        return None
    height = HEADING_HEIGHT + ROW_HEIGHT * len(bars)
    canvas, center = Canvas(CHART_WIDTH, height, FONT_SIZE), (_LABEL_WIDTH + CHART_WIDTH) / 2
    scale = (CHART_WIDTH - center - _VALUE_WIDTH) / max_share
    sides = (("demoted", -1, "right", VERDICT_MARKERS["adverse"][2]), ("promoted", 1, "left", PRIMARY_COLOR))
    for code, sign, align, color in sides:
        heading = format_message(f"gate.chart.{code}")
        canvas.draw_text(center + 4 * sign, HEADING_HEIGHT / 2, heading, color, align, bold=True)
    for index, (label, *shares) in enumerate(bars):
        y = HEADING_HEIGHT + ROW_HEIGHT * (index + 0.5)
        canvas.draw_text(0, y, truncate_text(label, _LABEL_WIDTH / FONT_SIZE), TEXT_COLOR)
        for share, (_, sign, align, color) in zip(shares, sides, strict=True):
            end = center + sign * share * scale
            canvas.draw_line((center, y), (end, y), color, ROW_HEIGHT * 0.6)
            canvas.draw_text(end + 3 * sign, y, format_percent(share), MUTED_COLOR, align)
    canvas.draw_line((center, HEADING_HEIGHT), (center, height), TEXT_COLOR, 0.6)
    return canvas.to_chart(format_message("gate.chart.alt_text", bars=bars))
