"""The chart of one pair's impact ratio at each cutoff, beside the pair's score densities."""

from collections.abc import Sequence
from math import ceil, floor

from audit.formatting import capitalize_first
from audit.impact.models import Verdict
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_attribute_name, format_message
from audit.rendering.ratio_axis import draw_ratio_bands, draw_ratio_tick, list_ratio_ticks
from audit.rendering.text_metrics import estimate_text_width, truncate_text
from audit.rendering.theme import FONT_SIZE, MUTED_COLOR, PRIMARY_COLOR, TEXT_COLOR, VERDICT_MARKERS
from audit.studies.cutoffs.models import AttributeCutoffs, CutoffStatus, MostDisparatePair, ScoreDensities

# Coordinates are in points from the top left corner.
WIDTH, HEIGHT = 490, 104
PLOT_TOP, PLOT_HEIGHT = 16, 64
PLOT_BOTTOM = PLOT_TOP + PLOT_HEIGHT
TICK_Y, AXIS_LABEL_Y, LEGEND_Y = PLOT_BOTTOM + 7, PLOT_BOTTOM + 18, PLOT_TOP - 9
RATIO_LEFT, RATIO_RIGHT, DENSITY_LEFT = 18, 284, 306
AREA_COLOR = "#8fa5bb"
# With more points, the confidence band is legible without error bars.
MAX_ERROR_BAR_COUNT = 4
VERDICT_BY_STATUS: dict[CutoffStatus, Verdict] = {
    "gap": "adverse",
    "meets": "pass",
    "unsettled": "inconclusive",
}

type Points = Sequence[tuple[float, float]]


def format_cutoff_labels(attribute: AttributeCutoffs) -> list[str]:
    """Return a label such as '10%' or '25' for each cutoff of `attribute.tested_curve`."""
    suffix = "%" if attribute.budgets else ""
    return [f"{cutoff:,.0f}{suffix}" for cutoff in attribute.tested_curve.cutoffs]


def draw_cutoff_chart(attribute: AttributeCutoffs, lower_is_better: bool) -> Chart:
    """Draw the ratio panel, and the density panel if both groups of the pair have a density."""
    canvas, pair, densities = Canvas(WIDTH, HEIGHT, FONT_SIZE), attribute.pair, attribute.densities
    if densities and not {pair.group, pair.against} <= densities.by_group.keys():
        densities = None
    heading = format_message(
        "cutoffs.chart.heading",
        attribute=truncate_text(capitalize_first(format_attribute_name(attribute.attribute)), 10),
        group=truncate_text(pair.group, 9),
        reference_group=truncate_text(pair.against, 9),
    )
    canvas.draw_text(0, PLOT_TOP - 10, heading, TEXT_COLOR, bold=True)
    _draw_ratio_panel(canvas, attribute, RATIO_RIGHT if densities else WIDTH)
    if densities:
        _draw_density_panel(canvas, densities, pair, lower_is_better)
    points = [
        (label, ratio)
        for label, ratio in zip(format_cutoff_labels(attribute), pair.ratios, strict=True)
        if ratio is not None
    ]
    return canvas.to_chart(format_message("cutoffs.chart.alt_text", heading=heading, points=points))


