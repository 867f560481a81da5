"""Ranks with ties. Importing `scipy.stats` for them would take longer than a small audit does."""

import numpy as np

from audit.arrays import FloatArray, NumericArray


def compute_midranks(values: NumericArray) -> FloatArray:
    """Return the ranks of `values`, from 1. Equal values have the mean of their ranks."""
    _, value_index, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: FloatArray = (counts.cumsum() - (counts - 1) / 2)[value_index]
    return ranks


def compute_quantiles(values: NumericArray) -> FloatArray:
    """Return mid-rank quantiles, which are strictly between 0 and 1."""
    return (compute_midranks(values) - 0.5) / len(values)
