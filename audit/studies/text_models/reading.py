"""Reads the applications and their texts through the audit's own ingest."""

from dataclasses import dataclass, replace

import numpy as np

from audit.aggregation.counts import RowLevelData
from audit.aggregation.dataset import PreparedDataset, open_dataset
from audit.arrays import BoolArray, IntArray, KeyArray
from audit.config.columns import BUILTIN_COLUMNS, ColumnRole, ColumnSpec
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.groups import FEMALE, MALE
from audit.errors import AuditError, ValidationErrors
from audit.ingest.tables import CandidateAttributes
from audit.privacy.labels import protect_labels
from audit.progress import ProgressCallback
from audit.record import Message
from audit.scoring.redaction import redact_text

MIN_JOB_COUNT = 50
MIN_CLASS_COUNT = 200
MAX_BLANK_PERCENT = 20
_REQUIRED_COLUMNS = ("job_id", "candidate_id", "resume_text", "job_text")


class _DocumentSettings(Settings):
    """Reads the text columns as study columns, from a table that need not have scores."""

    requires_scores = False

    @property
    def column_specs(self) -> dict[str, ColumnSpec]:
        return super().column_specs | {
            spec.name: replace(spec, role=ColumnRole.STUDY, is_supplementary=False)
            for spec in BUILTIN_COLUMNS
            if spec.role is ColumnRole.DOCUMENT
        }


@dataclass(frozen=True)
class Applications:
    """The rows that have a résumé, in an order that is independent of the input's. Arrays are by row."""

    source: PreparedDataset
    notes: tuple[Message, ...]
    resumes: list[str]  # one for each distinct input text, redacted
    job_texts: list[str]  # by job index; "" if blank
    resume_index: IntArray
    job_index: IntArray
    candidate_index: IntArray
    person_index: IntArray  # equal for the linked candidate ids of one person
    is_woman: BoolArray
    is_man: BoolArray
    is_shortlisted: BoolArray
    is_finalist: BoolArray

    @property
    def candidate_keys(self) -> KeyArray:
        return self.source.aggregates.candidate_keys[self.candidate_index]


def read_applications(tenant: Tenant, progress: ProgressCallback) -> Applications:
    """Raise AuditError if the data is invalid, or too small to learn from."""
    settings, errors = tenant.settings, ValidationErrors()
    assert settings.text_models
    # No figure here is a rate out of the pool, so the check for a truncated table does not apply.
    reader_settings = _DocumentSettings.model_construct(
        settings.model_fields_set, **dict(settings) | {"pool": settings.pool or "scored"}
    )
    with open_dataset(
        replace(tenant, settings=reader_settings), errors, progress, {}, should_retain_ids=True
    ) as source:
        _check_columns(source)
        errors.raise_if_any()
        gender = protect_labels(source, settings.seed).demographics.attributes.get("gender")
    if (rows := source.aggregates.row_data) is None:
        raise AuditError("Expected one row for each application, found a count column.")
    resume_codes = rows.auxiliary_columns["resume_text"]
    has_resume = ~np.isnan(resume_codes)
    blank_count = int((~has_resume).sum())
    if 100 * blank_count > MAX_BLANK_PERCENT * len(has_resume):
        raise AuditError(
            f"resume_text is blank in {blank_count:,} of {len(has_resume):,} rows, expected at most "
            f"{MAX_BLANK_PERCENT}%. Export the text of every applicant, shortlisted or not."
        )
    candidate_index, job_texts = rows.candidate_index[has_resume], _get_job_texts(rows)

    def match_gender(group: str) -> BoolArray:
        if not gender or group not in gender.groups:
            raise AuditError(f"Expected {MIN_GROUP_SIZE} or more candidates of gender {group}, found none.")
        return np.asarray(gender.group_index[candidate_index] == gender.groups.index(group))

    progress("removing names")
    codes, resume_index = np.unique(resume_codes[has_resume].astype(int), return_inverse=True)
    texts, names_by_candidate = (
        _get_texts(rows, "resume_text"),
        _join_names(source.inputs.candidate_attributes),
    )
    names: list[set[str]] = [set() for _ in codes]
    for index, candidate in zip(resume_index.tolist(), candidate_index.tolist(), strict=True):
        names[index].add(names_by_candidate[candidate])
    shortlist_index, finalist_index = settings.text_models.get_stage_indices(settings.stages)
    note_counts = {"blank_resumes": blank_count, "blank_jobs": job_texts.count("")}
    applications = Applications(
        source=source,
        notes=tuple(Message(f"text_models.note.{key}", count=n) for key, n in note_counts.items() if n),
        resumes=[redact_text(texts[code], " ".join(names[index])) for index, code in enumerate(codes)],
        job_texts=job_texts,
        resume_index=resume_index,
        job_index=rows.job_index[has_resume],
        candidate_index=candidate_index,
        person_index=rows.cluster_index[has_resume],
        is_woman=match_gender(FEMALE),
        is_man=match_gender(MALE),
        is_shortlisted=rows.auxiliary_columns["stage"][has_resume] >= shortlist_index,
        is_finalist=rows.auxiliary_columns["stage"][has_resume] >= finalist_index,
    )
    _check_sizes(applications)
    return applications


