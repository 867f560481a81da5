"""The tables of the positive badges in each job category. Disclosure control selects their cells."""

from dataclasses import replace

import numpy as np

from audit.aggregation.counts import BLANK_STRATUM, Aggregates, CategoryApplications
from audit.arrays import sum_weights_by_index
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.registry import NO_SET, CellRequest, SetRegistry
from audit.studies.ll144.categories import Partition, get_table_name
from audit.studies.ll144.models import LL144JobCategory, LL144Summary, TableKind
from audit.studies.ll144.tables import CandidateCounts, build_table

# The EEO-1 form has ten. The cost of disclosure control is cubic in the number of cells.
MAX_JOB_CATEGORIES = 12


def request_category_tables(
    aggregates: Aggregates, partitions: dict[TableKind, list[Partition]], registry: SetRegistry
) -> None:
    """Add each registered table to `registry.cell_requests`, with the cells that have enough people."""
    if (applications := _get_category_applications(aggregates)) is None:
        return
    population = registry.population
    is_member = {
        index: population.expand_values(applications.applications[[index]].toarray()[0] > 0)
        for index in _select_categories(applications)
    }
    for kind, (partition, *_) in partitions.items():
        partition = partition.expand_to_parts(population)
        is_official = np.array([category.is_official for category in partition.categories] + [False])
        is_included = is_official[partition.category_index] & ~partition.is_omitted
        group_index = np.where(is_included, partition.category_index, NO_SET)
        is_requested = np.zeros((len(applications.names), len(partition.categories)), bool)
        for index, mask in is_member.items():
            sizes = sum_weights_by_index((group_index + 1) * mask, population.weights, len(is_official))
            is_requested[index] = sizes[1:] >= MIN_GROUP_SIZE
        registry.cell_requests[get_table_name(kind)] = CellRequest("job_categories", is_requested, "overall")


def add_job_categories(
    summary: LL144Summary,
    aggregates: Aggregates,
    partitions: dict[TableKind, list[Partition]],
    registry: SetRegistry,
) -> LL144Summary:
    """Return `summary` with the tables of the largest job categories."""
    if (applications := _get_category_applications(aggregates)) is None:
        return summary
    population, can_exclude = registry.population, summary.exclusion_justification is not None
    main_partitions = {kind: table[0].expand_to_parts(population) for kind, table in partitions.items()}
    categories = []
    for index in _select_categories(applications):
        matrices = applications.applications, applications.applications, applications.positives
        columns = [matrix[[index]].toarray()[0] for matrix in matrices]
        counts = CandidateCounts.from_totals(columns, aggregates.weights, population)
        parts = np.flatnonzero(counts.applications)
        counts, tables = counts.take_parts(parts), []
        for kind, partition in main_partitions.items():
            partition = partition.take_parts(parts)
            if summary.small_categories == "suppress":
                is_published = np.r_[registry.cell_requests[get_table_name(kind)].is_published[index], False]
                is_omitted = partition.is_omitted | ~is_published[partition.category_index]
                partition = replace(partition, is_omitted=is_omitted)
            tables.append(
                build_table(kind, [partition], counts, can_exclude).model_copy(update={"supplementary": ()})
            )
        applicant_count = counts.sum_candidates(counts.applications)
        categories.append(
            LL144JobCategory(
                category=applications.names[index], applicants=applicant_count, tables=tuple(tables)
            )
        )
    omitted_count = len(set(applications.names) - {BLANK_STRATUM}) - len(categories)
    return summary.model_copy(
        update={"job_categories": tuple(categories), "omitted_job_categories": omitted_count}
    )


def _get_category_applications(aggregates: Aggregates) -> CategoryApplications | None:
    """Disclosure control covers the cells of a job category only if the table lists every application."""
    counts = aggregates.application_counts
    return counts.by_category if counts and aggregates.dataset.pool == "scored" else None


def _select_categories(applications: CategoryApplications) -> list[int]:
    """Return the ascending indices of the largest named categories."""
    order = np.argsort(-applications.applications.sum(axis=1), kind="stable").tolist()
    return sorted(
        [index for index in order if applications.names[index] != BLANK_STRATUM][:MAX_JOB_CATEGORIES]
    )
