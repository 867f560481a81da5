"""Recomputes a tenant's result, alternatives or text models from the inputs that the config names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from audit.batch.baseline import load_baseline
from audit.batch.discovery import find_tenants
from audit.batch.inline import InlineExecutor
from audit.batch.verification.context import Verification
from audit.batch.verification.settings import restore_settings
from audit.config.loader import Tenant
from audit.errors import AuditError
from audit.pipeline import audit_tenant
from audit.progress import ignore_progress
from audit.results.result import Result
from audit.storage.history import list_earlier_periods
from audit.storage.layout import LOCK_FILE, assign_directory_names
from audit.storage.probes import find_cited_probe
from audit.studies.alternatives.models import Alternatives
from audit.studies.text_models.models import TextModels
lazy from audit.studies.alternatives.analysis import find_alternatives
lazy from audit.studies.alternatives.disclosure import load_protected_dataset
lazy from audit.studies.text_models.analysis import fit_text_models


def recompute_result(verification: Verification, stored: Result) -> Result:
    """Audit the tenant of `stored`, and compare the result with the earlier periods that are stored now."""
    directory, report_settings = verification.original_directory, verification.config.report
    is_in_output_directory = _check_location(verification, stored, directory.parent)
    with _restore_tenant(verification, stored) as tenant:
        result = _finish_result(verification, stored, audit_tenant(tenant, stored.period, report_settings))
    if stored.probe:
        probe = find_cited_probe(directory, stored.probe.sha256) if is_in_output_directory else stored.probe
        result = result.model_copy(update={"probe": probe})
    try:
        earlier_periods = list_earlier_periods(directory) if is_in_output_directory else []
        baseline = load_baseline(tenant, directory.with_name(stored.period), earlier_periods)
    except AuditError as error:
        verification.errors.append(f"The comparison with the baseline is not confirmed. {error}")
        return result.model_copy(update={"change": stored.change})
    return (
        baseline.add_change(result, tenant.settings.regression_margin, report_settings)
        if baseline
        else result
    )


def recompute_alternatives(verification: Verification, stored: Alternatives) -> Alternatives:
    """Repeat the search that produced `stored`."""
    _check_standalone_location(verification, stored)
    with _restore_tenant(verification, stored) as tenant:
        dataset = load_protected_dataset(tenant, ignore_progress, {})
    result, _ = find_alternatives(dataset, tenant, stored.period, ignore_progress)
    return _finish_result(verification, stored, result.apply_branding(verification.config.report))


def recompute_text_models(verification: Verification, stored: TextModels) -> TextModels:
    """Fit the models that produced `stored` again."""
    _check_standalone_location(verification, stored)
    with _restore_tenant(verification, stored) as tenant:
        if not tenant.settings.text_models:
            raise AuditError("provenance.settings has no 'text_models' table.")
        result, _ = fit_text_models(tenant, stored.period)
    return _finish_result(verification, stored, result.apply_branding(verification.config.report))


def _check_standalone_location(verification: Verification, stored: Alternatives | TextModels) -> None:
    parent = verification.original_directory.parent
    _check_location(
        verification, stored, parent.parent if parent.name == f"_{stored.report_name}" else parent
    )


def _check_location(
    verification: Verification, stored: Result | Alternatives | TextModels, tenant_directory: Path
) -> bool:
    """Check the tenant and the period against the directory names. Return False for a copy elsewhere."""
    directory = verification.original_directory
    expected_name = assign_directory_names([stored.tenant], tenant_directory.parent)[stored.tenant]
    has_expected_name = tenant_directory.name == expected_name
    if not (has_expected_name or (directory.parent / LOCK_FILE).exists()):
        verification.notes.append(
            f"Not checked, because this copy is outside its tenant's directory: that it was published for "
            f"'{stored.tenant}' and '{stored.period}', and whether there are earlier periods."
        )
        return False
    if not has_expected_name or directory.name != stored.period:
        verification.errors.append(
            f"The result has the tenant '{stored.tenant}' and the period '{stored.period}', but its "
            f"directory is that of '{tenant_directory.name}' and '{directory.name}'."
        )
    return True


@contextmanager
def _restore_tenant(
    verification: Verification, stored: Result | Alternatives | TextModels
) -> Iterator[Tenant]:
    """Yield the tenant of `stored`, with its recorded settings. Its sources can be read in this context."""
    with closing(InlineExecutor()) as executor:
        [tenant] = find_tenants(verification.config, executor, [stored.tenant], include_excluded=True)
        if tenant.discovery_error:
            raise AuditError(tenant.discovery_error)
        recorded, is_top_k_assumed = stored.provenance.settings, stored.scope.top_k_assumed
        settings = restore_settings(verification, tenant.settings, recorded, is_top_k_assumed)
        yield replace(tenant, settings=settings)


def _finish_result[T: (Result, Alternatives, TextModels)](
    verification: Verification, stored: T, recomputed: T
) -> T:
    """Check the input hashes, and return `recomputed` with the creation date of `stored`."""
    actual_hashes = {record.table: record.sha256 for record in recomputed.provenance.inputs}
    verification.errors += [
        f"The {record.table} table is not the one that was audited ({record.name}): its checksum differs."
        for record in stored.provenance.inputs
        if actual_hashes.get(record.table) != record.sha256
    ]
    provenance = recomputed.provenance.model_copy(update={"created": stored.provenance.created})
    return recomputed.model_copy(update={"provenance": provenance})
