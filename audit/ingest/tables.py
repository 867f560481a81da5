"""The data structures that ingest passes to group assignment and aggregation.

Job and candidate indices are assigned in order of first occurrence. They depend on row order, so
no result may depend on them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import BoolArray, Columns, FloatArray, IntArray, KeyArray, sum_weights, take_weights
from audit.ingest.models import InputRecord, RowCountEntry, TableRowCounts

NO_BADGE = -1
NO_TIME = np.iinfo(np.int64).min

# Receives non-empty batches of score rows. All batches of a tenant have the same columns:
#   record       uint     the record number, for `Inputs.locate_record`
#   job          int32    the job index
#   candidate    int32    the candidate index
#   score        float64  the score, or the rank if there is no score column; NaN if blank
#   tie_rank     float64  the rank, NaN if blank or invalid; only if the source has a score and a rank column
#   badge        int8     an index into `Settings.badges`, or NO_BADGE
#   scored_at    int64    microseconds since the Unix epoch, or NO_TIME; only if the source has the column
#   auxiliary_N  float64  `Settings.auxiliary_columns[N]`, if the scores table has it; see `AuxiliaryColumn`
type RowSink = Callable[[Columns], None]


def get_auxiliary_column_name(column_index: int) -> str:
    """Return the `RowSink` column name. A user's name could be that of another column."""
    return f"auxiliary_{column_index}"


@dataclass(frozen=True)
class AuxiliaryColumn:
    """A column for the studies, as floats with NaN for a blank.

    An outcome is 0 or 1, and a stage is an index into `Settings.stages`. A signal or feature is its
    numeric value if all its values are numbers, and otherwise an index into `levels`.
    """

    levels: tuple[str, ...] | None = None
    values_by_code: FloatArray | None = None  # Set if the rows hold codes that depend on row order.
    by_candidate: FloatArray | None = None  # Set if the column is in the candidates table.

    def decode_values(self, encoded_values: FloatArray) -> FloatArray:
        """Convert the column as passed to `RowSink` to its final values."""
        if self.values_by_code is None:
            return encoded_values
        codes = np.nan_to_num(encoded_values, nan=-1).astype(np.intp)
        values: FloatArray = np.append(self.values_by_code, np.nan)[codes]
        return values


@dataclass(frozen=True)
class CandidateAttributes:
    """The distinct attribute records of the audited candidates. A candidate has zero or more records."""

    candidate_count: int
    candidate_index: NDArray[np.int32]  # By record.
    # By canonical name, for the columns that the input has: the normalized value of each record, or
    # null if blank. A banded column holds band names.
    columns: dict[str, pa.DictionaryArray]
    # By candidate, from the `count` column: the people that it stands for. None if each is one person.
    # A weighted candidate has one score row, and its people are independent observations.
    weights: IntArray | None = None

    @cached_property
    def record_weights(self) -> IntArray | None:
        return take_weights(self.weights, self.candidate_index)

    def count_people(self, is_selected: BoolArray) -> int:
        """`is_selected` is by candidate."""
        return sum_weights(is_selected, self.weights)

    def count_records(self, is_selected: BoolArray) -> int:
        """`is_selected` is by record. A record counts once for each of its people."""
        return sum_weights(is_selected, self.record_weights)


@dataclass(frozen=True)
class Inputs:
    """Everything that `read_inputs` produces for a tenant, except the score rows."""

    job_ids: pa.Array | None  # By job index. None if the table is one unnamed job.
    job_categories: pa.Array | None  # By job index, null if blank.
    job_keys: KeyArray  # The hash of each job's id, or one 0 for an unnamed job.
    candidate_keys: KeyArray | None  # The hash of each id. None if each row is a distinct candidate.
    candidate_ids: pa.Array | None  # By candidate index. Also None unless `should_retain_ids` is set.
    ordered_by: Literal["score", "rank"] | None
    candidate_attributes: CandidateAttributes
    auxiliary_columns: dict[str, AuxiliaryColumn]  # Those of `Settings.auxiliary_columns` that are present.
    # Row counts before `window` and deduplication: by job index, then those of the jobs with no audited row.
    raw_job_sizes: IntArray
    unfiltered_job_sizes: IntArray  # By job index: the same before `filter`.
    # Whether `filter` or `window` excluded so many of the audited jobs' rows that the top `top_k` of the
    # others is not the shortlist that recruiters saw.
    has_partial_jobs: bool
    filtered_columns: frozenset[str]  # The canonical names of the columns on which `filter` rejected a row.
    unscored_candidate_count: int  # Candidates in the candidates table who have no score row.
    score_row_counts: TableRowCounts  # Only the excluded rows; aggregation adds entries for the others.
    candidate_row_counts: TableRowCounts | None
    notes: tuple[RowCountEntry, ...]
    records: tuple[InputRecord, ...]  # The scores table first.
    locate_record: Callable[[int], str]  # Converts a record number to a location: "scores.csv, line 12".
    # If the candidates table shows who was left without a score row: its self-reported values, and the mask
    # of the candidates who have a row. Those who are not audited have the last indices.
    listed_candidates: tuple[CandidateAttributes, BoolArray] | None = None
    has_badges: bool = True  # False for a table of only ranks, in which every badge is NO_BADGE.

    @property
    def job_count(self) -> int:
        return 1 if self.job_ids is None else len(self.job_ids)
