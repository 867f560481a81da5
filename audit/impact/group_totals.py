"""Adds up the counts of candidates by group, with the moments that give design effects."""

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.rates import RATE_SPECS
from audit.arrays import FloatArray, IntArray, combine_indices, encode_integers
from audit.stats.clustering import sum_cluster_moments
from audit.stats.contingency import count_pairs


def sum_by_slot(slots: IntArray, slot_count: int, aggregates: Aggregates) -> tuple[IntArray, FloatArray]:
    """Return the totals, indexed by [Count, slot], and the cluster moments, by [moment, rate, slot].

    `slots` has each candidate's slot, which is below `slot_count`.
    """
    if aggregates.cluster_index is None:
        # Most candidates have one of a few distinct columns of counts.
        distinct_counts, column_index = aggregates.distinct_counts
        pairs = count_pairs(column_index, slots, (distinct_counts.shape[1], slot_count))
        counts, key_slots, multiplicities = distinct_counts[:, pairs.first], pairs.second, pairs.counts
    else:
        keys, key_index = encode_integers(combine_indices(aggregates.cluster_index, slots, slot_count))
        counts = np.array([np.bincount(key_index, row, len(keys)) for row in aggregates.by_candidate])
        key_slots, multiplicities = keys % slot_count, np.ones(len(keys), np.int64)
    totals = np.array([np.bincount(key_slots, row * multiplicities, slot_count) for row in counts], np.int64)
    moments = [
        sum_cluster_moments(
            counts[spec.successes], counts[spec.trials], key_slots, slot_count, multiplicities
        )
        for spec in RATE_SPECS.values()
    ]
    return totals, np.stack(moments, axis=1)
