"""Tenant discovery: the tenants listed in a config, and those in a multi-tenant export."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.batch.executor import FailureKind, TaskExecutor, TaskFailure, map_in_order
from audit.batch.source_cache import SourceCache
from audit.config.loader import NO_TENANT_MESSAGE, UNNAMED_TENANT, Config, Tenant
from audit.config.settings import Settings
from audit.config.shared_sources import mark_shared_sources
from audit.errors import AuditError, ConfigError, format_suggestion
from audit.progress import ProgressCallback
lazy from audit.ingest.preview import list_tenants

logger = logging.getLogger(__name__)

# Represents the unknown tenants of a default export that cannot be read.
EXPORT_ID = "_export"


@dataclass(frozen=True)
class DiscoveryTask:
    label: str
    settings: Settings
    discovery_error: str | None

    @property
    def timeout_seconds(self) -> float:
        return self.settings.timeout


def find_tenants(
    config: Config, executor: TaskExecutor, tenant_ids: Sequence[str] = (), include_excluded: bool = False
) -> list[Tenant]:
    """Return the listed tenants, and those of any export that has a tenant column.

    `executor` scans the exports. `tenant_ids`, unless it is empty, selects among the tenants. They can
    be audited until `executor` is closed, which deletes the caches of their shared sources.
    """
    cache = SourceCache(executor)
    tenants = mark_shared_sources(expand_exports(config, executor, cache))
    for tenant_id in tenant_ids:
        if tenant_id not in tenants:
            if EXPORT_ID in tenants:
                raise AuditError(tenants[EXPORT_ID].discovery_error)
            raise ConfigError(f"There is no tenant '{tenant_id}'. {format_suggestion(tenant_id, tenants)}")
    if not include_excluded:
        tenants = _drop_excluded_tenants(config, tenants, tenant_ids)
    listed_ids = tuple(tenant.id for tenant in config.tenants)
    is_partial_run = bool(tenant_ids and tenants.keys() - set(tenant_ids))
    selected = [
        replace(tenant, other_tenant_ids=listed_ids, is_in_partial_run=is_partial_run)
        for tenant in _flag_duplicate_tenants(list(tenants.values()))
        if not tenant_ids or tenant.id in tenant_ids
    ]
    unlisted_ids = [tenant.id for tenant in selected if tenant.id not in (*listed_ids, EXPORT_ID)]
    if config.unlisted_tenant_error and unlisted_ids:
        raise ConfigError(
            f"{config.unlisted_tenant_error}\n"
            f"The export also contains '{unlisted_ids[0]}', which has only the defaults."
        )
    return cache.cache_shared_sources(selected)


def read_tenant_ids(task: DiscoveryTask, progress: ProgressCallback) -> list[str] | None:
    """The task function that lists the values of the tenant column in the scores of `task`, if any."""
    assert task.settings.scores is not None
    return list_tenants(task.settings.scores, task.settings)


def expand_exports(config: Config, executor: TaskExecutor, cache: SourceCache) -> dict[str, Tenant]:
    """Return the tenants by id, with each multi-tenant export replaced by the tenants that it contains."""
    if not (config.tenants or config.export):
        raise ConfigError(NO_TENANT_MESSAGE)
    tenants = {tenant.id: tenant for tenant in config.tenants}
    exports = _list_possible_exports(config)
    tasks = [
        DiscoveryTask(
            "discovery" if export.settings is config.export else f"{export.id} (discovery)",
            cached.settings,
            cached.discovery_error,
        )
        for export, cached in zip(exports, cache.cache_score_queries(exports), strict=True)
    ]
    for export, export_ids in zip(exports, map_in_order(executor, read_tenant_ids, tasks), strict=True):
        is_default = export.settings is config.export
        if isinstance(export_ids, TaskFailure):
            if is_default:
                tenants = _mark_default_export_failed(tenants, export.settings, export_ids.message)
            elif export_ids.kind is not FailureKind.INVALID_INPUT:
                # Invalid input is left to the audit, which lists all its errors.
                tenants[export.id] = replace(export, discovery_error=export_ids.message)
        elif not export_ids:
            if is_default and not tenants:
                tenants = {export.id: export}
        elif is_default or (len(export_ids) > 1 and export.id.lower() not in map(str.lower, export_ids)):
            if not is_default:
                del tenants[export.id]
            settings = export.settings.model_copy(update={"name": None})
            existing_ids = set(map(str.lower, tenants))
            tenants |= {
                tenant_id: Tenant(tenant_id, settings)
                for tenant_id in export_ids
                if tenant_id.lower() not in existing_ids
            }
            tenants |= {
                tenant.id: replace(tenant, shares_export=True)
                for tenant in tenants.values()
                if tenant.settings.scores == export.settings.scores
            }
    return tenants


def _list_possible_exports(config: Config) -> list[Tenant]:
    """Return the tenants whose scores may hold several tenants, followed by the default export."""
    default_scores = config.export.scores if config.export else None
    exports = [
        tenant
        for tenant in config.tenants
        if tenant.settings.scores != default_scores
        and (len(config.tenants) == 1 or tenant.settings.columns.get("tenant"))
        and not config.is_excluded(tenant)
    ]
    return [*exports, Tenant(UNNAMED_TENANT, config.export)] if config.export else exports


def _mark_default_export_failed(
    tenants: dict[str, Tenant], settings: Settings, message: str
) -> dict[str, Tenant]:
    """Fail the `tenants` that read the default export. Raise AuditError if no tenant has another source."""
    if all(tenant.settings.scores == settings.scores for tenant in tenants.values()):
        raise AuditError(message)
    return tenants | {
        tenant.id: replace(tenant, discovery_error=message)
        for tenant in (*tenants.values(), Tenant(EXPORT_ID, settings))
        if tenant.settings.scores == settings.scores
    }


def _drop_excluded_tenants(
    config: Config, tenants: dict[str, Tenant], selected_ids: Sequence[str]
) -> dict[str, Tenant]:
    included = {tenant.id: tenant for tenant in tenants.values() if not config.is_excluded(tenant)}
    for tenant_id in selected_ids:
        if tenant_id not in included:
            raise ConfigError(f"The tenant '{tenant_id}' is excluded. Remove it from 'exclude' to audit it.")
    if not included:
        raise ConfigError("'exclude' leaves no tenant to audit.")
    # This is no error, because a former customer eventually disappears from the export.
    for tenant_id in sorted(config.excluded_ids - set(map(str.lower, tenants))):
        logger.warning("'exclude' lists '%s', but there is no such tenant.", tenant_id)
    return included


def _flag_duplicate_tenants(tenants: Sequence[Tenant]) -> list[Tenant]:
    """Fail the `tenants` that would select the same rows, because a tenant column is read ignoring case."""
    keys = [(tenant.id.lower(), tenant.settings.scores) for tenant in tenants]
    key_counts = Counter(keys)
    message = "Another tenant has the same 'scores', and an id that differs only in case. Remove one of them."
    return [
        replace(tenant, discovery_error=message) if key_counts[key] > 1 else tenant
        for tenant, key in zip(tenants, keys, strict=True)
    ]
