import re

import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html, render_study_document
from audit.report.writer import write_reports
from tests.documents import HtmlPage, extract_pdf_pages
from tests.tenants import expand_counts

FACTS = {
    "audit_date": "2026-01-15",
    "distribution_date": "2025-06-01",
    "auditor": "Example Assurance",
    "data_source": "The applicant system.",
    "data_explanation": "Every application in 2025.",
    "population": "applicants",
}


def evaluate_sample(**facts):
    rows = pd.concat(
        [
            expand_counts({"Male": (60, 100), "Female": (45, 100), "Non-binary": (3, 10)}).assign(
                race="White"
            ),
            expand_counts({"Female": (3, 3)}).assign(race="Asian"),
            expand_counts({"Male": (0, 20)}),
        ]
    )
    rows["score"] = (rows.badge == "HOT") * 2.5
    return audit.evaluate(rows, badges=["COLD", "HOT"], ll144=FACTS | facts)


@pytest.fixture(scope="module")
def page():
    return HtmlPage(
        render_study_document("ll144", evaluate_sample(small_categories="print"), ReportSettings())
    )


def test_document_lists_every_category_with_rate_and_ratio(page):
    rows = [row[:5] for row in page.rows]
    assert ["White", "210", "108", "51.4%", "0.514"] in rows
    assert ["Female, White", "100", "45", "45.0%", "0.450"] in rows
    assert ["Male, Black or African American", "0", "0", "–", "–"] in rows
    assert ["Non-binary", "10", "3", "30.0%", "0.600"] in rows
    assert ["Race or ethnicity", "20", "20"] in page.rows
    assert ["Median score", "0"] in page.rows


def test_document_states_required_facts_and_no_verdict(page):
    for fact in (
        "January 15, 2026",
        "January 15, 2027",
        "June 1, 2025",
        "The applicant system.",
        "is the harm",
    ):
        assert fact in page.text
    assert not re.search(r"four-fifths|\bpass|\bfail|adverse|compliant", page.text, re.IGNORECASE)


def test_a_category_under_five_people_is_printed_and_marked(page):
    assert ["Asian †", "3", "3", "100.0%", "1.000"] in [row[:5] for row in page.rows]
    assert "Fewer than five people" in page.text


def test_ratios_are_shown_both_ways_only_if_the_reference_is_under_two_percent(page):
    # Asian women are 3 of 233 applicants. The next highest rate is that of White men, 60%.
    assert ["Female, White", "100", "45", "45.0%", "0.450", "0.750"] in page.rows
    assert ["Female, Asian †", "3", "3", "100.0%", "1.000", "1.667"] in page.rows
    suppressed_page = HtmlPage(render_study_document("ll144", evaluate_sample(), ReportSettings()))
    assert "2% or more" in page.text and "2% or more" not in suppressed_page.text


def test_main_report_reconciles_the_low_ratios():
    # For both HOT and the median, White and its two intersections are low, and White women remain so.
    text = HtmlPage(render_html(evaluate_sample(small_categories="print"), ReportSettings())).text
    assert "Of its 14 ratios for favorable outcomes over all jobs, 6 are under 0.80" in text
    assert "with 2% or more, the count is 2." in text


def test_document_gives_the_dates_of_the_data_and_no_confidentiality_legend(page):
    assert ["Dates of the data", "Not recorded"] in page.rows and "Confidential" not in page.text
    result = evaluate_sample(data_start="2025-01-01", data_end="2025-12-31")
    dated_page = HtmlPage(render_study_document("ll144", result, ReportSettings()))
    assert ["Dates of the data", "January 1, 2025 to December 31, 2025"] in dated_page.rows


def test_exclusions_show_the_ratios_both_ways():
    result = evaluate_sample(
        exclude_under_2_percent=True, exclusion_justification="Too few to compare.", small_categories="print"
    )
    page = HtmlPage(render_study_document("ll144", result, ReportSettings()))
    assert ["White", "210", "108", "51.4%", "0.514", "1.000"] in page.rows
    assert ["Asian †", "3", "3", "100.0%", "1.000", "excluded"] in page.rows
    assert "Too few to compare." in page.text


@pytest.mark.slow
def test_summary_is_a_separate_document(tmp_path):
    paths = write_reports(
        evaluate_sample(population="resume_bank"), tmp_path, ["html", "pdf"], ReportSettings()
    )
    assert [path.name for path in paths] == ["report.html", "ll144.html", "report.pdf", "ll144.pdf"]
    assert "outside the law" in extract_pdf_pages(paths[-1].read_bytes())[0]


def test_small_categories_are_withheld_by_default():
    page = HtmlPage(render_study_document("ll144", evaluate_sample(), ReportSettings()))
    assert ["Asian", "3", "withheld", "–", "–"] in page.rows
    assert "fewer than five people are withheld" in page.text


def test_document_omits_the_tenant_id_and_unrelated_settings():
    result = evaluate_sample().model_copy(update={"tenant": "cust-0042", "name": "cust-0042"})
    html = render_study_document("ll144", result, ReportSettings())
    assert not re.search("cust-0042|top_k|min_balanced|regression_margin", html)


def test_document_names_the_column_of_a_filter_but_not_its_values(page):
    rows = expand_counts({"Male": (60, 100), "Female": (45, 100)}).assign(site=["site-17", "site-18"] * 100)
    result = audit.evaluate(rows, badges=["COLD", "HOT"], ll144=FACTS, filter={"site": "site-17"})
    html = render_study_document("ll144", result, ReportSettings())
    assert "filtered by “site”" in html and "site-17" not in html
    assert "filtered" not in page.text
