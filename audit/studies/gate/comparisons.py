"""Tests each group against each possible reference, for a fall in its impact ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, divide_or_default
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment
from audit.impact.samples import LARGE_PERCENT, REFERENCE_PERCENT
from audit.stats.normal import Z_95
from audit.stats.paired_ratios import (
    compute_decrease_p_value,
    compute_log_change_error,
    compute_ratio,
    compute_unpaired_p_value,
)
from audit.studies.gate.cells import CellTable

# A stratum's pair with fewer changed decisions cannot be significant, so it takes no share of the level.
MIN_CHANGE_COUNT = 5
# Lenient, because the samples that hide a real lead are those in which its removal looks like a reversal.
_LEAD_Z = NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class Comparisons:
    """The tested pairs of one `CellTable`. Each array is by pair."""

    table: CellTable
    cell_index: IntArray
    reference_index: IntArray
    weights: FloatArray  # relative shares of the significance level
    is_material: BoolArray  # the ratio fell by more than the margin
    paired_p_values: FloatArray  # for any fall against the reference
    p_values: FloatArray  # for a fall that is not a move toward parity
    is_large: BoolArray  # both groups are
    max_falls: FloatArray  # the upper confidence limit of the relative fall in the impact ratio


def compute_known_shares(table: CellTable) -> FloatArray:
    """Return each cell's share of its stratum's known trials. It is 0 for Unknown and for too few people."""
    trials = np.where(table.sums.cluster_counts >= MIN_GROUP_SIZE, table.sums.trials, 0).reshape(table.shape)
    trials[:, 0] = 0
    return divide_or_default(trials, trials.sum(axis=1, keepdims=True), 0)


def find_possible_references(shares: FloatArray) -> BoolArray:
    """Return the mask of the cells with REFERENCE_PERCENT of their stratum, and of its two largest."""
    second_largest = np.sort(shares, axis=1)[:, -2:].min(axis=1, keepdims=True)
    return (shares > 0) & (shares >= np.minimum(REFERENCE_PERCENT / 100, second_largest))


def compare_cells(table: CellTable, has_lead: BoolArray, margin: float) -> Comparisons:
    """`has_lead` is from `find_baseline_leads`. `margin` is the relative fall that is tolerated."""
    sums, shares = table.sums, compute_known_shares(table)
    is_reference, width = find_possible_references(shares), table.shape[1]
    cell_index, reference_index = _list_pairs(table, is_reference)
    cell, reference = sums.take_cells(cell_index), sums.take_cells(reference_index)

    # The baseline's impact ratio is against the anchor: the best of the pair and of the baseline's own
    # reference. Losing a lead is therefore no fall, and nor is being overtaken by a group that caught up.
    leader_index = _find_baseline_references(table, is_reference)[cell_index // width]
    choices = np.stack([reference_index, cell_index, leader_index])
    anchor_index = np.choose(sums.compute_proportion(0)[choices].argmax(axis=0), choices)
    anchor = sums.take_cells(anchor_index)
    before, after = compute_ratio(cell, anchor, 0, default=1), compute_ratio(cell, reference, 1, np.inf)

    # A reference that caught up to exactly parity is still ahead in half of all samples. Its new lead
    # must therefore be significant without the pairing, unless it exceeds an old deficit that may be chance.
    limit = before * (1 - margin)
    exceeds_deficit = after < limit * compute_ratio(reference, anchor, 0, default=0)
    exceeds_deficit &= ~has_lead[cell_index % width, reference_index % width]
    unpaired_p_values = compute_unpaired_p_value(
        cell, reference, anchor, (anchor_index == cell_index) | (anchor.get_successes(0) == 0)
    )
    paired_p_values = np.where(
        cell.get_successes(0) + reference.get_successes(0) > 0,
        compute_decrease_p_value(cell, reference),
        unpaired_p_values,
    )
    lowest_after = np.nan_to_num(after, posinf=0) * np.exp(-Z_95 * compute_log_change_error(cell, reference))
    cell_shares, reference_shares = shares.ravel()[cell_index], shares.ravel()[reference_index]
    return Comparisons(
        table,
        cell_index,
        reference_index,
        weights=reference_shares / width,
        is_material=after < limit,
        paired_p_values=paired_p_values,
        p_values=np.where(exceeds_deficit, paired_p_values, np.maximum(paired_p_values, unpaired_p_values)),
        is_large=np.minimum(cell_shares, reference_shares) >= LARGE_PERCENT / 100,
        max_falls=1 - divide_or_default(lowest_after, before, 0),
    )


def _list_pairs(table: CellTable, is_reference: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the cell index of each tested group, and of its reference in the same stratum."""
    width = table.shape[1]
    stratum_index, reference_column = np.nonzero(is_reference)
    is_tested = (table.sums.cluster_counts >= MIN_GROUP_SIZE).reshape(table.shape)[stratum_index]
    is_tested &= np.arange(width) != reference_column[:, None]
    if table.scope != "pooled":
        change_counts = 4 * table.sums.sum_residuals(0.5, 2).reshape(table.shape)
        pair_counts = change_counts[stratum_index] + change_counts[is_reference][:, None]
        is_tested &= pair_counts >= MIN_CHANGE_COUNT
    pair_index, column = np.nonzero(is_tested)
    offsets = stratum_index[pair_index] * width
    return offsets + column, offsets + reference_column[pair_index]


def find_baseline_leads(
    main_tables: Sequence[CellTable], attributes: dict[str, GroupAssignment]
) -> dict[str, BoolArray]:
    """Return, by attribute and [i, j], whether the baseline's main rate is probably higher in cell i."""
    leads = {}
    for table in main_tables:
        log_rates, variances = table.sums.estimate_log_proportion(0)
        errors = np.sqrt(np.add.outer(variances, variances))
        leads[table.attribute] = np.subtract.outer(log_rates, log_rates) > _LEAD_Z * errors
    # An intersection is often too small to show the lead that its gender or its race has.
    for attribute in ("gender", "race") if INTERSECTION in leads else ():
        parents = np.zeros(len(leads[INTERSECTION]), int)
        parents[attributes[INTERSECTION].group_index + 1] = attributes[attribute].group_index + 1
        parents[0] = 0
        leads[INTERSECTION] |= leads[attribute][np.ix_(parents, parents)]
    return leads


def _find_baseline_references(table: CellTable, is_reference: BoolArray) -> IntArray:
    """Return each stratum's cell with the highest lower confidence limit, so that chance seldom decides."""
    log_rates, variances = table.sums.estimate_log_proportion(0)
    limits = np.where(is_reference, (log_rates - Z_95 * np.sqrt(variances)).reshape(table.shape), -np.inf)
    return np.asarray(limits.argmax(axis=1) + np.arange(table.shape[0]) * table.shape[1])
