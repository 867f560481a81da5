"""The inputs of the pass conditions for one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from audit.aggregation.rates import RateName
from audit.arrays import IntArray
from audit.impact.comparisons import ProportionComparison
from audit.impact.cutoff_rates import CutoffComparison
from audit.impact.finding_models import Finding
from audit.impact.missing_rows import NO_OMISSION_SIGNS, OmissionSigns
from audit.impact.rate_comparisons import Comparisons, RateComparison, drop_duplicate_rates
from audit.impact.samples import Sample
from audit.impact.sensitivity import RaceRates
from audit.impact.stratum_cells import StratumCells


@dataclass(frozen=True)
class SampleEvidence:
    sample: Sample
    comparisons: Comparisons
    is_pool_incomplete: bool = False
    omission_signs: OmissionSigns = NO_OMISSION_SIGNS
    findings: Sequence[Finding] = ()
    stratum_cells: Sequence[StratumCells] = ()
    week_cells: Sequence[StratumCells] = ()
    category_month_cells: Sequence[StratumCells] = ()
    cutoff_comparisons: Sequence[CutoffComparison] = ()
    job_totals: IntArray | None = None  # as in `Aggregates`
    superseded_comparisons: Mapping[RateName, ProportionComparison] = field(default_factory=dict)
    subgroup_comparisons: Sequence[RateComparison] = ()
    scored_share_comparison: ProportionComparison | None = None
    has_outcome_dependent_answers: bool = False
    race_rates: RaceRates | None = None  # set when race was inferred
    # For a balanced sample: the raw sample that it was drawn from, and that sample's findings.
    raw_sample: Sample | None = None
    raw_findings: Sequence[Finding] = ()

    @property
    def compared_rates(self) -> list[RateComparison]:
        """The distinct rates that have a reference group."""
        return [item for item in drop_duplicate_rates(self.comparisons) if item.metadata.reference]
