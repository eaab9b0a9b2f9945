"""Celery's tasks. A message is only a wake-up: losing or repeating one changes no result."""

import logging

from celery.worker import state
from django.utils import timezone

from crawladmin.celery import app
from jobs.engine import quotas
from jobs.engine.advance import advance as advance_job
from jobs.engine.deliver import deliver as deliver_backlog
from jobs.engine.schedules import keep_time
from jobs.engine.tick import wake_ups

logger = logging.getLogger(__name__)

STRETCH_SECONDS = 2.0
# The next tick sends another, so an old one is only in the way.
EXPIRES_SECONDS = 3


@app.task
def tick() -> None:
    keep_time(timezone.now())
    wake()


@app.task(expires=EXPIRES_SECONDS)
def turn() -> None:
    from jobs.engine.turn import run_turn  # only processes that fetch need the HTTP client

    if run_turn(go_on=lambda: state.should_stop is None):
        wake()


@app.task(expires=EXPIRES_SECONDS)
def advance(job_id: int) -> None:
    if advance_job(job_id, STRETCH_SECONDS):
        advance.delay(job_id)


@app.task(expires=EXPIRES_SECONDS)
def deliver() -> None:
    if deliver_backlog(STRETCH_SECONDS, go_on=lambda: state.should_stop is None):
        deliver.delay()


@app.task(expires=EXPIRES_SECONDS)
def count_matches() -> None:
    quotas.count_matches(STRETCH_SECONDS / 2)


def wake() -> None:
    """Wakes whoever has work now, without waiting for the next tick."""
    due = wake_ups(timezone.now())
    try:
        for job_id in due.jobs:
            advance.delay(job_id)
        if due.turn:
            turn.delay()
        if due.deliver:
            deliver.delay()
        if due.count_matches:
            count_matches.delay()
    except Exception as error:
        logger.warning("The broker took no message, so work waits for a later tick: %r", error)
