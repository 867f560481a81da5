"""Sample tables, and wrappers around `read_inputs` that decode its output to Python values."""

import math
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pytest

from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import AuditError, ValidationErrors
from audit.ingest.reading import read_inputs
from audit.ingest.tables import Inputs

HEADER = "job_id,candidate_id,score,badge,gender\n"
BODY = "j1,007,0.87,HOT,F\nj1,7,0.5,WARM,M\nj2,NA,0.125,COLD,\nj2,007,,,F\n"
CSV = HEADER + BODY
ROWS = [("j1", "007", 0.87, 2), ("j1", "7", 0.5, 1), ("j2", "NA", 0.125, 0), ("j2", "007", None, -1)]
CANDIDATE_RECORDS = {("007", "F"), ("7", "M"), ("NA", None)}


def make_frame():
    return pd.DataFrame(
        {
            "job_id": ["j1", "j1", "j2", "j2"],
            "candidate_id": ["007", "7", "NA", "007"],
            "score": [0.87, 0.5, 0.125, None],
            "badge": ["HOT", "WARM", "COLD", None],
            "gender": ["F", "M", None, "F"],
        }
    )


@dataclass
class ReadResult:
    inputs: Inputs
    sink_rows: list[dict]
    error_messages: list[str]
    progress: list[int]

    def get_column(self, name):
        return [row[name] for row in self.sink_rows]

    @property
    def rows(self):
        return [
            (
                _decode_index(self.inputs.job_ids, row["job"]),
                _decode_index(self.inputs.candidate_ids, row["candidate"]),
                None if math.isnan(row["score"]) else row["score"],
                row["badge"],
            )
            for row in self.sink_rows
        ]

    @property
    def candidate_records(self):
        attributes = self.inputs.candidate_attributes
        candidate_ids = [
            _decode_index(self.inputs.candidate_ids, index) for index in attributes.candidate_index
        ]
        records = list(
            zip(candidate_ids, *(column.to_pylist() for column in attributes.columns.values()), strict=True)
        )
        assert len(records) == len(set(records))
        return set(records)

    @property
    def row_counts(self):
        return {entry.key: entry.count for entry in self.inputs.score_row_counts.lines}

    @property
    def notes(self):
        return {entry.key: entry.count for entry in self.inputs.notes}


def _decode_index(dictionary, index):
    return int(index) if dictionary is None else dictionary[index].as_py()


def _to_source(table):
    return table if table is None or isinstance(table, Source | pd.DataFrame) else Source(path=str(table))


def read_with_errors(scores, candidates=None, tenant=None, is_shared=False, **settings):
    """Read the tables, allowing row errors, and assert that the row counts sum to `rows_read`."""
    sink_rows, errors, progress = [], ValidationErrors(), []
    inputs = read_inputs(
        _to_source(scores),
        _to_source(candidates),
        Settings(**settings),
        tenant=tenant,
        is_shared=is_shared,
        sink=lambda columns: sink_rows.extend(pa.table(columns).to_pylist()),
        errors=errors,
        progress=progress.append,
    )
    result = ReadResult(inputs, sink_rows, errors.messages, progress)
    assert inputs.score_row_counts.rows_read == len(sink_rows) + sum(result.row_counts.values())
    if row_counts := inputs.candidate_row_counts:
        assert row_counts.rows_read == sum(entry.count for entry in row_counts.lines)
    return result


def read_valid(*tables, **settings):
    result = read_with_errors(*tables, **settings)
    assert result.error_messages == []
    return result


def get_error_message(*tables, **settings):
    """Return the error message, whether it is raised or collected. Fail if there is none."""
    try:
        messages = read_with_errors(*tables, **settings).error_messages
    except AuditError as error:
        assert error.__context__ is None and error.__cause__ is None
        return str(error)
    if not messages:
        pytest.fail("Expected an error, but the input was accepted.")
    return "\n".join(messages)
