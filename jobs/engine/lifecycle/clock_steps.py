"""Carrying on after the clock has been set back, whether or not crawladmin was running.

Work that was due then lies in the future, and would wait for the clock to get there again. So the
database keeps a recent reading of the clock. The first process that finds this reading in the
future corrects the stored times. Processes that have not yet noticed may write more wrong times, so
the correction is repeated once, a little later.
"""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import DateTimeField, F, Model, Value
from django.db.models.functions import Greatest

from jobs import models
from jobs.engine.core import log_events, rulebook
from jobs.engine.lifecycle import control
from jobs.models import ClockReading, Crawl, Job, Output, Schedule
from jobs.models.crawl import CrawlKind
from jobs.policy.common.durations import roughly
from jobs.policy.scheduling.calendar import next_run
from jobs.store import db_clock, leases

# If the clock goes back by less, nothing is corrected: work just waits that long.
LEAST_STEP = timedelta(seconds=5)
_READING_EVERY = timedelta(seconds=5)
# Within this time, every process has asked the database for the new time.
_SECOND_LOOK_AFTER = timedelta(seconds=20)

Columns = Mapping[type[Model], tuple[str, ...]]

# Times of past events, and of work that may as well be tried at once. A future one becomes now.
BROUGHT_TO_NOW: Columns = {
    Job: ("clock_due_at", "sweep_due_at", "census_due_at", "advanced_at", "reindexed_at"),
    Crawl: ("started_at", "swept_at", "ended_at"),
    models.Removal: ("asked_at", "removed_at"),
    models.RulebookState: ("count_due_at",),
    models.Document: (
        "due_at",
        "checked_at",
        "first_checked_at",
        "changed_at",
        "failing_since",
        "doubted_since",
    ),
    models.CrawlSummary: ("at",),
    models.FolderMap: ("due_at", "counted_at"),
    models.PreviousText: ("replaced_at",),
    models.AddressFamily: ("cut_at",),
    models.FailureGroup: ("began_at",),
    models.NotFoundProbe: ("wanted_at", "checked_at"),
    models.Link: ("lost_at",),
    models.ReplacedVersion: ("replaced_at",),
    models.Survey: ("due_at",),
    models.ScheduleEntry: ("at",),
    models.Host: (
        "last_request_at",
        "round_started_at",
        "robots_read_at",
        "robots_kept_since",
        "wanted_until",
    ),
    models.HostQueue: ("served_at", "suspended_at"),
    Output: ("retry_at", "spot_check_at", "failing_since"),
    models.Delivery: ("retry_at",),
    models.Embedding: ("retry_at", "failing_since"),
    models.Vector: ("released_at",),
    models.Forecast: ("asked_at", "started_at"),
    models.Alert: ("started_at",),
    models.AlertChannel: ("retry_at",),
    models.CompanyAccount: ("confirmed_at", "asked_at"),
    models.Assignment: ("confirmed_at",),
    models.Directory: ("asked_at", "failing_since"),
    models.Provider: ("asked_at", "failing_since"),
    models.Worker: ("started_at", "seen_at", "ticked_at", "task_since"),
}
# Times that count as part of the crawl under way if they are later than its start.
_BEFORE_THE_CRAWL: Columns = {
    models.Document: ("checked_at", "first_checked_at"),
    models.ScheduleEntry: ("at",),
}
# Waits that keep the length which they had left.
MOVED_WITH_THE_CLOCK: Columns = {
    models.Document: ("next_check_at", "fresh_until"),
    models.Host: ("retry_after",),
    Output: ("audit_at",),
}


def correct_stored_times() -> None:
    """Notes the time, and corrects the stored times if the clock has been set back."""
    reading, now = _read()
    if _needs_correcting(reading, now):
        with transaction.atomic():
            rulebook.lock()
            reading, now = _read()
            if _needs_correcting(reading, now):
                _correct(reading, now)
    elif now - reading.at > _READING_EVERY:
        ClockReading.objects.filter(at=reading.at).update(at=now)


