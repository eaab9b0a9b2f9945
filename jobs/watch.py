"""Threads beside a process's own work: a worker's reports, OCR, alerts, and company accounts.

The web server and the tick's worker both keep watch, so that either can tell of the other's end.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import connection
from django.urls import set_script_prefix

from crawladmin import memory, preflight
from jobs.browser import program
from jobs.engine.core import workers
from jobs.engine.lifecycle import clock_steps
from jobs.engine.manage import overlaps
from jobs.engine.ocr import availability
from jobs.engine.ocr.recogniser import Recogniser
from jobs.engine.people import company_refresh
from jobs.engine.search import query_log
from jobs.engine.system import alerts, retention
from jobs.policy.scheduling.calendar import DAY
from jobs.store import db_clock, scans
from jobs.store.search import vocabulary

logger = logging.getLogger(__name__)

WATCH_SECONDS = 15
# After a start, or after the machine has slept, workers need a while to show themselves.
_SETTLING_SECONDS = 90
_WORDS_SECONDS = 0.2
_PRUNE_EVERY_SECONDS = 600
_OCR_REST_SECONDS = 60


def in_background(keeps_watch: bool, reporter: "Reporter | None" = None) -> None:
    ocr = OcrThread() if reporter and "fetch" in reporter.state.get("queues", ()) else None

    def look_around() -> None:
        preflight.look_again()
        if reporter and not preflight.obstacle():
            clock_steps.correct_stored_times()
            if ocr:
                reporter.state["ocr_problem"] = ocr.problem or availability.problem_here()
                reporter.state["browser_problem"] = program.problem(settings.BROWSER)
            reporter.report()
            if ocr:
                ocr.start_if_needed()

    _repeat(look_around, workers.REPORT_SECONDS)
    if keeps_watch:  # in a thread of its own, since a channel may be slow
        _repeat(Watch().look, WATCH_SECONDS)
        _repeat(_refresh_company_accounts, WATCH_SECONDS)


def save_query_counts_in_background() -> None:
    """For the web server, whose searches only count in memory."""
    _repeat(query_log.save_counts, query_log.SAVE_SECONDS)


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
        self._words_at, self._last_word = self._prune_at, ""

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
        overlaps.keep_ready(db_clock.now())
        if time.monotonic() > self._words_at:
            self._prune_words()
        memory.give_back()
        self._looked_at = time.time()

    def _prune_words(self) -> None:
        """Goes through the search's vocabulary once a day, a little at each look."""
        deadline = time.monotonic() + _WORDS_SECONDS
        while time.monotonic() < deadline:
            self._last_word = vocabulary.prune(self._last_word)
            if not self._last_word:
                self._words_at = time.monotonic() + DAY.total_seconds()
                return


class OcrThread:
    """Works through the OCR queue beside a worker that fetches. An empty queue costs no thread."""

    def __init__(self) -> None:
        self.problem = ""
        self._thread: threading.Thread | None = None

    def start_if_needed(self) -> None:
        is_idle = not (self._thread and self._thread.is_alive())
        if is_idle and not availability.problem_here() and scans.are_unfinished():
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()

    def _work(self) -> None:
        try:
            with contextlib.closing(Recogniser()) as recogniser:
                while not preflight.obstacle() and recogniser.step(1):
                    self.problem = "" if recogniser.has_finished_one else self.problem
            problem = recogniser.problem
        except Exception as error:
            logger.warning("OCR failed, and will be tried again: %s", " ".join(repr(error).split()))
            problem = "A worker met an error; see its log."
        finally:
            connection.close()
        self.problem = problem
        time.sleep(_OCR_REST_SECONDS if problem else 0)


class Reporter:
    """Tasks only note what they do in `state`, which costs them no write."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {"task": "", "task_since": None, "ticked_at": None}

    def report(self) -> None:
        workers.report(db_clock.now(), clock_offset=db_clock.offset(), **self.state)
