"""The axis of every impact-ratio chart: the region below 0.8, the lines at 0.8 and 1, and the ticks."""

from collections.abc import Callable
from typing import Literal

from audit.constants import FOUR_FIFTHS
from audit.rendering.canvas import Canvas
from audit.rendering.theme import ADVERSE_FILL, GRID_COLOR, MUTED_COLOR, NEUTRAL_FILL, TEXT_COLOR


def draw_ratio_bands(
    canvas: Canvas,
    axis: Literal["x", "y"],
    scale: Callable[[float], float],
    limits: tuple[float, float],
    extent: tuple[float, float],
) -> None:
    """Shade the plot area on both sides of four-fifths.

    `scale` maps a ratio to its coordinate on `axis`, `limits` are the lowest and highest ratio shown, and
    `extent` is the start and end coordinate on the other axis.
    """

    def to_point(ratio: float, cross_coordinate: float) -> tuple[float, float]:
        return (scale(ratio), cross_coordinate) if axis == "x" else (cross_coordinate, scale(ratio))

    for limit, fill in zip(limits, (ADVERSE_FILL, NEUTRAL_FILL), strict=True):
        (x1, y1), (x2, y2) = to_point(limit, extent[0]), to_point(FOUR_FIFTHS, extent[1])
        canvas.draw_rectangle(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1), fill)
    for ratio, color, line_width in ((1, GRID_COLOR, 0.6), (FOUR_FIFTHS, TEXT_COLOR, 0.9)):
        if ratio <= limits[1]:
            canvas.draw_line(to_point(ratio, extent[0]), to_point(ratio, extent[1]), color, line_width)


def list_ratio_ticks(low: float, high: float, is_dense: bool) -> list[float]:
    """Return the multiples of 0.2, or of 0.4 unless `is_dense`, from `low` to `high`."""
    tenths = range(0, round(high * 10) + 1, 2 if is_dense else 4)
    return [tenth / 10 for tenth in tenths if tenth >= round(low * 10)]


def draw_ratio_tick(canvas: Canvas, x: float, y: float, ratio: float, align: str) -> None:
    is_threshold = ratio == FOUR_FIFTHS
    canvas.draw_text(x, y, f"{ratio:.1f}", TEXT_COLOR if is_threshold else MUTED_COLOR, align, is_threshold)
