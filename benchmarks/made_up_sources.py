"""Sources as a month of crawling leaves them. It runs inside an installation: see `many_sources`.

Of each ten, two are folders, four share a host, one is being crawled, one is continuous and one
needs attention. They have no documents, which none of the measured screens reads.
"""

import random
from datetime import datetime, time, timedelta

from django.db import transaction
from django.utils import timezone

from jobs import models
from jobs.engine.manage import overlaps, sources
from jobs.policy.access.rules import OPEN
from jobs.policy.common.trend import MOST_POINTS, TrendPoint
from jobs.policy.scheduling.calendar import DAY, next_run
from jobs.store import census, host_counts, removals

_CRAWLS, _HOUR = 30, timedelta(hours=1)
_TOPICS = ("Handbook", "News", "Wiki", "Products", "Support", "Research", "Policies")
_TAGS = ("nightly", "public", "intranet", "legal", "archive", "emea", "americas", "pilot")
_ERRORS = ("HTTP 500", "HTTP 403", "The server did not answer in time")


@transaction.atomic
def build(count: int) -> None:
    now, chance = timezone.now(), random.Random(1)
    teams = [models.Team.objects.create(name=f"Team {n + 1}") for n in range(2 + count // 50)]
    empty = census.of_documents(0) | removals.census_of_held(0)
    for number in range(count):
        is_folder, is_shared = number % 10 in (4, 9), number % 10 in (0, 2, 5, 7)
        server = f"intranet{int(number**0.5) // 4}" if is_shared else f"site{number}"
        origin = "file://" if is_folder else f"https://{server}.test"
        source = models.ContentSource.objects.create(
            name=f"{_TOPICS[number % len(_TOPICS)]} {number}",
            kind="folder" if is_folder else "web",
            team=chance.choice([None, *teams]),
            tags=sorted(chance.sample(_TAGS, chance.randint(1, 3))),
        )
        source.start_addresses.create(address=f"{origin}/part{number}/")
        job = models.Job.objects.create(source=source, full_crawl_cause="")
        job.outputs.set(sources.default_outputs())
        host, _ = models.Host.objects.get_or_create(origin=origin)
        job.continuous, job.indexed = number % 10 == 6, int(10 ** chance.uniform(2, 4))
        failed = chance.choice([0, 0, 0, 2, 9])
        job.census = empty | {
            "states": empty["states"] | {"indexed": job.indexed, "failed": failed},
            "depths": [[depth, job.indexed // 5] for depth in range(5)],
            "rules": [[OPEN if is_folder else 0, job.indexed]],
            "last_checks": [
                [(now - hours * _HOUR).timestamp() // 3600 * 3600, job.indexed // 40]
                for hours in range(40 if job.continuous else 2)
            ],
        }
        if not is_folder:
            counts = dict.fromkeys(host_counts.COLUMNS, 0) | {"fetched": job.indexed}
            job.host_counts.create(host=host, **counts)
        _add_the_past(job, host, failed, chance, now)
        _add_schedules(job, chance, now)
        if number % 10 in (1, 6):
            kind = "continuous" if job.continuous else "incremental"
            job.state, samples = "running", [[(now + DAY).timestamp(), 40]]
            job.crawl = job.crawls.create(kind=kind, started_at=now, checked=40, samples=samples)
            job.queues.create(host=host, due_at=now + DAY)
        elif number % 10 == 3:
            _add_trouble(job, host, number // 10 % 3)
        job.save()
    overlaps.keep_ready(now)


def _add_the_past(
    job: models.Job, host: models.Host, failed: int, chance: random.Random, now: datetime
) -> None:
    length = timedelta(seconds=job.indexed * 0.3)
    ends = [now - days * DAY - chance.randint(1, 20) * _HOUR for days in range(_CRAWLS)][::-1]
    crawls = models.Crawl.objects.bulk_create(
        models.Crawl(
            job=job,
            kind="incremental" if number % 7 else "full",
            started_at=end - length,
            ended_at=end,
            ending="finished",
            busy_seconds=length.total_seconds(),
            checked=job.indexed,
            failed=failed,
        )
        for number, end in enumerate(ends)
    )
    job.last_crawl, indexed = crawls[-1], job.indexed
    points: list[TrendPoint] = []
    for crawl, end in list(zip(crawls, ends, strict=True))[: -MOST_POINTS - 1 : -1]:
        then = chance.randint(0, failed) if points else failed
        points.insert(0, TrendPoint(int(end.timestamp()), crawl.pk, True, indexed, then))
        indexed = int(indexed * chance.uniform(0.9, 1.04))
    models.Trend.objects.create(job=job, points=points)
    models.Activity.objects.bulk_create(
        models.Activity(job=job, hour=hour, checked=job.indexed, changed=5, failed=failed)
        for hour in {end.replace(minute=0, second=0, microsecond=0) for end in ends}
    )
    models.LogEntry.objects.bulk_create(
        models.LogEntry(
            crawl=crawl,
            job=job,
            host=host,
            at=crawl.started_at + length,
            outcome="failed",
            key=number,
            address=f"{host.origin}/{number}",
            reason=chance.choice(_ERRORS),
        )
        for crawl in crawls[-7:]
        for number in range(failed)
    )


def _add_schedules(job: models.Job, chance: random.Random, now: datetime) -> None:
    start = time(chance.choice([1, 2, 2, 2, 3, 22]), chance.choice([0, 0, 30]))
    if job.pk % 10 in (1, 3):  # two of those that share a host
        start = time(2)
    usual = {"job": job, "zone": "Europe/Berlin", "first_day": (now - 30 * DAY).date()}
    schedules = [models.Schedule(kind="full", frequency="weekly", weekdays=[5], **usual)]
    if not job.continuous:
        schedules.append(models.Schedule(kind="incremental", start=start, **usual))
    for schedule in schedules:
        schedule.next_at = next_run(schedule.recurrence, now + _HOUR)
    if job.pk % 10 == 9:
        schedules.append(models.Schedule(kind="window", start=time(20), end=time(6), **usual))
    models.Schedule.objects.bulk_create(schedules)


def _add_trouble(job: models.Job, host: models.Host, which: int) -> None:
    if which == 0:
        told = ["The start address answered HTTP 503."]
        failure = {"ending": "unreadable", "unreadable": True, "diagnosis": told}
        models.Crawl.objects.filter(pk=job.last_crawl_id or 0).update(**failure)
    elif which == 1:
        job.census |= {"held": {"gone": job.indexed // 2}, "held_stamp": 1}
    else:
        job.queues.create(host=host, given_up=True)
