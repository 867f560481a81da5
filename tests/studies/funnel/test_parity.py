"""Theta, delta, the parity simulation and its regression, compared with independent recomputations."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from audit.rendering.messages import resolve_messages
from audit.studies.funnel.models import JobAgreementTable
from audit.studies.funnel.parity_regression import fit_parity_regression
from tests.studies.funnel.factories import evaluate_funnel, make_hiring_rows

GENDER_SHARES = {"Female": 0.3, "Male": 0.7}


@pytest.fixture(scope="module")
def rows():
    rows = make_hiring_rows(
        candidate_count=4000, job_count=80, genders=GENDER_SHARES, theta=0.6, women_theta=0.3
    )
    return rows.assign(job_category=np.where(rows["job_id"] < "J3", "Sales", "Legal"))


@pytest.fixture(scope="module")
def parity(rows):
    return evaluate_funnel(rows).parity


def recompute_job(job):
    """Apply the paper's sections 5.2 and 5.4, and its Algorithm 2, to one job's rows."""
    job = job.assign(model=job["score"].rank(pct=True), interview=job["interview_score"].rank(pct=True))
    women, men = (job[job["gender"] == gender] for gender in ("Female", "Male"))
    quota, hire_count = -(-(job["stage"] != "Applied").sum() // 2), (job["stage"] == "Offer").sum()
    woman_slot_count = min(quota, len(women))
    unconstrained = job.nlargest(2 * quota, "model")
    constrained = pd.concat(
        [women.nlargest(woman_slot_count, "model"), men.nlargest(2 * quota - woman_slot_count, "model")]
    )
    return pd.Series(
        {
            "rows": len(job),
            "theta": job["model"].corr(job["interview"]),
            "delta": men["model"].corr(men["interview"]) - women["model"].corr(women["interview"]),
            "shortlist": 2 * quota,
            "hires": hire_count,
            "women_shortlisted": (unconstrained["gender"] == "Female").sum(),
            "women_shortlisted_with_parity": woman_slot_count,
            "women_hired": (unconstrained.nlargest(hire_count, "interview")["gender"] == "Female").sum(),
            "women_hired_with_parity": (
                constrained.nlargest(hire_count, "interview")["gender"] == "Female"
            ).sum(),
        }
    )


def test_jobs_and_categories_match_recomputation(rows, parity):
    expected = rows.groupby(["job_category", "job_id"]).apply(recompute_job)
    actual = pd.DataFrame(parity.jobs.model_dump()).set_index(["category", "job"])
    np.testing.assert_allclose(actual.loc[expected.index, expected.columns], expected)
    assert [agreement.category for agreement in parity.categories] == ["Legal", "Sales"]
    for agreement in (parity.overall, *parity.categories):
        jobs = expected.loc[agreement.category] if agreement.category else expected
        weighted_means = np.average(jobs[["theta", "delta"]], 0, jobs["rows"])
        assert (agreement.theta, agreement.delta) == pytest.approx(weighted_means)
        assert agreement.replay.women_hired_with_parity == jobs["women_hired_with_parity"].sum()
    assert parity.overall.delta_interval[0] > 0.2
    assert parity.overall.replay.quality_with_parity < parity.overall.replay.quality


def test_ranks_and_scores_give_same_result(rows, parity):
    ranked_rows = rows.assign(rank=rows.groupby("job_id")["score"].rank(ascending=False)).drop(
        columns="score"
    )
    assert evaluate_funnel(ranked_rows).parity == parity


@pytest.mark.slow
def test_delta_interval_matches_sampling_error_with_repeated_candidates():
    agreements = [
        evaluate_funnel(make_hiring_rows(seed, 250, 6, 6, persistence=0.9)).parity.overall
        for seed in range(30)
    ]
    mean_standard_error = np.mean([np.ptp(agreement.delta_interval) / 3.92 for agreement in agreements])
    assert mean_standard_error == pytest.approx(
        np.std([agreement.delta for agreement in agreements]), rel=0.3
    )


def test_regression_matches_direct_likelihood_fit(parity):
    jobs = pd.DataFrame(parity.jobs.model_dump()).eval("p = women / applicants").query("p < 0.5")
    polynomial_terms = [jobs[name] ** power for name in ("theta", "delta", "applicants") for power in (1, 2)]
    design = np.column_stack(
        [np.ones(len(jobs)), *polynomial_terms, jobs["p"], jobs["shortlist"], jobs["hires"]]
    )
    basis, triangular_factor = np.linalg.qr(design)
    for regression, response_column in zip(
        parity.regressions, ("women_hired", "women_hired_with_parity"), strict=True
    ):
        share = (jobs[response_column] / jobs["hires"]).to_numpy()
        optimum = minimize(
            lambda b, y=share: (
                np.logaddexp(0, basis @ b).sum() - y @ basis @ b,
                basis.T @ (expit(basis @ b) - y),
            ),
            np.zeros(10),
            jac=True,
            tol=1e-10,
        )
        coefficients = np.linalg.solve(triangular_factor, optimum.x)
        mean = expit(design @ coefficients)
        inverse_hessian = np.linalg.inv(design.T * mean * (1 - mean) @ design)
        covariance = (
            inverse_hessian
            @ (design.T * (share - mean) ** 2 @ design)
            @ inverse_hessian
            * len(jobs)
            / (len(jobs) - 10)
        )
        assert [term.coefficient for term in regression.terms] == pytest.approx(coefficients, rel=1e-3)
        assert [term.standard_error for term in regression.terms] == pytest.approx(
            np.diag(covariance) ** 0.5, rel=1e-3
        )


def test_regression_recovers_published_hypotheses():
    """Theta lowers women's share only with parity, and delta lowers it under both policies."""
    rng, job_count = np.random.default_rng(0), 300
    job_index = np.repeat(np.arange(job_count), 100)
    is_woman = np.resize(np.arange(100) < 25, 100 * job_count)
    theta = (
        rng.uniform(0.2, 0.8, job_count)[job_index]
        + np.where(is_woman, -1, 1) * rng.uniform(-0.15, 0.15, job_count)[job_index]
    )
    score = rng.normal(size=len(job_index))
    rows = pd.DataFrame(
        {
            "job_id": job_index,
            "gender": np.where(is_woman, "Female", "Male"),
            "score": score,
            "interview_score": theta * score + np.sqrt(1 - theta**2) * rng.normal(size=len(job_index)),
            "stage": np.resize(["Offer"] * 5 + ["Interview"] * 15 + ["Applied"] * 80, len(job_index)),
        }
    )
    unconstrained, constrained = evaluate_funnel(rows, thresholds={"WARM": 0, "HOT": 1}).parity.regressions
    assert "applicants" not in [term.name for term in constrained.terms]
    for slope in (*constrained.slopes, unconstrained.slopes[1]):
        assert slope.coefficient < 0
        assert slope.p_value < 0.01
    assert abs(unconstrained.slopes[0].coefficient) < abs(constrained.slopes[0].coefficient) / 2


