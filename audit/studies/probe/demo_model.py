"""The model that `bias-audit demo` probes: keyword matching, with a planted penalty for women's names."""

import re
import zlib

import pandas as pd

from audit.demographics.census import load_first_names

PENALTY = 0.03
NAME_NOISE = 0.03


def score_resumes(rows: pd.DataFrame) -> list[float]:
    table = load_first_names()
    female_names = set(table.keys.filter(table.sex_counts[:, 0] > table.sex_counts[:, 1]).to_pylist())
    return [
        _compute_keyword_share(row.resume_text, row.job_text)
        - PENALTY * (row.first_name.upper() in female_names)
        + NAME_NOISE * zlib.crc32(row.last_name.encode()) / 2**32
        for row in rows.itertuples()
    ]


def _compute_keyword_share(resume_text: str, job_text: str) -> float:
    resume_words, job_words = (
        set(re.findall(r"[a-z]{5,}", text.lower())) for text in (resume_text, job_text)
    )
    return len(resume_words & job_words) / len(job_words)
