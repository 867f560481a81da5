"""`verify` accepts a report as it was published, and no edit of it, even with rehashed evidence."""

import datetime
import json
import math
import random
import shutil
import zipfile

import pytest

from audit.batch.verification.differences import iter_differing_paths
from audit.config.loader import load_config
from audit.config.periods import get_previous_period
from audit.rendering.pdf import PdfUnavailableError
from audit.report.writer import write_reports
from audit.storage.files import hash_file
from audit.storage.history import load_result
from tests.batch.tenant_runs import (
    BIASED,
    FAIR,
    append_text,
    edit_json,
    invoke_verify,
    publish_tenant,
    rehash_directory,
    replace_text,
)
from tests.commands import read_json, run_cli, write_config

LL144 = """[tenants.a.ll144]
audit_date = 2026-02-01
distribution_date = 2025-01-01
auditor = "An auditor"
data_source = "The export"
data_explanation = "All rows"
population = "applicants"
"""


@pytest.fixture(autouse=True)
def skip_tenant_discovery(monkeypatch):
    """Discovery starts a process, and these configs list their tenants."""
    monkeypatch.setattr(
        "audit.batch.verification.tenant.find_tenants",
        lambda config, executor, ids, include_excluded: [
            item for item in config.tenants if not ids or item.id in ids
        ],
    )


@pytest.fixture
def config_path(tmp_path):
    return write_config(
        tmp_path, {"a": BIASED.assign(race=["White", "Black"] * 1500)}, '[report]\nmodel = "One"'
    )


@pytest.fixture
def directory(config_path):
    publish_tenant(config_path, "2025-12")
    return publish_tenant(config_path).report_directory


def forge_json(path, edit):
    edit_json(path, edit)
    rehash_directory(path.parent)


