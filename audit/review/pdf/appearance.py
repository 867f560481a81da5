"""Draws the text of a form field. WeasyPrint wraps it, shapes any script and embeds the fonts."""

import datetime
import io
from collections.abc import Iterator
from typing import Any

from pyhanko.pdf_utils.generic import DictionaryObject, NameObject
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.writer import BasePdfFileWriter

from audit.config.report import ReportSettings
from audit.rendering.environment import render_template
from audit.rendering.pdf import render_pdf
from audit.review.pdf.document import measure_widget

FONT_SIZES = (9, 7.5, 6)  # points
# More than the largest field shows at the smallest size.
MAX_DRAWN_CHARACTER_COUNT = 3000


def draw_field(writer: BasePdfFileWriter, field: Any, text: str, signed: datetime.date | None = None) -> None:
    """Make `field` show `text`. For a signature, `text` is the signer's name and `signed` is the date."""
    width, height = measure_widget(field)
    for attempt in _iter_attempts(text):
        page = render_template(
            "review/appearance.html", ReportSettings(), width=width, height=height, signed=signed, **attempt
        )
        appearance = PdfFileReader(io.BytesIO(render_pdf(page, is_tagged=False)))
        if appearance.root["/Pages"]["/Count"] == 1:
            break
    field["/AP"] = DictionaryObject({NameObject("/N"): writer.import_page_as_xobject(appearance)})
    writer.update_container(field)


def _iter_attempts(text: str) -> Iterator[dict[str, Any]]:
    """Yield ever smaller renderings of `text`: at each font size, and then truncated."""
    if len(text) <= MAX_DRAWN_CHARACTER_COUNT:
        yield from ({"text": text, "font_size": size, "is_truncated": False} for size in FONT_SIZES)
    length = min(len(text), MAX_DRAWN_CHARACTER_COUNT)
    while length := length * 3 // 4:
        yield {"text": text[:length], "font_size": FONT_SIZES[-1], "is_truncated": True}
