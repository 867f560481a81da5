"""Parsers that extract text from rendered HTML, SVG, PDF and workbook output."""

import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

import audit
from audit.config.report import ReportSettings
from audit.report.writer import render_tables
from tests.tenants import expand_counts

# Bickel, Hammel and O'Connell (1975): admitted and applied, in Berkeley's six largest departments.
BERKELEY = {
    "A": {"Male": (512, 825), "Female": (89, 108)},
    "B": {"Male": (353, 560), "Female": (17, 25)},
    "C": {"Male": (120, 325), "Female": (202, 593)},
    "D": {"Male": (138, 417), "Female": (131, 375)},
    "E": {"Male": (53, 191), "Female": (94, 393)},
    "F": {"Male": (22, 373), "Female": (24, 341)},
}


def evaluate_berkeley(**settings):
    rows = pd.concat(expand_counts(counts, job=job) for job, counts in BERKELEY.items())
    return audit.evaluate(rows, badges=["COLD", "HOT"], **settings)


class HtmlPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._text_parts = [], [], []
        self._current_tag = self._cell = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._current_tag = tag
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell = []
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(" ".join("".join(self._cell).split()))
            self._cell = None

    def handle_data(self, data):
        if self._current_tag != "style":
            self._text_parts.append(data)
        if self._cell is not None:
            self._cell.append(data)

    @property
    def text(self):
        return " ".join("".join(self._text_parts).split())

    @property
    def images(self):
        return [attributes for tag, attributes in self.tags if tag == "img"]


def extract_chart_texts(source):
    svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
    return [node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")]


def extract_pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]


def read_workbook_sheets(result, directory):
    (directory / "tables.xlsx").write_bytes(render_tables(result, ReportSettings()))
    with CalamineWorkbook.from_path(directory / "tables.xlsx") as workbook:
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        }


def to_records(sheet):
    return [dict(zip(sheet[2], row, strict=True)) for row in sheet[3:]]
