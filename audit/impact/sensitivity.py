"""The sensitivity of an impact ratio to inferred race labels and to candidates with no group."""

from dataclasses import dataclass

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.rates import RATE_SPECS, Count, RateName
from audit.arrays import IntArray, divide_or_default
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import PROBABILITY_SCALE, GroupAssignment, LabelSource, RaceProbabilities
from audit.impact.finding_models import EstimationMethod
from audit.impact.models import MissingGroupBounds, RaceEstimates
from audit.impact.samples import LARGE_PERCENT, GroupProportion, Sample

# Candidates processed at a time, to bound the size of temporary arrays.
CHUNK_SIZE = 1 << 15


def compute_missing_group_bounds(
    group: GroupProportion, reference: GroupProportion, unknown: GroupProportion
) -> MissingGroupBounds | None:
    """Return the ratio of `group` to `reference` under extreme assignments of the `unknown` rows."""
    if unknown.candidate_count < MIN_GROUP_SIZE or not unknown.trials:
        return None
    successes, failures = unknown.successes, unknown.trials - unknown.successes

    def compute_merged_rate(target: GroupProportion, added_successes: int, added_failures: int) -> float:
        return (target.successes + added_successes) / (target.trials + added_successes + added_failures)

    return MissingGroupBounds(
        if_all_in_group=compute_merged_rate(group, successes, failures) / reference.rate,
        if_all_in_reference=group.rate / compute_merged_rate(reference, successes, failures),
        lowest=compute_merged_rate(group, 0, failures) / compute_merged_rate(reference, successes, 0),
        highest=compute_merged_rate(group, successes, 0) / compute_merged_rate(reference, 0, failures),
    )


@dataclass(frozen=True)
class RaceRates:
    """Each race group's rates, estimated from probabilities instead of thresholded labels."""

    rates: dict[tuple[RateName, EstimationMethod], dict[str, float]]
    # Includes the groups that are large by summed probability, because thresholding undercounts some.
    large_groups: list[str]

    def compute_ratio(
        self, rate: RateName, method: EstimationMethod, group: str, reference: str
    ) -> float | None:
        rates = self.rates[rate, method]
        return rates[group] / rates[reference] if group in rates and rates.get(reference) else None

    def build_estimates(self, rate: RateName, group: str, reference: str) -> RaceEstimates:
        return RaceEstimates(
            weighted=self.compute_ratio(rate, "weighted", group, reference),
            regression=self.compute_ratio(rate, "regression", group, reference),
        )


def estimate_race_rates(
    sample: Sample, assignment: GroupAssignment, probabilities: RaceProbabilities, aggregates: Aggregates
) -> RaceRates:
    """Estimate each rate as a probability-weighted mean, and by least squares on the probabilities."""
    names = list(dict.fromkeys([*probabilities.groups, *(group.name for group in sample.groups)]))
    sums, products = _sum_probability_moments(names, sample, assignment, probabilities, aggregates)
    rates: dict[tuple[RateName, EstimationMethod], dict[str, float]] = {}
    for rate, spec in RATE_SPECS.items():
        group_indices = np.flatnonzero(sums[spec.trials] > 0)
        group_names = [names[index] for index in group_indices]
        successes, trials = sums[spec.count_indices][:, group_indices]
        weighted_rates = divide_or_default(successes, trials, 0)
        rates[rate, "weighted"] = dict(zip(group_names, weighted_rates.tolist(), strict=True))
        gram_matrix = products[spec.trials][np.ix_(group_indices, group_indices)] / PROBABILITY_SCALE
        coefficients, _, rank, _ = np.linalg.lstsq(gram_matrix, successes.astype(float))
        is_identified = rank == len(group_indices)
        rates[rate, "regression"] = (
            dict(zip(group_names, coefficients.clip(0, 1).tolist(), strict=True)) if is_identified else {}
        )
    pool_sizes = sums[Count.POOL]
    large_names = {group.name for group in sample.large_groups}
    large_groups = [
        name
        for name, pool_size in zip(names, pool_sizes, strict=True)
        if name in large_names or 100 * pool_size >= LARGE_PERCENT * pool_sizes.sum()
    ]
    return RaceRates(rates, large_groups)


def _sum_probability_moments(
    names: list[str],
    sample: Sample,
    assignment: GroupAssignment,
    probabilities: RaceProbabilities,
    aggregates: Aggregates,
) -> tuple[IntArray, IntArray]:
    """Return the sums over candidates of count * p[i] and of count * p[i] * p[j].

    Axis 0 is indexed by `Count` and the other axes by `names`. Probabilities are integers in units of
    1 / PROBABILITY_SCALE, and a self-reported group has probability 1.
    """
    by_candidate = aggregates.by_candidate[: Count.FIRST_BADGE]
    sums = np.zeros((len(by_candidate), len(names)), np.int64)
    products = np.zeros((len(by_candidate), len(names), len(names)), np.int64)
    inferred_groups = slice(len(probabilities.groups))
    for start in range(0, len(probabilities.candidate_index), CHUNK_SIZE):
        counts = by_candidate.take(probabilities.candidate_index[start : start + CHUNK_SIZE], axis=1)
        probability = probabilities.probability[start : start + CHUNK_SIZE].astype(np.int64)
        sums[:, inferred_groups] += counts.astype(np.int64) @ probability
        for count_index in {spec.trials for spec in RATE_SPECS.values()}:
            products[count_index, inferred_groups, inferred_groups] += (
                probability.T * counts[count_index]
            ) @ probability
    is_self_reported = assignment.source == LabelSource.SELF_REPORTED
    for group in sample.groups:
        members = np.flatnonzero(
            is_self_reported & (assignment.group_index == assignment.groups.index(group.name))
        )
        totals = by_candidate.take(members, axis=1).sum(axis=1, dtype=np.int64)
        name_index = names.index(group.name)
        sums[:, name_index] += totals * PROBABILITY_SCALE
        products[:, name_index, name_index] += totals * PROBABILITY_SCALE**2
    return sums, products
