"""The comparisons that an attribute's tables show. Each ratio in a sentence is also in one of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from audit.aggregation.rates import RateName
from audit.constants import FOUR_FIFTHS
from audit.impact.finding_models import Finding, Reason
from audit.impact.models import Analysis, Group, Rate, Verdict

# By convention, a z statistic beyond this many standard deviations is significant.
CONVENTIONAL_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A ratio of `group` to `against`, with the status that its mark shows."""

    group: str
    against: str
    rate_name: RateName
    ratio: float
    interval: tuple[float, float] | None
    status: Verdict
    pooled_ratio: float | None = None  # set if `ratio` is within jobs

    @property
    def key(self) -> tuple[str, str, RateName]:
        return self.group, self.against, self.rate_name

    @classmethod
    def from_finding(cls, finding: Finding) -> Self:
        key = finding.group, finding.against, finding.rate
        pooled_ratio = finding.pooled_ratio if finding.scope == "within_jobs" else None
        return cls(*key, finding.ratio, finding.interval, get_finding_status(finding), pooled_ratio)


@dataclass(frozen=True)
class RateComparisonView:
    """One group's rate compared with that of the reference group."""

    rate_name: RateName
    group: Group
    reference: Group
    ratio: float
    status: Verdict

    @property
    def rate(self) -> Rate:
        return self.group.rates[self.rate_name]

    @property
    def reference_rate(self) -> Rate:
        return self.reference.rates[self.rate_name]

    @property
    def can_cross_four_fifths(self) -> bool:
        """Whether assigning all Unknown rows to either group moves the ratio across 0.8."""
        bounds = self.rate.unknown_doubt
        ratios = (self.ratio, bounds.if_all_in_group, bounds.if_all_in_reference) if bounds else ()
        return len({ratio < FOUR_FIFTHS for ratio in ratios}) > 1

    @property
    def z_caveat(self) -> str | None:
        """Why there is no adverse finding although z is significant: "small_gap" or "unconfirmed"."""
        z = self.rate.auditor.z if self.rate.auditor else None
        if z is None or z > -CONVENTIONAL_Z or self.rate.status == "adverse":
            return None
        return "unconfirmed" if self.ratio < FOUR_FIFTHS else "small_gap"


def get_finding_status(finding: Finding) -> Verdict:
    """Return the status that a table gives the ratio of `finding`."""
    if finding.kind == "adverse":
        return "adverse"
    is_ruled_out = finding.interval is not None and finding.interval[0] >= FOUR_FIFTHS
    return "pass" if is_ruled_out else "inconclusive"


def iter_stated_estimates(analysis: Analysis, scope: str) -> Iterator[Estimate]:
    """Yield each ratio across jobs in a finding or reason of `analysis`. `scope` is a `FindingScope`."""
    for finding in analysis.reported_findings:
        if finding.scope == scope and not finding.withheld:
            yield Estimate.from_finding(finding)
    for reason in analysis.reasons:
        if estimate := _get_reason_estimate(reason, scope):
            yield estimate


def _get_reason_estimate(reason: Reason, scope: str) -> Estimate | None:
    detail = reason.detail
    if reason.code not in ("wide_interval", "significant_gap") or detail is None:
        return None
    if (detail.scope or "pooled") != scope or not (detail.group and detail.against and detail.rate):
        return None
    key = detail.group, detail.against, detail.rate
    return None if detail.ratio is None else Estimate(*key, detail.ratio, detail.interval, "inconclusive")


def find_stratified_estimate(
    group: Group, against: str, rate_name: RateName, pooled_ratio: float | None
) -> Estimate | None:
    """Return the within-job ratio of `group` to `against`, if the result has it."""
    rate = group.rates[rate_name]
    for stratified in (rate.within_jobs, rate.lowest_within_jobs):
        if stratified and stratified.against == against:
            values = stratified.ratio, stratified.interval, stratified.status
            return Estimate(group.group, against, rate_name, *values, pooled_ratio)
    return None
