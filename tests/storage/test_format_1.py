"""An output directory written by release 0.1.0 stays readable, and later runs build on it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from audit.cli import main
from audit.results.portfolio_models import Portfolio
from audit.review.queue.entries import load_entry
from audit.review.queue.rows import render_tenant_row
from audit.storage.history import load_result
from tests.commands import read_json, run_cli

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "data/format-1"
CONFIG_PATH = FIXTURE_DIRECTORY / "audit.toml"
TENANT_IDS = ("north", "south")
PERIODS = ("2026-Q3", "2026-Q4")


@pytest.fixture
def output_directory(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / "output", tmp_path / "output")


@pytest.fixture
def config_path(tmp_path):
    """The config after the upgrade step, which deletes `sign_off.response` and `sign_off.date`."""
    for source_path in FIXTURE_DIRECTORY.glob("*.csv"):
        shutil.copy(source_path, tmp_path)
    text = CONFIG_PATH.read_text().replace(', response = "Under review.", date = 2026-10-05', "")
    (tmp_path / "audit.toml").write_text(text)
    return tmp_path / "audit.toml"


def iter_leaves(value, path=()):
    """Yield the path and value of each scalar and empty collection in a JSON document."""
    if value and isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iter_leaves(child, (*path, key))
    else:
        yield path, value


def assert_no_field_lost(model, results_file):
    expected, actual = (
        dict(iter_leaves(read_json(results_file))),
        dict(iter_leaves(model.model_dump(mode="json"))),
    )
    assert {path: actual.get(path, "<missing>") for path in expected} == expected


def assert_verifies(*arguments):
    result = CliRunner().invoke(main, ["verify", *map(str, arguments)])
    assert result.exit_code == 0 and "1 file as published" in result.output, result.output


@pytest.mark.parametrize("period", PERIODS)
@pytest.mark.parametrize("tenant_id", TENANT_IDS)
def test_tenant_period_verifies_and_loads(output_directory, tenant_id, period):
    directory = output_directory / tenant_id / period
    assert_verifies(directory)
    assert_no_field_lost(load_result(directory), directory / "results.json")


@pytest.mark.parametrize("period", PERIODS)
def test_portfolio_verifies_and_loads(output_directory, period):
    results_file = output_directory / "_portfolio" / period / "results.json"
    assert_verifies(results_file.parent)
    assert_no_field_lost(Portfolio.model_validate_json(results_file.read_bytes()), results_file)


@pytest.mark.parametrize("name", [*TENANT_IDS, "_portfolio"])
def test_recompute_names_the_other_version_and_reports_no_difference(output_directory, config_path, name):
    arguments = ["verify", str(output_directory / name / PERIODS[-1]), "--recompute", str(config_path)]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1 and "1 file as published" in result.stdout
    assert "run --recompute with 0.1.0" in result.stderr and "differ" not in result.output


def test_portfolio_without_a_stored_result_verifies_and_can_be_reviewed(output_directory):
    """`run --format html` of 0.1.0 stored no JSON file for the portfolio."""
    directory = output_directory / "_portfolio" / PERIODS[-1]
    (directory / "results.json").rename(directory / "report.html")
    evidence_path = directory / "evidence.json"
    evidence_path.write_text(
        evidence_path.read_text().replace("results.json", "report.html").replace('"json"', '"html"')
    )
    assert_verifies(directory)
    options = ["--reviewer", "Dana", "--decision", "accept", "--response", "Noted."]
    result = CliRunner().invoke(main, ["review", "record", str(directory), *options])
    assert result.exit_code == 0, result.output
    [row] = re.findall(r'<div id="portfolio">.*', (output_directory / "index.html").read_text())
    assert f"_portfolio/{PERIODS[-1]}/report.html" in row and "Accepted" in row


def test_queue_flags_an_old_pass_and_a_baseline_of_another_version(output_directory):
    entry = load_entry(output_directory / "north")
    for fields, is_flagged in (({"verdict": "pass"}, True), ({"verdict": "pass", "format": 2}, False)):
        row = render_tenant_row(replace(entry, fields=entry.fields | fields), None)
        assert ("Run this audit again" in row.html) == is_flagged
    change = entry.fields["change"] | {"changed_settings": [{"key": "version"}]}
    assert "another version" not in render_tenant_row(entry, None).html
    changed_entry = replace(entry, fields=entry.fields | {"change": change})
    assert "another version" in render_tenant_row(changed_entry, None).html


def test_verify_of_a_file_that_is_not_a_pdf_asks_for_the_directory():
    result = CliRunner().invoke(
        main, ["verify", str(FIXTURE_DIRECTORY / "output/north/2026-Q4/results.json")]
    )
    assert result.exit_code == 1 and "pass their directory" in result.stderr


def test_config_with_a_response_is_refused_with_the_upgrade_step(tmp_path):
    error = run_cli("run", CONFIG_PATH, "--out", tmp_path / "out", status=2).stderr
    assert "tenants.north.sign_off: delete 'response' and 'date'" in error and "review record" in error


def test_new_period_uses_the_stored_baseline_trend_and_pseudonyms(output_directory, config_path):
    run_cli("run", config_path, "--out", output_directory, "--period", "2027-Q1", "--format", "json")
    for tenant_id in TENANT_IDS:
        change = read_json(output_directory / tenant_id / "2027-Q1/results.json")["change"]
        stored_change = read_json(output_directory / tenant_id / "2026-Q4/results.json")["change"]
        assert change["before"] == stored_change["after"]
        assert change["trend"][:-1] == stored_change["trend"]
        assert [snapshot["period"] for snapshot in change["trend"]] == [*PERIODS, "2027-Q1"]
        assert [setting["key"] for setting in change["changed_settings"]] == ["version"]

    stored_key = read_json(FIXTURE_DIRECTORY / "output/_portfolio/2026-Q4.key.json")
    assert read_json(output_directory / "_portfolio/2027-Q1.key.json") == stored_key
    # This includes the salt, which two tenants' pseudonyms could match by chance.
    for stored_path in (FIXTURE_DIRECTORY / "output").rglob("*"):
        if stored_path.is_file() and stored_path.name != "manifest.json":
            copied_path = output_directory / stored_path.relative_to(FIXTURE_DIRECTORY / "output")
            assert copied_path.read_bytes() == stored_path.read_bytes()
