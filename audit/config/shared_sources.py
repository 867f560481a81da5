"""Detection of the sources that several tenants read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from os.path import normpath
from pathlib import Path

from audit.config.columns import TableName
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.config.source import Source


class CachedSource(Source):
    """A source that this run has already read. Results record it as a plain `Source`."""

    cache_directory: Path


def mark_shared_sources(tenants: Mapping[str, Tenant]) -> dict[str, Tenant]:
    """Return `tenants` with `shared` set on each source that more than one of them reads."""
    tenant_counts = Counter(
        location
        for tenant in tenants.values()
        for location in set(map(get_location, get_sources(tenant.settings).values()))
    )

    def mark_tenant(tenant: Tenant) -> Tenant:
        sources: dict[str, Source] = {
            table_name: source.model_copy(update={"shared": True})
            for table_name, source in get_sources(tenant.settings).items()
            if tenant_counts[get_location(source)] > 1
        }
        return replace(tenant, settings=tenant.settings.model_copy(update=sources))

    return {tenant_id: mark_tenant(tenant) for tenant_id, tenant in tenants.items()}


def get_sources(settings: Settings) -> dict[TableName, Source]:
    sources: dict[TableName, Source | None] = {"scores": settings.scores, "candidates": settings.candidates}
    return {table_name: source for table_name, source in sources.items() if source}


def get_location(source: Source) -> tuple[str | None, ...]:
    return source.path and normpath(source.path), source.sheet, source.query, source.url_env
