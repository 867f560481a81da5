"""A selector and a scorer, applied to encoded answers. Both read only the slots that were asked."""

from dataclasses import dataclass

import autograd.numpy as anp
import numpy as np
from scipy.special import expit

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray
from audit.scoring.correction import MultiaccuracyCorrection
from audit.scoring.network import Parameters, compute_logits

QUESTION_COUNT = 2
DECISION_THRESHOLD = 0.5
# Added to the logit of an asked question. It is finite, because the gradient of 0 x infinity is NaN.
ASKED_PENALTY = np.float32(-1e9)


@dataclass(frozen=True)
class Applicants:
    features: NumericArray  # from `encode_slots`: every answer, asked or not
    traits: FloatArray  # shape (applicants, traits)
    outcome: FloatArray


@dataclass(frozen=True)
class Interviewer:
    """`is_asked` has shape (applicants, questions) throughout."""

    selector: Parameters
    scorer: Parameters
    correction: MultiaccuracyCorrection
    question_count: int = QUESTION_COUNT
    is_random: bool = False  # whether it samples its questions outside training too

    def rank_questions(
        self, features: NumericArray, is_asked: BoolArray, rng: np.random.Generator | None
    ) -> NumericArray:
        """Return a key for each question. The largest marks the likeliest or, with `rng`, a sampled one."""
        logits = compute_selector_logits(self.selector, build_states(features, is_asked), is_asked)
        return logits if rng is None else logits + rng.gumbel(size=logits.shape)

    def select_questions(self, features: NumericArray, rng: np.random.Generator | None) -> list[BoolArray]:
        """Return `is_asked` before the first question and after each one."""
        history = [np.zeros((len(features), features.shape[1] - 1), bool)]
        for _ in range(self.question_count):
            history.append(
                add_question(history[-1], self.rank_questions(features, history[-1], rng).argmax(1))
            )
        return history

    def run_interviews(self, features: NumericArray, rng: np.random.Generator) -> BoolArray:
        """Return the final `is_asked`, as it is outside training."""
        return self.select_questions(features, rng if self.is_random else None)[-1]

    def compute_log_odds(self, features: NumericArray, is_asked: BoolArray) -> FloatArray:
        """Return the uncorrected log-odds."""
        return compute_logits(self.scorer, build_states(features, is_asked))[:, 0].astype(float)

    def compute_scores(self, features: NumericArray, traits: FloatArray, is_asked: BoolArray) -> FloatArray:
        """Return the corrected probabilities."""
        return np.asarray(
            expit(self.correction.correct_log_odds(self.compute_log_odds(features, is_asked), traits))
        )


def add_question(is_asked: BoolArray, question_index: IntArray) -> BoolArray:
    return np.asarray(is_asked | (np.arange(is_asked.shape[1]) == question_index[:, None]))


def build_states(features: NumericArray, is_asked: BoolArray) -> NumericArray:
    """Flatten `features`, with zeros in the slot of each question that was not asked."""
    is_visible: BoolArray = np.column_stack([np.ones(len(is_asked), bool), is_asked])[:, :, None]
    visible_features: FloatArray = features * is_visible
    return visible_features.reshape(len(features), -1)


def compute_selector_logits(selector: Parameters, states: NumericArray, is_asked: BoolArray) -> NumericArray:
    logits: NumericArray = anp.add(compute_logits(selector, states), ASKED_PENALTY * is_asked)
    return logits
