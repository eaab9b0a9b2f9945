"""The list of content sources."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from jobs.engine.diagnostics import concerns
from jobs.engine.diagnostics.concerns import Concern
from jobs.engine.diagnostics.job_status import Status, statuses
from jobs.forms.source_filter import ORDERS, SourceFilter, in_order
from jobs.models import Job
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import JobState
from jobs.policy.common.teams import TeamRole
from jobs.sample.server import running_address
from jobs.store import db_clock
from jobs.views.access import privileges_of
from jobs.views.shared import number_parameter, render_live, text_parameter
from jobs.views.source_list.source_operations import offered_to
from jobs.views.source_list.sparklines import Sparkline, sparkline_of

_PAGE_SIZES = (20, 50, 100)


class SourceRow(NamedTuple):
    job: Job
    status: Status
    next_start: tuple[datetime, str] | None
    troubles: Sequence[Concern]
    trend: Sparkline | None
    may_operate: bool
    may_edit: bool


class ColumnHead(NamedTuple):
    """`sort`: what a click on it asks for. `direction`: for aria-sort, if the list is so sorted."""

    label: str
    sort: str
    direction: str


def page_of_jobs(
    request: HttpRequest, jobs: QuerySet[Job], *related: str
) -> tuple["Page[Any]", list[Job]]:
    """Only ids are sorted and counted, since a job's row is wide."""
    size = number_parameter(request, "size")
    ids = list(in_order(jobs, text_parameter(request, "sort")).values_list("pk", flat=True))
    paginator = Paginator(ids, size if size in _PAGE_SIZES else _PAGE_SIZES[0])
    page = paginator.get_page(request.GET.get("page"))
    by_id = Job.objects.select_related(*related).in_bulk(list(page))
    return page, [by_id[pk] for pk in page if pk in by_id]


def source_list(request: HttpRequest) -> HttpResponse:
    now, chosen, privileges = db_clock.now(), SourceFilter(request.GET), privileges_of(request)
    related = ("source__login", "source__team", "crawl", "last_crawl", "trend")
    page, jobs = page_of_jobs(request, chosen.narrow(Job.objects.all(), now), *related)
    troubles = concerns.by_job(now, [job.pk for job in jobs])

    def may(role: TeamRole, job: Job) -> bool:
        return job.state != JobState.DELETING and privileges.allows(role, job.source.team_id)

    rows = [
        SourceRow(
            job,
            status,
            _next_start(job, status),
            troubles.get(job.pk, ()),
            sparkline_of(job),
            may(TeamRole.OPERATOR, job),
            may(TeamRole.EDITOR, job),
        )
        for job, status in zip(jobs, statuses(jobs, now), strict=True)
    ]
    has_sources = bool(rows or (chosen.given and Job.objects.exists()))
    sort = text_parameter(request, "sort") or "name"
    context = {
        "page": page,
        "rows": rows,
        "filter": chosen,
        "sort": sort,
        "heads": {name: _head(name, sort) for name in ORDERS},
        "sizes": _PAGE_SIZES,
        "operations": offered_to(privileges),
        "has_sources": has_sources,
        "has_sample": not has_sources and running_address(settings.HOME),
    }
    live = any(row.status.live for row in rows)
    may_come_to_match = has_sources and not chosen.given.keys().isdisjoint(("state", "attention"))
    expecting = may_come_to_match or any(row.status.expecting for row in rows)
    return render_live(request, "source_list", context, live, expecting)


def _next_start(job: Job, status: Status) -> tuple[datetime, str] | None:
    """Its time and kind. A continuous crawl skips its incremental starts."""
    starts = [(at, kind) for kind, at in status.next_starts.items()]
    if job.continuous and job.crawl:
        starts = [start for start in starts if start[1] == ScheduleKind.FULL]
    return min(starts, default=None)


def _head(name: str, sort: str) -> ColumnHead:
    order = ORDERS[name]
    if sort == name:
        return ColumnHead(order.label, f"-{name}", "ascending")
    if sort == f"-{name}":
        return ColumnHead(order.label, name, "descending")
    return ColumnHead(order.label, order.first, "")
