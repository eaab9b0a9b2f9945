"""Measuring response times on an event loop that stops whenever the turn uses the database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_CATCHING_UP_SECONDS = 0.02
_TOLERANCE = 0.1


class ResponseTimer:
    def __init__(self) -> None:
        self._stopped_at = self._resumed_at = 0.0

    @contextmanager
    def loop_running(self) -> Iterator[None]:
        self._resumed_at = time.monotonic()
        yield
        self._stopped_at = time.monotonic()

    def milliseconds_since(self, start: float) -> int | None:
        """The response time, or None if a stop of the loop may have added over a tenth to it."""
        now = time.monotonic()
        was_waiting = start < self._resumed_at and now - self._resumed_at < _CATCHING_UP_SECONDS
        if was_waiting and self._resumed_at - self._stopped_at > _TOLERANCE * (now - start):
            return None
        return round(1000 * (now - start))
