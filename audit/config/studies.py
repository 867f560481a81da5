"""The tenant's tables that configure one study each."""

import datetime
from typing import Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from audit.config.base import Label, NonBlankString, SettingsModel
from audit.errors import format_suggestion


class LL144Settings(SettingsModel):
    """The facts that New York City's summary must state and that are not in the input tables."""

    audit_date: datetime.date
    distribution_date: datetime.date
    auditor: NonBlankString
    data_start: datetime.date | None = None
    data_end: datetime.date | None = None
    data_source: NonBlankString
    data_explanation: NonBlankString
    population: Literal["applicants", "resume_bank"]
    data_type: Literal["historical", "test"] = "historical"
    test_data_reason: NonBlankString | None = None
    test_data_method: NonBlankString | None = None
    auditor_statement: str | None = None
    exclude_under_2_percent: bool = False
    exclusion_justification: NonBlankString | None = None
    small_categories: Literal["suppress", "print"] = "suppress"

    @model_validator(mode="after")
    def _check_conditional_fields(self) -> Self:
        if self.data_start and self.data_end and self.data_start > self.data_end:
            raise ValueError(f"'data_start' ({self.data_start}) is later than 'data_end' ({self.data_end}).")
        requirements = {
            "test_data_reason": self.data_type == "test",
            "test_data_method": self.data_type == "test",
            "exclusion_justification": self.exclude_under_2_percent,
        }
        missing_keys = [
            key for key, is_required in requirements.items() if is_required and getattr(self, key) is None
        ]
        if missing_keys:
            raise ValueError(f"with these choices the rule also requires: {', '.join(missing_keys)}.")
        return self


class AlternativesSettings(SettingsModel):
    """The attribute and the input columns of the search for a less discriminatory scorer."""

    attribute: str
    features: tuple[str, ...] = Field(min_length=1)
    traits: tuple[str, ...] = ()


class TextModelSettings(SettingsModel):
    """The two stages that `text-models` predicts, and how."""

    shortlist_stage: Label
    finalist_stage: Label
    encoder: Literal["tfidf", "embeddings"] = "tfidf"
    embedding_model: NonBlankString | None = None
    cross_fit: bool = True

    @model_validator(mode="after")
    def _check_encoder(self) -> Self:
        if self.embedding_model and self.encoder != "embeddings":
            raise ValueError(f"'embedding_model' requires the encoder 'embeddings', found '{self.encoder}'.")
        return self

    def get_stage_indices(self, stages: tuple[str, ...]) -> tuple[int, int]:
        """Return the indices in `stages` of `shortlist_stage` and `finalist_stage`."""
        names = [name.strip().casefold() for name in stages]

        def get_index(key: str) -> int:
            if (name := getattr(self, key).strip().casefold()) not in names:
                hint = format_suggestion(name, stages) if stages else "List them, in order."
                raise ValueError(f"'text_models.{key}' ({getattr(self, key)}) is not in 'stages'. {hint}")
            return names.index(name)

        return get_index("shortlist_stage"), get_index("finalist_stage")
