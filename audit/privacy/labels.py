"""Registers the main tables, and moves the candidates whom they omit to Unknown."""

from dataclasses import dataclass, replace

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.aggregation.dataset import PreparedDataset
from audit.aggregation.rates import Count
from audit.arrays import BoolArray, IntArray, sum_weights, sum_weights_by_index, take_weights
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.demographics.tables import UNKNOWN_GROUP, Demographics, RaceProbabilities
from audit.demographics.transforms import apply_weights
from audit.privacy.population import Population
from audit.privacy.registry import NO_SET, SetRegistry


@dataclass(frozen=True)
class ProtectedLabels:
    demographics: Demographics
    aggregates: Aggregates
    registry: SetRegistry
    # By attribute, then group: the candidates moved to Unknown. An unchanged attribute has no entry.
    omitted_counts: dict[str, dict[str, int]]


def protect_labels(dataset: PreparedDataset, seed: int) -> ProtectedLabels:
    """Register gender, race, the other attributes and the intersection, in that order, then each Unknown row.

    The store of `dataset` must be open.
    """
    demographics, aggregates = dataset.demographics, dataset.aggregates
    population = Population(aggregates.candidate_keys, demographics.weights, seed)
    registry = SetRegistry(population)
    # A reader knows these totals: a job's top k holds k rows, and the ledger counts the unscored rows.
    if aggregates.dataset.ordered_by or aggregates.by_candidate[Count.NOT_SCORED].any():
        registry.register_if_safe(np.zeros(demographics.candidate_count, np.int16))

    omitted_masks = {
        attribute: registry.register_table(demographics.attributes[attribute].group_index, name=attribute)
        for attribute in sorted(demographics.attributes, key=lambda name: name == INTERSECTION)
    }
    if len(population) > demographics.candidate_count:
        input_index = population.expand_values(np.arange(demographics.candidate_count))
        demographics = apply_weights(demographics, population.weights, input_index)

    attributes, omitted_counts = dict(demographics.attributes), {}
    probabilities, weights = demographics.race_probabilities, demographics.weights
    for attribute, mask in omitted_masks.items():
        assignment, is_omitted = attributes[attribute], population.expand_values(mask)
        if is_omitted.any():
            counts = sum_weights_by_index(
                assignment.group_index[is_omitted], take_weights(weights, is_omitted)
            )
            omitted_counts[attribute] = {
                assignment.groups[index]: count for index, count in enumerate(counts.tolist()) if count
            }
            group_index = np.where(is_omitted, np.int16(UNKNOWN_GROUP), assignment.group_index)
            attributes[attribute] = replace(assignment, group_index=group_index)
        if attribute == "race" and probabilities:
            probabilities = _filter_probabilities(probabilities, is_omitted, weights)

    for attribute, assignment in attributes.items():
        is_unknown = assignment.group_index == UNKNOWN_GROUP
        is_published = assignment.count_people(is_unknown) >= MIN_GROUP_SIZE
        if is_published and not registry.register_if_safe(np.where(is_unknown, 0, NO_SET)):
            attributes[attribute] = replace(assignment, is_unknown_withheld=True)
    protected = replace(demographics, attributes=attributes, race_probabilities=probabilities)
    if omitted_counts:
        aggregates = dataset.aggregate_again(protected)
    return ProtectedLabels(protected, aggregates, registry, omitted_counts)


def _filter_probabilities(
    probabilities: RaceProbabilities, is_omitted: BoolArray, weights: IntArray | None
) -> RaceProbabilities | None:
    """Return None if the estimates from probabilities would rest on too few candidates."""
    is_retained = ~is_omitted[probabilities.candidate_index]
    if sum_weights(is_retained, take_weights(weights, probabilities.candidate_index)) < MIN_GROUP_SIZE:
        return None
    if is_retained.all():
        return probabilities
    return RaceProbabilities(
        probabilities.groups,
        probabilities.candidate_index[is_retained],
        probabilities.probability[is_retained],
    )
