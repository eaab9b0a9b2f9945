"""Starting, pausing, resuming and stopping crawls."""

import logging
from datetime import datetime, timedelta

from django.conf import settings

from jobs.engine.core import log_events
from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.lifecycle import run_windows, sweep_timing
from jobs.engine.overview import summaries
from jobs.http.cookies import for_a_full_crawl
from jobs.models import Crawl, Job
from jobs.models.crawl import CrawlKind
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import Event, JobState, NotNow, after, allows
from jobs.store import frontier
from jobs.store.search import entries

STOPPED_FULL_CRAWL = "the last full crawl was stopped"
DROPPED_FULL_START = "a scheduled full crawl was waiting when the job was stopped"
DAMAGED = "the built-in search was found to have lost documents"
ASKED = "it was asked for"
# The `crawl` command's options lapse this long after its last sign of life.
ATTENDANCE = timedelta(minutes=1)


def start(job_id: int, now: datetime, full: bool = False) -> Crawl:
    """Starts a crawl, continuous if the job is, and full if asked for or due. Raises NotNow."""
    with working_on(job_id, now) as work:
        return start_crawl(work, ASKED if full else "")


def start_crawl(work: UnitOfWork, full_because: str, once: bool = False) -> Crawl:
    """Starts a crawl. `full_because` is the reason for a full one, or empty.

    With `once`, the crawl has an end, even if the job is continuous.
    """
    if work.unfinished and work.job.may_start(full=bool(full_because)):
        end_crawl(work, Crawl.Ending.REPLACED)
    else:
        move(work, Event.START)
    return _begin_crawl(work, full_because, once)


def send(job_id: int, event: Event, now: datetime, crawl_id: int | None = None) -> None:
    """Pause, resume or stop. With `crawl_id`, it is meant for that crawl alone. Raises NotNow."""
    with working_on(job_id, now) as work:
        if crawl_id and work.job.crawl_id not in (None, crawl_id):
            raise NotNow("That crawl has ended, and another has begun. It was left running.")
        move(work, event)
        if work.crawl:
            _leave_unattended(work.crawl)
            _go_on(work, work.crawl)
        settle(work)


def pause_because(work: UnitOfWork, reason: str) -> None:
    if allows(work.job.state, Event.PAUSE):
        move(work, Event.PAUSE)
        work.job.paused_because = reason


def ignore_windows(job_id: int, now: datetime) -> None:
    """Lets the crawl run outside its windows: to its end or, if continuous, until one opens."""
    with working_on(job_id, now) as work:
        if (crawl := work.unfinished) is None:
            raise NotNow("No crawl is waiting for a window.")
        crawl.ignores_windows = True
        run_windows.apply(work)


def take_over(job_id: int, now: datetime, full: bool, allow_removals: bool) -> Crawl:
    """For a crawl in the foreground: continues the unfinished crawl, or starts one."""
    with working_on(job_id, now) as work:
        if work.job.state == JobState.STOPPING:
            _come_to_rest(work)
        crawl = work.unfinished
        if not allows(work.job.state, Event.RESTART):
            move(work, Event.RESUME if crawl else Event.START)
        if crawl and (crawl.kind == CrawlKind.PARTIAL or (full and not crawl.is_full)):
            end_crawl(work, Crawl.Ending.REPLACED)
            crawl = None
        crawl = crawl or _begin_crawl(work, ASKED if full else "")
        crawl.patient, crawl.allow_removals = False, allow_removals
        crawl.attended_until = now + ATTENDANCE
        _go_on(work, crawl)
        return crawl


def attend(job_id: int, now: datetime) -> None:
    """Notes that the `crawl` command is still running, so that its options stay in force."""
    lapsing = Crawl.objects.filter(
        pk__in=Job.objects.filter(pk=job_id).values("crawl"),
        attended_until__lt=now + ATTENDANCE / 2,
    )
    if lapsing.exists():
        lapsing.update(attended_until=now + ATTENDANCE)


def _leave_unattended(crawl: Crawl) -> None:
    """Resets the options of the `crawl` command, which hold only while that command runs."""
    crawl.patient, crawl.allow_removals, crawl.attended_until = True, False, None


def _go_on(work: UnitOfWork, crawl: Crawl) -> None:
    crawl.samples = [[work.now.timestamp(), crawl.checked]]
    work.job.queues.exclude(suspended_at=None).update(suspended_at=None)
    sweep_timing.start_over(work)
    run_windows.apply(work)


def move(work: UnitOfWork, event: Event) -> None:
    work.job.state = after(JobState(work.job.state), event).value
    if event != Event.QUIET:
        work.job.paused_because = ""


def settle(work: UnitOfWork) -> bool:
    """Completes a pause or a stop once no turn fetches for the job. True if it did."""
    if (crawl := work.unfinished) and crawl.attended_until and crawl.attended_until < work.now:
        _leave_unattended(crawl)
    waiting = work.job.state in (JobState.PAUSING, JobState.STOPPING)
    if waiting and frontier.is_quiet(work.job.pk, work.now):
        _come_to_rest(work)
        return True
    return False


