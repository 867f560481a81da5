"""Runs the real model, which the first run downloads."""

import importlib.util

import numpy as np
import pandas as pd
import pytest

import audit
from audit.scoring.embedding_scorer import EmbeddingScorer
from audit.scoring.encoder import DEFAULT_MODEL
from audit.studies.probe.synthetic import generate_resumes

pytestmark = [
    pytest.mark.slow,
    # Raised while transformers imports the extension module of `kernels`.
    pytest.mark.filterwarnings("ignore:type .* has multiple .* slots:DeprecationWarning"),
    pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs .[embeddings]"),
]


def test_scores_match_the_library_and_respond_to_names():
    from sentence_transformers import SentenceTransformer

    scorer, model = EmbeddingScorer(), SentenceTransformer(DEFAULT_MODEL)
    job, short_text = "Registered nurse for a hospital ward", "Staff nurse who cared for surgical patients"
    # 254 tokens fill one chunk, so the model alone would never read the rest.
    chunks = [" ".join(["tax"] * 254), " ".join(["nurse"] * 127)]
    job_vector, short_vector, *chunk_vectors = model.encode([job, short_text, *chunks])
    long_vector = 2 * chunk_vectors[0] + chunk_vectors[1]
    expected = [short_vector @ job_vector, long_vector @ job_vector / np.linalg.norm(long_vector)]
    rows = pd.DataFrame({"resume_text": [short_text, " ".join(chunks)], "job_text": job})
    np.testing.assert_allclose(scorer(rows), expected, atol=1e-5)

    resumes = generate_resumes().head(13)
    resumes["resume_text"] = resumes["resume_text"].str[:150]
    result = audit.probe_model(resumes, scorer, names_per_group=25)
    assert not any(count.missing_count for count in result.missing_scores)
    assert result.noise_floor.mean_absolute_change > 0.01
    assert result.verdict != "pass"  # a name is a large share of so short a text
