"""Comparisons at cutoffs that recruiters can act on but that the four rates do not cover."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.aggregation.counts import Aggregates, CutoffCounts
from audit.aggregation.rates import Count
from audit.arrays import FloatArray, NumericArray
from audit.demographics.tables import GroupAssignment
from audit.impact.candidate_rates import compare_candidate_counts
from audit.impact.comparisons import PairComparison, ProportionComparison, compare_proportions
from audit.impact.finding_models import CutoffKind
from audit.impact.samples import REFERENCE_PERCENT, GroupProportion, Sample
from audit.stats.clustering import compute_design_effects

TOP_ROW_CUTOFFS = (10,)
TOP_PERCENT_CUTOFFS = (1, 2, 5, 10, 25, 50)
# At cutoffs below this percentage, a harmless shift in scores gives a low ratio with a wide interval.
MIN_BROAD_PERCENT = 5
# A shortlist that holds this share of the pool says little about who is ranked first.
MAX_SELECTIVE_SHARE = 0.5
# Scales the level of the heterogeneity and Unknown tests at a rank cutoff, to limit false blocks.
RANK_ALPHA_FACTOR = 0.1


@dataclass(frozen=True)
class CutoffComparison:
    kind: CutoffKind
    value: int  # rows in each job, percent of each job, or an index into the badges
    comparison: ProportionComparison
    unknown: GroupProportion | None = None  # set where the cutoff selects the same share of every job

    def is_concern(self, pair: PairComparison) -> bool:
        """Whether `pair` prevents a pass, given that its gap is significant."""
        if self.kind == "top_percent" and self.value < MIN_BROAD_PERCENT:
            return pair.is_below_four_fifths
        return pair.ratio < 1 and not pair.is_pass


def compare_cutoffs(
    sample: Sample, assignment: GroupAssignment, aggregates: Aggregates
) -> list[CutoffComparison]:
    """Compare the groups at each intermediate badge and, unless `top_k` covers it, at the top ranks."""
    if sample.dataset.pool == "unknown" or len(sample.filter_by_share(REFERENCE_PERCENT)) < 2:
        return []
    return [
        *_compare_badge_cutoffs(assignment, aggregates),
        *_compare_input_shortlist(assignment, aggregates),
        *_compare_rank_cutoffs(sample, assignment, aggregates),
    ]


def _compare_badge_cutoffs(assignment: GroupAssignment, aggregates: Aggregates) -> Iterator[CutoffComparison]:
    pool_sizes = aggregates.by_candidate[Count.POOL]
    for badge_index, successes in aggregates.middle_badge_counts.items():
        comparison = compare_candidate_counts(successes, pool_sizes, assignment, aggregates.cluster_index)
        yield CutoffComparison("badge", badge_index, comparison)


def _compare_input_shortlist(
    assignment: GroupAssignment, aggregates: Aggregates
) -> Iterator[CutoffComparison]:
    if (successes := aggregates.input_shortlist_counts) is not None:
        pool_sizes = aggregates.by_candidate[Count.POOL]
        comparison = compare_candidate_counts(successes, pool_sizes, assignment, aggregates.cluster_index)
        yield CutoffComparison("top_rows", aggregates.dataset.top_k, comparison)


def _compare_rank_cutoffs(
    sample: Sample, assignment: GroupAssignment, aggregates: Aggregates
) -> Iterator[CutoffComparison]:
    dataset, rank_counts = sample.dataset, aggregates.rank_counts
    if rank_counts is None or sample.attribute not in rank_counts.top_k.by_group:
        return
    is_selective = sample.sum_count(Count.SHORTLISTED) < MAX_SELECTIVE_SHARE * sample.sum_count(Count.POOL)
    if is_selective and not dataset.top_k_assumed and not aggregates.has_partial_jobs:
        return
    names = {group.name for group in sample.filter_by_share(REFERENCE_PERCENT)}
    group_indices = [index for index, group in enumerate(sample.all_groups) if group.name in names]
    subsample_groups = assignment.group_index[rank_counts.variance_subsample]

    def compare_at(kind: CutoffKind, counts: CutoffCounts, cutoff: int) -> CutoffComparison:
        counts = counts.select_cutoffs([counts.cutoffs.index(cutoff)])
        moments = [counts.compute_moments(subsample_groups == index) for index in group_indices]
        design_effects = compute_design_effects(*np.hstack(moments))
        successes = counts.by_group[sample.attribute][:, 0]
        trials = _standardize_trials(sample, aggregates, cutoff if kind == "top_rows" else None)
        proportions = [
            replace(
                sample.all_groups[index].get_proportion("shortlist"),
                successes=int(successes[index]),
                trials=max(round(trials[index]), int(successes[index])),
                design_effect=float(design_effect),
            )
            for index, design_effect in zip(group_indices, design_effects, strict=True)
        ]
        unknown = None
        if kind == "top_percent" and cutoff >= MIN_BROAD_PERCENT:
            # The variance subsample has no unknown candidates, so the largest available estimate is used.
            unknown = replace(
                sample.unknown.get_proportion("shortlist"),
                successes=int(counts.unknown_counts[sample.attribute][0]),
                design_effect=max(*sample.unknown.design_effects.values(), float(design_effects.max())),
            )
        return CutoffComparison(kind, cutoff, compare_proportions(proportions), unknown)

    yield from (
        compare_at("top_rows", rank_counts.top_k, cutoff)
        for cutoff in TOP_ROW_CUTOFFS
        if cutoff < dataset.top_k
    )
    if dataset.pool == "scored":  # otherwise a job's size is not that of its rows
        yield from (
            compare_at("top_percent", rank_counts.top_percent, cutoff) for cutoff in TOP_PERCENT_CUTOFFS
        )


def _standardize_trials(sample: Sample, aggregates: Aggregates, row_cutoff: int | None) -> NumericArray:
    """Return each group's pool size, adjusted for the smaller chance of a top rank in a larger job."""
    pool_sizes = np.array([group.pool_size for group in sample.all_groups])
    if row_cutoff is None or sample.dataset.pool != "scored" or (strata := sample.strata) is None:
        return pool_sizes
    job_rates = np.minimum(row_cutoff / np.maximum(aggregates.jobs.rows, 1), 1)
    cell_expected = strata.counts[Count.POOL] * job_rates[strata.stratum_index]
    expected: FloatArray = np.bincount(strata.group_index, cell_expected, len(pool_sizes))
    adjusted: FloatArray = expected * pool_sizes.sum() / expected.sum()
    return adjusted
