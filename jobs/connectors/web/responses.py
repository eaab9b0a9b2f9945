"""Turning HTTP responses into results: a download, not modified, redirected, gone or failed."""

from datetime import UTC, datetime
from http import HTTPStatus

from jobs.connectors.web.crawl_cache import conditions_for
from jobs.http.messages import Request, Response, Send
from jobs.http.statuses import REDIRECTS, redirect_target, status_of
from jobs.policy.addresses.urls import resolve_route, route_of
from jobs.policy.common.limits import Limits
from jobs.policy.common.text import one_line
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    ErrorCause,
    Failed,
    NotModified,
    Redirected,
    Validators,
)
from jobs.policy.politeness import robots
from jobs.policy.politeness.http_times import fresh_until, retry_after
from jobs.policy.profile import Profile
from jobs.policy.scope.file_types import declared_type, may_be_wanted, media_type, not_listed

_ROBOTS_REDIRECTS = 5
_RESPELLINGS = 3


async def read_address(
    send: Send, address: str, known: Validators, profile: Profile, limits: Limits
) -> Download | NotModified | Redirected | Absent | Failed:
    conditions = conditions_for(known.etag, known.last_modified)
    identity = profile.scope.identity

    def wanted(response: Response) -> bool:
        is_wanted = _is_content(response) and _may_be_wanted(address, response, profile)
        return is_wanted and not _size_past_the_limit(address, response, limits)

    for _ in range(_RESPELLINGS + 1):
        address = profile.scope.without_act(address)
        if acts := profile.scope.acts(address):
            return Absent(Answer.DISALLOWED, acts)
        response = await send(Request(address, conditions, wanted))
        if isinstance(response, Failed):
            return response
        if response.status == HTTPStatus.NOT_MODIFIED and conditions:
            return NotModified(fresh_until(response.headers, datetime.now(UTC)))
        if response.status not in REDIRECTS:
            return _meaning(address, response, profile, limits)
        target = redirect_target(address, response, limits)
        if isinstance(target, Failed):
            return target
        if identity.of(target) != identity.of(address):
            if profile.reading.may_render:
                target += route_of(resolve_route(address, response.headers["Location"]) or "")
            return Redirected(target, for_good=response.status in (301, 308))
        address = target  # the same document, spelled otherwise or now with a cookie
    return Failed("Redirect loop: it keeps redirecting to itself.", final=True)


async def read_robots(
    send: Send, origin: str, known: robots.InForce, limits: Limits, now: datetime
) -> robots.InForce | Failed:
    address, response = f"{origin}/robots.txt", None
    for _ in range(_ROBOTS_REDIRECTS + 1):
        answer = await send(Request(address, {}, _is_content, robots.MOST_BYTES))
        if isinstance(answer, Failed):
            # A site that has moved may send its robots.txt to a private host that nobody has named.
            # That is no file, as after too many redirects, so its pages can tell where it has gone.
            if response and answer.cause == ErrorCause.GUARDED:
                break
            return answer
        response = answer
        target = (
            redirect_target(address, response, limits) if response.status in REDIRECTS else None
        )
        if not isinstance(target, str):
            break
        address = target
    assert response is not None
    reply = robots.RobotsResponse(response.status, robots.robots_text(response.body))
    failure = Failed(f"{address} answered {status_of(response)}.", of_host=True)
    return robots.in_force(known, reply, now) or failure


def asked_to_wait_until(response: Response, now: datetime) -> datetime | None:
    is_busy = response.status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    return retry_after(response.headers, now) if is_busy else None


def _meaning(
    address: str, response: Response, profile: Profile, limits: Limits
) -> Download | Absent | Failed:
    status = response.status
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return Absent(Answer.GONE, f"The server answered {status_of(response)}.")
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        refused = bool(profile.access.proxy)
        return Failed(f"The proxy answered {status_of(response)}.", final=refused, refused=refused)
    if status == HTTPStatus.UNAUTHORIZED:
        return Failed(
            f"It needs a login: the server answered {status_of(response)}.", cause=ErrorCause.LOGIN
        )
    if status == HTTPStatus.FORBIDDEN:
        return Failed(
            f"The server answered {status_of(response)}. It may need a login.",
            cause=ErrorCause.LOGIN,
        )
    if not _is_content(response):
        overloaded = status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS
        return Failed(f"The server answered {status_of(response)}.", of_host=overloaded)
    validators = Validators(
        validator(response, "ETag"),
        validator(response, "Last-Modified"),
        fresh_until(response.headers, datetime.now(UTC)),
    )
    content_type = response.headers.get("Content-Type", "")
    if not _may_be_wanted(address, response, profile):
        declared = one_line(media_type(content_type))[:100]
        return Absent(Answer.OTHER_TYPE, not_listed(declared), validators, declared)
    headers = tuple((name.lower(), value) for name, value in response.headers.items())
    file_type = declared_type(content_type, address)
    unread_size = _size_past_the_limit(address, response, limits)
    content = Content(address, file_type, response.body, content_type, headers, unread_size)
    return Download(content, validators, response.milliseconds)


def _is_content(response: Response) -> bool:
    return response.status in (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION)


def _may_be_wanted(address: str, response: Response, profile: Profile) -> bool:
    return may_be_wanted(
        response.headers.get("Content-Type", ""), address, profile.reading.file_types
    )


def _size_past_the_limit(address: str, response: Response, limits: Limits) -> int | None:
    """Sites offer large archives by the hundred. Each is no failure, and none is downloaded."""
    length = response.headers.get("Content-Length", "")
    if declared_type(response.headers.get("Content-Type", ""), address) != "zip":
        return None
    is_a_size = length.isdecimal() and len(length) < 19
    return int(length) if is_a_size and int(length) > limits.body_bytes else None


def validator(response: Response, header: str) -> str:
    value = response.headers.get(header, "")
    return value if len(value) <= 500 and value.isascii() and value.isprintable() else ""
