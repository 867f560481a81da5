"""The result models of the portfolio. They contain no tenant or job name."""

import datetime
from typing import Literal

from audit.aggregation.models import DatasetSummary
from audit.constants import RESULT_FORMAT
from audit.impact.models import Analysis, Verdict
from audit.record import Record, Text


class TenantSummary(Record):
    alias: str
    verdict: Verdict
    adjusted_p_value: float | None = None
    """Of an adverse verdict: adjusted for the tenant's own tests, but not for the number of tenants."""
    headline: Text
    regression: bool
    in_totals: bool
    """False when the badges or pool type differ from the most common, so the counts cannot be summed."""
    filtered: bool = False
    """Whether the tenant has a `filter`, so that its verdict covers only part of its data."""
    scope: DatasetSummary
    analyses: tuple[Analysis, ...]


class PortfolioSignificance(Record):
    """Three tests that share a 5% false positive rate. Any one of them makes the portfolio adverse."""

    expected_adverse: float
    """The upper bound of the mean number of adverse tenants if every tenant is fair."""
    confirmed: tuple[str, ...]
    """Aliases of the adverse tenants that are significant by Benjamini and Hochberg's method over tenants."""
    count_p_value: float
    """The binomial probability of at least this many adverse tenants if every tenant is fair."""
    count_significant: bool
    totals_significant: bool

    @property
    def is_significant(self) -> bool:
        return bool(self.confirmed) or self.count_significant or self.totals_significant


class Portfolio(Record):
    format: Literal[1, 2] = RESULT_FORMAT
    kind: Literal["portfolio"] = "portfolio"
    period: str
    organisation: str | None
    model: str | None
    verdict: Verdict
    """`adverse` if a test in `significance` is significant. `pass` only if the totals and every tenant
    pass, and no tenant is missing."""
    headline: Text
    totals_verdict: Verdict | None
    significance: PortfolioSignificance | None = None
    """None in release 0.1.0, whose `verdict` was the worst of the totals' and the tenants'."""
    scope: DatasetSummary | None
    """Of the totals; None when every tenant is missing."""
    analyses: tuple[Analysis, ...]
    """Of the totals. Each tenant is a stratum, so `within_jobs` here means within tenants."""
    tenants: tuple[TenantSummary, ...]
    missing: tuple[str, ...]
    """Aliases of the tenants that could not be audited."""
    inactive: tuple[str, ...] = ()
    """Aliases of the tenants that have no rows in the window. They do not affect `verdict`."""
    version: str
    created: datetime.date
    report_id: str | None = None
    """Printed on every page. Null in a result of version 0.1.0."""

    def list_aliases(self, verdict: Verdict) -> list[str]:
        """Return the aliases of the tenants that have `verdict`, with the confirmed ones first."""
        aliases = (tenant.alias for tenant in self.tenants if tenant.verdict == verdict)
        return sorted(aliases, key=lambda alias: not self.is_confirmed(alias))

    def is_confirmed(self, alias: str) -> bool:
        return self.significance is not None and alias in self.significance.confirmed
