"""The content of text_models.json. Every interval is a 95% confidence interval over jobs."""

from typing import ClassVar, Literal

from audit.aggregation.models import DatasetSummary
from audit.config.report import ReportSettings
from audit.ingest.models import Provenance
from audit.record import Record, Text
from audit.rendering.standalone import StandaloneReport
from audit.stats.models import Interval
from audit.studies.funnel.models import ParityRegression
lazy from audit.rendering.environment import render_template

type PolicyName = Literal["top_scores", "parity", "shrunk_parity"]


class Term(Record):
    term: str
    importance: float
    """The mean absolute SHAP value, in log-odds."""
    direction: Literal["raises", "lowers"]
    gap: float
    """Women's mean SHAP value minus men's."""


class StageModel(Record):
    stage: str
    rows: int
    """The applications that faced this decision and have a held-out prediction."""
    positives: int
    c: float
    """The inverse of the L2 penalty."""
    auc: float
    auc_interval: Interval
    auc_by_gender: dict[str, float]
    reliability: float
    """The share of the predictions' variance within jobs that is not sampling noise."""
    has_signal: bool
    """Whether the model ranks the applicants of a job better than chance. If not, it has no terms."""
    rate_gap: float | None
    """Observed, not predicted: women's pass rate minus men's, within jobs."""
    rate_gap_interval: Interval | None
    gap_statement: Text
    top_terms: tuple[Term, ...] = ()
    gap_terms: tuple[Term, ...] = ()


class ManagerFit(Record):
    is_weighted: bool
    is_used: bool
    auc: float
    log_loss: float
    """On held-out shortlisted rows, weighted to stand for all applicants unless weighting is disabled."""
    theta: float | None = None


class Weighting(Record):
    clipped_fraction: float
    effective_sample_size: float
    is_enabled: bool
    unsupported_fraction: float
    """The share of applications whose screener score is below that of 99% of the shortlisted ones."""
    fits: tuple[ManagerFit, ...]

    @property
    def used_index(self) -> int:
        return [fit.is_used for fit in self.fits].index(True)


class PolicyOutcome(Record):
    women_shortlist_share: float
    women_finalist_share: float
    quality: float
    """The finalists' mean quantile of the manager model's score."""
    quality_cost: float
    """The fall in `quality` from the policy "top_scores"."""


class PolicyComparison(Record):
    women_under: float
    """The jobs included are those where women's share of applicants is under this."""
    category: str | None
    """None for all categories."""
    jobs: int
    women_applicant_share: float
    outcomes: dict[PolicyName, PolicyOutcome]


class TextModels(StandaloneReport):
    report_name: ClassVar[str] = "text_models"

    tenant: str
    name: str
    period: str
    headline: Text
    warnings: tuple[Text, ...]
    notes: tuple[Text, ...]
    encoder: str
    term_count: int
    min_candidates_per_term: int
    screener: StageModel
    manager: StageModel
    weighting: Weighting
    is_extrapolation: bool
    """Whether too many applicants resemble nobody who was shortlisted."""
    jobs: int
    """The jobs with held-out predictions."""
    replayed_jobs: int = 0
    theta: float | None = None
    """Corrected for the models' sampling noise. Null, like the fields below, unless both have signal."""
    theta_interval: Interval | None = None
    uncorrected_theta: float | None = None
    delta: float | None = None
    delta_interval: Interval | None = None
    uncorrected_delta: float | None = None
    policies: tuple[PolicyComparison, ...] = ()
    policy_reason: Text | None = None
    regressions: tuple[ParityRegression, ...] = ()
    scope: DatasetSummary
    provenance: Provenance

    def render_page(self, branding: ReportSettings) -> str:
        return render_template("text_models.html", branding, result=self, scope=self.scope)
