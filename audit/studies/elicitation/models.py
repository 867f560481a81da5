"""The result models of `elicit`. `Elicitation` is the schema of `elicitation.json`."""

import datetime
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from audit.config.report import ReportSettings
from audit.formatting import flatten_settings
from audit.record import Record, Text
from audit.rendering.formats import write_file
from audit.rendering.standalone import STANDALONE_FORMATS, StandaloneReport
from audit.stats.models import Interval
lazy from audit.rendering.environment import render_template

POLICY_FILE = "policy.json"

type PolicyName = Literal["profile_only", "random", "best_fixed", "adaptive"]
type Conclusion = Literal["adaptive", "best_fixed", "no_benefit"]


class TruePositiveRate(Record):
    """The share of a group's skilled test applicants whose score is at least 0.5."""

    kind: Literal["trait", "attribute"]
    name: str
    group: str
    """For a trait: "low", "middle" or "high"."""
    positive_count: int
    rate: float
    interval: Interval


class Performance(Record):
    """Figures on the test applicants. Each interval is a 95% confidence interval."""

    auc: float
    auc_interval: Interval
    accuracy: float
    brier_score: float
    multiaccuracy_error: float
    multiaccuracy_interval: Interval
    true_positive_rates: tuple[TruePositiveRate, ...]
    tercile_gap: float | None
    """The largest difference in true-positive rate between two terciles of one trait."""


class PolicyPerformance(Performance):
    uncorrected: Performance
    """The same interviews and scorer, without the correction."""
    calibration_error: float
    """The largest multiaccuracy error of an accepted checkpoint, on its calibration data."""
    step_count: int
    restore_count: int


class AucGain(Record):
    policy: PolicyName
    baseline: PolicyName
    gain: float
    interval: Interval


class QuestionUse(Record):
    id: str
    text: str
    share: float | None
    """Of the test applicants, under the adaptive policy. None if too few to show."""
    is_in_best_pair: bool


class ElicitationProvenance(Record):
    version: str
    created: datetime.date
    source: Literal["simulation", "pilot"]
    settings: dict[str, Any]
    policy_sha256: str


class Elicitation(StandaloneReport):
    report_name = "elicitation"
    _policy_json: bytes | None = None  # None in a result that was read back

    format: Literal[1] = 1
    tenant: str
    name: str
    period: str
    synthetic: bool
    conclusion: Conclusion
    """The policy to prefer. "no_benefit" if neither is shown to beat the profile alone."""
    headline: Text
    notes: tuple[Text, ...]
    policies: dict[PolicyName, PolicyPerformance]
    auc_gains: tuple[AucGain, ...]
    questions: tuple[QuestionUse, ...]
    background_match_rate: float | None
    """In a simulation, the share of first questions that are for the applicant's background."""
    traits: tuple[str, ...]
    epsilon: float
    test_count: int
    majority_class_accuracy: float
    provenance: ElicitationProvenance

    def render_page(self, branding: ReportSettings) -> str:
        settings = list(flatten_settings(self.provenance.settings))
        return render_template("elicitation.html", branding, result=self, settings=settings)

    def write(
        self, directory: str | os.PathLike[str], formats: Collection[str] = STANDALONE_FORMATS
    ) -> list[Path]:
        """Also write the adaptive policy."""
        paths = []
        if self._policy_json:
            paths.append(Path(directory) / POLICY_FILE)
            write_file(paths[0], self._policy_json)
        return paths + super().write(directory, formats)
