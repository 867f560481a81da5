"""Builds HTML from template strings. Loading Jinja would cost a run more than the whole queue does."""

from collections.abc import Iterable
from html import escape
from string.templatelib import Template


class Html(str):
    """Text that is already markup."""


def render_html(template: Template) -> Html:
    """Join `template`, escaping each value that is not `Html`. None and False give no text."""
    return Html("".join(part if isinstance(part, str) else _escape_value(part.value) for part in template))


def join_html(parts: Iterable[Template], separator: str = "") -> Html:
    return Html(separator.join(map(render_html, parts)))


def _escape_value(value: object) -> str:
    if isinstance(value, Html):
        return value
    return "" if value is None or value is False else escape(str(value))
