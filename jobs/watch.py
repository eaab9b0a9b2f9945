"""Threads beside a process's own work: a worker's reports, and the watch for alerts.

The web server and the tick's worker both keep watch, so that either can tell of the other's end.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.db import connection
from django.utils import timezone

from jobs.engine import alerts, retention, workers

logger = logging.getLogger(__name__)

WATCH_SECONDS = 15
# After a start, or after the machine has slept, workers need a while to show themselves.
_SETTLING_SECONDS = 90
_PRUNE_EVERY_SECONDS = 600


def _repeat(step: Callable[[], None], seconds: float) -> None:
    def run() -> None:
        while True:
            try:
                step()
            except Exception as error:
                logger.warning("%s failed, and will be tried again: %r", step.__qualname__, error)
                connection.close()
            time.sleep(seconds)

    threading.Thread(target=run, daemon=True).start()


class Watch:
    def __init__(self) -> None:
        self._awake_since = self._looked_at = time.time()
        self._prune_at = self._awake_since + _SETTLING_SECONDS

    def look(self) -> None:
        if time.time() - self._looked_at > workers.SILENT_AFTER.total_seconds():
            self._awake_since = time.time()
        alerts.review(
            timezone.now(), has_server=time.time() - self._awake_since > _SETTLING_SECONDS
        )
        alerts.send_notices()
        if time.time() > self._prune_at and not retention.prune(2, timezone.now()):
            self._prune_at = time.time() + _PRUNE_EVERY_SECONDS
        self._looked_at = time.time()


def watch_in_background() -> None:
    _repeat(Watch().look, WATCH_SECONDS)


class Reporter:
    """Tasks only note what they do in `state`, which costs them no write."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {"task": "", "task_since": None, "ticked_at": None}

    def start(self, name: str, queues: list[str]) -> None:
        self.state |= {"name": name, "queues": queues, "started_at": timezone.now()}
        _repeat(self.report, workers.REPORT_SECONDS)

    def report(self) -> None:
        workers.report(timezone.now(), **self.state)
