"""What several screens need: their job, pages of a list, and live fragments."""

from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import models
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HTMX_STOP_POLLING

from jobs.models import Job
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import one_line
from jobs.store import keyset

PAGE_SIZE = 50
LARGEST_ID = 2**63 - 1

M = TypeVar("M", bound=models.Model)


def living_jobs() -> models.QuerySet[Job]:
    jobs = Job.objects.select_related("source", "crawl", "last_crawl")
    return jobs.exclude(state=JobState.DELETING).order_by("source__name")


def job_or_404(source_id: int) -> Job:
    return get_object_or_404(living_jobs(), source_id=source_id)


def unknown_action() -> HttpResponse:
    return HttpResponseBadRequest("Unknown action.", content_type="text/plain")


def text_parameter(request: HttpRequest, name: str) -> str:
    return one_line(request.GET.get(name, ""))


def number_parameter(request: HttpRequest, name: str) -> int | None:
    return number_in(request.GET.get(name, ""))


def number_in(text: str) -> int | None:
    return min(int(text[:20]), LARGEST_ID) if text.isascii() and text.isdigit() else None


class ListPage(NamedTuple, Generic[M]):
    """`next_after`: the `after` parameter of the next page, if there is one.

    `is_partial`: more rows may belong on this page. See `first_part`.
    """

    rows: list[M]
    next_after: int | None
    is_first: bool
    is_partial: bool = False


def page_of(
    request: HttpRequest, rows: models.QuerySet[M], newest_first: bool = False
) -> ListPage[M]:
    """The page that the request's `after` parameter asks for."""
    read = keyset.reader(rows, "-pk" if newest_first else "pk")
    return page_after(number_parameter(request, "after"), read)


def page_after(after: int | None, read: keyset.Reader[M], key: str = "pk") -> ListPage[M]:
    """Past the end of the list, the first page is shown."""
    rows, next_after = keyset.page(read, after, PAGE_SIZE, attrgetter(key))
    if after is not None and not rows:
        return page_after(None, read, key)
    return ListPage(rows, next_after, after is None)


class Some(NamedTuple, Generic[M]):
    """The start of a list that has no pages. `parts/more.html` tells of the rest."""

    rows: list[M]
    more: int


def first_of(rows: models.QuerySet[M], most: int) -> Some[M]:
    found = list(rows[: most + 1])
    return Some(found[:most], rows.count() - most if found[most:] else 0)


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def render_live(
    request: HttpRequest, folder: str, context: dict[str, Any], live: bool, expecting: bool = False
) -> HttpResponse:
    """One address answers with the page or, to a poll, with the part that changes.

    A page that is only `expecting` a change polls slowly.
    """
    context["live"] = polls = live or expecting
    is_poll = is_htmx(request)
    template = f"{folder}/live.html" if is_poll else f"{folder}/page.html"
    response = render(
        request, template, context, status=HTMX_STOP_POLLING if is_poll and not polls else 200
    )
    response["Crawladmin-Poll-Seconds"] = 1 if live else 10
    add_never_cache_headers(response)  # or "back" would show the fragment in place of the page
    return response
