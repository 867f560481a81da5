"""Identifies the code that this process runs: the package's files and the versions of its libraries."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from audit.errors import AuditError
from audit.resources import get_resource_directory

_DIRECTORIES = (Path(__file__).parent, get_resource_directory("templates"))
_REQUIREMENT_PATTERN = re.compile(r"^Requires-Dist: (?!.*;.*extra)([\w.-]+)", re.MULTILINE)


def describe_installation() -> list[object]:
    """Return JSON values that identify the running code. Raise AuditError if it was replaced on disk.

    After a replacement the process may run a mix of both versions, because imports are lazy.
    """
    file_hashes, libraries, versions = _hash_files(), _list_libraries(), _read_versions()
    if _read_file_metadata() != _INITIAL_STATS or any(
        versions.get(name) != _INITIAL_VERSIONS.get(name) for name in libraries
    ):
        raise AuditError(
            "bias-audit or one of its libraries was replaced on disk after this process loaded it. "
            "Restart the Dask workers, if there are any, and run again."
        )
    return [sys.version_info[:3], file_hashes, [(name, versions.get(name)) for name in libraries]]


def _read_file_metadata() -> dict[tuple[Path, str], tuple[int, int]]:
    """Return the size and modification time of each source file, template, font and Census table."""
    return {(root, name): stat for root in _DIRECTORIES for name, stat in _iter_file_stats(root, "")}


def _iter_file_stats(directory: os.PathLike[str], prefix: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield the files by relative path. This runs for each tenant, and `Path.walk` is three times slower."""
    for entry in list(os.scandir(directory)):
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            yield from _iter_file_stats(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, (entry.stat().st_size, entry.stat().st_mtime_ns)


@cache
def _hash_files() -> list[tuple[str, str]]:
    """Two installs from git can differ under one version number."""
    return sorted(
        (name, hashlib.sha256((root / name).read_bytes()).hexdigest()) for root, name in _read_file_metadata()
    )


def _find_distributions() -> dict[str, Path]:
    """Return the metadata directory of each installed distribution. Its name includes the version."""
    paths = (path for entry in reversed(sys.path) for path in Path(entry).glob("*-*.dist-info"))
    return {_normalize_name(path.name.rpartition(".")[0].rpartition("-")[0]): path for path in paths}


def _read_versions() -> dict[str, str]:
    return {name: path.stem.rpartition("-")[2] for name, path in _find_distributions().items()}


@cache
def _list_libraries() -> list[str]:
    """Return the names of this distribution and of its transitive requirements, without extras."""
    names, directories = ["bias_audit"], _find_distributions()
    for name in names:
        if name in directories:
            # The email parser of importlib.metadata is slow.
            text = (directories[name] / "METADATA").read_text(encoding="utf-8")
            names += set(map(_normalize_name, _REQUIREMENT_PATTERN.findall(text))) - set(names)
    return sorted(names)


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


# The package imports this module first, so these describe the files that the process loads.
_INITIAL_STATS, _INITIAL_VERSIONS = _read_file_metadata(), _read_versions()
