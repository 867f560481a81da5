"""`verify SIGNED.pdf`, on PDFs that were signed and altered without the product's code."""

import datetime
import io
import random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from pyhanko.pdf_utils import generic
from pyhanko.sign import fields, signers
from pyhanko.sign.timestamps import DummyTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore
from pypdf import PdfReader, PdfWriter

from tests.review.certificates import NOW, fill_form, get_field, make_identity, sign_elsewhere, update_pdf
from tests.review.outputs import invoke_cli

AUTHORITY = make_identity("Example CA", is_ca=True, valid_days=(-1000, 1000))
ALICE, BOB = make_identity("Alice", AUTHORITY), make_identity("Bob")


@pytest.fixture
def verify_pdf(tmp_path):
    def verify(content, *trusted, status=0, options=(), encoding="PEM"):
        (tmp_path / "signed.pdf").write_bytes(content)
        for index, identity in enumerate(trusted):
            (tmp_path / f"{index}.crt").write_bytes(identity.dump_certificate(encoding))
            options = (*options, "--trust", tmp_path / f"{index}.crt")
        return invoke_cli("verify", tmp_path / "signed.pdf", *options, status=status)

    return verify


@pytest.fixture(scope="module")
def signed_pdf(report_pdf):
    return sign_elsewhere(fill_form(report_pdf, response="Retrain."), ALICE)


def append_page_content(writer):
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"0 0 600 800 re f")))


def replace_page_content(writer):
    reference = writer.find_page_for_modification(0)[0].get_object().raw_get("/Contents")
    writer.mark_update(reference)
    writer.objects[0, reference.idnum] = generic.StreamObject(stream_data=b"0 0 600 800 re f")


def add_annotation(writer):
    rectangle = generic.ArrayObject(map(generic.NumberObject, (0, 0, 600, 800)))
    annotation = {"/Subtype": generic.NameObject("/Square"), "/Rect": rectangle}
    annotation = generic.DictionaryObject({generic.NameObject(key): item for key, item in annotation.items()})
    writer.register_annotation(writer.find_page_for_modification(0)[0], writer.add_object(annotation))


def add_covering_field(writer):
    fields.append_signature_field(writer, fields.SigFieldSpec("cover", box=(0, 0, 600, 800)))


def enlarge_response_field(writer):
    get_field(writer, "response")["/Rect"] = generic.ArrayObject(map(generic.NumberObject, (0, 0, 600, 800)))
    writer.update_container(get_field(writer, "response"))


def replace_response_appearance(writer):
    appearance = writer.add_object(generic.StreamObject(stream_data=b"0 0 99 9 re f"))
    get_field(writer, "response")["/AP"]["/N"] = appearance
    writer.update_container(get_field(writer, "response"))


def overwrite_response_appearance(writer):
    reference = get_field(writer, "response")["/AP"].raw_get("/N")
    writer.mark_update(reference)
    writer.objects[0, reference.idnum] = generic.StreamObject(stream_data=b"0 0 99 9 re f")


def replace_title(writer):
    writer.set_info(generic.DictionaryObject({generic.NameObject("/Title"): generic.pdf_string("Another")}))


PAGE_EDITS = [
    append_page_content,
    replace_page_content,
    add_annotation,
    add_covering_field,
    enlarge_response_field,
]


def test_report_has_labeled_text_fields_and_two_empty_signature_fields(report_pdf):
    reader = PdfReader(io.BytesIO(report_pdf))
    widgets = [item.get_object() for item in reader.root_object["/AcroForm"]["/Fields"]]
    assert [widget["/FT"] for widget in widgets] == ["/Tx", "/Ch", "/Tx", "/Tx", "/Sig", "/Sig"]
    numbers = reader.root_object["/StructTreeRoot"]["/ParentTree"]["/Nums"]
    parents = dict(zip(numbers[::2], numbers[1::2], strict=True))
    for widget in widgets:  # PDF/UA-1, 7.18
        assert widget["/TU"] and not widget.get("/V") and widget["/P"]["/Tabs"] == "/S"
        assert parents[widget["/StructParent"]].get_object()["/S"] == "/Form"


@pytest.mark.parametrize(("trusted", "encoding"), [(AUTHORITY, "PEM"), (AUTHORITY, "DER"), (ALICE, "PEM")])
def test_signer_is_trusted_through_its_authority_or_directly(verify_pdf, signed_pdf, trusted, encoding):
    output = verify_pdf(signed_pdf, trusted, encoding=encoding)
    assert "Signed by Alice" in output and "Response: Retrain." in output and "Zénith Corp." in output


def test_every_signer_must_be_trusted(verify_pdf, signed_pdf):
    content = sign_elsewhere(signed_pdf, BOB, "approver_signature")
    verify_pdf(content, AUTHORITY, BOB)
    assert "Bob is not trusted" in verify_pdf(content, AUTHORITY, status=1)
    assert "Alice is not trusted" in verify_pdf(content, BOB, status=1)
    assert "Alice is not trusted" in verify_pdf(content, status=1)


def test_matching_name_or_a_person_as_issuer_gives_no_trust(verify_pdf, report_pdf):
    for identity in (make_identity("Bob"), make_identity("Carol", BOB)):
        assert "is not trusted" in verify_pdf(sign_elsewhere(report_pdf, identity), BOB, status=1)


def test_certificate_for_encryption_only_is_not_trusted(verify_pdf, report_pdf):
    usage = x509.KeyUsage(False, False, False, False, True, False, False, False, False)
    content = sign_elsewhere(report_pdf, make_identity("Carol", AUTHORITY, extension=usage))
    assert "is not trusted" in verify_pdf(content, AUTHORITY, status=1)


