"""Accounts for every column of a table: it is used, listed as unused, or an error.

The first rows show most columns to be irrelevant. The others are read along with the used columns, so
their values are judged on all audited rows without another pass.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa

from audit.config.columns import ColumnRole
from audit.config.settings import Settings
from audit.ingest.column_issues import ColumnIssue
from audit.ingest.column_profile import ColumnProfile, TableContext
from audit.ingest.column_rules import (
    PERSON_LEVEL_COLUMNS,
    IssueKind,
    find_issue_kind,
    has_several_values,
    requires_all_rows,
)
from audit.ingest.headers import normalize_header
from audit.ingest.parsers.strings import DictionaryColumn
from audit.ingest.sampling import SAMPLE_ROWS, is_header_row, read_first_rows
from audit.ingest.source import Partition, PartitionedSource

# Bounds the memory and time for a column of free text or ids.
_MAX_PROFILE_SIZE = 2000
_MAX_SAMPLE_PROFILE_SIZE = 40
_MAX_NAME_LENGTH = 200
# The columns that a table of counts is grouped by, in addition to the badge.
_GROUPING_COLUMNS = (
    "tenant",
    "job_id",
    "job_category",
    "gender",
    "race",
    "hispanic",
    "disability",
    "veteran",
)
_DATA_HEADER_PATTERN = re.compile(r"\S+@\S+\.\w+|[-+\d\s()/.:]{7,}")


class ColumnInspector:
    """Inspects the unused columns of `source`, and its `model_version` column.

    Args:
        source: The table.
        settings: The tenant's settings.
        mapped_names: The canonical columns of both tables.
        shared_tenant_id: The tenant's id if other tenants read the same rows of `source`, otherwise None.
    """

    def __init__(
        self,
        source: PartitionedSource,
        settings: Settings,
        mapped_names: Collection[str],
        shared_tenant_id: str | None = None,
    ) -> None:
        self._source, self._settings = source, settings
        self._context = TableContext(
            table_names=source.columns.keys(),
            mapped_names=mapped_names,
            disabled_names={name for name, header in settings.columns.items() if not header},
            labels=settings.labels,
            shared_tenant_id=shared_tenant_id,
            is_frequency_table=False,
        )
        self._ignored_headers = set(map(normalize_header, settings.ignore))
        # By display name, for each unused column so far: its profile, or None if no rule can apply to it.
        self._profiles: dict[str, ColumnProfile | None] = {}
        self._unnamed_columns: set[str] = set()
        self._version_profile = ColumnProfile(source.columns.get("model_version", ""))

    def select_columns(self, partition: Partition) -> dict[str, int]:
        """Return the index in `partition` of each unused column that `add_rows` needs, by display name."""
        indices = self._index_unused_columns(partition)
        new_indices = {name: index for name, index in indices.items() if name not in self._profiles}
        self._profiles |= dict.fromkeys(new_indices)
        self._sample_columns(
            partition,
            {
                name: index
                for name, index in new_indices.items()
                if self._ignored_headers.isdisjoint(map(normalize_header, (name, partition.headers[index])))
            },
        )
        return {name: index for name, index in indices.items() if self._profiles[name]}

    def add_rows(
        self, unused_columns: Mapping[str, DictionaryColumn], used_columns: Mapping[str, DictionaryColumn]
    ) -> None:
        """Add rows of the columns that `select_columns` chose. `used_columns` is by canonical name."""
        for name, column in unused_columns.items():
            if profile := self._profiles[name]:
                _update_profile(profile, column, used_columns)
        if "model_version" in used_columns:
            _update_profile(self._version_profile, used_columns["model_version"], {})

    def list_unused_columns(self) -> tuple[str, ...]:
        """Return the display names of the unused columns, except those with no header and no values."""
        return tuple(
            name
            for name, profile in self._profiles.items()
            if name not in self._unnamed_columns or not profile or any(profile.count_values())
        )

    def find_issues(self) -> list[ColumnIssue]:
        issues = [
            ColumnIssue(
                kind,
                name,
                profile.count_values(),
                kind in self._context.mapped_names,
                name not in self._unnamed_columns,
            )
            for name, profile in self._profiles.items()
            if profile and (kind := find_issue_kind(profile, self._context))
        ]
        versions, source = self._version_profile, self._source
        is_filtered = any(
            header == versions.header and source.column_specs[name].role is ColumnRole.FILTER
            for name, header in source.columns.items()
        )
        is_ignored = normalize_header(versions.header) in self._ignored_headers
        if has_several_values(versions) and not (is_filtered or is_ignored):
            issues.append(
                ColumnIssue(IssueKind.MODEL_VERSION, versions.header, versions.count_values(), True)
            )
        return issues

    def format_errors(self) -> list[str]:
        return [issue.format_error(self._source.name) for issue in self.find_issues()]

    def _index_unused_columns(self, partition: Partition) -> dict[str, int]:
        """Return the unused column indices by display name: the header, if it is safe to print."""
        used_indices = set(partition.match.column_indices.values())
        indices: dict[str, int] = {}
        badge_header = self._source.columns.get("badge", "").casefold()
        # `columns` can match the cells of a table that has no header row.
        is_printable = badge_header not in map(str.casefold, self._settings.badges) and is_header_row(
            partition
        )
        for index, header in enumerate(partition.headers):
            if index in used_indices:
                continue
            name, position = " ".join(header.split())[:_MAX_NAME_LENGTH], f"column {index + 1}"
            if not name or not is_printable or _DATA_HEADER_PATTERN.fullmatch(name):
                name = position
                self._unnamed_columns.add(name)
            indices[f"{name} ({position})" if name in indices else name] = index
        return indices

    def _sample_columns(self, partition: Partition, indices: Mapping[str, int]) -> None:
        """Create a profile for each of the columns at `indices` that its first rows do not rule out."""
        if not indices:
            return
        matches = partition.match.column_indices
        used_names = [name for name in ("badge", *_GROUPING_COLUMNS) if name in matches]
        columns = read_first_rows(
            partition, [*indices.values(), *map(matches.__getitem__, used_names)], SAMPLE_ROWS
        )
        used_columns = dict(zip(used_names, columns[len(indices) :], strict=True))
        if matches.keys().isdisjoint(PERSON_LEVEL_COLUMNS) and _is_frequency_table(used_columns):
            self._context = replace(self._context, is_frequency_table=True)
        for (name, index), column in zip(indices.items(), columns, strict=False):
            sample = ColumnProfile(partition.headers[index])
            _update_profile(sample, column, {}, _MAX_SAMPLE_PROFILE_SIZE)
            if requires_all_rows(sample, self._context):
                self._profiles[name] = ColumnProfile(sample.header)


def _update_profile(
    profile: ColumnProfile,
    column: DictionaryColumn,
    used_columns: Mapping[str, DictionaryColumn],
    max_size: int = _MAX_PROFILE_SIZE,
) -> None:
    """Add the rows of `column` to `profile`, which retains at most `max_size` combinations."""
    row_count = len(column.codes)
    profile.row_count += row_count
    if column.dictionary.null_count == len(column.dictionary):
        profile.joint_counts += Counter({("", "", ""): row_count})
        return
    columns = {"value": column} | {
        name: used_columns[name] for name in ("gender", "race") if name in used_columns
    }
    groups = pa.table({name: key.codes for name, key in columns.items()}).group_by(
        list(columns), use_threads=False
    )
    counts = groups.aggregate([([], "count_all")]).sort_by([("count_all", "descending")])[:max_size]
    values = [
        columns[name].dictionary.take(counts[name]).fill_null("").to_pylist()
        if name in columns
        else [""] * len(counts)
        for name in ("value", "gender", "race")
    ]
    for value, gender, race, count in zip(*values, counts["count_all"].to_pylist(), strict=True):
        if len(profile.joint_counts) < max_size or (value, gender, race) in profile.joint_counts:
            profile.joint_counts[value, gender, race] += count


def _is_frequency_table(columns: Mapping[str, DictionaryColumn]) -> bool:
    """Return whether groups recur with different badges, and never with the same badge."""
    if "badge" not in columns or len(columns) < 2:
        return False
    table = pa.table({name: column.dictionary.take(column.codes) for name, column in columns.items()})
    group_count = len(table.group_by([name for name in columns if name != "badge"]).aggregate([]))
    return 3 <= 1.5 * group_count <= len(table) == len(table.group_by(list(columns)).aggregate([]))
