"""The view of /mcp. `access.with_token` has let the request in."""

from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.views.decorators.cache import never_cache

from jobs.engine.people import readers
from jobs.policy.common.text import one_line
from jobs.store import db_clock
from jobs.store.trimming import Trimming
from jobs.views.access import MAY_NOT_SEARCH_AS_OTHERS, may_search_as_others, visible_to


@never_cache
def mcp(request: HttpRequest) -> HttpResponse:
    """`as` is part of the address and no argument of a tool, so that a model cannot choose it."""
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    if (name := request.GET.get("as")) is not None and not may_search_as_others(request):
        return _refusal(403, MAY_NOT_SEARCH_AS_OTHERS)
    try:
        someone = None if name is None else readers.named(one_line(name), db_clock.now())
    except readers.UnknownName as error:
        return _refusal(422, str(error))
    # Imported here, since the SDK takes most of a second to load.
    from jobs.api.assistants.protocol import exchange

    return exchange(request, visible_to(request) if someone is None else Trimming(someone))


def _refusal(status: int, told: str) -> HttpResponse:
    return JsonResponse({"error": told, "problems": []}, status=status)
