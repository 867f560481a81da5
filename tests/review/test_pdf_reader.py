"""The indexed reader, against pyHanko's own."""

import io

from pyhanko.pdf_utils.generic import Reference
from pyhanko.pdf_utils.reader import PdfFileReader

from audit.rendering.pdf import render_pdf
from audit.review.pdf.reader import IndexedPdfReader


def serialize_objects(reader):
    output = io.BytesIO()
    for number in range(1, reader.trailer["/Size"]):
        reader.get_object(Reference(number, 0, reader)).write_to_stream(output)
    return output.getvalue()


def test_indexed_reader_returns_the_same_objects():
    content = render_pdf('<html lang="en"><title>t</title>' + "<p>Text" * 20)
    assert b"/ObjStm" in content
    assert serialize_objects(IndexedPdfReader(content)) == serialize_objects(
        PdfFileReader(io.BytesIO(content))
    )
