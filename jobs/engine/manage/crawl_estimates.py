"""Estimating how long a job's crawls take, and warning of schedules that they would overrun."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import add

from django.db.models import F, Max, Window
from django.db.models.functions import RowNumber

from jobs.engine.core import rulebook
from jobs.engine.core.profiles import pace_of
from jobs.models import Crawl, HostCount, Job, Quota, Schedule
from jobs.models.crawl import CrawlKind
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.durations import roughly
from jobs.policy.politeness.host_rules import host_pace
from jobs.policy.politeness.host_statistics import COUNTS
from jobs.policy.politeness.quotas import Line
from jobs.policy.politeness.robots import Robots
from jobs.policy.scheduling import overrun
from jobs.policy.scheduling.overrun import Estimate
from jobs.store import host_counts

_MOST_HOSTS = 20


def estimate(job: Job, kind: str) -> Estimate | None:
    return estimates([job]).get((job.pk, kind))


def estimates(jobs: Sequence[Job]) -> dict[tuple[int, str], Estimate]:
    """Estimates by job id and kind of crawl.

    Each is the length of the last such crawl, or what the documents and pace need if longer.
    """
    kinds = (CrawlKind.FULL, CrawlKind.INCREMENTAL)
    found = {(pk, str(kind)): one for pk, one in _from_pace(jobs).items() for kind in kinds}
    finished = Crawl.objects.filter(job__in=jobs, kind__in=kinds, ending=Crawl.Ending.FINISHED)
    latest = finished.order_by().values("job", "kind").annotate(last=Max("id")).values("last")
    for crawl in Crawl.objects.filter(pk__in=latest):
        length, key = timedelta(seconds=crawl.busy_seconds), (crawl.job_id, crawl.kind)
        if key not in found or length >= found[key].length:
            found[key] = Estimate(length, f"The last {crawl.kind} crawl took {roughly(length)}.")
    return found


def _from_pace(jobs: Sequence[Job]) -> dict[int, Estimate]:
    """Estimates from the pace. Hosts are crawled side by side, so the slowest one decides."""
    in_scope = reduce(add, map(F, COUNTS))
    place = Window(RowNumber(), partition_by="job", order_by=[in_scope.desc(), "host"])
    ranked = HostCount.objects.filter(job__in=jobs).annotate(in_scope=in_scope, place=place)
    rows = defaultdict(list)
    for row in (largest := ranked.filter(place__lte=_MOST_HOSTS).select_related("host")):
        rows[row.job_id].append(row)
    book, counts = rulebook.current(), host_counts.of_hosts([row.host_id for row in largest])
    lines = {pk: book.quotas.touching([r.host.origin for r in own]) for pk, own in rows.items()}
    keys = {line.key for own in lines.values() for line in own}
    matches = dict(Quota.objects.filter(key__among=keys).values_list("key", "matches"))

    def of(job: Job) -> Iterator[Estimate]:
        under_quota = Counter[Line]()
        for row in rows[job.pk]:
            host = row.host
            rule, known = book.rule_for(host.origin), host.statistics(counts[host.pk])
            pace = host_pace([pace_of(job.source)], rule, Robots(host.robots_txt), known)
            yield from overrun.at_pace(row.in_scope, pace)
            under_quota.update(dict.fromkeys(book.quotas.covering(host.origin), row.in_scope))
        # For a quota on a part of a site, only the matches of all jobs together are known. This
        # job's own number of documents caps that count.
        own = sum(row.in_scope for row in rows[job.pk])
        for line in lines.get(job.pk, ()):
            yield overrun.under_quota(under_quota[line] or min(matches.get(line.key, 0), own), line)

    longest = {job.pk: max(of(job), key=lambda one: one.length, default=None) for job in jobs}
    return {pk: one for pk, one in longest.items() if one}


def warning(schedule: Schedule, now: datetime) -> str:
    """A warning for a schedule that is being edited, given the job's other schedules, or ""."""
    job = schedule.job
    others = job.schedules.filter(kind=ScheduleKind.WINDOW).exclude(pk=schedule.pk)
    windows = [other.window for other in others]
    if schedule.kind == ScheduleKind.WINDOW:
        crawl = None if job.continuous else estimate(job, CrawlKind.FULL)
        return overrun.window_warning([*windows, schedule.window], crawl, now)
    if job.continuous and schedule.kind == ScheduleKind.INCREMENTAL:
        return "The job is continuous. These starts are skipped, unless it has been stopped."
    return overrun.start_warning(schedule.recurrence, windows, estimate(job, schedule.kind), now)
