"""Celery's tasks. A message is only a wake-up: losing or repeating one changes no result."""

import logging

from celery import Task, signals
from celery.worker import state
from django.utils import timezone

from crawladmin.celery import app
from jobs.engine import forecasts, quotas
from jobs.engine.advance import advance as advance_job
from jobs.engine.deliver import deliver as deliver_backlog
from jobs.engine.schedules import keep_time
from jobs.engine.tick import wake_ups
from jobs.watch import Reporter, watch_in_background

logger = logging.getLogger(__name__)

STRETCH_SECONDS = 2.0
# The next tick sends another, so an old one is only in the way.
EXPIRES_SECONDS = 3


_reporter = Reporter()


@signals.worker_process_init.connect
def _start_reporting(sender: object, **_: object) -> None:
    queues = sorted(app.amqp.queues.consume_from)
    _reporter.start(str(sender), queues)
    if "tick" in queues:
        watch_in_background()


@signals.task_prerun.connect
def _note_start(task: Task, **_: object) -> None:
    _reporter.state |= {"task": task.name.rpartition(".")[2], "task_since": timezone.now()}


@signals.task_postrun.connect
def _note_end(**_: object) -> None:
    _reporter.state |= {"task": "", "task_since": None}


@app.task
def tick() -> None:
    _reporter.state["ticked_at"] = timezone.now()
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


@app.task(expires=EXPIRES_SECONDS)
def forecast() -> None:
    forecasts.work_out_next(go_on=lambda: state.should_stop is None)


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
        if due.forecast:
            forecast.delay()
    except Exception as error:
        logger.warning("The broker took no message, so work waits for a later tick: %r", error)
