"""Regresses sets on the cells of jobs and job categories, to find the combinations that equal some cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, find_run_bounds
from audit.privacy.algebra import compute_partial_inverses, find_independent_columns, find_null_space
from audit.privacy.indicators import Indicators
from audit.privacy.stratum_rows import StratumRows


class CellBlocks:
    """Some cells of one scope. Strata are disjoint, so the Gram matrix has one diagonal block for each.

    A matrix in block form has a row for each cell, and a column for each position in that cell's block.
    """

    def __init__(self, cells: Indicators, cell_ids: IntArray, slot_count: int) -> None:
        """`cells` has a column for every cell id. `cell_ids` are the ones to use, sorted by stratum."""
        self.cell_ids, self.strata = cell_ids, cell_ids // slot_count
        self.bounds = find_run_bounds(self.strata)
        sizes = np.diff(self.bounds)
        self.positions = np.arange(len(cell_ids)) - np.repeat(self.bounds[:-1], sizes)
        self.cells = cells.take_sets(cell_ids)
        self.by_position = Indicators(
            np.r_[self.positions, -1][self.cells.set_ids], int(sizes.max(initial=0))
        )
        self.gram = self.cells.compute_products(self.by_position)  # in block form
        self._row_counts = self.gram[np.arange(len(cell_ids)), self.positions]

    def find_independent_cells(self) -> BoolArray:
        """Return the mask of the cells that are not combinations of earlier ones."""
        is_independent = np.empty(len(self.cell_ids), bool)
        for blocks in self._iter_blocks():
            is_independent[blocks] = find_independent_columns(self.gram[blocks, : blocks.shape[1]])
        return is_independent

    def solve_blocks(self, gram: FloatArray, products: FloatArray) -> FloatArray:
        """Solve the normal equations. `gram` is in block form, and a dependent cell has coefficients of 0."""
        coefficients = np.empty_like(products)
        for blocks in self._iter_blocks():
            inverses = compute_partial_inverses(gram[blocks, : blocks.shape[1]], self._row_counts[blocks])
            coefficients[blocks] = inverses @ products[blocks]
        return coefficients

    def _iter_blocks(self) -> Iterator[IntArray]:
        """Yield, for each block size, the indices of the cells by [block, position]."""
        sizes = np.diff(self.bounds)
        for size in np.flatnonzero(np.bincount(sizes)):
            yield self.bounds[:-1][sizes == size, None] + np.arange(size)


@dataclass
class CellRegression:
    """The least-squares fit of each target set. Where `gram` is zero, the cells equal the targets."""

    cell_ids: IntArray
    coefficients: FloatArray  # by [cell, target]
    gram: FloatArray  # of the residuals
    scale: FloatArray  # the targets' row counts, for `find_independent_columns`


def find_published_blocks(
    rows: StratumRows, row_index: IntArray, scope: int, is_published: BoolArray
) -> CellBlocks:
    """Return the published cells that contain some of the rows. There are none beyond the categories."""
    if scope >= rows.month_scope:
        return CellBlocks(Indicators.from_row_count(len(row_index)), np.empty(0, np.intp), rows.slot_count)
    cells = rows.build_row_cells(row_index, scope)
    cell_ids = np.flatnonzero((cells.sum_by_set() > 0) & is_published.ravel())
    return CellBlocks(cells, cell_ids, rows.slot_count)


def fit_cell_regression(
    jobs: CellBlocks, categories: CellBlocks, job_categories: IntArray, targets: Indicators
) -> CellRegression:
    """Regress out the cells of `jobs`, then the residuals of `categories`. All have the same rows."""
    # The first columns of both products are those of the row's own category, in block form.
    width, columns = categories.by_position.set_count, categories.by_position.append_sets(targets)
    job_products, category_products = (item.cells.compute_products(columns) for item in (jobs, categories))
    job_coefficients = jobs.solve_blocks(jobs.gram, job_products)

    owners = job_categories[jobs.strata]
    order = np.argsort(owners, kind="stable")
    starts, stops = (owners[order].searchsorted(categories.strata, side) for side in ("left", "right"))
    # For each category: its cells, and those of its jobs.
    blocks = [
        (slice(start, stop), order[starts[start] : stops[start]])
        for start, stop in pairwise(categories.bounds.tolist())
    ]
    for cells, job_cells in blocks:
        size = cells.stop - cells.start
        category_products[cells] -= job_products[job_cells, :size].T @ job_coefficients[job_cells]
    category_coefficients = categories.solve_blocks(category_products, category_products[:, width:])

    gram = targets.compute_gram()
    scale = gram.diagonal().copy()
    gram -= job_products[:, width:].T @ job_coefficients[:, width:]
    gram -= category_products[:, width:].T @ category_coefficients
    for cells, job_cells in blocks:
        size = cells.stop - cells.start
        job_coefficients[job_cells, width:] -= (
            job_coefficients[job_cells, :size] @ category_coefficients[cells]
        )
    return CellRegression(
        np.r_[jobs.cell_ids, categories.cell_ids],
        np.vstack([job_coefficients[:, width:], category_coefficients]),
        gram,
        scale,
    )


def fit_wide_sets(
    rows: StratumRows, row_index: IntArray, is_published: BoolArray, month_ids: IntArray
) -> CellRegression:
    """Regress the columns of `build_wide_sets` on the published cells of jobs and categories."""
    jobs, categories = (find_published_blocks(rows, row_index, scope, is_published) for scope in range(2))
    targets = rows.build_wide_sets(rows.class_index[row_index], rows.strata[-1][row_index], month_ids)
    return fit_cell_regression(jobs, categories, rows.job_categories, targets)


class WideFold:
    """The combinations of wide sets that equal published cells on the rows of one fold.

    Withholding a cell can only remove combinations, so only its category is regressed again.
    """

    def __init__(
        self, rows: StratumRows, row_index: IntArray, is_published: BoolArray, month_ids: IntArray
    ) -> None:
        self._rows, self._row_index, self._month_ids = rows, row_index, month_ids
        self._fit = fit = fit_wide_sets(rows, row_index, is_published, month_ids)
        self._is_independent = find_independent_columns(fit.gram, fit.scale)
        self._null_space = find_null_space(fit.gram, self._is_independent)
        # To save memory, only the coefficients of the null space are stored.
        fit.coefficients = fit.coefficients @ self._null_space

    def remove_cells(self, cell_ids: IntArray, is_published: BoolArray) -> None:
        """Update the fit after `cell_ids` were withheld. `is_published` must already omit them."""
        rows, fit = self._rows, self._fit
        is_removed = np.isin(fit.cell_ids, cell_ids)
        if not is_removed.any():
            return
        owners = np.r_[rows.job_categories, rows.stratum_counts[0] : rows.offsets[-1]]
        changed_owners = owners[fit.cell_ids[is_removed] // rows.slot_count]
        row_index = self._row_index[np.isin(owners[rows.strata[0][self._row_index]], changed_owners)]
        is_needed = np.ones(len(fit.gram), bool)
        is_needed[: len(self._month_ids)] = is_published.flat[self._month_ids]
        month_ids = self._month_ids[is_needed[: len(self._month_ids)]]
        update = fit_wide_sets(rows, row_index, is_published, month_ids)
        fit.coefficients[is_removed] = 0
        cell_index = fit.cell_ids.searchsorted(update.cell_ids)
        fit.coefficients[cell_index] = update.coefficients @ self._null_space[is_needed]
        # The null space of a sum of Gram matrices is the intersection of their null spaces.
        fit.gram[np.ix_(is_needed, is_needed)] += update.gram
        fit.scale[is_needed] += update.scale

    def find_combinations(self, columns: IntArray) -> tuple[IntArray, FloatArray]:
        """Return a basis of the combinations of cells and the wide sets `columns` that are zero on the fold.

        The result is some cell ids, and their coefficients by [combination, cell].
        """
        fit, gram = self._fit, self._fit.gram[np.ix_(columns, columns)]
        null_space = find_null_space(gram, find_independent_columns(gram, fit.scale[columns]))
        vectors = np.zeros((len(fit.gram), null_space.shape[1]))
        vectors[columns] = null_space
        cell_coefficients = -fit.coefficients @ vectors[~self._is_independent]
        coefficients = np.vstack([cell_coefficients, vectors[: len(self._month_ids)]])
        return np.r_[fit.cell_ids, self._month_ids], coefficients.T
