"""Seeded valid tenants that combine input features at random, with the rows that an audit must count."""

import datetime

import numpy as np
import pandas as pd

from tests.tenants import BADGES

THRESHOLDS = {"WARM": 0.6, "HOT": 0.8}
STAGES = ["Applied", "Interview", "Offer"]
MODEL_COLUMNS = (["badge"], ["score"], ["rank"], ["score", "badge"], ["score", "rank", "badge"])
# By attribute: each group's share. The last is usually below the minimum group size.
GROUP_SHARES = {
    "gender": {"Female": 0.49, "Male": 0.5, "Non-binary": 0.01},
    "race": {"White": 0.55, "Black": 0.24, "Hispanic": 0.2, "Native American": 0.01},
    "age": {"Under 40": 0.6, "40 and over": 0.4},
}
ANSWERS = {"Female": "F", "White": "Caucasian", "Under 40": "31", "40 and over": "52"}
LL144_SETTINGS = {
    "audit_date": datetime.date(2026, 1, 15),
    "distribution_date": datetime.date(2024, 6, 1),
    "auditor": "Example Assurance LLP",
    "population": "applicants",
    "data_source": "An applicant tracking system",
    "data_explanation": "Every application.",
}


class RandomTenant:
    """`tables` and `settings` are the input. `truth` has a row for each application, with its true values."""

    def __init__(self, seed, candidate_counts):
        self._rng = np.random.default_rng(seed)
        self.is_count_table = self._draw_flag(0.2)
        self.model_columns = self._draw_option(MODEL_COLUMNS)
        self.settings = {
            "pool": self._draw_option(["scored", "scored", "unknown"]),
            "top_k": self._draw_option([1, 10, 500]),
            "min_balanced": self._draw_option([5, 100]),
            "seed": seed,
        }
        candidates = self._draw_candidates(self._draw_option(candidate_counts))
        scores = self._draw_scores()
        self._add_row_selection(scores)
        self._add_studies(scores)
        if self.is_count_table:
            scores["count"] = self.truth["weight"]
        elif self._draw_flag(0.3):
            scores = pd.concat([scores, scores[::7]])
        if self.is_count_table or self._draw_flag(0.5):
            scores = scores.merge(candidates)
            self.tables = [scores.drop(columns="candidate_id") if self.is_count_table else scores]
        else:
            self.tables = [scores, candidates]

    def _draw_flag(self, probability):
        return self._rng.random() < probability

    def _draw_option(self, options):
        return options[self._rng.integers(len(options))]

    def _draw_column(self, values, row_count, blank_share=0.0, shares=None):
        column = pd.Series(self._rng.choice(values, row_count, p=shares))
        return column.where(self._rng.random(row_count) >= blank_share)

    def _draw_candidates(self, count):
        self.truth = pd.DataFrame({"candidate_id": [f"c{index}" for index in range(count)]})
        self.attributes = ["gender", *(name for name in ("race", "age") if self._draw_flag(0.6))]
        blank_share = self._draw_option([0, 0.01, 0.3])
        for name in self.attributes:
            groups, shares = zip(*GROUP_SHARES[name].items(), strict=True)
            self.truth[name] = self._draw_column(groups, count, blank_share, shares)
        candidates = self.truth.replace(ANSWERS)
        if self._draw_flag(0.25):
            candidates["first_name"] = self._draw_column(["Mary", "James", "Jamal", "Mei"], count, 0.05)
            candidates["last_name"] = self._draw_column(["Olson", "Washington", "Garcia"], count, 0.05)
            candidates["zip"] = self._draw_column(["02139", "60619", "90022"], count, 0.2)
        return candidates

    def _draw_scores(self):
        job_count = self._draw_option([1, 3, 12])
        application_count = 1 if self.is_count_table else self._draw_option([1, 3])
        rows = pd.concat([self.truth] * application_count, ignore_index=True)
        rows["job_id"] = self._rng.integers(job_count, size=len(rows))
        self.truth = rows = rows.drop_duplicates(["job_id", "candidate_id"], ignore_index=True)
        rows["weight"] = self._draw_column([1, 2, 40], len(rows)) if self.is_count_table else 1
        # A precision of one decimal makes many ties.
        distinct_scores = np.linspace(0, 1, 1001).round(self._draw_option([1, 3]))
        rows["score"] = self._draw_column(distinct_scores, len(rows), self._draw_option([0, 0.05]))
        rows["rank"] = rows.groupby("job_id")["score"].rank(ascending=False, method="first")
        badges = BADGES[np.digitize(rows["score"], list(THRESHOLDS.values()))]
        rows["badge"] = pd.Series(badges).where(rows["score"].notna())
        if self.model_columns == ["score"]:
            self.settings["thresholds"] = THRESHOLDS
        scores = rows[["job_id", "candidate_id", *self.model_columns]].copy()
        if self._draw_flag(0.4):
            scores["job_category"] = np.where(rows["job_id"] % 2, "Sales", "Technicians")
        return scores

    def _add_row_selection(self, scores):
        # The first row is always audited, because an empty selection is an error.
        exclusion_shares = np.r_[0, np.full(len(scores) - 1, 0.1)]
        is_excluded = np.zeros(len(scores), bool)
        if self._draw_flag(0.3):
            scores["is_test"] = is_test = self._rng.random(len(scores)) < exclusion_shares
            self.settings["filter"] = {"is_test": False}
            is_excluded |= is_test
        if self._draw_flag(0.5):
            is_early = self._rng.random(len(scores)) < exclusion_shares
            dates = self._draw_column(["2025-01-01", "2025-02-14", "2025-03-31"], len(scores))
            scores["scored_at"] = dates.mask(is_early, "2024-12-31")
            if self._draw_flag(0.5):
                self.settings["window"] = {"from": datetime.date(2025, 1, 1)}
                is_excluded |= is_early
        self.truth["is_audited"] = ~is_excluded

    def _add_studies(self, scores):
        row_count = len(scores)
        if self._draw_flag(0.3):
            scores["outcome"] = self._draw_column(["no", "yes"], row_count, self._draw_option([0, 0.9]))
        if self._draw_flag(0.3):
            scores["stage"] = self._draw_column(STAGES, row_count, 0.1)
            scores["interview_score"] = self._draw_column(range(5), row_count, 0.05)
            self.settings["stages"] = STAGES
        if self._draw_flag(0.1):
            scores["experience"] = self._draw_column(range(20), row_count, 0.05)
            self.settings["features"] = ["experience"]
        if self._draw_flag(0.3):
            self.settings["ll144"] = LL144_SETTINGS
