"""Renders a self-contained HTML page as a tagged PDF."""

import atexit
import gc
import io
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from types import ModuleType
from typing import Any

from audit.errors import AuditError
from audit.rendering.chart_labels import extract_shaped_labels
lazy from audit.rendering.pdf_form import finish_form

_STYLE_ELEMENT = re.compile(r'<style(?: media="(print|screen)")?>(.*?)</style>', re.DOTALL)
# Documents share a Pango font map, which is not thread-safe.
_render_lock = threading.Lock()


class PdfUnavailableError(AuditError):
    """The system library that lays out PDF text is not installed."""


def render_pdf(page: str, is_tagged: bool = True) -> bytes:
    """Return `page` as PDF/UA-1 or, unless `is_tagged`, as a plain PDF to embed in another."""
    weasyprint = _import_weasyprint()
    page, stylesheets = _extract_stylesheets(extract_shaped_labels(page))
    with _render_lock, _use_fixed_font_dates(), _disable_garbage_collection():
        options = _load_render_options(stylesheets)
        document = weasyprint.HTML(string=page, url_fetcher=_create_url_fetcher())
        variant = "pdf/ua-1" if is_tagged else None
        content: bytes = document.write_pdf(pdf_variant=variant, finisher=finish_form, **options)
    return content


def _import_weasyprint() -> ModuleType:
    try:
        # WeasyPrint prints its own advice before it raises.
        with redirect_stdout(io.StringIO()):
            import weasyprint  # not lazy: a missing Pango must raise inside this block
    except OSError as error:
        raise PdfUnavailableError(
            "The PDF was not written: the Pango library could not be loaded. Install it with\n"
            "  Debian, Ubuntu:  sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0\n"
            "  Fedora:          sudo dnf install pango\n"
            "  macOS:           brew install pango\n"
            "  conda, Windows:  conda install -c conda-forge pango"
        ) from error
    return weasyprint  # type: ignore[no-any-return]


def _create_url_fetcher() -> Any:
    """Fonts, charts and the logo are all inside the page, so no file or address is ever opened."""
    return _import_weasyprint().URLFetcher(allowed_protocols={"data"})


def _extract_stylesheets(page: str) -> tuple[str, tuple[str, ...]]:
    """Return `page` without the style elements of its head, and the source of those that apply to print."""
    head, end_tag, body = page.rpartition("</head>")
    stylesheets = tuple(source for media, source in _STYLE_ELEMENT.findall(head) if media != "screen")
    return _STYLE_ELEMENT.sub("", head) + end_tag + body, stylesheets


@lru_cache(maxsize=2)
def _load_render_options(stylesheets: tuple[str, ...]) -> dict[str, Any]:
    """Parse `stylesheets` and load their fonts, once for all the documents that have the same styles."""
    weasyprint = _import_weasyprint()
    shared_state = {
        "font_config": weasyprint.text.fonts.FontConfiguration(),
        "counter_style": weasyprint.css.counters.CounterStyle(),
    }
    parsed_stylesheets = [
        weasyprint.CSS(string=source, url_fetcher=_create_url_fetcher(), **shared_state)
        for source in stylesheets
    ]
    return shared_state | {"stylesheets": parsed_stylesheets}


# A font configuration deletes its temporary files when freed, which fails late in interpreter shutdown.
atexit.register(_load_render_options.cache_clear)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Layout keeps nearly every object it makes, so garbage collection only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _use_fixed_font_dates() -> Iterator[None]:
    """A fallback font that fontTools rewrites is stamped with the time, unless this variable is set."""
    was_unset = "SOURCE_DATE_EPOCH" not in os.environ
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")
    try:
        yield
    finally:
        if was_unset:
            os.environ.pop("SOURCE_DATE_EPOCH", None)
