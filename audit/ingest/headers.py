"""Matching of a table's headers to canonical column names."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from audit.config.columns import BUILTIN_COLUMNS, ColumnRole, ColumnSpec, TableName
from audit.config.settings import Settings
from audit.formatting import format_list
from audit.ingest.header_text import list_path_keys, list_question_keys

HEADER_ALIASES = {spec.name: spec.aliases for spec in BUILTIN_COLUMNS}
FALLBACK_ALIASES = {spec.name: spec.fallback_aliases for spec in BUILTIN_COLUMNS}
# The columns that both tables need in order to be joined and filtered.
KEY_COLUMNS = frozenset(
    spec.name for spec in BUILTIN_COLUMNS if spec.role is ColumnRole.ROW and "candidates" in spec.tables
)

_HEADER_NOTE = r"eeo[-c1 ]*|self.?\w+|optional|voluntary|ofccp|[mdy]{2,4}([-/.][mdy]{2,4}){2}"
_ID_SUFFIX = "(id|ids|identifier|no|nr|num|number|ref|reference|code|key|uuid|guid)"
_POSSIBLE_ID_PATTERNS = {
    "job_id": rf"(job|req|requisition|position|posting|vacancy|opening|role)+({_ID_SUFFIX}|title|name)?"
    rf"|.*(job(?!seeker)|requisition|posting|vacancy).*{_ID_SUFFIX}",
    "candidate_id": r".*(candidate|applicant|application|person|user|employee|profile|resume|talent|seeker)"
    rf"{_ID_SUFFIX}|person|(candidate|applicant)(email|hash)",
}
# With one job, such a column is equivalent to a row number. With several, it may identify the candidate.
_GENERIC_ID_PATTERN = "id|uuid|guid|cid|email|emailaddress|contact"
# Such a column usually identifies the row, so it is suggested last.
_ROW_ID_PATTERN = re.compile(".*application.*|id|uuid|guid")


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return `header` in lowercase, without punctuation, spaces or a note such as '(EEO)'."""
    return re.sub(rf"\(({_HEADER_NOTE})\)|[\W_]", "", header.casefold()) or header.strip()


@dataclass(frozen=True)
class HeaderMatch:
    """The result of matching one header row. Each dict is keyed by canonical column name."""

    column_indices: dict[str, int]
    ambiguous_headers: dict[str, list[str]]  # For columns that several headers match.
    possible_id_headers: dict[str, list[str]]  # For missing id columns: unused headers that resemble them.
    optional_names: frozenset[str]  # The matched columns that an audit can omit, and no setting requires.

    @property
    def header_count(self) -> int:
        """The matches that indicate a header row. 'Hispanic or Latino' and 'Veteran' may be data."""
        return len({index for name, index in self.column_indices.items() if name not in self.optional_names})


