"""The `alternatives` command, and the round trip of an export through an audit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import audit
from audit.batch.executor import call_task
from audit.batch.local import LocalExecutor
from audit.cli import main
from audit.errors import AuditError
from audit.studies.alternatives.export import build_export_table, check_auditable
from audit.studies.alternatives.scored_dataset import ScoredDataset
from audit.studies.exports import write_export
from tests.commands import read_json, run_cli, write_config
from tests.documents import extract_pdf_pages
from tests.studies.alternatives.synthetic_tenant import SEARCH_SETTINGS, make_applications, prepare_tenant
from tests.tenants import get_group

CONFIG_DEFAULTS = """[defaults]
top_k = 300
alternatives = { attribute = "sex", features = ["test", "gap"], traits = ["boast"] }
"""


@pytest.fixture
def run_in_process(tmp_path, monkeypatch):
    """Return a function that invokes the command in `tmp_path`, without worker processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        LocalExecutor,
        "map",
        lambda _, function, items: enumerate(call_task(function, item) for item in items),
    )
    return lambda *arguments: CliRunner().invoke(main, ["alternatives", *map(str, arguments)])


@pytest.mark.slow
def test_audit_of_exported_scores_reproduces_reported_ratio(tmp_path, run_in_process, fast_training):
    config = write_config(tmp_path, {"acme": make_applications()}, CONFIG_DEFAULTS)
    export_path = tmp_path / "scores.csv"
    invocation = run_in_process(config, "--period", "q", "--export", "fewer-features", export_path)
    assert invocation.exit_code == 0, invocation.output
    directory = tmp_path / "out/acme/_alternatives/q"
    result = read_json(directory / "alternatives.json")
    assert result["conclusion"] == "better"
    assert result["headline"] in invocation.stdout
    assert "“gap”" in result["search"]["cautions"][0]
    chosen_by_method = {scorer["method"]: scorer for scorer in result["scorers"] if scorer["chosen"]}
    assert set(chosen_by_method) == {
        scorer["method"] for scorer in result["scorers"] if not scorer["penalty_failed"]
    }
    assert {scorer["method"] for scorer in result["scorers"]} == {
        *("classic", "fewer-features", "fs-rd", "fs-dp", "fs-dd"),
        *("multiaccuracy", "multiaccuracy-current", "complementary"),
    }
    bounds_by_id = {scorer["id"]: scorer["bound"] for scorer in result["scorers"]}
    assert bounds_by_id["multiaccuracy-current-0.001"]["status"] != "fails"
    assert result["headline"] in extract_pdf_pages((directory / "alternatives.pdf").read_bytes())[0]
    assert not [path for path in directory.iterdir() if b"person1" in path.read_bytes()]

    assert audit.evaluate(export_path, top_k=300).analysis("gender").verdict == "pass"
    scorer = chosen_by_method["fewer-features"]
    test_split_result = audit.evaluate(pd.read_csv(export_path).query("split == 'test'"), pool="scored")
    minimum = scorer["gaps"]["overall"]
    rate = get_group(test_split_result, minimum["group"]).rates["overall"]
    assert rate.impact_ratio == scorer["impact_ratio"]
    assert list(rate.interval) == pytest.approx(minimum["interval"])


@pytest.mark.slow
def test_tenant_failure_is_isolated_and_rerun_is_cached(tmp_path, run_in_process):
    table = make_applications(candidate_count=400)
    tables = {"good": table, "bad": table.drop(columns="badge")}
    config = write_config(tmp_path, tables, "[defaults]\ntop_k = 40")
    arguments = (config, "--out", tmp_path, "--period", "q", "--workers", 1)
    assert "Error in bad: There is no badge column" in run_cli("alternatives", *arguments, status=1).stderr
    file_names = {path.name for path in (tmp_path / "good/_alternatives/q").glob("alternatives.*")}
    assert file_names == {"alternatives.pdf", "alternatives.html", "alternatives.json"}
    assert not (tmp_path / "bad").exists()
    assert "(unchanged)" in run_in_process(*arguments, "--tenant", "good").stdout


