import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.contingency_tables import StratifiedTable
from threadpoolctl import threadpool_limits

import audit
from audit.config.report import ReportSettings
from audit.errors import AuditError
from audit.report.pages import render_html
from audit.stats.contrasts import StratifiedContrast
from benchmarks.attribution import FEATURES, SCENARIOS, check_coverage, simulate_applications


def simulate_rows(name="linear", **sizes):
    return simulate_applications(SCENARIOS[name], 0, **sizes)


def compute_attribution(rows, features=FEATURES, **settings):
    (gap,) = audit.evaluate(rows, features=features, **settings).attribution
    total = sum(item.contribution for item in gap.contributions) + gap.unexplained
    assert total == pytest.approx(gap.gap, abs=1e-9)
    return gap


def get_contribution(gap, feature):
    return next(item for item in gap.contributions if item.feature == feature)


def render_report(rows, **settings):
    return render_html(audit.evaluate(rows, **settings), ReportSettings())


@pytest.mark.parametrize(
    ("name", "surrogate"), [("linear", "linear"), ("step", "boosted_trees"), ("v_shape", "boosted_trees")]
)
def test_a_planted_proxy_ranks_first(name, surrogate):
    gap = compute_attribution(simulate_rows(name, candidate_count=4000))
    assert (gap.group, gap.reference, gap.surrogate, gap.conclusion) == (
        "Female",
        "Male",
        surrogate,
        "explained",
    )
    assert gap.contributions[0].feature == "proxy"
    assert gap.contributions[0].contribution == pytest.approx(SCENARIOS[name].proxy_contribution, abs=0.08)
    assert gap.contributions[0].proxy_strength > 0.25 > 0.08 > get_contribution(gap, "noise").proxy_strength
    assert gap.equal_features.within_jobs < 0.8
    assert gap.equal_features.ratio == pytest.approx(1, abs=0.07)


def test_an_interaction_is_explained():
    scenario = replace(
        SCENARIOS["linear"], proxy_effect=lambda rows: rows["proxy"] * (rows["noise"] > 0) * 1.5
    )
    gap = compute_attribution(simulate_applications(scenario, 0, candidate_count=4000))
    assert (gap.surrogate, gap.contributions[0].feature) == ("boosted_trees", "proxy")
    assert gap.unexplained == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize("unknown_share", [0, 0.5])
def test_a_correlated_feature_does_not_absorb_a_direct_penalty(unknown_share):
    rows = simulate_rows("penalty", candidate_count=6000)
    rows.loc[rows.index < unknown_share * len(rows), "gender"] = None
    gap = compute_attribution(rows)
    assert gap.unexplained == pytest.approx(-0.5, abs=0.04)
    assert get_contribution(gap, "proxy").contribution == pytest.approx(0, abs=0.015)
    assert gap.equal_features.interval[1] < 0.8


def test_the_linear_parts_match_statsmodels():
    rows = simulate_rows("mixed", jobs_per_candidate=2)
    rows["female"] = 1.0 * (rows["gender"] == "Female")
    gap = compute_attribution(rows)

    def fit_model(formula):
        model = smf.ols(f"{formula} + C(job_id)", rows)
        return model.fit(cov_type="cluster", cov_kwds={"groups": rows["candidate_id"]})

    raw, adjusted = fit_model("score ~ female"), fit_model("score ~ female + " + " + ".join(FEATURES))
    assert (gap.gap, gap.unexplained) == pytest.approx((raw.params["female"], adjusted.params["female"]))
    assert gap.gap_interval == pytest.approx(raw.conf_int().loc["female"].tolist(), abs=0.001)
    assert gap.unexplained_interval == pytest.approx(adjusted.conf_int().loc["female"].tolist(), abs=0.001)
    expected = adjusted.params["proxy"] * fit_model("proxy ~ female").params["female"]
    assert gap.contributions[0].contribution == pytest.approx(expected)
    assert gap.pooled_gap == pytest.approx(smf.ols("score ~ female", rows).fit().params["female"])
    assert gap.conclusion == "partly_explained"


def test_the_stratified_ratio_matches_statsmodels():
    rng = np.random.default_rng(0)
    stratum_index = rng.integers(4, size=2000)
    is_member = rng.random(2000) < 0.2 + 0.15 * stratum_index
    is_success = rng.random(2000) < (0.2 + 0.1 * stratum_index) * np.where(is_member, 0.7, 1)
    ratio, (low, high) = StratifiedContrast(is_member, stratum_index).estimate_ratio(
        is_success, np.arange(2000), 5
    )
    tables = [
        pd.crosstab(~is_member[mask], ~is_success[mask]).to_numpy()
        for mask in np.eye(4, dtype=bool)[:, stratum_index]
    ]
    assert ratio == pytest.approx(StratifiedTable(tables).riskratio_pooled)
    assert low < 0.7 < high < 0.95


