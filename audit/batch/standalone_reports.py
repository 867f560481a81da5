"""Publishes a `StandaloneReport` as OUT/<tenant>/_<name>/<period>/, with its checksums."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from audit.batch.tasks import TenantTask
from audit.rendering.snapshot import capture_branding
from audit.rendering.standalone import STANDALONE_FORMATS, StandaloneReport
from audit.storage.cache_key import compute_cache_key
from audit.storage.layout import get_standalone_directory
from audit.storage.publication import Publication, publish_report


@dataclass(frozen=True)
class PublishedResult[Report: StandaloneReport]:
    result: Report  # with its messages resolved
    directory: Path
    publication: Publication

    @property
    def errors(self) -> tuple[str, ...]:
        return (self.publication.pdf_error,) if self.publication.pdf_error else ()

    @property
    def location(self) -> str:
        """For the terminal."""
        return f"{self.directory}{' (unchanged)' if self.publication.is_unchanged else ''}"


def publish_result[Report: StandaloneReport](task: TenantTask, result: Report) -> PublishedResult[Report]:
    """Publish `result` with the branding of `task`, unless the published one differs only in its date."""
    with capture_branding():
        result = result.apply_branding(task.report)
        cache_key = compute_cache_key(
            task.report, result.model_dump_json(exclude={"provenance": {"created"}})
        )
        directory, publication = publish_standalone_report(
            task, result.report_name, cache_key, lambda: result
        )
    return PublishedResult(result, directory, publication)


def publish_standalone_report(
    task: TenantTask, report_name: str, cache_key: str, build_report: Callable[[], StandaloneReport]
) -> tuple[Path, Publication]:
    """Publish the result of `build_report` with the branding of `task`, and return its directory.

    `build_report` is not called if an intact report with `cache_key` is already published. Compute the key
    with `compute_cache_key`, in the same `capture_branding` context.
    """

    def write_report(staging_directory: Path, formats: tuple[str, ...]) -> None:
        build_report().apply_branding(task.report).write(staging_directory, formats)

    directory = get_standalone_directory(task.report_directory, report_name)
    return directory, publish_report(directory, cache_key, STANDALONE_FORMATS, write_report)
