"""A report is `unchanged` exactly while everything that it is made from is unchanged."""

import shutil

import pytest

from audit.storage.history import load_result
from tests.batch.tenant_runs import BIASED, FAIR, append_text, edit_json, publish_tenant, replace_text
from tests.commands import write_config

MESSAGE_OVERRIDE = 'summary.no_regression = "{}"'
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="9"/>'


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "branding/messages").mkdir(parents=True)
    (tmp_path / "branding/sections").mkdir()
    (tmp_path / "logo.svg").write_text(LOGO.format(1))
    return write_config(tmp_path, {"a": FAIR}, '[report]\ntemplates = "branding"\nlogo = "logo.svg"')


def assert_republished_once(config_path, period="2026-01", formats=("json",)):
    results = [publish_tenant(config_path, period, formats) for _ in range(2)]
    assert [result.status for result in results] == ["written", "unchanged"]
    return results[0].report_directory


@pytest.mark.parametrize("setting", ['name = "Acme"', "top_k = 500"])
def test_name_or_explicit_default_republishes(config_path, setting):
    publish_tenant(config_path)
    append_text(config_path, setting)
    assert_republished_once(config_path)


def test_renamed_input_file_republishes(config_path, tmp_path):
    publish_tenant(config_path)
    (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    replace_text(config_path, "a.csv", "b.csv")
    assert load_result(assert_republished_once(config_path)).provenance.inputs[0].name == "b.csv"


def test_directory_renamed_to_another_tenant_or_period_is_republished(config_path, tmp_path):
    append_text(config_path, 'baseline = ""')
    publish_tenant(config_path).report_directory.rename(tmp_path / "out/a/2026-02")
    assert load_result(assert_republished_once(config_path, "2026-02")).period == "2026-02"
    (tmp_path / "out/a").rename(tmp_path / "out/b")
    replace_text(config_path, "tenants.a", "tenants.b")
    assert load_result(assert_republished_once(config_path, "2026-02")).tenant == "b"


def test_override_moved_to_another_path_republishes(config_path, tmp_path):
    (tmp_path / "branding/portfolio").mkdir()
    (tmp_path / "branding/portfolio/summary.html").write_text("Moved summary")
    publish_tenant(config_path)
    (tmp_path / "branding/portfolio/summary.html").rename(tmp_path / "branding/sections/summary.html")
    assert_republished_once(config_path)


def test_changes_that_do_not_reach_the_report_leave_it_unchanged(config_path, tmp_path):
    for period in ("2026-01", "2026-02", "2026-03"):
        publish_tenant(config_path, period)
    assert publish_tenant(config_path, "2026-01", ("xlsx",)).status == "written"
    (tmp_path / "branding/README.md").write_text("Notes")
    (tmp_path / "branding").rename(tmp_path / "theme")
    replace_text(config_path, '"branding"', '"theme"')
    append_text(config_path, "timeout = 99")
    (tmp_path / "a.csv").touch()
    assert publish_tenant(config_path, "2026-02").status == "unchanged"


def test_trend_period_that_is_corrected_removed_or_added_republishes(config_path, tmp_path):
    def get_republished_trend():
        change = load_result(assert_republished_once(config_path, "2026-04")).change
        return [(snapshot.period, snapshot.verdict) for snapshot in change.trend[:-2]]

    for period in ("2026-02", "2026-03", "2026-04"):
        publish_tenant(config_path, period)
    for period, expected_periods in (("2026-02", ["2026-02"]), ("2026-01", ["2026-01", "2026-02"])):
        BIASED.to_csv(tmp_path / "a.csv", index=False)
        publish_tenant(config_path, period)
        FAIR.to_csv(tmp_path / "a.csv", index=False)
        assert get_republished_trend() == [(name, "adverse") for name in expected_periods]
    shutil.rmtree(tmp_path / "out/a/2026-02")
    assert get_republished_trend() == [("2026-01", "adverse")]


def test_edited_baseline_is_not_used_despite_a_hidden_copy(config_path):
    directory = publish_tenant(config_path).report_directory
    publish_tenant(config_path, "2026-02")
    shutil.copy(directory / "results.json", directory / ".results.json")
    edit_json(directory / "results.json", lambda result: result.update(verdict="adverse"))
    result = publish_tenant(config_path, "2026-02")
    assert result.status == "failed" and "does not match its checksum" in result.error


def test_planted_hidden_result_is_not_read_and_is_republished_away(config_path):
    directory = publish_tenant(config_path).report_directory
    shutil.copy(directory / "results.json", directory / ".results.json")
    edit_json(directory / ".results.json", lambda result: result.update(verdict="adverse"))
    assert load_result(directory).verdict == "pass"
    assert not (assert_republished_once(config_path) / ".results.json").exists()


@pytest.mark.slow
def test_long_lived_process_renders_a_new_or_edited_override_and_logo(config_path, tmp_path):
    def render_page():
        return (assert_republished_once(config_path, formats=("html",)) / "report.html").read_text()

    render_page()
    for text in ("First text", "Other text"):
        (tmp_path / "branding/sections/method.html").write_text(text)
        assert text in (page := render_page())
    (tmp_path / "logo.svg").write_text(LOGO.format(2))
    assert render_page() != page


@pytest.mark.parametrize("status", ["measuring", "writing the report"])
def test_branding_edited_during_a_run_is_not_recorded_as_current(config_path, tmp_path, status):
    def write_branding(version):
        (tmp_path / "branding/messages/change.toml").write_text(MESSAGE_OVERRIDE.format(f"Message {version}"))
        (tmp_path / "branding/sections/method.html").write_text(f"Section {version}")
        (tmp_path / "logo.svg").write_text(LOGO.format(version))

    def read_page(result):
        summary = load_result(result.report_directory).change.summary
        return summary + (result.report_directory / "report.html").read_text()

    publish_tenant(config_path, "2025-12")
    write_branding(1)
    expected_page = read_page(result := publish_tenant(config_path, formats=("html",)))
    assert "Message 1" in expected_page and "Section 1" in expected_page
    shutil.rmtree(result.report_directory)

    result = publish_tenant(
        config_path, formats=("html",), progress=lambda step: step == status and write_branding(2)
    )
    assert read_page(result) == expected_page
    page = read_page(publish_tenant(config_path, formats=("html",)))
    assert "Message 2" in page and "Section 2" in page
