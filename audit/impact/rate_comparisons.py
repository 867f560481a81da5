"""The comparison of each rate in `RATE_SPECS` between the groups of a sample."""

import math
from dataclasses import dataclass, replace

from audit.aggregation.rates import RATE_NAMES, RATE_SPECS, RateName, is_pool_fully_shortlisted
from audit.constants import INTERSECTION
from audit.impact.comparisons import ProportionComparison, compare_proportions
from audit.impact.models import RateMetadata
from audit.impact.samples import CORE_ATTRIBUTES, Sample
from audit.record import Message


@dataclass(frozen=True, kw_only=True)
class RateComparison(ProportionComparison):
    """The comparison of one of the rates in `RATE_SPECS`."""

    rate: RateName
    is_measured: bool = True  # False when the rate is undefined or uninformative for the sample
    primary_test_count: int = 0  # the part of `test_count` that is primary


type Comparisons = dict[RateName, RateComparison]


def compare_rates(sample: Sample, raw_comparisons: Comparisons | None = None) -> Comparisons:
    """Compare every rate in `RATE_SPECS`. A rate that duplicates another is tested only once.

    A balanced `sample` has no counts by job, so its within-job ratios are copied from `raw_comparisons`.
    """
    can_duplicate = sample.dataset.pool != "unknown" and sample.dataset.has_badges
    duplicates = {
        rate: original
        for rate, spec in RATE_SPECS.items()
        if can_duplicate and (original := spec.find_duplicate(sample.totals))
    }
    comparisons = {
        rate: _compare_rate(sample, rate, raw_comparisons[rate] if raw_comparisons else None)
        for rate in RATE_NAMES
        if rate not in duplicates
    }
    for rate, original in duplicates.items():
        metadata = comparisons[original].metadata.model_copy(update={"repeats": original})
        comparisons[rate] = replace(
            comparisons[original], test_count=0, primary_test_count=0, metadata=metadata
        )
    return {rate: comparisons[rate] for rate in RATE_NAMES}


def drop_duplicate_rates(comparisons: Comparisons) -> list[RateComparison]:
    return [comparison for comparison in comparisons.values() if comparison.metadata.repeats is None]


def _compare_rate(sample: Sample, rate: RateName, raw_comparison: RateComparison | None) -> RateComparison:
    if reason := _get_unmeasured_reason(sample, rate):
        return RateComparison(RateMetadata(reason=reason), rate=rate, is_measured=False)
    comparison = compare_proportions(
        [group.get_proportion(rate) for group in sample.all_groups],
        sample.get_stratified_counts(rate),
        stratified_source=raw_comparison,
    )
    primary_names = _select_primary_groups(sample) if rate == sample.main_rate and comparison.pairs else set()
    for name in primary_names & comparison.pairs.keys():
        pairs = comparison.pairs[name]
        pairs |= {other: replace(pairs[other], is_primary=True) for other in primary_names & pairs.keys()}
    primary_count = math.comb(
        sum(group.name in primary_names for group in comparison.groups if group.trials), 2
    )
    return RateComparison(**vars(comparison), rate=rate, primary_test_count=primary_count)


def _select_primary_groups(sample: Sample) -> set[str]:
    """Return the large groups of gender, of race, or of another single attribute that has just two."""
    names = {group.name for group in sample.large_groups}
    is_primary = sample.attribute in CORE_ATTRIBUTES or (len(names) == 2 and sample.attribute != INTERSECTION)
    return names if is_primary else set()


def _get_unmeasured_reason(sample: Sample, rate: RateName) -> Message | None:
    if RATE_SPECS[rate].requires_badges and not sample.dataset.has_badges:
        return Message("impact.undefined.no_badges")
    if sample.dataset.pool == "unknown" and RATE_SPECS[rate].requires_pool:
        return Message("impact.undefined.pool_unknown")
    if rate == "shortlist" and is_pool_fully_shortlisted(sample.totals):
        return Message("impact.undefined.fully_shortlisted")
    return None
