"""Pass-through rates at each stage, and the report section that shows them."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from audit.studies.funnel.analysis import find_offer_index
from tests.documents import HtmlPage, extract_chart_texts, read_workbook_sheets, to_records
from tests.studies.funnel.factories import (
    STAGES,
    evaluate_funnel,
    evaluate_with_stages,
    get_rate,
    make_funnel_rows,
    make_hiring_rows,
)

OFFER_DISPARITY_COUNTS = {"Female": (600, 340, 60), "Male": (600, 280, 120)}


def render_section(rows, **settings):
    html = render_html(evaluate_with_stages(rows, **settings), ReportSettings())
    return HtmlPage(html.partition('<h2 id="funnel">')[2].partition("</section>")[0])


def test_pass_through_rates_and_ratios_match_counts():
    funnel = evaluate_funnel(make_funnel_rows(OFFER_DISPARITY_COUNTS))
    assert [step.selective for step in funnel.attributes[0].steps] == [False, True, True]
    assert get_rate(funnel, "Interview", "Female").rate == get_rate(funnel, "Interview", "Male").rate == 0.4
    female_rate = get_rate(funnel, "Offer", "Female")
    assert (female_rate.successes, female_rate.trials, female_rate.against, female_rate.impact_ratio) == (
        60,
        400,
        "Male",
        0.5,
    )
    expected_interval = confint_proportions_2indep(60, 400, 120, 400, "score", "ratio", correction=False)
    assert female_rate.interval == pytest.approx(expected_interval, rel=1e-4)
    assert female_rate.status == "adverse"
    assert get_rate(funnel, "Offer", "Female", is_cumulative=True).rate == 0.06


def test_repeating_candidates_across_jobs_does_not_narrow_interval():
    unique_rows = make_funnel_rows(OFFER_DISPARITY_COUNTS).reset_index(names="candidate_id")
    repeated_rows = pd.concat(unique_rows.assign(job_id=job) for job in "ABCD")
    single_job, four_jobs = (
        get_rate(evaluate_funnel(rows), "Offer", "Female") for rows in (unique_rows, repeated_rows)
    )
    assert (four_jobs.trials, four_jobs.design_effect) == (1600, pytest.approx(4))
    assert four_jobs.interval == pytest.approx(single_job.interval)


def test_disparity_confounded_by_job_is_not_adverse():
    high_rate_job = make_funnel_rows({"Female": (50, 0, 50), "Male": (450, 0, 450)}, "high_rate")
    low_rate_job = make_funnel_rows({"Female": (810, 0, 90), "Male": (90, 0, 10)}, "low_rate")
    female_rate = get_rate(evaluate_funnel(pd.concat([high_rate_job, low_rate_job])), "Interview", "Female")
    assert female_rate.impact_ratio == pytest.approx(140 / 460)
    assert (female_rate.within_jobs.ratio, female_rate.status) == (pytest.approx(1), "inconclusive")


def test_within_job_disparity_is_adverse_despite_pooled_ratio():
    high_rate_job = make_funnel_rows({"Female": (540, 0, 360), "Male": (20, 0, 80)}, "high_rate")
    low_rate_job = make_funnel_rows({"Female": (90, 0, 10), "Male": (720, 0, 180)}, "low_rate")
    female_rate = get_rate(evaluate_funnel(pd.concat([high_rate_job, low_rate_job])), "Interview", "Female")
    assert (female_rate.against, female_rate.status) == ("Male", "adverse")
    assert (female_rate.impact_ratio, female_rate.within_jobs.ratio) == pytest.approx((370 / 260, 0.5))


def test_blank_stage_counts_as_reaching_no_stage():
    rows = make_funnel_rows(OFFER_DISPARITY_COUNTS)
    blank_rows = pd.DataFrame({"gender": ["Female"] * 1000, "badge": "COLD"})
    baseline, with_blanks = evaluate_funnel(rows), evaluate_funnel(pd.concat([rows, blank_rows]))
    assert get_rate(with_blanks, "Applied", "Female").impact_ratio == 0.5
    page = render_section(pd.concat([rows, blank_rows]), pool="unknown")
    assert "Of all in the table, 50.0% of Female candidates reached “Applied”" in page.text
    for stage in STAGES[1:]:
        assert get_rate(with_blanks, stage, "Female") == get_rate(baseline, stage, "Female")


def test_pool_setting_determines_denominator():
    rows = make_hiring_rows()
    candidates = rows[["candidate_id", "gender"]].drop_duplicates()
    top_rows = rows[rows["score"] > 0].drop(columns="gender")
    funnel = audit.evaluate(top_rows, candidates, stages=STAGES, pool="candidates").funnel
    assert get_rate(funnel, "Applied", "Female").trials == 4 * (candidates["gender"] == "Female").sum()
    unknown_pool = audit.evaluate(top_rows, candidates, stages=STAGES, pool="unknown").funnel
    assert get_rate(unknown_pool, "Offer", "Female", is_cumulative=True).reason == "The pool is not known."
    assert get_rate(unknown_pool, "Offer", "Female").rate == get_rate(funnel, "Offer", "Female").rate > 0


def test_stage_below_minimum_group_size_is_suppressed():
    funnels = [
        evaluate_funnel(make_funnel_rows(OFFER_DISPARITY_COUNTS | {"Non-binary": counts}))
        for counts in [(20, 4, 0), (20, 0, 4)]
    ]
    for funnel in funnels:
        assert get_rate(funnel, "Interview", "Non-binary").successes == 4
        assert get_rate(funnel, "Offer", "Non-binary").model_dump(exclude_defaults=True).keys() == {
            "group",
            "reason",
        }
    assert len({funnel.attributes[0].steps[2].pass_through for funnel in funnels}) == 1


def test_suppressed_group_does_not_affect_result():
    first, second = (
        evaluate_funnel(make_funnel_rows(OFFER_DISPARITY_COUNTS | {"Non-binary": counts}))
        for counts in [(4, 0, 0), (0, 0, 4)]
    )
    assert first == second


@pytest.mark.parametrize(
    ("stages", "expected_index"),
    [
        (["applied", "OFFERED", "offer accepted", "hired"], 1),
        (["applied", "onsite", "hired"], 2),
        (["applied", "Pre-offer checks", "job_offer", "started"], 2),
        (["no offer", "offer"], 1),
    ],
)
def test_offer_stage_is_detected_by_name(stages, expected_index):
    assert find_offer_index(stages) == expected_index


def test_study_requires_stages_and_does_not_change_verdict():
    rows = make_funnel_rows(OFFER_DISPARITY_COUNTS)
    without_stages, with_stages = audit.evaluate(rows), audit.evaluate(rows, stages=STAGES)
    assert without_stages.funnel is None
    assert evaluate_funnel(rows.assign(stage=None)) is None
    assert (with_stages.verdict, with_stages.analyses) == ("pass", without_stages.analyses)


def test_result_is_independent_of_row_order():
    rows = make_hiring_rows(races={"White": 0.6, "Black": 0.4}).round(1)
    rows["test"] = rows["interview_score"] + rows["score"]
    rows["degree"] = np.resize(["a", "b", "c"], len(rows))
    first, second = (
        evaluate_funnel(table, signals=["test", "degree"], top_k=200)
        for table in (rows, rows.sample(frac=1, random_state=0))
    )
    assert first.parity.overall.replay
    assert first.model_dump_json() == second.model_dump_json()


def test_unbiased_process_has_low_false_positive_rate():
    funnels = [
        evaluate_funnel(make_hiring_rows(seed, 400, 3, 3).drop(columns="interview_score"))
        for seed in range(20)
    ]
    has_adverse_rate = [
        any(rate.status == "adverse" for step in funnel.attributes[0].steps for rate in step.pass_through)
        for funnel in funnels
    ]
    assert sum(has_adverse_rate) <= 2


@pytest.mark.parametrize(
    ("counts", "conclusion"),
    [
        (OFFER_DISPARITY_COUNTS, "A gap opens on the way to “Offer”."),
        ({"Female": (1170, 490, 340), "Male": (1000, 500, 500)}, "the steps add up to one by “Offer”."),
        (
            {"Female": (30, 14, 6), "Male": (30, 10, 10)},
            "a ratio is under four-fifths on the way to “Offer”.",
        ),
        ({"Female": (30, 10, 10), "Male": (30, 10, 10)}, "the numbers cannot rule one out."),
        (
            {"Female": (900, 500, 500), "Male": (900, 500, 500)},
            "No step that could be measured shows adverse impact.",
        ),
        ({"Female": (50, 0, 0), "Male": (50, 0, 0)}, "could not be compared at any step"),
        ({"Female": (0, 0, 50), "Male": (0, 0, 50)}, "could not be compared at any step"),
    ],
)
def test_headline_matches_conclusion(counts, conclusion):
    assert conclusion in render_section(make_funnel_rows(counts)).text


def test_section_and_workbook_show_rates(tmp_path):
    page = render_section(make_funnel_rows(OFFER_DISPARITY_COUNTS))
    assert "15.0% of Female candidates reached “Offer”, against 30.0% of Male candidates" in page.text
    assert ["Offer", "60 of 400 15.0%", "120 of 400 30.0%"] in page.rows
    assert "had no chance of an offer" in page.text
    (chart,) = page.images
    assert {"From Interview", "to Offer", "Female", "0.50"} <= set(extract_chart_texts(chart["src"]))
    result = audit.evaluate(make_funnel_rows(OFFER_DISPARITY_COUNTS), stages=STAGES)
    records = to_records(read_workbook_sheets(result, tmp_path)["Funnel"])
    record = next(row for row in records if (row["Counted from"], row["Group"]) == ("Interview", "Female"))
    assert (record["Reached"], record["Out of"], record["Impact ratio"]) == (60, 400, 0.5)


def test_section_escapes_names_and_limits_table_rows():
    stages = [f"<i>step {number}</i>" for number in range(20)]
    rows = make_hiring_rows(candidate_count=3000, job_count=30)
    rng = np.random.default_rng(0)
    rows["stage"], rows["job_category"] = rng.choice(stages, len(rows)), "<u>" + rows["job_id"]
    signals = {f"<s>{number}": rng.choice(list("abcdefg"), len(rows)) for number in range(8)}
    page = render_section(rows.assign(**signals), stages=stages, signals=list(signals), top_k=50)
    assert not {"i", "u", "s"} & {tag for tag, _ in page.tags}
    assert "<i>step 1</i>" in page.text
    assert len(page.rows) < 32
