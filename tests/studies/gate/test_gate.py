"""The release gate, on planted changes."""

import numpy as np
import pandas as pd
import pytest

import audit
from benchmarks.gate import FAIR_SCENARIOS, DemotionScenario
from tests.commands import read_json, run_cli, write_config


@pytest.fixture
def baseline():
    """Ten jobs, each with 50 women and 50 men who have the same scores."""
    index = np.arange(1000)
    score = index % 50
    return pd.DataFrame(
        {
            "job_id": [f"J{value}" for value in index // 100],
            "candidate_id": [f"{value:05}" for value in index],
            "gender": np.where(index % 100 < 50, "Female", "Male"),
            "score": score,
            "badge": np.select([score >= 40, score >= 25], ["HOT", "WARM"], "COLD"),
        }
    )


def run_gate(baseline, challenger, **settings):
    return audit.compare_models(baseline, challenger, pool="scored", **settings)


def set_badge(rows, query, badge):
    return rows.assign(badge=rows.badge.mask(rows.eval(query), badge))


def test_demoting_18_of_80_women_is_a_regression():
    result = DemotionScenario().compare_versions(0)
    assert result.regression
    assert result.findings[0].ratio.challenger == pytest.approx(62 / 80)
    moves = {group.group: (group.demoted, group.promoted) for group in result.attributes[0].groups}
    assert moves == {"Female": (18, 0), "Male": (0, 0)}


@pytest.mark.parametrize(
    ("change_rows", "rate"),
    [
        (lambda rows: set_badge(rows, "gender == 'Male' and 20 <= score < 25", "WARM"), "overall"),
        (lambda rows: set_badge(rows, "gender == 'Female' and 40 <= score < 44", "WARM"), "top_badge"),
        (lambda rows: rows.query("gender == 'Male' or not 25 <= score < 30"), "overall"),
        (lambda rows: rows.query("gender == 'Male' or score > 10"), "scored"),
        (lambda rows: rows.assign(score=rows.score + 5 * (rows.gender == "Male")), "top_5_percent"),
    ],
    ids=["men_promoted", "hot_to_warm", "selected_rows_omitted", "rejected_rows_omitted", "ranks_only"],
)
def test_worse_challenger_without_groups_is_a_regression(baseline, change_rows, rate):
    result = run_gate(baseline, change_rows(baseline).drop(columns="gender"), top_k=60)
    assert result.regression
    assert ("Female", rate) in {(finding.group, finding.rate) for finding in result.findings}


def test_opposite_changes_in_two_jobs_are_found(baseline):
    is_target = (baseline.job_id + baseline.gender).isin(["J0Female", "J1Male"])
    is_demoted = is_target & baseline.score.between(25, 44)
    challenger = set_badge(baseline.assign(score=baseline.score.mask(is_demoted, 0)), "score == 0", "COLD")
    result = run_gate(baseline, challenger)
    assert {(item.group, item.strata) for item in result.findings} == {("Female", ("J0",)), ("Male", ("J1",))}


def test_move_toward_parity_passes_and_its_reverse_fails(baseline):
    biased = set_badge(baseline, "gender == 'Female' and score < 35", "COLD")
    assert run_gate(biased, baseline).verdict != "regression"
    assert run_gate(biased, set_badge(biased, "gender == 'Female' and score < 39", "COLD")).regression


def test_small_sample_is_inconclusive(baseline):
    sample = baseline.query("job_id == 'J0' and score % 5 == 0")
    assert [reason.code for reason in run_gate(sample, sample).reasons] == ["wide_interval"]
    assert run_gate(baseline, baseline).verdict == "pass"


def test_other_id_format_is_an_error(baseline):
    with pytest.raises(audit.AuditError, match="007 does not match 7"):
        run_gate(baseline, baseline.assign(candidate_id=baseline.candidate_id.astype(int)))


def test_scorer_is_applied_to_the_baseline(baseline):
    rows = baseline.assign(skill=baseline.score)
    thresholds = {"WARM": 25, "HOT": 40}
    assert run_gate(
        rows, lambda rows: rows.skill - 6 * (rows.gender == "Female"), thresholds=thresholds
    ).regression


def test_result_is_independent_of_row_order():
    tables = FAIR_SCENARIOS[4].draw_tables(0)
    expected, actual = (
        run_gate(*versions, thresholds={"WARM": 0, "HOT": 1}).to_dict() | {"provenance": None}
        for versions in (
            tables,
            [rows.sample(frac=1, random_state=len(rows) + i) for i, rows in enumerate(tables)],
        )
    )
    assert actual == expected


def test_subtraction_does_not_expose_one_candidate(baseline):
    baseline["race"] = np.where(baseline.index % 2, "White", "Black")
    baseline.loc[49, "gender"] = "Non-binary"
    result = run_gate(baseline, baseline)
    gender_count, race_count = (
        sum(group.rows or 0 for group in item.groups) for item in result.attributes[:2]
    )
    assert abs(gender_count - race_count) not in range(1, 5)
    assert not next(group for group in result.attributes[0].groups if group.candidates == 1).rates


@pytest.mark.slow
def test_fair_retrainings_seldom_fail():
    results = [scenario.compare_versions(seed) for scenario in FAIR_SCENARIOS[:5] for seed in range(8)]
    assert sum(result.regression for result in results) <= 0.05 * len(results)


@pytest.mark.slow
def test_command_writes_the_report_and_exits_3(tmp_path):
    baseline, challenger = DemotionScenario().draw_tables(0)
    config = write_config(tmp_path, {"north": baseline})
    challenger.to_csv(tmp_path / "next.csv", index=False)
    run_cli("gate", config, "--challenger", "next.csv", "--period", "v2", cwd=tmp_path, status=3)
    directory = tmp_path / "out/north/_gate/v2"
    assert read_json(directory / "gate.json")["regression"]
    assert {"gate.pdf", "gate.html"} <= {path.name for path in directory.iterdir()}


def add_rescoring(rows, later_rows, **columns):
    """Return `rows` dated January, and `later_rows` dated March. Each of `columns` has a value for both."""
    columns |= {"scored_at": ("2026-01-15", "2026-03-15")}
    return pd.concat(
        table.assign(**{name: values[index] for name, values in columns.items()})
        for index, table in enumerate((rows, later_rows))
    )


def test_rows_outside_the_window_do_not_hide_a_regression(baseline):
    worse = set_badge(baseline, "gender == 'Female' and score < 35", "COLD")
    rows, window = add_rescoring(baseline, baseline), {"from": "2026-01-01", "to": "2026-01-31"}
    assert run_gate(rows, add_rescoring(worse, baseline), window=window).regression
    # With one row for each application, the challenger's dates may be those of its own run.
    assert run_gate(rows, worse.assign(scored_at="2026-09-01"), window=window).regression


def test_filtered_rows_do_not_hide_a_regression(baseline):
    worse = set_badge(baseline, "gender == 'Female' and score < 35", "COLD")
    rows, challenger = (
        add_rescoring(table, baseline, source=("Site", "Agency")) for table in (baseline, worse)
    )
    assert run_gate(rows, challenger, filter={"source": "Site"}).regression
    with pytest.raises(audit.AuditError, match=r"challenger: .* no column 'source'"):
        run_gate(rows, challenger.drop(columns="source"), filter={"source": "Site"})


def test_shortlists_that_lack_a_job_do_not_pass(baseline):
    candidates, shortlists = baseline[["candidate_id", "gender"]], baseline.query("score >= 20")
    for challenger, codes in ((shortlists, []), (shortlists.query("job_id != 'J0'"), ["rows_differ"])):
        result = audit.compare_models(shortlists, challenger, candidates, pool="candidates", top_k=60)
        assert [reason.code for reason in result.reasons] == codes


@pytest.mark.slow
def test_each_tenant_is_compared_with_its_own_rows(tmp_path, baseline):
    worse = set_badge(baseline, "gender == 'Female' and score < 35", "COLD")
    config = write_config(tmp_path, {"north": baseline, "south": baseline}, '[defaults]\npool = "scored"')
    challenger = add_rescoring(worse, baseline, tenant=("north", "south"))
    challenger.to_csv(tmp_path / "next.csv", index=False)
    run_cli("gate", config, "--challenger", "next.csv", "--period", "v2", cwd=tmp_path, status=3)
    verdicts = [
        read_json(tmp_path / f"out/{name}/_gate/v2/gate.json")["verdict"] for name in ("north", "south")
    ]
    assert verdicts == ["regression", "pass"]


@pytest.mark.slow
def test_command_fails_if_the_selected_tenant_has_no_rows_in_the_window(tmp_path, baseline):
    add_rescoring(baseline, baseline, tenant=("north", "south")).to_csv(tmp_path / "all.csv", index=False)
    (tmp_path / "audit.toml").write_text(
        '[defaults]\nscores = "all.csv"\nwindow = { from = "2026-03-01", to = "2026-03-31" }\n'
        "[tenants.north]\n[tenants.south]"
    )
    process = run_cli(
        "gate", "audit.toml", "--challenger", "all.csv", "--tenant", "north", cwd=tmp_path, status=1
    )
    assert "nothing was compared" in process.stderr
