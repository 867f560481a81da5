"""Ranking, deduplication and input checks."""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import audit
from audit.aggregation import dataset, job_aggregator, row_table
from audit.aggregation.ranking import encode_ordinals, order_within_jobs
from tests.tenants import expand_counts, get_group, make_tenant


def get_row_counts(result):
    row_counts = {entry.key: entry.count for entry in result.ledger.scores.lines}
    assert sum(row_counts.values()) == result.ledger.scores.rows_read
    return row_counts


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("dropped_columns", [[], ["candidate_id"], ["candidate_id", "job_id"]])
def test_result_is_independent_of_row_order(is_tied, dropped_columns):
    rows = make_tenant(1, 900, 4, 2).drop(columns=dropped_columns)
    rows["score"] = 0.5 if is_tied else rows.score.round(1)
    first, second = (audit.evaluate(rows.sample(frac=1, random_state=seed), top_k=100) for seed in (1, 2))
    assert first.analysis("race", "balanced") is not None
    assert (first.analyses, first.strata, first.jobs) == (second.analyses, second.strata, second.jobs)
    assert sum(group.shortlisted for group in first.analysis("gender").groups) == 100 * first.scope.jobs


@pytest.mark.parametrize("dropped_columns", [[], ["candidate_id"]])
def test_tie_breaking_is_unbiased_in_raw_and_balanced_samples(dropped_columns):
    rows = make_tenant(2, 20_000, genders={"Female": 0.2, "Male": 0.8}, races=None).assign(score=1.0)
    rows = rows.sort_values("gender").drop(columns=dropped_columns)
    result = audit.evaluate(rows, top_k=5000)
    for sample in ("raw", "balanced"):
        for group in result.analysis("gender", sample).groups:
            assert group.rates["shortlist"].rate == pytest.approx(0.25, abs=0.025)
    assert audit.evaluate(rows, top_k=5000, seed=1).analyses != result.analyses


def test_result_is_independent_of_batch_size(monkeypatch):
    rows = make_tenant(3, 600, 30, 5).assign(job_category=lambda table: table.job_id.str[-1])
    rows = pd.concat([rows, rows[::7]])
    expected = audit.evaluate(rows, top_k=20)
    monkeypatch.setattr(row_table, "BATCH_ROWS", 64)
    monkeypatch.setattr(dataset, "MAX_ROW_BYTES", 20_000)
    monkeypatch.setattr(job_aggregator, "MAX_DERIVED_BYTES", 5000)
    assert audit.evaluate(rows, top_k=20).to_dict() == expected.to_dict()


@pytest.mark.parametrize("job_count", [100, 127, 128])
def test_result_is_independent_of_count_type(job_count, monkeypatch):
    rows = make_tenant(3, 60, job_count, job_count)
    settings = {"top_k": 20, "pool": "scored"}
    expected = audit.evaluate(rows, **settings)
    monkeypatch.setattr(job_aggregator, "MIN_NARROWED_CANDIDATES", 0)
    assert audit.evaluate(rows, **settings).to_dict() == expected.to_dict()


@pytest.mark.parametrize("seed", range(30))
def test_ranks_match_reference_sort(seed):
    rng = np.random.default_rng(seed)
    job_bounds = np.r_[0, np.cumsum(rng.integers(1, 25, seed % 8 + 1))]
    adjacent_floats = [np.nextafter(1, 2), np.nextafter(-1, 0), 5e-324]
    scores = rng.choice([-np.inf, -1e300, -1.0, -0.0, 0.0, 1.0, 2.0, *adjacent_floats], job_bounds[-1])
    keys = rng.permutation(job_bounds[-1]).astype(np.uint64) << np.uint64(seed)
    order = order_within_jobs(encode_ordinals(scores), job_bounds, 1, keys.take)
    for start, stop in pairwise(job_bounds):
        descending_order = sorted(range(start, stop), key=lambda row: (scores[row], keys[row]), reverse=True)
        assert order[start:stop].tolist() == descending_order


def test_ties_are_broken_within_top_k_and_at_integer_percentiles():
    rng, row_count = np.random.default_rng(0), 5050
    scores, keys = rng.integers(0, 700, row_count) / 7, rng.permutation(row_count).astype(np.uint64)
    ranks = np.argsort(order_within_jobs(encode_ordinals(scores), np.array([0, row_count]), 120, keys.take))
    sorted_ranks = ranks[np.lexsort((keys, scores))[::-1]]
    assert sorted_ranks[:120].tolist() == list(range(120))
    for rounding in (0.01, 0.99):
        assert (
            (sorted_ranks + rounding) * 100 // row_count
            == (np.arange(row_count) + rounding) * 100 // row_count
        ).all()


