"""“Read robots.txt again” and “Test connection”."""

import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from django.conf import settings
from w3lib.encoding import html_to_unicode

from jobs.connectors.web import responses
from jobs.engine.core import rulebook
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.interactive_fetch import Visit, run_interactively
from jobs.engine.manage import hosts
from jobs.extract.html import extract_html
from jobs.http.auth import login_forms, page_text
from jobs.http.auth.authenticator import Authenticator
from jobs.http.client import Request, Response, Send
from jobs.http.statuses import status_of
from jobs.models import Host, Job
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import one_line
from jobs.policy.content.results import (
    Absent,
    Content,
    Download,
    ErrorCause,
    ExtractOptions,
    Failed,
    Redirected,
    Validators,
)
from jobs.policy.logins.credentials import Method
from jobs.policy.logins.login_pages import looks_like_login
from jobs.policy.scope.file_types import TEXT_TYPES
from jobs.store import db_clock

_MOST_REDIRECTS = 5
_REFUSALS = (400, 401, 403, 404, 495, 496)  # nginx has the last two for client certificates


async def read_robots(visit: Visit) -> Failed | None:
    send = Authenticator(visit.client).for_robots(partial(visit.send, is_free=True))
    host, now = visit.host, db_clock.now()
    rules = await responses.read_robots(send, host.origin, host.robots, settings.LIMITS, now)
    if isinstance(rules, Failed):
        return rules
    host.note_robots(rules, now)
    return None


def read_robots_again(host: Host, now: datetime) -> Failed | None:
    """Raises NotNow. Unless it succeeds, robots.txt is read before the host's next document."""

    with rulebook.changing(now):
        Host.objects.filter(pk=host.pk).update(robots_read_at=None)
    if not (jobs := hosts.statuses([host], now)[0].jobs):
        raise NotNow("No job crawls this host.")
    return run_interactively(host.origin, profile_of(jobs[0]), read_robots)


class Exchange(NamedTuple):
    request: str
    purpose: str
    answer: str
    milliseconds: int


@dataclass
class ConnectionTest:
    """`fingerprint` is that of an untrusted certificate, which `origin` has shown.

    `status` and `headers` are those of the last answer. `is_undecided`: the address could be read,
    and nothing shows that this is due to the login.
    """

    steps: list[Exchange] = field(default_factory=list)
    headers: list[tuple[str, str]] = field(default_factory=list)
    status: int | None = None
    works: bool = False
    is_undecided: bool = False
    verdict: str = ""
    origin: str = ""
    fingerprint: str = ""


def try_connection(job: Job, address: str) -> ConnectionTest:
    """Reads one address as a crawl would, from a new login on, and saves nothing of it."""
    test = ConnectionTest()
    try:
        test.works, test.verdict = run_interactively(
            origin_of(address), profile_of(job), partial(_try, test, address)
        )
    except NotNow as error:
        test.verdict = str(error)
    return test


def noting(test: ConnectionTest, visit: Visit, purpose: str = "") -> Send:
    """Sends with the source's login, and notes each request in the test."""

    async def noted(request: Request) -> Response | Failed:
        started = time.monotonic()
        answer = await visit.send(request)
        timed = None if isinstance(answer, Failed) else answer.milliseconds
        took = round(1000 * (time.monotonic() - started)) if timed is None else timed
        line = f"{'GET' if request.form is None else 'POST'} {request.address}"
        test.steps.append(Exchange(line, purpose or request.purpose, _described(answer), took))
        test.status = None if isinstance(answer, Failed) else answer.status
        test.headers = (
            [] if isinstance(answer, Failed) else list(map(_shown, answer.headers.items()))
        )
        if isinstance(answer, Failed) and answer.cause == ErrorCause.UNTRUSTED_CERTIFICATE:
            test.origin = origin_of(request.address)
            test.fingerprint = await visit.client.fingerprint_of(request.address)
        return answer

    return Authenticator(visit.client, is_trial=True).around(noted)


def _shown(header: tuple[str, str]) -> tuple[str, str]:
    """A cookie may be as good as the password."""
    name, value = map(one_line, header)
    return name, f"{value.partition('=')[0]}=…" if name.lower() == "set-cookie" else value[:2000]


class _Unread(NamedTuple):
    """`is_shut`: the site has turned the visitor away, as opposed to failing."""

    reason: str
    is_shut: bool


