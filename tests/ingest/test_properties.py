"""Property tests. `read_with_errors` asserts that the row counts of every accepted input reconcile."""

import csv
import io
import random
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from audit.errors import AuditError
from tests.ingest.helpers import CSV, read_valid, read_with_errors
from tests.ingest.test_sources import FILES

fast_settings = settings(
    max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
NAMES = ["job_id", "candidate_id", "score", "badge", "scored_at", "job_category", "age", "tenant"]
CELLS = st.one_of(
    st.sampled_from(["HOT", "a", "", None, pd.NA, pd.NaT, "1,234", "5%", "3/4/24", "25/3/2024 1:00 pm"]),
    st.text('0123456789.,-e%"/: ', max_size=8),
    st.text(max_size=4),
    st.integers(),
    st.floats(),
    st.booleans(),
    st.datetimes(),
    st.decimals(),
    st.binary(max_size=2),
)


@fast_settings
@given(st.sampled_from(sorted(FILES)), st.integers(0, 5000), st.integers(0, 3), st.binary(max_size=4))
def test_corrupt_bytes_raise_only_audit_error(write_file, name, offset, deleted_count, inserted_bytes):
    data = FILES[name]
    offset %= len(data)
    with suppress(AuditError):
        read_with_errors(write_file(data[:offset] + inserted_bytes + data[offset + deleted_count :], name))


@pytest.mark.slow
@fast_settings
@given(st.lists(st.sampled_from([*'",;\n\r x1', "j,c,1,HOT,F\n"]), max_size=20).map("".join))
def test_rows_read_equals_csv_record_count(write_file, tail):
    with suppress(AuditError):
        result = read_with_errors(write_file(CSV + tail))
        records = list(csv.reader(io.StringIO(CSV + tail, newline=None), skipinitialspace=True))
        assert result.inputs.score_row_counts.rows_read == len(records) - 1


@fast_settings
@given(st.dictionaries(st.sampled_from(NAMES), st.lists(CELLS, min_size=2, max_size=2), max_size=3))
def test_arbitrary_cells_raise_only_audit_error(columns):
    table = pd.DataFrame({"job_id": "j", "score": 1, "age": [1, 2]} | columns, dtype=object)
    with suppress(AuditError):
        result = read_with_errors(table, thresholds={"WARM": 0, "HOT": 1}, bands={"age": [40]})
        assert result.inputs.score_row_counts.rows_read == 2


@pytest.mark.parametrize("file_format", ["frame", "csv", "parquet", "jsonl"])
def test_result_is_independent_of_batch_size(write_file, small_batches, file_format):
    rng = random.Random(1)
    rows = [
        (f"j{rng.randrange(9)}", f"c{rng.randrange(150)}", rng.randrange(99) / 8, rng.randrange(3))
        for _ in range(500)
    ]
    table = pd.DataFrame(rows, columns=["job_id", "candidate_id", "score", "badge"])
    candidates = pd.DataFrame(
        {"id": [f"c{index}" for index in range(200)], "race": [f"r{index % 7}" for index in range(200)]}
    )
    contents = {
        "csv": table.to_csv(),
        "parquet": table.to_parquet(),
        "jsonl": table.to_json(orient="records", lines=True),
    }
    result = read_valid(
        write_file(contents[file_format], f"s.{file_format}") if file_format in contents else table,
        candidates,
        badges=[0, 1, 2],
    )
    scored_ids = set(table.candidate_id)
    assert result.rows == rows
    assert result.candidate_records == {
        record for record in candidates.itertuples(index=False, name=None) if record[0] in scored_ids
    }
    assert result.inputs.unscored_candidate_count == 200 - len(scored_ids)
