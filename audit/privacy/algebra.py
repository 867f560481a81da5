"""Linear dependence among sets, from the Gram matrices of their indicators."""

from itertools import pairwise

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, find_run_bounds

# A smaller squared distance from a span, or a smaller coefficient, is a rounding error.
ZERO_THRESHOLD = 1e-4
# Relative to the diagonal. It exceeds the rounding error, so that a singular matrix can be factored.
_RIDGE = 1e-11


def find_independent_columns(gram: FloatArray, scale: FloatArray | None = None) -> BoolArray:
    """Return the mask of the columns that are not combinations of earlier ones, by Cholesky's method.

    `gram` may be a stack of matrices.
    If it is a difference, `scale` is the diagonal of the minuend, which determines the rounding error.
    """
    matrix, indices = gram.copy(), np.arange(gram.shape[-1])
    matrix[..., indices, indices] += _RIDGE * (1 + (gram[..., indices, indices] if scale is None else scale))
    return np.asarray(np.linalg.cholesky(matrix)[..., indices, indices] ** 2 > ZERO_THRESHOLD)


def find_null_space(gram: FloatArray, is_independent: BoolArray | None = None) -> FloatArray:
    """Return a basis, as columns. Each is 1 on one dependent column, and 0 on the other dependent ones."""
    if is_independent is None:
        is_independent = find_independent_columns(gram)
    basis = np.eye(len(gram))[:, ~is_independent]
    if basis.size:
        rows = gram[is_independent]
        basis[is_independent] = -np.linalg.solve(rows[:, is_independent], rows[:, ~is_independent])
    return basis


def compute_partial_inverses(grams: FloatArray, scales: FloatArray) -> FloatArray:
    """Invert each of a stack of `grams` on its independent columns, with zeros elsewhere."""
    is_independent = find_independent_columns(grams, scales)
    is_used = is_independent[:, None] & is_independent[:, :, None]
    return np.asarray(np.linalg.inv(np.where(is_used, grams, np.eye(grams.shape[-1]))) * is_used)


def find_last_pivots(vector_index: IntArray, columns: IntArray, values: FloatArray) -> list[int]:
    """Return the pivot columns of a Gaussian elimination from the last column to the first.

    The arguments are the entries of sparse vectors, sorted by `vector_index`.
    """
    vectors_by_pivot: dict[int, dict[int, float]] = {}
    for start, stop in pairwise(find_run_bounds(vector_index).tolist()):
        vector = dict(zip(columns[start:stop].tolist(), values[start:stop].tolist(), strict=True))
        while vector and (earlier := vectors_by_pivot.setdefault(pivot := max(vector), vector)) is not vector:
            factor = vector[pivot] / earlier[pivot]
            for column, value in earlier.items():
                if abs(difference := vector.pop(column, 0) - factor * value) > ZERO_THRESHOLD:
                    vector[column] = difference
    return list(vectors_by_pivot)
