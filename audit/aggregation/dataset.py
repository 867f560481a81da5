"""Runs the stages before the analysis: ingest, group assignment and aggregation."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from audit.aggregation.counts import Aggregates
from audit.aggregation.memory import raise_mmap_threshold, release_freed_memory
from audit.aggregation.row_table import RowTable
from audit.config.loader import Tenant
from audit.demographics.tables import Demographics
from audit.errors import ValidationErrors
from audit.ingest.reading import read_inputs
from audit.ingest.tables import Inputs
from audit.progress import ProgressCallback
lazy from audit.aggregation.aggregate import aggregate_rows
lazy from audit.aggregation.outcome_polarity import drop_reversed_outcomes
lazy from audit.aggregation.reporting_bias import find_outcome_dependent_answers
lazy from audit.demographics.assignment import assign_groups

# Further rows are spilled to disk.
MAX_ROW_BYTES = 300 * 2**20


@dataclass(frozen=True)
class PreparedDataset:
    inputs: Inputs
    demographics: Demographics
    aggregates: Aggregates
    # Counts the same rows by other groups. It works only inside the block of `open_dataset`.
    aggregate_again: Callable[[Demographics], Aggregates]


def prepare_dataset(
    tenant: Tenant,
    errors: ValidationErrors,
    progress: ProgressCallback,
    frames: dict[str, Any],
    should_retain_rows: bool = False,
) -> PreparedDataset:
    """Return the dataset of `open_dataset`, without the means to aggregate it again."""
    with open_dataset(tenant, errors, progress, frames, should_retain_rows=should_retain_rows) as dataset:
        return dataset


@contextmanager
def open_dataset(
    tenant: Tenant,
    errors: ValidationErrors,
    progress: ProgressCallback,
    frames: dict[str, Any],
    should_retain_ids: bool = False,
    should_retain_rows: bool = False,
    on_open: Callable[[], object] = lambda: None,
    requires_groups: bool = True,
) -> Iterator[PreparedDataset]:
    """Read and aggregate the data of `tenant`.

    Recoverable data errors are added to `errors`, which the caller must check. `frames` maps "scores" or
    "candidates" to an in-memory table that replaces the configured source. `should_retain_ids` sets
    `Inputs.candidate_ids`, and `should_retain_rows` sets `Aggregates.row_data` even if no study needs it.
    `on_open` is as in `read_inputs`. Unless `requires_groups`, a table without any attribute is valid.
    """
    settings = tenant.settings
    raise_mmap_threshold()
    with closing(RowTable("job", MAX_ROW_BYTES)) as rows:
        inputs = read_inputs(
            frames.get("scores", settings.scores),
            frames.get("candidates", settings.candidates),
            settings,
            tenant=tenant.id,
            is_shared=tenant.shares_export,
            other_tenant_ids=tenant.other_tenant_ids,
            should_retain_ids=should_retain_ids,
            on_open=on_open,
            sink=rows.add_rows,
            errors=errors,
            progress=lambda row_count: progress(f"read {row_count:,} rows"),
        )
        release_freed_memory(rows.spilled_bytes)
        progress("labelling candidates")
        group_errors = errors if requires_groups else ValidationErrors()
        demographics = assign_groups(inputs.candidate_attributes, settings, group_errors)
        progress("ranking and counting")

        def aggregate_groups(groups: Demographics) -> Aggregates:
            aggregates = aggregate_rows(rows, inputs, groups, settings, errors, should_retain_rows)
            return drop_reversed_outcomes(aggregates, settings)

        aggregates = aggregate_groups(demographics)
        if not errors.messages and (names := find_outcome_dependent_answers(aggregates, demographics)):
            infer = tuple(name for name in settings.infer if name not in names)
            demographics = assign_groups(
                inputs.candidate_attributes, settings.model_copy(update={"infer": infer}), errors
            )
            demographics = replace(demographics, outcome_dependent_attributes=names)
            aggregates = aggregate_groups(demographics)
        yield PreparedDataset(inputs, demographics, aggregates, aggregate_groups)
