"""A seeded subset of benchmarks/text_models.py, at a fifth of its size. All data is synthetic."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from audit.config.loader import load_config
from audit.errors import AuditError, ConfigError
from audit.progress import ignore_progress
from audit.studies.text_models.analysis import fit_text_models
from audit.studies.text_models.embeddings import estimate_shapley_values
from audit.studies.text_models.features import TfidfFeatures, Vocabulary
from audit.studies.text_models.fitting import fit_stage, split_jobs
from audit.studies.text_models.policies import replay_jobs
from audit.studies.text_models.reading import read_applications
from audit.studies.text_models.stages import compute_importance
from audit.studies.text_models.synthetic import (
    GENDER_PROXY,
    PLANTED_TERMS,
    STAGES,
    generate_applications,
    write_example,
)
from benchmarks.text_models import (
    compute_true_parity_effect,
    compute_true_theta,
    fit_models,
    get_parity_effect,
    make_deterministic,
    shuffle_labels,
)


@pytest.fixture(scope="module")
def small_rows():
    """Most rows that were not shortlisted are dropped, so that few rows meet the minimum sizes."""
    rows = generate_applications(50, 160)
    return rows[(rows["stage"] != STAGES[0]) | (rows.index % 3 == 0)].reset_index(drop=True)


def load_tenant(directory, rows, old="", new=""):
    path = write_example(directory / "data", rows)
    path.write_text(path.read_text().replace(old, new))
    return load_config(path).tenants[0]


@pytest.mark.slow
def test_planted_truth_is_recovered():
    rows = generate_applications(70, 200, proxy_penalty=0.7)
    result = fit_models(rows)
    assert result.screener.auc >= 0.78
    assert result.manager.auc >= 0.66
    assert result.theta_interval[0] < compute_true_theta(rows) < result.theta_interval[1]
    assert result.theta == pytest.approx(compute_true_theta(rows), abs=0.15)
    assert abs(result.delta) < 0.05
    assert result.replayed_jobs >= 0.95 * 70
    assert get_parity_effect(result) == pytest.approx(compute_true_parity_effect(rows), abs=0.05)
    assert set(PLANTED_TERMS) <= {
        term.term for term in result.screener.top_terms if term.direction == "raises"
    }
    assert result.screener.gap_terms[0].term == GENDER_PROXY
    assert result.screener.gap_terms[0].gap < 0
    assert result.screener.rate_gap_interval[1] < 0
    assert not result.warnings
    assert [fit.is_weighted for fit in result.weighting.fits] == [False, True]
    assert result.regressions[-1].slopes


@pytest.mark.slow
def test_deterministic_shortlist_is_labeled_extrapolation():
    result = fit_models(make_deterministic(generate_applications(50, 120)))
    assert result.is_extrapolation
    assert "overlap" in result.warnings[0]


def test_shuffled_labels_give_no_conclusion(small_rows):
    result = fit_models(shuffle_labels(small_rows))
    assert result.screener.auc == pytest.approx(0.5, abs=0.04)
    assert (result.theta, result.policies, result.screener.top_terms, result.manager.top_terms) == (
        None,
        (),
        (),
        (),
    )
    assert "No conclusion" in result.to_html()


@pytest.mark.slow
def test_row_order_and_repeated_rows_change_nothing(small_rows):
    reordered = small_rows.loc[[*small_rows.index, 1, 2]].sample(frac=1, random_state=0)
    first, second = (fit_models(rows).model_dump(exclude={"provenance"}) for rows in (small_rows, reordered))
    assert first == second


def test_holdout_evaluates_a_tenth_of_the_jobs(small_rows, tmp_path):
    tenant = load_tenant(tmp_path, small_rows, " }", ", cross_fit = false }")
    result, predictions = fit_text_models(tenant, "period")
    table = predictions.to_frame(False).merge(small_rows)
    assert result.jobs == table["job_id"].nunique() == 5
    expected = roc_auc_score(table["stage"] != STAGES[0], table["predicted_shortlist_probability"])
    assert result.screener.auc == pytest.approx(expected)


def test_shap_values_sum_to_the_log_odds(small_rows, tmp_path):
    rows = read_applications(load_tenant(tmp_path, small_rows), ignore_progress)
    features = TfidfFeatures(rows, Vocabulary(rows))
    fit = fit_stage(features, rows.is_shortlisted, np.ones(len(small_rows)), split_jobs(rows, 0, True))
    attributions = features.compute_term_contributions(fit.coefficients)
    cosine_values = features.matrix[:, [-1]].toarray() * fit.coefficients[-1]
    values = np.hstack([attributions.values.toarray(), cosine_values])
    values -= values.mean(axis=0)
    log_odds = fit.fold_log_odds.mean(axis=0)
    np.testing.assert_allclose(values.sum(axis=1), log_odds - log_odds.mean(), atol=1e-6)
    np.testing.assert_allclose(compute_importance(attributions), abs(values).mean(axis=0)[:-1])


def test_sampled_shapley_values_are_exact_for_an_additive_score():
    def score_texts(texts):
        return np.array([sum(map(float, text.split())) for text in texts])

    np.testing.assert_allclose(estimate_shapley_values(["1", "-2", "4"], score_texts, 0), [1, -2, 4])


def test_vocabulary_and_splits_count_people_not_rows(small_rows, tmp_path):
    table = small_rows.assign(first_name="Qwyxz")
    table["resume_text"] += " Signed by Qwyxz."
    first_rows = table.drop_duplicates("job_id").index[:30]
    table.loc[first_rows, ["candidate_id", "gender"]] = ["frequent", "Male"]
    table.loc[first_rows, "resume_text"] += " oneperson"
    others = table.index.difference(first_rows)
    table.loc[others[:19], "resume_text"] += " nineteen"
    table.loc[others[:20], "resume_text"] += " twenty"
    table.loc[others[20:50], "resume_text"] = "onetext"
    rows = read_applications(load_tenant(tmp_path, table), ignore_progress)
    words = {word for term in Vocabulary(rows).terms for word in term.split()}
    assert {"twenty", "signed"} <= words
    assert words.isdisjoint(
        {"oneperson", "nineteen", "onetext", "qwyxz", "emily", "smith", "her", "his", "202"}
    )
    splits = split_jobs(rows, 0, False)
    for split in (splits.tuning, splits.holdout, *splits.folds):
        for index in (rows.job_index, rows.candidate_index):
            assert set(index[split.is_training]).isdisjoint(index[split.is_test])


def test_shrunk_shortlist_has_equal_halves(small_rows, tmp_path):
    rows = read_applications(load_tenant(tmp_path, small_rows), ignore_progress)
    scores = np.random.default_rng(0).random((2, len(small_rows)))
    shrunk_count = 0
    for replay, (_, job) in zip(replay_jobs(rows, *scores, 0), small_rows.groupby("job_id"), strict=True):
        if replay.observed.simulation:
            half = ((job["stage"] != STAGES[0]).sum() + 1) // 2
            shrunk_half, counts = min(half, *job["gender"].value_counts()), replay.shrunk.simulation.counts
            assert replay.observed.simulation.counts["shortlist"] == 2 * half
            assert (counts["shortlist"], counts["women_shortlisted_with_parity"]) == (
                2 * shrunk_half,
                shrunk_half,
            )
            shrunk_count += shrunk_half < half
    assert shrunk_count


@pytest.mark.parametrize(
    ("edit_rows", "expected"),
    [
        (lambda rows: rows[rows["job_id"] != "J0000"], "Too few jobs: expected at least 50, found 49"),
        (
            lambda rows: rows.replace({"stage": {"Finalist": "Interview"}}),
            "reached 'finalist_stage'.*found 0",
        ),
        (lambda rows: rows.drop(columns="resume_text"), "no resume_text column"),
        (lambda rows: rows.drop(columns="job_text"), "no job_text column"),
        (lambda rows: rows.assign(job_text=" "), "job_text has no text"),
        (lambda rows: rows.assign(resume_text=""), "resume_text is blank"),
        (
            lambda rows: rows.assign(resume_text=rows["candidate_id"] + ".pdf"),
            "no word that 20 candidates use",
        ),
        (lambda rows: rows.assign(gender="Male"), "gender|group"),
        (lambda rows: rows.replace({"stage": {"Applied": "Sourced"}}), "the stage is not"),
        (
            lambda rows: rows.assign(
                candidate_id=(index := rows.groupby("job_id").cumcount()),
                gender=np.where(index % 2, "F", "M"),
            ),
            "Too few training rows",
        ),
    ],
)
def test_invalid_data_names_the_cause(small_rows, tmp_path, edit_rows, expected):
    with pytest.raises(AuditError, match=expected):
        fit_text_models(load_tenant(tmp_path, edit_rows(small_rows)), "period")


@pytest.mark.parametrize(
    ("stage", "expected"),
    [("Finalst", "finalist_stage.*Finalst.*not in 'stages'"), ("applied", "must come after")],
)
def test_invalid_stage_is_a_config_error(small_rows, tmp_path, stage, expected):
    with pytest.raises(ConfigError, match=expected):
        load_tenant(tmp_path, small_rows.head(), 'finalist_stage = "Finalist"', f'finalist_stage = "{stage}"')
