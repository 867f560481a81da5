"""The report ID and the confidentiality legend."""

import re

import audit
from audit.config.report import ReportSettings
from audit.rendering.pdf import render_pdf
from audit.report.pages import render_html
from tests.documents import extract_pdf_pages
from tests.tenants import expand_counts

COUNTS = {"Female": (30, 90), "Male": (30, 80)}


def get_report_id(counts=COUNTS, period="2026-Q1", **settings):
    return audit.evaluate(expand_counts(counts), period=period, **settings).provenance.report_id


def test_report_id_depends_only_on_inputs_and_settings():
    report_id = get_report_id()
    assert re.fullmatch(r"[0-9A-F]{4}(-[0-9A-F]{4}){2}", report_id)
    assert get_report_id() == report_id
    other_ids = [
        get_report_id(COUNTS | {"Male": (31, 80)}),
        get_report_id(period="2026-Q2"),
        get_report_id(seed=1),
        get_report_id(report={"model": "v2"}),
    ]
    assert len({report_id, *other_ids}) == 5


def test_every_page_has_the_legend_and_the_report_id():
    result = audit.evaluate(expand_counts(COUNTS))
    legend = 'Privileged & "confidential" <b>'
    pages = extract_pdf_pages(render_pdf(render_html(result, ReportSettings(confidentiality=legend))))
    assert len(pages) > 1
    assert all(f"{legend} · Report ID {result.provenance.report_id}" in page for page in pages)
