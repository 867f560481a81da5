"""Detection of tables that omit low-ranked rows."""

import numpy as np
import pandas as pd
import pytest

from audit import AuditError
from audit.aggregation.truncation import JobSizes, find_row_limit
from tests.aggregation.datasets import make_varied_jobs, prepare_rows, rank_rows
from tests.tenants import make_tenant

SIZE_DISTRIBUTIONS = {
    "poisson": lambda rng, mean, count: 1 + rng.poisson(mean, count),
    "log-normal": lambda rng, mean, count: 1 + rng.poisson(mean * rng.lognormal(0, 0.5, count)),
    "uniform": lambda rng, mean, count: rng.integers(mean // 2, 2 * mean, count),
}


def has_row_limit(sizes):
    sizes = np.array(sizes)
    jobs = JobSizes(sizes, [sizes], np.arange(len(sizes), dtype=float), np.ones_like(sizes), sizes.sum())
    return find_row_limit(jobs, top_k=500) is not None


@pytest.mark.parametrize("distribution", SIZE_DISTRIBUTIONS)
def test_natural_job_sizes_are_rarely_refused(distribution):
    rng, draw_sizes = np.random.default_rng(0), SIZE_DISTRIBUTIONS[distribution]
    designs = [(mean, job_count) for mean in (2, 6, 30, 400) for job_count in (4, 20, 1000)]
    assert np.mean([has_row_limit(draw_sizes(rng, *design)) for design in designs * 25]) <= 0.02


@pytest.mark.parametrize("limit", [1, 3, 10, 12, 25, 200])
@pytest.mark.parametrize(("size_factor", "job_count"), [(20, 3), (5, 20), (0.7, 500)])
def test_any_row_limit_is_detected(limit, size_factor, job_count):
    sizes = SIZE_DISTRIBUTIONS["log-normal"](np.random.default_rng(0), limit * size_factor, job_count)
    assert has_row_limit(sizes.clip(max=limit))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([500], True),
        ([500, 500], True),
        ([500, 120, 80], True),
        ([501], False),
        ([520, 300, 90], False),
        ([500, *range(100, 300, 10)], False),
        ([25] * 20 + [60, 140], True),
        (np.random.default_rng(0).binomial(200, 0.95, 40), True),
    ],
)
def test_top_k_exempt_jobs_and_removed_rows(sizes, expected):
    assert has_row_limit(sizes) == expected


@pytest.mark.parametrize("decimals", [0, 1])
def test_limit_that_retains_ties_is_detected(decimals):
    rows = make_varied_jobs().assign(score=lambda table: table.score.round(decimals))
    assert prepare_rows(rows).aggregates.dataset.rows == len(rows)
    with pytest.raises(AuditError, match=r"looks cut.* jobs "):
        prepare_rows(rows[rank_rows(rows, method="min") <= 25])


@pytest.mark.parametrize("dropped_columns", [[], ["score"]])
def test_gaps_in_rank_column_are_detected(dropped_columns):
    rows = (
        make_varied_jobs()
        .assign(rank=rank_rows)
        .drop(columns=dropped_columns)
        .sample(frac=0.6, random_state=0)
    )
    with pytest.raises(AuditError, match=r"rank column implies at least 2,\d{3} rows, but it has 1,800"):
        prepare_rows(rows)
    assert prepare_rows(rows, pool="unknown").aggregates.dataset.rows == 1800


def test_global_sentinel_and_windowed_ranks_are_not_gaps():
    rows = make_varied_jobs().assign(rank=rank_rows)
    for ranks in (rows.score.rank(ascending=False), rows["rank"].mask(rows["rank"] > 20, 999)):
        assert prepare_rows(rows.assign(rank=ranks)).aggregates.dataset.rows == 3000
    dated_rows = rows.assign(scored_at=["2026-02-01", "2026-03-01"] * 1500)
    assert prepare_rows(dated_rows, window={"from": "2026-03-01"}).aggregates.dataset.rows == 1500


def test_missing_worst_badge_is_detected_unless_blank_replaces_it():
    rows = make_tenant(0, 1000).drop(columns="score")
    with pytest.raises(AuditError, match="no row has the worst of 'badges', COLD"):
        prepare_rows(rows[rows.badge != "COLD"])
    assert prepare_rows(rows.replace({"COLD": pd.NA})).aggregates.dataset.rows == 1000
