"""The conditions for a pass. An attribute that is not adverse passes only if it violates none of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from audit.aggregation.rates import Count
from audit.constants import FOUR_FIFTHS
from audit.impact.comparisons import find_inconclusive_pairs
from audit.impact.descriptions import describe_reason
from audit.impact.evidence import SampleEvidence
from audit.impact.finding_models import (
    EstimationMethod,
    Finding,
    Reason,
    ReasonCode,
    ReasonDetail,
    ReasonKind,
)
from audit.impact.findings import has_enough_successes
from audit.impact.hidden_disparities import (
    find_cutoff_gaps,
    find_significant_gaps,
    find_small_groups_gap,
    find_subgroup_gaps,
    find_superseded_gaps,
    find_uneven_strata,
    find_unpublished_gaps,
    find_unscored_gaps,
    has_significant_deficit,
)
from audit.impact.samples import REFERENCE_PERCENT, Sample
from audit.impact.segregation import find_segregated_pairs
from audit.impact.unknown_group import find_unknown_gaps


@dataclass(frozen=True)
class PassCondition:
    """`code` also names the sentence in `impact.toml`. A violation that is a `Finding` has its own."""

    code: ReasonCode
    kind: ReasonKind
    find_violations: Callable[[SampleEvidence], Iterable[ReasonDetail | Finding]]
    # Whether the violation would remain in a larger sample from the same source. The kind "data" implies it.
    is_structural: bool = False


def _flag_if(
    is_violated: Callable[[SampleEvidence], object],
) -> Callable[[SampleEvidence], list[ReasonDetail]]:
    return lambda evidence: [ReasonDetail()] if is_violated(evidence) else []


def _select_findings(is_violation: Callable[[Finding], object]) -> Callable[[SampleEvidence], list[Finding]]:
    return lambda evidence: list(filter(is_violation, evidence.findings))


def _find_mostly_unknown(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    sample = evidence.raw_sample or evidence.sample
    known_size = sample.sum_count(Count.POOL)
    total_size = sum(group.pool_size for group in (*sample.all_groups, sample.unknown))
    if 2 * known_size < total_size:
        yield ReasonDetail(share=known_size / total_size)


def _find_withheld_groups(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    sample = evidence.raw_sample or evidence.sample
    known_count = sample.withheld_count + sum(group.candidate_count for group in sample.all_groups)
    if 100 * sample.withheld_count >= REFERENCE_PERCENT * known_count > 0:
        yield ReasonDetail(share=sample.withheld_count / known_count)


def _find_no_contrast(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    sample, rate = evidence.sample, evidence.sample.main_rate
    if sample.dataset.pool == "unknown" or len(sample.groups) < 2:
        return
    if all(group.get_successes(rate) == group.get_trials(rate) for group in sample.groups):
        yield ReasonDetail(rate=rate, share=1)
    elif sample.large_groups and not any(group.get_successes(rate) for group in sample.large_groups):
        yield ReasonDetail(rate=rate, share=0)


def _find_wide_intervals(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    sample, rate = evidence.sample, evidence.sample.main_rate
    if sample.dataset.pool == "unknown" or any(True for _ in _find_no_contrast(evidence)):
        return
    large_groups = [group.get_proportion(rate) for group in sample.large_groups]
    for pair in find_inconclusive_pairs(evidence.comparisons[rate], large_groups):
        yield ReasonDetail(
            group=pair.group.name,
            against=pair.reference.name,
            rate=rate,
            ratio=pair.ratio,
            interval=pair.interval,
        )


def _find_few_shared_jobs(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield each segregated pair of large groups whose within-job interval does not meet four-fifths."""
    comparison = evidence.comparisons[rate := evidence.sample.main_rate]
    for group, largest, overlap in find_segregated_pairs(evidence.sample):
        pair = comparison.get_pair(group, largest.name)
        interval = pair.within_strata.interval if pair and pair.within_strata else None
        if interval is None or min(interval[0], 1 / interval[1]) < FOUR_FIFTHS:
            yield ReasonDetail(
                group=group.name, against=largest.name, rate=rate, interval=interval, share=overlap
            )


def _has_suspect_floor(evidence: SampleEvidence) -> bool:
    """Scores that end abruptly on both sides may be whole, so they count only beside a significant gap."""
    signs = evidence.omission_signs
    return signs.has_score_floor and (not signs.has_score_ceiling or has_significant_deficit(evidence))


