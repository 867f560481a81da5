"""The `verify` command."""

import datetime
from pathlib import Path

import click

from audit.cli.options import FILE_PATH, as_of_option, trust_option
from audit.cli.signed_pdf import print_signed_pdf
from audit.cli.terminal import print_message
from audit.config.loader import load_config
from audit.errors import AuditError
from audit.formatting import format_count
from audit.storage.checksums import check_report_directory
from audit.storage.staleness import STALE_MARKER_FILE, is_marked_stale
lazy from audit.batch.verification.report import verify_report
lazy from audit.review.pdf.trust import load_trust_policy
lazy from audit.review.pdf.verification import verify_signed_pdf


@click.command()
@click.argument("path", metavar="FOLDER|SIGNED.pdf", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--recompute",
    "config_path",
    metavar="CONFIG",
    type=FILE_PATH,
    help="Also audit the inputs that CONFIG names again, and compare every field and document.",
)
@trust_option
@as_of_option
def verify(
    path: Path, config_path: Path | None, trust_paths: tuple[Path, ...], as_of: datetime.date | None
) -> None:
    """Verify a report's checksums, or a PDF's signatures.

    FOLDER is the report's directory, OUT/<tenant>/<period>. No network is used. The exit status is 1 if a
    check fails.
    """
    if path.is_dir():
        if trust_paths or as_of:
            raise click.UsageError("--trust and --as-of apply to a signed PDF, not to a directory.")
        _verify_directory(path, config_path)
    else:
        if config_path:
            raise click.UsageError("--recompute applies to a period's directory, not to a file.")
        if path.suffix.lower() != ".pdf" and not path.read_bytes().startswith(b"%PDF"):
            raise AuditError(f"{path} is not a PDF. To verify a report's files, pass their directory.")
        print_signed_pdf(verify_signed_pdf(path.read_bytes(), load_trust_policy(trust_paths, as_of)))
        print_message("The PDF is unaltered, and every signer is trusted.")


def _verify_directory(directory: Path, config_path: Path | None) -> None:
    checksums = check_report_directory(directory)
    files = format_count(len(checksums.files), "file")
    print_message(f"Verified {files} as published on {checksums.published:%Y-%m-%d %H:%M} UTC.")
    if is_marked_stale(directory):
        print_message(f"The report is marked out of date: a later run added {STALE_MARKER_FILE}.")
    if config_path:
        verification = verify_report(directory, checksums, load_config(config_path))
        for note in verification.notes:
            print_message(note)
        if verification.errors:
            raise AuditError("\n".join(verification.errors))
