"""The `demo` command."""

from pathlib import Path

import click

from audit.cli.options import format_option, make_output_option
from audit.cli.probe import run_probe
from audit.cli.run import run
from audit.resources import get_resource_directory


@click.command()
@make_output_option("<tenant>/<period>")
@format_option
@click.pass_context
def demo(context: click.Context, output_directory: Path, formats: tuple[str, ...]) -> None:
    """Audit three synthetic tenants, one with each verdict.

    The model of the biased tenant is also probed with swapped names.
    """
    config_path = get_resource_directory("configs") / "demo.toml"
    # First, so that the biased tenant's report cites it.
    context.invoke(run_probe, config_path=config_path, output_directory=output_directory)
    context.invoke(run, config_path=config_path, output_directory=output_directory, formats=formats)
