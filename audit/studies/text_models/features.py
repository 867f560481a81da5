"""The two feature sets. Each also attributes a linear model's log-odds to the terms of the vocabulary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from audit.arrays import FloatArray, IntArray
from audit.errors import AuditError
from audit.studies.text_models.reading import Applications

MAX_TERM_COUNT = 20_000
MIN_CANDIDATES_PER_TERM = 20
MAX_CATEGORY_COUNT = 10
# Scaling the interactions down penalizes them more, so that a category departs little from the others.
INTERACTION_SCALE = 0.3
_TOKEN = re.compile(r"(\w+(?:[.'’]\w+)*[+#]*)|[\n.,;:!?|•()]")


def extract_terms(text: str) -> list[str]:
    """Return the lowercase words of `text`, and the pairs of words that no punctuation divides."""
    words = _TOKEN.findall(text.lower())
    return [*filter(None, words), *(f"{a} {b}" for a, b in pairwise(words) if a and b)]


@dataclass(frozen=True)
class Attributions:
    """A term's SHAP value in a row is its entry in `values` minus the mean of its column."""

    values: sparse.csr_array  # shape (len(row_index), terms)
    row_index: IntArray


class Features(Protocol):
    matrix: sparse.csr_array | FloatArray  # one row for each application

    def compute_term_contributions(self, coefficients: FloatArray) -> Attributions: ...


class Vocabulary:
    """The most common terms among those that MIN_CANDIDATES_PER_TERM people use. It depends on no label."""

    def __init__(self, rows: Applications) -> None:
        vectorizer = CountVectorizer(analyzer=extract_terms, min_df=MIN_CANDIDATES_PER_TERM, dtype=np.float32)
        error = AuditError(
            f"resume_text has no word that {MIN_CANDIDATES_PER_TERM} candidates use in different résumés, "
            "apart from names and contact details. Expected the text itself, not a file name or a link."
        )
        try:
            counts = sparse.csr_array(vectorizer.fit_transform(rows.resumes))
        except ValueError:
            raise error from None
        # `min_df` counts texts, and one person can have a different résumé for each job.
        ownership = sparse.csr_array(
            (np.ones(len(rows.job_index), np.float32), (rows.person_index, rows.resume_index))
        )
        person_counts = np.bincount((ownership @ counts).indices)
        ranking = np.argsort(-person_counts, stable=True)[:MAX_TERM_COUNT]
        if not len(retained := ranking[person_counts[ranking] >= MIN_CANDIDATES_PER_TERM]):
            raise error
        self.terms: list[str] = vectorizer.get_feature_names_out()[retained].tolist()
        self.resume_counts = counts[:, retained]
        self._vectorizer = CountVectorizer(analyzer=extract_terms, vocabulary=self.terms)

    def count_terms(self, texts: Sequence[str]) -> sparse.csr_array:
        return sparse.csr_array(self._vectorizer.transform(texts))


class TfidfFeatures:
    """The columns are the terms, the terms again for each large job category, and the résumé-job cosine."""

    def __init__(self, rows: Applications, vocabulary: Vocabulary) -> None:
        # Scaling each résumé to unit length would hide how much it lists, which both stages reward.
        transformer = TfidfTransformer(sublinear_tf=True, norm=None)
        resumes = sparse.csr_array(transformer.fit_transform(vocabulary.resume_counts.astype(float)))
        resumes = resumes[rows.resume_index] / np.sqrt(resumes.power(2).sum() / resumes.shape[0])
        jobs = normalize(transformer.transform(vocabulary.count_terms(rows.job_texts)))
        job_bounds = pairwise(np.searchsorted(rows.job_index, np.arange(len(rows.job_texts) + 1)))
        unit_resumes = normalize(resumes)
        cosine = sparse.vstack([unit_resumes[a:b] @ jobs[[job]].T for job, (a, b) in enumerate(job_bounds)])
        categories = [name or "" for name in rows.source.aggregates.jobs.category]
        category_index = np.unique(categories, return_inverse=True)[1][rows.job_index]
        largest = np.argsort(-np.bincount(category_index), stable=True)[:MAX_CATEGORY_COUNT]
        interactions = [
            sparse.diags_array(INTERACTION_SCALE * (category_index == index), format="csr") @ resumes
            for index in (largest if len(largest) > 1 else ())
        ]
        self.matrix = sparse.hstack([resumes, *interactions, cosine.tocsr()], format="csr")
        self._term_count = len(vocabulary.terms)

    def compute_term_contributions(self, coefficients: FloatArray) -> Attributions:
        """Exact: a term has w·x, summed over its columns. The cosine belongs to no term."""
        columns = np.arange(len(coefficients) - 1)
        weights = sparse.csr_array(
            (coefficients[columns], (columns, columns % self._term_count)),
            (len(coefficients), self._term_count),
        )
        return Attributions(self.matrix @ weights, np.arange(self.matrix.shape[0]))
