"""File hashing and durable writes."""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path

from audit.errors import ConfigError


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_output_directory(directory: Path) -> None:
    """Raise ConfigError unless files can be created in `directory`. It need not exist, and is not created."""
    try:
        existing_path = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
        tempfile.TemporaryFile(dir=existing_path).close()
    except OSError as error:
        raise ConfigError(
            f"--out: cannot write to {directory} ({error.strerror}). Choose a writable directory."
        ) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, so that a reader never sees a partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A process id is not unique among the containers that share a volume.
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(8)}")
    try:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
        flush_to_disk(temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Call fsync on the file or directory at `path`."""
    # Windows cannot open a directory, and flushes only descriptors that are open for writing.
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
