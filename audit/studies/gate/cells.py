"""Sums the paired rows by cluster, then by cell: one group in one stratum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from audit.aggregation.counts import BLANK_STRATUM, Aggregates
from audit.arrays import FloatArray, IntArray, encode_integers
from audit.demographics.tables import GroupAssignment
from audit.stats.paired_ratios import PairedSums
from audit.studies.gate.pairing import PairedRows
from audit.studies.gate.rates import PairedRate

type Scope = Literal["pooled", "jobs", "job_categories"]


@dataclass(frozen=True)
class CellTable:
    """One attribute's cells on one rate. Each stratum has a cell for Unknown, then one for each group."""

    attribute: str
    groups: tuple[str, ...]
    rate: PairedRate
    scope: Scope
    stratum_names: Sequence[str]
    sums: PairedSums

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.stratum_names), len(self.groups) + 1


@dataclass(frozen=True)
class Units:
    """The independent units of one scope. A unit is one cluster's rows in one stratum."""

    scope: Scope
    stratum_names: Sequence[str]
    unit_index: IntArray  # by row
    stratum_index: IntArray  # by unit
    candidate_index: IntArray  # by unit: any candidate of its cluster
    # With pool "candidates", the jobs in each stratum. Each is a trial of every candidate.
    job_counts: IntArray | None

    @classmethod
    def from_rows(
        cls, scope: Scope, job_strata: Sequence[str], rows: PairedRows, aggregates: Aggregates
    ) -> Self:
        """`job_strata` has the name of each job's stratum."""
        names, stratum_by_job, job_counts = np.unique(
            np.array(job_strata, object), return_inverse=True, return_counts=True
        )
        cluster_count = len(rows.cluster_candidates)
        keys = (stratum_by_job * cluster_count)[rows.job_index] + rows.cluster_index
        unit_keys, unit_index = encode_integers(keys)
        stratum_index, unit_clusters = (part.astype(np.int32) for part in np.divmod(unit_keys, cluster_count))
        return cls(
            scope,
            names.tolist(),
            unit_index,
            stratum_index,
            rows.cluster_candidates[unit_clusters],
            job_counts if aggregates.dataset.pool == "candidates" else None,
        )

    def build_tables(
        self, rates: Sequence[PairedRate], attributes: dict[str, GroupAssignment]
    ) -> list[CellTable]:
        cells = {name: self._count_cells(assignment) for name, assignment in attributes.items()}
        tables = []
        for rate in rates:
            baseline, challenger = (
                np.bincount(self.unit_index[is_success], minlength=len(self.stratum_index))
                for is_success in (rate.baseline, rate.challenger)
            )
            active_index = np.flatnonzero(baseline + challenger)
            baseline, challenger = baseline[active_index], challenger[active_index]
            for name, (cell_index, trials, counts) in cells.items():
                sums = PairedSums.from_clusters(
                    baseline, challenger, cell_index[active_index], trials, counts
                )
                groups = attributes[name].groups
                tables.append(CellTable(name, groups, rate, self.scope, self.stratum_names, sums))
        return tables

    def _count_cells(self, assignment: GroupAssignment) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return each unit's cell, and each cell's number of trials and of clusters."""
        width = len(assignment.groups) + 1
        cell_index = self.stratum_index * width + (assignment.group_index + 1)[self.candidate_index]
        if self.job_counts is None:
            cell_count = len(self.stratum_names) * width
            trials = np.bincount(cell_index[self.unit_index], minlength=cell_count)
            counts = np.bincount(cell_index, minlength=cell_count)
        else:
            sizes = np.bincount(assignment.group_index + 1, minlength=width)
            trials, counts = np.outer(self.job_counts, sizes).ravel(), np.tile(sizes, len(self.job_counts))
        return cell_index, trials.astype(float), counts.astype(float)


def iter_stratified_units(rows: PairedRows, aggregates: Aggregates) -> Iterator[Units]:
    """Yield the units by job and by job category, if there are several."""
    jobs = aggregates.jobs
    strata: dict[Scope, list[str]] = {
        "jobs": jobs.job,
        "job_categories": [category or BLANK_STRATUM for category in jobs.category],
    }
    for scope, job_strata in strata.items():
        if len(set(job_strata)) > 1:
            yield Units.from_rows(scope, job_strata, rows, aggregates)


def build_pooled_units(rows: PairedRows, aggregates: Aggregates) -> Units:
    return Units.from_rows("pooled", [""] * aggregates.dataset.jobs, rows, aggregates)
