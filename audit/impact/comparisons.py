"""Pairwise comparison of one proportion between each group and each eligible reference group."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from audit.constants import FOUR_FIFTHS, MIN_GROUP_SIZE
from audit.impact.models import RateMetadata
from audit.impact.samples import (
    REFERENCE_PERCENT,
    GroupCounts,
    GroupProportion,
    StratifiedCounts,
    filter_by_pool_share,
)
from audit.record import Message
from audit.stats.hypergeometric import compute_fisher_p_value
from audit.stats.proportions import compute_koopman_interval
from audit.stats.stratified import StratifiedRatio, estimate_mantel_haenszel_ratio

# When under two groups have REFERENCE_PERCENT of the pool, this many of the largest are eligible references.
MAX_FALLBACK_REFERENCES = 8

type _GroupPair = tuple[GroupProportion, GroupProportion]


@dataclass(frozen=True)
class PairComparison:
    """The impact ratio of `group` to `reference`, with its clustered interval and p-value."""

    group: GroupProportion
    reference: GroupProportion
    exact_ratio: Fraction
    interval: tuple[float, float]
    p_value: float
    within_strata: StratifiedRatio | None
    is_primary: bool = False  # whether its tests get the larger share of alpha

    @property
    def ratio(self) -> float:
        return float(self.exact_ratio)

    @property
    def is_below_four_fifths(self) -> bool:
        return self.exact_ratio < Fraction(4, 5)

    @property
    def is_pass(self) -> bool:
        return not self.is_below_four_fifths and self.interval[0] >= FOUR_FIFTHS


@dataclass(frozen=True)
class ProportionComparison:
    """The result of `compare_proportions`."""

    metadata: RateMetadata  # the reference group's name, or the reason why there is none
    groups: Sequence[GroupProportion] = ()  # those with at least MIN_GROUP_SIZE candidates
    test_count: int = 0  # unordered pairs that include an eligible reference
    pairs: dict[str, dict[str, PairComparison]] = field(default_factory=dict)  # by group, then reference

    def get_pairs(self, group: GroupProportion | GroupCounts) -> list[PairComparison]:
        """Return the comparisons of `group` with every eligible reference."""
        return list(self.pairs.get(group.name, {}).values())

    def get_pair(self, group: GroupProportion | GroupCounts, reference: str | None) -> PairComparison | None:
        return self.pairs.get(group.name, {}).get(reference or "")


def compare_proportions(
    groups: Sequence[GroupProportion],
    strata: StratifiedCounts | None = None,
    *,
    stratified_source: ProportionComparison | None = None,
) -> ProportionComparison:
    """Compare one arbitrary rate between each group and each eligible reference group.

    Groups with fewer than MIN_GROUP_SIZE candidates are ignored. A group is an eligible reference if it has
    at least REFERENCE_PERCENT of the pool; if fewer than two groups do, the largest few are eligible.
    `metadata.reference` of the result names the eligible group with the highest rate. If no ratio is
    defined, it is None, `metadata.reason` is a `Message`, and there are no pairs.

    Args:
        groups: The successes, trials, design effect and size of each group. Names must be unique.
        strata: Successes and trials by stratum and group, from which each pair's `within_strata` is
            estimated. Its `group_index` indexes `groups`.
        stratified_source: A comparison to copy each pair's `within_strata` from, instead of `strata`.
    """
    included = [group for group in groups if group.candidate_count >= MIN_GROUP_SIZE]
    with_trials = [group for group in included if group.trials]
    above_minimum_share = filter_by_pool_share(included, REFERENCE_PERCENT)
    eligible = above_minimum_share
    if len(eligible) < 2:
        eligible = sorted(included, key=lambda group: -group.pool_size)[:MAX_FALLBACK_REFERENCES]
    references = [group for group in eligible if group.trials]
    reference = find_highest_rate_group(references)
    if len(with_trials) < 2 or reference is None:
        code = "too_few_groups" if len(included) < 2 else "too_few_groups_with_trials"
        return ProportionComparison(RateMetadata(reason=Message(f"impact.undefined.{code}")), included)
    if not reference.successes:
        code = "no_reference_successes" if any(group.successes for group in with_trials) else "no_successes"
        return ProportionComparison(RateMetadata(reason=Message(f"impact.undefined.{code}")), included)

    group_pairs = [
        (group, other)
        for group in with_trials
        for other in references
        if group is not other and other.successes
    ]
    stratified_ratios: list[StratifiedRatio | None] = [None] * len(group_pairs)
    if stratified_source is not None:
        source_pairs = (stratified_source.get_pair(group, other.name) for group, other in group_pairs)
        stratified_ratios = [pair.within_strata if pair else None for pair in source_pairs]
    elif strata is not None:
        stratified_ratios = _estimate_stratified_ratios(group_pairs, groups, strata)
    pairs: dict[str, dict[str, PairComparison]] = {}
    for pair in _compare_pairs(group_pairs, stratified_ratios):
        pairs.setdefault(pair.group.name, {})[pair.reference.name] = pair
    test_count = math.comb(len(with_trials), 2) - math.comb(len(with_trials) - len(references), 2)
    return ProportionComparison(RateMetadata(reference=reference.name), included, test_count, pairs)


def compare_pair(group: GroupProportion, reference: GroupProportion) -> PairComparison:
    """Compare two proportions without strata. `reference` must have a success."""
    return _compare_pairs([(group, reference)], [None])[0]


def combine_design_effects(group: GroupProportion, reference: GroupProportion) -> float:
    """Return the design effect of the difference between two proportions."""
    weighted_sum = group.design_effect * reference.trials + reference.design_effect * group.trials
    return weighted_sum / max(group.trials + reference.trials, 1)


def pool_groups(groups: Sequence[GroupProportion]) -> GroupProportion:
    trials = sum(group.trials for group in groups)
    return GroupProportion(
        name="",
        successes=sum(group.successes for group in groups),
        trials=trials,
        design_effect=sum(group.design_effect * group.trials for group in groups) / trials,
        pool_size=sum(group.pool_size for group in groups),
        candidate_count=sum(group.candidate_count for group in groups),
    )


def find_highest_rate_group(groups: Iterable[GroupProportion]) -> GroupProportion | None:
    """Return the group with the highest rate. Ties go to the group with the most trials."""
    return max(
        (group for group in groups if group.trials),
        key=lambda group: (Fraction(group.successes, group.trials), group.trials),
        default=None,
    )


def find_inconclusive_pairs(
    comparison: ProportionComparison, groups: Sequence[GroupProportion]
) -> list[PairComparison]:
    """Return the ratios to the highest of `groups` that meet four-fifths but whose interval does not."""
    reference = find_highest_rate_group(groups)
    pairs = [comparison.get_pair(group, reference.name) for group in groups] if reference else []
    inconclusive = (pair for pair in pairs if pair and not pair.is_below_four_fifths and not pair.is_pass)
    return sorted(inconclusive, key=lambda pair: pair.interval)


def _compare_pairs(
    group_pairs: list[_GroupPair], stratified_ratios: list[StratifiedRatio | None]
) -> list[PairComparison]:
    effective_counts = np.array(
        [[*group.effective_counts, *reference.effective_counts] for group, reference in group_pairs]
    ).T
    intervals = compute_koopman_interval(*effective_counts).tolist()
    p_values = compute_fisher_p_value(*effective_counts).tolist()
    return [
        PairComparison(
            group=group,
            reference=reference,
            exact_ratio=Fraction(group.successes * reference.trials, reference.successes * group.trials),
            interval=(low, high),
            p_value=p_value,
            within_strata=within_strata,
        )
        for (group, reference), (low, high), p_value, within_strata in zip(
            group_pairs, intervals, p_values, stratified_ratios, strict=True
        )
    ]


def _estimate_stratified_ratios(
    group_pairs: list[_GroupPair], groups: Sequence[GroupProportion], strata: StratifiedCounts
) -> list[StratifiedRatio | None]:
    """Return the Mantel-Haenszel ratio of each of `group_pairs`, in order."""
    counts = strata.successes, strata.trials
    sparse_counts = {}
    for group_index, group in enumerate(groups):
        cell_index = np.flatnonzero(strata.group_index == group_index)
        sparse_counts[group.name] = [column.take(cell_index) for column in (strata.stratum_index, *counts)]
    stratum_count = int(strata.stratum_index.max(initial=-1)) + 1
    dense_counts = {}
    for name in {reference.name for _, reference in group_pairs}:
        stratum_index, *reference_counts = sparse_counts[name]
        dense_counts[name] = [
            np.bincount(stratum_index, column, stratum_count) for column in reference_counts
        ]

    ratios: dict[tuple[str, str], StratifiedRatio | None] = {}
    for group, reference in group_pairs:
        if (reference.name, group.name) in ratios:
            inverse = ratios[reference.name, group.name]
            ratios[group.name, reference.name] = inverse.invert_ratio() if inverse else None
            continue
        stratum_index, y1, n1 = sparse_counts[group.name]
        y2, n2 = (column.take(stratum_index) for column in dense_counts[reference.name])
        design_effect = combine_design_effects(group, reference)
        ratios[group.name, reference.name] = estimate_mantel_haenszel_ratio(y1, n1, y2, n2, design_effect)
    return list(ratios.values())
