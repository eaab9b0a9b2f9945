"""A content source's HTTP client, with the address guard, size and time limits, and cookies."""

import asyncio
import math
import socket
from collections.abc import Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from jobs.http import tls, websocket
from jobs.http.codings import LONGEST_HEADER, MOST_HEADERS, Arriving, read_body
from jobs.http.cookie_jar import Jar
from jobs.http.cookies import NO_COOKIES, Cookies, to_store
from jobs.http.errors import NETWORK_ERRORS, GuardRefusal, broken, failure_of
from jobs.http.messages import Request, Response
from jobs.http.plain_get import PlainAnswer, PlainOrigin
from jobs.policy.addresses.ip_guard import Network, refusal
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.results import Breakdown, Failed
from jobs.policy.politeness.robots import LONGEST_CRAWL_DELAY
from jobs.policy.profile import Profile

_ACCEPT = "text/html,application/xhtml+xml;q=0.9,*/*;q=0.8"
_MOST_ORIGINS = 1000
_watcher: ContextVar["WireWatcher | None"] = ContextVar("watcher", default=None)


class WireWatcher(Protocol):
    """Callbacks for the moments just before and just after a request is written."""

    def check_lease(self) -> None:
        """Is called before the request is written, and raises to prevent that."""

    def sent(self) -> None: ...


class Client:
    def __init__(
        self,
        profile: Profile,
        user_agent: str,
        limits: Limits,
        allowed: Sequence[Network],
        cookies: Cookies,
    ) -> None:
        self.profile = profile
        self._user_agent = user_agent
        self.limits = limits
        self.stored_cookies = cookies
        self.new_cookies: Cookies = {}
        self._access = profile.access
        self._allowed = allowed
        self._jars: dict[bool, Jar] = {}
        self._sessions: dict[object, aiohttp.ClientSession] = {}
        self._origins: dict[str, PlainOrigin] = {}

    async def send(self, request: Request, watcher: WireWatcher) -> Response | Failed:
        """One request, following no redirect."""
        address = request.address
        answered, seconds = False, min(request.seconds or math.inf, self.limits.fetch_seconds)
        answer: PlainAnswer | aiohttp.ClientResponse | websocket.WebSocket
        try:
            async with asyncio.timeout(seconds):
                plain = self._plain_origin(request)
                if plain and (head := plain.head(address, request.headers)):
                    answer = await plain.get(address, head, watcher.check_lease, watcher.sent)
                else:
                    _watcher.set(watcher)
                    answer = await self._start(request, self._pin(address))
                answered = True
                if not request.is_anonymous and "Set-Cookie" in answer.headers:
                    self.new_cookies |= to_store(address, answer.headers.getall("Set-Cookie"))
                if isinstance(answer, websocket.WebSocket):
                    return Response(101, answer.headers, socket=answer)
                async with answer:
                    return await self._read(request, answer)
        except TimeoutError:
            name = "fetch_seconds" if seconds == self.limits.fetch_seconds else "render_seconds"
            limit = f"{seconds:g} s ({variable(name)})"
            if answered:
                told = f"The body was still arriving after {limit}."
                return Failed(told, final=True, of_host=True)
            return broken(f"{origin_of(address)} gave no answer in {limit}.", Breakdown.SILENCE)
        except NETWORK_ERRORS as error:
            return failure_of(error, origin_of(address))

    async def fingerprint_of(self, address: str) -> str:
        """The fingerprint of the server's certificate, or "".

        It connects with a pin that matches no certificate, so no request is ever sent.
        """
        try:
            async with asyncio.timeout(self.limits.fetch_seconds):
                await self._start(Request(address, {}, bool), "00" * 32)
        except aiohttp.ServerFingerprintMismatch as mismatch:
            return mismatch.got.hex()
        except NETWORK_ERRORS:
            pass
        return ""

    def cookies_for_scripts(self, address: str) -> dict[str, str]:
        """The cookies of this address that a script in its page could read."""
        jar = self._jar(self._access.credentials.are_for(address))
        closed = {cookie.key for cookie in jar if cookie["httponly"]}
        found = jar.filter_cookies(URL(address, encoded=True))
        return {name: cookie.value for name, cookie in found.items() if name not in closed}

    def set_cookie(self, address: str, header: str) -> None:
        """Keeps a cookie that a script has set, as if the server at this address had."""
        jar = self._jar(self._access.credentials.are_for(address))
        jar.update_cookies_from_headers([header], URL(address, encoded=True))
        self.new_cookies |= to_store(address, [header])

    def forget_login(self) -> None:
        self._jar(with_credentials=True).clear()

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _read(self, request: Request, answer: Arriving) -> Response | Failed:
        certificate = getattr(answer, "certificate", b"") if request.channel else b""
        response = Response(answer.status, answer.headers, b"", certificate)
        if not request.wants_body(response):
            return response
        body, is_cut = await read_body(answer, request.cut_at or self.limits.body_bytes)
        if request.cut_at or not is_cut:
            return Response(answer.status, answer.headers, body, certificate)
        limit = f"{self.limits.body_mb:g} MB once decoded ({variable('body_mb')})"
        return Failed(f"The body is larger than {limit}.", final=True)

    def _pin(self, address: str) -> str:
        return self._access.trusted.get(origin_of(address), "")

    def _plain_origin(self, request: Request) -> PlainOrigin | None:
        """None unless it is a GET request with the site's cookies, on any direct connection."""
        is_usual = not (request.channel or request.is_anonymous or self._access.proxy)
        if not (is_usual and request.verb == "GET" and request.protocols is None):
            return None
        if (origin := origin_of(address := request.address)) not in self._origins:
            if len(self._origins) >= _MOST_ORIGINS:
                self._origins.clear()
            jar, pin = self._jar(self._access.credentials.are_for(address)), self._pin(address)
            session = self._session(self.profile.names(address), jar, pin, 0)
            self._origins[origin] = PlainOrigin(session, origin, **self._tls(address, pin))
        return self._origins[origin]

    def _tls(self, address: str, pin: str) -> dict[str, Any]:
        access = self._access
        if address.startswith("https:"):
            own = access.credentials.certificate if access.credentials.are_for(address) else ""
            return {"ssl": tls.context(access.authority, own, bool(pin))}
        if access.proxy.startswith("https:"):
            return {"ssl": tls.context(access.authority, "", False)}
        return {}

    async def _start(
        self, request: Request, pin: str
    ) -> aiohttp.ClientResponse | websocket.WebSocket:
        access, url = self._access, URL(request.address, encoded=True)
        named, with_credentials = (
            self.profile.names(request.address),
            access.credentials.are_for(request.address),
        )
        options = self._tls(request.address, pin)
        if access.proxy:
            is_doubted = not named and self.profile.vouched is not None
            await guard_by_name(url, named, self._allowed, must_resolve=is_doubted)
            options["proxy"] = proxy_url(access.proxy, access.proxy_user, access.proxy_password)
        jar = None if request.is_anonymous else self._jar(with_credentials)
        session = self._session(named or bool(access.proxy), jar, pin, request.channel)
        if request.protocols is not None:
            options |= {"headers": request.headers, "most_bytes": self.limits.body_bytes}
            answer = await websocket.connect(session, url, request.protocols, **options)
            if request.channel and isinstance(answer, websocket.WebSocket):
                # The socket keeps the channel's one connection, so the channel starts anew.
                self._sessions = {
                    answer if other is session else key: other
                    for key, other in self._sessions.items()
                }
            return answer
        return await session.request(
            request.verb,
            url,
            headers=request.headers,
            data=request.form,
            allow_redirects=False,
            **options,
        )

    def _jar(self, with_credentials: bool) -> Jar:
        """The cookie jar for requests with or without credentials.

        Cookies ignore scheme and port, so one jar could leak a login's cookies to another origin.
        """
        if with_credentials not in self._jars:
            are_for = self._access.credentials.are_for
            self._jars[with_credentials] = Jar(
                cookie
                for name, cookie in self.stored_cookies.items()
                if name not in NO_COOKIES and are_for(cookie[0]) == with_credentials
            )
        return self._jars[with_credentials]

    def _session(
        self, named: bool, jar: Jar | None, pin: str, channel: int
    ) -> aiohttp.ClientSession:
        """The session for these options.

        Hosts that the source names get their own sessions, because the address guard treats them
        differently and sees only IP addresses.
        """
        if (key := (named, id(jar), pin, channel)) not in self._sessions:
            self._sessions[key] = session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=1 if channel else 0,
                    keepalive_timeout=LONGEST_CRAWL_DELAY if channel else 15,
                    ssl=aiohttp.Fingerprint(bytes.fromhex(pin)) if pin else True,
                    socket_factory=partial(guarded_socket, named, self._allowed),
                ),
                cookie_jar=aiohttp.DummyCookieJar() if jar is None else jar,
                headers={"User-Agent": self._user_agent, "Accept": _ACCEPT},
                timeout=aiohttp.ClientTimeout(total=None),
                auto_decompress=False,
                max_headers=MOST_HEADERS,
                max_field_size=LONGEST_HEADER,
                max_line_size=LONGEST_HEADER,
                request_class=_FencedRequest,
                response_class=_ChannelResponse if channel else _ReportingResponse,
                ws_response_class=websocket.SocketResponse,
                middlewares=(websocket.stop_unless_upgraded,),
            )
            # After a hang-up aiohttp would repeat the request by itself, outside the pace and
            # quotas.
            session._retry_connection = False
        return self._sessions[key]


