"""The result models of the adverse impact analysis: an attribute, its groups and their rates."""

from typing import Literal

from audit.aggregation.rates import RateName
from audit.constants import INTERSECTION
from audit.demographics.groups import NOT_HISPANIC
from audit.impact.finding_models import Finding, Reason
from audit.record import Record, Text
from audit.stats.models import ChiSquare

# In order of severity.
Verdict = Literal["pass", "inconclusive", "adverse"]


class StratifiedComparison(Record):
    """A comparison of two groups within jobs: the Mantel-Haenszel ratio and its clustered test."""

    against: str
    ratio: float
    interval: tuple[float, float] | None
    p_value: float
    status: Verdict


class AuditorStatistics(Record):
    """Conventional statistics against the reference group. The tests assume one row per candidate."""

    z: float | None
    fisher_p: float
    """Two-sided."""
    shortfall: float
    """Additional successes the group would have at the reference's rate; 0 if its rate is not lower."""
    shortfall_to_parity: float
    """The same at the pooled rate of the two groups."""
    flip_flop: bool
    """Whether moving one success from the reference to the group would give the group the higher rate."""


class RaceEstimates(Record):
    """The impact ratio estimated from BIFSG probabilities instead of labels."""

    weighted: float | None
    regression: float | None


class MissingGroupBounds(Record):
    """The impact ratio under extreme assignments of the Unknown candidates."""

    if_all_in_group: float
    if_all_in_reference: float
    lowest: float
    highest: float
    """`lowest` and `highest` assign the Unknown successes to one group and the failures to the other."""


class Rate(Record):
    rate: float | None = None
    impact_ratio: float | None = None
    interval: tuple[float, float] | None = None
    """95%, clustered by candidate. The reference has none."""
    meets_four_fifths: bool | None = None
    status: Verdict | None = None
    reason: Text | None = None
    """Why there is no impact ratio."""
    successes: int | None = None
    trials: int | None = None
    expected_successes: float | None = None
    """With several jobs: the successes if every group had each job's own rate."""
    design_effect: float | None = None
    p_value: float | None = None
    """Against the reference; clustered, and not adjusted for the number of tests."""
    within_jobs: StratifiedComparison | None = None
    """Against the same reference."""
    lowest_within_jobs: StratifiedComparison | None = None
    """Against the eligible reference with the lowest ratio, preferring an adverse one."""
    auditor: AuditorStatistics | None = None
    race_estimates: RaceEstimates | None = None
    unknown_doubt: MissingGroupBounds | None = None


class Group(Record):
    group: str
    candidates: int
    pool: int | None
    withheld: bool = False
    """True below the minimum group size: the outcomes are suppressed, and only the size is given."""
    large: bool = False
    """At least 5% of the known pool."""
    inferred: int = 0
    """Candidates whose label was inferred."""
    not_scored: int | None = None
    shortlisted: int | None = None
    badges: dict[str, int] | None = None
    """On the shortlist, worst badge first."""
    badge_shares: dict[str, float] | None = None
    pool_share: float | None = None
    top_k_share: float | None = None
    fairness_ratio: float | None = None
    rates: dict[RateName, Rate]


class UnknownGroup(Record):
    """Candidates with no group: reported, but never compared. Small-cell suppression applies."""

    candidates: int
    pool: int | None
    share: float
    """Of all the rows in the pool."""
    withheld: bool = False
    """True when the outcomes are suppressed because, with other counts, they would expose a few people."""
    not_scored: int | None = None
    shortlisted: int | None = None
    badges: dict[str, int] | None = None
    badge_shares: dict[str, float] | None = None
    rates: dict[RateName, Rate]


class RateMetadata(Record):
    """The properties of one rate that all groups share."""

    reference: str | None = None
    repeats: RateName | None = None
    """The rate that this one duplicates; it is tested and reported once."""
    reason: Text | None = None
    """Why no group has an impact ratio."""


class LabelSourceCounts(Record):
    """Candidate counts by label source. All but the first two are Unknown."""

    self_reported: int
    inferred: int
    declined: int
    conflicting: int
    rare_label: int
    uncertain: int
    missing: int


class Balancing(Record):
    """How the balanced sample was drawn from the raw one."""

    per_group: int | None
    left_out: tuple[str, ...]
    reason: Text | None = None
    """Why no balanced sample was drawn."""
    agrees: bool | None = None


