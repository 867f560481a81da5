"""The raw and the balanced sample of one attribute, as counts by group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from audit.aggregation.counts import Aggregates, Strata
from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_SPECS, Count, RateName, get_stratum_rate
from audit.arrays import (
    IntArray,
    NumericArray,
    add_weights,
    divide_or_default,
    sum_weights_by_index,
    take_weights,
)
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment, LabelSource
from audit.impact.group_totals import sum_by_slot
from audit.impact.models import Balancing
from audit.record import Message
from audit.stats.clustering import compute_design_effects
from audit.stats.hashing import derive_keys, hash_splitmix64
from audit.stats.sampling import draw_people

# The minimum percentage of the known pool for a reference group, and for a large group.
REFERENCE_PERCENT = 2
LARGE_PERCENT = 5
CORE_ATTRIBUTES = ("gender", "race")

type SampleKind = Literal["raw", "balanced"]
type StratumType = Literal["job", "tenant"]


@dataclass(frozen=True)
class GroupProportion:
    """One group's successes and trials on one rate. The counts are Python integers, so ratios are exact."""

    name: str
    successes: int
    trials: int
    design_effect: float
    pool_size: int  # rows; decides whether the group is large enough to be a reference
    candidate_count: int  # a group with fewer than MIN_GROUP_SIZE is not compared

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def effective_counts(self) -> tuple[float, float]:
        return self.successes / self.design_effect, self.trials / self.design_effect


@dataclass(frozen=True)
class StratifiedCounts:
    """Successes and trials on one rate, as parallel arrays with one entry per (stratum, group) cell."""

    stratum_index: IntArray
    group_index: IntArray
    successes: NumericArray
    trials: NumericArray

    @classmethod
    def from_tables(cls, successes: NumericArray, trials: NumericArray) -> Self:
        """Build from dense arrays of shape (stratum count, group count). Cells with no trials are omitted."""
        stratum_index, group_index = cells = np.nonzero(trials)
        return cls(stratum_index, group_index, successes[cells], trials[cells])


@dataclass(frozen=True)
class GroupCounts:
    """One group's counts for every rate."""

    name: str
    candidate_count: int
    inferred_count: int
    counts: list[int]  # indexed by `Count`
    design_effects: dict[RateName, float]

    @property
    def pool_size(self) -> int:
        return self.counts[Count.POOL]

    def get_successes(self, rate: RateName) -> int:
        return self.counts[RATE_SPECS[rate].successes]

    def get_trials(self, rate: RateName) -> int:
        return self.counts[RATE_SPECS[rate].trials]

    def get_proportion(self, rate: RateName) -> GroupProportion:
        return GroupProportion(
            name=self.name,
            successes=self.get_successes(rate),
            trials=self.get_trials(rate),
            design_effect=self.design_effects[rate],
            pool_size=self.pool_size,
            candidate_count=self.candidate_count,
        )


def filter_by_pool_share[G: (GroupCounts, GroupProportion)](groups: Sequence[G], percent: int) -> list[G]:
    """Return the `groups` that have at least `percent`% of their combined pool."""
    total_pool_size = sum(group.pool_size for group in groups)
    return [group for group in groups if 100 * group.pool_size >= percent * total_pool_size]


