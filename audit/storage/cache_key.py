"""The cache key, which decides whether a published report is up to date."""

import hashlib
import json
import shutil
import subprocess
from functools import cache

from audit.config.loader import Tenant
from audit.config.report import ReportSettings
from audit.installation import describe_installation
from audit.rendering.assets import load_logo
from audit.rendering.overrides import load_overrides
from audit.version import __version__
lazy from audit.ingest.files import get_display_name
lazy from audit.results.result import Result


def compute_cache_key(report_settings: ReportSettings, *dependencies: object) -> str:
    """Hash the installation, `report_settings` with its files, and `dependencies` (JSON values).

    Call it in the same `capture_branding` context as the rendering, so that both use the same files.
    """
    branding = [
        report_settings.model_dump(exclude={"logo", "templates"}),
        load_logo(report_settings),
        load_overrides(report_settings).sources,
    ]
    return extend_cache_key(
        __version__, describe_installation(), _list_system_fonts(), branding, dependencies
    )


def extend_cache_key(cache_key: str, *dependencies: object) -> str:
    """Return a key that depends on `cache_key` and on `dependencies` (JSON values)."""
    # Keys are not sorted: the order of a table such as `bands` is the order in the report.
    return hashlib.sha256(json.dumps([cache_key, dependencies]).encode()).hexdigest()


def describe_tenant(tenant: Tenant) -> list[object]:
    """Return the JSON values of `tenant` that its reports depend on, apart from the content of its inputs."""
    settings = tenant.settings.dump_redacted()
    # A result can record that a default was assumed, so an explicit default value is a different setting.
    explicit_keys = [key for key in settings if key in tenant.settings.model_fields_set]
    sources = (tenant.settings.scores, tenant.settings.candidates)
    file_names = [get_display_name(source.path) for source in sources if source and source.path]
    return [tenant.id, tenant.shares_export, settings, explicit_keys, file_names]


def dump_figures(result: Result) -> str:
    """Serialize `result` without the fields that can differ between two audits of the same data."""
    return result.model_dump_json(exclude={"change": True, "provenance": {"created"}})


@cache
def _list_system_fonts() -> list[str]:
    """List the fonts that Pango can use for the characters that the bundled fonts lack."""
    if not shutil.which("fc-list"):
        return []
    process = subprocess.run(["fc-list", "--format", r"%{fullname} %{fontversion}\n"], capture_output=True)
    return sorted(set(process.stdout.decode(errors="replace").splitlines()))
