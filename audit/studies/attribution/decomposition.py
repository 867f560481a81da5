"""Splits the score gap between two groups into parts, with clustered standard errors."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import BoolArray, FloatArray
from audit.stats.clustering import compute_clustered_variance
from audit.stats.contrasts import StratifiedContrast, sum_by_index
from audit.stats.crossed import TEstimate
from audit.studies.attribution.applications import Applications
from audit.studies.attribution.surrogate import Surrogate


@dataclass(frozen=True)
class Decomposition:
    gap: TEstimate
    explained: TEstimate  # the sum of `contributions`
    unexplained: TEstimate
    contributions: list[TEstimate]  # by feature


def estimate_gap(rows: Applications, is_member: BoolArray, degrees_of_freedom: int) -> TEstimate:
    """Return the members' mean score minus that of the other `rows`, within jobs."""
    contrast = StratifiedContrast(is_member, rows.job_index)
    variance = compute_clustered_variance(contrast.compute_influence(rows.score), rows.cluster_index)
    return TEstimate(float(contrast.estimate_difference(rows.score)), variance**0.5, degrees_of_freedom)


def decompose_gap(
    gap: TEstimate, surrogate: Surrogate, is_compared: BoolArray, contrast: StratifiedContrast
) -> Decomposition:
    """Split `gap`, which all rows give. `contrast` is over the surrogate's rows where `is_compared` holds."""
    rows = surrogate.rows
    columns = np.column_stack([surrogate.compute_contributions(), rows.score])[is_compared]
    fit_influence = surrogate.compute_fit_influence(
        contrast.estimate_difference(surrogate.terms[is_compared])
    )
    influence = np.column_stack([fit_influence, np.zeros(len(rows))])
    influence[is_compared] += contrast.compute_influence(columns)
    influence = sum_by_index(influence, np.unique(rows.cluster_index, return_inverse=True)[1])
    differences = contrast.estimate_difference(columns)
    sampled_gap, gap_influence = differences[-1], influence[:, -1]
    sampled_variance = gap_influence @ gap_influence

    def estimate_part(value: float, part_influence: FloatArray) -> TEstimate:
        # The full gap is a control variate for the subsample's error. The slopes of the parts sum to 1, so
        # the parts sum to the full gap. Without a subsample, the adjustment is 0.
        slope = part_influence @ gap_influence / sampled_variance if sampled_variance else 0
        variance = np.square(part_influence - slope * gap_influence).sum() + (slope * gap.standard_error) ** 2
        value += slope * (gap.value - sampled_gap)
        return TEstimate(float(value), float(variance**0.5), gap.degrees_of_freedom)

    explained_value, explained_influence = differences[:-1].sum(), influence[:, :-1].sum(axis=1)
    return Decomposition(
        gap=gap,
        explained=estimate_part(explained_value, explained_influence),
        unexplained=estimate_part(sampled_gap - explained_value, gap_influence - explained_influence),
        contributions=list(map(estimate_part, differences[:-1], influence.T[:-1], strict=True)),
    )
