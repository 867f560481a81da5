"""The Local Law 144 tables by job category, against pandas and under subtraction."""

import numpy as np
import pytest

import audit
from audit.config.report import ReportSettings
from audit.privacy import stratum_tables
from audit.report.pages import render_study_document
from tests.documents import HtmlPage, read_workbook_sheets, to_records
from tests.privacy.disclosure import FACTS, list_published_sets, search_for_leak
from tests.tenants import make_tenant

RACES = {"White": 0.6, "Asian": 0.3, "Two or More Races": 0.07, "": 0.03}
CATEGORY_BY_JOB = {"J0": "Sales", "J1": "Sales", "J2": "Support", "J3": "Support", "J4": "Crafts", "J5": ""}


def make_rows(seed, candidate_count, jobs_per_candidate=2):
    rows = make_tenant(seed, candidate_count, len(CATEGORY_BY_JOB), jobs_per_candidate, races=RACES)
    return rows.assign(job_category=rows.job_id.map(CATEGORY_BY_JOB))


def list_printed_rows(result):
    return [
        (item.category, row)
        for item in result.ll144.job_categories
        for table in item.tables
        for row in table.rows
        if row.selected is not None and row.applicants
    ]


@pytest.mark.parametrize("shape", ["badges", "counts"])
def test_counts_and_ratios_match_pandas(shape):
    rows = make_rows(0, 600, 1 if shape == "counts" else 2)
    is_selected = rows.badge != "COLD"
    table = rows
    if shape == "counts":
        table = rows.value_counts(["job_id", "job_category", "gender", "race", "badge"]).reset_index()
    result = audit.evaluate(table, pool="scored", top_k=50, ll144=FACTS | {"small_categories": "print"})
    assert [item.category for item in result.ll144.job_categories] == ["Crafts", "Sales", "Support"]
    printed_rows = list_printed_rows(result)
    assert len(printed_rows) == 3 * (2 + 3 + 6)
    for category, row in printed_rows:
        in_category = rows[(rows.job_category == category) & ((rows.race != "") | (row.race is None))]
        keys = {column: value for column, value in {"gender": row.sex, "race": row.race}.items() if value}
        members = in_category[(in_category[list(keys)] == list(keys.values())).all(axis=1)]
        assert (row.applicants, row.selected) == (len(members), is_selected[members.index].sum())
        rates = is_selected[in_category.index].groupby([in_category[column] for column in keys]).mean()
        assert row.impact_ratio == pytest.approx(is_selected[members.index].mean() / rates.max())


def test_document_and_workbook_have_each_category(tmp_path):
    rows = make_rows(1, 1500)
    result = audit.evaluate(rows, pool="scored", ll144=FACTS)
    women = rows[(rows.job_category == "Sales") & (rows.gender == "Female")]
    expected_counts = len(women), (women.badge != "COLD").sum()
    page = HtmlPage(render_study_document("ll144", result, ReportSettings()))
    assert f"Sales: {(rows.job_category == 'Sales').sum():,} applicants" in page.text
    assert ["Female", *map(str, expected_counts)] in [row[:3] for row in page.rows]
    records = to_records(read_workbook_sheets(result, tmp_path)["Local Law 144 by category"])
    assert ("Sales", "Female", *expected_counts) in [
        (record["Job category"], record["Sex"], record["Applicants"], record["Counted"]) for record in records
    ]


def make_partly_inferred_rows(seed):
    """The main tables count a few inferred candidates whom the summary omits, so subtraction is possible."""
    rows = make_rows(seed, 260, 1 + seed % 2)
    rows["first_name"] = np.where(rows.gender == "Female", "Mary", "Robert")
    rows.loc[rows.candidate_id.str[1:].astype(int) < 16, "gender"] = ""
    return rows


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 5))]
)
def test_subtraction_exposes_nobody(seed):
    rows = make_partly_inferred_rows(seed)
    result, masks = list_published_sets(rows, ll144=FACTS)
    assert list_printed_rows(result)
    assert not search_for_leak(masks, rows.candidate_id)


def test_subtraction_succeeds_if_the_tables_skip_disclosure_control(monkeypatch):
    monkeypatch.setattr(
        stratum_tables._PublishedCells, "get_request_mask", lambda _, name, request: request.is_requested
    )
    rows = make_partly_inferred_rows(0)
    assert search_for_leak(list_published_sets(rows, ll144=FACTS)[1], rows.candidate_id)


def test_partial_pool_has_no_tables():
    assert audit.evaluate(make_rows(0, 200), pool="unknown", ll144=FACTS).ll144.job_categories == ()
