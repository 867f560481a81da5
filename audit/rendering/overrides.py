"""The user's template overrides (`report.templates`): loading, validation and activation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from audit.config.report import ReportSettings
from audit.errors import ConfigError, format_suggestion
from audit.rendering.snapshot import cache_in_snapshot
from audit.resources import get_resource_directory

TEMPLATE_DIRECTORY = get_resource_directory("templates")
CUSTOM_STYLESHEET = "custom.css"
# Images, fonts and notes may be stored beside the overrides.
_NON_TEMPLATE_NAME = re.compile(r"(?i)(^|/)\.|(\.(md|png|jpe?g|gif|webp|svg|[ot]tf|woff2?|db)|~)$")


@dataclass(frozen=True)
class Overrides:
    """A snapshot of the override files. It is a cache key, so an edit invalidates compiled templates."""

    directory: Path | None = None
    sources: tuple[tuple[str, str], ...] = ()  # relative path and content


_active_overrides = ContextVar("overrides", default=Overrides())  # noqa: B039 (it is frozen)


def get_active_overrides() -> Overrides:
    return _active_overrides.get()


@contextmanager
def use_overrides(report_settings: ReportSettings) -> Iterator[None]:
    """Apply `report_settings.templates` to the messages and templates rendered in this context."""
    with _active_overrides.set(load_overrides(report_settings)):
        yield


@cache_in_snapshot
def load_overrides(report_settings: ReportSettings) -> Overrides:
    """Read the override directory. Raise ConfigError for a file that no document would use."""
    if report_settings.templates is None:
        return Overrides()
    directory = Path(report_settings.templates)
    if not directory.is_dir():
        raise ConfigError(f"report.templates: '{directory}' is not a directory.")
    sources = {name: _read_source(directory / name) for name in _list_templates(directory)}
    builtin_names = [*_list_templates(TEMPLATE_DIRECTORY), CUSTOM_STYLESHEET]
    for name in sorted(sources.keys() - set(builtin_names)):
        # A user's own section or partial is valid when another override refers to it.
        reference = re.compile(rf"""["'/]{re.escape(Path(name).stem)}({re.escape(Path(name).suffix)})?["']""")
        referring_sources = (
            re.sub(r"""["']default/[^"']*""", "", source)
            for other, source in sources.items()
            if other != name
        )
        if not any(map(reference.search, referring_sources)):
            raise ConfigError(
                f"report.templates: '{name}' matches no template, and no other override includes it. "
                + format_suggestion(name, builtin_names)
            )
    return Overrides(directory.resolve(), tuple(sources.items()))


def _list_templates(directory: Path) -> list[str]:
    paths = directory.rglob("*", recurse_symlinks=True)
    names = (path.relative_to(directory).as_posix() for path in paths if path.is_file())
    return sorted(name for name in names if not _NON_TEMPLATE_NAME.search(name))


def _read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"report.templates: {path} is not saved as UTF-8.") from None
