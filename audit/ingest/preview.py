"""Inspection of a source without an audit: its headers, first rows and tenant ids."""

from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

from audit.config.columns import TableName
from audit.config.settings import Settings
from audit.ingest.column_inspector import ColumnInspector
from audit.ingest.column_issues import ColumnIssue
from audit.ingest.match_corrections import correct_matches
from audit.ingest.sampling import read_first_rows
from audit.ingest.source import PartitionedSource, TableSource
from audit.ingest.tenants import iter_tenant_ids, normalize_tenant_id


@dataclass(frozen=True)
class Preview:
    name: str
    headers: list[str]
    columns: dict[str, str]  # The header of each unambiguous column, by canonical name.
    ambiguous_headers: dict[str, list[str]]  # The possible headers of each ambiguous column.
    rows: pa.Table  # Normalized strings under `headers`. They are personal data: never print them.
    issues: list[ColumnIssue]  # The columns that would stop the tenant, judged on `rows`.


def preview_source(
    source: TableSource, settings: Settings, table_name: TableName = "scores", row_count: int = 1000
) -> Preview:
    """Return the headers, column matches and first `row_count` rows of the first partition of `source`."""
    with closing(PartitionedSource(source, settings, table_name)) as open_source:
        correct_matches(open_source, settings)
        partition = open_source.partitions[0]
        ambiguous_headers = partition.match.ambiguous_headers | partition.match.possible_id_headers
        columns = {
            name: header for name, header in open_source.columns.items() if name not in ambiguous_headers
        }
        sample = read_first_rows(partition, range(len(partition.headers)), row_count)
        inspector = ColumnInspector(open_source, settings, open_source.columns)
        unused_columns, used_columns = (
            {name: sample[index] for name, index in indices.items()}
            for indices in (inspector.select_columns(partition), partition.match.column_indices)
        )
        inspector.add_rows(unused_columns, used_columns)
        rows = pa.table([column.dictionary.take(column.codes) for column in sample], partition.headers)
        return Preview(
            open_source.name, partition.headers, columns, ambiguous_headers, rows, inspector.find_issues()
        )


def list_tenants(source: TableSource, settings: Settings) -> list[str] | None:
    """Return the sorted distinct values of the tenant column, or None if there is no such column."""
    with closing(PartitionedSource(source, settings, "scores")) as open_source:
        if not any("tenant" in partition.match.column_indices for partition in open_source.partitions):
            return None
        # In reverse order, so that of several spellings of one id, the first in sort order is retained.
        tenant_ids = sorted(set[str]().union(*iter_tenant_ids(open_source)), reverse=True)
    return sorted({normalize_tenant_id(tenant_id): tenant_id for tenant_id in tenant_ids}.values())