@dataclass(frozen=True)
class Sample:
    """The counts that one `Analysis` is computed from."""

    attribute: str
    kind: SampleKind
    dataset: DatasetSummary
    all_groups: tuple[GroupCounts, ...]  # including suppressed groups, in the attribute's order
    unknown: GroupCounts
    strata: Strata | None  # its `group_index` indexes `all_groups`
    stratum_type: StratumType = "job"
    # When the strata are tenants: each cell's trials, adjusted for the group's job mix.
    adjusted_trials: dict[RateName, NumericArray] = field(default_factory=dict)
    # When the strata are tenants: the candidates of known groups whose outcomes the tenants withhold.
    withheld_count: int = 0
    # In a balanced sample: the people drawn from each candidate, for disclosure control.
    drawn_counts: IntArray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def groups(self) -> list[GroupCounts]:
        """The groups with at least MIN_GROUP_SIZE candidates. Only these enter a statistic."""
        return [group for group in self.all_groups if group.candidate_count >= MIN_GROUP_SIZE]

    @property
    def large_groups(self) -> list[GroupCounts]:
        return self.filter_by_share(LARGE_PERCENT)

    @property
    def main_rate(self) -> RateName:
        """The rate on which a pass requires intervals."""
        return get_stratum_rate(self.dataset)

    @cached_property
    def totals(self) -> list[int]:
        """The sums over `groups`, indexed by `Count`."""
        groups = self.groups
        return [sum(group.counts[index] for group in groups) for index in range(Count.FIRST_BADGE)]

    @cached_property
    def expected_successes(self) -> dict[RateName, dict[str, float]]:
        """By rate and group: the successes at each stratum's own rate. Has no groups without `strata`."""
        return {rate: self._compute_expected_successes(rate) for rate in RATE_SPECS}

    def filter_by_share(self, percent: int) -> list[GroupCounts]:
        return filter_by_pool_share(self.groups, percent)

    def sum_count(self, count_index: Count) -> int:
        return self.totals[count_index]

    def get_stratified_counts(self, rate: RateName) -> StratifiedCounts | None:
        if self.strata is None:
            return None
        spec, counts = RATE_SPECS[rate], self.strata.counts
        trials = self.adjusted_trials.get(rate, counts[spec.trials])
        return StratifiedCounts(
            self.strata.stratum_index, self.strata.group_index, counts[spec.successes], trials
        )

    def _compute_expected_successes(self, rate: RateName) -> dict[str, float]:
        if (cells := self.get_stratified_counts(rate)) is None:
            return {}
        is_included = np.array([group.candidate_count >= MIN_GROUP_SIZE for group in self.all_groups], bool)
        successes, trials = np.array([cells.successes, cells.trials]) * is_included[cells.group_index]
        stratum_rates = divide_or_default(
            np.bincount(cells.stratum_index, successes), np.bincount(cells.stratum_index, trials), 0
        )
        expected = np.bincount(
            cells.group_index, trials * stratum_rates[cells.stratum_index], len(self.all_groups)
        )
        return dict(zip((group.name for group in self.all_groups), expected.tolist(), strict=True))


def build_raw_sample(attribute: str, assignment: GroupAssignment, aggregates: Aggregates) -> Sample:
    """Return the sample of all candidates, grouped by `assignment`."""
    unknown, *groups = _sum_group_counts(assignment.group_index + 1, assignment, aggregates)
    return Sample(
        attribute=attribute,
        kind="raw",
        dataset=aggregates.dataset,
        all_groups=tuple(groups),
        unknown=unknown,
        strata=aggregates.by_job.get(attribute),
    )


def draw_balanced_sample(
    raw_sample: Sample, assignment: GroupAssignment, aggregates: Aggregates, min_group_size: int, seed: int
) -> tuple[Sample | None, Balancing]:
    """Draw the same number of candidates from each group that has at least `min_group_size`.

    Drawn candidates keep their rows and shortlist status. The sample is None unless two groups qualify.
    """
    groups = raw_sample.all_groups
    eligible_indices = [
        index for index, group in enumerate(groups) if group.candidate_count >= min_group_size
    ]
    excluded_names = tuple(group.name for group in groups if group.candidate_count < min_group_size)
    if len(eligible_indices) < 2:
        reason = Message("impact.undefined.balanced_sample", min_group_size=min_group_size)
        return None, Balancing(per_group=None, left_out=excluded_names, reason=reason)
    sizes = [groups[index].candidate_count for index in eligible_indices]
    group_size = min(sizes)
    # The raw counts minus the balanced ones give the outcomes of the candidates who are not drawn.
    if any(0 < size - group_size < MIN_GROUP_SIZE for size in sizes):
        group_size = max(group_size - MIN_GROUP_SIZE, MIN_GROUP_SIZE)
    drawn_counts: IntArray = np.zeros(
        len(assignment.group_index), "i1" if aggregates.weights is None else int
    )
    for group_index in eligible_indices:
        members: IntArray = np.flatnonzero(assignment.group_index == group_index)
        arguments = members, group_size, raw_sample.attribute, aggregates, seed
        if aggregates.weights is None:
            members = draw_members(*arguments)
        else:
            by_candidate = aggregates.by_candidate.copy()
            by_candidate[:, members] = draw_weighted_counts(*arguments)
            aggregates = replace(aggregates, by_candidate=by_candidate, weights=by_candidate[Count.POOL])
        drawn_counts[members] = 1 if aggregates.weights is None else aggregates.weights[members]
    # The candidates who are not drawn go to the slot of Unknown, which is then emptied.
    slots = (assignment.group_index + 1) * (drawn_counts > 0)
    others, *drawn_groups = _sum_group_counts(slots, assignment, aggregates)
    sample = replace(
        raw_sample,
        kind="balanced",
        all_groups=tuple(drawn_groups[index] for index in eligible_indices),
        unknown=GroupCounts(others.name, 0, 0, [0] * len(others.counts), dict.fromkeys(RATE_SPECS, 1.0)),
        strata=None,
        drawn_counts=drawn_counts,
    )
    return sample, Balancing(per_group=group_size, left_out=excluded_names)


