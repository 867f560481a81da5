"""The files of a report that each audience gets."""

import tempfile
from enum import StrEnum
from pathlib import Path

from audit.errors import AuditError
from audit.rendering.formats import write_file
from audit.review.published import PublishedReport
from audit.review.records import load_report_records, load_review_state, read_signed_copy
from audit.storage.checksums import CHECKSUM_FILE
from audit.storage.staleness import STALE_MARKER_FILE, is_marked_stale

# Each edition lists its files, so that a new kind of file reaches no audience by default.
PUBLIC_FILES = ("ll144.pdf", "ll144.html")
CUSTOMER_FILES = ("report.pdf", "report.html", "tables.xlsx", *PUBLIC_FILES)
SIGNED_REPORT_FILE = "report-signed.pdf"


class Edition(StrEnum):
    CUSTOMER = "customer"
    PUBLIC = "public"
    AUDITOR = "auditor"


def export_edition(report: PublishedReport, edition: Edition, destination: Path) -> list[str]:
    """Write `edition` atomically as the directory `destination`, and return its relative paths."""
    files = _COLLECTORS[edition](report)
    if is_marked_stale(report.directory):
        files[STALE_MARKER_FILE] = (report.directory / STALE_MARKER_FILE).read_bytes()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=destination.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "edition")
        for name, content in files.items():
            write_file(staging_directory / name, content)
        if destination.exists():
            destination.rmdir()
        staging_directory.rename(destination)
    return sorted(files)


def _collect_public_files(report: PublishedReport) -> dict[str, bytes]:
    if files := _read_files(report, PUBLIC_FILES):
        return files
    raise AuditError(
        f"{report.directory} has nothing to publish. The public edition is the NYC Local Law 144 summary, "
        "which needs a tenant's 'll144' settings and the format pdf or html."
    )


def _collect_customer_files(report: PublishedReport) -> dict[str, bytes]:
    if report.is_portfolio:
        raise AuditError("The portfolio has no customer edition, because it covers other tenants.")
    if files := _read_files(report, CUSTOMER_FILES):
        return files | _read_signed_report(report)
    raise AuditError(f"{report.directory} has no documents. Run that period again without --format.")


def _collect_auditor_files(report: PublishedReport) -> dict[str, bytes]:
    # `verify` accepts only a directory with no added file.
    files = {f"report/{name}": report.read_file(name) for name in report.checksums.files}
    files[f"report/{CHECKSUM_FILE}"] = report.checksums.model_dump_json(indent=2).encode()
    for path, record in load_report_records(report).items():
        files[f"reviews/{path.name}"] = path.read_bytes()
        if record.signed_copy:
            files[f"reviews/{record.signed_copy.file_name}"] = read_signed_copy(report, record.signed_copy)
    return files | _read_signed_report(report)


def _read_files(report: PublishedReport, names: tuple[str, ...]) -> dict[str, bytes]:
    return {name: report.read_file(name) for name in names if name in report.checksums.files}


def _read_signed_report(report: PublishedReport) -> dict[str, bytes]:
    signed_copy = load_review_state(report).signed_copy
    return {SIGNED_REPORT_FILE: read_signed_copy(report, signed_copy)} if signed_copy else {}


_COLLECTORS = {
    Edition.CUSTOMER: _collect_customer_files,
    Edition.PUBLIC: _collect_public_files,
    Edition.AUDITOR: _collect_auditor_files,
}
