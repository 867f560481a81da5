"""Tenant selection and terminal output for the commands that write a standalone report."""

from collections.abc import Sequence

import click

from audit.batch.standalone_tasks import TaskSummary
from audit.cli.terminal import print_message
from audit.config.loader import Config, Tenant
from audit.errors import ConfigError, format_suggestion
from audit.formatting import format_list

# Tenants, each with its settings for one study.
type TenantTables[Table] = Sequence[tuple[Tenant, Table]]


def select_tables[Table](
    config: Config, tables: TenantTables[Table], key: str, tenant_ids: Sequence[str]
) -> TenantTables[Table]:
    """Return the `tables` of `tenant_ids` or, by default, all of them. `key` is their name in the config."""
    by_id = {tenant.id: (tenant, table) for tenant, table in tables if not config.is_excluded(tenant)}
    if not by_id:
        raise ConfigError(f"CONFIG: expected a [tenants.<id>.{key}] table, found none.")
    for tenant_id in tenant_ids:
        if tenant_id not in by_id:
            raise ConfigError(
                f"--tenant: '{tenant_id}' has no '{key}' table. {format_suggestion(tenant_id, by_id)}"
            )
    return [item for tenant_id, item in by_id.items() if not tenant_ids or tenant_id in tenant_ids]


def select_single_table[Table](
    config: Config, tables: TenantTables[Table], key: str, tenant_id: str | None
) -> tuple[Tenant, Table]:
    """Return the table of `tenant_id`, which may be None if only one tenant has one."""
    selected = select_tables(config, tables, key, [tenant_id] if tenant_id else [])
    if len(selected) > 1:
        ids = format_list([tenant.id for tenant, _ in selected], "or", limit=10)
        raise ConfigError(f"--tenant: several tenants have the table '{key}'. Choose {ids}.")
    return selected[0]


def print_summary(tenant_id: str, summary: TaskSummary) -> None:
    if summary.lines:
        print_message(f"{tenant_id}: " + "\n  ".join(summary.lines) + "\n")
    for error in summary.errors:
        print_message(f"Error in {tenant_id}: {error}\n", err=True)


def report_summaries(tenants: Sequence[Tenant], summaries: Sequence[TaskSummary]) -> None:
    """Print each tenant's summary, then exit with status 1 if any has an error."""
    for tenant, summary in zip(tenants, summaries, strict=True):
        print_summary(tenant.id, summary)
    if any(summary.errors for summary in summaries):
        raise click.exceptions.Exit(1)
