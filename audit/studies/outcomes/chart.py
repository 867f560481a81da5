"""The chart of each group's error rates and calibration gap, with one panel per metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from audit.formatting import format_number
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import MISSING_VALUE, format_group_label, format_message
from audit.rendering.text_metrics import truncate_text
from audit.rendering.theme import (
    FONT_SIZE,
    GRID_COLOR,
    MUTED_COLOR,
    NEUTRAL_FILL,
    PRIMARY_COLOR,
    TEXT_COLOR,
    VERDICT_MARKERS,
)
from audit.studies.outcomes.models import AccuracyMetric, AttributeOutcomes, MetricEstimate, OutcomeGroup

# Lengths are in points.
WIDTH, LABEL_WIDTH, VALUE_WIDTH, PANEL_SPACING = 490, 92, 30, 8
PLOT_TOP, ROW_HEIGHT, ATTRIBUTE_SPACING = 26, 12, 4
PANEL_METRICS = (
    AccuracyMetric.TRUE_POSITIVE_RATE,
    AccuracyMetric.FALSE_POSITIVE_RATE,
    AccuracyMetric.CALIBRATION_GAP,
)
DEFAULT_MARKER = ("s", PRIMARY_COLOR, PRIMARY_COLOR)  # a filled circle means no adverse impact
SIGNIFICANT_MARKER = ("D", *VERDICT_MARKERS["adverse"][1:])


@dataclass(frozen=True)
class AccuracyRow:
    """One group in the chart."""

    attribute: AttributeOutcomes
    group: OutcomeGroup

    @property
    def label(self) -> str:
        return format_group_label(truncate_text(self.attribute.attribute, 4.5), self.group.group)

    @property
    def significant_metrics(self) -> set[AccuracyMetric]:
        """The metrics in which this group differs significantly from another."""
        return {
            difference.measure
            for difference in self.attribute.differences
            if self.group.group in (difference.lower, difference.higher)
        }


def draw_accuracy_chart(rows: Sequence[AccuracyRow]) -> Chart | None:
    """Return None if no row has an estimate of any of PANEL_METRICS."""
    metrics = [metric for metric in PANEL_METRICS if any(getattr(row.group, metric).interval for row in rows)]
    if not metrics:
        return None
    attribute_names = list(dict.fromkeys(row.attribute.attribute for row in rows))
    row_centers = [
        PLOT_TOP
        + ROW_HEIGHT * (row_index + 0.5)
        + ATTRIBUTE_SPACING * attribute_names.index(row.attribute.attribute)
        for row_index, row in enumerate(rows)
    ]
    canvas = Canvas(WIDTH, row_centers[-1] + ROW_HEIGHT / 2 + 14, FONT_SIZE)
    for row, y in zip(rows, row_centers, strict=True):
        canvas.draw_text(0, y, truncate_text(row.label, (LABEL_WIDTH - 5) / FONT_SIZE), TEXT_COLOR)
    stride = (WIDTH - LABEL_WIDTH + PANEL_SPACING) / len(metrics)
    panel_alt_texts = [
        _draw_panel(canvas, metric, rows, row_centers, LABEL_WIDTH + stride * index, stride - PANEL_SPACING)
        for index, metric in enumerate(metrics)
    ]
    return canvas.to_chart(format_message("outcomes.chart.alt_text", panels=panel_alt_texts))


def _draw_panel(
    canvas: Canvas,
    metric: AccuracyMetric,
    rows: Sequence[AccuracyRow],
    row_centers: Sequence[float],
    left: float,
    width: float,
) -> str:
    """Draw `metric` for `rows` at the y coordinates `row_centers`, and return the panel's alt text."""
    estimates: list[MetricEstimate] = [getattr(row.group, metric) for row in rows]
    is_signed = metric is AccuracyMetric.CALIBRATION_GAP
    max_magnitude = max(abs(bound) for estimate in estimates for bound in estimate.interval or ())
    high = ceil(max_magnitude * 10) / 10 if is_signed else 1
    low = -high if is_signed else 0
    midpoint, bottom = (low + high) / 2, row_centers[-1] + ROW_HEIGHT / 2

    def scale_x(value: float) -> float:
        return left + (width - VALUE_WIDTH) * (value - low) / (high - low)

    subtitle = format_message(f"outcomes.chart.{metric}.subtitle")
    canvas.draw_text(left, 6, format_message(f"outcomes.chart.{metric}.title"), TEXT_COLOR, bold=True)
    canvas.draw_text(left, 16, subtitle, MUTED_COLOR)
    for y in row_centers:
        canvas.draw_rectangle(left, y - ROW_HEIGHT / 2, width + 2, ROW_HEIGHT, NEUTRAL_FILL)
    canvas.draw_line((scale_x(midpoint), PLOT_TOP), (scale_x(midpoint), bottom), GRID_COLOR, 0.6)

    labeled_values = []
    for row, estimate, y in zip(rows, estimates, row_centers, strict=True):
        value_text, is_significant = MISSING_VALUE, metric in row.significant_metrics
        if (value := estimate.value) is not None and (interval := estimate.interval):
            shape, edge_color, fill_color = SIGNIFICANT_MARKER if is_significant else DEFAULT_MARKER
            canvas.draw_line((scale_x(interval[0]), y), (scale_x(interval[1]), y), edge_color, 1.1)
            canvas.draw_marker(scale_x(value), y, shape, edge_color, fill_color, 3.8)
            value_text = f"{100 * value:+z.1f}".replace("-", "−") if is_signed else f"{value:.1%}"
            labeled_values.append((row.label, value_text))
        canvas.draw_text(left + width, y, value_text, TEXT_COLOR, "right", bold=is_significant)
    for tick, alignment in ((low, "left"), (midpoint, "center"), (high, "right")):
        tick_label = format_number(100 * tick) if is_signed else f"{tick:.0%}"
        canvas.draw_text(scale_x(tick), bottom + 7, tick_label, MUTED_COLOR, alignment)
    return format_message("outcomes.chart.panel_alt_text", metric=subtitle, values=labeled_values)
