"""Every document that a customer receives uses US spelling and the profession's terms."""

import re

import pandas as pd
import pytest

import audit
from audit.config.report import ReportSettings
from audit.rendering.messages import load_builtin_messages
from audit.rendering.overrides import TEMPLATE_DIRECTORY
from audit.report.pages import render_html, render_portfolio, render_study_document
from audit.results.change import compare_results
from audit.results.portfolio import build_portfolio
from audit.results.pseudonymization import format_aliases, pseudonymize_result
from tests.documents import HtmlPage, evaluate_berkeley, extract_chart_texts, read_workbook_sheets
from tests.privacy.disclosure import FACTS
from tests.studies.funnel.factories import STAGES, make_funnel_rows
from tests.tenants import make_tenant

BANNED_WORDS = re.compile(
    r"\b(?:[Tt]enants?\b|[Ll]ikely range|[Rr]ows?\b"
    r"|(?:not |un)settled|foretel|foretold|[Cc]ut-off"
    r"|\w*(?:[Ff]avour|[Cc]olour|[Bb]ehaviour|[Ll]abour|[Ll]icence|[Cc]entre\b"
    r"|[Ll]abelled|[Mm]odelled|[Jj]udgement)"
    r"|\w+(?:gani|ogni|ali|mmari|imi|gori|ardi|ymi)s(?:e|ed|es|ing|ation)\b|[Aa]nalysed?\b|[Tt]owards|[Ww]hilst)"
)
# Field names and values of results.json, which the workbook repeats as they are.
IDENTIFIER = re.compile(r"[a-z_.]+")
JINJA_CODE = re.compile(r"\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}|<[^>]*>", re.DOTALL)


def list_page_texts(html):
    page = HtmlPage(html)
    chart_texts = (text for image in page.images for text in extract_chart_texts(image["src"]))
    return [page.text, *(image["alt"] for image in page.images), *chart_texts]


def list_sentences(value):
    """Return the strings with a space in a JSON value or a workbook."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in list_sentences(item)]
    return [value] if isinstance(value, str) and not IDENTIFIER.fullmatch(value) else []


def find_banned_words(texts):
    return {
        text[max(0, match.start() - 30) : match.end() + 30]
        for text in texts
        for match in BANNED_WORDS.finditer(text)
    }


@pytest.fixture(scope="module")
def results(adverse_result, passing_result):
    rows = make_tenant(1, 400, 3, 2).assign(first_name="Mary", last_name="Olson", outcome=[0, 1, 1, 0] * 200)
    rows.loc[:39, ["gender", "race"]] = None
    rows = pd.concat([rows, rows.head(3)]).assign(job_category=lambda rows: rows.job_id.str[1:] + " level")
    funnel_rows = make_funnel_rows({"Female": (1600, 300, 100), "Male": (1200, 600, 200)})
    return [
        passing_result,
        adverse_result.model_copy(update={"change": compare_results(passing_result, adverse_result, 0.05)}),
        evaluate_berkeley(),
        audit.evaluate(funnel_rows, stages=STAGES, pool="scored", badges=["COLD", "HOT"]),
        *(
            audit.evaluate(rows, top_k=50, pool=pool, ll144=FACTS)
            for pool in ("scored", "candidates", "unknown")
        ),
    ]


def test_documents_have_no_banned_word(results, tmp_path):
    texts = []
    for result in results:
        texts += list_page_texts(render_html(result, ReportSettings(parity_what_if=True)))
        if result.ll144:
            texts += list_page_texts(render_study_document("ll144", result, ReportSettings()))
        texts += list_sentences([result.to_dict(), read_workbook_sheets(result, tmp_path)])
    assert find_banned_words(texts) == set()


def test_portfolio_has_no_banned_word(results, tmp_path):
    tenants = [
        pseudonymize_result(result, f"Tenant {letter}")
        for result, letter in zip(results, "ABCDEFG", strict=True)
    ]
    portfolio = build_portfolio(tenants, ["Tenant X"], "2026-12", ReportSettings(), ["Tenant Y"])
    texts = list_page_texts(render_portfolio(portfolio, ReportSettings()))
    # The stored aliases are identifiers, not prose.
    document = format_aliases(portfolio).model_dump(mode="json")
    texts += list_sentences([document, read_workbook_sheets(portfolio, tmp_path)])
    assert find_banned_words(texts) == set()


def test_branches_that_those_documents_omit_have_no_banned_word():
    """The queue is for the vendor's own reviewers, so it may say "tenant"."""
    sources = [
        path.read_text()
        for path in TEMPLATE_DIRECTORY.rglob("*.html")
        if "queue" not in str(path.relative_to(TEMPLATE_DIRECTORY))
    ]
    for path in TEMPLATE_DIRECTORY.glob("messages/*.toml"):
        sources += load_builtin_messages(path.stem).values() if path.stem != "queue" else []
    nouns = [noun for source in sources for noun in re.findall(r"""pluralize\(["']([^"']+)""", source)]
    assert find_banned_words([*(JINJA_CODE.sub(" ", source) for source in sources), *nouns]) == set()


def test_the_scan_finds_each_kind_of_word():
    texts = [
        "12 rows",
        "one tenant",
        "likely range",
        "unfavourable",
        "Organisation",
        "unrecognised",
        "a cut-off",
    ]
    assert find_banned_words([*texts, "Employer A", "otherwise", "analyses"]) == set(texts)
