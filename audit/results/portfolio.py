"""Builds the portfolio from the tenants' pseudonymized results."""

from collections import Counter
from collections.abc import Sequence

from audit.clock import get_today
from audit.config.report import ReportSettings
from audit.impact.models import Verdict
from audit.impact.verdicts import compute_tenant_verdict
from audit.rendering.messages import resolve_messages
from audit.results.portfolio_headline import describe_portfolio_headline
from audit.results.portfolio_models import Portfolio, TenantSummary
from audit.results.portfolio_significance import compute_portfolio_significance, find_adverse_p_value
from audit.results.portfolio_totals import analyze_totals, sum_datasets
from audit.results.pseudonymization import format_aliases
from audit.results.report_id import compute_report_id
from audit.version import __version__


def build_portfolio(
    tenants: Sequence[TenantSummary],
    missing: Sequence[str],
    period: str,
    report_settings: ReportSettings,
    inactive: Sequence[str] = (),
) -> Portfolio:
    """Combine `tenants` into a portfolio whose messages are resolved.

    `missing` holds the aliases of the tenants that could not be audited, and `inactive` those of the tenants
    with no rows in the window. Only the tenants with the most common badges and pool type are in the totals.
    """

    def get_compatibility_key(tenant: TenantSummary) -> tuple[object, ...]:
        return tenant.scope.badges, tenant.scope.positive, tenant.scope.pool

    modal_keys = Counter(map(get_compatibility_key, tenants)).most_common(1)
    tenants = [
        tenant.model_copy(update={"in_totals": get_compatibility_key(tenant) == modal_keys[0][0]})
        for tenant in tenants
    ]
    included_tenants = [tenant for tenant in tenants if tenant.in_totals]
    dataset = sum_datasets(included_tenants) if included_tenants else None
    analyses = analyze_totals(included_tenants, dataset) if dataset else []
    totals_verdict = (
        compute_tenant_verdict(analyses) if any(analysis.decides for analysis in analyses) else None
    )
    significance = compute_portfolio_significance(tenants, find_adverse_p_value(analyses))
    is_pass = {tenant.verdict for tenant in tenants} == {"pass"} and totals_verdict in ("pass", None)
    verdict: Verdict = "pass" if is_pass and not missing else "inconclusive"
    subject = (period, report_settings.organisation, report_settings.model, __version__, missing, inactive)
    tenant_ids = [compute_report_id(tenant.analyses, tenant.alias, tenant.scope) for tenant in tenants]
    portfolio = Portfolio(
        period=period,
        organisation=report_settings.organisation,
        model=report_settings.model,
        verdict="adverse" if significance.is_significant else verdict,
        headline="",
        totals_verdict=totals_verdict,
        significance=significance,
        scope=dataset,
        analyses=tuple(analyses),
        tenants=tuple(tenants),
        missing=tuple(missing),
        inactive=tuple(inactive),
        version=__version__,
        created=get_today(),
        report_id=compute_report_id(analyses, subject, tenant_ids),
    )
    headline = describe_portfolio_headline(format_aliases(portfolio))
    return resolve_messages(portfolio.model_copy(update={"headline": headline}))
