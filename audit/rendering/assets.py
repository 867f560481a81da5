"""Fonts and the logo as data URIs, so that a page is one self-contained file."""

import base64
import io
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

lazy from PIL import Image

from audit.config.report import ReportSettings
from audit.errors import ConfigError
from audit.rendering.overrides import TEMPLATE_DIRECTORY
from audit.rendering.snapshot import cache_in_snapshot

MAX_LOGO_BYTES = 5_000_000
SVG_NAMESPACE = "http://www.w3.org/2000/svg"


def encode_data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def load_font(name: str) -> str:
    return encode_data_uri((TEMPLATE_DIRECTORY / "fonts" / name).read_bytes(), "font/ttf")


@cache_in_snapshot
def load_logo(branding: ReportSettings) -> str | None:
    if branding.logo is None:
        return None
    path = Path(branding.logo)
    if not path.is_file():
        raise ConfigError(f"report.logo: there is no file '{path}'. The logo must be a local image.")
    if path.stat().st_size > MAX_LOGO_BYTES:
        raise ConfigError(f"report.logo: '{path}' is over {MAX_LOGO_BYTES // 10**6} MB. Save it smaller.")
    try:
        content = path.read_bytes()
        return encode_data_uri(
            content,
            _detect_svg_type(content) if path.suffix.lower() == ".svg" else _detect_bitmap_type(content),
        )
    except OSError, SyntaxError, ValueError:
        raise ConfigError(
            f"report.logo: '{path}' cannot be read as a PNG, JPEG, GIF, WebP or SVG image."
        ) from None


def _detect_svg_type(content: bytes) -> str:
    if ElementTree.fromstring(content).tag != f"{{{SVG_NAMESPACE}}}svg":
        raise ValueError("not SVG")
    return "image/svg+xml"


def _detect_bitmap_type(content: bytes) -> str:
    with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
        image.load()
        return f"image/{image.format}".lower()
