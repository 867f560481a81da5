"""The lines of a drafted tenant table."""

import textwrap
from collections.abc import Mapping, Sequence

from audit.formatting import format_toml
from audit.ingest.headers import format_quoted_list

TODO = "TODO"
_COMMENT_WIDTH = 100

type SettingValue = str | bool | int | Sequence[str] | Sequence[int] | Mapping[str, str]


class ConfigBuilder:
    """Writes each key at most once, so that any of the commented-out lines can be enabled together."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._values: dict[str, SettingValue] = {}

    def has_column(self, name: str) -> bool:
        return f"columns.{name}" in self._values

    def has_header(self, header: str) -> bool:
        return any(key.startswith("columns.") and value == header for key, value in self._values.items())

    def add_comment(self, comment: str) -> None:
        """Add `comment`, wrapped. A hanging indent distinguishes its later lines from settings."""
        printable = "".join(character if character.isprintable() else " " for character in comment)
        self.lines += [
            "",
            *textwrap.wrap(printable, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent="#   "),
        ]

    def add_block(self, comment: str, settings: Mapping[str, SettingValue], is_enabled: bool = False) -> None:
        """Add `comment` and those of `settings` whose keys are new, if there are any."""
        if settings := {key: value for key, value in settings.items() if key not in self._values}:
            self.add_comment(comment)
            prefix = "" if is_enabled else "# "
            self.lines += [f"{prefix}{key} = {format_toml(value)}" for key, value in settings.items()]
            self._values |= settings

    def add_template(self, comment: str, *lines: str) -> None:
        """Add `comment` and `lines`, which only the user can complete. Uncommented, they are invalid TOML."""
        self.add_comment(comment)
        self.lines += [f"# Complete and add: {line}" for line in lines]

    def add_column_suggestion(self, comment: str, name: str, headers: Sequence[str]) -> None:
        """Suggest the first of `headers` that has no other role as the column `name`, and list the others."""
        if headers := [header.strip() for header in headers if not self.has_header(header.strip())]:
            self.add_block(comment + format_alternatives(headers[1:]), {f"columns.{name}": headers[0]})


def format_alternatives(headers: Sequence[str]) -> str:
    return f" It could also be {format_quoted_list(headers[:4], 'or')}." if headers else ""
