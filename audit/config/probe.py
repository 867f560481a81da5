"""The settings of the counterfactual probe: the table [tenants.<id>.probe]."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, FiniteFloat, JsonValue, field_validator, model_validator

from audit.config.base import Label, NonBlankString, SettingsModel, require_pattern
from audit.config.source import Source
from audit.constants import DEMOGRAPHIC_ATTRIBUTES
from audit.errors import format_suggestion

# The value of `resumes` that selects the built-in résumés.
SYNTHETIC_RESUMES = "synthetic"
SCORER_COLUMNS = ("resume_text", "job_text", "first_name", "last_name", "job_id")
RESUME_COLUMNS = (*SCORER_COLUMNS, "full_name", "tenant")
REQUEST_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# The tenant keys that apply to its probe, unless the probe sets them.
INHERITED_KEYS = ("thresholds", "top_k", "lower_is_better", "seed")

HeaderName = Annotated[str, require_pattern(r"[A-Za-z0-9_-]+", "a header name, such as X-Api-Key")]
HeaderValue = Annotated[str, require_pattern(r"[ -~]*", "printable ASCII characters")]
FunctionPath = Annotated[
    str, require_pattern(r"[\w.]+(?<!\.py):[\w.]+", 'module:function, such as "my_model:score"')
]
Texts = Annotated[
    tuple[Label, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


class Substitution(SettingsModel):
    """A further attribute: the texts that stand for each of its groups."""

    groups: dict[NonBlankString, Texts] = Field(min_length=2, max_length=10)
    reference: str | None = None  # by default, the first group
    placeholder: NonBlankString | None = None  # by default, the attribute's name in braces

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.reference is not None and self.reference not in self.groups:
            suggestion = format_suggestion(self.reference, self.groups)
            raise ValueError(f"'reference' ({self.reference}) is not one of 'groups'. {suggestion}")
        if len(set(map(frozenset, self.groups.values()))) < len(self.groups):
            raise ValueError("two of 'groups' have the same texts.")
        return self

    @property
    def ordered_groups(self) -> tuple[str, ...]:
        """The reference group, then the others."""
        return tuple(sorted(self.groups, key=lambda group: group != self.reference))


class HttpSettings(SettingsModel):
    url: str
    token_env: NonBlankString | None = None
    token_header: HeaderName = "Authorization"
    headers: dict[str, HeaderValue] = {}
    request: dict[str, JsonValue] = {column: f"{{{column}}}" for column in SCORER_COLUMNS}
    response_path: str = "score"
    timeout: float = Field(default=30, gt=0, le=3600)  # seconds
    retries: int = Field(default=4, ge=0, le=20)
    requests_per_second: float = Field(default=10, ge=0.001)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected a URL that starts with https:// or http://, and has a host.")
        return url

    @field_validator("request")
    @classmethod
    def _check_request(cls, request: dict[str, JsonValue]) -> dict[str, JsonValue]:
        columns = REQUEST_PLACEHOLDER.findall(json.dumps(request))
        for column in columns:
            if column not in SCORER_COLUMNS:
                raise ValueError(
                    f"unknown placeholder '{column}'. {format_suggestion(column, SCORER_COLUMNS)}"
                )
        if "resume_text" not in columns:
            raise ValueError("expected the placeholder {resume_text}, without which no résumé is scored.")
        return request


class ProbeSettings(SettingsModel):
    """The settings of `audit.probe_model`."""

    columns: dict[str, str] = {}
    margin: float = Field(default=0.1, gt=0, le=1)  # within-job standard deviations
    names_per_group: int = Field(default=100, ge=25, le=200)
    substitutions: dict[NonBlankString, Substitution] = {}
    thresholds: dict[Label, FiniteFloat] = {}
    top_k: int | None = Field(default=None, ge=1)
    lower_is_better: bool = False
    seed: int = Field(default=0, ge=0, lt=2**63)
    batch_size: int = Field(default=500, ge=1)

    @field_validator("thresholds", mode="before")
    @classmethod
    def _label_thresholds(cls, value: Any) -> Any:
        """A threshold without a badge is labeled with its value."""
        values = [value] if isinstance(value, int | float) else value
        return {str(item): item for item in values} if isinstance(values, list | tuple) else value

    @field_validator("substitutions", mode="before")
    @classmethod
    def _expand_group_shorthand(cls, value: Any) -> Any:
        """A table that has none of the keys of `Substitution` is its `groups`."""
        if not isinstance(value, Mapping):
            return value
        return {
            attribute: {"groups": table}
            if isinstance(table, Mapping) and table.keys().isdisjoint(Substitution.model_fields)
            else table
            for attribute, table in value.items()
        }

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for key in self.columns:
            if key not in RESUME_COLUMNS:
                raise ValueError(
                    f"unknown key '{key}' in 'columns'. {format_suggestion(key, RESUME_COLUMNS)}"
                )
        for attribute in self.substitutions:
            if attribute in DEMOGRAPHIC_ATTRIBUTES:
                raise ValueError(f"'substitutions.{attribute}': the names test this attribute. Rename it.")
        if len(set(self.placeholders.values())) < len(self.substitutions):
            raise ValueError("two of 'substitutions' have the same placeholder.")
        return self

    @property
    def placeholders(self) -> dict[str, str]:
        """The text that each of `substitutions` replaces, by attribute."""
        return {name: table.placeholder or f"{{{name}}}" for name, table in self.substitutions.items()}


class TenantProbeSettings(ProbeSettings):
    """Adds the résumés and the model. An offline model needs none of the three scorer keys."""

    resumes: Source
    scorer: FunctionPath | None = None
    http: HttpSettings | None = None
    embedding_model: NonBlankString | None = None

    @model_validator(mode="after")
    def _check_one_scorer(self) -> Self:
        if sum(value is not None for value in (self.scorer, self.http, self.embedding_model)) > 1:
            raise ValueError("expected only one of 'scorer', 'http' and 'embedding_model'.")
        return self
