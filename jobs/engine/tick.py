"""Finding out, from the database alone, who needs waking."""

import random
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine import forecasts, quotas
from jobs.models import Audit, Chore, Crawl, Delivery, Forecast, HostQueue, Job, Output, Propagation
from jobs.policy.states import JobState
from jobs.store import frontier, glance, graph, leases

_MOST_JOBS = 100


class WakeUps(NamedTuple):
    jobs: list[int]
    turn: bool
    deliver: bool
    count_matches: bool
    forecast: bool


def wake_ups(now: datetime) -> WakeUps:
    if not glance.finds_any(_signs_of_work, now):
        return WakeUps([], turn=False, deliver=False, count_matches=False, forecast=False)
    return WakeUps(
        jobs_to_advance(now),
        bool(frontier.ready_queues(None, "", (), 1, now)),
        any(leases.is_free(output, now) for output in outputs_due(now)),
        quotas.counting().exists(),
        forecasts.waiting(now).exists(),
    )


def _signs_of_work(now: datetime) -> list[QuerySet[Any]]:
    """While all of these are empty, nobody needs waking."""
    return [
        *(Job.objects.filter(condition) for condition in _needs_advancing(now)),
        Propagation.objects.all(),
        frontier.open_queues().filter(due_at__lte=now),
        outputs_due(now),
        quotas.counting(),
        Forecast.objects.filter(answer__isnull=True),
    ]


def jobs_to_advance(now: datetime) -> list[int]:
    """Messages expire unread while workers are busy, so chance, by priority, picks the first."""
    first, *others = (
        Job.objects.filter(condition).values_list("pk", "priority")
        for condition in (*_needs_advancing(now), Q(id__among=graph.jobs_with_a_queue()))
    )
    drawn = sorted((random.expovariate(priority), pk) for pk, priority in first.union(*others))
    return [pk for _, pk in drawn[:_MOST_JOBS]]


def _needs_advancing(now: datetime) -> list[Q]:
    """Each condition has an index of its own, so idle jobs cost nothing."""
    fetching = Exists(HostQueue.objects.filter(job=OuterRef("pk"), due_at__isnull=False))
    may_sweep = Q(crawl__kind=Crawl.Kind.CONTINUOUS) | ~fetching
    return [
        Q(state__in=[JobState.PAUSING, JobState.STOPPING]),
        Q(may_sweep, state=JobState.RUNNING, sweep_due_at__lte=now),
        Q(census_due_at__lte=now),
        Q(pk__in=Chore.objects.values("job")),
    ]


def outputs_due(now: datetime) -> QuerySet[Output]:
    """Those that have work for a courier, less those that are left alone after a failure."""
    backlog = Exists(Delivery.objects.filter(output=OuterRef("pk"), pending=True))
    audit = Exists(Audit.objects.filter(output=OuterRef("pk")).exclude(phase=Audit.Phase.ENDED))
    timed = Q(spot_check_at__lte=now) | Q(audit_at__lte=now)
    has_work = backlog | audit | timed | Q(deleting=True) | Q(failures__gt=0)
    return Output.objects.filter(has_work, Q(retry_at=None) | Q(retry_at__lte=now))
