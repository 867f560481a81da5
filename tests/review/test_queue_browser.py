"""The queue in Chromium, at 2,000 tenants."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from audit.review.queue.runs import RunOutcome, RunSummary, TaskOutcome
from audit.review.queue.store import record_run
from tests.review.outputs import record_review

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")]

ADVERSE, SMALL, PASSING = "Zénith Corp.", "<script>alert(1)</script> & $rows", "Able Co."


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def open_queue(browser, output_directory):
    """Return a function that opens the queue on a given day. Any console message fails the test."""
    messages = []

    def open_page(today="2027-03-01", width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, timezone_id="UTC", **options)
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", messages.append)
        page.on("dialog", messages.append)
        page.clock.set_fixed_time(f"{today}T12:00:00Z")
        page.goto((output_directory / "index.html").as_uri())
        return page

    yield open_page
    assert messages == []


def list_names(page):
    return page.locator("tbody tr:not([hidden]) > th > bdi").all_text_contents()


def test_dates_are_relative_to_the_readers_today(open_queue):
    record_review("--due", "2027-03-01")
    for today, due_note, expiry_note in [
        ("2027-02-14", [], []),
        ("2027-02-15", ["In 14 days"], []),
        ("2027-03-01", ["Today"], []),
        ("2027-11-15", ["Overdue"], ["In 30 days"]),
        ("2027-12-16", ["Overdue"], ["Expired"]),
    ]:
        page = open_queue(today)
        assert page.locator("time + small").all_text_contents() == due_note + expiry_note


def test_2000_tenants_can_be_searched_filtered_and_sorted_by_keyboard(open_queue, output_directory):
    record_review("--due", "2027-02-01", "--owner", "Sam")
    record_review("--due", "2027-01-01", directory="out/passing/2026-Q4")
    tasks = {f"t{n}": TaskOutcome("inactive", f"t{n}", f"Idle {n}", "2026-Q4") for n in range(1997)}
    record_run(output_directory, RunSummary(RunOutcome("finished", "", None), False, tasks))
    page = open_queue()
    assert len(list_names(page)) == 2000 and list_names(page)[:3] == [ADVERSE, SMALL, PASSING]

    page.focus("[name=search]")
    page.keyboard.type("zenith sam")
    assert list_names(page) == [ADVERSE]
    expect(page.locator("#count")).to_have_text("1 of 2,000 tenants: 1 adverse.")
    page.press("[type=reset]", "Enter")
    expect(page.locator("#count")).to_contain_text("1,997 not current")

    page.press("[data-sort=name] button", "Enter")
    page.press("[data-sort=name] button", "Enter")
    assert list_names(page)[:3] == [ADVERSE, "Idle 1996", "Idle 1995"]
    page.press("[data-sort=due] button", "Enter")
    assert list_names(page)[:3] == [PASSING, ADVERSE, SMALL]
    page.press("[value=overdue]", "Space")
    assert list_names(page) == [PASSING, ADVERSE]
    page.select_option("[name=verdict]", "pass")
    assert list_names(page) == [PASSING]
    page.select_option("[name=review]", "unreviewed")
    assert list_names(page) == []


def test_queue_fits_a_phone_and_reads_without_javascript(open_queue, browser, output_directory):
    page = open_queue(width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.select_option("[name=sort]", "name")
    assert list_names(page) == [SMALL, PASSING, ADVERSE]

    page = browser.new_page(java_script_enabled=False)
    page.goto((output_directory / "index.html").as_uri())
    assert list_names(page) == [ADVERSE, SMALL, PASSING] and page.locator("form").is_hidden()
