"""The base class of the settings models, and their validation."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, SupportsFloat, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from audit.errors import ConfigError, format_suggestion

_VALIDATION_MESSAGES = {
    "missing": "is required.",
    "tuple_type": "must be a list, in square brackets.",
    "string_pattern_mismatch": "must not be blank.",  # Only `NonBlankString` has a pattern.
    "dict_type": "must be a table, as in { key = value }.",
}


def coerce_to_string(value: object) -> object:
    """Badges and labels may be numbers or booleans, including those of NumPy."""
    return str(value) if isinstance(value, SupportsFloat) else value


def require_pattern(pattern: str, description: str) -> AfterValidator:
    """Return a validator whose error gives `description`, and neither `pattern` nor the value."""

    def validate_text(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {description}.")
        return text

    return AfterValidator(validate_text)


Label = Annotated[str, BeforeValidator(coerce_to_string)]
NonBlankString = Annotated[str, Field(pattern=r"\S")]


class SettingsModel(BaseModel):
    """The base class of a TOML table. An unknown key is an error that suggests the closest valid key."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", serialize_by_alias=True, coerce_numbers_to_str=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _wrap_scalar_in_tuple(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[info.field_name or ""].annotation
        member_types = get_args(annotation) if get_origin(annotation) is Union else [annotation]
        return (value,) if isinstance(value, str) and tuple in map(get_origin, member_types) else value

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            valid_keys = [field.alias or name for name, field in cls.model_fields.items()]
            unknown_keys = [str(key) for key in values if key not in valid_keys]
            if unknown_keys:
                messages = (
                    f"unknown key '{key}'. {cls.format_key_hint(key, valid_keys)}" for key in unknown_keys
                )
                raise ValueError(" ".join(messages))
        return values

    @classmethod
    def format_key_hint(cls, unknown_key: str, valid_keys: list[str]) -> str:
        return format_suggestion(unknown_key, valid_keys)


def parse_settings[T: SettingsModel](model_class: type[T], values: object, key_prefix: str = "") -> T:
    """Validate `values`, or raise a ConfigError that lists each invalid key, prefixed with `key_prefix`."""
    try:
        return model_class.model_validate(values)
    except ValidationError as error:
        lines = []
        for detail in error.errors():
            key_path = ".".join(str(part) for part in (key_prefix, *detail["loc"]) if part != "")
            message = _VALIDATION_MESSAGES.get(detail["type"], detail["msg"]).removeprefix("Value error, ")
            lines.append(f"{key_path}: {message}" if key_path else message)
        raise ConfigError("\n".join(lines)) from None
