"""The simulator, the gradients and the training loop."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import brier_score_loss, roc_auc_score

from audit.config.elicitation import SimulationSettings
from audit.demographics.tables import GroupAssignment
from audit.errors import AuditError
from audit.progress import ignore_progress
from audit.scoring.correction import MultiaccuracyCorrection
from audit.scoring.network import initialize_parameters
from audit.studies.elicitation.analysis import (
    SIMULATED_TENANT,
    build_result,
    choose_conclusion,
    compare_policies,
    run_trial,
)
from audit.studies.elicitation.dataset import simulate_dataset
from audit.studies.elicitation.interviewer import Applicants, Interviewer
from audit.studies.elicitation.losses import ENTROPY_WEIGHT, compute_scorer_loss, compute_selector_loss
from audit.studies.elicitation.metrics import list_positive_groups, measure_performance
from audit.studies.elicitation.models import AucGain
from audit.studies.elicitation.simulator import (
    ALL_PARAPHRASES,
    RESERVED_PARAPHRASES,
    TRAINING_PARAPHRASES,
    Simulator,
    take_slots,
)
from audit.studies.elicitation.training import (
    MAX_STALE_CHECKPOINT_COUNT,
    STEPS_PER_CHECKPOINT,
    Trainer,
    run_rollouts,
)
from benchmarks.elicitation import SELF_RATINGS, measure_planted_shift
from tests.scoring.gradients import assert_gradient_matches_finite_differences

SHORT_SETTINGS = SimulationSettings(steps=96, applicants=4000)


@pytest.fixture(scope="module")
def dataset():
    return simulate_dataset(SHORT_SETTINGS)


def test_simulator_follows_the_specified_rates():
    simulator = Simulator(gender_correlation=0.4)
    applicants = simulator.draw_applicants(60_000, ALL_PARAPHRASES, np.random.default_rng(0))
    markers = ("lead", " led ", "supervised")
    has_evidence = take_slots(
        np.vectorize(lambda text: any(word in text for word in markers))(simulator.texts), applicants
    )
    has_skill, trait = applicants.outcome == 1, applicants.self_promotion
    is_relevant = simulator.is_relevant[applicants.background_index]
    assert is_relevant.sum(axis=1).tolist() == [2] * len(trait)
    assert has_skill.mean() == pytest.approx(0.2, abs=0.01)
    assert np.corrcoef(trait, applicants.gender_index)[0, 1] == pytest.approx(0.4, abs=0.02)
    rates = [
        has_evidence[:, :3].mean(axis=1),
        has_evidence[is_relevant].reshape(-1, 2).mean(axis=1),
        has_evidence[:, 3:][~is_relevant[:, 3:]].reshape(-1, 8).mean(axis=1),
    ]
    lines = [np.polyfit(trait[rows], rate[rows], 1) for rate in rates for rows in (has_skill, ~has_skill)]
    np.testing.assert_allclose(
        lines, [(0.7, 0.15), (0.25, 0), (0.2, 0.7), (0, 0.05), (0, 0.1), (0, 0.1)], atol=0.025
    )


def test_reserved_wording_is_absent_from_training():
    simulator, rng = Simulator(), np.random.default_rng(0)
    training, test = (
        set(take_slots(simulator.texts, simulator.draw_applicants(2000, paraphrases, rng)).flat)
        for paraphrases in (TRAINING_PARAPHRASES, RESERVED_PARAPHRASES)
    )
    assert training.isdisjoint(test)


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_scorer_gradient_matches_finite_differences(loss):
    rng = np.random.default_rng(0)
    states, outcome = rng.normal(size=(20, 4)), rng.integers(2, size=20)
    assert_gradient_matches_finite_differences(
        lambda scorer: compute_scorer_loss(scorer, states, outcome, loss, 0.01),
        initialize_parameters([4, 3, 1], rng),
    )


def test_selector_loss_is_reinforce_over_unasked_questions():
    rng = np.random.default_rng(0)
    states, rewards, selector = (
        rng.normal(size=(20, 4)),
        rng.normal(size=20),
        initialize_parameters([4, 5], rng),
    )
    is_asked, is_chosen = np.tile(np.arange(5) == 0, (20, 1)), np.eye(5, dtype=bool)[rng.integers(1, 5, 20)]

    def compute_loss(parameters):
        return compute_selector_loss(parameters, states, is_asked, is_chosen, rewards)

    probabilities = softmax((states @ selector[0])[:, 1:], axis=1)
    entropy = -(probabilities * np.log(probabilities)).sum(axis=1)
    expected = -np.mean(rewards * np.log(probabilities[is_chosen[:, 1:]]) + ENTROPY_WEIGHT * entropy)
    assert compute_loss(selector) == pytest.approx(expected)
    assert_gradient_matches_finite_differences(compute_loss, selector)


def test_rollouts_choose_the_most_certain_question():
    # Every question adds 1 to the log-odds, and question 2 adds 3. The selector never extends with it.
    scorer = [np.array([[0.0], [1], [1], [3], [1]]), np.zeros((1, 1))]
    selector = [np.zeros((5, 4)), np.array([[0, 0, -100.0, 0]])]
    interviewer = Interviewer(
        selector, scorer, MultiaccuracyCorrection(0.002, np.zeros(1), np.array([-1.0, 0]))
    )
    batch = Applicants(np.ones((10, 5, 1)), np.zeros((10, 1)), np.zeros(10))
    is_chosen, certainty = run_rollouts(
        interviewer, batch, np.zeros((10, 4), bool), 40, np.random.default_rng(0)
    )
    assert is_chosen.tolist() == [[False, False, True, False]] * 10
    np.testing.assert_allclose(certainty, 2 * expit(3 + 1 - 1) - 1)


def patch_violations(monkeypatch, is_violated):
    """Make the correction with each number, from 1, miss its bound if `is_violated` says so."""
    fit_correction, corrections = MultiaccuracyCorrection.fit, []

    def fit_with_violation(*arguments):
        corrections.append(correction := fit_correction(*arguments))
        return replace(correction, coefficients=correction.coefficients + is_violated(len(corrections)))

    monkeypatch.setattr(MultiaccuracyCorrection, "fit", fit_with_violation)


@pytest.mark.slow
def test_violation_restores_the_last_feasible_checkpoint(dataset, monkeypatch):
    # 96 steps have six checkpoints. Only the first and the final refit are feasible.
    patch_violations(monkeypatch, lambda number: 1 < number < 7)
    scorers = []

    def record_scorer(rng):
        scorers.append(trainer.interviewer.scorer)
        return dataset.training.draw_calibration(rng)

    trainer = Trainer(replace(dataset.training, draw_calibration=record_scorer), SHORT_SETTINGS)
    interviewer = trainer.train_interviewer()
    assert trainer.restore_count == 5
    assert np.array_equal(interviewer.scorer[0], scorers[0][0])
    assert not np.array_equal(interviewer.scorer[0], scorers[-1][0])
    assert not interviewer.selector[0].any()
    assert max(trainer.calibration_errors) <= 0.002 + 1e-6


def test_training_with_no_feasible_checkpoint_is_an_error(dataset, monkeypatch):
    patch_violations(monkeypatch, lambda number: True)
    with pytest.raises(AuditError, match="No correction met epsilon"):
        Trainer(dataset.training, SHORT_SETTINGS, fixed_questions=()).train_interviewer()


def test_training_stops_when_validation_loss_rises(dataset):
    sample = dataset.training.draw_batch(np.random.default_rng(0))
    # With the labels reversed, every step raises the validation loss.
    data = replace(
        dataset.training,
        draw_batch=lambda _: sample,
        draw_calibration=lambda _: sample,
        validation=replace(sample, outcome=1 - sample.outcome),
        should_stop_early=True,
    )
    trainer = Trainer(data, SimulationSettings(steps=30_000), fixed_questions=())
    trainer.train_interviewer()
    assert trainer.step_count == 2 * (MAX_STALE_CHECKPOINT_COUNT + 1) * STEPS_PER_CHECKPOINT


def test_figures_match_an_independent_computation(dataset):
    test = dataset.test
    scores = expit(np.random.default_rng(0).normal(2 * test.outcome + test.traits[:, 0] - 2))
    performance = measure_performance(scores, test, list_positive_groups(dataset))
    assert performance.auc == pytest.approx(roc_auc_score(test.outcome, scores))
    assert performance.brier_score == pytest.approx(brier_score_loss(test.outcome, scores))
    errors = np.array([scores - test.outcome, (scores - test.outcome) * test.traits[:, 0]])
    assert performance.multiaccuracy_error == pytest.approx(abs(errors.mean(axis=1)).max())
    upper_bounds = abs(errors.mean(axis=1)) + 2.2414 * errors.std(axis=1) / len(scores) ** 0.5
    assert performance.multiaccuracy_interval[1] == pytest.approx(upper_bounds.max(), rel=1e-4)
    is_low = (test.traits[:, 0] < np.quantile(test.traits, 1 / 3)) & (test.outcome == 1)
    assert performance.true_positive_rates[0].rate == pytest.approx((scores[is_low] >= 0.5).mean(), abs=0.005)


def test_small_group_is_not_shown_or_derivable(dataset):
    positive_indices = np.flatnonzero(dataset.test.outcome)
    group_index = np.zeros(len(dataset.test.outcome), np.int16)
    group_index[positive_indices[:3]] = 1
    assignment = GroupAssignment(("Large", "Small"), group_index, np.zeros(len(group_index), np.int8))
    groups = list_positive_groups(replace(dataset, attributes={"gender": assignment}))
    [group] = [group for group in groups if group.kind == "attribute"]
    assert group.group == "Large"
    assert len(positive_indices) - group.is_member.sum() >= 5


@pytest.mark.parametrize(
    ("lower_bounds", "auc_lower_bound", "expected"),
    [
        ((0.1, 0.05, 0.03), 0.8, "adaptive"),
        ((0.1, 0.05, -0.01), 0.8, "best_fixed"),
        ((0.02, -0.01, -0.01), 0.8, "adaptive"),
        ((0.005, 0.005, 0.05), 0.8, "no_benefit"),
        ((0.05, 0.05, 0.05), 0.49, "no_benefit"),
    ],
)
def test_conclusion_needs_a_significant_gain(lower_bounds, auc_lower_bound, expected):
    pairs = [("adaptive", "profile_only"), ("best_fixed", "profile_only"), ("adaptive", "best_fixed")]
    gains = [
        AucGain(policy=policy, baseline=baseline, gain=low + 0.05, interval=(low, low + 0.1))
        for (policy, baseline), low in zip(pairs, lower_bounds, strict=True)
    ]
    assert choose_conclusion(gains, dict.fromkeys(("adaptive", "best_fixed"), auc_lower_bound)) == expected


@pytest.mark.slow
def test_uninformative_answers_show_no_benefit():
    settings = SimulationSettings(steps=96, uninformative=True)
    dataset = simulate_dataset(settings)
    result = build_result(
        dataset, compare_policies(dataset, settings, ignore_progress), settings, SIMULATED_TENANT, "p"
    )
    assert result.conclusion == "no_benefit"
    assert all(0.48 <= policy.auc <= 0.52 for policy in result.policies.values())


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"rollouts": 3, "loss": "squared_error"}], ids=["default", "paper"])
def test_adaptive_policy_meets_the_acceptance_thresholds(dataset, options):
    settings = SimulationSettings(**options)
    trial = run_trial(Trainer(dataset.training, settings), dataset, 0)
    self_rated = run_trial(Trainer(dataset.training, SimulationSettings(steps=300), SELF_RATINGS), dataset, 0)
    assert trial.performance.auc >= max(0.9, self_rated.performance.auc + 0.08)
    assert trial.performance.tercile_gap < self_rated.performance.tercile_gap
    assert trial.performance.calibration_error <= 0.002 + 1e-6
    assert (trial.is_asked.sum(axis=1) == 2).all()
    assert self_rated.is_asked[:, SELF_RATINGS].all()
    assert (
        dataset.is_relevant[trial.interviewer.select_questions(dataset.test.features, None)[1]].mean() >= 0.8
    )


@pytest.mark.slow
def test_correction_halves_a_planted_shift():
    settings = SimulationSettings(steps=150)
    dataset = simulate_dataset(settings)
    interviewer = Trainer(dataset.training, settings).train_interviewer()
    before, after = measure_planted_shift(interviewer, dataset, settings.epsilon)
    assert after <= before / 2
