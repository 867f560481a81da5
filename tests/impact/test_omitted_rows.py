"""Verdicts that depend on rows or columns outside the audited counts."""

import numpy as np
import pytest

import audit
from benchmarks.scenarios import FEMALE, MALE, SCENARIOS, draw, simulate_segregated_jobs


def evaluate_listed_candidates(unscored_condition, **settings):
    tenant = draw(np.random.default_rng(0), 10_000, 100).assign_badges().add_random_share().add_dates()
    scores = tenant.filter_rows(f"not ({unscored_condition})").drop_columns("gender").to_frame()
    return audit.evaluate(scores, candidates=tenant.rows[["candidate_id", "gender"]], **settings)


def simulate_rows(description):
    return SCENARIOS[description].simulate(np.random.default_rng(0)).to_frame()


@pytest.mark.parametrize(("condition", "group"), [(FEMALE, "Female"), (MALE, "Male")])
def test_group_without_score_rows_blocks_pass(condition, group):
    result = evaluate_listed_candidates(f"{condition} and random_share < 0.5")
    [reason] = result.analysis("gender").reasons
    assert (result.verdict, reason.code, reason.detail.group) == ("inconclusive", "unscored_gap", group)
    assert reason.detail.ratio == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("condition", ["random_share < 0.5", f"{FEMALE} and random_share < 0.03"])
def test_equal_or_small_unscored_share_passes(condition):
    assert evaluate_listed_candidates(condition).verdict == "pass"


@pytest.mark.parametrize(
    "selection", [{"window": {"to": "2026-09-30"}}, {"filter": {"job_id": list(range(70))}}]
)
def test_unscored_share_is_tested_with_window_or_filter(selection):
    analysis = evaluate_listed_candidates(f"{FEMALE} and random_share < 0.5", **selection).analysis("gender")
    assert [reason.code for reason in analysis.reasons] == ["unscored_gap"]
    assert analysis.reasons[0].detail.ratio == pytest.approx(0.5, abs=0.03)


def test_candidates_scored_outside_the_window_are_not_unscored():
    tenant = draw(np.random.default_rng(0), 12_000, 100).assign_badges().add_random_share()
    rows = tenant.assign_columns(scored_at="2026-02-01")
    rows = rows.set_value(f"{FEMALE} and random_share < 0.5", "2025-02-01", "scored_at").to_frame()
    candidates = rows[["candidate_id", "gender"]]
    assert (
        audit.evaluate(rows.drop(columns="gender"), candidates, window={"from": "2026-01-01"}).verdict
        == "pass"
    )


def test_superseded_rows_give_planted_ratio():
    [reason] = audit.evaluate(simulate_rows("Women at 0.4, then rescored fairly")).analysis("gender").reasons
    assert (reason.code, reason.detail.group) == ("superseded_gap", "Female")
    assert reason.detail.ratio == pytest.approx(0.4, abs=0.05)


def test_email_links_ids_and_reaches_no_output():
    rows = simulate_rows("The same with only an email to link the ids").head(2000)
    result = audit.evaluate(rows)
    assert result.scope.linked_ids == rows.email.duplicated(keep=False).sum()
    assert "example.org" not in result.model_dump_json()


@pytest.mark.slow
def test_blank_stratum_is_tested_but_not_tabulated(tmp_path):
    result = audit.evaluate(simulate_rows("Women at 0.4 in small jobs with a blank category"))
    assert ("job_categories", ("(blank)",)) in {(item.scope, item.places) for item in result.findings}
    assert not any("(blank)" in table.place for table in result.strata)
    result.write_html(tmp_path / "report.html")
    assert "tests confirmed adverse impact" not in (tmp_path / "report.html").read_text()


def test_rank_gaps_are_reported_as_missing_rows():
    tenant = draw(np.random.default_rng(0), 2000, 20).assign_badges().add_ranks().add_random_share()
    with pytest.raises(audit.AuditError, match="is missing rows: its rank column"):
        audit.evaluate(tenant.filter_rows("random_share > 0.2").to_frame())


def list_codes(rows, **settings):
    return [reason.code for reason in audit.evaluate(rows, **settings).analysis("gender").reasons]


@pytest.mark.parametrize(
    "scale", [lambda z: z, lambda z: 1 / (1 + np.exp(-z)), lambda z: (50 + 15 * z).round()]
)
@pytest.mark.parametrize("lower_is_better", [False, True])
def test_score_floor_blocks_pass_until_pool_is_set(scale, lower_is_better):
    rows = draw(np.random.default_rng(1), 10_000, 50).assign_badges().to_frame()
    is_retained = rows.score > -0.6
    rows["score"] = scale(-rows.score if lower_is_better else rows.score)
    assert list_codes(rows, lower_is_better=lower_is_better) == []
    assert list_codes(rows[is_retained], lower_is_better=lower_is_better) == ["score_floor"]
    assert list_codes(rows[is_retained], lower_is_better=lower_is_better, pool="scored") == []


@pytest.mark.parametrize(("female_shift", "codes"), [(0, []), (0.04, ["score_floor"])])
def test_flat_scores_with_a_floor_block_pass_only_beside_a_gap(female_shift, codes):
    tenant = draw(np.random.default_rng(2), 40_000, 50)
    score = (tenant.rng.random(40_000) - female_shift * tenant.rows.eval(FEMALE)).clip(0)
    rows = tenant.assign_columns(score=score, badge=np.where(score > 0.6, "HOT", "COLD")).to_frame()
    assert list_codes(rows[score > 0.4], badges=["COLD", "HOT"], top_k=100_000)[:1] == codes


def test_row_limit_names_the_cut_job():
    rows = simulate_rows("Women at 0.6 in the one job that is cut")
    reason = audit.evaluate(rows).analysis("gender").reasons[0]
    assert (reason.code, reason.detail.places) == ("row_limit", ("-1",))


@pytest.mark.parametrize("shift", [0, 2.5])
def test_whole_job_of_a_round_size_is_not_a_row_limit(shift):
    tenant = draw(np.random.default_rng(3), 6000, 30).set_value("candidate_id < 1000", -1, "job_id")
    rows = tenant.shift_scores("job_id < 0", shift).assign_badges().to_frame()
    assert "row_limit" not in list_codes(rows)


def test_week_gap_names_the_monday_and_gives_no_figures():
    reason = (
        audit.evaluate(simulate_rows("Women at 0.2 for one week of a year")).analysis("gender").reasons[0]
    )
    assert (reason.code, reason.detail.group, reason.detail.places) == ("week_gap", "Female", ("2026-03-16",))
    assert reason.detail.ratio is reason.detail.p_value is None


def test_groups_that_share_no_job_cannot_pass_at_any_size():
    rows = simulate_segregated_jobs(np.random.default_rng(0), shared_share=0, ratio=1).to_frame()
    analysis = audit.evaluate(rows).analysis("gender")
    assert [reason.code for reason in analysis.reasons] == ["few_shared_jobs"]
    assert (analysis.required_candidates, analysis.cleared_groups) == (None, ())
