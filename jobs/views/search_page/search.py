"""The search page, for employees and visitors, and its suggestions."""

import math
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import render

from crawladmin.referrer import referring_page
from jobs.engine.people.readers import UnknownName
from jobs.engine.search.answers import Order, Question
from jobs.engine.search.searching import search
from jobs.engine.search.suggestions import suggest
from jobs.models import SearchEntry
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line
from jobs.policy.scope.file_types import OFFERED_TYPES
from jobs.policy.search.query import QueryError
from jobs.store.search.ranking import MOST_HITS
from jobs.store.visibility import Visibility
from jobs.views.access import may_search_as_others, role_of, visible_as_typed
from jobs.views.search_page.search_access import is_embedded, is_visitor
from jobs.views.search_page.search_facets import (
    FilterLink,
    chosen_links,
    facet_groups,
    link_with,
    type_label,
)
from jobs.views.search_page.search_filters import MOST_CHOICES, SearchFilters, sources_for
from jobs.views.shared import number_in, number_parameter, text_parameter

HITS_A_PAGE = 10
_ORDERS = {Order.RELEVANCE: "Best match", Order.NEWEST: "Newest", Order.OLDEST: "Oldest"}


def search_page(request: HttpRequest) -> HttpResponse:
    filters, question = SearchFilters(request), _question(request)
    context = _form(request, filters, question)
    try:
        visible = visible_as_typed(request)
        context["doubt"] = visible.reader.doubt
        question = replace(question, filters=filters.read(), facets=filters.facets)
        if question.text or question.filters:
            context |= _results(request, visible, question)
    except (QueryError, UnknownName) as error:
        context |= {"problem": str(error), "is_unknown_name": isinstance(error, UnknownName)}
    return render(request, "search/page.html", context)


def suggestions(request: HttpRequest) -> HttpResponse:
    try:
        visible = visible_as_typed(request)
    except UnknownName:
        return JsonResponse({"items": []})
    found = suggested(request.GET.get("q", ""), visible, _source_ids(request))
    return JsonResponse({"items": found})


def suggested(typed: str, visible: Visibility, source_ids: list[int] | None) -> list[str]:
    """After a space, the last word is finished, and there is nothing to complete."""
    return [] if typed[-1:].isspace() else suggest(visible, one_line(typed), source_ids)


def _source_ids(request: HttpRequest) -> list[int] | None:
    numbers = map(number_in, request.GET.getlist("source")[:MOST_CHOICES])
    return [number for number in dict.fromkeys(numbers) if number is not None] or None


def _question(request: HttpRequest) -> Question:
    order = text_parameter(request, "sort")
    number = min(number_parameter(request, "page") or 1, MOST_HITS // HITS_A_PAGE)
    return Question(
        text_parameter(request, "q"),
        _source_ids(request),
        order=Order(order) if order in _ORDERS else Order.RELEVANCE,
        offset=(number - 1) * HITS_A_PAGE,
        most=HITS_A_PAGE,
        corrects=request.GET.get("correct") != "false",
    )


def _form(request: HttpRequest, filters: SearchFilters, question: Question) -> dict[str, Any]:
    """A hidden source is named like one that does not exist."""
    ids = question.source_ids or []
    known = dict(sources_for(request).filter(pk__in=ids).values_list("id", "name"))
    kept = [("source", str(pk)) for pk in ids]
    kept += [(box.parameter, box.typed) for box in filters.choices]
    kept += [("sort", question.order.value)] if question.order != Order.RELEVANCE else []
    kept += [("embed", "1")] if is_embedded(request) else []
    return {
        "q": question.text,
        "kept": kept,
        "boxes": filters.boxes,
        "has_typed_filters": bool(filters.typed),
        "file_types": OFFERED_TYPES,
        "chosen": chosen_links(request, filters, {pk: known.get(pk, "unknown") for pk in ids}),
        "unfiltered": link_with(request, dict.fromkeys(["source", *filters.parameters], ())),
        "is_empty": role_of(request) >= Role.VIEWER and not SearchEntry.objects.exists(),
        "is_embedded": is_embedded(request),
        "is_visitor": is_visitor(request),
        "may_look_as": may_search_as_others(request),
        "someone": text_parameter(request, "as"),
    }


def _results(request: HttpRequest, visible: Visibility, question: Question) -> dict[str, Any]:
    """A page past the end shows the last one."""
    found, promoted = search(visible, question, _is_a_new_search(request, question.text))
    pages = math.ceil(min(found.total, MOST_HITS) / HITS_A_PAGE)
    if question.offset > (last := max(pages - 1, 0) * HITS_A_PAGE):
        question = replace(question, offset=last)
        found, promoted = search(visible, question, is_counted=False)
    number = question.offset // HITS_A_PAGE + 1
    return {
        "answer": found,
        "promoted": promoted,
        "hits": [(hit, type_label(hit.file_type)) for hit in found.hits],
        "first_lesser": next((hit for hit in found.hits if hit.missing), None),
        "lesser": found.total - found.complete,
        "facets": facet_groups(request, found.facets, found.total),
        "orders": [
            FilterLink(label, _sorted_by(request, order), order == question.order)
            for order, label in _ORDERS.items()
        ],
        "as_corrected": link_with(request, {"q": [found.corrected], "count": ["false"]}),
        "as_typed": link_with(request, {"correct": ["false"]}),
        "most": MOST_HITS,
        "number": number,
        "pages": pages,
        "previous": number - 1,
        "next": number < pages and number + 1,
    }


def _sorted_by(request: HttpRequest, order: Order) -> str:
    return link_with(request, {"sort": [] if order == Order.RELEVANCE else [order.value]})


def _is_a_new_search(request: HttpRequest, text: str) -> bool:
    """A step from the same query's results, such as choosing a facet, is none."""
    before = urlsplit(referring_page(request))
    is_a_step = (
        before.path == request.path and one_line(QueryDict(before.query).get("q", "")) == text
    )
    is_a_trial = request.GET.get("count") == "false" or bool(text_parameter(request, "as"))
    return request.method == "GET" and not (is_a_step or is_a_trial)
