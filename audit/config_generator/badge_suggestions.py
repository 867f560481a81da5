"""The suggestions for the badge column and the order of its values."""

from audit.config.settings import Settings
from audit.config_generator.builder import TODO, ConfigBuilder, format_alternatives
from audit.config_generator.samples import ColumnSample, TableSamples
from audit.formatting import format_toml
from audit.ingest.column_rules import IssueKind
from audit.ingest.schema import COUNT_LAYOUT_HINT

_BADGE_ROLES = ("model_output", "badge", "rejection")


def add_badges(builder: ConfigBuilder, samples: TableSamples) -> None:
    if column := samples.mapped.get("badge"):
        if not set(column.value_counts.index.str.upper()) <= set(Settings().badges):
            _add_badge_order(builder, samples, column)
        return
    has_only_ranks = "rank" in samples.mapped and "score" not in samples.mapped
    question = (
        "Does a column hold the model's decision (its badge)?"
        if has_only_ranks
        else f"{TODO} Which column holds the model's decision (its badge)?"
    )
    if columns := _find_badge_columns(samples):
        alternatives = format_alternatives([column.header for column in columns[1:]])
        builder.add_block(
            f"{question} If it is this one, uncomment the line.{alternatives}",
            {"columns.badge": columns[0].header},
        )
        _add_badge_order(builder, samples, columns[0], is_required=not has_only_ranks)
    else:
        has_counts = any(issue.kind is IssueKind.COUNT for issue in samples.issues)
        builder.add_comment(
            f"{question} Name it in `columns.badge`, and list its values in `badges`."
            + (f" {COUNT_LAYOUT_HINT}" if has_counts else "")
        )
    if samples.find_score_columns():
        builder.add_template(
            "If there is no such column, derive the decision from the score. Give the cutoff that is used in "
            "production, on the scale of the score column.",
            'badges = ["Fail", "Pass"]',
            "thresholds = { Pass = ... }",
        )


def _find_badge_columns(samples: TableSamples) -> list[ColumnSample]:
    """Return the columns that could hold the badge, the most likely first."""
    outcome_columns = [samples.mapped["outcome"]] if "outcome" in samples.mapped else []
    # Reversed, because the decision is usually among the last columns of an export.
    columns = [
        column
        for column in (*reversed(samples.unmapped_by_table[0]), *outcome_columns)
        if column.list_levels() and not any(map(column.matches_role, ("attribute", "gender", "race")))
    ]
    columns.sort(key=lambda column: [not column.matches_role(role) for role in _BADGE_ROLES])
    return [column for column in columns if any(map(column.matches_role, _BADGE_ROLES))] or columns


def _add_badge_order(
    builder: ConfigBuilder, samples: TableSamples, column: ColumnSample, is_required: bool = True
) -> None:
    """A wrong order would invert the result, so a guess is never written as a line to uncomment."""
    prefix = f"{TODO} " if is_required else ""
    if badges := column.sort_badges(samples.find_score_columns()):
        builder.add_block(
            f"{prefix}Check that these badges are in order from WORST to BEST, and uncomment the line. "
            "Every badge but the first counts as selected.",
            {"badges": badges},
        )
    else:
        values = ", ".join(map(format_toml, column.list_levels()))
        builder.add_template(
            f"{prefix}List the badges from WORST to BEST."
            + (f" In alphabetical order, they are {values}." if values else ""),
            "badges = [...]",
        )
