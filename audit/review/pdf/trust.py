"""Decides, offline, whether the certificate of a signature is trusted."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asn1crypto.x509 import Certificate
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko.sign.validation import EmbeddedPdfSignature, validate_pdf_signature
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import PdfSignatureStatus
from pyhanko_certvalidator import ValidationContext

from audit.errors import AuditError, ConfigError

SIGNING_KEY_USAGES = {"digital_signature", "non_repudiation"}


@dataclass(frozen=True)
class TrustPolicy:
    certificates: tuple[Certificate, ...]
    as_of: datetime.date | None = None  # a day on which the PDF is known to have been signed already


def load_trust_policy(paths: Sequence[Path], as_of: datetime.date | None = None) -> TrustPolicy:
    """Load every certificate in `paths`, which are PEM or DER files."""
    certificates = []
    for path in paths:
        try:
            # asn1crypto parses lazily, so reading `native` is what detects an invalid file.
            loaded = [item for item in load_certs_from_pemder_data(path.read_bytes()) if item.native]
        except ValueError, TypeError, KeyError:
            loaded = []
        if not loaded:
            raise ConfigError(f"--trust: {path} holds no X.509 certificate. Expected a PEM or DER file.")
        certificates += loaded
    return TrustPolicy(tuple(certificates), as_of)


def get_signer_name(certificate: Certificate) -> str:
    common_name = certificate.subject.native.get("common_name")
    return common_name if isinstance(common_name, str) else str(certificate.subject.human_friendly)


def check_validity(certificate: Certificate, moment: datetime.datetime, advice: str) -> None:
    """Raise AuditError, ending with `advice`, unless `moment` is in the validity period of `certificate`."""
    if not certificate.not_valid_before <= moment <= certificate.not_valid_after:
        has_expired = moment > certificate.not_valid_after
        raise AuditError(
            f"The certificate of {get_signer_name(certificate)} "
            f"{'had expired' if has_expired else 'was not yet valid'} on {moment:%Y-%m-%d}: it is valid from "
            f"{certificate.not_valid_before:%Y-%m-%d} to {certificate.not_valid_after:%Y-%m-%d}. {advice}"
        )


def check_trust(signature: EmbeddedPdfSignature, policy: TrustPolicy) -> None:
    """Raise AuditError unless `policy` trusts the signer, with a certificate that was valid at signing."""
    certificate, moment = signature.signer_cert, datetime.datetime.now(datetime.UTC)
    claimed_time = signature.self_reported_timestamp
    if claimed_time:
        check_validity(certificate, claimed_time, "That is the date of the signature.")
    if policy.as_of:
        if claimed_time and claimed_time.astimezone(datetime.UTC).date() > policy.as_of:
            raise AuditError(f"--as-of is {policy.as_of}, but a signature is dated {claimed_time:%Y-%m-%d}.")
        moment = min(moment, datetime.datetime.combine(policy.as_of, datetime.time.max, datetime.UTC))
    # The holder of an expired key can claim any time, so only a trusted timestamp proves an earlier one.
    timestamp = validate_signature(signature, policy.certificates, moment).timestamp_validity
    if timestamp and timestamp.trusted:
        moment = timestamp.timestamp
    check_validity(
        certificate,
        moment,
        "The PDF is unaltered, but no trusted timestamp shows when it was signed. If other evidence, such "
        "as its review record, shows that, use --as-of DATE.",
    )
    if not validate_signature(signature, policy.certificates, moment).trusted:
        raise AuditError(
            f"The signer {get_signer_name(certificate)} is not trusted: no --trust certificate is the "
            f"signer's own, or has a valid chain to it for signing. Its issuer is "
            f"'{certificate.issuer.human_friendly}'."
        )


def validate_signature(
    signature: EmbeddedPdfSignature,
    trusted_certificates: Sequence[Certificate] = (),
    moment: datetime.datetime | None = None,
) -> PdfSignatureStatus:
    """Check the digest and the certificate chain of `signature` at `moment`, without the network."""
    certificate = signature.signer_cert
    # Trusting a person must not make the certificates that they issue trusted.
    anchors = [item for item in trusted_certificates if item.ca or item.sha256 == certificate.sha256]
    return validate_pdf_signature(
        signature,
        ValidationContext(trust_roots=anchors, moment=moment, allow_fetching=False),
        ValidationContext(trust_roots=trusted_certificates, moment=moment, allow_fetching=False),
        # A certificate without the extension is unrestricted (RFC 5280, 4.2.1.3).
        key_usage_settings=KeyUsageConstraints(SIGNING_KEY_USAGES if certificate.key_usage_value else ()),
        skip_diff=True,
    )
