"""Answering the requests of a login in the browser, and guarding its password."""

import asyncio
import re
from dataclasses import replace
from typing import NamedTuple

from jobs.browser.messages import Destination, PageRequest, Reply
from jobs.connectors.base import Failed
from jobs.connectors.web.page_headers import headers_to_send, headers_to_show
from jobs.http.auth.login_browser import login_outage
from jobs.http.auth.login_memory import plain
from jobs.http.client import Client
from jobs.http.messages import Request, Response, Send
from jobs.http.statuses import BUSY, REDIRECTS, status_of
from jobs.policy.addresses.urls import is_web, origin_of, resolve
from jobs.policy.logins.signs import holds_password
from jobs.policy.rendering.trackers import is_tracker

_MOST_REQUESTS = 400
_MOST_PAGES = 25
_MOST_AT_ONCE = 6
_LONG_POLL_MILLISECONDS = 5000
_ANSWERED = (Destination.NAVIGATION, Destination.SCRIPT, Destination.STYLE, Destination.DATA)
_READING = ("GET", "HEAD", "OPTIONS")
_PARAMETERS = re.compile(r"\?\S*")


class LoginExchange(NamedTuple):
    """A request to one of the credentials' origins. `shown` is its address, for people."""

    request: Request
    answer: Response | Failed
    shown: str
    has_password: bool

    @property
    def outage(self) -> Failed | None:
        """The failure, if the server has not dealt with the request."""
        if isinstance(self.answer, Failed):
            return self.answer
        return self.as_outage() if self.answer.status in BUSY else None

    @property
    def status(self) -> int:
        return self.answer.status if isinstance(self.answer, Response) else 0

    def as_outage(self) -> Failed:
        if isinstance(self.answer, Failed):
            return self.answer
        return login_outage(f"The login at {self.shown} answered {status_of(self.answer)}.")


