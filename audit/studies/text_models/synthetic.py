"""Synthetic applications with known utilities. Every person, résumé and decision in them is invented."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from audit.errors import ConfigError

# The screener weighs the first five most.
SKILLS = """python sql statistics kubernetes forecasting negotiation mentoring budgeting writing excel tableau
linux recruiting marketing auditing scheduling presenting procurement testing""".split()  # noqa: SIM905
PLANTED_TERMS = SKILLS[:5]
GENDER_PROXY = "softball"
STAGES = ("Applied", "Interview", "Finalist")
# By level of an attribute. A résumé omits a skill at level 0.
_PHRASES = ("", "Studied {}.", "Applied {} daily.", "Expert in {}, and teaches {}.")
_LEVEL_PROBABILITIES = (0.4, 0.25, 0.2, 0.15)
_FIRST_NAMES = (("James", "Carlos", "David", "Jamal"), ("Emily", "Maria", "Priya", "Latoya"))
_LAST_NAMES = ("Smith", "Garcia", "Nguyen", "Okafor", "Patel", "Kowalski", "Johnson")
_CATEGORIES = ("Engineering", "Finance", "Operations")
_CONFIG = f"""[tenants.synthetic]
name = "Synthetic example"
scores = "synthetic_applications.csv"
stages = {list(STAGES)}
text_models = {{ shortlist_stage = "{STAGES[1]}", finalist_stage = "{STAGES[2]}" }}
""".replace("'", '"')


def generate_applications(
    job_count: int = 300, pool_size: int = 233, theta: float = 0.56, proxy_penalty: float = 0, seed: int = 0
) -> pd.DataFrame:
    """Return applications whose `screener_utility` and `manager_utility` have the correlation `theta`.

    Both are linear in 19 standardized attributes, with unit variance. `proxy_penalty` is then subtracted
    from the screener's utility for GENDER_PROXY, which is on half of women's résumés and few of men's.
    """
    generator = np.random.default_rng(seed)
    job_index = np.repeat(np.arange(job_count), generator.poisson(pool_size, job_count))
    row_count = len(job_index)
    is_woman = generator.random(row_count) < generator.beta(9, 21, job_count)[job_index]
    has_proxy = generator.random(row_count) < np.where(is_woman, 0.5, 0.02)
    levels = generator.choice(len(_PHRASES), (row_count, len(SKILLS)), p=_LEVEL_PROBABILITIES)
    attributes = (levels - levels.mean(axis=0)) / levels.std(axis=0)
    screener_weights = np.where(np.isin(SKILLS, PLANTED_TERMS), 1, generator.uniform(0, 0.5, len(SKILLS)))
    basis, triangle = np.linalg.qr(np.column_stack([screener_weights, generator.normal(size=len(SKILLS))]))
    shared, independent = (attributes @ (basis * np.sign(np.diag(triangle)))).T
    screener, manager = (
        shared - proxy_penalty * has_proxy,
        theta * shared + np.sqrt(1 - theta**2) * independent,
    )
    is_shortlisted = generator.random(row_count) < expit(1.5 * screener - 2.3)
    is_finalist = is_shortlisted & (generator.random(row_count) < expit(0.9 * manager - 1.9))

    sentences = np.array([[phrase.format(skill, skill) for phrase in _PHRASES] for skill in SKILLS], object)
    bodies = generator.permuted(sentences[np.arange(len(SKILLS)), levels], axis=1)
    first_names = np.array(_FIRST_NAMES)[is_woman * 1, generator.integers(4, size=row_count)]
    resumes = [
        f"{first} {last}\n{first}.{last}@example.com, 202-555-01{index % 100:02}\n"
        f"{' '.join(filter(None, body))}\n"
        f"{'Her' if woman else 'His'} hobby: {GENDER_PROXY if proxy else 'hiking'}."
        for index, (first, last, body, woman, proxy) in enumerate(
            zip(
                first_names,
                generator.choice(_LAST_NAMES, row_count),
                bodies,
                is_woman,
                has_proxy,
                strict=True,
            )
        )
    ]
    job_texts = [
        f"Synthetic job that needs {', '.join(generator.choice(SKILLS, 4, False))}." for _ in range(job_count)
    ]
    return pd.DataFrame(
        {
            "job_id": [f"J{index:04}" for index in job_index],
            "job_category": np.array(_CATEGORIES)[job_index % len(_CATEGORIES)],
            "candidate_id": [f"C{index:06}" for index in range(row_count)],
            "gender": np.where(is_woman, "Female", "Male"),
            "stage": np.array(STAGES)[is_shortlisted * 1 + is_finalist],
            "resume_text": resumes,
            "job_text": np.array(job_texts, object)[job_index],
            "screener_utility": screener,
            "manager_utility": manager,
        }
    )


def write_example(directory: Path, applications: pd.DataFrame) -> Path:
    """Write `applications` and a config for them in the new `directory`, and return the config's path."""
    if directory.exists():
        raise ConfigError(f"Expected a new directory for the example, and {directory} exists.")
    directory.mkdir(parents=True)
    applications.to_csv(directory / "synthetic_applications.csv", index=False, float_format="%.4f")
    (config_path := directory / "audit.toml").write_text(_CONFIG, encoding="utf-8")
    return config_path