class _FencedRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        if watcher := _watcher.get():
            watcher.check_lease()
        return await super().send(conn)


class _ReportingResponse(aiohttp.ClientResponse):
    """Reports when the request is on the wire, which is when aiohttp calls `start`.

    aiohttp's tracing could report that too, but is much slower.
    """

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if watcher := _watcher.get():
            watcher.sent()
        return await super().start(connection)


class _ChannelResponse(_ReportingResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if connection.transport and (secure := connection.transport.get_extra_info("ssl_object")):
            self.certificate = secure.getpeercert(binary_form=True)
        return await super().start(connection)


def proxy_url(address: str, user: str, password: str) -> URL:
    return URL(address).with_user(user).with_password(password) if user else URL(address)


async def guard_by_name(
    url: URL, named: bool, allowed: Sequence[Network], must_resolve: bool = False
) -> None:
    """Applies the address guard to a request that goes through a proxy.

    The proxy makes the connection, so the guard checks what the name resolves to on this machine.
    """
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None)
    except socket.gaierror:
        if must_resolve:
            raise GuardRefusal(
                f"Only the proxy knows where {url.host} leads, and no administrator has named it."
            ) from None
        return
    for *_, (ip, *_) in found:
        if reason := refusal(str(ip), named, allowed):
            raise GuardRefusal(reason)


def guarded_socket(named: bool, allowed: Sequence[Network], target: Any) -> socket.socket:
    """Makes a socket if the address guard allows the target's IP address.

    The check is here and not in a resolver, which never sees an address typed as an IP address.
    """
    family, kind, protocol, _, (ip, *_) = target
    if reason := refusal(ip, named, allowed):
        raise GuardRefusal(reason)
    return socket.socket(family, kind, protocol)
