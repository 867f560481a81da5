"""The state of one verification, shared by all kinds of report."""

from dataclasses import dataclass, field
from pathlib import Path

from audit.config.loader import Config
from audit.storage.checksums import HIDDEN_RESULTS_FILE, RESULTS_FILE, ChecksumManifest
from audit.storage.history import find_results_file
from audit.storage.layout import SUPERSEDED_DIRECTORY


@dataclass
class Verification:
    directory: Path  # absolute
    checksums: ChecksumManifest
    config: Config
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was checked, and what was not

    @property
    def results_file(self) -> Path:
        """The JSON file of a standalone report or, if there is none, of a tenant or the portfolio."""
        names = sorted(self.checksums.files.keys() - {RESULTS_FILE, HIDDEN_RESULTS_FILE})
        paths = (self.directory / name for name in names if name.endswith(".json"))
        return next(paths, find_results_file(self.directory))

    @property
    def original_directory(self) -> Path:
        """The directory that the report was published as, before any later report superseded it."""
        archive_directory = self.directory.parent
        if archive_directory.parent.name == SUPERSEDED_DIRECTORY:
            return archive_directory.parent.with_name(archive_directory.name)
        return self.directory
