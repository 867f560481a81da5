"""The scorer search from input table to report."""

from dataclasses import replace

import numpy as np
import pytest

from audit.config.report import ReportSettings
from audit.rendering.pdf import render_pdf
from audit.studies.alternatives.document import render_alternatives
from audit.studies.alternatives.scored_dataset import DataSplit
from audit.studies.alternatives.scorers import TrainedScorer
from tests.documents import HtmlPage, extract_pdf_pages
from tests.studies.alternatives.synthetic_tenant import SEARCH_SETTINGS, make_applications, run_search

pytestmark = pytest.mark.usefixtures("fast_training")


@pytest.mark.slow
@pytest.mark.parametrize("has_ids", [True, False])
def test_result_is_invariant_to_row_order(has_ids):
    table = make_applications(candidate_count=500).drop(columns=[] if has_ids else ["candidate_id", "job_id"])
    result, _ = run_search(table, alternatives=SEARCH_SETTINGS)
    shuffled_result, _ = run_search(table.sample(frac=1, random_state=1), alternatives=SEARCH_SETTINGS)
    assert len(result.scorers) == 8
    assert result.model_dump(exclude={"provenance"}) == shuffled_result.model_dump(exclude={"provenance"})


@pytest.mark.slow
def test_test_split_outcomes_and_groups_affect_neither_selection_nor_scores():
    table = make_applications(candidate_count=1000)
    result, output = run_search(table, alternatives=SEARCH_SETTINGS)
    rows = output.rows
    table_index = rows.candidate_index * 2 + rows.job_index
    is_test_row = table.index.isin(table_index[rows.split == DataSplit.TEST])
    table.loc[is_test_row, "outcome"] = 1 - table.outcome
    table.loc[is_test_row, "gender"] = table.gender.map({"Female": "Male", "Male": "Female"})
    flipped_result, flipped_output = run_search(table, alternatives=SEARCH_SETTINGS)

    assert flipped_result.get_scorer("classic").ranking == pytest.approx(
        1 - result.get_scorer("classic").ranking
    )
    assert result.search.options
    assert {(option.scorer, option.reason) for option in result.search.options} == {
        (option.scorer, option.reason) for option in flipped_result.search.options
    }
    assert [(scorer.chosen, scorer.validation) for scorer in result.scorers] == [
        (scorer.chosen, scorer.validation) for scorer in flipped_result.scorers
    ]
    for scorer_id, scorer in output.scorers.items():
        assert np.array_equal(scorer(rows), flipped_output.scorers[scorer_id](flipped_output.rows))
    other_columns = {
        name: values for name, values in rows.auxiliary_columns.items() if name != "feature: gap"
    }
    reduced_scorer = output.scorers["fewer-features-1"]
    assert np.array_equal(
        reduced_scorer(replace(rows, auxiliary_columns=other_columns)), reduced_scorer(rows)
    )


def test_search_confirms_no_option_for_unbiased_model():
    result, _ = run_search(make_applications(score_penalty=0), alternatives=SEARCH_SETTINGS, top_k=1500)
    assert result.conclusion == "no_gap"


def test_search_returns_no_option_for_uninformative_features():
    result, _ = run_search(make_applications(), alternatives={"attribute": "gender", "features": ["club"]})
    assert result.get_scorer("classic").impact_ratio > 0.85
    assert (result.conclusion, result.search.options) == ("none", ())
    assert "No better scorer was found" in HtmlPage(render_alternatives(result, ReportSettings())).text


def test_new_disparity_on_another_attribute_makes_option_costly():
    table = make_applications()
    table["test"] -= 0.9 * (table.race == "Black")
    result, _ = run_search(table, alternatives={"attribute": "gender", "features": ["test"]})
    assert result.conclusion == "costly"
    assert "widened another gap, by race and ethnicity" in result.headline


def test_table_above_row_limit_is_sampled_with_note(monkeypatch):
    monkeypatch.setattr("audit.studies.alternatives.search.MAX_ROWS", 2000)
    result, output = run_search(
        make_applications(), alternatives={"attribute": "gender", "features": ["test"]}
    )
    assert sum(split.rows for split in result.search.splits.values()) == 2000
    assert "used 2,000 of the 6,000 applications" in result.notes[0]
    assert len(output.rows) == 6000


def test_search_is_skipped_with_too_few_outcomes():
    table = make_applications(candidate_count=1000)
    table.loc[100:, "outcome"] = np.nan
    result, _ = run_search(table, alternatives=SEARCH_SETTINGS)
    assert result.search is None
    assert "with a good outcome" in result.notes[0]


@pytest.mark.slow
def test_summary_with_maximum_content_fits_on_page_one():
    markup = "<b>$x$ age</b>"
    table = make_applications().rename(columns={"gap": markup}).drop(columns="interview_score")
    result, _ = run_search(
        table, name="W" * 80, alternatives={"attribute": "gender", "features": ["test", markup]}
    )
    [option, *_] = result.search.options
    options = tuple(option.model_copy(update={"scorer": scorer.id}) for scorer in result.scorers[1:4])
    updates = {"search": result.search.model_copy(update={"options": options}), "headline": "word " * 45}
    html = render_alternatives(result.model_copy(update=updates), ReportSettings(model="M", organisation="O"))
    assert markup in HtmlPage(html).text
    assert all(remark in HtmlPage(html).text for remark in (*result.search.cautions, *result.notes))
    first_page, second_page, *_ = extract_pdf_pages(render_pdf(html))
    assert "used to train or choose them" in first_page
    assert "The options in full" in second_page


@pytest.mark.parametrize("method", ["fs-rd", "fs-dp", "fs-dd", "complementary"])
def test_scorer_whose_penalty_measure_is_worse_is_never_offered(monkeypatch, method):
    """Every network except `classic` is replaced by one that is more accurate and has a larger measure."""
    table = make_applications(score_penalty=2.5)
    table["noisy_test"] = table.test + np.random.default_rng(0).normal(size=len(table))
    table["test"] -= 0.4 * (table.gender == "Female")

    def fit_scorers(*_):
        for name, weight, header in (("classic", 0, "noisy_test"), (method, 1, "test")):
            yield TrainedScorer(
                name, weight, lambda rows, key=f"feature: {header}": rows.auxiliary_columns[key]
            )

    monkeypatch.setattr("audit.studies.alternatives.search.fit_scorers", fit_scorers)
    result, _ = run_search(table, alternatives={"attribute": "gender", "features": ["test", "noisy_test"]})
    classic, penalized = result.scorers
    assert penalized.accuracy > classic.accuracy
    assert penalized.impact_ratio > result.search.current.impact_ratio + 0.1
    assert (penalized.penalty_failed, penalized.chosen) == (True, False)
    assert [option.scorer for option in result.search.options] == ["classic"]
    assert "Never offered" in HtmlPage(render_alternatives(result, ReportSettings())).text
