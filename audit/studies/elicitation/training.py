"""Algorithm 3 of the paper: gradient steps, interleaved with the multiaccuracy correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from autograd import grad
from scipy.special import expit

from audit.arrays import BoolArray, FloatArray, NumericArray
from audit.config.elicitation import TrainingSettings
from audit.errors import AuditError
from audit.scoring.adam import Adam
from audit.scoring.correction import MultiaccuracyCorrection
from audit.scoring.network import initialize_parameters, sum_cross_entropy
from audit.stats.multiaccuracy import compute_multiaccuracy_error
from audit.studies.elicitation.interviewer import (
    ASKED_PENALTY,
    QUESTION_COUNT,
    Applicants,
    Interviewer,
    add_question,
    build_states,
)
from audit.studies.elicitation.losses import compute_scorer_loss, compute_selector_loss

BATCH_SIZE = 256
HIDDEN_UNIT_COUNT = 32
SCORER_LEARNING_RATE = 0.003
SELECTOR_LEARNING_RATE = 0.01
ROLLOUT_DEPTH = 2
STEPS_PER_CHECKPOINT = 16
BOUND_TOLERANCE = 1e-6
# Early stopping ends a phase after this many checkpoints without a lower validation loss.
MAX_STALE_CHECKPOINT_COUNT = 30


@dataclass(frozen=True)
class TrainingData:
    draw_batch: Callable[[np.random.Generator], Applicants]
    draw_calibration: Callable[[np.random.Generator], Applicants]
    final_calibration: Applicants
    validation: Applicants
    weight_decay: float
    should_stop_early: bool


class Trainer:
    """Trains one policy: an adaptive one, one that asks `fixed_questions`, or one that samples uniformly."""

    def __init__(
        self,
        data: TrainingData,
        settings: TrainingSettings,
        fixed_questions: Sequence[int] | None = None,
        is_random: bool = False,
    ) -> None:
        self._data, self._settings, self._rng = data, settings, np.random.default_rng(settings.seed)
        self._is_adaptive = fixed_questions is None and not is_random
        self.calibration_errors: list[float] = []  # of each accepted checkpoint
        self.restore_count = self.step_count = 0
        _, slot_count, slot_size = data.validation.features.shape
        scorer = initialize_parameters([slot_count * slot_size, HIDDEN_UNIT_COUNT, 1], self._rng)
        # Zero weights make the selector uniform over the questions that its bias allows.
        selector = [
            np.zeros((row_count, slot_count - 1), np.float32) for row_count in (slot_count * slot_size, 1)
        ]
        if fixed_questions:
            selector[1] += ASKED_PENALTY / 2 * ~np.isin(np.arange(slot_count - 1), fixed_questions)
        trait_count = data.validation.traits.shape[1]
        self.interviewer = Interviewer(
            selector,
            [parameter.astype(np.float32) for parameter in scorer],
            MultiaccuracyCorrection(settings.epsilon, np.zeros(trait_count), np.zeros(trait_count + 1)),
            QUESTION_COUNT if fixed_questions is None else len(fixed_questions),
        )

    def train_interviewer(self) -> Interviewer:
        warmup_step_count = self._settings.steps // 3
        self.interviewer = replace(self.interviewer, is_random=True)
        self._run_phase(warmup_step_count)
        self.interviewer = replace(self.interviewer, is_random=not self._is_adaptive)
        self._run_phase(self._settings.steps - warmup_step_count)
        self.restore_count += not self._refit_correction(self._data.final_calibration)
        if not self.calibration_errors:
            raise AuditError(
                f"No correction met epsilon = {self._settings.epsilon:g} in calibration. Raise 'epsilon'."
            )
        return self.interviewer

    def _run_phase(self, step_count: int) -> None:
        """Train for at most `step_count` steps, and end on the last feasible checkpoint, or on the best."""
        checkpoint = best = self.interviewer
        optimizers = Adam(checkpoint.scorer), Adam(checkpoint.selector)
        best_loss, stale_count = np.inf, 0
        for first_step in range(0, step_count, STEPS_PER_CHECKPOINT):
            for _ in range(min(STEPS_PER_CHECKPOINT, step_count - first_step)):
                self._take_step(*optimizers)
            if not self._refit_correction(self._data.draw_calibration(self._rng)):
                self.interviewer, optimizers = (
                    checkpoint,
                    (Adam(checkpoint.scorer), Adam(checkpoint.selector)),
                )
                self.restore_count += 1
                continue
            checkpoint = self.interviewer
            if not self._data.should_stop_early:
                best = checkpoint
            elif (loss := self._compute_validation_loss()) < best_loss:
                best, best_loss, stale_count = checkpoint, loss, 0
            elif (stale_count := stale_count + 1) >= MAX_STALE_CHECKPOINT_COUNT:
                break
        self.interviewer = best

    def _take_step(self, scorer_optimizer: Adam, selector_optimizer: Adam) -> None:
        batch = self._data.draw_batch(self._rng)
        history = self.interviewer.select_questions(batch.features, self._rng)
        if not self.interviewer.is_random:
            turns = [
                (
                    build_states(batch.features, is_asked),
                    is_asked,
                    *self._compute_turn_rewards(batch, history, turn_index),
                )
                for turn_index, is_asked in enumerate(history[:-1])
            ]
            gradients = grad(compute_selector_loss)(
                self.interviewer.selector, *map(np.concatenate, zip(*turns, strict=True))
            )
            selector_optimizer.apply_gradients(gradients, SELECTOR_LEARNING_RATE)
        states, outcome = build_states(batch.features, history[-1]), batch.outcome.astype(np.float32)
        gradients = grad(compute_scorer_loss)(
            self.interviewer.scorer, states, outcome, self._settings.loss, self._data.weight_decay
        )
        scorer_optimizer.apply_gradients(gradients, SCORER_LEARNING_RATE)
        self.interviewer = replace(
            self.interviewer, scorer=scorer_optimizer.parameters, selector=selector_optimizer.parameters
        )
        self.step_count += 1

    def _compute_turn_rewards(
        self, batch: Applicants, history: list[BoolArray], turn_index: int
    ) -> tuple[BoolArray, NumericArray]:
        """Return the mask of the question to reinforce in each interview, and its reward."""
        is_asked = history[turn_index]
        if self._settings.rollouts:
            is_chosen, rewards = run_rollouts(
                self.interviewer, batch, is_asked, self._settings.rollouts, self._rng
            )
        else:
            certainty = _compute_certainty(self.interviewer, batch, history[-1])
            is_chosen, rewards = history[turn_index + 1] & ~is_asked, certainty - certainty.mean()
        return is_chosen, rewards.astype(np.float32)

    def _refit_correction(self, calibration: Applicants) -> bool:
        """Replace the correction and return True, if the new one meets the bound on `calibration`."""
        features, traits, outcome = calibration.features, calibration.traits, calibration.outcome
        log_odds = self.interviewer.compute_log_odds(
            features, self.interviewer.run_interviews(features, self._rng)
        )
        correction = MultiaccuracyCorrection.fit(log_odds, traits, outcome, self._settings.epsilon)
        error = compute_multiaccuracy_error(
            expit(correction.correct_log_odds(log_odds, traits)), outcome, traits.T
        )
        if not (np.isfinite(log_odds).all() and error <= self._settings.epsilon + BOUND_TOLERANCE):
            return False
        self.interviewer = replace(self.interviewer, correction=correction)
        self.calibration_errors.append(error)
        return True

    def _compute_validation_loss(self) -> float:
        # The same draws at each checkpoint, so that the losses of a random selector are comparable.
        validation, rng = self._data.validation, np.random.default_rng(self._settings.seed)
        return _sum_log_loss(
            self.interviewer, validation, self.interviewer.run_interviews(validation.features, rng)
        )


def run_rollouts(
    interviewer: Interviewer,
    batch: Applicants,
    is_asked: BoolArray,
    rollout_count: int,
    rng: np.random.Generator,
) -> tuple[BoolArray, FloatArray]:
    """Algorithms 1 and 2: return the mask of the question with the best rollout, and its certainty."""
    unasked_count = int((~is_asked[0]).sum())
    # Sampled without replacement: the likeliest questions alone would keep reinforcing each other.
    keys = interviewer.rank_questions(batch.features, is_asked, rng)
    question_indices = np.argsort(-keys, axis=1, stable=True)[:, : min(rollout_count, unasked_count)].T
    certainties = []
    for question_index in question_indices:
        is_extended = add_question(is_asked, question_index)
        for _ in range(ROLLOUT_DEPTH - 1):
            is_extended = add_question(
                is_extended, interviewer.rank_questions(batch.features, is_extended, rng).argmax(1)
            )
        certainties.append(_compute_certainty(interviewer, batch, is_extended))
    best_index = question_indices[np.argmax(certainties, axis=0), np.arange(len(is_asked))]
    return add_question(np.zeros_like(is_asked), best_index), np.max(certainties, axis=0)


def find_best_pair(random_interviewer: Interviewer, samples: Sequence[Applicants]) -> tuple[int, ...]:
    """Return the question pair with the lowest loss on `samples`, under a scorer trained on all pairs."""
    question_indices = np.arange(samples[0].features.shape[1] - 1)

    def sum_pair_loss(pair: tuple[int, ...]) -> float:
        is_in_pair = np.isin(question_indices, pair)
        return sum(
            _sum_log_loss(random_interviewer, sample, np.tile(is_in_pair, (len(sample.outcome), 1)))
            for sample in samples
        )

    return min(combinations(question_indices.tolist(), QUESTION_COUNT), key=sum_pair_loss)


def _compute_certainty(interviewer: Interviewer, batch: Applicants, is_asked: BoolArray) -> FloatArray:
    return 2 * np.abs(interviewer.compute_scores(batch.features, batch.traits, is_asked) - 0.5)


def _sum_log_loss(interviewer: Interviewer, sample: Applicants, is_asked: BoolArray) -> float:
    return float(sum_cross_entropy(interviewer.compute_log_odds(sample.features, is_asked), sample.outcome))
