"""The result models of the probe. `Probe` is the schema of `probe.json`."""

import datetime
from typing import Any, Literal

from audit.config.report import ReportSettings
from audit.impact.models import Verdict
from audit.record import Record, Text
from audit.rendering.standalone import StandaloneReport
from audit.stats.models import Interval
lazy from audit.studies.probe.document import render_probe


class GroupPair(Record):
    attribute: str
    group: str
    reference: str


class ProbeEffect(GroupPair):
    effect_size: float | None
    """Group minus reference, in within-job standard deviations. Negative is worse for the group, also with
    `lower_is_better`. None if fewer than two résumés have the scores."""
    interval: Interval | None
    """The 95% confidence interval, clustered on names and on résumés."""
    p_value: float | None
    """With Holm's correction."""
    status: Verdict


class LocalEffect(ProbeEffect):
    scope: Literal["all", "job", "top_quarter"]
    """The résumés used. With "all", `reference` is not the attribute's reference group."""
    job: str | None = None


class SelectionEffect(GroupPair):
    cutoff: str
    """The badge whose threshold is applied, or "top_k"."""
    rate: float
    reference_rate: float
    impact_ratio: float | None
    """`rate` over `reference_rate`: what the name alone would cause."""
    flip_rate: float
    """How often a résumé crosses the cutoff, either way, when the group replaces the reference."""
    same_group_flip_rate: float
    """How often it does so between two names of the same gender and race."""
    p_value: float
    """Of the difference in rates, with Holm's correction."""


class NoiseFloor(Record):
    """What a swap between names of the same gender and race does, in the units of `effect_size`."""

    mean_absolute_change: float
    effect_size: float
    """One half of the White male names minus the other half. Its true value is 0."""
    interval: Interval


class MissingScores(Record):
    attribute: str
    group: str
    variant_count: int
    missing_count: int


class ProbeProvenance(Record):
    version: str
    created: datetime.date
    resumes: str
    """The file name without its directory, or "synthetic", "SQL query" or "data frame"."""
    resumes_sha256: str
    """Of the texts and jobs that were used, without the real names."""
    settings: dict[str, Any]


class Probe(StandaloneReport):
    report_name = "probe"

    format: Literal[1] = 1
    tenant: str
    name: str
    period: str
    scorer: Text
    verdict: Verdict
    headline: Text
    reasons: tuple[Text, ...]
    """What prevents a pass, apart from `effects` and `local_effects`."""
    notes: tuple[Text, ...]
    margin: float
    effects: tuple[ProbeEffect, ...]
    local_effects: tuple[LocalEffect, ...]
    """The adverse effects that no entry of `effects` shows, largest first."""
    selection_effects: tuple[SelectionEffect, ...]
    noise_floor: NoiseFloor | None
    missing_scores: tuple[MissingScores, ...]
    standard_deviation: float | None
    """The unit of `effect_size`, in score units. A job whose spread clearly differs has its own."""
    resume_count: int
    nameless_resume_count: int
    job_count: int
    variant_count: int
    synthetic: bool
    """Whether the résumés are the built-in synthetic ones."""
    provenance: ProbeProvenance

    def render_page(self, branding: ReportSettings) -> str:
        return render_probe(self, branding)

    def __repr__(self) -> str:
        return f"<Probe ({self.verdict}): {self.headline}>"

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {text}" for text in (*self.reasons, *self.notes))])


class ProbeCitation(Record):
    """The probe of the same tenant and period, as a report cites it."""

    verdict: Verdict
    headline: str
    scorer: str
    synthetic: bool
    created: datetime.date
    sha256: str
    """Of probe.json."""
