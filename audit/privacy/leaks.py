"""Finds a linear combination of sets whose support is under MIN_GROUP_SIZE people.

A published count is a sum over a set of rows. If a combination of the sets' indicator vectors is zero
except on a few people, the same combination of the counts gives those people's outcomes. The search relies on
leverage, the diagonal of the projection onto the sets' span: over such a support it sums to at least 1.
"""

from dataclasses import dataclass

import numpy as np

from audit.arrays import FloatArray, IntArray, find_run_bounds
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.algebra import find_independent_columns, find_null_space
from audit.privacy.indicators import Indicators

MAX_LEAK_SIZE = MIN_GROUP_SIZE - 1
# The person index of a row that stands for MIN_GROUP_SIZE or more people, on which a leak must be zero.
MANY_CANDIDATES = -1
TOLERANCE = 1e-7


@dataclass(frozen=True)
class Leak:
    row_indices: IntArray  # the support
    set_indices: IntArray  # the sets with a non-zero coefficient


def compute_rank(indicators: Indicators) -> int:
    elimination = _Elimination(indicators, np.arange(len(indicators)))
    return len(elimination.solved_sets) + int(find_independent_columns(elimination.compute_gram()).sum())


def find_leak(indicators: Indicators, person_index: IntArray) -> Leak | None:
    """Return a leak of the sets in the columns of `indicators`, or None if there is none. It is exact.

    `person_index` has an entry for each row: the person whom it belongs to, or MANY_CANDIDATES.
    """
    row_indices = np.flatnonzero(person_index != MANY_CANDIDATES)
    if not len(row_indices):
        return None
    elimination = _Elimination(indicators, np.flatnonzero(person_index == MANY_CANDIDATES))
    null_space = elimination.expand_coefficients(find_null_space(elimination.compute_gram()))
    if not null_space.size:
        return None
    row_indices = row_indices[np.argsort(person_index[row_indices], kind="stable")]
    vectors = indicators.take_rows(row_indices).compute_combinations(null_space)
    is_independent = find_independent_columns(vectors.T @ vectors)
    basis, triangle = np.linalg.qr(vectors[:, is_independent])
    support = _SupportSearch(find_run_bounds(person_index[row_indices])).find_rows(basis, MAX_LEAK_SIZE)
    if support is None:
        return None
    direction = np.linalg.svd(basis[support], full_matrices=False).Vh[0]
    coefficients = null_space[:, is_independent] @ np.linalg.solve(triangle, direction)
    return Leak(
        row_indices[np.abs(basis @ direction) > TOLERANCE**0.5],
        np.flatnonzero(np.abs(coefficients) > TOLERANCE**0.5),
    )


class _Elimination:
    """Solves the equations "this row is zero" for one table's sets, which leaves few to dense algebra."""

    def __init__(self, indicators: Indicators, equation_rows: IntArray) -> None:
        self._set_count = indicators.set_count
        equations = indicators.take_rows(equation_rows)
        # The table with the most sets. Each of its sets is solved from one equation, its pivot.
        set_ids = max(
            equations.set_ids,
            key=lambda ids: np.count_nonzero(np.bincount(ids + 1)[1:]),
            default=np.full(len(equations), -1),
        )
        pivot_rows = np.full(self._set_count + 1, -1)
        pivot_rows[set_ids] = np.arange(len(equations))
        self.solved_sets = np.flatnonzero(pivot_rows[:-1] >= 0)
        self._free_sets = np.flatnonzero((pivot_rows[:-1] < 0) & (indicators.sum_by_set() > 0))
        self._equations = equations.take_sets(self._free_sets)
        self._pivots = self._equations.take_rows(pivot_rows[self.solved_sets])
        pivot_ids = np.where(set_ids < 0, -1, self._equations.set_ids[:, pivot_rows[set_ids]])
        self._subtrahends = Indicators(pivot_ids, len(self._free_sets))

    def compute_gram(self) -> FloatArray:
        """Return the Gram matrix of the free sets, after each equation's pivot is subtracted from it."""
        products = self._equations.compute_products(self._subtrahends)
        return self._equations.compute_gram() + self._subtrahends.compute_gram() - products - products.T

    def expand_coefficients(self, free_coefficients: FloatArray) -> FloatArray:
        """Return the coefficients of all sets, given those of the free sets. Each column is one solution."""
        coefficients = np.zeros((self._set_count, free_coefficients.shape[1]))
        coefficients[self._free_sets] = free_coefficients
        coefficients[self.solved_sets] = -self._pivots.compute_combinations(free_coefficients)
        return coefficients


class _SupportSearch:
    """A branch-and-bound search over people. `row_bounds` delimits each person's rows."""

    def __init__(self, row_bounds: IntArray) -> None:
        self._row_bounds = row_bounds
        self._row_counts = np.diff(row_bounds)

    def find_rows(self, basis: FloatArray, max_person_count: int) -> list[int] | None:
        """Return the rows of up to `max_person_count` people that support a vector of orthonormal `basis`."""
        min_leverage = 1 / max_person_count - TOLERANCE
        while True:
            leverages = self._compute_leverages(basis, min_leverage)
            person = int(leverages.argmax())
            if leverages[person] < min_leverage:
                return None
            rows = list(range(self._row_bounds[person], self._row_bounds[person + 1]))
            if leverages[person] > 1 - TOLERANCE:
                return rows
            _, singular_values, directions = np.linalg.svd(basis[rows], full_matrices=False)
            is_nonzero = singular_values > TOLERANCE
            singular_values, directions = singular_values[is_nonzero], directions[is_nonzero]
            projections = basis @ directions.T
            # Either the person is in the support: delete their rows, and orthonormalize the rest.
            remaining = basis + projections * ((1 - singular_values**2) ** -0.5 - 1) @ directions
            remaining[rows] = 0
            if other_rows := self.find_rows(remaining, max_person_count - 1):
                return rows + other_rows
            # Or the vector is zero on their rows.
            basis = basis - projections @ directions

    def _compute_leverages(self, basis: FloatArray, min_leverage: float) -> FloatArray:
        """Return each person's leverage. A value under `min_leverage` may be an upper bound."""
        leverages = np.add.reduceat(np.einsum("ij,ij->i", basis, basis), self._row_bounds[:-1])
        # With several rows, it is the largest eigenvalue of their block, which the trace only bounds.
        is_bound = (leverages >= min_leverage) & (self._row_counts > 1)
        for row_count in np.unique(self._row_counts[is_bound]):
            person_indices = np.flatnonzero(is_bound & (self._row_counts == row_count))
            blocks = basis[self._row_bounds[person_indices, None] + np.arange(row_count)]
            leverages[person_indices] = np.linalg.eigvalsh(blocks @ blocks.mT)[:, -1]
        return leverages
