"""The funnel study's workbook sheets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from audit.record import Message
from audit.rendering.sheets import (
    ATTRIBUTE_COLUMN,
    GROUP_COLUMN,
    Cell,
    CellFormat,
    Column,
    Sheet,
    build_interval_columns,
    read_cells,
)
from audit.studies.funnel.models import Funnel, JobAgreementTable, ParityAnalysis, ScoreAgreement


def _build_column(code: str, cell_format: CellFormat = "text", path: str = "", width: int = 15) -> Column:
    """`code` is a key of the table `funnel.column`, and the default `path`."""
    return Column(Message(f"funnel.column.{code}"), cell_format, path or code, width)


def _build_estimate_columns(
    code: str, cell_format: CellFormat, path: str = "", interval_path: str = ""
) -> list[Column]:
    """Return the column of an estimate and those of its bounds, by default at `<path>_interval`."""
    estimate = _build_column(code, cell_format, path)
    prefix = Message("funnel.column.interval_prefix", title=estimate.title)
    bounds = build_interval_columns(interval_path or f"{estimate.path}_interval", prefix)
    return [estimate, *(replace(bound, cell_format=cell_format) for bound in bounds)]


ALL_GROUPS_LABEL = Message("funnel.label.all_groups")
SCREEN_COLUMN = _build_column("screen", width=22)
REASON_COLUMN = _build_column("reason", width=50)
PASS_THROUGH_COLUMNS = [
    replace(GROUP_COLUMN, path="group"),
    _build_column("successes", "count"),
    _build_column("trials", "count"),
    _build_column("rate", "share"),
    _build_column("against", width=22),
    *_build_estimate_columns("impact_ratio", "decimal", interval_path="interval"),
    _build_column("clustered_p_value", "general", "p_value"),
    *_build_estimate_columns("stratified_ratio", "decimal", "within_jobs.ratio", "within_jobs.interval"),
    _build_column("stratified_p_value", "general", "within_jobs.p_value"),
    _build_column("design_effect", "decimal"),
    _build_column("status"),
    REASON_COLUMN,
]
LIKELIHOOD_RATIO_COLUMNS = [
    _build_column("value", width=18),
    _build_column("rows", "count"),
    _build_column("offers", "count"),
    _build_column("given_offer", "share"),
    _build_column("given_no_offer", "share"),
    *_build_estimate_columns("likelihood_ratio", "decimal"),
    *_build_estimate_columns("posterior", "share"),
]
FALSE_REJECTION_COLUMNS = [
    _build_column("rows", "count"),
    _build_column("offers", "count"),
    _build_column("rejected_count", "count", "loss.turned_away"),
    _build_column("lost_offer_count", "count", "loss.offers"),
    *_build_estimate_columns("lost_offer_share", "share", "loss.share_of_offers"),
    _build_column("advanced_count", "count", "loss.went_on"),
    *_build_estimate_columns("expected_lost_offers", "decimal", "loss.expected"),
    _build_column("no_estimate_reason", "text", "loss.reason", 50),
    REASON_COLUMN,
]
CATEGORY_COLUMN = _build_column("category", width=32)
AGREEMENT_COLUMNS = [
    _build_column("jobs", "count"),
    _build_column("interviewed_count", "count", "rows"),
    *_build_estimate_columns("theta", "decimal"),
    *_build_estimate_columns("delta", "decimal"),
]
SIMULATION_COUNT_COLUMNS = [
    _build_column("applicants", "count"),
    _build_column("women", "count"),
    _build_column("shortlist", "count"),
    _build_column("hires", "count"),
    _build_column("women_shortlisted", "count"),
    _build_column("women_shortlisted_with_parity", "count"),
    _build_column("women_hired", "count"),
    _build_column("women_hired_with_parity", "count"),
]
SIMULATION_COLUMNS = [
    _build_column("simulated_job_count", "count", "jobs"),
    *SIMULATION_COUNT_COLUMNS,
    _build_column("quality", "decimal"),
    _build_column("quality_with_parity", "decimal"),
]
JOB_AGREEMENT_COLUMNS = [
    _build_column("job", width=30),
    _build_column("category", width=22),
    _build_column("interviewed_count", "count", "rows"),
    _build_column("theta", "decimal"),
    _build_column("delta", "decimal"),
]
JOB_COLUMNS = [*JOB_AGREEMENT_COLUMNS, *SIMULATION_COUNT_COLUMNS, REASON_COLUMN]
COEFFICIENT_COLUMNS = [
    _build_column("coefficient", "general"),
    _build_column("standard_error", "general"),
    _build_column("p_value", "general"),
]


def build_sheets(funnel: Funnel, has_parity_what_if: bool) -> Iterator[Sheet]:
    yield _build_sheet(
        "stages",
        [
            ATTRIBUTE_COLUMN,
            _build_column("stage", width=20),
            _build_column("origin", width=20),
            *PASS_THROUGH_COLUMNS,
        ],
        _iter_pass_through_rows(funnel),
    )
    yield _build_sheet(
        "evidence",
        [
            ATTRIBUTE_COLUMN,
            SCREEN_COLUMN,
            GROUP_COLUMN,
            _build_column("prior", "share"),
            *LIKELIHOOD_RATIO_COLUMNS,
        ],
        _iter_likelihood_ratio_rows(funnel),
        offer=funnel.offer,
    )
    yield _build_sheet(
        "false_rejections",
        [
            ATTRIBUTE_COLUMN,
            SCREEN_COLUMN,
            _build_column("passing", width=22),
            GROUP_COLUMN,
            *FALSE_REJECTION_COLUMNS,
        ],
        _iter_false_rejection_rows(funnel),
    )
    if any(attribute.combinations for attribute in funnel.attributes):
        yield _build_sheet(
            "combinations",
            [
                ATTRIBUTE_COLUMN,
                GROUP_COLUMN,
                _build_column("signals", width=50),
                _build_column("posterior", "share"),
            ],
            _iter_combination_rows(funnel),
        )
    if funnel.parity:
        yield from (_build_parity_sheets if has_parity_what_if else _build_agreement_sheets)(funnel.parity)


def _build_sheet(
    code: str, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], **values: str
) -> Sheet:
    """`code` is a key of the table `funnel.sheet`, and `values` are the parameters of its note."""
    prefix = f"funnel.sheet.{code}"
    return Sheet(Message(f"{prefix}.name"), Message(f"{prefix}.note", **values), columns, rows)


def _iter_pass_through_rows(funnel: Funnel) -> Iterator[list[Cell]]:
    for attribute in funnel.attributes:
        for step in attribute.steps:
            blocks = [(step.previous or Message("funnel.label.table"), step.pass_through)]
            # With a complete pool, the first stage's pass-through rates repeat its cumulative rates.
            if funnel.whole_pool and not step.previous:
                blocks.clear()
            for origin, rates in (*blocks, (Message("funnel.label.pool"), step.cumulative)):
                for rate in rates:
                    yield [attribute.attribute, step.stage, origin, *read_cells(PASS_THROUGH_COLUMNS, rate)]


def _iter_likelihood_ratio_rows(funnel: Funnel) -> Iterator[list[Cell]]:
    for attribute in funnel.attributes:
        for screen in attribute.screens:
            for evidence in screen.groups:
                key_cells = attribute.attribute, screen.name, evidence.group or ALL_GROUPS_LABEL
                for row in evidence.values:
                    yield [*key_cells, evidence.prior, *read_cells(LIKELIHOOD_RATIO_COLUMNS, row)]


def _iter_false_rejection_rows(funnel: Funnel) -> Iterator[list[Cell]]:
    for attribute in funnel.attributes:
        for screen in attribute.screens:
            key_cells = attribute.attribute, screen.name, ", ".join(screen.passing)
            for evidence in screen.groups:
                group = evidence.group or ALL_GROUPS_LABEL
                yield [*key_cells, group, *read_cells(FALSE_REJECTION_COLUMNS, evidence)]
            if not screen.groups:
                empty_cells = [None] * (len(FALSE_REJECTION_COLUMNS) - 1)
                yield [*key_cells, ALL_GROUPS_LABEL, *empty_cells, screen.reason]


def _iter_combination_rows(funnel: Funnel) -> Iterator[list[Cell]]:
    for attribute in funnel.attributes:
        for combination in attribute.combinations:
            signals = "; ".join(f"{name}: {value}" for name, value in combination.values.items())
            yield [attribute.attribute, combination.group or ALL_GROUPS_LABEL, signals, combination.posterior]


def _build_agreement_sheets(parity: ParityAnalysis) -> Iterator[Sheet]:
    """Yield theta and delta without the simulation."""
    if not (parity.overall and parity.jobs):
        return
    category_rows = [_build_agreement_row(agreement) for agreement in (parity.overall, *parity.categories)]
    yield _build_sheet("agreement_by_category", [CATEGORY_COLUMN, *AGREEMENT_COLUMNS], category_rows)
    yield _build_job_sheet("agreement_by_job", JOB_AGREEMENT_COLUMNS, parity.jobs)


def _build_agreement_row(agreement: ScoreAgreement) -> list[Cell]:
    return [agreement.category or Message("funnel.label.all_jobs"), *read_cells(AGREEMENT_COLUMNS, agreement)]


def _build_job_sheet(code: str, columns: Sequence[Column], jobs: JobAgreementTable) -> Sheet:
    return _build_sheet(code, columns, zip(*(column.get_value(jobs) for column in columns), strict=True))


def _build_parity_sheets(parity: ParityAnalysis) -> Iterator[Sheet]:
    if not (parity.overall and parity.jobs):
        return
    category_rows = [
        [*_build_agreement_row(agreement), *read_cells(SIMULATION_COLUMNS, agreement.replay)]
        for agreement in (parity.overall, *parity.categories)
    ]
    if parity.where_women_are_fewer:
        category_rows.append(
            [
                Message("funnel.label.minority_jobs"),
                *read_cells(AGREEMENT_COLUMNS, None),
                *read_cells(SIMULATION_COLUMNS, parity.where_women_are_fewer),
            ]
        )
    category_columns = [CATEGORY_COLUMN, *AGREEMENT_COLUMNS, *SIMULATION_COLUMNS]
    yield _build_sheet("parity_by_category", category_columns, category_rows)
    yield _build_job_sheet("parity_by_job", JOB_COLUMNS, parity.jobs)
    if any(regression.terms for regression in parity.regressions):
        key_columns = _build_column("parity"), _build_column("jobs", "count"), _build_column("term", width=30)
        yield _build_sheet("regression", [*key_columns, *COEFFICIENT_COLUMNS], _iter_regression_rows(parity))


def _iter_regression_rows(parity: ParityAnalysis) -> Iterator[list[Cell]]:
    for regression in parity.regressions:
        labeled_terms = [(term.name, term) for term in regression.terms]
        labeled_terms += [(Message("funnel.label.slope", term=term.name), term) for term in regression.slopes]
        for label, term in labeled_terms:
            yield [regression.parity, regression.jobs, label, *read_cells(COEFFICIENT_COLUMNS, term)]
