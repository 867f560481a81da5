"""Runs the adverse impact analysis on the registered tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from audit.aggregation.dataset import PreparedDataset
from audit.arrays import IntArray
from audit.config.settings import Settings
from audit.impact.analyses import AdverseImpactResult, analyze_adverse_impact
from audit.impact.descriptions import describe_headline
from audit.impact.models import Analysis, Balancing, StratumTable
from audit.impact.verdicts import compute_tenant_verdict
from audit.ingest.models import RowCountEntry
from audit.privacy.findings import restore_verdict, suppress_unknown_outcomes
from audit.privacy.labels import ProtectedLabels
from audit.privacy.registry import NO_SET
from audit.record import Message


def analyze_protected_impact(
    dataset: PreparedDataset, labels: ProtectedLabels, settings: Settings
) -> AdverseImpactResult:
    """Return the figures of the registered candidates, with verdicts at least as severe as those of all.

    `build_stratum_tables` selects the `strata` after the studies, since they have the lowest priority.
    """
    aggregates, demographics = labels.aggregates, labels.demographics
    impact = full_impact = analyze_adverse_impact(dataset.aggregates, dataset.demographics, settings)
    if (
        labels.omitted_counts
        or demographics.race_probabilities is not dataset.demographics.race_probabilities
    ):
        impact = analyze_adverse_impact(aggregates, demographics, settings)

    analyses = []
    balanced = {analysis.attribute: analysis for analysis in impact.analyses if analysis.sample != "raw"}
    raw, full = (
        [item for item in result.analyses if item.sample == "raw"] for result in (impact, full_impact)
    )
    for analysis, full_analysis in zip(raw, full, strict=True):
        attribute = analysis.attribute
        analysis = restore_verdict(analysis, full_analysis, aggregates.dataset)
        analysis = analysis.model_copy(update={"withheld_labels": labels.omitted_counts.get(attribute, {})})
        if demographics.attributes[attribute].is_unknown_withheld:
            analysis = suppress_unknown_outcomes(analysis, aggregates.dataset)
        analyses += _register_balanced_sample(analysis, balanced.get(attribute), impact.drawn_counts, labels)
    verdict = compute_tenant_verdict(analyses)
    headline = describe_headline(verdict, analyses, aggregates.dataset)
    return replace(impact, verdict=verdict, headline=headline, analyses=tuple(analyses))


def _register_balanced_sample(
    raw: Analysis, balanced: Analysis | None, drawn_counts: dict[str, IntArray], labels: ProtectedLabels
) -> list[Analysis]:
    """Return the analyses of one attribute to publish."""
    if balanced is None or raw.balancing is None:
        return [raw]
    assignment, population = labels.demographics.attributes[raw.attribute], labels.registry.population
    is_drawn = population.select_candidates(drawn_counts[raw.attribute])
    set_index = (population.expand_values(assignment.group_index) - NO_SET) * is_drawn + NO_SET
    if labels.registry.register_if_safe(set_index):
        balancing = raw.balancing.model_copy(update={"agrees": balanced.verdict == raw.verdict})
        return [raw.model_copy(update={"balancing": balancing}), balanced]
    reason = Message("privacy.reason.balanced_sample")
    balancing = Balancing(per_group=None, left_out=raw.balancing.left_out, reason=reason)
    return [raw.model_copy(update={"balancing": balancing})]


def iter_privacy_notes(
    analyses: Sequence[Analysis], strata: Sequence[StratumTable]
) -> Iterator[RowCountEntry]:
    """Yield the ledger notes that count what was withheld."""
    for analysis in analyses:
        if count := sum(analysis.withheld_labels.values()):
            label = Message("privacy.note.withheld_labels", attribute=analysis.attribute)
            yield RowCountEntry(key="withheld_labels", label=label, count=count)
    if count := sum(table.withheld for table in strata):
        yield RowCountEntry(key="withheld_cells", label=Message("privacy.note.withheld_cells"), count=count)
