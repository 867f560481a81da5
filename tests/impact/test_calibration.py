"""A small seeded subset of `make calibration`. It can detect only a large deviation from a target."""

from collections import Counter
from dataclasses import replace

import pytest
from scipy.stats import binomtest

from benchmarks.calibration import (
    CLEARANCE,
    COVERAGE,
    FALSE_ALARMS,
    MANY,
    POWER,
    Design,
    check_required_size,
    is_consistent,
)
from benchmarks.scenarios import SCENARIOS

SMALL_DESIGN = Design(600, 1, 15, jobs=10)


@pytest.mark.slow
@pytest.mark.parametrize("rows_per_candidate", [1, MANY])
@pytest.mark.parametrize(
    ("target", "design", "run_count"),
    [
        (FALSE_ALARMS, SMALL_DESIGN, 50),
        (COVERAGE, SMALL_DESIGN, 50),
        (POWER, POWER.designs[0], 10),
        (CLEARANCE, CLEARANCE.designs[0], 6),
    ],
    ids=["false positives", "coverage", "power", "clearance"],
)
def test_target_is_within_sampling_error(target, design, run_count, rows_per_candidate):
    success_count, trial_count = target.count_successes(
        replace(design, rows_per_candidate=rows_per_candidate), run_count
    )
    low, high = binomtest(success_count, trial_count).proportion_ci(0.99)
    assert low <= target.high and high >= target.low


@pytest.mark.slow
@pytest.mark.parametrize("description", [name for name in SCENARIOS if "00,000" not in name])
def test_scenario_is_within_sampling_error(description):
    scenario, run_count = SCENARIOS[description], 3
    counts = Counter(map(scenario.compute_verdict, range(run_count)))
    assert all(is_consistent(counts[key], run_count, *bounds) for key, bounds in scenario.bounds.items()), (
        counts
    )


@pytest.mark.slow
def test_fair_tenants_of_the_required_size_usually_pass():
    passes = [result[1] for seed in range(30) if (result := check_required_size("Gender, US mix", seed))]
    assert len(passes) >= 25 and is_consistent(sum(passes), len(passes), 0.7, 0.9)


@pytest.mark.parametrize("seed", [11, 13])
def test_seasonal_job_mix_is_not_adverse_in_its_most_extreme_month(seed):
    # The model is fair. With these seeds, one month in twelve has a within-job p-value under 0.01.
    assert SCENARIOS["A job mix that changes with the season"].compute_verdict(seed) != "adverse"
