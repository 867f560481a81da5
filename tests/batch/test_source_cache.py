"""A source that several tenants share is read once, and gives each the result of reading it directly."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy
from click.testing import CliRunner

from audit.batch.check_task import check_tenant
from audit.batch.discovery import find_tenants
from audit.batch.executor import call_task
from audit.batch.inline import InlineExecutor
from audit.batch.local import LocalExecutor
from audit.cli import main
from audit.config.loader import build_config
from audit.config.shared_sources import CachedSource, get_sources
from audit.config.source import Source
from audit.ingest import cache_writer, source
from audit.ingest.readers import sql
from audit.ingest.readers.cached import CachedReader, CacheManifest
from audit.pipeline import audit_tenant
from tests.batch.dask_cluster import open_cluster
from tests.batch.tenant_runs import invoke_verify
from tests.batch.waiting import wait_until
from tests.commands import read_json, read_statuses, run_cli
from tests.tenants import make_tenant

QUERY = {"query": "SELECT * FROM scores", "url_env": "TEST_DATABASE"}


@pytest.fixture(autouse=True)
def run_tasks_in_process(tmp_path, monkeypatch):
    """Also make the blocks small, and move the temporary directory to `tmp_path`/tmp."""
    monkeypatch.setattr(LocalExecutor, "map", InlineExecutor.map)
    monkeypatch.setattr(cache_writer, "_BLOCK_CELL_COUNT", 5000)
    monkeypatch.setattr(sql, "_FETCH_SIZE", 700)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("TEST_DATABASE", f"sqlite:///{tmp_path / 'export.db'}")
    monkeypatch.chdir(tmp_path)


def make_export(tenant_count=3, candidate_count=1200):
    tenants = (
        make_tenant(seed, candidate_count, 3).assign(tenant=f"t{seed}") for seed in range(tenant_count)
    )
    return pd.concat(tenants).sample(frac=1, random_state=0).reset_index(drop=True).assign(note="text")


def write_table(rows, format_name, name="scores"):
    """Write `rows` in the current directory, and return the value of the setting that reads them."""
    match format_name:
        case "sql":
            with closing(sqlite3.connect("export.db")) as connection:
                rows.to_sql(name, connection, index=False, if_exists="replace")
            return QUERY | {"query": f"SELECT * FROM {name}"}
        case "csv":
            rows.to_csv(f"{name}.csv", index=False)
        case "parquet":
            table = pa.Table.from_pandas(rows)
            pq.write_table(
                table.append_column("view", table["note"].cast(pa.string_view())), f"{name}.parquet"
            )
        case "hive":
            rows.to_parquet(f"{name}.hive", partition_cols=["tenant"])
    return f"{name}.{format_name}"


def remove_caches(tenant):
    sources = {
        table_name: Source(**cached.model_dump(exclude={"cache_directory"}))
        for table_name, cached in get_sources(tenant.settings).items()
        if isinstance(cached, CachedSource)
    }
    assert sources
    return replace(tenant, settings=tenant.settings.model_copy(update=sources))


@pytest.mark.parametrize("format_name", ["csv", "parquet", "hive", "sql"])
def test_cached_result_equals_direct_result(tmp_path, format_name):
    rows = make_export()
    if format_name != "hive":
        rows.loc[[2500, 3000], "tenant"] = rows.loc[[2500, 3000], "tenant"].str.upper() + " "
    config = build_config({"defaults": {"scores": write_table(rows, format_name)}}, tmp_path)
    with closing(InlineExecutor()) as executor:
        tenant = find_tenants(config, executor)[1]
        cached, direct = (audit_tenant(item, "p", config.report) for item in (tenant, remove_caches(tenant)))
    assert cached.scope.rows == 1200
    assert cached.model_dump_json() == direct.model_dump_json()


def test_cached_errors_equal_direct_errors(tmp_path):
    rows = make_export().astype(object)
    rows.loc[2600, ["tenant", "candidate_id"]] = ["t1", ""]
    rows.loc[[2700, 2800], "tenant"] = ["", "#REF!"]
    rows.loc[2900] = rows.columns
    path = tmp_path / write_table(rows, "csv")
    path.write_text(f"{path.read_text()}J1,c1\n")
    document = {"defaults": {"scores": path.name}, "tenants": {"absent": {}}, "exclude": ["#REF!"]}
    with closing(InlineExecutor()) as executor:
        tenants = {tenant.id: tenant for tenant in find_tenants(build_config(document, tmp_path), executor)}
        outputs = {name: call_task(check_tenant, tenant) for name, tenant in tenants.items()}
        assert outputs == {name: call_task(check_tenant, remove_caches(tenants[name])) for name in tenants}
    assert "line 2602," in str(outputs["t1"].errors) and "line 2602," not in str(outputs["t0"].errors)
    assert "line 2702," in str(outputs["t0"].errors) and "line 3602" in str(outputs["t0"].errors)
    assert "no row is for the tenant" in outputs["absent"].message


def test_tenant_reads_few_rows_of_other_tenants(tmp_path):
    config = build_config({"defaults": {"scores": write_table(make_export(20, 1000), "csv")}}, tmp_path)
    with closing(InlineExecutor()) as executor:
        directory = find_tenants(config, executor)[0].settings.scores.cache_directory
        assert directory.parent.stat().st_mode & 0o077 == 0
        reader = CachedReader(directory, CacheManifest.from_directory(directory).partitions[0], "t7")
        assert 1000 < sum(len(batch.row_numbers) for batch in reader.iter_batches([0], 1)) < 3100


@pytest.fixture
def read_counts(monkeypatch):
    """The number of times that each file is opened by a reader, or each query is run."""
    counts, create_file_reader = Counter(), source.create_file_reader

    def count_file(file, options):
        counts[file.name] += 1
        return create_file_reader(file, options)

    def count_query(connection, cursor, statement, *_):
        counts[statement] += statement.startswith("SELECT")

    monkeypatch.setattr(source, "create_file_reader", count_file)
    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", count_query)
    yield counts
    sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", count_query)


def invoke_run(*options, status=0):
    invocation = CliRunner().invoke(
        main, ["run", "audit.toml", "--format", "json", "--period", "p", *options]
    )
    assert invocation.exit_code == status, invocation.output


@pytest.mark.slow
@pytest.mark.parametrize("format_name", ["csv", "sql"])
def test_run_reads_shared_tables_once(tmp_path, read_counts, format_name):
    rows = make_export(4, 200)
    write_table(rows.drop(columns=["gender", "race"]), format_name)
    write_table(rows[["tenant", "candidate_id", "gender", "race"]], format_name, "candidates")
    value = (
        '"{}.csv"' if format_name == "csv" else '{{ query = "SELECT * FROM {}", url_env = "TEST_DATABASE" }}'
    )
    lines = (f"{name} = {value.format(name)}" for name in ("scores", "candidates"))
    (tmp_path / "audit.toml").write_text("\n".join(["[defaults]", *lines]))
    # Discovery also reads the tenant column of a file.
    expected_counts = {
        "csv": {"scores.csv": 2, "candidates.csv": 1},
        "sql": {"SELECT * FROM scores": 1, "SELECT * FROM candidates": 1},
    }
    for status in ("written", "unchanged"):
        read_counts.clear()
        invoke_run()
        assert +read_counts == expected_counts[format_name]
        assert list(read_statuses(tmp_path / "out").values()) == [status] * 4
    invoke_verify(tmp_path / "out/t2/p", tmp_path / "audit.toml")
    assert not list((tmp_path / "tmp").iterdir())


def test_failed_query_is_not_repeated_for_each_tenant(tmp_path, read_counts):
    write_table(make_export(1, 10), "sql", "other")
    document = {"tenants": {name: {"scores": QUERY} for name in "abc"}}
    with closing(InlineExecutor()) as executor:
        tenants = find_tenants(build_config(document, tmp_path), executor)
    assert all("The SQL query failed" in tenant.discovery_error for tenant in tenants)
    assert read_counts[QUERY["query"]] == 1


def test_selected_inactive_tenant_is_not_stale(tmp_path):
    rows = make_export(2, 50)
    write_table(rows.assign(scored_at=rows["tenant"].map({"t0": "2020-01-05", "t1": "2026-01-05"})), "csv")
    (tmp_path / "audit.toml").write_text('[defaults]\nscores = "scores.csv"\nwindow = { from = 2026-01-01 }')
    invoke_run("--tenant", "t0")
    assert read_statuses(tmp_path / "out") == {"t0": "inactive"}


@pytest.mark.slow
def test_portfolio_without_json_format_is_verifiable_and_reused(tmp_path):
    write_table(make_export(2, 50), "csv")
    (tmp_path / "audit.toml").write_text('[defaults]\nscores = "scores.csv"')
    entries = []
    for _ in range(2):
        invoke_run("--format", "xlsx")
        entries.append(read_json(tmp_path / "out/manifest.json")["portfolio"])
    assert [entry["status"] for entry in entries] == ["written", "unchanged"]
    assert entries[0]["verdict"] == entries[1]["verdict"] == "inconclusive"
    invoke_verify(tmp_path / "out/_portfolio/p", tmp_path / "audit.toml")


def test_private_directory_is_deleted_after_its_process_group_is_killed(tmp_path):
    script = """
