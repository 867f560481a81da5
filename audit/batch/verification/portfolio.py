"""Rebuilds the portfolio from its tenants' stored results."""

from contextlib import closing
from pathlib import Path

from audit.batch.discovery import expand_exports
from audit.batch.inline import InlineExecutor
from audit.batch.portfolio_task import load_portfolio
from audit.batch.source_cache import SourceCache
from audit.batch.verification.context import Verification
from audit.batch.verification.settings import shift_rolling_window
from audit.config.settings import Settings
from audit.formatting import format_list
from audit.results.portfolio_models import Portfolio
from audit.storage.layout import assign_directory_names
from audit.storage.pseudonyms import read_pseudonyms
from audit.storage.staleness import is_marked_stale


def recompute_portfolio(verification: Verification, stored: Portfolio) -> Portfolio:
    """Combine the results that are stored now for the tenants in the pseudonym key."""
    directory, config = verification.original_directory, verification.config
    pseudonyms = read_pseudonyms(directory)
    with closing(InlineExecutor()) as executor:
        tenants = expand_exports(config, executor, SourceCache(executor))
    settings = {
        tenant.id: tenant.settings
        for tenant in tenants.values()
        if not config.is_excluded(tenant) or tenant.id in pseudonyms
    }
    output_directory = directory.parents[1]
    directory_names = assign_directory_names(list({*settings, *pseudonyms}), output_directory)
    directories = {
        tenant_id: _find_report(output_directory / name, settings.get(tenant_id), stored)
        for tenant_id, name in directory_names.items()
    }
    if omitted_ids := [key for key, path in directories.items() if path and key not in pseudonyms]:
        names = format_list(omitted_ids, limit=10)
        verification.errors.append(f"The portfolio omits tenants that have a report for its period: {names}.")

    # An editor could hide a tenant's verdict by listing it as missing, so that requires a stale marker.
    for tenant_id, pseudonym in pseudonyms.items():
        path = directories[tenant_id]
        if path and is_marked_stale(path) and pseudonym in (*stored.missing, *stored.inactive):
            directories[tenant_id] = None
    inactive_ids = [tenant_id for tenant_id, pseudonym in pseudonyms.items() if pseudonym in stored.inactive]
    portfolio = load_portfolio(pseudonyms, directories, inactive_ids, directory.name, config.report)
    verification.notes.append(
        "The inputs of a portfolio are its tenants' stored results. Not checked: those results against their "
        "own inputs (run --recompute on each tenant's directory), and why a tenant has no result."
    )
    return portfolio.model_copy(update={"created": stored.created})


def _find_report(tenant_directory: Path, settings: Settings | None, stored: Portfolio) -> Path | None:
    """Return the tenant's report for the portfolio's period or, as windows can differ, for its own window."""
    periods = [stored.period]
    if settings and settings.window and stored.period == stored.created.isoformat():
        window = shift_rolling_window(settings.window, stored.created)
        periods.append(settings.model_copy(update={"window": window}).period)
    paths = (tenant_directory / period for period in periods)
    return next(filter(Path.is_dir, paths), None)
