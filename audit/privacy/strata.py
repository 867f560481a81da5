"""Chooses the cells of jobs, job categories and months that can be published. docs/privacy.md has the proof.

There are three levels: each job, each category, and the wide sets, which are the registered sets and the
cells of months. Cells are withheld until, in each fold, no combination of a level's sets equals a combination
of lower cells, unless it does so on all rows. A cell is closed if it is a sum of published lower cells.
"""

from collections.abc import Sequence

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray, find_run_bounds
from audit.privacy.algebra import ZERO_THRESHOLD, find_independent_columns, find_last_pivots
from audit.privacy.folds import assign_category_folds, assign_wide_folds
from audit.privacy.job_screening import select_safe_job_cells
from audit.privacy.regression import (
    CellBlocks,
    WideFold,
    find_published_blocks,
    fit_cell_regression,
    fit_wide_sets,
)
from audit.privacy.stratum_rows import WHOLE_STRATUM, StratumRows
from audit.stats.contingency import PairCounts

# The cost is cubic in the cells of one stratum, and in those of all months. Further cells are withheld.
MAX_STRATUM_CELLS = 150
MAX_MONTH_CELLS = 1000

# The non-zero coefficients of some combinations: the combination's index (ascending), the cell id, the value.
type _Combinations = tuple[IntArray, IntArray, FloatArray]


def select_cells(rows: StratumRows, priorities: IntArray) -> BoolArray:
    """Return the mask of the cells to publish beside the registered sets.

    `priorities` and the mask are by [stratum id, slot]. A priority of 0 means no cell, and a higher one is
    withheld later.
    """
    if rows.slot_count > MAX_STRATUM_CELLS:
        excess_slots = np.argsort(-priorities, axis=1, kind="stable")[:, MAX_STRATUM_CELLS:]
        priorities = priorities.copy()
        np.put_along_axis(priorities, excess_slots, 0, axis=1)
    return _CellSelector(rows, priorities).select_cells()


def find_dependent_set(rows: StratumRows, is_published: BoolArray, first_set_index: int) -> int | None:
    """Return a registered set that could cause a leak together with the published cells, or None.

    The sets before `first_set_index` must be safe. A later one is safe if it is a combination of earlier wide
    sets, or if it is independent of those and of the lower cells in every fold.
    """
    month_ids = _list_month_cells(rows, is_published)
    wide_sets = rows.build_wide_sets(*rows.list_month_classes(), month_ids)
    is_checked = find_independent_columns(wide_sets.compute_gram())
    is_checked[: len(month_ids) + first_set_index] = False
    for row_index in assign_wide_folds(rows, rows.sample_rows(), is_published):
        fit = fit_wide_sets(rows, row_index, is_published, month_ids)
        if (is_dependent := is_checked & ~find_independent_columns(fit.gram, fit.scale)).any():
            return int(is_dependent.argmax()) - len(month_ids)
    return None


def _list_month_cells(rows: StratumRows, is_published: BoolArray) -> IntArray:
    first_id = rows.offsets[rows.month_scope]
    return np.asarray(np.flatnonzero(is_published[first_id:]) + first_id * rows.slot_count)


def _reduce_by_stratum(function: np.ufunc, stratum_jobs: PairCounts, values: NumericArray) -> NumericArray:
    """Reduce `values`, which is by job, over the jobs of each stratum."""
    return function.reduceat(values[stratum_jobs.second], find_run_bounds(stratum_jobs.first)[:-1])


