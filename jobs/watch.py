"""Threads beside a process's own work: a worker's reports, alerts, and company accounts.

The web server and the tick's worker both keep watch, so that either can tell of the other's end.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import connection
from django.urls import set_script_prefix

from crawladmin import preflight
from jobs.engine.core import workers
from jobs.engine.lifecycle import clock_steps
from jobs.engine.people import company_refresh
from jobs.engine.system import alerts, retention
from jobs.store import db_clock

logger = logging.getLogger(__name__)

WATCH_SECONDS = 15
# After a start, or after the machine has slept, workers need a while to show themselves.
_SETTLING_SECONDS = 90
_PRUNE_EVERY_SECONDS = 600


def in_background(keeps_watch: bool, reporter: "Reporter | None" = None) -> None:
    def look_around() -> None:
        preflight.look_again()
        if reporter and not preflight.obstacle():
            clock_steps.correct_stored_times()
            reporter.report()

    _repeat(look_around, workers.REPORT_SECONDS)
    if keeps_watch:  # in a thread of its own, since a channel may be slow
        _repeat(Watch().look, WATCH_SECONDS)
        _repeat(_refresh_company_accounts, WATCH_SECONDS)


def _refresh_company_accounts() -> None:
    if not preflight.obstacle():
        company_refresh.refresh_ahead(db_clock.now())


def _repeat(step: Callable[[], None], seconds: float) -> None:
    def run() -> None:
        set_script_prefix(settings.PATH_PREFIX)  # each thread has its own
        last_error = ""
        while True:
            try:
                step()
                last_error = ""
            except Exception as error:
                if (told := " ".join(repr(error).split())) != last_error:
                    logger.warning("%s failed, and will be tried again: %s", step.__name__, told)
                last_error = told
                connection.close()
            time.sleep(seconds)

    threading.Thread(target=run, daemon=True).start()


class Watch:
    def __init__(self) -> None:
        self._looked_at, self._awake_since = time.time(), time.monotonic()
        self._prune_at = self._awake_since + _SETTLING_SECONDS

    def look(self) -> None:
        if preflight.obstacle():
            return
        # The machine has slept, or its clock was set.
        if abs(time.time() - self._looked_at) > workers.SILENT_AFTER.total_seconds():
            self._awake_since = time.monotonic()
        has_settled = time.monotonic() - self._awake_since > _SETTLING_SECONDS
        alerts.review(db_clock.now(), has_server=has_settled)
        alerts.send_notices()
        if time.monotonic() > self._prune_at and not retention.prune(2, db_clock.now()):
            self._prune_at = time.monotonic() + _PRUNE_EVERY_SECONDS
        self._looked_at = time.time()


class Reporter:
    """Tasks only note what they do in `state`, which costs them no write."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {"task": "", "task_since": None, "ticked_at": None}

    def report(self) -> None:
        workers.report(db_clock.now(), clock_offset=db_clock.offset(), **self.state)
