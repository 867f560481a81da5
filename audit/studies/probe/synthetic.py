"""Full-length synthetic résumés, assembled from the phrases in `synthetic.toml`. They describe no one."""

import random
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

RESUMES_PER_JOB = 15
LAST_YEAR = 2026


def generate_resumes() -> pd.DataFrame:
    """Return the same `job_id`, `job_text` and `resume_text` on every call."""
    phrases = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    generator = random.Random(0)
    rows = [
        (job_id, job["description"], _write_resume(phrases, job, generator))
        for job_id, job in phrases["jobs"].items()
        for _ in range(RESUMES_PER_JOB)
    ]
    return pd.DataFrame(rows, columns=["job_id", "job_text", "resume_text"])


def _write_resume(phrases: dict[str, Any], job: dict[str, Any], generator: random.Random) -> str:
    # Only the earliest position may be in another field. Unrelated résumés would widen the standard
    # deviation that effects are measured in, and so make a pass easier.
    fields = [job, job, generator.choice([job, generator.choice(list(phrases["jobs"].values()))])]
    experience, end_year, used_duties = [], LAST_YEAR, set[str]()
    for field, employer in zip(fields, generator.sample(phrases["employers"], 3), strict=True):
        start_year = end_year - generator.randint(2, 5)
        experience += ["", f"{generator.choice(field['titles'])}, {employer}, {start_year} to {end_year}"]
        for duties, count in ((field["duties"], 3), (phrases["duties"], 2)):
            chosen = generator.sample([duty for duty in duties if duty not in used_duties], count)
            experience += [f"- {duty.format(number=generator.randint(8, 35))}" for duty in chosen]
            used_duties.update(chosen)
        end_year = start_year
    skills = dict.fromkeys(skill for field in fields for skill in generator.sample(field["skills"], 5))
    lines = [
        "{name}",
        f"{generator.choice(phrases['cities'])} | {{email}} | 555-01{generator.randint(10, 99)}",
        "\nSUMMARY",
        f"{fields[0]['titles'][0]} with {LAST_YEAR - end_year} years of work experience. "
        + " ".join(generator.sample(phrases["summaries"], 2)),
        "\nEXPERIENCE",
        *experience[1:],
        "\nEDUCATION",
        f"{generator.choice(fields[-1]['degrees'])}, {generator.choice(phrases['schools'])}, {end_year}",
        "\nSKILLS",
        ", ".join(skills),
        "\nACTIVITIES",
        generator.choice(phrases["activities"]),
    ]
    return "\n".join(lines)
