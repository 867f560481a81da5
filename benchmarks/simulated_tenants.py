"""Synthetic tenants with a planted truth, built from small steps that can be combined."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import norm

US_RACE_SHARES = {
    "White": 0.555,
    "Hispanic": 0.19,
    "Black": 0.13,
    "Asian": 0.075,
    "Two or more races": 0.035,
    "Native American": 0.01,
    "Pacific Islander": 0.005,
}
DECLINED = "Declined"


@dataclass(frozen=True)
class SimulatedTenant:
    """Scores are standard normal before any penalty. `rng` is the only source of randomness."""

    rng: np.random.Generator
    rows: pd.DataFrame

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        candidate_count: int,
        job_count: int,
        races: dict[str, float] | None = None,
        *,
        mean_applications: float = 1,
        job_deviation: float = 0,
    ) -> Self:
        """Draw candidates who each apply to a geometric number of jobs of log-normal popularity.

        70% of the score variance within a job follows the candidate. `job_deviation` is the standard
        deviation of a job's mean score.
        """
        application_counts = rng.geometric(1 / mean_applications, candidate_count)
        candidate_index = np.repeat(np.arange(candidate_count), application_counts)
        popularity = np.exp(0.5 * rng.standard_normal(job_count))
        job_index = rng.choice(job_count, len(candidate_index), p=popularity / popularity.sum())
        score = 0.7**0.5 * rng.standard_normal(candidate_count)[candidate_index]
        score += 0.3**0.5 * rng.standard_normal(len(score))
        score = (1 - job_deviation**2) ** 0.5 * score + rng.normal(0, job_deviation, job_count)[job_index]
        rows = pd.DataFrame({"job_id": job_index, "candidate_id": candidate_index, "score": score})
        for column, shares in {"gender": {"Female": 0.5, "Male": 0.5}, "race": races or {}}.items():
            if shares:
                group_index = rng.choice(len(shares), candidate_count, p=list(shares.values()))
                rows[column] = pd.Index(list(shares)).take(group_index[candidate_index])
        return cls(rng, rows.drop_duplicates(["job_id", "candidate_id"], ignore_index=True))

    def assign_columns(self, **columns: object) -> Self:
        """Add or replace columns, as `DataFrame.assign` does."""
        return replace(self, rows=self.rows.assign(**columns))

    def drop_columns(self, *names: str) -> Self:
        return replace(self, rows=self.rows.drop(columns=list(names)))

    def filter_rows(self, condition: str) -> Self:
        return replace(self, rows=self.rows.query(condition))

    def add_random_share(self, name: str = "random_share") -> Self:
        """Add a uniform value for each candidate, for conditions such as 'random_share < 0.25'."""
        candidate_index = self.rows.candidate_id.to_numpy()
        return self.assign_columns(**{name: self.rng.random(candidate_index.max() + 1)[candidate_index]})

    def add_dates(self, day_count: int = 365) -> Self:
        day = self.rng.integers(day_count, size=len(self.rows))
        return self.assign_columns(day=day, scored_at=np.datetime64("2026-01-01") + day.astype("m8[D]"))

    def add_ranks(self, column: str = "score", name: str = "rank") -> Self:
        return self.assign_columns(
            **{name: self.rows.groupby("job_id")[column].rank("first", ascending=False)}
        )

    def add_noise(self, deviation: float) -> Self:
        return self.assign_columns(score=self.rows.score + self.rng.normal(0, deviation, len(self.rows)))

    def shift_scores(self, condition: str, shift: float) -> Self:
        return self.assign_columns(score=self.rows.score + shift * self.rows.eval(condition))

    def apply_penalty(self, condition: str, ratio: float, rate: float = 0.3) -> Self:
        """Shift the matching scores, so that a cutoff for `rate` selects `ratio` times as many."""
        return self.shift_scores(condition, norm.isf(rate) - norm.isf(ratio * rate))

    def assign_badges(self, *rates: float, names: tuple[str, ...] = ("COLD", "WARM", "HOT")) -> Self:
        """`rates` are the shares at or above each badge after the first. The default is 30% and 10%."""
        badge_index = np.searchsorted(norm.isf(rates or (0.3, 0.1)), self.rows.score)
        return self.assign_columns(badge=pd.Index(names).take(badge_index))

    def set_value(self, condition: str, value: object, *columns: str) -> Self:
        is_match = self.rows.eval(condition)
        return self.assign_columns(**{name: self.rows[name].mask(is_match, value) for name in columns})

    def to_frame(self) -> pd.DataFrame:
        """Return the rows without the columns that only served the simulation."""
        return self.rows.drop(columns=["random_share", "day", "position"], errors="ignore")