async def _try(test: ConnectionTest, address: str, visit: Visit) -> tuple[bool, str]:
    given, send = visit.client.profile.access.credentials, noting(test, visit)
    if isinstance(page := await _read(test, address, visit, send), _Unread):
        return False, page.reason
    read = f"{page.address} gave {len(page.body):,} bytes."
    if given and not (given.method == Method.FORM and given.success_text):
        try:
            doubt = await _doubt(test, address, page, visit, send)
        except NotNow as error:
            doubt = f"It could not be compared with a visit without the login. {error}"
        if doubt:
            test.is_undecided = True
            return False, f"Nothing shows whether the login is right. {read} {doubt}"
    return True, f"It works: {read}"


async def _doubt(
    test: ConnectionTest, address: str, page: Content, visit: Visit, send: Send
) -> str:
    """Why the page is no proof of the login, or "". Raises NotNow."""
    profile = visit.client.profile
    given = profile.access.credentials
    if not given.are_for(page.address):
        return f"The credentials are not sent to {origin_of(page.address)}."
    stranger = replace(profile, access=replace(profile.access, credentials=given.less_the_login()))

    async def without_the_login() -> Content | _Unread:
        async with visit.acting_as(stranger):
            return await _read(test, address, visit, noting(test, visit, "without the login"))

    if isinstance(public := await without_the_login(), _Unread):
        # A server that wants a client certificate may hang up without an answer.
        lacks_certificate = given.certificate != stranger.access.credentials.certificate
        if public.is_shut or (lacks_certificate and test.status is None):
            return ""
        raise NotNow(public.reason)
    if page.file_type != public.file_type:
        return ""
    # What is new twice, and outweighs what differs for any two visitors, is no token or notice.
    if more := _words(page) - _words(public):
        again, other = await _read(test, address, visit, send), await without_the_login()
        if isinstance(again, _Unread) or isinstance(other, _Unread):
            raise NotNow("It could not be read a second time.")
        if len(more & _words(again) - _words(other)) > len(_words(other) - _words(public)):
            # A form that refuses says so when it is sent. Others may say so on every page.
            replaced = _words(public) & _words(other) - _words(page) - _words(again)
            if replaced or given.method == Method.FORM:
                return ""
            return "It only adds some words, as a notice of a failed login would."
    return "It shows as much without the login, so test an address that needs it."


def _words(page: Content) -> set[str]:
    return page_text.plain_words(_markup(page)) if page.file_type in TEXT_TYPES else set()


def _markup(page: Content) -> str:
    return html_to_unicode(page.content_type, page.body[: login_forms.MOST_BYTES])[1]


async def _read(test: ConnectionTest, address: str, visit: Visit, send: Send) -> Content | _Unread:
    profile = visit.client.profile
    for _ in range(_MOST_REDIRECTS):
        match await responses.read_address(send, address, Validators(), profile, settings.LIMITS):
            case Redirected(target) if profile.names(target):
                address = target
            case Redirected(target):
                what = (
                    "what looks like a login page" if looks_like_login(target) else "another server"
                )
                return _Unread(f"It redirects to {what}, which gets no credentials: {target}", True)
            case Download(content):
                if content.file_type == "html" and (
                    obstacle := extract_html(
                        _markup(content), address, set(), ExtractOptions()
                    ).obstacle
                ):
                    return _Unread(obstacle.reason, True)
                return content
            case Failed(reason, refused=True):
                return _Unread(reason, True)
            case Failed(reason) | Absent(reason=reason):
                return _Unread(reason, test.status in _REFUSALS)
    return _Unread(f"It redirects more than {_MOST_REDIRECTS} times.", True)


def _described(answer: Response | Failed) -> str:
    if isinstance(answer, Failed):
        return answer.reason
    parts = [status_of(answer)]
    if target := answer.headers.get("Location"):
        parts.append(f"to {target.partition('?')[0]}")
    if offers := answer.headers.getall("WWW-Authenticate", ()):
        parts.append(f"asks for {' or '.join(offer.split(' ')[0] for offer in offers)}")
    if cookies := answer.headers.getall("Set-Cookie", ()):
        parts.append(f"sets {' and '.join(cookie.partition('=')[0] for cookie in cookies)}")
    return one_line(", ".join(parts))[:500]
