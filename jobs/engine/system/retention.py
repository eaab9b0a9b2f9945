"""Deleting old rows, a chunk at a time."""

import time
from datetime import datetime, timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet

from jobs.engine.overview import summaries
from jobs.models import (
    Activity,
    Alert,
    Crawl,
    Forecast,
    HistoryEntry,
    Invitation,
    Job,
    LogEntry,
    PreviousText,
    QueryCount,
    Removal,
    Retention,
    Submission,
    Worker,
)
from jobs.store import previous_texts, vectors

CHUNK = 2000
_DAY = timedelta(days=1)


def prune(seconds: float, now: datetime) -> bool:
    """Deletes old rows for about that many seconds. True if more is left."""
    kept, deadline = Retention.current(), time.monotonic() + seconds
    log_from, history_from = now - _DAY * kept.log_days, now - _DAY * kept.history_days
    while _prune_log(log_from) or vectors.prune(now):
        if time.monotonic() > deadline:
            return True
    old: list[QuerySet[Any]] = [
        _old_crawls(history_from),
        _old_removals(history_from),
        summaries.outdated(now, history_from),
        PreviousText.objects.filter(replaced_at__lt=log_from),
        previous_texts.superseded_for_good(),
        HistoryEntry.objects.filter(at__lt=history_from),
        Alert.objects.filter(ended_at__lt=history_from),
        QueryCount.objects.filter(day__lte=(now - _DAY * kept.search_days).date()),
        Activity.objects.filter(hour__lt=now - 31 * _DAY),
        Forecast.objects.filter(asked_at__lt=now - _DAY),
        Submission.objects.filter(at__lt=now - _DAY),
        Worker.objects.filter(seen_at__lt=now - _DAY),
        Invitation.objects.filter(expires_at__lt=now),
        Session.objects.filter(expire_date__lt=now),
    ]
    for rows in old:
        while keys := list(rows.values_list("pk", flat=True)[: CHUNK // 4]):
            rows.model.objects.filter(pk__in=keys).delete()
            if time.monotonic() > deadline:
                return True
    return False


def _prune_log(before: datetime) -> bool:
    """Deletes a chunk of old log entries. The log has no index by time, so it goes by id."""
    oldest = LogEntry.objects.order_by("id").values_list("id", "at")[:CHUNK]
    ids = [pk for pk, at in oldest if at < before]
    if ids:
        LogEntry.objects.filter(id__among=ids).delete()
    return bool(ids)


def _old_crawls(before: datetime) -> QuerySet[Crawl]:
    same = {"job": OuterRef("job"), "kind": OuterRef("kind"), "ending": OuterRef("ending")}
    has_successor = Exists(Crawl.objects.filter(id__gt=OuterRef("id"), **same))
    is_last = Exists(Job.objects.filter(last_crawl=OuterRef("pk")))
    is_in_the_log = Exists(LogEntry.objects.filter(crawl=OuterRef("pk")))
    return Crawl.objects.filter(has_successor, ~is_last, ~is_in_the_log, ended_at__lt=before)


def _old_removals(before: datetime) -> QuerySet[Removal]:
    """The removals that can go. One stays while the log names it, or a chore may add to it."""
    is_logged = Exists(LogEntry.objects.filter(removal=OuterRef("pk")))
    return Removal.objects.filter(~is_logged, job__chores=None, asked_at__lt=before)
