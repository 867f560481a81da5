"""The `init` and `check` commands."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing

import pandas as pd
import pytest
from click.testing import CliRunner

import audit
from audit.cli.init import init
from audit.config.loader import build_config
from audit.config.source import Source
from audit.config_generator.draft import write_config as write_draft_config
from audit.resources import get_resource_directory
from tests.commands import read_json, run_cli, write_config
from tests.tenants import expand_counts, make_tenant


def generate_config_text(directory, rows):
    rows.to_csv(directory / "t.csv", index=False)
    write_draft_config(directory / "t.toml", "t", {"scores": Source(path=directory / "t.csv")}, "utf-8")
    return (directory / "t.toml").read_text()


def audit_with_config(directory, text, *uncommented_keys):
    """Audit with the config `text`, after uncommenting the first line for each of `uncommented_keys`."""
    for key in uncommented_keys:
        text, match_count = re.subn(rf"(?m)^# (?={re.escape(key)})", "", text, count=1)
        assert match_count, text
    [tenant] = build_config(tomllib.loads(text), directory).tenants
    return audit.evaluate(**tenant.settings.model_dump(exclude_defaults=True))


@pytest.mark.slow
def test_generated_config_runs_without_edits(tmp_path):
    sample_directory = get_resource_directory("sample_data") / "small"
    run_cli("init", sample_directory / "scores.csv", sample_directory / "candidates.csv", cwd=tmp_path)
    config_text = (tmp_path / "audit.toml").read_text()
    assert "\n# TODO" not in config_text
    run_cli("run", "audit.toml", "--format", "json", cwd=tmp_path)
    assert read_json(next(tmp_path.glob("out/*/2*/results.json")))["verdict"] == "inconclusive"

    assert (
        "never overwritten" in run_cli("init", sample_directory / "scores.csv", cwd=tmp_path, status=2).stderr
    )
    assert (tmp_path / "audit.toml").read_text() == config_text


def test_paths_are_written_relative_to_the_config(tmp_path):
    make_tenant(0, 50).to_csv(tmp_path / "t.csv", index=False)
    run_cli("init", "t.csv", "--out", "configs/t.toml", cwd=tmp_path)
    assert tomllib.loads((tmp_path / "configs/t.toml").read_text())["tenants"]["t"]["scores"] == "../t.csv"


def test_init_marks_ambiguous_settings_as_todo(tmp_path):
    rows = pd.concat(expand_counts({"1": (20, 60), "2": (30, 60)}, "Sex").assign(Dept=name) for name in "AB")
    rows["Admit"] = rows.pop("badge").map({"HOT": "Admitted", "COLD": "Rejected"})
    text = generate_config_text(tmp_path, rows)
    assert text.count("\n# TODO") == 4 and 'labels.gender = { "1" = "...", "2" = "..." }' in text
    with pytest.raises(audit.AuditError, match="no badge"):
        audit_with_config(tmp_path, text)
    dataset = audit_with_config(tmp_path, text, "columns.badge", "badges", "columns.job_id").scope
    assert (dataset.badges, dataset.jobs) == (("Rejected", "Admitted"), 2)


def test_init_suggests_columns_for_an_applicant_tracking_export(tmp_path):
    rows = make_tenant(0, 300).rename(columns={"gender": "Gender (EEO)", "race": "Ethnic background"})
    rows["Tier"] = rows.pop("badge").map({"COLD": "Weak", "WARM": "Possible", "HOT": "Strong"})
    rows["Match %"] = (50 + 10 * rows.pop("score")).map("{:.2f}%".format)
    rows["Outcome"], rows["Veteran Status"] = ["Hired", "Rejected", "Withdrew"] * 100, ["Yes", "No"] * 150
    text = generate_config_text(tmp_path, rows)
    assert 'columns.badge = "Veteran' not in text
    result = audit_with_config(tmp_path, text, "columns.badge", "badges", "columns.score", "columns.race")
    assert result.scope.badges == ("Weak", "Possible", "Strong")
    assert result.analysis("gender").decides and result.analysis("race").decides


@pytest.mark.parametrize(
    ("header", "badges", "is_ordered"),
    [
        ("Match", ["Limited match", "Good match", "Strong match"], True),
        ("Result", ["Not advanced", "Advanced"], True),
        ("Grade", ["D", "C", "B", "A"], True),
        ("Tier", ["Tier 3", "Tier 2", "Tier 1"], False),
        ("Tier", ["3", "2", "1"], False),
        ("Rejected", ["Yes", "No"], False),
    ],
)
def test_init_drafts_a_badge_order_only_if_it_is_known(tmp_path, header, badges, is_ordered):
    rows = pd.DataFrame({"gender": ["F", "M", "M", "F", "F"] * 12, header: badges * (60 // len(badges))})
    expected = f"\n# badges = {json.dumps(badges)}\n"
    text = generate_config_text(tmp_path, rows)
    assert (expected in text, "\n# badges" in text) == (is_ordered, is_ordered)
    (tmp_path / "t.toml").unlink()
    assert expected in generate_config_text(tmp_path, rows.assign(score=rows[header].map(badges.index)))


def test_init_drafts_a_table_of_counts_with_an_outcome_column(tmp_path):
    rows = pd.DataFrame({"gender": [*"FFMM"], "Outcome": ["Hired", "Rejected"] * 2, "n": [4, 16, 10, 10]})
    text = generate_config_text(tmp_path, pd.concat([rows] * 5))
    result = audit_with_config(tmp_path, text, "columns.count", "columns.badge", "badges")
    assert result.to_frame().impact_ratio.min() == pytest.approx(0.4)


def test_init_omits_a_rare_badge(tmp_path):
    rows = pd.DataFrame({"gender": "F", "Result": ["Pass", "Fail"] * 100 + ["Ask Zebedee"]})
    text = generate_config_text(tmp_path, rows)
    assert '# badges = ["Fail", "Pass"]' in text and "Zebedee" not in text


def test_init_drafts_coded_flags_and_job_titles(tmp_path):
    rows = expand_counts({1: (20, 100), 0: (50, 100)}, "is_female").sample(frac=1, random_state=0)
    rows = rows.assign(URM=rows.is_female, Name=["Data Analyst", "Store Manager"] * 100)
    text = generate_config_text(tmp_path, rows)
    assert "full_name" not in text
    result = audit_with_config(tmp_path, text, "columns.job_id", "columns.gender", "labels", "attributes")
    ratios = result.to_frame().query("sample == 'raw'").groupby("group").impact_ratio.min()
    assert (result.scope.jobs, ratios["Female"], ratios["1"]) == (2, pytest.approx(0.4), pytest.approx(0.4))


@pytest.mark.parametrize("header", ["Email", "contact", "Bewerber-ID"])
def test_init_suggests_the_column_that_identifies_the_person(tmp_path, header):
    rows = pd.DataFrame({"Position": ["a"] * 40 + ["b"] * 40, header: [*range(40)] * 2, "id": range(80)})
    rows = rows.assign(gender=["F", "M"] * 40, badge=["HOT"] * 30 + ["COLD"] * 50)
    text = generate_config_text(tmp_path, rows.drop(columns="id") if header == "Bewerber-ID" else rows)
    assert audit_with_config(tmp_path, text, "columns.job_id", "columns.candidate_id").scope.candidates == 40


@pytest.mark.parametrize("is_query", [False, True])
def test_init_reads_sheets_and_queries(tmp_path, monkeypatch, is_query):
    rows = make_tenant(0, 50, 1, 1)
    tables = {"a": rows[["candidate_id", "badge"]], "b": rows[["candidate_id", "gender"]], "c": rows[:9]}
    with (
        pd.ExcelWriter(tmp_path / "t.xlsx") as writer,
        closing(sqlite3.connect(tmp_path / "t.db")) as database,
    ):
        for name, table in tables.items():
            table.to_excel(writer, sheet_name=name, index=False)
            table.to_sql(name, database, index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE", "sqlite:///t.db")
    arguments = (
        ["select * from a", "select * from b", "--url-env", "DATABASE"]
        if is_query
        else ["t.xlsx", "t.xlsx", "--sheet", "a", "--sheet", "b"]
    )
    assert CliRunner().invoke(init, [*arguments, "--tenant", "acme"]).exit_code == 0
    text = (tmp_path / "audit.toml").read_text()
    assert "[tenants.acme]" in text and audit_with_config(tmp_path, text).scope.candidates == 50


def test_init_omits_candidate_details_and_escapes_headers(tmp_path):
    rows = make_tenant(0, 5, 20, 20).drop(columns="badge")
    rows["Full Name"] = "Zebedee " + rows.candidate_id
    rows['Result"\nseed = 9'] = (rows.score > 0).map({True: "yes", False: "no"})
    text = generate_config_text(tmp_path, rows)
    assert "Zebedee" not in text and '["no", "yes"]' in text
    assert "seed" not in tomllib.loads(text)["tenants"]["t"]


@pytest.mark.slow
def test_check_lists_every_error_with_row_counts_columns_and_groups(tmp_path):
    good = make_tenant(0, 300, 3, 1).rename(columns={"gender": "Sex"})
    bad = pd.concat([good, good[20:21].assign(score=7)], ignore_index=True).astype({"score": object})
    bad.loc[3, "score"], bad.loc[5, "badge"], bad.loc[7, "candidate_id"] = "high", "TEPID", None
    config_path = write_config(tmp_path, {"good": good, "bad": bad})
    stdout = run_cli("check", config_path, cwd=tmp_path, status=1).stdout
    assert re.findall(r"bad.csv, line (\d+)", stdout) and {*re.findall(r"line (\d+)", stdout)} == {
        "5",
        "7",
        "9",
        "22",
    }
    assert re.search(r"gender +Sex", stdout) and "301 rows read" in stdout
    assert f"{(good.Sex == 'Female').sum()}  Female" in stdout
    assert "Problems in 1 of 2 tenants: bad." in stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.toml", "bad.csv", "good.csv"]

    with pytest.raises(audit.AuditError) as error:
        audit.evaluate(tmp_path / "bad.csv")
    assert [f"    - {line}" for line in str(error.value).splitlines()] == re.findall(r"(?m)^    - .*", stdout)
    run_cli("check", config_path, "--tenant", "good")
