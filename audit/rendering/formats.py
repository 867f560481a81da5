"""The output formats: one declaration for each."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from audit.record import Record
lazy from audit.rendering.pdf import render_pdf


@dataclass(frozen=True)
class ReportContent:
    """What the formats are rendered from. The callables run only if a requested format needs them."""

    record: Record
    page_renderers: Mapping[str, Callable[[], str]]  # HTML, by file stem
    render_workbook: Callable[[], bytes] | None = None
    json_name: str = "results.json"

    @cached_property
    def pages(self) -> dict[str, str]:
        return {stem: render() for stem, render in self.page_renderers.items()}


def _render_json_files(content: ReportContent) -> dict[str, bytes]:
    return {content.json_name: content.record.dump_json_bytes() + b"\n"}


def _render_html_files(content: ReportContent) -> dict[str, bytes]:
    return {f"{stem}.html": page.encode() for stem, page in content.pages.items()}


def _render_workbook_files(content: ReportContent) -> dict[str, bytes]:
    return {"tables.xlsx": content.render_workbook()} if content.render_workbook else {}


def _render_pdf_files(content: ReportContent) -> dict[str, bytes]:
    return {f"{stem}.pdf": render_pdf(page) for stem, page in content.pages.items()}


# In write order. PDF is last, so that the other files exist when Pango is missing.
OUTPUT_FORMATS: dict[str, Callable[[ReportContent], dict[str, bytes]]] = {
    "json": _render_json_files,
    "html": _render_html_files,
    "xlsx": _render_workbook_files,
    "pdf": _render_pdf_files,
}
ALL_FORMATS = tuple(OUTPUT_FORMATS)


def write_files(content: ReportContent, directory: Path, formats: Collection[str]) -> list[Path]:
    """Write `content` to `directory` in each of `formats`, and return the paths written."""
    if "html" in formats or "pdf" in formats:
        _ = content.pages  # an invalid template must fail before any file exists
    paths = []
    for name, render_files in OUTPUT_FORMATS.items():
        for file_name, data in render_files(content).items() if name in formats else ():
            paths.append(directory / file_name)
            write_file(paths[-1], data)
    return paths


def write_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, creating any missing parent directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
