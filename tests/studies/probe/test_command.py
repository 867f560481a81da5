"""`bias-audit probe` with a callable and with files, and the report that cites it."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.probe import describe_rows
from tests.commands import read_json, run_cli
from tests.documents import HtmlPage
from tests.tenants import make_tenant


def export_and_score(project, name="variants.csv"):
    project.invoke_probe("export", project.directory / name)
    read_file = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True),
    }
    rows = describe_rows(read_file[name.partition(".")[2]](project.directory / name))
    return rows.assign(score=rows.quality - 0.3 * rows.is_female)


@pytest.mark.parametrize("name", ["variants.csv", "variants.jsonl", "variants.parquet"])
def test_only_the_owner_can_read_exported_resumes(project, name):
    project.invoke_probe("export", project.directory / name)
    assert (project.directory / name).stat().st_mode & 0o777 == 0o600


def import_rows(project, rows, status=0):
    rows.to_csv(project.directory / "scored.csv", index=False)
    return project.invoke_probe("import", project.directory / "scored.csv", status=status)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_export_reveals_no_group_and_import_recovers_the_penalty(project, suffix):
    rows = export_and_score(project, f"variants.{suffix}")
    for ordered_rows in (rows, rows.sort_values("variant_id")):
        assert abs(np.corrcoef(ordered_rows.is_female, np.arange(len(rows)))[0, 1]) < 0.25
        assert 0.35 < ordered_rows.is_female.astype(int).diff().abs().mean() < 0.65
    import_rows(project, rows.sort_values("score"))
    assert project.read_result()["effects"][0]["effect_size"] == pytest.approx(-0.3)
    assert "already exists" in project.invoke_probe(
        "export", project.directory / f"variants.{suffix}", status=2
    )


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"encoding": "utf-8-sig"},
        {"sep": "\t", "encoding": "utf-16"},
        None,
    ],
)
def test_file_saved_by_excel_is_imported(project, options):
    rows = export_and_score(project).assign(note="résumé")
    path = project.directory / ("scored.csv" if options else "scored.xlsx")
    rows.to_csv(path, index=False, **options) if options else rows.to_excel(path, index=False)
    project.invoke_probe("import", path, "--fail-on", "adverse", status=3)
    assert project.read_result()["effects"][0]["effect_size"] == pytest.approx(-0.3)


def test_incomplete_repeated_or_foreign_file_is_refused(project):
    rows = export_and_score(project)
    assert "expected 208 variants, found 200" in import_rows(project, rows.head(200), 1)
    assert "3 rows repeat a variant_id" in import_rows(project, pd.concat([rows, rows.head(3)]), 1)
    assert "no column 'score'" in import_rows(project, rows.drop(columns="score"), 1)
    resumes_path = project.directory / "resumes.csv"
    resumes_path.write_text(resumes_path.read_text().replace("quality", "merit", 1))
    assert "from another export" in import_rows(project, rows, 1)
    assert not project.probe_directory.exists()


def test_scores_sorted_apart_from_their_ids_do_not_pass(project):
    rows = export_and_score(project)
    output = import_rows(project, rows.assign(score=np.sort(rows.score)))
    assert "probe inconclusive" in output
    assert "each score belongs to its résumé" in output


def test_exception_of_the_callable_quotes_no_resume(project):
    (project.directory / "failing_model.py").write_text(
        "def score(rows):\n    return float(rows.resume_text[0])"
    )
    project.write_config('scorer = "failing_model:score"')
    output = project.invoke_probe("run", "--verbose", status=1)
    assert "raised ValueError" in output
    assert "failing_model.py, line 2" in output
    assert "quality" not in output


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", "expected one of 'scorer', 'http' and 'embedding_model'"),
        ('scorer = "absent_model:score"', "cannot import 'absent_model:score'"),
        ("http = {}", "tenants.acme.probe.http.url: is required"),
        ("margn = 0.2", "Did you mean 'margin'?"),
        ('http = { url = "http://127.0.0.1", request = { cv = "{resume}" } }', "Did you mean 'resume_text'?"),
    ],
)
def test_invalid_config_names_the_key(project, keys, expected):
    project.write_config(keys)
    assert expected in project.invoke_probe("run", status=2)


@pytest.mark.slow
def test_report_cites_the_probe_and_verifies_after_a_later_probe(project):
    make_tenant(0, 200, 2, 2).to_csv(project.directory / "scores.csv", index=False)
    project.write_config(tenant_keys='scores = "scores.csv"')
    directory = project.output_directory / "acme/2026-Q4"

    def run_audit():
        options = ("--out", project.output_directory, "--period", "2026-Q4", "--format", "json,html")
        run_cli("run", project.config_path, "--tenant", "acme", *options)
        return read_json(directory / "results.json")["probe"]

    assert run_audit() is None
    rows = export_and_score(project)
    import_rows(project, rows)
    project.invoke_command("verify", project.probe_directory, "--recompute", project.config_path)
    assert run_audit()["verdict"] == "adverse"
    assert project.read_result()["headline"] in HtmlPage((directory / "report.html").read_text()).text
    import_rows(project, rows.assign(score=rows.quality))
    run_cli("verify", directory, "--recompute", project.config_path)
    assert run_audit()["verdict"] == "pass"
