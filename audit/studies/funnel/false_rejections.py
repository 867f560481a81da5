"""Estimates the offers that a screen's rejected rows would receive if all of them advanced."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from audit.aggregation.counts import RowLevelData, encode_outcomes
from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment
from audit.record import Message
from audit.studies.funnel.bayes import PSEUDOCOUNT, compute_jeffreys_interval
from audit.studies.funnel.models import FalseRejections
from audit.studies.funnel.proportions import (
    CandidatePatterns,
    ClusteredProportions,
    compute_group_index,
    count_by_candidate,
)

# A smaller sample of advanced candidates is too noisy to extrapolate to all rejected rows.
MIN_ADVANCED_SAMPLE_SIZE = 30


@dataclass(frozen=True)
class WeightedOfferRates:
    """The offers among the rejected rows that advanced, indexed like `ClusteredProportions`."""

    unweighted: ClusteredProportions
    weight_sums: NumericArray  # three rows: the sums of weight, of weight * offer and of weight²


@dataclass(frozen=True)
class AdvancedRows:
    """The rows that reached the screening stage. Only their offer outcome is observed."""

    row_index: IntArray
    candidate_index: IntArray
    has_offer: BoolArray
    weights: FloatArray  # the odds against advancing, among rows with the same badge and shortlist status

    @classmethod
    def from_row_data(
        cls, row_data: RowLevelData, assignment: GroupAssignment, offer_index: int, screening_index: int
    ) -> Self:
        """Select and weight the rows, excluding groups below MIN_GROUP_SIZE."""
        group_index = compute_group_index(assignment)
        is_included = (np.bincount(group_index) >= MIN_GROUP_SIZE)[group_index][row_data.candidate_index]
        stage_index = row_data.auxiliary_columns["stage"]
        row_index = np.flatnonzero(is_included & (stage_index >= screening_index))
        stratum_index = encode_outcomes(row_data.badge_index, row_data.is_shortlisted)
        advanced_strata = stratum_index[row_index]
        stratum_sizes = np.bincount(stratum_index[is_included])[advanced_strata]
        advanced_counts = np.bincount(advanced_strata)[advanced_strata]
        return cls(
            row_index=row_index,
            candidate_index=row_data.candidate_index[row_index],
            has_offer=stage_index[row_index] >= offer_index,
            weights=(stratum_sizes - advanced_counts) / advanced_counts,
        )

    def sum_offer_rates(self, is_rejected: BoolArray, assignment: GroupAssignment) -> WeightedOfferRates:
        """Sum by group the rows where `is_rejected`, which has an entry for each of `row_index`."""
        weights, has_offer = self.weights[is_rejected], self.has_offer[is_rejected]
        candidate_index = self.candidate_index[is_rejected]
        group_index = compute_group_index(assignment)[candidate_index]
        terms = weights, weights * has_offer, weights**2
        sums = np.array([np.bincount(group_index, term, len(assignment.groups) + 1) for term in terms])
        counts = count_by_candidate(
            has_offer.astype(np.int8), 2, candidate_index, len(assignment.group_index)
        )
        patterns = CandidatePatterns.from_counts(counts, assignment)
        return WeightedOfferRates(
            unweighted=patterns.sum_proportions(patterns.counts[1], patterns.counts.sum(axis=0), 1),
            weight_sums=np.column_stack([sums, sums.sum(axis=1)]),
        )


def estimate_false_rejections(
    group_index: int,
    rejected_offer_rates: ClusteredProportions,
    lost_offer_shares: ClusteredProportions,
    advanced_offer_rates: WeightedOfferRates | None,
) -> FalseRejections:
    """Return the observed and the expected offers among one group's rejected rows.

    The successes of both proportions are the offers to rejected rows. The trials are the rejected rows in
    `rejected_offer_rates`, and all offers in `lost_offer_shares`. `advanced_offer_rates` is None when there
    is no screening stage.
    """
    rejected_count = int(rejected_offer_rates.trials[group_index])
    lost_offer_count = int(rejected_offer_rates.successes[group_index])
    offer_count = int(lost_offer_shares.trials[group_index])
    observed = FalseRejections(
        turned_away=rejected_count,
        offers=lost_offer_count,
        share_of_offers=lost_offer_count / offer_count,
        share_of_offers_interval=compute_jeffreys_interval(
            lost_offer_count, offer_count, lost_offer_shares.design_effects[group_index]
        ),
    )
    if advanced_offer_rates is None:
        return observed.model_copy(update={"reason": Message("funnel.reason.no_screening_stage")})

    advanced = advanced_offer_rates.unweighted
    weight_sum, weighted_offers, sum_of_squares = advanced_offer_rates.weight_sums[:, group_index].tolist()
    effective_size = weight_sum**2 / sum_of_squares if sum_of_squares else 0  # Kish's formula
    if min(effective_size, advanced.candidate_counts[group_index]) < MIN_ADVANCED_SAMPLE_SIZE:
        return observed.model_copy(update={"reason": Message("funnel.reason.too_few_advanced")})
    effective_offers = effective_size * weighted_offers / weight_sum
    offer_rate = (effective_offers + PSEUDOCOUNT) / (effective_size + 2 * PSEUDOCOUNT)
    bounds = compute_jeffreys_interval(effective_offers, effective_size, advanced.design_effects[group_index])
    advanced_count = int(advanced.trials[group_index])
    expected, low, high = (
        lost_offer_count + (rejected_count - advanced_count) * rate for rate in (offer_rate, *bounds)
    )
    return observed.model_copy(
        update={"went_on": advanced_count, "expected": expected, "expected_interval": (low, high)}
    )
