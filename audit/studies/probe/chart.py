"""The probe's chart: each effect with its confidence interval, against the margin."""

import math
from dataclasses import dataclass

from audit.formatting import format_number
from audit.impact.models import Verdict
from audit.rendering import theme
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_message
from audit.rendering.text_metrics import truncate_text
from audit.stats.models import Interval
from audit.studies.probe.models import Probe

WIDTH, LABEL_WIDTH, VALUE_WIDTH = 340, 104, 34
FONT_SIZE = 8.5
_NOISE_MARKER = ("D", theme.MUTED_COLOR, "white")


@dataclass(frozen=True)
class _Point:
    label: str
    value: float
    interval: Interval
    status: Verdict | None  # None for the noise floor


def draw_effect_chart(result: Probe) -> Chart:
    panels = _build_panels(result)
    points = [point for panel in panels.values() for point in panel]
    plot_height = len(panels) * theme.HEADING_HEIGHT + len(points) * theme.ROW_HEIGHT
    canvas = Canvas(WIDTH, plot_height + 2 * theme.AXIS_HEIGHT, FONT_SIZE)
    limit = _round_up(max([2 * result.margin, *(abs(end) for point in points for end in point.interval)]))
    left, right = LABEL_WIDTH, WIDTH - VALUE_WIDTH

    def to_x(value: float) -> float:
        return left + 4 + (right - left - 8) * (value + limit) / (2 * limit)

    top = 0.0
    for heading, panel in panels.items():
        canvas.draw_text(0, top + theme.HEADING_HEIGHT * 0.6, heading, theme.TEXT_COLOR, bold=True)
        top += theme.HEADING_HEIGHT
        height, band_left = len(panel) * theme.ROW_HEIGHT, to_x(-result.margin)
        canvas.draw_rectangle(left, top, right - left, height, theme.NEUTRAL_FILL)
        canvas.draw_rectangle(band_left, top, to_x(result.margin) - band_left, height, theme.PRIMARY_FILL)
        canvas.draw_line((to_x(0), top), (to_x(0), top + height), theme.MUTED_COLOR, 0.6)
        for point in panel:
            y = top + theme.ROW_HEIGHT / 2
            shape, edge, fill = theme.VERDICT_MARKERS[point.status] if point.status else _NOISE_MARKER
            canvas.draw_text(0, y, point.label, theme.TEXT_COLOR)
            canvas.draw_line((to_x(point.interval[0]), y), (to_x(point.interval[1]), y), edge, 1.1)
            canvas.draw_marker(to_x(point.value), y, shape, edge, fill, 4.5)
            canvas.draw_text(
                WIDTH, y, format_number(point.value, 2), edge, "right", point.status == "adverse"
            )
            top += theme.ROW_HEIGHT
    for tick in (-limit, -limit / 2, 0, limit / 2, limit):
        canvas.draw_text(to_x(tick), top + 8, f"{tick:g}".replace("-", "−"), theme.MUTED_COLOR, "center")
    canvas.draw_text(left, top + 22, format_message("probe.chart.worse"), theme.MUTED_COLOR)
    canvas.draw_text(right, top + 22, format_message("probe.chart.better"), theme.MUTED_COLOR, "right")
    return canvas.to_chart(format_message("probe.chart.alt_text", headline=result.headline))


def _build_panels(result: Probe) -> dict[str, list[_Point]]:
    """Return the points by heading."""
    panels: dict[str, list[_Point]] = {}
    for effect in result.effects:
        if effect.effect_size is not None and effect.interval:
            point = _Point(
                truncate_text(effect.group, 11), effect.effect_size, effect.interval, effect.status
            )
            panels.setdefault(format_message("probe.chart.heading", effect=effect), []).append(point)
    if noise := result.noise_floor:
        point = _Point(format_message("probe.chart.same_group"), noise.effect_size, noise.interval, None)
        panels[format_message("probe.chart.noise_floor")] = [point]
    return panels


def _round_up(value: float) -> float:
    """Return the first of 1, 2, 3, 4, 6, 8 and 10, times a power of ten, that is at least `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * power >= value)
