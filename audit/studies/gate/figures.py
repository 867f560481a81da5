"""The published figures. Each is a sum over a group that disclosure control has registered."""

import math
from collections.abc import Sequence

import numpy as np

from audit.aggregation.models import DatasetSummary
from audit.arrays import IntArray, combine_indices
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment
from audit.privacy.registry import NO_SET
from audit.privacy.row_sets import RowSetRegistry
from audit.stats.normal import Z_95
from audit.stats.paired_ratios import compute_decrease_p_value, compute_log_change_error, compute_ratio
from audit.studies.gate.cells import CellTable
from audit.studies.gate.comparisons import compute_known_shares, find_possible_references
from audit.studies.gate.models import AttributeShift, BadgeMove, GroupShift, RateShift, RatioShift
from audit.studies.gate.pairing import PairedRows

# Moves are published for an attribute's largest groups only, since the check is cubic in their number.
MAX_MOVE_GROUPS = 64


def measure_ratio(table: CellTable, group: str, reference: str) -> RatioShift | None:
    """Return the ratio in the pooled `table`, or None if either group has too few people."""
    indices = np.array([table.groups.index(group), table.groups.index(reference)]) + 1
    if group == reference or table.sums.cluster_counts[indices].min() < MIN_GROUP_SIZE:
        return None
    cell, other = table.sums.take_cells(indices[:1]), table.sums.take_cells(indices[1:])
    before, after = compute_ratio(cell, other, 0, np.nan).item(), compute_ratio(cell, other, 1, np.nan).item()
    factor = np.exp(Z_95 * compute_log_change_error(cell, other)).item()
    return RatioShift(
        baseline=None if np.isnan(before) else before,
        challenger=None if np.isnan(after) else after,
        interval=(after / before / factor, after / before * factor) if np.isfinite(factor) else None,
        p_value=compute_decrease_p_value(cell, other).item(),
    )


def summarize_attribute(
    tables: Sequence[CellTable],
    assignment: GroupAssignment,
    withheld_count: int,
    rows: PairedRows,
    dataset: DatasetSummary,
    moved_sets: RowSetRegistry,
) -> AttributeShift:
    """`tables` are the pooled tables of `assignment`, the main rate's first.

    `moved_sets` has every set of rows whose decisions under the challenger are published.
    """
    references = {table.rate.name: name for table in tables if (name := _find_reference(table))}
    # Level 0 is no badge. Without badges, level 1 is the shortlist.
    levels: tuple[IntArray, IntArray] = (rows.baseline.badge_index + 1, rows.challenger.badge_index + 1)
    if not dataset.has_badges:
        levels = tables[0].rate.baseline.astype(np.int8), tables[0].rate.challenger.astype(np.int8)
    badges = (None, *dataset.badges)
    move_counts = _count_moves(*levels, len(badges), assignment, rows.candidate_index, moved_sets)
    groups = []
    for index, group in enumerate(assignment.groups):
        size = int(assignment.candidate_counts[index])
        if tables[0].sums.cluster_counts[index + 1] < MIN_GROUP_SIZE:
            groups.append(GroupShift(group=group, candidates=size))
            continue
        rates = {
            table.rate.name: _measure_rate(table, index, references.get(table.rate.name, group))
            for table in tables
        }
        shift = GroupShift(group=group, candidates=size, rows=tables[0].sums.trials[index + 1], rates=rates)
        if (counts := move_counts[index]) is not None:
            moves = tuple(
                BadgeMove(baseline=badges[before], challenger=badges[after], rows=counts[before, after])
                for before, after in np.argwhere(counts if dataset.has_badges else ())
            )
            shift = shift.model_copy(
                update={
                    "promoted": int(np.triu(counts).sum()),
                    "demoted": int(np.tril(counts).sum()),
                    "moves": moves if dataset.has_badges else None,
                }
            )
        groups.append(shift)
    return AttributeShift(
        attribute=tables[0].attribute,
        references=references,
        withheld_labels=withheld_count,
        groups=tuple(groups),
    )


def _find_reference(table: CellTable) -> str | None:
    is_reference = find_possible_references(compute_known_shares(table)).ravel()
    rates = np.where(is_reference, table.sums.compute_proportion(1), -1)
    return table.groups[int(rates.argmax()) - 1] if is_reference.any() else None


def _measure_rate(table: CellTable, group_index: int, reference: str) -> RateShift:
    return RateShift(
        baseline_successes=table.sums.get_successes(0)[group_index + 1],
        challenger_successes=table.sums.get_successes(1)[group_index + 1],
        trials=table.sums.trials[group_index + 1],
        ratio=measure_ratio(table, table.groups[group_index], reference),
    )


def _count_moves(
    before: IntArray,
    after: IntArray,
    level_count: int,
    assignment: GroupAssignment,
    candidate_index: IntArray,
    moved_sets: RowSetRegistry,
) -> list[IntArray | None]:
    """Return each group's changed rows by [`before`, `after`], or None if they would cause a leak.

    A move is a sum over the group's rows at one level of `before`, so each of those sets must be registered.
    """
    group_index, shape = (
        assignment.group_index[candidate_index] + 1,
        (len(assignment.groups) + 1, level_count),
    )
    cell_index = combine_indices(group_index, before, level_count)
    sizes = np.bincount(cell_index, minlength=math.prod(shape)).reshape(shape)
    is_published = ((sizes == 0) | (sizes >= MIN_GROUP_SIZE)).all(axis=1)
    is_published[0] = False  # Unknown
    is_published[1 + np.argsort(-sizes[1:].sum(axis=1), kind="stable")[MAX_MOVE_GROUPS:]] = False
    is_registered = moved_sets.register_sets(np.where(is_published[group_index], cell_index, NO_SET))
    is_published[group_index[~is_registered]] = False
    is_moved = before != after
    counts = np.zeros((*shape, level_count), int)
    np.add.at(counts, (group_index[is_moved], before[is_moved], after[is_moved]), 1)
    return [table if flag else None for table, flag in zip(counts[1:], is_published[1:], strict=True)]
