"""The commands, config edits and quoted output of docs/walkthrough.md, in the order of the page."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.commands import COMMAND, read_json

ROOT = Path(__file__).parents[1]


def apply_diff(path, diff):
    text = path.read_text()
    for old_line, new_line in re.findall(r"(?m)^-(.*\n)\+(.*\n)", diff):
        assert text.count(old_line) == 1, old_line
        text = text.replace(old_line, new_line)
    path.write_text(text)


def run_session(directory, session):
    """Run each command of `session`, and assert that its output contains the lines below it."""
    for command, expected_output in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", session):
        process = subprocess.run(
            command.replace("bias-audit", shlex.join(COMMAND)),
            shell=True,
            cwd=directory,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert process.returncode == 0, process.stdout + process.stderr
        assert [line for line in expected_output.splitlines() if line not in process.stdout] == []


@pytest.mark.slow
def test_walkthrough_ends_with_a_signed_report_of_the_planted_disparity(tmp_path):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    page = (ROOT / "docs/walkthrough.md").read_text()
    for language, block in re.findall(r"(?ms)^```(console|diff)\n(.*?)^```", page):
        if language == "diff":
            apply_diff(tmp_path / "audit.toml", block)
        else:
            run_session(tmp_path, block)
    assert read_json(tmp_path / "out/acme/2026/results.json")["verdict"] == "adverse"
    assert (tmp_path / "signed.pdf").exists()
