"""The view of an attribute's table of rates: the figures that decide its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from audit.aggregation.rates import RateName
from audit.impact.models import Group
from audit.report.attributes import AttributeView
from audit.report.comparisons import Estimate, RateComparisonView


@dataclass(frozen=True)
class RateRow:
    group: Group
    comparisons: dict[RateName, RateComparisonView]  # with the reference group
    # The comparisons that a sentence makes with another group, by that group's name.
    other_estimates: dict[str, dict[RateName, Estimate]]


def select_rate_columns(attribute: AttributeView) -> list[RateName]:
    """Return the rates to show. The one that decides the verdict is first, so that a phone shows it."""
    reason_names = [reason.detail.rate for reason in attribute.raw.reasons if reason.detail]
    finding = attribute.blocking_finding
    names = [finding.rate if finding else next(filter(None, reason_names), None), attribute.main_rate]
    stated_names = {item.rate for item in attribute.findings} | set(filter(None, reason_names))
    # The table of the samples has the selection rate, so it is here only if the text refers to it.
    if not attribute.is_intersection:
        stated_names |= set(attribute.rate_names) - {"selection"}
    if attribute.raw.verdict == "pass" and not attribute.is_intersection:
        stated_names.update(attribute.uncertain_rates)
    names += sorted(stated_names, key=lambda name: (name == "selection", name))
    return [name for name in dict.fromkeys(names) if name in attribute.rate_names and name]


def iter_rate_rows(attribute: AttributeView) -> Iterator[RateRow]:
    for group in attribute.groups:
        comparisons = (
            item for name in attribute.rate_names for item in attribute.list_comparisons(name, [group])
        )
        other_estimates: dict[str, dict[RateName, Estimate]] = {}
        for estimate in attribute.other_estimates:
            if estimate.group == group.group:
                other_estimates.setdefault(estimate.against, {}).setdefault(estimate.rate_name, estimate)
        yield RateRow(group, {item.rate_name: item for item in comparisons}, other_estimates)
