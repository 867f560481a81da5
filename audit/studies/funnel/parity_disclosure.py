"""Disclosure control for the counts of each job's parity simulation."""

from collections.abc import Callable

import numpy as np

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.aggregation.rates import get_stratum_rate
from audit.demographics.groups import FEMALE, MALE
from audit.demographics.tables import Demographics
from audit.privacy.registry import NO_SET, CellRequest, SetRegistry
from audit.privacy.row_sets import RowSetRegistry


def register_simulated_jobs(
    job_indices: list[int],
    aggregates: Aggregates,
    row_data: RowLevelData,
    demographics: Demographics,
    screening_index: int | None,
    registry: SetRegistry,
    offer_sets: RowSetRegistry,
) -> Callable[[int], bool]:
    """Return a test of whether a job's simulation can be published, valid after `build_stratum_tables`."""
    if not job_indices:
        return lambda _: False
    assignment, dataset = demographics.attributes["gender"], aggregates.dataset
    group_indices = [assignment.groups.index(group) for group in (FEMALE, MALE)]

    # A simulation gives the number of real offers to the job's scored women and men.
    is_in_pool = np.isin(assignment.group_index, group_indices)[row_data.candidate_index]
    is_in_pool &= ~np.isnan(row_data.score) & np.isin(row_data.job_index, job_indices)
    is_registered = offer_sets.register_sets(np.where(is_in_pool, row_data.job_index, NO_SET))
    is_pool_safe = np.bincount(row_data.job_index[is_registered], minlength=dataset.jobs) > 0
    if dataset.jobs < 2:
        return lambda job_index: bool(is_pool_safe[job_index])

    # Its shortlist is the highest scores, so its counts of women and men can equal those of any rate.
    is_requested = np.zeros((dataset.jobs, len(assignment.groups)), bool)
    is_requested[:, group_indices] = is_pool_safe[:, None]
    # If its length is taken from the audit's shortlist, the job's total is known too.
    is_length_known = screening_index is None or np.array_equal(
        row_data.auxiliary_columns["stage"] >= screening_index, row_data.is_shortlisted
    )
    rate = "shortlist" if is_length_known else get_stratum_rate(dataset)
    request = CellRequest("jobs", is_requested, rate, can_equal_other_rates=True)
    registry.cell_requests["gender"] = request
    return lambda job_index: bool(request.is_published[job_index, group_indices].all())
