"""The result models of the attribution study."""

from typing import Literal

from audit.aggregation.rates import RateName
from audit.record import Record

SurrogateKind = Literal["linear", "boosted_trees"]
Conclusion = Literal[
    "partial_pool",
    "poor_fit",
    "protected_feature",
    "explained",
    "partly_explained",
    "unexplained",
    "inconclusive",
    "no_gap",
]
FeatureWarning = Literal["constant", "identifier", "score_copy", "near_score", "rare_levels", "collinear"]

# With these conclusions, the decomposition must not be interpreted.
UNRELIABLE_CONCLUSIONS = ("partial_pool", "poor_fit")


class FeatureContribution(Record):
    feature: str
    contribution: float
    interval: tuple[float, float]
    """95%, clustered by candidate."""
    proxy_strength: float
    """The multiple correlation of the feature with the group, within jobs: 0 is none, and 1 determines it."""
    warning: FeatureWarning | None = None
    """With `constant`, `identifier` or `score_copy`, the surrogate does not read the feature."""


class MatchedImpactRatio(Record):
    """The impact ratio of the scored applications, before and after matching on the features."""

    rate: RateName
    within_jobs: float | None
    ratio: float | None
    """Among applications to the same job whose features predict the same score."""
    interval: tuple[float, float] | None


class GapAttribution(Record):
    """One group's mean score minus the reference's, within jobs, and its parts, which sum to it."""

    attribute: str
    group: str
    reference: str
    gap: float
    unexplained: float
    r_squared: float
    """The share of the score's variance, net of jobs and groups, that the features predict for held-out
    candidates."""
    contributions: tuple[FeatureContribution, ...]
    """Largest absolute value first."""
    gap_interval: tuple[float, float]
    unexplained_interval: tuple[float, float]
    pooled_gap: float
    """The gap over all jobs together. It differs from `gap` by the job mix."""
    equal_features: MatchedImpactRatio
    conclusion: Conclusion
    surrogate: SurrogateKind
    unit: Literal["score", "normal_score"]
    """`normal_score`: the input has ranks, converted within each job to standard normal quantiles."""
    lower_is_better: bool
    score_standard_deviation: float
    """Within jobs."""
    sampled_share: float
    """The share of the scored applications on which the parts are estimated. `gap` uses all of them."""
    adverse: bool
    """Whether the audit has an adverse finding for the group."""


type Attribution = tuple[GapAttribution, ...]
