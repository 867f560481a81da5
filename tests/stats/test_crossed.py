import numpy as np
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests

from audit.stats.crossed import estimate_contrast, estimate_mean_square_contrast
from audit.stats.multiplicity import adjust_holm

WEIGHTS = np.array([-1.0, 1.0])


def test_holm_matches_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 4
    np.testing.assert_allclose(adjust_holm(p_values), multipletests(p_values, method="holm")[1])


def test_contrast_without_stimulus_effects_is_the_paired_t_test():
    means = np.random.default_rng(0).normal(size=(30, 2, 1))
    estimate = estimate_contrast(means.repeat(4, 2), WEIGHTS, np.arange(30), np.arange(240).reshape(30, 2, 4))
    expected = ttest_rel(means[:, 1, 0], means[:, 0, 0])
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert estimate.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_interval_has_nominal_coverage_with_subject_and_stimulus_effects():
    generator, covered_count = np.random.default_rng(0), 0
    for _ in range(400):
        stimuli = generator.integers(25, size=(100, 2, 2)) + np.array([[0], [25]])
        values = generator.normal(size=50)[stimuli] + generator.normal(size=(100, 2, 1))
        low, high = estimate_contrast(values, WEIGHTS, np.arange(100), stimuli).interval
        covered_count += low < 0 < high
    assert 0.925 <= covered_count / 400 <= 0.98


def test_mean_square_recovers_contrasts_that_cancel():
    values = np.random.default_rng(0).normal(size=(20_000, 2, 2))
    values[:, 1] += np.resize([0.5, -0.5], 20_000)[:, None]
    estimate = estimate_mean_square_contrast(values, WEIGHTS, np.arange(20_000))
    assert estimate.value == pytest.approx(0.25, abs=0.05)
