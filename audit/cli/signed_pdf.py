"""Prints what a verified PDF holds."""

import datetime

from audit.cli.terminal import print_message
from audit.formatting import capitalize_first
lazy from audit.review.pdf.verification import SignedPdf


def print_signed_pdf(signed_pdf: SignedPdf) -> None:
    # Line breaks in the PDF's text are indented, so that it cannot imitate a line of this output.
    lines = [signed_pdf.title] if signed_pdf.title else []
    lines += [f"{capitalize_first(name)}: {value}" for name, value in signed_pdf.field_values.items()]
    for signer in signed_pdf.signers:
        time = f" on {signer.signed.astimezone(datetime.UTC):%Y-%m-%d %H:%M} UTC" if signer.signed else ""
        lines.append(f"Signed by {signer.name}{time}.")
    for line in (*lines, *signed_pdf.notes):
        print_message(line.replace("\n", "\n    "))
