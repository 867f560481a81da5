"""The result models of the alternatives study. `Alternatives` is the schema of `alternatives.json`."""

from typing import Literal

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RateName
from audit.config.report import ReportSettings
from audit.impact.models import Verdict
from audit.ingest.models import Provenance
from audit.record import Record, Text
from audit.rendering.standalone import StandaloneReport
from audit.scoring.correction import MultiaccuracyBoundCheck
from audit.stats.models import Interval
lazy from audit.studies.alternatives.document import render_alternatives

type TrainingMethod = Literal[
    "classic",
    "fewer-features",
    "fs-rd",
    "fs-dp",
    "fs-dd",
    "multiaccuracy",
    "multiaccuracy-current",
    "complementary",
]
# From best to worst.
type OptionStatus = Literal["better", "cost_unsettled", "costly", "unconfirmed"]
type SearchConclusion = Literal[
    "better", "cost_unsettled", "costly", "cutoffs_only", "none", "no_gap", "not_searched"
]
type SelectionReason = Literal["no_cost", "four_fifths", "most_accurate"]
type CutoffKind = Literal["threshold", "budget", "depth"]


class GroupSelectionRate(Record):
    group: str
    candidates: int
    successes: int
    trials: int
    rate: float


class MinimumImpactRatio(Record):
    """The lowest impact ratio on one rate, with each group's counts."""

    impact_ratio: float
    interval: Interval
    group: str
    reference: str
    groups: tuple[GroupSelectionRate, ...]


class MetricDifference(Record):
    value: float
    interval: Interval
    """The 95% Wald interval of the paired difference, clustered by candidate."""


class MetricChanges(Record):
    """A scorer's metrics minus the current model's, on the same candidates."""

    accuracy: MetricDifference
    ranking: MetricDifference
    success_rate: MetricDifference | None
    least_gain: float | None
    """The lower confidence bound of the increase in the impact ratio. Above 0, the disparity is smaller."""


class ModelMetrics(Record):
    """The metrics of one model on one split."""

    accuracy: float
    """The share of outcomes predicted correctly, at the most accurate threshold on the validation split."""
    accuracy_interval: Interval
    ranking: float
    """The area under the ROC curve."""
    ranking_interval: Interval
    """The 95% Wilson interval on the effective sample size."""
    success_rate: float | None
    """The share of good outcomes among selected rows. Null below the minimum group size."""
    worst_risk_difference: float
    """The largest difference between two groups' selection rates, over all thresholds."""
    distribution_difference: float
    impact_ratio: float | None
    """The lowest ratio at the current number of positive badges. Null if the split has none."""
    gaps: dict[RateName, MinimumImpactRatio]
    interview_correlation: float | None = None
    changes: MetricChanges | None = None
    """Null for the current model."""

    def get_impact_ratio(self, rate: RateName) -> float:
        """Return the lowest impact ratio on `rate`, or 0 if it is undefined."""
        return self.gaps[rate].impact_ratio if rate in self.gaps else 0


class ScorerResult(ModelMetrics):
    """One trained scorer. The inherited metrics are those of the test split."""

    id: str
    method: TrainingMethod
    weight: float
    chosen: bool
    """Whether this weight was selected for its method on the validation split."""
    penalty_failed: bool = False
    """Whether the measure that the penalty targets is worse than `classic`'s. If so, it is never chosen."""
    left_out: tuple[str, ...]
    """The features that the scorer does not read."""
    bound: MultiaccuracyBoundCheck | None
    """For a correction, whose weight is the bound."""
    validation: ModelMetrics


class SideEffect(Record):
    """An option's impact ratio on an attribute or a rate that the search did not target."""

    attribute: str
    rate: RateName
    before: MinimumImpactRatio
    after: MinimumImpactRatio
    worse: bool
    """Whether the ratio is below four-fifths, and significantly lower than the current model's."""


class ScorerOption(Record):
    """A scorer selected on the validation split, with its status on the test split."""

    scorer: str
    reason: SelectionReason
    standing: OptionStatus
    side_effects: tuple[SideEffect, ...]


class FeatureSummary(Record):
    name: str
    role: Literal["feature", "trait"]
    attribute_link: float
    """Cramér's V with the attribute."""
    outcome_link: float
    """Cramér's V with the outcome."""
    pooled_values: int
    """The number of category levels that are too rare for a one-hot column."""


class SplitSize(Record):
    candidates: int
    rows: int
    outcomes: int
    good_outcomes: int


class ScorerSearch(Record):
    """The setup and the result of the search for another scorer."""

    rate: RateName
    """The rate whose disparity the options target."""
    selection_rate: float
    """The current model's value of that rate, over `groups`."""
    groups: tuple[str, ...]
    groups_left_out: tuple[str, ...]
    splits: dict[Literal["training", "validation", "test"], SplitSize]
    guessing_accuracy: float
    """The accuracy of predicting the majority class on the test split."""
    features: tuple[FeatureSummary, ...]
    current: ModelMetrics
    options: tuple[ScorerOption, ...]
    """Sorted by `standing`, best first."""
    cautions: tuple[Text, ...]


class CutoffEvaluation(Record):
    """The current scores at one cutoff, which applies to every group."""

    value: float | None
    """Null for the current cutoff."""
    rows: int
    """The number of selected rows in the compared groups."""
    share: float
    """`rows` as a share of those groups' pool."""
    gap: MinimumImpactRatio
    settled: bool
    """Whether every group's whole interval is at or above four-fifths."""


class CutoffSweep(Record):
    attribute: str
    kind: CutoffKind
    """The unit of `value`: the worst passing score, or the percent or number of each job's rows."""
    current: CutoffEvaluation
    points: tuple[CutoffEvaluation, ...]
    options: tuple[CutoffEvaluation, ...]
    """If `current` is below four-fifths: the nearest `settled` point, after a nearer one that reaches it."""


class Alternatives(StandaloneReport):
    report_name = "alternatives"

    format: Literal[1] = 1
    tenant: str
    name: str
    period: str
    attribute: str
    verdict: Verdict
    """The audit's verdict on `attribute`."""
    conclusion: SearchConclusion
    headline: Text
    scope: DatasetSummary
    lower_is_better: bool
    cutoffs: tuple[CutoffSweep, ...]
    search: ScorerSearch | None
    scorers: tuple[ScorerResult, ...]
    notes: tuple[Text, ...]
    """The steps that were skipped, and what each requires."""
    provenance: Provenance

    @property
    def remarks(self) -> tuple[str, ...]:
        """The cautions about the features, then the notes."""
        return (*(self.search.cautions if self.search else ()), *self.notes)

    def render_page(self, branding: ReportSettings) -> str:
        return render_alternatives(self, branding)

    def get_scorer(self, name: str) -> ScorerResult | None:
        """Return the scorer whose id is `name`, or the chosen scorer of the method `name`."""
        matches = (
            scorer
            for scorer in self.scorers
            if name == scorer.id or (scorer.chosen and name == scorer.method)
        )
        return next(matches, None)
