"""Making one request for a page: what it may reach, and what its answer amounts to.

Rendering and the recheck of a rendered page both come through here, so that they get equal answers.
"""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

from jobs.connectors.base import Failed
from jobs.connectors.rendering import PageAccess
from jobs.connectors.web import responses
from jobs.connectors.web.crawl_cache import CrawlCache
from jobs.connectors.web.session import WebSession
from jobs.http.messages import FOR_THE_PAGE, Request, Response, Send
from jobs.http.statuses import REDIRECTS, status_of
from jobs.policy.addresses.identity import digest_of_bytes
from jobs.policy.addresses.urls import name_of, origin_of, path_of, server_of, without_route
from jobs.policy.content.results import Breakdown, ErrorCause
from jobs.policy.judging.script_effects import FaultKind
from jobs.policy.logins.login_pages import is_logout_address
from jobs.policy.logins.tokens import names_a_held_token, without_tokens
from jobs.policy.politeness.robots import InForce, Robots
from jobs.policy.scope.file_types import media_type

# A continuous crawl checks its pages at different times, and asks for their scripts no oftener.
_CODE_LASTS = timedelta(minutes=1)
_NO_WEB_PAGE = re.compile(r"\.(?:json|md|m?js|ya?ml|csv|txt)$")
_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_LONGEST_ERROR = 4000
_FIELDS_OF_AN_ERROR = frozenset(
    ["error", "errors", "data", "message", "code", "status", "success", "ok", "extensions"]
)
_IP_ADDRESS = re.compile(r"[\d.]+|\[.*")


class Asked(NamedTuple):
    """`is_code`: a script or a style. `headers` are those that the page's script has chosen."""

    address: str
    is_code: bool
    headers: Mapping[str, str]
    method: str = "GET"
    body: bytes | None = None
    protocols: Sequence[str] | None = None  # of a WebSocket


class Got(NamedTuple):
    """`kind` and `why` are set if the answer is no good one. `why` is a sentence.

    `request` is None if nothing was sent.
    """

    answer: Response | Failed
    kind: FaultKind | None = None
    why: str = ""
    request: Request | None = None

    @property
    def digest(self) -> int | None:
        if self.kind or isinstance(self.answer, Failed):
            return None
        target = self.answer.headers.get("Location", "") if self.answer.status in REDIRECTS else ""
        return digest_of_bytes(target.encode(errors="replace") + self.answer.body) or 1

    @property
    def is_json(self) -> bool:
        """Status 204 counts, as an API's way to say that a list is empty."""
        if self.kind or isinstance(self.answer, Failed):
            return False
        return self.answer.status == HTTPStatus.NO_CONTENT or bool(_JSON.match(self.answer.body))

    @property
    def is_page(self) -> bool:
        if self.kind or isinstance(self.answer, Failed):
            return False
        return self.answer.status == HTTPStatus.OK and _is_a_page(self.answer)


