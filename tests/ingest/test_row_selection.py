"""The `filter` setting, empty windows, and the isolation of tenants that share a table."""

import datetime

import numpy as np
import pandas as pd
import pytest

import audit
from audit.config.loader import build_config
from audit.config.source import Source
from audit.errors import AuditError, EmptyWindowError
from tests.ingest.helpers import CSV, get_error_message, make_frame, read_valid

WINDOW = {"from": "2026-01-01", "to": "2026-03-31"}


def list_candidates(result):
    return [row[1] for row in result.rows]


def make_scores(**columns):
    return pd.DataFrame({"candidate_id": [*"abcd"], "badge": "HOT", **columns})


@pytest.mark.parametrize(
    ("values", "accepted", "expected"),
    [
        (["US", " us ", "CA", None], "US", "ab"),
        (["US", "MX", "CA", None], ["CA", "MX", ""], "bcd"),
        ([4.0, 4.2, 5.0, 4.0], 4.0, "ad"),
        (["FALSE", "0", "Yes", None], False, "abd"),
        ([True, False, True, None], True, "ac"),
    ],
)
def test_filter_selects_rows_and_counts_the_rest(values, accepted, expected):
    result = read_valid(make_scores(**{"My Field": values}), filter={"my_field": accepted})
    assert (list_candidates(result), result.row_counts) == ([*expected], {"filtered": 4 - len(expected)})


def test_filtered_rows_are_not_validated():
    scores = make_scores(badge=["HOT", "?", "HOT", "HOT"], score=["1", "x", "2", "3"], keep=[1, 0, 1, 1])
    assert list_candidates(read_valid(scores, filter={"keep": 1})) == [*"acd"]


@pytest.mark.parametrize("settings", [{}, {"window": WINDOW}])
def test_filter_without_a_column_or_a_match_is_an_error(settings):
    scores = make_scores(site="x", scored_at="2026-02-01")
    assert "It is named in 'filter'" in get_error_message(scores, filter={"city": "x"}, **settings)
    assert "matches 'filter' on 'site'" in get_error_message(scores, filter={"site": "y"}, **settings)


def test_filter_on_the_candidates_table_removes_score_rows():
    candidates = pd.DataFrame(
        {"candidate_id": [*"abc"], "gender": "F", "is_test": [0, 1, 0], "site": [*"xxy"]}
    )
    result = read_valid(make_scores(), candidates, filter={"is_test": False})
    assert (list_candidates(result), result.row_counts) == ([*"acd"], {"filtered": 1})
    assert list_candidates(read_valid(make_scores(), candidates, filter={"site": "x", "is_test": False})) == [
        "a"
    ]


def test_filter_selects_the_production_model():
    def make_rows(gender, version, date, selected_count):
        badges = np.where(np.arange(200) < selected_count, "HOT", "COLD")
        ids = [f"{gender}{index}" for index in range(200)]
        return pd.DataFrame(
            {"candidate_id": ids, "gender": gender, "Release": version, "scored_at": date, "badge": badges}
        )

    scores = pd.concat(
        make_rows(*arguments)
        for arguments in [
            ("F", "4.2", "2026-10-01", 50),
            ("M", "4.2", "2026-10-01", 100),
            ("F", "5.0", "2026-10-02", 100),
            ("M", "5.0", "2026-10-02", 100),
        ]
    )
    columns = {"model_version": "Release"}
    with pytest.raises(AuditError, match="several model versions"):
        audit.evaluate(scores, columns=columns)
    result = audit.evaluate(scores, columns=columns, filter={"model_version": 4.2})
    ratios = result.to_frame().query("group == 'Female' and sample == 'raw'").impact_ratio
    assert (result.verdict, ratios.min()) == ("adverse", 0.5)


def test_filter_column_is_part_of_the_hash_of_a_data_frame():
    hashes = {
        read_valid(make_scores(site=[*sites]), filter={"site": "x"}).inputs.records[0].sha256
        for sites in ("xxxy", "xxyy")
    }
    assert len(hashes) == 2


def test_tenant_filter_adds_to_the_default_filter(tmp_path):
    document = {
        "defaults": {"filter": {"is_test": False, "site": "x"}},
        "tenants": {"a": {"scores": "a.csv", "filter": {"site": ["y", 7]}}},
    }
    assert build_config(document, tmp_path).tenants[0].settings.filter == {
        "is_test": ("False",),
        "site": ("y", "7"),
    }


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("tenant", {"tenant": "own", "is_shared": True}),
        ("Customer", {"filter": {"Customer": "own"}}),
        ("Region", {"filter": {"Region": "own"}}),
    ],
)
@pytest.mark.parametrize("has_candidate_column", [False, True])
def test_inputs_do_not_depend_on_other_tenants(tmp_path, header, settings, has_candidate_column):
    def read_summary(other_count):
        ids = [*"abcd", *map(str, range(other_count))]
        table = pd.DataFrame({"candidate_id": ids, header: ["own"] * 4 + ["other"] * other_count})
        (tmp_path / "s.csv").write_text(table.assign(badge="HOT").to_csv(index=False) + ",,\n" * other_count)
        table = table if has_candidate_column else table[["candidate_id"]]
        table.assign(gender="F").to_csv(tmp_path / "c.csv", index=False)
        sources = [
            Source(path=str(tmp_path / name), shared=header == "Region") for name in ("s.csv", "c.csv")
        ]
        inputs = read_valid(*sources, **settings).inputs
        records = [record.model_dump(exclude={"sha256"}) for record in inputs.records]
        return inputs.score_row_counts, inputs.candidate_row_counts, inputs.unscored_candidate_count, records

    summary = read_summary(3)
    assert summary == read_summary(30)
    assert (summary[0].rows_read, summary[1].rows_read) == (4, 4)


