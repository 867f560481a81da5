"""The penalty term of each training method. Each function returns one value for each network of a sweep.

`scores` are probabilities with shape (networks, groups, rows), with the same number of rows in each group.
"""

import math
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.scipy.special import erfc
from autograd.tracer import getval

from audit.arrays import NumericArray

KERNEL_BANDWIDTH = 0.1
DENSITY_GRID = np.linspace(0, 1, 21, dtype=np.float32)
SELECTION_THRESHOLD = 0.5
HUBER_WIDTH = 0.02
# With less regularization, the adversary fits noise in the hidden layer and training does not converge.
RIDGE_PENALTY = 0.1

# An array, or autograd's wrapper of one, which has no type annotations.
type Tensor = Any


def compute_risk_penalty(scores: Tensor) -> Tensor:
    """fs-rd: the largest difference in selection rates, with the score as a linear surrogate."""
    return _apply_huber_loss(_compute_group_range(scores.mean(2)))


def compute_parity_penalty(scores: Tensor, group_shares: NumericArray) -> Tensor:
    """fs-dp: the difference between each group's kernel-smoothed selection rate and the overall rate."""
    rates = erfc((SELECTION_THRESHOLD - scores) / (KERNEL_BANDWIDTH * math.sqrt(2))).mean(2) / 2
    return _apply_huber_loss(rates - (rates * group_shares).sum(1, keepdims=True)).sum(1)


def compute_distribution_penalty(scores: Tensor) -> Tensor:
    """fs-dd: the largest difference between the groups' kernel densities, on a grid from 0 to 1."""

    def compute_density_range(values: Tensor, points: NumericArray) -> Tensor:
        distance = (values[:, :, None] - points[..., None, :, None]) / KERNEL_BANDWIDTH
        kernel_means = anp.exp(-0.5 * distance * distance).mean(3)
        return _compute_group_range(kernel_means) / (KERNEL_BANDWIDTH * math.sqrt(2 * math.pi))

    # Only the grid point with the maximum has a gradient, so the others are not traced.
    max_points = DENSITY_GRID[compute_density_range(getval(scores), DENSITY_GRID).argmax(1)]
    return _apply_huber_loss(compute_density_range(scores, max_points[:, None])[:, 0])


def compute_adversary_penalty(hidden: Tensor, interview_score: NumericArray) -> Tensor:
    """complementary: the variance of `interview_score` that an adversary explains from the `hidden` layer.

    This is a constant minus the adversary's loss. The adversary is a ridge regression, which has a
    closed-form solution and so needs no second optimizer.
    """
    hidden = hidden - hidden.mean(1, keepdims=True)
    # Normalized, so that a network cannot lower the penalty by scaling its activations down.
    hidden = hidden / anp.sqrt((hidden * hidden).mean((1, 2), keepdims=True) + 1e-12)
    target = (interview_score - interview_score.mean())[:, None]
    # The loss is stationary in the coefficients at their optimum, so they are constants in the gradient.
    design = getval(hidden)
    ridge = RIDGE_PENALTY * len(target) * np.eye(design.shape[2], dtype=design.dtype)
    coefficients = np.linalg.solve(design.mT @ design + ridge, design.mT @ target)
    squared_error = ((anp.matmul(hidden, coefficients) - target) ** 2).mean((1, 2))
    return (target**2).mean() - squared_error - RIDGE_PENALTY * (coefficients**2).sum((1, 2))


def _compute_group_range(values: Tensor) -> Tensor:
    return anp.max(values, axis=1) - anp.min(values, axis=1)


def _apply_huber_loss(difference: Tensor) -> Tensor:
    size = anp.abs(difference)
    return anp.where(size < HUBER_WIDTH, size * size / (2 * HUBER_WIDTH), size - HUBER_WIDTH / 2)
