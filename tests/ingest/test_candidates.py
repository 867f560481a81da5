"""Candidate attributes, the join of the two tables, bands and tenant filtering."""

import pandas as pd
import pytest

from audit.config.settings import Settings
from audit.config.source import Source
from audit.ingest.preview import list_tenants
from tests.ingest.helpers import ROWS, get_error_message, make_frame, read_valid

CANDIDATES_CSV = "id,gender,zip\n007,Woman,2139.0\n7, M ,02139-4307\n7,M,02139-4307\nx,F,\nx,F,1\n"


def test_records_from_both_tables_are_deduplicated(write_file):
    result = read_valid(make_frame(), write_file(CANDIDATES_CSV, "c.csv"))
    assert result.candidate_records == {
        ("007", None, "F"),
        ("7", None, "M"),
        ("NA", None, None),
        ("007", "2139", "Woman"),
        ("7", "02139-4307", "M"),
    }
    inputs = result.inputs
    assert (inputs.candidate_attributes.candidate_count, inputs.unscored_candidate_count, result.notes) == (
        3,
        1,
        {"not_listed": 1},
    )
    assert {entry.key: entry.count for entry in inputs.candidate_row_counts.lines} == {
        "listed": 3,
        "without_rows": 2,
    }


def test_candidates_pool_includes_unscored_candidates(write_file):
    result = read_valid(make_frame(), write_file(CANDIDATES_CSV, "c.csv"), pool="candidates")
    assert (
        result.rows,
        result.inputs.candidate_attributes.candidate_count,
        result.inputs.unscored_candidate_count,
    ) == (
        ROWS,
        4,
        1,
    )
    assert ("x", "1", "F") in result.candidate_records


@pytest.mark.parametrize("pool", [None, "candidates"])
def test_join_matching_under_half_is_an_error(write_file, pool):
    assert "Only 1 of the 3 candidates" in get_error_message(
        make_frame(), write_file("id,race\n7,White\n8,White\n", "c.csv"), pool=pool
    )


def test_candidates_table_requires_candidate_id_in_scores(write_file):
    assert "no candidate_id column in data frame" in get_error_message(
        make_frame().drop(columns="candidate_id"), write_file(CANDIDATES_CSV)
    )


def test_candidate_id_header_may_differ_between_tables(write_file):
    scores = make_frame().rename(columns={"candidate_id": "Who"})
    assert read_valid(scores, write_file(CANDIDATES_CSV), columns={"candidate_id": "Who"}).notes == {
        "not_listed": 1
    }


def test_names_resembling_null_or_boolean_are_preserved(write_file):
    names = ["Null", "Na", "True", "José García", "O’Brien"]
    result = read_valid(write_file("badge,first_name\n" + "".join(f"HOT,{name}\n" for name in names)))
    assert result.candidate_records == set(enumerate(names))


@pytest.mark.parametrize(
    ("ages", "edges", "bands"),
    [
        ([24, 25, 39.0, 40, None], [25, 40], ["Under 25", "25 to 39", "25 to 39", "40 and over", None]),
        (["25", "26", "Prefer not to say"], [25, 26], ["25", "26 and over", "Prefer not to say"]),
        ([39.5, 2.5], [2.5, 40], ["2.5 to under 40"] * 2),
        ([39.5], [25, 40], ["25 to under 40"]),
    ],
)
def test_numeric_values_are_binned_into_named_bands(ages, edges, bands):
    result = read_valid(pd.DataFrame({"Age": ages, "badge": "HOT"}), bands={"age": edges})
    assert result.candidate_records == set(enumerate(bands))


def test_non_numeric_column_cannot_be_banded():
    table = pd.DataFrame({"age": ["25-34", "35-44", "50"], "badge": "HOT"})
    assert "2 of 3 values are not numbers" in get_error_message(table, bands={"age": [40]})


def make_multi_tenant_frame():
    other_tenant_rows = make_frame().assign(
        tenant="Globex", score="bad", candidate_id=["", "p", "q", "r"], badge="?"
    )
    return pd.concat([other_tenant_rows, make_frame().assign(tenant=["acme", "Acme", " ACME", "acme"])])


def test_rows_of_other_tenants_are_not_validated_or_counted(small_batches):
    candidates = pd.DataFrame(
        {"tenant": ["acme", "acme", "Globex"], "id": ["7", "007", "7"], "race": list("ABC")}
    )
    result = read_valid(
        pd.concat([make_multi_tenant_frame()[:4]] * 5 + [make_multi_tenant_frame()]),
        candidates,
        tenant="acme",
        is_shared=True,
    )
    assert result.rows == ROWS and result.inputs.candidate_ids.to_pylist() == ["007", "7", "NA"]
    assert result.inputs.candidate_attributes.columns["race"].dictionary.to_pylist() == ["A", "B"]
    assert (result.inputs.score_row_counts.rows_read, result.inputs.candidate_row_counts.rows_read) == (4, 2)


def test_list_tenants_returns_distinct_sorted_ids():
    assert list_tenants(make_multi_tenant_frame(), Settings()) == ["ACME", "Globex"]
    assert list_tenants(make_frame(), Settings()) is None


@pytest.mark.parametrize("tenant", [None, "initech"])
def test_absent_tenant_error_omits_other_tenant_ids(tenant):
    message = get_error_message(make_multi_tenant_frame(), tenant=tenant)
    assert "column 'tenant'" in message and "Globex" not in message and "acme" not in message.lower()
    single_tenant_frame = make_frame().assign(tenant="Globex")
    assert read_valid(single_tenant_frame, tenant=tenant).rows == ROWS
    assert "Globex" not in get_error_message(single_tenant_frame, tenant=tenant, is_shared=True)


def test_blank_tenant_is_an_error():
    assert "row 2, column 'tenant' (1 row)" in get_error_message(
        make_frame().assign(tenant=["a", "", "b", "a"]), tenant="a"
    )


def test_partition_directory_supplies_tenant(write_file, tmp_path):
    write_file(make_frame().to_csv(index=False) + "\n", "t/tenant=acme/p.csv")
    write_file("Title\n" + make_frame().to_csv(index=False) + "\nragged,row\n", "t/tenant=globex/p.csv")
    result = read_valid(tmp_path / "t", tenant="acme", is_shared=True)
    assert (result.rows, result.row_counts) == (ROWS, {"empty": 1})


def test_id_column_names_the_join_key_of_one_table(write_file):
    scores = write_file("Applicant Ref,badge\n1,HOT\n2,COLD\n", "scores.csv")
    path = write_file("id,Person Number,gender\n1,2,F\n2,1,M\n", "people.csv")
    columns = {"candidate_id": "Applicant Ref"}
    result = read_valid(scores, Source(path=path, id_column="Person Number"), columns=columns)
    assert result.inputs.records[1].columns["candidate_id"] == "Person Number"
    message = get_error_message(scores, Source(path=path, id_column="Person No"), columns=columns)
    assert "no column 'Person No' in people.csv. It is named in 'id_column'" in message
