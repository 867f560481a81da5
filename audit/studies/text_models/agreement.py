"""Averages the jobs' theta and delta, and corrects them for the sampling noise of the two models.

Noise in a prediction lowers its correlation with anything else. The folds' models differ only by that
noise, so their spread measures it, as in the jackknife.
"""

from typing import Any

import numpy as np
from scipy import stats

from audit.arrays import BoolArray, FloatArray, IntArray, divide_or_default
from audit.stats.bootstrap import bootstrap_weighted_mean
from audit.stats.contrasts import remove_stratum_means
from audit.studies.funnel.job_parity import JobParity
from audit.studies.text_models.fitting import FOLD_COUNT, Fit
from audit.studies.text_models.reading import Applications

# A lower reliability is raised to this in the correction, which would otherwise be unstable.
MIN_RELIABILITY = 0.4


def estimate_reliability(fit: Fit, job_index: IntArray) -> float:
    scores = remove_stratum_means(fit.fold_log_odds.T, job_index).T
    noise, total = scores.var(axis=0, ddof=1).mean() / (1 - fit.fold_overlap), np.mean(scores**2)
    return float(1 - noise / total) if total > noise else 0


def estimate_agreement(
    jobs: list[JobParity], screener: Fit, manager: Fit, rows: Applications, seed: int
) -> dict[str, Any]:
    """Return the fields of `TextModels` for theta and delta, without those that too few jobs have."""
    fits = screener, manager
    reliabilities = [max(estimate_reliability(fit, rows.job_index), MIN_RELIABILITY) for fit in fits]
    correction = np.prod(reliabilities) ** -0.5

    def compute_fold_correlations(is_included: BoolArray | slice) -> FloatArray:
        """Return the correlation within jobs of each fold's two models."""
        job_index = rows.job_index[is_included]
        x, y = (remove_stratum_means(fit.fold_log_odds.T[is_included], job_index).T for fit in fits)
        return divide_or_default(np.vecdot(x, y), np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)), 0)

    fold_thetas = compute_fold_correlations(slice(None))
    fold_deltas = compute_fold_correlations(rows.is_man) - compute_fold_correlations(rows.is_woman)
    fields: dict[str, Any] = {}
    for name, fold_values, limit in (("theta", fold_thetas, 1), ("delta", fold_deltas, 2)):
        # Resampling jobs holds the models fixed, so the jackknife's margin for their error is added.
        margin = stats.t.ppf(0.975, FOLD_COUNT - 1) * np.sqrt((FOLD_COUNT - 1) * fold_values.var())
        estimates = [(estimate.value, job.row_count) for job in jobs if (estimate := getattr(job, name))]
        if len(estimates) > 1:
            values, weights = np.array(estimates).T
            mean, (low, high) = bootstrap_weighted_mean(values, weights, seed)
            offsets = np.array([0, -np.hypot(mean - low, margin), np.hypot(high - mean, margin)])
            value, low, high = np.clip(correction * (mean + offsets), -limit, limit).tolist()
            fields |= {name: value, f"{name}_interval": (low, high), f"uncorrected_{name}": mean}
    return fields
