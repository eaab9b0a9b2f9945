"""Who may search besides those who sign in: visitors, and the sites that an administrator names."""

from functools import wraps
from ipaddress import ip_network
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.views.decorators.csrf import csrf_exempt

from crawladmin.middleware import security_policy
from jobs.models import SearchSettings
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges
from jobs.store import db_clock, request_counts
from jobs.store.trimming import PublicTrimming
from jobs.views.access import View, with_token

_SUGGESTIONS_A_SEARCH = 5
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


def is_visitor(request: HttpRequest) -> bool:
    return isinstance(getattr(request, "visibility", None), PublicTrimming)


def is_embedded(request: HttpRequest) -> bool:
    """Browsers tell of a frame only over HTTPS, so the parameter says it too."""
    return "embed" in request.GET or request.headers.get("Sec-Fetch-Dest") == "iframe"


def public_page(view: View, suggests: bool = False) -> View:
    """For the search page and its suggestions. Everyone who is signed in may use both."""

    @wraps(view)
    def guard(request: Any) -> HttpResponse:
        settings = SearchSettings.current()
        response: Any = _answer_of_page(view, request, settings, suggests)
        if settings.sites and not suggests:
            response["Content-Security-Policy"] = security_policy(settings.sites)
            response.xframe_options_exempt = True
        patch_cache_control(response, private=True)
        return response

    return login_not_required(guard)


def _answer_of_page(
    view: View, request: Any, settings: SearchSettings, suggests: bool
) -> HttpResponse:
    if request.user.is_authenticated:
        client = f"person {request.user.pk}" if is_embedded(request) else ""
    elif settings.open_to_visitors and not request.GET.get("as"):
        client = _admit_visitor(request)
    elif settings.sites and is_embedded(request):  # no site may frame the login
        return render(request, "search/sign_in.html", {"is_embedded": True}, status=403)
    else:
        return redirect_to_login(request.get_full_path())
    if not (client and (wait := _seconds_to_wait(client, settings, suggests))):
        return view(request)
    if suggests:
        return _too_many(wait)
    context = {"wait": wait, "is_embedded": is_embedded(request)}
    response = render(request, "search/too_many.html", context, status=429)
    response["Retry-After"] = wait
    return response


def public_operation(view: View, suggests: bool = False) -> View:
    """For the API's search and its suggestions. No cookie counts here, so CORS allows none."""
    for_tokens = with_token(view, needed=Role.SEARCHER)

    @wraps(view)
    def guard(request: Any) -> HttpResponse:
        settings, origin = SearchSettings.current(), request.headers.get("Origin")
        is_named = origin in settings.sites
        has_token = request.headers.get("Authorization", "").lower().startswith("bearer")
        is_visiting = settings.open_to_visitors and not has_token
        client = _admit_visitor(request) if is_visiting else _network(request) if is_named else ""
        if is_named and request.method == "OPTIONS":
            response = HttpResponse(status=204, headers=_PREFLIGHT)
        elif client and (wait := _seconds_to_wait(client, settings, suggests)):
            response = _too_many(wait)
        else:
            response = view(request) if is_visiting else for_tokens(request)
        if is_named:
            response["Access-Control-Allow-Origin"] = origin
            response["Access-Control-Expose-Headers"] = "Retry-After"
        patch_vary_headers(response, ["Origin", "Authorization"])
        return response

    return login_not_required(csrf_exempt(guard))


def _admit_visitor(request: Any) -> str:
    """Returns what the visitor's requests are counted under."""
    request.privileges, request.visibility = Privileges(Role.SEARCHER), PublicTrimming()
    return _network(request)


def _network(request: HttpRequest) -> str:
    """The client's address, as `behind_a_proxy` has set it. One IPv6 client has a whole /64."""
    address = request.META.get("REMOTE_ADDR", "").removeprefix("::ffff:")
    try:
        return str(ip_network(f"{address}/64" if ":" in address else address, strict=False))
    except ValueError:
        return "unknown"


def _seconds_to_wait(client: str, settings: SearchSettings, suggests: bool) -> int:
    """Counts the request. 0 if it is within the limit."""
    minute, second = divmod(int(db_clock.now().timestamp()), 60)
    most = settings.searches_a_minute * (_SUGGESTIONS_A_SEARCH if suggests else 1)
    made = request_counts.add(f"{client} {'suggestions' if suggests else 'searches'}", minute)
    return 60 - second if made > most else 0


def _too_many(wait: int) -> HttpResponse:
    error = {"error": f"That is too many requests. Try again in {wait} s.", "problems": []}
    return JsonResponse(error, status=429, headers={"Retry-After": str(wait)})
