"""The portfolio's workbook: the analysis sheets of the totals and of every tenant, concatenated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from audit.record import Message
from audit.rendering.messages import format_message, format_verdict_title
from audit.rendering.sheets import Cell, Sheet, read_cells
from audit.report.sheet_columns import ABOUT_COLUMNS, TENANT_COLUMNS, build_column
from audit.report.sheets import build_analysis_sheets, build_item_rows, build_sheet
from audit.results.portfolio_models import Portfolio
from audit.results.pseudonymization import format_aliases

ALIAS_COLUMN = build_column("tenant")
CONFIRMATION_COLUMNS = [build_column("tenant_p_value", "general"), build_column("confirmed")]


def iter_portfolio_sheets(portfolio: Portfolio) -> Iterator[Sheet]:
    portfolio = format_aliases(portfolio)
    yield _build_about_sheet(portfolio)
    yield _build_tenant_sheet(portfolio)
    tenants = portfolio.tenants
    badges = list(dict.fromkeys(badge for tenant in tenants for badge in tenant.scope.badges))
    labels = [format_message("sheets.portfolio.totals"), *(tenant.alias for tenant in tenants)]
    analysis_lists = [portfolio.analyses, *(tenant.analyses for tenant in tenants)]
    sheet_lists = (build_analysis_sheets(analyses, badges) for analyses in analysis_lists)
    for sheets in zip(*sheet_lists, strict=True):
        yield _concatenate_sheets(sheets, labels)


def _concatenate_sheets(sheets: Sequence[Sheet], labels: Sequence[str]) -> Sheet:
    """Concatenate sheets that have the same columns, and prefix each row with the label of its sheet."""
    return replace(
        sheets[0],
        note=Message("sheets.portfolio.note", note=sheets[0].note),
        columns=[ALIAS_COLUMN, *sheets[0].columns],
        rows=([label, *row] for label, sheet in zip(labels, sheets, strict=True) for row in sheet.rows),
    )


def _build_about_sheet(portfolio: Portfolio) -> Sheet:
    significance = portfolio.significance
    rows = build_item_rows(
        period=portfolio.period,
        organization=portfolio.organisation,
        model=portfolio.model,
        verdict=format_verdict_title(portfolio.verdict),
        headline=portfolio.headline,
        totals_verdict=portfolio.totals_verdict and format_verdict_title(portfolio.totals_verdict),
        expected_adverse=significance.expected_adverse if significance else None,
        count_p_value=significance.count_p_value if significance else None,
        created=portfolio.created.isoformat(),
        version=portfolio.version,
    )
    return build_sheet("portfolio_about", ABOUT_COLUMNS, rows)


def _build_tenant_sheet(portfolio: Portfolio) -> Sheet:
    rows: list[list[Cell]] = [
        [
            tenant.alias,
            *read_cells(TENANT_COLUMNS, tenant),
            tenant.adjusted_p_value,
            None if tenant.adjusted_p_value is None else portfolio.is_confirmed(tenant.alias),
        ]
        for tenant in portfolio.tenants
    ]
    rows += [[alias, "missing"] for alias in portfolio.missing]
    rows += [[alias, "inactive"] for alias in portfolio.inactive]
    return build_sheet("tenants", [ALIAS_COLUMN, *TENANT_COLUMNS, *CONFIRMATION_COLUMNS], rows)
