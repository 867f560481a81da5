"""Reading of the tenant column, and selection of one tenant from it."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow.compute as pc

from audit.errors import AuditError, EmptyWindowError
from audit.ingest.headers import format_quoted_list, normalize_header
from audit.ingest.parsers.strings import DictionaryColumn, to_dictionary_column
from audit.ingest.redaction import call_with_redacted_errors
from audit.ingest.source import Partition, PartitionedSource


def normalize_tenant_id(tenant_id: str) -> str:
    """Return the key by which tenant ids are compared, which ignores case and surrounding whitespace."""
    return str(pc.utf8_lower(tenant_id.strip()).as_py())


def iter_tenant_ids(source: PartitionedSource) -> Iterator[set[str]]:
    """Yield the distinct values of the tenant column in each batch, excluding repeated headers."""
    for partition in source.partitions:
        if headers := partition.match.ambiguous_headers.get("tenant"):
            raise AuditError(
                f"{partition.reader.name}: {format_quoted_list(headers)} could each be the tenant column. "
                "Set 'columns'."
            )
        if tenant_id := partition.get_constant("tenant"):
            yield {tenant_id.strip()}
        elif "tenant" in partition.match.column_indices:
            for batch in partition.read_columns(["tenant"]):
                column = call_with_redacted_errors(
                    partial(to_dictionary_column, batch.columns[0]), partition.reader.format_error
                )
                yield list_tenant_ids(column, partition)


def list_tenant_ids(column: DictionaryColumn, partition: Partition) -> set[str]:
    """Return the distinct values in `column`, the tenant column of `partition`, excluding its header."""
    header = normalize_header(partition.get_header("tenant"))
    values = column.drop_unused_entries().dictionary.drop_null().to_pylist()
    return {value for value in values if normalize_header(value) != header}


def resolve_tenant_filter(
    source: PartitionedSource,
    tenant_id: str | None,
    is_shared: bool,
    other_tenant_ids: Iterable[str],
    has_window: bool,
) -> str | None:
    """Return the normalized id to filter `source` by, or None if all its rows belong to the tenant.

    If `tenant_id` does not occur, the rows are accepted only if `is_shared` is false, and the column has
    at most one value, which is not in `other_tenant_ids`.
    """
    if "tenant" not in source.columns:
        return None
    tenant_key = tenant_id and normalize_tenant_id(tenant_id)
    if tenant_key and source.select_cached_tenant(tenant_key):
        return tenant_key
    observed_keys: set[str] = set()
    for tenant_ids in iter_tenant_ids(source):
        observed_keys.update(map(normalize_tenant_id, tenant_ids))
        if tenant_key in observed_keys:
            return tenant_key
    has_other_tenant = not observed_keys.isdisjoint(map(normalize_tenant_id, other_tenant_ids))
    if is_shared or len(observed_keys) > 1 or has_other_tenant:
        cause = f"no row is for the tenant '{tenant_id}'" if tenant_id else "there are several tenants"
        # An export of one period omits a tenant that had no activity in it.
        is_idle = has_window and tenant_id and (is_shared or (has_other_tenant and len(observed_keys) > 1))
        raise (EmptyWindowError if is_idle and source.table_name == "scores" else AuditError)(
            f"{source.describe_column('tenant')}: {cause}. Use a tenant id that occurs in the column. If all "
            'rows belong to one tenant, set columns = { tenant = "" }.'
        )
    return None
