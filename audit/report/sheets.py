"""The sheets of a tenant's workbook: every value of a result, neither truncated nor rounded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from audit.aggregation.models import DatasetSummary, Jobs
from audit.aggregation.rates import get_stratum_rate
from audit.formatting import flatten_settings
from audit.impact.finding_models import Finding
from audit.impact.models import Analysis, Group, StratumTable, UnknownGroup
from audit.ingest.models import RowReconciliation
from audit.record import Message
from audit.rendering.messages import format_message, format_verdict_title
from audit.rendering.sheets import (
    ATTRIBUTE_COLUMN,
    GROUP_COLUMN,
    SAMPLE_COLUMN,
    Cell,
    Column,
    Sheet,
    read_cells,
)
from audit.report.sheet_columns import (
    ABOUT_COLUMNS,
    ANALYSIS_COLUMNS,
    FINDING_COLUMNS,
    GROUP_SHARE_COLUMNS,
    GROUP_SIZE_COLUMNS,
    LABEL_SOURCE_COLUMNS,
    RATE_COLUMNS,
    RATIO_CHANGE_COLUMNS,
    build_column,
)
from audit.results.change_models import Change
from audit.results.result import Result

KEY_COLUMNS = (ATTRIBUTE_COLUMN, SAMPLE_COLUMN, GROUP_COLUMN)


def iter_result_sheets(result: Result) -> Iterator[Sheet]:
    """Yield the sheets of `result`, except those of its studies."""
    yield _build_about_sheet(result)
    yield from build_analysis_sheets(result.analyses, result.scope.badges)
    yield _build_label_source_sheet(result.analyses)
    if result.jobs.job:
        yield _build_job_sheet(result.jobs)
    yield from (_build_stratum_sheet(table, result.scope) for table in result.strata if table.place)
    if result.change:
        yield _build_change_sheet(result.change)
        yield _build_trend_sheet(result.change)
    yield _build_reconciliation_sheet(result.ledger)


def build_analysis_sheets(analyses: Sequence[Analysis], badges: Sequence[str]) -> list[Sheet]:
    """Return the sheets that the tenant and portfolio workbooks share."""
    return [
        _build_finding_sheet(analyses),
        _build_verdict_sheet(analyses),
        _build_group_sheet(analyses, badges),
        _build_rate_sheet(analyses),
    ]


def build_sheet(
    code: str, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], **parameters: Any
) -> Sheet:
    """Return a sheet with the messages `sheets.<code>.name` and `.note`, rendered with `parameters`."""
    name, note = (Message(f"sheets.{code}.{key}", **parameters) for key in ("name", "note"))
    return Sheet(name, note, columns, rows)


def build_item_rows(**values: Cell) -> list[tuple[str, Cell]]:
    """Return a row for each of `values`, labeled with the message `sheets.item.<keyword>`."""
    return [(Message(f"sheets.item.{code}"), value) for code, value in values.items()]


def _build_about_sheet(result: Result) -> Sheet:
    provenance = result.provenance
    rows = build_item_rows(
        tenant=result.name,
        period=result.period,
        report_id=provenance.report_id,
        organization=result.organisation,
        model=result.model,
        verdict=format_verdict_title(result.verdict),
        headline=result.headline,
        created=provenance.created.isoformat(),
        version=provenance.version,
    )
    rows += flatten_settings(result.scope.model_dump(), "scope.")
    rows += flatten_settings(result.significance.model_dump(), "significance.")
    if result.change:
        rows += _iter_change_items(result.change)
    for record in provenance.inputs:
        rows += flatten_settings(record.model_dump(exclude={"table"}), f"input.{record.table}.")
    rows += flatten_settings(provenance.settings, "settings.")
    return build_sheet("about", ABOUT_COLUMNS, rows)


def _iter_change_items(change: Change) -> Iterator[tuple[str, Cell]]:
    yield Message("sheets.item.change"), change.summary
    yield from ((Message("sheets.item.regression"), text) for text in change.regressions)
    yield from ((Message("sheets.item.not_compared"), name) for name in change.not_compared)
    for setting in change.changed_settings:
        yield (
            Message("sheets.item.changed_setting", key=setting.key),
            Message("sheets.about.setting_change", before=setting.before, after=setting.after),
        )


def _build_finding_sheet(analyses: Sequence[Analysis]) -> Sheet:
    findings = [finding for analysis in analyses if analysis.sample == "raw" for finding in analysis.findings]
    rows = (
        [*read_cells(FINDING_COLUMNS, finding), "; ".join(finding.places)]
        for finding in sorted(findings, key=Finding.gravity)
    )
    return build_sheet("findings", [*FINDING_COLUMNS, build_column("strata", width=40)], rows)


def _build_verdict_sheet(analyses: Sequence[Analysis]) -> Sheet:
    columns = [ATTRIBUTE_COLUMN, SAMPLE_COLUMN, *ANALYSIS_COLUMNS, build_column("notes", width=90)]
    rows = [
        [analysis.attribute, analysis.sample, *read_cells(ANALYSIS_COLUMNS, analysis), _join_notes(analysis)]
        for analysis in analyses
    ]
    return build_sheet("verdicts", columns, rows)


def _join_notes(analysis: Analysis) -> str:
    reasons = (reason.text for reason in analysis.reasons)
    notes = [*reasons, analysis.association_reason, analysis.fairness_reason]
    if analysis.cleared_groups:
        notes.append(format_message("sheets.verdicts.cleared_groups", groups=analysis.cleared_groups))
    if balancing := analysis.balancing:
        if balancing.left_out:
            notes.append(format_message("sheets.verdicts.excluded_groups", groups=balancing.left_out))
        notes.append(balancing.reason)
    return " ".join(filter(None, notes))


def _iter_groups(analyses: Sequence[Analysis]) -> Iterator[tuple[Analysis, str, Group | UnknownGroup]]:
    """Yield the analysis, name and model of every group, including a nonempty Unknown group."""
    for analysis in analyses:
        yield from ((analysis, group.group, group) for group in analysis.groups)
        if analysis.unknown.candidates:
            yield analysis, Message("sheets.groups.unknown"), analysis.unknown


def _build_group_sheet(analyses: Sequence[Analysis], badges: Sequence[str]) -> Sheet:
    columns = [
        *KEY_COLUMNS,
        *GROUP_SIZE_COLUMNS,
        *(Column(badge, "count") for badge in badges),
        *(build_column("badge_share", "share", badge=badge) for badge in badges),
        *GROUP_SHARE_COLUMNS,
    ]
    rows = (
        [
            *(analysis.attribute, analysis.sample, group_name),
            *read_cells(GROUP_SIZE_COLUMNS, group),
            *map((group.badges or {}).get, badges),
            *map((group.badge_shares or {}).get, badges),
            *(read_cells(GROUP_SHARE_COLUMNS, group) if isinstance(group, Group) else ()),
        ]
        for analysis, group_name, group in _iter_groups(analyses)
    )
    return build_sheet("groups", columns, rows)


def _build_rate_sheet(analyses: Sequence[Analysis]) -> Sheet:
    columns = [
        *KEY_COLUMNS,
        build_column("rate_name"),
        build_column("reference"),
        *RATE_COLUMNS,
        build_column("duplicate_of"),
    ]
    rows = (
        [
            *(analysis.attribute, analysis.sample, group_name, rate_name, metadata.reference),
            *read_cells(RATE_COLUMNS, group.rates[rate_name]),
            metadata.repeats,
        ]
        for analysis, group_name, group in _iter_groups(analyses)
        for rate_name, metadata in analysis.measures.items()
    )
    return build_sheet("rates", columns, rows)


def _build_label_source_sheet(analyses: Sequence[Analysis]) -> Sheet:
    columns = [ATTRIBUTE_COLUMN, *LABEL_SOURCE_COLUMNS, build_column("unrecognized_labels", width=60)]
    rows = (
        [
            analysis.attribute,
            *read_cells(LABEL_SOURCE_COLUMNS, analysis.origins),
            "; ".join(analysis.unrecognised_labels),
        ]
        for analysis in analyses
        if analysis.origins
    )
    return build_sheet("labels", columns, rows)


def _build_job_sheet(jobs: Jobs) -> Sheet:
    columns = [
        build_column("stratum.jobs", width=30),
        build_column("stratum.job_categories", width=30),
        build_column("rows", "count"),
    ]
    return build_sheet("jobs", columns, zip(jobs.job, jobs.category, jobs.rows, strict=True))


def _build_stratum_sheet(table: StratumTable, dataset: DatasetSummary) -> Sheet:
    """Pivot `table` to one row per stratum and three columns per group."""
    columns = [build_column(f"stratum.{table.scope}", width=30), build_column("adverse_groups", width=22)]
    column_indices = {}
    for group in sorted(set(table.group)):
        column_indices[group] = len(columns)
        columns += [
            build_column("group_successes", "count", group=group),
            build_column("group_trials", "count", group=group),
            build_column("group_ratio", "decimal", group=group),
        ]
    rows: dict[str, list[Cell]] = {}
    values = zip(table.successes, table.trials, table.impact_ratio, strict=True)
    for stratum, group, is_adverse, cells in zip(
        table.place, table.group, table.adverse, values, strict=True
    ):
        row = rows.get(stratum) or rows.setdefault(stratum, [stratum, *[None] * (len(columns) - 1)])
        row[column_indices[group] : column_indices[group] + len(cells)] = cells
        if is_adverse:
            row[1] = f"{row[1]}; {group}" if row[1] else group
    return build_sheet(
        "strata",
        columns,
        rows.values(),
        stratification=table.scope,
        attribute=table.attribute,
        rate=table.rate,
        is_primary_rate=table.rate == get_stratum_rate(dataset),
        dataset=dataset,
    )


def _build_change_sheet(change: Change) -> Sheet:
    rows = (read_cells(RATIO_CHANGE_COLUMNS, ratio_change) for ratio_change in change.ratios)
    return build_sheet("change", RATIO_CHANGE_COLUMNS, rows, baseline_period=change.before.period)


def _build_trend_sheet(change: Change) -> Sheet:
    columns = [
        build_column("period"),
        build_column("model", width=26),
        build_column("overall_verdict"),
        ATTRIBUTE_COLUMN,
        build_column("verdict"),
        build_column("lowest_ratio", "decimal"),
    ]
    rows = (
        [
            *(snapshot.period, snapshot.model, snapshot.verdict),
            *(attribute, verdict, snapshot.lowest_ratios.get(attribute)),
        ]
        for snapshot in change.trend
        for attribute, verdict in snapshot.verdicts.items()
    )
    return build_sheet("trend", columns, rows)


def _build_reconciliation_sheet(reconciliation: RowReconciliation) -> Sheet:
    rows: list[tuple[str, str, int]] = []
    for table, row_counts in (("scores", reconciliation.scores), ("candidates", reconciliation.candidates)):
        if row_counts:
            rows += [(table, entry.label, entry.count) for entry in row_counts.lines]
            rows.append((table, Message("sheets.reconciliation.rows_read"), row_counts.rows_read))
    rows += [("note", entry.label, entry.count) for entry in reconciliation.notes]
    columns = [build_column("table"), build_column("entry", width=70), build_column("count", "count")]
    return build_sheet("reconciliation", columns, rows)
