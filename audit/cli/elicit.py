"""The `elicit` commands."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from audit.batch.export_request import validate_export_path
from audit.batch.standalone_reports import publish_result
from audit.batch.tasks import TenantTask, build_tenant_tasks
from audit.cli.options import FILE_PATH, config_argument, make_output_option, period_option, verbose_option
from audit.cli.progress import ProgressReporter
from audit.cli.standalone import select_single_table
from audit.cli.terminal import print_message
from audit.config.base import parse_settings
from audit.config.elicitation import (
    MAX_APPLICANT_COUNT,
    MIN_APPLICANT_COUNT,
    SimulationSettings,
)
from audit.config.loader import load_config
from audit.config.report import ReportSettings
from audit.errors import AuditError
from audit.rendering.standalone import STANDALONE_FORMATS
lazy from audit.rendering.environment import validate_branding
lazy from audit.studies.elicitation.analysis import SIMULATED_TENANT, analyze_pilot, analyze_simulation
lazy from audit.studies.elicitation.models import POLICY_FILE, Elicitation
lazy from audit.studies.elicitation.sample import CONFIG_FILE, write_sample_pilot
lazy from audit.studies.elicitation.simulator import Simulator
lazy from audit.studies.exports import write_export

output_option = make_output_option("<tenant>/_elicitation/<period>")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _add_setting_option(
    name: str, help_text: str, **attributes: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    default = SimulationSettings.model_fields[name.replace("-", "_")].default
    return click.option(f"--{name}", default=default, show_default=True, help=help_text, **attributes)


seed_option = _add_setting_option("seed", "The seed of the random draws.")
gender_option = _add_setting_option(
    "gender-correlation", "The correlation of self-promotion with being male, from 0 to 0.55.", type=float
)
uninformative_option = _add_setting_option(
    "uninformative", "Make every text independent of the skill.", is_flag=True
)


@click.group()
def elicit() -> None:
    """Learn which follow-up questions to ask.

    Compares policies that ask each applicant two questions about a skill that they may understate.
    """


@elicit.command("simulate")
@_add_setting_option("applicants", "The number of test applicants.")
@gender_option
@uninformative_option
@_add_setting_option(
    "encoder",
    "The text encoder. embeddings requires the 'embeddings' extra.",
    type=click.Choice(["tfidf", "embeddings"]),
)
@_add_setting_option("loss", "The scorer's loss.", type=click.Choice(["cross_entropy", "squared_error"]))
@_add_setting_option("epsilon", "The bound on the multiaccuracy error.")
@_add_setting_option("rollouts", "Questions to compare by rollout at each turn. 0 uses plain REINFORCE.")
@_add_setting_option("steps", "Training steps for each policy.")
@seed_option
@output_option
@period_option
@json_option
@verbose_option
def simulate_policies(output_directory: Path, period: str | None, as_json: bool, **options: Any) -> None:
    """Compare policies on synthetic applicants. Needs no data."""
    settings, reporter = parse_settings(SimulationSettings, options), ProgressReporter()
    [task] = build_tenant_tasks(
        [SIMULATED_TENANT], ReportSettings(), output_directory, period, STANDALONE_FORMATS
    )
    with reporter.show_bar():
        result = analyze_simulation(settings, task.period, partial(reporter.report_status, task.label))
    _publish_result(task, result, as_json)


@elicit.command("train")
@config_argument
@click.option("--tenant", "tenant_id", metavar="ID", help="Required if several tenants have a pilot.")
@output_option
@period_option
@click.option(
    "--export",
    "export_path",
    type=FILE_PATH,
    help="Write the test applicants' scores to this new CSV or Parquet file, for `bias-audit run`.",
)
@json_option
@verbose_option
def train_policy(
    config_path: Path,
    tenant_id: str | None,
    output_directory: Path,
    period: str | None,
    export_path: Path | None,
    as_json: bool,
) -> None:
    """Compare policies on a pilot's recorded answers.

    CONFIG names the question bank, the answers and the candidates in [tenants.<id>.elicitation].
    """
    config, reporter = load_config(config_path), ProgressReporter()
    tenant, settings = select_single_table(config, config.pilots, "elicitation", tenant_id)
    [task] = build_tenant_tasks([tenant], config.report, output_directory, period, STANDALONE_FORMATS)
    validate_branding(task.report)
    if export_path:
        validate_export_path(export_path, [task])
    with reporter.show_bar():
        result, scores = analyze_pilot(
            settings, tenant, task.period, partial(reporter.report_status, task.label)
        )
    if export_path:
        export_path.parent.mkdir(parents=True, exist_ok=True)
        write_export(scores, export_path)
    _publish_result(task, result, as_json)


@elicit.command("sample")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--applicants",
    type=click.IntRange(MIN_APPLICANT_COUNT, MAX_APPLICANT_COUNT),
    default=4000,
    show_default=True,
    help="The number of applicants.",
)
@gender_option
@uninformative_option
@seed_option
@verbose_option
def write_sample(directory: Path, **options: Any) -> None:
    """Write a synthetic pilot and its config.

    DIRECTORY must be new or empty. Pass its audit.toml to `elicit train`.
    """
    settings = parse_settings(SimulationSettings, options)
    simulator = Simulator(settings.gender_correlation, settings.uninformative)
    write_sample_pilot(directory, simulator, settings.applicants, settings.seed)
    print_message(
        f"Wrote {settings.applicants:,} synthetic applicants. "
        f"Next: bias-audit elicit train {directory / CONFIG_FILE}"
    )


def _publish_result(task: TenantTask, result: Elicitation, as_json: bool) -> None:
    published = publish_result(task, result)
    result = published.result
    if as_json:
        click.echo(result.model_dump_json(indent=2))
    else:
        print_message(_format_result(result))
    print_message(f"The report and {POLICY_FILE} are in {published.location}", err=as_json)
    if published.errors:
        raise AuditError(*published.errors)


def _format_result(result: Elicitation) -> str:
    rows = [f"{'Policy':14}{'AUC':>7}{'Accuracy':>10}{'Multiaccuracy error':>21}{'Uncorrected':>13}"]
    rows += [
        f"{name:14}{policy.auc:7.3f}{policy.accuracy:10.3f}{policy.multiaccuracy_error:21.4f}"
        f"{policy.uncorrected.multiaccuracy_error:13.4f}"
        for name, policy in result.policies.items()
    ]
    paragraphs = [click.wrap_text(result.headline), "\n".join(rows), *map(click.wrap_text, result.notes)]
    return "\n\n".join(paragraphs) + "\n"
