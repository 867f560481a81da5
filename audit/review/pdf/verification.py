"""Checks a signed PDF, without any other file and without the network."""

from dataclasses import dataclass

from audit.errors import AuditError
from audit.formatting import format_list
from audit.review.pdf.document import open_pdf, read_field_values
from audit.review.pdf.revisions import check_updates, list_later_filled_fields
from audit.review.pdf.trust import TrustPolicy, check_trust, get_signer_name, validate_signature
from audit.review.records import Signer


@dataclass(frozen=True)
class SignedPdf:
    title: str | None
    signers: tuple[Signer, ...]  # in the order of signing
    field_values: dict[str, str]
    notes: tuple[str, ...]


def verify_signed_pdf(content: bytes, policy: TrustPolicy | None) -> SignedPdf:
    """Raise AuditError if `content` is unsigned or altered, or if `policy` does not trust a signer."""
    with open_pdf(content) as reader:
        signatures = reader.embedded_regular_signatures
        if not signatures:
            raise AuditError("The PDF is not signed: it has no digital signature.")
        signers, notes = [], []
        for signature in signatures:
            certificate = signature.signer_cert
            name, status = get_signer_name(certificate), validate_signature(signature)
            if not (status.intact and status.valid):
                raise AuditError(f"The PDF was altered after {name} signed it: the signature does not match.")
            if field_names := list_later_filled_fields(signature, name, is_last=signature is signatures[-1]):
                notes.append(f"{name} signed before the form's {format_list(field_names)} had a value.")
            signed = signature.self_reported_timestamp
            signers.append(Signer(name=name, certificate_sha256=certificate.sha256.hex(), signed=signed))
        check_updates(content)
        if policy:
            for signature in signatures:
                check_trust(signature, policy)
        title = reader.document_meta_view.title
        return SignedPdf(
            str(title) if title else None, tuple(signers), read_field_values(reader), tuple(notes)
        )
