"""The inputs and outputs of the tenant and portfolio tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.impact.models import Verdict
from audit.rendering.formats import ALL_FORMATS
from audit.storage.layout import PORTFOLIO_DIRECTORY, assign_directory_names
from audit.storage.publication import Publication

# The portfolio's value of `TaskResult.tenant_id`.
PORTFOLIO_ID = PORTFOLIO_DIRECTORY


@dataclass(frozen=True)
class TenantTask:
    tenant: Tenant
    report: ReportSettings
    output_directory: Path
    period: str
    formats: tuple[str, ...]
    directory_name: str

    @property
    def report_directory(self) -> Path:
        return self.output_directory / self.directory_name / self.period

    @property
    def label(self) -> str:
        return self.tenant.label

    @property
    def timeout_seconds(self) -> float:
        return self.tenant.timeout_seconds

    @property
    def discovery_error(self) -> str | None:
        return self.tenant.discovery_error


def build_tenant_tasks(
    tenants: Sequence[Tenant],
    report: ReportSettings,
    output_directory: Path,
    period: str | None,
    formats: tuple[str, ...],
) -> list[TenantTask]:
    """Return a task for each of `tenants`. `period` overrides their periods."""
    names = assign_directory_names([tenant.id for tenant in tenants], output_directory)
    return [
        TenantTask(
            tenant, report, output_directory, period or tenant.settings.period, formats, names[tenant.id]
        )
        for tenant in tenants
    ]


@dataclass(frozen=True)
class PortfolioTask:
    tenant_directories: dict[str, Path | None]  # by tenant id; None if the tenant has no report in this run
    inactive_ids: frozenset[str]
    report: ReportSettings
    output_directory: Path
    period: str
    formats: tuple[str, ...]
    timeout_seconds: float
    label: str = PORTFOLIO_ID
    discovery_error: None = None

    @property
    def report_directory(self) -> Path:
        return self.output_directory / PORTFOLIO_DIRECTORY / self.period


class TaskStatus(StrEnum):
    WRITTEN = "written"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    INACTIVE = "inactive"  # the tenant has no rows in the window
    PENDING = "pending"  # the run has not finished this tenant
    STALE = "stale"  # the portfolio predates a change to a tenant's report


@dataclass(frozen=True)
class TaskResult:
    """The summary of a tenant or portfolio task. A failed task may still have published a report."""

    tenant_id: str
    period: str
    report_directory: Path | None = None
    verdict: Verdict | None = None
    headline: str | None = None
    findings: tuple[str, ...] = ()
    has_regression: bool | None = None  # None if there is no baseline
    is_unchanged: bool = False
    is_inactive: bool = False
    errors: tuple[str, ...] = ()
    duration_seconds: float = 0.0

    @property
    def status(self) -> TaskStatus:
        if self.errors:
            return TaskStatus.FAILED
        if self.is_inactive:
            return TaskStatus.INACTIVE
        return TaskStatus.UNCHANGED if self.is_unchanged else TaskStatus.WRITTEN

    @property
    def error(self) -> str | None:
        return "\n".join(self.errors) or None


def list_publication_errors(publication: Publication) -> tuple[str, ...]:
    """Return the errors of `publication`, worded for a command that has the --format option."""
    if publication.pdf_error is None:
        return ()
    other_formats = ",".join(name for name in ALL_FORMATS if name != "pdf")
    return (f"{publication.pdf_error}\nTo omit the PDF, use --format {other_formats}.",)
