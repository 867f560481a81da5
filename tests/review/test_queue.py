"""The content of `index.html`, as a reader without JavaScript sees it."""

import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from audit.review.queue import entries
from audit.review.queue.runs import RunOutcome, RunSummary, TaskOutcome
from audit.review.queue.store import record_run
from tests.commands import read_json, run_cli
from tests.review.outputs import CONFIG, COUNTS, read_page, read_queue, record_review, write_inputs

ADVERSE, SMALL, PASSING = "Zénith Corp.", "<script>alert(1)</script> & $rows", "Able Co."


def run_config(*options, period="2026-Q4", status=0):
    run_cli("run", "audit.toml", "--period", period, "--format", "json", *options, status=status)


def list_states(output_directory):
    return [(name, row["state"]) for name, row in read_queue(output_directory).items()]


def make_run(status="finished", is_full=False, **tasks):
    return RunSummary(RunOutcome(status, "2027-01-02T03:00", None), is_full, tasks)


def test_tenants_are_listed_most_severe_first_with_working_links(output_directory):
    assert list_states(output_directory) == [(ADVERSE, "adverse"), (SMALL, "inconclusive"), (PASSING, "pass")]
    row, page = read_queue(output_directory)[ADVERSE], read_page(output_directory)
    assert read_json(output_directory / "adverse/2026-Q4/results.json")["headline"] in row["text"]
    assert (row["review"], row["expiry"]) == ("unreviewed", "2027-12-15")
    assert len(row["links"]) == 6 and all((output_directory / link).is_file() for link in row["links"])
    assert page.count("<script") == 1 and str(output_directory) not in page
    pseudonyms = read_json(output_directory / "_portfolio/2026-Q4.key.json")
    assert "Tenant A" in str(pseudonyms) and "Employer A" not in page and "key.json" not in page


def test_partial_run_updates_its_tenant_and_keeps_the_others(output_directory):
    record_review(directory="out/small/2026-Q4", decision="accept")
    write_inputs(Path(), {"passing": COUNTS["adverse"]})
    run_config("--tenant", "passing", period="2027-Q1")
    rows = read_queue(output_directory)
    assert list(rows) == [PASSING, ADVERSE, SMALL] and rows[SMALL]["review"] == "accept"
    assert "Regression 2026-Q4: pass" in rows[PASSING]["text"]


@pytest.mark.slow
def test_failed_and_removed_tenants_do_not_look_current(output_directory):
    Path("passing.csv").unlink()
    new_tenant = '[tenants."index.html"]\nscores = "small.csv"\n[tenants."a/b #1"]\nscores = "small.csv"\n'
    config = CONFIG.replace('scores = "small.csv"', 'scores = "small.csv"\nexclude = true') + new_tenant
    Path("audit.toml").write_text(config + '[tenants.new]\nname = "New Co."\nscores = "missing.csv"')
    run_config(period="2027-Q1", status=1)
    expected = [(ADVERSE, "adverse"), (PASSING, "failed"), ("New Co.", "failed")]
    expected += [("a/b #1", "inconclusive"), ("index.html", "inconclusive"), (SMALL, "absent")]
    assert sorted(list_states(output_directory)) == sorted(expected)
    rows = read_queue(output_directory)
    assert "passing.csv" in rows[PASSING]["text"] and "Last report (2026-Q4, pass)" in rows[PASSING]["text"]
    assert all((output_directory / unquote(link)).is_file() for row in rows.values() for link in row["links"])

    # Neither a review, nor a lost cache, nor a run of an earlier period makes the tenant current.
    (output_directory / ".queue.json").write_text("{")
    record_review(directory="out/passing/2026-Q4", decision="accept")
    record_run(output_directory, make_run(passing=TaskOutcome("written", period="2026-Q4")))
    assert read_queue(output_directory)[PASSING]["state"] == "failed"
    record_run(output_directory, make_run(passing=TaskOutcome("written", period="2027-Q1")))
    assert read_queue(output_directory)[PASSING]["state"] == "pass"


@pytest.mark.parametrize("status", ["inactive", "pending"])
def test_tenant_without_a_new_report_has_no_verdict(output_directory, status):
    record_run(output_directory, make_run(passing=TaskOutcome(status, period="2027-Q1")))
    assert read_queue(output_directory)[PASSING]["state"] == status


def test_stale_and_damaged_reports_have_no_verdict(output_directory):
    (output_directory / "passing/2026-Q4/OUT-OF-DATE.txt").touch()
    (output_directory / "small/2026-Q4/results.json").write_text('{"verdict":"pass"}')
    (output_directory / "_reviews/adverse/2026-Q4").mkdir(parents=True)
    (output_directory / "_reviews/adverse/2026-Q4/20270101.json").write_text("{")
    (output_directory / ".queue.json").unlink()
    record_run(output_directory, make_run())
    assert list_states(output_directory) == [(ADVERSE, "damaged"), ("small", "damaged"), (PASSING, "stale")]


@pytest.mark.slow
def test_aborted_or_killed_run_is_shown_until_a_full_run_finishes(output_directory):
    Path("audit.toml").write_text("invalid")
    run_config(status=2)
    assert "was aborted" in read_page(output_directory)
    assert {state for _, state in list_states(output_directory)} == {"absent"}
    record_run(output_directory, make_run("running", is_full=True))
    record_run(output_directory, make_run())
    assert "was killed" in read_page(output_directory)
    Path("audit.toml").write_text(CONFIG)
    run_config()
    assert 'class="warning"' not in read_page(output_directory)
    assert [state for _, state in list_states(output_directory)] == ["adverse", "inconclusive", "pass"]


def test_record_loads_only_its_own_tenant(output_directory, monkeypatch):
    paths, read_fields = [], entries.read_summary_fields
    monkeypatch.setattr(entries, "read_summary_fields", lambda path: paths.append(path) or read_fields(path))
    record_review()
    assert paths == [output_directory / "adverse/2026-Q4/results.json"]


def test_output_directory_of_the_first_release_is_listed(tmp_path):
    output_directory = shutil.copytree(Path(__file__).parents[1] / "data/format-1/output", tmp_path / "out")
    record_review(directory=output_directory / "south/2026-Q4")
    rows = read_queue(output_directory)
    assert {name: (row["state"], row["review"]) for name, row in rows.items()} == {
        "north": ("adverse", "unreviewed"),
        "south": ("adverse", "remediate"),
    }
    assert rows["north"]["links"] == ["north/2026-Q4/results.json"]
