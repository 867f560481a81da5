"""The candidate sentences for page one, in priority order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from audit.impact.descriptions import is_nominally_significant
from audit.impact.finding_models import Finding
from audit.impact.models import Verdict
from audit.rendering.messages import format_group_label, format_message, get_badge_scope
from audit.rendering.text_metrics import truncate_text
from audit.report.attributes import AttributeView, sort_by_severity
from audit.report.comparisons import RateComparisonView, get_finding_status
from audit.report.short_text import (
    MAX_NAME_EMS,
    build_short_texts,
    truncate_attribute,
    truncate_badges,
    truncate_name,
)

WARNING_KINDS = ("job_mix", "unconfirmed", "small_group", "small_gap")


@dataclass(frozen=True)
class SummaryItem:
    verdict: Verdict
    topic: str
    text: str
    source_text: str  # the sentence that `text` abbreviates, which identifies the item


@dataclass(frozen=True)
class SummaryItems:
    primary: list[SummaryItem]  # one for each attribute that explains the verdict
    secondary: list[SummaryItem]
    warnings: list[SummaryItem]
    source_texts: set[str]  # of every finding, and of every reason that affects the verdict


def build_summary_items(attributes: Sequence[AttributeView], verdict: Verdict) -> SummaryItems:
    """Build the items of a tenant whose overall verdict is `verdict`."""
    attributes = sort_by_severity(attributes)
    primary, prioritized = [], []
    for attribute in attributes:
        for item_index, item in enumerate(_list_verdict_items(attribute)):
            # Under a worse overall verdict, the sidebar is enough for an attribute that passed.
            is_deferred = item.verdict == "pass" != verdict
            if item_index == 0 and not is_deferred:
                primary.append(item)
            elif not attribute.is_intersection:
                prioritized.append(((item.verdict != "adverse", is_deferred, item_index), item))
    secondary = [item for _, item in sorted(prioritized, key=lambda entry: entry[0])]
    warnings = _iter_warning_items(attributes, {item.source_text for item in (*primary, *secondary)})

    source_texts = {
        text for attribute in attributes if attribute.raw.decides for _, text in attribute.statements
    }
    source_texts |= {reason.text for attribute in attributes for reason in attribute.raw.blocking_reasons}
    source_texts |= {finding.text for attribute in attributes for finding in attribute.findings}
    return SummaryItems(_merge_items(primary), _merge_items(secondary), _merge_items(warnings), source_texts)


def _describe_lowest_comparison(attribute: AttributeView, comparison: RateComparisonView) -> str:
    """Describe the ratio that a pass is based on."""
    return format_message(
        "report.lowest_comparison",
        attribute=truncate_attribute(attribute.key),
        dataset=truncate_badges(attribute.dataset),
        group=truncate_name(comparison.group.group),
        reference=truncate_name(comparison.reference.group),
        comparison=comparison,
    )


def _list_verdict_items(attribute: AttributeView) -> list[SummaryItem]:
    """Return the items that explain the verdict of `attribute`, most important first."""
    analysis, topic = attribute.raw, truncate_text(attribute.title, MAX_NAME_EMS)
    if analysis.verdict == "adverse":
        # The first finding of every group precedes the second finding of any group.
        findings = attribute.get_findings("adverse")
        groups = [finding.group for finding in findings]
        indices = sorted(range(len(findings)), key=lambda index: groups[index] in groups[:index])
        texts = [findings[index].text for index in indices]
    elif reasons := analysis.blocking_reasons:
        texts = [reason.text for reason in sorted(reasons, key=lambda reason: reason.code != "job_mix")]
    elif (
        analysis.verdict == "pass"
        and not attribute.is_intersection
        and (comparison := attribute.lowest_comparison)
    ):
        text = _describe_lowest_comparison(attribute, comparison)
        return [SummaryItem(analysis.verdict, topic, text, text)]
    else:
        return []
    short_texts = build_short_texts(analysis, attribute.dataset, "job")
    return [SummaryItem(analysis.verdict, topic, short_texts[text], text) for text in texts]


def _iter_warning_items(
    attributes: Sequence[AttributeView], reported_texts: set[str]
) -> Iterator[SummaryItem]:
    """Yield the most severe warning of each group without an adverse finding, skipping `reported_texts`."""
    warnings = [(item, finding) for item in attributes for finding in item.get_findings(*WARNING_KINDS)]
    warnings.sort(key=lambda pair: (pair[1].kind != "job_mix", pair[0].is_intersection, pair[1].gravity()))
    reported_groups = {
        (attribute.key, finding.group)
        for attribute in attributes
        for finding in attribute.get_findings("adverse")
    }
    for attribute, finding in warnings:
        if finding.text in reported_texts or (attribute.key, finding.group) in reported_groups:
            continue
        reported_groups.add((attribute.key, finding.group))
        topic = truncate_text(format_group_label(attribute.key, finding.group), MAX_NAME_EMS)
        yield SummaryItem(
            get_finding_status(finding), topic, _describe_warning(attribute, finding), finding.text
        )


def _describe_warning(attribute: AttributeView, finding: Finding) -> str:
    dataset = truncate_badges(attribute.dataset)
    action = format_message(
        f"report.rate.{finding.rate}.singular_action",
        badge_scope=get_badge_scope(dataset),
        positive=dataset.positive,
        top_badge=dataset.badges[-1],
    )
    return format_message(
        "report.warning.text",
        kind=finding.kind,
        action=action,
        ratio=finding.ratio,
        is_upper_bound=finding.withheld,
        attribute=truncate_attribute(attribute.key),
        reference=truncate_name(finding.against),
        stratification=finding.scope,
        is_significant=is_nominally_significant(finding),
        stratum=truncate_name(finding.places[0]) if finding.places else None,
    )


def _merge_items(items: Iterable[SummaryItem]) -> list[SummaryItem]:
    """Merge the items of several attributes that report the same limitation of the data."""
    merged: dict[tuple[str, str], SummaryItem] = {}
    for item in items:
        key = (item.source_text, item.topic if item.verdict == "pass" else "")
        merged[key] = replace(item, topic=format_message("report.shared_topic")) if key in merged else item
    return list(merged.values())
