"""Screens as predictors, compared with Robbins (2018), "Bayesian Inference for Hiring Engineers"."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, norm

from audit.studies.funnel.bayes import compute_posterior
from tests.studies.funnel.factories import (
    evaluate_funnel,
    evaluate_with_stages,
    get_evidence,
    make_funnel_rows,
    make_hiring_rows,
)

# The essay's prior, row question's P(yes | offer) and P(yes | no offer), and its posteriors in percent.
PRIOR, CODING, COOKIES = 0.02, (0.5, 0.05), (0.7, 0.4)
CODING_POSTERIORS = {"yes": 16.9, "no": 1.1}
JOINT_POSTERIORS = {("yes", "yes"): 26.3, ("no", "no"): 0.5, ("no", "yes"): 1.8, ("yes", "no"): 9.3}


def get_likelihoods(question, answer):
    return question if answer == "yes" else tuple(1 - probability for probability in question)


def test_posterior_matches_published_values():
    for answer, expected in CODING_POSTERIORS.items():
        assert round(100 * compute_posterior(PRIOR, get_likelihoods(CODING, answer)), 1) == expected
    for answers, expected in JOINT_POSTERIORS.items():
        assert (
            round(
                100
                * compute_posterior(PRIOR, *map(get_likelihoods, (CODING, COOKIES), answers, strict=True)),
                1,
            )
            == expected
        )


def test_posteriors_estimated_from_rows_match_published_values():
    records = []
    for gender, outcome_index, coding, cookies in product(
        ("Female", "Male"), (0, 1), ("yes", "no"), ("yes", "no")
    ):
        share = (
            (PRIOR, 1 - PRIOR)[outcome_index]
            * get_likelihoods(CODING, coding)[outcome_index]
            * get_likelihoods(COOKIES, cookies)[outcome_index]
        )
        records += [(gender, ("Offer", "Applied")[outcome_index], coding, cookies)] * round(100_000 * share)
    rows = pd.DataFrame(records, columns=["gender", "stage", "coding", "cookies"])
    funnel = evaluate_funnel(
        rows.assign(badge=np.resize(["COLD", "HOT"], len(rows))), signals=["coding", "cookies"]
    )

    overall = get_evidence(funnel, "coding")
    assert {row.value: 100 * row.posterior for row in overall.values} == pytest.approx(
        CODING_POSTERIORS, abs=0.06
    )
    assert overall.prior == pytest.approx(PRIOR, abs=1e-4)
    assert get_evidence(funnel, "coding", "Female").values[1].likelihood_ratio == pytest.approx(10, rel=1e-3)
    posteriors = {
        tuple(combination.values.values()): round(100 * combination.posterior, 1)
        for combination in funnel.attributes[0].combinations
        if combination.group is None
    }
    assert posteriors == JOINT_POSTERIORS
    # Half of the candidates with an offer fail the coding exercise.
    assert (overall.loss.offers, overall.loss.share_of_offers) == (2000, 0.5)


def test_group_evidence_matches_recomputation():
    rows = make_hiring_rows(job_count=1, jobs_per_candidate=1)
    funnel = evaluate_funnel(rows)
    for gender, group_rows in rows.groupby("gender"):
        table = pd.crosstab(group_rows["badge"], group_rows["stage"] == "Offer")
        likelihoods = (table + 0.5) / (table + 0.5).sum()
        evidence = get_evidence(funnel, "Badge", gender)
        assert [row.value for row in evidence.values] == ["COLD", "WARM", "HOT"]
        for row in evidence.values:
            distribution = beta(table.at[row.value, True] + 0.5, table.at[row.value, False] + 0.5)
            assert row.posterior == pytest.approx(distribution.mean())
            assert row.posterior_interval == pytest.approx(distribution.interval(0.95))
            assert row.likelihood_ratio == pytest.approx(
                likelihoods.at[row.value, True] / likelihoods.at[row.value, False]
            )
        assert evidence.loss.share_of_offers == table.at["COLD", True] / table[True].sum()


def test_expected_false_rejections_cover_true_count():
    rows = make_hiring_rows(candidate_count=20_000, job_count=1, jobs_per_candidate=1)
    rows["degree"] = np.where(
        np.random.default_rng(5).random(len(rows)) < norm.cdf(rows["score"]), "yes", "no"
    )
    is_qualified = rows["interview_score"] > 0.8
    funnel = evaluate_funnel(
        rows.drop(columns="interview_score"), signals=["degree"], top_k=int((rows["score"] > 0.45).sum())
    )
    assert funnel.gate == "Interview"
    for name, is_rejected in {"Shortlist": rows["score"] <= 0.45, "degree": rows["degree"] == "no"}.items():
        false_rejections, true_count = get_evidence(funnel, name).loss, (is_qualified & is_rejected).sum()
        assert false_rejections.offers < true_count / 2
        assert (
            false_rejections.expected_interval[0]
            < true_count
            < false_rejections.expected_interval[1]
            < 1.3 * true_count
        )


def test_false_rejections_are_not_estimated_when_no_rejected_row_advanced():
    rows = make_hiring_rows()
    false_rejections = get_evidence(
        evaluate_funnel(rows.assign(stage=rows["stage"].mask(rows["badge"] == "COLD", "Applied"))), "Badge"
    ).loss
    assert (false_rejections.offers, false_rejections.expected) == (0, None)
    assert "Too few" in false_rejections.reason


def test_suppressed_group_offers_are_included_in_total():
    funnel = evaluate_funnel(make_funnel_rows({"Female": (60, 36, 4), "Male": (60, 36, 4)}))
    assert (get_evidence(funnel, "Badge").offers, get_evidence(funnel, "Badge").loss.share_of_offers) == (
        8,
        0.5,
    )
    assert get_evidence(funnel, "Badge", "Female").reason == "Fewer than five people had an offer."


def test_boolean_numeric_categorical_and_empty_signals_are_encoded():
    rows = make_hiring_rows()
    is_qualified, row_count = rows["interview_score"] > 0, len(rows)
    rows["flagged"] = ~is_qualified
    rows["marks"] = (rows["interview_score"] + np.random.default_rng(0).normal(size=row_count)).round(4)
    rows["school"] = np.where(is_qualified, "North", "South")
    is_rare = rows["candidate_id"].isin([f"c{index}" for index in range(30)])
    rows.loc[is_rare, "school"] = "Rare Academy " + rows["candidate_id"]
    rows["town"], rows["empty"] = np.resize([f"town {number}" for number in range(40)], row_count), None
    funnel = evaluate_funnel(rows, signals=["flagged", "marks", "school", "town", "empty"])
    screens = {screen.name: screen for screen in funnel.attributes[0].screens}
    assert [value.lower() for value in screens["flagged"].passing] == ["false"]
    assert screens["marks"].passing == ("upper half",)
    assert [row.rows for row in get_evidence(funnel, "marks").values] == [row_count / 2] * 2
    assert get_evidence(funnel, "school").rows == row_count - 60
    assert "Rare" not in funnel.model_dump_json()
    assert "more than 12" in screens["town"].reason
    assert screens["empty"].reason


def test_report_omits_screens_when_every_row_is_shortlisted_and_has_no_badge(tmp_path):
    rows = make_funnel_rows({"Female": [20, 10, 10], "Male": [20, 10, 10]}).drop(columns="badge")
    evaluate_with_stages(rows.assign(rank=range(1, 81))).write_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Where do people drop out?" in page and "How well each screen" not in page
