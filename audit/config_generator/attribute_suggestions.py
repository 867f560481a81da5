"""The suggestions for the columns that describe candidates: names, coded answers and other attributes."""

from audit.config_generator.builder import TODO, ConfigBuilder, SettingValue
from audit.config_generator.samples import MAX_BADGE_COUNT, ColumnSample, TableSamples
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.groups import FEMALE, MALE
from audit.demographics.label_aliases import resolve_alias
from audit.formatting import format_toml
from audit.ingest.column_profile import FALSE_VALUES, TRUE_VALUES
from audit.ingest.header_text import has_other_subject, match_header, split_words

_NAME_COLUMNS = ("first_name", "last_name", "full_name")
_MAX_CODE_COUNT = 20
_EXAMPLE_GROUPS = {"gender": "Female, Male or Declined", "race": "White, Black, Asian or Declined"}
# By the header of a yes/no column, the groups of its yes and its no.
_GENDER_FLAGS = {"(is )?(female|woman)": (FEMALE, MALE), "(is )?(male|man)": (MALE, FEMALE)}


def add_attributes(builder: ConfigBuilder, samples: TableSamples) -> None:
    _add_name_columns(builder, samples)
    for attribute in _EXAMPLE_GROUPS:
        _add_labels(builder, samples, attribute)
    _add_other_attributes(builder, samples)


def _add_name_columns(builder: ConfigBuilder, samples: TableSamples) -> None:
    def has_column(name: str) -> bool:
        return name in samples.mapped or builder.has_column(name)

    for name in _NAME_COLUMNS:
        if not has_column(name) and not (name == "full_name" and has_column("last_name")):
            builder.add_column_suggestion(
                f"{TODO} If this is the candidate's {name.replace('_', ' ')}, uncomment the line.",
                name,
                [
                    column.header
                    for column in samples.find_columns(name, in_both_tables=True)
                    # A plain `Name` is unmapped only if it is redundant or describes the job.
                    if not has_other_subject(column.header) and split_words(column.header) != "name"
                ],
            )
    if not any(map(has_column, ("gender", "race", *_NAME_COLUMNS))):
        builder.add_comment(
            f"{TODO} No gender, race or name column was recognized. Name one in `columns.gender`, "
            "`columns.race` or `columns.full_name`."
        )


def _add_labels(builder: ConfigBuilder, samples: TableSamples, attribute: str) -> None:
    """Ask for the meaning of the frequent values that no alias matches."""
    headers = [issue.header for issue in samples.issues if issue.kind == attribute]
    column = samples.mapped.get(attribute) or next(filter(None, map(samples.by_header.get, headers)), None)
    if column is None:
        return
    frequent_values = column.value_counts.index[column.value_counts >= MIN_GROUP_SIZE]
    codes = sorted(frequent_values[: _MAX_CODE_COUNT + 1])
    if labels := _guess_flag_labels(column, codes):
        builder.add_block(
            f"{TODO} If this is what the values of {format_toml(column.header)} mean, uncomment the line.",
            {f"labels.{attribute}": labels},
        )
    elif len(codes) <= _MAX_CODE_COUNT and (
        labels := {code: "..." for code in codes if not resolve_alias(code, attribute)}
    ):
        builder.add_template(
            f"{TODO} These values of the {attribute} column are not recognized, so each is a group of its "
            f"own. Give the meaning of each, such as {_EXAMPLE_GROUPS[attribute]}.",
            f"labels.{attribute} = {format_toml(labels)}",
        )


def _guess_flag_labels(column: ColumnSample, codes: list[str]) -> dict[str, str]:
    """Return the group of each of `codes` if `column` is a flag such as `is_female`, otherwise nothing."""
    is_flag = {code.casefold() for code in codes} <= TRUE_VALUES | FALSE_VALUES
    for pattern, (true_group, false_group) in _GENDER_FLAGS.items():
        if is_flag and match_header(column.header, pattern):
            return {code: true_group if code.casefold() in TRUE_VALUES else false_group for code in codes}
    return {}


def _add_other_attributes(builder: ConfigBuilder, samples: TableSamples) -> None:
    settings: dict[str, SettingValue] = {}
    required_headers = [issue.header for issue in samples.issues if issue.is_attribute]
    headers = list(required_headers)
    for column in samples.find_columns("attribute", in_both_tables=True):
        # A second form of a recognized column, such as `veteran_status_id`, adds nothing.
        is_redundant = bool(samples.mapped.keys() & split_words(column.header).split())
        if is_redundant or has_other_subject(column.header) or builder.has_header(column.header):
            continue
        if column.is_numeric and len(column.value_counts) > MAX_BADGE_COUNT:
            settings[f"bands.{format_toml(column.header)}"] = [40]
        elif column.is_categorical:
            headers.append(column.header)
    if headers:
        builder.add_block(
            f"{TODO} There is no race column, but there are race or minority flags. To compare the "
            "two groups of each flag, uncomment the line. One combined race column gives a fuller audit."
            if required_headers
            else "Optional: other attributes to audit.",
            {"attributes": list(dict.fromkeys(headers))},
        )
    builder.add_block("Optional: numeric attributes to audit. Each number starts a band.", settings)
