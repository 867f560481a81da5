"""Verdicts under combinations of filters, windows, ranks, counts and inferred groups."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from audit.results.pseudonymization import pseudonymize_result
from benchmarks.scenarios import BLACK, FEMALE, SCENARIOS, THREE_RACES, draw, simulate_rescoring
from sample_data.candidates import draw_candidates
from tests.documents import HtmlPage


def draw_tenant(candidate_count=12_000, job_count=60, races=None, **options):
    rng = np.random.default_rng(0)
    return draw(rng, candidate_count, job_count, races, **options).add_dates().add_random_share()


def list_codes(result, attribute="gender"):
    return [reason.code for reason in result.analysis(attribute).reasons]


def read_first_page(result):
    return HtmlPage(render_html(result, ReportSettings())).text.partition("What to do next")[0]


def list_figures(result):
    return [
        (analysis.verdict, group.group, group.candidates, rate.successes, rate.trials, rate.interval)
        for analysis in result.analyses
        if analysis.sample == "raw"
        for group in analysis.groups
        for rate in group.rates.values()
    ]


def convert_to_counts(rows):
    return rows.groupby(list(rows.columns)).size().reset_index(name="count")


@pytest.mark.parametrize("has_candidates_table", [False, True])
def test_filter_that_removes_a_group_blocks_pass(has_candidates_table):
    rows = draw_tenant(races=THREE_RACES).apply_penalty(BLACK, 0.5).assign_badges().to_frame()
    tables = (rows.drop(columns="race"), rows[["candidate_id", "race"]]) if has_candidates_table else (rows,)
    result = audit.evaluate(*tables, filter={"race": ["White", "Hispanic"]})
    assert (result.verdict, list_codes(result, "race")) == ("inconclusive", ["filtered_groups"])


def test_group_filter_that_removes_no_row_passes():
    rows = draw_tenant().assign_badges().to_frame()
    assert audit.evaluate(rows, filter={"gender": ["Female", "Male"]}).verdict == "pass"


def test_page_one_states_the_filter_and_the_share_that_it_removes():
    tenant = draw_tenant().apply_penalty(f"{FEMALE} and job_id < 20", 0.4).assign_badges()
    rows = tenant.to_frame().assign(Division=np.where(tenant.rows.job_id < 20, "Retail", "Office"))
    page = read_first_page(audit.evaluate(rows, filter={"Division": "Office"}))
    assert "records where Division is “Office”" in page
    assert f"nothing about the {(rows.Division == 'Retail').mean():.1%} of records" in page


def test_filter_on_stage_blocks_pass_until_pool_is_set():
    tenant = draw_tenant(30_000).apply_penalty(FEMALE, 0.7).assign_badges(0.2, 0.17)
    rows = tenant.to_frame().assign(Stage=np.where(tenant.rows.score > 0.6, "Screened", "Applied"))
    rows, settings = rows.drop(columns="score"), {"filter": {"Stage": "Screened"}}
    assert "filtered_outcomes" in list_codes(audit.evaluate(rows, **settings))
    assert "filtered_outcomes" not in list_codes(audit.evaluate(rows, pool="scored", **settings))


def test_filter_does_not_hide_a_row_limit():
    tenant = draw_tenant().assign_badges().add_ranks(name="position").filter_rows("position <= 80")
    rows = tenant.to_frame().assign(Site=np.where(tenant.rows.random_share < 0.6, "North", "South"))
    with pytest.raises(audit.AuditError, match="exactly 80 rows"):
        audit.evaluate(rows, filter={"Site": "North"})


def test_window_does_not_hide_a_row_limit_of_one_job():
    tenant = SCENARIOS["Women at 0.6 in the one job that is cut"].simulate(np.random.default_rng(0))
    assert "row_limit" in list_codes(
        audit.evaluate(tenant.add_dates().to_frame(), window={"to": "2026-10-31"})
    )


def test_jobs_outside_the_window_do_not_hide_missing_ranks():
    tenant = draw_tenant(4000, 40).assign_badges().add_ranks().filter_rows("random_share > 0.3")
    rows = tenant.to_frame().assign(scored_at=np.where(tenant.rows.job_id < 10, "2026-01-05", "2025-01-05"))
    with pytest.raises(audit.AuditError, match="is missing rows"):
        audit.evaluate(rows, window={"from": "2026-01-01"})


def test_missing_ranks_error_names_the_filter():
    rows = pd.DataFrame({"rank": range(1, 101), "gender": "Female", "Region": ["East", "West"] * 50})
    with pytest.raises(audit.AuditError, match="but it has 50 that match 'filter'"):
        audit.evaluate(rows, filter={"Region": "East"})


def test_window_that_cuts_jobs_tests_the_input_ranks():
    scenario = SCENARIOS["Women are demoted from the top 10, and a window cuts every job"]
    rows = scenario.simulate(np.random.default_rng(0)).to_frame()
    [reason] = audit.evaluate(rows, **scenario.settings).analysis("gender").reasons
    rates = (rows["rank"] <= 10)[rows.scored_at < "2026-04-01"].groupby(rows.gender).mean()
    assert (reason.code, reason.detail.cutoff) == ("cutoff_gap", 10)
    assert reason.detail.ratio == pytest.approx(rates["Female"] / rates["Male"])


def test_candidate_filter_that_cannot_reach_the_shared_pool_is_an_error():
    rng = np.random.default_rng(0)
    candidates = pd.DataFrame({"candidate_id": range(1000), "gender": ["Female", "Male"] * 500})
    candidates["Region"] = rng.choice(["East", "West"], 1000)
    rows = candidates.merge(pd.DataFrame({"job_id": range(10)}), how="cross").drop(columns="gender")
    rows = rows.assign(score=rng.random(len(rows)), badge=rng.choice(["COLD", "WARM", "HOT"], len(rows)))
    rows = rows[rows.score > 0.9].drop(columns="score")
    settings = {"pool": "candidates", "filter": {"Region": "East"}}
    with pytest.raises(audit.AuditError, match="'Region' removes candidates from the scores table"):
        audit.evaluate(rows, candidates.drop(columns="Region"), **settings)
    assert (
        audit.evaluate(rows, candidates, **settings).scope.candidates == (candidates.Region == "East").sum()
    )


@pytest.mark.parametrize("sentinel", [0, -1])
@pytest.mark.parametrize("convert", [lambda rows: rows, convert_to_counts])
def test_rank_that_means_not_ranked_is_an_error(sentinel, convert):
    tenant = draw_tenant(2000, 20).add_ranks().set_value("rank > 20", sentinel, "rank")
    with pytest.raises(audit.AuditError, match="rank of 0 or less"):
        audit.evaluate(convert(tenant.rows[["job_id", "rank", "gender"]]), top_k=20)


def test_ranks_from_zero_give_the_figures_of_ranks_from_one():
    rows = draw_tenant(2000, 20).add_ranks().drop_columns("score").to_frame()
    results = [audit.evaluate(rows.assign(rank=rows["rank"] - offset), top_k=20) for offset in (0, 1)]
    assert list_figures(results[0]) == list_figures(results[1])


def test_gap_in_superseded_ranks_blocks_pass():
    rows = simulate_rescoring(np.random.default_rng(0), 0.4).rows
    rows["rank"] = rows.groupby(["job_id", "scored_at"]).score.rank(ascending=False)
    assert list_codes(audit.evaluate(rows.drop(columns=["score", "badge"]), top_k=20)) == ["superseded_gap"]


def test_gap_in_superseded_top_badges_blocks_pass():
    tenant = simulate_rescoring(np.random.default_rng(0), 1).drop_columns("score")
    rows = tenant.set_value(f"scored_at < '2026-03' and {FEMALE} and badge == 'HOT'", "WARM", "badge").rows
    [reason] = audit.evaluate(rows).analysis("gender").reasons
    assert (reason.code, reason.detail.rate, reason.detail.ratio) == ("superseded_gap", "top_badge", 0)


def test_one_inferred_label_does_not_hide_a_gap_inside_api():
    races = {"White": 0.6, "Asian": 0.38, "Pacific Islander": 0.02}
    tenant = draw_tenant(20_000, races=races).apply_penalty("race == 'Pacific Islander'", 0.4)
    rows = tenant.assign_badges().set_value("candidate_id == 0", None, "race").to_frame()
    [reason] = audit.evaluate(rows.assign(last_name="Olson")).analysis("race").reasons
    assert (reason.code, reason.detail.subgroup, reason.detail.ratio) == (
        "subgroup_gap",
        "Pacific Islander",
        None,
    )


def test_labels_that_merge_races_do_not_hide_a_gap():
    rows = draw_tenant(races=THREE_RACES).apply_penalty(BLACK, 0.5).assign_badges().to_frame()
    result = audit.evaluate(rows, labels={"race": {"Black": "White"}})
    assert list_codes(result, "race") == ["subgroup_gap"]
    assert result.analysis("race").cleared_groups == ()
    assert "Black candidates received" in read_first_page(result)


def test_pass_on_hispanic_origin_is_not_a_pass_on_race():
    rows = draw_tenant(races=THREE_RACES).apply_penalty(BLACK, 0.5).assign_badges().to_frame()
    result = audit.evaluate(rows.assign(hispanic=rows.race == "Hispanic").drop(columns="race"))
    assert "by gender or Hispanic origin" in result.headline
    assert "the data says only who is Hispanic" in read_first_page(result)


@pytest.fixture(scope="module")
def named_tenant():
    return draw_tenant().assign_columns(**draw_candidates(12_000, np.random.RandomState(0)))


def test_answers_of_only_the_selected_do_not_make_a_fair_model_adverse(named_tenant):
    rows = named_tenant.assign_badges().set_value("badge == 'COLD'", None, "race").to_frame()
    result = audit.evaluate(rows)
    assert (result.verdict, list_codes(result, "race")[0]) == ("inconclusive", "selective_answers")


def test_answers_that_a_penalized_group_withholds_are_inferred(named_tenant):
    condition = "race == 'Hispanic' and random_share < 0.8"
    tenant = named_tenant.apply_penalty(condition, 0.4).assign_badges()
    analysis = audit.evaluate(
        tenant.set_value(f"{condition} or random_share < 0.2", None, "race").to_frame()
    ).analysis("race")
    assert (analysis.verdict, analysis.findings[0].group) == ("adverse", "Hispanic")


@pytest.mark.parametrize(
    ("description", "code"),
    [
        ("Women at 0.3 in one job category for two months", "category_month_gap"),
        ("Women at 0.6 in the one job that is cut", "row_limit"),
    ],
)
def test_portfolio_does_not_name_the_strata_of_a_reason(description, code):
    rows = SCENARIOS[description].simulate(np.random.default_rng(0)).to_frame()
    for column in {"job_id", "job_category"} & set(rows):
        rows[column] = "Acme " + rows[column].astype(str)
    result = audit.evaluate(rows)
    assert code in list_codes(result) and "Acme" in result.analysis("gender").model_dump_json()
    assert "Acme" not in pseudonymize_result(result, "Tenant A").model_dump_json()


@pytest.fixture(scope="module")
def plain_rows():
    tenant = draw_tenant(3000, 15, THREE_RACES, mean_applications=2).apply_penalty(BLACK, 0.8).assign_badges()
    return tenant.assign_columns(age=(20 + 50 * tenant.rows.random_share).astype(int)).add_ranks().to_frame()


EQUIVALENT_FORMS = {
    "ranks that order tied scores": lambda rows: (rows.assign(score=rows.score.round()), {}),
    "ranks alone": lambda rows: (rows.drop(columns="score"), {}),
    "age bands": lambda rows: (
        rows.assign(age=pd.cut(rows.age, [0, 29, 39, 59, 99], labels=["18-29", "30-39", "40-59", "60+"])),
        {},
    ),
    "a Hispanic column": lambda rows: (
        rows.assign(hispanic=rows.race == "Hispanic", race=rows.race.replace("Hispanic", "White")),
        {},
    ),
    "earlier applications, another model, a window and a filter": lambda rows: (
        pd.concat(
            [
                rows.assign(model_version="a"),
                rows.assign(model_version="a", scored_at=pd.Timestamp("2025-03-01"), badge="HOT"),
                rows.assign(model_version="b", score=-rows.score),
            ]
        ),
        {"window": {"from": "2026-01-01"}, "filter": {"model_version": "a"}},
    ),
}


@pytest.mark.parametrize("form", EQUIVALENT_FORMS)
def test_equivalent_forms_give_the_same_figures(plain_rows, form):
    rows, settings = EQUIVALENT_FORMS[form](plain_rows)
    expected = audit.evaluate(plain_rows.drop(columns="rank"), top_k=40)
    assert list_figures(audit.evaluate(rows, top_k=40, **settings)) == list_figures(expected)


def test_counts_of_score_bands_equal_rows_under_a_filter_and_a_window(plain_rows):
    rows = plain_rows[["job_id", "gender", "race"]].assign(
        job_category=plain_rows.job_id % 3,
        score=plain_rows.score.round(),
        scored_at=plain_rows.scored_at.dt.strftime("%Y-%m-15"),
    )
    settings = {"thresholds": {"WARM": 1, "HOT": 2}, "top_k": 10_000, "window": {"to": "2026-06-30"}}
    actual, expected = (
        audit.evaluate(table, filter={"job_category": [0, 1]}, **settings)
        for table in (convert_to_counts(rows), rows)
    )
    assert list_figures(actual) == list_figures(expected)