def _check_columns(source: PreparedDataset) -> None:
    records = source.inputs.records
    for name in _REQUIRED_COLUMNS:
        if not any(name in record.columns for record in records):
            raise AuditError(
                f"There is no {name} column in {' or '.join(record.name for record in records)}. Add it, or "
                f'name it with columns = {{ {name} = "..." }}.'
            )


def _check_sizes(rows: Applications) -> None:
    shortlist_count, finalist_count = rows.is_shortlisted.sum(), rows.is_finalist.sum()
    requirements = (
        ("jobs", len(np.unique(rows.job_index)), MIN_JOB_COUNT),
        ("applications that reached 'shortlist_stage'", shortlist_count, MIN_CLASS_COUNT),
        ("applications that did not reach 'shortlist_stage'", (~rows.is_shortlisted).sum(), MIN_CLASS_COUNT),
        ("applications that reached 'finalist_stage'", finalist_count, MIN_CLASS_COUNT),
        (
            "shortlisted ones that did not reach 'finalist_stage'",
            shortlist_count - finalist_count,
            MIN_CLASS_COUNT,
        ),
        ("women", len(np.unique(rows.person_index[rows.is_woman])), MIN_GROUP_SIZE),
        ("men", len(np.unique(rows.person_index[rows.is_man])), MIN_GROUP_SIZE),
    )
    if messages := [
        f"Too few {noun}: expected at least {minimum}, found {count:,}."
        for noun, count, minimum in requirements
        if count < minimum
    ]:
        raise AuditError("\n".join(messages))


def _get_texts(rows: RowLevelData, name: str) -> tuple[str, ...]:
    if name not in rows.levels:
        raise AuditError(f"{name} has no text: every value is blank or a number.")
    return rows.levels[name]


def _get_job_texts(rows: RowLevelData) -> list[str]:
    """Return a text for each job. It need be on only one of the job's rows."""
    codes = np.full(rows.job_index.max() + 1, -1.0)
    np.fmax.at(codes, rows.job_index, rows.auxiliary_columns["job_text"])
    texts = (*_get_texts(rows, "job_text"), "")
    return [texts[int(code)] for code in codes]


def _join_names(attributes: CandidateAttributes) -> list[str]:
    """Return, for each candidate, all the values of the name columns."""
    names = [""] * attributes.candidate_count
    for column in attributes.columns.keys() & {"first_name", "last_name", "full_name"}:
        values = attributes.columns[column].to_pylist()
        for index, value in zip(attributes.candidate_index.tolist(), values, strict=True):
            names[index] += f" {value or ''}"
    return names
