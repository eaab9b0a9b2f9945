"""Content sources, and their schedules."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Body, Header, Query, Status
from ninja.errors import HttpError
from pydantic import Field

from jobs import tasks
from jobs.api.base import (
    USUAL_LIMIT,
    Cursor,
    Id,
    Limit,
    ResultPage,
    answers,
    each,
    example,
    page,
    router,
)
from jobs.api.source_filters import SourceFilters
from jobs.config import editors, history, schedules, schemas, sources
from jobs.config.source_schema import source_keys
from jobs.config.values import Values, masked
from jobs.engine.lifecycle import schedules as live_schedules
from jobs.engine.manage import sources as live_sources
from jobs.forms.source_filter import SourceFilter
from jobs.models import ContentSource, Job, Schedule
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import privileges_of, visible_to
from jobs.views.editing import recording

routes = router("Content sources", to_write=TeamRole.EDITOR)


SourceKeys: Any = source_keys()
StoredSource: Any = source_keys(
    "StoredSource",
    id=int,
    follows=Annotated[list[str], Field(description="What the edit has caused.")],
)


class StoredSchedule(schemas.ScheduleKeys, total=False):
    id: int
    sentence: str
    next_at: datetime | None


def _source(source_id: int) -> ContentSource:
    return get_object_or_404(live_sources.living(), pk=source_id)


def _shown(request: HttpRequest, source: ContentSource) -> Values:
    shown: Values = {"id": source.pk, **masked(sources.describe(source))}
    for rule in shown["rules"]:
        rule["pattern"] = visible_to(request).of_rules(source.job.pk, rule["pattern"])
    return shown


@routes.get("/sources", response=answers(ResultPage[StoredSource]))
def list_sources(
    request: HttpRequest,
    filters: Query[SourceFilters],
    cursor: Cursor = "",
    limit: Limit = USUAL_LIMIT,
) -> Any:
    """With several filters, a source must match all."""
    jobs = SourceFilter(filters.model_dump()).narrow(Job.objects.all(), db_clock.now())
    rows = live_sources.living().filter(job__in=jobs)
    rows = rows.select_related("job").prefetch_related(*sources.RELATED)
    return page(rows, cursor, limit, each(partial(_shown, request)))


@routes.post(
    "/sources",
    response=answers(StoredSource, 201),
    openapi_extra=example(
        name="Intranet",
        start_addresses=["https://intranet.example.com/"],
        rules=[{"action": "exclude", "pattern": "*/print/*"}],
    ),
)
def add_source(request: HttpRequest, settings: Body[SourceKeys]) -> Any:
    """It needs `start_addresses` or `kind: database`. Unless it is continuous, no crawl starts."""
    source, privileges = ContentSource(), privileges_of(request)
    if len(own := editors.teams_to_choose(privileges, source)) == 1:
        settings.setdefault("team", own[0].name)
    editors.check_folders(privileges, settings.get("start_addresses", ()))
    with recording(request, source):
        follows = sources.save(source, settings, False, db_clock.now())
    tasks.wake()
    return Status(201, _shown(request, _source(source.pk)) | {"follows": follows})


@routes.get("/sources/{source_id}", response=answers(StoredSource))
def get_source(request: HttpRequest, response: HttpResponse, source_id: Id) -> Any:
    """Its ETag changes with every edit."""
    response["ETag"] = f'"{history.version_of(ContentSource(pk=source_id))}"'
    return _shown(request, _source(source_id))


@routes.patch(
    "/sources/{source_id}",
    response=answers(StoredSource),
    openapi_extra=example(connections=2, delay=0.5),
)
def edit_source(
    request: HttpRequest,
    source_id: Id,
    settings: Body[SourceKeys],
    if_match: Annotated[str, Header(alias="If-Match", description="The ETag that you read.")] = "",
) -> Any:
    """A key that is left out stays as it is, and a list replaces the stored one."""
    with recording(request, source := _source(source_id)):
        if if_match not in ("", "*", f'"{history.version_of(source)}"'):
            raise HttpError(412, "The source has been edited since you read it.")
        editors.check_folders(privileges_of(request), settings.get("start_addresses", ()))
        if "rules" in settings:
            settings["rules"] = editors.with_hidden_rules(
                visible_to(request), source, settings["rules"]
            )
        follows = sources.save(_source(source_id), settings, False, db_clock.now())
    tasks.wake()
    return _shown(request, _source(source_id)) | {"follows": follows}


@routes.delete("/sources/{source_id}", response=answers(None, 204))
def delete_source(request: HttpRequest, source_id: Id) -> Any:
    """Its documents are taken out of every output."""
    with recording(request, source := _source(source_id)):
        live_sources.delete(source, db_clock.now())
    tasks.wake()
    return Status(204, None)


def _shown_schedule(schedule: Schedule) -> Values:
    told = {"id": schedule.pk, "sentence": str(schedule), "next_at": schedule.next_at}
    return told | schedules.describe(schedule)


def _save_schedule(request: HttpRequest, schedule: Schedule, given: schemas.ScheduleKeys) -> Values:
    with recording(request, schedule.job.source):
        schedules.fill(schedule, given)
        live_schedules.save(schedule, db_clock.now())
    return _shown_schedule(schedule)


def _schedule(source_id: int, schedule_id: int) -> Schedule:
    return get_object_or_404(_source(source_id).job.schedules, pk=schedule_id)


_SCHEDULES, _TAGS = "/sources/{source_id}/schedules", ["Schedules"]


@routes.get(_SCHEDULES, response=answers(ResultPage[StoredSchedule]), tags=_TAGS)
def list_schedules(
    request: HttpRequest, source_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    return page(_source(source_id).job.schedules.all(), cursor, limit, each(_shown_schedule))


@routes.post(
    _SCHEDULES,
    response=answers(StoredSchedule, 201),
    tags=_TAGS,
    openapi_extra=example(kind="full", weekdays=["sun"], start="03:00", zone="Europe/Berlin"),
)
def add_schedule(request: HttpRequest, source_id: Id, settings: Body[schemas.ScheduleKeys]) -> Any:
    """It needs `kind`. Unless told otherwise, it is daily at 02:00 UTC."""
    return Status(201, _save_schedule(request, Schedule(job=_source(source_id).job), settings))


@routes.patch(
    _SCHEDULES + "/{schedule_id}",
    response=answers(StoredSchedule),
    tags=_TAGS,
    openapi_extra=example(zone="Europe/London"),
)
def edit_schedule(
    request: HttpRequest, source_id: Id, schedule_id: Id, settings: Body[schemas.ScheduleKeys]
) -> Any:
    return _save_schedule(request, _schedule(source_id, schedule_id), settings)


@routes.delete(_SCHEDULES + "/{schedule_id}", response=answers(None, 204), tags=_TAGS)
def delete_schedule(request: HttpRequest, source_id: Id, schedule_id: Id) -> Any:
    schedule = _schedule(source_id, schedule_id)
    with recording(request, schedule.job.source):
        live_schedules.delete(schedule, db_clock.now())
    return Status(204, None)