class _CellSelector:
    def __init__(self, rows: StratumRows, priorities: IntArray) -> None:
        self._rows, self._priorities = rows, priorities
        self._job_count, self._slot_count = rows.job_cell_sizes.shape
        self._is_published = priorities > 0
        self._is_published[: self._job_count] = select_safe_job_cells(rows, priorities[: self._job_count])
        self._stratum_ranks = self._rank_strata()
        self._unit_counts = np.zeros(
            priorities.size, np.int64
        )  # by cell id, in the folds of the current check

    def _rank_strata(self) -> IntArray:
        """Return each stratum's rank. The highest lose cells first: months, then small categories and jobs.

        A withheld cell can often be derived from others of its job or category. In this order those are
        withheld next, rather than one cell of every job.
        """
        rows = self._rows
        sizes = rows.job_cell_sizes[:, WHOLE_STRATUM]
        sizes = np.concatenate(
            [sizes, *(_reduce_by_stratum(np.add, item, sizes) for item in rows.stratum_jobs)]
        )
        strata = np.arange(len(sizes))
        owners = np.r_[rows.job_categories, strata[self._job_count :]]
        is_wide = strata >= rows.offsets[rows.month_scope]
        return np.argsort(np.lexsort((-sizes, strata < self._job_count, owners, -sizes[owners], is_wide)))

    def select_cells(self) -> BoolArray:
        # A subset of safe cells is safe, so the wide sets cannot invalidate the check of the categories.
        if self._rows.has_categories:
            self._check_categories()
        self._check_wide_sets()
        return self._is_published

    def _check_categories(self) -> None:
        """Check all categories at once. After the first pass, only those that lost a cell are checked."""
        rows = self._rows
        row_index = self._sample_rows([(rows.stratum_jobs[0], self._find_open_cells())])
        folds = assign_category_folds(rows, row_index, self._is_published)
        self._count_units(folds, 2)
        owners = np.r_[rows.job_categories, self._job_count : rows.offsets[2]]
        pending_strata = owners[self._job_count :]
        while len(basis := self._find_category_basis(pending_strata)):
            is_pending = np.isin(rows.job_categories, basis // self._slot_count)
            pending_folds = (row_index[is_pending[rows.strata[0][row_index]]] for row_index in folds)
            combinations = [self._find_category_combinations(item, basis) for item in pending_folds]
            pending_strata = np.unique(owners[self._suppress_pivots(combinations) // self._slot_count])

    def _find_category_basis(self, strata: IntArray) -> IntArray:
        """Return the open cells of the categories `strata`, except combinations of closed or earlier ones."""
        rows, category_jobs = self._rows, self._rows.stratum_jobs[0]
        stratum_index, slots = self._is_published[strata].nonzero()
        cell_ids = strata[stratum_index] * self._slot_count + slots
        cell_ids = cell_ids[self._order_cells(cell_ids)]
        is_open = _reduce_by_stratum(np.logical_or, category_jobs, self._find_open_cells())
        is_open = is_open.flat[cell_ids - rows.job_cell_sizes.size]
        order = np.lexsort((is_open, cell_ids // self._slot_count))
        categories, profiles = _reduce_by_stratum(np.add, category_jobs, rows.job_profile_sizes).nonzero()
        cells = rows.build_cells(rows.profile_slots.take_rows(profiles), self._job_count + categories)
        blocks = CellBlocks(cells, cell_ids[order], self._slot_count)
        return np.compress(is_open[order] & blocks.find_independent_cells(), blocks.cell_ids)

    def _find_category_combinations(self, row_index: IntArray, basis: IntArray) -> _Combinations:
        """Return the combinations of jobs' cells and `basis` that are zero on the rows."""
        rows = self._rows
        jobs = find_published_blocks(rows, row_index, 0, self._is_published)
        categories = CellBlocks(rows.build_row_cells(row_index, 1), basis, self._slot_count)
        # A cell's fit on all cells is itself, unless it depends on the jobs' cells and the earlier ones.
        fit = fit_cell_regression(jobs, categories, rows.job_categories, categories.by_position)
        fit.coefficients[len(jobs.cell_ids) + np.arange(len(basis)), categories.positions] -= 1
        cell_index, positions = (np.abs(fit.coefficients) > ZERO_THRESHOLD).nonzero()
        owners = np.r_[rows.job_categories[jobs.strata], categories.strata]
        keys = owners[cell_index] * self._slot_count + positions
        order = np.argsort(keys, kind="stable")
        cell_index, positions = cell_index[order], positions[order]
        return keys[order], fit.cell_ids[cell_index], fit.coefficients[cell_index, positions]

    def _check_wide_sets(self) -> None:
        rows = self._rows
        wide_jobs = rows.stratum_jobs[rows.month_scope - 1 :]
        row_index = self._sample_rows([(item, self._find_open_wide_cells(item)) for item in wide_jobs])
        fold_rows = assign_wide_folds(rows, row_index, self._is_published)
        self._count_units(fold_rows, len(rows.strata))
        month_ids = _list_month_cells(rows, self._is_published)
        month_ids, excess_ids = np.split(month_ids[self._order_cells(month_ids)], [MAX_MONTH_CELLS])
        self._is_published.flat[excess_ids] = False
        gram = self._compute_wide_gram(month_ids)
        folds = [WideFold(rows, row_index, self._is_published, month_ids) for row_index in fold_rows]
        # Withholding a cell can change the basis, so the last pass must withhold none.
        while True:
            basis, combinations = self._find_wide_basis(gram, month_ids), []
            for cell_ids, coefficients in (fold.find_combinations(basis) for fold in folds):
                is_used = np.abs(coefficients) > ZERO_THRESHOLD
                assert is_used.any(axis=1).all(), "The basis's registered sets are independent in every fold."
                combination_index, cell_index = is_used.nonzero()
                combinations.append((combination_index, cell_ids[cell_index], coefficients[is_used]))
            if not len(withheld_ids := self._suppress_pivots(combinations)):
                return
            for fold in folds:
                fold.remove_cells(withheld_ids, self._is_published)

    def _compute_wide_gram(self, month_ids: IntArray) -> FloatArray:
        """Return the Gram matrix of the wide sets, the cells of the whole input, and the rare directions."""
        rows = self._rows
        class_index, month_index = rows.list_month_classes()
        sets = rows.build_wide_sets(class_index, month_index, month_ids)
        sets = sets.append_sets(rows.class_slots.take_rows(class_index))
        is_rare = rows.is_rare[class_index]
        directions = rows.rare_directions[class_index[is_rare]]
        products = directions.T @ sets.take_rows(is_rare).to_mask()
        return np.block([[sets.compute_gram(), products.T], [products, directions.T @ directions]])

    def _find_wide_basis(self, gram: FloatArray, month_ids: IntArray) -> IntArray:
        """Return the columns of the wide sets that must have a coefficient of 0 in a leak.

        Every other one is a combination of these, the closed cells and the rare directions.
        """
        rows, month_count = self._rows, len(month_ids)
        is_closed = ~np.vstack(
            [
                _reduce_by_stratum(np.logical_or, item, self._find_open_wide_cells(item))
                for item in rows.stratum_jobs[rows.month_scope - 1 :]
            ]
        )
        is_published = self._is_published.flat[month_ids]
        is_month_closed = is_closed.flat[month_ids - rows.offsets[rows.month_scope] * self._slot_count]
        wide_count = month_count + rows.registry_sets.set_count
        exempt_columns = np.r_[
            wide_count + self._slot_count : len(gram),
            np.flatnonzero(is_published & is_month_closed),
            wide_count + np.flatnonzero(is_closed[-1]),
        ]
        columns = np.r_[exempt_columns, month_count:wide_count, np.flatnonzero(is_published)]
        is_independent = find_independent_columns(gram[np.ix_(columns, columns)])
        is_independent[: len(exempt_columns)] = False
        return np.asarray(columns[is_independent])

    def _find_open_cells(self) -> BoolArray:
        """Return the mask, by job and slot, of the cells that have rows and are not published."""
        return np.asarray((self._rows.job_cell_sizes > 0) & ~self._is_published[: self._job_count])

    def _find_open_wide_cells(self, stratum_jobs: PairCounts) -> BoolArray:
        """Return, by job and slot, whether no published cell within a stratum of `stratum_jobs` covers it."""
        strata, jobs = stratum_jobs.first, stratum_jobs.second
        is_open = self._rows.job_cell_sizes > 0
        for owners in (np.arange(self._job_count), self._rows.job_categories):
            any_strata = np.zeros(len(self._is_published), strata.dtype)
            job_owners: IntArray = owners[jobs]
            any_strata[job_owners] = strata
            is_split = np.zeros(len(self._is_published), bool)
            is_other_stratum: BoolArray = any_strata.take(job_owners) != strata
            is_split[job_owners[is_other_stratum]] = True
            is_open &= ~self._is_published.take(owners, axis=0) | is_split[owners, None]
        return np.asarray(is_open)

    def _sample_rows(self, open_cells: Sequence[tuple[PairCounts, BoolArray]]) -> IntArray:
        """Return the rows, except rare ones, of a sample that has the jobs with the largest open cells.

        `open_cells` pairs an element of `stratum_jobs` with the mask of its open cells.
        """
        rows, is_sampled = self._rows, np.zeros(self._job_count, bool)
        for stratum_jobs, is_open in open_cells:
            pairs, slots = is_open.take(stratum_jobs.second, axis=0).nonzero()
            keys, jobs = stratum_jobs.first[pairs] * self._slot_count + slots, stratum_jobs.second[pairs]
            is_sampled |= rows.select_jobs(keys, jobs, rows.job_cell_sizes[jobs, slots])
        row_index = rows.sample_rows(is_sampled)
        return row_index[~rows.is_rare[rows.class_index[row_index]]]

    def _count_units(self, folds: Sequence[IntArray], scope_count: int) -> None:
        self._unit_counts[:] = 0
        for scope in range(scope_count):
            self._unit_counts += self._rows.build_row_cells(np.concatenate(folds), scope).sum_by_set()

    def _order_cells(self, cell_ids: IntArray) -> IntArray:
        """Return the indices that sort `cell_ids` from the last to withhold to the first."""
        strata, slots = np.divmod(cell_ids, self._slot_count)
        order: IntArray = np.lexsort(
            (
                -self._unit_counts[cell_ids],
                self._stratum_ranks[strata],
                self._rows.table_by_slot[slots],
                -self._priorities[strata, slots],
                ~self._is_published[strata, slots],
            )
        )
        return order

    def _suppress_pivots(self, combinations_by_fold: Sequence[_Combinations]) -> IntArray:
        """Withhold the last cell of each combination, and return the ids of those cells."""
        withheld_ids: list[int] = []
        for combination_index, entry_ids, values in combinations_by_fold:
            cell_ids, cell_index = np.unique(entry_ids, return_inverse=True)
            order = self._order_cells(cell_ids)
            pivots = find_last_pivots(combination_index, np.argsort(order)[cell_index], values)
            withheld_ids += cell_ids[order[pivots]].tolist()
            self._is_published.flat[withheld_ids] = False
        return np.array(withheld_ids, np.intp)
