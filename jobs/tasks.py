"""Celery's tasks. A message is only a wake-up: losing or repeating one changes no result."""

import logging
import socket

from celery import Task, signals
from celery.worker import state
from django.db import (
    InterfaceError,
    InternalError,
    OperationalError,
    close_old_connections,
    connection,
)

from crawladmin import memory, preflight, wake_ups
from crawladmin.celery import app
from jobs.engine.delivery.dispatcher import deliver as deliver_backlog
from jobs.engine.lifecycle.schedules import keep_time
from jobs.engine.manage import quotas, scope_preview
from jobs.engine.run import tick as due
from jobs.engine.run.advance import advance_all
from jobs.store import db_clock
from jobs.watch import Reporter, in_background

logger = logging.getLogger(__name__)

STRETCH_SECONDS = 2.0


_reporter = Reporter()


class WakeUp(Task):
    """While the database is away or full, it ends with one line in the log, and not one each."""

    _last_error = ""

    def __call__(self, *args: object) -> None:
        try:
            if not preflight.obstacle():
                self.run()
            self._last_error = ""
        except (OperationalError, InterfaceError, InternalError) as error:
            connection.close()
            if (told := preflight.unreachable(error)) != self._last_error:
                logger.warning("%s waits. %s", self.name, told)
            self._last_error = told


@signals.worker_init.connect
def _check_the_database(**_: object) -> None:
    preflight.start_or_exit()


@signals.worker_init.connect
def _discard_old_wake_ups(**_: object) -> None:
    wake_ups.discard(app.amqp.queues.consume_from)


@signals.worker_process_init.connect
def _start_reporting(sender: object, **_: object) -> None:
    queues = sorted(app.amqp.queues.consume_from)
    name = str(sender or f"prefork@{socket.gethostname()}")
    _reporter.state |= {"name": name, "queues": queues, "started_at": db_clock.now()}
    in_background("tick" in queues, _reporter)


@signals.task_prerun.connect
def _note_start(task: Task, **_: object) -> None:
    close_old_connections()
    _reporter.state |= {"task": task.name.rpartition(".")[2], "task_since": db_clock.now()}


@signals.task_postrun.connect
def _note_end(task: Task, **_: object) -> None:
    _reporter.state |= {"task": "", "task_since": None}
    if task.name != tick.name:
        memory.give_back()


@app.task(base=WakeUp)
def tick() -> None:
    _reporter.state["ticked_at"] = db_clock.now()
    keep_time(db_clock.now())
    wake()


@app.task(base=WakeUp)
def turn() -> None:
    # Imported here, since only the processes that fetch need the HTTP client.
    from jobs.engine.fetch.fetch_worker import open_turn

    scope_preview.work_out_next(_go_on)
    with open_turn(has_peers=True) as this_turn:
        while _go_on() and this_turn.plan():
            if this_turn.allocator.take_need_for_peer():
                wake_ups.send("turn")
            this_turn.fetch()
    if this_turn.has_leased:
        wake()


@app.task(base=WakeUp)
def advance() -> None:
    has_more = quotas.count_matches(STRETCH_SECONDS / 2)
    has_more |= advance_all(STRETCH_SECONDS, _go_on)
    # Not by `wake`: for a job that waits for a turn to end, it would be woken without rest.
    if has_more:
        wake_ups.send("advance")
    wake(but="advance")


@app.task(base=WakeUp)
def deliver() -> None:
    if deliver_backlog(STRETCH_SECONDS, _go_on):
        wake_ups.send("deliver")


def wake(but: str = "") -> None:
    """Wakes whoever has work now, without waiting for the next tick."""
    found = due.wake_ups(db_clock.now())
    wanted = {
        "advance": found.advance or found.count_matches,
        "turn": found.turn or found.forecast,
        "deliver": found.deliver,
    }
    for task, has_work in wanted.items():
        if has_work and task != but and not wake_ups.send(task):
            return


def _go_on() -> bool:
    return state.should_stop is None and not preflight.obstacle()
