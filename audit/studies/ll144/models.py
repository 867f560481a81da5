"""The summary that New York City's Local Law 144 asks for: all rows, self-reported values only."""

import datetime
from typing import Literal

from audit.record import Record

TableKind = Literal["sex", "race", "intersection"]


class LL144Row(Record):
    sex: str | None
    race: str | None
    applicants: int
    """Rows: a person who applied for two jobs counts twice."""
    people: int
    selected: int | None
    """Null when the category is withheld: all its applicants are omitted."""
    rate: float | None
    impact_ratio: float | None
    """To the highest rate in the table. A supplementary row is set against its main table's."""
    excluded: bool = False
    """Under 2% of the data, and left out of the ratios by the auditor's choice."""
    impact_ratio_after_exclusion: float | None = None
    impact_ratio_to_larger_reference: float | None = None
    """To the highest category with 2% of the data or more. Set only if a smaller one has the highest rate."""
    omitted_applicants: int = 0
    """Those of `applicants` whom `selected` and `rate` do not cover, to protect a small category."""
    also_white: bool = False
    """True for a supplementary row whose applicants are counted as White too, as on the EEO-1 form."""


class LL144Table(Record):
    kind: TableKind
    rows: tuple[LL144Row, ...]
    """Every EEO-1 category, empty ones too."""
    supplementary: tuple[LL144Row, ...]
    """Answers outside the EEO-1 categories."""
    unknown_people: int
    unknown_applicants: int

    @property
    def has_rates(self) -> bool:
        return any(row.rate is not None for row in self.rows)

    @property
    def has_small_reference(self) -> bool:
        return any(row.impact_ratio_to_larger_reference is not None for row in self.rows)


class LL144Section(Record):
    kind: Literal["badge", "positive", "scoring"]
    badges: tuple[str, ...]
    """The badges counted as selected; none for the scoring rate."""
    favourable: bool
    """False where a high rate is the harm."""
    tables: tuple[LL144Table, ...]


class LL144JobCategory(Record):
    """One job category's EEO-1 tables for the positive badges."""

    category: str
    applicants: int
    tables: tuple[LL144Table, ...]


class LL144Summary(Record):
    audit_date: datetime.date
    valid_until: datetime.date
    distribution_date: datetime.date
    auditor: str
    auditor_statement: str | None
    data_start: datetime.date | None = None
    data_end: datetime.date | None = None
    """As given in the settings, for data that has no dates."""
    data_source: str
    data_explanation: str
    population: Literal["applicants", "resume_bank"]
    data_type: Literal["historical", "test"]
    test_data_reason: str | None
    test_data_method: str | None
    exclusion_justification: str | None
    """Set when categories under 2% are left out of the ratios."""
    small_categories: Literal["suppress", "print"] = "print"
    """Version 0.1.0 printed every category."""
    applicants: int
    people: int
    not_scored: int
    median_score: float | None
    sections: tuple[LL144Section, ...]
    job_categories: tuple[LL144JobCategory, ...] = ()
    """The largest job categories, by name. Empty unless there are several, and the pool is `scored`."""
    omitted_job_categories: int = 0
