"""The `Message` of each finding, reason and headline, built from the fields of the result models."""

from collections.abc import Sequence

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RateName
from audit.constants import FOUR_FIFTHS, INTERSECTION
from audit.impact.finding_models import Finding, ReasonCode, ReasonDetail
from audit.impact.models import Analysis, Verdict
from audit.impact.samples import LARGE_PERCENT, StratumType
from audit.record import Message

NOMINAL_ALPHA = 0.05


def describe_finding(finding: Finding, dataset: DatasetSummary, stratum_type: StratumType = "job") -> Finding:
    """Return a copy of `finding` with its `text`: the disparity, then its interpretation."""
    strata = Message(f"impact.strata.{stratum_type}")
    disparity = Message(
        f"impact.finding.disparity.{'named_stratum' if finding.places else finding.scope}",
        finding=finding,
        comparison=_describe_finding_comparison(finding, dataset),
        strata=strata,
        first_stratum=_describe_named_strata(finding, finding.places[:1]),
    )
    interpretation = Message(
        f"impact.finding.interpretation.{_get_interpretation_code(finding)}",
        finding=finding,
        strata=strata,
        other_strata=_describe_named_strata(finding, finding.places[1:]),
        confidence_interval=Message("impact.confidence_interval", interval=finding.interval),
        p=Message("impact.p_value", value=finding.p_value),
    )
    text = Message("impact.finding.text", disparity=disparity, interpretation=interpretation)
    return finding.model_copy(update={"text": text})


def is_nominally_significant(finding: Finding) -> bool:
    """Whether the gap is significant before any adjustment. Version 0.1.0 stored no p-value."""
    return finding.is_interval_below_one if finding.p_value is None else finding.p_value <= NOMINAL_ALPHA


def _get_interpretation_code(finding: Finding) -> str:
    if finding.withheld:
        return "withheld"
    if finding.kind in ("unconfirmed", "small_group"):
        if finding.places:
            return "unconfirmed.named_stratum"
        return (
            "unconfirmed.significant" if is_nominally_significant(finding) else "unconfirmed.not_significant"
        )
    if finding.kind != "job_mix":
        return finding.kind
    if finding.within_jobs_ratio is None:
        return "job_mix.not_comparable"
    return (
        "job_mix.below_four_fifths"
        if finding.within_jobs_ratio < FOUR_FIFTHS
        else "job_mix.meets_four_fifths"
    )


def _describe_comparison(
    attribute: str, group: str, against: str, rate: RateName, ratio: float, dataset: DatasetSummary
) -> Message:
    return Message(
        "impact.comparison",
        attribute=attribute,
        group=group,
        against=against,
        rate=rate,
        ratio=ratio,
        dataset=dataset,
    )


def _describe_finding_comparison(finding: Finding, dataset: DatasetSummary) -> Message:
    if finding.withheld:
        return Message("privacy.comparison", finding=finding, dataset=dataset)
    return _describe_comparison(
        finding.attribute, finding.group, finding.against, finding.rate, finding.ratio, dataset
    )


def _describe_named_strata(finding: Finding, names: Sequence[str]) -> Message | None:
    return Message(f"impact.named_strata.{finding.scope}", names=names) if names else None


def describe_reason(
    code: ReasonCode, detail: ReasonDetail, attribute: str, dataset: DatasetSummary, stratum_type: StratumType
) -> Message:
    """Return the text of a reason that is not a finding."""
    comparison = None
    if detail.group and detail.against and detail.rate and detail.ratio is not None:
        comparison = _describe_comparison(
            attribute, detail.group, detail.against, detail.rate, detail.ratio, dataset
        )
    return Message(
        f"impact.reason.{code}",
        detail=detail,
        attribute=attribute,
        dataset=dataset,
        comparison=comparison,
        strata=Message(f"impact.strata.{stratum_type}"),
        confidence_interval=Message("impact.confidence_interval", interval=detail.interval),
        p=Message("impact.p_value", value=detail.p_value),
        large_percent=LARGE_PERCENT,
    )


def describe_headline(
    verdict: Verdict, analyses: Sequence[Analysis], dataset: DatasetSummary, has_title: bool = True
) -> Message:
    """Return the summary of a tenant's `verdict`.

    If `has_title` is false, the text starts at the first word after the verdict's title, with no space.
    """
    raw_analyses = [analysis for analysis in analyses if analysis.sample == "raw"]
    if verdict == "adverse":
        findings = (
            finding for analysis in raw_analyses for finding in analysis.findings if finding.kind == "adverse"
        )
        headline = _describe_adverse_headline(sorted(findings, key=Finding.gravity), dataset)
    else:
        deciding = [analysis for analysis in raw_analyses if _is_in_headline(analysis, verdict)]
        headline = Message(
            f"impact.headline.{verdict}",
            attributes=[
                Message(
                    "impact.headline.attribute",
                    attribute=analysis.attribute,
                    is_hispanic_origin=analysis.is_hispanic_origin,
                )
                for analysis in deciding
            ],
            causes=[describe_cause(analysis) for analysis in deciding if analysis.blocking_reasons],
            dataset=dataset,
        )
    return Message("impact.headline.titled", verdict=verdict, headline=headline) if has_title else headline


def _is_in_headline(analysis: Analysis, verdict: Verdict) -> bool:
    is_relevant = analysis.attribute != INTERSECTION if verdict == "pass" else analysis.affects_verdict
    return is_relevant and analysis.verdict == verdict


def _describe_adverse_headline(findings: list[Finding], dataset: DatasetSummary) -> Message:
    """`findings` are the adverse findings, most severe first."""
    primary = findings[0]
    if not primary.places:
        return Message(
            f"impact.headline.adverse.{primary.scope}",
            finding=primary,
            dataset=dataset,
            comparison=_describe_finding_comparison(primary, dataset),
            is_intersection=primary.attribute == INTERSECTION,
        )
    affected_groups = [
        Message(
            "impact.headline.adverse.affected_group",
            attribute=finding.attribute,
            group=finding.group,
            named_strata=_describe_named_strata(finding, finding.places),
        )
        for finding in findings
        if (finding.attribute, finding.scope, finding.rate)
        == (primary.attribute, primary.scope, primary.rate)
    ]
    return Message(
        "impact.headline.adverse.named_strata",
        finding=primary,
        dataset=dataset,
        affected_groups=affected_groups,
        is_only_in_named_strata=all(finding.places for finding in findings),
    )


def describe_cause(analysis: Analysis) -> Message:
    """Return the short form of the first blocking reason of an inconclusive `analysis`."""
    code = analysis.blocking_reasons[0].code
    if code != "job_mix":
        return Message(f"impact.headline.cause.{code}")
    finding = next(finding for finding in analysis.findings if finding.kind == "job_mix")
    is_below = finding.within_jobs_ratio is not None and finding.within_jobs_ratio < FOUR_FIFTHS
    return Message(
        "impact.headline.cause.job_mix", finding=finding, is_below_four_fifths_within_jobs=is_below
    )