def test_unsigned_or_invalid_file_fails(verify_pdf, report_pdf, signed_pdf):
    assert "not signed" in verify_pdf(report_pdf, AUTHORITY, status=1)
    for content in (b"", b"text", signed_pdf[:-3000]):
        verify_pdf(content, AUTHORITY, status=1)


def test_invalid_trust_file_is_a_usage_error(verify_pdf, signed_pdf, tmp_path):
    for content in (b"", b"text", ALICE.dump_pkcs12()):
        (tmp_path / "bad.pem").write_bytes(content)
        assert "no X.509" in verify_pdf(signed_pdf, status=2, options=("--trust", tmp_path / "bad.pem"))


def test_any_changed_signed_byte_fails(verify_pdf, report_pdf, signed_pdf):
    for index in random.Random(0).sample(range(len(report_pdf)), 8):
        altered = bytearray(signed_pdf)
        altered[index] ^= 1
        verify_pdf(altered, AUTHORITY, status=1)
    verify_pdf(signed_pdf + b"appended", AUTHORITY, status=1)


@pytest.mark.parametrize(
    "edit", [*PAGE_EDITS, replace_response_appearance, overwrite_response_appearance, replace_title]
)
def test_update_after_the_last_signature_fails(verify_pdf, signed_pdf, edit):
    assert "altered" in verify_pdf(update_pdf(signed_pdf, edit), AUTHORITY, status=1)


@pytest.mark.parametrize("edit", PAGE_EDITS)
def test_page_change_fails_even_if_a_trusted_signature_covers_it(verify_pdf, report_pdf, edit):
    assert "altered" in verify_pdf(sign_elsewhere(update_pdf(report_pdf, edit), ALICE), AUTHORITY, status=1)


def test_only_a_blank_field_may_be_filled_in_between_signatures(verify_pdf, signed_pdf):
    filled, changed = fill_form(signed_pdf, owner="Bob"), fill_form(signed_pdf, response="No action.")
    assert "changes the form's owner" in verify_pdf(filled, AUTHORITY, status=1)
    assert "changes the form's response" in verify_pdf(changed, AUTHORITY, status=1)
    output = verify_pdf(sign_elsewhere(filled, BOB, "approver_signature"), AUTHORITY, BOB)
    assert "Alice signed before the form's owner had a value" in output
    output = verify_pdf(sign_elsewhere(changed, BOB, "approver_signature"), AUTHORITY, BOB, status=1)
    assert "altered after Alice signed" in output
    for altered in (
        fill_form(changed, response="Retrain."),
        update_pdf(signed_pdf, replace_response_appearance),
    ):
        verify_pdf(sign_elsewhere(altered, BOB, "approver_signature"), AUTHORITY, BOB, status=1)


def test_other_programs_updates_are_accepted(verify_pdf, report_pdf, signed_pdf):
    writer, filled = PdfWriter(io.BytesIO(report_pdf), incremental=True), io.BytesIO()
    writer.update_page_form_field_values(writer.pages[-1], {"response": "Filled in with pypdf."})
    writer.write(filled)
    assert "with pypdf" in verify_pdf(sign_elsewhere(filled.getvalue(), ALICE), AUTHORITY)
    verify_pdf(sign_elsewhere(report_pdf, ALICE, "invisible"), AUTHORITY)
    verify_pdf(sign_elsewhere(report_pdf, ALICE, is_certifying=True), AUTHORITY)
    with_validation_data = io.BytesIO(signed_pdf)
    DocumentSecurityStore.add_dss(with_validation_data, None, certs=[AUTHORITY.load_signer().signing_cert])
    verify_pdf(with_validation_data.getvalue(), AUTHORITY)


def sign_in_the_past(content, identity, days_ago, timestamper=None):
    """Return `content` with a signature that claims to be `days_ago` old."""

    class BackdatedDatetime(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return NOW - datetime.timedelta(days=days_ago)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(signers.pdf_signer, "datetime", BackdatedDatetime)
        return sign_elsewhere(content, identity, timestamper=timestamper)


@pytest.mark.parametrize("issuer", [AUTHORITY, None])
def test_expired_certificate_needs_evidence_of_the_signing_date(verify_pdf, report_pdf, issuer):
    expired = make_identity("Carol", issuer, valid_days=(-100, -10))
    content, trusted = sign_in_the_past(report_pdf, expired, days_ago=50), issuer or expired
    assert "--as-of" in verify_pdf(content, trusted, status=1)
    for days_ago, status in ((60, 1), (49, 0), (5, 1)):
        as_of = (NOW - datetime.timedelta(days=days_ago)).date()
        verify_pdf(content, trusted, options=("--as-of", as_of), status=status)
    assert "date of the signature" in verify_pdf(sign_elsewhere(report_pdf, expired), trusted, status=1)


def test_trusted_timestamp_outlasts_the_certificate(verify_pdf, report_pdf):
    usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
    authority = make_identity("Example TSA", extension=usage, key=rsa.generate_private_key(65537, 2048))
    signer = authority.load_signer()
    timestamper = DummyTimeStamper(
        signer.signing_cert, signer.signing_key, fixed_dt=NOW - datetime.timedelta(days=50)
    )
    expired = make_identity("Carol", AUTHORITY, valid_days=(-100, -10))
    content = sign_in_the_past(report_pdf, expired, days_ago=50, timestamper=timestamper)
    verify_pdf(content, AUTHORITY, authority)
    assert "had expired" in verify_pdf(content, AUTHORITY, status=1)
