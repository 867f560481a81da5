"""The verdict of an attribute and of a tenant, and the groups that a verdict clears."""

from collections.abc import Iterable, Sequence
from typing import get_args

from audit.impact.comparisons import find_highest_rate_group
from audit.impact.evidence import SampleEvidence
from audit.impact.finding_models import Finding, Reason
from audit.impact.models import Analysis, Verdict


def get_verdict_severity(verdict: Verdict) -> int:
    return get_args(Verdict).index(verdict)


def find_worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=get_verdict_severity)


def compute_attribute_verdict(findings: Iterable[Finding], reasons: Sequence[Reason]) -> Verdict:
    if any(finding.kind == "adverse" for finding in findings):
        return "adverse"
    return "inconclusive" if reasons else "pass"


def compute_tenant_verdict(analyses: Iterable[Analysis]) -> Verdict:
    return find_worst_verdict(analysis.verdict for analysis in analyses if analysis.affects_verdict)


def find_cleared_groups(evidence: SampleEvidence, reasons: Sequence[Reason]) -> tuple[str, ...]:
    """Return the groups whose interval against the best other large group meets four-fifths.

    A group that a reason or a low ratio concerns is not cleared. A reason that names no group concerns all.
    """
    uncleared_names = {finding.group for finding in evidence.findings if finding.kind != "small_gap"}
    for reason in reasons:
        detail = reason.detail
        if detail is None or detail.subgroup or not (detail.group or detail.against):
            return ()
        if detail.group:
            uncleared_names.add(detail.group)
        if reason.code in ("uneven_strata", "few_shared_jobs") and detail.against:
            uncleared_names.add(detail.against)
    sample = evidence.sample
    large_groups = [group.get_proportion(sample.main_rate) for group in sample.large_groups]

    def is_cleared(name: str) -> bool:
        reference = find_highest_rate_group(group for group in large_groups if group.name != name)
        pair = reference and evidence.comparisons[sample.main_rate].pairs.get(name, {}).get(reference.name)
        return name not in uncleared_names and bool(pair and pair.is_pass)

    return tuple(filter(is_cleared, (group.name for group in sample.groups)))
