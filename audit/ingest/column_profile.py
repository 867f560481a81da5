"""The facts about an unused column and its table on which the column rules decide."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from audit.ingest.answer_patterns import (
    find_categories,
)

TRUE_VALUES = frozenset(("true", "t", "yes", "y", "1"))
FALSE_VALUES = frozenset(("false", "f", "no", "n", "0", "", "null", "\\n"))
# With more distinct values than this, a column holds measurements rather than coded answers.
MAX_CODE_COUNT = 30


@dataclass
class ColumnProfile:
    """The value frequencies of one column. Blanks are empty strings, and rare values may be omitted."""

    header: str
    row_count: int = 0
    # By the row's value in this column, in the gender column and in the race column.
    joint_counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def count_values(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (value, _, _), count in self.joint_counts.items():
            counts[value] += count
        return counts

    def count_pairs(self, attribute: str) -> Counter[tuple[str, str]]:
        """Count the rows by their value in this column and in that of `attribute`, 'gender' or 'race'."""
        counts: Counter[tuple[str, str]] = Counter()
        for (value, gender, race), count in self.joint_counts.items():
            counts[value, gender if attribute == "gender" else race] += count
        return counts

    def list_values(self) -> set[str]:
        return {value.casefold() for value in self.count_values()}

    def find_categories(self, attribute: str) -> set[str]:
        return find_categories(attribute, self.count_values(), self.row_count)


@dataclass(frozen=True)
class TableContext:
    """The facts about a table that the rules depend on."""

    table_names: Collection[str]  # The canonical columns of this table.
    mapped_names: Collection[str]  # Those of both tables.
    disabled_names: Collection[str]  # Those that `columns` declares absent.
    labels: Mapping[str, Mapping[str, str]]
    shared_tenant_id: str | None  # The tenant's id, if other tenants read the same table.
    is_frequency_table: bool  # Whether each combination of job, groups and badge occurs once.
