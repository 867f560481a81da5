"""Selects the pairs of groups to compare, and the rate of each pair's impact ratio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_SPECS, RateName, get_stratum_rate
from audit.arrays import BoolArray
from audit.constants import INTERSECTION
from audit.demographics.tables import Demographics
from audit.impact.models import Analysis
from audit.studies.attribution.applications import Applications, count_clusters

# Each group needs this many sampled candidates in the jobs that also have the other group.
MIN_CANDIDATES = 30


@dataclass(frozen=True)
class Comparison:
    attribute: str
    group: str
    reference: str
    is_member: BoolArray  # by candidate
    is_compared: BoolArray  # by candidate: in the group or the reference
    candidate_count: int  # of the smaller group
    rate: RateName
    is_adverse: bool


def select_comparisons(
    analyses: Sequence[Analysis], demographics: Demographics, sample: Applications, dataset: DatasetSummary
) -> list[Comparison]:
    """The intersection is included only if no single attribute is adverse and it is."""
    raw_analyses = [analysis for analysis in analyses if analysis.sample == "raw"]
    adverse_attributes = [analysis.attribute for analysis in raw_analyses if analysis.verdict == "adverse"]
    return [
        comparison
        for analysis in raw_analyses
        if analysis.attribute != INTERSECTION or adverse_attributes == [INTERSECTION]
        for comparison in _iter_comparisons(analysis, demographics, sample, get_stratum_rate(dataset))
    ]


def _iter_comparisons(
    analysis: Analysis, demographics: Demographics, sample: Applications, main_rate: RateName
) -> Iterator[Comparison]:
    """Compare each large or adversely affected group with the large group that has the highest rate."""
    assignment = demographics.attributes[analysis.attribute]
    findings = [finding for finding in analysis.findings if finding.kind == "adverse"]
    groups = [group for group in analysis.groups if not group.withheld]
    large_groups = [group for group in groups if group.large]
    if not large_groups:
        return
    reference = max(large_groups, key=lambda group: group.rates[main_rate].rate or 0)
    is_reference = assignment.group_index == assignment.groups.index(reference.group)
    for group in groups:
        adverse_rates = [finding.rate for finding in findings if finding.group == group.group]
        if group is reference or not (group.large or adverse_rates):
            continue
        is_member = assignment.group_index == assignment.groups.index(group.group)
        candidate_count = _count_comparable_candidates(sample, is_member, is_reference)
        if candidate_count >= MIN_CANDIDATES:
            yield Comparison(
                attribute=analysis.attribute,
                group=group.group,
                reference=reference.group,
                is_member=is_member,
                is_compared=is_member | is_reference,
                candidate_count=candidate_count,
                rate=next((rate for rate in adverse_rates if RATE_SPECS[rate].requires_pool), main_rate),
                is_adverse=bool(adverse_rates),
            )


def _count_comparable_candidates(sample: Applications, is_member: BoolArray, is_reference: BoolArray) -> int:
    """Return the size of the smaller group, counting only the jobs that have both."""
    row_masks = [mask[sample.candidate_index] for mask in (is_member, is_reference)]
    shared_jobs = np.intersect1d(sample.job_index[row_masks[0]], sample.job_index[row_masks[1]])
    is_in_shared_job = np.isin(sample.job_index, shared_jobs)
    return min(count_clusters(sample.cluster_index[mask & is_in_shared_job]) for mask in row_masks)
