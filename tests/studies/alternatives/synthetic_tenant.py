"""A synthetic tenant whose model penalizes women, with features from which to train a better model."""

import numpy as np
import pandas as pd

from audit.config.base import parse_settings
from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.config.settings import Settings
from audit.progress import ignore_progress
from audit.studies.alternatives.analysis import find_alternatives
from audit.studies.alternatives.disclosure import load_protected_dataset

SEARCH_SETTINGS = {"attribute": "gender", "features": ["test", "club", "gap"], "traits": ["boast"]}


def make_applications(seed=0, candidate_count=3000, score_penalty=0.7):
    """Return two rows for each candidate, with `score_penalty` subtracted from women's scores.

    The outcome depends only on skill. `gap` is a proxy for gender, and `boast` inflates the score.
    """
    rng = np.random.default_rng(seed)
    candidate_index = np.repeat(np.arange(candidate_count), 2)
    row_count = len(candidate_index)
    is_female = (rng.random(candidate_count) < 0.5)[candidate_index]
    boast = rng.random(candidate_count)[candidate_index]
    skill = 0.8 * rng.normal(size=candidate_count)[candidate_index] + 0.6 * rng.normal(size=row_count)

    def draw_noise(standard_deviation):
        return standard_deviation * rng.normal(size=row_count)

    score = (skill + draw_noise(0.8) + 2 * (boast - 0.5) - score_penalty * is_female).round(3)
    return pd.DataFrame(
        {
            "job_id": np.tile(["Clerk", "Driver"], candidate_count),
            "candidate_id": [f"person{index}" for index in candidate_index],
            "gender": np.where(is_female, "Female", "Male"),
            "race": rng.choice(["White", "Black"], candidate_count)[candidate_index],
            "score": score,
            "badge": np.select([score >= 1.5, score >= 0.3], ["HOT", "WARM"], "COLD"),
            "test": (skill + draw_noise(0.4)).round(2),
            "club": rng.choice(["chess", "choir", "rowing"], candidate_count)[candidate_index],
            "gap": (2 * is_female + rng.normal(size=candidate_count)[candidate_index]).round(2),
            "boast": boast.round(2),
            "interview_score": (skill + draw_noise(0.5)).round(2),
            "outcome": np.where(rng.random(row_count) < 0.8, skill + draw_noise(0.5) > 0, np.nan),
        }
    )


def load_tenant(table, **settings):
    """Return the ProtectedDataset and the Tenant for the scores `table`."""
    tenant = Tenant("acme", parse_settings(Settings, {"top_k": 300} | settings))
    return load_protected_dataset(tenant, ignore_progress, {"scores": table}), tenant


def prepare_tenant(table, **settings):
    dataset, tenant = load_tenant(table, **settings)
    return dataset.source, tenant


def run_search(table, **settings):
    result, output = find_alternatives(*load_tenant(table, **settings), "2026", ignore_progress)
    return result.apply_branding(ReportSettings()), output
