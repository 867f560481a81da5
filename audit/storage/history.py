"""The results stored by earlier runs."""

import datetime
import hashlib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from audit.config.periods import parse_period_end
from audit.constants import RESULT_FORMAT
from audit.errors import AuditError
from audit.record import Record
from audit.storage.checksums import CHECKSUM_FILE, HIDDEN_RESULTS_FILE, RESULTS_FILE, read_checksums
lazy from audit.results.result import Result

MAX_EARLIER_PERIOD_COUNT = 11
# Enough for the fields up to the headline.
LEADING_BYTE_COUNT = 2**16


def find_results_file(path: Path) -> Path:
    """Return the results file of `path`, which is either that file or a report directory."""
    if not path.is_dir():
        return path
    is_hidden = (path / HIDDEN_RESULTS_FILE).exists() and not (path / RESULTS_FILE).exists()
    return path / (HIDDEN_RESULTS_FILE if is_hidden else RESULTS_FILE)


def store_hidden_result(result: Record, directory: Path, formats: Collection[str]) -> None:
    """Write `result` to `directory` as a hidden file, unless `formats` publishes it."""
    if "json" not in formats:
        (directory / HIDDEN_RESULTS_FILE).write_bytes(result.dump_json_bytes())


def load_result(path: Path) -> Result:
    """Load one tenant's result from `path`, a results file or a report directory."""
    results_file = find_results_file(path)
    try:
        document = json.loads(_read_checked_bytes(results_file))
        if isinstance(document, dict):
            if isinstance(document.get("format"), int) and document["format"] > RESULT_FORMAT:
                raise AuditError(
                    f"{results_file} was written by a later version of bias-audit: expected format "
                    f"{RESULT_FORMAT} or lower, found {document['format']}. Upgrade to read it."
                )
            if document.get("kind") == "portfolio":
                raise AuditError(f"{results_file} is a portfolio. Expected one tenant's results.")
        return Result.model_validate(document)
    except OSError as error:
        raise AuditError(
            f"Cannot read {results_file}: {error.strerror}. Expected a path such as out/<tenant>/<period>."
        ) from None
    except ValueError:
        raise AuditError(f"{results_file} is not one tenant's results.json, or it is corrupt.") from None


def read_leading_fields(results_file: Path) -> dict[str, Any]:
    """Parse only the start of `results_file`. A portfolio's has about 100 kB for each tenant."""
    with results_file.open("rb") as file:
        return _parse_partial_object(file.read(LEADING_BYTE_COUNT), results_file)


def read_summary_fields(results_file: Path) -> dict[str, Any]:
    """Parse a tenant's `results_file` up to its provenance, which precedes the large tables by job."""
    return _parse_partial_object(results_file.read_bytes().partition(b',"provenance":{"')[0], results_file)


def _parse_partial_object(content: bytes, results_file: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(fields := from_json(content, allow_partial=True), dict):
            return fields
    raise AuditError(f"{results_file} is corrupt.")


def _read_checked_bytes(results_file: Path) -> bytes:
    """Read `results_file`. If it is the result of a published report, it must have its recorded checksum."""
    content, directory = results_file.read_bytes(), results_file.parent
    if results_file.name in (RESULTS_FILE, HIDDEN_RESULTS_FILE) and (directory / CHECKSUM_FILE).exists():
        checksums = read_checksums(directory)
        if not checksums or checksums.files.get(results_file.name) != hashlib.sha256(content).hexdigest():
            raise AuditError(
                f"{results_file} does not match its checksum in {CHECKSUM_FILE}. "
                "Restore the published files, or run that period again."
            )
    return content


def list_periods(tenant_directory: Path, *pending_directories: Path) -> list[Path]:
    """Return the report directories in `tenant_directory`, with `pending_directories`, oldest first."""
    directories = [
        path
        for path in tenant_directory.iterdir()
        if path.name[0] not in "._"
        and path.is_dir()
        and (find_results_file(path).is_file() or (path / CHECKSUM_FILE).is_file())
    ]
    return sorted({*directories, *pending_directories}, key=_get_period_sort_key)


def list_earlier_periods(directory: Path) -> list[Path]:
    """Return the latest report directories that precede their sibling `directory`, oldest first."""
    ordered = list_periods(directory.parent, directory)
    return ordered[: ordered.index(directory)][-MAX_EARLIER_PERIOD_COUNT:]


def _get_period_sort_key(directory: Path) -> tuple[datetime.date, datetime.datetime, list[str]]:
    """Sort by the date in the period's name, then by first publication, then naturally by name."""
    checksums = read_checksums(directory)
    published = checksums.first_published if checksums else datetime.datetime.now(datetime.UTC)
    natural_key = [part.zfill(20) for part in re.split(r"(\d+)", directory.name)]
    return parse_period_end(directory.name) or published.astimezone().date(), published, natural_key
