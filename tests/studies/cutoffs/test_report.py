"""The cutoff study in the HTML report and the workbook."""

import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from tests.documents import HtmlPage, read_workbook_sheets, to_records
from tests.studies.outcomes.datasets import EDGE_CASES, evaluate_edge_case
from tests.tenants import make_tenant


def render_report_text(result):
    return HtmlPage(render_html(result, ReportSettings())).text


def test_report_gives_impact_ratio_of_biased_model(tmp_path):
    rows = make_tenant(1, 6000, races=None, shift=lambda rows: -0.6 * (rows.gender == "Female"))
    result = audit.evaluate(rows, top_k=1000)
    is_female, is_top_decile = rows.gender == "Female", rows.score.rank(ascending=False) <= 600
    expected_ratio = is_top_decile[is_female].mean() / is_top_decile[~is_female].mean()

    text = render_report_text(result)
    assert "The gap by gender stays whether a tenth or half" in text
    assert f"at the top 10% the ratio is {expected_ratio:.2f}" in text
    assert "Do not adjust scores or cutoffs by group" in text

    selected_counts = {
        (record["Kind of cutoff"], record["Cutoff"], record["Group"]): record["Selected"]
        for record in to_records(read_workbook_sheets(result, tmp_path)["Cutoffs by group"])
    }
    assert selected_counts["Top % of each job", 10, "Female"] == is_top_decile[is_female].sum()


def test_report_states_no_disparity_for_unbiased_model():
    result = audit.evaluate(make_tenant(2, 8000, races=None), top_k=2000)
    assert "No cutoff shows a statistically significant gap." in render_report_text(result)


def test_report_notes_that_unbiased_scores_do_not_clear_biased_badges():
    rows = make_tenant(3, 4000, races=None)
    rows["badge"] = rows.badge.mask((rows.gender == "Female") & (rows.badge == "HOT"), "WARM")
    assert "This does not clear the adverse finding" in render_report_text(audit.evaluate(rows, top_k=2000))


@pytest.mark.parametrize("case", EDGE_CASES)
def test_section_and_sheet_are_present_only_with_scores_or_ranks(case, tmp_path):
    result = evaluate_edge_case(case)
    has_section = "one cutoff for everyone" in render_report_text(result)
    has_sheet = "Cutoffs" in read_workbook_sheets(result, tmp_path)
    assert has_section == has_sheet == (case != "badges only")
