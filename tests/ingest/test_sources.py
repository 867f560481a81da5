"""File formats, directories, URLs, data frames, SQL queries and checksums."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import sqlite3
import uuid
import zipfile
from contextlib import closing
from decimal import Decimal

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from audit.config.settings import Settings
from audit.config.source import Source
from audit.ingest.listing import find_files
from audit.ingest.preview import preview_source
from audit.ingest.source import PartitionedSource
from tests.ingest.helpers import (
    BODY,
    CANDIDATE_RECORDS,
    CSV,
    HEADER,
    ROWS,
    get_error_message,
    make_frame,
    read_valid,
    read_with_errors,
)

SHEET_ROWS = [list(make_frame()), *make_frame().astype(object).to_numpy(na_value=None).tolist()]


def make_zip(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("export.csv", data)
        archive.writestr("__MACOSX/._export.csv", b"\0")
    return buffer.getvalue()


def make_workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell == "#DIV/0!":
                        sheet.write_formula(row_index, column, "=1/0", None, cell)
                    else:
                        sheet.write(row_index, column, cell)
    return buffer.getvalue()


FILES = {
    "s.csv": CSV.encode(),
    "s.tsv": CSV.replace(",", "\t").encode(),
    "s.txt": CSV.replace(",", "|").encode(),
    "a[1].csv": CSV.encode(),
    "_s.csv": CSV.encode(),
    "s.CSV.GZ": gzip.compress(CSV.encode()),
    "s.csv.bz2": bz2.compress(CSV.encode()),
    "s.csv.xz": lzma.compress(CSV.encode()),
    "s.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "s.zip": make_zip(CSV),
    "s.parquet": make_frame().to_parquet(),
    "parquet_with_no_suffix": make_frame().to_parquet(),
    "s.jsonl": make_frame().to_json(orient="records", lines=True).encode(),
    "s.ndjson.gz": gzip.compress(make_frame().to_json(orient="records", lines=True).encode()),
    "s.xlsx": make_workbook(Data=SHEET_ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_all_formats_yield_same_rows(write_file, name):
    write_file("job_id,score\nother,1\n", "a1.csv")
    result = read_valid(write_file(FILES[name], name))
    assert (result.rows, result.candidate_records, result.progress[-1]) == (ROWS, CANDIDATE_RECORDS, 4)
    (record,) = result.inputs.records
    assert (record.name, record.size_bytes) == (name, len(FILES[name]))
    assert record.sha256 == hashlib.sha256(FILES[name]).hexdigest()


@pytest.mark.parametrize("name", [name for name in FILES if name[-3:] not in ("csv", "tsv", "txt")])
def test_truncated_file_is_rejected(write_file, name):
    message = get_error_message(write_file(FILES[name][:-9], name))
    assert name in message and "truncated" in message


@pytest.mark.parametrize("suffix", ["", "/*/*", "/**/part-*"])
def test_partitions_may_differ_in_format_and_column_order(write_file, tmp_path, suffix):
    parts = [
        make_frame()[:2].to_csv(index=False).encode(),
        make_frame().iloc[2:, ::-1].to_parquet(),
        b"",
        HEADER.encode(),
    ]
    for name, content in zip(("0.csv", "1.parquet", "2.csv", "3.csv"), parts, strict=True):
        write_file(content, f"a[1]/day/part-{name}")
    for name in ("_SUCCESS", ".part-0.crc", "_temporary/part-9.csv"):
        write_file(b"\0", f"a[1]/day/{name}")
    result = read_valid(f"{tmp_path}/a[1]{suffix}")
    assert result.rows == ROWS
    assert [result.inputs.locate_record(record) for record in result.get_column("record")[1:3]] == [
        "day/part-0.csv, line 3",
        "day/part-1.parquet, row 1",
    ]
    digest_lines = "".join(sorted(hashlib.sha256(part).hexdigest() + "\n" for part in parts))
    assert result.inputs.records[0].sha256 == hashlib.sha256(digest_lines.encode()).hexdigest()


def test_partition_directory_supplies_only_absent_column(write_file, tmp_path):
    write_file(make_frame()[:2].drop(columns="job_id").to_parquet(), "t/job_id=R%2F1/p.parquet")
    write_file(make_frame()[2:].rename(columns={"job_id": "Req ID"}).to_parquet(), "t/job_id=x/p.parquet")
    assert [row[0] for row in read_valid(tmp_path / "t").rows] == ["R/1", "R/1", "j2", "j2"]


def test_partitions_must_have_same_columns(write_file, tmp_path):
    write_file(CSV, "t/a.csv")
    write_file(make_frame().drop(columns="gender").to_csv(index=False), "t/b.csv")
    assert "b.csv has no 'gender' column" in get_error_message(tmp_path / "t")


def test_delta_table_is_rejected(write_file, tmp_path):
    write_file(FILES["s.parquet"], "t/p.parquet")
    write_file("{}", "t/_delta_log/0.json")
    assert "Delta" in get_error_message(tmp_path / "t")


def test_missing_files_of_both_tables_are_reported(tmp_path):
    message = get_error_message(tmp_path / "no" / "s.csv", tmp_path / "c*.csv")
    assert message.count("No file was found") == 2


@pytest.mark.parametrize("suffix", ["/s.parquet", "", "/*.parquet"])
def test_fsspec_url_is_read_and_hashed(suffix):
    directory = f"memory://{uuid.uuid4().hex}"
    fsspec.filesystem("memory").pipe(f"{directory}/s.parquet", FILES["s.parquet"])
    result = read_valid(directory + suffix)
    assert result.rows == ROWS
    assert result.inputs.records[0].sha256 == hashlib.sha256(FILES["s.parquet"]).hexdigest()


def test_streams_of_one_url_have_independent_positions():
    url = f"memory://{uuid.uuid4().hex}/s.csv"
    fsspec.filesystem("memory").pipe(url, b"abcdef")
    [file] = find_files(url)
    with file.open_raw() as first, file.open_raw() as second:
        assert (first.read(3), second.read(), first.read()) == (b"abc", b"abcdef", b"def")


@pytest.mark.parametrize("url", ["memory://me:hunter2@box/s.csv?sig=hunter2", "memory://me:hunter2@box"])
def test_url_credentials_are_redacted(url):
    assert "hunter2" not in get_error_message(url)
    fsspec.filesystem("memory").pipe(url, CSV.encode())
    try:
        assert "hunter2" not in repr(read_valid(url).inputs.records)
    finally:
        fsspec.filesystem("memory").rm_file(url)


def test_json_keys_may_appear_late_and_change_type(write_file, small_batches):
    rows = [{"candidate_id": number, "score": 1, "badge": "HOT"} for number in range(40)]
    rows.append({"candidate_id": "x", "score": "0.5", "badge": "COLD", "gender": "F", "tags": [1]})
    result = read_valid(write_file("\n".join(map(json.dumps, rows)) + "\n\n", "s.jsonl"))
    assert result.rows[-2:] == [(0, "39", 1.0, 2), (0, "x", 0.5, 0)]
    assert ("x", "F") in result.candidate_records and result.row_counts == {"empty": 1}


def test_json_id_resembling_date_is_preserved(write_file):
    assert (
        read_valid(write_file('{"job_id": "2024-01-05", "badge": "HOT"}', "s.jsonl")).rows[0][0]
        == "2024-01-05"
    )


def test_sheet_and_header_row_are_detected(write_file):
    data = [["Scores for March"], [], *[[None, *row] for row in SHEET_ROWS], [None, "Total", None, 1.495]]
    result = read_valid(
        write_file(make_workbook(Notes=[["Score"], ["means fit"]], Data=data, Blank=[]), "s.xlsx")
    )
    assert (result.rows, result.row_counts) == (ROWS, {"captions": 2})
    assert result.inputs.locate_record(result.get_column("record")[0]) == "s.xlsx, sheet 'Data', row 4"


def test_ambiguous_sheets_require_sheet_setting(write_file):
    path = str(write_file(make_workbook(March=SHEET_ROWS[:2], April=SHEET_ROWS), "s.xlsx"))
    assert "'March' or 'April'. Set 'sheet'" in get_error_message(path)
    assert read_valid(Source(path=path, sheet="april")).rows == ROWS
    assert "no sheet 'May'" in get_error_message(Source(path=path, sheet="May"))


def test_one_workbook_may_hold_both_tables(write_file):
    candidates = [["candidate_id", "race"], ["007", "White"], [7, "Asian"]]
    path = write_file(make_workbook(Scores=[row[:4] for row in SHEET_ROWS], People=candidates), "s.xlsx")
    assert read_valid(path, path).candidate_records == {("007", "White"), ("7", "Asian")}


def test_spreadsheet_error_is_not_read_as_blank(write_file):
    path = write_file(make_workbook(Data=[*SHEET_ROWS, ["j3", "x", "#DIV/0!", "HOT"]]), "s.xlsx")
    assert "row 6, column 'score' (1 row): the score is not a finite number" in get_error_message(path)


def test_decimal_setting_does_not_apply_to_numeric_cells(write_file):
    path = write_file(make_workbook(Data=[["score", "badge"], [1.234, "HOT"], ["1,5", "HOT"]]), "s.xlsx")
    assert read_valid(path, decimal=",").get_column("score") == [1.234, 1.5]


FRAME_TRANSFORMS = {
    "duplicate and mixed index": lambda table: table.set_axis([9, 9, "x", None]),
    "named index": lambda table: table.set_index(["candidate_id", "job_id"]),
    "index that repeats a column": lambda table: table.set_index("job_id", drop=False),
    "categories": lambda table: table.astype("category"),
    "unused categories": lambda table: table.astype({"job_id": pd.CategoricalDtype(["j0", "j1", "j2"])}),
    "objects": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "mixed": lambda table: table.assign(
        candidate_id=["007", 7.0, "NA", "007"], score=["87%", np.float64(0.5), Decimal("0.125"), pd.NA]
    ),
    "non-string headers": lambda table: pd.concat([table, pd.DataFrame({0: [[1]] * 4, None: 2})], axis=1),
}


@pytest.mark.parametrize("transform", FRAME_TRANSFORMS.values(), ids=FRAME_TRANSFORMS)
def test_data_frame_variant_is_read_without_mutation(transform):
    table = transform(make_frame())
    original = table.copy()
    result = read_valid(table)
    assert (result.rows, result.candidate_records, result.inputs.job_ids.to_pylist()) == (
        ROWS,
        CANDIDATE_RECORDS,
        ["j1", "j2"],
    )
    pd.testing.assert_frame_equal(table, original)


def test_data_frame_is_hashed_by_value():
    first, second, other = (
        read_valid(frame).inputs.records[0]
        for frame in (make_frame(), make_frame(), make_frame().assign(gender="F"))
    )
    assert first.sha256 == second.sha256 != other.sha256
    assert (first.name, first.size_bytes) == ("data frame", None)


def test_parquet_logical_types_are_converted(tmp_path):
    candidate_id = uuid.UUID(int=5)
    table = {
        "job_id": pa.array([b"j1"]),
        "candidate_id": pa.array([candidate_id.bytes], pa.uuid()),
        "score": pa.array([Decimal("0.870")]),
        "badge": pa.array(["HOT"], pa.large_string()),
        "zip": pa.array([Decimal("2139.000")]),
        "gender": pa.nulls(1),
    }
    pq.write_table(pa.table(table), tmp_path / "s.parquet")
    result = read_valid(tmp_path / "s.parquet")
    assert (result.rows, result.candidate_records) == (
        [("j1", str(candidate_id), 0.87, 2)],
        {(str(candidate_id), "2139", None)},
    )


def test_undecodable_binary_error_omits_values(write_file):
    message = get_error_message(
        write_file(make_frame().assign(gender=[b"Ann\xe9"] * 4).to_parquet(), "s.parquet")
    )
    assert "column 'gender'" in message and "Ann" not in message


@pytest.fixture
def database(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "hunter2.db")) as connection:
        make_frame().to_sql("scores", connection, index=False)
    monkeypatch.setenv("SCORES_URL", f"sqlite:///{tmp_path}/hunter2.db")


def make_query_source(text):
    return Source(query=text, url_env="SCORES_URL")


def test_sqlite_query_is_read(database):
    result = read_valid(
        make_query_source("select *, 'a' as tenant from scores where job_id like 'j%' and ':x' != '';"),
        tenant="a",
    )
    assert (result.rows, result.candidate_records) == (ROWS, CANDIDATE_RECORDS)
    assert "hunter2" not in repr(result.inputs.records)
    assert result.inputs.locate_record(result.get_column("record")[1]) == "SQL query, row 2"


def test_query_is_never_committed(database):
    assert "SELECT" in get_error_message(make_query_source("delete from scores"))
    assert read_valid(make_query_source("select * from scores")).rows == ROWS


@pytest.mark.parametrize("url_format", ["sqlite:///{}", "sqlite:///file:{}?uri=true&mode=rw"])
@pytest.mark.parametrize(
    "query",
    [
        "with old as (select 1) delete from scores returning *",
        "drop table scores",
        "pragma journal_mode = wal",
        "vacuum into '{}.copy'",
    ],
)
def test_sqlite_connection_is_read_only(database, tmp_path, monkeypatch, url_format, query):
    path = tmp_path / "hunter2.db"
    monkeypatch.setenv("SCORES_URL", url_format.format(path))
    original = path.read_bytes()
    assert "writes nothing" in get_error_message(make_query_source(query.format(path)))
    assert path.read_bytes() == original == b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert read_valid(make_query_source("select * from scores")).rows == ROWS


def test_query_runs_once(database):
    source = make_query_source("select random() as candidate_id, 'HOT' as badge from scores")
    with closing(PartitionedSource(source, Settings(), "scores")) as open_source:
        first, second = (
            [
                batch.columns[0].to_pylist()
                for batch in open_source.partitions[0].read_columns(["candidate_id"])
            ]
            for _ in range(2)
        )
    assert first == second and len(set(first[0])) == 4


@pytest.mark.parametrize("url", [None, "hunter2", "nosuch://me:hunter2@/db", "sqlite:///{}/hunter2.missing"])
def test_query_error_omits_database_url(database, monkeypatch, tmp_path, url):
    if url:
        monkeypatch.setenv("SCORES_URL", url.format(tmp_path))
    message = get_error_message(make_query_source("select * from missing"))
    assert "hunter2" not in message and ("SCORES_URL" if url else "query failed") in message
    assert not (tmp_path / "hunter2.missing").exists()


def test_url_env_must_name_a_set_variable(monkeypatch):
    monkeypatch.delenv("SCORES_URL", raising=False)
    assert "Set the environment variable SCORES_URL" in get_error_message(make_query_source("select 1"))
    assert "hunter2" not in get_error_message(Source(query="select 1", url_env="sqlite:///hunter2"))


@pytest.mark.skipif(not os.environ.get("BIAS_AUDIT_TEST_POSTGRES"), reason="no PostgreSQL server")
def test_postgresql_query_is_read():
    def make_postgres_source(text):
        return Source(query=text, url_env="BIAS_AUDIT_TEST_POSTGRES")

    result = read_valid(
        make_postgres_source(
            """select 'j' || n % 2 as job_id, n::bigint as candidate_id, (n / 1000.0)::numeric(9, 3) as score,
               n > 1 as badge, timestamptz '1970-01-01 01:00:01+01' as scored_at
               from generate_series(1000, 61000) n order by n;"""
        ),
        badges=["0", "1"],
    )
    assert result.rows == [(f"j{n % 2}", str(n), n / 1000, 1) for n in range(1000, 61001)]
    assert set(result.get_column("scored_at")) == {1_000_000}
    assert "Garcia" not in get_error_message(make_postgres_source("select 'Garcia'::text::int as score"))
    nested = make_postgres_source(
        """select decode('ff00', 'hex') as job_id, md5('')::uuid as candidate_id, 'HOT' as badge,
           '{"sex": {"name": "F"}}'::jsonb as form, array['Asian', null, 'White'] as race"""
    )
    result = read_valid(nested, columns={"gender": "form.sex.name"})
    assert result.rows[0][0] == "ff00"
    assert result.candidate_records == {(str(uuid.UUID(hashlib.md5().hexdigest())), "F", "Asian; White")}
    setting = "select current_setting('transaction_read_only') as job_id, 'HOT' as badge"
    assert read_valid(make_postgres_source(setting)).rows[0][0] == "on"


def test_preview_returns_matches_and_first_rows(write_file):
    path = write_file("Title\nReq ID,Person ID,score,Sex,Gender\n" + BODY)
    preview = preview_source(Source(path=str(path)), Settings(), row_count=2)
    assert preview.columns == {"job_id": "Req ID", "score": "score"}
    assert preview.ambiguous_headers == {"gender": ["Sex", "Gender"], "candidate_id": ["Person ID"]}
    assert preview.rows.column_names == preview.headers and preview.rows["Person ID"].to_pylist() == [
        "007",
        "7",
    ]


def test_preview_spans_row_groups(tmp_path):
    # Arrow ends a batch with its row group only if a column is read as a dictionary.
    rows = pd.DataFrame({"job_id": ["j1", "j2"] * 150, "age": range(300), "score": 0.5})
    rows = rows.assign(**{f"note_{index}": [f"text {row:09}" for row in range(300)] for index in range(8)})
    rows.to_parquet(tmp_path / "scores.parquet", row_group_size=100)
    preview = preview_source(Source(path=str(tmp_path / "scores.parquet")), Settings(), row_count=250)
    assert preview.rows.to_pydict() == rows[:250].astype(str).to_dict("list")


def test_source_options_override_tenant_settings(write_file):
    scores = write_file("candidate_id~score~badge\né~1,234~HOT\n".encode("cp1252"))
    candidates = write_file("candidate_id,gender\né,F\n", "c.csv")
    result = read_with_errors(
        Source(path=str(scores), encoding="cp1252", delimiter="~", decimal=","), candidates, decimal="."
    )
    assert (result.rows, result.candidate_records) == ([(0, "é", 1.234, 2)], {("é", "F")})


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ats.db", b"SQLite format 3\x00\x10\x00", "is a SQLite database"),
        ("report.pdf", b"%PDF-1.7\n\xe2\xe3", "is a PDF"),
        ("scores.feather", b"ARROW1\x00\x00", "Feather"),
        ("export.xls", b"\xef\xbb\xbf\n<HTML><body><table>", "is HTML or XML"),
    ],
)
def test_unsupported_format_is_named(write_file, name, content, expected):
    assert expected in get_error_message(write_file(content, name))


def test_database_url_as_a_path_names_the_settings_and_not_the_password():
    message = get_error_message("postgresql+psycopg://ann:secret@/ats")
    assert "'query' and 'url_env'" in message and "secret" not in message
