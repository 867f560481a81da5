import numpy as np

from audit.privacy.indicators import Indicators
from audit.privacy.job_screening import select_safe_sets
from audit.privacy.leaks import find_leak
from tests.privacy.disclosure import find_determined_candidates


def test_search_agrees_with_exhaustive_search():
    outcomes = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        person_index = np.repeat(np.arange(16), rng.integers(1, 2 + seed % 3, 16))
        matrix = rng.random((len(person_index), rng.integers(4, 10))) < 0.5
        leak = find_leak(
            Indicators(np.where(matrix, np.arange(matrix.shape[1]), -1).T, matrix.shape[1]), person_index
        )
        outcomes.append(leak is None)
        assert (leak is None) == (find_determined_candidates(matrix.T, person_index) is None)
        if leak:
            assert len(set(person_index[leak.row_indices])) < 5
            sets = matrix[:, leak.set_indices]
            assert np.linalg.matrix_rank(np.delete(sets, leak.row_indices, 0)) < np.linalg.matrix_rank(sets)
    assert 20 < sum(outcomes) < 100


def test_screened_sets_have_no_leak():
    rng = np.random.default_rng(0)
    indicators, person_counts = rng.random((40, 8, 10)) < 0.5, rng.integers(0, 7, (40, 10))
    is_safe = select_safe_sets(indicators, person_counts, np.zeros((40, 10), bool))
    assert 0.2 < is_safe.mean() < 0.9
    for sets, counts, is_accepted in zip(indicators, person_counts, is_safe, strict=True):
        assert (
            find_determined_candidates(np.repeat(sets[is_accepted], counts, axis=1), range(counts.sum()))
            is None
        )
