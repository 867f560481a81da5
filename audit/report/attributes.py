"""The view of one attribute's analyses: which groups, rates and comparisons appear, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_NAMES, RateName, get_stratum_rate
from audit.constants import DEMOGRAPHIC_ATTRIBUTES, INTERSECTION, PROTECTED_AGE_GROUP
from audit.formatting import capitalize_first
from audit.impact.descriptions import describe_cause
from audit.impact.finding_models import Finding
from audit.impact.models import Analysis, Group, Verdict
from audit.rendering.messages import format_attribute_name
from audit.report.comparisons import (
    Estimate,
    RateComparisonView,
    get_finding_status,
    iter_stated_estimates,
)

MAX_GROUPS, MAX_INTERSECTION_GROUPS = 16, 8
MAX_COMPARISONS = 6
MAX_INTERSECTION_COMPARISONS = 2
VERDICTS_BY_SEVERITY: tuple[Verdict, ...] = ("adverse", "inconclusive", "pass")
# The finding kinds that prevent a pass.
BLOCKING_KINDS = ("adverse", "job_mix", "unconfirmed")


@dataclass(frozen=True)
class AdverseImpactView:
    """The adverse findings of one attribute, reduced to the affected groups and the lowest ratios."""

    groups: list[str]
    lowest_cross_job: Finding | None  # of the pooled and within-job findings
    lowest_stratum: Finding | None  # of the findings in a single job or category
    has_pooled_finding: bool


@dataclass(frozen=True)
class AttributeView:
    key: str
    anchor: str
    raw: Analysis
    balanced: Analysis | None
    dataset: DatasetSummary

    @property
    def name(self) -> str:
        return format_attribute_name(self.key)

    @property
    def title(self) -> str:
        return capitalize_first(self.name)

    @property
    def is_intersection(self) -> bool:
        return self.key == INTERSECTION

    @property
    def is_demographic(self) -> bool:
        """Whether the group names are unambiguous without the attribute name."""
        return self.key in DEMOGRAPHIC_ATTRIBUTES

    @property
    def is_assessed(self) -> bool:
        return sum(not group.withheld for group in self.raw.groups) >= 2

    @property
    def inferred_share(self) -> float:
        """The share of candidates whose label was inferred."""
        counts = self.raw.origins
        return counts.inferred / sum(counts.model_dump().values()) if counts and counts.inferred else 0

    @cached_property
    def rate_names(self) -> list[RateName]:
        """The rates that were measured and do not duplicate another rate."""
        metadata = self.raw.measures
        return [name for name in RATE_NAMES if not metadata[name].repeats and not metadata[name].reason]

    @property
    def main_rate(self) -> RateName | None:
        """The rate that a pass is based on; if that was not measured, the first rate that was."""
        rate_name = get_stratum_rate(self.dataset)
        return rate_name if rate_name in self.rate_names else next(iter(self.rate_names), None)

    @cached_property
    def groups(self) -> list[Group]:
        if self.is_intersection:
            return [group for group in self.select_groups(MAX_INTERSECTION_GROUPS) if not group.withheld]
        return self.select_groups(MAX_GROUPS)

    @property
    def omitted_group_count(self) -> int:
        return len(self.raw.groups) - len(self.groups)

    @property
    def unsuppressed_groups(self) -> list[Group]:
        return [group for group in self.groups if not group.withheld]

    def select_groups(self, limit: int) -> list[Group]:
        """Return at most `limit` groups, in the order of the analysis.

        The priority is: 40 and over, the references, groups with a finding, then the largest groups.
        """
        names: list[str | None] = [PROTECTED_AGE_GROUP] if self.protected_age_group else []
        names += [self.raw.measures[rate_name].reference for rate_name in self.rate_names]
        names += [finding.group for finding in self.findings]
        names += [group.group for group in sorted(self.raw.groups, key=lambda group: -group.candidates)]
        selected_names = set(islice(dict.fromkeys(names), limit))
        return [group for group in self.raw.groups if group.group in selected_names]

    @cached_property
    def findings(self) -> list[Finding]:
        """The reported findings of the raw sample, most severe first."""
        return self.raw.reported_findings

    def get_findings(self, *kinds: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind in kinds]

    @property
    def blocking_finding(self) -> Finding | None:
        """The most severe finding that prevents a pass."""
        return next(iter(self.get_findings(*BLOCKING_KINDS)), None)

    @property
    def inconclusive_cause(self) -> str:
        """The short form of the first reason that keeps the tenant from passing."""
        return describe_cause(self.raw)

    @property
    def uncleared_groups(self) -> list[str]:
        """The groups that are not in `raw.cleared_groups`, largest first."""
        groups = sorted(self.raw.groups, key=lambda group: -group.candidates)
        return [group.group for group in groups if group.group not in self.raw.cleared_groups]

    @cached_property
    def adverse_impact(self) -> AdverseImpactView | None:
        if not (findings := self.get_findings("adverse")):
            return None
        by_ratio = sorted(findings, key=lambda finding: finding.ratio)
        return AdverseImpactView(
            groups=list(dict.fromkeys(finding.group for finding in findings)),
            lowest_cross_job=next((finding for finding in by_ratio if not finding.places), None),
            lowest_stratum=next((finding for finding in by_ratio if finding.places), None),
            has_pooled_finding=any(finding.scope == "pooled" for finding in findings),
        )

    @cached_property
    def other_estimates(self) -> list[Estimate]:
        """The pooled ratios that a sentence gives against a group other than the reference of the rate."""
        estimates = iter_stated_estimates(self.raw, "pooled")
        return [item for item in estimates if item.against != self.raw.measures[item.rate_name].reference]

    def list_comparisons(self, rate_name: RateName, groups: Sequence[Group]) -> list[RateComparisonView]:
        """Compare each of `groups` that has a ratio on `rate_name` with the reference group."""
        reference_name = self.raw.measures[rate_name].reference
        reference = next((group for group in self.raw.groups if group.group == reference_name), None)
        if reference is None:
            return []
        # `Rate.status` is adverse if the ratio to any eligible reference is, but a mark is of one ratio.
        adverse_elsewhere = {
            item.group
            for item in self.other_estimates
            if (item.rate_name, item.status) == (rate_name, "adverse")
        }
        comparisons = []
        for group in groups:
            rate = group.rates[rate_name]
            if group is not reference and rate.impact_ratio is not None:
                status = (
                    rate.status if rate.status and group.group not in adverse_elsewhere else "inconclusive"
                )
                comparisons.append(RateComparisonView(rate_name, group, reference, rate.impact_ratio, status))
        return comparisons

    @cached_property
    def uncertain_rates(self) -> list[RateName]:
        """The rates other than the main one on which a large group's interval reaches below 0.8."""
        large_groups = [group for group in self.raw.groups if group.large]
        return [
            name
            for name in self.rate_names
            if name != self.main_rate
            and any(item.status != "pass" for item in self.list_comparisons(name, large_groups))
        ]

    @property
    def protected_age_group(self) -> Group | None:
        """The group that federal age law protects, which the report always shows."""
        return (
            next((item for item in self.raw.groups if item.group == PROTECTED_AGE_GROUP), None)
            if self.key == "age"
            else None
        )

    @cached_property
    def lowest_comparison(self) -> RateComparisonView | None:
        """The lowest ratio on the main rate, among large groups if any has a ratio."""
        comparisons = self.list_comparisons(self.main_rate, self.raw.groups) if self.main_rate else []
        return min(comparisons, key=lambda item: (not item.group.large, item.ratio), default=None)

    @cached_property
    def key_comparisons(self) -> list[RateComparisonView]:
        """Comparisons with an adverse or job-mix finding across jobs, then large groups on the main rate."""
        findings = self.get_findings("adverse", "job_mix")
        flagged_keys = {(finding.group, finding.rate) for finding in findings if not finding.places}
        comparisons = [item for name in self.rate_names for item in self.list_comparisons(name, self.groups)]
        flagged = [item for item in comparisons if (item.group.group, item.rate_name) in flagged_keys]
        if self.is_intersection:
            return sorted(flagged, key=lambda item: item.ratio)[:MAX_INTERSECTION_COMPARISONS]
        unflagged = [item for item in comparisons if item.rate_name == self.main_rate and item not in flagged]
        protected_group = self.protected_age_group
        unflagged = [
            item for item in unflagged if item.group.large or item.group is protected_group
        ] or unflagged
        return [*flagged, *unflagged][:MAX_COMPARISONS]

    @property
    def bounded_comparisons(self) -> list[RateComparisonView]:
        """The key comparisons that have bounds for the Unknown candidates."""
        return [comparison for comparison in self.key_comparisons if comparison.rate.unknown_doubt]

    @cached_property
    def statements(self) -> list[tuple[Verdict, str]]:
        """The status and text of the adverse findings, the reasons and the other findings; no duplicates."""
        statuses: dict[str, Verdict] = {finding.text: "adverse" for finding in self.get_findings("adverse")}
        for reason in self.raw.reasons:
            statuses.setdefault(reason.text, "inconclusive")
        for finding in self.findings:
            statuses.setdefault(finding.text, get_finding_status(finding))
        return [(status, text) for text, status in statuses.items()]


