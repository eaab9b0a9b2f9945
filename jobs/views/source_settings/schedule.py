"""The schedule editor: a dialog on the source's settings, and a page of its own without script."""

from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from jobs import tasks
from jobs.engine.lifecycle import schedules
from jobs.engine.manage import crawl_estimates
from jobs.forms.schedule import ScheduleForm, new_schedule
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.scheduling.calendar import runs_after, spans_after
from jobs.store import db_clock
from jobs.views.editing import EditLock
from jobs.views.shared import is_htmx, job_or_404

_RUNS_SHOWN = 5


class OfKind(NamedTuple):
    kind: str
    label: str
    schedules: list[Schedule]


def schedules_by_kind(job: Job) -> list[OfKind]:
    saved = list(job.schedules.all())
    return [
        OfKind(kind, label, [schedule for schedule in saved if schedule.kind == kind])
        for kind, label in ScheduleKind.choices
    ]


def schedule_add(request: HttpRequest, source_id: int, kind: str) -> HttpResponse:
    if kind not in ScheduleKind.values:
        raise Http404("Unknown kind of schedule.")
    schedule = new_schedule(kind, db_clock.now())
    schedule.job = job_or_404(source_id)
    return _editor(request, schedule)


def schedule_edit(request: HttpRequest, source_id: int, schedule_id: int) -> HttpResponse:
    schedule = get_object_or_404(job_or_404(source_id).schedules, pk=schedule_id)
    return _editor(request, schedule)


def _editor(request: HttpRequest, schedule: Schedule) -> HttpResponse:
    form, now = ScheduleForm(request.POST or None, instance=schedule), db_clock.now()
    is_preview = "preview" in request.POST
    edition = EditLock(request, schedule.job.source, ["schedules"])
    if schedule.pk and "delete" in request.POST and not edition.conflicts:
        with edition.saving():
            schedules.delete(schedule, now)
        return _done(request, schedule.job, "The schedule is deleted.")
    if form.is_valid() and not (is_preview or edition.conflicts):
        with edition.saving():
            schedules.save(schedule, now)
        return _done(request, schedule.job, "The schedule is saved, and in force.")
    context = {
        "job": schedule.job,
        "tab": "settings",
        "form": form,
        "edition": edition,
        "schedule": schedule,
        **({} if form.errors else _preview(schedule, now)),
    }
    fragment = "preview" if is_preview else "editor"
    response = render(request, f"schedule/{fragment if is_htmx(request) else 'page'}.html", context)
    add_never_cache_headers(response)
    return response


def _preview(schedule: Schedule, now: datetime) -> dict[str, Any]:
    zone = schedule.recurrence.zone
    if schedule.kind == ScheduleKind.WINDOW:
        spans = islice(spans_after(schedule.window, now), _RUNS_SHOWN)
        runs = [(start, f"{start.astimezone(zone):%H:%M} to ", end) for start, end in spans]
    else:
        runs = [(at, "", at) for at in islice(runs_after(schedule.recurrence, now), _RUNS_SHOWN)]
    return {
        "runs": [
            (start, f"{start.astimezone(zone):%a %d %b %Y}, {opens}{end.astimezone(zone):%H:%M %Z}")
            for start, opens, end in runs
        ],
        "warning": crawl_estimates.warning(schedule, now),
    }


def _done(request: HttpRequest, job: Job, told: str) -> HttpResponse:
    tasks.wake()
    if not is_htmx(request):
        return redirect(reverse("source_edit", args=[job.source_id], fragment="schedules"))
    context = {"job": job, "schedules": schedules_by_kind(job), "told": told}
    return render(request, "schedule/done.html", context)
