"""Reads the résumés, and converts each to a template that has no real name."""

import hashlib
import json
import re
from dataclasses import dataclass

import pyarrow as pa

from audit.config.probe import RESUME_COLUMNS, SYNTHETIC_RESUMES, ProbeSettings
from audit.config.settings import Settings
from audit.config.source import Source
from audit.demographics.names import split_full_names
from audit.errors import AuditError
from audit.ingest.source import TableSource
from audit.ingest.tenants import normalize_tenant_id
from audit.ingest.text_table import read_text_table
from audit.scoring.identity import build_template, has_name
from audit.studies.probe.synthetic import generate_resumes

MAX_RESUME_COUNT = 20_000


@dataclass(frozen=True, order=True)
class Resume:
    job_id: str
    job_text: str
    template: str


@dataclass(frozen=True)
class ResumeSet:
    source_name: str
    resumes: list[Resume]  # sorted, so that the order of the input has no effect
    nameless_count: int  # the rows left out, because their text has no name to replace
    is_synthetic: bool
    sha256: str  # of `resumes`


def load_resumes(source: TableSource, settings: ProbeSettings, tenant_id: str | None = None) -> ResumeSet:
    """Read `source`. If it has a tenant column and `tenant_id` is given, use only that tenant's rows."""
    is_synthetic = isinstance(source, Source) and source.path == SYNTHETIC_RESUMES
    table_settings = Settings(attributes=("resume_text", "job_text"), columns=settings.columns)
    table = read_text_table(
        generate_resumes() if is_synthetic else source,
        table_settings,
        RESUME_COLUMNS[:1],
        RESUME_COLUMNS[1:],
        MAX_RESUME_COUNT,
    )
    blanks = [""] * len(table.columns["resume_text"])
    columns = dict.fromkeys(RESUME_COLUMNS, blanks) | table.columns
    columns["family_name"] = blanks
    if any(columns["full_name"]):
        columns["family_name"] = split_full_names(pa.array(columns["full_name"]))[1].to_pylist()
    rows = [{name: column[index] for name, column in columns.items()} for index in range(len(blanks))]
    if tenant_id is not None and "tenant" in table.columns:
        rows = [row for row in rows if normalize_tenant_id(row["tenant"]) == normalize_tenant_id(tenant_id)]
    if not rows:
        raise AuditError(f"{table.name} has no résumés{f" for '{tenant_id}'" if blanks else ''}.")
    resumes = sorted(resume for resume in map(_build_resume, rows) if has_name(resume.template))
    if not resumes:
        raise AuditError(
            f"{table.name}: no resume_text has a name to replace. Put {{name}} in the text, or add the "
            "candidate's real name as the columns first_name and last_name, or full_name."
        )
    content = json.dumps([list(vars(resume).values()) for resume in resumes])
    return ResumeSet(
        source_name=SYNTHETIC_RESUMES if is_synthetic else table.name,
        resumes=resumes,
        nameless_count=len(rows) - len(resumes),
        is_synthetic=is_synthetic,
        sha256=hashlib.sha256(content.encode()).hexdigest(),
    )


def _build_resume(row: dict[str, str]) -> Resume:
    family_names = row["last_name"].strip() or row["family_name"] or ""
    family_words = family_names.lower().split()
    other_words = [word for word in re.split(r"[\s,]+", row["full_name"]) if word.lower() not in family_words]
    given_names = row["first_name"].strip() or " ".join(other_words)
    template = build_template(row["resume_text"], given_names, family_names)
    return Resume(row["job_id"].strip(), row["job_text"], template)
