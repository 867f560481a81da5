"""The number of candidates at which a fair model would probably pass."""

import math

import numpy as np

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_SPECS, RateName
from audit.arrays import FloatArray
from audit.constants import FOUR_FIFTHS
from audit.impact.evidence import SampleEvidence
from audit.impact.findings import MIN_SUCCESS_COUNT
from audit.impact.samples import Sample
from audit.impact.segregation import find_segregated_pairs
from audit.stats.normal import Z_95

TARGET_PASS_RATE = 0.8
# The measured share of fair attributes that a "disparity" condition or a within-job ratio blocks.
OTHER_BLOCK_RATE = 0.05
DRAW_COUNT = 2000
DAYS_PER_MONTH = 365.25 / 12
# A shorter span of dates does not give a usable application rate.
MIN_SPAN_DAYS = 7


def estimate_required_candidates(evidence: SampleEvidence) -> int | None:
    """Return the candidate total that passes with TARGET_PASS_RATE if all groups' true rates are equal.

    Group shares, rates, design effects and job sizes are held at their observed values. The log rates of the
    large groups are simulated as normal. Every error shrinks as one over the square root of the total, so
    each draw gives the smallest total at which it passes. The result is None if no total is enough.
    """
    sample = evidence.sample
    main_rate, group_count = sample.main_rate, len(sample.large_groups)
    rng, max_gap = np.random.default_rng(0), -math.log(FOUR_FIFTHS)
    main_z = rng.standard_normal((DRAW_COUNT, group_count))

    # On the main rate, each interval against the best group must meet four-fifths.
    deviations = _compute_log_deviations(sample, main_rate)
    errors = main_z * deviations
    best_index = errors.argmax(axis=1, keepdims=True)
    gaps = errors.max(axis=1, keepdims=True) - errors + Z_95 * np.hypot(deviations, deviations[best_index])
    np.put_along_axis(gaps, best_index, 0, axis=1)
    # Segregated groups must also do so within jobs, where they have less information.
    overlap = min((overlap for *_, overlap in find_segregated_pairs(sample)), default=1)
    if not overlap:
        return None
    worst_gaps = gaps.max(axis=1) / math.sqrt(overlap)

    # On the other rates, only the ratios must.
    for comparison in evidence.compared_rates:
        rate = comparison.rate
        is_fixed_size = sample.dataset.jobs == 1 and rate in ("shortlist", "selection")
        success_count = sum(group.successes for group in comparison.groups)
        if rate == main_rate or (is_fixed_size and success_count < MIN_SUCCESS_COUNT):
            continue
        correlation = _compute_nested_correlation(sample, rate)
        z = correlation * main_z + math.sqrt(1 - correlation**2) * rng.standard_normal(main_z.shape)
        spreads = np.ptp(z * _compute_log_deviations(sample, rate), axis=1)
        # The shortlist of a single job does not grow with the pool.
        rate_gaps: FloatArray = np.where(spreads > max_gap, np.inf, 0) if is_fixed_size else spreads
        worst_gaps = np.maximum(worst_gaps, rate_gaps)

    gap = np.quantile(worst_gaps, TARGET_PASS_RATE / (1 - OTHER_BLOCK_RATE), method="higher")
    total = sample.dataset.candidates * (gap / max_gap) ** 2
    if not 0 < total < math.inf or (sample.dataset.jobs == 1 and main_rate == "shortlist"):
        return None
    step = 10 ** max(int(math.log10(total)) - 1, 0)
    return int(math.ceil(total / step) * step)


def estimate_required_months(required_candidates: int | None, dataset: DatasetSummary) -> float | None:
    """Return how many months of data hold `required_candidates` at the tenant's observed rate."""
    if required_candidates is None or dataset.first_scored is None or dataset.last_scored is None:
        return None
    day_count = (dataset.last_scored - dataset.first_scored).days + 1
    months = required_candidates / dataset.candidates * day_count / DAYS_PER_MONTH
    return math.ceil(10 * months) / 10 if day_count >= MIN_SPAN_DAYS else None


def _get_pooled_rate(sample: Sample, rate: RateName) -> float:
    """Half a success is added, so that the rate is strictly between 0 and 1."""
    spec = RATE_SPECS[rate]
    return (sample.sum_count(spec.successes) + 0.5) / (sample.sum_count(spec.trials) + 1)


def _compute_log_deviations(sample: Sample, rate: RateName) -> FloatArray:
    """Return the standard error of each large group's log rate, if it equals the pooled rate."""
    pooled_rate = _get_pooled_rate(sample, rate)
    variances = [group.design_effects[rate] / max(group.get_trials(rate), 1) for group in sample.large_groups]
    return np.sqrt(np.multiply(variances, (1 - pooled_rate) / pooled_rate))


def _compute_nested_correlation(sample: Sample, rate: RateName) -> float:
    """Return the correlation with the main rate, if one rate's successes are a subset of the other's."""
    if RATE_SPECS[rate].trials is not RATE_SPECS[sample.main_rate].trials:
        return 0
    low, high = sorted(_get_pooled_rate(sample, name) for name in (rate, sample.main_rate))
    return math.sqrt(low * (1 - high) / (high * (1 - low)))
