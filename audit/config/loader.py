"""A TOML config: the report's settings, defaults, and the tenants."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.config.base import SettingsModel, parse_settings
from audit.config.elicitation import PilotSettings
from audit.config.probe import INHERITED_KEYS, SYNTHETIC_RESUMES, TenantProbeSettings
from audit.config.report import ReportSettings
from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import ConfigError

# A tenant's values are merged into these tables of [defaults]. They replace any other key.
MERGED_KEYS = (
    "columns",
    "labels",
    "bands",
    "filter",
    "sign_off",
    "ll144",
    "probe",
    "elicitation",
    "text_models",
)
# The tables of the commands that need no scores. They are not settings of the audit.
COMMAND_TABLES = frozenset({"probe", "elicitation"})
UNNAMED_TENANT = "tenant"
NO_TENANT_MESSAGE = 'There is no tenant to audit. Add a [tenants.<id>] table with scores = "<file>".'


@dataclass(frozen=True)
class Tenant:
    id: str
    settings: Settings
    shares_export: bool = False  # its rows are those that carry its id in a `tenant` column
    other_tenant_ids: tuple[str, ...] = ()  # all ids in the config, to detect another tenant's file
    is_in_partial_run: bool = False  # --tenant leaves other tenants out
    discovery_error: str | None = None  # set if it is known that the tenant cannot be audited

    @property
    def name(self) -> str:
        return self.settings.name or ("Unnamed employer" if self.id == UNNAMED_TENANT else self.id)

    @property
    def label(self) -> str:
        return self.id

    @property
    def timeout_seconds(self) -> float:
        return self.settings.timeout


@dataclass(frozen=True)
class Config:
    report: ReportSettings
    tenants: tuple[Tenant, ...]
    # [defaults], when it names the scores: the settings of any tenant found there and not listed.
    export: Settings | None = None
    # Set when [defaults.ll144] lacks required keys, so that an unlisted tenant cannot be audited.
    unlisted_tenant_error: str | None = None
    excluded_ids: frozenset[str] = frozenset()  # in lowercase
    # A tenant that has a probe or a pilot, and no scores, is listed only here.
    probes: tuple[tuple[Tenant, TenantProbeSettings], ...] = ()
    pilots: tuple[tuple[Tenant, PilotSettings], ...] = ()

    def is_excluded(self, tenant: Tenant) -> bool:
        return tenant.settings.exclude is True or tenant.id.lower() in self.excluded_ids


class _ConfigDocument(SettingsModel):
    exclude: tuple[str, ...] = ()
    report: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    tenants: dict[str, dict[str, Any]] = {}


def read_toml(path: Path, description: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read the {description} {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        has_backslash = "\\" in str(error) or "hex value" in str(error)
        hint = " Write a Windows path with forward slashes, or in single quotes." if has_backslash else ""
        raise ConfigError(f"{path} is not valid TOML: {error}.{hint}") from None


def load_config(path: Path) -> Config:
    document = read_toml(path, "config")
    try:
        return build_config(document, path.absolute().parent)
    except ConfigError as error:
        raise ConfigError("\n".join(f"{path.name}: {line}" for line in str(error).splitlines())) from None


def build_config(document: dict[str, Any], base_directory: Path) -> Config:
    """Validate a parsed TOML `document`, and resolve its relative paths against `base_directory`."""
    tables = parse_settings(_ConfigDocument, document)
    probes = tuple(_iter_probes(tables, base_directory))
    pilots = tuple(_iter_pilots(tables, base_directory))
    error_messages, tenants = [], []
    excluded_ids = list(tables.exclude)
    for tenant_id, values in tables.tenants.items():
        # A former customer's table need not name a source.
        if values.get("exclude") is True and "scores" not in tables.defaults | values:
            excluded_ids.append(tenant_id)
            continue
        if COMMAND_TABLES & values.keys() and not (tables.defaults | values).keys() & {
            "scores",
            "candidates",
        }:
            continue
        try:
            tenants.append(
                Tenant(
                    tenant_id,
                    _build_tenant_settings(tables.defaults, values, f"tenants.{tenant_id}", base_directory),
                )
            )
        except ConfigError as error:
            error_messages.append(str(error))
    if error_messages:
        raise ConfigError("\n".join(error_messages))
    export = unlisted_tenant_error = None
    if "scores" in tables.defaults:
        try:
            export = _build_tenant_settings(tables.defaults, {}, "defaults", base_directory)
        except ConfigError as error:
            if not tenants:
                raise
            export, unlisted_tenant_error = (
                _build_tenant_settings(tables.defaults, {"ll144": None}, "defaults", base_directory),
                str(error),
            )
    elif not (tenants or probes or pilots):
        raise ConfigError(NO_TENANT_MESSAGE)
    # The defaults are parsed separately, because a tenant's own `exclude` replaces theirs.
    defaults = parse_settings(Settings, {"exclude": tables.defaults.get("exclude", False)}, "defaults")
    for settings in (defaults, *(tenant.settings for tenant in tenants)):
        excluded_ids += settings.exclude if isinstance(settings.exclude, tuple) else ()
    return Config(
        parse_report_settings(tables.report, base_directory),
        tuple(tenants),
        export,
        unlisted_tenant_error,
        frozenset(tenant_id.strip().lower() for tenant_id in excluded_ids),
        probes,
        pilots,
    )


def parse_report_settings(values: dict[str, Any], base_directory: Path) -> ReportSettings:
    report = parse_settings(ReportSettings, values, "report")
    paths = {
        key: _resolve_path(value, base_directory)
        for key in ("logo", "templates")
        if (value := getattr(report, key))
    }
    for key, path in paths.items():
        if not Path(path).exists():
            raise ConfigError(f"report.{key}: {path} does not exist.")
    return report.model_copy(update=paths)


def resolve_paths(settings: Settings, base_directory: Path) -> Settings:
    sources = {
        key: resolve_source(source, base_directory)
        for key in ("scores", "candidates")
        if (source := getattr(settings, key))
    }
    baseline = (
        _resolve_path(settings.baseline, base_directory) if is_path(settings.baseline) else settings.baseline
    )
    return settings.model_copy(update={**sources, "baseline": baseline})


def resolve_source(source: Source, base_directory: Path) -> Source:
    return source.model_copy(update={"path": source.path and _resolve_path(source.path, base_directory)})


def resolve_resumes(source: Source, base_directory: Path) -> Source:
    return source if source.path == SYNTHETIC_RESUMES else resolve_source(source, base_directory)


def _merge_tables(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    values = defaults | overrides
    for key in MERGED_KEYS:
        if isinstance(defaults.get(key), dict) and isinstance(overrides.get(key), dict):
            values[key] = defaults[key] | overrides[key]
    return values


def _iter_probes(
    tables: _ConfigDocument, base_directory: Path
) -> Iterator[tuple[Tenant, TenantProbeSettings]]:
    """Yield each listed tenant that has a `probe` table, or whose defaults name the résumés."""
    for tenant_id, overrides in tables.tenants.items():
        values, key_path = _merge_tables(tables.defaults, overrides), f"tenants.{tenant_id}"
        table = _get_command_table(values, "probe", key_path)
        if "probe" in overrides or "resumes" in table:
            tenant = Tenant(tenant_id, _parse_audit_settings(values, key_path))
            # The tenant's keys describe its own model's scores, which an embedding model does not share.
            keys = ("seed",) if "embedding_model" in table else INHERITED_KEYS
            inherited = {key: values[key] for key in keys if key in values}
            probe = parse_settings(TenantProbeSettings, inherited | table, f"{key_path}.probe")
            yield tenant, probe.model_copy(update={"resumes": resolve_resumes(probe.resumes, base_directory)})


def _iter_pilots(tables: _ConfigDocument, base_directory: Path) -> Iterator[tuple[Tenant, PilotSettings]]:
    """Yield each listed tenant that has an `elicitation` table."""
    for tenant_id, overrides in tables.tenants.items():
        if "elicitation" in overrides:
            values, key_path = _merge_tables(tables.defaults, overrides), f"tenants.{tenant_id}"
            tenant = Tenant(tenant_id, _parse_audit_settings(values, key_path))
            table = {"seed": tenant.settings.seed} | _get_command_table(values, "elicitation", key_path)
            pilot = parse_settings(PilotSettings, table, f"{key_path}.elicitation")
            paths = {
                "bank": _resolve_path(pilot.bank, base_directory),
                "answers": resolve_source(pilot.answers, base_directory),
                "candidates": resolve_source(pilot.candidates, base_directory),
            }
            yield tenant, pilot.model_copy(update=paths)


def _get_command_table(values: dict[str, Any], key: str, key_path: str) -> dict[str, Any]:
    if not isinstance(table := values.get(key, {}), dict):
        raise ConfigError(f"{key_path}.{key}: expected a table, found {type(table).__name__}.")
    return table


def _parse_audit_settings(values: dict[str, Any], key_path: str) -> Settings:
    return parse_settings(
        Settings, {key: values[key] for key in values if key not in COMMAND_TABLES}, key_path
    )


def _build_tenant_settings(
    defaults: dict[str, Any], overrides: dict[str, Any], key_path: str, base_directory: Path
) -> Settings:
    settings = _parse_audit_settings(_merge_tables(defaults, overrides), key_path)
    if "ignore" in defaults and "ignore" in overrides:
        default_headers = parse_settings(Settings, {"ignore": defaults["ignore"]}, "defaults").ignore
        settings = settings.model_copy(update={"ignore": (*default_headers, *settings.ignore)})
    if settings.scores is None:
        raise ConfigError(f"{key_path}.scores: is required.")
    return resolve_paths(settings, base_directory)


def is_url(path: str) -> bool:
    return bool(re.match(r"\w{2,}(://|::)", path))


def is_path(baseline: str) -> bool:
    """Whether `baseline` is a file or directory path rather than a period name."""
    return "/" in baseline or "\\" in baseline or baseline.endswith(".json")


def derive_tenant_id(scores: str) -> str:
    """Derive a tenant id from the file name in `scores`. A URL is not used, as it may contain a password."""
    stem = Path(scores).name.partition(".")[0].strip()
    return stem if re.fullmatch(r"[^\W_][\w -]*", stem) and not is_url(scores) else UNNAMED_TENANT


def _resolve_path(path: str, base_directory: Path) -> str:
    return path if is_url(path) else str(base_directory / Path(path).expanduser())
