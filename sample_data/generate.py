"""Write the sample tenants. From the project's root: python -m sample_data.generate"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from audit.demographics import groups
from sample_data.candidates import draw_candidates
from sample_data.funnel import simulate_funnel

# Each job's category, and its mean score offset, in standard deviations.
JOBS = {
    "Account Executive": ("Sales Workers", 0.2),
    "Data Analyst": ("Professionals", -0.3),
    "Field Technician": ("Technicians", 0.4),
    "Office Coordinator": ("Administrative Support", 0.6),
    "Software Engineer": ("Professionals", -0.9),
    "Sales Associate": ("Sales Workers", 0.7),
    "Lab Technician": ("Technicians", -0.6),
    "Accountant": ("Professionals", -0.1),
}
WARM_THRESHOLD, HOT_THRESHOLD = 0.50, 0.65
# The fraction of score variance that a candidate's rows share (the intraclass correlation).
CANDIDATE_VARIANCE = 0.5

RACE_LABELS = {
    groups.BLACK: "Black or African American",
    groups.API: "Asian",
    groups.NATIVE_AMERICAN: "American Indian or Alaska Native",
    groups.TWO_OR_MORE: "Two or More Races",
    groups.HISPANIC: "Hispanic or Latino",
}


@dataclass(frozen=True)
class TenantSpec:
    candidate_count: int
    job_count: int
    seed: int
    mean_jobs_per_candidate: float = 2.0
    female_penalty: float = 0.0  # subtracted from each female candidate's score, in standard deviations
    has_funnel: bool = False  # adds stage, outcome and feature columns


TENANTS = {
    "fair": TenantSpec(candidate_count=8_000, job_count=8, seed=1),
    "biased": TenantSpec(candidate_count=6_000, job_count=8, seed=2, female_penalty=0.35, has_funnel=True),
    "small": TenantSpec(candidate_count=48, job_count=2, seed=3, mean_jobs_per_candidate=1.3),
}
EXPORT = TenantSpec(
    candidate_count=1_500, job_count=3, seed=4, mean_jobs_per_candidate=1.2, female_penalty=0.4
)
EXPORT_HEADERS = {
    "candidate_id": "Candidate ID",
    "first_name": "First Name",
    "last_name": "Last Name",
    "job_id": "Position",
    "score": "Match Score",
    "badge": "Match Category",
    "gender": "Gender (EEO)",
    "race": "Race/Ethnicity (EEO)",
}


def generate_tenant(spec: TenantSpec) -> dict[str, pd.DataFrame]:
    """Return the `scores` and `candidates` tables."""
    rng = np.random.RandomState(spec.seed)
    population = draw_candidates(spec.candidate_count, rng)
    population.insert(0, "candidate_id", [f"C{index + 1:04}" for index in range(len(population))])
    scores = _generate_scores(population, spec, rng)
    candidates = _simulate_self_reports(population, rng)
    latent_score = scores.pop("latent_score").to_numpy()
    if spec.has_funnel:
        is_female = population.set_index("candidate_id")["gender"] == groups.FEMALE
        row_columns, candidate_columns = simulate_funnel(scores, latent_score, is_female, rng)
        scores, candidates = scores.join(row_columns), candidates.join(candidate_columns)
    return {"scores": scores, "candidates": candidates}


def generate_export() -> pd.DataFrame:
    """Return one table with the headers and badge names of an applicant tracking system."""
    tables = generate_tenant(EXPORT)
    rows = tables["scores"].merge(tables["candidates"], on="candidate_id")
    rows["badge"] = rows["badge"].map({"COLD": "Limited", "WARM": "Good", "HOT": "Strong"})
    return rows[list(EXPORT_HEADERS)].rename(columns=EXPORT_HEADERS)


def _generate_scores(population: pd.DataFrame, spec: TenantSpec, rng: np.random.RandomState) -> pd.DataFrame:
    candidate_count = len(population)
    # Every candidate applies to one random job, and independently to each of the others.
    other_job_probability = (spec.mean_jobs_per_candidate - 1) / (spec.job_count - 1)
    has_applied = rng.rand(spec.job_count, candidate_count) < other_job_probability
    has_applied[rng.randint(spec.job_count, size=candidate_count), np.arange(candidate_count)] = True
    job_index, candidate_index = np.nonzero(has_applied)

    titles = np.array(list(JOBS))
    categories, job_offsets = map(np.array, zip(*JOBS.values(), strict=True))
    candidate_effect = np.sqrt(CANDIDATE_VARIANCE) * rng.randn(candidate_count)[candidate_index]
    latent_score = candidate_effect + np.sqrt(1 - CANDIDATE_VARIANCE) * rng.randn(len(candidate_index))
    is_female = (population["gender"] == groups.FEMALE).to_numpy()[candidate_index]
    z_score = latent_score + job_offsets[job_index] - spec.female_penalty * is_female
    score = np.clip(0.5 + 0.13 * z_score, 0, 1).round(3)
    return pd.DataFrame(
        {
            "job_id": titles[job_index],
            "job_category": categories[job_index],
            "candidate_id": population["candidate_id"].to_numpy()[candidate_index],
            "score": score,
            "badge": np.select([score >= HOT_THRESHOLD, score >= WARM_THRESHOLD], ["HOT", "WARM"], "COLD"),
            "latent_score": latent_score,
        }
    )


def _simulate_self_reports(population: pd.DataFrame, rng: np.random.RandomState) -> pd.DataFrame:
    """Return `population` as an applicant tracking system exports it, with declined and missing values."""
    candidate_count = len(population)
    gender = population["gender"].mask(rng.rand(candidate_count) < 0.008, groups.NON_BINARY)
    is_pacific_islander = (population["race"] == groups.API) & (rng.rand(candidate_count) < 0.04)
    race = population["race"].replace(RACE_LABELS)
    race = race.mask(is_pacific_islander, "Native Hawaiian or Other Pacific Islander")
    # One draw serves both attributes, so a candidate who declines gender also declines race.
    decline_draw = rng.rand(candidate_count)
    is_missing = rng.rand(candidate_count) < 0.25
    age = pd.Series(np.minimum(19 + rng.gamma(3, 6.5, candidate_count), 72).astype(int), dtype="Int64")
    return population.assign(
        zip=population["zip"].mask(rng.rand(candidate_count) < 0.03),
        gender=gender.mask(decline_draw < 0.04, "Decline to self-identify").mask(is_missing),
        race=race.mask(decline_draw < 0.07, "Decline to self-identify").mask(is_missing),
        age=age.mask(rng.rand(candidate_count) < 0.05),
    )


def write_samples(output_directory: Path) -> None:
    tables_by_directory = {tenant_id: generate_tenant(spec) for tenant_id, spec in TENANTS.items()}
    tables_by_directory["export"] = {"applications": generate_export()}
    for directory, tables in tables_by_directory.items():
        (output_directory / directory).mkdir(exist_ok=True)
        for name, table in tables.items():
            table.to_csv(output_directory / directory / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_samples(Path(__file__).parent)
