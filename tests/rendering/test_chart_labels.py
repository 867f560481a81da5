"""Chart labels in right-to-left and combining scripts, as the PDF draws them."""

import io
import re

import pytest
from pypdf import PdfReader

from audit.rendering.canvas import FONT_FAMILY, Canvas
from audit.rendering.chart_labels import extract_shaped_labels
from audit.rendering.pdf import render_pdf


def build_chart_html(label):
    canvas = Canvas(200, 20, 8)
    canvas.draw_text(100, 10, label, "black")
    return f'<img src="{canvas.to_chart("chart").source}" alt="chart" style="display: block">'


def render_first_page(body):
    return PdfReader(io.BytesIO(render_pdf(f'<html lang="en"><title>t</title>{body}'))).pages[0]


def list_glyph_ids(page):
    """Return the glyphs of `page` in paint order, which is left to right within a line."""
    arrays = re.findall(rb"\[(.*?)\]\s*TJ", page.get_contents().get_data())
    return re.findall(rb"....", b"".join(re.findall(rb"<([0-9a-f]*)>", b"".join(arrays))))


@pytest.mark.parametrize("label", ["נשים", "مهندسة", "Rate, against גברים (2024)", "فئة 12 B", "किताब"])
def test_label_has_the_glyphs_of_the_same_text_in_a_paragraph(label):
    expected_ids = list_glyph_ids(render_first_page(f'<p style="font: 8pt {FONT_FAMILY}">{label}'))
    assert expected_ids
    assert list_glyph_ids(render_first_page(build_chart_html(label))) == expected_ids


def test_hebrew_label_starts_at_the_right():
    first_id, last_id = (list_glyph_ids(render_first_page(build_chart_html(letter)))[0] for letter in "אב")
    assert list_glyph_ids(render_first_page(build_chart_html("אב"))) == [last_id, first_id]


def test_moved_label_is_escaped():
    assert "&lt;b&gt;א" in extract_shaped_labels(build_chart_html("<b>א"))


def test_chart_without_shaped_labels_is_unchanged():
    html = build_chart_html("Zoë ≤ 女性")
    assert extract_shaped_labels(html) == html
