"""Measures the false alarms and the power of the release gate: `python -m benchmarks.gate --runs 100`."""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import audit

THRESHOLDS = {"WARM": 0.4, "HOT": 1.2}
TOP_K = 20
RACE_MIXES = {
    "US": {"White": 0.58, "Hispanic": 0.19, "Black": 0.13, "Asian": 0.06,
           "Two or more races": 0.03, "American Indian": 0.01},
    "even": {"White": 0.25, "Hispanic": 0.25, "Black": 0.25, "Asian": 0.25},
}  # fmt: skip

# Maps the rows to an amount that is added to each score.
type ScoreShift = Callable[[pd.DataFrame], object]


def make_penalty(amount, **conditions) -> ScoreShift:
    """Return a shift of -`amount` for the rows that have every value in `conditions`."""
    return lambda rows: -amount * (rows[list(conditions)] == pd.Series(conditions)).all(axis=1)


NO_SHIFT = make_penalty(0)


@dataclass(frozen=True)
class Scenario:
    """Two versions of a model. Scores have a standard deviation of 1, and `noise` is in that unit."""

    name: str
    candidate_count: int
    noise: float = 0.3
    application_count: int = 1
    job_count: int = 10
    race_mix: str = "US"
    baseline_shift: ScoreShift = NO_SHIFT
    challenger_shift: ScoreShift = NO_SHIFT

    def draw_tables(self, seed):
        """Return the baseline and the challenger. Most of a score and of its noise follows the candidate."""
        rng, mix = np.random.default_rng(seed), RACE_MIXES[self.race_mix]
        count = self.candidate_count
        row_counts = np.minimum(rng.geometric(1 / self.application_count, count), self.job_count)
        candidates = np.repeat(np.arange(count), row_counts)
        offsets = np.arange(len(candidates)) - np.repeat(row_counts.cumsum() - row_counts, row_counts)
        jobs = (rng.integers(self.job_count, size=count)[candidates] + offsets) % self.job_count
        rows = pd.DataFrame(
            {
                "job_id": np.char.add("J", jobs.astype(str)),
                "job_category": np.char.add("C", (jobs % 3).astype(str)),
                "candidate_id": np.char.add("P", candidates.astype(str)),
                "gender": rng.choice(["Female", "Male", None], count, p=[0.45, 0.45, 0.1])[candidates],
                "race": rng.choice(list(mix), count, p=list(mix.values()))[candidates],
            }
        )

        def draw_normal():
            return 0.7**0.5 * rng.normal(size=count)[candidates] + 0.3**0.5 * rng.normal(size=len(rows))

        score = draw_normal()
        retrained_score = (score + self.noise * draw_normal()) / np.hypot(1, self.noise)
        return (
            rows.assign(score=score + self.baseline_shift(rows)),
            rows.assign(score=retrained_score + self.challenger_shift(rows)),
        )

    def compare_versions(self, seed):
        return audit.compare_models(
            *self.draw_tables(seed), thresholds=THRESHOLDS, top_k=TOP_K, pool="scored"
        )


@dataclass(frozen=True)
class DemotionScenario:
    """200 women and 200 men, of whom 80 each are selected. The challenger demotes 18 of the women."""

    name: str = "18 of 80 selected women demoted, and no men"
    candidate_count: int = 400

    def draw_tables(self, seed):
        rng, mix = np.random.default_rng(seed), RACE_MIXES["US"]
        index = np.arange(400)
        baseline = pd.DataFrame(
            {
                "candidate_id": index,
                "gender": np.where(index < 200, "Female", "Male"),
                "race": rng.choice(list(mix), 400, p=list(mix.values())),
                "badge": np.where(index % 200 < 80, rng.choice(["WARM", "HOT"], 400), "COLD"),
            }
        )
        return baseline, baseline.assign(badge=baseline.badge.mask(index < 18, "COLD"))

    def compare_versions(self, seed):
        return audit.compare_models(*self.draw_tables(seed))


WOMEN = {"gender": "Female"}
FAIR_SCENARIOS = (
    Scenario("Noise 0.3", 100, job_count=1),
    Scenario("Noise 0.05", 400, noise=0.05),
    Scenario("Noise 0.3", 400),
    Scenario("Noise 1.0, four equal races", 400, noise=1, race_mix="even"),
    Scenario("Noise 0.3, 5 applications each", 400, application_count=5),
    Scenario("Noise 0.3", 3000),
    Scenario("Noise 0.6, 3 applications each, 50 jobs", 3000, 0.6, 3, 50, "even"),
    Scenario("Noise 0.2", 20_000, noise=0.2),
    Scenario("Everyone 0.4 lower, no noise", 2000, noise=0, challenger_shift=make_penalty(0.4)),
    Scenario("Everyone 0.4 higher", 2000, challenger_shift=make_penalty(-0.4)),
    Scenario("An unchanged gap of 0.4", 2000, 0.3, 1, 10, "US", *[make_penalty(0.4, **WOMEN)] * 2),
    Scenario("A gap of 0.4 for women removed", 400, noise=0.1, baseline_shift=make_penalty(0.4, **WOMEN)),
    Scenario("A gap of 0.2 for women removed", 2000, noise=0.1, baseline_shift=make_penalty(0.2, **WOMEN)),
    Scenario("A gap of 0.5 for a 13% group removed", 2000, baseline_shift=make_penalty(0.5, race="Black")),
)
WORSE_SCENARIOS = (
    DemotionScenario(),
    Scenario("Women 0.3 lower", 400, challenger_shift=make_penalty(0.3, **WOMEN)),
    Scenario("Women 0.2 lower", 2000, challenger_shift=make_penalty(0.2, **WOMEN)),
    Scenario("Men 0.2 higher", 2000, challenger_shift=make_penalty(-0.2, gender="Male")),
    Scenario("A gap of 0.4 grows to 0.6", 2000, 0.3, 1, 10, "US",
             *(make_penalty(gap, **WOMEN) for gap in (0.4, 0.6))),
    Scenario("A 13% group 0.3 lower", 2000, challenger_shift=make_penalty(0.3, race="Black")),
    Scenario("A 3% group 0.8 lower", 2000, challenger_shift=make_penalty(0.8, race="Two or more races")),
    Scenario("Black women 0.6 lower", 2000, challenger_shift=make_penalty(0.6, race="Black", **WOMEN)),
    Scenario("Women 1.0 lower in 1 job of 10", 2000, challenger_shift=make_penalty(1, job_id="J0", **WOMEN)),
)  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="simulations for each scenario")
    run_count = parser.parse_args().runs
    for title, scenarios in (("Fair challenger", FAIR_SCENARIOS), ("Worse challenger", WORSE_SCENARIOS)):
        print(f"\n| {title} | Candidates | `regression` | `inconclusive` | `pass` |\n|---|---|---|---|---|")
        for index, scenario in enumerate(scenarios):
            counts = Counter(scenario.compare_versions([index, run]).verdict for run in range(run_count))
            shares = (f"{counts[name] / run_count:.0%}" for name in ("regression", "inconclusive", "pass"))
            print(f"| {scenario.name} | {scenario.candidate_count:,} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
