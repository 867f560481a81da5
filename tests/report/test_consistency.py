"""A comparison has one figure: the text and the tables agree, and a mark has one meaning."""

import re
from itertools import takewhile

import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.report.pages import render_html
from tests.documents import HtmlPage
from tests.tenants import expand_counts, make_tenant

RATE_BY_ACTION = {
    "were shortlisted": "Shortlist rate",
    "received the badge WARM or HOT": "Overall rate",
    "received the top badge (HOT)": "Top-badge rate",
    "on the shortlist received the badge WARM or HOT": "Selection rate within the shortlist",
}
GROUP = r"((?:(?:White|Black|Hispanic|Asian|API|Female|Male) ){1,2})candidates"
SENTENCE = re.compile(
    rf"(Within the same jobs, |added together: |In job “\w+”, )?{GROUP} "
    rf"({'|'.join(map(re.escape, RATE_BY_ACTION))}) "
    rf"at (\d\.\d\d) times the rate of {GROUP}"
)


def render_page(result):
    return HtmlPage(render_html(result, ReportSettings()))


def read_table_ratios(rows):
    """Return the ratio and mark that the tables give, by where, group, other group and rate."""
    ratios, group = {}, None
    for index, row in enumerate(rows):
        if row[:3] == ["Group", "Selected", "Ratio"]:
            rate_names = rows[index - 1][1:-1]
            table_rows = list(
                takewhile(lambda other, header=row: len(other) == len(header), rows[index + 1 :])
            )
            for column, rate_name in enumerate(rate_names, 1):
                cells = {other[0]: other[2 * column] for other in table_rows}
                reference = next((name for name, cell in cells.items() if cell == "reference"), None)
                for label, *values in table_rows:
                    is_other = label.startswith("against ")
                    group = group if is_other else label
                    key = "", group, label.removeprefix("against ") if is_other else reference, rate_name
                    ratios[key] = values[2 * column - 1][:6]
        elif len(row) == 5 and row[0].startswith("Job “"):
            other_ratio = re.search(r"(\d\.\d\d) against", row[2])
            ratios[f"In job {row[0][4:]}, ", row[1], None, row[4]] = other_ratio[1] if other_ratio else row[2]
        elif len(row) == 5 and row[4] in RATE_BY_ACTION.values():
            ratios["Within the same jobs, ", row[0], row[3], row[4]] = row[1][:6]
    return ratios


def assert_text_matches_tables(page):
    ratios, sentences = read_table_ratios(page.rows), SENTENCE.findall(page.text.partition("Appendix A")[0])
    assert sentences
    for prefix, group, action, ratio, against in sentences:
        where = prefix.replace("added together: ", "Within the same jobs, ")
        key = (
            where,
            group.strip(),
            None if where.startswith("In job") else against.strip(),
            RATE_BY_ACTION[action],
        )
        assert ratios.get(key, "").startswith(ratio), key


@pytest.mark.parametrize(
    ("seed", "candidate_count", "penalty"),
    [(0, 300, 0), (1, 3000, 0.3), (2, 3000, 0.6), (3, 8000, 0), (4, 1500, 0.5)],
)
def test_each_ratio_in_the_text_is_in_a_table(seed, candidate_count, penalty):
    rows = make_tenant(seed, candidate_count, 4, 2, shift=lambda rows: -penalty * (rows.gender == "Female"))
    assert_text_matches_tables(render_page(audit.evaluate(rows, top_k=candidate_count // 15, pool="scored")))


def test_finding_against_another_group_has_its_own_line():
    # Asian candidates have the highest rate, but are too few for a significant gap.
    counts = {"White": (500, 1000), "Black": (105, 300), "Asian": (16, 30)}
    page = render_page(audit.evaluate(expand_counts(counts, "race")))
    assert_text_matches_tables(page)
    ratios = read_table_ratios(page.rows)
    assert ratios["", "Black", "Asian", "Overall rate"] == "0.66 ○"
    assert ratios["", "Black", "White", "Overall rate"] == "0.70 ▼"


def test_gap_within_jobs_is_in_the_table_within_jobs():
    jobs = {"A": {"Female": (420, 700), "Male": (270, 300)}, "B": {"Female": (60, 300), "Male": (210, 700)}}
    rows = pd.concat(expand_counts(counts, job=job) for job, counts in jobs.items())
    page = render_page(audit.evaluate(rows, pool="scored", top_k=1000))
    assert "Within the same jobs, Female candidates" in page.text and "Here the total hid a gap" in page.text
    assert_text_matches_tables(page)


def test_significant_z_beside_a_pass_is_explained_and_keeps_the_tables_mark():
    page = render_page(audit.evaluate(expand_counts({"Female": (4500, 10_000), "Male": (5000, 10_000)})))
    # The pooled two-proportion z is -0.05 / sqrt(0.475 * 0.525 * 2 / 10,000).
    assert ["Female", "0.90", "−7.08 †"] in [row[:3] for row in page.rows]
    assert "z is significant, but the ratio meets four-fifths" in page.text
    assert "●Female candidates received" in page.text and "○Female" not in page.text


def test_deciding_rate_is_first_and_the_selection_rate_is_explained():
    rows = make_tenant(1, 4000, races=None, shift=lambda rows: -0.4 * (rows.gender == "Female"))
    result = audit.evaluate(rows, top_k=300, pool="scored")
    page = render_page(result)
    women = rows.nlargest(300, "score").gender.eq("Female").sum(), rows.gender.eq("Female").sum()
    assert any(cell.endswith("{:,} of {:,}".format(*women)) for row in page.rows for cell in row)
    assert next(row for row in page.rows if row[0] == "Female")[2][5] == "▼"
    caption = page.text.partition("Gender: badges on the shortlist and rank fairness")[2]
    assert caption.lstrip().startswith("The selection rate within the shortlist meets four-fifths, but")
