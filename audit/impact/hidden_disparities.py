"""Tests for disparities that fall short of an adverse finding, but that prevent a pass.

Each `find_*` function is the test of one pass condition. Unless a comment says otherwise, it flags at most
BLOCKING_ALPHA of the attributes of a fair model.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from audit.aggregation.counts import TOP_RANK_INDEX, TOP_RANK_PERCENT
from audit.constants import FOUR_FIFTHS, INTERSECTION
from audit.impact.comparisons import (
    PairComparison,
    ProportionComparison,
    combine_design_effects,
    compare_pair,
    pool_groups,
)
from audit.impact.cutoff_rates import RANK_ALPHA_FACTOR
from audit.impact.evidence import SampleEvidence
from audit.impact.finding_models import ReasonDetail
from audit.impact.samples import REFERENCE_PERCENT
from audit.impact.significance import BLOCKING_ALPHA
from audit.impact.strata import find_suspect_strata
from audit.impact.stratum_cells import StratumCells
from audit.stats.heterogeneity import estimate_heterogeneity

# Two-sided levels for a group that is not large and is below four-fifths. The first is for a group with
# REFERENCE_PERCENT of the pool on the main rate, and the second for either of those two alone.
SMALL_GROUP_ALPHAS = (0.05, 0.005)
# Variation between strata matters when it puts 1 stratum in 20 below four-fifths.
TAIL_Z = 1.645


def find_significant_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each group that is significantly behind the largest one, and may be below four-fifths of it."""
    sample = evidence.sample
    large_names = {group.name for group in sample.large_groups}
    sizable_names = {group.name for group in sample.filter_by_share(REFERENCE_PERCENT)}
    pairs = [(item.rate, pair) for item in evidence.compared_rates for pair in _list_planned_pairs(item)]
    for rate, pair in pairs:
        small_group_alpha = 0.0
        if pair.group.name not in large_names and sample.attribute != INTERSECTION:
            shortfall_count = (rate != sample.main_rate) + (pair.group.name not in sizable_names)
            small_group_alpha = (*SMALL_GROUP_ALPHAS, 0.0)[shortfall_count]
        # The p-values are two-sided, and only one direction counts.
        family_alpha = 2 * BLOCKING_ALPHA / len(pairs)
        for scope, estimate in (("pooled", pair), ("within_jobs", pair.within_strata)):
            if estimate is None or estimate.ratio >= 1 or (scope != "pooled" and sample.kind != "raw"):
                continue
            may_be_low = estimate.interval is None or estimate.interval[0] < FOUR_FIFTHS
            is_low = estimate.ratio < FOUR_FIFTHS
            if estimate.p_value <= max(family_alpha * may_be_low, small_group_alpha * is_low) > 0:
                yield ReasonDetail.model_validate(
                    _describe_pair(pair)
                    | {"rate": rate, "scope": scope}
                    | {"ratio": estimate.ratio, "interval": estimate.interval, "p_value": estimate.p_value}
                )
                break


