"""The tables of New York City's Local Law 144 (6 RCNY 5-301): all rows, self-reported values only."""

import datetime
from collections.abc import Callable, Iterator

from audit.aggregation.counts import Aggregates
from audit.aggregation.rates import Count
from audit.arrays import IntArray, sum_weights
from audit.config.settings import Settings
from audit.demographics.tables import Demographics
from audit.impact.models import Analysis
from audit.ingest.models import RowCountEntry
from audit.privacy.registry import SetRegistry
from audit.record import Message
from audit.studies.ll144.categories import build_partitions
from audit.studies.ll144.job_categories import add_job_categories, request_category_tables
from audit.studies.ll144.models import LL144Section, LL144Summary, LL144Table
from audit.studies.ll144.tables import CandidateCounts, build_table

# An unrecognized label with a larger share may be missing from a required category.
MAX_UNMAPPED_PERCENT = 2


def find_ll144_obstacles(
    aggregates: Aggregates, demographics: Demographics, settings: Settings
) -> Iterator[RowCountEntry]:
    """Yield a ledger note for each reason why a requested summary would be wrong."""
    assert aggregates.application_counts
    if not aggregates.dataset.has_badges and aggregates.application_counts.median is None:
        label = Message("ll144.note.no_outcomes")
        yield RowCountEntry(key="ll144_no_outcomes", label=label, count=aggregates.dataset.rows)
    for attribute, assignment in demographics.self_reported.items():
        for group, count in zip(assignment.groups, assignment.candidate_counts.tolist(), strict=True):
            is_common = 100 * count > MAX_UNMAPPED_PERCENT * demographics.person_count
            if is_common and group in assignment.unrecognized:
                label = Message(
                    "ll144.note.unmapped_label",
                    attribute=attribute,
                    group=group,
                    percent=MAX_UNMAPPED_PERCENT,
                )
                yield RowCountEntry(key="ll144_unmapped_label", label=label, count=count)


def summarize_ll144(
    aggregates: Aggregates,
    demographics: Demographics,
    analyses: tuple[Analysis, ...],
    settings: Settings,
    registry: SetRegistry,
) -> Callable[[], LL144Summary]:
    """Return a function that completes the summary."""
    applications, ll144_settings = aggregates.application_counts, settings.ll144
    assert applications and ll144_settings
    partitions = build_partitions(
        demographics, registry if ll144_settings.small_categories == "suppress" else None
    )
    if ll144_settings.small_categories == "suppress":
        request_category_tables(aggregates, partitions, registry)
    can_exclude, population = ll144_settings.exclude_under_2_percent, registry.population
    unscored_counts = aggregates.by_candidate[Count.NOT_SCORED]
    application_counts = applications.by_badge.sum(axis=0) + unscored_counts

    def build_tables(trials: IntArray, successes: IntArray) -> tuple[LL144Table, ...]:
        counts = CandidateCounts.from_totals(
            [application_counts, trials, successes], aggregates.weights, population
        )
        return tuple(
            build_table(
                kind, [partition.expand_to_parts(population) for partition in table], counts, can_exclude
            )
            for kind, table in partitions.items()
        )

    badges, positive = aggregates.dataset.badges, aggregates.dataset.positive
    sections = [
        LL144Section(
            kind="badge",
            badges=(badge,),
            favourable=badge in positive,
            tables=build_tables(application_counts, counts),
        )
        for badge, counts in reversed(list(zip(badges, applications.by_badge, strict=True)))
    ]
    if len(positive) > 1:
        tables = build_tables(application_counts, aggregates.by_candidate[Count.POSITIVE])
        sections.insert(0, LL144Section(kind="positive", badges=positive, favourable=True, tables=tables))
    if applications.median is not None:
        tables = build_tables(applications.with_score, applications.above_median)
        sections.append(LL144Section(kind="scoring", badges=(), favourable=True, tables=tables))
    summary = LL144Summary(
        **ll144_settings.model_dump(exclude={"exclude_under_2_percent", "exclusion_justification"}),
        exclusion_justification=ll144_settings.exclusion_justification if can_exclude else None,
        valid_until=_add_one_year(ll144_settings.audit_date),
        applicants=aggregates.dataset.rows,
        people=sum_weights(application_counts > 0, aggregates.weights),
        not_scored=int(unscored_counts.sum()),
        median_score=applications.median,
        sections=tuple(sections),
    )
    return lambda: add_job_categories(summary, aggregates, partitions, registry)


def _add_one_year(date: datetime.date) -> datetime.date:
    return date.replace(year=date.year + 1, day=28 if (date.month, date.day) == (2, 29) else date.day)
