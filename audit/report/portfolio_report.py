"""The template variable `report` of portfolio.html."""

import math
from collections import Counter
from datetime import date
from functools import cached_property
from itertools import chain, islice

from audit.aggregation.models import DatasetSummary
from audit.impact.samples import CORE_ATTRIBUTES
from audit.rendering.canvas import Chart
from audit.rendering.messages import format_message
from audit.report.attributes import VERDICTS_BY_SEVERITY, build_attribute_views
from audit.report.next_steps import select_portfolio_steps
from audit.report.report_view import ReportView
from audit.report.short_text import build_short_texts
from audit.report.tenants import TenantView, draw_tenant_chart
from audit.results.portfolio_headline import describe_portfolio_headline
from audit.results.portfolio_models import Portfolio
from audit.results.portfolio_totals import count_withheld_candidates

MAX_LARGE_FONT_TENANTS = 6
# A PDF page takes several megabytes to lay out. The workbook has the figures of every tenant.
MAX_APPENDIX_COUNT = 50


class PortfolioReportView(ReportView):
    stratum_type = "tenant"

    def __init__(self, portfolio: Portfolio) -> None:
        self.tenants = [TenantView(summary) for summary in portfolio.tenants]
        tenant_attributes = [attribute for tenant in self.tenants for attribute in tenant.attributes]
        attributes = build_attribute_views(portfolio.analyses, portfolio.scope) if portfolio.scope else []
        super().__init__(attributes, tenant_attributes, sign_off={})
        self._portfolio = portfolio
        tenants_by_alias = {tenant.summary.alias: tenant for tenant in self.tenants}
        self.tenants_by_verdict = {
            verdict: [tenants_by_alias[alias] for alias in portfolio.list_aliases(verdict)]
            for verdict in VERDICTS_BY_SEVERITY
        }
        self.regressed_tenants = [tenant for tenant in self.tenants if tenant.summary.regression]
        self.included_tenants = [tenant for tenant in self.tenants if tenant.summary.in_totals]
        self.excluded_tenants = [tenant for tenant in self.tenants if not tenant.summary.in_totals]
        self.has_partial_pool = any(summary.scope.pool != "scored" for summary in portfolio.tenants)
        self.has_inferred_labels = any(attribute.inferred_share for attribute in tenant_attributes)
        self.step_codes = select_portfolio_steps(portfolio)

    @property
    def headline(self) -> str:
        """The headline without the verdict's title, which page one prints above it."""
        return describe_portfolio_headline(self._portfolio, has_title=False)

    @property
    def data_dates(self) -> tuple[date | None, date | None]:
        """The first and the last scoring date, if every tenant has them."""
        datasets = [summary.scope for summary in self._portfolio.tenants]
        dates = [day for dataset in datasets for day in (dataset.first_scored, dataset.last_scored) if day]
        return (min(dates), max(dates)) if dates and len(dates) == 2 * len(datasets) else (None, None)

    @property
    def has_large_font(self) -> bool:
        """Whether page one has little enough content for the larger font."""
        return (
            len(self.tenants) <= MAX_LARGE_FONT_TENANTS
            and not ((self._portfolio.missing or self._portfolio.inactive) and self.tenants)
            and not self.regressed_tenants
            and self._portfolio.totals_verdict != "adverse"
        )

    @property
    def featured_tenant(self) -> TenantView | None:
        """The only adverse tenant, if page one has space for its headline."""
        adverse_tenants = self.tenants_by_verdict["adverse"]
        return adverse_tenants[0] if len(adverse_tenants) == 1 and self.has_large_font else None

    @property
    def listed_passing_tenants(self) -> list[TenantView]:
        """The passing tenants, unless adverse verdicts leave no space for them on page one."""
        has_adverse_verdict = (
            self.tenants_by_verdict["adverse"] or self._portfolio.totals_verdict == "adverse"
        )
        has_space = self.has_large_font or not has_adverse_verdict
        return self.tenants_by_verdict["pass"] if has_space else []

    @cached_property
    def appendix_tenants(self) -> list[TenantView]:
        """The tenants that have an appendix, in alias order.

        Adverse tenants have priority, then regressed ones, then the rest by verdict and by key ratio.
        """
        ranked_tenants = (
            sorted(tenants, key=lambda tenant: tenant.key_ratio.ratio if tenant.key_ratio else math.inf)
            for tenants in self.tenants_by_verdict.values()
        )
        candidates = chain(self.tenants_by_verdict["adverse"], self.regressed_tenants, *ranked_tenants)
        selected = set(islice(dict.fromkeys(candidates), MAX_APPENDIX_COUNT))
        return [tenant for tenant in self.tenants if tenant in selected]

    def get_confirmation_label(self, tenant: TenantView) -> str | None:
        """Return whether chance can explain the adverse verdict of `tenant`, given the number of tenants."""
        if tenant.summary.verdict != "adverse" or self._portfolio.significance is None:
            return None
        is_confirmed = self._portfolio.is_confirmed(tenant.summary.alias)
        return format_message(f"portfolio.confirmation.{'confirmed' if is_confirmed else 'unconfirmed'}")

    @property
    def totals_caveat(self) -> str | None:
        """A code for how the verdict of the totals differs from the tenants' verdicts."""
        totals_verdict = self._portfolio.totals_verdict
        if self._portfolio.verdict != "adverse" and totals_verdict == "adverse":
            return "unconfirmed"
        if self.tenants_by_verdict["adverse"]:
            if totals_verdict == "adverse":
                return None
            return "hides_adverse" if self._portfolio.verdict == "adverse" else "hides_unconfirmed"
        if totals_verdict == "adverse":
            return "adverse_in_totals_only"
        has_inconclusive_tenant = bool(self.tenants_by_verdict["inconclusive"])
        return "hides_inconclusive" if totals_verdict == "pass" and has_inconclusive_tenant else None

    @property
    def totals_finding_text(self) -> str | None:
        """The first adverse finding of the totals, with long names truncated."""
        for attribute in self.attributes:
            if findings := attribute.get_findings("adverse"):
                return build_short_texts(attribute.raw, attribute.dataset, self.stratum_type)[
                    findings[0].text
                ]
        return None

    @cached_property
    def tenant_chart(self) -> Chart | None:
        return draw_tenant_chart(self.tenants_by_verdict, self.attributes, self._portfolio.totals_verdict)

    @property
    def withheld_counts(self) -> dict[str, Counter[str]]:
        """By attribute and group: the candidates that the totals omit, to protect small groups."""
        summaries = [tenant.summary for tenant in self.included_tenants]
        return {
            attribute: counts
            for attribute in CORE_ATTRIBUTES
            if (counts := count_withheld_candidates(summaries, attribute))
        }

    @property
    def top_k_values(self) -> list[int]:
        """The distinct shortlist sizes of the tenants in the totals, ascending."""
        datasets = (tenant.summary.scope for tenant in self.included_tenants)
        return sorted({dataset.top_k for dataset in datasets if dataset.ordered_by})

    @property
    def exclusions(self) -> dict[str, list[str]]:
        """The aliases of the tenants that are not in the totals, by cause."""
        aliases: dict[str, list[str]] = {}
        if totals := self._portfolio.scope:
            for tenant in self.excluded_tenants:
                cause = format_message(f"report.exclusion.{_find_mismatch(tenant.summary.scope, totals)}")
                aliases.setdefault(cause, []).append(tenant.summary.alias)
        return aliases


def _find_mismatch(dataset: DatasetSummary, totals: DatasetSummary) -> str:
    """Return the name of the field that prevents adding `dataset` to `totals`."""
    if dataset.badges != totals.badges:
        return "badges"
    return "positive" if dataset.positive != totals.positive else "pool"
