"""The location and text format of an input table."""

import os
from typing import Any, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from audit.config.base import SettingsModel


class Source(SettingsModel):
    """The location of a table: a file, directory, glob or fsspec URL, or a SQL query."""

    path: str | None = None
    sheet: str | None = None
    query: str | None = None
    url_env: str | None = None
    encoding: str | None = None
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    id_column: str | None = None  # overrides `columns.candidate_id` in this table
    shared: bool = False  # whether other tenants read it too

    @model_validator(mode="before")
    @classmethod
    def _expand_path_shorthand(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("path", mode="before")
    @classmethod
    def _convert_path_object(cls, path: Any) -> Any:
        return os.fspath(path) if isinstance(path, os.PathLike) else path

    @model_validator(mode="after")
    def _check_path_or_query(self) -> Self:
        if (self.path is None) == (self.query is None):
            raise ValueError("expected exactly one of 'path' and 'query'.")
        if (self.query is None) != (self.url_env is None):
            raise ValueError(
                "'query' and 'url_env' must be set together. 'url_env' is the name of the environment "
                "variable that holds the database URL."
            )
        return self
