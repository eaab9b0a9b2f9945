"""Finding out, from the database alone, who needs waking."""

import random
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine import forecasts, quotas
from jobs.models import Audit, Chore, Crawl, Delivery, HostQueue, Job, Output
from jobs.policy.states import JobState
from jobs.store import frontier, graph, leases

_MOST_JOBS = 100


class WakeUps(NamedTuple):
    jobs: list[int]
    turn: bool
    deliver: bool
    count_matches: bool
    forecast: bool


def wake_ups(now: datetime) -> WakeUps:
    return WakeUps(
        jobs_to_advance(now),
        bool(frontier.ready_queues(None, "", (), 1, now)),
        any(leases.is_free(output, now) for output in outputs_due(now)),
        quotas.is_counting(),
        forecasts.waiting(now).exists(),
    )


def jobs_to_advance(now: datetime) -> list[int]:
    """Each condition has an index of its own, so idle jobs cost nothing.

    Messages expire unread while workers are busy, so chance, by priority, picks who comes first.
    """
    fetching = Exists(HostQueue.objects.filter(job=OuterRef("pk"), due_at__isnull=False))
    may_sweep = Q(crawl__kind=Crawl.Kind.CONTINUOUS) | ~fetching
    first, *others = (
        Job.objects.filter(condition).values_list("pk", "priority")
        for condition in (
            Q(state__in=[JobState.PAUSING, JobState.STOPPING]),
            Q(may_sweep, state=JobState.RUNNING, sweep_due_at__lte=now),
            Q(census_due_at__lte=now),
            Q(pk__in=Chore.objects.values("job")),
            Q(id__among=graph.jobs_with_a_queue()),
        )
    )
    drawn = sorted((random.expovariate(priority), pk) for pk, priority in first.union(*others))
    return [pk for _, pk in drawn[:_MOST_JOBS]]


def outputs_due(now: datetime) -> QuerySet[Output]:
    """Those that have work for a courier, less those that are left alone after a failure."""
    backlog = Exists(Delivery.objects.filter(output=OuterRef("pk"), pending=True))
    audit = Exists(Audit.objects.filter(output=OuterRef("pk")).exclude(phase=Audit.Phase.ENDED))
    timed = Q(spot_check_at__lte=now) | Q(audit_at__lte=now)
    has_work = backlog | audit | timed | Q(deleting=True) | Q(failures__gt=0)
    return Output.objects.filter(has_work, Q(retry_at=None) | Q(retry_at__lte=now))
