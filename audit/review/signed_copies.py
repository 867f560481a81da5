"""Signs a published report, and records the copies that were signed here or elsewhere."""

import hashlib

from pyhanko.sign.signers import SimpleSigner

from audit.errors import AuditError
from audit.formatting import format_list
from audit.review.pdf.document import open_pdf, read_field_values
from audit.review.pdf.revisions import check_original
from audit.review.pdf.trust import TrustPolicy
from audit.review.pdf.verification import SignedPdf, verify_signed_pdf
from audit.review.published import REPORT_PDF, PublishedReport
from audit.review.records import (
    SignedCopy,
    append_record,
    load_report_records,
    load_review_state,
    read_signed_copy,
)
from audit.review.response import Response
from audit.storage.files import write_atomically
lazy from audit.review.pdf.signing import get_certificate, sign_pdf


def sign_report(report: PublishedReport, signer: SimpleSigner, input_content: bytes | None) -> bytes:
    """Return the PDF of `report` with the signature of `signer`.

    It continues from `input_content`, or else from the recorded copy that other people have signed.
    A copy with no signature and a blank form gets the recorded response. Check the result with
    `verify_signed_copy`, which detects any page that `input_content` changed.
    """
    original, state = report.read_file(REPORT_PDF), load_review_state(report)
    certificate_sha256 = get_certificate(signer).sha256.hex()
    content = input_content
    if content is None:
        copy = state.signed_copy
        is_continued = copy and all(other.certificate_sha256 != certificate_sha256 for other in copy.signers)
        content = read_signed_copy(report, copy) if copy and is_continued else original
    check_original(content, original)
    with open_pdf(content) as reader:
        is_signed, is_filled = bool(reader.embedded_regular_signatures), bool(read_field_values(reader))
    # The new signature would otherwise cover a change that the earlier signers did not see.
    for other in verify_signed_pdf(content, policy=None).signers if is_signed else ():
        if other.certificate_sha256 == certificate_sha256:
            raise AuditError(f"--input: {other.name} has already signed this copy.")
    response = state.decided.review if state.decided and not (is_signed or is_filled) else Response()
    return sign_pdf(content, signer, response.to_field_values())


def verify_signed_copy(report: PublishedReport, content: bytes, policy: TrustPolicy | None) -> SignedPdf:
    """Raise AuditError unless `content` is the PDF of `report`, with only a response and signatures added."""
    check_original(content, report.read_file(REPORT_PDF))
    return verify_signed_pdf(content, policy)


def record_signed_copy(
    report: PublishedReport, content: bytes, signed_pdf: SignedPdf, is_trust_checked: bool
) -> bool:
    """Store the verified `content` and append its record. Return False if it already has a record."""
    sha256 = hashlib.sha256(content).hexdigest()
    copy = SignedCopy(sha256=sha256, signers=signed_pdf.signers, is_trust_checked=is_trust_checked)
    write_atomically(report.review_directory / copy.file_name, content)
    # A second record would put the copy's response back in force, over any later decision.
    records = load_report_records(report).values()
    if any(record.signed_copy and record.signed_copy.sha256 == sha256 for record in records):
        return False
    reviewer = format_list([signer.name for signer in signed_pdf.signers])
    append_record(report, reviewer, Response.from_field_values(signed_pdf.field_values), copy)
    return True
