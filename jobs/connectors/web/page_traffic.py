"""Answering the requests of one page in the browser, and noting what it has loaded."""

import asyncio
import re
from collections.abc import Sequence

from jobs.browser.messages import Destination, PageRequest, Reply
from jobs.connectors.base import Failed
from jobs.connectors.web.crawl_cache import INCIDENTAL_HEADERS, without_cache_buster
from jobs.connectors.web.page_headers import headers_to_send, headers_to_show
from jobs.connectors.web.page_requests import Asked, Got, PageRequests
from jobs.connectors.web.page_sockets import PageSockets
from jobs.connectors.web.responses import validator
from jobs.connectors.web.session import WebSession
from jobs.http.messages import Response
from jobs.policy.addresses.urls import is_web, origin_of, resolve, resolve_route
from jobs.policy.content.results import Breakdown, Content
from jobs.policy.judging.script_effects import Fault, FaultKind
from jobs.policy.rendering.dates import count_current_dates
from jobs.policy.rendering.record import Load
from jobs.policy.rendering.trackers import is_tracker

_MOST_REQUESTS = 1000
_MOST_RELOADS = 3
_MOST_AT_ONCE = 6
_MOST_DATA = 500_000
_LONGEST_KEPT_BODY = 8192
# A path that took this long, and is then asked for again, is how the page waits for news.
_LONG_POLL_MILLISECONDS = 5000
# Together, a page's requests may keep servers busy for this many times the limit on its scripts.
_SERVER_TIME = 5
_METHODS = ("GET", "HEAD", "OPTIONS", "POST")
# Any other header of a source with a login may hold a token, and is never stored.
_HOLD_NO_SECRET = frozenset({"accept", "content-type", "origin", "x-requested-with"})


