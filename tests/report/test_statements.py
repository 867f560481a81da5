"""The conditions under which the report's generated statements appear."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.impact.finding_models import Reason, ReasonCode
from audit.rendering.overrides import TEMPLATE_DIRECTORY
from audit.report.attributes import build_attribute_views
from audit.report.next_steps import select_tenant_steps
from audit.report.pages import render_html
from audit.studies.funnel.study import FUNNEL
from audit.studies.probe.models import ProbeCitation
from tests.documents import HtmlPage
from tests.studies.funnel.factories import STAGES, make_funnel_rows
from tests.tenants import expand_counts, make_tenant


def render_text(result):
    return HtmlPage(render_html(result, ReportSettings())).text


def test_intersection_that_is_not_assessed_states_the_reason():
    rows = expand_counts({"Female": (2, 6), "Male": (2, 6)}).assign(race=["White", "Black"] * 6)
    section = render_text(audit.evaluate(rows)).partition("(intersectional) Not assessed")[2]
    assert section.startswith(" ○Fewer than two groups by gender and race")


def test_pass_reports_lowest_ratio_without_link_to_more_results():
    text = render_text(audit.evaluate(expand_counts({"Female": (1440, 3000), "Male": (1500, 3000)})))
    assert "at 0.96 times the rate of Male candidates (48.0% against 50.0%). That is the lowest" in text
    assert "There is more in the results" not in text
    assert "Read beyond the verdict" not in text


def test_inconclusive_intersection_adds_no_link_to_more_results():
    equal_rows = expand_counts({"Female": (60, 150), "Male": (60, 150)})
    result = audit.evaluate(pd.concat(equal_rows.assign(race=race) for race in ("White", "Black")))
    verdicts = [analysis.verdict for analysis in result.analyses if analysis.sample == "raw"]
    assert verdicts == ["pass", "pass", "inconclusive"] and not result.findings
    assert "There is more in the results" not in render_text(result)


def test_adverse_study_appears_on_page_one_and_in_conclusions():
    rows = make_funnel_rows({"Female": (1600, 300, 100), "Male": (1200, 600, 200)})
    result = audit.evaluate(rows, stages=STAGES, pool="scored", badges=["COLD", "HOT"])
    text = render_text(result)
    assert result.verdict == "pass"
    assert text.index("Read beyond the verdict") < text.index("Contents")
    assert text.index("Later stages. A gap opens on the way to “Interview”") < text.index("Who advanced")


def test_cross_job_and_single_job_ratios_are_reported_separately():
    jobs = {job: {"Female": (14, 40), "Male": (20, 40)} for job in "ABCDEFGHIJ"}
    jobs["K"] = {"Female": (20, 200), "Male": (100, 200)}
    rows = pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items())
    text = render_text(audit.evaluate(rows, badges=["COLD", "HOT"], pool="scored"))
    assert "Female: 0.53 across jobs; 0.20 in one job" in text  # 160 of 600 against 300 of 600
    assert "across jobs is 0.53 (overall rate). In job “K” the ratio is 0.20." in text
    assert "A job that is not listed is not cleared" in text


def test_rates_tested_in_single_jobs_are_listed(adverse_result):
    assert (
        render_text(adverse_result).count(
            "tested alone on “Overall rate”, “Shortlist rate” and “Top-badge rate”"
        )
        == 1
    )


def test_page_one_reports_inferred_share():
    rows = expand_counts({"Female": (50, 100), "Male": (50, 100)}).assign(first_name="Mary")
    rows.loc[rows.index[:30], "gender"] = None
    assert "Gender was inferred from names for 15.0% of candidates," in render_text(
        audit.evaluate(rows, infer=["gender"])
    )


def get_first_page(result):
    return render_text(result).partition("1 Conclusions")[0]


def test_page_one_of_a_pass_says_what_it_does_not_cover():
    counts = {
        "Female": {"COLD": 1500, "WARM": 1480, "HOT": 20},
        "Male": {"COLD": 1500, "WARM": 1478, "HOT": 22},
        "Non-binary": {"COLD": 6, "WARM": 6},
    }
    assumed, declared = (
        audit.evaluate(expand_counts(counts), top_k=9000, **pool) for pool in ({}, {"pool": "scored"})
    )
    assert assumed.verdict == "pass"
    first_page = get_first_page(assumed)
    assert "Groups not cleared: Non-binary." in first_page
    assert "not ruled out on the top-badge rate (by gender)." in first_page
    assert "taken to list everyone" in first_page and "taken to list everyone" not in render_text(declared)


@pytest.mark.parametrize("verdict", ["adverse", "pass"])
def test_page_one_of_a_pass_reports_an_adverse_probe(passing_result, verdict):
    first_page = get_first_page(add_probe_citation(passing_result, verdict))
    assert ("scores the same résumé differently" in first_page) == (verdict == "adverse")


def test_page_one_suggests_a_probe_only_if_the_report_cites_none():
    result = audit.evaluate(
        pd.DataFrame({"gender": ["Female", "Male"] * 200, "badge": ["COLD", "HOT"] * 180 + ["HOT"] * 40})
    )
    assert "bias-audit probe" in get_first_page(result)
    first_page = get_first_page(add_probe_citation(result, "adverse"))
    assert "bias-audit probe" not in first_page
    assert "scores differently by group" in first_page and "bias-audit alternatives" in first_page


def add_probe_citation(result, verdict):
    citation = ProbeCitation(
        verdict=verdict, headline=".", scorer="model", synthetic=False, created="2026-01-01", sha256="0" * 64
    )
    return result.model_copy(update={"probe": citation})


@pytest.mark.parametrize(
    "code", sorted(set(get_args(ReasonCode)) - {"job_level", "stratum_gap", "withheld_groups"})
)
def test_each_reason_has_a_next_step(passing_result, code):
    """The step of `stratum_gap` comes from its finding. No tenant's raw analysis has the other two codes."""
    analysis = passing_result.analysis("gender").model_copy(
        update={"reasons": (Reason(code=code, text="."),)}
    )
    result = passing_result.model_copy(update={"verdict": "inconclusive", "analyses": (analysis,)})
    step_codes = select_tenant_steps(result, build_attribute_views(result.analyses, result.scope), [])
    assert step_codes[0] not in ("extend_coverage", "record_response")
    assert f'"{step_codes[0]}":' in (TEMPLATE_DIRECTORY / "sections/summary_steps.html").read_text()


