"""The portfolio's report and workbook."""

import re

import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.rendering.pdf import render_pdf
from audit.report import portfolio_report
from audit.report.pages import render_portfolio
from audit.report.writer import write_portfolio
from audit.results.portfolio import build_portfolio
from audit.results.portfolio_models import Portfolio
from audit.results.pseudonymization import assign_pseudonyms, pseudonymize_result
from tests.documents import (
    BERKELEY,
    HtmlPage,
    extract_chart_texts,
    extract_pdf_pages,
    read_workbook_sheets,
    to_records,
)
from tests.storage.test_format_1 import FIXTURE_DIRECTORY
from tests.tenants import expand_counts

DEFAULT_BRANDING = ReportSettings()


def evaluate_tenant(female_counts, male_counts, **settings):
    return audit.evaluate(expand_counts({"Female": female_counts, "Male": male_counts}), **settings)


def make_portfolio(*results, missing_count=0, has_regression=False):
    aliases = list(assign_pseudonyms(map(str, range(len(results) + missing_count)), "").values())
    tenants = [
        pseudonymize_result(result, alias).model_copy(update={"regression": has_regression})
        for result, alias in zip(results, aliases, strict=False)
    ]
    return build_portfolio(tenants, aliases[len(results) :], "2026-12", DEFAULT_BRANDING)


def render_page(portfolio):
    return HtmlPage(render_portfolio(portfolio, DEFAULT_BRANDING))


@pytest.fixture(scope="module")
def passing_tenant():
    return evaluate_tenant((3000, 10_000), (3000, 10_000), name="Secret Ltd")


@pytest.fixture(scope="module")
def adverse_tenant():
    equal_counts, unequal_counts = (
        {"Female": (90, 300), "Male": (90, 300)},
        {"Female": (30, 300), "Male": (90, 300)},
    )
    rows = pd.concat(
        [expand_counts(equal_counts, job="Secret clerk"), expand_counts(unequal_counts, job="Secret welder")]
    )
    return audit.evaluate(rows, pool="scored", top_k=600)


def test_page_one_reports_adverse_tenant_hidden_by_totals(passing_tenant, adverse_tenant, tmp_path):
    portfolio = make_portfolio(passing_tenant, adverse_tenant, missing_count=1)
    page = render_page(portfolio)
    first_page = page.text.partition("1 Every employer")[0]
    assert "would hide the adverse impact in 1 employer" in first_page
    assert "Employer C could not be audited" in first_page
    assert {"Employer B: Female", "0.67", "All employers together"} <= set(
        extract_chart_texts(page.images[0]["src"])
    )
    assert "Secret" not in page.text + str(read_workbook_sheets(portfolio, tmp_path))


def test_adverse_tenant_that_chance_explains_is_reported_but_not_escalated(passing_tenant, tmp_path):
    tenants = [pseudonymize_result(passing_tenant, f"Tenant {letter}") for letter in "ABCDEFG"]
    marginal_tenant = pseudonymize_result(evaluate_tenant((70, 200), (100, 200)), "Tenant H")
    tenants.append(marginal_tenant.model_copy(update={"adjusted_p_value": 0.02}))
    portfolio = build_portfolio(tenants, [], "2026-12", DEFAULT_BRANDING, inactive=["Tenant I"])
    page = render_page(portfolio)
    first_page = page.text.partition("1 Every employer")[0]
    assert "Inconclusive The verdict is adverse for 1 of 8 employers (Employer H)" in first_page
    assert "up to 0.4 would be adverse" in first_page and "Follow up each adverse verdict" in first_page
    assert "counsel" not in first_page and "would hide" not in first_page
    assert "Employer I had no applications" in first_page and "Could be a false alarm" in page.text
    records = {
        row["Employer"]: row for row in to_records(read_workbook_sheets(portfolio, tmp_path)["Employers"])
    }
    assert records["Employer H"]["Statistically significant, given the number of employers"] == "no"
    assert (records["Employer H"]["Verdict"], records["Employer I"]["Verdict"]) == ("adverse", "inactive")


def test_appendices_are_capped_and_adverse_tenants_have_priority(passing_tenant, adverse_tenant, monkeypatch):
    monkeypatch.setattr(portfolio_report, "MAX_APPENDIX_COUNT", 2)
    source = render_portfolio(make_portfolio(*[passing_tenant] * 3, adverse_tenant), DEFAULT_BRANDING)
    assert re.findall(r"Appendix: Employer (\w)", source) == ["A", "D"]
    assert set(re.findall(r'href="#employer-(\w)"', source)) == {"a", "d"}
    assert "tables.xlsx, has the findings and figures of all 4" in source


def test_lowest_ratio_gets_the_appendix_among_equal_verdicts(monkeypatch):
    monkeypatch.setattr(portfolio_report, "MAX_APPENDIX_COUNT", 1)
    portfolio = make_portfolio(*(evaluate_tenant((count, 20), (10, 20)) for count in (9, 7, 8)))
    assert re.findall(r"Appendix: Employer (\w)", render_portfolio(portfolio, DEFAULT_BRANDING)) == ["B"]


