"""Design effects in the strata in which a cluster can have several rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.aggregation.counts import Strata, StratificationScope, count_outcome_codes, sum_outcome_counts
from audit.aggregation.rates import RATE_SPECS, Count, RateName
from audit.aggregation.row_table import RowTable
from audit.arrays import Columns, FloatArray, IntArray, argsort_integers, combine_indices, find_run_bounds
from audit.config.settings import Settings
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import Demographics
from audit.prefetch import map_in_threads
from audit.stats.clustering import compute_design_effect_floors, compute_design_effects

# The rows of a cluster share a bucket, so that they are read back together.
_BUCKET_COUNT = 1024
# The pairs of counts whose products the second moments of the rates require.
_COUNT_PAIRS = tuple(
    dict.fromkeys(pair for spec in RATE_SPECS.values() for pair in spec.second_moment_factors)
)


@dataclass(frozen=True)
class StratumMoments:
    """What repeated clusters add to one attribute's row counts. Each array has the shape (strata, groups).

    For a pair of counts (a, b), the sum of a * b over clusters is the total of a plus the sum of
    a * (b - 1). A cluster with one row adds nothing to the latter, since b counts every row that a does.
    """

    repeated_row_counts: IntArray  # the rows after each candidate's first
    excess_products: dict[tuple[Count, Count], IntArray]  # the sums of a * (b - 1)

    def compute_cell_statistics(self, cells: Strata) -> tuple[IntArray, dict[RateName, FloatArray]]:
        """Return the candidate count of each of `cells`, and its design effect for each rate."""
        cell_index = cells.stratum_index, cells.group_index
        totals = np.zeros((len(cells.counts), *self.repeated_row_counts.shape))
        totals[:, *cell_index] = cells.counts
        candidate_counts = totals[Count.POOL].astype(np.int64) - self.repeated_row_counts
        is_included = candidate_counts >= MIN_GROUP_SIZE
        design_effects = {}
        for rate, spec in RATE_SPECS.items():
            moments = (
                *totals[spec.count_indices],
                *(totals[a] + self.excess_products[a, b] for a, b in spec.second_moment_factors),
            )
            included_moments = [moment * is_included for moment in moments]
            effects = np.maximum(
                compute_design_effects(*included_moments), compute_design_effect_floors(*included_moments)
            )
            design_effects[rate] = effects[cell_index]
        return candidate_counts[cell_index], design_effects


class StratumVarianceEstimator:
    """Stores each row's strata and outcome, and sums the cluster moments in each stratum.

    Candidates are numbered by position in (groups, cluster) order. After one sort by (stratum, position),
    the rows of a candidate, of a cluster and of a combination of groups are then all contiguous.
    """

    def __init__(
        self, table: RowTable, demographics: Demographics, cluster_index: IntArray | None, settings: Settings
    ) -> None:
        self._table, self._demographics = table, demographics
        self._cluster_index = cluster_index
        self._outcome_code_count = count_outcome_codes(len(settings.badges))
        self._first_positive_index = settings.positive_badge_indices[0]
        self._is_shared_pool = settings.pool == "candidates"

    def add_rows(
        self,
        candidate_index: IntArray,
        outcome_codes: IntArray,
        codes_by_scope: Mapping[StratificationScope, IntArray],
    ) -> None:
        clusters = self._get_clusters(candidate_index)
        columns = {
            "candidate": candidate_index,
            "bucket": (clusters % _BUCKET_COUNT).astype(np.int16),
            "outcome": outcome_codes,
        }
        self._table.add_rows(columns | dict(codes_by_scope.items()))

    def sum_moments(
        self, scope: StratificationScope, index_by_code: IntArray, job_counts: IntArray
    ) -> dict[str, StratumMoments]:
        """Return the moments by attribute. `index_by_code` maps a code to an index into `job_counts`."""
        assignments = self._demographics.attributes
        cluster_sizes, candidate_order, positions = self._candidate_order
        cluster_index = self._get_clusters(np.arange(len(positions)))
        clusters = cluster_index[candidate_order]
        profiles = self._demographics.profiles.profile_index[candidate_order]

        # Indexed by [stratum, group, repeated row count or product]. UNKNOWN_GROUP indexes the extra group.
        sums = {
            attribute: np.zeros((len(job_counts), len(assignment.groups) + 1, 1 + len(_COUNT_PAIRS)), int)
            for attribute, assignment in assignments.items()
        }

        def sum_profiles(load_rows: Callable[[], Columns]) -> tuple[IntArray, IntArray, IntArray]:
            """Return the stratum, a candidate and the sums of each stratum and profile in the rows."""
            rows = load_rows()
            keys = (
                rows[scope].astype(np.int64) << 40 | positions.take(rows["candidate"]) << 8 | rows["outcome"]
            )
            keys.sort()
            if not self._is_shared_pool:
                cluster_keys = keys >> 40 << 32 | clusters.take(keys >> 8 & 0xFFFFFFFF)
                is_repeat = cluster_keys[1:] == cluster_keys[:-1]
                keys = keys[np.r_[is_repeat, False] | np.r_[False, is_repeat]]
            candidate_bounds = find_run_bounds(keys >> 8)
            candidate_keys = keys[candidate_bounds[:-1]]
            codes, position = candidate_keys >> 40, candidate_keys >> 8 & 0xFFFFFFFF
            cluster_bounds = find_run_bounds(codes << 32 | clusters.take(position))
            codes, position = codes[cluster_bounds[:-1]], position[cluster_bounds[:-1]]
            counts = self._count_clusters(keys & 0xFF, candidate_bounds[cluster_bounds])
            if self._is_shared_pool:
                cluster_job_counts = job_counts[index_by_code[codes]]
                counts[Count.POOL] = cluster_job_counts * cluster_sizes[clusters[position]]

            profile_bounds = find_run_bounds(codes << 32 | profiles.take(position))
            starts, candidate_starts = profile_bounds[:-1], cluster_bounds[profile_bounds]
            products = (np.add.reduceat(counts[a] * (counts[b] - 1), starts) for a, b in _COUNT_PAIRS)
            profile_sums = np.column_stack(
                [np.diff(candidate_bounds[candidate_starts] - candidate_starts), *products]
            )
            return index_by_code[codes[starts]], candidate_order[position[starts]], profile_sums

        for stratum_index, members, profile_sums in map_in_threads(sum_profiles, self._table.iter_loaders()):
            for attribute, assignment in assignments.items():
                np.add.at(sums[attribute], (stratum_index, assignment.group_index[members]), profile_sums)

        moments = {}
        for attribute, assignment in assignments.items():
            repeated_row_counts, *product_sums = np.moveaxis(sums[attribute][:, :-1], -1, 0)
            products_by_pair = dict(zip(_COUNT_PAIRS, product_sums, strict=True))
            if self._is_shared_pool:
                # Every candidate has one trial per job, whether or not the row exists.
                pool_sizes = np.outer(job_counts, assignment.candidate_counts)
                repeated_row_counts[:] = pool_sizes - assignment.candidate_counts
                squared_sizes = np.bincount(assignment.group_index + 1, cluster_sizes[cluster_index])[1:]
                products_by_pair[Count.POOL, Count.POOL][:] = (
                    np.outer(job_counts**2, squared_sizes) - pool_sizes
                )
            moments[attribute] = StratumMoments(repeated_row_counts, products_by_pair)
        return moments

    def _get_clusters(self, candidate_index: IntArray) -> IntArray:
        return candidate_index if self._cluster_index is None else self._cluster_index[candidate_index]

    @cached_property
    def _candidate_order(self) -> tuple[IntArray, IntArray, IntArray]:
        """The size of each cluster, the candidate at each position, and the position of each candidate."""
        candidate_index = np.arange(self._demographics.candidate_count)
        cluster_index = self._get_clusters(candidate_index)
        cluster_sizes, profile_index = np.bincount(cluster_index), self._demographics.profiles.profile_index
        candidate_order = argsort_integers(combine_indices(profile_index, cluster_index, len(cluster_sizes)))
        positions = np.empty_like(candidate_index)
        positions[candidate_order] = candidate_index
        return cluster_sizes, candidate_order, positions

    def _count_clusters(self, outcome_codes: IntArray, row_bounds: IntArray) -> IntArray:
        """Return a table indexed by [Count, cluster]. `row_bounds` delimits the rows of each cluster."""
        cluster_count = len(row_bounds) - 1
        flat_index = outcome_codes * cluster_count + np.repeat(np.arange(cluster_count), np.diff(row_bounds))
        table = np.bincount(flat_index, minlength=self._outcome_code_count * cluster_count)
        return sum_outcome_counts(
            table.reshape(self._outcome_code_count, cluster_count), self._first_positive_index
        )
