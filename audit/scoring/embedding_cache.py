"""A cache of embeddings on disk, by model revision and hash of the text. It stores no text."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import batched

import numpy as np
from platformdirs import user_cache_path

from audit.arrays import FloatArray
from audit.errors import AuditError
from audit.scoring.encoder import TextEncoder, hash_text

# The texts encoded between two commits. An interrupted run resumes from the last one.
BATCH_SIZE = 1000


def encode_with_cache(encoder: TextEncoder, texts: Sequence[str]) -> FloatArray:
    """Return `encoder.encode_texts(texts)` in single precision, and encode only the texts that are new."""
    # An embedding reveals much of its text, so only the user may read the cache.
    directory = user_cache_path("bias-audit") / "embeddings"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path := directory / f"{encoder.revision}.sqlite").touch(mode=0o600)
    vectors: dict[str, bytes] = {}
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
            for text in texts:
                for (vector,) in connection.execute(
                    "SELECT vector FROM embeddings WHERE key = ?", [hash_text(text)]
                ):
                    vectors[text] = vector
            for batch in batched(
                [text for text in dict.fromkeys(texts) if text not in vectors], BATCH_SIZE, strict=False
            ):
                vectors.update(zip(batch, map(bytes, encoder.encode_texts(batch).astype("<f4")), strict=True))
                with connection:
                    rows = [(hash_text(text), vectors[text]) for text in batch]
                    connection.executemany("REPLACE INTO embeddings VALUES (?, ?)", rows)
    except sqlite3.DatabaseError as error:
        raise AuditError(f"Cannot use the cache {path} ({error}). Delete it, and run again.") from None
    return np.array([np.frombuffer(vectors[text], "<f4") for text in texts], float)
