"""The published counts of whole audits, attacked as a linear system."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.privacy import registry, stratum_tables
from audit.privacy.findings import restore_verdict
from audit.rendering.messages import resolve_messages
from audit.report.pages import render_html
from tests.documents import HtmlPage
from tests.privacy.disclosure import FACTS, find_determined_candidates, list_published_sets
from tests.tenants import expand_counts, get_group, make_tenant

GENDERS = {"Female": 0.46, "Male": 0.46, "Non-binary": 0.04, "": 0.04}
RACES = {"White": 0.5, "Black": 0.3, "Asian": 0.12, "Middle Eastern or North African": 0.04, "": 0.04}


def make_small_tenant(seed):
    """Return rows and settings. The bits of `seed` add scores, repeats, months and the summary."""
    rng = np.random.default_rng(seed)
    has_repeats = bool(seed & 2)
    rows = make_tenant(seed, rng.integers(35, 50 if has_repeats else 70), 3, 2, genders=GENDERS, races=RACES)
    rows = rows.sample(frac=0.75, random_state=seed) if has_repeats else rows.drop_duplicates("candidate_id")
    rows = rows.assign(job_category=np.where(rows.job_id == "J0", "Sales", "Support"))
    if seed & 4:
        rows["scored_at"] = rng.choice(["2026-01-15", "2026-02-15"], len(rows))
    settings = {"min_balanced": 12} | ({"ll144": FACTS} if seed & 8 else {})
    return rows if seed & 1 else rows.drop(columns="score"), settings


def find_tenant_leak(rows, **settings):
    return find_determined_candidates(list_published_sets(rows, **settings)[1], rows.candidate_id)


def make_counted_rows(counts_by_race):
    """Return one row a person, from {race: {gender: (selected, total)}}."""
    rows = pd.concat(expand_counts(counts).assign(race=race) for race, counts in counts_by_race.items())
    return rows.assign(candidate_id=[f"c{index}" for index in range(len(rows))])


@pytest.fixture
def without_disclosure_control(monkeypatch):
    monkeypatch.setattr(registry, "find_leak", lambda *_: None)
    monkeypatch.setattr(stratum_tables, "select_cells", lambda _, priorities: priorities > 0)


@pytest.mark.parametrize(
    "seed", [0, 7, 10, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(16, 32))]
)
def test_no_set_of_under_five_people_is_determined(seed):
    rows, settings = make_small_tenant(seed)
    assert find_tenant_leak(rows, **settings) is None


@pytest.mark.parametrize("seed", [0, 7])
def test_the_attack_succeeds_without_disclosure_control(seed, without_disclosure_control):
    rows, settings = make_small_tenant(seed)
    assert find_tenant_leak(rows, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [7, 14])
def test_withheld_figures_are_independent_of_row_order(seed):
    rows, settings = make_small_tenant(seed)
    for table in (rows, rows.drop(columns="candidate_id")):
        first, second = (
            audit.evaluate(table.sample(frac=1, random_state=order), pool="scored", **settings).to_dict()
            for order in (1, 2)
        )
        assert first | {"provenance": None} == second | {"provenance": None}


def test_one_non_binary_candidate_is_omitted_from_the_race_table_only():
    half = {"Female": (20, 50), "Male": (30, 50)}
    rows = make_counted_rows({"White": half | {"Non-binary": (1, 1)}, "Black": half})
    result, masks = list_published_sets(rows)
    assert find_determined_candidates(masks, rows.candidate_id) is None
    assert [
        (group.candidates, group.rates["overall"].successes) for group in result.analysis("gender").groups
    ] == [
        (100, 40),
        (100, 60),
        (1, None),
    ]
    assert result.analysis("race").withheld_labels == {"White": 1}
    page = HtmlPage(render_html(result, ReportSettings()))
    assert "Unknown includes 1 candidate from White" in page.text


def test_small_intersections_leave_the_gender_and_race_tables_whole():
    counts = {
        "White": {"Female": (100, 300), "Male": (300, 900)},
        "Asian": {"Female": (1, 2), "Male": (10, 30)},
        "Native American": {"Female": (1, 4), "Male": (5, 14)},
    }
    rows = make_counted_rows(counts)
    result, masks = list_published_sets(rows)
    assert find_determined_candidates(masks, rows.candidate_id) is None
    assert [group.candidates for group in result.analysis("race").groups] == [1200, 32, 18]
    assert [group.candidates for group in result.analysis("gender").groups] == [306, 944]
    assert sum(result.analysis("gender_race").withheld_labels.values()) <= 2 * 5


def test_unknown_is_withheld_in_place_of_omitting_candidates():
    rows = expand_counts({"Female": (20, 50), "Male": (30, 50), "Non-binary": (1, 2), "": (0, 40)})
    result = audit.evaluate(rows.assign(race=np.resize(["White", "Black"], len(rows))))
    unknown = result.analysis("gender").unknown
    assert (unknown.withheld, unknown.candidates, unknown.badges) == (True, 40, None)
    assert get_group(result, "Female").rates["overall"].unknown_doubt is None
    [reason] = (reason for reason in result.analysis("gender").reasons if reason.code == "unknown_gap")
    assert reason.detail.ratio is None and "withheld" in reason.text
    assert "Unknown’s outcomes are withheld" in HtmlPage(render_html(result, ReportSettings())).text


def test_the_balanced_sample_leaves_out_none_or_at_least_five():
    result = audit.evaluate(expand_counts({"Female": (40, 100), "Male": (50, 102)}))
    assert result.analysis("gender").balancing.per_group == 95


def test_an_adverse_finding_survives_when_its_group_is_withheld():
    # Three of the six must be omitted from the intersection, which leaves too few to publish.
    rows = make_counted_rows(
        {"White": {"Female": (190, 200), "Male": (190, 200)}, "Asian": {"Female": (2, 2), "Male": (0, 6)}}
    )
    result, masks = list_published_sets(rows)
    assert find_determined_candidates(masks, rows.candidate_id) is None
    assert get_group(result, "Asian Male", "gender_race").withheld
    [finding] = result.analysis("gender_race").findings
    assert (finding.kind, finding.group, finding.group_rate) == ("adverse", "Asian Male", None)
    # 0 of 6 against 95% has a probability of under 1e-7.
    assert finding.adjusted_p_value in (1e-6, 1e-3)
    assert result.analysis("gender_race").verdict == "adverse"
    text = HtmlPage(render_html(result, ReportSettings())).text
    assert "at under 0.25 times" in text
    assert "Asian Male: <0.25" in text


def test_an_adverse_job_stays_listed_when_its_figures_are_withheld():
    fair = {"Female": (60, 100), "Male": (60, 100)}
    jobs = {
        "A": {"White": fair, "Black": {"Female": (2, 60), "Male": (2, 60), "": (1, 2)}},
        "B": {"White": fair, "Black": fair | {"": (5, 10)}},
        "C": {"White": fair, "Black": fair | {"": (5, 10)}},
    }
    rows = pd.concat(make_counted_rows(counts).assign(job_id=job) for job, counts in jobs.items())
    rows["candidate_id"] += rows.job_id
    result, masks = list_published_sets(rows)
    assert find_determined_candidates(masks, rows.candidate_id) is None
    table = next(table for table in result.strata if table.attribute == "gender_race")
    adverse_rows = pd.DataFrame(table.model_dump()).query("adverse")
    assert sorted(adverse_rows.group) == ["Black Female", "Black Male"]
    assert adverse_rows.successes.isna().sum() == 1
    findings = [finding for finding in result.analysis("gender_race").findings if finding.places]
    assert sorted((finding.kind, finding.withheld) for finding in findings) == [
        ("adverse", False),
        ("adverse", True),
    ]
    assert "withheld" in [
        cell for row in HtmlPage(render_html(result, ReportSettings())).rows for cell in row
    ]


def test_few_candidates_without_an_outcome_are_not_exposed_by_coverage():
    rows = make_tenant(1, 200, races=None).assign(outcome=np.resize([0.0, 1, 1], 200))
    rows.loc[rows.index[rows.gender == "Female"][:2], "outcome"] = None
    groups = audit.evaluate(rows).outcomes.attributes[0].groups
    assert [sum(entry.rows - entry.observed for entry in group.coverage) for group in groups] == [5, 0]


def test_omitting_candidates_never_turns_a_borderline_result_into_a_pass():
    rows = expand_counts({"Female": (265, 600), "Male": (300, 600)})
    full, passing = (audit.evaluate(table) for table in (rows, pd.concat([rows, rows])))
    assert (full.verdict, passing.verdict) == ("inconclusive", "pass")
    analysis = restore_verdict(passing.analysis("gender"), full.analysis("gender"), full.scope)
    assert (analysis.verdict, [reason.code for reason in analysis.reasons]) == (
        "inconclusive",
        ["borderline"],
    )
    assert "Female" not in analysis.cleared_groups
    assert "leave out a few candidates" in resolve_messages(analysis.reasons[0].text)


def test_many_jobs_with_a_blank_attribute_publish_every_cell():
    result = audit.evaluate(make_tenant(0, 8000, 170, races=None).assign(race=""))
    assert [(len(table.place), table.withheld) for table in result.strata if table.place] == [(340, 0)]
