"""Validation that the tables have the columns that an audit requires."""

from collections.abc import Iterator, Sequence

from audit.config.columns import ColumnRole
from audit.config.settings import Settings
from audit.ingest.column_rules import is_count_header
from audit.ingest.headers import KEY_COLUMNS, format_quoted_list, normalize_header
from audit.ingest.sampling import is_header_row
from audit.ingest.source import Partition, PartitionedSource

_MEANING_WITHOUT_ID = {"job_id": "the table is one job", "candidate_id": "each row is a different person"}
JOIN_HINT = (
    'Name it with columns = { candidate_id = "..." }. If the candidates table has another header, set '
    'candidates = { path = "...", id_column = "..." }.'
)
COUNT_LAYOUT_HINT = (
    "A table with one column of applicants and another of selections must be reshaped: one row for each "
    "group and decision, with the decision in 'badge' and the number of people in 'count'."
)


def find_schema_errors(sources: Sequence[PartitionedSource], settings: Settings) -> list[str]:
    """Return the error messages for `sources`: the scores table, then the candidates table if any."""
    return [
        *(message for source in sources for message in _check_partitions(source)),
        *_check_configured_columns(sources, settings),
        *_check_score_columns(sources[0], settings),
        *(_check_join_columns(*sources) if len(sources) > 1 else ()),
    ]


def _check_partitions(source: PartitionedSource) -> list[str]:
    """Return the ambiguous or inconsistent columns of the first partition that has any."""
    first_partition = source.partitions[0]
    for partition in source.partitions:
        messages = [
            f"{partition.reader.name}: {format_quoted_list(headers)} could each be the {name} column. Keep "
            f'one, or choose with columns = {{ {name} = "{headers[0].strip()}" }}.'
            for name, headers in partition.match.ambiguous_headers.items()
        ]
        messages += [
            f"{partition.reader.name} has no {name} column, but {format_quoted_list(headers, 'or')} may be "
            f'it. If so, set columns = {{ {name} = "{headers[0].strip()}" }}. If '
            f'{_MEANING_WITHOUT_ID[name]}, set columns = {{ {name} = "" }}.'
            for name, headers in partition.match.possible_id_headers.items()
        ]
        for actual, expected in ((first_partition, partition), (partition, first_partition)):
            if missing_names := [
                name for name in expected.match.column_indices if name not in actual.match.column_indices
            ]:
                messages.append(
                    f"{actual.reader.name} has no {format_quoted_list(missing_names, 'or')} column, but "
                    f"{expected.reader.name} does. All files in {source.name} must have the same columns. "
                    f"{describe_headers(actual)}"
                )
        if messages:
            return messages
    return []


def _check_configured_columns(sources: Sequence[PartitionedSource], settings: Settings) -> Iterator[str]:
    """Yield an error for each header that a setting names and that is not in a table that may contain it."""
    specs = settings.column_specs
    headers = {name: spec.header for name, spec in specs.items() if spec.header}
    if settings.stages and not any("stage" in source.columns for source in sources):
        headers["stage"] = "stage"
    if any("date_of_birth" in source.columns for source in sources):
        headers.pop("age", None)  # Ages are derived from the dates.
    for name, header in (headers | settings.columns).items():
        if not header or name not in specs or (name == "rank" and "score" in sources[0].columns):
            continue
        allowed_sources = [source for source in sources if source.table_name in specs[name].tables]
        matched_headers = {normalize_header(source.columns.get(name, "")) for source in allowed_sources}
        is_matched_filter = specs[name].role is ColumnRole.FILTER and any(matched_headers)
        if normalize_header(header) not in matched_headers and not is_matched_filter:
            setting = "columns" if name in settings.columns else specs[name].setting
            yield _format_missing_column(
                f"column '{header}'", f"It is named in '{setting}'.", *allowed_sources
            )


def _check_score_columns(scores: PartitionedSource, settings: Settings) -> Iterator[str]:
    def is_missing(name: str) -> bool:
        # `_check_configured_columns` reports a missing column that is named in 'columns'.
        return name not in scores.columns and not settings.columns.get(name)

    has_only_ranks = is_missing("score") and not is_missing("rank") and not settings.thresholds
    needs_badges = settings.requires_scores and is_missing("badge") and not has_only_ranks
    if needs_badges and is_missing("score"):
        hint = """Name one with columns = { badge = "..." }, or name a score and set 'thresholds'."""
        if "candidate_id" not in scores.columns and any(map(is_count_header, scores.partitions[0].headers)):
            hint += f" {COUNT_LAYOUT_HINT}"
        yield _format_missing_column("badge or score column", hint, scores)
    elif needs_badges and not settings.thresholds:
        hint = (
            """Name it with columns = { badge = "..." }, or set 'thresholds' to derive badges from scores."""
        )
        yield _format_missing_column("badge column", hint, scores)
    if settings.window and is_missing("scored_at"):
        hint = """'window' requires it. Name it with columns = { scored_at = "..." }."""
        yield _format_missing_column("scored_at column", hint, scores)


def _check_join_columns(scores: PartitionedSource, candidates: PartitionedSource) -> Iterator[str]:
    for source in (scores, candidates):
        header = source.columns.get("candidate_id", "")
        if source.id_header and normalize_header(source.id_header) != normalize_header(header):
            yield _format_missing_column(
                f"column '{source.id_header}'", "It is named in 'id_column'.", source
            )
        elif not header:
            yield _format_missing_column(
                "candidate_id column", f"It joins the two tables. {JOIN_HINT}", source
            )
    if not candidates.columns.keys() - KEY_COLUMNS:
        hint = 'Name one with, for example, columns = { gender = "..." }.'
        yield _format_missing_column("column of gender, race, names or other attributes", hint, candidates)


def _format_missing_column(description: str, hint: str, *sources: PartitionedSource) -> str:
    names = " or ".join(source.partitions[0].reader.name for source in sources)
    headers = " ".join(describe_headers(source.partitions[0]) for source in sources)
    return f"There is no {description} in {names}. {hint} {headers}"


def describe_headers(partition: Partition) -> str:
    headers = [header for header in partition.headers if header.strip()]
    if is_header_row(partition):
        return f"The columns of {partition.reader.name} are {format_quoted_list(headers)}."
    return (
        f"The first row of {partition.reader.name} does not look like a header, so it is not shown. "
        "Add a header row, or check 'delimiter'."
    )