class Analysis(Record):
    attribute: str
    sample: Literal["raw", "balanced"]
    verdict: Verdict
    decides: bool
    """Whether the tenant passes only if this analysis does. The intersection and an optional attribute
    count only when adverse or with a reason of kind `disparity`. A balanced sample never counts."""
    reasons: tuple[Reason, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Most severe first."""
    cleared_groups: tuple[str, ...] = ()
    """The groups for which a ratio under four-fifths is ruled out on the main rate, with no other concern."""
    required_candidates: int | None = None
    """The tenant's total that would give an 80% chance of a pass if the groups' true rates were equal.
    Null when more data would not help, and for a balanced sample."""
    required_months: float | None = None
    """The months of data that hold `required_candidates` at the tenant's rate. Null without dates."""
    cramers_v: float | None
    chi_square: ChiSquare | None
    association_reason: Text | None = None
    """Why there is no chi-square or V."""
    fairness_reason: Text | None = None
    """Why there are no fairness ratios."""
    measures: dict[RateName, RateMetadata]
    groups: tuple[Group, ...]
    unknown: UnknownGroup
    origins: LabelSourceCounts | None = None
    unrecognised_labels: tuple[str, ...] = ()
    withheld_labels: dict[str, int] = {}
    """By group: the candidates counted as Unknown here, so that no subtraction exposes a few people."""
    balancing: Balancing | None = None
    """On the raw analyses of gender and race."""

    @property
    def affects_verdict(self) -> bool:
        """Whether the tenant's verdict is at least as severe as this one."""
        return self.sample == "raw" and (
            self.decides or self.verdict == "adverse" or bool(self.blocking_reasons)
        )

    @property
    def blocking_reasons(self) -> list[Reason]:
        """The reasons that keep the tenant from passing, given that the sample is raw."""
        return [reason for reason in self.reasons if self.decides or reason.kind == "disparity"]

    @property
    def is_hispanic_origin(self) -> bool:
        """Whether the attribute is race, but the data gives only who is Hispanic and who is not."""
        return self.attribute == "race" and any(group.group == NOT_HISPANIC for group in self.groups)

    @property
    def is_sparse(self) -> bool:
        """Whether the table fails Cochran's rule: an expected count below 1, or over 20% of them below 5."""
        table = [list(group.badges.values()) for group in self.groups if group.badges]
        row_totals, column_totals = list(map(sum, table)), list(map(sum, zip(*table, strict=True)))
        expected_counts = [
            row_total * column_total / sum(row_totals)
            for row_total in row_totals
            for column_total in column_totals
            if row_total and column_total
        ]
        small_cell_count = sum(count < 5 for count in expected_counts)
        return self.chi_square is not None and (
            min(expected_counts) < 1 or 5 * small_cell_count > len(expected_counts)
        )

    @property
    def reported_findings(self) -> list[Finding]:
        """The findings that the report states in text. The workbook lists all findings."""
        tenant_wide_adverse_groups = {
            finding.group for finding in self.findings if finding.kind == "adverse" and not finding.places
        }

        def is_reported(finding: Finding) -> bool:
            if finding.kind not in ("unconfirmed", "small_group"):
                return True
            if finding.places:
                return finding.group not in tenant_wide_adverse_groups
            # Among many small intersection groups, some are below four-fifths by chance.
            return self.attribute != INTERSECTION or finding.is_interval_below_one

        return list(filter(is_reported, self.findings))


class Significance(Record):
    tests: int
    """Pooled and within-job tests, which share `alpha` by Bonferroni's rule."""
    alpha: float
    primary_tests: int = 0
    """Those of `tests` that compare large groups on the main rate. They share `primary_alpha` of `alpha`."""
    primary_alpha: float = 0
    job_tests: int
    """Tests in single jobs, categories and months: one Benjamini-Hochberg family."""
    job_false_discovery_rate: float


class StratumTable(Record):
    """One row per unsuppressed group in each stratum, stored as columns of equal length.

    There is one for the overall rate, and one for any other rate that is adverse in a job.
    """

    attribute: str
    scope: Literal["jobs", "job_categories", "months"]
    rate: RateName
    place: list[str]
    group: list[str]
    trials: list[int]
    successes: list[int | None]
    """Null in an adverse row whose figures are suppressed for privacy."""
    impact_ratio: list[float | None]
    """Relative to the highest eligible rate in the same stratum."""
    adverse: list[bool]
    withheld: int = 0
    """The number of rows suppressed for privacy. Only the adverse ones are listed."""
