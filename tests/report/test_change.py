"""The change section, trend chart and change sheets."""

import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from audit.report.trend import draw_trend_chart
from audit.results.change import build_snapshot, compare_results
from audit.storage.history import load_result
from tests.documents import HtmlPage, extract_chart_texts, read_workbook_sheets, to_records
from tests.storage.test_format_1 import FIXTURE_DIRECTORY
from tests.tenants import expand_counts


def evaluate_period(name, female_success_count, model="One", **other_groups):
    rows = expand_counts({"Female": (female_success_count, 4000), "Male": (2000, 4000), **other_groups})
    return audit.evaluate(rows, period=name, report={"model": model})


def attach_change(*results):
    change = compare_results(
        results[-2], results[-1], 0.05, [build_snapshot(result) for result in results[:-1]]
    )
    return results[-1].model_copy(update={"change": change})


def render_page(result):
    return HtmlPage(render_html(result, ReportSettings()))


@pytest.fixture(scope="module")
def regressed_result():
    return attach_change(
        evaluate_period("Q1", 1900),
        evaluate_period("Q2", 1960, Other=(9, 20)),
        evaluate_period("Q3", 1200, "Two"),
    )


def test_regression_appears_on_page_one_and_in_change_section(regressed_result):
    page = render_page(regressed_result)
    first_page = page.text.partition("Notice")[0]
    assert "Regression: worse than Q2" in first_page and "The model changed" in first_page
    assert "The model went from “One” to “Two”" in page.text
    assert ["Female", "Male", "Overall rate", "0.98", "0.60", "yes"] in page.rows
    assert "Other (gender)" in page.text.partition("Not compared")[2]


def test_trend_chart_has_labels_and_alt_text(regressed_result):
    chart = next(image for image in render_page(regressed_result).images if image["alt"].startswith("Lowest"))
    assert {"Q1", "Q2", "Q3", "0.95", "0.98", "0.60", "One", "Two"} <= set(extract_chart_texts(chart["src"]))
    assert "Q3, with a new model (Two): adverse impact found; gender 0.60." in chart["alt"]


def test_workbook_has_change_and_trend_sheets(regressed_result, tmp_path):
    sheets = read_workbook_sheets(regressed_result, tmp_path)
    (row,) = to_records(sheets["Change"])
    assert (row["Ratio before"], row["Ratio now"], row["Regression"]) == pytest.approx((0.98, 0.6, "yes"))
    assert [record["Lowest ratio"] for record in to_records(sheets["Trend"])] == pytest.approx(
        [0.95, 0.98, 0.6]
    )
    assert ["Changed: model", "from One to Two"] in sheets["About"]


def test_no_regression_is_reported_for_improvement_or_first_period():
    first, second = evaluate_period("Q1", 1200), evaluate_period("Q2", 1960)
    text = render_page(attach_change(first, second)).text
    assert "The verdict has improved from “Adverse impact found”" in text and "worse than" not in text
    assert "Change over time" not in render_page(first).text


def test_change_section_renders_without_comparable_ratios():
    text = render_page(
        attach_change(
            evaluate_period("Q1", 1900), audit.evaluate(expand_counts({"A": (0, 50), "B": (0, 50)}))
        )
    ).text
    assert "No ratio could be compared" in text


def test_less_evidence_is_on_page_one_and_not_called_a_regression():
    text = render_page(attach_change(evaluate_period("Q1", 1740), evaluate_period("Q2", 1650))).text
    assert "no regression. There is less evidence" in text.partition("Notice")[0]
    assert "improved" not in text and "worse than" not in text


def test_stored_comparison_is_rendered_with_its_own_definition():
    text = render_page(load_result(FIXTURE_DIRECTORY / "output/north/2026-Q4")).text
    assert "The verdict is unchanged" in text and "a regression was any worse verdict" in text


def test_baseline_of_another_version_is_noted_on_page_one():
    baseline = load_result(FIXTURE_DIRECTORY / "output/north/2026-Q4")
    result = audit.evaluate(FIXTURE_DIRECTORY / "north.csv", top_k=50, period="2027-Q1")
    text = render_page(attach_change(baseline, result)).text
    assert "The audit’s method changed in between" in text.partition("Notice")[0]
    assert "a changed verdict alone is not a regression" in text


def test_twelve_date_ranges_have_distinct_trend_labels(regressed_result):
    snapshots = [
        regressed_result.change.after.model_copy(update={"period": f"2026-{month:02}-29_2027-{month:02}-28"})
        for month in range(1, 13)
    ]
    texts = set(extract_chart_texts(draw_trend_chart(snapshots).source))
    assert {"to 2027", *(f"{month:02}-28" for month in range(1, 13))} <= texts