@pytest.mark.parametrize(
    ("scores", "settings"),
    [
        (make_scores(scored_at="2025-01-01"), {}),
        (make_scores(scored_at="2026-02-01")[:0], {}),
        (make_scores(scored_at="2026-02-01", tenant=[*"xxyy"]), {"tenant": "z", "is_shared": True}),
    ],
)
def test_tenant_without_rows_in_the_window_has_its_own_error_type(scores, settings):
    candidates = pd.DataFrame({"candidate_id": ["a", "b"], "gender": "F", "tenant": ["x", "y"]})
    with pytest.raises(EmptyWindowError):
        read_valid(scores, candidates, window=WINDOW, **settings)


def test_invalid_rows_or_no_window_are_not_an_empty_window(write_file):
    for scores, settings in [
        (make_scores(scored_at=["2025-01-01"] * 3 + [None]), {"window": WINDOW}),
        (write_file(CSV.splitlines()[0]), {}),
    ]:
        with pytest.raises(AuditError) as error:
            read_valid(scores, **settings)
        assert type(error.value) is AuditError


def test_rank_beside_a_score_is_passed_as_tie_rank():
    result = read_valid(make_frame().assign(rank=["2", "1", "first", None]))
    np.testing.assert_array_equal(result.get_column("tie_rank"), [2, 1, np.nan, np.nan])
    assert result.notes == {"unreadable_rank": 1}


def test_table_of_only_ranks_has_no_badges():
    result = read_valid(pd.DataFrame({"rank": [1, 2], "gender": ["F", "M"]}))
    assert (result.inputs.has_badges, result.get_column("badge")) == (False, [-1, -1])


@pytest.mark.parametrize("error", ["#REF!", "#UNCALCULATED!"])
@pytest.mark.parametrize("selection", [{"tenant": "a"}, {"filter": {"lane": "x"}}, {"window": WINDOW}])
def test_cell_error_is_reported_only_in_audited_rows(error, selection):
    table = pd.DataFrame(
        {
            "badge": "HOT",
            "gender": ["F", error],
            "lane": ["x", "y"],
            "scored_at": ["2026-01-05", "2026-06-05"],
        }
    )
    assert "row 2, column 'gender' (1 row): the cell has" in get_error_message(table)
    if "tenant" in selection:
        table["tenant"] = ["a", "b"]
    assert len(read_valid(table, **selection).rows) == 1


def test_cell_error_of_an_unscored_candidate_is_not_reported():
    candidates = pd.DataFrame({"candidate_id": ["a", "b"], "gender": ["F", "#REF!"]})
    scores = pd.DataFrame({"candidate_id": ["a", "b"], "badge": "HOT"})
    assert read_valid(scores[:1], candidates).candidate_records == {("a", "F")}
    assert "row 2, column 'gender'" in get_error_message(scores, candidates)


@pytest.mark.parametrize(
    ("header", "selection"), [("tenant", {"tenant": "a"}), ("lane", {"filter": {"lane": "a"}})]
)
def test_cell_error_in_a_selecting_column_is_reported(header, selection):
    table = pd.DataFrame({"badge": "HOT", "gender": "F", header: ["a", "b", "#REF!"]})
    assert f"row 3, column '{header}'" in get_error_message(table, **selection)


@pytest.mark.parametrize(
    ("cells", "filter_value"),
    [
        ([1.125, 2.0], 1.125),
        ([True, False], "yes"),
        ([False, True], 0),
        (pd.to_datetime(["2026-01-05 10:30", "2026-01-06 00:00"]), datetime.date(2026, 1, 5)),
        (pd.to_datetime(["2026-01-05", "2026-01-06"], utc=True), "2026-01-05"),
        (["2026-01-05T10:30:00Z", "2026-01-05T11:00:00Z"], datetime.datetime(2026, 1, 5, 10, 30)),
    ],
)
def test_filter_matches_typed_cells(cells, filter_value):
    table = pd.DataFrame({"candidate_id": ["a", "b"], "badge": "HOT", "gender": "F", "lane": cells})
    assert read_valid(table, filter={"lane": filter_value}).candidate_records == {("a", "F")}


def test_age_bands_apply_to_dates_of_birth():
    table = pd.DataFrame({"badge": ["HOT", "COLD"] * 10, "DOB": ["1960-01-05"] * 8 + ["2000-01-05"] * 12})
    frame = audit.evaluate(table.assign(scored_at="2026-03-01"), bands={"age": [30, 50]}).to_frame()
    assert set(zip(frame.group, frame.candidates, strict=True)) == {("Under 30", 12), ("50 and over", 8)}
