"""`simulate`, compared with Parasurama and Ipeirotis (2023) and with a brute-force simulation."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import norm

from audit.cli import main
from audit.studies.funnel.two_stage import compute_exact_share, simulate_hiring
from audit.studies.funnel.two_stage_models import TwoStageParameters

PAPER_OPTIONS = {"applicants": 233, "shortlist": 36, "hires": 7, "share": 0.3, "theta": 0.56}
CLOSED_FORM_OPTIONS = {
    "applicants": 100,
    "shortlist": 2,
    "hires": 1,
    "share": 0.3,
    "theta": 0.56,
    "dependency": "mixture",
}


def run_simulate(options, *flags):
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return CliRunner().invoke(main, ["simulate", *arguments, *flags])


def run_simulate_json(options, *flags):
    return json.loads(run_simulate(options, "--json", *flags).stdout)


# Table 6. For the mixture the paper prints 0.33; the brute-force simulation below agrees with 0.32.
@pytest.mark.parametrize(("dependency", "expected_share"), [("gaussian", 0.40), ("mixture", 0.32)])
def test_average_job_matches_published_shares(dependency, expected_share):
    result = run_simulate_json(PAPER_OPTIONS | {"dependency": dependency})
    assert round(result["no_parity"]["hired_share"], 2) == 0.30
    assert round(result["no_parity"]["simulated_share"], 2) == 0.30
    assert round(result["parity"]["hired_share"], 2) == expected_share
    assert result["parity"]["shortlist_share"] == 0.5
    assert result["parity"]["closed_form"] is None


@pytest.mark.parametrize(("delta", "expected_share"), [(0, 0.4328), (0.2, 0.3596)])
def test_simulated_share_matches_closed_form(delta, expected_share):
    parity = run_simulate_json(CLOSED_FORM_OPTIONS | {"delta": delta})["parity"]
    assert round(parity["closed_form"], 4) == round(parity["hired_share"], 4) == expected_share
    assert parity["simulated_share"] == pytest.approx(expected_share, abs=4 * parity["standard_error"])
    assert parity["standard_error"] == pytest.approx(
        (expected_share * (1 - expected_share) / 400_000) ** 0.5, rel=0.01
    )


def test_closed_form_matches_equation_a5():
    rng = np.random.default_rng(0)
    for _ in range(200):
        n, p, t = 20 * int(rng.integers(1, 50)), rng.integers(1, 10) / 20, rng.random()
        d = t - rng.random()
        expected_share = (
            t * (-n * (p - 1) * (d - t) - 1) / (n * (p - 1) - 1)
            - (d - t) * (p * t * (n * (p - 1) + 1) - 1) / (n * p + 1)
            + (t - 1) * (d - t - 1) / 2
        )
        parameters = TwoStageParameters(
            **CLOSED_FORM_OPTIONS | {"applicants": n, "share": p, "theta": t, "delta": d}
        )
        assert compute_exact_share(parameters, has_parity=True) == pytest.approx(expected_share)


def simulate_brute_force(parameters, has_parity, round_count=4000):
    """Run the paper's Algorithm 1 on all applicants.

    Return the means and the standard errors of the minority's share of hires and of the hires' quality.
    """
    rng = np.random.default_rng(1)
    is_minority = np.arange(parameters.applicants) < round(parameters.applicants * parameters.share)
    thetas = np.where(is_minority, parameters.theta - parameters.delta, parameters.theta)
    shape = round_count, parameters.applicants
    if parameters.dependency == "mixture":
        screener_scores = rng.random(shape)
        qualities = manager_scores = np.where(rng.random(shape) < thetas, screener_scores, rng.random(shape))
    else:
        theta_s, theta_h = parameters.theta_s or 0, parameters.theta_h or 0
        covariances = [[[1, theta, theta_s], [theta, 1, theta_h], [theta_s, theta_h, 1]] for theta in thetas]
        draws = [rng.multivariate_normal([0] * 3, covariance, round_count) for covariance in covariances]
        screener_scores, manager_scores, true_qualities = norm.cdf(draws).T
        qualities = true_qualities if parameters.theta_s else manager_scores
    metrics = []
    for screener_score, manager_score, quality in zip(
        screener_scores, manager_scores, qualities, strict=True
    ):
        order = np.argsort(-screener_score)
        if has_parity:
            quota = parameters.shortlist // 2
            reserved = [*order[is_minority[order]][:quota], *order[~is_minority[order]][:quota]]
            order = list(dict.fromkeys([*reserved, *order]))
        hire_index = sorted(order[: parameters.shortlist], key=manager_score.__getitem__)[-parameters.hires :]
        metrics.append((is_minority[hire_index].mean(), quality[hire_index].mean()))
    return np.mean(metrics, axis=0), np.std(metrics, axis=0) / round_count**0.5


@pytest.mark.parametrize(
    "options",
    [
        PAPER_OPTIONS | {"dependency": "mixture"},
        {"applicants": 40, "shortlist": 5, "hires": 2, "share": 0.25, "theta": 0.8, "delta": 0.4},
        {"applicants": 30, "shortlist": 12, "hires": 3, "share": 0.1, "theta": 0.3, "delta": -0.5},
        {
            "applicants": 40,
            "shortlist": 4,
            "hires": 1,
            "share": 0.2,
            "theta": 0.4,
            "theta_s": 0.7,
            "theta_h": 0.5,
        },
    ],
    ids=["paper", "odd shortlist", "minority below quota", "true quality"],
)
def test_order_statistic_sampling_matches_brute_force(options):
    parameters = TwoStageParameters(**options)
    result = simulate_hiring(parameters)
    for has_parity, policy in ((False, result.no_parity), (True, result.parity)):
        mean, standard_error = simulate_brute_force(parameters, has_parity)
        assert (np.abs([policy.simulated_share, policy.quality] - mean) < 4 * standard_error).all()
    assert result.quality_cost == pytest.approx(result.no_parity.quality - result.parity.quality)


@pytest.mark.parametrize(("theta", "share"), [(0, 0.5), (1, 0.3)])
def test_parity_share_at_extreme_theta(theta, share):
    parity = simulate_hiring(TwoStageParameters(**PAPER_OPTIONS | {"applicants": 200, "theta": theta})).parity
    assert parity.hired_share == pytest.approx(share, abs=4 * parity.standard_error)


@pytest.mark.slow
def test_output_is_determined_by_seed():
    assert run_simulate_json(PAPER_OPTIONS) == run_simulate_json(PAPER_OPTIONS, "--seed=0")
    assert (
        run_simulate_json(PAPER_OPTIONS)["parity"] != run_simulate_json(PAPER_OPTIONS, "--seed=1")["parity"]
    )


def test_maximum_sizes_are_supported():
    result = run_simulate_json(
        {"applicants": 10**9, "shortlist": 10_000, "hires": 10_000, "share": 0.3, "theta": 1}
    )
    assert result["parity"]["hired_share"] == 0.5
    assert result["no_parity"]["simulated_share"] == pytest.approx(0.3, abs=0.002)


def test_text_output_shows_shares_and_disclaimer():
    text = " ".join(run_simulate(CLOSED_FORM_OPTIONS).stdout.split())
    assert "gets 43.3% of hires, against 30.0% without it" in text
    assert "closed form 0.3000 0.4328" in text
    assert "Monte Carlo standard error 0.0007 0.0008" in text
    assert "what-if" in text


@pytest.mark.parametrize(
    ("invalid_options", "expected_error"),
    [
        ({"applicants": 0}, "--applicants must"),
        ({"applicants": 10**400}, "--applicants must"),
        ({"shortlist": 234}, "--shortlist must"),
        ({"applicants": 10**6, "shortlist": 10**5}, "10,000"),
        ({"hires": 37}, "--hires must"),
        ({"hires": 0}, "--hires must"),
        ({"share": 30}, "use 0.3"),
        ({"share": 0.001}, "one group empty"),
        ({"share": "nan"}, "finite"),
        ({"theta": 1.1}, "--theta must"),
        ({"delta": 0.6}, "from -0.44 to 0.56"),
        ({"theta_s": 0.5}, "must be set together"),
        ({"theta_s": 0.5, "theta_h": 0.5, "dependency": "mixture"}, "gaussian"),
        ({"theta_s": 1, "theta_h": 0}, "valid correlation matrix"),
    ],
)
def test_invalid_options_exit_with_status_2(invalid_options, expected_error):
    result = run_simulate(PAPER_OPTIONS | invalid_options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_error in result.stderr


def test_help_does_not_import_numeric_libraries():
    program = (
        "import sys; from audit.cli import main; main(['simulate', '--help'], standalone_mode=False);"
        "print({'numpy', 'scipy', 'pandas'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stdout.endswith("set()\n")
