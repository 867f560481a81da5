"""The `run` and `demo` commands."""

import pandas as pd
import pytest
from pypdf import PdfReader

import audit
from tests.commands import read_json, read_statuses, run_cli, write_config
from tests.tenants import expand_counts, make_tenant

FAIR = expand_counts({"Female": (1500, 5000), "Male": (1500, 5000)})
BIASED = expand_counts({"Female": (150, 1000), "Male": (300, 1000)})
SMALL = expand_counts({"Female": (6, 20), "Male": (7, 20)})


@pytest.mark.slow
def test_demo_writes_three_reports_and_the_portfolio(tmp_path):
    process = run_cli("demo", cwd=tmp_path)
    verdicts = {}
    for tenant in ("fair", "biased", "small"):
        [directory] = (tmp_path / "out" / tenant).glob("2*")
        assert {"report.pdf", "report.html", "results.json", "tables.xlsx"} <= {
            path.name for path in directory.iterdir()
        }
        result = read_json(directory / "results.json")
        verdicts[tenant] = result["verdict"]
        assert result["headline"] in process.stdout
        assert result["name"] in " ".join(PdfReader(directory / "report.pdf").pages[0].extract_text().split())
    assert verdicts == {"fair": "pass", "biased": "adverse", "small": "inconclusive"}
    assert len(list(tmp_path.glob("out/_portfolio/2*/report.pdf"))) == 1
    assert len(list(tmp_path.glob("out/biased/_probe/2*/probe.pdf"))) == 1
    assert "\x1b" not in process.stdout + process.stderr


def test_scores_option_matches_the_python_api(tmp_path):
    rows = make_tenant(1, 800, 4, 2)
    rows.drop(columns=["gender", "race"]).to_parquet(tmp_path / "acme.parquet")
    rows[["candidate_id", "gender", "race"]].drop_duplicates().to_csv(
        tmp_path / "candidates.csv", index=False
    )
    options = ["--top-k", 50, "--pool", "scored", "--period", "p", "--format", "json"]
    run_cli("run", "--scores", "acme.parquet", "--candidates", "candidates.csv", *options, cwd=tmp_path)
    stored = read_json(tmp_path / "out/acme/p/results.json")
    paths = (tmp_path / "acme.parquet", tmp_path / "candidates.csv")
    assert audit.evaluate(*paths, tenant="acme", period="p", top_k=50, pool="scored").to_dict() == stored
    assert audit.evaluate(rows, top_k=50).to_dict()["analyses"] == stored["analyses"]


@pytest.mark.slow
def test_exit_status_reflects_failures_and_fail_on(tmp_path):
    invalid = FAIR.assign(badge="TEPID")
    config_path = write_config(tmp_path, {"fair": FAIR, "biased": BIASED, "small": SMALL, "invalid": invalid})

    def run_tenants(fail_on, *tenants, status):
        tenant_options = [argument for tenant in tenants for argument in ("--tenant", tenant)]
        return run_cli(
            "run",
            config_path,
            "--format",
            "json",
            "--fail-on",
            fail_on,
            *tenant_options,
            cwd=tmp_path,
            status=status,
        )

    run_tenants("adverse", "fair", "small", status=0)
    run_tenants("inconclusive", "small", status=3)
    run_tenants("inconclusive", "biased", status=3)
    assert "Error in invalid" in run_tenants("adverse", status=1).stderr
    assert read_statuses(tmp_path / "out") == dict.fromkeys(("fair", "biased", "small"), "unchanged") | {
        "invalid": "failed"
    }
    assert not list(tmp_path.glob("out/invalid/2*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Expected CONFIG or --scores"),
        (["missing.toml"], "Cannot read the config"),
        (["audit.toml", "--top-k", "5"], "cannot be combined with CONFIG"),
        (["audit.toml", "--format", "docx"], "expected some of json"),
        (["audit.toml", "--period", "../up"], "expected a directory name"),
        (["audit.toml", "--tenant", "smal"], "Did you mean 'small'?"),
        (
            ["audit.toml", "--workers", "2", "--scheduler", "tcp://127.0.0.1:1"],
            "cannot be combined with --scheduler",
        ),
    ],
)
def test_invalid_arguments_exit_2_and_write_nothing(tmp_path, arguments, message):
    write_config(tmp_path, {"small": SMALL, "other": SMALL})
    assert message in run_cli("run", *arguments, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_export_is_split_by_its_tenant_column(tmp_path):
    rows_by_tenant = {"Acme Ltd": BIASED, "../up": SMALL, "globex": SMALL}
    pd.concat(rows.assign(Customer=name) for name, rows in rows_by_tenant.items()).to_csv(
        tmp_path / "all.csv", index=False
    )
    (tmp_path / "audit.toml").write_text(
        '[defaults]\nscores = "all.csv"\ncolumns.tenant = "Customer"\n[tenants.globex]\nname = "Globex Inc"'
    )
    run_cli("run", "audit.toml", "--format", "json", cwd=tmp_path)
    manifest = read_json(tmp_path / "out/manifest.json")["tenants"]
    assert {entry["tenant"] for entry in manifest} == set(rows_by_tenant)
    for entry in manifest:
        results_file = tmp_path / "out" / entry["folder"] / "results.json"
        assert results_file.resolve().parents[2] == tmp_path / "out"
        assert (
            read_json(results_file)["analyses"]
            == audit.evaluate(rows_by_tenant[entry["tenant"]]).to_dict()["analyses"]
        )
        assert [name for name in rows_by_tenant if name in results_file.read_text()] == [entry["tenant"]]
    assert "Globex Inc" in next(tmp_path.glob("out/globex/2*/results.json")).read_text()


@pytest.mark.slow
def test_file_labeled_with_another_tenant_is_rejected(tmp_path):
    config_path = write_config(
        tmp_path, {"acme": SMALL.assign(tenant="Acme Ltd"), "globex": SMALL.assign(tenant="ACME")}
    )
    run_cli("run", config_path, "--format", "json", cwd=tmp_path, status=1)
    assert read_statuses(tmp_path / "out") == {"acme": "written", "globex": "failed"}


def test_shared_candidate_pool_requires_a_tenant_column(tmp_path):
    rows = make_tenant(0, 100).assign(tenant=["a", "b"] * 50)
    rows.drop(columns=["gender", "race"]).to_csv(tmp_path / "all.csv")
    rows[["candidate_id", "gender"]].to_csv(tmp_path / "candidates.csv")
    config_text = '[defaults]\nscores = "all.csv"\ncandidates = "candidates.csv"\npool = "candidates"'
    (tmp_path / "audit.toml").write_text(config_text)
    assert (
        "candidates.csv has no tenant column" in run_cli("check", "audit.toml", cwd=tmp_path, status=1).stdout
    )
