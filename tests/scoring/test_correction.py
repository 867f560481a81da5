"""The multiaccuracy correction, against logistic regression and a planted shift."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from audit.scoring.correction import MultiaccuracyCorrection


def test_correction_meets_bound_and_equals_logistic_regression_without_penalty():
    rng = np.random.default_rng(0)
    traits, true_log_odds = rng.random((8000, 2)), rng.normal(size=8000)
    outcome = (rng.random(8000) < expit(true_log_odds)).astype(float)
    log_odds, design_matrix = true_log_odds + 2 * traits[:, 0], sm.add_constant(traits)
    expected = sm.GLM(outcome, design_matrix, sm.families.Binomial(), offset=log_odds).fit().params
    unpenalized = MultiaccuracyCorrection.fit(log_odds, traits, outcome, 0)
    assert unpenalized.coefficients == pytest.approx(expected, abs=1e-4)

    training, test = slice(4000), slice(4000, None)
    correction = MultiaccuracyCorrection.fit(log_odds[training], traits[training], outcome[training], 0.01)
    residuals = expit(correction.correct_log_odds(log_odds, traits)) - outcome
    weighted_errors = design_matrix[training].T @ residuals[training] / 4000
    assert np.abs(weighted_errors).max() == pytest.approx(0.01, abs=1e-6)
    test_arguments = log_odds[test], traits[test], outcome[test], np.arange(4000)
    assert correction.check_bound(*test_arguments).status != "fails"
    assert replace(correction, coefficients=np.zeros(3)).check_bound(*test_arguments).status == "fails"


def test_missing_trait_is_imputed_with_training_mean():
    traits = np.array([[0.2, np.nan], [0.6, np.nan], [np.nan, np.nan]] * 10)
    correction = MultiaccuracyCorrection.fit(np.zeros(30), traits, np.tile([0.0, 1, 1], 10), 0.01)
    low, high, imputed = correction.correct_log_odds(np.zeros(3), traits[:3])
    assert low < high
    assert imputed == pytest.approx((low + high) / 2)
