"""The settings that `init` writes or suggests for the previewed tables."""

from collections.abc import Sequence

from audit.config.settings import EXIT_STATUS_PATTERN, STUDY_COLUMNS, Settings
from audit.config_generator.attribute_suggestions import add_attributes
from audit.config_generator.badge_suggestions import add_badges
from audit.config_generator.builder import TODO, ConfigBuilder, format_alternatives
from audit.config_generator.samples import TableSamples
from audit.formatting import format_toml
from audit.ingest.header_text import has_other_subject, split_words
from audit.ingest.headers import KEY_COLUMNS, format_quoted_list
from audit.ingest.preview import Preview
from audit.ingest.schema import JOIN_HINT

# With more rows than this for each value, a column identifies something other than the candidate.
_MAX_ROWS_PER_CANDIDATE = 10


def build_setting_lines(previews: Sequence[Preview]) -> list[str]:
    """`previews` has the scores table, then the candidates table if any."""
    builder, samples = ConfigBuilder(), TableSamples(previews)
    for add_settings in (
        _add_recognized_columns,
        _add_ambiguous_columns,
        _add_issues,
        add_badges,
        _add_row_columns,
        add_attributes,
        _add_dates,
        _add_stages,
    ):
        add_settings(builder, samples)
    builder.add_block(
        "The length of the shortlist: how many of each job's highest-scoring candidates recruiters see.",
        {"top_k": Settings().top_k},
    )
    builder.add_block(
        'Which rows the export has: all that were scored ("scored"); only the top rows of each job, when '
        'every candidate was scored for every job ("candidates"); or some other subset ("unknown").',
        {"pool": "scored"},
    )
    return builder.lines


def _add_recognized_columns(builder: ConfigBuilder, samples: TableSamples) -> None:
    def can_declare(name: str, header: str) -> bool:
        # A declared study column makes its parse errors fatal. A declared header disables the aliases.
        return name not in STUDY_COLUMNS and all(
            name not in preview.ambiguous_headers
            and not any(header in headers for headers in preview.ambiguous_headers.values())
            and (name in KEY_COLUMNS or preview.columns.get(name, header) == header)
            for preview in samples.previews
        )

    builder.add_block(
        "The columns that were recognized.",
        {
            f"columns.{name}": column.header
            for name, column in samples.mapped.items()
            if can_declare(name, column.header)
        },
        is_enabled=True,
    )


def _add_ambiguous_columns(builder: ConfigBuilder, samples: TableSamples) -> None:
    previews = samples.previews
    for preview in previews:
        for name, headers in preview.ambiguous_headers.items():
            comment = f'{TODO} Which column is the {name}? Uncomment the line, or set it to "" for none.'
            builder.add_column_suggestion(comment, name, headers)
    if len(previews) > 1 and not all("candidate_id" in preview.columns for preview in previews):
        headers = [header for header in previews[1].headers if header in previews[0].headers]
        headers.sort(key=lambda header: not split_words(header).endswith("id"))
        comment = f"{TODO} Which column joins the two tables? Uncomment the line."
        if headers:
            builder.add_column_suggestion(comment, "candidate_id", headers)
        else:
            builder.add_comment(f"{TODO} No column is known to join the two tables. {JOIN_HINT}")


def _add_issues(builder: ConfigBuilder, samples: TableSamples) -> None:
    # `add_attributes` writes the remedy for these.
    issues = [issue for issue in samples.issues if not issue.is_attribute]
    for issue in issues:
        comment = f"{TODO} {format_quoted_list([issue.header])} {issue.description}."
        name, values = issue.mapped_name, issue.filter_values
        if name and name not in samples.mapped and not builder.has_column(name) and issue.has_header:
            condition = "If each row represents that many people" if name == "count" else "To use it"
            builder.add_block(
                f"{comment} {condition}, uncomment the line.", {f"columns.{name}": issue.header}
            )
        elif values and issue.has_header:
            alternatives = format_alternatives([str(value) for value in values[1:]])
            builder.add_block(
                f"{comment} To audit only the rows with this value, uncomment the line.{alternatives}",
                {f"filter.{format_toml(issue.header)}": values[0]},
            )
        else:
            builder.add_comment(f"{comment} {issue.format_remedy()}")
    if issues:
        builder.add_block(
            "If a column above means something else, list it here instead, and it is left unused.",
            {"ignore": list(dict.fromkeys(issue.header for issue in issues))},
        )


def _add_row_columns(builder: ConfigBuilder, samples: TableSamples) -> None:
    if "score" not in samples.mapped and "rank" not in samples.mapped:
        builder.add_column_suggestion(
            f"{TODO} No score column was recognized, so every row counts as shortlisted. If this is the "
            "model's score, uncomment the line. If a lower score is better, add `lower_is_better = true`.",
            "score",
            [column.header for column in samples.find_score_columns()],
        )
    suggestions = {
        "job_id": (
            "No job column was recognized, so the table is audited as one job, which can hide or create a "
            "disparity. If candidates compete within each value of this column, uncomment the line.",
            samples.find_columns("job_id"),
        ),
        "tenant": (
            "If this column names separate customers, uncomment the line to get a report for each.",
            [column for column in samples.find_columns("tenant") if column.is_categorical],
        ),
        "candidate_id": (
            "No candidate id was recognized, so each row counts as a different person. If this column "
            "identifies the person, uncomment the line.",
            [
                column
                for column in samples.find_columns("identifier")
                if 1 < len(column.values) / max(len(column.value_counts), 1) <= _MAX_ROWS_PER_CANDIDATE
                and not has_other_subject(column.header)
            ],
        ),
    }
    for name, (comment, columns) in suggestions.items():
        if name not in samples.mapped:
            headers = [column.header for column in columns if column.values.notna().all()]
            builder.add_column_suggestion(f"{TODO} {comment}", name, headers)


def _add_dates(builder: ConfigBuilder, samples: TableSamples) -> None:
    if "scored_at" not in samples.mapped:
        builder.add_column_suggestion(
            "Optional: the date of each row, for the analysis by month and for `window`.",
            "scored_at",
            [column.header for column in samples.find_columns("scored_at")],
        )


def _add_stages(builder: ConfigBuilder, samples: TableSamples) -> None:
    columns = [
        column
        for column in samples.find_columns("stage")
        if column.list_stages() and not builder.has_header(column.header)
    ]
    for column in columns:
        if not any(map(EXIT_STATUS_PATTERN.search, stages := column.list_stages())):
            builder.add_block(
                "Optional: the furthest stage of each row, and the stages in order, for the hiring funnel.",
                {"columns.stage": column.header, "stages": stages},
            )
            return
    if columns:
        builder.add_comment(
            "The hiring funnel requires the furthest stage of each row. "
            f"{format_quoted_list([columns[0].header])} does not give it for applications that ended."
        )
