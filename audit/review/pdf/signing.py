"""Fills in a report's form and adds a PAdES signature, as an incremental update."""

import datetime
import io
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from asn1crypto.x509 import Certificate
from pyhanko.pdf_utils.generic import pdf_string
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign.fields import SigFieldSpec, SigSeedSubFilter
from pyhanko.sign.general import SigningError
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.stamp import NoOpStampStyle

from audit.errors import AuditError
from audit.review.pdf.appearance import draw_field
from audit.review.pdf.document import list_fields, measure_widget
from audit.review.pdf.trust import check_validity, get_signer_name


def load_signer(pkcs12_path: Path, password: str) -> SimpleSigner:
    """Load a private key and its certificate, which must be valid today."""
    try:
        signer: SimpleSigner = SimpleSigner.load_pkcs12_data(
            pkcs12_path.read_bytes(), other_certs=(), passphrase=password.encode() or None
        )
    except ValueError, AttributeError:  # the latter if the key or the certificate is missing
        raise AuditError(
            f"--pkcs12: cannot load {pkcs12_path}. The password is wrong, or it is not a PKCS#12 file with "
            "a private key and its certificate."
        ) from None
    check_validity(get_certificate(signer), datetime.datetime.now(datetime.UTC), "Use a current certificate.")
    return signer


def get_certificate(signer: SimpleSigner) -> Certificate:
    assert signer.signing_cert is not None
    return signer.signing_cert


def sign_pdf(content: bytes, signer: SimpleSigner, field_values: Mapping[str, str]) -> bytes:
    """Return `content` with `field_values` in its form, signed in the first empty signature field.

    If there is none, as in a report of release 0.1.0, the signature is invisible.
    """
    writer = IncrementalPdfFileWriter(io.BytesIO(content))
    fields, signer_name = list_fields(writer), get_signer_name(get_certificate(signer))
    for name, value in field_values.items():
        if name in fields:
            fields[name]["/V"] = pdf_string(value)
            draw_field(writer, fields[name], value)

    empty_names = (name for name, field in fields.items() if field.get("/FT") == "/Sig" and "/V" not in field)
    unused_name = next(name for number in count(1) if (name := f"signature_{number}") not in fields)
    field_name = next(empty_names, unused_name)
    if field_name in fields and all(measure_widget(fields[field_name])):
        draw_field(writer, fields[field_name], signer_name, datetime.datetime.now(datetime.UTC).date())

    pdf_signer = PdfSigner(
        PdfSignatureMetadata(field_name, name=signer_name, subfilter=SigSeedSubFilter.PADES),
        signer,
        stamp_style=NoOpStampStyle(),
        new_field_spec=SigFieldSpec(field_name, readable_field_name="Signature"),
    )
    try:
        signed: io.BytesIO = pdf_signer.sign_pdf(writer)
    except SigningError as error:  # as when an earlier signature certified the PDF against any change
        raise AuditError(f"Cannot sign the PDF: {error}") from None
    return signed.getvalue()
