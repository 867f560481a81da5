"""The view of one attribute's part of the results: its statements, tables and charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Literal

from audit.aggregation.counts import BLANK_STRATUM
from audit.aggregation.rates import RateName
from audit.impact.models import Analysis, Group, Verdict
from audit.report.attributes import MAX_COMPARISONS, MAX_INTERSECTION_COMPARISONS, AttributeView
from audit.report.charts import AttributeCharts, draw_attribute_charts
from audit.report.comparisons import Estimate, find_stratified_estimate, iter_stated_estimates
from audit.report.rate_table import RateRow, iter_rate_rows, select_rate_columns

MAX_STATEMENTS, MAX_INTERSECTION_STATEMENTS = 4, 2
# With more badges, their counts have tables of their own, with MAX_BADGE_COLUMNS in each.
MAX_INLINE_BADGES, MAX_BADGE_COLUMNS = 3, 6


@dataclass(frozen=True)
class AttributeSection:
    attribute: AttributeView

    @cached_property
    def _all_statements(self) -> list[tuple[Verdict, str]]:
        """The attribute's statements, without those that only repeat a table or another statement."""
        attribute = self.attribute
        findings = attribute.get_findings("adverse")
        cross_job_groups = {finding.group for finding in findings if not finding.places}
        repeated_texts = {
            finding.text
            for finding in findings
            if finding.places and finding.group in cross_job_groups and BLANK_STRATUM not in finding.places
        }
        wide_intervals = [reason.text for reason in attribute.raw.reasons if reason.code == "wide_interval"]
        repeated_texts.update(wide_intervals[1:])
        gap_details = (reason.detail for reason in attribute.raw.reasons if reason.code == "significant_gap")
        gap_keys = {(detail.group, detail.rate) for detail in gap_details if detail}
        repeated_texts.update(
            item.text for item in attribute.get_findings("small_gap") if (item.group, item.rate) in gap_keys
        )
        if attribute.is_intersection and not attribute.raw.affects_verdict:
            # Without two groups, the reason is the only content of the section.
            reasons = (reason for reason in attribute.raw.reasons if reason.code != "too_few_groups")
            repeated_texts.update(reason.text for reason in reasons)
            repeated_texts.difference_update(finding.text for finding in attribute.findings)
        return [(status, text) for status, text in attribute.statements if text not in repeated_texts]

    @property
    def statements(self) -> list[tuple[Verdict, str]]:
        return self._all_statements[
            : MAX_INTERSECTION_STATEMENTS if self.attribute.is_intersection else MAX_STATEMENTS
        ]

    @property
    def omitted_statement_count(self) -> int:
        return len(self._all_statements) - len(self.statements)

    @cached_property
    def rate_columns(self) -> list[RateName]:
        return select_rate_columns(self.attribute)

    @property
    def rate_rows(self) -> list[RateRow]:
        return list(iter_rate_rows(self.attribute))

    @property
    def unmeasured_rates(self) -> dict[str, list[str]]:
        """The names of the rates for which no group has a ratio, by reason."""
        return _group_by_reason((item.reason, name) for name, item in self.attribute.raw.measures.items())

    @property
    def uncompared_groups(self) -> dict[str, list[str]]:
        """The names of the groups that have no ratio on a measured rate, by reason."""
        groups, rate_names = self.attribute.groups, self.attribute.rate_names
        return _group_by_reason(
            (group.rates[name].reason, group.group) for group in groups for name in rate_names
        )

    @cached_property
    def stratified_estimates(self) -> list[Estimate]:
        """The within-job ratios behind the findings, then that of the lowest ratio on the main rate."""
        attribute = self.attribute
        groups = {group.group: group for group in attribute.raw.groups}
        findings = [item for item in attribute.findings if not item.places and not item.withheld]
        findings = [item for item in findings if item.kind not in ("unconfirmed", "small_group")]
        candidates = [
            *iter_stated_estimates(attribute.raw, "within_jobs"),
            *(
                find_stratified_estimate(groups[item.group], item.against, item.rate, item.pooled_ratio)
                for item in findings
            ),
        ]
        if (lowest := attribute.lowest_comparison) and not attribute.is_intersection:
            against = lowest.reference.group
            candidates.append(find_stratified_estimate(lowest.group, against, lowest.rate_name, lowest.ratio))
        estimates: dict[object, Estimate] = {}
        for estimate in filter(None, candidates):
            estimates.setdefault(estimate.key, estimate)
        return list(estimates.values())[
            : MAX_INTERSECTION_COMPARISONS if attribute.is_intersection else MAX_COMPARISONS
        ]

    @cached_property
    def charts(self) -> AttributeCharts:
        return draw_attribute_charts(self.attribute)

    @property
    def samples(self) -> list[Analysis]:
        return [analysis for analysis in (self.attribute.raw, self.attribute.balanced) if analysis]

    @property
    def is_sparse(self) -> bool:
        return any(analysis.is_sparse for analysis in self.samples)

    def list_sample_groups(self, sample: Analysis) -> list[Group]:
        """Return the groups of `sample` that the table of rates shows with their outcomes."""
        names = {group.group for group in self.attribute.unsuppressed_groups}
        return [group for group in sample.groups if group.group in names and not group.withheld]

    @property
    def sample_tables(self) -> list[tuple[tuple[str, ...], bool]]:
        """For each table of the samples: its badges, and whether it has the shares and the selection rate."""
        dataset = self.attribute.dataset
        badges = dataset.badges if dataset.has_badges else ()
        if len(badges) <= MAX_INLINE_BADGES:
            return [(badges, True)]
        return [*((batch, False) for batch in batched(badges, MAX_BADGE_COLUMNS, strict=False)), ((), True)]

    @property
    def is_missed_by_selection_rate(self) -> bool:
        """Whether the verdict is adverse although every selection-rate ratio meets four-fifths."""
        flags = {group.rates["selection"].meets_four_fifths for group in self.attribute.unsuppressed_groups}
        return self.attribute.raw.verdict == "adverse" and flags - {None} == {True}

    @property
    def balanced_agreement(self) -> Literal["agrees", "inconclusive", "disagrees"] | None:
        """How the verdict of the balanced sample compares with that of the raw sample."""
        balancing, balanced = self.attribute.raw.balancing, self.attribute.balanced
        if not (balancing and balanced):
            return None
        if balancing.agrees:
            return "agrees"
        return "inconclusive" if balanced.verdict == "inconclusive" else "disagrees"

    @property
    def has_untested_job_finding(self) -> bool:
        """Whether the balanced sample is inconclusive because it cannot test a finding inside jobs."""
        balanced = self.attribute.balanced
        return balanced is not None and any(reason.code == "job_level" for reason in balanced.reasons)


def _group_by_reason(pairs: Iterable[tuple[str | None, str]]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for reason, name in dict.fromkeys(pairs):
        if reason:
            names.setdefault(reason, []).append(name)
    return names
