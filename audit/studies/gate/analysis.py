"""The steps of the gate for one tenant: read, pair, test, protect, and describe."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from audit.aggregation.dataset import PreparedDataset
from audit.clock import get_today, use_today
from audit.config.loader import Tenant
from audit.errors import AuditError
from audit.privacy.labels import ProtectedLabels, protect_labels
from audit.privacy.row_sets import RowSetRegistry
from audit.progress import ProgressCallback, ignore_progress
from audit.record import Message
from audit.studies.gate.cells import build_pooled_units, iter_stratified_units
from audit.studies.gate.comparisons import compare_cells, find_baseline_leads
from audit.studies.gate.conditions import (
    get_min_relevant_decrease,
    iter_attribute_reasons,
    iter_table_reasons,
)
from audit.studies.gate.figures import summarize_attribute
from audit.studies.gate.findings import find_falls
from audit.studies.gate.models import GateProvenance, GateResult, GateVerdict
from audit.studies.gate.pairing import PairedRows, join_rows
from audit.studies.gate.rates import PairedRate, list_rates
from audit.studies.gate.reading import Challenger, read_baseline, read_challenger
from audit.version import __version__


def compare_versions(
    tenant: Tenant,
    challenger: Challenger,
    period: str,
    frames: dict[str, Any],
    progress: ProgressCallback = ignore_progress,
) -> GateResult:
    """Compare `challenger` with the scores of `tenant`. The result's messages are not resolved.

    `frames` maps "scores" or "candidates" to a data frame that replaces the configured source.
    """
    settings, today = tenant.settings, get_today()
    with use_today(today):
        baseline = read_baseline(tenant, frames, progress)
        challenger_dataset = read_challenger(challenger, tenant, frames, baseline, progress)
    _check_columns(baseline, challenger_dataset)
    progress("pairing rows")
    aggregates, dataset = baseline.aggregates, baseline.aggregates.dataset
    rows = join_rows(aggregates, challenger_dataset.aggregates, settings.seed)
    provenance = GateProvenance(
        version=__version__,
        created=today,
        inputs=baseline.inputs.records,
        settings=settings.dump_redacted(),
        challenger=challenger_dataset.inputs.records[0],
    )
    del challenger_dataset

    progress("measuring")
    rates, attributes = list_rates(rows, dataset), baseline.demographics.attributes
    pooled_units = build_pooled_units(rows, aggregates)
    tables = pooled_units.build_tables(rates, attributes)
    # The gate counts the protected groups itself, so the baseline need not be aggregated again.
    labels = protect_labels(replace(baseline, aggregate_again=lambda _: aggregates), settings.seed)
    published_attributes = labels.demographics.attributes
    published = pooled_units.build_tables(rates, published_attributes) if labels.omitted_counts else tables
    leads = find_baseline_leads(tables[: len(attributes)], attributes)
    stratified = (units.build_tables(rates, attributes) for units in iter_stratified_units(rows, aggregates))
    comparisons = [
        compare_cells(table, leads[table.attribute], settings.regression_margin)
        for table in chain(tables, *stratified)
    ]

    findings, warnings = find_falls(comparisons, rates[0].name, published)
    reasons = [
        *iter_table_reasons(rows, dataset, settings),
        *iter_attribute_reasons(comparisons[: len(attributes)], baseline.demographics, settings),
    ]
    verdict: GateVerdict = "regression" if findings else "inconclusive" if warnings or reasons else "pass"
    moved_sets = RowSetRegistry(rows.cluster_index, aggregates.candidate_keys[rows.cluster_candidates])
    # The rates give each group's decisions.
    for assignment in published_attributes.values():
        moved_sets.register_sets(assignment.group_index[rows.candidate_index])
    return GateResult(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        regression=bool(findings),
        verdict=verdict,
        headline=Message(
            f"gate.headline.{verdict}",
            groups=list(dict.fromkeys((finding.attribute, finding.group) for finding in findings)),
            percent=round(100 * get_min_relevant_decrease(settings)),
        ),
        findings=tuple(findings),
        warnings=() if findings else tuple(warnings),
        reasons=() if findings else tuple(reasons),
        notes=tuple(_iter_notes(rows, rates, labels)),
        scope=dataset,
        rates={rate.name: rate.label for rate in rates},
        attributes=tuple(
            summarize_attribute(
                [table for table in published if table.attribute == attribute],
                assignment,
                sum(labels.omitted_counts.get(attribute, {}).values()),
                rows,
                dataset,
                moved_sets,
            )
            for attribute, assignment in published_attributes.items()
        ),
        provenance=provenance,
    )


def _check_columns(baseline: PreparedDataset, challenger: PreparedDataset) -> None:
    """Raise AuditError if `challenger` lacks a column that the pairing or the main rate requires."""
    expected, actual = baseline.aggregates, challenger.aggregates
    if bool(expected.jobs.job) != bool(actual.jobs.job):
        raise AuditError("challenger: only one of the two scores tables has a job_id column. Add it to both.")
    if expected.dataset.has_badges and not actual.dataset.has_badges:
        raise AuditError("challenger: the baseline has badges, so it needs a badge column or 'thresholds'.")
    if not expected.dataset.has_badges and not actual.dataset.ordered_by:
        raise AuditError("challenger: the baseline has only ranks, so it needs a rank or score column.")


def _iter_notes(rows: PairedRows, rates: list[PairedRate], labels: ProtectedLabels) -> Iterator[Message]:
    if rows.missing_row_count:
        # This count is a sum over everyone, from which the groups' counts could be subtracted.
        is_safe = labels.registry.register_if_safe(np.zeros(labels.demographics.candidate_count, np.int16))
        yield Message("gate.note.missing_rows", count=rows.missing_row_count if is_safe else None)
    if rows.extra_row_count:
        yield Message("gate.note.extra_rows", count=rows.extra_row_count)
    if all(np.array_equal(rate.baseline, rate.challenger) for rate in rates):
        yield Message("gate.note.identical")
