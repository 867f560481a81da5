"""Detects an order of `badges` that contradicts the scores or the names, which would invert every result."""

from itertools import combinations

import numpy as np
from scipy import special

from audit.aggregation.job_batch import JobBatch
from audit.arrays import BoolArray, FloatArray, NumericArray, divide_or_default
from audit.config.badge_names import get_badge_level
from audit.config.settings import Settings
from audit.ingest.tables import NO_BADGE, Inputs

# The probability of an error if scores and badges are unrelated.
FAMILYWISE_ALPHA = 0.003


class BadgeOrderCheck:
    """Tests the within-job correlation of rank and badge, over all badges and for each pair of them."""

    def __init__(self, inputs: Inputs, settings: Settings) -> None:
        self._inputs, self._settings = inputs, settings
        badge_indices = range(len(settings.badges))
        self._badge_sets = list(dict.fromkeys([tuple(badge_indices), *combinations(badge_indices, 2)]))
        # By badge set: the covariance, summed over jobs, and its variance under permutation within jobs.
        self._covariances, self._variances = np.zeros((2, len(self._badge_sets)))

    def add_batch(self, batch: JobBatch, rank_fraction: FloatArray, is_ranked: BoolArray) -> None:
        """`rank_fraction` is 0 for the best row of a job, and approaches 1 for the worst."""
        job_count, slot_count = len(batch.job_sizes), len(self._settings.badges) + 1
        badge_index = batch["badge"] if is_ranked.all() else np.where(is_ranked, batch["badge"], NO_BADGE)
        # In rank order, the rows of a job and badge form few runs, which are faster to sum.
        is_run_start = np.r_[True, badge_index[1:] != badge_index[:-1]]
        is_run_start[batch.job_bounds[:-1]] = True
        starts = np.flatnonzero(is_run_start)
        cell_index = batch.job_positions[starts] * slot_count + badge_index[starts] + 1
        weighted_fraction = rank_fraction if batch.weights is None else batch.weights * rank_fraction
        run_sums: list[NumericArray] = [
            np.diff(starts, append=len(batch))
            if batch.weights is None
            else np.add.reduceat(batch.weights, starts),
            np.add.reduceat(weighted_fraction, starts),
            np.add.reduceat(weighted_fraction * rank_fraction, starts),
        ]
        # Indexed by [power of `rank_fraction`, job, badge].
        sums = np.array([
            np.bincount(cell_index, weights, job_count * slot_count).reshape(job_count, slot_count)[:, 1:]
            for weights in run_sums
        ])  # fmt: skip
        for set_index, badge_set in enumerate(self._badge_sets):
            counts, totals, squares = sums[:, :, badge_set]
            row_counts, levels = counts.sum(axis=1), np.array(badge_set)
            deviations = levels - divide_or_default(counts @ levels, row_counts, 0)[:, None]
            rank_squares = squares.sum(axis=1) - divide_or_default(totals.sum(axis=1) ** 2, row_counts, 0)
            level_squares = (counts * deviations**2).sum(axis=1)
            self._covariances[set_index] -= (totals * deviations).sum()
            self._variances[set_index] += (rank_squares * level_squares / np.maximum(row_counts - 1, 1)).sum()

    def detect_inversion(self) -> str | None:
        """Return an error message if the order of `badges` appears to be wrong."""
        if not self._inputs.has_badges:
            return None
        # The threshold excludes rounding errors.
        z = divide_or_default(
            self._covariances, np.sqrt(self._variances.clip(0)) * (self._variances > 1e-12), 0
        )
        critical_z = -special.ndtri(FAMILYWISE_ALPHA / len(z))
        if z.min() <= -critical_z:
            pair_z = np.where([len(badge_set) == 2 for badge_set in self._badge_sets], z, np.inf)
            return self._format_score_error(*self._badge_sets[pair_z.argmin()])
        return None if z[0] >= critical_z else self._detect_reversed_names()

    def _format_score_error(self, worse_index: int, better_index: int) -> str:
        column = self._inputs.ordered_by
        worse_badge, better_badge = self._settings.badges[worse_index], self._settings.badges[better_index]
        lower_is_better = self._settings.is_lower_better(column)
        return (
            f"{self._inputs.records[0].name}: the {column} column ranks {worse_badge} rows above "
            f"{better_badge} rows, but 'badges' lists {better_badge} as the better badge. List 'badges' from "
            f"worst to best, or, if a {'higher' if lower_is_better else 'lower'} {column} is "
            f"better, set lower_is_better = {str(not lower_is_better).lower()}. If the badges do not follow "
            f'the {column}, ignore it with columns = {{ {column} = "" }}.'
        )

    def _detect_reversed_names(self) -> str | None:
        """An explicit `positive` confirms the order."""
        badges = self._settings.badges
        levels = {badge: level for badge in badges if (level := get_badge_level(badge)) is not None}
        reversed_pairs = [pair for pair in combinations(levels, 2) if levels[pair[0]] > levels[pair[1]]]
        if self._settings.positive is not None or not reversed_pairs:
            return None
        positive_badges = ", ".join(f'"{badge}"' for badge in badges[1:])
        return (
            "'badges' runs from worst to best, but lists {} before {}. ".format(*reversed_pairs[0])
            + f"Correct the order, or confirm it with positive = [{positive_badges}]."
        )
