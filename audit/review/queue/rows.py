"""Renders one tenant's row of the queue. `templates/queue/script.js` reads its data attributes."""

from collections.abc import Iterator
from string.templatelib import Template
from typing import NamedTuple
from urllib.parse import quote, unquote

from audit.formatting import format_list
from audit.review.queue.entries import VERDICTS, QueueEntry
from audit.review.queue.markup import Html, join_html, render_html
from audit.review.queue.runs import TaskOutcome

# Most severe first. A tenant with no current verdict may be adverse, so it follows those that are.
STATE_LABELS = {
    "adverse": "Adverse",
    "failed": "Failed",
    "damaged": "Damaged",
    "pending": "Not finished",
    "stale": "Out of date",
    "inconclusive": "Inconclusive",
    "pass": "Pass",
    "absent": "Not run",
    "inactive": "Inactive",
    "unstored": "Verdict in the report",
}
STATE_EXPLANATIONS = {
    "pending": "The run was stopped before it finished this audit.",
    "stale": "A later run did not update this report.",
    "absent": "The latest run of all tenants did not include this one.",
    "inactive": "The latest run found no applications in its window.",
}
OBSOLETE_PASS_WARNING = "Run this audit again: version 0.1.0 gave a pass to some biased models."
DECISION_LABELS = {"accept": "Accepted", "remediate": "Remediate", "escalate": "Escalated"}
FILE_LABELS = {
    "report.pdf": "PDF",
    "report.html": "HTML",
    "tables.xlsx": "Excel",
    "results.json": "JSON",
    "ll144.pdf": "NYC PDF",
    "ll144.html": "NYC HTML",
}
MAX_TEXT_LENGTH = 300


class Row(NamedTuple):
    sort_key: str
    html: str
    published: str | None  # of the report, if it is current


def render_tenant_row(entry: QueueEntry, outcome: TaskOutcome | None) -> Row:
    """`outcome` is that of the latest run, unless it succeeded."""
    fields, state = entry.fields, _get_state(entry, outcome)
    tenant_id = fields.get("tenant") or (outcome and outcome.tenant_id) or unquote(entry.directory_name)
    name = fields.get("name") or (outcome and outcome.name) or tenant_id
    has_regression = state in VERDICTS and bool((fields.get("change") or {}).get("regression"))
    action = entry.review.decided or (entry.earlier_action and entry.earlier_action[1])
    due, expiry = action and action.review.due, (fields.get("ll144") or {}).get("valid_until")
    details = ", ".join(filter(None, [tenant_id if tenant_id != name else None, fields.get("period")]))
    html = render_html(
        t'<tr data-state="{state}" data-review="{_get_review_status(entry)}" '
        t'data-signed="{int(bool(entry.review.signed))}" data-regression="{int(has_regression)}" '
        t'data-due="{due}" data-expiry="{expiry}">'
        t'<th scope="row"><bdi>{name}</bdi> <small>{details}</small></th>'
        t"<td>{_render_state(state)}</td>"
        t"<td>{join_html(_iter_findings(entry, outcome, state))}</td>"
        t'<td data-label="Change">{_render_change(entry) if state in VERDICTS else None}</td>'
        t'<td data-label="Review">{join_html(_iter_review(entry), " ")}</td>'
        t'<td data-label="Due">{_render_date(due)}</td>'
        t'<td data-label="NYC audit expires">{_render_date(expiry)}</td>'
        t"<td>{_render_links(entry)}</td></tr>"
    )
    ranks = list(STATE_LABELS)
    sort_key = f"{ranks.index(state)}{ranks.index(fields.get('verdict', state))}{not has_regression:d}{name}"
    is_current = entry.report and state in VERDICTS and not outcome
    published = entry.report.checksums.published.isoformat() if entry.report and is_current else None
    return Row(sort_key.casefold(), html, published)


def render_portfolio_row(entry: QueueEntry, outcome: TaskOutcome | None) -> Row:
    """The headline is omitted, because it can name a pseudonym that the tenants' rows would identify."""
    html = render_html(
        t'<div id="portfolio"><b>Portfolio {entry.fields.get("period")}</b> '
        t"{_render_state(_get_state(entry, outcome))} {_render_links(entry)} "
        t"{join_html(_iter_review(entry), ' ')}</div>"
    )
    return Row("", html, published=None)