class HeaderMatcher:
    """Matches headers to the columns that `table_name` may contain."""

    def __init__(self, settings: Settings, table_name: TableName) -> None:
        self._table_name = table_name
        all_specs = settings.column_specs.values()
        self._specs = {spec.name: spec for spec in all_specs if table_name in spec.tables}
        # An empty header in `columns` disables the column.
        headers = {spec.name: spec.header for spec in all_specs if spec.header is not None} | settings.columns
        self._configured_headers = {
            name: header for name, header in headers.items() if header and name in self._specs
        }
        self._disabled_names = {name for name, header in headers.items() if not header}
        # A trait, signal, feature or filter does not reserve its header, which may also be another column.
        self._reserved_headers = {
            *(normalize_header(headers[name]) for name in (*settings.other_attributes, *settings.columns)),
            *map(normalize_header, settings.ignore),
        }
        # The exception is `count`, which is a weight only if no setting gives it another meaning.
        self._reserved_headers |= {"count"} & set(map(normalize_header, self._configured_headers.values()))
        # Aliases still apply to a configured key column, whose header may differ between the two tables.
        # They apply to a disabled column so that no other column takes its header.
        self._aliased_specs = [
            spec for name, spec in self._specs.items() if not headers.get(name) or name in KEY_COLUMNS
        ]
        known_headers = list(self._configured_headers.values())
        for spec in self._aliased_specs:
            known_headers += (
                spec.name,
                *spec.aliases,
                *spec.export_aliases,
                *self._list_fallback_aliases(spec),
            )
        self._known_keys = frozenset(map(normalize_header, known_headers))

    def match_headers(self, headers: Sequence[str]) -> HeaderMatch:
        normalized_headers = [normalize_header(header) for header in headers]
        matches = {
            name: _find_indices(headers, header)
            or _find_indices(normalized_headers, normalize_header(header))
            for name, header in self._configured_headers.items()
        }
        unused_headers = {
            index: headers[index]
            for index, header in enumerate(normalized_headers)
            if header and header not in self._reserved_headers
        }
        self._match_aliases(unused_headers, matches)
        if matches.get("last_name") and "full_name" not in self._configured_headers:
            matches.pop("full_name", None)
        for name, spec in self._specs.items():
            if spec.role is ColumnRole.FILTER:  # Its key may be a canonical name instead of a header.
                matches[name] = matches[name] or matches.get(spec.header or "", [])[:1]
        matches = {
            name: matches[name]
            for name in self._specs
            if matches.get(name) and name not in self._disabled_names
        }
        optional_names = frozenset(
            name
            for name in matches
            if (self._specs[name].is_supplementary and name not in self._configured_headers)
            or (name == "rank" and "score" in matches)
        )
        # Without an id column, the email can serve as the id.
        other_headers = [*unused_headers.values(), *(headers[index] for index in matches.get("email", ()))]
        return HeaderMatch(
            column_indices={name: indices[0] for name, indices in matches.items()},
            ambiguous_headers={
                name: [headers[index] for index in sorted(indices)]
                for name, indices in matches.items()
                if len(indices) > 1 and name not in optional_names
            },
            possible_id_headers=self._find_possible_ids(other_headers, matches.keys()),
            optional_names=optional_names,
        )

    def count_matches(self, row: Sequence[str]) -> int:
        """Return the `header_count` of `row`. A row of data is rejected without matching it in full."""
        may_match = not all(map(self._known_keys.isdisjoint, map(_list_all_keys, row)))
        return self.match_headers(row).header_count if may_match else 0

    def has_required_columns(self, row: Sequence[str]) -> bool:
        """Return whether `row` could be the header of the table."""
        names = self.match_headers(row).column_indices.keys()
        if self._table_name == "scores":
            return len(names) > 1 and not names.isdisjoint({"score", "rank", "badge"})
        return "candidate_id" in names and bool(names - KEY_COLUMNS)

    def _match_aliases(self, unused_headers: dict[int, str], matches: dict[str, list[int]]) -> None:
        """Move indices from `unused_headers` to `matches`, the most specific kind of alias first."""
        exact_keys = _index_headers(unused_headers, lambda header: [normalize_header(header)])
        path_keys = _index_headers(unused_headers, list_path_keys)
        question_keys = _index_headers(unused_headers, list_question_keys)

        def find_matches(aliases: Iterable[str], indices_by_key: dict[str, list[int]]) -> list[int]:
            indices = (
                index for alias in aliases for index in indices_by_key.get(normalize_header(alias), ())
            )
            return list(dict.fromkeys(index for index in indices if index in unused_headers))

        def find_qualified_match(spec: ColumnSpec, aliases: Iterable[str]) -> list[int]:
            if spec.name == "count":  # `priors.count` is not a number of people.
                return []
            if spec.role is ColumnRole.PERSON:  # Other columns of the same answers are inspected as unused.
                return find_matches(aliases, question_keys)[:1]
            indices = next(filter(None, (find_matches([alias], path_keys) for alias in aliases)), [])
            return indices if len(indices) == 1 else []

        finders: tuple[Callable[[ColumnSpec], list[int]], ...] = (
            lambda spec: find_matches((spec.name, *spec.aliases), exact_keys),
            lambda spec: find_qualified_match(spec, (spec.name, *spec.aliases, *spec.export_aliases)),
            lambda spec: find_matches(self._list_fallback_aliases(spec), exact_keys),
            lambda spec: find_qualified_match(spec, _list_specific_fallbacks(spec)),
        )
        for find_indices in finders:
            for spec in self._aliased_specs:
                if not matches.get(spec.name):
                    matches[spec.name] = find_indices(spec)
                    for index in matches[spec.name]:
                        del unused_headers[index]

    def _list_fallback_aliases(self, spec: ColumnSpec) -> tuple[str, ...]:
        is_primary_key = self._table_name == "candidates" and spec.name == "candidate_id"
        return (*spec.fallback_aliases, "id") if is_primary_key else spec.fallback_aliases

    def _find_possible_ids(
        self, unused_headers: Collection[str], names: Collection[str]
    ) -> dict[str, list[str]]:
        """Return the `unused_headers` that resemble each id column that is not among the matched `names`."""
        possible_headers: dict[str, list[str]] = {}
        for name, pattern in _POSSIBLE_ID_PATTERNS.items():
            if self._table_name != "scores" or name in self._disabled_names or name in names:
                continue
            if name == "candidate_id" and "job_id" in {*names, *possible_headers}:
                pattern += f"|{_GENERIC_ID_PATTERN}"
            if headers := [
                header for header in unused_headers if re.fullmatch(pattern, normalize_header(header)[:80])
            ]:
                possible_headers[name] = sorted(
                    headers, key=lambda header: bool(_ROW_ID_PATTERN.fullmatch(normalize_header(header)))
                )
        return possible_headers


@lru_cache(maxsize=4096)
def _list_all_keys(header: str) -> frozenset[str]:
    """Return every normalized alias that `header` could match."""
    return frozenset((normalize_header(header), *list_path_keys(header), *list_question_keys(header)))


def _list_specific_fallbacks(spec: ColumnSpec) -> tuple[str, ...]:
    """`eeo.ethnicity` is an ethnicity, but `school.name` is not the candidate's name."""
    return spec.fallback_aliases if spec.name in ("race", "hispanic") else ()


def _find_indices(headers: Sequence[str], expected: str) -> list[int]:
    return [index for index, header in enumerate(headers) if header == expected]


def _index_headers(
    headers: dict[int, str], list_keys: Callable[[str], Iterable[str]]
) -> dict[str, list[int]]:
    indices_by_key: dict[str, list[int]] = {}
    for index, header in headers.items():
        for key in list_keys(header):
            indices_by_key.setdefault(key, []).append(index)
    return indices_by_key


def format_quoted_list(values: Sequence[str], conjunction: str = "and") -> str:
    """Format `values` for an error message: quoted, on one line and of bounded length."""
    return format_list([f"'{' '.join(value.split())[:60]}'" for value in values], conjunction, limit=60)
