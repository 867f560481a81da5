"""`review record`, `sign`, `import` and `export`."""

import hashlib
import io
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pypdf import PdfReader

from audit.rendering.pdf import render_pdf
from audit.review.pdf.signing import sign_pdf
from tests.commands import read_json, run_cli
from tests.review.certificates import PASSWORD, fill_form, make_identity, sign_elsewhere, update_pdf
from tests.review.outputs import REPORT, invoke_cli, read_queue, read_tree, record_review, write_inputs
from tests.review.test_verify_pdf import ALICE, AUTHORITY, BOB, PAGE_EDITS

NAME = "Zénith Corp."
RESPONSE = "Retrain without the “gap” feature.\nŁukasz confirms (שלום)."


def sign_report(identity, output_name, *options, directory=REPORT, **expectations):
    Path("key.p12").write_bytes(identity.dump_pkcs12())
    arguments = ["--pkcs12", "key.p12", "--output", output_name, *options]
    return invoke_cli("review", "sign", directory, *arguments, **expectations)


def import_pdf(content, *options, status=0):
    Path("received.pdf").write_bytes(content)
    return invoke_cli("review", "import", REPORT, "received.pdf", *options, status=status)


def list_records(output_directory):
    return [read_json(path) for path in sorted(output_directory.glob("_reviews/*/*/*.json"))]


def test_record_is_appended_outside_the_tenant_directory(output_directory, report_pdf):
    before = read_tree(output_directory / "adverse")
    record_review("--owner", "Sam", "--due", "2027-03-01")
    row = read_queue(output_directory)[NAME]
    assert (row["review"], row["due"]) == ("remediate", "2027-03-01") and "Sam" in row["text"]
    first_files = read_tree(output_directory / "_reviews")
    record_review(decision="accept", response="Fixed.")
    row = read_queue(output_directory)[NAME]
    assert (row["review"], row["due"]) == ("accept", "")
    assert first_files.items() < read_tree(output_directory / "_reviews").items()
    hashes = [record["report_sha256"] for record in list_records(output_directory)]
    assert hashes == [hashlib.sha256(report_pdf).hexdigest()] * 2
    assert read_tree(output_directory / "adverse") == before


@pytest.mark.slow
def test_concurrent_records_are_all_kept_and_shown(output_directory):
    def record_in_subprocess(tenant_id):
        options = ["--reviewer", "Dana", "--decision", "escalate", "--response", "Text."]
        run_cli("review", "record", f"out/{tenant_id}/2026-Q4", *options)

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(record_in_subprocess, ["adverse", "passing", "small"] * 2))
    assert len(list_records(output_directory)) == 6
    assert [row["review"] for row in read_queue(output_directory).values()] == ["escalate"] * 3


@pytest.mark.slow
def test_redone_report_is_unreviewed_and_keeps_the_open_action(output_directory):
    record_review("--owner", "Sam", "--due", "2027-03-01")
    records = read_tree(output_directory / "_reviews")
    write_inputs(Path(), {"adverse": {"Female": (31, 200), "Male": (90, 200)}})
    run_cli("run", "audit.toml", "--period", "2026-Q4", "--tenant", "adverse", "--format", "json")
    row = read_queue(output_directory)[NAME]
    assert (row["review"], row["due"]) == ("unreviewed", "2027-03-01")
    assert "earlier report" in row["text"] and "Dana" not in row["text"]
    assert read_tree(output_directory / "_reviews") == records
    [superseded] = output_directory.glob("adverse/_superseded/2026-Q4/*")
    assert "not a current report" in record_review(directory=superseded, status=1)


@pytest.mark.parametrize("name", ["report.pdf", "results.json", "evidence.json", "notes.txt"])
def test_directory_that_fails_verification_is_refused(output_directory, name):
    with Path(REPORT, name).open("ab") as file:
        file.write(b"x")
    assert name in record_review(status=1)
    assert name in sign_report(ALICE, "signed.pdf", status=1)
    assert name in invoke_cli("review", "export", REPORT, "--edition", "customer", status=1)
    assert not (output_directory / "_reviews").exists()


def test_invalid_record_arguments_are_refused(output_directory):
    record_review(response=" \n", status=2)
    record_review(decision="approve", status=2)
    assert "YYYY-MM-DD" in record_review("--due", "03/01/2027", status=2)
    shutil.copytree(REPORT, "out/passing/2027-Q1")
    record_review(directory="out/passing/2027-Q1", status=1)
    assert list_records(output_directory) == []


