"""A temporary directory for candidates' rows, which is deleted however its owner ends."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Standard input ends when the owner closes it or dies, even by SIGKILL.
_WATCHDOG_SCRIPT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def create_private_directory(parent_directory: Path | None = None) -> Iterator[Path]:
    """Yield a new directory that only this user can read, in `parent_directory` or else in TMPDIR."""
    if parent_directory:
        parent_directory.mkdir(parents=True, exist_ok=True)
    directory = tempfile.mkdtemp(prefix=".bias-audit-", dir=parent_directory)
    # In its own session, the watchdog does not receive the signals that are sent to the process group.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG_SCRIPT, directory],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as watchdog:
        try:
            yield Path(directory)
        finally:
            shutil.rmtree(directory, ignore_errors=True)
            watchdog.kill()
