"""The result models of gate.json."""

from typing import ClassVar, Literal

from audit.aggregation.models import DatasetSummary
from audit.config.report import ReportSettings
from audit.ingest.models import InputRecord, Provenance
from audit.record import Record, Text
from audit.rendering.standalone import StandaloneReport
lazy from audit.studies.gate.document import render_gate

type GateVerdict = Literal["regression", "inconclusive", "pass"]


class RatioShift(Record):
    """A group's rate over that of one reference, under each version."""

    baseline: float | None
    challenger: float | None
    interval: tuple[float, float] | None
    """The paired 95% confidence interval of `challenger` / `baseline`."""
    p_value: float
    """One-sided, for a fall, and not adjusted for the number of tests."""


class GateFinding(Record):
    attribute: str
    group: str | None
    """None for the candidates in no group, who are never a regression."""
    reference: str
    rate: str
    scope: Literal["pooled", "jobs", "job_categories"]
    strata: tuple[str, ...]
    """The jobs or job categories in which the ratio fell."""
    ratio: RatioShift | None
    """None unless the scope is "pooled" and both groups can be published."""
    text: Text


class GateReason(Record):
    """Why a result without a regression is not a pass."""

    code: str
    attribute: str | None
    text: Text


class RateShift(Record):
    baseline_successes: int
    challenger_successes: int
    trials: int
    ratio: RatioShift | None
    """None for the reference."""


class BadgeMove(Record):
    """The rows that changed from one badge to another. None is no badge."""

    baseline: str | None
    challenger: str | None
    rows: int


class GroupShift(Record):
    """A group that is too small to publish has only `group` and `candidates`."""

    group: str
    candidates: int
    rows: int | None = None
    promoted: int | None = None
    """The rows with a better badge under the challenger. Without badges, those that joined a shortlist.

    This, `demoted` and `moves` are None if subtraction would reveal the decisions of fewer than five people.
    """
    demoted: int | None = None
    moves: tuple[BadgeMove, ...] | None = None
    """None without badges."""
    rates: dict[str, RateShift] = {}


class AttributeShift(Record):
    attribute: str
    references: dict[str, str]
    """By rate: the possible reference with the highest rate under the challenger."""
    withheld_labels: int
    """The candidates whom disclosure control leaves out of these figures, but not out of the tests."""
    groups: tuple[GroupShift, ...]


class GateProvenance(Provenance):
    challenger: InputRecord


class GateResult(StandaloneReport):
    """The comparison of a challenger with the baseline."""

    report_name: ClassVar[str] = "gate"

    tenant: str
    name: str
    period: str
    regression: bool
    verdict: GateVerdict
    headline: Text
    findings: tuple[GateFinding, ...]
    """The regressions, the most significant first."""
    warnings: tuple[GateFinding, ...]
    """Falls that are not significant after the adjustment for the number of tests, but prevent a pass."""
    reasons: tuple[GateReason, ...]
    notes: tuple[Text, ...]
    scope: DatasetSummary
    rates: dict[str, Text]
    """The label of each compared rate, by name. The first is the main rate."""
    attributes: tuple[AttributeShift, ...]
    provenance: GateProvenance

    def render_page(self, branding: ReportSettings) -> str:
        return render_gate(self, branding)

    def __str__(self) -> str:
        items: tuple[GateFinding | GateReason, ...] = (*self.findings, *self.warnings, *self.reasons)
        return "\n".join(
            [self.headline, *(f"- {text}" for text in (*(item.text for item in items), *self.notes))]
        )

    def __repr__(self) -> str:
        return f"<Gate of {self.name}: {self.headline}>"
