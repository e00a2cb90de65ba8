"""Decides whether a request that failed for a passing reason is sent again, and when."""

import random

from hookline.core.events import Retrying
from hookline.kiro.settings.files import Settings
from hookline.models.failures import ModelError

_FIRST_DELAY_SECONDS = 1.0
_MAX_DELAY_SECONDS = 60.0
_RATE_LIMIT_SECONDS = 60.0


class RetrySchedule:
    """Counts the retries of one request, and the time spent waiting for them."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_retries
        self._waits_out_rate_limits = self._limit >= Settings().max_retries
        self._retries = 0
        self._waited = 0.0

    def after(self, error: ModelError) -> Retrying | None:
        """Return the retry that follows `error`, or None if the request has failed for good."""
        is_extra = self._retries >= self._limit
        if not error.transient or (is_extra and not self._may_outlast(error)):
            return None
        backoff = _FIRST_DELAY_SECONDS * 2.0**self._retries * random.uniform(0.5, 1.0)
        if is_extra:
            # The earlier waits have proved too short, but only the server can ask for one that
            # goes beyond the end of the minute.
            rest_of_minute = _RATE_LIMIT_SECONDS + 1 - self._waited
            delay = max(error.retry_after or 0.0, min(backoff, rest_of_minute))
        else:
            delay = backoff if error.retry_after is None else error.retry_after
        delay = min(delay, _MAX_DELAY_SECONDS)
        self._retries += 1
        self._waited += delay
        return Retrying(error.cause, self._retries, self._limit, delay)

    def _may_outlast(self, error: ModelError) -> bool:
        """Tell whether `error` may be a limit per minute, and that minute has not yet passed."""
        needs_time = error.is_rate_limit and error.retry_after != 0
        return self._waits_out_rate_limits and needs_time and self._waited < _RATE_LIMIT_SECONDS
