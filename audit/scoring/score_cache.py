"""The scores that an unfinished run has received, by hash of the request."""

import sqlite3
import time
from pathlib import Path

from audit.errors import AuditError

# The model behind a URL can change, so an old score is no evidence about it.
MAX_AGE_SECONDS = 3 * 24 * 3600


class ScoreCache:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(path, autocommit=True)
        try:
            self._connection.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, score REAL, created REAL);"
            )
            self._connection.execute("DELETE FROM scores WHERE created < ?", [time.time() - MAX_AGE_SECONDS])
            rows = self._connection.execute("SELECT key, score FROM scores")
            self.scores: dict[bytes, float | None] = dict(rows)
        except sqlite3.DatabaseError as error:
            self.close()
            raise AuditError(f"Cannot read the cache {path} ({error}). Delete it, and run again.") from None

    def add_score(self, key: bytes, score: float | None) -> None:
        self.scores[key] = score
        self._connection.execute("REPLACE INTO scores VALUES (?, ?, ?)", [key, score, time.time()])

    def close(self) -> None:
        self._connection.close()

    def delete_file(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)
