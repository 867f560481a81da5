"""The message catalog in `templates/messages/`, and the filters that messages and templates share.

The code `impact.finding.adverse` is the key `adverse` of the table `finding` in `impact.toml`. Each
value is a Jinja template that renders to plain text.
"""

import datetime
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel
lazy import jinja2

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RateName
from audit.constants import DEMOGRAPHIC_ATTRIBUTES, INTERSECTION, MIN_GROUP_SIZE
from audit.errors import ConfigError, format_suggestion
from audit.formatting import (
    capitalize_first,
    flatten_settings,
    format_count,
    format_list,
    format_number,
    format_p_value,
    format_percent,
    format_ratio,
)
from audit.impact.models import Verdict
from audit.record import Message
from audit.rendering.overrides import TEMPLATE_DIRECTORY, Overrides, get_active_overrides
from audit.rendering.text_metrics import truncate_text

MISSING_VALUE = "–"


def format_message(code: str, /, **parameters: Any) -> str:
    """Render the catalog entry `code`. Parameters that are `Message` objects are rendered first."""
    overrides = get_active_overrides()
    try:
        return _compile_message(overrides, code)(resolve_messages(parameters))
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        if code not in load_message_overrides(overrides):
            raise
        raise ConfigError(f"report.templates: message '{code}': {error}") from error


def resolve_messages[T](value: T) -> T:
    """Return `value` with each `Message` replaced by its text, through nested models and collections."""
    resolved: Any = value
    if isinstance(value, Message):
        resolved = format_message(str(value), **value.parameters)
    elif isinstance(value, BaseModel):
        if changes := _resolve_items(vars(value)):
            resolved = value.model_copy(update=changes)
    elif isinstance(value, dict):
        if changes := _resolve_items(value):
            resolved = value | changes
    elif type(value) in (list, tuple) and not _SCALAR_TYPES.issuperset(map(type, resolved)):
        resolved = type(resolved)(map(resolve_messages, resolved))
    return resolved  # type: ignore[no-any-return]


_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})


def _resolve_items(items: Mapping[Any, Any]) -> dict[Any, Any]:
    return {
        key: resolved
        for key, value in items.items()
        if type(value) not in _SCALAR_TYPES and (resolved := resolve_messages(value)) is not value
    }


@lru_cache(maxsize=4096)
def _compile_message(overrides: Overrides, code: str) -> Callable[[dict[str, Any]], str]:
    source = load_message_overrides(overrides).get(code)
    if source is None:
        source = load_builtin_messages(code.partition(".")[0])[code]
    # Compiling takes about a millisecond, and most entries are constant labels.
    if "{" not in source:
        return lambda _: source
    template = _create_environment().from_string(source)
    # Each render copies the globals, which takes five times as long from Jinja's ChainMap.
    template.globals = dict(template.globals)
    return template.render


@lru_cache
def load_builtin_messages(namespace: str) -> dict[str, str]:
    """Return the built-in templates of `messages/<namespace>.toml`, by code."""
    source = (TEMPLATE_DIRECTORY / f"messages/{namespace}.toml").read_text(encoding="utf-8")
    return dict(_flatten_table(tomllib.loads(source), namespace))


@lru_cache(maxsize=8)
def load_message_overrides(overrides: Overrides) -> dict[str, str]:
    """Return the user's templates by code. Raise ConfigError for an unknown code or invalid TOML."""
    messages: dict[str, str] = {}
    for name, source in overrides.sources:
        if not (name.startswith("messages/") and (TEMPLATE_DIRECTORY / name).is_file()):
            continue
        namespace = name.removeprefix("messages/").removesuffix(".toml")
        try:
            entries = dict(_flatten_table(tomllib.loads(source), namespace))
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"report.templates: {name} is not valid TOML: {error}.") from None
        builtin_codes = load_builtin_messages(namespace).keys()
        if unknown_codes := sorted(entries.keys() - builtin_codes):
            suggestion = format_suggestion(unknown_codes[0], builtin_codes)
            raise ConfigError(f"report.templates: {name}: unknown message '{unknown_codes[0]}'. {suggestion}")
        messages |= entries
    return messages


