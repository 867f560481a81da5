"""Prepares the form that WeasyPrint writes for digital signatures."""

import re
from typing import Any

import pydyf

_FONT_OPERATOR = re.compile(r"/(\S+) (\S+) Tf")


def finish_form(document: Any, pdf: Any) -> None:
    """Turn each input with `data-signature` into a signature field. This is WeasyPrint's `finisher` hook."""
    form = pdf.catalog.get("AcroForm")
    if form is None:
        return
    # A reader that generates the appearances modifies the file when it opens it, even a signed one.
    del form["NeedAppearances"]
    font_names = set()
    for page in document.pages:
        for box, _ in (item for inputs in page.forms.values() for item in inputs):
            field = box.widget_annotation
            if field["FT"] == "/Btn":
                continue
            field["AP"] = pydyf.Dictionary({"N": _add_blank_appearance(pdf, field["Rect"])})
            if "data-signature" in box.element.attrib:
                field["FT"] = "/Sig"
                del field["V"], field["DA"]
            else:
                # The other operators name graphics states, which readers do not look up in a form.
                [(font_name, font_size)] = _FONT_OPERATOR.findall(field["DA"].string.decode())
                field["DA"] = pydyf.String(f"/{font_name} {font_size} Tf 0 g")
                font_names.add(font_name)

    # The form gets its own resources, so that a reader that adds a font to them does not modify the pages.
    fonts = _resolve_reference(pdf, _resolve_reference(pdf, form["DR"])["Font"])
    form_fonts = pydyf.Dictionary({name: fonts[name] for name in sorted(font_names)})
    form["DR"] = pydyf.Dictionary({"Font": form_fonts})
    # An indirect form can be updated without rewriting the catalog.
    pdf.add_object(form)
    pdf.catalog["AcroForm"] = form.reference


def _add_blank_appearance(pdf: Any, rectangle: list[float]) -> Any:
    """Add an empty form XObject of the size of `rectangle`, and return its reference."""
    x1, y1, x2, y2 = rectangle
    bounding_box = pydyf.Array([0, 0, abs(x2 - x1), abs(y2 - y1)])
    appearance = pydyf.Stream(extra={"Type": "/XObject", "Subtype": "/Form", "BBox": bounding_box})
    pdf.add_object(appearance)
    return appearance.reference


def _resolve_reference(pdf: Any, reference: bytes) -> Any:
    return pdf.objects[int(reference.split()[0])]
