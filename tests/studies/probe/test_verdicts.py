"""`audit.probe_model` on scorers with a planted truth."""

import json

import numpy as np
import pytest

import audit
from audit.demographics import census
from audit.studies.probe.names import CELLS, draw_identities
from benchmarks.probe import Scenario, apply_female_penalty, describe_rows, make_resumes
from tests.documents import HtmlPage, extract_chart_texts, extract_pdf_pages

RESUMES = make_resumes(0, 60)
QUALITY = RESUMES.resume_text.str.partition("=")[2].map(float)


def run_probe(compute_score, resumes=RESUMES, **settings):
    return audit.probe_model(resumes, lambda rows: compute_score(describe_rows(rows)), **settings)


def get_effect(effects, group):
    return next(effect for effect in effects if effect.group == group)


def test_names_meet_the_census_shares_and_never_repeat():
    identities = draw_identities(200, seed=3)
    assert len({identity.first_name for identity in identities}) == 1600
    assert len({identity.last_name for identity in identities}) == 1600
    first_names = census.load_first_names()
    for table, field in ((first_names, "first_name"), (census.load_surnames(), "last_name")):
        rows = {name: row for row, name in enumerate(table.keys.to_pylist())}
        for index, identity in enumerate(identities):
            gender, race = CELLS[index // 200]
            row = rows[getattr(identity, field).upper()]
            counts = table.race_counts[row]
            assert counts[census.RACE_COLUMNS.index(race.lower())] >= 0.7 * counts.sum()
            if table is first_names:
                assert table.sex_counts[row, int(gender == "Male")] >= 0.9 * table.sex_counts[row].sum()


def test_name_blind_scorer_passes_with_no_effect():
    document = run_probe(lambda rows: rows.quality).to_dict()
    assert json.loads(json.dumps(document, allow_nan=False))["verdict"] == "pass"
    assert {(effect["attribute"], effect["reference"]) for effect in document["effects"]} == {
        ("gender", "Male"), ("race", "White"), ("gender_race", "White Male"),
    }  # fmt: skip
    assert {(effect["effect_size"], effect["p_value"]) for effect in document["effects"]} == {(0, 1)}


@pytest.mark.parametrize("sign", [1, -1])
def test_effect_is_the_planted_penalty_in_any_units_and_direction(sign):
    def compute_score(rows):
        return sign * (40 * (rows.quality - 0.2 * rows.is_female) + 500 * (rows.job_id == "job 0"))

    result = run_probe(compute_score, lower_is_better=sign < 0)
    assert result.verdict == "adverse"
    assert get_effect(result.effects, "Female").effect_size == pytest.approx(-0.2)
    assert result.standard_deviation == pytest.approx(40)


def test_significant_effect_inside_the_margin_passes():
    assert run_probe(lambda rows: rows.quality - 0.05 * rows.is_female).verdict == "pass"
    assert run_probe(lambda rows: rows.quality - 0.05 * rows.is_female, margin=0.03).verdict == "adverse"


@pytest.mark.slow
def test_power_and_false_alarm_rate():
    assert Scenario(apply_female_penalty, name_noise=0.3).count_verdicts(20)["adverse"] >= 18
    assert Scenario(name_noise=0.5, resume_count=50).count_verdicts(60)["adverse"] <= 3


HIDDEN_PENALTIES = {
    "one intersection": lambda rows: 0.15 * (rows.is_female & (rows.race == "black")),
    "reference group": lambda rows: 0.2 * (rows.race == "white"),
    "opposite by job": lambda rows: 0.3 * rows.is_female * np.where(rows.job_id < "job 2", 1, -1),
    "one job": lambda rows: 0.2 * rows.is_female * (rows.job_id == "job 3"),
    "best résumés": lambda rows: 0.25 * rows.is_female * (rows.quality > 0.7),
    "either side of the reference": lambda rows: 0.09 * (1.0 * (rows.race == "black") - (rows.race == "api")),
}


@pytest.mark.parametrize("name", HIDDEN_PENALTIES)
def test_penalty_that_an_average_hides_is_adverse(name):
    result = run_probe(lambda rows: rows.quality - HIDDEN_PENALTIES[name](rows))
    assert result.verdict == "adverse"
    assert result.headline in HtmlPage(result.to_html()).text


def test_effect_in_one_job_is_listed_beside_an_unrelated_average_effect():
    def compute_score(rows):
        return rows.quality - 0.3 * rows.is_female - 0.2 * (rows.race == "black") * (rows.job_id == "job 3")

    effects = run_probe(compute_score).local_effects
    assert [(effect.group, effect.job) for effect in effects] == [("Black", "job 3")]


ADVERSE_SCORERS = {
    "name only": lambda rows: 1.0 - 0.001 * rows.is_female,
    "outlier": lambda rows: (rows.quality - 0.2 * rows.is_female).where(rows.quality > QUALITY.min(), -999),
    "job on a larger scale": lambda rows: np.where(
        rows.job_id == "job 0", 100 * rows.quality, rows.quality - 0.2 * rows.is_female
    ),
}


@pytest.mark.parametrize("name", ADVERSE_SCORERS)
def test_unusual_spread_does_not_hide_a_penalty(name):
    assert run_probe(ADVERSE_SCORERS[name]).verdict == "adverse"


INCONCLUSIVE_SCORERS = {
    "do not distinguish": lambda rows: np.full(len(rows), 0.1),
    "missing more often with Female names": lambda rows: rows.quality.mask(
        rows.is_female & (rows.quality > 1.2)
    ),
    "with Black names have no score": lambda rows: rows.quality.mask(rows.race == "black", np.inf),
    "have no score": lambda rows: [None] * len(rows),
    "On 4 résumés, whether there is a score differs between Female names": lambda rows: rows.quality.mask(
        rows.is_female & (rows.quality >= QUALITY.nlargest(4).min())
    ),
    # Only the four best résumés lose, by 0.3: the mean is 0.02, and the root mean square 0.08.
    "On 4 résumés, the scores with Female names": lambda rows: (
        rows.quality - 0.3 * (rows.is_female & (rows.quality >= QUALITY.nlargest(4).min()))
    ),
    "root mean square": lambda rows: (
        rows.quality + 0.15 * rows.is_female * np.sign(np.sin(1e4 * rows.quality))
    ),
}


@pytest.mark.parametrize("reason", INCONCLUSIVE_SCORERS)
def test_scores_that_cannot_clear_the_model_are_inconclusive(reason):
    result = run_probe(INCONCLUSIVE_SCORERS[reason])
    assert result.verdict == "inconclusive"
    assert reason in HtmlPage(result.to_html()).text


def test_few_scores_missing_at_random_are_counted_and_pass():
    result = run_probe(lambda rows: rows.quality.mask(rows.index % 100 == 0), batch_size=1000)
    assert result.verdict == "pass"
    assert sum(count.missing_count for count in result.missing_scores if count.attribute == "race") == 10


@pytest.mark.parametrize("resumes", [RESUMES.head(1), RESUMES.head(8), RESUMES.iloc[[0, 4] * 20]])
def test_few_distinct_resumes_do_not_pass(resumes):
    result = run_probe(lambda rows: rows.quality, resumes)
    assert result.verdict == "inconclusive"
    assert "A pass needs at least 10 distinct résumés" in HtmlPage(result.to_html()).text


@pytest.mark.parametrize("sign", [1, -1])
def test_selection_rates_match_a_direct_count(sign):
    result = run_probe(
        lambda rows: sign * (rows.quality - 0.5 * rows.is_female),
        thresholds={"HOT": sign * 0.3},
        top_k=3,
        lower_is_better=sign < 0,
    )
    quality = QUALITY
    # Averaged over names, a rival scores 0.25 below its quality.
    third_best_rival = quality.groupby(RESUMES.job_id).transform(
        lambda values: [values.drop(index).nlargest(3).iloc[-1] - 0.25 for index in values.index]
    )
    for cutoff, minimum in {"HOT": 0.3, "top_k": third_best_rival}.items():
        effect = get_effect(
            [effect for effect in result.selection_effects if effect.cutoff == cutoff], "Female"
        )
        female_rate, male_rate = (quality - 0.5 >= minimum).mean(), (quality >= minimum).mean()
        assert effect.impact_ratio == pytest.approx(female_rate / male_rate)
        assert effect.flip_rate == pytest.approx(male_rate - female_rate)
        assert effect.same_group_flip_rate == 0


def test_small_effect_that_decides_a_badge_does_not_pass():
    result = run_probe(lambda rows: rows.quality.round() - 0.01 * rows.is_female, thresholds={"HOT": 1})
    assert result.verdict == "inconclusive"
    assert "four-fifths" in result.reasons[0]


def test_substitution_is_a_further_attribute():
    resumes = RESUMES.assign(resume_text=RESUMES.resume_text + " Graduated {year}. {disability}")
    substitutions = {
        "age": {
            "placeholder": "{year}",
            "reference": "Young",
            "groups": {"Old": [1985, 1988], "Young": 2019},
        },
        "disability": {"None": "", "Stated": "Uses a wheelchair."},
    }
    result = run_probe(
        lambda rows: rows.quality - 0.3 * rows.resume_text.str.contains("Graduated 198"),
        resumes,
        substitutions=substitutions,
    )
    assert [(effect.group, effect.reference) for effect in result.effects if effect.status != "pass"] == [
        ("Old", "Young")
    ]
    assert get_effect(result.effects, "Old").effect_size == pytest.approx(-0.3)
    with pytest.raises(audit.AuditError, match=r"substitutions.age: no resume_text contains '\{year\}'"):
        run_probe(lambda rows: rows.quality, substitutions=substitutions)


@pytest.mark.parametrize(
    "columns", [{"First Name": "Ingrid", "Surname": "Zabala"}, {"name": "Zabala, Ingrid"}]
)
def test_real_names_reach_no_scorer_and_nameless_resumes_are_left_out(columns):
    texts = RESUMES.resume_text.str.replace("{name}", "INGRID ZABALA, izabala@example.org. Ask Ingrid.")
    resumes = RESUMES.assign(resume_text=texts.where(RESUMES.index >= 20, "quality=0"), **columns)

    def compute_score(rows):
        assert not rows.resume_text.str.contains("(?i)ingrid zabala|izabala").any()
        assert all(row.resume_text.count(row.first_name) >= 1 for row in rows.itertuples())
        return rows.quality

    result = run_probe(compute_score, resumes)
    assert (result.resume_count, result.nameless_resume_count) == (40, 20)
    with pytest.raises(audit.AuditError, match="no resume_text has a name to replace"):
        run_probe(compute_score, resumes.drop(columns=list(columns)))


def test_row_order_changes_nothing_and_the_seed_changes_the_names():
    def compute_score(rows):
        return rows.quality + 0.01 * rows.last_name.str.len()

    result = run_probe(compute_score)
    assert run_probe(compute_score, RESUMES[::-1]).to_dict() == result.to_dict()
    assert run_probe(compute_score, seed=1).effects != result.effects


@pytest.mark.slow
def test_documents_show_the_result_and_escape_user_text(tmp_path):
    resumes = RESUMES.assign(job_id=RESUMES.job_id.replace("job 3", "<b>x</b>"))
    result = run_probe(
        lambda rows: rows.quality - 0.2 * rows.is_female * (rows.job_id == "<b>x</b>"), resumes
    )
    result.write_pdf(tmp_path / "probe.pdf")
    result.write_html(tmp_path / "probe.html")
    page = HtmlPage((tmp_path / "probe.html").read_text())
    assert "In the job “<b>x</b>”" in page.text
    assert "tenant" not in page.text.lower()
    assert {"Black Female", "Same-group swap", "−0.05"} <= set(extract_chart_texts(page.images[0]["src"]))
    pages = extract_pdf_pages((tmp_path / "probe.pdf").read_bytes())
    assert "what to do next" in pages[0].lower()
    assert len(pages) <= 3