def _flatten_table(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten_table(value, f"{prefix}.{key}")
        else:
            yield f"{prefix}.{key}", str(value)


@lru_cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
    environment.filters |= FILTERS
    environment.globals |= GLOBALS
    return environment


def format_verdict_title(verdict: Verdict) -> str:
    return format_message(f"terms.verdict.{verdict}")


def format_attribute_name(attribute: str) -> str:
    """Return the lowercase display name of `attribute`."""
    is_builtin = attribute in DEMOGRAPHIC_ATTRIBUTES
    return format_message(f"terms.attribute.{attribute}") if is_builtin else attribute.replace("_", " ")


def format_rate_name(rate: RateName, dataset: DatasetSummary) -> str:
    """Return the title of `rate`, for a heading or a chart."""
    return format_message(f"terms.rate.{rate}.name", badge_scope=get_badge_scope(dataset))


def format_rate_action(rate: RateName, dataset: DatasetSummary) -> str:
    """Return the verb phrase for a success on `rate`, such as 'were shortlisted'."""
    return format_message(
        f"terms.rate.{rate}.action",
        badge_scope=get_badge_scope(dataset),
        positive=dataset.positive,
        top_badge=dataset.badges[-1],
    )


def get_badge_scope(dataset: DatasetSummary) -> str:
    """With pool 'candidates', badges are known only for the rows that the table holds."""
    if dataset.pool != "candidates":
        return "pool"
    return "shortlist" if dataset.rows <= dataset.jobs * dataset.top_k else "top_rows"


def format_group_name(attribute: str, group: str) -> str:
    """Return a noun phrase for the members of `group`, such as 'Female candidates'."""
    is_adjective = len(group) > 2 and all(word[-1].isalpha() and word != "Other" for word in group.split())
    form = "adjective" if attribute in ("gender", "race", INTERSECTION) and is_adjective else "quoted"
    return format_message(f"terms.group.{form}", attribute=attribute, group=group)


def format_group_label(attribute: str, group: str) -> str:
    """Return a table label for `group`, prefixed with `attribute` where the name alone is ambiguous."""
    if attribute in DEMOGRAPHIC_ATTRIBUTES:
        return group
    return format_message("terms.group.label", attribute=attribute, group=group)


def format_interval(bounds: tuple[float, float]) -> str:
    return format_message("terms.interval", low=bounds[0], high=bounds[1])


def format_date(value: datetime.date | str) -> str:
    date = datetime.date.fromisoformat(str(value))
    return format_message("terms.date", date=date, month=format_message(f"terms.month.{date.month}"))


def format_setting(value: object) -> str:
    """Format a setting's value of any type."""
    if isinstance(value, Mapping):
        entries = "; ".join(f"{key}: {text}" for key, text in flatten_settings(value))
        return entries or format_message("terms.setting.empty")
    return dict(flatten_settings({"": value})).get("", format_message("terms.setting.unset"))


def join_list(items: Sequence[str], conjunction: str | None = None, limit: int | None = None) -> str:
    """`format_list` with the catalog's words."""
    conjunction = conjunction or format_message("terms.list.and")
    return format_list(items, conjunction, limit, format_message("terms.list.more"))


def _handle_missing(format_value: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *args, **kwargs: (
        MISSING_VALUE if value is None else format_value(value, *args, **kwargs)
    )


FILTERS: dict[str, Any] = {
    "attribute_name": format_attribute_name,
    "capitalize_first": capitalize_first,
    "day": _handle_missing(format_date),
    "exact": _handle_missing("{:.15g}".format),
    "interval": _handle_missing(format_interval),
    "join_list": join_list,
    "number": _handle_missing(format_number),
    "p_value": _handle_missing(format_p_value),
    "percent": _handle_missing(format_percent),
    "pluralize": format_count,
    "quoted": "“{}”".format,
    "rate_action": format_rate_action,
    "rate_name": format_rate_name,
    "ratio": _handle_missing(format_ratio),
    "setting": format_setting,
    "spelled_out": lambda number: format_message("terms.spelled_out", number=number),
    "truncate_width": truncate_text,
    "verdict_title": format_verdict_title,
}
GLOBALS: dict[str, Any] = {
    "MIN_GROUP_SIZE": MIN_GROUP_SIZE,
    "group_label": format_group_label,
    "group_name": format_group_name,
    "message": format_message,
}
