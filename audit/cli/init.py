"""The `init` command."""

import shlex
from itertools import zip_longest
from pathlib import Path

import click

from audit.cli.options import FILE_PATH
from audit.cli.terminal import print_message
from audit.config.columns import TableName
from audit.config.loader import UNNAMED_TENANT, derive_tenant_id
from audit.config.source import Source
from audit.formatting import format_count, format_list
lazy from audit.config_generator.draft import write_config


@click.command()
@click.argument("scores")
@click.argument("candidates", required=False)
@click.option(
    "--out",
    "-o",
    "config_path",
    type=FILE_PATH,
    default="audit.toml",
    show_default=True,
    help="The config to write. It must not exist.",
)
@click.option(
    "--tenant",
    "tenant_id",
    metavar="ID",
    help="The tenant's id, which names its output directory.  [default: the file name of SCORES]",
)
@click.option(
    "--encoding",
    metavar="NAME",
    default="utf-8",
    show_default=True,
    help="The encoding of text files, such as cp1252.",
)
@click.option(
    "--sheet",
    "sheets",
    metavar="NAME",
    multiple=True,
    help="The worksheet of SCORES. Repeat the option for that of CANDIDATES.",
)
@click.option(
    "--url-env",
    metavar="VARIABLE",
    help="SCORES and CANDIDATES are SQL queries, and this environment variable holds the database URL.",
)
def init(
    scores: str,
    candidates: str | None,
    config_path: Path,
    tenant_id: str | None,
    encoding: str,
    sheets: tuple[str, ...],
    url_env: str | None,
) -> None:
    """Draft a config from an export.

    SCORES is the table with a row for each candidate and job. CANDIDATES is the table of demographics, if
    they are not in SCORES. A setting that the data does not determine is marked TODO.
    """
    locations: dict[TableName, str] = {"scores": scores}
    if candidates:
        locations["candidates"] = candidates
    if len(sheets) > len(locations):
        raise click.UsageError(
            "Expected one --sheet for each table. To read two sheets, name the file twice."
        )
    sources = {
        table: Source(query=location, url_env=url_env) if url_env else Source(path=location, sheet=sheet)
        for (table, location), sheet in zip_longest(locations.items(), sheets)
    }
    tenant_id = tenant_id or (UNNAMED_TENANT if url_env else derive_tenant_id(scores))
    line_numbers = list(map(str, write_config(config_path, tenant_id, sources, encoding)))
    print_message(f"Wrote {config_path}.")
    if line_numbers:
        noun = "lines" if line_numbers[1:] else "line"
        print_message(
            f"Resolve {format_count(len(line_numbers), 'TODO')}, on {noun} {format_list(line_numbers)}."
        )
    print_message(f"Next: bias-audit check {shlex.quote(str(config_path))}")
    print_message(f"Then: bias-audit run {shlex.quote(str(config_path))}")
