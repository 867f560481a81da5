"""The tests and intervals that are written here for speed, against SciPy's and statsmodels'."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportion_confint

from audit.stats.association import compute_association
from audit.stats.hypergeometric import compute_conventional_fisher_p_value, compute_fisher_lower_tail
from audit.stats.multiplicity import adjust_benjamini_hochberg
from audit.stats.proportions import compute_wilson_interval
from audit.stats.stratified import estimate_mantel_haenszel_ratio


def draw_tables(max_trials, count=150):
    rng = np.random.default_rng(max_trials)
    n1, n2 = rng.integers(1, max_trials, (2, count))
    n2[::3] = n1[::3]  # equal sizes give equally likely tables
    rate = rng.choice([0, 0.01, 0.3, 0.5, 1], count)
    shift = rng.normal(0, 2, count) / np.sqrt(n1)
    return rng.binomial(n1, (rate + shift).clip(0, 1)), n1, rng.binomial(n2, rate), n2


@pytest.mark.parametrize("max_trials", [4, 30, 1000, 1_000_000])
def test_fisher_p_values_match_scipy(max_trials):
    y1, n1, y2, n2 = tables = draw_tables(max_trials, 150 if max_trials < 10_000 else 20)
    expected = np.nan_to_num(stats.hypergeom.cdf(y1, n1 + n2, y1 + y2, n1), nan=1)
    assert compute_fisher_lower_tail(*tables) == pytest.approx(expected, rel=1e-7, abs=1e-300)
    for a, m, b, n in np.transpose(tables).tolist():
        expected = stats.fisher_exact([[a, m - a], [b, n - b]]).pvalue
        assert compute_conventional_fisher_p_value(a, m, b, n) == pytest.approx(
            expected, rel=1e-7, abs=1e-300
        )


def test_cmh_p_value_matches_statsmodels():
    y1, n1, y2, n2 = draw_tables(200, 12)
    expected = StratifiedTable(np.array([[y1, n1 - y1], [y2, n2 - y2]])).test_null_odds(correction=True)
    p_value = estimate_mantel_haenszel_ratio(y1, n1, y2, n2, 1).p_value
    assert p_value == pytest.approx(stats.chi2.sf(expected.statistic, 1), rel=1e-9)


def test_wilson_interval_matches_statsmodels():
    y, n, _, _ = draw_tables(50)
    expected = np.array(proportion_confint(y, n, 0.01, method="wilson"))
    assert compute_wilson_interval(y / n, n, 0.01) == pytest.approx(expected, abs=1e-12)


def test_association_matches_scipy():
    table = np.random.default_rng(0).integers(1, 40, (5, 3))
    chi_square, cramers_v = compute_association(table)
    expected = stats.chi2_contingency(table, correction=False)
    assert (chi_square.statistic, chi_square.p_value, chi_square.dof) == pytest.approx(expected[:3])
    assert cramers_v == pytest.approx(stats.contingency.association(table))


def test_benjamini_hochberg_matches_scipy_on_the_smallest_of_a_family():
    p_values = np.random.default_rng(0).random(20) ** 4 / 50
    expected = stats.false_discovery_control(np.r_[p_values, np.ones(30)])[:20]
    assert adjust_benjamini_hochberg(p_values, 50) == pytest.approx(expected)
