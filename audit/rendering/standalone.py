"""The base class of a result that has its own short report: NAME.pdf, NAME.html and NAME.json."""

import os
from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Self

from audit.config.report import ReportSettings
from audit.record import Record
from audit.rendering.formats import ReportContent, write_file, write_files
from audit.rendering.overrides import use_overrides
lazy from audit.rendering.messages import resolve_messages
lazy from audit.rendering.pdf import render_pdf

STANDALONE_FORMATS = ("json", "html", "pdf")


class StandaloneReport(Record):
    """A subclass declares its fields and `report_name`, and implements `render_page`."""

    report_name: ClassVar[str]  # the stem of the files; they are published in <tenant>/_<report_name>/
    _branding: ReportSettings = ReportSettings()

    @abstractmethod
    def render_page(self, branding: ReportSettings) -> str:
        """Return the report as HTML. The overrides of `branding` are active."""

    def apply_branding(self, branding: ReportSettings) -> Self:
        """Return a copy that is written with `branding`, and has each `Message` replaced by its text."""
        with use_overrides(branding):
            report = resolve_messages(self).model_copy()
        report._branding = branding
        return report

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def to_html(self) -> str:
        with use_overrides(self._branding):
            return self.render_page(self._branding)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), self.to_html().encode())

    def write_pdf(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), render_pdf(self.to_html()))

    def write(
        self, directory: str | os.PathLike[str], formats: Collection[str] = STANDALONE_FORMATS
    ) -> list[Path]:
        """Write each of `formats` directly into `directory`, and return the paths."""
        content = ReportContent(self, {self.report_name: self.to_html}, json_name=f"{self.report_name}.json")
        return write_files(content, Path(directory), formats)
