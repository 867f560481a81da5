"""`evidence.json`: the checksums of a published report directory."""

from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from audit.errors import AuditError
from audit.storage.files import hash_file
from audit.storage.staleness import STALE_MARKER_FILE

CHECKSUM_FILE = "evidence.json"
RESULTS_FILE = "results.json"
# Later runs need the result, so it is stored as a hidden file when JSON is not a requested format.
HIDDEN_RESULTS_FILE = ".results.json"


class ChecksumManifest(BaseModel):
    """The content of a report directory at the time of publication."""

    format: int = 2
    published: AwareDatetime
    first_published: AwareDatetime  # of the period, which may have been published again since
    fingerprint: str  # the cache key
    formats: list[str]
    files: dict[str, str]  # SHA-256, by file name


def read_checksums(directory: Path) -> ChecksumManifest | None:
    """Return the manifest of `directory`, or None if it is missing or invalid."""
    try:
        return ChecksumManifest.model_validate_json((directory / CHECKSUM_FILE).read_bytes())
    except FileNotFoundError, NotADirectoryError, ValidationError:
        return None


def check_report_directory(directory: Path) -> ChecksumManifest:
    """Return the manifest of `directory`. Raise AuditError if a file is modified, missing or not listed."""
    checksums = read_checksums(directory)
    if checksums is None:
        raise AuditError(
            f"{directory} has no readable {CHECKSUM_FILE}. Expected a path such as out/<tenant>/<period>."
        )
    errors = verify_checksums(directory, checksums)
    errors += [
        f"{name} is not listed in {CHECKSUM_FILE}. If it was added on purpose, move it out of the directory."
        for name in list_unrecorded_files(directory, checksums)
    ]
    if errors:
        raise AuditError("\n".join(errors))
    return checksums


def verify_checksums(directory: Path, checksums: ChecksumManifest) -> list[str]:
    """Return an error message for each way in which `directory` is not the report in `checksums`.

    An added file is not an error, unless it could be taken for the result: see `list_unrecorded_files`.
    """
    # Only names from the listing are opened, so that `checksums` cannot refer to another directory.
    paths = {path.name: path for path in directory.iterdir()}
    errors = []
    for name, expected_hash in checksums.files.items():
        if Path(name).name != name or (name in paths and paths[name].is_symlink()):
            errors.append(f"{CHECKSUM_FILE} lists {name}, which is a link or a path outside the directory.")
        elif name not in paths or not paths[name].is_file():
            errors.append(f"{name} is missing.")
        elif hash_file(paths[name]) != expected_hash:
            errors.append(f"{name} does not match its recorded checksum.")

    # Since format 2, every report stores its result. In format 1, a portfolio did so only on request.
    expected_formats = {*checksums.formats, "json"} if checksums.format > 1 else set(checksums.formats)
    missing_formats = expected_formats - {name.rpartition(".")[2] for name in checksums.files}
    errors += [f"{CHECKSUM_FILE} lists no {name} file." for name in sorted(missing_formats)]
    result_names = paths.keys() & {RESULTS_FILE, HIDDEN_RESULTS_FILE}
    if len(result_names) > 1:
        errors.append(f"Expected one of {RESULTS_FILE} and {HIDDEN_RESULTS_FILE}, found both.")
    return errors


def list_unrecorded_files(directory: Path, checksums: ChecksumManifest) -> list[str]:
    """Return the names in `directory` that `checksums` does not cover, apart from the stale marker."""
    return sorted(
        {path.name for path in directory.iterdir()} - {*checksums.files, CHECKSUM_FILE, STALE_MARKER_FILE}
    )