def find_small_groups_gap(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield a gap of the groups that are not large, pooled, since each may be too small to show it alone."""
    sample, rate = evidence.sample, evidence.sample.main_rate
    large_groups = [group.get_proportion(rate) for group in sample.large_groups]
    small_groups = [
        group for group in evidence.comparisons[rate].groups if group not in large_groups and group.trials
    ]
    largest = max(large_groups, key=lambda group: group.pool_size, default=None)
    if len(small_groups) < 2 or sample.attribute == INTERSECTION or not (largest and largest.successes):
        return
    pair = compare_pair(pool_groups(small_groups), largest)
    if pair.is_below_four_fifths and pair.p_value <= 2 * BLOCKING_ALPHA:
        yield ReasonDetail.model_validate(_describe_pair(pair) | {"group": None, "rate": rate})


def find_cutoff_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each group's most significant gap at another cutoff, if it may be below four-fifths."""
    pairs = [
        (item, pair) for item in evidence.cutoff_comparisons for pair in _list_planned_pairs(item.comparison)
    ]
    details = {}
    for cutoff, pair in sorted(pairs, key=lambda entry: entry[1].p_value, reverse=True):
        if cutoff.is_concern(pair) and pair.p_value <= 2 * BLOCKING_ALPHA / len(pairs):
            details[pair.group.name] = ReasonDetail(
                **_describe_pair(pair), cutoff_kind=cutoff.kind, cutoff=cutoff.value
            )
    yield from details.values()


def find_superseded_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each significant gap in the rows that later ones replaced, if it may be below four-fifths."""
    details: dict[str, ReasonDetail] = {}
    for rate, comparison in evidence.superseded_comparisons.items():
        for pair in _select_significant_gaps(comparison, len(evidence.superseded_comparisons)):
            if not pair.is_pass:
                details.setdefault(pair.group.name, ReasonDetail(**_describe_pair(pair), rate=rate))
    yield from details.values()


def find_subgroup_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each subgroup that is significantly behind, and below four-fifths. No figure is published."""
    details: dict[str, ReasonDetail] = {}
    for comparison in evidence.subgroup_comparisons:
        for pair in _select_significant_gaps(comparison, len(evidence.subgroup_comparisons)):
            if pair.is_below_four_fifths:
                detail = ReasonDetail(
                    subgroup=pair.group.name, against=pair.reference.name, rate=comparison.rate
                )
                details.setdefault(pair.group.name, detail)
    yield from details.values()


def find_unscored_gaps(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each significant gap in who has a score row, if it may put the main rate below four-fifths."""
    main_pairs = evidence.comparisons[evidence.sample.main_rate].pairs
    for pair in _select_significant_gaps(evidence.scored_share_comparison):
        main_pair = main_pairs.get(pair.group.name, {}).get(pair.reference.name)
        if pair.ratio * (main_pair.interval[0] if main_pair else 1) < FOUR_FIFTHS:
            yield ReasonDetail(**_describe_pair(pair))


def find_uneven_strata(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each pair of groups whose ratio varies enough between strata to put some below four-fifths.

    Small strata are too noisy to test one by one, and opposite gaps in them cancel out in every total.
    """
    sample = evidence.sample
    groups = sorted(sample.filter_by_share(REFERENCE_PERCENT), key=lambda group: -group.pool_size)
    group_indices = [sample.all_groups.index(group) for group in groups]
    tests = [
        (cells, ReasonDetail(rate=cells.rate)) for cells in (*evidence.stratum_cells, *evidence.week_cells)
    ]
    if any(item.kind == "top_percent" for item in evidence.cutoff_comparisons):
        # The first cells are those of the main rate, whose design effects stand in for the cutoff's.
        rank_detail = ReasonDetail(cutoff_kind="top_percent", cutoff=TOP_RANK_PERCENT)
        tests += [(cells, rank_detail) for cells, _ in tests[:1] if cells.stratification.scope == "jobs"]
    alpha = BLOCKING_ALPHA / max(len(tests) * (len(groups) - 1), 1)
    for group, group_index in zip(groups[1:], group_indices[1:], strict=True):
        for cells, detail in tests:
            success_index = None if detail.rate else TOP_RANK_INDEX
            tables = cells.build_paired_tables(group_index, group_indices[0], success_index)
            proportions = group.get_proportion(cells.rate), groups[0].get_proportion(cells.rate)
            y1, n1, y2, n2 = tables.counts
            estimate = estimate_heterogeneity(
                y1,
                n1,
                y2,
                n2,
                tables.stratum_index,
                tables.design_effects,
                combine_design_effects(*proportions),
                alpha * (1 if detail.rate else RANK_ALPHA_FACTOR),
            )
            if estimate is None:
                continue
            if abs(estimate.mean_log_ratio) + TAIL_Z * estimate.log_ratio_deviation > -math.log(FOUR_FIFTHS):
                yield ReasonDetail(
                    **detail.model_dump(exclude_none=True),
                    group=group.name,
                    against=groups[0].name,
                    scope=cells.stratification.scope,
                    p_value=estimate.p_value,
                )
                break


def find_unpublished_gaps(tables: Sequence[StratumCells]) -> Iterator[ReasonDetail]:
    """Yield each group's first gap in a single stratum of `tables`, whose figures are not published."""
    details: dict[str, ReasonDetail] = {}
    for cells in tables:
        for finding in find_suspect_strata(cells, BLOCKING_ALPHA / len(tables)):
            fields = finding.model_dump(include={"group", "against", "rate", "scope"})
            details.setdefault(
                finding.group, ReasonDetail(**fields, places=tuple(dict.fromkeys(finding.places)))
            )
    yield from details.values()


def has_significant_deficit(evidence: SampleEvidence) -> bool:
    """Whether a group is significantly behind on the main rate, by any amount."""
    return bool(_select_significant_gaps(evidence.comparisons[evidence.sample.main_rate]))


def _select_significant_gaps(
    comparison: ProportionComparison | None, rate_count: int = 1
) -> list[PairComparison]:
    """Return each group's most significant planned pair with a deficit. `rate_count` rates share alpha."""
    pairs = _list_planned_pairs(comparison) if comparison else []
    significant_pairs = {
        pair.group.name: pair
        for pair in sorted(pairs, key=lambda pair: pair.p_value, reverse=True)
        if pair.ratio < 1 and pair.p_value <= 2 * BLOCKING_ALPHA / len(pairs) / rate_count
    }
    return list(significant_pairs.values())


def _list_planned_pairs(comparison: ProportionComparison) -> list[PairComparison]:
    """Pair each group with the largest one, and the largest with each eligible reference.

    These pairs do not depend on the outcomes, unlike those with the highest rate.
    """
    largest = max(comparison.groups, key=lambda group: group.pool_size, default=None)
    if largest is None:
        return []
    pairs = (comparison.get_pair(group, largest.name) for group in comparison.groups)
    return [*filter(None, pairs), *comparison.get_pairs(largest)]


def _describe_pair(pair: PairComparison) -> dict[str, Any]:
    return {
        "group": pair.group.name,
        "against": pair.reference.name,
        "ratio": pair.ratio,
        "interval": pair.interval,
        "p_value": pair.p_value,
    }