@pytest.mark.parametrize(
    ("defaults", "export_arguments", "expected_error"),
    [
        (CONFIG_DEFAULTS.replace('"gap"', '"Sex"'), (), "'Sex' stands for gender"),
        (CONFIG_DEFAULTS, ("fs-dd-0.19", "new.csv"), "There is no scorer"),
        (CONFIG_DEFAULTS, ("fs-dd", "one.csv"), "never overwrites"),
        (CONFIG_DEFAULTS, ("fs-dd", "new.xlsx"), "ends in .csv or .parquet"),
        (CONFIG_DEFAULTS, ("fs-dd", "out/one/_alternatives/new.csv"), "cannot go among"),
        (CONFIG_DEFAULTS, ("fs-dd", "nowhere/new.csv"), "no such directory"),
        ("", ("fs-dd", "new.csv"), "'alternatives' table"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_usage_error_writes_no_file(tmp_path, run_in_process, defaults, export_arguments, expected_error):
    table = make_applications(candidate_count=5)
    config = write_config(tmp_path, {"one": table, "two": table}, defaults)
    original_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    arguments = ["--tenant", "one", "--export", *export_arguments] if export_arguments else []
    invocation = run_in_process(config, *arguments)
    assert invocation.exit_code == 2
    assert expected_error in invocation.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_files


def test_command_line_validation_imports_no_numerical_library():
    script = """
import sys, audit.cli
from audit.config.loader import Tenant
from audit.config.base import parse_settings
from audit.config.settings import Settings
from audit.studies.alternatives.catalog import check_scorer_name
from audit.studies.alternatives.protected import validate_features

check_scorer_name("classic")
settings = parse_settings(Settings, {"alternatives": {"attribute": "sex", "features": ["test"]}})
validate_features(Tenant("acme", settings))
print({"numpy", "pandas", "pyarrow", "autograd"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def add_names(table):
    """Add names and ZIP codes. Gender becomes blank for a third of the candidates, and declined for 5%."""
    candidate_index = np.arange(len(table)) // 2
    first_name = table.gender.map({"Female": "Mary", "Male": "John"})
    gender = table.gender.mask(candidate_index % 3 == 0).mask(candidate_index % 20 == 1, "Prefer not to say")
    return table.assign(first_name=first_name, last_name="Quigley", zip="10001", gender=gender)


def export_current_scores(table, path, **settings):
    prepared, tenant = prepare_tenant(table, alternatives=SEARCH_SETTINGS, **settings)
    check_auditable(prepared)
    rows = ScoredDataset.from_aggregates(prepared.aggregates, 0)
    write_export(build_export_table(rows, rows.current_decisions, prepared, tenant.settings), path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_omits_names_inferred_labels_and_formulas_and_joins_by_id(tmp_path, suffix):
    table, path = add_names(make_applications(candidate_count=300)), tmp_path / f"scores.{suffix}"
    table["candidate_id"] = np.repeat(["=1+", "@", "-", "+", "00"] * 60, 2) + table.candidate_id
    table["job_id"] = "=" + table.job_id
    table.loc[::11, ["score", "badge"]] = None
    export_current_scores(table, path, top_k=1000)
    exported = pd.read_csv(path) if suffix == "csv" else pd.read_parquet(path)
    assert list(exported) == ["job_id", "candidate_id", "score", "badge", "split", "gender", "race"]
    assert exported.gender.isna().sum() == table.gender.isna().sum()
    if suffix == "csv":
        assert not (exported.candidate_id.str[0] + exported.job_id.str[0]).str.contains("[-=+@]").any()
    assert path.stat().st_mode & 0o077 == 0
    names = table[["candidate_id", "first_name", "last_name", "zip"]].drop_duplicates()
    assert audit.evaluate(path, names, top_k=1000).analyses == audit.evaluate(table, top_k=1000).analyses
    with pytest.raises(FileExistsError):
        export_current_scores(table, path, top_k=1000)
    assert path.stat().st_size


def test_export_without_ids_has_self_reported_labels_and_default_badges(tmp_path):
    table = make_applications(candidate_count=300).drop(columns=["candidate_id", "job_id"])
    custom_badges = table.assign(badge=table.badge.map({"COLD": "no", "WARM": "maybe", "HOT": "yes"}))
    export_path = tmp_path / "scores.csv"
    export_current_scores(custom_badges, export_path, badges=["no", "maybe", "yes"], positive=["yes"])
    rate = get_group(audit.evaluate(export_path), "Female").rates["overall"]
    assert rate.rate == (table.badge[table.gender == "Female"] == "HOT").mean()
    with pytest.raises(AuditError, match="Add a candidate_id column"):
        export_current_scores(add_names(table), tmp_path / "other.csv")
