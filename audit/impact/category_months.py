"""The stratification by job category and month. Each of the two alone dilutes a gap in one such stratum."""

import numpy as np

from audit.aggregation.counts import Aggregates, Strata, Stratification, StratumCounts
from audit.aggregation.rates import RATE_NAMES
from audit.arrays import IntArray, combine_indices, encode_integers, find_run_bounds


def build_category_month_strata(attribute: str, aggregates: Aggregates) -> list[Stratification]:
    """Return that stratification for `attribute`, or nothing if there is one category or one month.

    It is derived from the months' cells by job, so it has no candidate counts of its own. A stratum therefore
    has only the name of its category, and the larger of the category's and the month's design effects.
    """
    by_scope = {item.scope: item for item in aggregates.stratifications}
    if not {"job_categories", "months"} <= by_scope.keys():
        return []
    category_names, month_count = by_scope["job_categories"].names, len(by_scope["months"].names)
    categories, months = (by_scope[scope].by_attribute[attribute] for scope in ("job_categories", "months"))
    if categories.job_cells is None or months.job_cells is None or not len(months.job_cells.group_index):
        return []
    assert categories.job_index is not None and months.job_index is not None
    category_by_job = np.zeros(aggregates.dataset.jobs, np.int64)
    category_by_job[categories.job_index] = categories.job_cells.stratum_index
    stratum_keys, stratum_index = encode_integers(
        combine_indices(category_by_job[months.job_index], months.job_cells.stratum_index, month_count)
    )
    category_index, month_index = np.divmod(stratum_keys, month_count)

    order = np.argsort(stratum_index, kind="stable")
    job_cells = Strata(
        stratum_index[order], months.job_cells.group_index[order], months.job_cells.counts.take(order, axis=1)
    )
    group_count = int(job_cells.group_index.max()) + 1
    cells = _sum_job_cells(job_cells, group_count)
    category_cells = _find_cells(categories.cells, category_index[cells.stratum_index], cells, group_count)
    month_cells = _find_cells(months.cells, month_index[cells.stratum_index], cells, group_count)
    design_effects = {
        rate: np.maximum(
            categories.design_effects[rate][category_cells], months.design_effects[rate][month_cells]
        )
        for rate in RATE_NAMES
    }
    counts = StratumCounts(
        cells, categories.candidate_counts[category_cells], design_effects, job_cells, months.job_index[order]
    )
    names = [category_names[index] for index in category_index]
    return [Stratification("job_categories", names, {attribute: counts}, members=None)]


def _sum_job_cells(job_cells: Strata, group_count: int) -> Strata:
    keys = combine_indices(job_cells.stratum_index, job_cells.group_index, group_count)
    order = np.argsort(keys)
    starts = find_run_bounds(keys[order])[:-1]
    stratum_index, group_index = np.divmod(keys[order[starts]], group_count)
    counts = np.add.reduceat(job_cells.counts.take(order, axis=1), starts, axis=1, dtype=np.int64)
    return Strata(stratum_index, group_index, counts)


def _find_cells(margin: Strata, margin_index: IntArray, cells: Strata, group_count: int) -> IntArray:
    """Return, for each of `cells`, the index in `margin` of its group in the stratum `margin_index`."""
    margin_keys = combine_indices(margin.stratum_index, margin.group_index, group_count)
    return margin_keys.searchsorted(combine_indices(margin_index, cells.group_index, group_count))
