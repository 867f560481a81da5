"""User-facing exceptions. Their messages never contain a candidate's personal data."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class AuditError(Exception):
    """The audit cannot continue. The message names the cause and the fix."""


class ConfigError(AuditError):
    """The settings are invalid, regardless of the data."""


class EmptyWindowError(AuditError):
    """The tenant's data is valid, but none of its rows is within `window`."""


class ValidationErrors:
    """Collects the errors in a tenant's data, so that one run reports all of them."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add_message(self, message: str) -> None:
        self.messages.append(message)

    def raise_if_any(self) -> None:
        if self.messages:
            raise AuditError("\n".join(self.messages))


def format_suggestion(value: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice closest to `value`, or lists all `choices`."""
    sorted_choices = sorted(choices)
    if matches := get_close_matches(value.lower(), sorted_choices, n=1):
        return f"Did you mean '{matches[0]}'?"
    return f"Choose from: {', '.join(sorted_choices)}."
