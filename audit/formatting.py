"""Number and list formatting. Wording that appears in a report is in `audit.rendering.messages`."""

import json
from collections.abc import Iterator, Mapping, Sequence

from audit.constants import FOUR_FIFTHS


def format_ratio(value: float, precision: int = 2, *, is_upper_bound: bool = False) -> str:
    """Format to `precision` decimals. A value below 0.8 is never rounded up to 0.8."""
    if value < FOUR_FIFTHS:
        value = min(value, FOUR_FIFTHS - 10**-precision)
    return f"{'<' if is_upper_bound else ''}{value:.{precision}f}"


def format_percent(value: float) -> str:
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def format_number(value: float, precision: int = 0) -> str:
    """Format with thousands separators and a typographic minus sign."""
    return f"{value:z,.{precision}f}".replace("-", "−")


def format_p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return '1 row' or '2,000 rows'. `plural` defaults to `singular` + 's'."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_toml(value: str | int | Sequence[str] | Sequence[int] | Mapping[str, str]) -> str:
    """Format `value` as TOML, with a mapping as an inline table."""
    if isinstance(value, Mapping):
        entries = (f"{format_toml_key(key)} = {format_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(entries)} }}"
    # JSON is valid TOML for the other types, except for an unescaped DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def format_toml_key(key: str) -> str:
    return key if key.isascii() and key.replace("-", "_").isidentifier() else format_toml(key)


def format_list(
    items: Sequence[str], conjunction: str = "and", limit: int | None = None, remainder: str = "more"
) -> str:
    """Return 'A, B and C', or 'A, B and 7 more' when there are more than `limit` items."""
    if limit is not None and len(items) > limit:
        items = [*items[:limit], f"{len(items) - limit:,} {remainder}"]
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def capitalize_first(text: str) -> str:
    """Uppercase the first character. Unlike `str.capitalize`, leave the others unchanged."""
    return text[:1].upper() + text[1:]


def flatten_settings(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and the formatted value of each setting that is not None."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten_settings(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield f"{prefix}{key}", ", ".join(map(str, value)) or "none"
        elif value is not None:
            yield f"{prefix}{key}", str(value).lower() if isinstance(value, bool) else str(value)