import pathlib, sys
from audit.batch.private_directory import create_private_directory

with create_private_directory(pathlib.Path("tmp")) as directory:
    print((directory / "rows").write_text("rows"), flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as process:
        process.stdout.readline()
        assert list(tmp_path.glob("tmp/*/rows"))
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not list((tmp_path / "tmp").iterdir()))


@pytest.mark.slow
def test_cluster_runs_a_shared_query_once(tmp_path):
    write_table(make_export(3, 100).drop(columns="score"), "sql")
    # Each execution of this query would give another input hash.
    query = "SELECT *, abs(random() % 1000) AS score FROM scores"
    (tmp_path / "audit.toml").write_text(
        f'[defaults]\nscores = {{ query = "{query}", url_env = "TEST_DATABASE" }}\nlower_is_better = false'
    )
    with open_cluster(tmp_path) as cluster:
        cluster.start_worker("--nthreads", "2", "--no-nanny")
        run_cli("run", "audit.toml", "--format", "json", "--scheduler", cluster.address)
    hashes = [
        read_json(path)["provenance"]["inputs"][0]["sha256"]
        for path in tmp_path.glob("out/t?/*/results.json")
    ]
    assert len(hashes) == 3 and len(set(hashes)) == 1
    assert not list(tmp_path.glob("out/.bias-audit-*"))
