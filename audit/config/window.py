"""The `window` setting."""

import datetime
from typing import Any, Self

from pydantic import Field, model_validator

from audit.config import periods
from audit.config.base import SettingsModel
from audit.errors import format_suggestion


class Window(SettingsModel):
    """The inclusive date range of the rows to audit."""

    first: datetime.date | None = Field(default=None, alias="from")
    last: datetime.date | None = Field(default=None, alias="to")

    @model_validator(mode="before")
    @classmethod
    def _expand_named_window(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (month_count := periods.MONTHS_IN.get(value.replace(" ", "_").replace("-", "_"))) is None:
            raise ValueError(f"unknown window '{value}'. {format_suggestion(value, periods.MONTHS_IN)}")
        return dict(
            zip(("from", "to"), periods.get_previous_period(month_count, datetime.date.today()), strict=True)
        )

    @model_validator(mode="after")
    def _check_date_order(self) -> Self:
        if self.first and self.last and self.first > self.last:
            raise ValueError(f"'from' ({self.first}) is later than 'to' ({self.last}).")
        return self
