"""A week of all jobs' schedules, and the hosts on which their crawls overlap."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.db.models import prefetch_related_objects as prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString

from jobs.engine.manage import overlaps
from jobs.engine.manage.crawl_estimates import estimates
from jobs.forms.source_filter import SourceFilter
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import JobState
from jobs.policy.common.teams import TeamRole
from jobs.policy.scheduling.calendar import DAY, Span, open_spans
from jobs.policy.scheduling.overlap import Overlap, merged, shared_with
from jobs.policy.scheduling.schedule_sentences import WEEKDAYS
from jobs.store import db_clock
from jobs.views.access import privileges_of
from jobs.views.shared import number_parameter
from jobs.views.source_list.source_list import page_of_jobs

_MOST_WEEKS_AHEAD = 520
_HOSTS_SHOWN = 5
# A shorter crawl would be too thin to see. Bars that then touch are drawn as one.
_THINNEST = timedelta(minutes=30)
# Each kind of bar's distance from the top of its row, and its height, as percentages.
_LANES = {
    "window": (0, 100),
    "full": (10, 28),
    "incremental": (44, 28),
    "continuous": (44, 28),
    "overlap": (80, 14),
}


class WeekRow(NamedTuple):
    """`bars`: as SVG. `crowded`: the hosts on which its crawls overlap with others."""

    job: Job
    bars: str
    crowded: list[str]


class CrowdedHost(NamedTuple):
    origin: str
    jobs: frozenset[int]
    worst: Overlap
    overlaps: Sequence[Overlap]


def week_page(request: HttpRequest) -> HttpResponse:
    now, ahead = db_clock.now(), min(number_parameter(request, "week") or 0, _MOST_WEEKS_AHEAD)
    days = [timezone.localdate(now) + DAY * (7 * ahead + n) for n in range(8)]
    week, chosen = Span(_midnight(days[0]), _midnight(days[7])), SourceFilter(request.GET)
    matching = chosen.narrow(Job.objects.exclude(state=JobState.DELETING), now)
    planned = matching.filter(
        Exists(Schedule.objects.filter(job=OuterRef("pk"))) | Q(continuous=True)
    )
    page, jobs = page_of_jobs(request, planned, "source", "crawl")
    prefetch(jobs, "schedules")
    lengths, crowded = estimates(jobs), _crowded(overlaps.during(week, now))
    if host := chosen.given.get("host"):
        crowded = [one for one in crowded if one.origin == host]
    elif chosen.given:
        ids = set(page.paginator.object_list)
        crowded = [one for one in crowded if not ids.isdisjoint(one.jobs)]
    shown = crowded if "hosts" in request.GET else crowded[:_HOSTS_SHOWN]
    context = {
        "page": page,
        "filter": chosen,
        "ahead": ahead,
        "days": [(day, _share(_midnight(day) - week.start, week)) for day in days[:7]],
        "now": None if ahead else _share(now - week.start, week),
        "rows": [_row(job, lengths, crowded, week, now) for job in jobs],
        "crowded": [(one, _svg(_marks(one.overlaps), week, (25, 50))) for one in shown],
        "more_hosts": len(crowded) - len(shown),
        "may_schedule": privileges_of(request).allows_somewhere(TeamRole.EDITOR),
        "unscheduled": matching.count() - page.paginator.count,
    }
    return render(request, "schedule/week.html", context)


def _crowded(found: Mapping[str, Sequence[Overlap]]) -> list[CrowdedHost]:
    """The most crowded first."""
    hosts = (
        CrowdedHost(
            origin,
            frozenset().union(*(overlap.jobs for overlap in some)),
            max(some, key=lambda overlap: overlap.most),
            some,
        )
        for origin, some in found.items()
    )
    return sorted(hosts, key=lambda host: (-host.worst.most, -len(host.jobs), host.origin))


def _row(
    job: Job, lengths: overlaps.Lengths, crowded: Sequence[CrowdedHost], week: Span, now: datetime
) -> WeekRow:
    windows = job.windows
    open_times = open_spans(windows, *week)
    bars = [("window", span, "Run window") for span in open_times]
    if job.continuous and job.crawl is not None and job.state != JobState.PAUSED:
        bars += [("continuous", s, "Continuous crawl") for s in (open_times if windows else [week])]
    times = overlaps.crawl_times(job, list(job.schedules.all()), lengths, week, now)
    for kind, spans in times.items():
        expected = lengths.get((job.pk, kind))
        title = f"{ScheduleKind(kind).label}. {expected.basis if expected else ''}"
        bars += [(kind.value, span, title) for span in _visible(spans)]
    hosts = [host for host in crowded if job.pk in host.jobs]
    own = [span for spans in times.values() for span in spans]
    for host in hosts:
        shared = shared_with(own, [one for one in host.overlaps if job.pk in one.jobs])
        bars += [("overlap", s, f"Overlaps on {host.origin}") for s in _visible(list(shared))]
    return WeekRow(job, _svg(bars, week), [host.origin for host in hosts])


def _marks(found: Sequence[Overlap]) -> list[tuple[str, Span, str]]:
    spans = [Span(overlap.start, overlap.end) for overlap in found]
    return [("overlap", span, "Crawls overlap") for span in _visible(spans)]


def _visible(spans: Sequence[Span]) -> list[Span]:
    return merged(Span(start, max(end, start + _THINNEST)) for start, end in spans)


def _svg(
    bars: Sequence[tuple[str, Span, str]], week: Span, lane: tuple[int, int] | None = None
) -> str:
    """Each bar is a kind, a span and a title. A template would take several times as long."""
    zone, titles, drawn = timezone.get_current_timezone(), {}, []
    for kind, (start, end), title in bars:
        if title not in titles:
            titles[title] = escape(title)
        (top, height), at = lane or _LANES[kind], start.astimezone(zone)
        x, width = _share(start - week.start, week), _share(min(end, week.end) - start, week)
        drawn.append(
            f'<rect class="{kind}" x="{x}" width="{width}" y="{top}%" height="{height}%">'
            f"<title>{WEEKDAYS[at.weekday()][:3]} {at.hour:02}:{at.minute:02}: {titles[title]}"
            "</title></rect>"
        )
    return SafeString("".join(drawn))


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone()).astimezone(UTC)


def _share(length: timedelta, week: Span) -> str:
    return f"{100 * length / (week.end - week.start):.3f}%"
