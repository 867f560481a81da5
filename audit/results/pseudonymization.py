"""Replaces the names that can identify a tenant in the portfolio."""

import hashlib
import re
from collections.abc import Iterable

from audit.aggregation.models import DatasetSummary
from audit.constants import DEMOGRAPHIC_ATTRIBUTES
from audit.impact.descriptions import describe_headline
from audit.impact.models import Analysis
from audit.impact.relabeling import Rename, relabel_analysis
from audit.record import Record
from audit.rendering.messages import format_message, resolve_messages
from audit.results.portfolio_models import Portfolio, TenantSummary
from audit.results.portfolio_significance import find_adverse_p_value
from audit.results.result import Result

ALIAS_PREFIX = "Tenant "
# Group names that cannot identify a tenant: numeric bands, and standard disability and veteran values.
_GENERIC_GROUP_PATTERN = re.compile(
    r"(?i)(([\d.]+|under|to|and|over|yes|no|not|a|protected|veteran,?)( |$))+"
)


def assign_pseudonyms(tenant_ids: Iterable[str], salt: str) -> dict[str, str]:
    """Map `tenant_ids` to 'Tenant A', 'Tenant B' and so on, in the order of their salted hashes."""
    shuffled_ids = sorted(
        tenant_ids, key=lambda tenant_id: hashlib.sha256(f"{salt}{tenant_id}".encode()).digest()
    )
    return {
        tenant_id: ALIAS_PREFIX + _format_letter_index(index) for index, tenant_id in enumerate(shuffled_ids)
    }


def format_aliases(portfolio: Portfolio) -> Portfolio:
    """Return `portfolio` with the aliases that its documents print: 'Employer A' for 'Tenant A'.

    The stored aliases are identifiers, which join the result to its pseudonym key in every version.
    """

    def format_alias(alias: str) -> str:
        return format_message("portfolio.alias", letters=alias.removeprefix(ALIAS_PREFIX))

    significance = portfolio.significance
    return portfolio.model_copy(
        update={
            "tenants": tuple(
                tenant.model_copy(update={"alias": format_alias(tenant.alias)})
                for tenant in portfolio.tenants
            ),
            "missing": tuple(map(format_alias, portfolio.missing)),
            "inactive": tuple(map(format_alias, portfolio.inactive)),
            "significance": significance
            and significance.model_copy(
                update={"confirmed": tuple(map(format_alias, significance.confirmed))}
            ),
        }
    )


def _format_letter_index(index: int) -> str:
    """Format a zero-based `index` as A to Z, then AA, AB and so on."""
    return (_format_letter_index(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def pseudonymize_result(result: Result, alias: str) -> TenantSummary:
    """Summarize `result` under `alias`. The messages of the summary are resolved.

    Jobs, categories and the groups of custom attributes are numbered, because they can identify the tenant.
    """
    rename_stratum = _create_numbering()
    analyses = tuple(
        _pseudonymize_analysis(analysis, result.scope, rename_stratum) for analysis in result.analyses
    )
    summary = TenantSummary(
        alias=alias,
        verdict=result.verdict,
        adjusted_p_value=find_adverse_p_value(result.analyses),
        headline=describe_headline(result.verdict, analyses, result.scope),
        regression=bool(result.change and result.change.regression),
        in_totals=False,
        filtered=bool(result.provenance.settings.get("filter")),
        scope=result.scope,
        analyses=analyses,
    )
    summary = resolve_messages(summary)
    _deduplicate_field_set(summary, set())
    return summary


def _deduplicate_field_set(value: object, field_set: set[str]) -> None:
    """Give each record in `value` the same `model_fields_set`. These unused sets are half of its memory."""
    if isinstance(value, Record):
        object.__setattr__(value, "__pydantic_fields_set__", field_set)
        value = vars(value)
    if isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _deduplicate_field_set(item, field_set)


def _pseudonymize_analysis(analysis: Analysis, dataset: DatasetSummary, rename_stratum: Rename) -> Analysis:
    get_number = _create_numbering()

    def rename_group(name: str) -> str:
        is_generic = analysis.attribute in DEMOGRAPHIC_ATTRIBUTES or _GENERIC_GROUP_PATTERN.fullmatch(name)
        return name if is_generic else get_number(name)

    for group in analysis.groups:  # numbers them in the order of the tables
        rename_group(group.group)
    return relabel_analysis(
        analysis, dataset, rename=lambda name: name, rename_group=rename_group, rename_stratum=rename_stratum
    )


def _create_numbering() -> Rename:
    """Return a function that maps each distinct name to 'no. 1', 'no. 2' and so on, in order of first use."""
    numbers: dict[str, int] = {}
    return lambda name: f"no. {numbers.setdefault(name, len(numbers) + 1)}"
