"""An unexpected exception is logged as its type and frames, never its message or data."""

import errno
import io
import re

import numpy as np
import pyarrow
import pytest
from click.testing import CliRunner

from audit.aggregation.row_table import RowTable
from audit.batch.error_reporting import report_error
from audit.cli import main
from audit.errors import AuditError


def parse_row():
    row = "Jane Doe, 02139"
    error = KeyError(row)
    error.add_note(row)
    raise error


def raise_with_cause(*arguments):
    try:
        parse_row()
    except KeyError as error:
        raise RuntimeError(f"cannot parse {error}") from error


def raise_with_context():
    try:
        parse_row()
    finally:
        raise RuntimeError("Jane Doe")


def raise_group():
    try:
        parse_row()
    except KeyError as error:
        raise ExceptionGroup("Jane Doe", [error]) from None


@pytest.mark.parametrize(
    ("raise_error", "error_type"),
    [(raise_with_cause, RuntimeError), (raise_with_context, RuntimeError), (raise_group, ExceptionGroup)],
)
def test_log_has_types_and_frames_but_no_message_or_locals(caplog, raise_error, error_type):
    with pytest.raises(error_type) as raised:
        raise_error()
    message = report_error(raised.value)
    assert f"({error_type.__name__})" in message
    assert f"Unexpected {error_type.__name__}\n" in caplog.text and " KeyError\n" in caplog.text
    assert f"{__file__}, line {parse_row.__code__.co_firstlineno + 4}, in parse_row" in caplog.text
    assert f"in {raise_error.__name__}" in caplog.text
    assert not re.search("Jane|02139", message + caplog.text)


def test_cyclic_exception_chain_is_logged_once(caplog):
    first, second = ValueError(), TypeError()
    first.__cause__, second.__cause__ = second, first
    report_error(first)
    assert caplog.messages == ["Unexpected ValueError\nCaused by TypeError"]


def test_expected_errors_keep_their_message_and_log_nothing(caplog):
    assert report_error(AuditError("Rejected.")) == "Rejected."
    assert report_error(OSError(28, "No space left", "report.pdf")) == "No space left: report.pdf"
    assert caplog.messages == []


@pytest.mark.parametrize(
    "error", [MemoryError("Jane"), pyarrow.ArrowMemoryError("Jane"), OSError(errno.ENOMEM, "Jane")]
)
def test_failed_allocation_is_named_even_when_wrapped(caplog, error):
    wrapper = AuditError("The file is corrupt.")
    wrapper.__context__ = error
    assert report_error(error) == report_error(wrapper)
    assert report_error(error).startswith("Out of memory.") and caplog.messages == []


def test_full_temporary_directory_is_named(monkeypatch):
    class FullFile(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", FullFile)
    table = RowTable("job", max_memory_bytes=0)
    table.add_rows({"job": np.zeros(3, np.int32), "score": np.zeros(3)})
    with pytest.raises(AuditError) as raised:
        table.iter_loaders()
    assert "insufficient space" in report_error(raised.value)


def test_unexpected_exception_in_the_command_process_is_redacted(tmp_path, monkeypatch):
    monkeypatch.setattr("audit.storage.history.find_results_file", raise_with_cause)
    result = CliRunner().invoke(main, ["compare", str(tmp_path), str(tmp_path)])
    assert result.exit_code == 1
    assert "failed unexpectedly (RuntimeError in history.py, line " in result.stderr
    assert "in parse_row" in result.stderr and "Jane" not in result.output
