"""The entry point of the study: from one tenant's prepared dataset to its `Alternatives` result."""

from collections.abc import Iterator, Sequence

from threadpoolctl import threadpool_limits

from audit.aggregation.counts import Aggregates
from audit.clock import get_today
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.errors import AuditError
from audit.impact.finding_models import Finding
from audit.impact.models import Analysis
from audit.ingest.models import Provenance
from audit.privacy.impact import analyze_protected_impact
from audit.privacy.stratum_tables import build_stratum_tables
from audit.progress import ProgressCallback
from audit.record import Message
from audit.studies.alternatives.conclusion import determine_conclusion
from audit.studies.alternatives.cutoffs import iter_cutoff_sweeps
from audit.studies.alternatives.disclosure import ProtectedDataset
from audit.studies.alternatives.models import Alternatives, CutoffSweep
from audit.studies.alternatives.protected import resolve_attribute
from audit.studies.alternatives.search import SearchOutput, search_scorers
from audit.studies.alternatives.training_set import SearchSkippedError
from audit.studies.registry import run_studies
from audit.version import __version__


def find_alternatives(
    dataset: ProtectedDataset, tenant: Tenant, period: str, progress: ProgressCallback
) -> tuple[Alternatives, SearchOutput | None]:
    """Return the result, with unresolved messages, and the trained scorers if the search ran."""
    settings = tenant.settings
    aggregates, demographics = dataset.labels.aggregates, dataset.labels.demographics
    progress("trying other cutoffs")
    # The main report's steps register its sets, so that the search's own sets are checked against them.
    adverse_impact = analyze_protected_impact(dataset.source, dataset.labels, settings)
    studies, _ = run_studies(
        aggregates, demographics, adverse_impact.analyses, settings, dataset.labels.registry
    )
    build_stratum_tables(adverse_impact, aggregates, demographics, dataset.labels.registry)
    analyses = tuple(analysis for analysis in adverse_impact.analyses if analysis.sample == "raw")
    target = _select_target_analysis(analyses, settings)
    other_adverse = [
        analysis
        for analysis in analyses
        if analysis.verdict == "adverse" and analysis.decides and analysis is not target
    ]
    cutoff_study = studies.get("cutoffs")
    cutoffs_by_attribute = (
        {cutoffs.attribute: cutoffs for cutoffs in cutoff_study.attributes} if cutoff_study else {}
    )
    sweeps = [
        sweep
        for analysis in (target, *other_adverse)
        if (cutoffs := cutoffs_by_attribute.get(analysis.attribute))
        for sweep in iter_cutoff_sweeps(
            cutoffs, analysis, demographics.attributes[analysis.attribute], aggregates
        )
    ]
    target_sweeps = [sweep for sweep in sweeps if sweep.attribute == target.attribute]
    notes = list(_iter_notes(target, other_adverse, target_sweeps, aggregates))
    output = None
    try:
        # The summation order affects rounding, so the scores would depend on the thread count.
        with threadpool_limits(1, "blas"):
            output = search_scorers(dataset, target.attribute, settings, progress)
        notes += output.notes
    except SearchSkippedError as error:
        notes.insert(0, error.note)

    search, scorers = (output.search, output.results) if output else (None, ())
    conclusion, headline = determine_conclusion(target, target_sweeps, search, scorers)
    result = Alternatives(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        attribute=target.attribute,
        verdict=target.verdict,
        conclusion=conclusion,
        headline=headline,
        scope=aggregates.dataset,
        lower_is_better=aggregates.lower_is_better,
        cutoffs=tuple(sweeps),
        search=search,
        scorers=scorers,
        notes=tuple(notes),
        provenance=Provenance(
            version=__version__,
            created=get_today(),
            inputs=dataset.source.inputs.records,
            settings=settings.dump_redacted(),
        ),
    )
    return result, output


def _select_target_analysis(analyses: Sequence[Analysis], settings: Settings) -> Analysis:
    """Return the analysis of `alternatives.attribute`, or by default that of the most severe finding."""
    analyses_by_attribute = {analysis.attribute: analysis for analysis in analyses}
    if settings.alternatives:
        attribute = resolve_attribute(settings.alternatives.attribute, settings)
        if attribute not in analyses_by_attribute:
            raise AuditError(
                f"'alternatives.attribute' is '{settings.alternatives.attribute}', but the input tables have "
                f"no values for it. Available attributes: {', '.join(analyses_by_attribute)}."
            )
        return analyses_by_attribute[attribute]
    verdict_analyses = [analysis for analysis in analyses if analysis.decides]
    findings = [finding for analysis in verdict_analyses for finding in analysis.findings]
    if findings:
        return analyses_by_attribute[min(findings, key=Finding.gravity).attribute]
    return (verdict_analyses or analyses)[0]


def _iter_notes(
    target: Analysis,
    other_adverse: Sequence[Analysis],
    target_sweeps: Sequence[CutoffSweep],
    aggregates: Aggregates,
) -> Iterator[Message]:
    if not target_sweeps:
        if target.attribute == INTERSECTION:
            yield Message("alternatives.cutoffs_skipped.intersection")
        elif aggregates.dataset.ordered_by is None:
            yield Message("alternatives.cutoffs_skipped.no_score")
        elif aggregates.dataset.pool == "unknown" or aggregates.is_pool_incomplete:
            yield Message("alternatives.cutoffs_skipped.incomplete_pool")
        else:
            yield Message("alternatives.cutoffs_skipped.too_few_selected")
    adverse_scopes = {finding.scope for finding in target.findings if finding.kind == "adverse"}
    if adverse_scopes and "pooled" not in adverse_scopes:
        yield Message("alternatives.note.within_job_finding")
    if other_adverse:
        attributes = [analysis.attribute for analysis in other_adverse]
        yield Message("alternatives.note.other_adverse_attributes", attributes=attributes)
