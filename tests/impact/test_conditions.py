"""Each pass condition on a table of counts that violates it, and the figures given with a verdict."""

from typing import get_args

import pandas as pd
import pytest

import audit
from audit.impact.conditions import PASS_CONDITIONS
from audit.impact.finding_models import ReasonCode
from audit.rendering.messages import load_builtin_messages
from tests.documents import HtmlPage
from tests.tenants import expand_counts, make_tenant

EQUAL = {"Female": (1500, 5000), "Male": (1500, 5000)}
EQUAL_RACES = {"White": (1500, 5000), "Hispanic": (900, 3000)}


def list_codes(result, attribute="gender"):
    return [reason.code for reason in result.analysis(attribute).reasons]


def read_first_page(result, directory):
    result.write_html(directory / "report.html")
    return HtmlPage((directory / "report.html").read_text()).text.partition("Notice")[0]


def test_every_reason_code_has_one_condition_and_a_headline():
    # Disclosure control adds `borderline`.
    assert sorted(["borderline", *(condition.code for condition in PASS_CONDITIONS)]) == sorted(
        get_args(ReasonCode)
    )
    codes = {code.removeprefix("impact.headline.cause.") for code in load_builtin_messages("impact")}
    # Only a balanced sample has `job_level`, and it has no headline.
    assert set(get_args(ReasonCode)) - codes == {"job_level"}


def test_significant_gap_of_a_small_group_prevents_a_pass_and_states_its_test():
    result = audit.evaluate(expand_counts(EQUAL_RACES | {"Black": (40, 190)}, "race"))
    assert (result.verdict, list_codes(result, "race")) == ("inconclusive", ["significant_gap"])
    assert "significant (p = 0.00" in result.analysis("race").reasons[0].text
    assert "chance" not in result.findings[0].text


def test_gap_in_one_job_is_not_called_chance():
    jobs = {
        "a": {"Female": (403, 4000), "Male": (597, 4000)},
        "b": {"Female": (6000, 20_000), "Male": (6000, 20_000)},
    }
    jobs |= {f"c{index}": {"Female": (15, 50), "Male": (15, 50)} for index in range(100)}
    result = audit.evaluate(
        pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items()), pool="scored"
    )
    assert list_codes(result)[0] == "stratum_gap"
    assert "significant (p < 0.001)" in result.findings[0].text and "chance" not in result.findings[0].text


@pytest.mark.parametrize(("successes", "codes"), [(600, []), (500, ["unknown_gap"]), (2000, ["unknown_gap"])])
def test_unknown_rate_prevents_a_pass_only_when_it_differs(successes, codes):
    assert list_codes(audit.evaluate(expand_counts(EQUAL | {"Declined": (successes, 2000)}))) == codes


@pytest.mark.parametrize("value", ["Declined", None, "White"])
def test_unusable_race_column_prevents_a_pass(value):
    result = audit.evaluate(expand_counts(EQUAL).assign(race=value))
    assert (result.verdict, result.analysis("race").required_candidates) == ("inconclusive", None)
    assert "for race" in result.headline


def test_significant_gap_in_one_intersection_group_prevents_a_pass():
    counts = {"White": EQUAL, "Black": {"Female": (142, 600), "Male": (205, 600)}}
    result = audit.evaluate(
        pd.concat(expand_counts(by_gender).assign(race=race) for race, by_gender in counts.items())
    )
    assert [result.analysis(name).verdict for name in ("gender", "race")] == ["pass", "pass"]
    assert result.verdict != "pass"


def test_primary_pairs_get_most_of_alpha():
    # Fisher's two-sided p is 0.012 on either rate: under 0.04, but over 0.01.
    on_main_rate = {
        "Female": {"COLD": 444, "WARM": 26, "HOT": 30},
        "Male": {"COLD": 415, "WARM": 55, "HOT": 30},
    }
    on_top_badge = {
        "Female": {"COLD": 250, "WARM": 194, "HOT": 56},
        "Male": {"COLD": 250, "WARM": 165, "HOT": 85},
    }
    main_result, top_result = (
        audit.evaluate(expand_counts(counts)) for counts in (on_main_rate, on_top_badge)
    )
    assert (main_result.verdict, top_result.verdict) == ("adverse", "inconclusive")
    assert main_result.findings[0].adjusted_p_value <= 0.05 < top_result.findings[0].adjusted_p_value


def test_required_candidates_for_two_equal_groups_follows_the_closed_form():
    # A pass needs |z| + 1.96 standard errors within ln 1.25, where the variance is 4 * 0.7 / (0.3 * total).
    # |z| is below 1.41 in 0.8 / 0.95 of the draws.
    expected = 4 * 0.7 / 0.3 * ((1.41 + 1.96) / 0.2231) ** 2
    result = audit.evaluate(expand_counts({"Female": (30, 100), "Male": (30, 100)}))
    assert result.analysis("gender").required_candidates == pytest.approx(expected, rel=0.08)


def test_first_page_names_cleared_groups_and_the_data_needed(tmp_path):
    rows = expand_counts({"White": (900, 3000), "Hispanic": (450, 1500), "Black": (70, 260)}, "race")
    rows["scored_at"] = pd.date_range("2026-01-01", "2026-01-31")[rows.index % 31]
    analysis = (result := audit.evaluate(rows)).analysis("race")
    assert analysis.cleared_groups == ("White", "Hispanic")
    assert analysis.required_months == pytest.approx(analysis.required_candidates / 4760, abs=0.2)
    page = read_first_page(result, tmp_path)
    assert "Cleared: White and Hispanic. Not cleared: Black." in page
    assert f"about {analysis.required_candidates:,} candidates" in page and "months of data" in page


def test_headline_says_when_the_shortlist_length_is_assumed():
    rows = make_tenant(
        0,
        4000,
        races=None,
        positive_rate=0.9,
        hot_rate=0.8,
        shift=lambda rows: -0.4 * (rows.gender == "Female"),
    )
    assert "top 500 assumed" in audit.evaluate(rows).headline
    assert "assumed" not in audit.evaluate(rows, top_k=500).headline


def test_a_thousand_intersection_groups_have_a_bounded_number_of_tests():
    genders, races = (
        {f"{prefix}{index}": 1 / size for index in range(size)} for prefix, size in (("g", 30), ("r", 33))
    )
    result = audit.evaluate(
        make_tenant(0, 60_000, genders=genders, races=races, hot_rate=0.3).drop(columns="score")
    )
    assert len(result.analysis("gender_race").groups) == 990 and result.significance.tests < 12_000
