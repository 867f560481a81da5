"""One tenant's reports over time: caching, archiving, comparison and verification."""

import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from audit.batch import tenant_task
from audit.batch.executor import call_task
from audit.batch.tasks import build_tenant_tasks
from audit.cli import main
from audit.config.loader import build_config
from audit.rendering.pdf import PdfUnavailableError
from audit.storage.history import load_result
from tests.commands import run_cli, write_config
from tests.tenants import expand_counts

FAIR = expand_counts({"Female": (1500, 5000), "Male": (1500, 5000)})
BIASED = expand_counts({"Female": (900, 5000), "Male": (1500, 5000)})


@pytest.fixture
def run_task(tmp_path):
    """Run the tenant task in this process. With `rows=None`, the previous input file is reused."""

    def run_task(rows=None, period="2026-01", formats=("json",), report=None, **settings):
        if rows is not None:
            rows.to_csv(tmp_path / "a.csv", index=False)
        document = {"report": report or {}, "tenants": {"a": {"scores": "a.csv"} | settings}}
        config = build_config(document, tmp_path)
        [tenant] = config.tenants
        [task] = build_tenant_tasks([tenant], config.report, tmp_path / "out", period, formats)
        return call_task(tenant_task.run_tenant, task)

    return run_task


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_archived_reports(result):
    return [read_files(path) for path in sorted(result.report_directory.parent.glob("_superseded/*/*"))]


def load_change(result):
    return load_result(result.report_directory).change


def test_unchanged_tenant_is_skipped_without_an_audit(run_task, monkeypatch):
    first = run_task(FAIR)
    original_files = read_files(first.report_directory)
    monkeypatch.delattr(tenant_task, "audit_tenant")
    second = run_task(FAIR)
    assert (first.status, second.status, second.verdict) == ("written", "unchanged", "pass")
    assert (read_files(second.report_directory), read_archived_reports(second)) == (original_files, [])


@pytest.mark.parametrize(
    "change",
    [
        {"rows": BIASED},
        {"seed": 1},
        {"report": {"model": "2"}},
        {"formats": ("json", "xlsx")},
        "version",
        "corruption",
    ],
)
def test_any_change_republishes_and_archives_the_earlier_report(run_task, change, monkeypatch):
    directory = run_task(FAIR).report_directory
    if change == "version":
        monkeypatch.setattr("audit.storage.cache_key.__version__", "99")
    if change == "corruption":
        (directory / "results.json").write_text("{}")
    original_files = read_files(directory)
    result = run_task(**change) if isinstance(change, dict) else run_task()
    assert (result.status, read_archived_reports(result)) == ("written", [original_files])


def test_requesting_another_format_preserves_existing_formats(run_task):
    run_task(FAIR, formats=("xlsx",))
    assert {"tables.xlsx", "results.json"} <= read_files(run_task().report_directory).keys()


