"""Reads and validates a pilot's bank, answers and candidates. No error quotes a cell of text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from audit.arrays import FloatArray, KeyArray, NumericArray
from audit.config.base import parse_settings
from audit.config.columns import format_column_key
from audit.config.elicitation import (
    MAX_APPLICANT_COUNT,
    MAX_BANK_SIZE,
    MIN_APPLICANT_COUNT,
    PILOT_INHERITED_KEYS,
    QUESTION_ID_PATTERN,
    PilotSettings,
    QuestionBank,
)
from audit.config.loader import Tenant, read_toml
from audit.config.settings import Settings
from audit.config.source import Source
from audit.demographics.assignment import assign_groups
from audit.demographics.tables import Demographics
from audit.errors import AuditError, ValidationErrors
from audit.formatting import format_count, format_list
from audit.ingest.parsers.strings import normalize_strings
from audit.ingest.reading import read_inputs
from audit.ingest.tenants import normalize_tenant_id
from audit.ingest.text_table import read_text_table
from audit.studies.elicitation.traits import (
    LEXICON_TRAIT,
    check_trait_headers,
    check_trait_values,
    score_self_promotion,
)

MIN_CLASS_SIZE = 300
MAX_QUOTED_ID_COUNT = 3
TEXT_COLUMNS = ("profile_text", "question_id", "answer_text")


@dataclass(frozen=True)
class Pilot:
    """The arrays are indexed by candidate, in the order of the candidates table."""

    questions: dict[str, str]
    candidate_ids: NumericArray
    candidate_keys: KeyArray
    texts: NumericArray  # shape (candidates, slots)
    outcome: FloatArray
    traits: dict[str, FloatArray]
    demographics: Demographics


def read_pilot(tenant: Tenant, pilot: PilotSettings) -> Pilot:
    bank_path = Path(pilot.bank)
    questions = parse_settings(QuestionBank, read_toml(bank_path, "question bank"), bank_path.name).questions
    values = {key: getattr(tenant.settings, key) for key in PILOT_INHERITED_KEYS}
    columns = {name: header for name, header in pilot.columns.items() if name not in TEXT_COLUMNS}
    settings = parse_settings(Settings, values | {"columns": columns, "traits": pilot.traits}, "elicitation")
    for checked_settings in (settings, tenant.settings):
        check_trait_headers(pilot.traits, checked_settings)

    trait_keys = {name: format_column_key("trait", name) for name in pilot.traits}
    name, candidates = _read_table(
        pilot.candidates, ("profile_text", "outcome"), tenant, pilot, MAX_APPLICANT_COUNT
    )
    _reject_rows(name, candidates["candidate_id"].duplicated(), "a candidate_id that an earlier row has")
    if len(candidates) < MIN_APPLICANT_COUNT:
        raise AuditError(
            f"{name}: expected at least {MIN_APPLICANT_COUNT:,} applicants, found {len(candidates):,}."
        )
    # The audit's reader parses the outcome, the traits and the groups. It needs a scores table to join.
    errors = ValidationErrors()
    inputs = read_inputs(
        candidates[["candidate_id"]].assign(badge=settings.badges[0]),
        pilot.candidates,
        settings,
        tenant=tenant.id,
        sink=lambda _: None,
        errors=errors,
        progress=lambda _: None,
    )
    group_errors = ValidationErrors()
    demographics = assign_groups(inputs.candidate_attributes, settings, group_errors)
    errors.raise_if_any()
    if demographics.attributes:  # unlike an audit, a pilot may have none
        group_errors.raise_if_any()
    numbers = {
        key: column.by_candidate
        for key, column in inputs.auxiliary_columns.items()
        if column.by_candidate is not None
    }

    outcome = numbers.get("outcome", np.full(len(candidates), np.nan))
    _reject_rows(name, np.isnan(outcome), "no valid outcome. Expected 1 or 0, or the values in 'outcomes'")
    for label, count in {"positive": int(outcome.sum()), "negative": int((1 - outcome).sum())}.items():
        if count < MIN_CLASS_SIZE:
            raise AuditError(f"{name}: expected at least {MIN_CLASS_SIZE} {label} outcomes, found {count:,}.")
    traits = {trait: numbers[key] for trait, key in trait_keys.items()}
    for trait, trait_values in traits.items():
        _reject_rows(
            name,
            ~((trait_values >= 0) & (trait_values <= 1)),
            f"a trait '{trait}' that is blank or outside 0 to 1",
        )
    traits = traits or {LEXICON_TRAIT: score_self_promotion(candidates["profile_text"])[:, 0]}
    check_trait_values(traits, outcome, demographics.attributes)

    ids = candidates["candidate_id"].to_numpy(object)
    texts = np.column_stack(
        [candidates["profile_text"].to_numpy(object), _read_answers(tenant, pilot, ids, list(questions))]
    )
    assert inputs.candidate_keys is not None
    return Pilot(questions, ids, inputs.candidate_keys, texts, outcome, traits, demographics)


def _read_answers(
    tenant: Tenant, pilot: PilotSettings, candidate_ids: NumericArray, question_ids: list[str]
) -> NumericArray:
    """Return the texts, with shape (candidates, questions)."""
    name, answers = _read_table(
        pilot.answers, TEXT_COLUMNS[1:], tenant, pilot, MAX_APPLICANT_COUNT * MAX_BANK_SIZE
    )
    question_index = pd.Index(question_ids).get_indexer(answers["question_id"])
    unknown_ids = sorted(set(answers["question_id"][question_index < 0]))
    # Anything else may be an answer in the wrong column.
    is_quotable = len(unknown_ids) <= MAX_QUOTED_ID_COUNT and all(
        map(QUESTION_ID_PATTERN.fullmatch, unknown_ids)
    )
    examples = f" ({', '.join(unknown_ids)})" if is_quotable else ""
    _reject_rows(
        name,
        question_index < 0,
        f"an unknown question_id{examples}. The bank has {format_list(question_ids)}",
    )
    candidate_index = pd.Index(candidate_ids).get_indexer(answers["candidate_id"])
    _reject_rows(name, candidate_index < 0, "a candidate_id that is not in the candidates table")
    _reject_rows(
        name,
        answers.duplicated(["candidate_id", "question_id"]),
        "a duplicate answer: the same candidate_id and question_id as an earlier row",
    )
    texts = np.full((len(candidate_ids), len(question_ids)), "", object)
    texts[candidate_index, question_index] = answers["answer_text"]
    if (is_missing := texts == "").any():
        incomplete_ids = np.array(question_ids)[is_missing.any(axis=0)].tolist()
        raise AuditError(
            f"{name}: {format_count(int(is_missing.sum()), 'answer')} missing or blank, to "
            f"{format_list(incomplete_ids, limit=5)}. Each applicant must answer the whole bank."
        )
    return texts


def _read_table(
    source: Source, names: tuple[str, ...], tenant: Tenant, pilot: PilotSettings, max_row_count: int
) -> tuple[str, pd.DataFrame]:
    """Return the table's name, and the tenant's rows of `candidate_id` and `names`."""
    names = ("candidate_id", *names)
    settings = Settings(
        attributes=TEXT_COLUMNS,
        columns={name: header for name, header in pilot.columns.items() if name in (*names, "tenant")},
        encoding=tenant.settings.encoding,
        delimiter=tenant.settings.delimiter,
    )
    table = read_text_table(source, settings, names, ("tenant",), max_row_count)
    rows = pd.DataFrame(table.columns, dtype=object).map(str.strip)
    rows = rows[(rows != "").any(axis="columns")]  # a spreadsheet can add empty rows
    if "tenant" in rows:
        rows = rows[rows["tenant"].map(normalize_tenant_id) == normalize_tenant_id(tenant.id)]
        if rows.empty:
            raise AuditError(f"{table.name} has a tenant column, and no row for '{tenant.id}'.")
    # As the audit's reader does, so that both see the same distinct ids.
    ids = normalize_strings(pa.array(rows["candidate_id"], pa.string())).fill_null("")
    rows = rows.assign(candidate_id=ids.to_pylist())
    _reject_rows(table.name, rows["candidate_id"] == "", "a blank candidate_id")
    return table.name, rows


def _reject_rows(table_name: str, is_invalid: NumericArray, description: str) -> None:
    if count := int(is_invalid.sum()):
        raise AuditError(f"{table_name}: {format_count(count, 'row has', 'rows have')} {description}.")
