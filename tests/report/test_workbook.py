"""The content and escaping of the tenant's workbook."""

import datetime
import io
import random
import zipfile
from xml.etree import ElementTree

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import audit
from audit.config.report import ReportSettings
from audit.rendering import workbook
from audit.rendering.sheets import Column, Sheet
from audit.report.pages import render_html
from tests.documents import BERKELEY, HtmlPage, evaluate_berkeley, read_workbook_sheets, to_records
from tests.tenants import expand_counts, make_tenant


def test_berkeley_workbook_has_published_values_by_department(tmp_path):
    sheets = read_workbook_sheets(evaluate_berkeley(), tmp_path)
    jobs = {row["Job"]: row for row in to_records(sheets["Jobs by gender"])}
    for job, counts in BERKELEY.items():
        for group, expected in counts.items():
            assert (jobs[job][f"{group}: counted"], jobs[job][f"{group}: out of"]) == expected
    assert jobs["A"]["Male: ratio"] == pytest.approx(0.7531, abs=1e-4)
    rates = {(row["Sample"], row["Group"], row["Measure"]): row for row in to_records(sheets["Rates"])}
    female_row = rates["raw", "Female", "overall"]
    assert female_row["Impact ratio"] == pytest.approx((557 / 1835) / (1198 / 2691))
    assert (female_row["Meets four-fifths"], round(female_row["Within jobs: ratio"], 2)) == ("no", 1.06)
    assert to_records(sheets["Verdicts"])[0]["Chi-square"] == pytest.approx(92.205, abs=1e-3)


def test_long_lists_are_complete_in_workbook_and_truncated_in_report(tmp_path):
    rows = make_tenant(0, 3000, 300, races=None)
    rows["school"] = [f"School {number % 60}" for number in range(len(rows))]
    result = audit.evaluate(rows, attributes=["school"], pool="scored")
    sheets = read_workbook_sheets(result, tmp_path)
    assert {
        row["Job"]: row["Applications"] for row in to_records(sheets["Jobs"])
    } == rows.job_id.value_counts().to_dict()
    assert {row["Group"] for row in to_records(sheets["Groups"])} >= set(rows.school)
    assert "The workbook has 44 more groups" in HtmlPage(render_html(result, ReportSettings())).text


def test_text_is_never_a_formula_link_number_or_markup(tmp_path):
    jobs = ["=1+1", "{=A1}", "https://example.invalid", "007", "<r>a & b</r>"]
    rows = pd.concat(expand_counts({"Yes": (3, 9), "No": (4, 9)}, "a/b[c]", job) for job in jobs)
    rows["a:b[c]"] = rows["a/b[c]"]
    sheets = read_workbook_sheets(
        audit.evaluate(rows, attributes=["a/b[c]", "a:b[c]"], pool="scored"), tmp_path
    )
    assert {row["Job"] for row in to_records(sheets["Jobs"])} == set(jobs)
    assert sum(name.startswith("Jobs by a") for name in sheets) == 2
    with zipfile.ZipFile(tmp_path / "tables.xlsx") as archive:
        xml = b"".join(archive.read(name) for name in archive.namelist() if "worksheets" in name)
        index_xml = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml and b"<f " not in xml
    assert b"hyperlink" not in xml.replace(index_xml, b"")


def test_truncation_at_excel_limits_is_disclosed(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 7)
    sheets = read_workbook_sheets(evaluate_berkeley(name="x" * 40_000), tmp_path)
    assert len(sheets["Jobs"]) == 7
    assert sheets["Jobs"][1][0].startswith("CUT: 2 more entries")
    assert sheets["About"][3][1].endswith("(cut; results.json has it all)")


def render_sheets(*sheets):
    content = io.BytesIO(workbook.render_workbook(sheets, datetime.date(2026, 1, 1)))
    book = CalamineWorkbook.from_filelike(content)
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    return {name: sheet.to_python() for name, sheet in sheets.items()}, content


def parse_worksheet(content, number):
    with zipfile.ZipFile(content) as archive:
        return ElementTree.fromstring(archive.read(f"xl/worksheets/sheet{number}.xml"))


def test_index_links_to_every_sheet():
    prefix = "Jobs by highest level of education, "
    titles = ["Index", "Women's roles", f"{prefix}shortlist", f"{prefix}top badge", f"{prefix}top badge"]
    sheets, content = render_sheets(
        *(Sheet(title, f"Note {index}", [Column("A")], [[1]] * index) for index, title in enumerate(titles))
    )
    index_name, *names = sheets
    assert index_name == "Index"
    assert sheets["Index"][3:] == [[title, index, f"Note {index}"] for index, title in enumerate(titles)]
    links = parse_worksheet(content, 1).findall(".//{*}hyperlink")
    assert [link.get("location") for link in links] == [f"'{name}'!A1" for name in names]
    assert [sheets[name][0][0] for name in names] == titles
    assert max(map(len, names)) <= 31
    assert names[2].endswith("shortlist") and names[3].endswith("top badge")


def test_random_cells_are_read_back_unchanged_with_their_column_style():
    generator = random.Random(0)
    texts = [" padded ", "a\r\nb\tc", "\x01", "_x0041_", "<&>\"'", "שלום", "😀", "1e5"]
    values = [None, 0, 1, -7, 2**53, 1e-300, 1 / 3, *texts]
    rows = [[generator.choice(values) for _ in range(30)] for _ in range(50)]
    columns = [Column(f"C{index}", generator.choice(["text", "share"])) for index in range(30)]
    sheets, content = render_sheets(Sheet("Data", "Note", columns, rows))
    assert sheets["Data"][3:] == [["" if value is None else value for value in row] for row in rows]
    worksheet = parse_worksheet(content, 2)
    assert worksheet.find("{*}dimension").get("ref") == "A1:AD53"
    styles = [
        column.get("style")
        for column in worksheet.findall(".//{*}col")
        for _ in range(int(column.get("min")), int(column.get("max")) + 1)
    ]
    for row, element in zip(rows, worksheet.findall(".//{*}row")[3:], strict=True):
        expected_styles = [style for style, value in zip(styles, row, strict=True) if value is not None]
        assert [cell.get("s") for cell in element] == expected_styles