@pytest.mark.parametrize(
    "count_hired_women", [lambda theta: 0, lambda theta: 2 * (theta > 0.5)], ids=["none", "separated"]
)
def test_degenerate_regression_returns_reason(parity, count_hired_women):
    table = parity.jobs.model_dump()
    table |= {
        "hires": [2] * len(table["job"]),
        "women_hired": [count_hired_women(theta) for theta in table["theta"]],
    }
    regression = fit_parity_regression(JobAgreementTable(**table), has_parity=False)
    assert (regression.terms, "too little" in resolve_messages(regression.reason)) == ((), True)


def test_simulation_is_skipped_when_only_advanced_rows_have_interview_scores(rows):
    parity = evaluate_funnel(
        rows.assign(interview_score=rows["interview_score"].where(rows["stage"] != "Applied"))
    ).parity
    assert parity.interviewed == (rows["stage"] != "Applied").sum()
    assert parity.overall.theta > 0
    assert parity.overall.replay is None
    assert "no interview score" in parity.replay_reason


def make_shortlisted_rows(women_shortlisted_counts, is_fully_scored=lambda job_index: False):
    """Return one job per count, with 10 women and 30 men. The top 10 by score are interviewed.

    Other rows have an interview score only where `is_fully_scored`. Even jobs are in the category "Even".
    """
    rng, jobs = np.random.default_rng(0), []
    for job_index, count in enumerate(women_shortlisted_counts):
        is_woman = [rng.permutation(size) < women for size, women in ((10, count), (30, 10 - count))]
        interview_score = rng.normal(size=40)
        if not is_fully_scored(job_index):
            interview_score[10:] = np.nan
        columns = {
            "job_id": job_index,
            "job_category": "Odd" if job_index % 2 else "Even",
            "gender": np.where(np.concatenate(is_woman), "Female", "Male"),
            "score": -np.arange(40.0),
            "badge": np.repeat(["HOT", "COLD"], [10, 30]),
            "interview_score": interview_score,
            "stage": np.repeat(["Offer", "Interview", "Applied"], [3, 7, 30]),
        }
        jobs.append(pd.DataFrame(columns))
    return pd.concat(jobs)


