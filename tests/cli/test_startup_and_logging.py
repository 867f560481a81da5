"""The imports of the command-line process, and --verbose."""

import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from audit.cli import main
from tests.commands import run_cli, write_config
from tests.tenants import expand_counts

# No audit of a CSV file to JSON needs these.
DEFERRED_MODULES = {
    *("pandas", "scipy.stats", "statsmodels", "matplotlib", "weasyprint", "xlsxwriter", "sqlalchemy"),
    *("fsspec", "sklearn", "lightgbm", "autograd", "httpx", "pyhanko", "distributed", "audit.report.pages"),
}
HEAVY_MODULES = DEFERRED_MODULES | {"numpy", "pyarrow", "polars", "scipy", "jinja2", "PIL"}
ROWS = expand_counts({"Female": (6, 20), "Male": (7, 20)})

# -X importtime would also list the workers' imports.
MODULE_LISTING_SCRIPT = """
import json, pathlib, sys
from audit.cli import main

try:
    main()
finally:
    pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
"""


def run_and_list_modules(directory, *arguments):
    """Return the completed process, and the modules that it imported."""
    command = [sys.executable, "-c", MODULE_LISTING_SCRIPT, *arguments]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=240)
    return process, set(json.loads((directory / "modules.json").read_text()))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["run", "--help"],
        *([name, "audit.toml"] for name in ("run", "check", "alternatives", "text-models")),
    ],
)
def test_help_and_config_errors_import_no_heavy_library(tmp_path, arguments):
    (tmp_path / "audit.toml").write_text('[tenants.a]\nscores = "a.csv"\ntopk = 5')
    process, modules = run_and_list_modules(tmp_path, *arguments)
    assert "Usage" in process.stdout or "Did you mean 'top_k'" in process.stderr
    assert "click" in modules and not modules & HEAVY_MODULES


@pytest.mark.slow
def test_dispatching_a_run_imports_no_heavy_library(tmp_path):
    ROWS.assign(tenant=["a", "b"] * 20).to_csv(tmp_path / "all.csv", index=False)
    (tmp_path / "audit.toml").write_text('[defaults]\nscores = "all.csv"')
    process, modules = run_and_list_modules(tmp_path, "run", "audit.toml", "--format", "json")
    assert process.returncode == 0, process.stderr
    assert len(list(tmp_path.glob("out/*/*/results.json"))) == 3
    assert "multiprocessing" in modules and not modules & HEAVY_MODULES


def test_worker_imports_only_what_json_needs(tmp_path):
    config_path = write_config(tmp_path, {"a": ROWS})
    environment = os.environ | {"PYTHONVERBOSE": "1"}  # every process then logs each module that it loads
    process = run_cli("run", config_path, "--format", "json", cwd=tmp_path, env=environment)
    modules = set(re.findall(r"^import '([\w.]+)'", process.stderr, re.MULTILINE))
    assert "audit.pipeline" in modules and not modules & DEFERRED_MODULES


@pytest.mark.parametrize("arguments", [["--verbose", "run"], ["run", "--verbose"], ["run"]], ids=" ".join)
def test_verbose_logs_worker_records_to_stderr(tmp_path, arguments):
    config_path = write_config(tmp_path, {"a": ROWS})
    process = run_cli(*arguments, config_path, "--format", "json", "--period", "p", cwd=tmp_path)
    is_verbose = "--verbose" in arguments
    assert ("DEBUG" in process.stderr) == is_verbose
    assert (f"Published {tmp_path / 'out/a/p'}" in process.stderr) == is_verbose
    assert "DEBUG" not in process.stdout


def test_every_command_accepts_verbose():
    for name in main.list_commands(None):
        command = main.get_command(None, name)
        assert ["--verbose"] in [parameter.opts for parameter in command.params]


def test_help_lists_the_first_audit_commands_first():
    output = CliRunner().invoke(main, ["--help"]).output
    names = re.findall(r"(?m)^  ([a-z][a-z-]+)  +[A-Z]", output)
    assert names[:3] == ["init", "check", "run"]
    assert len(names) == len(set(names)) == 13


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'verify'" in CliRunner().invoke(main, ["verfy"]).output