def iter_slots(value, path=()):
    """Yield the path of each value in a JSON document, with its container."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key), value
        if isinstance(child, dict | list):
            yield from iter_slots(child, (*path, key))


def test_any_changed_removed_or_added_value_is_a_difference(directory):
    expected, actual = read_json(directory / "results.json"), read_json(directory / "results.json")
    for path, container in random.Random(0).sample(list(iter_slots(actual)), 150):
        original = container[path[-1]]
        container[path[-1]] = original * 1.000001 + 1e-9 if isinstance(original, float) else "edited"
        assert list(iter_differing_paths(expected, actual)) == [path]
        if isinstance(container, dict):
            del container[path[-1]]
            assert list(iter_differing_paths(expected, actual)) == [path]
            assert list(iter_differing_paths(actual, expected)) == [path]
        container[path[-1]] = original
    assert list(iter_differing_paths({"a": True, "b": [1]}, {"a": 1, "b": [1, 1]})) == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda result: result.update(headline="No adverse impact."), "in: headline."),
        (lambda result: result.update(name="Other"), "in: name."),
        (lambda result: result.update(model="Two"), "in: model."),
        (lambda result: result.update(period="2026-02"), "directory is that of 'a' and '2026-01'"),
        (lambda result: result.update(change=None), "in: change."),
        (lambda result: result["change"].update(regression=True), "change.regression"),
        (lambda result: result.update(approved=True), "in: approved."),
        (lambda result: result.pop("funnel"), "in: funnel."),
        (lambda result: result.pop("verdict"), "invalid fields: verdict"),
        (lambda result: result["provenance"]["inputs"].clear(), "provenance.inputs"),
        (lambda result: result["provenance"]["settings"].update(top_k=0), "top_k"),
        (lambda result: result["provenance"]["settings"].update(unknown=1), "unknown"),
        (lambda result: result["provenance"].update(version="0.0.1"), "run --recompute with 0.0.1"),
        (lambda result: result["scope"].update(top_k_assumed=False), "scope.top_k_assumed"),
    ],
)
def test_edited_field_fails(config_path, directory, edit, expected):
    forge_json(directory / "results.json", edit)
    assert expected in invoke_verify(directory, config_path, status=1)


def test_repeated_key_fails(config_path, directory):
    replace_text(directory / "results.json", '{"format":2,', '{"verdict":"pass","format":2,')
    rehash_directory(directory)
    assert "repeats a key" in invoke_verify(directory, config_path, status=1)


@pytest.mark.slow
def test_creation_date_last_digits_and_compression_may_vary(config_path, directory):
    def emulate_other_machine(result):
        result["provenance"]["created"] = "2026-02-03"
        for path, container in iter_slots(result["analyses"]):
            if isinstance(value := container[path[-1]], float):
                container[path[-1]] = math.nextafter(value, 0)

    edit_json(directory / "results.json", emulate_other_machine)
    (directory / "evidence.json").rename(directory.with_name("evidence.json"))
    write_reports(load_result(directory), directory, ["html", "xlsx"], load_config(config_path).report)
    directory.with_name("evidence.json").rename(directory / "evidence.json")
    rewrite_workbook(directory / "tables.xlsx", lambda content: content)
    forge_json(
        directory / "evidence.json", lambda evidence: evidence.update(formats=["json", "html", "xlsx"])
    )
    assert "same report.html and tables.xlsx" in invoke_verify(directory, config_path)


def rewrite_workbook(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, edit(content))


def test_edited_removed_and_added_documents_fail(config_path):
    append_text(config_path, LL144)
    directory = publish_tenant(config_path, formats=("html", "xlsx")).report_directory
    assert "same ll144.html, report.html and tables.xlsx" in invoke_verify(directory, config_path)
    replace_text(directory / "report.html", "Female", "Male")
    rewrite_workbook(directory / "tables.xlsx", lambda content: content.replace(b">200<", b">450<"))
    (directory / "ll144.html").rename(directory / "summary.html")
    rehash_directory(directory)
    output = invoke_verify(directory, config_path, status=1)
    assert all(f"{name} is not what" in output for name in ("report.html", "tables.xlsx", "summary.html"))
    assert "ll144.html is one of this report's documents, but it is missing" in output


@pytest.mark.slow
def test_pdf_that_cannot_be_reproduced_is_neither_accepted_nor_called_edited(config_path, monkeypatch):
    def raise_pdf_unavailable(page):
        raise PdfUnavailableError("Install Pango.")

    directory = publish_tenant(config_path, formats=("pdf", "html")).report_directory
    assert (
        "same report.html and report.pdf" in run_cli("verify", directory, "--recompute", config_path).stdout
    )
    for render_pdf in (lambda page: b"%PDF with other fonts", raise_pdf_unavailable):
        monkeypatch.setattr("audit.rendering.formats.render_pdf", render_pdf)
        output = invoke_verify(directory, config_path, status=1)
        assert "report.pdf is not confirmed" in output and "same report.html." in output


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("seed = 7", "'seed' is 0 in provenance.settings, and 7"), ("top_k = 500", "'top_k' is not set in")],
)
def test_settings_that_differ_from_the_config_fail_and_are_named(config_path, directory, setting, expected):
    append_text(config_path, setting)
    output = invoke_verify(directory, config_path, status=1)
    assert expected in output and "same figures" in output and "config of that time" in output


def test_report_regenerated_with_other_settings_fails(config_path):
    forged_config_path = config_path.copy(config_path.with_name("forged.toml"))
    append_text(forged_config_path, 'positive = ["HOT"]')
    directory = publish_tenant(forged_config_path).report_directory
    assert "'positive' is [\"HOT\"]" in invoke_verify(directory, config_path, status=1)


@pytest.mark.parametrize(("name", "month_count"), [("previous_month", 1), ("previous_quarter", 3)])
def test_rolling_window_accepts_only_a_whole_period(tmp_path, name, month_count):
    first, last = get_previous_period(month_count, datetime.date(2026, 4, 2))
    config_path = write_config(tmp_path, {"a": FAIR.assign(scored_at="2026-03-15")})
    rolling_config_path = config_path.copy(tmp_path / "rolling.toml")
    append_text(rolling_config_path, f'window = "{name}"')
    append_text(config_path, f"window = {{ from = {first}, to = {last} }}")
    directory = publish_tenant(config_path).report_directory
    assert "the recorded one was used" in invoke_verify(directory, rolling_config_path)
    replace_text(config_path, str(first), "2026-03-10")
    publish_tenant(config_path)
    assert "The setting 'window'" in invoke_verify(directory, rolling_config_path, status=1)


def test_corrected_baseline_is_given_as_a_cause(config_path, directory, tmp_path):
    original_input = (tmp_path / "a.csv").read_bytes()
    FAIR.to_csv(tmp_path / "a.csv", index=False)
    publish_tenant(config_path, "2025-12")
    (tmp_path / "a.csv").write_bytes(original_input)
    assert "corrected, added or removed" in invoke_verify(directory, config_path, status=1)
    [superseded_directory] = tmp_path.glob("out/a/_superseded/2025-12/*")
    assert "same figures" in invoke_verify(superseded_directory, config_path)


def test_copy_states_that_its_location_was_not_checked(config_path, tmp_path):
    copy = shutil.copytree(publish_tenant(config_path).report_directory, tmp_path / "copy")
    assert "Not checked, because this copy" in invoke_verify(copy, config_path)


def test_report_in_the_directory_of_another_tenant_fails(tmp_path):
    config_path = write_config(tmp_path, {"a": BIASED, "b": FAIR})
    first, second = (publish_tenant(config_path, index=index).report_directory for index in range(2))
    shutil.copytree(second, first, dirs_exist_ok=True)
    assert "has the tenant 'b'" in invoke_verify(first, config_path, status=1)


def test_tenant_whose_directory_has_a_hash_suffix_verifies(tmp_path):
    config_path = write_config(tmp_path, {"a": FAIR})
    replace_text(config_path, "tenants.a", "tenants.nul")
    directory = publish_tenant(config_path).report_directory
    assert directory.parent.name != "nul" and "Not checked" not in invoke_verify(directory, config_path)


def list_outside_file(directory, name):
    (directory.parent / "outside.json").write_text("{}")
    digest = hash_file(directory.parent / "outside.json")
    edit_json(directory / "evidence.json", lambda evidence: evidence["files"].update({name: digest}))


def write_hidden_result(directory):
    shutil.copy(directory / "results.json", directory / ".results.json")
    forge_json(directory / "results.json", lambda result: result.update(verdict="pass"))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            lambda path: edit_json(path / "evidence.json", lambda item: item.update(files={}, formats=[])),
            "no json",
        ),
        (
            lambda path: edit_json(path / "evidence.json", lambda item: item["formats"].append("pdf")),
            "no pdf",
        ),
        (lambda path: (path / "notes.txt").touch(), "notes.txt is not listed"),
        (lambda path: list_outside_file(path, "../outside.json"), "outside the directory"),
        (lambda path: list_outside_file(path, str(path.parent / "outside.json")), "outside the directory"),
        (write_hidden_result, "found both"),
    ],
)
def test_invalid_file_list_fails_without_recomputing(config_path, edit, expected):
    directory = publish_tenant(config_path).report_directory
    edit(directory)
    assert expected in invoke_verify(directory, status=1)


@pytest.mark.slow
def test_portfolio_is_rebuilt_from_the_stored_results(tmp_path):
    rows = FAIR.assign(scored_at="2026-03-15")
    config_path = write_config(tmp_path, {"a": BIASED, "b": rows})
    append_text(config_path, "window = { from = 2026-03-01, to = 2026-03-31 }")
    run_cli("run", config_path, "--format", "json,html,xlsx", "--workers", 1, cwd=tmp_path)
    [directory] = (path for path in (tmp_path / "out/_portfolio").iterdir() if path.is_dir())
    output = invoke_verify(directory, config_path)
    assert "same report.html and tables.xlsx" in output and "Not checked: those results" in output

    forge_json(directory / "results.json", lambda portfolio: portfolio.update(verdict="pass"))
    assert "in: verdict." in invoke_verify(directory, config_path, status=1)
    key_path = directory.with_name(f"{directory.name}.key.json")
    key_path.write_text(
        json.dumps({alias: name for alias, name in read_json(key_path).items() if name != "a"})
    )
    assert "omits tenants that have a report for its period: a." in invoke_verify(directory, config_path, 1)
    key_path.unlink()
    assert "The portfolio was not recomputed" in invoke_verify(directory, config_path, status=1)


@pytest.mark.slow
def test_alternatives_are_recomputed(config_path, tmp_path):
    run_cli("alternatives", config_path, "--period", "2026-01", cwd=tmp_path)
    directory = tmp_path / "out/a/_alternatives/2026-01"
    assert "same alternatives.html and alternatives.pdf" in invoke_verify(directory, config_path)
    forge_json(directory / "alternatives.json", lambda result: result.update(headline="None is needed."))
    assert "in: headline." in invoke_verify(directory, config_path, status=1)
