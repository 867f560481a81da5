"""Options and arguments shared by several commands."""

import datetime
import unicodedata
from collections.abc import Callable
from pathlib import Path

import click

from audit.cli.logging_setup import configure_logging
from audit.rendering.formats import ALL_FORMATS
from audit.storage.files import check_output_directory
from audit.storage.layout import is_valid_period_name

FILE_PATH = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE_PATH = click.Path(exists=True, dir_okay=False, path_type=Path)


def _parse_formats(context: click.Context, option: click.Parameter, text: str) -> tuple[str, ...]:
    requested_formats = {part.strip().lower() for part in text.split(",")}
    if not requested_formats <= set(ALL_FORMATS):
        raise click.BadParameter(
            f"expected some of {', '.join(ALL_FORMATS)}, separated by commas, found '{text}'."
        )
    return tuple(name for name in ALL_FORMATS if name in requested_formats)


def _validate_period(context: click.Context, option: click.Parameter, period: str | None) -> str | None:
    period = period and unicodedata.normalize("NFC", period)
    if period is not None and not is_valid_period_name(period):
        raise click.BadParameter(
            "expected a directory name of letters, digits and dashes, such as 2026-Q4, "
            "and not a reserved name such as CON."
        )
    return period


def _validate_output_directory(context: click.Context, option: click.Parameter, path: Path) -> Path:
    check_output_directory(path.absolute())
    return path.absolute()


def parse_date(context: click.Context, option: click.Parameter, text: str | None) -> datetime.date | None:
    try:
        return None if text is None else datetime.date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"expected a date as YYYY-MM-DD, found '{text}'.") from None


def _apply_verbosity(context: click.Context, option: click.Parameter, is_verbose: bool) -> None:
    # A subcommand without the option must not undo a --verbose that preceded its name.
    if is_verbose or context.parent is None:
        configure_logging(is_verbose)


def make_output_option[Command: Callable[..., None]](report_path: str) -> Callable[[Command], Command]:
    """Return the --out option of a command that writes to `report_path` under it."""
    return click.option(
        "--out",
        "output_directory",
        type=click.Path(file_okay=False, path_type=Path),
        default="out",
        show_default=True,
        callback=_validate_output_directory,
        help=f"Write the reports to OUT/{report_path}/.",
    )


format_option = click.option(
    "--format",
    "formats",
    default=",".join(ALL_FORMATS),
    show_default=True,
    callback=_parse_formats,
    metavar="LIST",
    help="The output formats, separated by commas.",
)
period_option = click.option(
    "--period",
    metavar="NAME",
    callback=_validate_period,
    help="The name of the audit period, such as 2026-Q4.  [default: the window's name, or today's date]",
)
tenant_option = click.option(
    "--tenant", "tenant_ids", metavar="ID", multiple=True, help="Select only this tenant. Repeatable."
)
workers_option = click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(min=1),
    help="The number of worker processes.  [default: as many as cores and memory allow]",
)
verbose_option = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_apply_verbosity,
    help="Log each step to standard error.",
)
trust_option = click.option(
    "--trust",
    "trust_paths",
    metavar="CERTIFICATE",
    type=EXISTING_FILE_PATH,
    multiple=True,
    help="A trusted certificate of a signer or a CA, as PEM or DER. Repeatable.",
)
as_of_option = click.option(
    "--as-of",
    metavar="DATE",
    callback=parse_date,
    help="Validate the certificates on this date. Use a date by which the PDF is known to have been signed.",
)
config_argument = click.argument("config_path", metavar="CONFIG", type=FILE_PATH)
