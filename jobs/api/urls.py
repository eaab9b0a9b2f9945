"""The API's routes, its docs, and the one shape of its errors."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError as FormError
from django.db import IntegrityError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path, re_path
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from jobs.api import (
    documents,
    jobs,
    moves,
    outputs,
    overview,
    politeness,
    search,
    search_admin,
    sources,
    teams,
    traps,
)
from jobs.config import schemas
from jobs.config.editors import NotForEditors
from jobs.config.values import Invalid, Problem, key_of
from jobs.models import Job
from jobs.policy.common.job_states import NotNow
from jobs.views.access import with_token
from jobs.views.search_page.search_access import public_operation

api = NinjaAPI(
    title="crawladmin",
    version="1",
    description="Send a token as `Authorization: Bearer …`. Make one under System, API tokens. "
    "A secret is shown as `(stored)`, and sending that back keeps it.",
    urls_namespace="api",
    docs_url=None,
)
for module in (
    sources,
    moves,
    traps,
    jobs,
    politeness,
    outputs,
    documents,
    overview,
    search,
    search_admin,
    teams,
):
    api.add_router("", module.routes)


def _error(status: int, told: str, problems: Iterable[Problem] = ()) -> HttpResponse:
    listed = [{"key": key_of(path), "message": message} for path, message in problems]
    return JsonResponse({"error": told, "problems": listed}, status=status)


def _refusal(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case ValidationError():
            found = (
                schemas.problem(e, e["loc"][2 if e["loc"][0] == "body" else 1 :])
                for e in error.errors
            )
            return _error(422, "The request is not valid.", found)
        case Invalid():
            told = (
                "The request is not valid." if request.method == "GET" else "Nothing was changed."
            )
            return _error(422, told, error.problems)
        case NotForEditors():
            return _error(403, str(error), error.problems)
        case FormError():
            return _error(422, " ".join(error.messages))
        case HttpError():
            return _error(error.status_code, str(error))
        case NotNow():
            return _error(409, str(error))
        case IntegrityError():
            return _error(409, "Another request has just changed it. Try again.")
    return _error(404, "There is no such thing.")


for _kind in (ValidationError, Invalid, FormError, HttpError, NotNow, IntegrityError, Http404):
    api.add_exception_handler(_kind, _refusal)
api.add_exception_handler(Job.DoesNotExist, _refusal)
api.add_exception_handler(NotForEditors, _refusal)


def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "system/api_docs.html")


app_name = "api"
urlpatterns: list[Any] = [path("docs", docs, name="docs"), *api.urls[0]]
urlpatterns = [route for route in urlpatterns if route.name != "api-root"]
urlpatterns += [path("", docs, name="api-root")]
urlpatterns += [
    re_path("", lambda request: _error(404, "There is no such route. See /api/v1/docs"))
]
for _route in urlpatterns:
    if _route.name in ("search_documents", "suggest_queries"):
        _route.callback = public_operation(_route.callback, _route.name == "suggest_queries")
    else:
        _is_for_people = _route.name in ("docs", "api-root", "openapi-json")
        _route.callback = with_token(_route.callback, or_login=_is_for_people)