def _draw_ratio_panel(canvas: Canvas, attribute: AttributeCutoffs, right: float) -> None:
    """Draw the impact ratios between the x coordinates RATIO_LEFT and `right`."""
    pair = attribute.pair
    positions, tick_labels = _compute_cutoff_axis(attribute)

    def scale_x(position: float) -> float:
        return RATIO_LEFT + (right - RATIO_LEFT) * position

    points = [
        (scale_x(position), ratio, interval, status)
        for position, ratio, interval, status in zip(
            positions, pair.ratios, pair.intervals, pair.standings, strict=True
        )
        if ratio is not None and interval
    ]
    ratios = [ratio for _, ratio, _, _ in points]
    low = max(0, min(0.6, floor(min(ratios, default=1) * 5 - 0.25) / 5))
    high = min(1.6, max(1.2, ceil(max(ratios, default=1) * 5) / 5))

    def scale_y(ratio: float) -> float:
        return PLOT_BOTTOM - PLOT_HEIGHT * (min(max(ratio, low), high) - low) / (high - low)

    draw_ratio_bands(canvas, "y", scale_y, (low, high), (RATIO_LEFT, right))
    if points:
        lower_edge, upper_edge = (
            [(x, scale_y(interval[bound_index])) for x, _, interval, _ in points] for bound_index in (0, 1)
        )
        canvas.draw_area(lower_edge + upper_edge[::-1], AREA_COLOR)
    canvas.draw_polyline([(x, scale_y(ratio)) for x, ratio, _, _ in points], MUTED_COLOR, 0.8)
    for x, ratio, interval, status in points:
        if len(points) <= MAX_ERROR_BAR_COUNT:
            canvas.draw_line((x, scale_y(interval[0])), (x, scale_y(interval[1])), AREA_COLOR, 1.1)
        shape, edge_color, fill_color = VERDICT_MARKERS[VERDICT_BY_STATUS[status]]
        canvas.draw_marker(x, scale_y(ratio), "^" if ratio > high else shape, edge_color, fill_color, 3.6)

    for tick in list_ratio_ticks(low, high, is_dense=high - low < 1.25):
        draw_ratio_tick(canvas, RATIO_LEFT - 4, scale_y(tick), tick, "right")
    for position, label in tick_labels.items():
        canvas.draw_text(scale_x(position), TICK_Y, label, MUTED_COLOR, "center")
    axis_label = format_message(f"cutoffs.chart.axis.{'top_percent' if attribute.budgets else 'top_k'}")
    canvas.draw_text(scale_x(0.5), AXIS_LABEL_Y, axis_label, MUTED_COLOR, "center")


def _compute_cutoff_axis(attribute: AttributeCutoffs) -> tuple[list[float], dict[float, str]]:
    """Return each cutoff's position from 0 to 1, and the tick labels by position."""
    if attribute.budgets:
        positions = [cutoff / 100 for cutoff in attribute.budgets.cutoffs]
        return positions, {percent / 100: f"{percent}%" for percent in range(10, 100, 10)}
    labels = format_cutoff_labels(attribute)
    positions = [(index + 0.5) / len(labels) for index in range(len(labels))]
    return positions, dict(zip(positions, labels, strict=True))


def _draw_density_panel(
    canvas: Canvas, densities: ScoreDensities, pair: MostDisparatePair, lower_is_better: bool
) -> None:
    group_density, reference_density = densities.by_group[pair.group], densities.by_group[pair.against]
    y_scale = PLOT_HEIGHT / max(*group_density, *reference_density, 1)

    def to_points(density: Sequence[float]) -> Points:
        x_step = (WIDTH - DENSITY_LEFT) / (len(density) - 1)
        return [
            (DENSITY_LEFT + x_step * index, PLOT_BOTTOM - y_scale * value)
            for index, value in enumerate(density)
        ]

    axis_start, axis_end = (DENSITY_LEFT, PLOT_BOTTOM), (WIDTH, PLOT_BOTTOM)
    canvas.draw_area([axis_start, *to_points(reference_density), axis_end], AREA_COLOR)
    canvas.draw_polyline(to_points(group_density), PRIMARY_COLOR, 1.4)
    canvas.draw_line(axis_start, axis_end, MUTED_COLOR, 0.6)
    for x, score, alignment in ((DENSITY_LEFT, densities.low, "left"), (WIDTH, densities.high, "right")):
        canvas.draw_text(x, TICK_Y, f"{score:,.12g}".replace("-", "−"), MUTED_COLOR, alignment)
    _draw_density_legend(canvas, pair)
    axis_label = format_message(f"cutoffs.chart.axis.{'reversed_score' if lower_is_better else 'score'}")
    canvas.draw_text((DENSITY_LEFT + WIDTH) / 2, AXIS_LABEL_Y, axis_label, MUTED_COLOR, "center")


def _draw_density_legend(canvas: Canvas, pair: MostDisparatePair) -> None:
    group_label = truncate_text(pair.group, 8.5)
    canvas.draw_line((DENSITY_LEFT, LEGEND_Y), (DENSITY_LEFT + 10, LEGEND_Y), PRIMARY_COLOR, 1.4)
    canvas.draw_text(DENSITY_LEFT + 13, LEGEND_Y, group_label, MUTED_COLOR)
    left = DENSITY_LEFT + 23 + estimate_text_width(group_label) * FONT_SIZE
    top, bottom = LEGEND_Y - 3.5, LEGEND_Y + 3.5
    canvas.draw_area([(left, top), (left + 10, top), (left + 10, bottom), (left, bottom)], AREA_COLOR)
    canvas.draw_text(left + 13, LEGEND_Y, truncate_text(pair.against, 8.5), MUTED_COLOR)
