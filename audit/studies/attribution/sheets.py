"""The workbook sheets of the attribution study."""

from audit.record import Message
from audit.rendering.sheets import (
    ATTRIBUTE_COLUMN,
    GROUP_COLUMN,
    Cell,
    CellFormat,
    Column,
    Sheet,
    build_interval_columns,
    read_cells,
)
from audit.studies.attribution.models import Attribution, GapAttribution


def _build_column(path: str, cell_format: CellFormat = "general") -> Column:
    return Column(
        Message(f"attribution.column.{path}"), cell_format, path, 24 if cell_format == "text" else 15
    )


def _build_estimate_columns(path: str, interval_path: str) -> list[Column]:
    """Scores can have any scale, so the cells have no fixed precision."""
    bounds = build_interval_columns(interval_path, Message(f"attribution.prefix.{path}"))
    return [_build_column(path), *(Column(bound.title, "general", bound.path) for bound in bounds)]


KEY_COLUMNS = [
    ATTRIBUTE_COLUMN,
    GROUP_COLUMN,
    *(_build_column(key, "text") for key in ("reference", "conclusion")),
]
GAP_COLUMNS = [
    *_build_estimate_columns("gap", "gap_interval"),
    *_build_estimate_columns("unexplained", "unexplained_interval"),
    _build_column("pooled_gap"),
    _build_column("r_squared", "decimal"),
    _build_column("surrogate", "text"),
    _build_column("unit", "text"),
    _build_column("equal_features.rate", "text"),
    _build_column("equal_features.within_jobs", "decimal"),
    _build_column("equal_features.ratio", "decimal"),
    *build_interval_columns("equal_features.interval"),
]
CONTRIBUTION_COLUMNS = [
    _build_column("feature", "text"),
    *_build_estimate_columns("contribution", "interval"),
    _build_column("proxy_strength", "decimal"),
    _build_column("warning", "text"),
]


def build_sheets(study: Attribution) -> list[Sheet]:
    gap_rows = [[*_build_key_cells(gap), *read_cells(GAP_COLUMNS, gap)] for gap in study]
    contribution_rows = [
        [*_build_key_cells(gap), *read_cells(CONTRIBUTION_COLUMNS, contribution)]
        for gap in study
        for contribution in gap.contributions
    ]
    return [
        Sheet(
            Message(f"attribution.sheet.{name}.name"),
            Message(f"attribution.sheet.{name}.note"),
            [*KEY_COLUMNS, *columns],
            rows,
        )
        for name, columns, rows in (
            ("gaps", GAP_COLUMNS, gap_rows),
            ("contributions", CONTRIBUTION_COLUMNS, contribution_rows),
        )
    ]


def _build_key_cells(gap: GapAttribution) -> list[Cell]:
    conclusion = Message(f"attribution.label.{gap.conclusion}")
    return [gap.attribute, gap.group, gap.reference, conclusion]
