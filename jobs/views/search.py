"""The built-in search."""

import math
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.vary import vary_on_headers

from jobs.engine.people.readers import UnknownName
from jobs.engine.search.answers import Question, answer
from jobs.models import SearchEntry
from jobs.policy.common.roles import Role
from jobs.policy.scope.file_types import OFFERED_TYPES
from jobs.policy.search.filters import PropertyFilter
from jobs.policy.search.query import QueryError
from jobs.store.search.ranking import MOST_HITS
from jobs.store.visibility import Visibility
from jobs.views.access import may_search_as_others, role_of, visible_as_typed
from jobs.views.search_filters import boxes_of, filters_in, sources_for
from jobs.views.shared import number_parameter, text_parameter

HITS_A_PAGE = 10


@vary_on_headers("HX-Request")
def search_page(request: HttpRequest) -> HttpResponse:
    text, source_id = text_parameter(request, "q"), number_parameter(request, "source")
    number = min(number_parameter(request, "page") or 1, MOST_HITS // HITS_A_PAGE)
    context: dict[str, Any] = {
        "q": text,
        "source_id": source_id,
        "sources": sources_for(request).values("id", "name"),
        "is_empty": role_of(request) >= Role.VIEWER and not SearchEntry.objects.exists(),
        "file_types": OFFERED_TYPES,
        "most": MOST_HITS,
    }
    context["boxes"] = boxes = boxes_of(request)
    context["is_filtered"] = is_filtered = any(box.typed for row in boxes.values() for box in row)
    context |= {
        "may_look_as": may_search_as_others(request),
        "someone": text_parameter(request, "as"),
    }
    try:
        visible = visible_as_typed(request)
        context["doubt"] = visible.reader.doubt
        if text or is_filtered:
            context |= _page(visible, text, source_id, filters_in(boxes), number)
    except (QueryError, UnknownName) as error:
        context |= {"problem": str(error), "is_unknown_name": isinstance(error, UnknownName)}
    fragment = request.headers.get("HX-Target") == "results"
    return render(request, "search/results.html" if fragment else "search/page.html", context)


def _page(
    visible: Visibility,
    text: str,
    source_id: int | None,
    filters: Sequence[PropertyFilter],
    number: int,
) -> dict[str, Any]:
    """Past the end, the last one."""
    offset = (number - 1) * HITS_A_PAGE
    results = answer(
        visible,
        Question(
            text,
            None if source_id is None else [source_id],
            filters,
            offset=offset,
            most=HITS_A_PAGE,
        ),
    )
    last = math.ceil(min(results.total, MOST_HITS) / HITS_A_PAGE)
    if 0 < last < number:
        return _page(visible, text, source_id, filters, last)
    return {"results": results, "previous": number - 1, "next": number < last and number + 1}
