"""The chart of each gap and its parts, on one scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_message
from audit.rendering.text_metrics import truncate_text
from audit.rendering.theme import (
    FONT_SIZE,
    GRID_COLOR,
    HEADING_HEIGHT,
    MUTED_COLOR,
    PRIMARY_COLOR,
    PRIMARY_FILL,
    ROW_HEIGHT,
    TEXT_COLOR,
)
from audit.studies.attribution.gap_view import GapView

# Lengths are in points.
WIDTH, PLOT_LEFT, PLOT_RIGHT, VALUE_RIGHT, INTERVAL_RIGHT = 490, 130, 305, 345, 430
BAR_HEIGHT = 8
MAX_FEATURE_BARS = 6


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    interval: tuple[float, float] | None = None
    proxy_strength: float | None = None
    fill: str = PRIMARY_FILL
    is_bold: bool = False


def draw_attribution_chart(gaps: Sequence[GapView]) -> Chart:
    panels = [(gap, _build_bars(gap)) for gap in gaps]
    bounds = [0.0, *(bound for _, bars in panels for bar in bars for bound in bar.interval or [bar.value])]
    low, span = min(bounds), max(bounds) - min(bounds) or 1
    canvas = Canvas(WIDTH, sum(HEADING_HEIGHT + ROW_HEIGHT * len(bars) for _, bars in panels) + 2, FONT_SIZE)

    def scale_x(value: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (value - low) / span

    for x, code in ((INTERVAL_RIGHT, "interval"), (WIDTH, "proxy_strength")):
        canvas.draw_text(
            x, HEADING_HEIGHT / 2, format_message(f"attribution.chart.{code}"), MUTED_COLOR, "right"
        )
    top, alt_texts = 0.0, []
    for gap, bars in panels:
        canvas.draw_text(0, top + HEADING_HEIGHT / 2, gap.label, PRIMARY_COLOR, bold=True)
        top += HEADING_HEIGHT
        canvas.draw_line((0, top - 1), (WIDTH, top - 1), GRID_COLOR, 0.6)
        canvas.draw_line((scale_x(0), top), (scale_x(0), top + ROW_HEIGHT * len(bars)), MUTED_COLOR, 0.6)
        for bar in bars:
            _draw_bar(canvas, gap, bar, top + ROW_HEIGHT / 2, scale_x)
            top += ROW_HEIGHT
        alt_texts.append(format_message("attribution.chart.panel_alt_text", gap=gap, bars=bars))
    return canvas.to_chart(format_message("attribution.chart.alt_text", panels=alt_texts))


def _build_bars(gap: GapView) -> list[Bar]:
    result = gap.result
    bars = [
        Bar(item.feature, item.contribution, item.interval, item.proxy_strength)
        for item in result.contributions[:MAX_FEATURE_BARS]
    ]
    if others := result.contributions[MAX_FEATURE_BARS:]:
        label = format_message("attribution.chart.other_features", count=len(others))
        bars.append(Bar(label, sum(item.contribution for item in others)))
    unexplained_label, gap_label = (
        format_message(f"attribution.chart.{code}") for code in ("unexplained", "gap")
    )
    return [
        *bars,
        Bar(unexplained_label, result.unexplained, result.unexplained_interval, fill="white", is_bold=True),
        Bar(gap_label, result.gap, result.gap_interval, fill=GRID_COLOR, is_bold=True),
    ]


def _draw_bar(canvas: Canvas, gap: GapView, bar: Bar, y: float, scale_x: Callable[[float], float]) -> None:
    canvas.draw_text(
        0, y, truncate_text(bar.label, (PLOT_LEFT - 8) / FONT_SIZE), TEXT_COLOR, bold=bar.is_bold
    )
    left, right = sorted((scale_x(0), scale_x(bar.value)))
    canvas.draw_rectangle(left, y - BAR_HEIGHT / 2, right - left, BAR_HEIGHT, bar.fill, MUTED_COLOR)
    canvas.draw_text(VALUE_RIGHT, y, gap.format_score(bar.value), TEXT_COLOR, "right", bold=bar.is_bold)
    if bar.interval:
        canvas.draw_line((scale_x(bar.interval[0]), y), (scale_x(bar.interval[1]), y), PRIMARY_COLOR, 1.1)
        canvas.draw_text(INTERVAL_RIGHT, y, gap.format_bounds(bar.interval), MUTED_COLOR, "right")
    if bar.proxy_strength is not None:
        canvas.draw_text(WIDTH, y, f"{bar.proxy_strength:.2f}", TEXT_COLOR, "right")