def test_two_people_sign_the_recorded_response(output_directory, report_pdf):
    before = read_tree(output_directory / "adverse")
    record_review("--owner", "Sam", "--due", "2027-03-01", response=RESPONSE)
    sign_report(ALICE, "first.pdf")
    sign_report(BOB, "second.pdf", password=None, input=f"{PASSWORD}\n")
    first, second = Path("first.pdf").read_bytes(), Path("second.pdf").read_bytes()
    assert first.startswith(report_pdf) and second.startswith(first)
    assert read_tree(output_directory / "adverse") == before

    fields = PdfReader(io.BytesIO(second)).get_fields()
    values = [fields[name]["/V"] for name in ("response", "decision", "owner", "due")]
    assert values == [RESPONSE, "remediate", "Sam", "2027-03-01"]
    Path("trusted.pem").write_bytes(AUTHORITY.dump_certificate() + BOB.dump_certificate())
    invoke_cli("verify", "second.pdf", "--trust", "trusted.pem")
    assert "already recorded" in import_pdf(first)
    row = read_queue(output_directory)[NAME]
    assert "Dana Counsel" in row["text"] and "Signed by Alice and Bob" in row["text"]
    assert (output_directory / row["links"][0]).read_bytes() == second

    record_review(decision="accept", response="No action.")
    assert read_queue(output_directory)[NAME]["signed"] == "0"


@pytest.mark.skipif(not shutil.which("pdfsig"), reason="needs poppler-utils")
def test_poppler_confirms_the_signatures_and_draws_the_fields(output_directory):
    def run_pdfsig(name):
        return subprocess.run(["pdfsig", "-nocert", name], capture_output=True, text=True).stdout

    record_review(response="Retrain. " + "More detail. " * 1000)
    sign_report(ALICE, "first.pdf")
    sign_report(BOB, "second.pdf", "--input", "first.pdf")
    output = run_pdfsig("second.pdf")
    assert re.findall("Common Name: (.*)", output) == ["Alice", "Bob"]
    assert output.count("Signature is Valid") == output.count("ETSI.CAdES.detached") == 2
    assert output.count("- Total document signed") == 1
    text = subprocess.check_output(["pdftotext", "second.pdf", "-"], text=True)
    assert all(part in text for part in ("Retrain. More", "(continued", "Digitally signed by Bob"))

    altered = bytearray(Path("second.pdf").read_bytes())
    altered[1000] ^= 1
    Path("altered.pdf").write_bytes(altered)
    assert run_pdfsig("altered.pdf").count("Digest Mismatch") == 2
    assert "altered" in invoke_cli("verify", "altered.pdf", status=1)


def test_sign_refuses_unsafe_or_invalid_requests(output_directory, report_pdf):
    signed = sign_elsewhere(fill_form(report_pdf, response="Retrain."), ALICE)
    Path("signed.pdf").write_bytes(signed)
    Path("changed.pdf").write_bytes(fill_form(signed, response="No action."))
    before = read_tree(output_directory)
    for output_name in ("signed.pdf", f"{REPORT}/report.pdf", f"{REPORT}/signed/new.pdf"):
        assert "--output" in sign_report(BOB, output_name, status=2)
    assert "password is wrong" in sign_report(BOB, "new.pdf", password="wrong", status=1)
    assert "had expired" in sign_report(make_identity("Carol", valid_days=(-9, -1)), "new.pdf", status=1)
    assert "already signed" in sign_report(ALICE, "new.pdf", "--input", "signed.pdf", status=1)
    assert "altered" in sign_report(BOB, "new.pdf", "--input", "changed.pdf", status=1)
    assert "--format pdf" in sign_report(BOB, "new.pdf", directory="out/small/2026-Q4", status=1)
    assert read_tree(output_directory) == before and Path("signed.pdf").read_bytes() == signed
    assert not Path("new.pdf").exists()


def test_pdf_without_a_form_gets_invisible_signatures(tmp_path):
    content = render_pdf('<html lang="en"><title>t</title><p>A report of release 0.1.0')
    for identity in (ALICE, BOB):
        content = sign_pdf(content, identity.load_signer(), {"response": "Text."})
    (tmp_path / "signed.pdf").write_bytes(content)
    (tmp_path / "trusted.pem").write_bytes(AUTHORITY.dump_certificate() + BOB.dump_certificate())
    output = invoke_cli("verify", tmp_path / "signed.pdf", "--trust", tmp_path / "trusted.pem")
    assert re.findall(r"Signed by (\w+)", output) == ["Alice", "Bob"]


