"""A snapshot of the user's branding files, so that a cache key and its report use the same content."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from audit.config.report import ReportSettings

_snapshot: ContextVar[dict[object, Any]] = ContextVar("snapshot")


@contextmanager
def capture_branding() -> Iterator[None]:
    """Read the overrides and the logo at most once in this context. It is also a function decorator."""
    with _snapshot.set({}):
        yield


def cache_in_snapshot[T](load: Callable[[ReportSettings], T]) -> Callable[[ReportSettings], T]:
    """Cache the result of `load` until the enclosing `capture_branding` exits, if there is one."""

    @wraps(load)
    def load_once(branding: ReportSettings) -> T:
        values: dict[object, T] = _snapshot.get({})
        if (load, branding) not in values:
            values[load, branding] = load(branding)
        return values[load, branding]

    return load_once
