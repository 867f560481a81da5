"""The workbook sheets of the cutoff study."""

from collections.abc import Iterator

from audit.record import Message
from audit.rendering.sheets import ATTRIBUTE_COLUMN, GROUP_COLUMN, Cell, Column, Sheet, read_cells
from audit.studies.cutoffs.models import AttributeCutoffs, Cutoffs, SelectionCurve

CUTOFF_KEY_COLUMNS = [
    ATTRIBUTE_COLUMN,
    Column(Message("cutoffs.column.cutoff_type"), width=24),
    Column(Message("cutoffs.column.cutoff"), "general"),
]
CURVE_COLUMNS = [
    Column(Message(f"cutoffs.column.curve.{field}"), "decimal", field)
    for field in ("impact_ratio", "selection_parity", "risk_difference", "parity_difference")
]
PAIR_COLUMNS = [
    Column(Message("cutoffs.column.pair.group"), width=22),
    Column(Message("cutoffs.column.pair.reference_group"), width=22),
    Column(Message("cutoffs.column.pair.ratio"), "decimal"),
    Column(Message("cutoffs.column.pair.interval_low"), "decimal"),
    Column(Message("cutoffs.column.pair.interval_high"), "decimal"),
    Column(Message("cutoffs.column.pair.status")),
]
GROUP_RATE_COLUMNS = [
    GROUP_COLUMN,
    Column(Message("cutoffs.column.selected"), "count"),
    Column(Message("cutoffs.column.pool"), "count"),
    Column(Message("cutoffs.column.rate"), "share"),
    Column(Message("cutoffs.column.impact_ratio"), "decimal"),
    Column(Message("cutoffs.column.fairness_ratio"), "decimal"),
]
EXPOSURE_COLUMNS = [
    Column(Message("cutoffs.column.pool"), "count", "pool"),
    Column(Message("cutoffs.column.compared"), "text", "compared"),
    Column(Message("cutoffs.column.exposure_share"), "share", "exposure_share"),
    Column(Message("cutoffs.column.exposure_ratio"), "decimal", "exposure_ratio"),
]
THRESHOLD_COLUMNS = [
    Column(Message("cutoffs.column.worst_risk_difference"), "decimal", "worst_risk_difference"),
    Column(Message("cutoffs.column.distribution_difference"), "decimal", "densities.distribution_difference"),
    Column(Message("cutoffs.column.bandwidth"), "decimal", "densities.bandwidth"),
    Column(Message("cutoffs.column.reason"), "text", "reason", 48),
]
DENSITY_COLUMNS = [
    Column(Message("cutoffs.column.score"), "general"),
    Column(Message("cutoffs.column.density"), "decimal"),
]


def build_sheets(study: Cutoffs) -> list[Sheet]:
    cutoff_points = list(_iter_cutoff_points(study))
    tables = {
        "cutoffs": (
            [*CUTOFF_KEY_COLUMNS, *CURVE_COLUMNS, *PAIR_COLUMNS],
            [
                [*key_cells, *_read_curve_cells(attribute, curve, cutoff_index)]
                for key_cells, attribute, curve, cutoff_index in cutoff_points
            ],
        ),
        "groups": (
            [*CUTOFF_KEY_COLUMNS, *GROUP_RATE_COLUMNS],
            [
                [*key_cells, *rate_cells]
                for key_cells, attribute, curve, cutoff_index in cutoff_points
                for rate_cells in _iter_group_rates(attribute, curve, cutoff_index)
            ],
        ),
        "exposure": (
            [ATTRIBUTE_COLUMN, GROUP_COLUMN, *EXPOSURE_COLUMNS, *THRESHOLD_COLUMNS],
            list(_iter_exposure_rows(study)),
        ),
    }
    if density_rows := list(_iter_density_rows(study)):
        tables["densities"] = [ATTRIBUTE_COLUMN, GROUP_COLUMN, *DENSITY_COLUMNS], density_rows
    return [
        Sheet(Message(f"cutoffs.sheet.{code}.name"), Message(f"cutoffs.sheet.{code}.note"), columns, rows)
        for code, (columns, rows) in tables.items()
    ]


def _iter_cutoff_points(study: Cutoffs) -> Iterator[tuple[list[Cell], AttributeCutoffs, SelectionCurve, int]]:
    """For each cutoff, yield the cells of CUTOFF_KEY_COLUMNS, the attribute, the curve and the index."""
    threshold_type = "max_score" if study.lower_is_better else "min_score"
    for attribute in study.attributes:
        curves = {
            "top_percent": attribute.budgets,
            "top_k": attribute.depths,
            threshold_type: attribute.thresholds,
        }
        for cutoff_type, curve in curves.items():
            if curve:
                type_label = Message(f"cutoffs.cutoff_type.{cutoff_type}")
                for cutoff_index, cutoff in enumerate(curve.cutoffs):
                    yield [attribute.attribute, type_label, cutoff], attribute, curve, cutoff_index


def _read_curve_cells(attribute: AttributeCutoffs, curve: SelectionCurve, cutoff_index: int) -> list[Cell]:
    """Return the cells of CURVE_COLUMNS and PAIR_COLUMNS."""
    cells = [column.get_value(curve)[cutoff_index] for column in CURVE_COLUMNS]
    if curve is not attribute.tested_curve:
        return cells + [None] * len(PAIR_COLUMNS)
    pair = attribute.pair
    ratio, interval = pair.ratios[cutoff_index], pair.intervals[cutoff_index] or (None, None)
    return [*cells, pair.group, pair.against, ratio, *interval, pair.standings[cutoff_index]]


def _iter_group_rates(
    attribute: AttributeCutoffs, curve: SelectionCurve, cutoff_index: int
) -> Iterator[list[Cell]]:
    """Yield the cells of GROUP_RATE_COLUMNS for each group."""
    groups = attribute.groups
    selected_counts = [curve.selected[group.group][cutoff_index] for group in groups]
    rates = [count / group.pool for count, group in zip(selected_counts, groups, strict=True)]
    max_rate = max(rate for rate, group in zip(rates, groups, strict=True) if group.compared)
    overall_rate = sum(selected_counts) / sum(group.pool for group in groups)
    for group, selected_count, rate in zip(groups, selected_counts, rates, strict=True):
        ratios = (rate / base_rate if base_rate else None for base_rate in (max_rate, overall_rate))
        yield [group.group, selected_count, group.pool, rate, *ratios]


def _iter_exposure_rows(study: Cutoffs) -> Iterator[list[Cell]]:
    for attribute in study.attributes:
        threshold_cells = read_cells(THRESHOLD_COLUMNS, attribute)
        for group in attribute.groups:
            yield [attribute.attribute, group.group, *read_cells(EXPOSURE_COLUMNS, group), *threshold_cells]


def _iter_density_rows(study: Cutoffs) -> Iterator[list[Cell]]:
    for attribute in study.attributes:
        if densities := attribute.densities:
            for group_name, density in densities.by_group.items():
                score_step = (densities.high - densities.low) / (len(density) - 1)
                for index, value in enumerate(density):
                    yield [attribute.attribute, group_name, densities.low + score_step * index, value]
