"""One rate's counts for each group in each job, job category or month."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from audit.aggregation.counts import Stratification, StratumCounts
from audit.aggregation.rates import RATE_SPECS, Count, RateName
from audit.arrays import FloatArray, IntArray, NumericArray, divide_or_default
from audit.constants import MIN_GROUP_SIZE
from audit.impact.rate_comparisons import Comparisons, drop_duplicate_rates
from audit.impact.samples import Sample


@dataclass(frozen=True)
class PairedTables:
    """A 2 x 2 table of two groups for each job in each stratum that has rows of both."""

    stratum_index: IntArray
    counts: IntArray  # rows: y1, n1, y2, n2
    design_effects: FloatArray  # of the difference between the groups, by stratum index


@dataclass(frozen=True)
class StratumCells:
    """Parallel arrays with one entry per (stratum, group) cell, ordered by stratum.

    Cells with fewer than MIN_GROUP_SIZE candidates are omitted.
    """

    sample: Sample
    stratification: Stratification
    rate: RateName
    stratum_index: IntArray
    group_index: IntArray
    pool_sizes: IntArray
    successes: IntArray
    trials: IntArray
    design_effects: NumericArray

    @classmethod
    def from_stratification(cls, sample: Sample, stratification: Stratification, rate: RateName) -> Self:
        counts = stratification.by_attribute[sample.attribute]
        cells = counts.cells
        successes, trials = (cells.counts[index] for index in RATE_SPECS[rate].count_indices)
        included = np.flatnonzero(np.minimum(counts.candidate_counts, trials) >= MIN_GROUP_SIZE)
        columns = (cells.stratum_index, cells.group_index, cells.counts[Count.POOL], successes, trials)
        stratum_index, group_index, pool_sizes, successes, trials = (
            column[included].astype(np.int64) for column in columns
        )
        design_effects = counts.design_effects[rate][included]
        return cls(
            sample,
            stratification,
            rate,
            stratum_index,
            group_index,
            pool_sizes,
            successes,
            trials,
            design_effects,
        )

    @property
    def source(self) -> StratumCounts:
        return self.stratification.by_attribute[self.sample.attribute]

    @cached_property
    def effective_counts(self) -> tuple[FloatArray, FloatArray]:
        return self.successes / self.design_effects, self.trials / self.design_effects

    @cached_property
    def _segment_index(self) -> IntArray:
        """For each of the source's cells split by job: an index that is shared within one job and stratum."""
        cells, job_index = self.source.job_cells, self.source.job_index
        if cells is None or job_index is None:
            return self.source.cells.stratum_index
        return np.r_[0, ((np.diff(cells.stratum_index) != 0) | (np.diff(job_index) != 0)).cumsum()]

    def compute_effective_counts(
        self, cell_index: IntArray, reference_index: IntArray
    ) -> tuple[NumericArray, NumericArray, NumericArray, NumericArray]:
        """Return (y1, n1, y2, n2) for each pair of cells, divided by the design effects."""
        y, n = self.effective_counts
        return y.take(cell_index), n.take(cell_index), y.take(reference_index), n.take(reference_index)

    def compute_ratios(self, cell_index: IntArray, reference_index: IntArray) -> NumericArray:
        """Return the impact ratio of each pair of cells, or NaN where the reference has no successes."""
        successes, trials = self.successes, self.trials
        return divide_or_default(
            successes[cell_index].astype(float) * trials[reference_index],
            successes[reference_index].astype(float) * trials[cell_index],
            np.nan,
        )

    def build_paired_tables(
        self, group_index: int, reference_index: int, success_index: int | None = None
    ) -> PairedTables:
        """Return the tables of two groups, given as indices into `sample.all_groups`. No cell is omitted.

        `success_index` selects a row of `Strata.counts` to use instead of the rate's successes.
        """
        source, count_indices = self.source, RATE_SPECS[self.rate].count_indices
        cells, segment_index = source.job_cells or source.cells, self._segment_index
        first, second = cells.find_cells(group_index), cells.find_cells(reference_index)
        reference_by_segment = np.full(segment_index[-1:].max(initial=0) + 1, -1)
        reference_by_segment[segment_index.take(second)] = second
        second = reference_by_segment.take(segment_index.take(first))
        first, second = first[second >= 0], second[second >= 0]

        effects, trials = np.ones((2, 2, len(self.stratification.names)))
        for side, index in enumerate((group_index, reference_index)):
            cell_index = source.cells.find_cells(index)
            stratum_index = source.cells.stratum_index.take(cell_index)
            effects[side][stratum_index] = source.design_effects[self.rate].take(cell_index)
            trials[side][stratum_index] = source.cells.counts[count_indices[1]].take(cell_index).clip(1)
        rate_counts = cells.counts[success_index or count_indices[0]], cells.counts[count_indices[1]]
        return PairedTables(
            cells.stratum_index[first],
            np.array([counts.take(index) for index in (first, second) for counts in rate_counts], np.int64),
            (effects[0] * trials[1] + effects[1] * trials[0]) / (trials[0] + trials[1]),
        )


def build_stratum_cells(
    sample: Sample, stratifications: Sequence[Stratification], comparisons: Comparisons
) -> list[StratumCells]:
    """Return the cells of each stratification and each rate that is tested in strata, main rate first.

    The main rate is not enough: opposite disparities in two strata cancel out on the other rates too.
    """
    tested_rates = [
        comparison.rate
        for comparison in drop_duplicate_rates(comparisons)
        if comparison.is_measured and RATE_SPECS[comparison.rate].is_tested_in_jobs
    ]
    return [
        StratumCells.from_stratification(sample, stratification, rate)
        for stratification in stratifications
        for rate in dict.fromkeys([sample.main_rate, *tested_rates])
    ]
