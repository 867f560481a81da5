"""The test for a gap between the candidates who are in no group and the others."""

from collections.abc import Iterator

import numpy as np

from audit.aggregation.rates import RATE_SPECS, RateName
from audit.arrays import IntArray
from audit.constants import FOUR_FIFTHS, INTERSECTION, MIN_GROUP_SIZE
from audit.impact.comparisons import combine_design_effects, compare_pair, pool_groups
from audit.impact.cutoff_rates import RANK_ALPHA_FACTOR
from audit.impact.evidence import SampleEvidence
from audit.impact.finding_models import ReasonDetail
from audit.impact.samples import GroupProportion, Sample
from audit.impact.significance import BLOCKING_ALPHA
from audit.stats.stratified import StratifiedRatio, estimate_mantel_haenszel_ratio

# Unknown's rate may be this fraction of the known rate, unless that could hide a large group's gap.
MIN_UNKNOWN_RATIO = 0.9


def find_unknown_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield a rate or rank cutoff on which Unknown differs from the known groups by enough to hide a gap."""
    sample = evidence.sample
    if sample.unknown.candidate_count < MIN_GROUP_SIZE or sample.attribute == INTERSECTION:
        return
    tests = [
        (ReasonDetail(rate=item.rate), sample.unknown.get_proportion(item.rate), item.groups)
        for item in evidence.compared_rates
    ]
    tests += [
        (ReasonDetail(cutoff_kind=item.kind, cutoff=item.value), item.unknown, item.comparison.groups)
        for item in evidence.cutoff_comparisons
        if item.unknown and item.comparison.pairs
    ]
    large_names = {group.name for group in sample.large_groups}
    for detail, unknown, groups in tests:
        large_groups = [group for group in groups if group.name in large_names and group.trials]
        if not (unknown.trials and large_groups):
            continue
        known, within_jobs = pool_groups(groups), None
        if detail.rate and evidence.job_totals is not None:
            design_effect = combine_design_effects(unknown, known)
            within_jobs = _compare_within_jobs(sample, evidence.job_totals, detail.rate, design_effect)
        estimate = within_jobs or compare_pair(unknown, known)
        alpha = 2 * BLOCKING_ALPHA / len(tests) * (1 if detail.rate else RANK_ALPHA_FACTOR)
        if estimate.p_value <= alpha and (
            estimate.ratio < MIN_UNKNOWN_RATIO or _can_hide_gap(unknown, estimate.ratio, large_groups)
        ):
            figures = {"ratio": estimate.ratio, "interval": estimate.interval, "p_value": estimate.p_value}
            yield detail.model_copy(update=figures | {"scope": "within_jobs" if within_jobs else None})
            return


def _compare_within_jobs(
    sample: Sample, job_totals: IntArray, rate: RateName, design_effect: float
) -> StratifiedRatio | None:
    """Return the ratio of Unknown to all known rows, or None if the jobs give no finite one."""
    if (strata := sample.strata) is None:
        return None
    count_indices = RATE_SPECS[rate].count_indices
    y2, n2 = (
        np.bincount(strata.stratum_index, counts, job_totals.shape[1])
        for counts in strata.counts[count_indices]
    )
    y, n = job_totals[count_indices]
    estimate = estimate_mantel_haenszel_ratio(y - y2, n - n2, y2, n2, design_effect)
    return estimate if estimate and np.isfinite(estimate.ratio) else None


def _can_hide_gap(unknown: GroupProportion, ratio: float, large_groups: list[GroupProportion]) -> bool:
    """Whether a ratio between large groups could be below four-fifths if one group caused Unknown's `ratio`.

    A deficit is assigned to each group in turn as rows that all failed. A surplus is assigned to the largest
    group as rows that all succeeded.
    """
    rates = [group.rate for group in large_groups]
    if ratio <= 1:
        failure_count = unknown.trials * (1 - ratio)
        lowest_rate = min(group.successes / (group.trials + failure_count) for group in large_groups)
        return lowest_rate < FOUR_FIFTHS * max(rates)
    largest, expected_rate = max(large_groups, key=lambda group: group.trials), unknown.rate / ratio
    success_count = (unknown.successes - expected_rate * unknown.trials) / (1 - expected_rate)
    return min(rates) < FOUR_FIFTHS * (largest.successes + success_count) / (largest.trials + success_count)
