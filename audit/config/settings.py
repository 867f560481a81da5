"""The settings of one tenant. This module imports no numerical library."""

import datetime
import re
from collections.abc import Mapping
from itertools import pairwise
from operator import ge
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    field_validator,
    model_validator,
)

from audit.config import periods
from audit.config.base import Label, NonBlankString, SettingsModel, coerce_to_string
from audit.config.columns import (
    BUILTIN_COLUMNS,
    OPTIONAL_ATTRIBUTES,
    ColumnRole,
    ColumnSpec,
    ValueType,
    format_column_key,
    get_builtin_names,
)
from audit.config.source import Source
from audit.config.studies import AlternativesSettings, LL144Settings, TextModelSettings
from audit.config.window import Window
from audit.constants import INTERSECTION
from audit.errors import format_suggestion
from audit.formatting import format_toml

STUDY_COLUMNS = get_builtin_names(ColumnRole.STUDY)
_BUILTIN_NAMES = tuple(spec.name for spec in BUILTIN_COLUMNS)
PREVIOUS_PERIOD = "previous"
DEFAULT_MARGIN = 0.05

# Statuses that end an application at any stage, and so have no index in the order of stages.
EXIT_STATUS_PATTERN = re.compile(
    r"(?<!not )(?<![a-z])(reject|withdr[ae]w|disqualif|not.selected|declined.by)|^(declined|archived)$", re.I
)

PoolType = Literal["scored", "candidates", "unknown"]


def _format_filter_values(value: object) -> object:
    """A filter is a TOML string, number, boolean or date, or a list of them."""
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) if isinstance(item, datetime.date) else coerce_to_string(item) for item in values]


FilterValues = Annotated[tuple[str, ...], BeforeValidator(_format_filter_values), Field(min_length=1)]


class SignOff(SettingsModel):
    """The person who is assigned to review each report."""

    reviewer: str | None = None
    role: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _reject_response_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and (keys := [key for key in ("response", "date") if key in values]):
            raise ValueError(
                f"delete {' and '.join(map(repr, keys))}. A config applies to every period, so it cannot "
                "hold the response to one report. Record that with `bias-audit review record DIRECTORY "
                "--reviewer NAME --decision DECISION --response TEXT`."
            )
        return values


