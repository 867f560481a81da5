"""A reviewer's response to a report, and its form in the PDF's fields."""

import datetime
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Self

logger = logging.getLogger(__name__)


class Decision(StrEnum):
    ACCEPT = "accept"
    REMEDIATE = "remediate"
    ESCALATE = "escalate"


@dataclass(frozen=True)
class Response:
    """The attributes have the names of the form fields in `sections/sign_off.html`."""

    response: str | None = None
    decision: Decision | None = None
    owner: str | None = None
    due: datetime.date | None = None

    @classmethod
    def from_field_values(cls, values: Mapping[str, str]) -> Self:
        """Parse a form's `values`. A signed form cannot be corrected, so an invalid value is only logged."""
        decision = due = None
        try:
            decision = Decision(values["decision"].lower()) if "decision" in values else None
        except ValueError:
            logger.warning("The PDF's decision is not recorded: expected one of %s.", ", ".join(Decision))
        try:
            due = datetime.date.fromisoformat(values["due"]) if "due" in values else None
        except ValueError:
            logger.warning("The PDF's due date is not recorded: expected YYYY-MM-DD.")
        return cls(values.get("response"), decision, values.get("owner"), due)

    def to_field_values(self) -> dict[str, str]:
        """Return the text of each form field that is not blank."""
        return {name: str(value) for name, value in asdict(self).items() if value}


def normalize_text(text: str) -> str:
    """Strip `text` and use line feeds. PDF readers end a field's lines with carriage returns."""
    return "\n".join(text.strip().splitlines())
