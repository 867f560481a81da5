"""The result models that explain a verdict: findings, and the reasons why an attribute did not pass."""

from typing import Literal, get_args

from audit.aggregation.rates import RateName
from audit.constants import INTERSECTION
from audit.record import Record, Text

# The order of these two is significant: `Finding.gravity` sorts by it.
FindingKind = Literal["adverse", "job_mix", "unconfirmed", "small_group", "small_gap"]
FindingScope = Literal["pooled", "within_jobs", "jobs", "job_categories", "months", "weeks"]

CutoffKind = Literal["top_rows", "top_percent", "badge"]
ReasonKind = Literal["data", "disparity", "precision"]
EstimationMethod = Literal["weighted", "regression"]
ReasonCode = Literal[
    "too_few_groups",
    "too_few_large_groups",
    "selective_answers",
    "mostly_unknown",
    "withheld_groups",
    "pool_unknown",
    "pool_incomplete",
    "filtered_groups",
    "filtered_outcomes",
    "score_floor",
    "row_limit",
    "no_contrast",
    "job_mix",
    "under_four_fifths",
    "wide_interval",
    "few_shared_jobs",
    "race_estimate",
    "job_level",
    "stratum_gap",
    "week_gap",
    "category_month_gap",
    "subgroup_gap",
    "significant_gap",
    "small_groups_gap",
    "uneven_strata",
    "cutoff_gap",
    "superseded_gap",
    "unscored_gap",
    "unknown_gap",
    "borderline",
]


class Finding(Record):
    kind: FindingKind
    """`job_mix`: a significant pooled disparity that the within-job test does not confirm.
    `unconfirmed`: below 0.8 but not adverse, for a large group or in a single stratum.
    `small_group`: the same for a smaller group. `small_gap`: significant, but at or above 0.8."""
    scope: FindingScope
    attribute: str
    group: str
    against: str
    rate: RateName
    ratio: float
    interval: tuple[float, float] | None = None
    group_rate: float | None = None
    against_rate: float | None = None
    pooled_ratio: float | None = None
    within_jobs_ratio: float | None = None
    hidden_by_pooling: bool = False
    p_value: float | None = None
    """For equal rates: two-sided, clustered, and not adjusted for the number of tests."""
    adjusted_p_value: float | None = None
    """Adjusted for all of the tenant's tests: at most 0.05 for an adverse finding."""
    places: tuple[str, ...] = ()
    """The jobs, categories or months, most significant first. The statistics are those of the first."""
    withheld: bool = False
    """True when the figures are suppressed for privacy. `ratio` is then only a coarse upper bound."""
    text: Text = ""

    @property
    def is_interval_below_one(self) -> bool:
        return self.interval is not None and self.interval[1] < 1

    def gravity(self) -> tuple[int, bool, int, float]:
        """Return a severity sort key: adverse first, the intersection last, and wider scopes first.

        Ties are ordered by the interval's upper bound, so a precise estimate precedes an imprecise lower one.
        """
        kind_index, scope_index = (
            get_args(FindingKind).index(self.kind),
            get_args(FindingScope).index(self.scope),
        )
        upper_bound = self.interval[1] if self.interval else self.ratio
        return kind_index, self.attribute == INTERSECTION, scope_index, upper_bound


class ReasonDetail(Record):
    """The figures behind a reason. Each code uses only some of the fields."""

    group: str | None = None
    against: str | None = None
    rate: RateName | None = None
    scope: FindingScope | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    share: float | None = None
    """The known share of the pool for `mostly_unknown`, the common rate for `no_contrast`, and the job
    overlap for `few_shared_jobs`."""
    method: EstimationMethod | None = None
    cutoff_kind: CutoffKind | None = None
    cutoff: int | None = None
    """Rows in each job, percent of each job, or an index into `scope.badges`."""
    places: tuple[str, ...] = ()
    """The jobs for `row_limit`, the Monday of each week for `week_gap`, and the job categories for
    `category_month_gap`."""
    subgroup: str | None = None
    """For `subgroup_gap`: the part of a reported group that is behind."""


class Reason(Record):
    """A pass condition that was not met."""

    code: ReasonCode
    text: Text
    kind: ReasonKind | None = None
    """`data`: the table cannot support a pass. `disparity`: there is significant evidence of a gap.
    `precision`: the sample is too small. Null, like `detail`, in a result of version 0.1.0."""
    detail: ReasonDetail | None = None