def test_import_records_the_signers_and_the_form(output_directory, report_pdf):
    filled = fill_form(report_pdf, response="One.\rTwo.", decision="escalate", owner="Sam", due="2027-03-01")
    content = sign_elsewhere(sign_elsewhere(filled, ALICE), BOB, "approver_signature")
    Path("authority.pem").write_bytes(AUTHORITY.dump_certificate())
    assert "Bob is not trusted" in import_pdf(content, "--trust", "authority.pem", status=1)
    assert "not checked" in import_pdf(content)
    [record] = list_records(output_directory)
    assert list(record["review"].values()) == ["One.\nTwo.", "escalate", "Sam", "2027-03-01"]
    assert [signer["name"] for signer in record["signed_copy"]["signers"]] == ["Alice", "Bob"]
    row = read_queue(output_directory)[NAME]
    assert (row["review"], row["signed"], row["due"]) == ("escalate", "1", "2027-03-01")


def test_import_without_a_decision_keeps_the_recorded_action(output_directory, report_pdf):
    record_review("--due", "2027-03-01")
    assert "due date" in import_pdf(sign_elsewhere(fill_form(report_pdf, response="Seen.", due="soon"), BOB))
    row = read_queue(output_directory)[NAME]
    assert (row["review"], row["signed"], row["due"]) == ("remediate", "1", "2027-03-01")


def test_import_refuses_any_other_pdf(output_directory, report_pdf):
    other_pdf = sign_elsewhere(Path(REPORT, "ll144.pdf").read_bytes(), ALICE)
    assert "not this report" in import_pdf(other_pdf, status=1)
    import_pdf(report_pdf + other_pdf, status=1)
    assert "not signed" in import_pdf(fill_form(report_pdf, response="Text."), status=1)
    for edit in PAGE_EDITS:
        assert "altered" in import_pdf(sign_elsewhere(update_pdf(report_pdf, edit), ALICE), status=1)
    assert not (output_directory / "_reviews").exists()


def test_each_edition_has_only_its_files(output_directory, report_pdf):
    record_review(directory="out/passing/2026-Q4", response="Another tenant's.")
    record_review(response="Internal note.")
    signed = sign_elsewhere(report_pdf, ALICE)
    import_pdf(signed)
    editions = {}
    for edition in ("public", "customer", "auditor"):
        invoke_cli("review", "export", REPORT, "--edition", edition)
        editions[edition] = read_tree(Path(f"adverse-2026-Q4-{edition}"))
        content = b"".join(editions[edition].values())
        assert b"Able Co." not in content and b"Another tenant" not in content
        assert (b"Internal note." in content) == (edition == "auditor")
    assert editions["public"].keys() == {"ll144.pdf", "ll144.html"}
    documents = {"report.pdf", "report.html", "tables.xlsx", "report-signed.pdf"}
    assert editions["customer"].keys() == documents | editions["public"].keys()
    assert editions["customer"]["report-signed.pdf"] == editions["auditor"]["report-signed.pdf"] == signed
    assert read_tree(Path("adverse-2026-Q4-auditor/report")) == read_tree(Path(REPORT))
    assert len(list(Path("adverse-2026-Q4-auditor/reviews").glob("*.json"))) == 2
    assert "never overwritten" in invoke_cli("review", "export", REPORT, "--edition", "public", status=2)


def test_portfolio_is_exported_only_to_an_auditor_without_its_key(output_directory):
    arguments = ["review", "export", "out/_portfolio/2026-Q4", "--output", "edition", "--edition"]
    assert "other tenants" in invoke_cli(*arguments, "customer", status=1)
    assert "nothing to publish" in invoke_cli(*arguments, "public", status=1)
    invoke_cli(*arguments, "auditor")
    assert read_tree(Path("edition")).keys() == {"report/results.json", "report/evidence.json"}


def test_export_keeps_the_stale_marker(output_directory):
    Path(REPORT, "OUT-OF-DATE.txt").write_text("Out of date.")
    assert "out of date" in invoke_cli(
        "review", "export", REPORT, "--edition", "public", "--output", "edition"
    )
    assert "OUT-OF-DATE.txt" in read_tree(Path("edition"))
