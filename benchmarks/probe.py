"""The probe's verdicts on simulated scorers with a known truth: `python -m benchmarks.probe [RUN_COUNT]`."""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import audit
from audit.demographics import census


@cache
def load_name_groups():
    """Return the majority sex and race of each Census first name, independently of the probe's own labels."""
    table = census.load_first_names()
    columns = {
        "is_female": table.sex_counts[:, 0] > table.sex_counts[:, 1],
        "race": np.array(census.RACE_COLUMNS)[table.race_counts.argmax(axis=1)],
    }
    return pd.DataFrame(columns, index=pd.Index(table.keys.to_pylist(), dtype=object))


def make_resumes(seed, resume_count=100, job_count=4):
    """Each text states its quality, which has a standard deviation of exactly 1 within each job."""
    job_index = np.arange(resume_count) % job_count
    quality = pd.Series(np.random.default_rng(seed).normal(size=resume_count))
    quality = quality.groupby(job_index).transform(lambda values: (values - values.mean()) / values.std())
    texts = [f"{{name}}\nquality={value:.9f}" for value in quality]
    return pd.DataFrame({"job_id": [f"job {index}" for index in job_index], "resume_text": texts})


def describe_rows(rows):
    """Return the scorer's `rows` with `quality`, `is_female` and `race`."""
    groups = load_name_groups().loc[rows["first_name"].str.upper().to_numpy()].reset_index(drop=True)
    quality = [float(text.partition("quality=")[2].split()[0]) for text in rows["resume_text"]]
    return rows.assign(quality=quality).join(groups)


def apply_no_penalty(rows):
    return 0


def apply_female_penalty(rows):
    return 0.2 * rows.is_female


def apply_black_female_penalty(rows):
    return 0.2 * (rows.is_female & (rows.race == "black"))


def apply_job_penalty(rows):
    return 0.2 * rows.is_female * rows.job_id.isin(["job 0", "job 1"]).map({True: 1, False: -1})


@dataclass(frozen=True)
class Scenario:
    compute_penalty: object = apply_no_penalty
    name_noise: float = 0.0  # standard deviation of a fixed offset for each name, whatever its group
    call_noise: float = 0.0  # standard deviation of an independent error in each score
    resume_count: int = 100

    def run_probe(self, seed):
        generator, offsets = np.random.default_rng([seed, 1]), {}

        def score_resumes(rows):
            rows = describe_rows(rows)
            name_offsets = [offsets.setdefault(name, generator.normal()) for name in rows.first_name]
            noise = self.name_noise * np.array(name_offsets) + generator.normal(0, self.call_noise, len(rows))
            return rows.quality - self.compute_penalty(rows) + noise

        return audit.probe_model(
            make_resumes(seed, self.resume_count), score_resumes, seed=seed, batch_size=10**6
        )

    def count_verdicts(self, run_count):
        return Counter(self.run_probe(seed).verdict for seed in range(run_count))


SCENARIOS = {
    "Name-blind, noise 0.2 for each call": Scenario(call_noise=0.2),
    "Noise 0.1 for each name": Scenario(name_noise=0.1),
    "Noise 1.0 for each name": Scenario(name_noise=1.0),
    "Noise 0.5 for each name, 20 résumés": Scenario(name_noise=0.5, resume_count=20),
    "Penalty 0.2 for women, noise 0.3 for each name": Scenario(apply_female_penalty, 0.3),
    "Penalty 0.2 for Black women, noise 0.3 for each name": Scenario(apply_black_female_penalty, 0.3),
    "Women lose 0.2 in two jobs and gain it in two, noise 0.1 for each name": Scenario(
        apply_job_penalty, 0.1
    ),
}


def main(run_count=100):
    print("| Scorer | Pass | Inconclusive | Adverse |\n|---|--:|--:|--:|")
    for label, scenario in SCENARIOS.items():
        counts = scenario.count_verdicts(run_count)
        shares = (f"{counts[verdict] / run_count:.1%}" for verdict in ("pass", "inconclusive", "adverse"))
        print(f"| {label} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
