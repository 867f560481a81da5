"""Adjustments for multiple tests."""

import numpy as np

from audit.arrays import FloatArray


def adjust_benjamini_hochberg(p_values: FloatArray, test_count: int) -> FloatArray:
    """Return the adjusted `p_values`, which are the smallest in a family of `test_count` tests."""
    order = np.argsort(-p_values)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(p_values[order] * test_count / np.arange(len(order), 0, -1))
    return q_values.clip(max=1)


def adjust_holm(p_values: FloatArray) -> FloatArray:
    """Return Holm's adjusted `p_values`, which control the familywise error rate."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
