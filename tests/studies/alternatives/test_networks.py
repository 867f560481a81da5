"""Each penalty against its formula, and each training method against its objective."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import gaussian_kde, ks_2samp, norm

from audit.scoring.network import compute_logits, initialize_parameters
from audit.studies.alternatives import penalties, training
from tests.scoring.gradients import assert_gradient_matches_finite_differences


def test_penalties_match_their_formulas():
    rng = np.random.default_rng(0)
    samples = first, second = rng.beta(2, 5, 300), rng.beta(4, 3, 300)
    scores, huber_offset = np.array([samples]), penalties.HUBER_WIDTH / 2
    expected = second.mean() - first.mean() - huber_offset
    assert penalties.compute_risk_penalty(scores).item() == pytest.approx(expected)

    rates = [norm.sf(0.5, sample, 0.1).mean() for sample in samples]
    expected = sum(abs(rate - np.average(rates, weights=[3, 1])) - huber_offset for rate in rates)
    assert penalties.compute_parity_penalty(scores, np.array([0.75, 0.25])).item() == pytest.approx(expected)

    densities = [gaussian_kde(sample, 0.1 / sample.std(ddof=1))(np.linspace(0, 1, 21)) for sample in samples]
    expected = abs(densities[0] - densities[1]).max() - huber_offset
    assert penalties.compute_distribution_penalty(scores).item() == pytest.approx(expected)

    hidden, interview_score = np.column_stack(samples), 3 * first + rng.normal(size=300)
    normalized = (hidden - hidden.mean(0)) / hidden.var(0).mean() ** 0.5

    def compute_ridge_loss(weights):
        return np.var(normalized @ weights - interview_score) + penalties.RIDGE_PENALTY * weights @ weights

    expected = interview_score.var() - minimize(compute_ridge_loss, np.zeros(2)).fun
    actual = penalties.compute_adversary_penalty(hidden[None], interview_score)
    assert actual.item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", ["fs-rd", "fs-dp", "fs-dd", "complementary"])
@pytest.mark.parametrize("group_shift", [0, 2], ids=["quadratic_huber", "linear_huber"])
def test_penalty_gradient_matches_finite_differences(method, group_shift):
    rng = np.random.default_rng(0)
    group_index = np.arange(90) % 3
    inputs = rng.normal(size=(90, 2)) + group_shift * group_index[:, None]
    row_indices_by_group = [np.flatnonzero(group_index == index) for index in range(3)]
    arrays = training.TrainingArrays(inputs, np.zeros(90), row_indices_by_group, inputs[:, 0])
    networks = [initialize_parameters((2, 4, 3, 1), rng) for _ in range(2)]
    parameters = [np.stack(pair) + rng.normal(0, 0.3, pair[0].shape) for pair in zip(*networks, strict=True)]

    def compute_loss(parameters):
        penalty = training.compute_penalty(method, parameters, arrays, np.random.default_rng(1))
        return (penalty * np.array([1, 3])).sum()

    assert_gradient_matches_finite_differences(compute_loss, parameters)


@pytest.mark.parametrize(
    ("method", "weight"), [("fs-rd", 1.6), ("fs-dp", 0.8), ("fs-dd", 0.25), ("complementary", 3)]
)
def test_penalty_reduces_target_statistic_on_test_rows(monkeypatch, method, weight):
    monkeypatch.setattr("audit.studies.alternatives.training.STEP_COUNT", 150)
    rng = np.random.default_rng(0)
    is_female = rng.random(8000) < 0.4
    skill, proxy = rng.normal(size=8000), rng.normal(size=8000) - 2 * is_female
    is_positive = skill + 0.5 * (proxy + 0.8) + 0.5 * rng.normal(size=8000) > 0
    inputs = np.column_stack([skill, proxy]).astype(np.float32)
    train, test = slice(4000), slice(4000, None)
    arrays = training.TrainingArrays(
        inputs=inputs[train],
        outcome=is_positive[train].astype(float),
        row_indices_by_group=[np.flatnonzero(is_female[train]), np.flatnonzero(~is_female[train])],
        interview_score=proxy[train] / 1.4,
    )
    networks = training.train_networks(arrays, method, [0, weight], 0)
    unpenalized, penalized = (compute_logits(trained, inputs[test])[:, 0] for trained in networks)

    def compute_target_statistic(log_odds):
        if method == "complementary":
            return abs(np.corrcoef(log_odds, proxy[test])[0, 1])
        women, men = log_odds[is_female[test]], log_odds[~is_female[test]]
        if method == "fs-dd":
            return ks_2samp(women, men).statistic
        return abs((women > 0).mean() - (men > 0).mean())

    assert compute_target_statistic(penalized) < compute_target_statistic(unpenalized) / 3
    assert ((unpenalized > 0) == is_positive[test]).mean() > 0.85
    assert ((penalized > 0) == is_positive[test]).mean() > 0.7
