"""Tests whether a portfolio's adverse verdicts exceed what chance gives that many fair tenants."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from audit.impact.models import Analysis
from audit.results.portfolio_models import PortfolioSignificance, TenantSummary
from audit.stats.multiplicity import adjust_benjamini_hochberg

# The upper bound of the probability that a fair tenant is adverse.
TENANT_ALPHA = 0.05
# The three tests share the same 5% for the portfolio.
SINGLE_TENANT_ALPHA = 0.025
TOTALS_ALPHA = 0.015
COUNT_ALPHA = 0.01


def find_adverse_p_value(analyses: Iterable[Analysis]) -> float | None:
    """Return the lowest adjusted p-value among the adverse findings of the raw `analyses`, if there is one.

    A finding without a p-value counts with the upper bound of an adverse one, TENANT_ALPHA.
    """
    p_values = (
        TENANT_ALPHA if finding.adjusted_p_value is None else finding.adjusted_p_value
        for analysis in analyses
        if analysis.sample == "raw"
        for finding in analysis.findings
        if finding.kind == "adverse"
    )
    return min(p_values, default=None)


def compute_portfolio_significance(
    tenants: Sequence[TenantSummary], totals_p_value: float | None
) -> PortfolioSignificance:
    """Test each of `tenants`, their count of adverse verdicts, and the totals (None unless adverse)."""
    tenant_count, adverse_count = len(tenants), sum(tenant.verdict == "adverse" for tenant in tenants)
    p_values = [1.0 if tenant.adjusted_p_value is None else tenant.adjusted_p_value for tenant in tenants]
    # A single tenant is the only test: the count and the totals repeat it.
    alpha = TENANT_ALPHA if tenant_count == 1 else SINGLE_TENANT_ALPHA
    count_p_value = float(special.bdtrc(adverse_count - 1, tenant_count, TENANT_ALPHA))
    return PortfolioSignificance(
        expected_adverse=round(TENANT_ALPHA * tenant_count, 2),
        confirmed=tuple(
            tenant.alias
            for tenant, q_value in zip(
                tenants, adjust_benjamini_hochberg(np.array(p_values), tenant_count), strict=True
            )
            if q_value <= alpha
        ),
        count_p_value=count_p_value,
        count_significant=count_p_value <= COUNT_ALPHA,
        totals_significant=totals_p_value is not None and totals_p_value <= TOTALS_ALPHA,
    )