def draw_members(
    members: IntArray, count: int, attribute: str, aggregates: Aggregates, seed: int
) -> IntArray:
    """Return the `count` candidate indices in `members` that the balanced sample of `attribute` takes."""
    if count == len(members):
        return members
    random_keys = derive_keys(aggregates.candidate_keys[members], seed, f"draw {attribute}")
    drawn_members: IntArray = members[random_keys <= np.partition(random_keys, count - 1)[count - 1]]
    return drawn_members


def draw_weighted_counts(
    members: IntArray, count: int, attribute: str, aggregates: Aggregates, seed: int
) -> IntArray:
    """Draw `count` people from the weighted `members`. Return their counts, indexed by [Count, member]."""
    counts = aggregates.by_candidate[:, members]
    # The people of one candidate differ only in whether they are shortlisted.
    weights = np.r_[counts[Count.SHORTLISTED], counts[Count.POOL] - counts[Count.SHORTLISTED]]
    keys = aggregates.candidate_keys[members]
    random_keys = derive_keys(np.r_[keys, hash_splitmix64(keys)], seed, f"draw {attribute}")
    shortlisted, others = draw_people(weights, random_keys, np.array([count])).reshape(2, -1)
    drawn_counts = np.tile(shortlisted, (len(counts), 1))
    drawn_counts[[Count.POOL, Count.NOT_SCORED, Count.POSITIVE, Count.TOP_BADGE]] += others
    return np.where(counts > 0, drawn_counts, 0)


def _sum_group_counts(
    slots: IntArray, assignment: GroupAssignment, aggregates: Aggregates
) -> list[GroupCounts]:
    """Return the counts of Unknown and then of each group. A candidate's slot is its group index plus 1."""
    names, weights = ("Unknown", *assignment.groups), aggregates.weights
    totals, moments = sum_by_slot(slots, len(names), aggregates)
    sizes = np.zeros(len(names), np.int64)
    add_weights(sizes, slots, weights)
    inferred_index = np.flatnonzero(assignment.source == LabelSource.INFERRED.value)
    inferred_counts = sum_weights_by_index(
        slots[inferred_index], take_weights(weights, inferred_index), len(names)
    )
    # Neither Unknown nor a suppressed group may affect the other groups, even through the pooled design
    # effect. Weighted candidates are independent people: without moments, their design effect is 1.
    moments *= (sizes >= MIN_GROUP_SIZE) & (weights is None)
    design_effects = np.hstack([compute_design_effects(*part) for part in np.split(moments, [1], axis=-1)])
    return [
        GroupCounts(
            name=name,
            candidate_count=int(sizes[slot]),
            inferred_count=int(inferred_counts[slot]),
            counts=totals[:, slot].tolist(),
            design_effects=dict(zip(RATE_SPECS, design_effects[:, slot].tolist(), strict=True)),
        )
        for slot, name in enumerate(names)
    ]