class PageRequests:
    def __init__(self, session: WebSession, page: str, access: PageAccess) -> None:
        self.page = without_route(page)
        self._session, self._access = session, access
        self._context = session.context
        self._profile = session.context.profile

    @property
    def cache(self) -> CrawlCache:
        return self._session.cache

    def is_own(self, address: str) -> bool:
        """Whether the address is the site's: its server is the page's, a sibling, or named."""
        if server_of(address) == server_of(self.page) or self._profile.names(address):
            return True
        ours, theirs = (name_of(server_of(one)) for one in (self.page, address))
        if _IP_ADDRESS.fullmatch(ours) or "." not in ours:
            return False
        labels = ours.split(".")
        is_registered = len(labels) == 2 or (len(labels) == 3 and len(labels[1] + labels[2]) <= 5)
        return f".{theirs}".endswith("." + ".".join(labels if is_registered else labels[1:]))

    def shown(self, address: str) -> str:
        """The address without the tokens of the source's login."""
        has_login = self._profile.access.credentials
        return without_tokens(address, self._secrets()) if has_login else address

    async def get(self, asked: Asked, conditions: Mapping[str, str] | None = None) -> Got:
        if refusal := self._refusal(asked.address) or await self._by_robots(asked):
            return refusal
        is_own, since = self.is_own(asked.address), self._access.since
        seconds = self._context.limits.render_seconds
        request = Request(
            asked.address,
            {**asked.headers, "referer": self._referrer(asked.address), **(conditions or {})},
            lambda _: True,
            form=asked.body,
            method=asked.method,
            protocols=asked.protocols,
            purpose=FOR_THE_PAGE,
            is_anonymous=not is_own,
            seconds=(None if asked.is_code else seconds) if is_own else seconds / 2,
        )
        if (shown := self.shown(asked.address)) != asked.address:
            request = request._replace(shown_as=shown)
        if since and asked.is_code and not self._access.is_urgent:
            since -= _CODE_LASTS
        answer = await self.cache.answer(self._send, request, since, keeps_failures=not is_own)
        kind, why = _fault(asked, answer)
        return Got(answer, kind, why.replace(asked.address, shown), request)

    @property
    def _send(self) -> Send:
        return self._session.sender(self._access.gate)

    def _secrets(self) -> list[str]:
        form = self._session.login.form
        return form.application.secrets() if form else []

    def _referrer(self, address: str) -> str:
        return (
            self.page if origin_of(address) == origin_of(self.page) else f"{origin_of(self.page)}/"
        )

    def _refusal(self, address: str) -> Got | None:
        """A foreign page must not use the crawl's access to the servers that the source names."""
        profile, credentials = self._profile, self._profile.access.credentials
        if profile.names(address) and not profile.names(self.page):
            return _refused("A page from elsewhere may not reach this server.", FaultKind.REPORTED)
        if credentials and credentials.are_for(address) and not credentials.are_for(self.page):
            return _refused("A page from elsewhere may not use the login.", FaultKind.REPORTED)
        is_elsewhere = credentials and not credentials.are_for(address)
        if is_elsewhere and names_a_held_token(address, self._secrets()):
            return _refused("It would take the login’s token to another server.", FaultKind.REFUSED)
        if credentials and is_logout_address(address):
            return _refused("It would log the crawl out.", FaultKind.REPORTED)
        if acts := profile.scope.acts(address):
            return _refused(acts, FaultKind.REFUSED)
        return None

    async def _by_robots(self, asked: Asked) -> Got | None:
        if asked.is_code or not self._profile.obey_robots_txt:
            return None
        origin, robots = origin_of(asked.address), self._access.robots
        if origin != origin_of(self.page):
            if isinstance(rules := await self._read_robots(origin), Failed):
                return Got(rules, FaultKind.BROKEN, rules.reason)
            robots = Robots(rules.text)
        if robots.allows(asked.address, self._profile.reading.token):
            return None
        return _refused("The site’s robots.txt forbids it.", FaultKind.MISSING)

    async def _read_robots(self, origin: str) -> InForce | Failed:
        is_own, since = self.is_own(f"{origin}/"), self._access.since
        seconds, send = (
            self._context.limits.render_seconds / 2,
            self._session.robots_sender(self._access.gate),
        )

        async def cached(request: Request) -> Response | Failed:
            if refusal := self._refusal(request.address):  # it may redirect
                return refusal.answer
            request = request._replace(seconds=seconds, is_anonymous=not is_own)
            return await self.cache.answer(send, request, since and since - _CODE_LASTS, not is_own)

        limits, now = self._context.limits, self._context.now()
        return await responses.read_robots(cached, origin, InForce(), limits, now)


def _refused(why: str, kind: FaultKind) -> Got:
    return Got(Failed(why, final=True), kind, why)


def _fault(asked: Asked, answer: Response | Failed) -> tuple[FaultKind | None, str]:
    if isinstance(answer, Failed):
        if answer.cause == ErrorCause.LOGIN and answer.final and not answer.refused:
            return FaultKind.REFUSED, answer.reason
        # An application may keep a request open, to be told of news.
        is_open = answer.breakdown == Breakdown.SILENCE and not asked.is_code
        return FaultKind.MISSING if is_open else FaultKind.BROKEN, answer.reason
    said = f"The server answered {status_of(answer)}."
    if answer.status >= 500 or answer.status in (408, 429):
        return FaultKind.BROKEN, said
    if answer.status >= 400:
        return FaultKind.REFUSED if answer.status in (401, 403) else FaultKind.MISSING, said
    if answer.status != HTTPStatus.OK or asked.method not in ("GET", "POST"):
        return None, ""
    wants_json = asked.headers.get("accept", "").startswith("application/json")
    wants_no_page = asked.is_code or wants_json or _NO_WEB_PAGE.search(path_of(asked.address))
    if wants_no_page and _is_a_page(answer):
        return FaultKind.MISSING, "The server answered with a web page in its place."
    if _type_of(answer) == "application/json" and _is_cut_off(answer.body):
        return FaultKind.BROKEN, "The data breaks off before its end."
    if _is_an_error_report(answer.body):
        return FaultKind.MISSING, "The server answered with an error in its place."
    return None, ""


def _type_of(answer: Response) -> str:
    return media_type(answer.headers.get("Content-Type", ""))


def _is_a_page(answer: Response) -> bool:
    start = answer.body.lstrip()[:5].lower()
    return _type_of(answer) == "text/html" and start in (b"<!doc", b"<html")


def _is_an_error_report(body: bytes) -> bool:
    """GraphQL and many other APIs send their errors with status 200."""
    if len(body) > _LONGEST_ERROR or b'"error' not in body:
        return False
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        return False
    if not isinstance(fields, dict) or not (fields.get("error") or fields.get("errors")):
        return False
    data = fields.get("data")
    has_data = any(data.values()) if isinstance(data, dict) else bool(data)
    return not has_data and fields.keys() <= _FIELDS_OF_AN_ERROR


def _is_cut_off(body: bytes) -> bool:
    """It is not parsed, since some servers send lines of JSON, or guard it with a prefix."""
    ends = {b"{": b"}", b"[": b"]"}
    body = body.strip()
    return body[:1] in ends and not body.endswith(tuple(ends.values()))
