"""The declaration of each input column. To add a column, add a `ColumnSpec` to `BUILTIN_COLUMNS`."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

type TableName = Literal["scores", "candidates"]

# Audited when the input has them, without being listed in `attributes`.
OPTIONAL_ATTRIBUTES = ("age", "disability", "veteran")


class ColumnRole(StrEnum):
    ROW = auto()  # Identifies or scores a row.
    PERSON = auto()  # Describes a candidate, and is an input to group assignment.
    STUDY = auto()  # Is read only by the optional studies.
    DOCUMENT = auto()  # Is long text, which an audit does not read.
    FILTER = auto()  # Selects the rows to audit.


class ValueType(StrEnum):
    IDENTIFIER = auto()  # Text that must not be blank or a rounded number.
    TEXT = auto()
    LEVEL = auto()  # Text from an ordered list in the settings.
    INFERRED = auto()  # Numbers if every value is numeric, otherwise categories.
    NUMBER = auto()
    TIMESTAMP = auto()


@dataclass(frozen=True)
class ColumnSpec:
    """An input column.

    Attributes:
        name: The canonical name, which is the column's key in `columns` and in results.
        role: The pipeline stage that uses the column.
        value_type: How its cells are parsed.
        tables: The tables that may contain it.
        aliases: Headers that match it, in addition to `name`.
        export_aliases: Headers of applicant tracking systems, in order of preference. They match it only if
            neither `name` nor an alias is present.
        fallback_aliases: Headers that match it only if none of the above is present, and no other column
            matches them.
        is_supplementary: Whether `attributes` and `bands` may redeclare `name`. Several matching headers,
            or files of which only some have one, are no error for such a column.
        setting: The config key that declares the column or lists its levels.
        header: The header of a user-declared column. None for a built-in column.
    """

    name: str
    role: ColumnRole
    value_type: ValueType
    tables: tuple[TableName, ...] = ("scores", "candidates")
    aliases: tuple[str, ...] = ()
    export_aliases: tuple[str, ...] = ()
    fallback_aliases: tuple[str, ...] = ()
    is_supplementary: bool = False
    setting: str | None = None
    header: str | None = None

    @property
    def is_text(self) -> bool:
        """Whether to dictionary-encode the column. Numbers and timestamps may all be distinct."""
        return self.value_type not in (ValueType.NUMBER, ValueType.TIMESTAMP)


# The race column if there is no other. Next to one, these headers hold the Hispanic question.
_ETHNICITY_ALIASES = ("ethnicity", "ethnic group", "ethnicities", "ethnic origin")

# The order is that of `InputRecord.columns`, and so affects the checksum of a query or data frame.
BUILTIN_COLUMNS = (
    ColumnSpec(
        "job_id", ColumnRole.ROW, ValueType.IDENTIFIER, tables=("scores",),
        aliases=(
            "job number", "job no", "job req id", "job requisition id", "job posting id", "requisition id",
            "requisition number", "requisition no", "req id", "req number", "req no", "posting id",
            "vacancy id",
        ),
        export_aliases=(
            "req identifier", "requisition identifier", "contest number", "job system id", "job requisition",
        ),
        # Next to an explicit id column, these headers usually hold a title.
        fallback_aliases=("job", "requisition", "req"),
    ),
    ColumnSpec(
        "candidate_id", ColumnRole.ROW, ValueType.IDENTIFIER,
        aliases=("candidate number", "candidate no", "cand id", "applicant id", "applicant number"),
        export_aliases=("candidate identifier", "person system id", "contact id"),
        # Next to an explicit id column, these headers usually hold a name.
        fallback_aliases=("candidate", "applicant"),
    ),
    ColumnSpec(
        "score", ColumnRole.ROW, ValueType.NUMBER, tables=("scores",),
        aliases=("match score", "matching score", "model score", "fit score"),
    ),
    ColumnSpec(
        "rank", ColumnRole.ROW, ValueType.NUMBER, tables=("scores",), aliases=("ranking", "match rank"),
    ),
    ColumnSpec(
        "badge", ColumnRole.ROW, ValueType.LEVEL, tables=("scores",), aliases=("match badge",),
        setting="badges",
    ),
    ColumnSpec(
        "job_category", ColumnRole.ROW, ValueType.TEXT, tables=("scores",),
        aliases=("job family", "eeo category", "eeo-1 category", "eeo-1 job category"),
    ),
    ColumnSpec(
        "scored_at", ColumnRole.ROW, ValueType.TIMESTAMP, tables=("scores",),
        aliases=("scored on", "scored date", "score date", "date scored", "score timestamp"),
    ),
    ColumnSpec("tenant", ColumnRole.ROW, ValueType.IDENTIFIER, aliases=("tenant id",)),
    ColumnSpec(
        "model_version", ColumnRole.ROW, ValueType.TEXT, tables=("scores",), is_supplementary=True,
        aliases=("scorer version", "algorithm version", "scoring version"),
    ),
    ColumnSpec("count", ColumnRole.ROW, ValueType.NUMBER, tables=("scores",), is_supplementary=True),
    ColumnSpec(
        "first_name", ColumnRole.PERSON, ValueType.TEXT,
        aliases=("given name", "forename", "fname", "candidate first name", "legal first name"),
    ),
    ColumnSpec(
        "last_name", ColumnRole.PERSON, ValueType.TEXT,
        aliases=("surname", "family name", "lname", "candidate last name", "legal last name"),
    ),
    ColumnSpec(
        "zip", ColumnRole.PERSON, ValueType.TEXT,
        aliases=("zip code", "zip5", "postal code", "postcode", "zcta", "zip/postal code", "home zip"),
    ),
    ColumnSpec(
        "gender", ColumnRole.PERSON, ValueType.TEXT,
        aliases=("sex", "gender identity", "sex/gender", "gender/sex", "candidate gender", "eeo gender"),
    ),
    ColumnSpec(
        "race", ColumnRole.PERSON, ValueType.TEXT,
        aliases=(
            "race/ethnicity", "race and ethnicity", "race or ethnicity", "ethnicity/race", "candidate race",
            "eeo race",
        ),
        export_aliases=("races", "racial identity", "race category", "race/ethnicities"),
        fallback_aliases=_ETHNICITY_ALIASES,
    ),
    ColumnSpec(
        "hispanic", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=(
            "hispanic or latino", "hispanic/latino", "hispanic or latinx", "hispanic/latinx",
            "hispanic or latino/a", "hispanic/latino/a", "hispanic ethnicity", "hispanic origin",
            "hispanic or latino ethnicity", "hispanic/latino ethnicity", "latino",
        ),
        fallback_aliases=_ETHNICITY_ALIASES,
    ),
    ColumnSpec(
        "full_name", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=(
            "candidate name", "applicant name", "legal name", "full legal name", "full name: first last",
            "full name: last, first", "person name",
        ),
        fallback_aliases=("name", "candidate", "applicant", "contact name"),
    ),
    ColumnSpec(
        "date_of_birth", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("birth date", "dob", "birthday"),
        export_aliases=("birth dt", "birth year", "year of birth"),
    ),
    ColumnSpec(
        "country", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("country code", "country of residence", "residence country", "country/region"),
    ),
    ColumnSpec(
        "age", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("age in years", "age years", "age at application"),
        export_aliases=("age group", "age band", "age range", "age bracket"),
    ),
    ColumnSpec(
        "disability", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("disability status", "self-identification of disability", "individual with a disability"),
    ),
    ColumnSpec(
        "veteran", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("veteran status", "veterans status", "protected veteran", "protected veteran status"),
        export_aliases=("vet status",),
    ),
    ColumnSpec(
        "email", ColumnRole.PERSON, ValueType.TEXT, is_supplementary=True,
        aliases=("email address", "candidate email", "applicant email", "primary email"),
    ),
    ColumnSpec("outcome", ColumnRole.STUDY, ValueType.LEVEL, setting="outcomes"),
    ColumnSpec(
        "stage", ColumnRole.STUDY, ValueType.LEVEL, aliases=("furthest stage", "stage reached"),
        export_aliases=("last recruiting stage",), setting="stages",
    ),
    ColumnSpec(
        "interview_score", ColumnRole.STUDY, ValueType.NUMBER,
        aliases=("interviewer score", "interviewers score", "hiring manager score"),
    ),
    ColumnSpec(
        "resume_text", ColumnRole.DOCUMENT, ValueType.TEXT, is_supplementary=True,
        aliases=("résumé text", "cv text"), fallback_aliases=("resume", "résumé", "cv"),
    ),
    ColumnSpec(
        "job_text", ColumnRole.DOCUMENT, ValueType.TEXT, tables=("scores",), is_supplementary=True,
        aliases=("job description", "job description text", "job posting text"),
    ),
)  # fmt: skip


def format_column_key(kind: str, header: str) -> str:
    """Return the canonical name of a user-declared column, such as 'trait: age'."""
    return f"{kind}: {header}"


def parse_column_key(name: str) -> tuple[str, str]:
    """Invert `format_column_key`. The header is empty for a built-in column."""
    kind, _, header = name.partition(": ")
    return kind, header


def get_builtin_names(role: ColumnRole) -> tuple[str, ...]:
    return tuple(spec.name for spec in BUILTIN_COLUMNS if spec.role is role)
