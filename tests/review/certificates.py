"""Test keys and certificates, and the edits that another program could make to a PDF."""

import datetime
import io
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers

PASSWORD = "sésame"
NOW = datetime.datetime.now(datetime.UTC)


@dataclass
class Identity:
    key: object
    certificate: x509.Certificate
    chain: tuple = ()

    def dump_pkcs12(self, password=PASSWORD):
        encryption = (
            serialization.BestAvailableEncryption(password.encode())
            if password
            else serialization.NoEncryption()
        )
        return pkcs12.serialize_key_and_certificates(None, self.key, self.certificate, self.chain, encryption)

    def dump_certificate(self, encoding="PEM"):
        return self.certificate.public_bytes(getattr(serialization.Encoding, encoding))

    def load_signer(self):
        return signers.SimpleSigner.load_pkcs12_data(self.dump_pkcs12(password=""), other_certs=())


def make_identity(name, issuer=None, *, is_ca=False, valid_days=(-100, 100), extension=None, key=None):
    """Return a self-signed identity, or one that `issuer` certifies. `valid_days` count from today."""
    key = key or ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    first, last = (NOW + datetime.timedelta(days=days) for days in valid_days)
    issuer_name = issuer.certificate.subject if issuer else subject
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), first, last
    ).add_extension(x509.BasicConstraints(is_ca, None), critical=True)
    if extension:
        builder = builder.add_extension(extension, critical=True)
    certificate = builder.sign(issuer.key if issuer else key, hashes.SHA256())
    return Identity(key, certificate, (issuer.certificate, *issuer.chain) if issuer else ())


def update_pdf(content, edit):
    """Return `content` with an incremental update, in which `edit(writer)` makes the changes."""
    writer, output = IncrementalPdfFileWriter(io.BytesIO(content)), io.BytesIO()
    edit(writer)
    writer.write(output)
    return output.getvalue()


def get_field(writer, name):
    fields = (reference.get_object() for reference in writer.root["/AcroForm"]["/Fields"])
    return next(field for field in fields if field["/T"] == name)


def fill_form(content, **values):
    def set_values(writer):
        for name, value in values.items():
            get_field(writer, name)["/V"] = generic.pdf_string(value)
            writer.update_container(get_field(writer, name))

    return update_pdf(content, set_values)


def sign_elsewhere(content, identity, field_name="reviewer_signature", is_certifying=False, **options):
    """Sign with pyHanko's defaults, and none of the product's code."""
    metadata = signers.PdfSignatureMetadata(field_name, certify=is_certifying)
    writer = IncrementalPdfFileWriter(io.BytesIO(content))
    return signers.sign_pdf(writer, metadata, identity.load_signer(), **options).getvalue()
