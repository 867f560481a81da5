"""The forest plot of impact ratios. Shape, lightness and printed values carry the meaning, not hue alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor

from audit.aggregation.rates import RateName
from audit.formatting import format_ratio
from audit.impact.models import Verdict
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_message
from audit.rendering.ratio_axis import draw_ratio_bands, draw_ratio_tick, list_ratio_ticks
from audit.rendering.text_metrics import estimate_text_width, truncate_text
from audit.rendering.theme import (
    AXIS_HEIGHT,
    CHART_WIDTH,
    FONT_SIZE,
    HEADING_HEIGHT,
    ROW_HEIGHT,
    TEXT_COLOR,
    VERDICT_MARKERS,
)
from audit.report.attributes import AttributeView
from audit.report.comparisons import RateComparisonView

PLOT_RIGHT = CHART_WIDTH - 27
# Bold text is this much wider than `estimate_text_width` assumes.
BOLD_WIDTH_FACTOR = 1.08


@dataclass(frozen=True)
class RatioPoint:
    """One impact ratio. Points with the same `heading` form a panel."""

    heading: str
    label: str
    rate_name: RateName
    ratio: float
    interval: tuple[float, float] | None
    status: Verdict
    is_upper_bound: bool = False  # the exact ratio is withheld

    @property
    def values(self) -> tuple[float, ...]:
        return self.ratio, *(self.interval or ())


def format_panel_heading(
    attribute: AttributeView, rate_name: RateName, reference: str, form: str = "pooled", stratum: str = ""
) -> str:
    """Render the message `report.panel.<form>`. `stratum` is the job or category of the form "stratum"."""
    heading = format_message(
        f"report.panel.{form}",
        rate=rate_name,
        dataset=attribute.dataset,
        reference=reference,
        stratum=stratum,
    )
    if attribute.is_demographic:
        return heading
    return format_message("report.panel.with_attribute", title=attribute.title, heading=heading)


def build_comparison_point(attribute: AttributeView, comparison: RateComparisonView) -> RatioPoint:
    return RatioPoint(
        heading=format_panel_heading(attribute, comparison.rate_name, comparison.reference.group),
        label=comparison.group.group,
        rate_name=comparison.rate_name,
        ratio=comparison.ratio,
        interval=comparison.rate.interval,
        status=comparison.status,
    )


def compute_chart_height(points: Sequence[RatioPoint]) -> float:
    panel_count = len({point.heading for point in points})
    return panel_count * HEADING_HEIGHT + len(points) * ROW_HEIGHT + AXIS_HEIGHT


def compute_label_width(labels: Sequence[str]) -> float:
    """Return the width in points of the column of row labels."""
    return min(122, max(50, max(map(estimate_text_width, labels)) * FONT_SIZE + 9))


def draw_row_label(canvas: Canvas, y: float, label: str, label_width: float) -> None:
    canvas.draw_text(0, y, truncate_text(label, (label_width - 8) / FONT_SIZE), TEXT_COLOR)


def draw_ratio_chart(points: Sequence[RatioPoint]) -> Chart | None:
    if not points:
        return None
    canvas = Canvas(CHART_WIDTH, compute_chart_height(points), FONT_SIZE)
    left = compute_label_width([point.label for point in points])
    values = [value for point in points for value in point.values]
    axis_min = min(0.6, floor(min(values) * 5) / 5)
    axis_max = min(1.6, max(1.2, ceil(max(values) * 5) / 5))

    def to_x(ratio: float) -> float:
        return left + (PLOT_RIGHT - left) * (min(ratio, axis_max) - axis_min) / (axis_max - axis_min)

    y = 0.0
    for heading in dict.fromkeys(point.heading for point in points):
        panel = [point for point in points if point.heading == heading]
        title = truncate_text(heading, CHART_WIDTH / FONT_SIZE / BOLD_WIDTH_FACTOR)
        canvas.draw_text(0, y + 9.5, title, TEXT_COLOR, bold=True)
        y += HEADING_HEIGHT
        draw_ratio_bands(canvas, "x", to_x, (axis_min, axis_max), (y, y + len(panel) * ROW_HEIGHT))
        for point in panel:
            draw_row_label(canvas, y + ROW_HEIGHT / 2, point.label, left)
            _draw_point(canvas, point, y + ROW_HEIGHT / 2, to_x, axis_max)
            y += ROW_HEIGHT
    for tick in list_ratio_ticks(axis_min, axis_max, is_dense=to_x(axis_min + 0.2) - to_x(axis_min) > 21):
        draw_ratio_tick(canvas, to_x(tick), y + 8, tick, "center")
    return canvas.to_chart(format_message("report.ratio_chart.alt_text", points=points))


def _draw_point(
    canvas: Canvas, point: RatioPoint, y: float, to_x: Callable[[float], float], axis_max: float
) -> None:
    shape, edge_color, fill_color = VERDICT_MARKERS[point.status]
    if point.interval:
        canvas.draw_line((to_x(point.interval[0]), y), (to_x(point.interval[1]), y), edge_color, 1.1)
    if max(point.values) > axis_max:
        canvas.draw_marker(PLOT_RIGHT, y, ">", edge_color, edge_color, 3)
    if point.ratio <= axis_max:
        shape = "<" if point.is_upper_bound else shape
        canvas.draw_marker(to_x(point.ratio), y, shape, edge_color, fill_color, 5)
    text = format_ratio(point.ratio, is_upper_bound=point.is_upper_bound)
    canvas.draw_text(CHART_WIDTH, y, text, TEXT_COLOR, "right", point.status == "adverse")