class Settings(SettingsModel):
    """The settings of one tenant."""

    requires_scores: ClassVar[bool] = True

    name: str | None = None
    scores: Source | None = None
    candidates: Source | None = None
    encoding: str = "utf-8"
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    columns: dict[str, str] = {}
    filter: dict[NonBlankString, FilterValues] = {}
    ignore: tuple[str, ...] = ()

    pool: PoolType | None = None
    top_k: int = Field(default=500, ge=1)
    lower_is_better: bool | None = None
    badges: tuple[Label, ...] = Field(default=("COLD", "WARM", "HOT"), min_length=2, max_length=20)
    positive: tuple[Label, ...] | None = None
    thresholds: dict[Label, FiniteFloat] = {}

    infer: tuple[Literal["gender", "race"], ...] = ("gender", "race")
    attributes: tuple[str, ...] = ()
    labels: dict[str, dict[Label, Label]] = {}
    bands: dict[str, tuple[FiniteFloat, ...]] = {}

    outcomes: tuple[Label, Label] | None = None
    traits: tuple[str, ...] = ()
    stages: tuple[Label, ...] = Field(default=(), max_length=20)
    signals: tuple[str, ...] = ()
    features: tuple[NonBlankString, ...] = Field(default=(), max_length=100)
    alternatives: AlternativesSettings | None = None
    text_models: TextModelSettings | None = None

    min_balanced: int = Field(default=100, ge=5)
    seed: int = Field(default=0, ge=0, lt=2**63)
    window: Window | None = None
    baseline: str = PREVIOUS_PERIOD
    regression_margin: float = Field(default=DEFAULT_MARGIN, ge=0, lt=1)
    timeout: float = Field(default=3600, gt=0, allow_inf_nan=False)  # seconds
    exclude: bool | tuple[str, ...] = False  # this tenant, or the ids to leave out of the run
    sign_off: SignOff = SignOff()
    ll144: LL144Settings | None = None

    @property
    def period(self) -> str:
        """The default period name. Runs over the same `window` share one output directory."""
        if self.window and self.window.first and self.window.last:
            return periods.format_period_name(self.window.first, self.window.last)
        return datetime.date.today().isoformat()

    @property
    def other_attributes(self) -> tuple[str, ...]:
        """The attributes other than gender and race. A column in `bands` is implicitly an attribute."""
        names = dict.fromkeys([*self.attributes, *self.bands])
        return tuple(name for name in names if name not in ("gender", "race"))

    @property
    def column_specs(self) -> dict[str, ColumnSpec]:
        """The built-in and user-declared columns to read, by canonical name, ordered by role."""
        specs = [
            spec
            for spec in BUILTIN_COLUMNS
            if spec.role is not ColumnRole.DOCUMENT
            and spec.name not in self.other_attributes
            and (spec.name != "stage" or self.stages)
        ]
        for name in self.other_attributes:
            setting = "bands" if name in self.bands else "attributes"
            specs.append(ColumnSpec(name, ColumnRole.PERSON, ValueType.TEXT, setting=setting, header=name))
        search = self.alternatives
        traits = (*self.traits, *(search.traits if search else ()))
        features = (*self.features, *(search.features if search else ()))
        for prefix, setting, role, value_type, headers in (
            ("trait", "traits", ColumnRole.STUDY, ValueType.NUMBER, traits),
            ("signal", "signals", ColumnRole.STUDY, ValueType.INFERRED, self.signals),
            ("feature", "features", ColumnRole.STUDY, ValueType.INFERRED, features),
            ("filter", "filter", ColumnRole.FILTER, ValueType.TEXT, tuple(self.filter)),
        ):
            specs += [
                ColumnSpec(
                    format_column_key(prefix, header), role, value_type, setting=setting, header=header
                )
                for header in headers
            ]
        return {spec.name: spec for role in ColumnRole for spec in specs if spec.role is role}

    @property
    def auxiliary_columns(self) -> tuple[str, ...]:
        """The canonical names of the columns that the studies can use, such as 'trait: age'."""
        return tuple(name for name, spec in self.column_specs.items() if spec.role is ColumnRole.STUDY)

    @property
    def positive_badge_indices(self) -> tuple[int, ...]:
        """The indices in `badges` of the positive badges."""
        if self.positive is None:
            return tuple(range(1, len(self.badges)))
        return tuple(sorted({self.get_badge_index(badge) for badge in self.positive}))

    @property
    def ordered_thresholds(self) -> tuple[float, ...]:
        """The threshold of each badge except the worst, in the order of `badges`."""
        return tuple(self.thresholds[badge] for badge in sorted(self.thresholds, key=self.get_badge_index))

    def dump_redacted(self) -> dict[str, Any]:
        """Return the settings as JSON values, without scheduling keys or potentially secret sources."""
        secret_keys = {"path", "query"}
        scheduling_keys = dict.fromkeys(("baseline", "timeout", "exclude"), True)
        excluded: dict[str, Any] = {"scores": secret_keys, "candidates": secret_keys, **scheduling_keys}
        return self.model_dump(mode="json", exclude=excluded)

    def is_lower_better(self, ordered_by: str | None) -> bool:
        return ordered_by == "rank" if self.lower_is_better is None else self.lower_is_better

    def get_badge_index(self, badge: str) -> int:
        normalized_badges = [name.strip().casefold() for name in self.badges]
        if badge.strip().casefold() not in normalized_badges:
            raise ValueError(
                f"'{badge}' is not one of 'badges' ({', '.join(self.badges)}). List all your badges in "
                "'badges', from worst to best."
            )
        return normalized_badges.index(badge.strip().casefold())

    @classmethod
    def format_key_hint(cls, unknown_key: str, valid_keys: list[str]) -> str:
        suggestion = super().format_key_hint(unknown_key, valid_keys)
        if unknown_key not in _BUILTIN_NAMES:
            return suggestion
        hint = f'To name the {unknown_key} column, set columns = {{ {unknown_key} = "..." }}.'
        return f"{suggestion} {hint}" if f"{unknown_key}s" in valid_keys else hint

    @field_validator("infer", mode="before")
    @classmethod
    def _expand_infer_flag(cls, value: Any) -> Any:
        return (cls.model_fields["infer"].default if value else ()) if isinstance(value, bool) else value

    @field_validator("badges", "stages", "outcomes", mode="before")
    @classmethod
    def _reject_unordered_levels(cls, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            raise ValueError("expected a list, from worst to best, found a set, which has no order.")
        return value

    @model_validator(mode="after")
    def _check_badges(self) -> Self:
        badge_count = len(self.badges)
        if len({self.get_badge_index(badge) for badge in self.badges}) < badge_count:
            raise ValueError("'badges' lists the same badge twice, ignoring case.")
        indices = self.positive_badge_indices
        if not 0 < len(indices) < badge_count or indices != tuple(
            range(badge_count - len(indices), badge_count)
        ):
            raise ValueError(
                "'positive' must be the best one or more of 'badges', but not all of them. "
                "'badges' runs from worst to best."
            )
        if self.thresholds and sorted(map(self.get_badge_index, self.thresholds)) != list(
            range(1, badge_count)
        ):
            raise ValueError(f"'thresholds' must have one entry for each of: {', '.join(self.badges[1:])}.")
        sign = -1 if self.lower_is_better else 1
        if any(sign * worse >= sign * better for worse, better in pairwise(self.ordered_thresholds)):
            raise ValueError("'thresholds' must get stricter from the worst badge to the best.")
        return self

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        reserved_names = [spec.name for spec in BUILTIN_COLUMNS if not spec.is_supplementary]
        for name in self.other_attributes:
            if name in (*reserved_names, INTERSECTION):
                raise ValueError(f"'{name}' is a reserved name and cannot be an attribute.")
        for key, header in self.columns.items():
            if header in _BUILTIN_NAMES and key not in (*_BUILTIN_NAMES, *self.other_attributes):
                raise ValueError(
                    f"unknown key '{key}' in 'columns'. The header is the value, not the key: "
                    f"{header} = {format_toml(key)}."
                )
        valid_keys_by_setting = {
            "columns": (*_BUILTIN_NAMES, *self.other_attributes),
            "labels": ("gender", "race", "hispanic", *OPTIONAL_ATTRIBUTES, *self.other_attributes),
        }
        for setting, valid_keys in valid_keys_by_setting.items():
            for key in getattr(self, setting):
                if key not in valid_keys:
                    suggestion = format_suggestion(key, valid_keys)
                    raise ValueError(f"unknown key '{key}' in '{setting}'. {suggestion}")
        for name, edges in self.bands.items():
            if not edges or any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"'bands.{name}' needs one or more edges, in ascending order.")
        return self

    @model_validator(mode="after")
    def _check_study_settings(self) -> Self:
        for key, names in {"stages": self.stages, "outcomes": self.outcomes or ()}.items():
            if len({name.strip().casefold() for name in names}) < max(len(names), 2 * bool(names)):
                raise ValueError(f"'{key}' needs two or more distinct names, in order.")
        if exit_status := next(filter(EXIT_STATUS_PATTERN.search, self.stages), None):
            raise ValueError(
                f"'stages' lists '{exit_status}', which ends an application and is not a stage. Remove it, "
                "and use a column that holds the furthest stage that each candidate reached."
            )
        if self.text_models and ge(*self.text_models.get_stage_indices(self.stages)):
            raise ValueError("'text_models.finalist_stage' must come after 'shortlist_stage' in 'stages'.")
        if repeated := next((name for name in self.features if self.features.count(name) > 1), None):
            raise ValueError(f"'features' lists '{repeated}' more than once.")
        for column in ("badge", "rank", "candidate_id"):
            if (header := self.columns.get(column, column)).casefold() in map(str.casefold, self.features):
                raise ValueError(
                    f"'features' lists '{header}', the {column} column, which is not a model input."
                )
        return self
