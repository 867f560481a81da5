"""The pipeline for one tenant: ingest, assign groups, aggregate, test, protect, and resolve messages."""

from importlib import import_module
from typing import Any

from audit.aggregation.dataset import open_dataset
from audit.clock import get_today, use_today
from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.errors import ValidationErrors
from audit.ingest.models import Provenance
from audit.progress import ProgressCallback, ignore_progress
from audit.rendering.messages import resolve_messages
from audit.rendering.overrides import use_overrides
from audit.version import __version__
lazy from audit.privacy.impact import analyze_protected_impact, iter_privacy_notes
lazy from audit.privacy.labels import protect_labels
lazy from audit.privacy.stratum_tables import build_stratum_tables
lazy from audit.results.report_id import compute_report_id
lazy from audit.results.result import Result
lazy from audit.studies.registry import complete_studies, run_studies

# The slowest of the lazy imports. They are done while the input's checksums are computed on another core.
_ANALYSIS_MODULES = (
    "audit.aggregation.aggregate",
    "audit.demographics.assignment",
    "audit.privacy.stratum_tables",
    "audit.results.result",
    "audit.studies.registry",
)


def audit_tenant(
    tenant: Tenant,
    period: str,
    report_settings: ReportSettings,
    progress: ProgressCallback = ignore_progress,
    frames: dict[str, Any] | None = None,
) -> Result:
    """Audit `tenant`, or raise AuditError with every validation error in its data.

    `frames` maps "scores" or "candidates" to a data frame that replaces the configured source.
    """
    errors = ValidationErrors()
    settings = tenant.settings
    today = get_today()  # read once, so that the ages and `created` agree across midnight
    dataset = open_dataset(tenant, errors, progress, frames or {}, on_open=_import_analysis_modules)
    with use_today(today), dataset as prepared:
        errors.raise_if_any()
        progress("measuring")
        labels = protect_labels(prepared, settings.seed)
    aggregates, demographics, registry = labels.aggregates, labels.demographics, labels.registry
    impact = analyze_protected_impact(prepared, labels, settings)
    studies, study_notes = run_studies(aggregates, demographics, impact.analyses, settings, registry)
    analyses, strata = build_stratum_tables(impact, aggregates, demographics, registry)
    notes = (*aggregates.ledger.notes, *iter_privacy_notes(analyses, strata), *study_notes)
    recorded_settings = settings.dump_redacted()
    subject = (tenant.id, period, report_settings.organisation, report_settings.model, __version__)
    input_hashes = [record.sha256 for record in prepared.inputs.records]
    result = Result(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        organisation=report_settings.organisation,
        model=report_settings.model,
        verdict=impact.verdict,
        headline=impact.headline,
        scope=aggregates.dataset,
        analyses=analyses,
        significance=impact.significance,
        ledger=aggregates.ledger.model_copy(update={"notes": notes}),
        provenance=Provenance(
            version=__version__,
            created=today,
            inputs=prepared.inputs.records,
            settings=recorded_settings,
            report_id=compute_report_id(analyses, subject, input_hashes, recorded_settings),
        ),
        jobs=aggregates.jobs,
        strata=(),
        **complete_studies(studies),
    )
    with use_overrides(report_settings):
        # The strata have no messages, and are too large to search for them.
        return resolve_messages(result).model_copy(update={"strata": tuple(strata)})


def _import_analysis_modules() -> None:
    for name in _ANALYSIS_MODULES:
        import_module(name)
