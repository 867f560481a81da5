"""The workbook sheets of the Local Law 144 summary."""

from collections.abc import Iterable, Iterator

from audit.record import Message
from audit.rendering.sheets import Cell, Column, Sheet, read_cells
from audit.studies.ll144.models import LL144Summary, LL144Table

_SECTION_COLUMNS = [
    Column(Message("ll144.column.outcome"), width=20),
    Column(Message("ll144.column.favourable")),
]
_ROW_COLUMNS = [
    Column(Message("ll144.column.sex"), "text", "sex"),
    Column(Message("ll144.column.race"), "text", "race", 34),
    Column(Message("ll144.column.applicants"), "count", "applicants"),
    Column(Message("ll144.column.people"), "count", "people"),
    Column(Message("ll144.column.selected"), "count", "selected"),
    Column(Message("ll144.column.rate"), "share", "rate"),
    Column(Message("ll144.column.impact_ratio"), "decimal", "impact_ratio"),
    Column(Message("ll144.column.excluded"), "text", "excluded"),
    Column(Message("ll144.column.ratio_after_exclusion"), "decimal", "impact_ratio_after_exclusion"),
    Column(Message("ll144.column.omitted"), "count", "omitted_applicants"),
    Column(Message("ll144.column.also_white"), "text", "also_white"),
    Column(Message("ll144.column.ratio_to_larger_reference"), "decimal", "impact_ratio_to_larger_reference"),
]
_TABLE_COLUMNS = [
    Column(Message("ll144.column.table")),
    Column(Message("ll144.column.category")),
    *_ROW_COLUMNS,
]


def build_sheets(summary: LL144Summary) -> Iterator[Sheet]:
    rows = [
        [Message("ll144.sheet.outcome", badges=section.badges), section.favourable, *cells]
        for section in summary.sections
        for cells in _iter_table_rows(section.tables)
    ]
    yield Sheet(
        Message("ll144.sheet.name"), Message("ll144.sheet.note"), _SECTION_COLUMNS + _TABLE_COLUMNS, rows
    )
    if summary.job_categories:
        rows = [
            [item.category, *cells]
            for item in summary.job_categories
            for cells in _iter_table_rows(item.tables)
        ]
        name, note = (Message(f"ll144.category_sheet.{key}") for key in ("name", "note"))
        yield Sheet(
            name, note, [Column(Message("ll144.column.job_category"), width=28), *_TABLE_COLUMNS], rows
        )


def _iter_table_rows(tables: Iterable[LL144Table]) -> Iterator[list[Cell]]:
    """Yield the cells of `_TABLE_COLUMNS`."""
    for table in tables:
        for category, rows in {"official": table.rows, "supplementary": table.supplementary}.items():
            label = Message(f"ll144.category.{category}")
            yield from ([table.kind, label, *read_cells(_ROW_COLUMNS, row)] for row in rows)
        yield [
            table.kind,
            Message("ll144.category.unknown"),
            None,
            None,
            table.unknown_applicants,
            table.unknown_people,
        ]
