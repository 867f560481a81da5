"""Selects the impact ratios for the chart on page one."""

from collections.abc import Iterator, Sequence

from audit.impact.finding_models import Finding
from audit.report.attributes import BLOCKING_KINDS, AttributeView, sort_by_severity
from audit.report.comparisons import get_finding_status
from audit.report.ratio_chart import (
    RatioPoint,
    build_comparison_point,
    compute_chart_height,
    format_panel_heading,
)

MAX_CHARTED_FINDINGS = 8
# In priority order: findings; large and small groups on the main rate; the same on the other rates.
FINDING_PRIORITY, MAIN_RATE_PRIORITY, OTHER_RATE_PRIORITY = 0, 1, 3
# The other rates are added only to reach this number of points.
MIN_POINTS = 4


def select_summary_points(attributes: Sequence[AttributeView], max_height: float) -> list[RatioPoint]:
    """Return the highest-priority points whose chart fits in `max_height` points, grouped by attribute."""
    entries = [
        (priority, point_index, attribute_index, point)
        for attribute_index, attribute in enumerate(sort_by_severity(attributes))
        for priority, point_index, point in _iter_prioritized_points(attribute)
    ]
    selected: dict[RatioPoint, int] = {}
    for priority, _, attribute_index, point in sorted(entries, key=lambda entry: entry[:3]):
        is_filler = priority >= OTHER_RATE_PRIORITY
        if compute_chart_height([*selected, point]) > max_height or (
            is_filler and len(selected) >= MIN_POINTS
        ):
            break
        if all((point.heading, point.label) != (other.heading, other.label) for other in selected):
            selected[point] = attribute_index
    return sorted(selected, key=selected.__getitem__)


def _iter_prioritized_points(attribute: AttributeView) -> Iterator[tuple[int, int, RatioPoint]]:
    """Yield the priority of each point, its index among the findings or on its rate, and the point."""
    if attribute.is_intersection:
        # Its findings mostly duplicate those of gender or race.
        findings = attribute.get_findings("adverse")[:1]
    else:
        findings = attribute.get_findings(*BLOCKING_KINDS)[:MAX_CHARTED_FINDINGS]
    for index, finding in enumerate(findings):
        yield from ((FINDING_PRIORITY, index, point) for point in _iter_finding_points(attribute, finding))
    for rate_name in attribute.rate_names if attribute.raw.decides else ():
        priority = MAIN_RATE_PRIORITY if rate_name == attribute.main_rate else OTHER_RATE_PRIORITY
        comparisons = attribute.list_comparisons(rate_name, attribute.groups)
        for index, comparison in enumerate(sorted(comparisons, key=lambda item: item.ratio)):
            yield (
                priority + (not comparison.group.large),
                index,
                build_comparison_point(attribute, comparison),
            )


def _iter_finding_points(attribute: AttributeView, finding: Finding) -> Iterator[RatioPoint]:
    """Yield the ratio of `finding` and, for a job-mix finding, the within-job ratio."""
    form, stratum = ("stratum", finding.places[0]) if finding.places else (finding.scope, "")
    heading = format_panel_heading(attribute, finding.rate, finding.against, form, stratum)
    status = get_finding_status(finding)
    yield RatioPoint(
        heading, finding.group, finding.rate, finding.ratio, finding.interval, status, finding.withheld
    )
    group = next(group for group in attribute.raw.groups if group.group == finding.group)
    stratified = group.rates[finding.rate].within_jobs
    if finding.kind == "job_mix" and stratified and stratified.against == finding.against:
        heading = format_panel_heading(attribute, finding.rate, finding.against, "within_jobs")
        yield RatioPoint(
            heading, finding.group, finding.rate, stratified.ratio, stratified.interval, stratified.status
        )
