"""A table with a `count` column gives the results of its expansion into one row for each person."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import audit
from audit.privacy.population import Population
from tests.aggregation.datasets import prepare_rows
from tests.tenants import get_group

LL144 = {
    "audit_date": "2026-06-01",
    "distribution_date": "2026-01-01",
    "auditor": "A",
    "data_source": "B",
    "data_explanation": "C",
    "population": "applicants",
}
THRESHOLDS = {"WARM": 0.6, "HOT": 0.85}


def make_counts(seed=0, max_count=60, **columns):
    """A row for each combination of the values in `columns`. Some are repeated, and some counts are 0."""
    rng = np.random.default_rng(seed)
    columns = {"gender": ["Female", "Male"], "badge": ["COLD", "WARM", "HOT"]} | columns
    columns = {name: values for name, values in columns.items() if values}
    table = pd.DataFrame(itertools.product(*columns.values()), columns=list(columns))
    table = pd.concat([table, table.sample(frac=0.3, random_state=rng)], ignore_index=True)
    return table.assign(count=rng.integers(0, max_count, len(table)))


def make_two_by_two(female, male):
    """`female` and `male` are the counts of HOT and of COLD."""
    return pd.DataFrame(
        {"gender": ["Female"] * 2 + ["Male"] * 2, "badge": ["HOT", "COLD"] * 2, "count": [*female, *male]}
    )


def expand_rows(table):
    return table.loc[table.index.repeat(table["count"])].drop(columns="count").reset_index(drop=True)


def dump_raw_figures(result):
    """Return everything that depends on neither a random draw nor the form of the input."""
    figures = result.model_dump(mode="json", exclude={"provenance"})
    figures["ledger"]["notes"] = [note for note in figures["ledger"]["notes"] if "count" not in note["key"]]
    figures["analyses"] = [analysis for analysis in figures["analyses"] if analysis["sample"] == "raw"]
    for analysis in figures["analyses"]:
        (analysis["balancing"] or {}).pop("agrees", None)
    return figures


def flatten_json(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flatten_json(item, f"{path}/{name}").items()}


def assert_equals_expansion(table, **settings):
    actual, expected = (audit.evaluate(rows, **settings) for rows in (table, expand_rows(table)))
    assert flatten_json(dump_raw_figures(actual)) == pytest.approx(flatten_json(dump_raw_figures(expected)))
    return actual


@pytest.mark.parametrize("seed", range(2))
def test_strata_ledger_and_summary_equal_expansion(seed):
    table = make_counts(
        seed,
        job_id=["a", "b", "c"],
        race=["White", "Black", "Prefer not to say"],
        badge=["COLD", "WARM", "HOT", None],
        scored_at=["2025-12-05", "2026-01-05", "2026-02-05"],
        source=["web", "import"],
    )
    table["job_category"] = table.job_id.map({"a": "x", "b": "x", "c": "y"})
    settings = {"window": {"from": "2026-01-01"}, "filter": {"source": "web"}, "pool": "scored"}
    result = assert_equals_expansion(table, ll144=LL144, **settings)
    assert {table.scope for table in result.strata} == {"jobs", "job_categories", "months"}
    assert result.ledger.scores.rows_read == table["count"].sum()


@pytest.mark.parametrize(("seed", "order_column"), [(0, "score"), (1, "score"), (2, "rank")])
def test_shortlist_cutoffs_and_median_equal_expansion(seed, order_column):
    table = make_counts(seed, job_id=["a", "b"], race=["White", "Black"], badge=None, draw=range(10))
    table["score"] = np.random.default_rng(seed).random(len(table)).round(8)
    if order_column == "rank":
        table["rank"] = table.pop("score").rank()
    settings = {"thresholds": THRESHOLDS, "ll144": LL144} if order_column == "score" else {}
    result = assert_equals_expansion(table.drop(columns="draw"), top_k=137, pool="scored", **settings)
    assert result.cutoffs
    assert sum(group.rates["shortlist"].successes for group in result.analysis("gender").groups) == 2 * 137


@pytest.mark.parametrize("counts", [(2, 2, 2, 2), (2, 3, 2, 2), (2, 2, 2, 3), (1, 1, 1, 9), (6, 1, 2, 3)])
def test_weighted_median(counts):
    table = pd.DataFrame({"gender": "Male", "score": [0.1, 0.5, 0.7, 0.9], "count": counts})
    aggregates = prepare_rows(table, thresholds=THRESHOLDS, ll144=LL144).aggregates
    assert aggregates.application_counts.median == pytest.approx(np.median(expand_rows(table).score))


def test_inferred_labels_equal_expansion():
    table = make_counts(
        gender=None, last_name=["Garcia", "Olson", "Washington", "Mu?oz", None], age=["25", "55", "300"]
    )
    assert assert_equals_expansion(table).analysis("race").origins.inferred > 0


@pytest.mark.parametrize("count", [4, 5])
@pytest.mark.parametrize("label", ["Non-binary", "Zebra"])
def test_five_person_thresholds_count_people(label, count):
    rare_row = pd.DataFrame({"gender": [label], "badge": "HOT", "count": count})
    result = assert_equals_expansion(pd.concat([make_counts(), rare_row], ignore_index=True))
    published_names = [group.group for group in result.analysis("gender").groups if not group.withheld]
    assert (label in published_names) == (count == 5)


@pytest.mark.slow
@pytest.mark.parametrize("has_scores", [False, True])
def test_disclosure_control_omits_people_not_rows(has_scores):
    table = make_counts(max_count=200, race=["White", "Black"], job_id=["a", "b"])
    small_cell = pd.DataFrame(
        {"gender": "Female", "race": "Asian", "badge": ["HOT"], "job_id": "a", "count": 2}
    )
    other_cell = small_cell.assign(gender="Male", count=300)
    table = pd.concat([table, small_cell, other_cell], ignore_index=True)
    if has_scores:
        table["score"] = table.badge.map({"COLD": 0.1, "WARM": 0.7, "HOT": 0.9})
    settings = {"ll144": LL144, "pool": "scored"}
    actual, expected = (audit.evaluate(rows, **settings) for rows in (table, expand_rows(table)))

    def list_sizes(result):
        analyses = [analysis for analysis in result.analyses if analysis.sample == "raw"]
        rows = [row for table in result.ll144.sections[0].tables for row in table.rows]
        # How many pad a category depends on who was drawn before, but it is never a whole counted row.
        assert 0 < max(row.omitted_applicants for row in rows) < 10
        return (
            [(item.withheld_labels, [group.candidates for group in item.groups]) for item in analyses],
            [(row.people, row.selected is None) for row in rows],
        )

    assert any(analysis.withheld_labels for analysis in actual.analyses)
    assert list_sizes(actual) == list_sizes(expected)
    shuffled = audit.evaluate(table.sample(frac=1, random_state=1), **settings)
    assert shuffled.model_dump(exclude={"provenance"}) == actual.model_dump(exclude={"provenance"})


def test_omitted_people_are_a_simple_random_sample():
    counts = []
    for seed in range(400):
        population = Population(np.arange(2, dtype=np.uint64), np.array([3, 9]), seed)
        population.select_candidates(np.array([1, 5]))
        is_selected = population.select_first_candidates(np.ones(2, bool), 4)
        assert population.weights[is_selected].tolist() == [1] * 4
        counts.append(np.count_nonzero(population.expand_values(np.arange(2))[is_selected] == 0))
    assert [np.mean(counts), np.var(counts)] == pytest.approx(hypergeom.stats(12, 3, 4), abs=0.12)


def test_ties_and_balanced_sample_are_hypergeometric():
    job_ids = range(300)
    table = make_two_by_two((20, 50), (40, 190)).merge(pd.Series(job_ids, name="job_id"), how="cross")
    table["score"] = np.where(table.badge == "HOT", 0.9, 0.1)
    settings = {"badges": ["COLD", "HOT"], "top_k": 30, "pool": "scored"}
    cells = prepare_rows(table, **settings).aggregates.by_job["gender"]
    female_counts, male_counts = cells.counts[2].reshape(-1, 2).T
    assert (female_counts + male_counts == 30).all()
    assert [female_counts.mean(), female_counts.var()] == pytest.approx(hypergeom.stats(60, 20, 30), abs=0.7)

    result = audit.evaluate(table, **settings)
    raw, balanced = (get_group(result, "Male", sample=sample) for sample in ("raw", "balanced"))
    assert balanced.candidates == 70 * 300
    for rate in ("overall", "shortlist"):
        mean, variance = hypergeom.stats(raw.candidates, raw.rates[rate].successes, balanced.candidates)
        assert abs(balanced.rates[rate].successes - mean) < 4 * variance**0.5


@pytest.mark.parametrize("scale", [100_000, 999_000])
def test_large_totals_do_not_overflow(scale):
    table = make_two_by_two((10, 90), (75, 75)).merge(pd.Series(list("abcd"), name="job_id"), how="cross")
    table = table.assign(
        count=table["count"] * scale,
        score=np.where(table.badge == "HOT", 0.9, 0.1),
        job_category=table.job_id < "c",
    )
    result = audit.evaluate(table, badges=["COLD", "HOT"], top_k=100 * scale, pool="scored", ll144=LL144)
    rate = get_group(result, "Female").rates["overall"]
    assert (result.verdict, result.scope.candidates) == ("adverse", 1000 * scale)
    assert (rate.successes, rate.trials) == (40 * scale, 400 * scale)
    assert rate.interval == pytest.approx((0.2, 0.2), abs=1e-3)
    assert result.ll144.people == 1000 * scale
    for strata in result.strata:
        if strata.rate == "overall":
            assert set(np.round(strata.impact_ratio, 6)) == {0.2, 1}


@pytest.mark.parametrize(
    ("change_table", "expected"),
    [
        (lambda table: table.assign(count=[5, None, 5, 5]), "blank, negative or not a whole"),
        (lambda table: table.assign(count=[5, -1, 5, 5]), "blank, negative or not a whole"),
        (lambda table: table.assign(count=[5, 2.5, 5, 5]), "blank, negative or not a whole"),
        (lambda table: table.assign(count=["5", "<5", "5", "5"]), "blank, negative or not a whole"),
        (lambda table: table.assign(count=[5, 3_000_000_000, 5, 5]), "limit of 999,999,999"),
        (lambda table: table.assign(count=750_000_000), "total 3,000,000,000"),
        (lambda table: table.assign(count=0), "no rows with a count above 0"),
        (lambda table: table.assign(candidate_id=list("aabc")), "occurs in several rows"),
        (lambda table: table.assign(gender=["F", "Total", "M", "M"]), "counted twice"),
        (lambda table: table.rename(columns={"count": "n"}), 'columns = { count = "n" }'),
        (lambda table: table.assign(weight=[1.5, 2, 1, 1]), 'columns = { count = "weight" }'),
    ],
)
def test_invalid_counts_raise_error(change_table, expected):
    with pytest.raises(audit.AuditError, match=expected):
        audit.evaluate(change_table(make_two_by_two((5, 45), (25, 25))))


def test_shared_pool_raises_error():
    with pytest.raises(audit.AuditError, match="one row for each person and job"):
        audit.evaluate(make_counts(), pool="candidates")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (make_counts(badge=["WARM", "HOT"]), "no row has the worst"),
        (
            make_two_by_two((5, 45), (25, 25)).merge(pd.DataFrame({"job_id": [1, 2, 3]}), how="cross"),
            "exactly 100",
        ),
        (make_two_by_two((20, 40), (25, 25)).assign(score=[0.1, 0.9, 0.2, 0.8]), "ranks COLD rows above HOT"),
        (make_two_by_two((20, 40), (25, 25)).assign(score=[9, 1, 8, 2], rank=[3, 1, 4, 2]), "disagree"),
    ],
)
def test_checks_count_people(table, expected):
    for rows in (table, expand_rows(table)):
        with pytest.raises(audit.AuditError, match=expected):
            audit.evaluate(rows)


@pytest.mark.parametrize(
    ("header", "settings", "is_weight"),
    [
        ("Count", {}, True),
        ("n", {"columns": {"count": "n"}}, True),
        ("priors_count", {}, False),
        ("job.count", {}, False),
        ("count", {"ignore": ["count"]}, False),
        ("count", {"columns": {"count": ""}}, False),
        ("count", {"attributes": ["count"]}, False),
        ("count", {"bands": {"count": [20]}}, False),
        ("count", {"traits": ["count"]}, False),
        ("Count", {"alternatives": {"attribute": "gender", "features": ["Count"]}}, False),
    ],
)
def test_only_count_column_is_a_weight(header, settings, is_weight):
    table = make_two_by_two((5, 45), (25, 25)).rename(columns={"count": header})
    dataset = prepare_rows(table.assign(candidate_id=list("abcd")), **settings).aggregates.dataset
    assert dataset.candidates == (100 if is_weight else 4)


def test_zero_counts_and_row_level_studies_have_notes():
    table = make_two_by_two((0, 45), (25, 25)).assign(outcome=[1, 0, 1, 0])
    result = audit.evaluate(table)
    notes = {note.key: note.count for note in result.ledger.notes}
    assert notes == {"count_rows": 3, "zero_count_rows": 1, "count_study_columns": 1}
    assert result.outcomes is None
