"""The settings of `elicit`: its options, the table [tenants.<id>.elicitation], and the question bank."""

import re
from typing import Literal

from pydantic import Field, field_validator

from audit.config.base import NonBlankString, SettingsModel
from audit.config.source import Source

type EncoderName = Literal["tfidf", "embeddings"]

MIN_APPLICANT_COUNT = 2000
MAX_APPLICANT_COUNT = 20_000
MIN_BANK_SIZE = 8
MAX_BANK_SIZE = 40
QUESTION_ID_PATTERN = re.compile(r"[\w.-]{1,40}")
# With equal shares of women and men, a linear model of gender on a uniform trait reaches 1 / sqrt(3).
MAX_GENDER_CORRELATION = 0.55
# The tenant keys that apply to its pilot's tables.
PILOT_INHERITED_KEYS = (
    "encoding", "delimiter", "decimal", "ignore", "infer", "attributes", "labels", "bands", "outcomes",
)  # fmt: skip


class QuestionBank(SettingsModel):
    questions: dict[str, NonBlankString]  # the text, by id

    @field_validator("questions")
    @classmethod
    def _check_questions(cls, questions: dict[str, str]) -> dict[str, str]:
        if not MIN_BANK_SIZE <= len(questions) <= MAX_BANK_SIZE:
            raise ValueError(
                f"expected {MIN_BANK_SIZE} to {MAX_BANK_SIZE} questions, found {len(questions)}."
            )
        if not all(map(QUESTION_ID_PATTERN.fullmatch, questions)):
            raise ValueError("expected ids of 1 to 40 letters, digits, dots, dashes and underscores.")
        return questions


class TrainingSettings(SettingsModel):
    encoder: EncoderName = "tfidf"
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"
    epsilon: float = Field(default=0.002, ge=1e-5, le=0.1)  # the bound on the multiaccuracy error
    rollouts: int = Field(default=0, ge=0, le=MAX_BANK_SIZE)
    steps: int = Field(default=1500, ge=48, le=100_000)
    seed: int = Field(default=0, ge=0, lt=2**63)

    @field_validator("rollouts")
    @classmethod
    def _check_rollouts(cls, rollouts: int) -> int:
        if rollouts == 1:
            raise ValueError("expected 0 (no rollouts), or at least 2 questions to compare.")
        return rollouts


class SimulationSettings(TrainingSettings):
    applicants: int = Field(default=20_000, ge=1000, le=200_000)  # in the test set
    gender_correlation: float = Field(default=0, ge=0, le=MAX_GENDER_CORRELATION)
    uninformative: bool = False


class PilotSettings(TrainingSettings):
    bank: NonBlankString
    answers: Source
    candidates: Source
    traits: tuple[NonBlankString, ...] = Field(default=(), max_length=10)  # if empty, the lexicon's trait
    columns: dict[str, str] = {}
    synthetic: bool = False
