"""The outcome study in the HTML report and the workbook."""

import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from tests.documents import HtmlPage, read_workbook_sheets, to_records
from tests.studies.outcomes.datasets import EDGE_CASES, evaluate_edge_case, make_labeled_tenant


def render_report_text(result):
    return HtmlPage(render_html(result, ReportSettings())).text


def test_report_gives_true_positive_rate_of_underrated_group(tmp_path):
    rows = make_labeled_tenant(1, 6000, races=None, score_penalty=0.6)
    result = audit.evaluate(rows, top_k=1000)
    expected_rate = (rows.badge != "COLD")[(rows.gender == "Female") & (rows.outcome == 1)].mean()

    text = render_report_text(result)
    assert f"Of those who did well, {expected_rate:.1%} of Female candidates had a positive badge" in text
    assert "The model underrates Female candidates" in text
    assert "biased sample" in text

    records = to_records(read_workbook_sheets(result, tmp_path)["Outcomes"])
    values = {(record["Group"], record["Measure"]): record["Value"] for record in records}
    assert values["Female", "True positive rate"] == pytest.approx(expected_rate)


def test_report_states_equal_accuracy_for_unbiased_model():
    result = audit.evaluate(make_labeled_tenant(2, 8000, races=None), top_k=2000)
    assert "about as accurate for each large group" in render_report_text(result)


@pytest.mark.parametrize("case", EDGE_CASES)
def test_section_and_sheet_are_present_only_with_two_scored_groups(case, tmp_path):
    result = evaluate_edge_case(case)
    has_section = "biased sample" in render_report_text(result)
    has_sheet = "Outcomes" in read_workbook_sheets(result, tmp_path)
    assert has_section == has_sheet == ("unscored" not in case)
