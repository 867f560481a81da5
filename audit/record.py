"""The base class of result models, and the type of their sentence fields."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, TypeAdapter, WrapValidator


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def dump_json_bytes(self) -> bytes:
        """Return `model_dump_json()` in UTF-8. The intermediate string would triple the peak memory."""
        return TypeAdapter(type(self)).dump_json(self)


class Message(str):
    """A deferred sentence: a code in the message catalog, and the parameters of its template.

    The string value is the code. `audit.rendering.messages.resolve_messages` replaces it with text.
    """

    parameters: Mapping[str, Any]

    def __new__(cls, code: str, /, **parameters: Any) -> Self:
        message = super().__new__(cls, code)
        message.parameters = parameters
        return message


def _preserve_message(value: Any, validate: Callable[[Any], str]) -> str:
    return value if isinstance(value, Message) else validate(value)


def _require_resolved(value: str) -> str:
    if isinstance(value, Message):
        raise TypeError(f"message '{value}' was serialized before resolve_messages()")
    return value


# A field that holds a `Message` during the analysis, and its text in a finished result.
Text = Annotated[str, WrapValidator(_preserve_message), PlainSerializer(_require_resolved, when_used="json")]