@pytest.mark.parametrize(("older_count", "expected_note"), [(520, "reference"), (480, "ratio 0.96")])
def test_page_one_shows_40_and_over_even_as_the_reference(older_count, expected_note):
    rows = expand_counts({30: (500, 1000), 50: (older_count, 1000)}, "age")
    assert f"40 and over: {expected_note}" in get_first_page(audit.evaluate(rows, bands={"age": [40]}))


def test_page_one_has_the_dates_of_the_data():
    rows = expand_counts({"Female": (30, 90), "Male": (30, 90)})
    assert "Dates of the data: not recorded" in get_first_page(audit.evaluate(rows))
    dated_result = audit.evaluate(rows.assign(scored_at=["2026-01-05", "2026-03-30"] * 90))
    assert "Dates of the data: January 5, 2026 to March 30, 2026" in get_first_page(dated_result)


def test_model_description_is_printed_or_said_to_be_missing(passing_result):
    branding = ReportSettings(model_description="Ranks résumés.", model_use="Sorts the inbox.")
    text = HtmlPage(render_html(passing_result, branding)).text
    assert "Ranks résumés. How it is used. Sorts the inbox." in text and "no description" not in text
    assert "no description of the model or of how recruiters use" in render_text(passing_result)


def test_parity_what_if_is_printed_only_on_request():
    rows = make_tenant(0, 600, 3, genders={"Female": 0.3, "Male": 0.7}, races=None)
    rows["interview_score"] = rows.score + np.random.default_rng(0).normal(size=len(rows))
    rows["stage"] = np.array(STAGES)[np.digitize(rows.interview_score, [0, 1.5])]
    result = audit.evaluate(rows, stages=STAGES, pool="scored", top_k=60)
    assert result.funnel.parity.overall.replay
    for is_requested in (False, True):
        branding = ReportSettings(parity_what_if=is_requested)
        assert ("equally many women and men" in render_html(result, branding)) == is_requested
        sheets = FUNNEL.build_sheets(result.funnel, branding)
        assert any("parity" in sheet.name for sheet in sheets) == is_requested


@pytest.mark.parametrize(("attribute", "groups"), [("gender", ("Female", "Male")), ("age", (50, 30))])
def test_conclusions_give_the_defense_that_applies_to_the_attribute(attribute, groups):
    counts = dict(zip(groups, [(100, 1000), (300, 1000)], strict=True))
    text = render_text(audit.evaluate(expand_counts(counts, attribute)))
    assert "refusing to adopt a less discriminatory alternative" in text
    assert ("reasonable factor other than age" in text) == (attribute == "age")


def test_conclusions_of_a_pass_cite_an_adverse_probe(passing_result):
    text = render_text(add_probe_citation(passing_result, "adverse"))
    assert "Counterfactual probe" in text.partition("Conclusions")[2].partition("The model and its use")[0]
    assert "Keep these figures as a baseline" not in text
