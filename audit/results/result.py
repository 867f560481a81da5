"""The top-level result model of one tenant's audit."""

from typing import Any, Literal

from audit.aggregation.models import DatasetSummary, Jobs
from audit.constants import RESULT_FORMAT
from audit.impact.finding_models import Finding
from audit.impact.models import Analysis, Significance, StratumTable, Verdict
from audit.ingest.models import Provenance, RowReconciliation
from audit.record import Record, Text
from audit.results.change_models import Change
from audit.studies.attribution.models import GapAttribution
from audit.studies.cutoffs.models import Cutoffs
from audit.studies.funnel.models import Funnel
from audit.studies.ll144.models import LL144Summary
from audit.studies.outcomes.models import Outcomes
from audit.studies.probe.models import ProbeCitation


class Result(Record):
    format: Literal[1, 2] = RESULT_FORMAT
    tenant: str
    name: str
    period: str
    organisation: str | None = None
    model: str | None = None
    verdict: Verdict
    headline: Text
    scope: DatasetSummary
    analyses: tuple[Analysis, ...]
    significance: Significance
    ledger: RowReconciliation
    ll144: LL144Summary | None = None
    attribution: tuple[GapAttribution, ...] | None = None
    cutoffs: Cutoffs | None = None
    outcomes: Outcomes | None = None
    funnel: Funnel | None = None
    change: Change | None = None
    probe: ProbeCitation | None = None
    provenance: Provenance
    jobs: Jobs
    strata: tuple[StratumTable, ...]

    @property
    def findings(self) -> list[Finding]:
        """The reported findings of the raw analyses, most severe first."""
        raw_analyses = (analysis for analysis in self.analyses if analysis.sample == "raw")
        findings = (finding for analysis in raw_analyses for finding in analysis.reported_findings)
        return sorted(findings, key=Finding.gravity)

    def analysis(self, attribute: str, sample: str = "raw") -> Analysis | None:
        """Return the analysis of `attribute` on the "raw" or "balanced" `sample`, if there is one."""
        for analysis in self.analyses:
            if (analysis.attribute, analysis.sample) == (attribute, sample):
                return analysis
        return None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
