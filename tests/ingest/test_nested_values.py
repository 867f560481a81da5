"""Structs, maps, lists, decimals and binary ids, in every format that has them."""

import json
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from audit.config.settings import Settings
from audit.config.source import Source
from audit.ingest.preview import preview_source
from tests.ingest.helpers import ROWS, get_error_message, make_frame, read_valid

ANSWERS = [
    None,
    {"gender": None, "races": []},
    {"gender": "F", "races": [{"name": "Asian"}, {"name": None}, {"name": "White"}]},
    {"gender": "M", "races": [{"name": "Black"}]},
]
RECORDS = [{"candidate_id": f"c{index}", "badge": "HOT", "form": ANSWERS[index // 10]} for index in range(40)]
EXPECTED = {
    (f"c{index}", *[(None, None), (None, None), ("F", "Asian; White"), ("M", "Black")][index // 10])
    for index in range(40)
}
COLUMNS = {"gender": "form.gender", "race": "form.races.name"}
JSON_LAYOUTS = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "spaced lines": lambda records: "\n\n".join(map(json.dumps, records)),
    "array": json.dumps,
    "indented array": lambda records: "\ufeff\n" + json.dumps(records, indent=1) + "\n",
    "enclosed array": lambda records: json.dumps({"page": {"size": 9}, "data": records, "errors": []}),
    "indented enclosed array": lambda records: json.dumps({"Report_Entry": records}, indent=1),
}


def preview_rows(source):
    source = source if isinstance(source, pd.DataFrame) else Source(path=str(source))
    return preview_source(source, Settings()).rows.to_pydict()


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_fields_are_selected_by_dotted_path(write_file, small_batches, monkeypatch, layout):
    monkeypatch.setattr("audit.ingest.readers.json_document.MAX_LINE_LENGTH", 400)
    monkeypatch.setattr("audit.ingest.readers.json_document._BLOCK_ROWS", 7)
    path = write_file(JSON_LAYOUTS[layout](RECORDS), "s.json")
    assert read_valid(path, columns=COLUMNS).candidate_records == EXPECTED
    assert set(preview_rows(path)) == {"candidate_id", "badge", *COLUMNS.values()}


@pytest.mark.parametrize("read_options", [None, {}, {"dtype_backend": "pyarrow"}])
def test_parquet_and_data_frame_fields_are_selected(tmp_path, small_batches, read_options):
    source = tmp_path / "s.parquet"
    pq.write_table(pa.Table.from_pylist(RECORDS), source, row_group_size=13)
    if read_options is not None:
        source = pd.read_parquet(source, **read_options)
    assert read_valid(source, columns=COLUMNS).candidate_records == EXPECTED


@pytest.mark.parametrize("read_options", [None, {}, {"dtype_backend": "pyarrow"}])
def test_map_keys_become_headers(tmp_path, small_batches, read_options):
    maps = [None, [], [("a", ["x"])]] * 5 + [[("a", []), ("b", ["y", "z"])]]
    source = tmp_path / "s.parquet"
    pq.write_table(pa.table({"form": pa.array(maps, pa.map_(pa.string(), pa.list_(pa.string())))}), source)
    if read_options is not None:
        source = pd.read_parquet(source, **read_options)
    assert preview_rows(source) == {
        "form.a": [None, None, "x"] * 5 + [None],
        "form.b": [None] * 15 + ["y; z"],
    }


def test_scalars_lists_and_objects_may_share_a_column():
    frame = pd.DataFrame({"a": ["x", ["y", 2.0, None], [], {"b": 1}, {}, [["p"], ["q"]], {"t", "s"}]})
    assert preview_rows(frame) == {
        "a": ["x", "y; 2", None, None, None, "p; q", "s; t"],
        "a.b": [None, None, None, "1", None, None, None],
    }


def test_object_keyed_by_data_adds_no_headers(write_file):
    records = [{"badge": "HOT", "notes": {f"person{index}": 1}} for index in range(300)]
    path = write_file(JSON_LAYOUTS["lines"](records), "s.jsonl")
    assert list(preview_rows(path)) == list(preview_rows(pd.DataFrame(records))) == ["badge", "notes"]


def test_nested_json_string_resembling_date_is_preserved(write_file):
    path = write_file('{"job": {"id": "2024-01-05", "days": ["2024-01-06"]}}', "s.jsonl")
    assert preview_rows(path) == {"job.id": ["2024-01-05"], "job.days": ["2024-01-06"]}


@pytest.mark.parametrize(
    "text",
    ['[{"a": 1}', '[{"a": 1}, {"a"', '[{"a": 1},]', '[{"a": 1}, 2]', '[{"a": 1}] [{"a": 2}]', "[{}{}]"],
)
def test_invalid_json_array_is_rejected(write_file, text):
    assert "s.json, object 2: expected a JSON object" in get_error_message(write_file(text, "s.json"))


def test_empty_json_array_is_reported_as_empty(write_file):
    assert "is empty" in get_error_message(write_file("[ ]", "s.json"))


@pytest.mark.parametrize("data_type", [pa.binary(), pa.binary(16), pa.large_binary(), pa.uuid(), None])
def test_binary_ids_join_their_text_form(tmp_path, data_type):
    ids = [uuid.UUID(int=9), uuid.UUID(int=32), uuid.UUID(int=2**128 - 1)]
    table = pa.table(
        {"candidate_id": pa.array([item.bytes for item in ids], data_type), "badge": ["HOT"] * 3}
    )
    pq.write_table(table, tmp_path / "s.parquet")
    scores = tmp_path / "s.parquet" if data_type else table.to_pandas()
    candidates = pd.DataFrame({"candidate_id": ids, "gender": ["F", "M", "F"]})
    assert read_valid(scores, candidates).candidate_records == set(zip(map(str, ids), "FMF", strict=True))


@pytest.mark.parametrize("is_parquet", [False, True])
def test_decimals_are_numbers_regardless_of_decimal_setting(write_file, is_parquet):
    frame = pd.DataFrame(
        {
            "job_id": [b"\xff\x00", b"j1"],
            "candidate_id": [Decimal("123.000"), Decimal("1E+3")],
            "score": [Decimal("1.234"), Decimal("20.000")],
            "badge": "HOT",
        }
    )
    source = write_file(frame.to_parquet(), "s.parquet") if is_parquet else frame
    assert read_valid(source, decimal=",").rows == [("ff00", "123", 1.234, 2), ("j1", "1000", 20, 2)]


@pytest.mark.parametrize(
    "data_type", [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())]
)
@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_parquet_string_encodings_are_read(tmp_path, encoding, data_type):
    table = pa.Table.from_pandas(make_frame().astype({"score": "str"}))
    table = table.cast(pa.schema(dict.fromkeys(table.column_names, data_type)))
    pq.write_table(table, tmp_path / "s.parquet", use_dictionary=False, column_encoding=encoding)
    assert read_valid(tmp_path / "s.parquet").rows == ROWS
