"""The append-only review records of a period. Each has a file of its own, so writers need no lock."""

import datetime
import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, ValidationError

from audit.errors import AuditError
from audit.record import Record
from audit.review.published import PublishedReport
from audit.review.response import Response
from audit.storage.files import write_atomically


class Signer(Record):
    name: str
    """The certificate's common name."""
    certificate_sha256: str
    signed: AwareDatetime | None
    """The time that the signer's computer reported."""


class SignedCopy(Record):
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    signers: tuple[Signer, ...]
    is_trust_checked: bool

    @property
    def file_name(self) -> str:
        return f"{self.sha256}.pdf"


class ReviewRecord(Record):
    format: Literal[1] = 1
    recorded: AwareDatetime
    report_sha256: str
    files: dict[str, str]
    """The SHA-256 of each file of the report, by name."""
    reviewer: str
    review: Response
    signed_copy: SignedCopy | None = None

    def is_bound_to(self, report: PublishedReport) -> bool:
        """Whether `report` has the reviewed files. A run that only adds a format keeps the review."""
        return self.files.items() <= report.checksums.files.items()


@dataclass(frozen=True)
class ReviewState:
    """The records of one report that are in force."""

    decided: ReviewRecord | None  # the latest decision
    signed: ReviewRecord | None  # of the copies that agree with it, the one with the most signatures

    @property
    def signed_copy(self) -> SignedCopy | None:
        return self.signed.signed_copy if self.signed else None


def append_record(
    report: PublishedReport, reviewer: str, review: Response, signed_copy: SignedCopy | None = None
) -> Path:
    """Store a new record of `report`, and return its path."""
    record = ReviewRecord(
        recorded=datetime.datetime.now(datetime.UTC),
        report_sha256=report.sha256,
        files=report.checksums.files,
        reviewer=reviewer,
        review=review,
        signed_copy=signed_copy,
    )
    path = report.review_directory / f"{record.recorded:%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(4)}.json"
    write_atomically(path, record.model_dump_json(indent=2) + "\n")
    return path


def load_records(review_directory: Path) -> dict[Path, ReviewRecord]:
    """Return the records in `review_directory` by path, oldest first."""
    records = {}
    for path in sorted(review_directory.glob("[0-9]*.json")):
        try:
            records[path] = ReviewRecord.model_validate_json(path.read_bytes())
        except ValidationError:
            # Without this record, an earlier decision that it replaced could seem to be in force.
            raise AuditError(f"{path} is not a valid review record. Restore it from a backup.") from None
    return records


def load_report_records(report: PublishedReport) -> dict[Path, ReviewRecord]:
    """Return the records of `report`, without those of the period's superseded reports."""
    records = load_records(report.review_directory)
    return {path: record for path, record in records.items() if record.is_bound_to(report)}


def load_review_state(report: PublishedReport) -> ReviewState:
    decided, signed_records = None, list[ReviewRecord]()
    for record in load_report_records(report).values():
        values = record.review.to_field_values().items()
        if values:
            # A signature does not extend to a later, different response.
            signed_records = [
                signed for signed in signed_records if signed.review.to_field_values().items() <= values
            ]
        # A signed copy that repeats a decision leaves it attributed to the reviewer who recorded it.
        if record.review.decision and not (
            record.signed_copy and decided and decided.review == record.review
        ):
            decided = record
        if record.signed_copy:
            signed_records.append(record)
    return ReviewState(decided, max(reversed(signed_records), key=_count_signers, default=None))


def _count_signers(record: ReviewRecord) -> int:
    return len(record.signed_copy.signers) if record.signed_copy else 0


def read_signed_copy(report: PublishedReport, signed_copy: SignedCopy) -> bytes:
    """Return the stored PDF of `signed_copy`, which must have its recorded checksum."""
    path = report.review_directory / signed_copy.file_name
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != signed_copy.sha256:
        raise AuditError(f"{path} does not match its recorded checksum. Import the signed PDF again.")
    return content
