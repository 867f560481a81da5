"""Finds the published probe that a tenant's report cites."""

from pathlib import Path

from audit.errors import AuditError
from audit.storage.checksums import CHECKSUM_FILE, read_checksums, verify_checksums
from audit.storage.layout import SUPERSEDED_DIRECTORY, get_standalone_directory
from audit.storage.publication import lock_report_directory
lazy from audit.studies.probe.models import Probe, ProbeCitation

PROBE_NAME = "probe"
PROBE_FILE = f"{PROBE_NAME}.json"


def load_probe_citation(report_directory: Path) -> ProbeCitation | None:
    """Return the citation of the probe with the tenant and period of `report_directory`, if there is one."""
    directory = get_standalone_directory(report_directory, PROBE_NAME)
    if not directory.parent.exists():
        return None
    with lock_report_directory(directory):
        return _read_citation(directory) if directory.exists() else None


def find_cited_probe(report_directory: Path, sha256: str) -> ProbeCitation | None:
    """Return the citation of the probe with this hash, even if a later probe has superseded it."""
    directory = get_standalone_directory(report_directory, PROBE_NAME)
    for path in (directory, *(directory.parent / SUPERSEDED_DIRECTORY / directory.name).glob("*")):
        if (checksums := read_checksums(path)) and checksums.files.get(PROBE_FILE) == sha256:
            return _read_citation(path)
    return None


def _read_citation(directory: Path) -> ProbeCitation:
    checksums = read_checksums(directory)
    if not checksums or PROBE_FILE not in checksums.files or verify_checksums(directory, checksums):
        raise AuditError(
            f"{directory} does not match its {CHECKSUM_FILE}. Restore it, or run the probe again."
        )
    try:
        probe = Probe.model_validate_json((directory / PROBE_FILE).read_bytes())
    except ValueError:
        raise AuditError(
            f"{directory / PROBE_FILE} is invalid, or from a later version of bias-audit."
        ) from None
    return ProbeCitation(
        verdict=probe.verdict,
        headline=probe.headline,
        scorer=probe.scorer,
        synthetic=probe.synthetic,
        created=probe.provenance.created,
        sha256=checksums.files[PROBE_FILE],
    )
