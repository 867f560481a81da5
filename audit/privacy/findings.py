"""Removes figures from an analysis while keeping its findings and its verdict."""

import math
from collections.abc import Sequence

from audit.aggregation.models import DatasetSummary
from audit.constants import FOUR_FIFTHS
from audit.impact.descriptions import describe_finding, describe_reason
from audit.impact.finding_models import Finding, Reason, ReasonDetail
from audit.impact.models import Analysis, Rate, UnknownGroup
from audit.impact.verdicts import compute_attribute_verdict
from audit.record import Message

# A withheld ratio is rounded up to a multiple of 1 / RATIO_STEPS, and at most to four-fifths.
RATIO_STEPS = 4
# A withheld adjusted p-value is rounded up to one of these. The portfolio's tests need an upper bound.
P_VALUE_BOUNDS = (1e-6, 1e-3, 0.05)


def suppress_figures(finding: Finding, dataset: DatasetSummary) -> Finding:
    """Return `finding`, whose ratio is under four-fifths, with only coarse upper bounds of its statistics."""
    identity = finding.model_dump(
        include={"kind", "scope", "attribute", "group", "against", "rate", "places"}
    )
    ratio = min((math.floor(finding.ratio * RATIO_STEPS) + 1) / RATIO_STEPS, FOUR_FIFTHS)
    p_value = finding.adjusted_p_value
    bound = None if p_value is None else next((bound for bound in P_VALUE_BOUNDS if p_value <= bound), 1.0)
    return describe_finding(Finding(**identity, ratio=ratio, adjusted_p_value=bound, withheld=True), dataset)


def restore_verdict(analysis: Analysis, full_analysis: Analysis, dataset: DatasetSummary) -> Analysis:
    """Return the raw `analysis`, made at least as severe as `full_analysis`, which omits no candidate."""
    findings = list(analysis.findings)
    for full_finding in full_analysis.findings:
        matches = [finding for finding in findings if _is_same_disparity(finding, full_finding)]
        if full_finding.kind == "adverse" and not any(finding.kind == "adverse" for finding in matches):
            restored = suppress_figures(full_finding, dataset)
            findings = [restored, *(finding for finding in findings if finding not in matches)]
    adverse_groups = {finding.group for finding in findings if finding.kind == "adverse"}
    reasons: Sequence[Reason] = analysis.reasons
    if adverse_groups:
        reasons = ()
    elif (full_analysis.reasons and not reasons) or (
        full_analysis.blocking_reasons and not analysis.blocking_reasons
    ):
        reason = (full_analysis.blocking_reasons or full_analysis.reasons)[0]
        reasons = (
            *reasons,
            _build_bare_reason(reason.model_copy(update={"code": "borderline"}), analysis, dataset),
        )
    return analysis.model_copy(
        update={
            "verdict": compute_attribute_verdict(findings, reasons),
            "decides": analysis.decides or full_analysis.decides,
            "findings": tuple(sorted(findings, key=Finding.gravity)),
            "reasons": tuple(reasons),
            "cleared_groups": tuple(
                group for group in analysis.cleared_groups if group in full_analysis.cleared_groups
            ),
        }
    )


def _is_same_disparity(first: Finding, second: Finding) -> bool:
    return (first.group, first.rate) == (second.group, second.rate) and (
        first.scope == second.scope or not (first.places or second.places)
    )


def suppress_unknown_outcomes(analysis: Analysis, dataset: DatasetSummary) -> Analysis:
    """Remove the outcomes of Unknown, and the bounds and reasons that are computed from them."""
    unknown = UnknownGroup(
        **analysis.unknown.model_dump(include={"candidates", "pool", "share"}),
        withheld=True,
        rates=dict.fromkeys(analysis.unknown.rates, Rate(reason=Message("privacy.reason.withheld"))),
    )
    groups = []
    for group in analysis.groups:
        rates = {name: rate.model_copy(update={"unknown_doubt": None}) for name, rate in group.rates.items()}
        groups.append(group.model_copy(update={"rates": rates}))
    reasons = (
        _build_bare_reason(reason, analysis, dataset) if reason.code == "unknown_gap" else reason
        for reason in analysis.reasons
    )
    return analysis.model_copy(
        update={"unknown": unknown, "groups": tuple(groups), "reasons": tuple(reasons)}
    )


def _build_bare_reason(reason: Reason, analysis: Analysis, dataset: DatasetSummary) -> Reason:
    """Return `reason` without its figures."""
    detail = ReasonDetail(rate=reason.detail.rate if reason.detail else None)
    text = describe_reason(reason.code, detail, analysis.attribute, dataset, "job")
    return reason.model_copy(update={"detail": detail, "text": text})
