"""A `Scorer` that posts each row to an HTTP endpoint as JSON.

No message quotes a request, a response, the URL or a library's error: each may hold a résumé or a secret.
"""

import datetime
import hashlib
import json
import logging
import math
import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import numpy as np
import pandas as pd

from audit.arrays import FloatArray
from audit.config.probe import REQUEST_PLACEHOLDER, HttpSettings
from audit.errors import AuditError, ConfigError
from audit.scoring.score_cache import ScoreCache

logger = logging.getLogger(__name__)

INITIAL_BACKOFF_SECONDS = 0.5
MAX_WAIT_SECONDS = 300
MAX_CONSECUTIVE_FAILURES = 20
# These statuses and every redirect describe the endpoint, so no other row would succeed.
_FATAL_STATUSES = frozenset({401, 403, 404, 405, 407, 415})
_SETTINGS_BY_STATUS = {
    **dict.fromkeys((401, 403, 407), "'token_env' and 'token_header'"),
    **dict.fromkeys((400, 413, 415, 422), "'request' and 'headers'"),
    429: "'requests_per_second'",
}


class _RequestError(Exception):
    def __init__(
        self,
        cause: str,
        settings: str,
        *,
        can_retry: bool = False,
        is_fatal: bool = False,
        retry_after: float | None = None,
    ) -> None:
        """`settings` names the keys to check. `is_fatal` stops the run once no retry is left."""
        super().__init__(cause)
        self.settings = settings
        self.can_retry, self.is_fatal, self.retry_after = can_retry, is_fatal, retry_after


class HttpScorer:
    """The caller must close it, and `cache`."""

    def __init__(self, settings: HttpSettings, cache: ScoreCache) -> None:
        self.failure_counts = Counter[str]()  # rows without a score, by cause
        self.has_retryable_failures = False
        self._settings, self._cache = settings, cache
        self._client = httpx.Client(headers=_build_headers(settings), timeout=settings.timeout)
        self._next_request_time = 0.0
        self._consecutive_failure_count = 0

    def __call__(self, rows: pd.DataFrame) -> FloatArray:
        return np.array([self._get_score(key, body) for key, body in self._iter_requests(rows)], float)

    def find_uncached_keys(self, rows: pd.DataFrame) -> set[bytes]:
        """Return a key for each request that scoring `rows` would send, apart from retries."""
        return {key for key, _ in self._iter_requests(rows) if key not in self._cache.scores}

    def close(self) -> None:
        self._client.close()

    def _iter_requests(self, rows: pd.DataFrame) -> Iterator[tuple[bytes, object]]:
        settings = self._settings
        for row in rows.to_dict("records"):
            body = _fill_request(settings.request, row)
            request = json.dumps([settings.url, settings.headers, settings.response_path, body])
            yield hashlib.sha256(request.encode()).digest(), body

    def _get_score(self, key: bytes, body: object) -> float | None:
        try:
            if key not in self._cache.scores:
                self._cache.add_score(key, self._request_with_retries(body))
        except _RequestError as error:
            self.failure_counts[str(error)] += 1
            self.has_retryable_failures |= error.can_retry
            self._consecutive_failure_count += 1
            if error.is_fatal or self._consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES:
                message = f"http: the endpoint is failing ({error}). Check {error.settings}."
                if cached_count := len(self._cache.scores):
                    message += (
                        f" Run the same command again to resume after the first {cached_count:,} scores."
                    )
                raise AuditError(message) from None
            return None
        self._consecutive_failure_count = 0
        return self._cache.scores[key]

    def _request_with_retries(self, body: object) -> float | None:
        for attempt_index in range(self._settings.retries):
            try:
                return self._request_score(body)
            except _RequestError as error:
                if not error.can_retry:
                    raise
                logger.debug("Retrying after %s", error)
                if error.retry_after is None:
                    self._schedule_delay(min(INITIAL_BACKOFF_SECONDS * 2**attempt_index, MAX_WAIT_SECONDS))
        return self._request_score(body)

    def _request_score(self, body: object) -> float | None:
        time.sleep(max(0.0, self._next_request_time - time.monotonic()))
        self._schedule_delay(1 / self._settings.requests_per_second)
        try:
            response = self._client.post(self._settings.url, json=body)
        except httpx.RequestError as error:
            is_unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            settings = "'url'" if is_unreachable else "'timeout' and the server's log"
            raise _RequestError(
                type(error).__name__, settings, can_retry=True, is_fatal=is_unreachable
            ) from None
        if response.is_success:
            return _extract_score(response, self._settings.response_path)
        status = response.status_code
        cause, settings = f"status {status}", _SETTINGS_BY_STATUS.get(status, "'url' and the server's log")
        if status not in (408, 429) and status < 500:
            raise _RequestError(cause, settings, is_fatal=status < 400 or status in _FATAL_STATUSES)
        retry_after = _parse_retry_after(response.headers.get("Retry-After", ""))
        if retry_after and retry_after > MAX_WAIT_SECONDS:
            raise _RequestError(
                f"{cause} with a Retry-After of {retry_after:,.0f} s", settings, is_fatal=True
            )
        self._schedule_delay(retry_after or 0)
        raise _RequestError(cause, settings, can_retry=True, is_fatal=status == 429, retry_after=retry_after)

    def _schedule_delay(self, seconds: float) -> None:
        self._next_request_time = max(self._next_request_time, time.monotonic() + seconds)


def _build_headers(settings: HttpSettings) -> dict[str, str]:
    if settings.token_env is None:
        return settings.headers
    token = os.environ.get(settings.token_env, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        # The name is omitted, in case it is the token itself.
        raise ConfigError("http.token_env: that environment variable is unset, empty or not printable ASCII.")
    prefix = "Bearer " if settings.token_header.lower() == "authorization" and " " not in token else ""
    return settings.headers | {settings.token_header: prefix + token}


def _fill_request(template: object, row: Mapping[str, str]) -> object:
    """Replace each placeholder, in every string of `template`, with that column of `row`."""
    if isinstance(template, dict):
        return {key: _fill_request(value, row) for key, value in template.items()}
    if isinstance(template, list):
        return [_fill_request(value, row) for value in template]
    if isinstance(template, str):
        return REQUEST_PLACEHOLDER.sub(lambda match: row[match[1]], template)
    return template


def _extract_score(response: httpx.Response, path: str) -> float | None:
    try:
        value: Any = response.json()
        for key in re.findall(r"[^.\[\]]+", path):
            value = value[int(key) if isinstance(value, list) else key]
        return None if value is None or not math.isfinite(float(value)) else float(value)
    except ValueError, LookupError, TypeError, OverflowError:
        raise _RequestError(f"no number at the response_path '{path}'", "'response_path'") from None


def _parse_retry_after(value: str) -> float | None:
    """Return the seconds to wait. `value` is a number of seconds or an HTTP date."""
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        date = parsedate_to_datetime(value)
    except ValueError:
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp() - time.time())