def _get_state(entry: QueueEntry, outcome: TaskOutcome | None) -> str:
    if entry.damage:
        return "damaged"
    # A task can fail after it has published, as when the baseline is missing.
    if outcome and not (outcome.has_report and entry.fields.get("verdict") == "adverse"):
        return outcome.status
    return "stale" if entry.is_stale else str(entry.fields.get("verdict", "unstored"))


def _get_review_status(entry: QueueEntry) -> str:
    if entry.review.decided:
        return str(entry.review.decided.review.decision)
    return "signed" if entry.review.signed else "unreviewed"


def _render_state(state: str) -> Html:
    return render_html(t'<b class="pill {state}">{STATE_LABELS[state]}</b>')


def _iter_findings(entry: QueueEntry, outcome: TaskOutcome | None, state: str) -> Iterator[Template]:
    fields = entry.fields
    if explanation := entry.damage or STATE_EXPLANATIONS.get(state):
        yield t"{_trim_text(explanation)} "
    if outcome and outcome.error:
        yield t'<span class="error">The run for {outcome.period} failed: {_trim_text(outcome.error)}</span> '
    if state in VERDICTS:
        yield t"{fields['headline']}"
        if state == "pass" and fields.get("format") == 1:
            yield t' <span class="error">{OBSOLETE_PASS_WARNING}</span>'
    elif fields:
        yield t"<small>Last report ({fields['period']}, {fields['verdict']}): {fields['headline']}</small>"


def _render_change(entry: QueueEntry) -> Html:
    change = entry.fields.get("change")
    if not change:
        return render_html(t"<small>No baseline</small>")
    before = change["before"]
    is_same_verdict = before["verdict"] == entry.fields["verdict"]
    if change["regression"]:
        label = render_html(t'<b class="error">Regression</b>')
    else:
        label = Html("Same verdict" if is_same_verdict else "New verdict")
    has_method_change = any(setting["key"] == "version" for setting in change["changed_settings"])
    note = has_method_change and ", by another version"
    return render_html(t"{label} <small>{before['period']}: {before['verdict']}{note}</small>")


def _iter_review(entry: QueueEntry) -> Iterator[Template]:
    decided, signed = entry.review.decided, entry.review.signed
    if decided:
        yield t"<b>{DECISION_LABELS[_get_review_status(entry)]}</b>"
        yield t"<small><bdi>{decided.reviewer}</bdi>, {decided.recorded.date()}</small>"
    elif entry.report:
        yield t"<b>Signed</b>" if signed else t"Unreviewed"
    if copy := entry.review.signed_copy:
        yield t"<small>Signed by <bdi>{format_list([signer.name for signer in copy.signers])}</bdi></small>"
    if decided and decided.review.owner:
        yield t"<small>Owner: <bdi>{decided.review.owner}</bdi></small>"
    records = [record for record in (decided, signed) if record and record.review.response]
    if latest := max(records, key=lambda record: record.recorded, default=None):
        yield t"<details><summary>Response</summary> <p>{latest.review.response}</p></details>"
    if entry.earlier_action:
        period, record = entry.earlier_action
        yield t"<small>Open action from an earlier report ({period})</small>"
        if record.review.owner:
            yield t"<small>Owner: <bdi>{record.review.owner}</bdi></small>"


def _render_date(date: object) -> Html | None:
    return render_html(t'<time datetime="{date}">{date}</time>') if date else None


def _render_links(entry: QueueEntry) -> Html | None:
    if (report := entry.report) is None:
        return None
    paths = {
        label: report.directory / name
        for name, label in FILE_LABELS.items()
        if name in report.checksums.files
    }
    if copy := entry.review.signed_copy:
        paths = {"Signed PDF": report.review_directory / copy.file_name} | paths
    urls = {
        label: quote(path.relative_to(report.output_directory).as_posix()) for label, path in paths.items()
    }
    return join_html((t'<a href="{url}">{label}</a>' for label, url in urls.items()), " ")


def _trim_text(text: str) -> str:
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]}…"
