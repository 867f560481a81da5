"""The SVG charts of one attribute: badge shares, and pool and shortlist shares.

Every chart is one column wide, so it fits a phone unscaled. Labels are SVG text, so that the reader's
fonts can render any script.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.formatting import format_percent
from audit.impact.models import Group
from audit.rendering.canvas import Canvas, Chart
from audit.rendering.messages import format_message
from audit.rendering.text_metrics import estimate_text_width, truncate_text
from audit.rendering.theme import CHART_WIDTH, FONT_SIZE, MUTED_COLOR, PRIMARY_COLOR, PRIMARY_FILL, TEXT_COLOR
from audit.report.attributes import AttributeView
from audit.report.ratio_chart import (
    compute_label_width,
    draw_row_label,
)

MAX_CHARTED_GROUPS, MIN_CHARTED_CANDIDATES = 7, 100
# With more badges, the legend has only the worst and the best.
MAX_LEGEND_ENTRIES = 4
LEGEND_HEIGHT = 17
POOL_COLOR = "#a9bacb"


@dataclass(frozen=True)
class AttributeCharts:
    badges: Chart | None
    shares: Chart | None


def draw_attribute_charts(attribute: AttributeView) -> AttributeCharts:
    """Chart the large groups. A smaller group's shares vary too much by chance to compare by eye."""
    groups = [group for group in attribute.select_groups(MAX_CHARTED_GROUPS) if group.large]
    groups = [group for group in groups if group.candidates >= MIN_CHARTED_CANDIDATES]
    groups = groups if len(groups) > 1 else []
    return AttributeCharts(
        badges=_draw_badge_chart(groups, attribute.dataset.badges),
        shares=_draw_share_chart(groups),
    )


def _draw_badge_chart(groups: Sequence[Group], badges: Sequence[str]) -> Chart | None:
    """Draw a stacked bar of each group's badge shares on the shortlist."""
    shares_by_group = {group.group: group.badge_shares for group in groups if group.badge_shares}
    if not shares_by_group:
        return None
    top_index = len(badges) - 1
    colors = [
        _interpolate_color(PRIMARY_FILL, PRIMARY_COLOR, index / top_index) for index in range(len(badges))
    ]
    canvas = Canvas(CHART_WIDTH, LEGEND_HEIGHT + 14 * len(shares_by_group), FONT_SIZE)
    left = compute_label_width(list(shares_by_group))
    legend_indices = range(len(badges)) if len(badges) <= MAX_LEGEND_ENTRIES else (0, top_index)
    _draw_legend(canvas, left, [(badges[index], colors[index]) for index in legend_indices])
    for row_index, (group, shares) in enumerate(shares_by_group.items()):
        x, y = left, LEGEND_HEIGHT + 14 * row_index
        draw_row_label(canvas, y + 5.5, group, left)
        for badge_index, badge in enumerate(badges):
            width = shares[badge] * (CHART_WIDTH - left)
            if width:
                canvas.draw_rectangle(x, y, width, 11, colors[badge_index], "white")
            if width > 17:
                text_color = "white" if badge_index > top_index / 2 else TEXT_COLOR
                canvas.draw_text(x + width / 2, y + 5.5, f"{shares[badge]:.0%}", text_color, "center")
            x += width
    return canvas.to_chart(
        format_message("report.badge_chart.alt_text", groups=shares_by_group, badges=badges)
    )


def _draw_share_chart(groups: Sequence[Group]) -> Chart | None:
    """Draw two bars for each group: its share of the pool and its share of the shortlist."""
    shares_by_group = {
        group.group: (group.pool_share, group.top_k_share)
        for group in groups
        if group.fairness_ratio is not None and group.pool_share and group.top_k_share is not None
    }
    if not shares_by_group:
        return None
    canvas = Canvas(CHART_WIDTH, LEGEND_HEIGHT + 17 * len(shares_by_group), FONT_SIZE)
    left = compute_label_width(list(shares_by_group))
    scale = (CHART_WIDTH - left - 28) / max(map(max, shares_by_group.values()))
    colors = (POOL_COLOR, PRIMARY_COLOR)
    legend_labels = (
        format_message("report.share_chart.pool"),
        format_message("report.share_chart.shortlist"),
    )
    _draw_legend(canvas, left, list(zip(legend_labels, colors, strict=True)))
    for row_index, (group, shares) in enumerate(shares_by_group.items()):
        y = LEGEND_HEIGHT + 17 * row_index
        draw_row_label(canvas, y + 6.5, group, left)
        for top, share, color in zip((y, y + 7), shares, colors, strict=True):
            canvas.draw_rectangle(left, top, share * scale, 6.2, color)
            canvas.draw_text(left + share * scale + 3, top + 3.1, format_percent(share), MUTED_COLOR, size=7)
    return canvas.to_chart(format_message("report.share_chart.alt_text", groups=shares_by_group))


def _draw_legend(canvas: Canvas, x: float, entries: Sequence[tuple[str, str]]) -> None:
    """Draw each (label, color) of `entries` from `x`, or from further left if they would overflow."""
    labels = [truncate_text(label, (CHART_WIDTH / len(entries) - 22) / FONT_SIZE) for label, _ in entries]
    widths = [estimate_text_width(label) * FONT_SIZE + 22 for label in labels]
    x = min(x, CHART_WIDTH - sum(widths))
    for label, width, (_, color) in zip(labels, widths, entries, strict=True):
        canvas.draw_rectangle(x, 4, 7, 7, color)
        canvas.draw_text(x + 10, 7.5, label, MUTED_COLOR)
        x += width


def _interpolate_color(start_color: str, end_color: str, fraction: float) -> str:
    channels = zip(bytes.fromhex(start_color[1:]), bytes.fromhex(end_color[1:]), strict=True)
    # The exponent keeps the middle color light enough for dark text.
    return "#" + bytes(round(start + (end - start) * fraction**1.6) for start, end in channels).hex()
