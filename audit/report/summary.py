"""The layout of page one, whose height is fixed regardless of the number of findings.

The verdict, every adverse attribute and the job-mix explanation always appear. Summary items fill the
remaining height in priority order. Sizes are in points, and must match `styles/summary.css`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.formatting import capitalize_first
from audit.impact.models import Verdict
from audit.rendering.canvas import Chart
from audit.rendering.messages import join_list
from audit.rendering.text_metrics import count_wrapped_lines, estimate_text_width, truncate_text
from audit.rendering.theme import CHART_WIDTH
from audit.report.attributes import VERDICTS_BY_SEVERITY, AttributeView, list_absent_attributes
from audit.report.ratio_chart import BOLD_WIDTH_FACTOR, compute_chart_height, draw_ratio_chart
from audit.report.short_text import describe_short_headline
from audit.report.summary_chart import select_summary_points
from audit.report.summary_items import SummaryItem, build_summary_items
from audit.results.result import Result

# Width and height inside the margins.
PAGE_SIZES = {"Letter": (508, 714), "A4": (491, 764)}
SIDEBAR_WIDTH, GUTTER_WIDTH = CHART_WIDTH, 20
# The masthead and the verdict box without their variable text, plus a safety margin.
FIXED_HEIGHT = 130
TITLE_FONT_SIZE, LONG_TITLE_FONT_SIZE = 27, 17
BODY_FONT_SIZE, LINE_HEIGHT, PARAGRAPH_SPACING, INDENT_WIDTH, HEADING_HEIGHT = 9.2, 12.4, 5, 14, 27
MAX_VERDICT_ROWS, VERDICT_ROW_HEIGHT = 5, 31
MAX_CHART_HEIGHT, CHART_NOTE_HEIGHT = 230, 44
# The large font increases the height of text by this fraction.
LARGE_FONT_GROWTH = 0.35
# Unused height is divided among this many spacers.
SPACER_COUNT, MAX_EXTRA_SPACING = 6, 14


@dataclass(frozen=True)
class VerdictGroup:
    """One sidebar row for all the attributes that have `verdict`."""

    verdict: Verdict
    attribute_count: int
    names: str


@dataclass(frozen=True)
class SummaryLayout:
    name: str
    has_long_name: bool
    headline: str  # without the verdict's title, which is printed above it
    items: list[SummaryItem]
    warnings: list[SummaryItem]
    has_omitted_items: bool
    verdict_groups: list[VerdictGroup]  # empty when each attribute has its own row
    chart: Chart | None
    has_main_rate_note: bool
    has_large_font: bool
    extra_spacing: int  # points to add above each heading


class TextColumn:
    """A column of paragraphs that tracks its remaining height."""

    def __init__(self, width: float, available_height: float) -> None:
        self.width, self.available_height = width, available_height

    def fill_items(self, items: Sequence[SummaryItem], heading_height: float = 0) -> list[SummaryItem]:
        """Consume and return the longest prefix of `items` that fits below a heading of `heading_height`."""
        fitted: list[SummaryItem] = []
        for item in items:
            height = _estimate_height([f"{item.topic}.. {item.text}"], self.width)
            height += 0 if fitted else heading_height
            if height > self.available_height:
                break
            self.available_height -= height
            fitted.append(item)
        return fitted


def _estimate_height(paragraphs: Sequence[str], width: float) -> float:
    line_ems = (width - INDENT_WIDTH) / BODY_FONT_SIZE
    return sum(
        count_wrapped_lines(text, line_ems) * LINE_HEIGHT + PARAGRAPH_SPACING for text in paragraphs if text
    )


def compute_summary_layout(
    result: Result,
    attributes: Sequence[AttributeView],
    paper: str,
    column_texts: Sequence[str],
    full_width_texts: Sequence[str],
) -> SummaryLayout:
    """Select the content of page one for the paper size `paper`.

    `column_texts` and `full_width_texts` are the template's own paragraphs as plain text: those in the
    left column, and those that span the page.
    """
    page_width, page_height = PAGE_SIZES[paper]
    name = truncate_text(result.name, 76)
    has_long_name = estimate_text_width(name) * TITLE_FONT_SIZE * BOLD_WIDTH_FACTOR > page_width
    name_size = LONG_TITLE_FONT_SIZE if has_long_name else TITLE_FONT_SIZE
    headline = describe_short_headline(result.verdict, result.analyses, result.scope, has_title=False)
    headline = truncate_text(headline, 165)
    full_width_height = _estimate_height(full_width_texts, page_width)
    # Each column has two headings, and the next steps have one.
    column_height = page_height - FIXED_HEIGHT - 3 * HEADING_HEIGHT - full_width_height
    column_height -= count_wrapped_lines(name, page_width / name_size / BOLD_WIDTH_FACTOR) * name_size * 1.15
    column_height -= count_wrapped_lines(headline, (page_width - 32) / 11.5) * 15

    row_count = len(attributes) + len(list_absent_attributes(attributes))
    verdict_groups = _group_by_verdict(attributes) if row_count > MAX_VERDICT_ROWS else []
    verdicts_height = (
        _estimate_groups_height(verdict_groups) if verdict_groups else VERDICT_ROW_HEIGHT * row_count
    )
    chart_space = column_height - CHART_NOTE_HEIGHT - verdicts_height
    points = select_summary_points(attributes, min(chart_space, MAX_CHART_HEIGHT))

    column_width = page_width - SIDEBAR_WIDTH - GUTTER_WIDTH
    column = TextColumn(column_width, column_height - _estimate_height(column_texts, column_width))
    candidates = build_summary_items(attributes, result.verdict)
    items = column.fill_items(candidates.primary)
    # The first warning has priority over a second item about the same attribute.
    warnings = column.fill_items(candidates.warnings[:1], HEADING_HEIGHT)
    if items == candidates.primary:
        items += column.fill_items(candidates.secondary)
    if warnings:
        warnings += column.fill_items(candidates.warnings[1:])

    column_slack, sidebar_slack = column.available_height, chart_space - compute_chart_height(points)
    large_column_slack = column_slack - LARGE_FONT_GROWTH * (column_height - column_slack)
    large_font_slack = (
        min(large_column_slack, sidebar_slack - 2 * row_count) - LARGE_FONT_GROWTH * full_width_height
    )
    has_large_font = large_font_slack > 0
    slack = large_font_slack if has_large_font else min(column_slack, sidebar_slack)
    topics = [item.topic for item in (*candidates.primary, *candidates.secondary)]
    return SummaryLayout(
        name=name,
        has_long_name=has_long_name,
        headline=headline,
        items=sorted(items, key=lambda item: topics.index(item.topic)),
        warnings=warnings,
        has_omitted_items=bool(candidates.source_texts - {item.source_text for item in (*items, *warnings)}),
        verdict_groups=verdict_groups,
        chart=draw_ratio_chart(points),
        # With pool "candidates", the name of the rate is already its definition.
        has_main_rate_note=result.scope.pool != "candidates"
        and any(point.rate_name == "overall" for point in points),
        has_large_font=has_large_font,
        extra_spacing=max(0, min(MAX_EXTRA_SPACING, int(slack / SPACER_COUNT))),
    )


def _group_by_verdict(attributes: Sequence[AttributeView]) -> list[VerdictGroup]:
    groups = []
    for verdict in VERDICTS_BY_SEVERITY:
        if names := [item.name for item in attributes if item.is_assessed and item.raw.verdict == verdict]:
            limit = len(names) if verdict == "adverse" else 4
            short_names = [truncate_text(name, min(17, 330 / limit)) for name in names]
            groups.append(
                VerdictGroup(verdict, len(names), capitalize_first(join_list(short_names, limit=limit)))
            )
    return groups


def _estimate_groups_height(groups: Sequence[VerdictGroup]) -> float:
    """Return the height of `groups`, plus one row for the unassessed attributes."""
    heights = (count_wrapped_lines(group.names, SIDEBAR_WIDTH / 8.5) * 11 + 21 for group in groups)
    return sum(heights) + VERDICT_ROW_HEIGHT + 10
