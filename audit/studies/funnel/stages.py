"""Pass-through rates and impact ratios at each stage, tested in the same way as the audit's own rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.arrays import IntArray, combine_indices
from audit.demographics.tables import GroupAssignment
from audit.impact.comparisons import PairComparison, ProportionComparison, compare_proportions
from audit.impact.models import Verdict
from audit.impact.samples import LARGE_PERCENT, GroupProportion, StratifiedCounts, filter_by_pool_share
from audit.impact.significance import SignificanceCriterion, is_below_four_fifths
from audit.record import Message
from audit.studies.clusters import find_representatives
from audit.studies.funnel.models import FunnelStep, PassThroughRate
from audit.studies.funnel.proportions import CandidatePatterns, count_by_candidate


@dataclass(frozen=True)
class _StageCounts:
    """The number of rows that reached one stage."""

    by_pattern: IntArray  # for one candidate of each of the `CandidatePatterns`
    by_job: IntArray  # shape (job count, group count)


@dataclass(frozen=True)
class AttributeTransitions:
    """One attribute's comparisons for each stage, before a significance level is chosen."""

    groups: tuple[str, ...]
    from_previous: list[ProportionComparison]
    # None if the pool is incomplete. The same object as in `from_previous` if the denominators are equal.
    from_pool: list[ProportionComparison | None]

    @property
    def test_count(self) -> int:
        """The number of pairs of groups tested. A comparison that is in both lists counts once."""
        comparisons = (*self.from_previous, *self.from_pool)
        unique = {id(comparison): comparison for comparison in comparisons if comparison}
        return sum(comparison.test_count for comparison in unique.values() if _is_selective(comparison))

    def build_steps(self, stages: Sequence[str], criterion: SignificanceCriterion) -> tuple[FunnelStep, ...]:
        return tuple(
            FunnelStep(
                stage=stage,
                previous=previous_stage,
                selective=_is_selective(from_previous),
                pass_through=self._build_rates(from_previous, criterion),
                cumulative=self._build_rates(from_pool, criterion),
            )
            for stage, previous_stage, from_previous, from_pool in zip(
                stages, (None, *stages[:-1]), self.from_previous, self.from_pool, strict=True
            )
        )

    def _build_rates(
        self, comparison: ProportionComparison | None, criterion: SignificanceCriterion
    ) -> tuple[PassThroughRate, ...]:
        """Return a rate for each of `groups`. One that was not compared has only a reason."""
        rates, reason = {}, Message("funnel.reason.unknown_pool")
        if comparison is not None:
            rates = {group.name: _build_rate(group, comparison, criterion) for group in comparison.groups}
            reason = Message("terms.suppressed")
        return tuple(rates.get(group) or PassThroughRate(group=group, reason=reason) for group in self.groups)


def compute_stage_transitions(
    assignment: GroupAssignment,
    aggregates: Aggregates,
    row_data: RowLevelData,
    stage_count: int,
    is_pool_complete: bool,
) -> AttributeTransitions:
    """Compare the groups' rates of reaching each stage, from the previous stage and from the pool.

    `row_data.candidate_index` holds the representatives of `find_representatives`.
    """
    job_count, group_count = aggregates.dataset.jobs, len(assignment.groups)
    # Level 0 is the table's rows, and level i + 1 is stage i.
    levels = np.fmax(row_data.auxiliary_columns["stage"] + 1, 0).astype(np.int16)
    by_candidate = count_by_candidate(
        levels, stage_count + 1, row_data.candidate_index, len(assignment.group_index)
    )
    shape = stage_count + 1, job_count, group_count + 1
    cell_index = combine_indices(levels, row_data.job_index, job_count)
    cell_index = combine_indices(cell_index, (assignment.group_index + 1)[row_data.candidate_index], shape[2])
    by_job = np.bincount(cell_index, minlength=math.prod(shape)).reshape(shape)[..., 1:]
    for level in reversed(range(stage_count)):
        by_candidate[level] += by_candidate[level + 1]
        by_job[level] += by_job[level + 1]
    if is_pool_complete and aggregates.dataset.pool == "candidates":
        by_job[0] = assignment.candidate_counts
        by_candidate[0] = job_count * np.bincount(
            find_representatives(aggregates), minlength=len(by_candidate[0])
        )

    patterns = CandidatePatterns.from_counts(by_candidate, assignment)
    pool, *stages = map(_StageCounts, patterns.counts, by_job, strict=True)
    from_previous, from_pool = [], []
    for previous, current in pairwise([pool, *stages]):
        cumulative = _compare_stage_counts(current, pool, patterns) if is_pool_complete else None
        from_pool.append(cumulative)
        if cumulative and np.array_equal(previous.by_job, pool.by_job):
            from_previous.append(cumulative)
        else:
            from_previous.append(_compare_stage_counts(current, previous, patterns))
    return AttributeTransitions(assignment.groups, from_previous, from_pool)


def _compare_stage_counts(
    successes: _StageCounts, trials: _StageCounts, patterns: CandidatePatterns
) -> ProportionComparison:
    proportions = patterns.sum_proportions(successes.by_pattern, trials.by_pattern)
    groups = [
        GroupProportion(
            name=name,
            successes=int(proportions.successes[group_index]),
            trials=int(proportions.trials[group_index]),
            design_effect=float(proportions.design_effects[group_index]),
            pool_size=int(proportions.trials[group_index]),
            candidate_count=int(proportions.candidate_counts[group_index]),
        )
        for group_index, name in enumerate(patterns.assignment.groups)
    ]
    has_multiple_jobs = len(trials.by_job) > 1
    strata = StratifiedCounts.from_tables(successes.by_job, trials.by_job) if has_multiple_jobs else None
    return compare_proportions(groups, strata)


def _is_selective(comparison: ProportionComparison) -> bool:
    return any(group.successes < group.trials for group in comparison.groups)


def _build_rate(
    group: GroupProportion, comparison: ProportionComparison, criterion: SignificanceCriterion
) -> PassThroughRate:
    rate = PassThroughRate(
        group=group.name,
        successes=group.successes,
        trials=group.trials,
        rate=group.rate,
        design_effect=group.design_effect,
        large=group in filter_by_pool_share(comparison.groups, LARGE_PERCENT),
    )
    if comparison.metadata.reference is None:
        return rate.model_copy(update={"reason": comparison.metadata.reason})
    pair = comparison.get_pair(group, comparison.metadata.reference)
    adverse_pairs = [
        other for other in comparison.get_pairs(group) if _classify_pair(other, criterion) == "adverse"
    ]
    if adverse_pairs and pair not in adverse_pairs:
        pair = min(adverse_pairs, key=lambda adverse_pair: adverse_pair.ratio)
    if pair is None:  # `group` is the reference
        return rate.model_copy(update={"impact_ratio": 1.0, "status": "pass"})
    return rate.model_copy(
        update={
            "against": pair.reference.name,
            "impact_ratio": pair.ratio,
            "interval": pair.interval,
            "p_value": pair.p_value,
            "within_jobs": criterion.build_stratified_comparison(pair),
            "status": _classify_pair(pair, criterion),
        }
    )


def _classify_pair(pair: PairComparison, criterion: SignificanceCriterion) -> Verdict:
    if criterion.is_adverse_pooled(pair) or criterion.is_adverse_within(pair):
        return "adverse"
    return "pass" if pair.is_pass and not is_below_four_fifths(pair.within_strata) else "inconclusive"
