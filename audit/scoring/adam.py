"""The Adam optimizer (Kingma and Ba, 2015, algorithm 1).

autograd's own version runs the whole loop at one learning rate, so it allows no schedule and no checkpoint.
"""

from collections.abc import Sequence

import numpy as np

from audit.arrays import NumericArray

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class Adam:
    """Each step replaces `parameters` with a new list of new arrays, so an earlier list is a checkpoint."""

    def __init__(self, parameters: Sequence[NumericArray]) -> None:
        self.parameters = list(parameters)
        self._means = [np.zeros_like(parameter) for parameter in parameters]
        self._squares = [np.zeros_like(parameter) for parameter in parameters]
        self._step_count = 0

    def apply_gradients(self, gradients: Sequence[NumericArray], learning_rate: float) -> None:
        """Take one step that lowers the loss. `gradients` has one array for each of `parameters`."""
        self._step_count += 1
        step_size = learning_rate / (1 - MEAN_DECAY**self._step_count)
        square_correction = 1 - SQUARE_DECAY**self._step_count
        for gradient, mean, square in zip(gradients, self._means, self._squares, strict=True):
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient * gradient - square)
        self.parameters = [
            parameter - step_size * mean / (np.sqrt(square / square_correction) + EPSILON)
            for parameter, mean, square in zip(self.parameters, self._means, self._squares, strict=True)
        ]