@pytest.mark.slow
def test_intervals_cover_the_planted_parts_with_repeat_applicants():
    sizes = {"candidate_count": 400, "jobs_per_candidate": 3}
    runs = pd.DataFrame(check_coverage(SCENARIOS["mixed"], seed, **sizes) for seed in range(50))
    assert 0.91 <= runs.to_numpy().mean() <= 0.99


@pytest.mark.parametrize("job_count", [6, 1500])
def test_the_parts_of_a_subsample_sum_to_the_full_gap(monkeypatch, job_count):
    rows = simulate_rows("mixed", candidate_count=12_000, job_count=job_count)
    monkeypatch.setattr("audit.studies.attribution.applications.MAX_SAMPLE_SIZE", 3000)
    gap = compute_attribution(rows)
    rows["female"] = 1.0 * (rows["gender"] == "Female")
    centered = rows[["female", "score"]] - rows.groupby("job_id")[["female", "score"]].transform("mean")
    assert gap.gap == pytest.approx(np.polyfit(centered["female"], centered["score"], 1)[0])
    assert gap.sampled_share == pytest.approx(0.25, abs=0.04)
    assert (gap.contributions[0].contribution, gap.unexplained) == pytest.approx((-0.4, -0.3), abs=0.06)


@pytest.mark.parametrize("dropped_columns", [[], ["candidate_id"]])
def test_row_order_and_thread_count_change_nothing(dropped_columns):
    rows = simulate_rows("step", candidate_count=800, jobs_per_candidate=2).drop(columns=dropped_columns)
    rows["score"] = rows["score"].round(1)
    with threadpool_limits(1):
        expected = compute_attribution(rows)
    assert compute_attribution(rows.sample(frac=1, random_state=0)) == expected


def test_features_come_from_either_table_and_may_be_blank():
    rows = simulate_rows(jobs_per_candidate=2)
    is_blank = rows["candidate_id"] % 10 < np.where(rows["gender"] == "Female", 6, 1)
    rows["score"] -= 2.0 * is_blank
    rows["noise"] = rows["noise"].mask(is_blank)
    candidates = rows[["candidate_id", "gender", "noise", "school"]].drop_duplicates()
    gap = compute_attribution(rows.drop(columns=["gender", "noise", "school"]), candidates=candidates)
    assert gap.contributions[0].feature == "noise"
    assert gap.contributions[0].contribution == pytest.approx(-1, abs=0.1)


def test_a_proxy_with_many_categories_leaves_nothing_unexplained():
    rows = simulate_rows(candidate_count=5000)
    rng = np.random.default_rng(1)
    is_penalized = rng.random(len(rows)) < np.where(rows["gender"] == "Female", 0.8, 0.2)
    rows["town"] = [f"town {index}" for index in rng.integers(120, size=len(rows)) + 120 * is_penalized]
    rows["score"] -= 1.5 * is_penalized
    gap = compute_attribution(rows, ["town", *FEATURES])
    assert (gap.conclusion, gap.contributions[0].feature) == ("explained", "town")
    assert gap.contributions[0].contribution == pytest.approx(-0.9, abs=0.07)


def test_unusable_features_are_flagged_and_contribute_nothing():
    rows = simulate_rows()
    rows = rows.assign(
        fixed=1, empty=np.nan, ticket="t" + rows["candidate_id"].astype(str), twin=rows["proxy"]
    )
    rows["rare"] = 1.0 * (rows.index < 4)
    expected = {
        "fixed": "constant",
        "empty": "constant",
        "rare": "constant",
        "ticket": "identifier",
        "score": "score_copy",
    }
    gap = compute_attribution(rows, [*FEATURES, "twin", *expected])
    warnings = {item.feature: item.warning for item in gap.contributions if item.warning}
    assert warnings == expected | {"proxy": "collinear", "twin": "collinear"}
    assert all(get_contribution(gap, name).contribution == 0 for name in expected)
    assert [item.contribution for item in gap.contributions[:2]] == pytest.approx([-0.2, -0.2], abs=0.03)


