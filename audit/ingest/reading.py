"""The entry point that reads one tenant's scores and candidates tables."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing

from audit.arrays import IntArray
from audit.config.columns import TableName
from audit.config.settings import STUDY_COLUMNS, Settings
from audit.config.source import Source
from audit.errors import AuditError, EmptyWindowError, ValidationErrors
from audit.ingest.candidate_records import CandidateRecords
from audit.ingest.candidates import CandidateReader
from audit.ingest.checksums import InputHasher
from audit.ingest.column_inspector import ColumnInspector
from audit.ingest.match_corrections import correct_matches
from audit.ingest.row_scanner import TenantRowScanner, build_count_entries
from audit.ingest.row_selector import RowSelector
from audit.ingest.schema import find_schema_errors
from audit.ingest.scores import ScoreReader
from audit.ingest.source import PartitionedSource, TableSource
from audit.ingest.tables import AuxiliaryColumn, Inputs, RowSink
from audit.ingest.tenants import resolve_tenant_filter

# Public keys in results.json, in report order. Those that can occur have a label in messages/ingest.toml.
_NOTE_KEYS = (
    "badge_disagrees",
    "badge_derived",
    "unreadable_times",
    "unreadable_rank",
    *(f"unreadable_{name}" for name in STUDY_COLUMNS),
    "not_listed",
    "count_rows",
    "zero_count_rows",
    "count_study_columns",
)
_MIN_WHOLE_JOB_SHARE = 0.8


def read_inputs(
    scores: TableSource,
    candidates: TableSource | None,
    settings: Settings,
    *,
    tenant: str | None,
    sink: RowSink,
    errors: ValidationErrors,
    progress: Callable[[int], None],
    is_shared: bool = False,
    other_tenant_ids: Collection[str] = (),
    should_retain_ids: bool = True,
    on_open: Callable[[], object] = lambda: None,
) -> Inputs:
    """Pass the valid score rows to `sink`, and return everything else that the tables contain.

    Args:
        scores: The scores table.
        candidates: The candidates table, if there is one.
        settings: The tenant's settings.
        tenant: The id by which to filter a table that has a tenant column.
        sink: Receives the score rows in batches.
        errors: Receives a message for each kind of invalid row.
        progress: Called with the cumulative number of rows read.
        is_shared: Whether `scores` is known to hold several tenants, so that `tenant` must occur in it.
        other_tenant_ids: The ids of other tenants, whose rows must never be attributed to this one.
        should_retain_ids: Whether to set `Inputs.candidate_ids`. An audit needs only their hashes.
        on_open: Called before the first row is read, while other threads compute the files' checksums.

    Raises:
        EmptyWindowError: If the data is valid, but the tenant has no rows in `settings.window`.
        AuditError: If reading cannot continue. Its message includes the messages in `errors`.
    """
    total_row_count = 0
    tables: dict[TableName, TableSource | None] = {"scores": scores, "candidates": candidates}

    def report_progress(row_count: int) -> None:
        nonlocal total_row_count
        total_row_count += row_count
        progress(total_row_count)

    def create_scanner(source: PartitionedSource) -> TenantRowScanner:
        has_window = settings.window is not None
        tenant_key = resolve_tenant_filter(source, tenant, is_shared, other_tenant_ids, has_window)
        is_declared_shared = isinstance(table := tables[source.table_name], Source) and table.shared
        selector = RowSelector(source, settings, tenant_key, is_declared_shared)
        mapped_names = {name for open_source in sources for name in open_source.columns}
        is_unsplit = is_declared_shared and source.table_name == "scores" and selector.selects_all_rows
        inspector = ColumnInspector(source, settings, mapped_names, tenant if is_unsplit else None)
        return TenantRowScanner(source, selector, inspector, hashers[source], report_progress)

    with ExitStack() as stack:
        try:
            sources = _open_sources(tables, settings, stack)
            if is_shared:
                _require_tenant_columns(sources, settings)
            hashers = {source: stack.enter_context(closing(InputHasher(source))) for source in sources}
            on_open()
            return _read_tables(sources, create_scanner, settings, sink, errors, should_retain_ids)
        except AuditError as error:
            error_type, message = AuditError if errors.messages else type(error), str(error)
    raise error_type("\n".join([*errors.messages, message]))


def _open_sources(
    tables: dict[TableName, TableSource | None], settings: Settings, stack: ExitStack
) -> list[PartitionedSource]:
    """Open `tables` on `stack` and validate their columns. Report the errors of both tables together."""
    sources, messages = [], []
    for table_name, source in tables.items():
        try:
            if source is not None:
                sources.append(stack.enter_context(closing(PartitionedSource(source, settings, table_name))))
                correct_matches(sources[-1], settings)
        except AuditError as error:
            messages.append(str(error))
    if messages := messages or find_schema_errors(sources, settings):
        raise AuditError("\n".join(messages))
    return sources


def _require_tenant_columns(sources: Sequence[PartitionedSource], settings: Settings) -> None:
    if "tenant" not in sources[0].columns:
        raise AuditError(f"{sources[0].name} has no tenant column. Name it in 'columns'.")
    if settings.pool == "candidates" and "tenant" not in sources[-1].columns:
        raise AuditError(
            f'{sources[-1].name} has no tenant column, so with pool = "candidates" the candidates of all '
            "tenants would be counted in this tenant's pool. Add the column."
        )


def _read_tables(
    sources: Sequence[PartitionedSource],
    create_scanner: Callable[[PartitionedSource], TenantRowScanner],
    settings: Settings,
    sink: RowSink,
    errors: ValidationErrors,
    should_retain_ids: bool,
) -> Inputs:
    """`sources` has the scores table, then the candidates table if any."""
    records = CandidateRecords(sources, settings)
    scores = ScoreReader(create_scanner(sources[0]), settings, records, should_retain_ids)
    candidates = None
    if len(sources) > 1:
        candidates = CandidateReader(sources[1], create_scanner, scores, settings, records)
    try:
        scores.read_rows(sink)
        weights = scores.count_reader.build_weights()
        scored_count = len(scores.candidate_encoder) if weights is None else int(weights.sum())
        if not scores.valid_row_count:
            raise _build_no_rows_error(scores.scanner, settings, scores.count_reader.zero_row_count)
        if candidates:
            if message := candidates.find_pool_filter_error():
                errors.add_message(message)
            candidates.read_rows(weights)
    finally:
        for message in (
            *scores.scanner.inspector.format_errors(),
            *scores.format_errors(),
            *(candidates.format_errors() if candidates else ()),
        ):
            errors.add_message(message)
    if candidates and (message := candidates.find_join_error(scored_count)):
        errors.add_message(message)
    return _build_inputs(scores, candidates, records, weights, errors)


def _build_inputs(
    scores: ScoreReader,
    candidates: CandidateReader | None,
    records: CandidateRecords,
    weights: IntArray | None,
    errors: ValidationErrors,
) -> Inputs:
    readers: list[ScoreReader | CandidateReader] = [scores, candidates] if candidates else [scores]
    encoder, columns = scores.candidate_encoder, scores.scanner.source.columns
    note_counts = scores.note_counts | {"not_listed": candidates.unlisted_count if candidates else 0}
    auxiliary_columns: dict[str, AuxiliaryColumn] = {}
    for reader in (reader.auxiliary_reader for reader in readers):
        note_counts |= {f"unreadable_{name}": count for name, count in reader.invalid_counts.items()}
        auxiliary_columns |= reader.build_columns(len(encoder))
    if weights is not None:
        # The studies of these columns require a row for each person.
        note_counts |= {"count_rows": len(weights), "count_study_columns": len(auxiliary_columns)}
        auxiliary_columns = {}
    has_ids = "candidate_id" in columns
    candidate_count = len(encoder) if has_ids else scores.valid_row_count
    row_count = scores.valid_row_count if weights is None else int(weights.sum())
    filtered_columns = (reader.scanner.selector.list_filtered_columns() for reader in readers)
    return Inputs(
        job_ids=scores.job_encoder.dictionary if "job_id" in columns else None,
        job_categories=scores.job_categories,
        job_keys=scores.job_keys,
        candidate_keys=encoder.keys if has_ids else None,
        candidate_ids=encoder.dictionary if has_ids and encoder.should_retain_values else None,
        ordered_by=scores.ordered_by,
        candidate_attributes=records.build_attributes(candidate_count, weights, errors),
        auxiliary_columns=auxiliary_columns,
        raw_job_sizes=scores.raw_job_sizes,
        unfiltered_job_sizes=scores.unfiltered_job_sizes,
        has_partial_jobs=row_count < _MIN_WHOLE_JOB_SHARE * int(scores.unfiltered_job_sizes.sum()),
        filtered_columns=frozenset().union(*filtered_columns),
        unscored_candidate_count=candidates.unscored_count if candidates else 0,
        score_row_counts=scores.scanner.build_row_counts(),
        candidate_row_counts=candidates.scanner.build_row_counts() if candidates else None,
        notes=build_count_entries("ingest.note", _NOTE_KEYS, note_counts),
        records=tuple(reader.scanner.build_record() for reader in readers),
        locate_record=scores.scanner.locate_record,
        listed_candidates=candidates.build_listed_candidates() if candidates else None,
        has_badges=scores.has_badges,
    )


def _build_no_rows_error(scores: TenantRowScanner, settings: Settings, zero_row_count: int) -> AuditError:
    prefix = f"{scores.source.name} has no rows"
    if scores.row_counts["faulty"]:
        return AuditError(f"{prefix} that are valid.")
    if message := scores.selector.format_empty_filter_error():
        return AuditError(message)
    if zero_row_count and not scores.row_counts["outside_window"]:
        return AuditError(f"{prefix} with a count above 0.")
    if window := settings.window:
        dates = f"from {window.first or 'any date'} to {window.last or 'any date'}"
        return EmptyWindowError(f"{prefix} in the 'window', {dates}.")
    return AuditError(f"{prefix} of data.")
