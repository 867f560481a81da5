"""The drafted config file."""

import os
from collections.abc import Mapping
from pathlib import Path

from audit.config.columns import TableName
from audit.config.loader import is_url
from audit.config.settings import Settings
from audit.config.source import Source
from audit.config_generator.builder import TODO
from audit.config_generator.suggestions import build_setting_lines
from audit.errors import ConfigError
from audit.formatting import format_toml, format_toml_key
from audit.ingest.preview import preview_source

PREVIEW_ROWS = 100_000


def write_config(
    config_path: Path, tenant_id: str, sources: Mapping[TableName, Source], encoding: str
) -> list[int]:
    """Write a config with one tenant that reads `sources`, and return the line number of each TODO."""
    if os.path.lexists(config_path):
        raise ConfigError(
            f"{config_path} already exists, and is never overwritten. Choose another name with --out."
        )
    settings = Settings(encoding=encoding)
    previews = [preview_source(source, settings, table, PREVIEW_ROWS) for table, source in sources.items()]
    lines = [
        "# Drafted by `bias-audit init`. Resolve each TODO, then run `bias-audit check` on this file.",
        "",
        "[report]",
        '# organisation = "Your organization"',
        '# model = "The model and its version"',
        "",
        f"[tenants.{format_toml_key(tenant_id)}]",
        '# name = "The name on the cover"',
        *(f"{table} = {_format_source(source, config_path)}" for table, source in sources.items()),
        *([f"encoding = {format_toml(encoding)}"] if encoding != Settings().encoding else []),
        *build_setting_lines(previews),
    ]
    config_path.parent.mkdir(parents=True, exist_ok=True)
    with config_path.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    return [number for number, line in enumerate(lines, 1) if line.startswith(f"# {TODO}")]


def _format_source(source: Source, config_path: Path) -> str:
    """Format `source` as TOML, with a relative path rebased to the directory of `config_path`."""
    values = source.model_dump(exclude_defaults=True)
    if source.path and not (is_url(source.path) or Path(source.path).is_absolute()):
        relative_path = os.path.relpath(Path.cwd() / source.path, config_path.parent.resolve())
        values["path"] = Path(relative_path).as_posix()
    return format_toml(values["path"] if values.keys() == {"path"} else values)
