"""The studies' cells by badge, signal and job, subtracted from the totals of their groups."""

import numpy as np
import pytest

import audit
from tests.privacy.disclosure import list_published_sets, search_for_leak
from tests.studies.funnel.factories import STAGES, evaluate_funnel, make_hiring_rows
from tests.studies.outcomes.datasets import make_labeled_tenant
from tests.tenants import make_tenant


def list_screen_sets(funnel, rows):
    """Return the mask of `rows` that each count of offers by group and signal covers, after checking it."""
    masks = []
    for attribute in funnel.attributes:
        for screen in (screen for screen in attribute.screens if screen.kind == "signal"):
            for evidence in screen.groups[1:]:
                masks.append(is_member := rows[attribute.attribute] == evidence.group)
                for entry in evidence.values:
                    masks.append(is_member & (rows[screen.name] == entry.value))
                    assert entry.offers == (rows.stage[masks[-1]] == "Offer").sum()
    return masks


@pytest.mark.parametrize("seed", range(3))
def test_the_offers_of_a_rare_signal_value_cannot_be_derived(seed):
    rows = make_hiring_rows(seed, 400, 3, 2, races={"White": 0.6, "Black": 0.4})
    rows["source"] = np.random.default_rng(seed).choice(
        ["A", "B", "C", "D"], len(rows), p=[0.5, 0.3, 0.19, 0.01]
    )
    masks = list_screen_sets(evaluate_funnel(rows, signals=["source"]), rows)
    assert len(masks) >= 4 + 8
    assert not search_for_leak(masks, rows.candidate_id)


@pytest.mark.parametrize("seed", range(3))
def test_two_signals_that_differ_by_a_few_people_cannot_be_subtracted(seed):
    rows, rng = make_hiring_rows(seed, 400, 3, 2), np.random.default_rng(seed)
    rows["source"] = rows["channel"] = rng.choice(["A", "B", "C", "D"], len(rows))
    rows.loc[rows.query("gender == 'Female' and source == 'A'").index[: seed + 1], "channel"] = "B"
    masks = list_screen_sets(evaluate_funnel(rows, signals=["source", "channel"]), rows)
    assert len(masks) == 2 * 2 + 8 + 6
    assert not search_for_leak(masks, rows.candidate_id)


def test_a_signal_that_nearly_equals_a_job_cannot_be_subtracted_from_its_simulation():
    rows = make_hiring_rows(0, 900, 6, 1)
    rows["site"] = np.where(rows.job_id == "J0", "North", "South")
    rows.loc[rows.index[rows.job_id == "J1"][0], "site"] = "North"
    funnel = evaluate_funnel(rows, signals=["site"])
    masks = list_screen_sets(funnel, rows)
    for job, offer_count in zip(funnel.parity.jobs.job, funnel.parity.jobs.hires, strict=True):
        if offer_count is not None:
            masks.append(rows.job_id == job)
            assert offer_count == (rows.stage[masks[-1]] == "Offer").sum()
    assert len(masks) >= 2 + 4 + 4
    assert not search_for_leak(masks, rows.candidate_id)


@pytest.mark.parametrize("seed", range(3))
def test_simulated_shortlists_cannot_be_subtracted_from_the_tables_by_job(seed):
    rows = make_hiring_rows(seed, 600, 6, 1, races={"White": 0.6, "Black": 0.4})
    rows.loc[rows.index[rows.job_id == "J0"][:1], "gender"] = None
    rows.loc[rows.index[rows.job_id == "J1"][:20], "gender"] = None
    # The adverse cells of J0 have priority over its cells by gender, which would complete them.
    rows.loc[(rows.job_id == "J0") & (rows.race == "Black"), "score"] -= 10
    # The same 30 women and men of each job have a positive badge, an interview and a simulated place.
    is_positive = rows.score.where(rows.gender.notna()).groupby(rows.job_id).rank(ascending=False) <= 30
    rows["badge"] = np.where(is_positive, "HOT", "COLD")
    rows["stage"] = np.take(STAGES, is_positive * (1 + (rows.interview_score > 0.5)))
    result, masks = list_published_sets(rows, stages=STAGES)
    jobs = result.funnel.parity.jobs
    assert sum(count is not None for count in jobs.shortlist) >= 3
    for job, size, woman_count in zip(jobs.job, jobs.shortlist, jobs.women_shortlisted, strict=True):
        for gender, count in {"Female": woman_count, "Male": size - woman_count}.items() if size else ():
            masks.append((rows.job_id == job) & (rows.gender == gender))
            assert count == is_positive[masks[-1]].sum()
    assert not search_for_leak(masks, rows.candidate_id)