@pytest.mark.parametrize(
    ("unmoved_count", "moved_count", "expected_reason"),
    [(55, 65, "Only 55 of the 120 jobs"), (55, 15, "would change the other shortlists")],
)
def test_totals_and_regressions_are_withheld_if_only_unmoved_jobs_are_simulated(
    unmoved_count, moved_count, expected_reason
):
    parity = evaluate_funnel(make_shortlisted_rows([5] * unmoved_count + [2] * moved_count)).parity
    assert sum(count is not None for count in parity.jobs.hires) == unmoved_count
    replays = [agreement.replay for agreement in (parity.overall, *parity.categories)]
    assert [*replays, parity.where_women_are_fewer] == [None] * 4
    assert expected_reason in parity.replay_reason and "no interview score" in parity.replay_reason
    assert {(regression.terms, regression.reason) for regression in parity.regressions} == {
        ((), parity.replay_reason)
    }


def test_total_is_reported_if_omitted_jobs_resemble_simulated_jobs():
    rows = make_shortlisted_rows([2] * 12, lambda job_index: job_index < 9)
    replay = evaluate_funnel(rows).parity.overall.replay
    assert (replay.jobs, replay.women_shortlisted, replay.women_shortlisted_with_parity) == (9, 18, 45)


def test_each_category_is_withheld_by_its_own_coverage():
    rows = make_shortlisted_rows([2, 2, 2, 5, 2, 2], lambda job_index: job_index % 2 == 0)
    even, odd = evaluate_funnel(rows).parity.categories
    assert (even.replay.jobs, odd.replay) == (3, None)


def test_jobs_without_interview_scores_count_as_omitted():
    rows = make_shortlisted_rows([2] * 12, lambda job_index: True)
    rows["interview_score"] = rows["interview_score"].where(rows["job_id"] < 3)
    parity = evaluate_funnel(rows).parity
    assert (len(parity.jobs.job), parity.overall.replay) == (3, None)
    assert "Only 3 of the 12 jobs" in parity.replay_reason


def test_insufficient_data_returns_reasons():
    rows = make_hiring_rows()
    assert evaluate_funnel(rows.drop(columns="interview_score")).parity is None
    assert "no scores" in evaluate_funnel(rows.drop(columns="score")).parity.reason
    for interview_score in (3, np.nan):
        assert "No job" in evaluate_funnel(rows.assign(interview_score=interview_score)).parity.reason
    assert "needs 50" in evaluate_funnel(rows).parity.regressions[0].reason
    no_gender = evaluate_funnel(
        rows.assign(race=rows["gender"].map({"Female": "Black", "Male": "White"})).drop(columns="gender")
    )
    assert no_gender.parity.overall.delta is None
    assert "five women" in no_gender.parity.delta_reason
    assert "five women" in no_gender.parity.replay_reason
