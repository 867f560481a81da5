"""The network and Adam, against finite differences, the published algorithm and logistic regression."""

import numpy as np
import pytest
import statsmodels.api as sm
from autograd import grad
from autograd.misc.optimizers import adam
from autograd.scipy.special import logsumexp

from audit.scoring.adam import Adam
from audit.scoring.network import (
    compute_logits,
    initialize_parameters,
    sum_cross_entropy,
    sum_squared_weights,
)
from tests.scoring.gradients import assert_gradient_matches_finite_differences


@pytest.mark.parametrize("hidden_sizes", [(), (5,), (5, 4)])
def test_cross_entropy_gradient_matches_finite_differences(hidden_sizes):
    rng = np.random.default_rng(0)
    inputs, outcome = rng.normal(size=(30, 3)), rng.integers(0, 2, (30, 1))
    # A zero bias can put a unit at the kink of its ReLU.
    parameters = [parameter + 0.1 for parameter in initialize_parameters((3, *hidden_sizes, 1), rng)]

    def compute_loss(parameters):
        return sum_cross_entropy(compute_logits(parameters, inputs), outcome) + sum_squared_weights(
            parameters
        )

    assert_gradient_matches_finite_differences(compute_loss, parameters)


def test_linear_softmax_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    inputs, actions, rewards = rng.normal(size=(30, 3)), rng.integers(0, 4, 30), rng.normal(size=30)

    def compute_loss(parameters):
        logits = compute_logits(parameters, inputs)
        return ((logsumexp(logits, axis=1) - logits[np.arange(30), actions]) * rewards).sum()

    assert_gradient_matches_finite_differences(compute_loss, initialize_parameters((3, 4), rng))


def test_adam_matches_reference_implementation_and_converges_to_logistic_regression():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(200, 2))
    outcome = (inputs[:, :1] + rng.logistic(size=(200, 1)) > 0.5).astype(float)
    compute_gradients = grad(
        lambda parameters: sum_cross_entropy(compute_logits(parameters, inputs), outcome)
    )
    optimizer = Adam(initialize_parameters((2, 1), rng))
    checkpoints = []
    for _ in range(300):
        checkpoints.append(optimizer.parameters)
        optimizer.apply_gradients(compute_gradients(optimizer.parameters), 0.05)

    expected = adam(lambda parameters, _: compute_gradients(parameters), checkpoints[0], None, 20, 0.05)
    assert np.vstack(checkpoints[20]) == pytest.approx(np.vstack(expected))
    coefficients = sm.Logit(outcome, sm.add_constant(inputs, prepend=False)).fit(disp=False).params
    assert np.vstack(optimizer.parameters)[:, 0] == pytest.approx(coefficients, abs=1e-4)
