"""The acceptance checks of `elicit simulate`, on 20,000 test applicants for each seed.

Run: python -m benchmarks.elicitation [SEED ...]. The exit status is 1 if a check fails. The gradients, the
restored checkpoint and the saved policy are checked in tests/studies/elicitation.
"""

import sys
import time

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from audit.config.elicitation import SimulationSettings
from audit.progress import ignore_progress
from audit.scoring.correction import MultiaccuracyCorrection
from audit.stats.multiaccuracy import compute_multiaccuracy_error
from audit.studies.elicitation.analysis import (
    SIMULATED_TENANT,
    analyze_simulation,
    build_result,
    compare_policies,
    run_trial,
)
from audit.studies.elicitation.dataset import simulate_dataset
from audit.studies.elicitation.training import Trainer

SELF_RATINGS = (0, 1)


def measure_planted_shift(interviewer, dataset, epsilon):
    """Return the test error of log-odds that are shifted by 2(s - 0.5), before and after a correction."""

    def shift_log_odds(sample):
        is_asked = interviewer.select_questions(sample.features, None)[-1]
        return interviewer.compute_log_odds(sample.features, is_asked) + 2 * (sample.traits[:, 0] - 0.5)

    calibration, test = dataset.training.final_calibration, dataset.test
    correction = MultiaccuracyCorrection.fit(
        shift_log_odds(calibration), calibration.traits, calibration.outcome, epsilon
    )
    shifted = shift_log_odds(test)
    return [
        compute_multiaccuracy_error(expit(log_odds), test.outcome, test.traits.T)
        for log_odds in (shifted, correction.correct_log_odds(shifted, test.traits))
    ]


def iter_checks(seed):
    """Yield the description of each check, with its measured values, and whether it holds."""
    settings, start_time = SimulationSettings(seed=seed), time.process_time()
    dataset = simulate_dataset(settings)
    trials = compare_policies(dataset, settings, ignore_progress)
    result = build_result(dataset, trials, settings, SIMULATED_TENANT, "benchmark")
    cpu_seconds = time.process_time() - start_time
    yield f"{cpu_seconds:.0f} CPU-seconds, without PyTorch", cpu_seconds < 60 and "torch" not in sys.modules

    adaptive, test = result.policies["adaptive"], dataset.test
    aucs = {name: round(policy.auc, 3) for name, policy in result.policies.items()}
    yield (
        f"AUC {aucs}, accuracy {adaptive.accuracy:.3f}",
        adaptive.auc >= max(0.9, aucs["random"] + 0.08) and adaptive.auc > aucs["best_fixed"],
    )
    yield (
        f"first questions that match {result.background_match_rate:.3f}",
        result.background_match_rate >= 0.8,
    )
    yield "no repeated question", (trials["adaptive"].is_asked.sum(axis=1) == 2).all()
    calibration_error = max(policy.calibration_error for policy in result.policies.values())
    yield f"largest checkpoint error {calibration_error:.7f}", calibration_error <= settings.epsilon + 1e-6
    products = (trials["adaptive"].scores - test.outcome) * np.stack(
        [np.ones(len(test.outcome)), *test.traits.T]
    )
    limits = settings.epsilon + 3 * products.std(axis=1) / len(test.outcome) ** 0.5
    yield (
        f"test error {adaptive.multiaccuracy_error:.4f} "
        f"(uncorrected {adaptive.uncorrected.multiaccuracy_error:.4f}), limit {limits[0]:.4f}",
        (np.abs(products.mean(axis=1)) <= limits).all(),
    )
    before, after = measure_planted_shift(trials["adaptive"].interviewer, dataset, settings.epsilon)
    yield f"planted shift: error {before:.4f}, corrected {after:.4f}", after <= before / 2

    self_rated = run_trial(Trainer(dataset.training, settings, SELF_RATINGS), dataset, seed).performance
    rates = [round(rate.rate, 2) for rate in adaptive.true_positive_rates if rate.kind == "trait"]
    yield (
        f"tercile gap {adaptive.tercile_gap:.2f} {rates}, "
        f"self-ratings {self_rated.tercile_gap:.2f} (AUC {self_rated.auc:.3f})",
        adaptive.tercile_gap < self_rated.tercile_gap,
    )

    null_settings = SimulationSettings(seed=seed, uninformative=True)
    null = analyze_simulation(null_settings, "benchmark", ignore_progress)
    null_aucs = [round(policy.auc, 3) for policy in null.policies.values()]
    yield (
        f"uninformative: AUC {null_aucs}, {null.conclusion}",
        all(0.48 <= auc <= 0.52 for auc in null_aucs) and null.conclusion == "no_benefit",
    )


@threadpool_limits.wrap(1)
def main():
    failure_count = 0
    for seed in map(int, sys.argv[1:] or range(5)):
        for description, is_met in iter_checks(seed):
            print(f"seed {seed}  {'ok  ' if is_met else 'FAIL'}  {description}", flush=True)
            failure_count += not is_met
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
