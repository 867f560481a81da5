"""The rows of the stratum tables, by stratum and by class of the registry.

A cell is a stratum and a slot. A slot is one group of an attribute or of a study's table, or WHOLE_STRATUM.
A job is a stratum of the first scope, in which no person has two rows: with only one job in the data, that
scope is the months. Job categories, if there are any, are the second scope.

A stratum's id numbers the strata of all scopes consecutively, and the last id is the whole input. A cell's id
is its flat index in a table by stratum id and slot.
"""

from functools import reduce

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.arrays import BoolArray, FloatArray, IntArray, find_run_bounds, sum_weights_by_index, take_weights
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.demographics.tables import Demographics
from audit.privacy.algebra import ZERO_THRESHOLD, find_null_space
from audit.privacy.indicators import Indicators
from audit.privacy.registry import SetRegistry, SetSystem
from audit.stats.contingency import PairCounts, count_pairs, encode_tuples, take_chunks

WHOLE_STRATUM = 0
# The most jobs that the sample takes for one class, or for one cell of a wider stratum.
JOBS_PER_KEY = 8
# The sample also takes the first jobs, up to this many rows, so that a small input is used whole.
MIN_SAMPLE_ROWS = 5000


class StratumRows:
    """A row of weighted input is one part of the `Population`. Other rows are one person each."""

    def __init__(
        self, aggregates: Aggregates, demographics: Demographics, registry: SetRegistry, system: SetSystem
    ) -> None:
        """`system` has the sets of `registry`, and may have further ones."""
        population = registry.population
        members = [item.members for item in aggregates.stratifications if item.members]
        self.stratum_counts = [len(stratification.names) for stratification in aggregates.stratifications]
        self.offsets = np.cumsum([0, *self.stratum_counts])  # the first stratum id of each scope
        self.has_categories = any(item.scope == "job_categories" for item in aggregates.stratifications)
        self.month_scope = 1 + self.has_categories  # the number of scopes, if the months are not one
        self.weights = population.weights
        self.person_keys = population.expand_values(aggregates.candidate_keys)
        self.person_index, self.strata = members[0].candidate_index, [item.stratum_index for item in members]
        if self.weights is not None:
            # A weighted candidate is in one stratum of each scope.
            row_index = population.expand_values(np.unique(self.person_index, return_index=True)[1])
            self.person_index = np.arange(len(row_index))
            self.strata = [stratum_index[row_index] for stratum_index in self.strata]
        self.class_index = take_chunks(system.class_index, self.person_index)
        self.registry_sets = system.indicators

        # By table: each group's slot.
        self.slots, self.class_slots, self.table_by_slot = _assign_slots(demographics, registry, system)
        self.slot_count = self.class_slots.set_count

        job_count = self.stratum_counts[0]
        job_counts = count_pairs(
            self.strata[0], self.class_index, (job_count, len(self.registry_sets)), self.weights
        )
        self._present_classes = np.flatnonzero(np.bincount(job_counts.second))
        self._job_runs = find_run_bounds(self.strata[0])
        self._is_sampled = self._sample_jobs(job_counts)
        self.rare_directions = self._find_rare_directions()
        self.is_rare: BoolArray = self.rare_directions.any(axis=1)
        # A profile is the classes that have the same slots and the same value of `is_rare`.
        self.profile_index, profile_classes = encode_tuples(
            *(np.where(slots < 0, 0, self.slot_count - slots) for slots in self.class_slots.set_ids),
            self.is_rare.astype(np.int8),
        )
        self.profile_slots = self.class_slots.take_rows(profile_classes)
        self.is_profile_rare = self.is_rare[profile_classes]
        # The people by job and profile, and by job and slot.
        keys = job_counts.first * len(profile_classes) + self.profile_index[job_counts.second]
        counts = np.bincount(keys, job_counts.counts, job_count * len(profile_classes)).reshape(job_count, -1)
        self.job_profile_sizes = counts.astype(np.int64)
        self.job_cell_sizes = (counts @ self.profile_slots.to_mask()).astype(np.int64)

        # By scope after the first, then for the whole input: each stratum's jobs.
        self.stratum_jobs = [
            count_pairs(stratum_index, self.strata[0], (stratum_count, job_count))
            for stratum_index, stratum_count in zip(self.strata[1:], self.stratum_counts[1:], strict=True)
        ]
        self.stratum_jobs.append(count_pairs(np.zeros(job_count, int), np.arange(job_count), (1, job_count)))
        # By job: the stratum id of its category. Without categories, each job is its own.
        self.job_categories: IntArray = np.arange(job_count)
        if self.has_categories:
            self.job_categories[self.stratum_jobs[0].second] = job_count + self.stratum_jobs[0].first

    def _sample_jobs(self, job_counts: PairCounts) -> BoolArray:
        """Return a mask of jobs that have five people of each class, where that is possible."""
        largest = np.zeros(len(self.registry_sets), np.int64)
        np.maximum.at(largest, job_counts.second, job_counts.counts)
        is_useful = job_counts.counts >= (largest * (largest >= MIN_GROUP_SIZE))[job_counts.second]
        return self.select_jobs(
            job_counts.second[is_useful], job_counts.first[is_useful], job_counts.counts[is_useful]
        )

    def _find_rare_directions(self) -> FloatArray:
        """Return the combinations of registered sets that are zero on every class with five sampled people.

        The result has a row for each class. A class is rare if its row is not zero.
        """
        row_index = self._find_rows(self._is_sampled)
        person_rows = row_index[np.unique(self.person_index[row_index], return_index=True)[1]]
        sets = self.registry_sets
        sizes = sum_weights_by_index(
            self.class_index[person_rows], take_weights(self.weights, person_rows), len(sets)
        )
        directions = sets.compute_combinations(
            find_null_space(sets.take_rows(sizes >= MIN_GROUP_SIZE).compute_gram())
        )
        directions[np.abs(directions) < ZERO_THRESHOLD] = 0
        return directions[:, directions.any(axis=0)]

    def select_jobs(self, keys: IntArray, job_index: IntArray, sizes: IntArray) -> BoolArray:
        """Return a mask of up to JOBS_PER_KEY jobs for each key, preferring large `sizes`."""
        job_count = self.stratum_counts[0]
        best = np.full((int(keys.max(initial=0)) + 1) * JOBS_PER_KEY, -1, np.int64)
        # Different remainders give different jobs without a sort.
        buckets = keys.astype(np.intp) * JOBS_PER_KEY + job_index % JOBS_PER_KEY
        np.maximum.at(best, buckets, sizes.astype(np.int64) * job_count + job_index)
        return np.bincount(best[best >= 0] % job_count, minlength=job_count) > 0

    def sample_rows(self, is_job_required: BoolArray | bool = False) -> IntArray:
        """Return the rows of a sample of jobs. The checks are valid for any sample."""
        is_first = self.job_cell_sizes[:, WHOLE_STRATUM].cumsum() <= MIN_SAMPLE_ROWS
        return self._find_rows(self._is_sampled | is_first | is_job_required)

    def _find_rows(self, is_job_included: BoolArray) -> IntArray:
        # A job's rows are usually consecutive, so this is faster than a mask of all rows.
        runs = np.flatnonzero(is_job_included[self.strata[0][self._job_runs[:-1]]])
        starts, sizes = self._job_runs[runs], np.diff(self._job_runs)[runs]
        return np.asarray(np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes))

    def build_cells(self, slots: Indicators, stratum_ids: IntArray) -> Indicators:
        """Return a column for each cell id. Both arguments have the same rows."""
        cell_ids = np.where(slots.set_ids < 0, -1, stratum_ids * self.slot_count + slots.set_ids)
        return Indicators(cell_ids, int(self.offsets[-1] + 1) * self.slot_count)

    def build_row_cells(self, row_index: IntArray, scope: int) -> Indicators:
        """Return the cells of one `scope` that contain the rows `row_index`."""
        slots = self.class_slots.take_rows(self.class_index[row_index])
        return self.build_cells(slots, self.offsets[scope] + self.strata[scope][row_index])

    def build_wide_sets(
        self, class_index: IntArray, month_index: IntArray, month_ids: IntArray
    ) -> Indicators:
        """Return a column for each of the cells `month_ids`, then for each registered set."""
        sets = self.registry_sets.take_rows(class_index)
        if not len(month_ids):
            return sets
        cells = self.build_cells(self.class_slots.take_rows(class_index), self.offsets[-2] + month_index)
        return cells.take_sets(month_ids).append_sets(sets)

    def list_month_classes(self) -> tuple[IntArray, IntArray]:
        """Return the distinct pairs of a class and a month. Without months, all rows are in month 0."""
        if self.month_scope == len(self.strata):
            return self._present_classes, np.zeros_like(self._present_classes)
        shape = len(self.registry_sets), self.stratum_counts[-1]
        pairs = count_pairs(self.class_index, self.strata[-1], shape)
        return pairs.first, pairs.second


def _assign_slots(
    demographics: Demographics, registry: SetRegistry, system: SetSystem
) -> tuple[dict[str, IntArray], Indicators, IntArray]:
    """Return each table's slots by group, the slots of each class, and each slot's table number.

    The slots ascend from the most useful cell to the least: within a table, from the largest group.
    """
    attributes = sorted(demographics.attributes, key=lambda name: name == INTERSECTION)
    group_counts = {name: len(demographics.attributes[name].groups) for name in attributes}
    group_counts |= {name: request.is_requested.shape[1] for name, request in registry.cell_requests.items()}
    slots: dict[str, IntArray] = {}
    tables = [Indicators.from_table(np.zeros(len(system.class_sizes), int), 1)]
    for name, group_count in group_counts.items():
        groups = Indicators.from_table(registry.get_class_groups(name, system), group_count)
        order = np.argsort(-groups.sum_by_set(system.class_sizes), kind="stable")
        slots[name] = np.argsort(order) + sum(table.set_count for table in tables)
        tables.append(groups.take_sets(order))
    table_by_slot = np.repeat(np.arange(len(tables)), [table.set_count for table in tables])
    return slots, reduce(Indicators.append_sets, tables), table_by_slot
