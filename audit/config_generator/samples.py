"""What the header and the previewed values of a column suggest about its role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from audit.config.badge_names import sort_badges
from audit.constants import MIN_GROUP_SIZE
from audit.ingest.header_text import has_other_subject, split_words
from audit.ingest.preview import Preview

MAX_BADGE_COUNT = 6
# A rare value may identify a candidate, so it is never written. `check` reports its row.
_MIN_LEVEL_COVERAGE = 0.99

# By role, the word prefixes in a header that suggest it.
HEADER_PATTERNS = {
    "model_output": r"badge|tier|recommend|grade|match|fit\b|score|ai\b|pred",
    "badge": "decision|admit|hire|select|outcome|result|status|label|pass|shortlist|advance",
    "rejection": "reject|knock|disqualif|fail|risk|declin|denied|screened out",
    "score": "score|match|fit|proba|rating|points|percent",
    "job_id": "dept|department|job|role|position|posting|vacancy|req|team",
    "tenant": "(?<!current )(company|employer)|customer|client|organi[sz]ation|account",
    "attribute": r"age\b|disab|veteran|nationality|religion|marital|orientation|minorit|urm\b"
    "|under ?represented|bipoc|40",
    "scored_at": r"(scor|appl|submi|creat|assess|screen|match)\w* (date|time|at|on)\b"
    "|date (of )?(scor|appl|submi|creat|assess|screen|match)|^(date|timestamp)$",
    "identifier": "(id|identifier|no|nr|number|key|uuid)$",
    "gender": "gender|sex",
    "race": "race|ethnic",
    "first_name": "first$|(?<!last )first name(?!.* last)|given",
    "last_name": "(?<!first )last$|(?<!first name )last name(?!.* first)|surname|family name",
    "full_name": "(full|candidate|applicant|display|preferred) name|^name",
    "stage": "stage|step",
    "personal": "name|first$|last$|mail|phone|address|street|zip|post|birth|dob|ssn|id$"
    "|recruiter|manager|owner",
}
# Word prefixes of common stage names, from first to last.
ORDERED_STAGES = (
    "lead|prospect", "appl|new|submit", "review", "screen|phone", "assess|test", "interview",
    "on ?site|face to face|final", "reference", "offer", "background", "hire",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class ColumnSample:
    """The header and previewed string values of one input column."""

    header: str
    values: pd.Series

    @cached_property
    def value_counts(self) -> pd.Series:
        return self.values.value_counts()

    def matches_role(self, role: str) -> bool:
        return bool(re.search(rf"\b({HEADER_PATTERNS[role]})", split_words(self.header)))

    @property
    def is_numeric(self) -> bool:
        values = self.value_counts.index
        return bool(len(values) and values.str.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)? ?%?").all())

    @property
    def is_categorical(self) -> bool:
        """Whether there are several values, and they recur enough to form groups."""
        return 2 <= len(self.value_counts) <= min(100, self.value_counts.sum() / MIN_GROUP_SIZE)

    def list_levels(self, limit: int = MAX_BADGE_COUNT) -> list[str]:
        """Return the frequent values in alphabetical order. Empty unless nearly every row has one of them."""
        counts = self.value_counts.groupby(self.value_counts.index.str.casefold()).sum()
        levels = counts[counts >= MIN_GROUP_SIZE]
        is_complete = levels.sum() >= _MIN_LEVEL_COVERAGE * counts.sum()
        if not (2 <= len(levels) <= limit and is_complete) or self.matches_role("personal"):
            return []
        spellings = {value.casefold(): value for value in reversed(self.value_counts.index)}
        return [spellings[level] for level in sorted(levels.index)]

    def sort_badges(self, score_columns: Sequence[ColumnSample]) -> list[str] | None:
        """Return the levels from worst to best, or None if neither their names nor a score determine that."""
        levels = self.list_levels()
        # Under a header such as `Rejected`, "Yes" is the worse value.
        if not self.matches_role("rejection") and (badges := sort_badges(levels)):
            return badges
        for column in score_columns:
            scores = pd.to_numeric(column.values.str.rstrip("% ").str.replace(",", "."), errors="coerce")
            means = scores.groupby(self.values.str.casefold()).mean()
            if column is not self and means.notna().all() and means.max() - means.min() > scores.std():
                return sorted(levels, key=lambda level: means[level.casefold()])
        return None

    def list_stages(self) -> list[str]:
        """Sort the levels by their names, and otherwise the most frequent first."""

        def get_sort_key(level: str) -> tuple[int, int]:
            words = split_words(level)
            indices = [
                index for index, stage in enumerate(ORDERED_STAGES) if re.search(rf"\b({stage})", words)
            ]
            return max(indices, default=len(ORDERED_STAGES) // 2), -self.value_counts[level]

        return sorted(self.list_levels(limit=2 * MAX_BADGE_COUNT), key=get_sort_key)


class TableSamples:
    """The columns of `previews`: the scores table, then the candidates table if any."""

    def __init__(self, previews: Sequence[Preview]) -> None:
        self.previews = previews
        self.issues = [issue for preview in previews for issue in preview.issues]
        self.mapped: dict[str, ColumnSample] = {}  # By canonical name. The scores table takes precedence.
        self.by_header: dict[str, ColumnSample] = {}
        self.unmapped_by_table: list[list[ColumnSample]] = []
        for preview in previews:
            samples = {
                header.strip(): ColumnSample(header.strip(), column.to_pandas())
                for header, column in zip(preview.headers, preview.rows.columns, strict=True)
                if header.strip()
            }
            self.mapped = {name: samples[header] for name, header in preview.columns.items()} | self.mapped
            self.by_header = samples | self.by_header
            excluded_headers = {
                *preview.columns.values(),
                *(header.strip() for headers in preview.ambiguous_headers.values() for header in headers),
                *(issue.header for issue in preview.issues),
            }
            self.unmapped_by_table.append(
                [sample for header, sample in samples.items() if header not in excluded_headers]
            )

    def find_columns(self, role: str, in_both_tables: bool = False) -> list[ColumnSample]:
        """Return the unmapped columns of the scores table, or of both, whose header suggests `role`."""
        tables = self.unmapped_by_table if in_both_tables else self.unmapped_by_table[:1]
        return [column for columns in tables for column in columns if column.matches_role(role)]

    def find_score_columns(self) -> list[ColumnSample]:
        if "score" in self.mapped:
            return [self.mapped["score"]]
        return [
            column
            for column in self.find_columns("score")
            if column.is_numeric and not has_other_subject(column.header.lower().replace("job", ""))
        ]