def build_attribute_views(analyses: Sequence[Analysis], dataset: DatasetSummary) -> list[AttributeView]:
    """Return a view for each raw analysis, paired with the balanced analysis of the same attribute."""
    balanced = {analysis.attribute: analysis for analysis in analyses if analysis.sample == "balanced"}
    raw_analyses = (analysis for analysis in analyses if analysis.sample == "raw")
    return [
        AttributeView(raw.attribute, f"attribute-{number}", raw, balanced.get(raw.attribute), dataset)
        for number, raw in enumerate(raw_analyses, 1)
    ]


def list_absent_attributes(attributes: Sequence[AttributeView]) -> list[str]:
    """Return the keys of gender and race, for those that have no analysis."""
    return [key for key in ("gender", "race") if all(attribute.key != key for attribute in attributes)]


def list_unassessed_attributes(attributes: Sequence[AttributeView]) -> list[str]:
    """Return the keys of the absent attributes, then of those with fewer than two unsuppressed groups."""
    unassessed = [attribute.key for attribute in attributes if not attribute.is_assessed]
    return list_absent_attributes(attributes) + unassessed


def sort_by_severity(attributes: Sequence[AttributeView]) -> list[AttributeView]:
    """Sort adverse attributes first, then those with a job-mix finding; passing ones follow inconclusive."""
    adverse = [attribute for attribute in attributes if attribute.adverse_impact]
    others = [attribute for attribute in attributes if not attribute.adverse_impact]
    adverse.sort(key=lambda attribute: attribute.raw.findings[0].gravity())
    others.sort(
        key=lambda attribute: (
            not attribute.get_findings("job_mix"),
            attribute.is_intersection,
            attribute.raw.verdict == "pass",
        )
    )
    return adverse + others
