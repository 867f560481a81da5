"""Checks that the incremental updates of a PDF only fill in and sign its form."""

import logging
from collections.abc import Iterator
from typing import Any

from pyhanko.pdf_utils.generic import ArrayObject, DictionaryObject, NameObject
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import diff_analysis as diff
from pyhanko.sign.diff_analysis import constants
from pyhanko.sign.diff_analysis.commons import compare_dicts
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel

from audit.errors import AuditError
from audit.formatting import format_list
from audit.review.pdf.document import list_fields, measure_widget, open_pdf, read_field_values

logger = logging.getLogger(__name__)

# Readers also set a field's selected index, modification date, widget style and rich text.
_FIELD_KEYS = constants.VALUE_UPDATE_KEYS | {"/I", "/M", "/MK", "/RV"}
# pyHanko's policy starts at a signed revision. The first signature itself adds /SigFlags, and may add /Perms.
_UNSIGNED_REVISION_POLICY = diff.StandardDiffPolicy(
    global_rules=[
        diff.CatalogModificationRule(constants.ROOT_EXEMPT_STRICT_COMPARISON | {"/Perms"}),
        *(
            rule
            for rule in diff.DEFAULT_DIFF_POLICY.global_rules
            if not isinstance(rule, diff.CatalogModificationRule)
        ),
    ],
    form_rule=diff.FormUpdatingRule(
        field_rules=[
            diff.SigFieldCreationRule(),
            diff.SigFieldModificationRule(value_update_keys=_FIELD_KEYS),
            diff.GenericFieldModificationRule(value_update_keys=_FIELD_KEYS),
        ],
        ignored_acroform_keys=constants.ACROFORM_EXEMPT_STRICT_COMPARISON | {"/SigFlags"},
    ),
)
# If existing appearance streams may be overwritten, pyHanko reports each field that has one as changed.
_SIGNED_REVISION_POLICY = diff.StandardDiffPolicy(
    global_rules=diff.DEFAULT_DIFF_POLICY.global_rules,
    form_rule=diff.FormUpdatingRule(
        field_rules=[
            diff.SigFieldCreationRule(),
            diff.SigFieldModificationRule(value_update_keys=_FIELD_KEYS),
            diff.GenericFieldModificationRule(
                allow_in_place_appearance_stream_changes=False, value_update_keys=_FIELD_KEYS
            ),
        ]
    ),
)


def check_original(content: bytes, original: bytes) -> None:
    """Raise AuditError unless the first revision of `content` is `original`."""
    with open_pdf(content) as reader, open_pdf(original) as original_reader:
        # A second document can follow the bytes of the first, so the cross-reference chain is checked too.
        offsets = {pdf.xrefs.get_startxref_for_revision(0) for pdf in (reader, original_reader)}
    if not content.startswith(original) or len(offsets) > 1:
        raise AuditError(
            "The PDF is not this report: it does not start with the bytes of report.pdf. It is another "
            "tenant's or period's, or a superseded one, or a program rewrote it instead of appending to it."
        )


def check_updates(content: bytes) -> None:
    """Raise AuditError if any update of `content` changes or covers a page."""
    with open_pdf(content) as reader:
        # The first page's cross-reference section of a linearized file counts as a revision.
        base_index = int(b"/Linearized" in content[:1024])
        base = reader.get_historical_resolver(base_index)
        if "/AcroForm" not in base.root:  # a report of 0.1.0; the policy needs a form to compare with
            base.root["/AcroForm"] = DictionaryObject({NameObject("/Fields"): ArrayObject()})
        if isinstance(error := _UNSIGNED_REVISION_POLICY.review_file(reader, base), Exception):
            logger.debug("%s", error)
            raise AuditError("The PDF was altered: an update changes more than form fields and signatures.")
        # The policy allows new signature fields, whose appearance could cover a page.
        if any(
            len(_list_visible_widgets(reader, index)) > len(_list_visible_widgets(reader, base_index))
            for index in range(base_index + 1, reader.total_revisions)
        ):
            raise AuditError(
                "The PDF was altered: an update draws a new field over a page. Sign in one of the report's "
                "signature fields, or with an invisible signature."
            )


def list_later_filled_fields(signature: EmbeddedPdfSignature, signer_name: str, is_last: bool) -> list[str]:
    """Return the fields that were blank at `signature`, and that a later signer filled in.

    Raise AuditError for any other change after it, except further signatures and validation data.
    """
    signature.compute_integrity_info(_SIGNED_REVISION_POLICY)
    reader, changes = signature.reader, signature.diff_result
    prefix = f"The PDF was altered after {signer_name} signed it"
    if not isinstance(changes, diff.DiffResult):
        raise AuditError(f"{prefix}: an update makes changes that the signature does not allow.")
    changed_names = _list_changed_fields(reader, signature.signed_revision)
    signed_values = read_field_values(reader.get_historical_resolver(signature.signed_revision))
    if names := [name for name in changed_names if is_last or name in signed_values]:
        raise AuditError(f"{prefix}: an update changes the form's {format_list(names)}.")
    if is_last and signature.coverage != SignatureCoverageLevel.ENTIRE_FILE:
        has_validation_data = "/DSS" in reader.root or reader.embedded_timestamp_signatures
        if not has_validation_data or changes.modification_level > diff.ModificationLevel.LTA_UPDATES:
            raise AuditError(f"{prefix}: unsigned data follows the last signature.")
    return changed_names


def _list_changed_fields(reader: PdfFileReader, revision_index: int) -> list[str]:
    """Return the fields, other than signatures, whose value or appearance any later revision changes."""
    signed_revision, names = reader.get_historical_resolver(revision_index), []
    later_fields = [
        list_fields(reader.get_historical_resolver(index))
        for index in range(revision_index + 1, reader.total_revisions)
    ]
    for name, field in list_fields(signed_revision).items():
        if field.get("/FT") == "/Sig":
            continue
        content = ArrayObject(field.raw_get(key) for key in _FIELD_KEYS if key in field)
        references = signed_revision.collect_dependencies(content)
        # A reader may make a field read-only (/Ff) when it signs.
        if any(
            reader.xrefs.get_last_change(reference) > revision_index for reference in references
        ) or not all(
            compare_dicts(field, fields[name], frozenset({"/Ff"}), raise_exc=False) for fields in later_fields
        ):
            names.append(name)
    return sorted(names)


def _list_visible_widgets(reader: PdfFileReader, revision_index: int) -> list[Any]:
    annotations = _iter_annotations(reader.get_historical_resolver(revision_index).root["/Pages"])
    return [annotation for annotation in annotations if all(measure_widget(annotation))]


def _iter_annotations(page_tree_node: Any) -> Iterator[Any]:
    for child in page_tree_node.get("/Kids", ArrayObject()).get_object():
        yield from _iter_annotations(child.get_object())
    for reference in page_tree_node.get("/Annots", ArrayObject()).get_object():
        yield reference.get_object()