def _read() -> tuple[ClockReading, datetime]:
    """The stored reading, and the time. The time is read last, so a race cannot make it older."""
    reading, _ = ClockReading.objects.get_or_create(pk=1, defaults={"at": db_clock.now})
    db_clock.synchronise(connection)
    return reading, db_clock.now()


def _needs_correcting(reading: ClockReading, now: datetime) -> bool:
    """True if a second look is due, or the reading or the newest crawl's start is in the future.

    The crawl counts because a command may have started it while no process was taking readings.
    """
    started_at = Crawl.objects.order_by("-id").values_list("started_at", flat=True).first()
    looks_again = reading.second_look_at is not None and reading.second_look_at <= now
    return looks_again or max(reading.at, started_at or now) - now > LEAST_STEP


def _correct(reading: ClockReading, now: datetime) -> None:
    list(Job.objects.select_for_update(no_key=True).order_by("id").values_list("id"))
    step = reading.at - now
    if is_news := step > LEAST_STEP:
        _move_waits(step, now)
        told = f"The clock was set back by {roughly(step)}. Crawls go on by the new time."
        log_events.tell(
            "clock_set_back", told, logging.WARNING, seconds=round(step.total_seconds())
        )
    _put_before_crawls(now)
    for model, column in _each(BROUGHT_TO_NOW):
        _limit(model, column, now)
    for leased in (models.Host, Output, models.Embedding, models.Scan):
        _limit(leased, "lease_until", now + leases.LENGTH)
    _limit(Crawl, "attended_until", now + control.ATTENDANCE)
    _look_anew(now)
    reading.at, reading.second_look_at = now, now + _SECOND_LOOK_AFTER if is_news else None
    reading.save()


def _each(columns: Columns) -> list[tuple[type[Model], str]]:
    return [(model, column) for model, names in columns.items() for column in names]


def _put_before_crawls(now: datetime) -> None:
    """Moves future check times to just before the start of the crawl under way.

    A crawl skips what was checked since its start. Checking a document twice is safer than skipping
    it.
    """
    crawling = Job.objects.exclude(crawl=None).exclude(crawl__kind=CrawlKind.CONTINUOUS)
    for job_id, started_at in crawling.values_list("pk", "crawl__started_at"):
        before = min(started_at, now) - timedelta(seconds=1)
        for model, column in _each(_BEFORE_THE_CRAWL):
            ahead = model._default_manager.filter(job=job_id, **{f"{column}__gt": now})
            ahead.update(**{column: before})


def _limit(model: type[Model], column: str, latest: datetime) -> None:
    model._default_manager.filter(**{f"{column}__gt": latest}).update(**{column: latest})


def _move_waits(step: timedelta, now: datetime) -> None:
    for model, column in _each(MOVED_WITH_THE_CLOCK):
        moved = Greatest(F(column) - step, Value(now), output_field=DateTimeField())
        model._default_manager.filter(**{f"{column}__gt": now}).update(**{column: moved})
    models.QuotaCharge.objects.update(at=F("at") - step)
    for schedule in Schedule.objects.filter(next_at__gt=now):
        # A start that was due stays due. The others go by the calendar, as it now is.
        was_due = schedule.next_at is not None and schedule.next_at <= now + step
        schedule.next_at = now if was_due else next_run(schedule.recurrence, now)
        schedule.save(update_fields=["next_at"])


def _look_anew(now: datetime) -> None:
    """Has the workers work out again what each job waits for, and restarts the progress rates."""
    models.HostQueue.objects.filter(due_at__gt=now).update(due_at=now, waits_for="")
    Job.objects.exclude(crawl=None).update(census_due_at=now)
    for crawl in Crawl.objects.filter(pk__in=Job.objects.values("crawl")):
        if crawl.samples and crawl.samples[-1][0] > now.timestamp():
            crawl.samples = [[now.timestamp(), crawl.checked]]
            crawl.save(update_fields=["samples"])
    Output.objects.update(samples=[])
