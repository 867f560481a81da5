"""An unused column that is an error, and the settings that resolve it."""

from collections import Counter
from dataclasses import dataclass

from audit.constants import MIN_GROUP_SIZE
from audit.formatting import format_toml
from audit.ingest.answer_patterns import is_answer
from audit.ingest.column_rules import PRODUCTION_VALUES, IssueKind
from audit.ingest.header_text import split_words
from audit.ingest.headers import format_quoted_list

_MAX_PRINTED_VALUE_COUNT = 6
_DESCRIPTIONS = {
    IssueKind.GENDER: "appears to hold gender answers that the audit would omit",
    IssueKind.RACE: "appears to hold race answers that the audit would omit",
    IssueKind.HISPANIC: "appears to identify Hispanic or Latino candidates whom the audit would miss",
    IssueKind.RACE_FLAG: "appears to mark a race or minority status, which the audit would omit",
    IssueKind.TENANT: "appears to name several customers, whose rows would be audited together",
    IssueKind.MODEL_VERSION: "holds several model versions or experiment arms, which would be mixed",
    IssueKind.FLAG: "appears to mark test, shadow or deleted rows, which would be audited with the others",
    IssueKind.COUNT: "appears to be a count or a weight, but each row is counted once",
}


@dataclass(frozen=True)
class ColumnIssue:
    kind: IssueKind
    header: str
    value_counts: Counter[str]  # Possibly personal data: only `filter_values` may be printed.
    is_mapped: bool  # Whether a header is already matched to the column `kind`.
    has_header: bool = True  # False if `header` is a position, such as 'column 7'.

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.kind]

    @property
    def mapped_name(self) -> str | None:
        """The key of `columns` that resolves the issue, if there is one."""
        is_mappable = self.kind not in (IssueKind.RACE_FLAG, IssueKind.MODEL_VERSION, IssueKind.FLAG)
        return self.kind.value if is_mappable else None

    @property
    def is_attribute(self) -> bool:
        """Whether `attributes` resolves the issue. A blank is no group, so it requires two answers."""
        return self.kind is IssueKind.RACE_FLAG and sum(map(is_answer, self.value_counts)) > 1

    @property
    def filter_values(self) -> list[str | bool]:
        """The values that `filter` could select, the most likely first. Empty if none is safe to print."""
        if self.kind is IssueKind.FLAG:
            if {"production", "prod", "active"} & set(split_words(self.header).split()):
                return [True]
            is_status = split_words(self.header).endswith(("status", "state", "type"))
            return [] if is_status else [False]
        if self.kind is not IssueKind.MODEL_VERSION or len(self.value_counts) > _MAX_PRINTED_VALUE_COUNT:
            return []
        versions = [
            value
            for value, count in self.value_counts.most_common()
            if 0 < len(value) <= 60 and count >= MIN_GROUP_SIZE
        ]
        return [*sorted(versions, key=lambda value: value.casefold() not in PRODUCTION_VALUES)]

    def format_remedy(self) -> str:
        header = format_toml(self.header)
        if self.kind is IssueKind.COUNT:
            return f"If each row stands for that many people, set columns = {{ count = {header} }}."
        if not self.has_header:
            return "Give the column a header of its own."
        if self.kind is IssueKind.RACE_FLAG:
            alternative = f", or audit it alone with attributes = [{header}]" if self.is_attribute else ""
            return f"Combine such columns into one race column{alternative}."
        if self.kind is IssueKind.TENANT:
            return f'Set columns = {{ tenant = {header} }}, or filter = {{ {header} = "..." }}.'
        if self.mapped_name:
            alternative = f", or merge it into the {self.kind} column" if self.is_mapped else ""
            return f"Set columns = {{ {self.mapped_name} = {header} }}{alternative}."
        values = self.filter_values or ["..."]
        choices = f" Its values include {format_quoted_list(list(map(str, values)))}." if values[1:] else ""
        return f"Select the rows to audit with filter = {{ {header} = {format_toml(values[0])} }}.{choices}"

    def format_error(self, source_name: str) -> str:
        return (
            f"{source_name}: the column {format_quoted_list([self.header])} {self.description}. "
            f"{self.format_remedy()} To audit without it, set ignore = [{format_toml(self.header)}]."
        )
