"""The search's settings, synonyms, promoted results and reports.

Each of them may hold words of restricted documents, so even reading needs an administrator.
"""

from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Query, Status
from pydantic import BaseModel, ConfigDict, Field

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
from jobs.config import history, schemas, search
from jobs.config.values import Values
from jobs.engine.search import query_log
from jobs.engine.search.query_log import QueryReport
from jobs.models import PromotedResult, SearchSettings, SynonymList
from jobs.policy.common.roles import Role
from jobs.store import db_clock
from jobs.views.access import actor_of

routes = router("Search administration", to_read=Role.ADMINISTRATOR)
_MOST_ROWS = 10**9


class Synonyms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    synonyms: list[schemas.SynonymGroup] = Field(description="Groups that mean the same.")


class StoredPromotedResult(schemas.PromotedResultKeys, total=False):
    id: int


class ReportedQuery(BaseModel):
    query: str
    searches: int
    found_nothing: int
    found_partly: int = Field(description="Searches in which no hit had every word.")
    by_visitors: int


@routes.get("/search/settings", response=answers(schemas.SearchSettingsKeys))
def get_search_settings(request: HttpRequest) -> Any:
    return search.describe_settings(SearchSettings.current())


@routes.patch(
    "/search/settings",
    response=answers(schemas.SearchSettingsKeys),
    openapi_extra=example(sites=["https://intranet.example.com"]),
)
def edit_search_settings(request: HttpRequest, settings: Body[schemas.SearchSettingsKeys]) -> Any:
    with history.recording(actor_of(request), SearchSettings.objects.get_or_create(pk=1)[0]):
        search.save_settings(settings)
    return get_search_settings(request)


@routes.get("/search/synonyms", response=answers(Synonyms))
def get_synonyms(request: HttpRequest) -> Any:
    return Synonyms(synonyms=SynonymList.current().groups)


@routes.put(
    "/search/synonyms",
    response=answers(Synonyms),
    openapi_extra=example(synonyms=[["holiday", "vacation", "annual leave"]]),
)
def replace_synonyms(request: HttpRequest, given: Body[Synonyms]) -> Any:
    with history.recording(actor_of(request), SynonymList.objects.get_or_create(pk=1)[0]):
        search.save_synonyms(given.synonyms)
    return get_synonyms(request)


@routes.post(
    "/search/synonyms",
    response=answers(Synonyms),
    openapi_extra=example(synonyms=[["HR", "human resources"]]),
)
def add_synonyms(request: HttpRequest, given: Body[Synonyms]) -> Any:
    """The groups are put before those that are stored."""
    with history.recording(actor_of(request), SynonymList.objects.get_or_create(pk=1)[0]):
        search.save_synonyms(given.synonyms + SynonymList.current().groups)
    return get_synonyms(request)


def _promoted(result: PromotedResult) -> Values:
    return {"id": result.pk, **search.describe_promoted(result)}


def _save_promoted(
    request: HttpRequest, result: PromotedResult, given: schemas.PromotedResultKeys
) -> Values:
    with history.recording(actor_of(request), result):
        search.save_promoted(result, given)
    return _promoted(result)


@routes.get("/search/promoted-results", response=answers(ResultPage[StoredPromotedResult]))
def list_promoted_results(
    request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    return page(PromotedResult.objects.all(), cursor, limit, each(_promoted))


@routes.post(
    "/search/promoted-results",
    response=answers(StoredPromotedResult, 201),
    openapi_extra=example(
        queries=["holiday"], title="Book your leave", address="https://hr.example.com/leave"
    ),
)
def add_promoted_result(request: HttpRequest, given: Body[schemas.PromotedResultKeys]) -> Any:
    return Status(201, _save_promoted(request, PromotedResult(), given))


@routes.get("/search/promoted-results/{promoted_id}", response=answers(StoredPromotedResult))
def get_promoted_result(request: HttpRequest, promoted_id: Id) -> Any:
    return _promoted(get_object_or_404(PromotedResult, pk=promoted_id))


@routes.patch(
    "/search/promoted-results/{promoted_id}",
    response=answers(StoredPromotedResult),
    openapi_extra=example(description="Ask for days off, and see how many are left."),
)
def edit_promoted_result(
    request: HttpRequest, promoted_id: Id, given: Body[schemas.PromotedResultKeys]
) -> Any:
    return _save_promoted(request, get_object_or_404(PromotedResult, pk=promoted_id), given)


@routes.delete("/search/promoted-results/{promoted_id}", response=answers(None, 204))
def delete_promoted_result(request: HttpRequest, promoted_id: Id) -> Any:
    result = get_object_or_404(PromotedResult, pk=promoted_id)
    with history.recording(actor_of(request), result):
        result.delete()
    return Status(204, None)


@routes.get("/search/queries", response=answers(ResultPage[ReportedQuery]))
def report_queries(
    request: HttpRequest,
    report: Annotated[
        QueryReport,
        Query(description="All queries, those that found nothing, or those found only in part."),
    ] = QueryReport.COMMONEST,
    days: Annotated[int, Query(ge=1, le=36_500, description="Counting today, in UTC.")] = 30,
    cursor: Cursor = "",
    limit: Limit = USUAL_LIMIT,
) -> Any:
    """The most frequent come first."""
    start = min(int(cursor or 0), _MOST_ROWS)
    rows = list(query_log.report(report, days, db_clock.now())[start : start + limit + 1])
    items = [
        ReportedQuery(
            query=row["query"],
            searches=row["total"],
            found_nothing=row["nothing"],
            found_partly=row["partly"],
            by_visitors=row["visitors"],
        )
        for row in rows[:limit]
    ]
    return {"items": items, "next": str(start + limit) if rows[limit:] else None}
