"""Runs the aggregation passes, and sorts their output so that it is independent of input order."""

import datetime
from contextlib import closing

import numpy as np
import pyarrow.compute as pc

from audit.aggregation.clusters import link_candidates
from audit.aggregation.counts import (
    Aggregates,
    ApplicationCounts,
    ListedCandidates,
    convert_outcome_counts,
    count_outcome_codes,
    sum_outcome_counts,
)
from audit.aggregation.job_aggregator import JobAggregator
from audit.aggregation.models import DatasetSummary, Jobs
from audit.aggregation.rates import Count
from audit.aggregation.row_table import RowTable
from audit.arrays import IntArray, sum_weights
from audit.config.settings import Settings
from audit.demographics.assignment import assign_groups
from audit.demographics.tables import Demographics
from audit.errors import ValidationErrors
from audit.ingest.models import RowCountEntry, RowReconciliation, TableRowCounts
from audit.ingest.tables import Inputs
from audit.record import Message


def aggregate_rows(
    rows: RowTable,
    inputs: Inputs,
    demographics: Demographics,
    settings: Settings,
    errors: ValidationErrors,
    should_retain_rows: bool,
) -> Aggregates:
    """Reduce the rows in `rows` to count tables, adding data errors to `errors`."""
    cluster_index = link_candidates(inputs, demographics)
    aggregator = JobAggregator(rows, inputs, demographics, cluster_index, settings, should_retain_rows)
    with closing(aggregator):
        aggregator.aggregate_jobs()
        return _build_aggregates(aggregator, inputs, demographics, cluster_index, settings, errors)


def _build_aggregates(
    aggregator: JobAggregator,
    inputs: Inputs,
    demographics: Demographics,
    cluster_index: IntArray | None,
    settings: Settings,
    errors: ValidationErrors,
) -> Aggregates:
    by_candidate, middle_badge_counts, application_counts = _count_by_candidate(aggregator, inputs, settings)
    row_count = int(aggregator.job_sizes.sum())
    if not row_count:
        errors.raise_if_any()
    scored_candidate_count = sum_weights(by_candidate[Count.POOL] > 0, demographics.weights)
    for error_message in (
        aggregator.deduplicator.format_conflict_error(inputs.locate_record),
        aggregator.truncation_check.detect_truncation(aggregator.job_sizes, scored_candidate_count),
        aggregator.badge_order_check.detect_inversion()
        or aggregator.rank_agreement_check.detect_disagreement(inputs),
    ):
        if error_message:
            errors.add_message(error_message)

    job_order = np.zeros(1, int) if inputs.job_ids is None else pc.sort_indices(inputs.job_ids).to_numpy()
    is_shared_pool = settings.pool == "candidates"
    if is_shared_pool:
        by_candidate[Count.POOL] = len(job_order)

    unscored_row_count = int(by_candidate[Count.NOT_SCORED].sum())
    jobs = _build_job_table(inputs, aggregator.job_sizes, job_order)
    stratifications = aggregator.stratum_aggregator.build_stratifications(jobs, job_order)
    dates: list[datetime.date] = (
        np.array(aggregator.time_bounds, "datetime64[us]").astype("datetime64[D]").tolist()
    )
    cluster_sizes = np.zeros(0, int) if cluster_index is None else np.bincount(cluster_index)
    return Aggregates(
        dataset=DatasetSummary(
            rows=row_count,
            candidates=demographics.person_count,
            jobs=len(job_order),
            pool=settings.pool or "scored",
            top_k=settings.top_k,
            ordered_by=inputs.ordered_by,
            badges=settings.badges,
            positive=tuple(settings.badges[badge_index] for badge_index in settings.positive_badge_indices),
            has_badges=inputs.has_badges,
            top_k_assumed="top_k" not in settings.model_fields_set,
            first_scored=min(dates, default=None),
            last_scored=max(dates, default=None),
            linked_ids=int(cluster_sizes[cluster_sizes > 1].sum()),
        ),
        ledger=_build_row_reconciliation(
            inputs,
            demographics,
            row_count - unscored_row_count,
            unscored_row_count,
            aggregator.deduplicator.row_counts,
        ),
        jobs=jobs,
        by_candidate=by_candidate,
        candidate_keys=aggregator.candidate_keys,
        cluster_index=cluster_index,
        weights=demographics.weights,
        stratifications=tuple(item for item in stratifications if item.scope != "weeks"),
        weeks=next((item for item in stratifications if item.scope == "weeks"), None),
        by_job={
            attribute: counts.cells
            for stratification in stratifications
            if stratification.scope == "jobs"
            for attribute, counts in stratification.by_attribute.items()
        },
        job_totals=None if is_shared_pool else aggregator.stratum_aggregator.job_totals[:, job_order],
        middle_badge_counts=middle_badge_counts,
        superseded_counts=aggregator.deduplicator.superseded_counts,
        listed_candidates=_label_listed_candidates(inputs, settings),
        application_counts=application_counts,
        rank_counts=aggregator.rank_aggregator.build_counts(by_candidate[Count.POOL])
        if inputs.ordered_by
        else None,
        job_score_ranges=aggregator.truncation_check.build_score_ranges(aggregator.job_sizes, job_order),
        row_data=aggregator.row_collector.build_row_data(job_order, aggregator.candidate_keys, cluster_index),
        lower_is_better=aggregator.lower_is_better,
        is_pool_incomplete=is_shared_pool and inputs.candidate_row_counts is None,
        is_pool_declared=settings.pool is not None,
        filtered_columns=inputs.filtered_columns,
        has_partial_jobs=inputs.has_partial_jobs,
        input_shortlist_counts=aggregator.input_shortlist_counts,
    )


