"""The task that publishes the portfolio report, from the tenants' stored results."""

import time
from collections.abc import Collection, Mapping
from pathlib import Path

from audit.batch.tasks import PORTFOLIO_ID, PortfolioTask, TaskResult, list_publication_errors
from audit.config.report import ReportSettings
from audit.progress import ProgressCallback
from audit.rendering.overrides import use_overrides
from audit.rendering.snapshot import capture_branding
from audit.storage.cache_key import compute_cache_key
from audit.storage.files import hash_file
from audit.storage.history import find_results_file, load_result, read_leading_fields, store_hidden_result
from audit.storage.pseudonyms import load_or_create_salt, write_pseudonym_key
from audit.storage.publication import lock_report_directory, publish_report
lazy from audit.report.writer import write_portfolio
lazy from audit.results.portfolio import build_portfolio
lazy from audit.results.portfolio_models import Portfolio
lazy from audit.results.pseudonymization import assign_pseudonyms, pseudonymize_result


@capture_branding()
def run_portfolio(task: PortfolioTask, progress: ProgressCallback) -> TaskResult:
    """Publish the portfolio and its pseudonym key, unless the published portfolio is up to date."""
    start_time = time.monotonic()
    progress("writing the portfolio")
    directory = task.report_directory
    # The lock also covers the salt and the key, which must match the published report.
    with lock_report_directory(directory):
        pseudonyms = assign_pseudonyms(task.tenant_directories, load_or_create_salt(directory))

        def write_report(staging_directory: Path, formats: tuple[str, ...]) -> None:
            portfolio = load_portfolio(
                pseudonyms, task.tenant_directories, task.inactive_ids, task.period, task.report
            )
            write_portfolio(portfolio, staging_directory, formats, task.report)
            store_hidden_result(portfolio, staging_directory, formats)

        result_hashes = {
            tenant_id: path and hash_file(find_results_file(path))
            for tenant_id, path in task.tenant_directories.items()
        }
        cache_key = compute_cache_key(
            task.report, task.period, pseudonyms, result_hashes, sorted(task.inactive_ids)
        )
        publication = publish_report(directory, cache_key, task.formats, write_report)
        fields = read_leading_fields(find_results_file(directory))
        write_pseudonym_key(directory, pseudonyms)
    return TaskResult(
        tenant_id=PORTFOLIO_ID,
        period=task.period,
        report_directory=directory,
        verdict=fields["verdict"],
        headline=fields["headline"],
        is_unchanged=publication.is_unchanged,
        errors=list_publication_errors(publication),
        duration_seconds=round(time.monotonic() - start_time, 2),
    )


def load_portfolio(
    pseudonyms: Mapping[str, str],
    directories: Mapping[str, Path | None],
    inactive_ids: Collection[str],
    period: str,
    report_settings: ReportSettings,
) -> Portfolio:
    """Combine the results in `directories`, in the order of `pseudonyms`. Both are by tenant id."""
    summaries, missing_pseudonyms, inactive_pseudonyms = [], [], []
    with use_overrides(report_settings):
        for tenant_id, pseudonym in pseudonyms.items():
            if directory := directories[tenant_id]:
                summaries.append(pseudonymize_result(load_result(directory), pseudonym))
            elif tenant_id in inactive_ids:
                inactive_pseudonyms.append(pseudonym)
            else:
                missing_pseudonyms.append(pseudonym)
        return build_portfolio(summaries, missing_pseudonyms, period, report_settings, inactive_pseudonyms)
