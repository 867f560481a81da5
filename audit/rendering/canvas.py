"""An SVG image addressed in points from its top left corner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from audit.rendering.assets import SVG_NAMESPACE, encode_data_uri
from audit.rendering.text_metrics import replace_unprintable

type Point = tuple[float, float]

# A browser does not apply a page's fonts to an SVG image, so system fonts are listed as fallbacks.
FONT_FAMILY = "'Audit Sans','Segoe UI',Roboto,Helvetica,Arial,'Nimbus Sans',sans-serif"
# The class of the root element, which distinguishes a chart from a user's image.
CHART_CLASS = "audit-chart"
# The distance from the vertical center of a label to its baseline, in ems.
BASELINE_OFFSET = 0.33

_TEXT_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
# The vertices of each marker of size 1. The shape "o" is a circle.
_MARKER_VERTICES = {
    "v": ((-0.5, -0.5), (0.5, -0.5), (0, 0.5)),
    "^": ((-0.5, 0.5), (0.5, 0.5), (0, -0.5)),
    "<": ((0.5, -0.5), (0.5, 0.5), (-0.5, 0)),
    ">": ((-0.5, -0.5), (-0.5, 0.5), (0.5, 0)),
    "s": ((-0.4, -0.4), (0.4, -0.4), (0.4, 0.4), (-0.4, 0.4)),
    "D": ((0, -0.707), (0.707, 0), (0, 0.707), (-0.707, 0)),
}


@dataclass(frozen=True)
class Chart:
    source: str  # an SVG data URI
    alt_text: str


class Canvas:
    def __init__(self, width: float, height: float, font_size: float) -> None:
        self._font_size = font_size
        attributes = {
            "xmlns": SVG_NAMESPACE,
            "class": CHART_CLASS,
            "width": f"{width:g}pt",
            "height": f"{height:g}pt",
            "viewBox": f"0 0 {width:g} {height:g}",
            "font-family": FONT_FAMILY,
        }
        self._root = ElementTree.Element("svg", attributes)
        # Paint order: areas, then lines and markers, then text.
        self._areas, self._lines, self._texts = (ElementTree.SubElement(self._root, "g") for _ in range(3))

    def draw_text(
        self,
        x: float,
        center_y: float,
        text: str,
        color: str,
        align: str = "left",
        bold: bool = False,
        size: float | None = None,
    ) -> None:
        size = size or self._font_size
        _add_element(
            self._texts,
            "text",
            x=x,
            y=center_y + size * BASELINE_OFFSET,
            fill=color,
            font_size=size,
            font_weight="bold" if bold else "normal",
            text_anchor=_TEXT_ANCHORS[align],
        ).text = replace_unprintable(text)

    def draw_rectangle(
        self, x: float, y: float, width: float, height: float, fill: str, edge: str = "none"
    ) -> None:
        corners = _format_points([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
        _add_element(self._areas, "polygon", points=corners, fill=fill, stroke=edge, stroke_width=0.6)

    def draw_line(self, start: Point, end: Point, color: str, weight: float) -> None:
        self.draw_polyline([start, end], color, weight)

    def draw_polyline(self, points: Sequence[Point], color: str, line_width: float) -> None:
        _add_element(
            self._lines,
            "polyline",
            points=_format_points(points),
            fill="none",
            stroke=color,
            stroke_width=line_width,
            stroke_linejoin="round",
        )

    def draw_area(self, points: Sequence[Point], fill: str) -> None:
        _add_element(self._areas, "polygon", points=_format_points(points), fill=fill, fill_opacity=0.45)

    def draw_marker(self, x: float, y: float, shape: str, edge: str, fill: str, size: float) -> None:
        paint: dict[str, str | float] = {"fill": fill, "stroke": edge, "stroke_width": 0.9}
        if shape == "o":
            _add_element(self._lines, "circle", cx=x, cy=y, r=size / 2, **paint)
        else:
            vertices = ((x + dx * size, y + dy * size) for dx, dy in _MARKER_VERTICES[shape])
            _add_element(self._lines, "polygon", points=_format_points(vertices), **paint)

    def to_chart(self, alt_text: str) -> Chart:
        return Chart(encode_svg(self._root), alt_text)


def encode_svg(root: ElementTree.Element) -> str:
    return encode_data_uri(ElementTree.tostring(root, encoding="utf-8"), "image/svg+xml")


def _add_element(parent: ElementTree.Element, tag: str, **attributes: str | float) -> ElementTree.Element:
    """Append an element to `parent`. Underscores in the names of `attributes` become hyphens."""
    values = {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.2f}"
        for name, value in attributes.items()
    }
    return ElementTree.SubElement(parent, tag, values)


def _format_points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in points)
