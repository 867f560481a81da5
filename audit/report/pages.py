"""Renders a result or a portfolio as one HTML file, and defines the variables that templates see."""

from typing import Any

from audit.config.report import ReportSettings
from audit.formatting import flatten_settings
from audit.rendering.environment import render_template
from audit.rendering.overrides import use_overrides
from audit.report.portfolio_report import PortfolioReportView
from audit.report.tenant_report import TenantReportView
from audit.results.portfolio_models import Portfolio
from audit.results.pseudonymization import format_aliases
from audit.results.result import Result
from audit.studies.registry import STUDIES

# The sign-off and each study with its own document print their settings themselves.
UNLISTED_SETTING_PREFIXES = (
    "sign_off.",
    *(f"{study.name}." for study in STUDIES if study.build_view is None),
)


def render_html(result: Result, branding: ReportSettings) -> str:
    with use_overrides(branding):
        report = TenantReportView(result)
        return render_template(
            "report.html",
            branding,
            **_build_result_context(result),
            report=report,
            change=result.change,
            studies={study.name: study.view for study in report.study_sections},
        )


def render_portfolio(portfolio: Portfolio, branding: ReportSettings) -> str:
    with use_overrides(branding):
        portfolio = format_aliases(portfolio)
        report = PortfolioReportView(portfolio)
        context = {"portfolio": portfolio, "scope": portfolio.scope, "report_id": portfolio.report_id}
        return render_template("portfolio.html", branding, **context, report=report)


def render_study_document(name: str, result: Result, branding: ReportSettings) -> str:
    """Render `<name>.html`, where the variable `name` holds the study's result."""
    with use_overrides(branding):
        context = _build_result_context(result) | {name: getattr(result, name)}
        return render_template(f"{name}.html", branding, **context)


def _build_result_context(result: Result) -> dict[str, Any]:
    settings = [
        (key, value)
        for key, value in flatten_settings(result.provenance.settings)
        if not key.startswith(UNLISTED_SETTING_PREFIXES)
    ]
    report_id = result.provenance.report_id
    return {
        "result": result,
        "scope": result.scope,
        "settings": settings,
        "report_id": report_id,
        "data_dates": _get_data_dates(result),
    }


def _get_data_dates(result: Result) -> tuple[object, object]:
    """Return the first and the last scoring date, or else those in the settings. Either may be None."""
    if result.scope.first_scored:
        return result.scope.first_scored, result.scope.last_scored
    if window := result.provenance.settings.get("window"):
        return window.get("from"), window.get("to")
    return (result.ll144.data_start, result.ll144.data_end) if result.ll144 else (None, None)
