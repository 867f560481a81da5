"""Comparisons of rates that are outside `RATE_SPECS`, from counts by candidate."""

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.rates import RateName
from audit.arrays import IntArray, sum_weights_by_index
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment
from audit.impact.comparisons import ProportionComparison, compare_proportions
from audit.impact.samples import REFERENCE_PERCENT, GroupProportion, filter_by_pool_share
from audit.stats.clustering import compute_design_effects, sum_cluster_moments


def compare_candidate_counts(
    successes: IntArray, trials: IntArray, assignment: GroupAssignment, cluster_index: IntArray | None = None
) -> ProportionComparison:
    """Compare the groups that have REFERENCE_PERCENT of the trials. The arrays are by candidate."""
    slots, slot_count = assignment.group_index.astype(np.intp) + 1, len(assignment.groups) + 1
    sizes = sum_weights_by_index(slots * (trials > 0), assignment.weights, slot_count)[1:]
    if cluster_index is not None:
        cluster_slots = np.zeros(cluster_index.max() + 1, np.intp)
        cluster_slots[cluster_index] = slots
        successes, trials = (sum_weights_by_index(cluster_index, counts) for counts in (successes, trials))
        slots = cluster_slots
    moments = sum_cluster_moments(successes, trials, slots, slot_count)[:, 1:]
    # Weighted candidates are independent people: without moments, their design effect is 1.
    effects = compute_design_effects(*moments * ((sizes >= MIN_GROUP_SIZE) & (assignment.weights is None)))
    groups = [
        GroupProportion(name, int(y), int(n), float(effect), int(n), int(size))
        for name, y, n, effect, size in zip(assignment.groups, *moments[:2], effects, sizes, strict=True)
    ]
    return compare_proportions(filter_by_pool_share(groups, REFERENCE_PERCENT))


def compare_superseded_rows(
    assignment: GroupAssignment, aggregates: Aggregates
) -> dict[RateName, ProportionComparison]:
    """Compare the rates in the rows that a later row replaced."""
    return {
        rate: compare_candidate_counts(successes, trials, assignment, aggregates.cluster_index)
        for rate, (successes, trials) in aggregates.superseded_counts.items()
    }


def compare_scored_shares(attribute: str, aggregates: Aggregates) -> ProportionComparison | None:
    """Compare the share of the candidates table that has a score row."""
    listed = aggregates.listed_candidates
    if listed is None or attribute not in listed.attributes:
        return None
    successes = listed.has_score_row.astype(np.int32)
    return compare_candidate_counts(successes, np.ones_like(successes), listed.attributes[attribute])
