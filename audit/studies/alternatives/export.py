"""Builds the table of a scorer's scores, as input for `bias-audit run`."""

import numpy as np
import pandas as pd
import pyarrow as pa

from audit.aggregation.dataset import PreparedDataset
from audit.config.settings import Settings
from audit.demographics.tables import LabelSource
from audit.errors import AuditError
from audit.studies.alternatives.scored_dataset import DataSplit, ModelDecisions, ScoredDataset
from audit.studies.exports import build_group_columns


def build_export_table(
    rows: ScoredDataset, decisions: ModelDecisions, prepared: PreparedDataset, settings: Settings
) -> pd.DataFrame:
    """Return `decisions` with the canonical headers and default badges, so that an audit needs no config."""
    candidate_ids, jobs = prepared.inputs.candidate_ids, prepared.aggregates.jobs
    columns: dict[str, object] = {}
    if jobs.job:
        columns["job_id"] = np.array(jobs.job, object)[rows.job_index]
    if any(jobs.category):
        columns["job_category"] = np.array(jobs.category, object)[rows.job_index]
    if candidate_ids is not None:
        columns["candidate_id"] = candidate_ids.take(pa.array(rows.candidate_index)).to_pandas()
    lower_badges = [
        "WARM" if badge_index in settings.positive_badge_indices else "COLD"
        for badge_index in range(len(settings.badges) - 1)
    ]
    columns["score"] = decisions.score
    columns["badge"] = np.array([*lower_badges, "HOT", None], object)[decisions.badge_index]
    columns["split"] = np.array([split.name.lower() for split in DataSplit], object)[rows.split]

    return pd.DataFrame(columns | build_group_columns(prepared.demographics, settings, rows.candidate_index))


def has_inferred_labels(prepared: PreparedDataset) -> bool:
    assignments = prepared.demographics.attributes.values()
    return any((assignment.source == LabelSource.INFERRED).any() for assignment in assignments)


def check_auditable(prepared: PreparedDataset) -> None:
    """Raise AuditError if an audit of the export could not recover the inferred labels."""
    if prepared.inputs.candidate_ids is None and has_inferred_labels(prepared):
        raise AuditError(
            "--export: the exported table could not be audited. It omits names and inferred labels, and "
            "the input has no candidate_id to join them on. Add a candidate_id column, or set infer = []."
        )
