"""Detects self-reported answers whose presence depends on the outcome, as when only hires are asked.

Inference labels a different share of each group. Mixed with such answers, it would raise the rate of the
groups that it labels least, which can both create and hide a gap.
"""

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.rates import RATE_SPECS, get_stratum_rate
from audit.arrays import sum_weights_by_index
from audit.demographics.tables import Demographics, GroupAssignment, LabelSource
from audit.stats.proportions import compute_pooled_z

# Between successes and failures: the difference in the self-reported share, and its z statistic.
MIN_SHARE_DIFFERENCE = 0.15
MIN_Z = 3.0
# One group is not enough, because a model may be biased against that group's members who did not answer.
TESTED_GROUP_COUNT = 2


def find_outcome_dependent_answers(aggregates: Aggregates, demographics: Demographics) -> frozenset[str]:
    """Return the attributes in which answers must not be mixed with inferred labels."""
    return frozenset(
        attribute
        for attribute in demographics.self_reported.keys() & demographics.attributes.keys()
        if _depends_on_outcome(demographics.attributes[attribute], aggregates)
    )


def _depends_on_outcome(assignment: GroupAssignment, aggregates: Aggregates) -> bool:
    is_reported = assignment.source == LabelSource.SELF_REPORTED.value
    is_inferred = assignment.source == LabelSource.INFERRED.value
    if not (is_reported.any() and is_inferred.any()):
        return False
    slots, slot_count = assignment.group_index + 1, len(assignment.groups) + 1
    counts = aggregates.by_candidate[RATE_SPECS[get_stratum_rate(aggregates.dataset)].count_indices]
    # Indexed by [reported or inferred, successes or trials, group].
    totals = np.array(
        [
            [np.bincount(slots[mask], row[mask], slot_count)[1:] for row in counts]
            for mask in (is_reported, is_inferred)
        ]
    )
    sizes = sum_weights_by_index(slots, assignment.weights, slot_count)[1:]
    sizes = sizes * totals[:, 1].all(axis=0)
    tested_index = np.argsort(-sizes, kind="stable")[:TESTED_GROUP_COUNT]
    if np.count_nonzero(sizes) < TESTED_GROUP_COUNT:
        return False
    # Scaled to one trial for each candidate, because a candidate's rows are not independent.
    totals = totals[..., tested_index] * sizes[tested_index] / totals[:, 1, tested_index].sum(axis=0)
    successes, failures = totals[:, 0], totals[:, 1] - totals[:, 0]
    y1, n1, y2, n2 = successes[0], successes.sum(axis=0), failures[0], failures.sum(axis=0)
    z = compute_pooled_z(y1, n1, y2, n2)
    is_large = np.abs(y1 * n2 - y2 * n1) >= MIN_SHARE_DIFFERENCE * n1 * n2
    return bool(is_large.all() and ((z >= MIN_Z).all() or (z <= -MIN_Z).all()))