def test_totals_do_not_pass_when_every_tenant_withholds_a_rejected_group():
    counts = {"White": (30, 60), "Asian": (18, 36), "Black": (0, 4)}
    portfolio = make_portfolio(*[audit.evaluate(expand_counts(counts, "race"), pool="scored")] * 40)
    [reason] = portfolio.analyses[0].reasons
    assert (portfolio.totals_verdict, reason.code) == ("inconclusive", "withheld_groups")
    assert reason.detail.share >= 0.04 and portfolio.analyses[0].cleared_groups == ()
    text = render_page(portfolio).text
    assert "Black: 160" in text and "A gap against them would not show" in text


def test_stored_portfolio_is_not_described_as_corrected():
    results_file = FIXTURE_DIRECTORY / "output/_portfolio/2026-Q4/results.json"
    text = render_page(Portfolio.model_validate_json(results_file.read_bytes())).text
    assert "the worst among the employers" in text and "allows for that" not in text


def test_berkeley_as_six_tenants_has_published_values(tmp_path):
    portfolio = make_portfolio(
        *(evaluate_tenant(counts["Female"], counts["Male"]) for counts in BERKELEY.values())
    )
    page = render_page(portfolio)
    assert "92.205" in page.text and "Within employers" in page.text
    [within_row] = (row for row in page.rows if row[2:] == ["0.68", "Male", "Overall rate"])
    assert within_row[0] == "Female" and within_row[1].startswith("1.06 ●")
    assert ["Male", "313 (37.9%)", "0 (0.0%)", "512 (62.1%)"] in [row[:4] for row in page.rows]
    groups = to_records(read_workbook_sheets(portfolio, tmp_path)["Groups"])
    hot_counts = {
        row["Employer"]: row["HOT"] for row in groups if (row["Sample"], row["Group"]) == ("raw", "Female")
    }
    assert hot_counts == {"All employers": 557} | {
        f"Employer {key}": counts["Female"][0] for key, counts in BERKELEY.items()
    }


def test_tenant_with_different_badges_is_excluded_from_totals(passing_tenant, tmp_path):
    rows = expand_counts({"Female": dict.fromkeys("VWXYZ", 20), "Male": dict.fromkeys("VWXYZ", 30)})
    portfolio = make_portfolio(passing_tenant, passing_tenant, audit.evaluate(rows, badges=list("VWXYZ")))
    page = render_page(portfolio)
    assert "Employer C: the badges differ" in page.text
    assert ["Male", *["30 (20.0%)"] * 5] in page.rows
    groups = to_records(read_workbook_sheets(portfolio, tmp_path)["Groups"])
    assert {row["Z"] for row in groups if row["Sample"] == "raw"} == {"", 20, 30}


def test_all_files_are_written_when_all_tenants_are_missing(tmp_path):
    paths = write_portfolio(
        make_portfolio(missing_count=2), tmp_path, ["pdf", "html", "json", "xlsx"], DEFAULT_BRANDING
    )
    assert [path.name for path in paths] == ["results.json", "report.html", "tables.xlsx", "report.pdf"]
    assert "Inconclusive 2 employers could not be audited" in extract_pdf_pages(paths[-1].read_bytes())[0]


def test_totals_have_no_verdict_without_gender_or_race():
    result = audit.evaluate(expand_counts({"Yes": (5, 20), "No": (9, 20)}, "veteran"), attributes=["veteran"])
    text = render_page(make_portfolio(result, result)).text
    assert "The totals give no verdict" in text and "Employer B, veteran" in text
    assert not re.search(r"\bnan\b|\bNone\b(?! [a-z])|[a-z]\.[A-Z]| [.,;] ", text)


@pytest.mark.parametrize(
    ("adverse_count", "other_pair_count", "missing_count", "has_regression"),
    [(1, 2, 0, False), (2, 4, 0, False), (5, 3, 30, True), (1, 5, 30, True), (9, 1, 30, True)],
)
def test_page_one_does_not_overflow(
    passing_tenant, tmp_path, adverse_count, other_pair_count, missing_count, has_regression
):
    (tmp_path / "portfolio.html").write_text(
        '{% extends "default/portfolio.html" %}{% block body %}{% include "portfolio/summary.html" %}'
        '<p id="tenants"><span id="sign_off">End</span></p>{% endblock %}'
    )
    long_prefix, group_size = "Wordy " * 30, 20_000 if has_regression else 200
    rows = expand_counts(
        {f"{long_prefix}A": (group_size // 10, group_size), f"{long_prefix}B": (group_size // 2, group_size)}
    )
    adverse_tenant = audit.evaluate(rows.assign(race="API"))
    small_tenant = evaluate_tenant((5, 20), (5, 20), badges=["COLD", "HOT"])
    portfolio = make_portfolio(
        *[adverse_tenant] * adverse_count,
        *[small_tenant, passing_tenant] * other_pair_count,
        missing_count=missing_count,
        has_regression=has_regression,
    )
    first_page, second_page = extract_pdf_pages(
        render_pdf(render_portfolio(portfolio, ReportSettings(templates=str(tmp_path))))
    )
    assert "Record your response" in first_page and "Record your response" not in second_page
    assert ("worse than last time" in first_page) == has_regression
