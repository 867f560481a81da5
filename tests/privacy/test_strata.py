"""The tables by job, category and month of larger inputs, solved as a linear system."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.privacy import strata
from tests.privacy.disclosure import find_determined_candidates, list_published_sets, search_for_leak
from tests.privacy.test_disclosure import GENDERS, RACES
from tests.tenants import make_tenant


def make_job_rows(seed, person_count, job_count):
    """Return rows in which a few of each job's rows are in the next month. Odd seeds repeat people."""
    rng = np.random.default_rng(seed)
    candidates = pd.DataFrame(
        {
            name: rng.choice(list(shares), person_count, p=list(shares.values()))
            for name, shares in {"gender": GENDERS, "race": RACES}.items()
        }
    )
    rows = (
        pd.concat([candidates] * (1 + seed % 2))
        .reset_index(names="candidate_id")
        .astype({"candidate_id": str})
    )
    jobs = rng.integers(job_count, size=len(rows))
    rows["job_id"], rows["badge"] = [f"J{job}" for job in jobs], rng.choice(["COLD", "HOT"], len(rows))
    if seed & 2:
        rows["job_category"] = [f"C{job % 2}" for job in jobs]
    if seed & 4:
        rows["scored_at"] = [f"2026-0{month + 1}-15" for month in jobs % 3 + (rng.random(len(rows)) < 0.1)]
    return rows.drop_duplicates(["candidate_id", "job_id"]).reset_index(drop=True)


def test_the_search_agrees_with_exhaustive_search():
    outcomes = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        person_ids = np.repeat(np.arange(16), rng.integers(1, 2 + seed % 2, 16))
        masks = rng.random((rng.integers(5, 12), len(person_ids))) < 0.5
        outcomes.append(search_for_leak(masks, person_ids))
        assert outcomes[-1] == (find_determined_candidates(masks, person_ids) is not None)
    assert 10 < sum(outcomes) < 50


@pytest.mark.parametrize(
    "seed", [0, 7, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 14))]
)
def test_no_leak_when_only_some_jobs_are_sampled(seed, monkeypatch):
    monkeypatch.setattr("audit.privacy.stratum_rows.MIN_SAMPLE_ROWS", 0)
    monkeypatch.setattr("audit.privacy.stratum_rows.JOBS_PER_KEY", 2)
    rows = make_job_rows(seed, 700 if seed % 2 else 1400, 24)
    result, masks = list_published_sets(rows)
    assert sum(len(table.place) for table in result.strata) > 80
    assert not search_for_leak(masks, rows.candidate_id)


def test_the_search_finds_a_leak_between_jobs_that_are_each_safe(monkeypatch):
    monkeypatch.setattr(strata._CellSelector, "_check_wide_sets", lambda *_: None)
    rows = make_job_rows(4, 1400, 24)
    assert search_for_leak(list_published_sets(rows)[1], rows.candidate_id)


def make_category_rows(category_count):
    """Return two jobs in each category. Each has six people of each gender and race."""
    levels = {
        "job_category": [f"C{index}" for index in range(category_count)],
        "job_id": ["A", "B"],
        "gender": ["Female", "Male"],
        "race": ["Asian", "Black", "Hispanic", "White"],
        "badge": ["COLD", "HOT"] * 3,
    }
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return rows.assign(job_id=rows.job_category + rows.job_id, candidate_id=rows.index.astype(str))


def test_every_cell_of_100_categories_is_published():
    tables = audit.evaluate(make_category_rows(100), pool="scored").strata
    assert sum(len(table.place) for table in tables if table.scope == "job_categories") == 100 * (2 + 4 + 8)
    assert not any(table.withheld for table in tables)


@pytest.mark.parametrize("is_checked", [True, False])
def test_a_job_of_three_is_not_its_category_minus_the_other_jobs(is_checked, monkeypatch):
    if not is_checked:
        monkeypatch.setattr(strata._CellSelector, "_check_categories", lambda _: None)
    rows = make_category_rows(3)
    rows.loc[[0, 6, 12], "job_id"] = "Tiny"
    assert search_for_leak(list_published_sets(rows)[1], rows.candidate_id) != is_checked


def test_a_job_of_three_is_not_the_total_minus_the_other_jobs():
    rows = make_tenant(0, 300, 5, genders=GENDERS, races=RACES)
    rows.loc[:2, "job_id"] = "Tiny"
    result, masks = list_published_sets(rows)
    assert sum(len(table.place) for table in result.strata) > 10
    assert not search_for_leak(masks, rows.candidate_id)


def test_cells_beyond_the_limit_for_months_are_withheld(monkeypatch):
    monkeypatch.setattr(strata, "MAX_MONTH_CELLS", 3)
    result = audit.evaluate(make_job_rows(4, 600, 3), pool="scored")
    assert 0 < sum(len(table.place) for table in result.strata if table.scope == "months") <= 3


def test_a_job_publishes_its_single_attributes_first_within_the_limit(monkeypatch):
    monkeypatch.setattr(strata, "MAX_STRATUM_CELLS", 2 + 4)
    tables = audit.evaluate(make_category_rows(2), pool="scored").strata
    counts = {table.attribute: len(table.place) for table in tables if table.scope == "jobs"}
    assert counts == {"gender": 4 * 2, "race": 4 * 4, "gender_race": 0}


@pytest.mark.slow
def test_a_sparse_intersection_of_30_by_33_groups_has_no_leak():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"badge": rng.choice(["COLD", "HOT"], 12_000)})
    for name, group_count in {"gender": 30, "race": 33}.items():
        shares = rng.dirichlet(np.full(group_count, 4))
        rows[name] = rng.choice([f"{name} {index}" for index in range(group_count)], len(rows), p=shares)
    rows["candidate_id"] = rows.index.astype(str)
    result, masks = list_published_sets(rows)
    assert 20 < sum(group.withheld for group in result.analysis("gender_race").groups) < 400
    assert not search_for_leak(masks, rows.candidate_id)
