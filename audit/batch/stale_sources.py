"""Tells a tenant that has become inactive from a source that is no longer updated."""

from collections import defaultdict
from collections.abc import Sequence

from audit.batch.executor import FailureKind, TaskFailure, is_failure
from audit.config.loader import Tenant
from audit.config.shared_sources import get_location


def find_stale_source_failures(
    tenants: Sequence[Tenant], outputs: Sequence[object]
) -> dict[int, TaskFailure]:
    """Return the failures, by index, that replace the EMPTY_WINDOW `outputs` of stale sources.

    A source is stale if the window is empty for all `tenants`, or for all of several that share the source.
    A selection of tenants shows neither.
    """
    if any(tenant.is_in_partial_run for tenant in tenants):
        return {}
    indices_by_source = defaultdict(list)
    for index, tenant in enumerate(tenants):
        indices_by_source[tenant.settings.scores and get_location(tenant.settings.scores)].append(index)
    groups = [range(len(tenants)), *(indices for indices in indices_by_source.values() if len(indices) > 1)]
    hint = "No tenant of this source has a row in the window, so it may be stale. Check it, and 'window'."
    return {
        index: TaskFailure(f"{output.message}\n{hint}")
        for indices in groups
        if all(is_failure(outputs[index], FailureKind.EMPTY_WINDOW) for index in indices)
        for index in indices
        if isinstance(output := outputs[index], TaskFailure)
    }
