"""Disclosure control: this report's sets of candidates are registered after those of the main report."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audit.aggregation.dataset import PreparedDataset, open_dataset
from audit.arrays import BoolArray, IntArray
from audit.config.loader import Tenant
from audit.constants import INTERSECTION
from audit.demographics.tables import UNKNOWN_GROUP, GroupAssignment
from audit.errors import ValidationErrors
from audit.privacy.labels import ProtectedLabels, protect_labels
from audit.privacy.registry import NO_SET
from audit.progress import ProgressCallback
from audit.studies.alternatives.impact_ratios import select_compared_groups
from audit.studies.alternatives.scored_dataset import DataSplit, ScoredDataset


@dataclass(frozen=True)
class ProtectedDataset:
    """The input of one search, which adds to `labels.registry`."""

    source: PreparedDataset  # with every candidate's own labels, so no count of it may be published
    labels: ProtectedLabels


def load_protected_dataset(
    tenant: Tenant, progress: ProgressCallback, frames: dict[str, Any]
) -> ProtectedDataset:
    """Read the data of `tenant` with the main report's labels, or raise AuditError with every data error."""
    errors = ValidationErrors()
    with open_dataset(tenant, errors, progress, frames, should_retain_ids=True) as source:
        errors.raise_if_any()
        return ProtectedDataset(source, protect_labels(source, tenant.settings.seed))


@dataclass(frozen=True)
class ProtectedSplits:
    rows: ScoredDataset
    is_moved_to_training: BoolArray  # by candidate
    # The compared groups of the target attribute, and of each other attribute that has at least two.
    assignments: dict[str, GroupAssignment]


def protect_splits(rows: ScoredDataset, dataset: ProtectedDataset, target_attribute: str) -> ProtectedSplits:
    """Register every table that the search publishes, without the few candidates whom it would expose.

    A candidate omitted from the target attribute's groups moves to the training split, so an audit of the
    exported test rows has the same groups. One omitted from the outcomes counts as having none, and one
    omitted from another attribute's groups counts as Unknown.
    """
    labels, attributes = dataset.labels, dataset.labels.demographics.attributes

    def register_rows(is_included: BoolArray, set_index: IntArray) -> BoolArray:
        """Both arguments are by row. Return the mask of the omitted candidates."""
        set_by_candidate = np.full(labels.demographics.candidate_count, NO_SET, np.int16)
        set_by_candidate[rows.candidate_index[is_included]] = set_index[is_included]
        return labels.registry.register_table(set_by_candidate)

    target = select_compared_groups(attributes[target_attribute], rows)
    group_index = target.group_index[rows.candidate_index]
    is_moved = register_rows(
        (rows.split != DataSplit.TRAINING) & (group_index != UNKNOWN_GROUP),
        group_index * len(DataSplit) + rows.split,
    )
    source_assignment = dataset.source.demographics.attributes[target_attribute]
    is_moved |= attributes[target_attribute].group_index != source_assignment.group_index
    rows = rows.move_to_training(is_moved)

    is_outcome_omitted = register_rows(~np.isnan(rows.outcome), rows.split)[rows.candidate_index]
    outcome = np.where(is_outcome_omitted, np.nan, rows.outcome)
    rows = replace(rows, auxiliary_columns=rows.auxiliary_columns | {"outcome": outcome})

    # Each selection is repeated, because omissions can make a group too small.
    assignments = {target_attribute: select_compared_groups(target, rows)}
    for attribute in (name for name in attributes if name not in (target_attribute, INTERSECTION)):
        assignment = select_compared_groups(attributes[attribute], rows)
        is_omitted = register_rows(rows.split == DataSplit.TEST, assignment.group_index[rows.candidate_index])
        assignment = replace(
            assignment, group_index=np.where(is_omitted, UNKNOWN_GROUP, assignment.group_index)
        )
        if len((assignment := select_compared_groups(assignment, rows)).groups) >= 2:
            assignments[attribute] = assignment
    return ProtectedSplits(rows, is_moved, assignments)
