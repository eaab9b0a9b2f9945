"""Running one crawl in this process, for the `crawl` command, with the workers' own code."""

import contextlib
import time
from collections.abc import Callable

from django.db.models import Q

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.fetch.fetch_worker import run_turn
from jobs.engine.lifecycle import control
from jobs.engine.lifecycle.schedules import keep_time
from jobs.engine.manage import outputs
from jobs.engine.run.advance import advance, take_census
from jobs.models import Crawl, Job, Output
from jobs.models.audit import AuditPhase
from jobs.models.output import BUILT_IN, Trouble
from jobs.policy.common.job_states import Event, JobState, NotNow
from jobs.store import db_clock, deliveries, frontier

_IDLE_SECONDS = 0.05
_STRETCH_SECONDS = 0.5
_TEND_SECONDS = 0.5
# An output that only says it is busy counts as down after seven tries, or about half a minute.
_IS_DOWN = Q(retry_at__isnull=False) & (~Q(trouble=Trouble.BUSY) | Q(failures__gte=7))


def run_crawl(crawl: Crawl, go_on: Callable[[], bool], dispatch: Dispatch) -> Crawl:
    """Works until the crawl ends or is paused. If `go_on` returns False, it pauses the crawl.

    Workers may serve the job meanwhile. Returns the crawl as it then stands or, if an edit replaced
    it, its successor.
    """
    job, tended_at = Job.objects.filter(pk=crawl.job_id), time.monotonic()

    def deliver_some(with_built_in: bool) -> bool:
        """Delivers for a moment. The built-in search is optional, as it uses this process's CPU."""
        dispatch.take_on(Q(jobs=crawl.job_id) & (Q() if with_built_in else ~Q(kind=BUILT_IN)))
        deadline = time.monotonic() + _STRETCH_SECONDS
        while (has_moved := dispatch.step(0)) and time.monotonic() < deadline:
            pass
        return has_moved

    def go_on_fetching() -> bool:
        nonlocal tended_at
        take_census(crawl.job_id, db_clock.now())
        if time.monotonic() - tended_at > _TEND_SECONDS:
            control.attend(crawl.job_id, db_clock.now())
            keep_time(db_clock.now(), crawl.job_id)
            # A continuous crawl never stops fetching, so it must advance meanwhile.
            if crawl.is_continuous:
                advance(crawl.job_id, _STRETCH_SECONDS)
            deliver_some(with_built_in=crawl.is_continuous)
            tended_at = time.monotonic()
        return go_on()

    outputs.try_now(Output.objects.filter(jobs=crawl.job_id), db_clock.now())
    while go_on():
        control.attend(crawl.job_id, db_clock.now())
        keep_time(db_clock.now(), crawl.job_id)
        busy = advance(crawl.job_id, _STRETCH_SECONDS)
        state, crawl = job.values_list("state", flat=True).first(), _as_it_stands(crawl)
        if crawl.ending or state in (None, JobState.PAUSED, JobState.DELETING):
            return crawl
        if not (busy or run_turn(crawl.job_id, go_on_fetching) or deliver_some(True)):
            time.sleep(_seconds_to_rest(crawl, state))
    with contextlib.suppress(NotNow, Job.DoesNotExist):
        control.send(crawl.job_id, Event.PAUSE, db_clock.now(), _as_it_stands(crawl).pk)
    return _as_it_stands(crawl)


def _as_it_stands(crawl: Crawl) -> Crawl:
    since = Crawl.objects.filter(job_id=crawl.job_id, pk__gte=crawl.pk)
    return since.exclude(ending=Crawl.Ending.REPLACED).order_by("pk").first() or crawl


def _seconds_to_rest(crawl: Crawl, state: str | None) -> float:
    """How long to sleep when idle. A crawl that may be idle for hours polls less often."""
    if not (crawl.is_continuous or state == JobState.WAITING):
        return _IDLE_SECONDS
    now = db_clock.now()
    due = frontier.next_queue_due(crawl.job_id, now)
    return min((due - now).total_seconds(), _TEND_SECONDS) if due else _TEND_SECONDS


def catch_up(job_id: int, go_on: Callable[[], bool], dispatch: Dispatch) -> None:
    """Delivers this job's backlog, until each output has received it or is known to be down."""
    may_be_back = outputs.living().filter(jobs=job_id, trouble=Trouble.DOWN)
    outputs.try_now(may_be_back, db_clock.now())
    while go_on():
        up = list(outputs.living().exclude(_IS_DOWN))
        waited_for = [output.pk for output in up if _has_work_for(job_id, output)]
        if not (waited_for or dispatch.serves([output.pk for output in up])):
            return
        dispatch.take_on(Q(pk__in=waited_for))
        if not (dispatch.step(_IDLE_SECONDS) or dispatch.is_at_work):
            time.sleep(_IDLE_SECONDS)


def _has_work_for(job_id: int, output: Output) -> bool:
    if deliveries.is_behind(job_id, [output]):
        return True
    is_checked = output.spot_check_at is not None and output.spot_check_at <= db_clock.now()
    is_busy = is_checked or output.audits.exclude(phase=AuditPhase.ENDED).exists()
    return is_busy and output.jobs.filter(pk=job_id).exists()
