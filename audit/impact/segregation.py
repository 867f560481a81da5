"""Groups that apply to different jobs. An easier job can then offset a penalty in the pooled ratio."""

import numpy as np

from audit.aggregation.rates import Count
from audit.arrays import NumericArray, divide_or_default
from audit.impact.samples import GroupCounts, Sample

MIN_JOB_OVERLAP = 0.8


def find_segregated_pairs(sample: Sample) -> list[tuple[GroupCounts, GroupCounts, float]]:
    """Return each large group whose job overlap with the largest is low, the largest, and that overlap.

    The overlap is the information in a within-job comparison, relative to its expected value if the two
    groups chose jobs alike.
    """
    strata, large_groups = sample.strata, sample.large_groups
    if strata is None or sample.stratum_type != "job" or sample.dataset.pool != "scored" or not large_groups:
        return []

    def count_by_job(group: GroupCounts) -> NumericArray:
        cells = strata.find_cells(sample.all_groups.index(group))
        return np.bincount(strata.stratum_index[cells], strata.counts[Count.POOL][cells], sample.dataset.jobs)

    largest, *groups = sorted(large_groups, key=lambda group: -group.pool_size)
    n2, pairs = count_by_job(largest), []
    for group in groups:
        n1, total = count_by_job(group), group.pool_size + largest.pool_size
        observed = divide_or_default(n1 * n2, n1 + n2, 0).sum()
        expected = (n1 + n2 - 1).clip(0).sum() * group.pool_size * largest.pool_size / (total * (total - 1))
        if observed < MIN_JOB_OVERLAP * expected:
            pairs.append((group, largest, float(observed / expected)))
    return pairs