def _count_by_candidate(
    aggregator: JobAggregator, inputs: Inputs, settings: Settings
) -> tuple[IntArray, dict[int, IntArray], ApplicationCounts | None]:
    """Return the fields of `Aggregates` that derive from `aggregator.outcome_counts`, and overwrite it."""
    badge_count, positive_indices = len(settings.badges), settings.positive_badge_indices
    outcome_counts = aggregator.outcome_counts[: count_outcome_codes(badge_count)]
    middle_badge_counts = {
        badge_index: sum_outcome_counts(outcome_counts, badge_index)[Count.POSITIVE].copy()
        for badge_index in positive_indices[1:-1]
    }
    application_counts = None
    if settings.ll144:
        application_counts = aggregator.application_counter.build_counts(
            outcome_counts, inputs.ordered_by == "score", aggregator.lower_is_better
        )
    by_candidate = convert_outcome_counts(aggregator.outcome_counts, badge_count, positive_indices[0])
    if not inputs.has_badges:
        # Ranked rows were counted under the worst badge, which they do not have.
        by_candidate[Count.FIRST_BADGE :] = 0
        if application_counts:
            application_counts.by_badge[:] = 0
    return by_candidate, middle_badge_counts, application_counts


def _label_listed_candidates(inputs: Inputs, settings: Settings) -> ListedCandidates | None:
    if inputs.listed_candidates is None:
        return None
    listed, has_score_row = inputs.listed_candidates
    # The errors are discarded: a value that only unscored candidates have must not stop the audit.
    return ListedCandidates(assign_groups(listed, settings, ValidationErrors()).attributes, has_score_row)


def _build_row_reconciliation(
    inputs: Inputs,
    demographics: Demographics,
    scored_row_count: int,
    unscored_row_count: int,
    duplicate_counts: dict[str, int],
) -> RowReconciliation:
    """Account for every row read. Apart from "scored", entries with a count of 0 are omitted."""
    row_counts = {"scored": scored_row_count, "not_scored": unscored_row_count, **duplicate_counts}
    entries = [
        RowCountEntry(key=key, label=Message(f"aggregation.row_count.{key}"), count=count)
        for key, count in row_counts.items()
        if count or key == "scored"
    ]
    ingest_counts = inputs.score_row_counts
    return RowReconciliation(
        scores=TableRowCounts(rows_read=ingest_counts.rows_read, lines=(*entries, *ingest_counts.lines)),
        candidates=inputs.candidate_row_counts,
        notes=(*inputs.notes, *demographics.notes),
    )


def _build_job_table(inputs: Inputs, job_sizes: IntArray, job_order: IntArray) -> Jobs:
    if inputs.job_ids is None:
        return Jobs(job=[], category=[], rows=[])
    categories = inputs.job_categories
    return Jobs(
        job=inputs.job_ids.take(job_order).to_pylist(),
        category=[None] * len(job_order) if categories is None else categories.take(job_order).to_pylist(),
        rows=job_sizes[job_order].tolist(),
    )
