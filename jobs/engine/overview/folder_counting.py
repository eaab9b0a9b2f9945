"""Keeping the counts of a source's folders up to date, beside its crawls.

The census tells whether anything has changed that the map counts. Only then does a pass go through
the job's documents, in stretches of ids. The database gives each stretch a mark. A stretch whose
mark differs from the stored one is read, and the difference from what it last added to each folder
is added to that folder and to those above it. So a pass can stop anywhere, and costs Python only
what has changed.
"""

import time
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.models import CrawlSummary, FolderMap, Job
from jobs.policy.common.job_states import JobState
from jobs.store import db_clock, folder_counts, prepared

# While a job fetches, passes are this far apart, or one second for each so many addresses.
LEAST_REST = timedelta(seconds=30)
_ADDRESSES_A_SECOND = 2000


def due(now: datetime) -> QuerySet[FolderMap]:
    return FolderMap.objects.filter(due_at__lte=now)


@prepared.exists
def _is_due(job_id: int, now: datetime) -> QuerySet[FolderMap]:
    return due(now).filter(pk=job_id)


def note_census(work: UnitOfWork, mark: str) -> None:
    folder_map, _ = FolderMap.objects.get_or_create(job=work.job)
    if mark != folder_map.census_mark:
        folder_map.census_mark, folder_map.is_stale = mark, True
        folder_map.due_at = work.now
        folder_map.save()


def ask(work: UnitOfWork, has_changed: bool) -> None:
    """Ends the rest between two passes. `has_changed`: the census may not have noticed yet."""
    folder_map, _ = FolderMap.objects.get_or_create(job=work.job)
    folder_map.is_stale, folder_map.due_at = folder_map.is_stale or has_changed, work.now
    folder_map.save()


def count(job_id: int, seconds: float) -> bool:
    """Counts for about that long, if that is due. True if more is left."""
    deadline = time.monotonic() + seconds
    while _is_due(job_id, now := db_clock.now()):
        try:
            with working_on(job_id, now) as work:
                folder_map = FolderMap.objects.get(pk=job_id)
                more = _step(work, folder_map)
                folder_map.save()
        except Job.DoesNotExist:
            return False
        if not more or time.monotonic() > deadline:
            return more
    return False


def _step(work: UnitOfWork, folder_map: FolderMap) -> bool:
    job = work.job
    if job.state == JobState.DELETING:
        folder_map.due_at = None
        return False
    waiting = CrawlSummary.objects.filter(job=job, awaits_folders=True)
    if folder_map.cursor is None and folder_map.is_stale:
        if (rested := _rested_at(job, folder_map)) and rested > work.now and not waiting.exists():
            folder_map.due_at = rested
            return False
        folder_map.cursor, folder_map.is_stale = 0, False
    if folder_map.cursor is not None:
        folder_map.cursor = folder_counts.count_next(job.pk, folder_map.cursor, folder_map.period)
        if folder_map.cursor is not None:
            return True
        folder_map.counted_at = work.now
        if folder_map.is_stale and not job.is_indexing:
            return True
    _end_period(folder_map, waiting)
    is_settled = ~Q(period=folder_map.period)  # a summary has told of its loss
    if folder_counts.delete_some(folder_counts.of_job(job.pk).filter(is_settled, known=0)):
        return True
    if not folder_map.is_stale:
        folder_map.due_at = None
    return folder_map.is_stale


def _rested_at(job: Job, folder_map: FolderMap) -> datetime | None:
    if not (job.is_indexing and job.crawl):
        return None
    since = max(job.crawl.started_at, folder_map.counted_at or job.crawl.started_at)
    return since + max(LEAST_REST, timedelta(seconds=job.known / _ADDRESSES_A_SECOND))


def _end_period(folder_map: FolderMap, waiting: QuerySet[CrawlSummary]) -> None:
    """Gives a summary the folders that grew or shrank. If several wait, those are unknown."""
    ids = list(waiting.values_list("id", flat=True))
    if len(ids) == 1 and folder_map.tells_growth:
        waiting.update(
            folders=folder_counts.changes_in(folder_map.pk, folder_map.period),
            names_refused=folder_counts.counts_refused(folder_map.pk),
        )
    if ids or not folder_map.tells_growth:
        waiting.update(awaits_folders=False)
        folder_map.period, folder_map.tells_growth = folder_map.period + 1, True


class MapStanding(NamedTuple):
    """`is_behind`: documents have changed since `counted_at`. `may_change`: they are about to."""

    counted_at: datetime | None
    is_behind: bool
    may_change: bool


def standing_of(job: Job) -> MapStanding:
    folder_map = FolderMap.objects.filter(pk=job.pk).first() or FolderMap()
    is_behind = folder_map.is_stale or folder_map.cursor is not None
    is_busy = job.is_indexing or job.census_due_at is not None or job.chores.exists()
    return MapStanding(folder_map.counted_at, is_behind, is_behind or is_busy)
