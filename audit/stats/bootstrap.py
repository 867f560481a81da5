"""The percentile bootstrap of a weighted mean."""

import numpy as np

from audit.arrays import FloatArray

RESAMPLE_COUNT = 2000


def bootstrap_weighted_mean(
    values: FloatArray, weights: FloatArray, seed: int
) -> tuple[float, tuple[float, float]]:
    """Return the mean of `values` and its 95% interval. `weights` must be positive."""
    generator, count = np.random.default_rng(seed), len(values)
    samples = (generator.integers(count, size=count) for _ in range(RESAMPLE_COUNT))
    means = [values[index] @ weights[index] / weights[index].sum() for index in samples]
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return float(np.average(values, weights=weights)), (low, high)
