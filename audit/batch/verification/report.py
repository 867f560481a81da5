"""Verifies one report directory: every field of its result, then its documents."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from audit.batch.verification.context import Verification
from audit.batch.verification.differences import describe_paths, iter_differing_paths
from audit.batch.verification.documents import verify_documents
from audit.batch.verification.elicitation import recompute_elicitation
from audit.batch.verification.portfolio import recompute_portfolio
from audit.batch.verification.tenant import recompute_alternatives, recompute_result, recompute_text_models
from audit.clock import use_today
from audit.config.loader import Config
from audit.config.report import ReportSettings
from audit.errors import AuditError
from audit.record import Record
from audit.rendering.standalone import StandaloneReport
from audit.report.writer import write_portfolio, write_reports
from audit.results.portfolio_models import Portfolio
from audit.results.result import Result
from audit.storage.checksums import ChecksumManifest
from audit.studies.alternatives.models import Alternatives
from audit.studies.elicitation.models import Elicitation
from audit.studies.gate.models import GateResult
from audit.studies.probe.models import Probe
from audit.studies.text_models.models import TextModels
from audit.version import __version__

# The causes, other than an edit, of a difference in these fields.
_FIELD_HINTS = {
    ("probe",): "The probe that this report cites must still be in the tenant's _probe directory.",
    ("organisation", "model"): "'organisation' and 'model' were taken from the config's [report] table.",
    ("change", "tenants"): (
        "The other reports that this one uses were read as they are stored now, so the result also differs "
        "if one of them was corrected, added or removed after the run."
    ),
}


@dataclass(frozen=True)
class _ReportKind[T: Record]:
    model: type[T]
    recompute: Callable[[Verification, T], T] | None  # None if the config does not name every input
    write: Callable[[T, Path, tuple[str, ...], ReportSettings], object]


def _write_standalone(
    report: StandaloneReport, directory: Path, formats: tuple[str, ...], branding: ReportSettings
) -> None:
    report.apply_branding(branding).write(directory, formats)


_TENANT = _ReportKind(Result, recompute_result, write_reports)
_PORTFOLIO = _ReportKind(Portfolio, recompute_portfolio, write_portfolio)
# By `report_name`.
_STANDALONE_KINDS: dict[str, _ReportKind[Any]] = {
    "alternatives": _ReportKind(Alternatives, recompute_alternatives, _write_standalone),
    "elicitation": _ReportKind(Elicitation, recompute_elicitation, _write_standalone),
    "gate": _ReportKind(GateResult, None, _write_standalone),
    "probe": _ReportKind(Probe, None, _write_standalone),
    "text_models": _ReportKind(TextModels, recompute_text_models, _write_standalone),
}


def verify_report(directory: Path, checksums: ChecksumManifest, config: Config) -> Verification:
    """Recompute the report in `directory`, whose files match `checksums`, from the inputs in `config`."""
    verification = Verification(directory.resolve(), checksums, config)
    try:
        document = _read_result(verification.results_file)
        kind: _ReportKind[Any] = _PORTFOLIO if document.get("kind") == "portfolio" else _TENANT
        _verify_result(verification, _STANDALONE_KINDS.get(verification.results_file.stem, kind), document)
    except AuditError as error:
        verification.errors.append(str(error))
    return verification


def _verify_result[T: Record](
    verification: Verification, kind: _ReportKind[T], document: dict[str, Any]
) -> None:
    try:
        stored = kind.model.model_validate(document)
    except ValidationError as error:
        paths = [detail["loc"] for detail in error.errors()]
        raise AuditError(f"The result has missing or invalid fields: {describe_paths(paths)}.") from None
    provenance: Any = getattr(stored, "provenance", stored)  # a portfolio has these fields itself
    with use_today(provenance.created):
        recomputed = kind.recompute(verification, stored) if kind.recompute else stored
    # The raw document is compared, because validation drops unknown fields and fills in missing ones.
    if paths := list(iter_differing_paths(recomputed.model_dump(mode="json"), document)):
        verification.errors.append(f"Recomputing gives different values in: {describe_paths(paths)}.")
        fields = {path[0] for path in paths}
        verification.errors += [hint for names, hint in _FIELD_HINTS.items() if fields.intersection(names)]
        verification.notes.append("Not checked, because the result differs: the documents.")
        return
    verification.notes.insert(
        0,
        "Recomputing gives the same figures, and the same value in every other field."
        if kind.recompute
        else "Not checked, because they depend on scores that the config does not name: the figures.",
    )

    # Rendering `stored` keeps the last digits of floats out of the comparison.
    branding = verification.config.report
    verify_documents(verification, lambda path, formats: kind.write(stored, path, formats, branding))


def _read_result(path: Path) -> dict[str, Any]:
    """Return the parsed content of a result that this version wrote."""
    try:
        document: dict[str, Any] = json.loads(path.read_bytes(), object_pairs_hook=_reject_duplicate_keys)
        version = document.get("provenance", document)["version"]
    except ValueError, LookupError, AttributeError, TypeError:
        raise AuditError(f"{path.name} is not a valid result: it is corrupt, or repeats a key.") from None
    if version != __version__:
        raise AuditError(
            f"Not recomputed: the result records bias-audit version {version}, and this is version "
            f"{__version__}. Figures and documents vary between versions, so run --recompute with {version}."
        )
    return document


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on which value of a repeated key counts."""
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")
    return values
