"""Moves the chart labels that need text shaping from the SVG to the HTML page, for the PDF.

WeasyPrint draws SVG text one character at a time, from left to right. That reverses Hebrew and Arabic,
disconnects Arabic letters, and misplaces combining marks. It shapes HTML text correctly.
"""

import base64
import re
import unicodedata
from xml.etree import ElementTree

from markupsafe import Markup

from audit.rendering.assets import SVG_NAMESPACE
from audit.rendering.canvas import BASELINE_OFFSET, CHART_CLASS, FONT_FAMILY, encode_svg

_SVG_IMAGE = re.compile(
    r'<img\b[^>]*?\bsrc="(?P<source>data:image/svg\+xml;base64,(?P<data>[\w+/=]*))"[^>]*>'
)
# For each `text-anchor`: the CSS alignment, and the fraction of the label's box that is left of the anchor.
_ALIGNMENTS = {"start": ("left", 0), "middle": ("center", 0.5), "end": ("right", 1)}
_CHART_HTML = Markup(
    '<span style="display: block; position: relative; width: {}; max-width: 100%">{}{}</span>'
)
_LABEL_HTML = Markup(
    '<span style="position: absolute; left: {left:.2%}; top: {top:.2%}; width: 100%; height: 0; '
    "margin-top: -1em; text-align: {align}; white-space: nowrap; color: {color}; "
    'font: {weight} {size}pt/2 {family}">{text}</span>'
)


def extract_shaped_labels(page: str) -> str:
    """Return `page` with each chart label that needs shaping as HTML text, positioned over its chart."""
    return _SVG_IMAGE.sub(_extract_chart_labels, page)


def _extract_chart_labels(image: re.Match[str]) -> str:
    content = base64.b64decode(image["data"])
    if content.isascii() or f'class="{CHART_CLASS}"'.encode() not in content:
        return image[0]
    root, labels = ElementTree.fromstring(content), []
    width, height = map(float, root.attrib["viewBox"].split()[2:])
    for element in root.iter(f"{{{SVG_NAMESPACE}}}text"):
        if any(map(_requires_shaping, element.text or "")):
            labels.append(_format_label(element, width, height))
            element.text = None
    if not labels:
        return image[0]
    image_html = Markup(image[0].replace(image["source"], encode_svg(root)))
    return _CHART_HTML.format(root.attrib["width"], image_html, Markup().join(labels))


def _requires_shaping(character: str) -> bool:
    """Whether `character` is right-to-left, a combining mark or a format control such as a joiner."""
    is_right_to_left = unicodedata.bidirectional(character) in ("R", "AL", "AN")
    return is_right_to_left or unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")


def _format_label(element: ElementTree.Element, chart_width: float, chart_height: float) -> Markup:
    x, y, size = (float(element.attrib[name]) for name in ("x", "y", "font-size"))
    align, left_fraction = _ALIGNMENTS[element.attrib["text-anchor"]]
    return _LABEL_HTML.format(
        left=x / chart_width - left_fraction,
        top=(y - size * BASELINE_OFFSET) / chart_height,
        align=align,
        color=element.attrib["fill"],
        weight=element.attrib["font-weight"],
        size=size,
        family=FONT_FAMILY,
        text=element.text,
    )
