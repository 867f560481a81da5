"""Analyses of the counts summed over tenants, with each tenant as a stratum."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from audit.aggregation.counts import Strata
from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_NAMES, RATE_SPECS, Count, RateName
from audit.constants import DEMOGRAPHIC_ATTRIBUTES
from audit.demographics.groups import API, ASIAN, PACIFIC_ISLANDER
from audit.impact.analyses import analyze_balanced_sample, analyze_sample, select_deciding_attributes
from audit.impact.evidence import SampleEvidence
from audit.impact.models import Analysis, Group, UnknownGroup
from audit.impact.rate_comparisons import compare_rates
from audit.impact.samples import GroupCounts, Sample, SampleKind
from audit.impact.significance import build_significance_criterion
from audit.results.portfolio_models import TenantSummary


def sum_datasets(tenants: Sequence[TenantSummary]) -> DatasetSummary:
    """Return the summed sizes and the most common `top_k`. `tenants` must share badges and pool type."""
    sizes = {
        key: sum(getattr(tenant.scope, key) for tenant in tenants)
        for key in ("rows", "candidates", "jobs", "linked_ids")
    }
    top_k = Counter(tenant.scope.top_k for tenant in tenants).most_common(1)[0][0]
    return tenants[0].scope.model_copy(
        update=sizes | {"top_k": top_k, "first_scored": None, "last_scored": None}
    )


def analyze_totals(tenants: Sequence[TenantSummary], dataset: DatasetSummary) -> list[Analysis]:
    """Return the raw and balanced analyses of each demographic attribute, given the summed `dataset`."""
    raw_samples = [
        sample
        for attribute in DEMOGRAPHIC_ATTRIBUTES
        if (sample := _build_total_sample(tenants, attribute, "raw", dataset))
    ]
    evidence_list = [SampleEvidence(sample, compare_rates(sample)) for sample in raw_samples]
    criterion, _ = build_significance_criterion(
        [evidence.comparisons for evidence in evidence_list], has_multiple_jobs=True, stratum_test_count=0
    )
    deciding_attributes, analyses = select_deciding_attributes(raw_samples), []
    for evidence in evidence_list:
        attribute = evidence.sample.attribute
        analyses.append(raw_analysis := analyze_sample(evidence, criterion, attribute in deciding_attributes))
        if balanced_sample := _build_total_sample(tenants, attribute, "balanced", dataset):
            analyses.append(analyze_balanced_sample(balanced_sample, evidence, raw_analysis, criterion))
    return analyses


def count_withheld_candidates(tenants: Sequence[TenantSummary], attribute: str) -> Counter[str]:
    """Count, by group of `attribute`, the candidates that disclosure control keeps out of the totals."""
    counts = Counter[str]()
    for analysis in _select_analyses(tenants, attribute, "raw"):
        counts.update({group.group: group.candidates for group in analysis.groups if group.withheld})
        counts.update(analysis.withheld_labels)
    return +counts


def _build_total_sample(
    tenants: Sequence[TenantSummary], attribute: str, kind: SampleKind, dataset: DatasetSummary
) -> Sample | None:
    """Return None if no tenant has an unsuppressed group for this `attribute` and sample `kind`."""
    analyses = _select_analyses(tenants, attribute, kind)
    groups_by_name = _collect_groups(analyses)
    if not groups_by_name:
        return None

    counts = np.zeros((Count.FIRST_BADGE, len(analyses), len(groups_by_name)), np.int64)
    adjusted_trials = {rate: np.zeros(counts.shape[1:]) for rate in RATE_NAMES}
    for group_index, entries in enumerate(groups_by_name.values()):
        for tenant_index, group in entries:
            counts[:, tenant_index, group_index] += _extract_counts(group).counts[: Count.FIRST_BADGE]
            for rate, trials in adjusted_trials.items():
                trials[tenant_index, group_index] += _adjust_trials(analyses[tenant_index], group, rate)
    tenant_indices, group_indices = cells = np.nonzero(counts[Count.POOL])
    unknown_groups = [analysis.unknown for analysis in analyses if analysis.unknown.badges]
    return Sample(
        attribute=attribute,
        kind=kind,
        dataset=dataset,
        all_groups=tuple(
            _sum_groups(name, [group for _, group in entries], dataset)
            for name, entries in groups_by_name.items()
        ),
        unknown=_sum_groups("Unknown", unknown_groups, dataset),
        strata=Strata(tenant_indices, group_indices, counts[:, *cells]) if kind == "raw" else None,
        stratum_type="tenant",
        adjusted_trials={rate: trials[cells] for rate, trials in adjusted_trials.items()},
        withheld_count=count_withheld_candidates(tenants, attribute).total() if kind == "raw" else 0,
    )


def _select_analyses(tenants: Sequence[TenantSummary], attribute: str, kind: SampleKind) -> list[Analysis]:
    return [
        analysis
        for tenant in tenants
        for analysis in tenant.analyses
        if (analysis.attribute, analysis.sample) == (attribute, kind)
    ]


def _collect_groups(analyses: Sequence[Analysis]) -> dict[str, list[tuple[int, Group]]]:
    """Return (index in `analyses`, group) for each unsuppressed group, by name.

    If any tenant uses the combined Asian or Pacific Islander group, its two parts are merged in all tenants.
    """
    has_combined_group = any(
        group.group.startswith(API) for analysis in analyses for group in analysis.groups
    )
    groups_by_name = defaultdict(list)
    for tenant_index, analysis in enumerate(analyses):
        for group in analysis.groups:
            if not group.withheld:
                name = (
                    group.group.replace(ASIAN, API).replace(PACIFIC_ISLANDER, API)
                    if has_combined_group
                    else group.group
                )
                groups_by_name[name].append((tenant_index, group))
    return groups_by_name


def _adjust_trials(analysis: Analysis, group: Group, rate: RateName) -> int:
    """Return the trials that give the group's expected successes at the tenant's rate.

    This indirect standardization removes the part of a disparity that is due to the job mix.
    """
    group_rate = group.rates[rate]
    if group_rate.expected_successes is None:
        return group_rate.trials or 0
    tenant_successes = sum(other.rates[rate].successes or 0 for other in analysis.groups)
    tenant_trials = sum(other.rates[rate].trials or 0 for other in analysis.groups)
    return max(
        round(group_rate.expected_successes / (tenant_successes / tenant_trials)), group_rate.successes or 0
    )


def _extract_counts(group: Group | UnknownGroup) -> GroupCounts:
    """Recover the counts of an unsuppressed `group` from its result model."""
    assert group.badges is not None
    counts = [0] * Count.FIRST_BADGE + list(group.badges.values())
    for rate, spec in RATE_SPECS.items():
        counts[spec.successes] = group.rates[rate].successes or 0
    counts[Count.SHORTLISTED] = group.shortlisted or 0
    counts[Count.NOT_SCORED] = group.not_scored or 0
    counts[Count.POOL] = group.pool or group.shortlisted or 0
    design_effects = {rate: group.rates[rate].design_effect or 1.0 for rate in RATE_NAMES}
    name, inferred_count = (group.group, group.inferred) if isinstance(group, Group) else ("Unknown", 0)
    return GroupCounts(name, group.candidates, inferred_count, counts, design_effects)


def _sum_groups(name: str, groups: Sequence[Group | UnknownGroup], dataset: DatasetSummary) -> GroupCounts:
    """Return the summed counts of `groups`. Design effects are averaged, weighted by trials."""
    terms = [_extract_counts(group) for group in groups]
    counts = [
        sum(term.counts[index] for term in terms) for index in range(Count.FIRST_BADGE + len(dataset.badges))
    ]
    design_effects = {}
    for rate, spec in RATE_SPECS.items():
        weighted_sum = sum(term.design_effects[rate] * term.get_trials(rate) for term in terms)
        design_effects[rate] = max(weighted_sum / max(counts[spec.trials], 1), 1)
    return GroupCounts(
        name=name,
        candidate_count=sum(term.candidate_count for term in terms),
        inferred_count=sum(term.inferred_count for term in terms),
        counts=counts,
        design_effects=design_effects,
    )
