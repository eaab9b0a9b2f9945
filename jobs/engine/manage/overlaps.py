"""When the scheduled crawls are expected to run, and where they meet on a host.

To find that takes every schedule, so the watch keeps the answer for the coming weeks ready.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from django.db.models import Exists, OuterRef, QuerySet

from jobs.engine.manage.crawl_estimates import estimates
from jobs.models import ComingOverlaps, HistoryEntry, Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import JobState
from jobs.policy.scheduling.calendar import DAY, Span, open_spans, runs_after
from jobs.policy.scheduling.overlap import Overlap, overlaps, shared_with
from jobs.policy.scheduling.overrun import Estimate, busy_spans
from jobs.store import source_hosts

Lengths = Mapping[tuple[int, str], Estimate]
Timetable = dict[str, dict[int, list[Span]]]
"""By host and job id, when the job crawls."""

UNKNOWN_LENGTH, _LEAST_LENGTH = timedelta(minutes=10), timedelta(minutes=1)
_RENEWED_AFTER, _GOOD_FOR = timedelta(minutes=5), timedelta(minutes=10)
_WEEK, _WEEKS_KEPT = 7 * DAY, 5


def length_of(lengths: Lengths, job: Job, kind: str) -> timedelta:
    expected = lengths.get((job.pk, kind))
    return max(expected.length, _LEAST_LENGTH) if expected else UNKNOWN_LENGTH


def crawl_times(
    job: Job, schedules: Sequence[Schedule], lengths: Lengths, period: Span, now: datetime
) -> dict[ScheduleKind, list[Span]]:
    """When these schedules would have the job crawl, as far as the windows among them allow."""
    windows = [schedule.window for schedule in schedules if schedule.kind == ScheduleKind.WINDOW]
    open_times = open_spans(windows, *period) if windows else [period]
    found: dict[ScheduleKind, list[Span]] = defaultdict(list)
    is_continuing = job.continuous and job.crawl_id is not None  # it skips incremental starts
    for schedule in schedules:
        kind = ScheduleKind(schedule.kind)
        if kind == ScheduleKind.FULL or (kind == ScheduleKind.INCREMENTAL and not is_continuing):
            runs = runs_after(schedule.recurrence, max(period.start - timedelta(seconds=1), now))
            within = takewhile(lambda run: run < period.end, runs)
            found[kind] += busy_spans(within, length_of(lengths, job, kind), open_times)
    return found


def scheduled_jobs() -> QuerySet[Job]:
    starts = Schedule.objects.filter(job=OuterRef("pk")).exclude(kind=ScheduleKind.WINDOW)
    return Job.objects.exclude(state=JobState.DELETING).filter(Exists(starts))


def timetable(
    plans: Iterable[tuple[Job, Sequence[Schedule]]],
    hosts: Mapping[int, Sequence[str]],
    lengths: Lengths,
    period: Span,
    now: datetime,
) -> Timetable:
    found: Timetable = defaultdict(dict)
    for job, schedules in plans:
        times = crawl_times(job, schedules, lengths, period, now).values()
        for host in hosts.get(job.pk, ()):
            found[host][job.pk] = [span for spans in times for span in spans]
    return found


def by_host(table: Timetable) -> dict[str, list[Overlap]]:
    return {host: found for host, busy in table.items() if (found := overlaps(busy))}


def during(period: Span, now: datetime) -> dict[str, list[Overlap]]:
    """By host, the overlaps of the period that are still to come."""
    ahead = round((period.end - now) / _WEEK) - 1
    covered = _days_of(ahead, now)
    is_covered = covered.start <= period.start and period.end <= covered.end - _GOOD_FOR
    if not (is_covered and (kept := _kept(ahead, _GOOD_FOR, now))):
        return _work_out(period, now)
    start, end = max(period.start, now).timestamp(), period.end.timestamp()
    found = {
        host: [
            Overlap(_moment(max(since, start)), _moment(min(until, end)), most, frozenset(jobs))
            for since, until, most, jobs in stored
            if since < end and until > start
        ]
        for host, stored in kept.by_host.items()
    }
    return {host: some for host, some in found.items() if some}


def schedules_behind(host: str, at: datetime, now: datetime) -> list[Schedule]:
    """Those whose crawls meet on the host, in the overlap that begins at that time."""
    period = Span(at - DAY, at + DAY)
    found = (one for one in _work_out(period, now).get(host, ()) if one.end > at)
    if (overlap := next(found, None)) is None:
        return []
    jobs = list(
        Job.objects.filter(id__among=overlap.jobs)
        .select_related("source")
        .prefetch_related("schedules")
    )
    lengths = estimates(jobs)

    def is_in_it(job: Job, schedule: Schedule) -> bool:
        windows = [one for one in job.schedules.all() if one.kind == ScheduleKind.WINDOW]
        times = crawl_times(job, [schedule, *windows], lengths, period, now)
        return any(shared_with(times[ScheduleKind(schedule.kind)], [overlap]))

    return [one for job in jobs for one in job.schedules.all() if is_in_it(job, one)]


def keep_ready(now: datetime) -> None:
    for ahead in range(_WEEKS_KEPT):
        if _kept(ahead, _RENEWED_AFTER, now):
            continue
        last_edit = _last_edit()
        found = {
            host: [[o.start.timestamp(), o.end.timestamp(), o.most, sorted(o.jobs)] for o in some]
            for host, some in _work_out(_days_of(ahead, now), now).items()
        }
        values = {"last_edit": last_edit, "timestamp": now.timestamp(), "by_host": found}
        ComingOverlaps.objects.update_or_create(pk=ahead + 1, defaults=values)


def _days_of(ahead: int, now: datetime) -> Span:
    """They take in a week's seven days in any time zone, and a crawl that began the day before."""
    return Span(now + ahead * _WEEK - 2 * DAY, now + (ahead + 1) * _WEEK + DAY)


def _kept(ahead: int, age: timedelta, now: datetime) -> ComingOverlaps | None:
    recent = ((now - age).timestamp(), now.timestamp())
    rows = ComingOverlaps.objects.filter(pk=ahead + 1, timestamp__range=recent)
    return rows.filter(last_edit=_last_edit()).first()


def _last_edit() -> int:
    edits = HistoryEntry.objects.exclude(edit="").order_by("-id")
    return edits.values_list("id", flat=True).first() or 0


def _work_out(period: Span, now: datetime) -> dict[str, list[Overlap]]:
    hosts = source_hosts.of_jobs(list(scheduled_jobs().values_list("pk", flat=True)))
    users = Counter(host for some in hosts.values() for host in some)
    sharing = [pk for pk, some in hosts.items() if any(users[host] > 1 for host in some)]
    rows = Job.objects.filter(id__among=sharing).select_related("source")
    jobs = list(rows.defer("census").prefetch_related("schedules"))
    plans = ((job, list(job.schedules.all())) for job in jobs)
    return by_host(timetable(plans, hosts, estimates(jobs), period, now))


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
