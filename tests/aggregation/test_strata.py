"""Counts and design effects in jobs, job categories and months."""

import datetime

import numpy as np
import pandas as pd
import pytest

from audit.aggregation import row_table
from audit.aggregation.rates import RATE_SPECS, Count
from tests.aggregation.datasets import prepare_rows, rank_rows
from tests.tenants import make_tenant

TOP_K = 40


def make_rows():
    rows = make_tenant(0, 400, 12, 4, races={"White": 0.7, "Black": 0.28, "Asian": 0.02})
    days = np.random.default_rng(0).integers(0, 80, len(rows)) + 10 * rows.job_id.str[1:].astype(int)
    return rows.assign(
        scored_at=(pd.Timestamp("2025-11-01") + pd.to_timedelta(days, "D")).mask(rows.index % 50 == 0),
        job_category=rows.job_id.str[-1].map({"0": "Sales", "1": "Sales", "2": "Legal", "3": "Legal"}),
    )


def add_counts(rows):
    is_shortlisted, is_positive = rank_rows(rows) <= TOP_K, rows.badge.isin(["WARM", "HOT"])
    counts = {
        "POOL": 1,
        "NOT_SCORED": 0,
        "SHORTLISTED": is_shortlisted,
        "SHORTLISTED_POSITIVE": is_shortlisted & is_positive,
        "POSITIVE": is_positive,
        "TOP_BADGE": rows.badge == "HOT",
    }
    return rows.assign(**counts).astype(dict.fromkeys(counts, int))


def compute_correlation(rows, column, spec):
    """Return the intraclass correlation, from the discordant pairs of rows of one person in one stratum."""
    rows = rows[rows.groupby([column, "race"]).candidate_id.transform("nunique") >= 5]
    observed = expected = 0
    for _, stratum_rows in rows.groupby(column):
        y, n = stratum_rows.groupby("person")[[spec.successes.name, spec.trials.name]].sum().to_numpy().T
        rate = y.sum() / max(n.sum(), 1)
        observed += y @ (n - y)
        expected += n @ (n - 1) * rate * (1 - rate)
    return 1 - observed / expected if expected else 0


def compute_design_effects(stratum_rows, spec, correlation):
    """Return the design effect by race, for the races with five candidates."""
    totals = stratum_rows.groupby(["race", "person"])[[spec.successes.name, spec.trials.name]].sum()
    variances = {}
    for race, group_totals in totals.groupby("race"):
        y, n = group_totals.to_numpy().T
        if stratum_rows[stratum_rows.race == race].candidate_id.nunique() >= 5 and n.sum():
            rate = y.sum() / n.sum()
            variances[race] = ((y - rate * n) ** 2).sum(), n.sum() * rate * (1 - rate), n @ n / n.sum()
    clustered, binomial, _ = np.reshape([*variances.values()], (-1, 3)).sum(axis=0)
    return {
        race: np.clip(
            max(group_clustered / group_binomial, clustered / binomial, 1 + (upper_bound - 1) * correlation),
            1,
            upper_bound,
        )
        for race, (group_clustered, group_binomial, upper_bound) in variances.items()
        if group_binomial
    }


def assert_matches_rows(prepared, rows):
    mondays = rows.scored_at - pd.to_timedelta(rows.scored_at.dt.day_of_week, "D")
    rows = rows.assign(week=mondays.dt.strftime("%Y-%m-%d"))
    rows = rows.fillna(dict.fromkeys(["job_category", "month", "week"], "(blank)"))
    count_names = [count.name for count in Count if count < Count.FIRST_BADGE]
    races = np.array(prepared.demographics.attributes["race"].groups)
    columns = {"jobs": "job_id", "job_categories": "job_category", "months": "month"}
    assert [stratification.scope for stratification in prepared.aggregates.stratifications] == list(columns)
    columns["weeks"] = "week"
    for stratification in (*prepared.aggregates.stratifications, prepared.aggregates.weeks):
        column, names = columns[stratification.scope], np.array(stratification.names)
        counts = stratification.by_attribute["race"]
        assert names.tolist() == sorted(rows[column].unique())
        keys = list(zip(names[counts.cells.stratum_index], races[counts.cells.group_index], strict=True))
        grouped = rows.groupby([column, "race"])
        assert len(keys) == grouped.ngroups
        assert (
            counts.cells.counts[: Count.FIRST_BADGE].T.tolist()
            == grouped[count_names].sum().loc[keys].to_numpy().tolist()
        )
        assert counts.candidate_counts.tolist() == grouped.candidate_id.nunique()[keys].tolist()
        if column == "job_id":
            continue
        entries, jobs = counts.job_cells, np.array(prepared.aggregates.jobs.job)[counts.job_index]
        entry_keys = list(zip(names[entries.stratum_index], jobs, races[entries.group_index], strict=True))
        expected = rows.groupby([column, "job_id", "race"])[count_names].sum()
        assert entries.counts[: Count.FIRST_BADGE].T.tolist() == expected.loc[entry_keys].to_numpy().tolist()
        for rate, spec in RATE_SPECS.items():
            correlation = compute_correlation(rows, column, spec)
            for name, stratum_rows in rows.groupby(column):
                for race, effect in compute_design_effects(stratum_rows, spec, correlation).items():
                    assert counts.design_effects[rate][keys.index((name, race))] == pytest.approx(effect)


@pytest.mark.slow
@pytest.mark.parametrize("has_application_ids", [False, True])
def test_strata_match_recomputation(has_application_ids, monkeypatch):
    monkeypatch.setattr(row_table, "BATCH_ROWS", 300)
    rows = make_rows().assign(person=lambda table: table.candidate_id)
    if has_application_ids:
        rows = rows.assign(candidate_id=rows.index, first_name="Alex", last_name=rows.person)
    prepared = prepare_rows(rows, top_k=TOP_K, infer=False)
    assert_matches_rows(prepared, add_counts(rows).assign(month=rows.scored_at.dt.strftime("%Y-%m")))


def test_shared_pool_assigns_each_job_to_month_of_its_latest_row():
    rows = make_rows()
    candidates = rows[["candidate_id", "gender", "race"]].drop_duplicates()
    prepared = prepare_rows(rows, top_k=TOP_K, pool="candidates")
    jobs = rows.groupby("job_id").agg({"scored_at": "max", "job_category": "first"}).reset_index()
    pairs = jobs.assign(month=jobs.scored_at.dt.strftime("%Y-%m")).merge(candidates, how="cross")
    pairs = pairs.merge(rows[["job_id", "candidate_id", "score", "badge"]], how="left")
    assert_matches_rows(prepared, add_counts(pairs).assign(person=pairs.candidate_id))


def test_single_job_has_months_and_date_range():
    rows = make_tenant(0, 200).assign(scored_at=["1969-12-31 23:00", "2026-03-01"] * 100)
    aggregates = prepare_rows(rows).aggregates
    (months,) = aggregates.stratifications
    assert (months.names, months.by_attribute["gender"].job_cells) == (["1969-12", "2026-03"], None)
    assert aggregates.dataset.first_scored == datetime.date(1969, 12, 31)
    assert aggregates.dataset.last_scored == datetime.date(2026, 3, 1)
    assert aggregates.dataset.top_k_assumed
    assert not prepare_rows(rows, top_k=500).aggregates.dataset.top_k_assumed


@pytest.mark.parametrize("scored_at", ["2026-03-01", None])
def test_fewer_than_two_months_are_no_stratification(scored_at):
    assert prepare_rows(make_tenant(0, 200).assign(scored_at=scored_at)).aggregates.stratifications == ()
