"""Simulates the stage, outcome and feature columns that the studies and the alternatives search read."""

import numpy as np
import pandas as pd

STAGES = ("Applied", "Work sample", "Interview", "Offer", "Hired")
SHORTLIST_SIZE = 150
# The probability of taking the work sample, on and off the shortlist.
SHORTLISTED_TEST_RATE, OTHER_TEST_RATE = 0.95, 0.10
# How much lower women's keyword match is, in standard deviations of the score.
KEYWORD_GAP = 0.4


def simulate_funnel(
    scores: pd.DataFrame, latent_score: np.ndarray, is_female: pd.Series, rng: np.random.RandomState
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the additional columns of the scores table and of the candidates table.

    `latent_score` is each row's z-score before any penalty. `is_female` is indexed by candidate id.
    """
    candidate_count, row_count = len(is_female), len(scores)
    candidate_index = is_female.index.get_indexer(scores["candidate_id"])
    row_counts = np.bincount(candidate_index, minlength=candidate_count)
    mean_latent_score = np.bincount(candidate_index, latent_score, candidate_count) / row_counts

    # Self-promotion raises the model's score but not job performance.
    self_promotion = 0.35 * mean_latent_score + 0.94 * rng.randn(candidate_count)
    skill = mean_latent_score - 0.6 * self_promotion + 0.35 * rng.randn(candidate_count)
    role_match = 0.7 * latent_score + 0.7 * rng.randn(row_count)
    # The proxy feature: career gaps are more frequent for women, and slightly reduce performance.
    has_career_gap = rng.rand(candidate_count) < np.where(is_female, 0.75, 0.15)
    gap_months = np.where(has_career_gap, rng.gamma(4, 4, candidate_count), 0).round()
    performance = 0.8 * skill[candidate_index] + 0.45 * role_match - 0.02 * gap_months[candidate_index]

    has_passed = performance + 0.6 * rng.randn(row_count) > 0.35
    interview_score = 0.7 * skill[candidate_index] + 0.2 * role_match + 0.75 * rng.randn(row_count)
    rank = scores.groupby("job_id")["score"].rank(method="first", ascending=False).to_numpy()
    is_tested = rng.rand(row_count) < np.where(rank <= SHORTLIST_SIZE, SHORTLISTED_TEST_RATE, OTHER_TEST_RATE)
    is_interviewed = is_tested & has_passed & (rng.rand(row_count) < 0.85)
    has_offer = is_interviewed & (interview_score > 1.3)
    is_hired = has_offer & (rng.rand(row_count) < 0.8)

    row_columns = {
        "role_match": np.clip(50 + 15 * role_match, 0, 100).round().astype(int),
        "interview_score": pd.Series(5 + 1.4 * interview_score).clip(0, 10).round(1).where(is_interviewed),
        "stage": np.array(STAGES)[np.sum([is_tested, is_interviewed, has_offer, is_hired], axis=0)],
        "outcome": pd.Series(has_passed, dtype="Int64").where(is_tested),
    }
    years_experience = 7 + 1.5 * skill + 3 * rng.randn(candidate_count)
    candidate_columns = {
        "skills_test": np.clip(60 + 12 * skill, 0, 100).round().astype(int),
        "years_experience": np.clip(years_experience, 0, None).round().astype(int),
        "career_gap_months": gap_months.astype(int),
        "self_promotion": np.clip(5 + 1.5 * self_promotion, 0, 10).round(1),
        "certified": np.where(0.6 * skill + 0.8 * rng.randn(candidate_count) > 0.3, "yes", "no"),
    }
    # The planted proxy: résumé wording carries most of the penalty on women's scores.
    keyword_match = latent_score - 0.5 * role_match + 0.35 * rng.randn(row_count)
    keyword_match -= KEYWORD_GAP * is_female.to_numpy()[candidate_index]
    row_columns["resume_keywords"] = np.clip(20 + 6 * keyword_match, 0, None).round().astype(int)
    return pd.DataFrame(row_columns), pd.DataFrame(candidate_columns)
