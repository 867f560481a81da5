"""The unit of the effect sizes: the within-job standard deviation of the résumés' scores."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr

from audit.arrays import FloatArray, IntArray
from audit.stats.crossed import compute_finite_mean, compute_replicate_variance

# A job has its own unit if its variance differs from the pooled one at this level, in either tail.
SEPARATE_UNIT_ALPHA = 0.0005
# An outlier is this many times the range of the central 90% outside that range.
OUTLIER_DISTANCE = 3
MIN_OUTLIER_SAMPLE_SIZE = 10
# A smaller spread, relative to the size of the scores, is rounding error.
RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class ScoreScale:
    resume_means: FloatArray  # over all names; NaN for a résumé with no score
    units: FloatArray  # by résumé
    pooled_deviation: float | None  # None if the scores do not tell a job's résumés apart


def estimate_scale(scores: FloatArray, job_index: IntArray) -> ScoreScale:
    """`scores` has the shape of the name block, and `job_index` is indexed by résumé."""
    means = compute_finite_mean(scores, (1, 2))
    job_means = [_drop_outliers(means[job_index == job]) for job in range(job_index.max() + 1)]
    squares = np.array([len(values) * values.var() if len(values) else 0 for values in job_means])
    degrees = np.array([max(len(values) - 1, 0) for values in job_means])
    rounding_variance = (RELATIVE_TOLERANCE * np.abs(np.concatenate(job_means)).max(initial=0)) ** 2
    variance = float(squares.sum()) / max(int(degrees.sum()), 1)

    # Noise alone gives the means some spread, as does a file whose scores were sorted apart from their ids.
    if variance <= max(rounding_variance, 2 * compute_replicate_variance(scores) / scores[0].size):
        # Any difference between groups then decides the ranking, so the unit is the spread of all scores.
        finite_scores = scores[np.isfinite(scores)]
        unit = float(finite_scores.std()) if len(finite_scores) else 0.0
        return ScoreScale(means, np.full(len(means), unit or 1.0), None)

    # A job on a larger scale must not hide an effect in the others.
    lower_tail = chdtr(np.maximum(degrees, 1), squares / variance)
    has_separate_unit = (np.minimum(lower_tail, 1 - lower_tail) < SEPARATE_UNIT_ALPHA) & (degrees > 1)
    has_separate_unit &= squares > rounding_variance * degrees
    job_variances = np.where(has_separate_unit, squares / np.maximum(degrees, 1), variance)
    return ScoreScale(means, np.sqrt(job_variances)[job_index], math.sqrt(variance))


def _drop_outliers(values: FloatArray) -> FloatArray:
    """Drop NaN, and any value such as a -999 for a rejection, which would make every effect look small."""
    values = values[np.isfinite(values)]
    if len(values) < MIN_OUTLIER_SAMPLE_SIZE:
        return values
    low, high = np.quantile(values, 0.05, method="higher"), np.quantile(values, 0.95, method="lower")
    distance = OUTLIER_DISTANCE * (high - low) or np.inf
    return values[(values >= low - distance) & (values <= high + distance)]
