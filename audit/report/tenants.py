"""The view of one tenant in the portfolio report, and the chart of the tenants' key ratios."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.aggregation.rates import RateName
from audit.impact.finding_models import Finding
from audit.impact.models import Verdict
from audit.rendering.canvas import Chart
from audit.rendering.messages import format_group_label, format_message, format_verdict_title
from audit.report.attribute_sections import AttributeSection
from audit.report.attributes import AttributeView, build_attribute_views, list_unassessed_attributes
from audit.report.ratio_chart import RatioPoint, draw_ratio_chart
from audit.report.short_text import describe_short_headline
from audit.report.summary_items import SummaryItem, build_summary_items
from audit.results.portfolio_models import TenantSummary

MAX_CHARTED_TENANTS = 10
MAX_APPENDIX_ITEMS = 5
MAX_APPENDIX_TABLES = 2


@dataclass(frozen=True)
class KeyRatio:
    """The ratio of the most severe blocking finding or, without one, the lowest ratio on the main rate."""

    group: str
    rate_name: RateName
    ratio: float
    interval: tuple[float, float] | None
    stratification: str = "pooled"
    is_upper_bound: bool = False

    def to_point(self, heading: str, label: str, status: Verdict) -> RatioPoint:
        return RatioPoint(
            heading, label, self.rate_name, self.ratio, self.interval, status, self.is_upper_bound
        )


class TenantView:
    def __init__(self, summary: TenantSummary) -> None:
        self.summary = summary
        self.anchor = summary.alias.lower().replace(" ", "-")
        self.attributes = build_attribute_views(summary.analyses, summary.scope)
        self.unassessed_keys = list_unassessed_attributes(self.attributes)
        self.key_ratio = find_key_ratio(self.attributes)

    @property
    def short_headline(self) -> str:
        summary = self.summary
        return describe_short_headline(summary.verdict, summary.analyses, summary.scope, has_title=True)

    @property
    def summary_items(self) -> list[SummaryItem]:
        items = build_summary_items(self.attributes, self.summary.verdict)
        return [*items.primary, *items.secondary, *items.warnings][:MAX_APPENDIX_ITEMS]

    @cached_property
    def attribute_sections(self) -> list[AttributeSection]:
        """The attributes that have a table in the appendix."""
        attributes = [item for item in self.attributes if item.is_assessed and not item.is_intersection]
        return [AttributeSection(attribute) for attribute in attributes[:MAX_APPENDIX_TABLES]]


def find_key_ratio(attributes: Sequence[AttributeView]) -> KeyRatio | None:
    deciding = [item for item in attributes if item.raw.affects_verdict]
    if findings := [attribute.blocking_finding for attribute in deciding if attribute.blocking_finding]:
        finding = min(findings, key=Finding.gravity)
        label = format_group_label(finding.attribute, finding.group)
        return KeyRatio(label, finding.rate, finding.ratio, finding.interval, finding.scope, finding.withheld)
    lowest_ratios = [
        KeyRatio(
            format_group_label(attribute.key, comparison.group.group),
            comparison.rate_name,
            comparison.ratio,
            comparison.rate.interval,
        )
        for attribute in deciding
        if (comparison := attribute.lowest_comparison)
    ]
    return min(lowest_ratios, key=lambda key_ratio: key_ratio.ratio, default=None)


def draw_tenant_chart(
    tenants_by_verdict: dict[Verdict, list[TenantView]],
    total_attributes: Sequence[AttributeView],
    totals_verdict: Verdict | None,
) -> Chart | None:
    """Plot the lowest key ratios with one panel per verdict, followed by the key ratio of the totals."""
    points: list[RatioPoint] = []
    for verdict, tenants in tenants_by_verdict.items():
        key_ratios = [(tenant.summary.alias, tenant.key_ratio) for tenant in tenants if tenant.key_ratio]
        key_ratios = sorted(key_ratios, key=lambda pair: pair[1].ratio)[: MAX_CHARTED_TENANTS - len(points)]
        heading = format_verdict_title(verdict)
        if len(key_ratios) < len(tenants):
            heading = format_message(
                "report.tenant_chart.truncated_heading",
                verdict=verdict,
                charted_count=len(key_ratios),
                tenant_count=len(tenants),
            )
        for alias, key_ratio in key_ratios:
            label = format_message("report.tenant_chart.label", alias=alias, group=key_ratio.group)
            points.append(key_ratio.to_point(heading, label, verdict))
    if totals_verdict and (total_ratio := find_key_ratio(total_attributes)):
        code = "stratified_totals" if total_ratio.stratification == "within_jobs" else "totals"
        heading = format_message(f"report.tenant_chart.{code}")
        points.append(total_ratio.to_point(heading, total_ratio.group, totals_verdict))
    return draw_ratio_chart(points)
