"""Opens a tenant's or the portfolio's published report for the review commands."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from audit.errors import AuditError
from audit.storage.checksums import ChecksumManifest, check_report_directory
from audit.storage.history import find_results_file, read_leading_fields
from audit.storage.layout import PORTFOLIO_DIRECTORY, assign_directory_names, get_review_directory
from audit.storage.staleness import STALE_MARKER_FILE, is_marked_stale

logger = logging.getLogger(__name__)

REPORT_PDF = "report.pdf"


@dataclass(frozen=True)
class PublishedReport:
    directory: Path  # <output directory>/<tenant>/<period>, resolved
    checksums: ChecksumManifest

    @property
    def output_directory(self) -> Path:
        return self.directory.parents[1]

    @property
    def review_directory(self) -> Path:
        return get_review_directory(self.directory)

    @property
    def is_portfolio(self) -> bool:
        return self.directory.parent.name == PORTFOLIO_DIRECTORY

    @property
    def results_file(self) -> Path | None:
        """None for a portfolio that version 0.1.0 published without the JSON format."""
        path = find_results_file(self.directory)
        return path if path.name in self.checksums.files else None

    @property
    def sha256(self) -> str:
        """The hash of the PDF, or else of the HTML page, or else of the result, or else of the workbook."""
        names = (REPORT_PDF, "report.html", find_results_file(self.directory).name, "tables.xlsx")
        return next(self.checksums.files[name] for name in names if name in self.checksums.files)

    def read_file(self, name: str) -> bytes:
        """Return the content of the file `name`, which a concurrent run must not have replaced."""
        if name not in self.checksums.files:
            raise AuditError(
                f"{self.directory} has no {name}. Run that period again with "
                f"--format {name.rpartition('.')[2]}, or without --format."
            )
        content = (self.directory / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.checksums.files[name]:
            raise AuditError(f"{self.directory / name} changed during this command. Review the new report.")
        return content


def open_report(directory: Path) -> PublishedReport:
    """Return the report in `directory`. Raise AuditError unless it is intact and where `run` published it."""
    report = PublishedReport(directory.resolve(), check_report_directory(directory))
    if not _is_at_published_path(report):
        raise AuditError(
            f"{directory} is not a current report of `run`. Expected OUT/<tenant>/<period> or "
            f"OUT/{PORTFOLIO_DIRECTORY}/<period>, and not a renamed copy or a superseded report."
        )
    if is_marked_stale(directory):
        logger.warning("The report is marked out of date: a later run added %s.", STALE_MARKER_FILE)
    return report


def _is_at_published_path(report: PublishedReport) -> bool:
    directory = report.directory
    if report.results_file is None:
        return report.is_portfolio
    fields = read_leading_fields(report.results_file)
    if fields.get("period") != directory.name or len(directory.parents) < 2:
        return False
    if fields.get("kind") == "portfolio":
        return report.is_portfolio
    tenant_id = fields.get("tenant", "")
    return assign_directory_names([tenant_id], report.output_directory)[tenant_id] == directory.parent.name
