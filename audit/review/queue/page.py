"""Assembles `index.html` from the rendered rows."""

import base64
import datetime
import hashlib
from collections.abc import Iterable, Mapping
from string import Template

from audit.formatting import format_count
from audit.resources import get_resource_directory
from audit.review.queue.markup import Html, render_html
from audit.review.queue.rows import Row
from audit.review.queue.runs import RunOutcome
from audit.storage.layout import PORTFOLIO_DIRECTORY

_RUN_DESCRIPTIONS = {
    "running": "is in progress, or was killed. The rows may not show the reports that it has written.",
    "aborted": "was aborted.",
    "interrupted": "was interrupted.",
}


def render_page(rows: Mapping[str, Row], run_outcomes: Iterable[RunOutcome]) -> str:
    """`rows` are by directory name. Each of `run_outcomes` that did not finish gets a warning."""
    tenant_rows = sorted(row[:2] for name, row in rows.items() if name != PORTFOLIO_DIRECTORY)
    script = _read_template("script.js")
    return Template(_read_template("page.html")).substitute(
        style=_read_template("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        updated=f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M}",
        warnings="".join(
            _render_warning(outcome) for outcome in run_outcomes if outcome.status != "finished"
        ),
        portfolio=rows[PORTFOLIO_DIRECTORY].html if PORTFOLIO_DIRECTORY in rows else "",
        tenant_count=format_count(len(tenant_rows), "tenant"),
        rows="\n".join(html for _, html in tenant_rows),
    )


def _render_warning(outcome: RunOutcome) -> Html:
    started, description = outcome.started[:16].replace("T", " "), _RUN_DESCRIPTIONS[outcome.status]
    return render_html(t'<p class="warning">The run of {started} UTC {description} {outcome.error}</p>')


def _read_template(name: str) -> str:
    return (get_resource_directory("templates") / "queue" / name).read_text(encoding="utf-8")
