"""Celery's tasks. A message is only a wake-up: losing or repeating one changes no result."""

import logging
import socket
from functools import partial

from celery import Task, signals
from celery.worker import state
from django.db import (
    InterfaceError,
    InternalError,
    OperationalError,
    close_old_connections,
    connection,
)

from crawladmin import preflight
from crawladmin.celery import app
from jobs.engine import forecasts, quotas
from jobs.engine.advance import advance as advance_job
from jobs.engine.deliver import deliver as deliver_backlog
from jobs.engine.schedules import keep_time
from jobs.engine.tick import wake_ups
from jobs.store import shared_time
from jobs.watch import Reporter, in_background

logger = logging.getLogger(__name__)

STRETCH_SECONDS = 2.0


_reporter = Reporter()


class WakeUp(Task):
    """While the database is away or full, it ends with one line in the log, and not one each."""

    # The next tick sends another, so an old one is only in the way.
    expires = 3
    _last_error = ""

    def __call__(self, *args: object) -> None:
        try:
            if not preflight.obstacle():
                self.run(*args)
            self._last_error = ""
        except (OperationalError, InterfaceError, InternalError) as error:
            connection.close()
            if (told := preflight.unreachable(error)) != self._last_error:
                logger.warning("%s waits. %s", self.name, told)
            self._last_error = told


@signals.worker_init.connect
def _check_the_database(**_: object) -> None:
    preflight.start_or_exit()


@signals.worker_process_init.connect
def _start_reporting(sender: object, **_: object) -> None:
    queues = sorted(app.amqp.queues.consume_from)
    name = str(sender or f"prefork@{socket.gethostname()}")
    _reporter.state |= {"name": name, "queues": queues, "started_at": shared_time.now()}
    in_background("tick" in queues, _reporter)


@signals.task_prerun.connect
def _note_start(task: Task, **_: object) -> None:
    close_old_connections()
    _reporter.state |= {"task": task.name.rpartition(".")[2], "task_since": shared_time.now()}


@signals.task_postrun.connect
def _note_end(**_: object) -> None:
    _reporter.state |= {"task": "", "task_since": None}


@app.task(base=WakeUp)
def tick() -> None:
    _reporter.state["ticked_at"] = shared_time.now()
    keep_time(shared_time.now())
    wake()


@app.task(base=WakeUp)
def turn() -> None:
    from jobs.engine.turn import run_turn  # only processes that fetch need the HTTP client

    if run_turn(go_on=_go_on, call_another=partial(_send, turn)):
        wake()


@app.task(base=WakeUp)
def advance(job_id: int) -> None:
    if advance_job(job_id, STRETCH_SECONDS):
        _send(advance, job_id)
    else:
        wake(with_jobs=False)  # one that waits for a turn to end would be woken without rest


@app.task(base=WakeUp)
def deliver() -> None:
    if deliver_backlog(STRETCH_SECONDS, _go_on):
        _send(deliver)


@app.task(base=WakeUp)
def count_matches() -> None:
    quotas.count_matches(STRETCH_SECONDS / 2)


@app.task(base=WakeUp)
def forecast() -> None:
    forecasts.work_out_next(_go_on)


def wake(with_jobs: bool = True) -> None:
    """Wakes whoever has work now, without waiting for the next tick."""
    due = wake_ups(shared_time.now())
    wanted = {turn: due.turn, deliver: due.deliver, count_matches: due.count_matches}
    messages = [(advance, job_id) for job_id in due.jobs if with_jobs]
    others = [(task,) for task, is_due in (wanted | {forecast: due.forecast}).items() if is_due]
    for message in (*messages, *others):
        if not _send(*message):
            return


def _send(task: Task, *args: object) -> bool:
    try:
        task.delay(*args)
    except Exception as error:
        logger.warning("The broker took no message, so work waits for a later tick: %r", error)
        return False
    return True


def _go_on() -> bool:
    return state.should_stop is None and not preflight.obstacle()
