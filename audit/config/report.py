"""The table [report]."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from audit.config.base import SettingsModel, require_pattern


class ReportSettings(SettingsModel):
    """Cover text and branding."""

    organisation: str | None = None
    model: str | None = None
    model_description: str | None = None
    model_use: str | None = None
    contact: str | None = None
    notice: str | None = None
    confidentiality: str = Field(default="Confidential", max_length=160)  # at most two lines of the footer
    parity_what_if: bool = False
    logo: str | None = None
    accent: Annotated[str, require_pattern("#[0-9a-fA-F]{6}", "a color such as #1d3c5a")] = "#1d3c5a"
    paper: Literal["Letter", "A4"] = "Letter"
    templates: str | None = None
