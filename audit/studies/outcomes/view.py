"""The view model of sections/outcomes.html."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.constants import PROTECTED_AGE_GROUP
from audit.formatting import capitalize_first
from audit.impact.models import Verdict
from audit.rendering.canvas import Chart
from audit.rendering.messages import format_attribute_name, format_group_name, format_message
from audit.rendering.text_metrics import truncate_text
from audit.studies.outcomes.chart import AccuracyRow, draw_accuracy_chart
from audit.studies.outcomes.models import (
    AccuracyMetric,
    AttributeOutcomes,
    OutcomeCoverage,
    OutcomeGroup,
    Outcomes,
    SignificantDifference,
    TraitError,
)

MAX_STATEMENTS, MAX_SENTENCES_PER_STATEMENT, MAX_ROWS, MAX_BADGE_COLUMNS = 3, 2, 8, 4
# Precision is last because it varies with a group's base rate, even for a calibrated score.
METRIC_PRIORITY = (
    AccuracyMetric.TRUE_POSITIVE_RATE,
    AccuracyMetric.CALIBRATION_GAP,
    AccuracyMetric.FALSE_POSITIVE_RATE,
    AccuracyMetric.AUC,
    AccuracyMetric.PRECISION,
)
VERDICT_BY_CONCLUSION: dict[str, Verdict] = {
    "differs": "adverse",
    "unsettled": "inconclusive",
    "alike": "pass",
}


@dataclass(frozen=True)
class CoverageRow:
    label: str
    group: OutcomeGroup
    coverage: list[OutcomeCoverage]  # one entry per column


@dataclass(frozen=True)
class OutcomesView:
    headline: str
    status: Verdict
    statements: list[tuple[Verdict, str, str]]  # status, topic and text
    chart: Chart | None
    has_differences: bool
    missing_reasons: list[str]  # why the largest group has no value for a metric
    coverage_attribute: str  # the attribute whose groups the next two fields count
    labeled_row_count: int
    row_count: int
    has_badge_columns: bool  # if false, one column sums all badges
    rows: list[CoverageRow]
    omitted_group_count: int


def build_view(study: Outcomes) -> OutcomesView:
    attributes = sorted(study.attributes, key=lambda attribute: -len(attribute.differences))[:MAX_STATEMENTS]
    conclusions = {attribute.conclusion for attribute in study.attributes}
    status: Verdict = (
        "adverse" if "differs" in conclusions else "pass" if conclusions == {"alike"} else "inconclusive"
    )
    disparate_attributes = [
        truncate_text(format_attribute_name(attribute.attribute), 16)
        for attribute in attributes
        if attribute.differences
    ]
    rows = _select_rows(attributes)
    groups = [group for attribute in attributes for group in attribute.groups]
    largest_group = max(groups, key=lambda group: group.people)
    reasons = (largest_group.true_positive_rate.reason, largest_group.calibration_gap.reason)
    total_coverage = _sum_coverage([entry for group in attributes[0].groups for entry in group.coverage])
    has_badge_columns = len(_get_badge_coverage(largest_group)) <= MAX_BADGE_COLUMNS
    return OutcomesView(
        headline=format_message(f"outcomes.headline.{status}", attributes=disparate_attributes),
        status=status,
        statements=[*map(_build_attribute_statement, attributes), *_build_trait_statements(study.traits)],
        chart=draw_accuracy_chart(rows),
        has_differences=bool(disparate_attributes),
        missing_reasons=list(dict.fromkeys(filter(None, reasons))),
        coverage_attribute=attributes[0].attribute,
        labeled_row_count=total_coverage.observed or 0,
        row_count=total_coverage.rows,
        has_badge_columns=has_badge_columns,
        rows=[_build_coverage_row(row, has_badge_columns) for row in rows],
        omitted_group_count=sum(len(attribute.groups) for attribute in study.attributes) - len(rows),
    )


def _select_rows(attributes: list[AttributeOutcomes]) -> list[AccuracyRow]:
    """Return up to MAX_ROWS rows in their original order, preferring significant, then large, groups."""

    def get_priority(row: AccuracyRow) -> tuple[int, ...]:
        attribute_index = attributes.index(row.attribute)
        is_optional = not row.significant_metrics and row.group.group != PROTECTED_AGE_GROUP
        return is_optional, not row.group.large, attribute_index, -row.group.people

    rows = [AccuracyRow(attribute, group) for attribute in attributes for group in attribute.groups]
    selected_rows = sorted(rows, key=get_priority)[:MAX_ROWS]
    return [row for row in rows if row in selected_rows]


def _get_badge_coverage(group: OutcomeGroup) -> list[OutcomeCoverage]:
    return [entry for entry in group.coverage if entry.badge is not None]


def _sum_coverage(entries: Sequence[OutcomeCoverage]) -> OutcomeCoverage:
    counts = [entry.observed for entry in entries if entry.observed is not None]
    return OutcomeCoverage(
        badge=None,
        rows=sum(entry.rows for entry in entries),
        observed=sum(counts) if counts else None,
    )


def _build_coverage_row(row: AccuracyRow, has_badge_columns: bool) -> CoverageRow:
    coverage = _get_badge_coverage(row.group)
    return CoverageRow(row.label, row.group, coverage if has_badge_columns else [_sum_coverage(coverage)])


def _build_attribute_statement(attribute: AttributeOutcomes) -> tuple[Verdict, str, str]:
    verdict = VERDICT_BY_CONCLUSION[attribute.conclusion]
    topic = truncate_text(capitalize_first(format_attribute_name(attribute.attribute)), 16)
    if verdict != "adverse":
        return verdict, topic, format_message(f"outcomes.statement.{verdict}")
    differences = sorted(
        attribute.differences, key=lambda difference: METRIC_PRIORITY.index(difference.measure)
    )
    sentences = [
        _format_difference(attribute, difference) for difference in differences[:MAX_SENTENCES_PER_STATEMENT]
    ]
    return verdict, topic, " ".join(sentences)


def _format_difference(attribute: AttributeOutcomes, difference: SignificantDifference) -> str:
    lower_group, higher_group = (
        format_group_name(truncate_text(attribute.attribute, 10), truncate_text(name, 16))
        for name in (difference.lower, difference.higher)
    )
    values = {group.group: getattr(group, difference.measure).value for group in attribute.groups}
    return format_message(
        f"outcomes.difference.{difference.measure}",
        lower_group=lower_group,
        higher_group=higher_group,
        lower_value=values[difference.lower],
        higher_value=values[difference.higher],
    )


def _build_trait_statements(traits: Sequence[TraitError]) -> list[tuple[Verdict, str, str]]:
    """Return one statement that covers all `traits`, or none if `traits` is empty."""
    if not traits:
        return []
    names_by_code: dict[str, list[str]] = {
        code: [] for code in ("overrated", "underrated", "not_significant", "not_measured")
    }
    for trait in traits:
        names_by_code[_classify_trait(trait)].append(truncate_text(trait.trait, 14))
    sentences = [
        format_message(f"outcomes.trait.{code}", traits=names)
        for code, names in names_by_code.items()
        if names
    ]
    verdict: Verdict = "adverse" if any(trait.significant for trait in traits) else "inconclusive"
    return [(verdict, format_message("outcomes.trait.topic"), " ".join(sentences))]


def _classify_trait(trait: TraitError) -> str:
    if trait.significant:
        return "overrated" if (trait.weighted_error.value or 0) > 0 else "underrated"
    return "not_significant" if trait.multiaccuracy else "not_measured"
