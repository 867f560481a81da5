"""Page one fits on one page for any number of findings and any length of names."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.rendering.pdf import render_pdf
from audit.rendering.text_metrics import estimate_text_width, truncate_text
from audit.report.pages import render_html
from audit.results.change import compare_results
from tests.documents import BERKELEY, extract_pdf_pages
from tests.tenants import expand_counts, make_tenant

WORDS = [
    "Senior",
    "WAREHOUSE",
    "Maximum",
    "of",
    "инженер",
    "Ελληνικά",
    "Müller-Lüdenscheidt",
    "W" * 30,
    "2026",
]


@pytest.fixture(scope="module")
def render_summary_pages(tmp_path_factory):
    template_directory = tmp_path_factory.mktemp("templates")
    (template_directory / "report.html").write_text(
        '{% extends "default/report.html" %}{% block body %}{% include "sections/summary.html" %}'
        '<p id="results"><span id="sign_off">End</span><span id="change">.</span>'
        '<span id="conclusions">.</span></p>{% endblock %}'
    )

    def render_pages(result, paper="Letter"):
        return extract_pdf_pages(
            render_pdf(render_html(result, ReportSettings(templates=str(template_directory), paper=paper)))
        )

    return render_pages


def evaluate_random_tenant(seed):
    rng = np.random.default_rng(seed)
    word_limit = rng.choice([2, 4, 25])

    def generate_name(number=""):
        return " ".join(rng.choice(WORDS, rng.integers(1, word_limit))) + f" {number}"

    rows = make_tenant(seed, int(rng.choice([150, 3000])), int(rng.choice([1, 3])))
    attributes = [generate_name(number).strip() for number in range(rng.choice([0, 1, 2, 7]))]
    for attribute in attributes:
        rows[attribute] = rng.choice(
            [generate_name(number) for number in range(rng.integers(2, 5))], len(rows)
        )
    for attribute in ["gender", "race", *attributes]:
        is_affected = rows.job_id == "J0" if rng.random() < 0.4 else True
        rows["score"] -= rng.choice([0, 0, 0.9]) * (rows[attribute] == rows[attribute].iloc[0]) * is_affected
    rows.loc[rng.random(len(rows)) < rng.choice([0, 0.2]), "gender"] = None
    rows["job_id"] = rows.job_id.map({job: generate_name(job) for job in rows.job_id.unique()})
    badges = [generate_name(badge_index).strip() for badge_index in range(3)]
    result = audit.evaluate(
        rows.drop(columns="badge"),
        filter={name: list(rows[name].unique()) for name in ["job_id", *attributes]} if seed % 3 else {},
        badges=badges,
        thresholds={badges[1]: 0, badges[2]: 1},
        attributes=attributes,
        top_k=40,
        pool=str(rng.choice(["scored", "scored", "unknown", "candidates"])),
        name=generate_name(),
        period="W" * word_limit,
        report={"organisation": generate_name(), "model": generate_name()},
    )
    if seed % 4 < 2:
        return result
    baseline = audit.evaluate(
        expand_counts({"Female": (500, 1000), "Male": (500, 1000)}), period=generate_name()
    )
    return result.model_copy(update={"change": compare_results(baseline, result, 0.05)})


@pytest.mark.parametrize("seed", range(8))
def test_page_one_does_not_overflow(render_summary_pages, seed):
    first_page, second_page = render_summary_pages(evaluate_random_tenant(seed), ["Letter", "A4"][seed % 2])
    assert "Record your response" in first_page
    assert "Record your response" not in second_page


def test_page_one_lists_all_adverse_attributes_and_job_mix_with_many_attributes(render_summary_pages):
    rows = pd.concat((expand_counts(counts, job=job) for job, counts in BERKELEY.items()), ignore_index=True)
    rng = np.random.default_rng(0)
    names = [f"trait{letter}" for letter in "abcdefghijklmnopqrst"]
    for name in names:
        rows[name] = np.where(rng.random(len(rows)) < np.where(rows.badge == "HOT", 0.2, 0.6), "Yes", "No")
    first_page, _ = render_summary_pages(audit.evaluate(rows, attributes=names))
    assert all(name in first_page.lower() for name in names)
    assert "Why the mix of jobs matters" in first_page and "a gap by gender" in first_page
    assert "There is more in the results" in first_page


def test_small_group_below_four_fifths_is_a_warning(render_summary_pages):
    counts = {"Female": (1500, 3000), "Male": (1500, 3000), "Non-binary": (7, 20)}
    first_page, _ = render_summary_pages(audit.evaluate(expand_counts(counts)))
    assert "No adverse impact found" in first_page
    assert "Non-binary. This group received the badge WARM or HOT at 0.70 times the rate of" in first_page


@pytest.mark.parametrize("text", ["word " * 40 + "end", "研究" * 40 + "end", "W" * 90 + "end"])
def test_truncation_keeps_both_ends_within_width(text):
    truncated = truncate_text(text, 12)
    assert estimate_text_width(truncated) <= 12.1
    assert truncated.startswith(text[:2]) and truncated.endswith("end")
