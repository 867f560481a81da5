"""Checks automatic gradients against central differences."""

import numpy as np
from autograd import grad
from autograd.misc import flatten


def assert_gradient_matches_finite_differences(compute_loss, parameters, step=1e-6):
    vector, unflatten = flatten(parameters)
    expected = [
        (compute_loss(unflatten(vector + offset)) - compute_loss(unflatten(vector - offset))) / (2 * step)
        for offset in step * np.eye(len(vector))
    ]
    assert np.abs(expected).max() > 1e-4
    np.testing.assert_allclose(flatten(grad(compute_loss)(parameters))[0], expected, rtol=1e-4, atol=1e-7)
