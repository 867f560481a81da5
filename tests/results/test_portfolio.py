"""Portfolio totals, verdicts and pseudonymization."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_portfolio
from audit.results.portfolio import build_portfolio
from audit.results.portfolio_headline import describe_portfolio_headline
from audit.results.portfolio_significance import compute_portfolio_significance
from audit.results.pseudonymization import assign_pseudonyms, format_aliases, pseudonymize_result
from tests.impact.count_tables import make_berkeley_rows
from tests.tenants import expand_counts, make_tenant

UNBIASED_ROWS = expand_counts({"Female": (6000, 20_000), "Male": (6000, 20_000)})


def make_portfolio(*tenants, missing=(), inactive=()):
    """Each of `tenants` is a data frame or an evaluated result."""
    results = [tenant if isinstance(tenant, audit.Audit) else audit.evaluate(tenant) for tenant in tenants]
    summaries = [
        pseudonymize_result(result, f"Tenant {'ABCDEFGHIJKL'[index]}") for index, result in enumerate(results)
    ]
    return build_portfolio(summaries, missing, "p", ReportSettings(), inactive)


def test_totals_match_single_table_with_tenants_as_jobs():
    tenants = [
        make_tenant(seed, 900, positive_rate=0.2 + seed / 10).drop(columns=["score", "candidate_id"])
        for seed in range(3)
    ]
    joined = audit.evaluate(
        pd.concat(rows.assign(job_id=index) for index, rows in enumerate(tenants)), pool="scored"
    )
    totals = [analysis for analysis in make_portfolio(*tenants).analyses if analysis.sample == "raw"]
    assert len(totals) == 3
    for analysis in totals:
        expected = joined.analysis(analysis.attribute)
        assert (analysis.chi_square, analysis.groups) == (expected.chi_square, expected.groups)


def test_adverse_tenant_makes_portfolio_adverse_when_totals_pass():
    portfolio = make_portfolio(UNBIASED_ROWS, expand_counts({"Female": (30, 300), "Male": (90, 300)}))
    assert (portfolio.totals_verdict, portfolio.verdict) == ("pass", "adverse")
    assert "Employer B" in portfolio.headline and "would hide this" in portfolio.headline


def test_totals_detect_disparity_that_is_inconclusive_in_every_tenant():
    portfolio = make_portfolio(*[expand_counts({"Female": (14, 70), "Male": (22, 70)})] * 10)
    assert ({tenant.verdict for tenant in portfolio.tenants}, portfolio.verdict) == (
        {"inconclusive"},
        "adverse",
    )


def test_tenant_mix_and_job_mix_are_not_adverse():
    high_rates, low_rates = (
        {"Male": (1200, 2000), "Female": (600, 1000)},
        {"Male": (200, 1000), "Female": (1200, 6000)},
    )
    portfolio = make_portfolio(expand_counts(high_rates), expand_counts(low_rates))
    assert portfolio.verdict == "inconclusive" and "which employers" in portfolio.analyses[0].findings[0].text
    assert (
        make_portfolio(make_berkeley_rows(), expand_counts({"Female": (30, 100), "Male": (30, 100)})).verdict
        == "inconclusive"
    )


def test_small_job_mix_effects_do_not_accumulate_across_tenants():
    high_rate_job = expand_counts({"Male": (24, 40), "Female": (12, 20)}, job="easy")
    low_rate_job = expand_counts({"Male": (2, 20), "Female": (4, 40)}, job="hard")
    portfolio = make_portfolio(*[audit.evaluate(pd.concat([high_rate_job, low_rate_job]))] * 12)
    [finding] = portfolio.analyses[0].findings
    assert (portfolio.verdict, finding.kind) == ("inconclusive", "job_mix")
    assert (finding.ratio, finding.within_jobs_ratio) == pytest.approx((16 / 26, 1), abs=0.02)


def test_attribute_with_only_suppressed_groups_is_omitted_from_totals():
    rows = pd.concat(
        expand_counts({"Female": (1, 4), "Male": (2, 4)}).assign(race=race) for race in ("White", "Black")
    )
    assert [analysis.attribute for analysis in make_portfolio(rows, rows).analyses] == ["gender", "race"]


def test_missing_tenant_is_listed_and_prevents_pass():
    assert make_portfolio(UNBIASED_ROWS, UNBIASED_ROWS).verdict == "pass"
    portfolio = make_portfolio(UNBIASED_ROWS, UNBIASED_ROWS, missing=["Tenant C"])
    assert portfolio.verdict == "inconclusive" and "could not be audited (Employer C)" in portfolio.headline
    assert make_portfolio(missing=["Tenant A", "Tenant B"]).verdict == "inconclusive"


def test_inactive_tenant_is_listed_and_allows_pass():
    portfolio = make_portfolio(UNBIASED_ROWS, UNBIASED_ROWS, inactive=["Tenant C"])
    assert (portfolio.verdict, portfolio.inactive) == ("pass", ("Tenant C",))
    assert "2 employers with applications in the period" in portfolio.headline


def test_portfolio_of_only_inactive_tenants_is_not_a_pass():
    portfolio = make_portfolio(inactive=["Tenant A", "Tenant B"])
    assert portfolio.verdict == "inconclusive" and "nothing was audited" in portfolio.headline


def test_tenant_with_different_badges_affects_verdict_but_not_totals():
    two_badge_result = audit.evaluate(
        expand_counts({"Female": (30, 300), "Male": (90, 300)}), badges=["COLD", "HOT"]
    )
    portfolio = make_portfolio(UNBIASED_ROWS, two_badge_result, UNBIASED_ROWS)
    assert ([tenant.in_totals for tenant in portfolio.tenants], portfolio.verdict) == (
        [True, False, True],
        "adverse",
    )
    assert portfolio.scope.candidates == 80_000


def test_portfolio_contains_no_tenant_or_job_name():
    jobs = {
        "Acme sales": {"Female": (200, 1000), "Male": (400, 1000)},
        "Acme care": {"Female": (400, 1000), "Male": (200, 1000)},
    }
    rows = pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items())
    result = audit.evaluate(rows, tenant="acme", name="Acme Ltd")
    assert "Acme" in result.headline
    assert "acme" not in make_portfolio(result, UNBIASED_ROWS).model_dump_json().lower()


def test_reasons_contain_no_job_or_custom_group_name():
    unbiased_job = expand_counts({"Female": (3000, 10_000), "Male": (3000, 10_000)}, job="Other")
    rows = pd.concat(
        [unbiased_job, expand_counts({"Female": (198, 1000), "Male": (300, 1000)}, job="Acme nurse")]
    )
    rows["office"] = ["Acme East", "Acme West"] * (len(rows) // 2)
    result = audit.evaluate(rows, attributes=["office"])
    assert "Acme nurse" in result.analysis("gender").reasons[0].text
    assert "Acme" not in make_portfolio(result, UNBIASED_ROWS).model_dump_json()


@pytest.mark.parametrize(
    ("tenant_count", "last_pseudonym"), [(26, "Tenant Z"), (27, "Tenant AA"), (703, "Tenant AAA")]
)
def test_pseudonyms_are_unique_and_ordered_by_salted_hash(tenant_count, last_pseudonym):
    tenant_ids = [f"t{index:03}" for index in range(tenant_count)]
    pseudonyms = assign_pseudonyms(tenant_ids, "salt")
    assert (len(set(pseudonyms.values())), list(pseudonyms.values())[-1]) == (tenant_count, last_pseudonym)
    assert tenant_ids != list(pseudonyms) != list(assign_pseudonyms(tenant_ids, "pepper"))


def test_job_named_like_group_or_badge_changes_only_job_names():
    jobs = {
        "Female": {"Female": (200, 1000), "Male": (400, 1000)},
        "HOT": {"Female": (400, 1000), "Male": (200, 1000)},
    }
    result = audit.evaluate(pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items()))
    analysis = pseudonymize_result(result, "Tenant A").analyses[0]
    assert analysis.groups == result.analyses[0].groups
    assert {finding.places for finding in analysis.findings} == {("no. 1",), ("no. 2",)}
    assert all("HOT" in finding.text and "Female candidates" in finding.text for finding in analysis.findings)


def test_headline_without_title_starts_after_title():
    portfolio = make_portfolio(UNBIASED_ROWS, UNBIASED_ROWS)
    assert portfolio.headline == "No adverse impact found in any of the 2 employers."
    assert describe_portfolio_headline(portfolio, has_title=False) == "in any of the 2 employers."
    portfolio = make_portfolio(missing=["Tenant A"])
    assert portfolio.headline == "Inconclusive. 1 employer could not be audited (Employer A)."
    assert (
        describe_portfolio_headline(format_aliases(portfolio), has_title=False)
        == "1 employer could not be audited (Employer A)."
    )


@pytest.fixture(scope="module")
def passing_summary():
    return pseudonymize_result(audit.evaluate(UNBIASED_ROWS), "Tenant")


def make_summaries(summary, p_values):
    """Copy `summary` for each of `p_values`. A tenant is adverse if its p-value is at most 0.05."""
    return [
        summary.model_copy(
            update={"alias": f"Tenant {index}"}
            | ({"verdict": "adverse", "adjusted_p_value": p_value} if p_value <= 0.05 else {})
        )
        for index, p_value in enumerate(p_values)
    ]


@pytest.mark.parametrize(
    ("p_values", "verdict", "expected_text"),
    [
        (
            [0.004],
            "inconclusive",
            "adverse for 1 of 200 employers (Employer 0). Chance alone would give up to 10",
        ),
        (
            [0.03, 0.01, 1e-6],
            "adverse",
            "(Employer 2, Employer 0 and Employer 1). Chance alone would give up to 10",
        ),
        ([0.03, 1e-6], "adverse", "does not explain Employer 1."),
        ([0.03] * 25, "adverse", "does not explain that count"),
    ],
)
def test_verdict_allows_for_200_tenants(passing_summary, p_values, verdict, expected_text):
    tenants = make_summaries(passing_summary, p_values + [1] * (200 - len(p_values)))
    portfolio = build_portfolio(tenants, [], "p", ReportSettings())
    assert (portfolio.verdict, portfolio.totals_verdict) == (verdict, "pass")
    assert expected_text in portfolio.headline
    assert len(portfolio.list_aliases("adverse")) == len(p_values)


@pytest.mark.parametrize("tenant_count", [2, 20, 200])
def test_false_positive_rate_is_controlled_for_uniform_p_values(passing_summary, tenant_count):
    """Uniform p-values are the worst case: 5% of the tenants, and of the totals, are adverse."""
    p_values = np.random.default_rng(tenant_count).random((400, tenant_count + 1))
    false_alarm_count = sum(
        compute_portfolio_significance(make_summaries(passing_summary, row[1:]), row[0]).is_significant
        for row in p_values
    )
    assert binomtest(false_alarm_count, len(p_values), 0.05, "greater").pvalue > 0.05


def test_only_audited_tenant_needs_no_correction(passing_summary):
    assert compute_portfolio_significance(make_summaries(passing_summary, [0.04]), None).is_significant


def test_clearly_biased_tenant_among_200_makes_portfolio_adverse(passing_summary):
    result = audit.evaluate(expand_counts({"Female": (180, 1000), "Male": (300, 1000)}))
    tenants = [*make_summaries(passing_summary, [1] * 199), pseudonymize_result(result, "Tenant X")]
    portfolio = build_portfolio(tenants, [], "p", ReportSettings())
    assert (portfolio.verdict, portfolio.significance.confirmed) == ("adverse", ("Tenant X",))


def test_group_name_that_occurs_only_among_withheld_labels_is_numbered():
    result = audit.evaluate(expand_counts({"Leeds": (5, 20), "York": (9, 20)}, "site"), attributes=["site"])
    analysis = result.analyses[0].model_copy(update={"withheld_labels": {"Hull": 2}})
    summary = pseudonymize_result(result.model_copy(update={"analyses": (analysis,)}), "Tenant A")
    assert summary.analyses[0].withheld_labels == {"no. 3": 2}


def test_portfolio_says_which_tenants_were_filtered():
    rows = UNBIASED_ROWS.assign(site=["north", "south"] * 20_000)
    portfolio = make_portfolio(audit.evaluate(rows, filter={"site": "north"}), UNBIASED_ROWS)
    assert [tenant.filtered for tenant in portfolio.tenants] == [True, False]
    html = render_portfolio(portfolio, ReportSettings())
    assert "For 1 employer, a filter limited" in html and html.count("Filtered data only") == 1
    assert "north" not in html