def test_the_protected_attribute_as_a_feature_is_reported_as_such():
    gap = compute_attribution(simulate_rows("penalty"), [*FEATURES, "gender"])
    assert (gap.conclusion, gap.contributions[0].feature) == ("protected_feature", "gender")
    assert gap.contributions[0].contribution == pytest.approx(-0.5, abs=0.05)


@pytest.mark.parametrize("penalty", [0.2, -0.45])
def test_a_protected_feature_is_reported_when_a_proxy_outweighs_or_cancels_it(penalty):
    rows = simulate_applications(replace(SCENARIOS["linear"], penalty=penalty), 0)
    gap = compute_attribution(rows, [*FEATURES, "gender"])
    assert gap.conclusion == "protected_feature"
    assert "depend on “gender”" in render_report(rows, features=[*FEATURES, "gender"])


def test_an_unused_copy_of_the_attribute_does_not_displace_the_proxy():
    gap = compute_attribution(simulate_rows(), [*FEATURES, "gender"])
    assert (gap.conclusion, gap.contributions[0].feature) == ("explained", "proxy")
    assert get_contribution(gap, "gender").proxy_strength == pytest.approx(1)


def test_lower_scores_and_ranks_keep_their_direction():
    rows = simulate_rows()
    expected = compute_attribution(rows)
    reversed_gap = compute_attribution(rows.assign(score=-rows["score"]), lower_is_better=True)
    assert (reversed_gap.gap, reversed_gap.lower_is_better) == (pytest.approx(-expected.gap), True)
    ranks = rows.groupby("job_id")["score"].rank(ascending=False).astype(int)
    ranked = compute_attribution(rows.drop(columns="score").assign(rank=ranks))
    assert (ranked.unit, ranked.contributions[0].feature) == ("normal_score", "proxy")
    assert ranked.gap == pytest.approx(expected.gap / expected.score_standard_deviation, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "conclusion"),
    [
        ({"features": ["proxy", "noise"]}, "poor_fit"),
        ({"features": ["score"]}, "poor_fit"),
        ({"features": FEATURES, "pool": "unknown"}, "partial_pool"),
    ],
)
def test_an_unreliable_surrogate_gives_no_conclusion(settings, conclusion):
    result = audit.evaluate(simulate_rows(), **settings)
    assert result.attribution[0].conclusion == conclusion
    page = render_html(result, ReportSettings())
    assert "No conclusion" in page and "“proxy”" not in page and "The parts of the score gap" not in page


def test_data_that_cannot_be_attributed_says_why():
    rows = simulate_rows(candidate_count=400)
    assert "no two groups each have 30 scored candidates" in render_report(rows[:40], features=FEATURES)
    for table, key in [
        (rows.drop(columns="score"), "attribution_missing_scores"),
        (rows.drop(columns="candidate_id").assign(count=3), "count_study_columns"),
    ]:
        result = audit.evaluate(
            table, features=FEATURES, columns={"count": "count"} if "count" in table else {}
        )
        assert result.attribution is None
        assert key in [note.key for note in result.ledger.notes]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (["skil"], "(?s)'skil'.*features|features.*'skil'"),
        (["skill", "skill"], "'skill' more than once"),
        (3, "must be a list"),
        (["skill", "Badge"], "the badge column, which is not a model input"),
    ],
)
def test_invalid_features_name_the_cause(features, message):
    with pytest.raises(AuditError, match=message):
        audit.evaluate(simulate_rows(candidate_count=100), features=features)


def test_the_report_gains_a_section_and_keeps_its_findings():
    rows = simulate_rows().replace({"school": {"A": "Secret College"}})
    plain, result = audit.evaluate(rows), audit.evaluate(rows, features=FEATURES)
    assert plain.attribution is None
    assert (result.verdict, result.analyses) == ("adverse", plain.analyses)
    (entry,) = result.to_dict()["attribution"]
    assert {"attribute", "group", "reference", "gap", "unexplained", "r_squared"} <= entry.keys()
    assert {"feature", "contribution", "interval"} <= entry["contributions"][0].keys()
    plain_page, page = (render_html(item, ReportSettings()) for item in (plain, result))
    assert "Secret College" not in page + json.dumps(result.to_dict())
    assert "What drives the gap?" in page and "Explained does not mean justified" in page
    assert "The feature “proxy” contributes most" in page
    assert "What drives the gap?" not in plain_page
    assert all(text in plain_page for text in ("bias-audit probe", "bias-audit alternatives", "“features”"))
