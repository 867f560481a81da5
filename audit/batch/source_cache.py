"""Reads each shared source once for a run, into a cache that its tenants read instead."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from audit.batch.executor import FailureKind, TaskExecutor, TaskFailure, is_failure, map_in_order
from audit.config.columns import TableName
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.config.shared_sources import CachedSource, get_location, get_sources
from audit.config.source import Source
from audit.progress import ProgressCallback
lazy from audit.ingest.cache_writer import write_cache

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheTask:
    settings: Settings
    table_name: TableName
    directory: Path
    timeout_seconds: float
    discovery_error: None = None

    @property
    def label(self) -> str:
        return f"reading {self.table_name}"


@dataclass(frozen=True)
class _SourceUse:
    """One tenant's use of a source."""

    settings: Settings
    table_name: TableName

    @property
    def source(self) -> Source:
        return get_sources(self.settings)[self.table_name]

    @property
    def key(self) -> Hashable:
        """Equal for the uses that read the same headers and rows."""
        source, settings = self.source, self.settings
        if source.query:
            return get_location(source)
        # The expected columns decide which row is the header, and which sheet is read.
        headers = tuple((name, spec.header) for name, spec in settings.column_specs.items())
        columns = self.table_name, headers, frozenset(settings.columns.items()), frozenset(settings.ignore)
        options = source.encoding or settings.encoding, source.delimiter or settings.delimiter
        return get_location(source), options, columns


class SourceCache:
    """The caches of one run. They are deleted when `executor` is closed."""

    def __init__(self, executor: TaskExecutor) -> None:
        self._executor = executor
        self._outputs: dict[Hashable, Path | TaskFailure] = {}

    def cache_score_queries(self, tenants: Sequence[Tenant]) -> list[Tenant]:
        """Return `tenants` with each query for scores cached, so that discovery does not repeat it."""
        uses = (_SourceUse(tenant.settings, "scores") for tenant in tenants)
        self._write_caches([use for use in uses if use.source.query])
        return list(map(self._apply_caches, tenants))

    def cache_shared_sources(self, tenants: Sequence[Tenant]) -> list[Tenant]:
        """Return `tenants` with each source that they share cached."""
        uses = (
            _SourceUse(tenant.settings, table_name)
            for tenant in tenants
            for table_name, source in get_sources(tenant.settings).items()
            if source.shared and not tenant.discovery_error
        )
        self._write_caches(uses)
        return list(map(self._apply_caches, tenants))

    @cached_property
    def _directory(self) -> Path:
        return self._executor.create_shared_directory()

    def _write_caches(self, uses: Iterable[_SourceUse]) -> None:
        groups = defaultdict(list)
        for use in uses:
            groups[use.key].append(use)
        tasks = {
            key: CacheTask(
                group[0].settings,
                group[0].table_name,
                self._directory / uuid.uuid4().hex,
                max(use.settings.timeout for use in group),
            )
            for key, group in groups.items()
            if key not in self._outputs and (len(group) > 1 or group[0].source.query)
        }
        outputs = map_in_order(self._executor, run_cache_task, list(tasks.values()))
        for (key, task), output in zip(tasks.items(), outputs, strict=True):
            # A query that fails is not repeated. A file may fail in a part that some tenants do not read.
            is_final = groups[key][0].source.query and is_failure(
                output, FailureKind.INVALID_INPUT, FailureKind.TIMEOUT
            )
            if isinstance(output, TaskFailure) and not is_final:
                logger.warning("Each tenant will read its %s separately. %s", task.table_name, output.message)
            else:
                self._outputs[key] = output

    def _apply_caches(self, tenant: Tenant) -> Tenant:
        sources: dict[str, Source] = {}
        error = tenant.discovery_error
        for table_name, source in get_sources(tenant.settings).items():
            match self._outputs.get(_SourceUse(tenant.settings, table_name).key):
                case TaskFailure(message=message):
                    error = error or message
                case Path() as directory:
                    sources[table_name] = CachedSource(**dict(source), cache_directory=directory)
        return replace(tenant, settings=tenant.settings.model_copy(update=sources), discovery_error=error)


def run_cache_task(task: CacheTask, progress: ProgressCallback) -> Path:
    """Copy the source of `task` to `task.directory`, and return that."""
    source = get_sources(task.settings)[task.table_name]
    write_cache(source, task.settings, task.table_name, task.directory, progress)
    return task.directory
