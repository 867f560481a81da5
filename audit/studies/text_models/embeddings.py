"""Features from frozen sentence embeddings, and their sampled Shapley values."""

import re
from collections.abc import Callable, Sequence
from itertools import batched

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from audit.arrays import FloatArray
from audit.scoring.embedding_cache import encode_with_cache
from audit.scoring.encoder import TextEncoder
from audit.stats.hashing import derive_keys
from audit.studies.text_models.features import Attributions, Vocabulary
from audit.studies.text_models.reading import Applications

COMPONENT_COUNT = 64
PERMUTATION_COUNT = 32
SAMPLE_SIZE = 100
# Adjacent sentences are joined beyond this number, because each subset of segments must be encoded.
MAX_SEGMENT_COUNT = 10


class EmbeddingFeatures:
    """The columns are [r, j, r·j, cosine], where r and j are principal components of the résumé and job."""

    def __init__(self, rows: Applications, vocabulary: Vocabulary, encoder: TextEncoder, seed: int) -> None:
        self._rows, self._vocabulary, self._encoder, self._seed = rows, vocabulary, encoder, seed
        resumes, self._jobs = (encode_with_cache(encoder, texts) for texts in (rows.resumes, rows.job_texts))
        self._pca = PCA(min(COMPONENT_COUNT, *resumes.shape), svd_solver="covariance_eigh").fit(resumes)
        self._scale = np.sqrt(self._pca.explained_variance_.sum())  # gives r unit length, as in TF-IDF
        self.matrix = self._build_matrix(resumes[rows.resume_index], self._jobs[rows.job_index])

    def compute_term_contributions(self, coefficients: FloatArray) -> Attributions:
        """Sample as many women as men, and divide each segment's Shapley value equally among its terms."""
        rows = self._rows
        order = np.argsort(derive_keys(rows.candidate_keys, self._seed, "text shap"), stable=True)
        sample = np.r_[*(order[mask[order]][: SAMPLE_SIZE // 2] for mask in (rows.is_woman, rows.is_man))]
        segments, values = [], []
        for index in sample:
            segments.append(split_segments(rows.resumes[rows.resume_index[index]]))

            def compute_log_odds(texts: list[str], job_index: int = rows.job_index[index]) -> FloatArray:
                jobs = self._jobs[[job_index] * len(texts)]
                return np.asarray(self._build_matrix(self._encoder.encode_texts(texts), jobs) @ coefficients)

            values.append(estimate_shapley_values(segments[-1], compute_log_odds, self._seed))
        # Every segment of a typical résumé differs from the empty text, which says nothing about its terms.
        mean_value, term_values = np.concatenate(values).mean(), []
        for texts, segment_values in zip(segments, values, strict=True):
            counts = self._vocabulary.count_terms(texts)
            term_values.append((segment_values - mean_value) / np.maximum(counts.sum(axis=1), 1) @ counts)
        return Attributions(sparse.csr_array(np.array(term_values)), sample)

    def _build_matrix(self, resumes: FloatArray, jobs: FloatArray) -> FloatArray:
        r, j = (self._pca.transform(vectors) / self._scale for vectors in (resumes, jobs))
        return np.column_stack([r, j, r * j, np.vecdot(resumes, jobs)])


def split_segments(text: str) -> list[str]:
    sentences = re.split(r"(?<=[.!?])\s+|\s*\n\s*", text.strip())
    size = -(-len(sentences) // MAX_SEGMENT_COUNT)
    return [" ".join(batch) for batch in batched(sentences, size, strict=False)]


def estimate_shapley_values(
    segments: Sequence[str], score_texts: Callable[[list[str]], FloatArray], seed: int
) -> FloatArray:
    """Average each segment's marginal score over permutations. A subset keeps its order in the text."""
    count = len(segments)
    ranks = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (PERMUTATION_COUNT, 1)), axis=1)
    texts = [
        " ".join(segment for segment, rank in zip(segments, row, strict=True) if rank < size)
        for row in ranks
        for size in range(count + 1)
    ]
    gains = np.diff(score_texts(texts).reshape(PERMUTATION_COUNT, count + 1))
    return np.asarray(np.take_along_axis(gains, ranks, axis=1).mean(axis=0))
