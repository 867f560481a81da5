"""Checks a result's recorded settings against the config, and restores them for the recomputation."""

import datetime
import json
from typing import Any

from audit.batch.verification.context import Verification
from audit.batch.verification.differences import iter_differing_paths
from audit.config.base import parse_settings
from audit.config.periods import MONTHS_IN, get_previous_period
from audit.config.settings import Settings
from audit.config.window import Window

# Their recorded values omit the path or query.
SOURCE_KEYS = ("scores", "candidates")


def restore_settings(
    verification: Verification, configured: Settings, recorded: dict[str, Any], is_top_k_assumed: bool
) -> Settings:
    """Return `configured` with the `recorded` value of each key that differs, and record each difference."""
    expected = configured.dump_redacted()
    differing_keys = dict.fromkeys(str(path[0]) for path in iter_differing_paths(expected, recorded))
    # Keys that the config omits stay unset, because a result can record that a default was assumed.
    values = {key: getattr(configured, key) for key in configured.model_fields_set}
    values |= {key: recorded.get(key) for key in differing_keys if key not in SOURCE_KEYS}
    if is_top_k_assumed and "top_k" in values:
        del values["top_k"]
        recorded, differing_keys["top_k"] = recorded | {"top_k": None}, None
    settings = parse_settings(Settings, values, "provenance.settings")

    window = settings.window
    if "window" in differing_keys and window and window.last:
        next_day = window.last + datetime.timedelta(days=1)
        if window == shift_rolling_window(configured.window, next_day):
            del differing_keys["window"]
            verification.notes.append(
                f"The config's window is relative to today, so the recorded one was used: {settings.period}."
            )
    for key in differing_keys:
        verification.errors.append(
            f"The setting '{key}' is {_format_value(recorded.get(key))} in provenance.settings, and "
            f"{_format_value(expected.get(key))} in the config."
        )
    if differing_keys:
        verification.errors.append(
            "If the config has changed since the run, verify with the config of that time. "
            "The other checks used the recorded settings."
        )
    return settings


def shift_rolling_window(window: Window | None, day: datetime.date) -> Window | None:
    """If `window` is a named window's value today, return its value as of `day`. Otherwise return it."""
    for month_count in MONTHS_IN.values():
        if window and (window.first, window.last) == get_previous_period(month_count, datetime.date.today()):
            first, last = get_previous_period(month_count, day)
            return window.model_copy(update={"first": first, "last": last})
    return window


def _format_value(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
