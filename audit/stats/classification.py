"""The area under the ROC curve, with DeLong's variance."""

import numpy as np

from audit.arrays import BoolArray, IntArray, NumericArray
from audit.stats.clustering import InfluenceEstimate, compute_clustered_variance
from audit.stats.ranks import compute_midranks


def estimate_auc(scores: NumericArray, is_positive: BoolArray) -> InfluenceEstimate:
    """Return the probability that a positive outscores a negative, counting a tie as half.

    Both classes must be present. The influence values are DeLong's placement residuals.
    """
    placements = compute_midranks(scores)
    for is_in_class in (is_positive, ~is_positive):
        placements[is_in_class] -= compute_midranks(scores[is_in_class])
    positive_count, negative_count = int(is_positive.sum()), int((~is_positive).sum())
    auc = float(placements[is_positive].sum()) / (positive_count * negative_count)
    influence = np.where(
        is_positive,
        (placements / negative_count - auc) / positive_count,
        (1 - placements / positive_count - auc) / negative_count,
    )
    return InfluenceEstimate(auc, influence)


def compute_auc_effective_size(
    auc: InfluenceEstimate, is_positive: BoolArray, cluster_index: IntArray
) -> float:
    """Return the number of Bernoulli trials that have the clustered variance of `auc`.

    The AUC's interval is the Wilson interval on this size. Unlike a Wald interval it stays within 0 to 1,
    and it keeps its width near those bounds, where DeLong's variance vanishes by chance.
    """

    def count_clusters(indices: IntArray) -> int:
        return int(np.count_nonzero(np.bincount(indices)))

    variance = compute_clustered_variance(auc.influence, cluster_index, ddof=1)
    if variance <= 1e-30:
        return min(count_clusters(cluster_index[is_in_class]) for is_in_class in (is_positive, ~is_positive))
    return min(auc.value * (1 - auc.value) / variance, count_clusters(cluster_index))
