"""Reads the revisions and the form of a PDF."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyhanko.pdf_utils.generic import StreamObject, pdf_string
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.rw_common import PdfHandler

from audit.errors import AuditError
from audit.review.pdf.reader import IndexedPdfReader
from audit.review.response import normalize_text

logger = logging.getLogger(__name__)

# pyHanko logs a stack trace for each failed check, which the callers report as an error.
for library_name in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(library_name).addHandler(logging.NullHandler())


@contextmanager
def open_pdf(content: bytes) -> Iterator[PdfFileReader]:
    """Yield a reader of `content`. It parses lazily, so any error in the block becomes an AuditError."""
    try:
        reader = IndexedPdfReader(content)
        if reader.encrypted:
            raise AuditError("The PDF is encrypted. Expected a copy without a password.")
        yield reader
    except AuditError:
        raise
    except Exception as error:  # a malformed object can raise any type
        logger.debug("Cannot parse the PDF: %r", error)
        raise AuditError("The file is not a valid PDF: it is damaged, or it was altered.") from None


def list_fields(revision: PdfHandler) -> dict[str, Any]:
    """Return the dictionary of each top-level form field, by name."""
    references = revision.root["/AcroForm"]["/Fields"] if "/AcroForm" in revision.root else []
    return {str(field["/T"]): field for field in (reference.get_object() for reference in references)}


def read_field_values(revision: PdfHandler) -> dict[str, str]:
    """Return the text of each field that is not blank or a signature, by name."""
    values = {}
    for name, field in list_fields(revision).items():
        if "/V" in field and field.get("/FT") != "/Sig":
            value = field["/V"]
            # Acrobat stores a long text as a stream.
            text = pdf_string(value.data) if isinstance(value, StreamObject) else value
            values[name] = normalize_text(text) if isinstance(text, str) else ""
    return {name: value for name, value in values.items() if value}


def measure_widget(widget: Any) -> tuple[float, float]:
    """Return the width and the height of an annotation, in points."""
    x1, y1, x2, y2 = (float(coordinate.get_object()) for coordinate in widget["/Rect"])
    return abs(x2 - x1), abs(y2 - y1)
