"""The structure and reproducibility of the PDF."""

import io
import re
import subprocess
import sys

import pytest
from pypdf import PdfReader

import audit
from audit.config.report import ReportSettings
from audit.rendering.assets import load_font
from audit.rendering.pdf import PdfUnavailableError, render_pdf
from audit.report.pages import render_html
from audit.report.writer import write_reports
from tests.documents import evaluate_berkeley, extract_pdf_pages
from tests.tenants import make_tenant


def test_pdf_is_short_tagged_and_bookmarked(adverse_result):
    content = render_pdf(render_html(adverse_result, ReportSettings()))
    pdf, pages = PdfReader(io.BytesIO(content)), extract_pdf_pages(content)
    assert len(pages) <= 8
    assert adverse_result.headline in pages[0] and "What to do next".upper() in re.sub(
        r"\s+", " ", pages[0].upper()
    )
    assert "/StructTreeRoot" in pdf.root_object
    assert b"pdfuaid" in pdf.root_object["/Metadata"].get_data()
    fonts = {font["/BaseFont"] for page in pdf.pages for font in map(dict, list_fonts(page))}
    assert all(re.search("Audit[ -](Sans|Serif)", font) for font in fonts)
    bookmarks = [bookmark for bookmark in pdf.outline if not isinstance(bookmark, list)]
    assert [bookmark.title for bookmark in bookmarks[:2]] == ["Summary", "1 Conclusions"]
    assert pdf.get_destination_page_number(bookmarks[1]) == 1
    assert len(bookmarks) == 13
    for bookmark in bookmarks[1:]:
        page_index = pdf.get_destination_page_number(bookmark)
        assert bookmark.title in pages[page_index]
        assert f"Page {page_index + 1} of {len(pages)}" in pages[page_index]
    assert "results (section 4)" in pages[0] and "Response and sign-off" in pages[-1]


def list_fonts(page):
    return [font.get_object() for font in page["/Resources"]["/Font"].values()]


def test_output_files_are_byte_reproducible(tmp_path):
    result, formats = evaluate_berkeley(), ["pdf", "xlsx", "html", "json"]
    first, second = (
        write_reports(result, tmp_path / run, formats, ReportSettings(paper="A4")) for run in "ab"
    )
    assert [path.name for path in first] == ["results.json", "report.html", "tables.xlsx", "report.pdf"]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert round(PdfReader(first[-1]).pages[0].mediabox.height) == 842


def test_pdf_does_not_load_local_files(tmp_path, caplog):
    stylesheet_path = tmp_path / "other.css"
    stylesheet_path.write_text("p::after { content: 'leaked' }")
    page = f'<html lang="en"><title>t</title><link rel="stylesheet" href="{stylesheet_path.as_uri()}"><p>kept'
    assert extract_pdf_pages(render_pdf(page)) == ["kept"]
    assert "disallowed protocol" in caplog.text
    caplog.clear()


def test_cached_styles_and_fonts_do_not_affect_other_documents():
    def render_page(style):
        return render_pdf(f'<html lang="en"><title>t</title><style>{style}</style></head><p>text')

    font_face = f"@font-face {{ font-family: Custom; src: url({load_font('AuditSerif-Semibold.ttf')}) }}"
    plain_style = "p { font-family: Custom }"
    plain_pdf = render_page(plain_style)
    custom_pdf = render_page(font_face + plain_style + "p::after { content: ' appended' }")
    assert extract_pdf_pages(custom_pdf) == ["text appended"]
    assert "Custom" in list_fonts(PdfReader(io.BytesIO(custom_pdf)).pages[0])[0]["/BaseFont"]
    assert "Custom" not in list_fonts(PdfReader(io.BytesIO(plain_pdf)).pages[0])[0]["/BaseFont"]
    assert render_page(plain_style) == plain_pdf


def test_other_formats_are_written_without_pango(passing_result, tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    with pytest.raises(PdfUnavailableError, match="apt install libpango"):
        write_reports(passing_result, tmp_path / "out", ["pdf", "html", "json", "xlsx"], ReportSettings())
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.html",
        "results.json",
        "tables.xlsx",
    }


def test_importing_report_writer_loads_no_rendering_library():
    libraries = {"weasyprint", "xlsxwriter"}
    code = f"import sys, audit.report.writer; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_report_of_48_people_has_at_most_six_pages():
    rows = make_tenant(0, 48, 2).assign(age=[30, 50] * 24)
    result = audit.evaluate(rows, top_k=10, pool="scored", bands={"age": [40]})
    assert len(extract_pdf_pages(render_pdf(render_html(result, ReportSettings())))) <= 6
