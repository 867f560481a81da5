"""The view model of sections/cutoffs.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from audit.constants import PROTECTED_AGE_GROUP
from audit.formatting import capitalize_first
from audit.impact.models import Verdict
from audit.rendering.canvas import Chart
from audit.rendering.messages import format_attribute_name, format_group_name, format_message
from audit.rendering.text_metrics import truncate_text
from audit.studies.cutoffs.chart import draw_cutoff_chart, format_cutoff_labels
from audit.studies.cutoffs.models import AttributeCutoffs, CutoffGroup, Cutoffs, CutoffStatus

MAX_STATEMENTS, MAX_DETAILED_ATTRIBUTES, MAX_TABLE_ROWS = 3, 2, 7
# A statement quotes the ratio at the disparate cutoff nearest to this percentage or k.
QUOTED_CUTOFF = 10
# A fairness ratio is marked as unreliable if fewer selected rows are expected under parity.
MIN_EXPECTED_COUNT = 30


@dataclass(frozen=True)
class FairnessRatioCell:
    ratio: float | None
    is_unreliable: bool


@dataclass(frozen=True)
class FairnessRatioRow:
    attribute: str
    group: CutoffGroup
    cells: list[FairnessRatioCell]  # one for each top-k cutoff, then one for exposure


@dataclass(frozen=True)
class CutoffsView:
    headline: str
    status: Verdict
    statements: list[tuple[Verdict, str, str]]  # status, topic and text
    has_conclusive_cutoff: bool  # if false, the statements only repeat the headline
    omitted_attribute_count: int
    charts: list[Chart]
    attributes_with_densities: list[AttributeCutoffs]  # among the charted attributes
    top_k_cutoffs: tuple[float, ...]
    rows: list[FairnessRatioRow]

    @property
    def has_unreliable_ratios(self) -> bool:
        return any(cell.is_unreliable for row in self.rows for cell in row.cells)


def build_view(study: Cutoffs) -> CutoffsView:
    attributes = sorted(study.attributes, key=lambda attribute: -_count_disparities(attribute))
    detailed_attributes = attributes[:MAX_DETAILED_ATTRIBUTES]
    charted_attributes = list(filter(_count_disparities, detailed_attributes)) or attributes[:1]
    statements = [_build_statement(attribute) for attribute in attributes[:MAX_STATEMENTS]]
    status: Verdict
    if _count_disparities(attributes[0]):
        status, headline = "adverse", _format_adverse_headline(attributes[0])
    else:
        status = "pass" if all(map(_has_passing_majority, attributes)) else "inconclusive"
        headline = format_message(f"cutoffs.headline.{status}")
    return CutoffsView(
        headline=headline,
        status=status,
        statements=statements,
        has_conclusive_cutoff=any(set(item.pair.standings) - {"unsettled"} for item in attributes),
        omitted_attribute_count=len(attributes) - len(statements),
        charts=[draw_cutoff_chart(attribute, study.lower_is_better) for attribute in charted_attributes],
        attributes_with_densities=[attribute for attribute in charted_attributes if attribute.densities],
        top_k_cutoffs=attributes[0].depths.cutoffs,
        rows=_select_table_rows(detailed_attributes),
    )


def _count_disparities(attribute: AttributeCutoffs) -> int:
    return attribute.pair.standings.count("gap")


def _has_passing_majority(attribute: AttributeCutoffs) -> bool:
    return 2 * attribute.pair.standings.count("meets") > len(attribute.pair.standings)


def _format_adverse_headline(attribute: AttributeCutoffs) -> str:
    status_by_cutoff = dict(zip(attribute.tested_curve.cutoffs, attribute.pair.standings, strict=True))
    if attribute.budgets is None:
        code = "every_length" if set(status_by_cutoff.values()) == {"gap"} else "some_lengths"
    else:
        is_persistent = {10, 50} <= status_by_cutoff.keys() and all(
            status == "gap" for cutoff, status in status_by_cutoff.items() if 10 <= cutoff <= 50
        )
        code = "persistent" if is_persistent else "some_cutoffs"
    attribute_name = truncate_text(format_attribute_name(attribute.attribute), 16)
    return format_message(f"cutoffs.headline.adverse.{code}", attribute=attribute_name)


def _build_statement(attribute: AttributeCutoffs) -> tuple[Verdict, str, str]:
    statuses = attribute.pair.standings
    sentences = []
    if "gap" in statuses:
        sentences.append(_format_disparity_sentence(attribute))
    if "meets" in statuses:
        sentences.append(_format_range_sentence(attribute, "meets", max_range_count=1))

    verdict: Verdict
    if "gap" in statuses:
        verdict = "adverse"
    else:
        verdict = "pass" if _has_passing_majority(attribute) else "inconclusive"
        if "unsettled" in statuses:
            code = "gap_possible" if "meets" in statuses else "insufficient_data"
            sentences.append(format_message(f"cutoffs.statement.{code}"))
    topic = truncate_text(capitalize_first(format_attribute_name(attribute.attribute)), 16)
    return verdict, topic, " ".join(sentences)


def _format_disparity_sentence(attribute: AttributeCutoffs) -> str:
    pair, cutoffs = attribute.pair, attribute.tested_curve.cutoffs
    group, reference_group = (
        format_group_name(truncate_text(attribute.attribute, 10), truncate_text(name, 16))
        for name in (pair.group, pair.against)
    )
    quoted_index = min(
        (index for index, status in enumerate(pair.standings) if status == "gap"),
        key=lambda index: abs(cutoffs[index] - QUOTED_CUTOFF),
    )
    return _format_range_sentence(
        attribute,
        "gap",
        max_range_count=3,
        group=group,
        reference_group=reference_group,
        cutoff=format_cutoff_labels(attribute)[quoted_index],
        ratio=pair.ratios[quoted_index] or 0,
    )


def _format_range_sentence(
    attribute: AttributeCutoffs, status: CutoffStatus, max_range_count: int, **parameters: object
) -> str:
    """Return the sentence that names the `max_range_count` longest runs of cutoffs with `status`.

    `parameters` are passed to the message.
    """
    statuses = attribute.pair.standings
    if statuses.count(status) == len(statuses) > 1:
        return format_message(f"cutoffs.statement.{status}.every_cutoff", **parameters)
    labeled_statuses = zip(format_cutoff_labels(attribute), statuses, strict=True)
    runs = [
        [label for label, _ in run]
        for run_status, run in groupby(labeled_statuses, key=lambda item: item[1])
        if run_status == status
    ]
    longest_runs = sorted(runs, key=len, reverse=True)[:max_range_count]
    ranges = [
        run[0] if len(run) == 1 else format_message("cutoffs.range", start=run[0], end=run[-1])
        for run in runs
        if run in longest_runs
    ]
    return format_message(f"cutoffs.statement.{status}.ranges", ranges=ranges, **parameters)


def _select_table_rows(attributes: Sequence[AttributeCutoffs]) -> list[FairnessRatioRow]:
    """Return up to MAX_TABLE_ROWS rows in their original order, preferring each pair, then large pools."""
    rows = [row for attribute in attributes for row in _iter_table_rows(attribute)]
    paired_groups = {
        (attribute.attribute, name)
        for attribute in attributes
        for name in (attribute.pair.group, attribute.pair.against, PROTECTED_AGE_GROUP)
    }
    selected_rows = sorted(
        rows, key=lambda row: ((row.attribute, row.group.group) not in paired_groups, -row.group.pool)
    )[:MAX_TABLE_ROWS]
    return [row for row in rows if row in selected_rows]


def _iter_table_rows(attribute: AttributeCutoffs) -> Iterator[FairnessRatioRow]:
    pool_size = sum(group.pool for group in attribute.groups)
    selected_counts = [sum(counts) for counts in zip(*attribute.depths.selected.values(), strict=True)]
    # Exposure covers the whole shortlist, which is the last cutoff.
    selected_counts.append(selected_counts[-1])
    for group in attribute.groups:
        if group.compared:
            ratios = (*group.fairness_ratios, group.exposure_ratio)
            cells = [
                FairnessRatioCell(ratio, selected_count * group.pool < MIN_EXPECTED_COUNT * pool_size)
                for ratio, selected_count in zip(ratios, selected_counts, strict=True)
            ]
            yield FairnessRatioRow(attribute.attribute, group, cells)
