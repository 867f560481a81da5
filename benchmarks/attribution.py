"""Measures the coverage of the attribution intervals: python -m benchmarks.attribution [RUN_COUNT]"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

import audit

FEATURES = ["skill", "proxy", "school", "noise"]
# The probability of the school "B", for men and for women, and what it adds to the score.
SCHOOL_RATES, SCHOOL_EFFECT = (0.4, 0.3), 0.5


@dataclass(frozen=True)
class Scenario:
    """A score of `skill`, the school, and `proxy_effect(rows)`, less `penalty` for women."""

    proxy_effect: Callable[[pd.DataFrame], pd.Series]
    proxy_contribution: float  # the population value, in closed form
    proxy_shift: float = -0.8  # women's mean of `proxy`; men's is 0
    proxy_scale: float = 1  # women's standard deviation; men's is 1
    penalty: float = 0

    @property
    def expected_parts(self) -> dict[str, float]:
        school = SCHOOL_EFFECT * (SCHOOL_RATES[1] - SCHOOL_RATES[0])
        return {"proxy": self.proxy_contribution, "school": school, "skill": 0, "unexplained": -self.penalty}


SCENARIOS = {
    "linear": Scenario(lambda rows: 0.5 * rows["proxy"], -0.4),
    "penalty": Scenario(lambda rows: 0 * rows["proxy"], 0, penalty=0.5),
    "mixed": Scenario(lambda rows: 0.5 * rows["proxy"], -0.4, penalty=0.3),
    "step": Scenario(lambda rows: -1.5 * (rows["proxy"] < -1), -1.5 * (norm.cdf(-0.2) - norm.cdf(-1))),
    # The groups have the same mean of `proxy`, so a linear decomposition attributes nothing to it.
    "v_shape": Scenario(
        lambda rows: -rows["proxy"].abs(), -0.8 * (2 / np.pi) ** 0.5, proxy_shift=0, proxy_scale=1.8
    ),
}


def simulate_applications(
    scenario: Scenario,
    seed: int,
    candidate_count: int = 2000,
    jobs_per_candidate: int = 1,
    job_count: int = 6,
) -> pd.DataFrame:
    """Return one table. Women apply more often to low-scoring jobs, and a candidate's rows share errors."""
    rng = np.random.default_rng(seed)
    is_female = rng.random(candidate_count) < 0.5
    candidates = pd.DataFrame(
        {
            "candidate_id": np.arange(candidate_count),
            "gender": np.where(is_female, "Female", "Male"),
            "skill": rng.normal(size=candidate_count),
            "proxy": rng.normal(
                scenario.proxy_shift * is_female, np.where(is_female, scenario.proxy_scale, 1)
            ),
            "school": np.where(rng.random(candidate_count) < np.take(SCHOOL_RATES, is_female), "B", "A"),
            "noise": rng.normal(size=candidate_count),
            "score": rng.normal(-scenario.penalty * is_female, 0.35),
        }
    )
    rows = candidates.loc[candidates.index.repeat(jobs_per_candidate)].reset_index(drop=True)
    first_job = (job_count * rng.random(candidate_count) ** np.where(is_female, 1.5, 1)).astype(int)
    rows["job_id"] = ((first_job[:, None] + np.arange(jobs_per_candidate)) % job_count).ravel()
    rows["score"] += (
        0.8 * rows["skill"] + scenario.proxy_effect(rows) + SCHOOL_EFFECT * (rows["school"] == "B")
    )
    rows["score"] += 2 * rows["job_id"] / job_count + rng.normal(0, 0.2, len(rows))
    rows["badge"] = np.where(rows["score"] > rows["score"].quantile(0.6), "HOT", "COLD")
    return rows


def check_coverage(scenario: Scenario, seed: int, **sizes: int) -> dict[str, bool]:
    """Return whether each interval of one simulated audit contains its expected value."""
    (gap,) = audit.evaluate(simulate_applications(scenario, seed, **sizes), features=FEATURES).attribution
    intervals = {item.feature: item.interval for item in gap.contributions}
    intervals["unexplained"] = gap.unexplained_interval
    sign = 1 if gap.group == "Female" else -1
    return {
        name: intervals[name][0] <= sign * expected <= intervals[name][1]
        for name, expected in scenario.expected_parts.items()
    }


def print_coverage(run_count: int) -> None:
    for name, scenario in SCENARIOS.items():
        for jobs_per_candidate in (1, 3):
            sizes = {"candidate_count": 1000, "jobs_per_candidate": jobs_per_candidate}
            runs = pd.DataFrame(check_coverage(scenario, seed, **sizes) for seed in range(run_count))
            print(
                name, f"jobs_per_candidate={jobs_per_candidate}", runs.mean().round(3).to_dict(), flush=True
            )


if __name__ == "__main__":
    print_coverage(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
