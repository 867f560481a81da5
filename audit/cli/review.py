"""The `review` commands."""

import datetime
import os
from pathlib import Path

import click

from audit.cli.options import EXISTING_FILE_PATH, as_of_option, parse_date, trust_option, verbose_option
from audit.cli.signed_pdf import print_signed_pdf
from audit.cli.terminal import print_message
from audit.errors import ConfigError
from audit.review.export import Edition, export_edition
from audit.review.published import open_report
from audit.review.records import append_record
from audit.review.response import Decision, Response, normalize_text
from audit.storage.checksums import CHECKSUM_FILE
lazy from audit.review.pdf.signing import load_signer
lazy from audit.review.pdf.trust import load_trust_policy
lazy from audit.review.queue.store import update_tenant
lazy from audit.review.signed_copies import record_signed_copy, sign_report, verify_signed_copy

PASSWORD_VARIABLE = "BIAS_AUDIT_PKCS12_PASSWORD"

directory_argument = click.argument(
    "directory", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def _parse_text(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    if not text.strip():
        raise click.BadParameter("must not be blank.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise click.BadParameter("is not valid UTF-8.") from None
    return normalize_text(text)


@click.command("record")
@directory_argument
@click.option("--reviewer", metavar="NAME", required=True, callback=_parse_text, help="The reviewer's name.")
@click.option(
    "--decision",
    type=click.Choice(Decision, case_sensitive=False),
    required=True,
    help="Accept the result, plan a corrective action, or refer the decision to someone else.",
)
@click.option("--response", required=True, callback=_parse_text, help="The response to the findings.")
@click.option("--owner", metavar="NAME", callback=_parse_text, help="The owner of the corrective action.")
@click.option("--due", metavar="DATE", callback=parse_date, help="The action's due date, as YYYY-MM-DD.")
def record_review(
    directory: Path,
    reviewer: str,
    decision: Decision,
    response: str,
    owner: str | None,
    due: datetime.date | None,
) -> None:
    """Record a decision on a report.

    DIRECTORY is OUT/<tenant>/<period>. Earlier decisions are kept, and the latest one is in force.
    """
    report = open_report(directory)
    path = append_record(report, reviewer, Response(response, decision, owner, due))
    update_tenant(report.directory.parent)
    print_message(f"Recorded '{decision}' for the report with SHA-256 {report.sha256}.\n  {path}")


@click.command("sign")
@directory_argument
@click.option(
    "--pkcs12",
    "pkcs12_path",
    type=EXISTING_FILE_PATH,
    required=True,
    help=f"The signer's key and certificate. The password is read from {PASSWORD_VARIABLE} or a prompt.",
)
@click.option(
    "--output",
    "output_path",
    metavar="SIGNED.pdf",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="A new file for the signed copy.",
)
@click.option(
    "--input",
    "input_path",
    type=EXISTING_FILE_PATH,
    help="Sign this filled-in or signed copy. [default: the recorded copy that others have signed, if any]",
)
def sign_review(directory: Path, pkcs12_path: Path, output_path: Path, input_path: Path | None) -> None:
    """Sign a report with a digital certificate.

    Add a PAdES signature to a copy of the PDF in DIRECTORY, and record that copy. The first signature also
    fills in the PDF's form with the recorded decision.
    """
    _check_destination(output_path, is_available=not os.path.lexists(output_path))
    report = open_report(directory)
    password = os.environ.get(PASSWORD_VARIABLE)
    if password is None:
        prompt = f"Password of {pkcs12_path}"
        password = click.prompt(prompt, default="", show_default=False, hide_input=True, err=True)
    signer = load_signer(pkcs12_path, password)
    content = sign_report(report, signer, input_path.read_bytes() if input_path else None)
    signed_pdf = verify_signed_copy(report, content, policy=None)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with output_path.open("xb") as file:
        file.write(content)
    record_signed_copy(report, content, signed_pdf, is_trust_checked=False)
    update_tenant(report.directory.parent)
    print_signed_pdf(signed_pdf)
    print_message(f"Wrote {output_path}, and recorded it.")


@click.command("import")
@click.argument(
    "paths", metavar="DIRECTORY SIGNED.pdf", nargs=2, type=click.Path(exists=True, path_type=Path)
)
@trust_option
@as_of_option
def import_review(
    paths: tuple[Path, Path], trust_paths: tuple[Path, ...], as_of: datetime.date | None
) -> None:
    """Record a report that was signed in a PDF reader.

    SIGNED.pdf must be the PDF in DIRECTORY, with only form values and signatures added.
    """
    pdf_path, directory = sorted(paths, key=Path.is_dir)
    if pdf_path.is_dir() or not directory.is_dir():
        raise click.UsageError("Expected a period's DIRECTORY and a SIGNED.pdf file.")
    policy = load_trust_policy(trust_paths, as_of) if trust_paths else None
    report, content = open_report(directory), pdf_path.read_bytes()
    signed_pdf = verify_signed_copy(report, content, policy)
    is_new = record_signed_copy(report, content, signed_pdf, is_trust_checked=policy is not None)
    update_tenant(report.directory.parent)
    print_signed_pdf(signed_pdf)
    if policy is None:
        print_message("The signers' identities were not checked. To check them, add --trust CERTIFICATE.")
    print_message("Recorded the signed copy." if is_new else "This signed copy was already recorded.")


@click.command("export")
@directory_argument
@click.option(
    "--edition",
    type=click.Choice(Edition, case_sensitive=False),
    required=True,
    help="customer: the documents. public: the NYC summary. auditor: every file, with the review records.",
)
@click.option(
    "--output",
    "--out",
    "destination",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty directory. [default: <tenant>-<period>-<edition>]",
)
def export_review(directory: Path, edition: Edition, destination: Path | None) -> None:
    """Copy a report's files for one audience.

    DIRECTORY is OUT/<tenant>/<period>.
    """
    report = open_report(directory)
    destination = destination or Path(f"{report.directory.parent.name}-{report.directory.name}-{edition}")
    _check_destination(destination, is_available=not destination.exists() or not any(destination.iterdir()))
    names = export_edition(report, edition, destination.resolve())
    update_tenant(report.directory.parent)
    print_message("\n  ".join([f"Wrote the {edition} edition to {destination}:", *names]))


def _check_destination(path: Path, is_available: bool) -> None:
    if not is_available:
        raise ConfigError(f"--output: {path} already exists, and is never overwritten. Choose another path.")
    if any((parent / CHECKSUM_FILE).exists() for parent in path.resolve().parents):
        raise ConfigError(f"--output: {path} is inside a report's directory, which would then fail `verify`.")


@click.group(
    commands=[
        verbose_option(command) for command in (record_review, sign_review, import_review, export_review)
    ]
)
def review() -> None:
    """Record a decision on a report, sign it, and export it.

    The review queue is OUT/index.html.
    """