def test_rank_column_and_lower_is_better_match_score_result():
    rows = make_tenant(4, 800, 3, 2)
    expected = audit.evaluate(rows, top_k=100).analyses
    ranked = rows.assign(rank=rows.groupby("job_id").score.rank(ascending=False)).drop(columns="score")
    assert audit.evaluate(ranked, top_k=100).analyses == expected
    assert (
        audit.evaluate(rows.assign(score=-rows.score), top_k=100, lower_is_better=True).analyses == expected
    )
    with pytest.raises(audit.AuditError, match="lower_is_better = true"):
        audit.evaluate(rows.assign(score=-rows.score), top_k=100)


def test_inverted_badge_order_raises_error():
    with pytest.raises(audit.AuditError, match="ranks WARM rows above COLD rows"):
        audit.evaluate(make_tenant(4, 800, 3, 2), badges=["WARM", "COLD", "HOT"])


def test_balanced_sample_preserves_original_shortlist():
    genders = {"Female": 0.1, "Male": 0.895, "Non-binary": 0.005}
    rows = make_tenant(
        5, 12_000, 4, 2, genders=genders, races=None, shift=lambda table: -0.4 * (table.gender == "Female")
    )
    result = audit.evaluate(rows)
    raw, female_group = result.analysis("gender"), get_group(result, "Female")
    assert (raw.balancing.per_group, raw.balancing.left_out) == (female_group.candidates, ("Non-binary",))
    assert get_group(result, "Female", sample="balanced").badges == female_group.badges
    male_group = get_group(result, "Male", sample="balanced")
    assert male_group.candidates == female_group.candidates
    assert male_group.rates["shortlist"].rate == pytest.approx(
        get_group(result, "Male").rates["shortlist"].rate, abs=0.02
    )


def test_missing_balanced_sample_has_reason():
    result = audit.evaluate(expand_counts({"Female": (9, 99), "Male": (30, 300)}))
    assert result.analysis("gender", "balanced") is None
    assert "100 candidates" in result.analysis("gender").balancing.reason


def test_deduplication_retains_latest_row():
    rows = make_tenant(6, 400, 3, 2).assign(scored_at="2026-03-02")
    stale = rows[:50].assign(score=9.0, badge="HOT", scored_at="2026-03-01")
    result = audit.evaluate(pd.concat([rows, stale, rows[30:60]]).sample(frac=1, random_state=0), top_k=50)
    assert result.analyses == audit.evaluate(rows, top_k=50).analyses
    assert get_row_counts(result) == {"scored": 800, "repeated": 30, "superseded": 50}


@pytest.mark.parametrize("timestamps", [None, ("2026-03-01", "2026-03-01"), ("2026-03-01", None)])
def test_conflicting_duplicates_raise_error(timestamps, tmp_path):
    rows = make_tenant(6, 100, 2, 1)
    duplicate = rows[10:11].assign(score=9.0)
    if timestamps:
        rows["scored_at"], duplicate["scored_at"] = timestamps
    pd.concat([rows, duplicate]).to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(
        audit.AuditError, match=r"scores.csv, line 12: .*\(1 conflicting row\).*scored_at"
    ) as error:
        audit.evaluate(tmp_path / "scores.csv")
    assert "c10" not in str(error.value)


def test_unscored_rows_count_in_pool_but_not_shortlist():
    rows = make_tenant(7, 1000, races=None)
    rows.loc[(rows.gender == "Female") & (rows.index % 2 == 0), ["score", "badge"]] = None
    result = audit.evaluate(rows, top_k=5000)
    female_group, unscored_count = get_group(result, "Female"), rows.score.isna().sum()
    assert (
        female_group.not_scored,
        female_group.pool - female_group.shortlisted,
        get_row_counts(result)["not_scored"],
    ) == (unscored_count,) * 3
    assert result.verdict == "adverse"


@pytest.fixture(scope="module")
def truncated_tables():
    rows = make_tenant(8, 3000, 5, 5, shift=lambda table: -0.4 * (table.gender == "Female"))
    candidates = rows[["candidate_id", "gender", "race"]].drop_duplicates()
    top_rows = rows[rows.groupby("job_id").score.rank(ascending=False) <= 500]
    return rows, top_rows.drop(columns=["gender", "race"]), candidates


@pytest.mark.parametrize("top_k", [500, 460, 100, 2000])
def test_truncated_table_error_lists_pool_options(truncated_tables, top_k):
    with pytest.raises(audit.AuditError, match=r'(?s)looks cut.*"scored".*"candidates".*"unknown"'):
        audit.evaluate(*truncated_tables[1:], top_k=top_k)


def test_truncation_is_detected_despite_window_or_duplicates(truncated_tables):
    _, top_rows, candidates = truncated_tables
    timestamped_rows = top_rows.assign(
        scored_at=np.where(np.arange(len(top_rows)) % 7, "2026-03-01", "2026-02-01")
    )
    with pytest.raises(audit.AuditError, match="looks cut"):
        audit.evaluate(timestamped_rows, candidates, window={"from": "2026-03-01"})
    repeated = pd.concat(
        pd.concat([job[: 499 - index], job[: index + 1]])
        for index, (_, job) in enumerate(top_rows.groupby("job_id"))
    )
    with pytest.raises(audit.AuditError, match="looks cut"):
        audit.evaluate(repeated, candidates)


