"""The training objectives, as functions that autograd can differentiate."""

import autograd.numpy as anp
from autograd.scipy.special import expit
from autograd.tracer import getval

from audit.arrays import BoolArray, NumericArray
from audit.scoring.network import Parameters, compute_logits, sum_cross_entropy, sum_squared_weights
from audit.studies.elicitation.interviewer import compute_selector_logits

# Without it, the selector can settle on questions that suit everyone before the scorer has learned the rest.
ENTROPY_WEIGHT = 0.02


def compute_scorer_loss(
    scorer: Parameters, states: NumericArray, outcome: NumericArray, loss: str, weight_decay: float
) -> NumericArray:
    logits = compute_logits(scorer, states)[:, 0]
    total = (
        sum_cross_entropy(logits, outcome)
        if loss == "cross_entropy"
        else anp.sum((expit(logits) - outcome) ** 2)
    )
    mean_loss: NumericArray = total / len(states) + weight_decay * sum_squared_weights(scorer)
    return mean_loss


def compute_selector_loss(
    selector: Parameters,
    states: NumericArray,
    is_asked: BoolArray,
    is_chosen: BoolArray,
    rewards: NumericArray,
) -> NumericArray:
    """Return minus the mean of reward x log π(chosen | state), as in REINFORCE, and of the entropy bonus."""
    logits = compute_selector_logits(selector, states, is_asked)
    logits = logits - getval(logits).max(axis=1, keepdims=True)
    log_probabilities = logits - anp.log(anp.sum(anp.exp(logits), axis=1, keepdims=True))
    weights = rewards[:, None] * is_chosen - ENTROPY_WEIGHT * anp.exp(log_probabilities)
    loss: NumericArray = -anp.sum(weights * log_probabilities) / len(states)
    return loss
