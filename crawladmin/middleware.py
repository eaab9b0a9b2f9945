"""Who may reach the screens, under which names, and ahead of whom."""

import contextlib
import re
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import DisallowedHost
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from crawladmin import preflight
from crawladmin.referrer import referring_page
from crawladmin.sqlite.lock import WriterLock, head_start

View = Callable[[HttpRequest], HttpResponse]

# Monitors ask each machine by its address. Neither answer holds a link, or depends on a cookie.
_UNDER_ANY_NAME = ("/healthz", "/metrics")


def behind_a_proxy(get_response: View) -> View:
    """A proxy may pass the path's prefix on or not, and need not say that it has ended TLS."""
    prefix = settings.PATH_PREFIX

    def middleware(request: HttpRequest) -> HttpResponse:
        if prefix and f"{request.path_info}/".startswith(f"{prefix}/"):
            request.path_info = request.path_info.removeprefix(prefix) or "/"
            request.path = prefix + request.path_info
        if settings.IS_SECURE and request.headers.get("X-Forwarded-Proto") != "http":
            request.META["wsgi.url_scheme"] = "https"
        if settings.PROXIES and (chain := request.headers.get("X-Forwarded-For")):
            with contextlib.suppress(ValueError):
                request.META["REMOTE_ADDR"] = _client(chain.split(",")[-settings.PROXIES :][0])
        return get_response(request)

    return middleware


def _client(entry: str) -> str:
    """Some proxies add the port, as in 192.0.2.1:4711 or [2001:db8::1]:4711. Raises ValueError."""
    try:
        address = ip_address(entry.strip())
    except ValueError:
        address = ip_address(re.sub(r":\d+$", "", entry.strip()).strip("[]"))
    return str(getattr(address, "ipv4_mapped", None) or address).partition("%")[0]


def fitting_database_only(get_response: View) -> View:
    """The log says more, since this is told to anyone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if preflight.obstacle():
            told = "crawladmin cannot use its database at the moment. Its log says why.\n"
            return HttpResponse(told, "text/plain", status=503)
        return get_response(request)

    return middleware


def known_names_only(get_response: View) -> View:
    """Django answers an unknown host name with a bare 400. This says what to do about it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info in _UNDER_ANY_NAME:
            request.META["HTTP_HOST"] = "localhost"
        try:
            request.get_host()
        except DisallowedHost:
            return HttpResponseBadRequest(
                "crawladmin does not know the name that you reached it under. Set CRAWLADMIN_URL "
                "to the address that people type, and start it again.\n",
                content_type="text/plain",
            )
        return get_response(request)

    return middleware


def security_policy(framing_sites: Sequence[str] = ()) -> str:
    """No script or style but our own files, should crawled text ever get out of its quotes."""
    own = ("script-src", "style-src", "connect-src", "form-action")
    ancestors = " ".join(framing_sites) or "'none'"
    policy = f"default-src 'none'; base-uri 'none'; frame-ancestors {ancestors}"
    return f"{policy}; img-src 'self' data:" + "".join(f"; {name} 'self'" for name in own)


def content_security_policy(get_response: View) -> View:
    policy = security_policy()

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", policy)
        return response

    return middleware


class LoginRequired(LoginRequiredMiddleware):
    """Sends the whole page to the login, where htmx would swap the form into a fragment."""

    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        if not request.htmx:
            if request.method != "POST":
                return redirect_to_login(request.get_full_path())
            if request.path != reverse("logout"):
                messages.error(request, "You were signed out, so the form was not sent.")
            return redirect_to_login(referring_page(request))
        back = urlencode({"next": request.htmx.current_url_abs_path or "/"})
        return HttpResponseClientRedirect(f"{reverse('login')}?{back}")


def browsers_time_zone(get_response: View) -> View:
    """Shows times in the zone that static/app.js has put into a cookie."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            zone = ZoneInfo(request.COOKIES.get("crawladmin_zone", "UTC"))
        except (LookupError, ValueError, OSError):
            zone = ZoneInfo("UTC")
        with timezone.override(zone):
            return get_response(request)

    return middleware


def forms_go_first(get_response: View) -> View:
    """On SQLite, where one process writes at a time, workers let a person's form through."""

    def middleware(request: Any) -> HttpResponse:
        is_a_form = request.method == "POST" and request.user.is_authenticated
        if not (is_a_form and connection.vendor == "sqlite" and WriterLock.skips_the_line):
            return get_response(request)
        with head_start(str(connection.settings_dict["NAME"])):
            return get_response(request)

    return middleware
