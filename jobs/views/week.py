"""A week of all jobs' schedules."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from jobs.engine.manage.crawl_estimates import estimates
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import JobState
from jobs.policy.scheduling.calendar import DAY, Span, open_spans, runs_after
from jobs.policy.scheduling.overrun import Estimate, busy_spans
from jobs.store import db_clock
from jobs.views.shared import PAGE_SIZE, living_jobs, number_parameter

_MOST_WEEKS_AHEAD = 520
# A shorter crawl would be too thin to see. Bars that then touch are drawn as one.
_THINNEST = timedelta(minutes=30)


class WeekBar(NamedTuple):
    """`x` and `width` are percentages of the week."""

    kind: str
    x: str
    width: str
    start: datetime
    title: str


def week_page(request: HttpRequest) -> HttpResponse:
    now, ahead = db_clock.now(), min(number_parameter(request, "week") or 0, _MOST_WEEKS_AHEAD)
    days = [timezone.localdate(now) + DAY * (7 * ahead + n) for n in range(8)]
    week = Span(_midnight(days[0]), _midnight(days[7]))
    scheduled = Exists(Schedule.objects.filter(job=OuterRef("pk")))
    jobs = living_jobs().filter(scheduled | Q(continuous=True)).prefetch_related("schedules")
    page = Paginator(jobs, PAGE_SIZE).get_page(request.GET.get("page"))
    lengths = estimates(list(page))
    context = {
        "page": page,
        "ahead": ahead,
        "days": [(day, _share(_midnight(day) - week.start, week)) for day in days[:7]],
        "now": None if ahead else _share(now - week.start, week),
        "rows": [(job, list(_bars(job, lengths, week, now))) for job in page],
        "unscheduled": living_jobs().filter(~scheduled, continuous=False).count(),
    }
    return render(request, "schedule/week.html", context)


def _bars(
    job: Job, lengths: Mapping[tuple[int, str], Estimate], week: Span, now: datetime
) -> Iterator[WeekBar]:
    def bar(kind: str, span: Span, title: str) -> WeekBar:
        length = min(span.end, week.end) - span.start
        return WeekBar(
            kind, _share(span.start - week.start, week), _share(length, week), span.start, title
        )

    schedules, windows = job.schedules.all(), job.windows
    spans = open_spans(windows, *week)
    yield from (bar("window", span, "Run window") for span in spans)
    open_times = spans if windows else [week]
    is_continuing = job.continuous and job.crawl is not None
    if is_continuing and job.state != JobState.PAUSED:
        yield from (bar("continuous", span, "Continuous crawl") for span in open_times)
    # A continuous crawl skips its incremental starts.
    for kind in (ScheduleKind.INCREMENTAL, ScheduleKind.FULL)[is_continuing:]:
        of_kind = [schedule for schedule in schedules if schedule.kind == kind]
        expected = lengths.get((job.pk, kind))
        length = max(expected.length, _THINNEST) if expected else _THINNEST
        for schedule in of_kind:
            runs = runs_after(schedule.recurrence, max(week.start - timedelta(seconds=1), now))
            for span in busy_spans(takewhile(lambda run: run < week.end, runs), length, open_times):
                yield bar(kind.value, span, f"{kind.label}. {expected.basis if expected else ''}")


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone()).astimezone(UTC)


def _share(length: timedelta, week: Span) -> str:
    return f"{100 * length / (week.end - week.start):.3f}%"