def _find_row_limit(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    if jobs := evidence.omission_signs.limited_jobs:
        yield ReasonDetail(scope="jobs", places=jobs)


def _find_low_race_estimate(evidence: SampleEvidence) -> Iterator[ReasonDetail]:
    """Yield the lowest ratio between large groups by either estimator, if it is below four-fifths."""
    if (race_rates := evidence.race_rates) is None:
        return
    ratios = [
        (ratio, comparison.rate, method, group, against)
        for comparison in filter(has_enough_successes, evidence.compared_rates)
        for method in get_args(EstimationMethod)
        for group in race_rates.large_groups
        for against in race_rates.large_groups
        if (ratio := race_rates.compute_ratio(comparison.rate, method, group, against)) is not None
    ]
    if ratios and min(ratios)[0] < FOUR_FIFTHS:
        ratio, rate, method, group, against = min(ratios)
        yield ReasonDetail(group=group, against=against, rate=rate, method=method, ratio=ratio)


def _has_raw_stratified_finding(evidence: SampleEvidence) -> bool:
    """A balanced sample pools all strata, so it cannot clear what its raw sample shows inside them."""
    return any(finding.kind == "adverse" and finding.scope != "pooled" for finding in evidence.raw_findings)


# In the order in which the reasons are reported.
PASS_CONDITIONS = (
    PassCondition("too_few_groups", "data", _flag_if(lambda evidence: len(evidence.sample.groups) < 2)),
    PassCondition(
        "pool_unknown", "data", _flag_if(lambda evidence: evidence.sample.dataset.pool == "unknown")
    ),
    PassCondition("pool_incomplete", "data", _flag_if(lambda evidence: evidence.is_pool_incomplete)),
    PassCondition(
        "filtered_groups", "data", _flag_if(lambda evidence: evidence.omission_signs.has_group_filter)
    ),
    PassCondition(
        "filtered_outcomes", "data", _flag_if(lambda evidence: evidence.omission_signs.has_outcome_filter)
    ),
    PassCondition("score_floor", "data", _flag_if(_has_suspect_floor)),
    PassCondition("row_limit", "data", _find_row_limit),
    PassCondition(
        "selective_answers", "data", _flag_if(lambda evidence: evidence.has_outcome_dependent_answers)
    ),
    PassCondition("mostly_unknown", "data", _find_mostly_unknown),
    PassCondition("withheld_groups", "data", _find_withheld_groups),
    PassCondition("job_level", "disparity", _flag_if(_has_raw_stratified_finding)),
    PassCondition(
        "job_mix",
        "disparity",
        _select_findings(lambda finding: finding.kind == "job_mix"),
        is_structural=True,
    ),
    PassCondition(
        "stratum_gap",
        "disparity",
        _select_findings(lambda finding: finding.kind == "unconfirmed" and finding.places),
    ),
    PassCondition("week_gap", "disparity", lambda evidence: find_unpublished_gaps(evidence.week_cells)),
    PassCondition(
        "category_month_gap",
        "disparity",
        lambda evidence: find_unpublished_gaps(evidence.category_month_cells),
    ),
    PassCondition("subgroup_gap", "disparity", find_subgroup_gaps),
    PassCondition("significant_gap", "disparity", find_significant_gaps),
    PassCondition("small_groups_gap", "disparity", find_small_groups_gap),
    PassCondition("uneven_strata", "disparity", find_uneven_strata),
    PassCondition("cutoff_gap", "disparity", find_cutoff_gaps),
    PassCondition("superseded_gap", "disparity", find_superseded_gaps, is_structural=True),
    PassCondition("unscored_gap", "disparity", find_unscored_gaps, is_structural=True),
    PassCondition("unknown_gap", "disparity", find_unknown_gaps, is_structural=True),
    PassCondition(
        "under_four_fifths",
        "precision",
        _select_findings(lambda finding: finding.kind == "unconfirmed" and not finding.places),
    ),
    PassCondition(
        "too_few_large_groups",
        "data",
        _flag_if(lambda evidence: len(evidence.sample.large_groups) < 2 <= len(evidence.sample.groups)),
    ),
    PassCondition("no_contrast", "data", _find_no_contrast),
    PassCondition("wide_interval", "precision", _find_wide_intervals),
    PassCondition("few_shared_jobs", "precision", _find_few_shared_jobs),
    PassCondition("race_estimate", "precision", _find_low_race_estimate),
)


def find_reasons(evidence: SampleEvidence) -> list[Reason]:
    """Return a reason for each violation of a pass condition. `evidence.findings` must have their `text`."""
    sample = evidence.sample
    return [
        _build_reason(condition, violation, sample)
        for condition in PASS_CONDITIONS
        for violation in condition.find_violations(evidence)
    ]


def can_more_data_help(reasons: Iterable[Reason]) -> bool:
    structural_codes = {item.code for item in PASS_CONDITIONS if item.is_structural or item.kind == "data"}
    return structural_codes.isdisjoint(reason.code for reason in reasons)


def _build_reason(condition: PassCondition, violation: ReasonDetail | Finding, sample: Sample) -> Reason:
    if isinstance(violation, Finding):
        detail = ReasonDetail(
            group=violation.group, against=violation.against, rate=violation.rate, scope=violation.scope
        )
        return Reason(code=condition.code, kind=condition.kind, detail=detail, text=violation.text)
    text = describe_reason(condition.code, violation, sample.attribute, sample.dataset, sample.stratum_type)
    return Reason(code=condition.code, kind=condition.kind, detail=violation, text=text)
