"""A `Scorer` that ranks résumés by their similarity to the job description."""

import numpy as np
import pandas as pd

from audit.arrays import FloatArray
from audit.errors import AuditError
from audit.scoring.encoder import DEFAULT_MODEL, TextEncoder


class EmbeddingScorer:
    """The cosine similarity between the embeddings of `resume_text` and `job_text`."""

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        self._encoder = TextEncoder(model_name)

    def __call__(self, rows: pd.DataFrame) -> FloatArray:
        if not rows["job_text"].fillna("").str.strip().all():
            raise AuditError("The embedding scorer needs a job_text for every résumé, and found a blank one.")
        resumes, jobs = (
            self._encoder.encode_texts(rows[column].tolist()) for column in ("resume_text", "job_text")
        )
        return np.asarray((resumes * jobs).sum(axis=1))