@pytest.mark.parametrize("placeholder", [None, 0])
def test_placeholder_score_column_with_rank_column_raises_error(placeholder):
    rows = make_tenant(4, 800).assign(rank=lambda table: table.score.rank(ascending=False), score=placeholder)
    with pytest.raises(audit.AuditError, match="also a rank column"):
        audit.evaluate(rows)
    assert audit.evaluate(rows, columns={"score": ""}).scope.ordered_by == "rank"


def test_pool_candidates_recovers_shortlist_rate(truncated_tables):
    expected, result = (
        audit.evaluate(truncated_tables[0]),
        audit.evaluate(*truncated_tables[1:], pool="candidates"),
    )
    for rate in ("selection", "shortlist"):
        assert get_group(result, "Female").rates[rate] == get_group(expected, "Female").rates[rate]
    assert result.verdict == "adverse"
    assert "shortlisted with" in next(
        finding.text for finding in result.findings if finding.rate == "overall"
    )


def test_pool_unknown_computes_only_selection_rate(truncated_tables):
    result = audit.evaluate(*truncated_tables[1:], pool="unknown")
    rates = get_group(result, "Female").rates
    assert [name for name, rate in rates.items() if rate.rate is not None] == ["selection"]
    assert result.verdict == "inconclusive"


def test_pool_candidates_without_candidates_table_is_incomplete():
    rows = make_tenant(9, 6000, 10, 10, races=None)
    result = audit.evaluate(
        rows[rows.groupby("job_id").score.rank(ascending=False) <= 500], pool="candidates"
    )
    assert [reason.code for reason in result.analysis("gender").reasons] == ["pool_incomplete"]


def test_complete_table_is_not_detected_as_truncated():
    assert audit.evaluate(make_tenant(0, 520, 4, 4)).scope.pool == "scored"
    assert audit.evaluate(expand_counts({"Female": (90, 260), "Male": (90, 260)})).scope.pool == "scored"


@pytest.mark.parametrize(("max_job_size", "is_truncated"), [(100, False), (90, True)])
def test_coincidentally_equal_job_sizes_are_not_truncation(max_job_size, is_truncated):
    sizes = np.repeat(np.arange(51, 101), 6).clip(max=max_job_size)
    rows = make_tenant(0, int(sizes.sum())).assign(job_id=np.repeat(np.arange(len(sizes)), sizes))
    with pytest.raises(audit.AuditError, match="looks cut") if is_truncated else nullcontext():
        assert audit.evaluate(rows).scope.jobs == 300


def test_truncation_is_detected_when_jobs_share_top_candidates():
    rows = make_tenant(1, 2000, 3, 3, persistence=1)
    top_rows = rows[rows.groupby("job_id").score.rank(ascending=False) <= 500]
    with pytest.raises(audit.AuditError, match="looks cut"):
        audit.evaluate(
            top_rows.drop(columns=["gender", "race"]), rows[["candidate_id", "gender"]].drop_duplicates()
        )


def test_no_attribute_raises_error():
    with pytest.raises(audit.AuditError, match="No attribute has two groups"):
        audit.evaluate(expand_counts({"Female": (9, 99)}).rename(columns={"gender": "job_id"}))


@pytest.mark.parametrize(
    ("columns", "settings", "note_key"),
    [
        ({"gender": "Female"}, {}, None),
        ({"gender": ["Female"] * 96 + ["Male"] * 4}, {}, "withheld_labels"),
        ({"gender": None, "race": "Prefer not to say"}, {}, None),
        ({"veteran": "No"}, {}, None),
        ({"team": None}, {"attributes": ["team"]}, None),
        ({"first_name": "Andrea", "country": "Italy"}, {}, "outside_us_by_country"),
        ({"last_name": "Mu?oz"}, {}, "corrupt_names"),
        ({"full_name": "REDACTED"}, {}, "placeholder_names"),
    ],
)
def test_unusable_attribute_gives_inconclusive_report(columns, settings, note_key, tmp_path):
    rows = make_tenant(candidates=100, genders=None, races=None).assign(**columns)
    result = audit.evaluate(rows, **settings)
    assert result.verdict == "inconclusive"
    assert "no two groups to compare" in result.headline
    assert "impact_ratio" in result.to_frame().columns
    assert [note.key for note in result.ledger.notes] == ([note_key] if note_key else [])
    result.write(tmp_path, formats=("html", "xlsx"))
    assert all(note.label[:40] in (tmp_path / "report.html").read_text() for note in result.ledger.notes)
