"""Jobs with nothing to do for an hour. It runs inside an installation: see `idle_tick`."""

import time
from datetime import timedelta
from statistics import median

from django.utils import timezone

from benchmarks.measure import require
from jobs import tasks
from jobs.engine.lifecycle import control, schedules
from jobs.engine.manage import sources
from jobs.engine.run import advance
from jobs.engine.run.tick import jobs_to_advance, wake_ups
from jobs.models import ContentSource, Document, Job, Schedule
from jobs.policy.common.job_states import Event
from jobs.policy.scope.crawl_rules import Action, Verdict
from jobs.store import documents
from jobs.store.documents import NewDocument

_TICKS = 200


def build(jobs: int, total: int) -> None:
    """A quarter each: started by hand, scheduled, continuous, and paused in mid-crawl."""
    now = timezone.now()
    later = now + timedelta(hours=1)
    for number in range(jobs):
        origin = f"http://site{number}.test"
        job = sources.create(ContentSource(), [f"{origin}/"], now)
        Job.objects.filter(pk=job.pk).update(continuous=number % 4 == 2)
        pages = range(1, total // jobs)
        documents.add(
            job.pk,
            [NewDocument(n, f"{origin}/{n}", Verdict(Action.INCLUDE), origin) for n in pages],
            now,
        )
        if number % 4 == 1:
            daily = Schedule(job=job, kind="full", zone="UTC", first_day=now.date())
            daily.start = later.time().replace(second=0, microsecond=0)
            schedules.save(daily, now)
        elif number % 4 > 1:
            control.start(job.pk, now)
        advance.advance(job.pk, 60)
        own = Document.objects.filter(job=job)
        own.update(in_scope=True, depth=1, redirects=0, server_hops=0)
        if number % 4 == 2:
            own.update(due_at=None, next_check_at=later)
            job.queues.update(due_at=later)
        elif number % 4 == 3:
            control.send(job.pk, Event.PAUSE, now)
    while waiting := jobs_to_advance(timezone.now() + timedelta(minutes=1)):
        for pk in waiting:
            advance.advance(pk, 60)
    require(Document.objects.count() == total, "documents are missing")


def time_a_tick() -> float:
    require(not any(wake_ups(timezone.now())), "something is due")
    costs = []
    for _ in range(_TICKS):
        started = time.perf_counter()
        tasks.tick()
        costs.append(time.perf_counter() - started)
    return median(costs)
