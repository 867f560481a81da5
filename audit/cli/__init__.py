"""The `bias-audit` command."""

from importlib import import_module
from typing import Any

import click

from audit.batch.error_reporting import report_error
from audit.cli.exit_status import get_error_status, raise_on_sigterm
from audit.cli.options import verbose_option
from audit.version import __version__

# The sections of --help. Each command is the attribute of that name in the module of that name.
_COMMANDS_BY_SECTION = {
    "Audit": ("init", "check", "run", "demo"),
    "Review": ("review", "verify", "compare"),
    "Examine a model": ("gate", "probe", "alternatives"),
    "Study a hiring process": ("simulate", "text-models", "elicit"),
}


class _CommandGroup(click.Group):
    """Imports only the command that runs, and converts its exception to a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _COMMANDS_BY_SECTION.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command_names = self.list_commands(ctx)
        # click suggests a correction for an unknown name from the registered commands.
        for name in [cmd_name] if cmd_name in command_names else command_names:
            if name not in self.commands:
                identifier = name.replace("-", "_")
                self.add_command(
                    verbose_option(getattr(import_module(f"audit.cli.{identifier}"), identifier))
                )
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, self.list_commands(ctx)))
        for title, names in _COMMANDS_BY_SECTION.items():
            rows = [
                (name.ljust(name_width), command.get_short_help_str(limit=120))
                for name in names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with raise_on_sigterm():
                return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            click.echo("Interrupted. Run the same command again to resume.", err=True)
            ctx.exit(get_error_status(interrupt))
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
            raise  # click handles these; it exits quietly when a reader such as `head` closes the pipe
        except Exception as error:
            click.echo(f"Error: {report_error(error)}", err=True)
            ctx.exit(get_error_status(error))


@click.group(
    cls=_CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 success; 1 a tenant or a verification failed; 2 invalid arguments or config; "
    "3 the result meets --fail-on, or fails the gate.",
)
@click.version_option(__version__, prog_name="bias-audit")
@verbose_option
def main() -> None:
    """Measure whether a hiring model treats groups differently, and write the report.

    For a first audit, run `init` on your export, then `check` and `run` on the config that it writes.
    """
