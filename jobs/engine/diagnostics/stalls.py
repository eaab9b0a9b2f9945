"""Stall detection: finding jobs that are free to work, and still make no progress.

A job that waits for a quota, the pace, a failing host or its next check has nothing due. A job that
is paused or outside its run window is not running. Neither counts as stalled.
"""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.models import Chore, Host, HostQueue, Job, Propagation
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import JobState
from jobs.policy.politeness.rate_limit import LONGEST_DELAY
from jobs.store import frontier, leases

PATIENCE = timedelta(minutes=2)
# While workers are busy with other jobs, a job may just be in line, so it gets longer.
_PATIENCE_IN_LINE = timedelta(minutes=10)
# A turn that holds the host may be waiting out its delay between two requests of one document.
_PATIENCE_WITH_A_TURN = _PATIENCE_IN_LINE + timedelta(seconds=LONGEST_DELAY)


class Stall(NamedTuple):
    job: Job
    since: datetime


def stalled(now: datetime, job_ids: Collection[int] | None = None) -> list[Stall]:
    """The stalled jobs among `job_ids`, or among all jobs. The longest stall comes first."""
    jobs = Job.objects.filter(state__in=[JobState.RUNNING, JobState.PAUSING, JobState.STOPPING])
    jobs = jobs if job_ids is None else jobs.filter(id__among=job_ids)
    waits = [*_for_a_step(jobs, now), *_for_a_fetch(jobs, now)]
    if not waits:
        return []
    least = _PATIENCE_IN_LINE if _is_any_job_served(now) else PATIENCE
    by_id = Job.objects.select_related("source", "crawl").in_bulk({wait.job_id for wait in waits})
    found: dict[int, Stall] = {}
    for wait in waits:
        if (job := by_id.get(wait.job_id)) and job.crawl:
            since = max(filter(None, [wait.since, job.crawl.progressed_at, job.advanced_at]))
            if now - since > (_PATIENCE_WITH_A_TURN if wait.is_held else least):
                found.setdefault(job.pk, Stall(job, since))
    return sorted(found.values(), key=lambda stall: (stall.since, stall.job.pk))


class _Wait(NamedTuple):
    """`since`: when the work fell due, if known. `is_held`: a live turn holds the host."""

    job_id: int
    since: datetime | None
    is_held: bool = False


def _for_a_step(jobs: QuerySet[Job], now: datetime) -> Iterator[_Wait]:
    """Jobs that wait for `advance`: to pause or stop, do a chore, count hops or end a crawl."""
    queues = HostQueue.objects.filter(job=OuterRef("pk"), due_at__isnull=False)
    needy = jobs.filter(
        ~Q(state=JobState.RUNNING)
        | Exists(Chore.objects.filter(job=OuterRef("pk")))
        | Exists(Propagation.objects.filter(job=OuterRef("pk")))
        | (~Exists(queues) & ~Q(crawl__kind=CrawlKind.CONTINUOUS))
    )
    for pk in needy.exclude(advanced_at__gt=now - PATIENCE).values_list("pk", flat=True):
        yield _Wait(pk, None)


def _for_a_fetch(jobs: QuerySet[Job], now: datetime) -> Iterator[_Wait]:
    """Jobs with overdue fetches, except those in line at a host that is serving other jobs."""
    answering = HostQueue.objects.filter(served_at__gt=now - PATIENCE).values("host")
    due = frontier.open_queues().filter(job__in=jobs, due_at__lt=now - PATIENCE)
    held = set(leases.held(Host, now).values_list("pk", flat=True))
    rows = due.exclude(host__in=answering).values_list("job", "host", "due_at")
    for job_id, host_id, since in rows:
        yield _Wait(job_id, since, host_id in held)


def _is_any_job_served(now: datetime) -> bool:
    is_fetching = HostQueue.objects.filter(served_at__gt=now - PATIENCE).exists()
    return is_fetching or leases.held(Host, now).exists()
