"""Writes the documents of a tenant's result or of the portfolio."""

from collections.abc import Collection
from functools import partial
from itertools import chain
from pathlib import Path

from audit.config.report import ReportSettings
from audit.rendering.formats import ReportContent, write_files
from audit.rendering.overrides import use_overrides
from audit.results.result import Result
from audit.studies.registry import iter_completed_studies
lazy from audit.rendering.workbook import render_workbook
lazy from audit.report.pages import render_html, render_portfolio, render_study_document
lazy from audit.report.portfolio_sheets import iter_portfolio_sheets
lazy from audit.report.sheets import iter_result_sheets
lazy from audit.results.portfolio_models import Portfolio


def write_reports(
    result: Result, directory: Path, formats: Collection[str], branding: ReportSettings
) -> list[Path]:
    """Write a tenant's files in each of `formats`, and return their paths."""
    # The lambda defers the lazy import until a format needs the page.
    page_renderers = {"report": lambda: render_html(result, branding)}
    for study, _ in iter_completed_studies(result):
        if study.build_view is None:
            page_renderers[study.name] = partial(render_study_document, study.name, result, branding)
    content = ReportContent(result, page_renderers, partial(render_tables, result, branding))
    return write_files(content, directory, formats)


def write_portfolio(
    portfolio: Portfolio, directory: Path, formats: Collection[str], branding: ReportSettings
) -> list[Path]:
    """Write the portfolio's files in each of `formats`, and return their paths."""
    page_renderers = {"report": lambda: render_portfolio(portfolio, branding)}
    content = ReportContent(portfolio, page_renderers, partial(render_tables, portfolio, branding))
    return write_files(content, directory, formats)


def render_tables(result: Result | Portfolio, branding: ReportSettings) -> bytes:
    """Return the workbook of `result`."""
    with use_overrides(branding):
        if isinstance(result, Portfolio):
            return render_workbook(iter_portfolio_sheets(result), result.created)
        study_sheets = (
            study.build_sheets(model, branding) for study, model in iter_completed_studies(result)
        )
        return render_workbook(chain(iter_result_sheets(result), *study_sheets), result.provenance.created)
