"""The names in the output directory. Reserved names start with '_' or '.', and encoded names never do."""

import hashlib
import ntpath
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

PORTFOLIO_DIRECTORY = "_portfolio"
RUNS_DIRECTORY = "_runs"
REVIEWS_DIRECTORY = "_reviews"
SUPERSEDED_DIRECTORY = "_superseded"
STAGING_DIRECTORY = ".draft"
LOCK_FILE = ".lock"
MANIFEST_FILE = "manifest.json"
QUEUE_FILE = "index.html"
QUEUE_CACHE_FILE = ".queue.json"
QUEUE_LOCK_FILE = ".queue.lock"
PSEUDONYM_KEY_SUFFIX = ".key.json"
MAX_NAME_BYTES = 120

_UNSAFE_CHARACTER = re.compile(r"^[._]|[. ]$|(?<=^manifest)\.|[^\w .,&()+'@=-]")


def encode_directory_name(name: str) -> str:
    """Percent-encode `name` as one path component. An empty or overlong name gets a hash suffix."""
    encoded = _UNSAFE_CHARACTER.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)
    if 0 < len(encoded.encode()) <= MAX_NAME_BYTES:
        return encoded
    return _append_hash(encoded[:25], name)


def assign_directory_names(tenant_ids: Sequence[str], output_directory: Path) -> dict[str, str]:
    """Return the name of each tenant's directory in `output_directory`, by id.

    A tenant keeps its existing directory. A new one gets a hash suffix if Windows reserves its name,
    or if a file system that ignores case and Unicode normalization would confuse it with another.
    """
    entries = {path.name for path in output_directory.glob("*")}
    used_keys = set(map(_get_collision_key, [*entries, MANIFEST_FILE, QUEUE_FILE]))
    names = {}
    for tenant_id in sorted(tenant_ids):
        name = encode_directory_name(tenant_id)
        # Windows reserves a device name with any extension, so the dots are encoded.
        suffixed_name = _append_hash(name[:25].replace(".", "%2E"), tenant_id)
        if _is_existing_directory(suffixed_name, entries, output_directory):
            name = suffixed_name
        elif not _is_existing_directory(name, entries, output_directory):
            name = suffixed_name if ntpath.isreserved(name) or _get_collision_key(name) in used_keys else name
        used_keys.add(_get_collision_key(name))
        names[tenant_id] = name
    return names


def get_standalone_directory(report_directory: Path, report_name: str) -> Path:
    """Return <tenant>/_<report_name>/<period> for the `report_directory` <tenant>/<period>."""
    return report_directory.parent / f"_{report_name}" / report_directory.name


def get_review_directory(report_directory: Path) -> Path:
    """Return _reviews/<tenant>/<period>. It is outside the tenant's directory, which may be sent to it."""
    tenant_directory = report_directory.parent
    return tenant_directory.parent / REVIEWS_DIRECTORY / tenant_directory.name / report_directory.name


def is_valid_period_name(name: str) -> bool:
    """Return whether `name` can be a report directory's name, unencoded, on every platform."""
    is_reserved = ntpath.isreserved(name) or name.lower().endswith(PSEUDONYM_KEY_SUFFIX)
    return encode_directory_name(name) == name and not is_reserved


def _is_existing_directory(name: str, entries: set[str], parent: Path) -> bool:
    # is_dir() alone may match another tenant's directory, ignoring case. HFS+ lists names decomposed.
    return not entries.isdisjoint([name, unicodedata.normalize("NFD", name)]) and (parent / name).is_dir()


def _get_collision_key(name: str) -> str:
    # upper() also merges the letters that only NTFS treats as equal, such as the dotless i.
    return unicodedata.normalize("NFKD", name).upper().casefold()


def _append_hash(prefix: str, name: str) -> str:
    return f"{prefix}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
