"""Detects regressions between a baseline result and the current one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.impact.models import Analysis
from audit.record import Message
from audit.rendering.messages import format_message, resolve_messages
from audit.results.change_models import Change, SettingChange, Snapshot
from audit.results.comparability import has_same_version, is_comparable
from audit.results.ratio_changes import compare_ratios
from audit.results.result import Result
from audit.stats.hypergeometric import compute_fisher_lower_tail

LOST_ATTRIBUTE_ALPHA = 0.001
# These settings locate the input or configure the output, and do not affect a statistic by themselves.
IGNORED_SETTINGS = {
    "name", "scores", "candidates", "encoding", "delimiter", "decimal", "window",
    "regression_margin", "sign_off", "ll144", "alternatives",
}  # fmt: skip


def build_snapshot(result: Result) -> Snapshot:
    """Return the verdicts and the lowest impact ratios of `result`."""
    analyses = _get_raw_analyses(result)
    return Snapshot(
        period=result.period,
        model=result.model,
        verdict=result.verdict,
        verdicts={
            attribute: analysis.verdict
            for attribute, analysis in analyses.items()
            if len(_count_candidates_by_group(analysis)) > 1 or attribute == INTERSECTION
        },
        lowest_ratios={
            attribute: ratio
            for attribute, analysis in analyses.items()
            if attribute != INTERSECTION and (ratio := _find_lowest_ratio(analysis)) is not None
        },
    )


def compare_results(before: Result, after: Result, margin: float, history: Sequence[Snapshot] = ()) -> Change:
    """Compare `after` with the baseline `before`. The messages of the returned change are resolved.

    A regression is a new adverse verdict, a ratio whose decrease is significant and greater than `margin`, or
    a lost attribute. `history` is the trend that precedes `after`, and defaults to `before` alone.
    """
    baseline, current = build_snapshot(before), build_snapshot(after)
    baseline_analyses, current_analyses = _get_raw_analyses(before), _get_raw_analyses(after)
    comparable_attributes = {key for key in baseline_analyses if is_comparable(before, after, key)}
    ratio_changes = compare_ratios(baseline_analyses, current_analyses, margin, comparable_attributes)
    regressions = [
        Message("change.regression.attribute_lost", attribute=attribute)
        for attribute in sorted(baseline.verdicts.keys() - current.verdicts.keys() - {INTERSECTION})
        if attribute in comparable_attributes and _has_lost_labels(before, after, attribute)
    ]
    # Another version can give the same data another verdict, so only its counts are comparable.
    is_same_method = has_same_version(before, after)
    if is_same_method:
        regressions += _describe_new_adverse_verdicts(baseline, current)
    regressions += [
        Message("change.regression.ratio", change=change, dataset=after.scope)
        for change in ratio_changes
        if change.regression
    ]
    unmatched_groups = _get_group_keys(baseline_analyses) ^ _get_group_keys(current_analyses)
    unmatched_labels = [
        format_message("change.group", attribute=attribute, group=group)
        for attribute, group in unmatched_groups
    ]
    change = Change(
        before=baseline,
        after=current,
        regression=bool(regressions),
        definition="new_adverse_verdict",
        less_evidence=is_same_method and (baseline.verdict, current.verdict) == ("pass", "inconclusive"),
        summary="",
        regressions=tuple(regressions),
        margin=margin,
        ratios=tuple(ratio_changes),
        not_compared=tuple(sorted(unmatched_labels)),
        changed_settings=tuple(_find_changed_settings(before, after)),
        trend=(*(history or [baseline]), current),
    )
    return resolve_messages(change.model_copy(update={"summary": _describe_change(change)}))


def describe_verdict_change(change: Change) -> Message:
    """Return the sentence that compares the two verdicts of `change`."""
    before, after = change.before.verdict, change.after.verdict
    if before == after:
        code = "unchanged"
    elif change.less_evidence:
        code = "less_evidence"
    elif change.has_method_change or after == "adverse" or before == "pass":
        code = "changed"
    else:
        code = "improved" if after == "pass" else "no_longer_adverse"
    return Message(f"change.verdict.{code}", before=before, after=after)


def _get_raw_analyses(result: Result) -> dict[str, Analysis]:
    return {analysis.attribute: analysis for analysis in result.analyses if analysis.sample == "raw"}


def _get_group_keys(analyses: dict[str, Analysis]) -> set[tuple[str, str]]:
    """Return (attribute, group) for each unsuppressed group of a single attribute."""
    return {
        (attribute, group.group)
        for attribute, analysis in analyses.items()
        for group in analysis.groups
        if not group.withheld and attribute != INTERSECTION
    }


def _find_lowest_ratio(analysis: Analysis) -> float | None:
    """Return the lowest impact ratio between large groups, over all rates."""
    ratios = []
    for rate in analysis.measures:
        values = [
            value
            for group in analysis.groups
            if group.large and (value := group.rates[rate].rate) is not None
        ]
        if len(values) > 1 and max(values):
            ratios.append(min(values) / max(values))
    return min(ratios, default=None)


def _count_candidates_by_group(analysis: Analysis | None) -> dict[str, int]:
    """Return the size of each group that is large enough to be compared."""
    groups = analysis.groups if analysis else ()
    return {group.group: group.candidates for group in groups if group.candidates >= MIN_GROUP_SIZE}


def _has_lost_labels(before: Result, after: Result, attribute: str) -> bool:
    """Whether the share of candidates in a group of `attribute`, or in all of them, decreased significantly.

    If not, sampling variation or a smaller period explains why a group is below the minimum size.
    """
    baseline, current = (_count_candidates_by_group(result.analysis(attribute)) for result in (before, after))
    # A group below the minimum size may be counted as Unknown, so its upper bound is used.
    upper_bound = MIN_GROUP_SIZE - 1 if current else 0
    current_counts = [current.get(group, upper_bound) for group in baseline]
    p_values = compute_fisher_lower_tail(
        np.array([*current_counts, min(sum(current_counts), after.scope.candidates)]),
        np.array(after.scope.candidates),
        np.array([*baseline.values(), sum(baseline.values())]),
        np.array(before.scope.candidates),
    )
    return bool(p_values.min() <= LOST_ATTRIBUTE_ALPHA)


def _describe_new_adverse_verdicts(baseline: Snapshot, current: Snapshot) -> Iterator[Message]:
    if current.verdict != "adverse":
        return
    if baseline.verdict != "adverse":
        yield Message("change.regression.verdict", before=baseline.verdict, after=current.verdict)
        return
    for attribute, verdict in current.verdicts.items():
        is_newly_adverse = verdict == "adverse" and baseline.verdicts.get(attribute, verdict) != "adverse"
        if is_newly_adverse and attribute != INTERSECTION:
            yield Message("change.regression.attribute_adverse", attribute=attribute)


def _find_changed_settings(before: Result, after: Result) -> Iterator[SettingChange]:
    def get_settings(result: Result) -> dict[str, Any]:
        return {"model": result.model, "version": result.provenance.version} | result.provenance.settings

    baseline = get_settings(before)
    for key, value in get_settings(after).items():
        if key in baseline and key not in IGNORED_SETTINGS and baseline[key] != value:
            yield SettingChange(key=key, before=baseline[key], after=value)


def _describe_change(change: Change) -> Message:
    baseline_code = "same_period" if change.before.period == change.after.period else "earlier_period"
    baseline_phrase = Message(f"change.baseline.{baseline_code}", period=change.before.period)
    if change.regressions:
        summary = Message(
            "change.summary.regression", baseline=baseline_phrase, regression=change.regressions[0]
        )
    else:
        summary = Message(
            "change.summary.no_regression",
            baseline=baseline_phrase,
            verdict=describe_verdict_change(change),
            has_ratios=bool(change.ratios),
            has_method_change=change.has_method_change,
        )
    if change.has_method_change:
        summary = Message("change.summary.with_method", summary=summary)
    if keys := [setting.key for setting in change.changed_settings if setting.key != "version"]:
        summary = Message("change.summary.with_settings", summary=summary, keys=keys)
    return summary
