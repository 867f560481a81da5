"""Classifies the pooled and within-job disparities of a sample as findings."""

import math

from audit.impact.comparisons import PairComparison
from audit.impact.finding_models import Finding, FindingKind
from audit.impact.rate_comparisons import Comparisons, RateComparison, drop_duplicate_rates
from audit.impact.samples import GroupProportion, Sample
from audit.impact.significance import (
    SignificanceCriterion,
    adjust_p_value,
    is_below_four_fifths,
    is_significant_within_strata,
)

# With fewer successes in total, most ratios are below four-fifths by chance, so a low ratio on a rate other
# than the main one counts only if its p-value is at most SPARSE_RATE_ALPHA.
MIN_SUCCESS_COUNT = 30
SPARSE_RATE_ALPHA = 0.25


def has_enough_successes(comparison: RateComparison) -> bool:
    return sum(group.successes for group in comparison.groups) >= MIN_SUCCESS_COUNT


def find_tenant_wide_disparities(
    sample: Sample, comparisons: Comparisons, criterion: SignificanceCriterion
) -> list[Finding]:
    """Return the most severe finding, if any, for each group and rate. The findings have no `text`."""
    large_names = {group.name for group in sample.large_groups}
    return [
        finding
        for comparison in drop_duplicate_rates(comparisons)
        for group in comparison.groups
        if (finding := _classify_disparity(sample, comparison, group, criterion, large_names))
    ]


def _classify_disparity(
    sample: Sample,
    comparison: RateComparison,
    group: GroupProportion,
    criterion: SignificanceCriterion,
    large_names: set[str],
) -> Finding | None:
    pairs = sorted(comparison.get_pairs(group), key=lambda pair: pair.exact_ratio)
    # Only the raw sample reports within-job disparities. The balanced one uses them to confirm pooled ones.
    within_job_pairs = [
        pair for pair in pairs if sample.kind == "raw" and is_below_four_fifths(pair.within_strata)
    ]
    within_job_pairs.sort(key=lambda pair: pair.within_strata.ratio if pair.within_strata else 1)

    def build_finding(pair: PairComparison, kind: FindingKind, is_within_jobs: bool = False) -> Finding:
        within_strata = pair.within_strata
        estimate = within_strata if is_within_jobs and within_strata else pair
        # With several jobs, the within-job test is the one that alpha is spent on for a primary pair.
        p_value = max(estimate.p_value, within_strata.p_value if within_strata and pair.is_primary else 0)
        return Finding(
            kind=kind,
            scope="within_jobs" if is_within_jobs else "pooled",
            attribute=sample.attribute,
            group=group.name,
            against=pair.reference.name,
            rate=comparison.rate,
            ratio=estimate.ratio,
            interval=estimate.interval,
            group_rate=group.rate,
            against_rate=pair.reference.rate,
            pooled_ratio=pair.ratio,
            within_jobs_ratio=within_strata.ratio
            if within_strata and not math.isinf(within_strata.ratio)
            else None,
            p_value=estimate.p_value,
            adjusted_p_value=adjust_p_value(p_value, criterion.get_alpha(pair)),
            hidden_by_pooling=is_within_jobs and not pair.is_below_four_fifths,
        )

    for pair in pairs:
        if criterion.is_adverse_pooled(pair):
            return build_finding(pair, "adverse")
    for pair in within_job_pairs:
        if criterion.is_adverse_within(pair):
            return build_finding(pair, "adverse", is_within_jobs=True)
    for pair in pairs:
        if criterion.is_significant_disparity(pair) and not is_significant_within_strata(pair.within_strata):
            return build_finding(pair, "job_mix")

    is_sparse = comparison.rate != sample.main_rate and not has_enough_successes(comparison)
    max_p_value = SPARSE_RATE_ALPHA if is_sparse else 1
    low_pairs = [pair for pair in pairs if pair.is_below_four_fifths and pair.p_value <= max_p_value]
    if group.name in large_names:
        for pair in low_pairs:
            if pair.reference.name in large_names:
                return build_finding(pair, "unconfirmed")
        for pair in within_job_pairs:
            if pair.reference.name in large_names and is_significant_within_strata(
                pair.within_strata, max_p_value
            ):
                return build_finding(pair, "unconfirmed", is_within_jobs=True)
    elif low_pairs:
        return build_finding(low_pairs[0], "small_group")
    for pair in pairs:
        if pair.ratio < 1 and pair.p_value <= criterion.get_alpha(pair):
            return build_finding(pair, "small_gap")
    return None