def _come_to_rest(work: UnitOfWork) -> None:
    if work.job.state == JobState.STOPPING and work.crawl:
        end_crawl(work, Crawl.Ending.STOPPED)
        if work.crawl.is_full:
            make_full_crawl_due(work, STOPPED_FULL_CRAWL)
        elif work.job.full_start_waits:
            make_full_crawl_due(work, DROPPED_FULL_START)
        work.job.full_start_waits = False
    move(work, Event.QUIET)


def make_full_crawl_due(work: UnitOfWork, cause: str, is_switched: bool = False) -> None:
    """Makes the job's next crawl a full one, and replaces a crawl under way with it.

    The old crawl began under other conditions, so its end could not be trusted to decide removals.
    """
    job = work.job
    job.generation += 1
    if not job.full_crawl_cause:
        job.full_crawl_cause = cause
    elif cause not in job.full_crawl_cause and job.last_crawl_id:
        job.full_crawl_cause += f", {cause}"
    replace_crawl(work, is_switched)


def is_replaced_by_edits(state: str, crawl: Crawl | None) -> bool:
    return crawl is not None and crawl.kind != CrawlKind.PARTIAL and state != JobState.STOPPING


def replace_crawl(work: UnitOfWork, is_switched: bool) -> None:
    """Replaces the crawl under way with one that follows the job's present settings.

    `is_switched` means that the job was just made continuous, or no longer continuous. Only then
    can a continuous crawl replace one that has an end.
    """
    if (old := work.unfinished) and is_replaced_by_edits(work.job.state, old):
        end_crawl(work, Crawl.Ending.REPLACED)
        once = not (old.is_continuous or is_switched)
        new = _begin_crawl(work, old.cause if old.is_full else "", once)
        new.patient, new.ignores_windows = old.patient, old.ignores_windows
        new.attended_until = old.attended_until
        run_windows.apply(work)


def start_partial_crawl(work: UnitOfWork, holds_removals: bool = False) -> None:
    move(work, Event.START)
    _begin(work, Crawl(kind=CrawlKind.PARTIAL, holds_removals=holds_removals))


def _begin_crawl(work: UnitOfWork, full_because: str, once: bool = False) -> Crawl:
    job = work.job
    repairs_search = entries.has_lost_some(job)
    cause = job.full_crawl_cause or full_because or (DAMAGED if repairs_search else "")
    if cause:
        job.generation += 1
        job.full_crawl_cause, job.cookies = "", for_a_full_crawl(job.cookies)
    if job.known >= settings.LIMITS.documents:  # to report start addresses that found no room
        work.add_chore(ChoreKind.SEED)
    goes_on = job.continuous and not once
    kind = CrawlKind.CONTINUOUS if goes_on else CrawlKind.FULL if cause else CrawlKind.INCREMENTAL
    work.add_chore(ChoreKind.QUEUE if cause or not goes_on else ChoreKind.RESCHEDULE)
    crawl = Crawl(kind=kind, cause=cause, full_pass=bool(cause), repairs_search=repairs_search)
    return _begin(work, crawl)


def _begin(work: UnitOfWork, crawl: Crawl) -> Crawl:
    crawl.job, crawl.started_at = work.job, work.now
    work.begin(crawl)
    if crawl.kind != CrawlKind.INCREMENTAL:
        work.job.settled_revision = None
    work.job.queues.all().delete()
    work.job.sweep_due_at = work.now
    run_windows.apply(work)
    _tell(work, crawl, "crawl_started", "has started", cause=crawl.cause)
    return crawl


def end_crawl(work: UnitOfWork, ending: Crawl.Ending) -> None:
    assert work.crawl
    work.crawl.ended_at, work.crawl.ending, work.crawl.samples = work.now, ending, []
    work.job.crawl, work.job.last_crawl, work.job.sweep_due_at = None, work.crawl, None
    of_the_crawl = [ChoreKind.CHECK, ChoreKind.QUEUE, ChoreKind.SWEEP, ChoreKind.CATCH_UP]
    work.job.chores.filter(kind__in=of_the_crawl).delete()
    work.job.queues.exclude(due_at=None).update(due_at=None)
    work.recount(at_once=True)
    summaries.note_end(work, work.crawl)
    _tell(work, work.crawl, "crawl_ended", f"has ended ({ending})", **work.crawl.counts)


def _tell(work: UnitOfWork, crawl: Crawl, event: str, what: str, **fields: object) -> None:
    name, ending = work.job.source.name, {"ending": crawl.ending} if crawl.ending else {}
    told = f"The {crawl.kind} crawl of {name} {what}."
    log_events.tell(
        event, told, logging.INFO, source=name, crawl=crawl.pk, kind=crawl.kind, **ending, **fields
    )
