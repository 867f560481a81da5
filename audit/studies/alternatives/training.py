"""The training loop. A sweep's networks train in parallel, with the same initialization and batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from autograd import grad
from autograd.scipy.special import expit

from audit.arrays import FloatArray, IntArray
from audit.scoring.adam import Adam
from audit.scoring.network import (
    Parameters,
    compute_last_hidden_layer,
    compute_logits,
    initialize_parameters,
    sum_cross_entropy,
    sum_squared_weights,
)
from audit.studies.alternatives import penalties
from audit.studies.alternatives.features import InputMatrix
from audit.studies.alternatives.models import TrainingMethod
from audit.studies.alternatives.penalties import Tensor

HIDDEN_SIZES = (64, 32)
STEP_COUNT = 400
BATCH_SIZE = 256
PENALTY_BATCH_SIZE = 768
MIN_PENALTY_ROWS_PER_GROUP = 128
LEARNING_RATE = 0.01
# The precision of a normal prior on the weights. It regularizes more strongly when there are few outcomes.
PRIOR_PRECISION = 8.0


@dataclass(frozen=True)
class TrainingArrays:
    """The training rows. A row with no outcome still contributes to the fairness penalty."""

    inputs: InputMatrix
    outcome: FloatArray
    row_indices_by_group: list[IntArray]
    interview_score: FloatArray  # standardized; NaN where missing


def train_networks(
    arrays: TrainingArrays, method: TrainingMethod, penalty_weights: Sequence[float], seed: int
) -> list[Parameters]:
    """Train one network for each of `penalty_weights`, on cross-entropy plus weight × `method`'s penalty."""
    rng = np.random.default_rng(seed)
    initial_parameters = initialize_parameters((arrays.inputs.shape[1], *HIDDEN_SIZES, 1), rng)
    # Training in single precision takes half the time.
    optimizer = Adam(
        [np.stack([parameter] * len(penalty_weights), dtype=np.float32) for parameter in initial_parameters]
    )
    labeled_indices = np.flatnonzero(~np.isnan(arrays.outcome))
    outcome = arrays.outcome.astype(np.float32)[:, None]
    weight_decay = PRIOR_PRECISION / (2 * len(labeled_indices))

    def compute_loss(parameters: Parameters, batch: IntArray) -> Tensor:
        cross_entropy = sum_cross_entropy(compute_logits(parameters, arrays.inputs[batch]), outcome[batch])
        loss = cross_entropy / BATCH_SIZE + weight_decay * sum_squared_weights(parameters)
        if any(penalty_weights):
            penalty = compute_penalty(method, parameters, arrays, rng)
            loss = loss + (penalty * np.array(penalty_weights, np.float32)).sum()
        return loss

    for step, batch in enumerate(rng.choice(labeled_indices, (STEP_COUNT, BATCH_SIZE))):
        gradients = grad(compute_loss)(optimizer.parameters, batch)
        optimizer.apply_gradients(gradients, LEARNING_RATE * (1 - step / STEP_COUNT))
    return [
        [parameter[index].astype(np.float64) for parameter in optimizer.parameters]
        for index in range(len(penalty_weights))
    ]


def compute_penalty(
    method: TrainingMethod, parameters: Parameters, arrays: TrainingArrays, rng: np.random.Generator
) -> Tensor:
    """Return each network's penalty on a new random batch."""
    if method == "complementary":
        batch = rng.choice(np.flatnonzero(~np.isnan(arrays.interview_score)), PENALTY_BATCH_SIZE)
        hidden = compute_last_hidden_layer(parameters, arrays.inputs[batch])
        return penalties.compute_adversary_penalty(hidden, arrays.interview_score[batch].astype(hidden.dtype))
    group_count = len(arrays.row_indices_by_group)
    rows_per_group = max(PENALTY_BATCH_SIZE // group_count, MIN_PENALTY_ROWS_PER_GROUP)
    batch = np.concatenate([rng.choice(indices, rows_per_group) for indices in arrays.row_indices_by_group])
    scores = expit(compute_logits(parameters, arrays.inputs[batch])).reshape(-1, group_count, rows_per_group)
    match method:
        case "fs-rd":
            return penalties.compute_risk_penalty(scores)
        case "fs-dp":
            group_sizes = np.array([len(indices) for indices in arrays.row_indices_by_group])
            return penalties.compute_parity_penalty(scores, group_sizes / group_sizes.sum())
        case "fs-dd":
            return penalties.compute_distribution_penalty(scores)
    raise ValueError(f"method '{method}' has no penalty, so its weight must be 0")
