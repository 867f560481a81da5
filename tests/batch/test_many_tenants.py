"""The same tenants with one worker, two workers, a killed run, concurrent runs, and a cluster."""

import os
import signal
import subprocess
from contextlib import ExitStack

import pytest

from audit.storage.checksums import read_checksums, verify_checksums
from tests.batch.dask_cluster import open_cluster
from tests.batch.waiting import wait_until
from tests.commands import COMMAND, read_json, read_statuses, run_cli, write_config
from tests.tenants import make_tenant

TENANT_COUNT = 16
INVALID_TENANT_IDS = {"t3", "t11"}
OPTIONS = ["--period", "p", "--format", "json"]


@pytest.fixture(scope="module")
def config_path(tmp_path_factory):
    tenants = {f"t{seed}": make_tenant(seed, 400, 4, 2) for seed in range(TENANT_COUNT)}
    tenants |= {tenant_id: tenants[tenant_id].assign(score="n/a") for tenant_id in INVALID_TENANT_IDS}
    return write_config(tmp_path_factory.mktemp("many"), tenants, "[defaults]\ntop_k = 40")


@pytest.fixture(scope="module")
def expected(config_path):
    """The analyses from an uninterrupted run with one worker."""
    output_directory = config_path.parent / "reference"
    run_cli("run", config_path, "--out", output_directory, "--workers", 1, *OPTIONS, status=1)
    assert list_tenants_with_status(output_directory, "failed") == INVALID_TENANT_IDS
    analyses = load_published_analyses(output_directory)
    assert len(analyses) == TENANT_COUNT - len(INVALID_TENANT_IDS)
    return analyses


def list_tenants_with_status(output_directory, status):
    return {tenant_id for tenant_id, actual in read_statuses(output_directory).items() if actual == status}


def load_published_analyses(output_directory):
    """Assert that every visible report directory is intact, and return the analyses by tenant id."""
    analyses = {}
    for directory in output_directory.glob("t*/p"):
        assert verify_checksums(directory, read_checksums(directory)) == []
        analyses[directory.parent.name] = read_json(directory / "results.json")["analyses"]
    return analyses


def start_run(config_path, output_directory, *options, stderr=subprocess.DEVNULL):
    command = [*COMMAND, "run", config_path, "--out", output_directory, *OPTIONS, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, start_new_session=True)


@pytest.mark.slow
def test_killed_run_resumes_to_the_same_results(config_path, expected, tmp_path):
    with start_run(config_path, tmp_path, "--workers", "2") as process:
        wait_until(lambda: len(list(tmp_path.glob("t*/p"))) >= 2)
        os.killpg(process.pid, signal.SIGKILL)
    finished_ids = load_published_analyses(tmp_path).keys()
    run_cli("run", config_path, "--out", tmp_path, "--workers", 2, *OPTIONS, status=1)
    assert load_published_analyses(tmp_path) == expected
    assert list_tenants_with_status(tmp_path, "unchanged") == finished_ids
    assert not list(tmp_path.glob("*/.draft"))


@pytest.mark.slow
def test_concurrent_runs_write_each_report_once(config_path, expected, tmp_path):
    with (
        start_run(config_path, tmp_path, "--workers", "1") as first,
        start_run(config_path, tmp_path, "--workers", "1") as second,
    ):
        assert (first.wait(), second.wait()) == (1, 1)
    assert load_published_analyses(tmp_path) == expected
    assert not list(tmp_path.glob("*/_superseded"))
    assert len(list(tmp_path.glob("_runs/*.json"))) == 2


@pytest.mark.slow
def test_run_of_selected_tenants_does_not_replace_the_portfolio(config_path, expected):
    output_directory = config_path.parent / "reference"
    portfolio_directory = output_directory / "_portfolio"
    original_checksums = (portfolio_directory / "p/evidence.json").read_bytes()
    run_cli("run", config_path, "--out", output_directory, "--tenant", "t1", "--tenant", "t2", *OPTIONS)
    assert (portfolio_directory / "p/evidence.json").read_bytes() == original_checksums
    portfolio, key = (read_json(portfolio_directory / name) for name in ("p/results.json", "p.key.json"))
    assert {key[pseudonym] for pseudonym in portfolio["missing"]} == INVALID_TENANT_IDS
    for summary in portfolio["tenants"]:
        assert summary["analyses"][0]["groups"] == expected[key[summary["alias"]]][0]["groups"]


@pytest.mark.slow
def test_cluster_that_loses_a_worker_gives_the_same_results(config_path, expected, tmp_path, monkeypatch):
    # The scheduler retries the dead worker for this long.
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "8s")
    output_directory = tmp_path / "out"
    with ExitStack() as stack:
        cluster = stack.enter_context(open_cluster(tmp_path))
        first_worker = cluster.start_worker("--nthreads", "2", "--no-nanny")
        options = ["--scheduler", cluster.address, "--verbose"]
        log_file = stack.enter_context((tmp_path / "log").open("w"))
        run = stack.enter_context(start_run(config_path, output_directory, *options, stderr=log_file))
        stack.callback(run.kill)
        wait_until(lambda: len(list(output_directory.glob("t*/p"))) >= 2)
        first_worker.kill()
        first_worker.wait()
        assert len(load_published_analyses(output_directory)) < len(expected)
        cluster.start_worker("--nthreads", "2", "--no-nanny")
        assert run.wait(200) == 1
    assert load_published_analyses(output_directory) == expected
    assert read_json(output_directory / "manifest.json")["portfolio"]["status"] == "written"
    assert f"DEBUG Published {output_directory / '_portfolio/p'}" in (tmp_path / "log").read_text()
