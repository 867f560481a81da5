"""Fixtures for the ingest tests."""

import pytest


@pytest.fixture
def write_file(tmp_path):
    """A function that writes `content`, text or bytes, to `name` under `tmp_path` and returns the path."""

    def write_content(content, name="scores.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def small_batches(monkeypatch):
    """Reduce the batch and block sizes, so that a few hundred rows span many of them."""
    for module in ("readers.data_frame", "readers.parquet", "source"):
        monkeypatch.setattr(f"audit.ingest.{module}.BATCH_ROWS", 8)
    for module in ("readers.text_blocks", "readers.delimited"):
        monkeypatch.setattr(f"audit.ingest.{module}.MAX_LINE_LENGTH", 200)
