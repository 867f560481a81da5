"""A small multilayer perceptron with ReLU hidden layers, as functions that autograd can differentiate.

With no hidden layer, it is a linear model. Parameters may have leading axes, which index several networks
that read the same inputs. Every function keeps the floating-point type of its arguments.
"""

from collections.abc import Sequence
from itertools import batched, pairwise

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, primitive

from audit.arrays import NumericArray

# The weight matrix and then the bias row of each layer.
type Parameters = list[NumericArray]


def initialize_parameters(layer_sizes: Sequence[int], rng: np.random.Generator) -> Parameters:
    """Draw the parameters of one network. `layer_sizes` runs from the input count to the output count."""
    return [
        parameter
        for fan_in, fan_out in pairwise(layer_sizes)
        for parameter in (rng.uniform(-1, 1, (fan_in, fan_out)) / fan_in**0.5, np.zeros((1, fan_out)))
    ]


def compute_last_hidden_layer(parameters: Parameters, inputs: NumericArray) -> NumericArray:
    """Return the activations that the output layer reads, with shape (..., rows, units)."""
    for weight, bias in batched(parameters[:-2], 2, strict=True):
        inputs = _apply_relu(anp.matmul(inputs, weight) + bias)
    return inputs


def compute_logits(parameters: Parameters, inputs: NumericArray) -> NumericArray:
    """Return the output layer's values, with shape (..., rows, outputs)."""
    logits: NumericArray = anp.matmul(compute_last_hidden_layer(parameters, inputs), parameters[-2])
    return logits + parameters[-1]


def sum_cross_entropy(logits: NumericArray, outcome: NumericArray) -> NumericArray:
    """Return the binary cross-entropy, summed over all elements. `outcome` is 0 or 1."""
    total: NumericArray = anp.sum(anp.logaddexp(0, logits) - outcome * logits)
    return total


def sum_squared_weights(parameters: Parameters) -> NumericArray:
    """Return the L2 regularization term, which excludes the biases."""
    total: NumericArray = anp.sum(sum(anp.sum(weight * weight) for weight in parameters[::2]))
    return total


def _compute_relu(values: NumericArray) -> NumericArray:
    activations: NumericArray = np.maximum(values, 0)
    return activations


# autograd's derivative of `maximum` shares the gradient between ties, which is several times slower.
_apply_relu = primitive(_compute_relu)
defvjp(_apply_relu, lambda activations, _: lambda gradient: gradient * (activations > 0))
