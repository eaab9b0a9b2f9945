"""Editing schedules, and starting the crawls that they make due."""

import contextlib
from datetime import datetime, timedelta

from django.db.models import F, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork, changing, working_on
from jobs.engine.lifecycle import control, run_windows
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import JobState
from jobs.policy.scheduling.calendar import next_run
from jobs.store import prepared

_MOST_JOBS_A_TICK = 100
_MOST_ENTRIES = 100
_LATE = timedelta(minutes=2)
_SCHEDULED = "it was scheduled"


def save(schedule: Schedule, now: datetime) -> None:
    with changing(schedule.job_id, now) as work:
        is_window = schedule.kind == ScheduleKind.WINDOW
        schedule.next_at = None if is_window else next_run(schedule.recurrence, now)
        schedule.save()
        run_windows.apply(work)


def delete(schedule: Schedule, now: datetime) -> None:
    with changing(schedule.job_id, now) as work:
        schedule.delete()
        work.job.full_start_waits &= work.job.schedules.filter(kind=ScheduleKind.FULL).exists()
        run_windows.apply(work)


def keep_time(now: datetime, job_id: int | None = None) -> None:
    """Starts the scheduled crawls that are due and applies run windows, for all jobs or one.

    It decides under each job's lock, so a second tick at the same moment finds nothing to do.
    """
    if not _is_any_clock_due(now):
        return
    due = _clocks_due(now)
    due = due if job_id is None else due.filter(pk=job_id)
    for pk in due.order_by("clock_due_at").values_list("pk", flat=True)[:_MOST_JOBS_A_TICK]:
        with contextlib.suppress(Job.DoesNotExist), working_on(pk, now) as work:
            if work.job.state not in (JobState.STOPPING, JobState.DELETING):
                _start_what_is_due(work)
                run_windows.apply(work)


def _clocks_due(now: datetime) -> QuerySet[Job]:
    # A job that is stopping is left until it has stopped. Otherwise its scheduled start would be
    # skipped because of a crawl that is about to end.
    return Job.objects.filter(clock_due_at__lte=now).exclude(state=JobState.STOPPING)


_is_any_clock_due = prepared.exists(_clocks_due)


def _start_what_is_due(work: UnitOfWork) -> None:
    job = work.job
    due = {schedule.kind: schedule for schedule in _take_due(work)}
    full, incremental = due.get(ScheduleKind.FULL), due.get(ScheduleKind.INCREMENTAL)
    if (full or job.full_start_waits) and job.may_start(full=True):
        job.full_start_waits = False
        control.start_crawl(work, _SCHEDULED).started_by = str(full or "A start that had to wait")
    elif full:
        job.full_start_waits = True
        _log(work, f"A full crawl fell due, and waits: {_obstacle(job)}.")
    if incremental and job.may_start(full=False):
        control.start_crawl(work, "").started_by = str(incremental)
    elif incremental:
        why = "a full one fell due with it" if full else _obstacle(job)
        _log(work, f"An incremental crawl was skipped: {why}.")


def _take_due(work: UnitOfWork) -> list[Schedule]:
    """Returns the schedules that are due, and moves each to its next start in the future."""
    due = list(work.job.schedules.filter(next_at__lte=work.now))
    for schedule in due:
        assert schedule.next_at
        if work.now - schedule.next_at > _LATE:
            missed = schedule.next_at.astimezone(schedule.recurrence.zone)
            _log(
                work,
                f"crawladmin was not running for the {schedule.kind} crawl of "
                f"{missed:%Y-%m-%d %H:%M %Z}. That start and any since count as one.",
            )
        schedule.next_at = next_run(schedule.recurrence, work.now)
        schedule.save(update_fields=["next_at"])
    return due


def _obstacle(job: Job) -> str:
    if job.state in (JobState.PAUSED, JobState.PAUSING):
        return "the job was paused"
    if job.state == JobState.WAITING:
        return "a crawl was waiting for its run window"
    return "a crawl was under way"


def _log(work: UnitOfWork, text: str) -> None:
    log = work.job.schedule_log
    if (last := log.first()) and last.text == text:
        log.filter(pk=last.pk).update(at=work.now, times=F("times") + 1)
    else:
        log.create(at=work.now, text=text)
        log.filter(pk__in=list(log.values_list("pk", flat=True)[_MOST_ENTRIES:])).delete()
