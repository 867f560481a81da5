"""The scatter plots of the alternatives report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Literal, Self

from audit.formatting import format_percent, format_ratio
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_message
from audit.rendering.ratio_axis import draw_ratio_bands
from audit.rendering.theme import (
    CHART_WIDTH,
    FONT_SIZE,
    GRID_COLOR,
    MUTED_COLOR,
    NEUTRAL_FILL,
    PRIMARY_COLOR,
    TEXT_COLOR,
)
from audit.stats.models import Interval
from audit.studies.alternatives.models import (
    CutoffEvaluation,
    CutoffSweep,
    ModelMetrics,
    ScorerSearch,
)

CHART_HEIGHT = 132
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 26, CHART_WIDTH - 9, 17, CHART_HEIGHT - 26
CURRENT_COLOR = "#a3231b"
UNLABELED_COLOR = "#8793a1"
# An impact-ratio axis always covers this range, so that it shows four-fifths and parity.
MIN_RATIO_RANGE = [0.7, 1.0]

type AxisName = Literal["x", "y"]


@dataclass(frozen=True)
class _ScatterPoint:
    """A point of a scatter plot. Only a labeled point shows its intervals."""

    x: float
    y: float
    x_interval: Interval | None
    y_interval: Interval | None
    label: str
    is_current: bool


@dataclass(frozen=True)
class _ScatterAxis:
    ticks: list[float]
    start: float  # the coordinate of the first tick
    end: float
    tick_format: str

    @classmethod
    def from_values(cls, values: Sequence[float], start: float, end: float, tick_format: str) -> Self:
        """Return an axis that covers `values`, which are between 0 and 1."""
        low, high = max(min(values, default=0) - 0.005, 0), min(max(values, default=1) + 0.005, 1)
        # Located in hundredths, so that every tick is an integer percentage.
        step = next(step for step in (1, 2, 5, 10, 20) if 100 * (high - low) <= 6 * step)
        indices = range(floor(100 * low / step), ceil(100 * high / step) + 1)
        return cls([index * step / 100 for index in indices], start, end, tick_format)

    def __call__(self, value: float) -> float:
        """Return the coordinate of `value`, clipped to the axis."""
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + (self.end - self.start) * min(max(fraction, 0), 1)


def draw_tradeoff_chart(
    metric: Literal["accuracy", "ranking"],
    search: ScorerSearch,
    scorers: Sequence[ModelMetrics],
    options: Mapping[str, ModelMetrics],
) -> Chart:
    """Plot `metric` against the impact ratio for all `scorers`. `options` are highlighted, by label."""

    def to_point(metrics: ModelMetrics, label: str, is_current: bool) -> _ScatterPoint | None:
        if (minimum := metrics.gaps.get(search.rate)) is None:
            return None
        value, interval = getattr(metrics, metric), getattr(metrics, f"{metric}_interval")
        return _ScatterPoint(minimum.impact_ratio, value, minimum.interval, interval, label, is_current)

    return _draw_scatter_plot(
        _build_points(scorers, options, search.current, to_point),
        title=format_message(f"alternatives.metric.{metric}"),
        x_label=format_message("alternatives.chart.impact_ratio_axis"),
        ratio_axis="x",
        majority_class_accuracy=search.guessing_accuracy if metric == "accuracy" else None,
    )


def draw_risk_difference_chart(
    search: ScorerSearch, scorers: Sequence[ModelMetrics], options: Mapping[str, ModelMetrics]
) -> Chart:
    """Plot accuracy against the worst risk difference. `options` are highlighted, by label."""

    def to_point(metrics: ModelMetrics, label: str, is_current: bool) -> _ScatterPoint:
        return _ScatterPoint(
            metrics.worst_risk_difference,
            metrics.accuracy,
            None,
            metrics.accuracy_interval,
            label,
            is_current,
        )

    return _draw_scatter_plot(
        _build_points(scorers, options, search.current, to_point),
        title=format_message("alternatives.metric.accuracy"),
        x_label=format_message("alternatives.chart.risk_difference_axis"),
        majority_class_accuracy=search.guessing_accuracy,
    )


def draw_cutoff_chart(sweep: CutoffSweep) -> Chart:
    """Plot the impact ratio against the selected share of the pool."""

    def to_point(cutoff: CutoffEvaluation, label: str, is_current: bool) -> _ScatterPoint:
        return _ScatterPoint(
            cutoff.share, cutoff.gap.impact_ratio, None, cutoff.gap.interval, label, is_current
        )

    options = {str(number): option for number, option in enumerate(sweep.options, 1)}
    kind = "threshold" if sweep.kind == "threshold" else "shortlist"
    return _draw_scatter_plot(
        _build_points(sweep.points, options, sweep.current, to_point),
        title=format_message(f"alternatives.chart.{kind}_title"),
        x_label=format_message(f"alternatives.chart.{kind}_axis"),
        ratio_axis="y",
    )


def _build_points[T](
    unlabeled: Sequence[T],
    options: Mapping[str, T],
    current: T,
    to_point: Callable[[T, str, bool], _ScatterPoint | None],
) -> list[_ScatterPoint]:
    """Return the points in drawing order, so a later option covers an earlier one."""
    points = (
        *(to_point(item, "", False) for item in unlabeled),
        *(to_point(option, label, False) for label, option in options.items()),
        to_point(current, format_message("alternatives.chart.current"), True),
    )
    return [point for point in points if point]


def _draw_scatter_plot(
    points: Sequence[_ScatterPoint],
    title: str,
    x_label: str,
    ratio_axis: AxisName | None = None,
    majority_class_accuracy: float | None = None,
) -> Chart:
    """`ratio_axis` is the axis of impact ratios. `majority_class_accuracy` is drawn as a horizontal line."""
    labeled_points = [point for point in points if point.label]
    x_values = [point.x for point in points] + [x for point in labeled_points for x in point.x_interval or ()]
    y_values = [point.y for point in points] + [y for point in labeled_points for y in point.y_interval or ()]
    if ratio_axis:
        (x_values if ratio_axis == "x" else y_values).extend(MIN_RATIO_RANGE)
    x_format, y_format = (".0%", ".2f") if ratio_axis == "y" else (".2f", ".0%")
    x_axis = _ScatterAxis.from_values(x_values, PLOT_LEFT, PLOT_RIGHT, x_format)
    y_axis = _ScatterAxis.from_values(y_values, PLOT_BOTTOM, PLOT_TOP, y_format)

    canvas = Canvas(CHART_WIDTH, CHART_HEIGHT, FONT_SIZE)
    canvas.draw_text(0, 5, title, TEXT_COLOR, bold=True)
    canvas.draw_text((PLOT_LEFT + PLOT_RIGHT) / 2, CHART_HEIGHT - 6, x_label, MUTED_COLOR, "center")
    _draw_plot_area(canvas, x_axis, y_axis, ratio_axis)
    if majority_class_accuracy is not None and majority_class_accuracy >= y_axis.ticks[0]:
        y = y_axis(majority_class_accuracy)
        canvas.draw_line((PLOT_LEFT, y), (PLOT_RIGHT, y), MUTED_COLOR, 0.6)
        label = format_message("alternatives.chart.majority_class")
        canvas.draw_text(PLOT_LEFT + 3, y + (6 if y < PLOT_TOP + 12 else -5), label, MUTED_COLOR, size=7)
    for point in points:
        if not point.label:
            canvas.draw_marker(x_axis(point.x), y_axis(point.y), "o", UNLABELED_COLOR, "white", 3)
    for point in labeled_points:
        _draw_intervals(canvas, point, x_axis, y_axis)
    for point in labeled_points:
        _draw_labeled_marker(canvas, point, x_axis(point.x), y_axis(point.y))

    format_x, format_y = (format_ratio if ratio_axis == axis else format_percent for axis in "xy")
    descriptions = [
        format_message(
            "alternatives.chart.point", label=point.label, x=format_x(point.x), y=format_y(point.y)
        )
        for point in labeled_points
    ]
    return canvas.to_chart(
        format_message("alternatives.chart.alt_text", title=title, x_label=x_label, points=descriptions)
    )


def _draw_plot_area(
    canvas: Canvas, x_axis: _ScatterAxis, y_axis: _ScatterAxis, ratio_axis: AxisName | None
) -> None:
    for tick in y_axis.ticks:
        y = y_axis(tick)
        canvas.draw_line((PLOT_LEFT, y), (PLOT_RIGHT, y), GRID_COLOR, 0.4)
        canvas.draw_text(PLOT_LEFT - 4, y, format(tick, y_axis.tick_format), MUTED_COLOR, "right")
    for tick in x_axis.ticks:
        x = x_axis(tick)
        canvas.draw_line((x, PLOT_BOTTOM), (x, PLOT_BOTTOM + 2.5), MUTED_COLOR, 0.5)
        canvas.draw_text(x, PLOT_BOTTOM + 8, format(tick, x_axis.tick_format), MUTED_COLOR, "center")
    # Drawn last, so that the four-fifths line covers the grid. Rectangles always render below lines.
    if ratio_axis:
        axis, cross_axis = (x_axis, y_axis) if ratio_axis == "x" else (y_axis, x_axis)
        limits = axis.ticks[0], axis.ticks[-1]
        draw_ratio_bands(canvas, ratio_axis, axis, limits, (cross_axis.start, cross_axis.end))
    else:
        canvas.draw_rectangle(
            PLOT_LEFT, PLOT_TOP, PLOT_RIGHT - PLOT_LEFT, PLOT_BOTTOM - PLOT_TOP, NEUTRAL_FILL
        )


def _draw_intervals(canvas: Canvas, point: _ScatterPoint, x_axis: _ScatterAxis, y_axis: _ScatterAxis) -> None:
    x, y = x_axis(point.x), y_axis(point.y)
    color = CURRENT_COLOR if point.is_current else PRIMARY_COLOR
    if point.x_interval:
        left, right = map(x_axis, point.x_interval)
        canvas.draw_line((left, y), (right, y), color, 0.8)
    if point.y_interval:
        bottom, top = map(y_axis, point.y_interval)
        canvas.draw_line((x, bottom), (x, top), color, 0.8)


def _draw_labeled_marker(canvas: Canvas, point: _ScatterPoint, x: float, y: float) -> None:
    if point.is_current:
        canvas.draw_marker(x, y, "D", CURRENT_COLOR, CURRENT_COLOR, 5.5)
        x_offset, align = (-4, "right") if x > PLOT_RIGHT - 30 else (4, "left")
        canvas.draw_text(x + x_offset, y - 7, point.label, CURRENT_COLOR, align, bold=True)
    else:
        canvas.draw_marker(x, y, "o", "white", PRIMARY_COLOR, 11)
        canvas.draw_text(x, y, point.label, "white", "center", bold=True, size=7)
