"""Reads the baseline and the challenger through the audit's own ingest, and retains their rows."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from audit.aggregation.dataset import PreparedDataset, open_dataset
from audit.config.columns import BUILTIN_COLUMNS, ColumnRole, format_column_key
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import AuditError, ConfigError, ValidationErrors
from audit.ingest.source import PartitionedSource
from audit.progress import ProgressCallback
from audit.scoring.scorer import Scorer, score_rows

# The settings that say how to read and rank a scores table. The others concern only the baseline.
_SCORE_SETTINGS = (
    *("encoding", "delimiter", "decimal", "top_k", "lower_is_better"),
    *("badges", "positive", "thresholds", "seed"),
)


@dataclass(frozen=True)
class Challenger:
    scores: Source | pd.DataFrame | Scorer
    is_shared: bool = False  # it is compared for several tenants, so it must have a tenant column


def read_baseline(tenant: Tenant, frames: dict[str, Any], progress: ProgressCallback) -> PreparedDataset:
    return _prepare_rows(tenant, frames, progress, requires_groups=True)


def read_challenger(
    challenger: Challenger,
    tenant: Tenant,
    frames: dict[str, Any],
    baseline: PreparedDataset,
    progress: ProgressCallback,
) -> PreparedDataset:
    """Read only the ids, scores and badges of `challenger`. `tenant` and `frames` are the baseline's."""
    table = challenger.scores
    if not isinstance(table, Source | pd.DataFrame):
        table = _apply_scorer(table, frames.get("scores"), baseline, tenant.settings)
    frames = {} if isinstance(table, Source) else {"scores": table}

    def read_rows(settings: Settings) -> PreparedDataset:
        source = replace(tenant, settings=settings, shares_export=challenger.is_shared)
        return _prepare_rows(source, frames, progress, requires_groups=False)

    try:
        settings = _build_challenger_settings(table, tenant.settings)
        dataset = read_rows(settings)
        # Of several rows for one job and candidate, the latest is used, but the baseline may exclude it.
        if _has_superseded_rows(dataset):
            _check_filters(tenant.settings.filter.keys() - settings.filter.keys(), baseline)
            if tenant.settings.window:
                dataset = read_rows(settings.model_copy(update={"window": tenant.settings.window}))
    except AuditError as error:
        raise AuditError(f"challenger: {error}") from None
    return dataset


def _has_superseded_rows(dataset: PreparedDataset) -> bool:
    return any(line.key == "superseded" and line.count for line in dataset.aggregates.ledger.scores.lines)


def _check_filters(names: set[str], baseline: PreparedDataset) -> None:
    """Raise AuditError if any of `names`, the filters that the challenger lacks, selects applications."""
    for name in sorted(names):
        if _is_row_filter(name, baseline.inputs.records[0].columns):
            raise AuditError(
                f"it has several rows for one job and candidate, but no column '{name}' to apply 'filter' "
                "to. Add the column, or keep only the rows that the filter selects."
            )


def _is_row_filter(name: str, headers: dict[str, str]) -> bool:
    """Return whether the filter `name` is on a column of the table with `headers`, other than its version."""
    return headers.get(format_column_key("filter", name)) not in (None, headers.get("model_version"))


def _prepare_rows(
    tenant: Tenant, frames: dict[str, Any], progress: ProgressCallback, requires_groups: bool
) -> PreparedDataset:
    """Return the dataset of `tenant`, with `Aggregates.row_data`."""
    if "candidate_id" not in _match_headers(frames.get("scores", tenant.settings.scores), tenant.settings):
        raise AuditError(
            "The scores table has no candidate_id column, which pairs the rows of the two versions. "
            'Add it, or name it with columns = { candidate_id = "..." }.'
        )
    errors = ValidationErrors()
    with open_dataset(
        tenant, errors, progress, frames, should_retain_rows=True, requires_groups=requires_groups
    ) as dataset:
        errors.raise_if_any()
    if dataset.demographics.weights is not None:
        raise AuditError(
            "The scores table has a count column, so its rows cannot be paired. Use one row for each "
            'candidate and job, or set columns = { count = "" } if it is not a number of people.'
        )
    return dataset


def _match_headers(table: Source | pd.DataFrame, settings: Settings) -> dict[str, str]:
    """Return the header of each column of the scores `table`, by canonical name."""
    with closing(PartitionedSource(table, settings, "scores")) as source:
        return dict(source.columns)


def _build_challenger_settings(table: Source | pd.DataFrame, settings: Settings) -> Settings:
    """Return `settings` without a window, a candidates table, or any column that `table` need not have."""
    headers = _match_headers(table, settings)
    columns = {}
    for spec in BUILTIN_COLUMNS:
        if spec.role is not ColumnRole.ROW:
            columns[spec.name] = ""
        elif spec.name in settings.columns and (spec.name in headers or not settings.columns[spec.name]):
            columns[spec.name] = settings.columns[spec.name]
    filters = {key: values for key, values in settings.filter.items() if _is_row_filter(key, headers)}
    person_names = [name for name, spec in settings.column_specs.items() if spec.role is ColumnRole.PERSON]
    return Settings.model_construct(
        **{key: getattr(settings, key) for key in _SCORE_SETTINGS},
        scores=table if isinstance(table, Source) else None,
        columns=columns,
        filter=filters,
        ignore=(*settings.ignore, *(headers[name] for name in person_names if name in headers)),
        pool="scored",  # missing rows are found by pairing, not by the truncation check
    )


def _apply_scorer(
    scorer: Scorer, rows: pd.DataFrame | None, baseline: PreparedDataset, settings: Settings
) -> pd.DataFrame:
    """Return the baseline's `rows` with the scores of `scorer` instead of their scores, ranks and badges."""
    if rows is None or not settings.thresholds:
        raise ConfigError(
            "challenger: a scorer requires the baseline as a data frame, and 'thresholds' for its badges."
        )
    headers = baseline.inputs.records[0].columns
    inputs = rows.drop(columns=[headers[name] for name in ("score", "rank", "badge") if name in headers])
    return inputs.assign(**{headers.get("score", "score"): score_rows(scorer, inputs)})
