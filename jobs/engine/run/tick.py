"""The tick: finding out from the database alone which workers' queues have work."""

import random
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value

from jobs.engine.delivery.dispatcher import embeddings_due, outputs_due
from jobs.engine.lifecycle import sweep_timing
from jobs.engine.manage import quotas, scope_preview
from jobs.engine.overview import folder_counting
from jobs.models import Chore, Forecast, HostQueue, Job, Propagation
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import JobState
from jobs.store import frontier, graph, leases, prepared


class WakeUps(NamedTuple):
    advance: bool
    turn: bool
    deliver: bool
    count_matches: bool
    forecast: bool


def wake_ups(now: datetime) -> WakeUps:
    if not _has_signs_of_work(now):
        return WakeUps._make(False for _ in WakeUps._fields)
    return WakeUps(
        _has_signs_for_advance(now),
        frontier.has_ready_queues(now),
        any(leases.is_free(row, now) for row in (*outputs_due(now), *embeddings_due(now))),
        quotas.to_count(now).exists(),
        scope_preview.waiting(now).exists(),
    )


@prepared.exists
def _has_signs_of_work(now: datetime) -> list[QuerySet[Any]]:
    """Queries for any kind of work. While all are empty, no worker needs waking."""
    return [
        *_signs_for_advance(now),
        frontier.open_queues().filter(due_at__lte=now),
        outputs_due(now),
        embeddings_due(now),
        quotas.to_count(now),
        Forecast.objects.filter(answer__isnull=True),
    ]


def _signs_for_advance(now: datetime) -> list[QuerySet[Any]]:
    jobs = [Job.objects.filter(condition) for condition in _needs_advancing(now)]
    return [Propagation.objects.all(), *jobs]


_has_signs_for_advance = prepared.exists(_signs_for_advance)


def jobs_to_advance(now: datetime) -> list[int]:
    """The jobs that need advancing, in a random order weighted by priority.

    A worker may have time for only the first few, and a fixed order would starve the others.
    """
    first, *others = (
        Job.objects.filter(condition).values_list("pk", "priority")
        for condition in (*_needs_advancing(now), Q(id__among=graph.jobs_with_a_queue()))
    )
    drawn = sorted((random.expovariate(priority), pk) for pk, priority in first.union(*others))
    return [pk for _, pk in drawn]


def _needs_advancing(now: datetime) -> list[Q]:
    """The conditions under which a job needs advancing. Each is indexed, so idle jobs are free."""
    queues = HostQueue.objects.filter(job=OuterRef("pk"), due_at__isnull=False)
    # This mirrors `sweep_timing.begin`: a continuous job gets some time to catch up before a sweep.
    has_had_its_while = (
        ~Exists(queues.filter(due_at__lte=now))
        | Q(sweep_due_at__lte=Value(now) - sweep_timing.LONGEST_DELAY)
        | Q(sweep_due_at__lte=Value(now) - F("min_interval"))
    )
    may_sweep = ~Exists(queues) | (Q(crawl__kind=CrawlKind.CONTINUOUS) & has_had_its_while)
    return [
        Q(pk__in=Chore.objects.values("job")),
        Q(census_due_at__lte=now),
        Q(pk__in=folder_counting.due(now).values("job")),
        Q(state__in=[JobState.PAUSING, JobState.STOPPING]),
        Q(may_sweep, state=JobState.RUNNING, sweep_due_at__lte=now),
    ]
