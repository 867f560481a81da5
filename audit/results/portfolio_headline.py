"""The sentence that summarizes a portfolio."""

from audit.record import Message
from audit.rendering.messages import resolve_messages
from audit.results.portfolio_models import Portfolio

# These headlines continue the sentence that the verdict's title starts.
_INLINE_HEADLINE_CODES = ("pass", "tenants", "tenants_and_totals", "totals")


def describe_portfolio_headline(portfolio: Portfolio, has_title: bool = True) -> str:
    """Return the text that summarizes `portfolio`.

    If `has_title` is false, it starts at the first word after the verdict's title.
    """
    code = _select_headline_code(portfolio)
    headline = Message(
        f"portfolio.headline.{code}",
        aliases=portfolio.list_aliases("adverse") or portfolio.list_aliases("inconclusive"),
        tenant_count=len(portfolio.tenants) + len(portfolio.missing),
        has_inactive=bool(portfolio.inactive),
        is_hidden_by_totals=portfolio.verdict == "adverse" and portfolio.totals_verdict != "adverse",
        chance=_describe_chance(portfolio),
        missing=Message("portfolio.missing", aliases=portfolio.missing) if portfolio.missing else None,
    )
    if has_title:
        title_code = "inline_title" if code in _INLINE_HEADLINE_CODES else "separate_title"
        headline = Message(f"portfolio.headline.{title_code}", verdict=portfolio.verdict, headline=headline)
    return resolve_messages(headline)


def _select_headline_code(portfolio: Portfolio) -> str:
    verdict = portfolio.verdict
    if verdict == "pass":
        return "pass"
    if verdict == "inconclusive" and portfolio.list_aliases("adverse"):
        return "unconfirmed_tenants"
    if verdict == "inconclusive" and portfolio.totals_verdict == "adverse":
        return "unconfirmed_totals"
    if portfolio.list_aliases(verdict):
        return "tenants_and_totals" if portfolio.totals_verdict == verdict else "tenants"
    if portfolio.totals_verdict == verdict:
        return "totals"
    return "missing_only" if portfolio.missing else "inactive_only"


def _describe_chance(portfolio: Portfolio) -> Message | None:
    """Say whether chance explains the adverse tenants. Return None if there is no unconfirmed one."""
    significance = portfolio.significance
    if significance is None or len(significance.confirmed) == len(portfolio.list_aliases("adverse")):
        return None
    code = (
        "count"
        if significance.count_significant
        else "confirmed"
        if significance.confirmed
        else "unconfirmed"
    )
    return Message(
        f"portfolio.chance.{code}", expected=significance.expected_adverse, confirmed=significance.confirmed
    )
