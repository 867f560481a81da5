import shutil

import pytest

from tests.commands import run_cli
from tests.review.outputs import CONFIG, write_inputs

# The time to check a PDF's updates grows with its length, so the report has only the sign-off.
SHORT_REPORT = """{% extends "base.html" %}{% import "legal.html" as legal %}
{% block title %}{{ result.name }}{% endblock %}
{% block body %}{% include "sections/sign_off.html" %}{% endblock %}"""


@pytest.fixture(scope="session")
def published_directory(tmp_path_factory):
    """One run of three tenants. Only `adverse` has every format, and the NYC summary."""
    directory = tmp_path_factory.mktemp("published")
    write_inputs(directory)
    (directory / "audit.toml").write_text(CONFIG)
    (directory / "templates").mkdir()
    (directory / "templates/report.html").write_text(SHORT_REPORT)
    run_cli("run", "audit.toml", "--period", "2026-Q4", "--tenant", "adverse", cwd=directory)
    run_cli("run", "audit.toml", "--period", "2026-Q4", "--format", "json", cwd=directory)
    return directory


@pytest.fixture(scope="session")
def report_pdf(published_directory):
    return (published_directory / "out/adverse/2026-Q4/report.pdf").read_bytes()


@pytest.fixture
def output_directory(published_directory, tmp_path, monkeypatch):
    """A copy of the run's output directory, whose parent is the working directory."""
    shutil.copytree(published_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"
