"""Computes a tenant's analyses and verdict from its aggregates."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.memory import release_freed_memory
from audit.aggregation.rates import Count
from audit.arrays import IntArray, sum_weights
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.tables import Demographics, GroupAssignment, LabelSource
from audit.impact.candidate_rates import compare_scored_shares, compare_superseded_rows
from audit.impact.category_months import build_category_month_strata
from audit.impact.conditions import can_more_data_help, find_reasons
from audit.impact.cutoff_rates import compare_cutoffs
from audit.impact.descriptions import describe_finding, describe_headline
from audit.impact.evidence import SampleEvidence
from audit.impact.finding_models import Finding
from audit.impact.findings import find_tenant_wide_disparities
from audit.impact.groups import GroupResultBuilder
from audit.impact.missing_rows import find_omission_signs
from audit.impact.models import Analysis, LabelSourceCounts, Significance, Verdict
from audit.impact.rate_comparisons import RateComparison, compare_rates, drop_duplicate_rates
from audit.impact.sample_size import estimate_required_candidates, estimate_required_months
from audit.impact.samples import CORE_ATTRIBUTES, Sample, build_raw_sample, draw_balanced_sample
from audit.impact.sensitivity import estimate_race_rates
from audit.impact.significance import SignificanceCriterion, build_significance_criterion
from audit.impact.strata import StratumRatios, analyze_strata
from audit.impact.stratum_cells import build_stratum_cells
from audit.impact.verdicts import compute_attribute_verdict, compute_tenant_verdict, find_cleared_groups
from audit.prefetch import map_over_arrays
from audit.record import Message
from audit.stats.association import compute_association


@dataclass(frozen=True)
class AdverseImpactResult:
    verdict: Verdict
    headline: Message
    analyses: tuple[Analysis, ...]
    significance: Significance
    strata: tuple[StratumRatios, ...]
    drawn_counts: dict[str, IntArray]  # `Sample.drawn_counts` of each balanced sample, by attribute


def analyze_adverse_impact(
    aggregates: Aggregates, demographics: Demographics, settings: Settings
) -> AdverseImpactResult:
    """Analyze every attribute. The sentences in the result are unresolved `Message` objects."""
    element_count = len(aggregates.distinct_counts[1])  # computed here, so that no thread repeats it
    evidence_list = map_over_arrays(
        lambda name: _collect_evidence(name, aggregates, demographics), demographics.attributes, element_count
    )
    stratum_results = analyze_strata(
        [cells for evidence in evidence_list for cells in evidence.stratum_cells]
    )
    criterion, significance = build_significance_criterion(
        [evidence.comparisons for evidence in evidence_list],
        aggregates.dataset.jobs > 1,
        stratum_results.test_count,
    )
    deciding_attributes = select_deciding_attributes(
        [evidence.sample for evidence in evidence_list], demographics.optional_attributes
    )

    release_freed_memory(aggregates.by_candidate.nbytes)
    drawn_counts: dict[str, IntArray] = {}

    def analyze_attribute(evidence: SampleEvidence) -> list[Analysis]:
        attribute = evidence.sample.attribute
        findings = [finding for finding in stratum_results.findings if finding.attribute == attribute]
        raw_analysis = analyze_sample(
            replace(evidence, findings=findings), criterion, attribute in deciding_attributes
        )
        assignment = demographics.attributes[attribute]
        raw_analysis = raw_analysis.model_copy(
            update={
                "origins": _count_label_sources(assignment),
                "unrecognised_labels": assignment.unrecognized,
            }
        )
        if attribute not in CORE_ATTRIBUTES:
            return [raw_analysis]
        balanced_sample, balancing = draw_balanced_sample(
            evidence.sample, assignment, aggregates, settings.min_balanced, settings.seed
        )
        if balanced_sample is None:
            return [raw_analysis.model_copy(update={"balancing": balancing})]
        drawn_counts[attribute] = balanced_sample.drawn_counts
        balanced_analysis = analyze_balanced_sample(balanced_sample, evidence, raw_analysis, criterion)
        balancing = balancing.model_copy(update={"agrees": balanced_analysis.verdict == raw_analysis.verdict})
        return [raw_analysis.model_copy(update={"balancing": balancing}), balanced_analysis]

    analyses = list(chain.from_iterable(map_over_arrays(analyze_attribute, evidence_list, element_count)))
    verdict = compute_tenant_verdict(analyses)
    headline = describe_headline(verdict, analyses, aggregates.dataset)
    return AdverseImpactResult(
        verdict, headline, tuple(analyses), significance, tuple(stratum_results.tables), drawn_counts
    )


def _collect_evidence(attribute: str, aggregates: Aggregates, demographics: Demographics) -> SampleEvidence:
    assignment, race_rates = demographics.attributes[attribute], None
    sample = build_raw_sample(attribute, assignment, aggregates)
    comparisons = compare_rates(sample)
    if attribute == "race" and demographics.race_probabilities:
        race_rates = estimate_race_rates(sample, assignment, demographics.race_probabilities, aggregates)
    return SampleEvidence(
        sample,
        comparisons,
        aggregates.is_pool_incomplete,
        find_omission_signs(attribute, aggregates),
        week_cells=build_stratum_cells(sample, [aggregates.weeks] if aggregates.weeks else [], comparisons),
        category_month_cells=build_stratum_cells(
            sample, build_category_month_strata(attribute, aggregates), comparisons
        ),
        stratum_cells=build_stratum_cells(sample, aggregates.stratifications, comparisons),
        cutoff_comparisons=compare_cutoffs(sample, assignment, aggregates),
        job_totals=aggregates.job_totals,
        superseded_comparisons=compare_superseded_rows(assignment, aggregates),
        subgroup_comparisons=_compare_subgroups(attribute, aggregates, demographics),
        scored_share_comparison=compare_scored_shares(attribute, aggregates),
        has_outcome_dependent_answers=attribute in demographics.outcome_dependent_attributes,
        race_rates=race_rates,
    )


def _compare_subgroups(
    attribute: str, aggregates: Aggregates, demographics: Demographics
) -> list[RateComparison]:
    if (assignment := demographics.subgroups.get(attribute)) is None:
        return []
    sample = replace(build_raw_sample(attribute, assignment, aggregates), strata=None)
    return sorted(drop_duplicate_rates(compare_rates(sample)), key=lambda item: item.rate != sample.main_rate)


def select_deciding_attributes(
    samples: list[Sample], optional_attributes: frozenset[str] = frozenset()
) -> set[str]:
    """Return the attributes that must pass for the tenant to pass.

    Gender and race must, even if their column is unusable. An optional attribute must only if no other does.
    """
    attributes = {
        sample.attribute
        for sample in samples
        if sample.attribute in CORE_ATTRIBUTES
        or (sample.attribute != INTERSECTION and len(sample.groups) > 1)
    }
    return attributes - optional_attributes or attributes or {sample.attribute for sample in samples}


def analyze_balanced_sample(
    sample: Sample, raw_evidence: SampleEvidence, raw_analysis: Analysis, criterion: SignificanceCriterion
) -> Analysis:
    evidence = SampleEvidence(
        sample,
        compare_rates(sample, raw_evidence.comparisons),
        raw_evidence.is_pool_incomplete,
        raw_evidence.omission_signs,
        raw_sample=raw_evidence.sample,
        raw_findings=raw_analysis.findings,
    )
    return analyze_sample(evidence, criterion, is_deciding=False)


def analyze_sample(evidence: SampleEvidence, criterion: SignificanceCriterion, is_deciding: bool) -> Analysis:
    """Return the findings, verdict and group results. `evidence.findings` are those in single strata."""
    sample, comparisons = evidence.sample, evidence.comparisons
    findings = [*find_tenant_wide_disparities(sample, comparisons, criterion), *evidence.findings]
    findings = [
        describe_finding(finding, sample.dataset, sample.stratum_type)
        for finding in sorted(findings, key=Finding.gravity)
    ]
    evidence = replace(evidence, findings=findings)
    reasons = find_reasons(evidence)
    verdict = compute_attribute_verdict(findings, reasons)
    required_candidates = None
    if sample.kind == "raw" and verdict != "adverse" and can_more_data_help(reasons):
        required_candidates = estimate_required_candidates(evidence)

    badge_counts = np.array([group.counts[Count.FIRST_BADGE :] for group in sample.groups], np.int64)
    association = compute_association(badge_counts.reshape(-1, len(sample.dataset.badges)))
    chi_square, cramers_v = association or (None, None)
    builder = GroupResultBuilder(sample, comparisons, criterion, evidence.race_rates)
    return Analysis(
        attribute=sample.attribute,
        sample=sample.kind,
        verdict=verdict,
        decides=is_deciding,
        reasons=() if verdict == "adverse" else tuple(reasons),
        findings=tuple(findings),
        cleared_groups=find_cleared_groups(evidence, reasons),
        required_candidates=required_candidates,
        required_months=estimate_required_months(required_candidates, sample.dataset),
        cramers_v=cramers_v,
        chi_square=chi_square,
        association_reason=None if chi_square else Message("impact.undefined.association"),
        fairness_reason=builder.fairness_reason,
        measures={rate: comparison.metadata for rate, comparison in comparisons.items()},
        groups=builder.build_groups(),
        unknown=builder.build_unknown_group(),
    )


def _count_label_sources(assignment: GroupAssignment) -> LabelSourceCounts:
    return LabelSourceCounts(
        **{
            source.name.lower(): sum_weights(assignment.source == source.value, assignment.weights)
            for source in LabelSource
        }
    )
