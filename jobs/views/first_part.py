"""Answering a filter by text at once, however long the list.

No index helps to find a part of an address, and one would slow every crawl. So the first answer
looks at the list's next rows only. If they do not fill the page, `parts/searching.html` asks again
for the whole answer.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from jobs.store import documents, keyset
from jobs.views.shared import PAGE_SIZE, ListPage, number_parameter, page_after, text_parameter

M = TypeVar("M", bound=Model)

FIRST_ROWS = 20_000


def first_edge(request: HttpRequest, edge: Callable[[int | None, int], int | None]) -> int | None:
    """The key at which this request stops looking, or None if it looks at all rows."""
    if not text_parameter(request, "q") or "whole" in request.GET:
        return None
    return edge(number_parameter(request, "after"), FIRST_ROWS)


def documents_edge(request: HttpRequest, job_id: int) -> int | None:
    return first_edge(request, partial(keyset.edge, documents.of_job(job_id)))


def page_so_far(request: HttpRequest, read: keyset.Reader[M], is_cut: bool) -> ListPage[M]:
    """`is_cut`: the reader stops at the `first_edge`."""
    after = number_parameter(request, "after")
    if not is_cut:
        return page_after(after, read)
    rows, next_after = keyset.page(read, after, PAGE_SIZE)
    return ListPage(rows, next_after, after is None, is_partial=next_after is None)


def page_of_documents(request: HttpRequest, job_id: int, found: QuerySet[M]) -> ListPage[M]:
    edge = documents_edge(request, job_id)
    near = found if edge is None else found.filter(id__lte=edge)
    return page_so_far(request, keyset.reader(near), edge is not None)