class LoginTraffic:
    """The browser opens only pages of the credentials' origins.

    A script may send the password in any disguise. So once `is_typed` is set, another origin is
    asked only for the scripts and styles that the site's own pages name.

    `exchanges` are those since then. `pages` are all that the browser has opened, and `data` all
    that scripts have read. `left_for` is the other origin that the browser wanted to open, and
    `kept_from` one that a script wanted to reach. `outage` is set if the site has failed to give a
    page, or a script that its form may need.
    """

    def __init__(self, client: Client, send: Send, first: Response) -> None:
        self.is_typed = False
        self.count = 0
        self.exchanges: list[LoginExchange] = []
        self.pages: list[LoginExchange] = []
        self.data: list[LoginExchange] = []
        self.left_for = self.kept_from = ""
        self.has_withheld_a_form = False
        self.outage: Failed | None = None
        self.given_cookies: set[str] = set()
        self._client, self._send, self._first = client, send, first
        self._credentials = client.profile.access.credentials
        self._page = ""
        self._spent: set[tuple[str, bytes | None]] = set()
        self._closed: set[str] = set()
        self._is_refused = False
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)
        self._one_at_a_time = asyncio.Lock()

    def is_over(self) -> bool:
        return bool(self.left_for or self.outage)

    async def answer(self, asked: PageRequest) -> Reply | None:
        self.count += asked.destination != Destination.SOCKET
        address = resolve(asked.address, asked.address) if is_web(asked.address) else None
        is_past_limits = self.count > _MOST_REQUESTS or len(self.pages) > _MOST_PAGES
        if not address or asked.destination not in _ANSWERED or is_past_limits:
            return None
        if asked.destination == Destination.NAVIGATION and not self.pages:
            return self._first_page(address)
        has_password = self.is_typed and self._holds_password(asked)
        if not self._credentials.are_for(address):
            return await self._from_elsewhere(asked, address, has_password)
        if asked.method not in (*_READING, "POST") and not has_password:
            return None
        may_hold_it = has_password or (self.is_typed and asked.method not in _READING)
        async with self._one_at_a_time if may_hold_it else self._room:
            if plain(address) in self._closed and asked.destination == Destination.DATA:
                return None
            if may_hold_it and not self._is_first_try(address, asked.body, has_password):
                return None
            exchange = await self._exchange(asked, address, has_password)
            self._note(asked.destination, exchange, may_hold_it)
        return self._reply(exchange.answer) if isinstance(exchange.answer, Response) else None

    def _first_page(self, address: str) -> Reply:
        """It was fetched before the browser came in, and so were the redirects that led to it."""
        self._page = address
        self.pages.append(
            LoginExchange(Request(address, {}, bool), self._first, plain(address), False)
        )
        reply = self._reply(self._first)
        pairs = [f"{n}={value}" for n, value in self._client.cookies_for_scripts(address).items()]
        self.given_cookies.update(pairs)
        headers = [header for header in reply.headers if header[0] != "set-cookie"]
        return reply._replace(headers=headers + [("set-cookie", f"{p}; Path=/") for p in pairs])

    def _reply(self, answer: Response) -> Reply:
        headers = headers_to_show(answer.headers.items())
        cookies = (value for name, value in headers if name == "set-cookie")
        self.given_cookies.update(cookie.partition(";")[0].strip() for cookie in cookies)
        return Reply(answer.status, headers, answer.body)

    def _holds_password(self, asked: PageRequest) -> bool:
        """A page's own address and its cookies come along unasked, and are no try to log in."""
        body = (asked.body or b"").decode(errors="replace")
        parts = [asked.address.partition("?")[2], body, *headers_to_send(asked.headers).values()]
        return any(map(self._is_in, parts))

    def _is_in(self, text: str) -> bool:
        return holds_password(text, self._credentials.user, self._credentials.secret)

    def _is_first_try(self, address: str, body: bytes | None, has_password: bool) -> bool:
        """Applications repeat a failed request, and each try counts against the account."""
        key = (plain(address), None) if has_password and body else (address, body)
        is_first = key not in self._spent and not (has_password and self._is_refused)
        self._spent.add(key)
        return is_first

    async def _exchange(
        self, asked: PageRequest, address: str, has_password: bool
    ) -> LoginExchange:
        shown = f"{origin_of(address)}/…" if self._is_in(plain(address)) else plain(address)
        headers = headers_to_send(asked.headers) | self._script_cookies(asked, address)
        if referrer := asked.headers.get("referer"):
            headers["referer"] = referrer
        is_page = asked.destination == Destination.NAVIGATION
        purpose = "to take the login’s next step" if is_page else "for the login’s scripts"
        is_poll = (
            asked.destination == Destination.DATA and asked.method == "GET" and not has_password
        )
        request = Request(
            address,
            headers,
            lambda _: True,
            # With a body, the client never repeats a request.
            form=b"" if has_password and asked.body is None else asked.body,
            method=asked.method,
            purpose="with the password" if has_password else purpose,
            seconds=self._client.limits.render_seconds / 2 if is_poll else None,
            shown_as=shown,
        )
        answer = await self._send(request)
        if isinstance(answer, Failed):
            told = _PARAMETERS.sub("", answer.reason.replace(address, shown))
            answer = replace(answer, reason=told)
        return LoginExchange(request, answer, shown, has_password)

    def _script_cookies(self, asked: PageRequest, address: str) -> dict[str, str]:
        """The jar adds the cookies that servers have set, and would override a script's change."""
        pairs = filter(None, asked.headers.get("cookie", "").split("; "))
        own = [pair for pair in pairs if pair not in self.given_cookies]
        held = self._client.cookies_for_scripts(address)
        for pair in own:
            if pair.partition("=")[0] in held:
                self._client.set_cookie(address, f"{pair}; Path=/")
                self.given_cookies.add(pair)
        return {"cookie": "; ".join(own)} if own else {}

    def _note(self, destination: Destination, exchange: LoginExchange, may_hold_it: bool) -> None:
        answer, address = exchange.answer, exchange.request.address
        has_failed = not 0 < exchange.status < 400
        is_slow = isinstance(answer, Response) and (
            (answer.milliseconds or 0) >= _LONG_POLL_MILLISECONDS
        )
        if (may_hold_it and has_failed) or is_slow or isinstance(answer, Failed):
            self._closed.add(plain(address))
        self._is_refused |= exchange.has_password and has_failed and exchange.status != 404
        if (
            destination == Destination.DATA
            and exchange.request.verb == "GET"
            and exchange.status == 200
        ):
            self.data.append(exchange)
        if self.is_typed:
            self.exchanges.append(exchange)
        if destination == Destination.NAVIGATION and exchange.outage:
            self.outage = exchange.outage
        # Without its script, a form might send the password in a way that the server refuses.
        is_needed = (
            destination in (Destination.NAVIGATION, Destination.SCRIPT) and not self.is_typed
        )
        if is_needed and (exchange.outage or exchange.status >= 500):
            self.outage = exchange.as_outage()
        if destination == Destination.NAVIGATION:
            self.pages.append(exchange)
            self._page = self._page if exchange.status in REDIRECTS else address

    async def _from_elsewhere(
        self, asked: PageRequest, address: str, has_password: bool
    ) -> Reply | None:
        if asked.destination == Destination.NAVIGATION:
            self.left_for = self._origin_to_show(address)
            self.has_withheld_a_form = has_password or asked.method != "GET"
            return None
        if is_tracker(address):
            return None
        is_data = asked.destination == Destination.DATA
        if self.is_typed and (is_data or has_password or not self._is_named(address)):
            if is_data:
                self.kept_from = self.kept_from or self._origin_to_show(address)
            return None
        if asked.method not in (*_READING, "POST"):
            return None
        headers = headers_to_send(asked.headers) | {"referer": f"{origin_of(self._page)}/"}
        request = Request(
            address,
            headers,
            lambda _: True,
            form=asked.body,
            method=asked.method,
            purpose="for the login’s scripts",
            is_anonymous=True,
            seconds=self._client.limits.render_seconds / 2,
            shown_as=plain(address),
        )
        async with self._room:
            answer = await self._send(request)
        if isinstance(answer, Failed):
            return None
        # Cookies ignore the port, so this one might pass for the site's own.
        shown = [one for one in headers_to_show(answer.headers.items()) if one[0] != "set-cookie"]
        return Reply(answer.status, shown, answer.body)

    def _origin_to_show(self, address: str) -> str:
        origin, secret = origin_of(address), self._credentials.secret
        return "another origin" if self._is_in(origin) or secret.lower() in origin else origin

    def _is_named(self, address: str) -> bool:
        named = address.partition(":")[2]
        spellings = {named.encode(), named.replace("&", "&amp;").encode()}
        bodies = (page.answer.body for page in self.pages if isinstance(page.answer, Response))
        is_named = any(spelling in body for body in bodies for spelling in spellings)
        return is_named and not self._is_in(address)