@pytest.mark.parametrize("seed", range(3))
def test_the_gates_moves_by_gender_and_by_race_cannot_be_subtracted(seed):
    rng = np.random.default_rng(seed)
    baseline = make_tenant(seed, 400, races={"White": 0.5, "Black": 0.3, "Asian": 0.2}).drop(columns="score")
    baseline.loc[baseline.groupby("badge").head(seed + 2).index, "race"] = None
    challenger = baseline.assign(badge=rng.permutation(baseline.badge))
    masks = []
    for attribute in audit.compare_models(baseline, challenger, pool="scored").attributes[:2]:
        for group in attribute.groups:
            masks.append(is_member := baseline[attribute.attribute] == group.group)
            assert (group.moves is None) == (group.promoted is None) == (group.demoted is None)
            for move in group.moves or ():
                masks.append(is_member & (baseline.badge == move.baseline))
                assert move.rows == (challenger.badge[masks[-1]] == move.challenger).sum()
    assert len(masks) >= 5 + 2 * 6
    assert not search_for_leak(masks, baseline.candidate_id)


@pytest.mark.parametrize("seed", range(3))
def test_the_successes_of_a_small_band_cannot_be_derived(seed):
    rows = make_labeled_tenant(seed, 150, races={"White": 0.6, "Black": 0.25, "Asian": 0.15})
    rows, masks = rows.drop(columns="score"), []
    for attribute in audit.evaluate(rows, pool="scored").outcomes.attributes:
        for group in attribute.groups:
            masks.append(is_member := rows[attribute.attribute] == group.group)
            if group.true_positive_rate.successes is not None or group.precision.successes is not None:
                masks.append(is_member & (rows.badge != "COLD"))
            for badge, band in zip(("COLD", "WARM", "HOT"), group.bands, strict=True):
                if band.success_rate.successes is not None:
                    masks.append(is_member & (rows.badge == badge))
                    assert band.success_rate.successes == rows.outcome[masks[-1]].sum()
    assert len(masks) > 15
    assert not search_for_leak(masks, rows.candidate_id)


def test_the_outcome_of_the_only_scored_candidate_of_a_group_cannot_be_derived():
    rows = make_labeled_tenant(0, 300, races={"White": 0.6, "Black": 0.4}).drop(columns="score")
    rows.loc[:19, "gender"] = "Non-binary"
    rows.loc[1:19, "badge"] = None
    gender_count, race_count = (
        sum(group.success_rate.trials or 0 for group in attribute.groups)
        for attribute in audit.evaluate(rows, pool="scored").outcomes.attributes
    )
    assert gender_count == 280
    assert race_count == gender_count or abs(race_count - gender_count) >= 5


def test_a_small_job_is_not_the_total_minus_the_simulated_jobs():
    rows = make_hiring_rows(0, 900, 6, 1)
    rows.loc[rows.index[rows.gender == "Female"][:2], "job_id"] = "Tiny"
    jobs = evaluate_funnel(rows).parity.jobs
    women_counts = [count for count in jobs.women if count is not None]
    assert len(women_counts) >= 4
    assert (rows.gender == "Female").sum() - sum(women_counts) >= 5
    assert any("subtraction" in (reason or "") for reason in jobs.reason)