class PageTraffic:
    """`failure` is set if the page cannot be read at all, and `redirect` if a script leaves it."""

    def __init__(
        self, session: WebSession, requests: PageRequests, shell: Content, encoding: str
    ) -> None:
        self.failure: Failed | None = None
        self.redirect = ""
        # By address and body. One request may get several answers, if its headers differ.
        self.loads: dict[tuple[str, bytes | None, int | None], Load] = {}
        self.faults: dict[tuple[str, bytes | None], Fault] = {}
        self.is_repeatable = True
        self.data = bytearray()
        self._session, self._requests = session, requests
        self._profile, self._limits = session.context.profile, session.context.limits
        self._shell, self._encoding = shell, encoding
        self._openings = self._count = self._milliseconds = 0
        self._long_polls: set[str] = set()
        self._unanswered: list[Got] = []
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)
        self._sockets = PageSockets(requests, self._shake_hands, self._limits)

    @property
    def is_opened(self) -> bool:
        return self._openings > 0

    def is_over(self) -> bool:
        return bool(self.failure or self.redirect)

    async def answer(self, request: PageRequest) -> Reply | None:
        if request.destination == Destination.NAVIGATION:
            return await self._navigate(request)
        if request.destination == Destination.SOCKET:
            return Reply(200, signals=await self._sockets.exchange(request.signals))
        # A frame is followed as a link, and is a document of its own.
        address = resolve(self._requests.page, request.address) if is_web(request.address) else None
        if request.destination == Destination.FRAME or not address or is_tracker(address):
            return None
        if address.partition("?")[0] in self._long_polls:
            self.is_repeatable = False
            return None
        is_code = request.destination != Destination.DATA
        asked = Asked(address, is_code, self._sent(request), request.method, request.body)
        async with self._room:
            got = self._beyond_limits(asked) or await self._requests.get(asked)
        self._note(request, asked, got)
        if isinstance(got.answer, Failed):
            return None
        return Reply(
            got.answer.status, headers_to_show(got.answer.headers.items()), got.answer.body
        )

    async def close(self) -> None:
        """Ends the page's WebSockets, and notes what came of them."""
        await self._sockets.close()
        self.loads |= {(load.address, None, load.digest): load for load in self._sockets.loads()}
        self.faults |= {(fault.load.address, None): fault for fault in self._sockets.faults()}
        self.is_repeatable &= self._sockets.is_repeatable

    def spare_others_the_wait(self) -> None:
        """Call it if the page did well without the requests that got no answer."""
        for got in self._unanswered:
            assert got.request and isinstance(got.answer, Failed)
            self._requests.cache.keep(got.request, got.answer)

    async def _navigate(self, request: PageRequest) -> Reply | None:
        self._openings += 1
        page, identity = self._requests.page, self._profile.scope.identity
        if self._openings == 1:
            return self._shell_as_fetched()
        target = resolve_route(page, request.address)
        if not target or request.method != "GET":
            return None
        if identity.of(target) != identity.of(self._shell.address):
            self.redirect = self.redirect or target
            return None
        if self._openings > 1 + _MOST_RELOADS:
            return None
        # It reloads itself, perhaps because a script has set the cookie that the server asks for.
        self.is_repeatable = False
        asked = Asked(page, False, self._sent(request))
        self._note(request, asked, got := await self._requests.get(asked))
        if got.kind or isinstance(got.answer, Failed):
            return None
        return Reply(
            got.answer.status, headers_to_show(got.answer.headers.items()), got.answer.body
        )

    async def _shake_hands(self, address: str, protocols: Sequence[str]) -> Got:
        headers = {"origin": origin_of(self._requests.page)}
        asked = Asked(address, False, headers, protocols=protocols)
        got = self._beyond_limits(asked) or await self._requests.get(asked)
        if isinstance(got.answer, Failed) and got.answer.refused:
            self.failure = got.answer
        return got

    def _shell_as_fetched(self) -> Reply:
        """It gets the cookies that scripts may read, and the encoding that extraction has found."""
        shell, replaced = self._shell, ("content-type", "set-cookie")
        kind = "application/xhtml+xml" if "xhtml" in shell.content_type else "text/html"
        headers = [header for header in headers_to_show(shell.headers) if header[0] not in replaced]
        headers.append(("content-type", f"{kind}; charset={self._encoding}"))
        cookies = self._session.client.cookies_for_scripts(self._requests.page)
        headers += [("set-cookie", f"{name}={value}; Path=/") for name, value in cookies.items()]
        return Reply(200, headers, shell.body)

    def _sent(self, request: PageRequest) -> dict[str, str]:
        """The page's headers. Of its cookies, only those that a script has set, for its origin."""
        headers, login = headers_to_send(request.headers), self._session.login.form
        if login and not self._profile.access.credentials.are_for(request.address):
            headers = {n: v for n, v in headers.items() if not login.application.is_secret(n, v)}
        if origin_of(request.address) == origin_of(self._requests.page):
            held = self._session.client.cookies_for_scripts(self._requests.page)
            pairs = filter(None, request.headers.get("cookie", "").split("; "))
            if own := [pair for pair in pairs if pair.partition("=")[0] not in held]:
                headers["cookie"] = "; ".join(own)
        return headers

    def _beyond_limits(self, asked: Asked) -> Got | None:
        self._count += 1
        if asked.method not in _METHODS:
            why, kind = f"A crawl sends no {asked.method[:20]} request.", FaultKind.REPORTED
        elif len(asked.address) > self._limits.address_length:
            why, kind = "Its address is too long.", FaultKind.MISSING
        elif self._count > _MOST_REQUESTS:
            why, kind = f"The page has made {_MOST_REQUESTS:,} requests.", FaultKind.MISSING
        elif self._milliseconds > 1000 * _SERVER_TIME * self._limits.render_seconds:
            why, kind = "The page’s requests have taken too long.", FaultKind.BROKEN
        else:
            return None
        self.is_repeatable &= kind == FaultKind.REPORTED
        return Got(Failed(why), kind, why)

    def _note(self, request: PageRequest, asked: Asked, got: Got) -> None:
        answer = got.answer
        if isinstance(answer, Failed) and answer.refused:
            self.failure = answer
        is_silent = isinstance(answer, Failed) and answer.breakdown == Breakdown.SILENCE
        took = (answer.milliseconds or 0) if isinstance(answer, Response) else 0
        if is_silent and got.request:
            took = round(1000 * (got.request.seconds or self._limits.fetch_seconds))
            self._unanswered.append(got)
        self._milliseconds += took
        if took >= _LONG_POLL_MILLISECONDS and not asked.is_code and _may_poll(asked, is_silent):
            self._long_polls.add(asked.address.partition("?")[0])
        is_content = request.destination != Destination.STYLE and asked.method in ("GET", "POST")
        load = self._load(asked, got)
        if is_content and (got.request or got.kind != FaultKind.REPORTED):
            self._keep(load, asked, answer)
        if got.kind and len(self.faults) < _MOST_REQUESTS:
            what = "script" if request.destination == Destination.SCRIPT else "request for"
            reason = f"Its {what} {asked.address.partition('?')[0][:200]} failed. {got.why}"
            kind = got.kind if request.destination != Destination.STYLE else FaultKind.REPORTED
            self.faults[load.address, asked.body] = Fault(load, kind, reason)
        elif asked.method != "OPTIONS":
            self.faults.pop((load.address, asked.body), None)  # the page has tried again

    def _keep(self, load: Load, asked: Asked, answer: Response | Failed) -> None:
        """A good answer replaces an earlier failure of the same request."""
        key = (load.address, asked.body, load.digest)
        if key in self.loads or len(self.loads) >= _MOST_REQUESTS:
            return
        self.loads.pop((load.address, asked.body, None), None)
        self.loads[key] = load
        self.is_repeatable &= self._can_be_stored(asked)
        if load.is_own and load.digest and not asked.is_code and isinstance(answer, Response):
            self.data += b" " + answer.body[: max(0, _MOST_DATA - len(self.data))]

    def _load(self, asked: Asked, got: Got) -> Load:
        load = Load(
            without_cache_buster(self._requests.shown(asked.address)),
            asked.is_code,
            self._requests.is_own(asked.address),
            got.digest,
            is_json=got.is_json,
            is_page=got.is_page,
        )
        if isinstance(got.answer, Response) and got.digest and asked.body is None:
            etag, date = (validator(got.answer, name) for name in ("ETag", "Last-Modified"))
            load = load._replace(etag=etag, last_modified=date)
        if not self._can_be_stored(asked):
            return load
        body = None if asked.body is None else asked.body.decode("latin-1")
        load = load._replace(headers=self._lasting(asked), body=body)
        return load._replace(current_dates=count_current_dates(load, self._session.context.now()))

    def _lasting(self, asked: Asked) -> dict[str, str]:
        """The headers that a recheck must send. The login adds its token by itself."""
        login = self._session.login.form
        return {
            name: value
            for name, value in asked.headers.items()
            if name not in INCIDENTAL_HEADERS
            and not (login and login.application.supplies(asked.address, name))
        }

    def _can_be_stored(self, asked: Asked) -> bool:
        if self._profile.access.credentials:
            is_plain = asked.body is None and self._requests.shown(asked.address) == asked.address
            return is_plain and _HOLD_NO_SECRET.issuperset(self._lasting(asked))
        return len(asked.body or b"") <= _LONGEST_KEPT_BODY


def _may_poll(asked: Asked, is_silent: bool) -> bool:
    """A slow server may also be asked for one page of a list after the other."""
    return (
        is_silent
        or re.search(
            r"(?i)poll|socket|sockjs|signalr|comet|events|notif|updates|stream|sub", asked.address
        )
        is not None
    )
