"""Converts the text in each slot (the profile, then one for each question) to a short vector.

Each slot has its own terms and components. Shared components would mostly tell the questions apart.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from audit.arrays import NumericArray
from audit.config.elicitation import EncoderName
from audit.errors import AuditError
from audit.record import Record
from audit.scoring.encoder import TextEncoder
from audit.scoring.redaction import redact_text

# A slot has one text for each applicant, so this is the number of applicants who must use a term.
MIN_TERM_APPLICANT_COUNT = 20
MAX_TERM_COUNT = 1000
NGRAM_RANGE = (1, 2)
EMBEDDING_SIZE = 384
MIN_VARIANCE = 1e-9
STORED_PRECISION = 6

# The limit keeps every sum finite in float32, whatever a policy file holds.
type Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
type Matrix = list[list[Weight]]

_load_text_encoder = cache(TextEncoder)


class SlotEncoder(Record):
    idf_by_term: dict[str, Weight] | None  # None for sentence embeddings
    components: Matrix  # shape (dimensions, terms or EMBEDDING_SIZE)
    means: list[Weight]  # by dimension

    def encode_texts(self, texts: NumericArray) -> NumericArray:
        """Return a row for each of `texts`. Its last element is 1, which becomes the slot's asked flag."""
        text_index, distinct_texts = pd.factorize(texts)
        vectors = (
            _compute_text_vectors(distinct_texts, self.idf_by_term) @ np.array(self.components).T - self.means
        )
        return np.asarray(np.column_stack([vectors, np.ones(len(vectors))])[text_index], np.float32)


def fit_slot_encoders(
    texts: NumericArray, question_ids: Sequence[str], encoder_name: EncoderName, dimension_count: int
) -> list[SlotEncoder]:
    """`texts` has shape (training applicants, slots)."""
    labels = ["profile_text", *(f"the answers to '{question_id}'" for question_id in question_ids)]
    return [
        _fit_projection(column, _fit_idf(column, label) if encoder_name == "tfidf" else None, dimension_count)
        for column, label in zip(texts.T, labels, strict=True)
    ]


def encode_slots(encoders: Sequence[SlotEncoder], texts: NumericArray) -> NumericArray:
    """Return the features of `texts`, with shape (applicants, slots, dimensions + 1)."""
    return np.stack(
        [encoder.encode_texts(column) for encoder, column in zip(encoders, texts.T, strict=True)], 1
    )


def _fit_idf(texts: NumericArray, label: str) -> dict[str, float]:
    vectorizer = TfidfVectorizer(
        ngram_range=NGRAM_RANGE, min_df=MIN_TERM_APPLICANT_COUNT, max_features=MAX_TERM_COUNT
    )
    try:
        vectorizer.fit(map(redact_text, texts))
    except ValueError:
        raise AuditError(
            f"No word in {label} is used by {MIN_TERM_APPLICANT_COUNT} training applicants. "
            'Check the column, or set encoder = "embeddings".'
        ) from None
    return dict(zip(vectorizer.get_feature_names_out(), vectorizer.idf_.round(STORED_PRECISION), strict=True))


def _fit_projection(
    texts: NumericArray, idf_by_term: dict[str, float] | None, dimension_count: int
) -> SlotEncoder:
    """Fit a truncated SVD to the centered vectors, and scale its output to a mean variance of 1."""
    text_index, distinct_texts = pd.factorize(texts)
    vectors = _compute_text_vectors(distinct_texts, idf_by_term)[text_index]
    mean = vectors.mean(axis=0)
    components = np.zeros((dimension_count, len(mean)))
    if vectors.var(axis=0).sum() > MIN_VARIANCE:
        # The SVD needs at least as many columns as components.
        svd = TruncatedSVD(dimension_count, random_state=0)
        svd.fit(np.pad(vectors - mean, [(0, 0), (0, max(dimension_count - len(mean), 0))]))
        # A component without variance is an arbitrary direction, which would add noise to new texts.
        has_variance = svd.explained_variance_ > MIN_VARIANCE
        components[has_variance] = (
            svd.components_[has_variance, : len(mean)] / svd.explained_variance_.mean() ** 0.5
        )
    return SlotEncoder(
        idf_by_term=idf_by_term,
        components=components.round(STORED_PRECISION).tolist(),
        means=(components @ mean).round(STORED_PRECISION).tolist(),
    )


def _compute_text_vectors(texts: NumericArray, idf_by_term: dict[str, float] | None) -> NumericArray:
    redacted_texts = list(map(redact_text, texts))  # no model may read a name or a gendered pronoun
    if idf_by_term is None:
        return _load_text_encoder().encode_texts(redacted_texts)
    vectorizer = TfidfVectorizer(ngram_range=NGRAM_RANGE, vocabulary=sorted(idf_by_term))
    vectorizer.idf_ = np.array([idf_by_term[term] for term in vectorizer.vocabulary])
    return np.asarray(vectorizer.transform(redacted_texts).toarray())