def test_query_is_skipped_only_while_its_rows_are_unchanged(run_task, tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", f"sqlite:///{tmp_path / 'a.db'}")
    actual = []
    for rows in (FAIR, FAIR, BIASED):
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            rows.to_sql("scores", database, index=False, if_exists="replace")
        result = run_task(scores={"query": "select * from scores", "url_env": "WAREHOUSE"})
        actual.append((result.status, result.verdict))
    assert actual == [("written", "pass"), ("unchanged", "pass"), ("written", "adverse")]


@pytest.mark.parametrize("failing_call_number", range(1, 8))
def test_full_disk_at_any_step_leaves_the_report_intact(run_task, tmp_path, monkeypatch, failing_call_number):
    directory = run_task(FAIR).report_directory
    original_files, calls = read_files(directory), []

    def wrap_with_failure(function):
        def call_or_fail(*arguments, **options):
            calls.append(function)
            if len(calls) == failing_call_number:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return call_or_fail

    BIASED.to_csv(tmp_path / "a.csv", index=False)
    with monkeypatch.context() as patch:
        for owner, name in [(Path, "write_bytes"), (Path, "write_text"), (Path, "rename"), (os, "fsync")]:
            patch.setattr(owner, name, wrap_with_failure(getattr(owner, name)))
        assert "No space left" in run_task().message
    assert read_files(directory) == original_files
    assert (run_task().verdict, (directory.parent / ".draft").exists()) == ("adverse", False)


def test_missing_pango_writes_other_formats_and_retries_the_pdf(run_task, monkeypatch):
    def raise_pdf_unavailable(page):
        raise PdfUnavailableError("Install Pango.")

    monkeypatch.setattr("audit.rendering.formats.render_pdf", raise_pdf_unavailable)
    for _ in range(2):
        result = run_task(FAIR, formats=("pdf", "html", "json"))
        assert result.status == "failed"
        assert result.error == "Install Pango.\nTo omit the PDF, use --format json,html,xlsx."
        assert set(read_files(result.report_directory)) == {"report.html", "results.json", "evidence.json"}


def test_each_period_is_compared_with_the_preceding_period(run_task):
    assert load_change(run_task(FAIR, "2026-Q1", formats=("xlsx",))) is None
    assert run_task(BIASED, "2026-10").has_regression
    backfilled = run_task(FAIR, "2026-9", top_k=9)
    assert not backfilled.has_regression
    change = load_change(backfilled)
    assert change.before.period == "2026-Q1"
    assert [setting.key for setting in change.changed_settings] == ["top_k"]

    latest = load_change(run_task(BIASED, "2026-11"))
    assert not latest.regression
    assert [(snapshot.period, snapshot.lowest_ratios["gender"]) for snapshot in latest.trend] == [
        ("2026-Q1", 1), ("2026-9", 1), ("2026-10", pytest.approx(0.6)), ("2026-11", pytest.approx(0.6)),
    ]  # fmt: skip


def test_undated_periods_are_ordered_by_first_publication(run_task):
    run_task(FAIR, "old model")
    run_task(BIASED, "new model")
    assert load_change(run_task(FAIR, "old model", seed=1)) is None
    assert load_change(run_task(BIASED, "a third")).before.period == "new model"


def test_baseline_setting_accepts_a_period_or_a_path(run_task):
    first = run_task(FAIR, "2026-01", baseline="2026-01")
    run_task(BIASED, "2026-02")
    assert run_task(BIASED, "2026-03", baseline="2026-01").has_regression
    assert run_task(BIASED, "2026-04", baseline=str(first.report_directory / "results.json")).has_regression
    for _ in range(2):
        result = run_task(BIASED, "2026-05", baseline="2025-01")
        assert (result.status, result.verdict) == ("failed", "adverse") and "baseline" in result.error


def test_window_filters_rows_and_names_the_period(run_task):
    rows = pd.concat(
        [FAIR.assign(scored_at="2026-02-28 23:59:59"), BIASED.assign(scored_at="2026-03-01 00:00")]
    )
    february = run_task(rows, None, window={"from": "2026-02-01", "to": "2026-02-28"})
    march = run_task(rows, None, window={"from": "2026-03-01", "to": "2026-03-31"})
    assert (february.period, february.verdict) == ("2026-02", "pass")
    assert (march.period, march.verdict) == ("2026-03", "adverse")
    entries = load_result(march.report_directory).ledger.scores.lines
    assert {entry.key: entry.count for entry in entries} == {"scored": 10_000, "outside_window": 10_000}
    assert "no rows" in run_task(rows, window={"from": "2027-01-01"}).message
    assert "scored_at" in run_task(FAIR, window="previous_month").message
    assert "line 2" in run_task(rows.assign(scored_at="01/02/2026"), window="previous_month").message


def test_compare_reports_regression_and_rejects_other_files(run_task):
    def invoke_compare(*arguments):
        return CliRunner().invoke(main, ["compare", *map(str, arguments)])

    fair = run_task(FAIR, "v1").report_directory
    biased = run_task(BIASED, "v2", report={"model": "Two"}).report_directory
    regressed = invoke_compare(fair, biased / "results.json", "--fail-on", "regression")
    assert regressed.exit_code == 3
    assert "fell from 1.00 to 0.60" in regressed.output and "model: None in A, Two in B" in regressed.output
    assert invoke_compare(biased, fair, "--fail-on", "regression").exit_code == 0
    invalid = invoke_compare(fair, biased / "evidence.json")
    assert invalid.exit_code == 1 and "not one tenant's results.json" in invalid.output


@pytest.mark.slow
def test_verify_detects_changed_inputs_and_modified_files(tmp_path):
    config_path = write_config(tmp_path, {"a": FAIR})
    options = ["--format", "json,xlsx", "--fail-on", "regression"]
    run_cli("run", config_path, "--period", "2026-01", *options, cwd=tmp_path)
    directory = tmp_path / "out/a/2026-01"
    assert "same figures" in run_cli("verify", directory, "--recompute", config_path).stdout

    write_config(tmp_path, {"a": BIASED})
    run_cli("run", config_path, "--period", "2026-02", *options, cwd=tmp_path, status=3)
    run_cli("verify", directory)
    stderr = run_cli("verify", directory, "--recompute", config_path, status=1).stderr
    assert "checksum differs" in stderr and "verdict, analyses" in stderr

    (directory / "tables.xlsx").unlink()
    (directory / "results.json").write_text((directory / "results.json").read_text().replace("1500", "1501"))
    stderr = run_cli("verify", directory, status=1).stderr
    assert "results.json does not match" in stderr and "tables.xlsx is missing" in stderr
