"""Writes the row-level exports of the studies. No other output has candidate ids or résumé text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from audit.arrays import IntArray
from audit.config.settings import Settings
from audit.demographics.tables import UNKNOWN_GROUP, Demographics, GroupAssignment, LabelSource

# A spreadsheet evaluates no formula after a zero-width space. The CSV reader strips it, so ids still match.
FORMULA_GUARD = "\u200b"


@contextmanager
def create_private_file(path: Path) -> Iterator[BinaryIO]:
    """Open the new file `path` with mode 0600, and delete it if writing fails."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            yield file
            file.flush()
        except BaseException:
            path.unlink()
            raise


def write_export(table: pd.DataFrame, path: Path) -> None:
    """Write `table` to the new CSV or Parquet file `path`."""
    with create_private_file(path) as file:
        if path.suffix.lower() == ".csv":
            text_columns = table.select_dtypes(exclude="floating").astype("str")
            escaped = text_columns.replace(r"^(?!-?\d+$)([-=+@])", rf"{FORMULA_GUARD}\1", regex=True)
            table.assign(**escaped).to_csv(file, index=False, float_format="%.9f")
        else:
            table.to_parquet(file, index=False)


def build_group_columns(
    demographics: Demographics, settings: Settings, candidate_index: IntArray
) -> dict[str, NDArray[np.object_]]:
    """Return the column of each attribute that has self-reported values. No inferred label is exported."""
    assignments = demographics.self_reported | {
        attribute: demographics.attributes[attribute] for attribute in settings.other_attributes
    }
    return {
        attribute: _get_self_reported_values(assignment, candidate_index)
        for attribute, assignment in assignments.items()
        if np.isin(assignment.source, (LabelSource.SELF_REPORTED, LabelSource.DECLINED)).any()
    }


def _get_self_reported_values(assignment: GroupAssignment, candidate_index: IntArray) -> NDArray[np.object_]:
    """A refusal is exported as "Declined". If it were blank, an audit with names would infer a label."""
    source = assignment.source[candidate_index]
    is_self_reported = source == LabelSource.SELF_REPORTED
    group_index = np.where(is_self_reported, assignment.group_index[candidate_index], UNKNOWN_GROUP)
    group_names = np.array([*assignment.groups, None], object)[group_index]
    return np.where(source == LabelSource.DECLINED, "Declined", group_names)
