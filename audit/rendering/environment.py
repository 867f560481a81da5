"""Renders an HTML template, with the user's overrides applied."""

import re
import traceback
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    FunctionLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateNotFound,
)
from markupsafe import Markup

from audit.config.report import ReportSettings
from audit.errors import ConfigError
from audit.rendering.assets import load_font, load_logo
from audit.rendering.messages import FILTERS, GLOBALS, load_message_overrides, resolve_messages
from audit.rendering.overrides import (
    TEMPLATE_DIRECTORY,
    Overrides,
    get_active_overrides,
    load_overrides,
    use_overrides,
)
from audit.rendering.text_metrics import replace_unprintable

_MACRO_LIBRARIES = ("legal.html", "macros.html")


def validate_branding(branding: ReportSettings) -> None:
    """Raise the ConfigError that rendering would raise for an invalid logo or override file."""
    load_logo(branding)
    load_message_overrides(load_overrides(branding))


def render_template(template_name: str, branding: ReportSettings, **context: Any) -> str:
    """Render `template_name`. `context` is also visible in the templates that it includes."""
    logo = load_logo(branding)
    with use_overrides(branding):
        overrides = get_active_overrides()
        try:
            template = _create_environment(overrides).get_template(template_name)
            return template.render(context, branding=branding, logo=logo)
        except ConfigError:
            raise
        except Exception as error:
            if overrides.directory is None:
                raise
            cause = f"there is no template '{error.name}'." if isinstance(error, TemplateNotFound) else error
            location = _locate_error(error, overrides.directory)
            raise ConfigError(f"report.templates: {location}: {cause}") from error


def _locate_error(error: Exception, directory: Path) -> str:
    """Return the file and line of the innermost stack frame under `directory`."""
    locations = (
        f"{frame.filename}, line {frame.lineno}"
        for frame in reversed(traceback.extract_tb(error.__traceback__))
        if Path(frame.filename).is_relative_to(directory)
    )
    return next(locations, str(directory))


@lru_cache(maxsize=8)
def _create_environment(overrides: Overrides) -> Environment:
    """An override replaces the built-in template of the same name, and can include it as 'default/NAME'."""
    sources = {
        name: (_import_default_macros(name) + source, f"{overrides.directory}/{name}", lambda: True)
        for name, source in overrides.sources
    }
    builtin_loader = FileSystemLoader(TEMPLATE_DIRECTORY)
    environment = Environment(
        loader=ChoiceLoader(
            [FunctionLoader(sources.get), builtin_loader, PrefixLoader({"default": builtin_loader})]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize_value,
    )
    environment.filters |= FILTERS
    environment.globals |= GLOBALS | {"load_font": load_font}
    return environment


def _import_default_macros(template_name: str) -> str:
    """Return a statement, without a line break, that lets an override omit any macro of the built-in file."""
    if template_name not in _MACRO_LIBRARIES:
        return ""
    names = re.findall(r"{% macro (\w+)", (TEMPLATE_DIRECTORY / template_name).read_text(encoding="utf-8"))
    assignments = "".join(f"{{% set {name} = defaults.{name} %}}" for name in names)
    return f'{{% import "default/{template_name}" as defaults with context %}}{assignments}'


def _finalize_value(value: object) -> object:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return replace_unprintable(str(resolve_messages(value))) if is_plain_text else value
