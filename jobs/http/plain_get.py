"""A plain GET request, written straight to a connection from aiohttp's pool.

Nearly every request of a crawl is one, and aiohttp's request and response objects would cost more
than the exchange itself. The connector, with the address guard and TLS, and the parser are still
aiohttp's.
"""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

import aiohttp
from aiohttp.connector import Connection
from multidict import CIMultiDictProxy
from yarl import URL

from jobs.http.codings import LONGEST_HEADER, MOST_HEADERS
from jobs.policy.addresses.urls import path_of, query_of

# Any other request is left to aiohttp, which merges headers and refuses what cannot be sent.
_PLAIN_HEADERS = frozenset(("If-None-Match", "If-Modified-Since", "Authorization"))
_PLAIN_HEAD = re.compile(r"GET /[!-~]* HTTP/1\.1(?:\r\n[ -~]+)+")


class PlainAnswer:
    """The parts of aiohttp's `ClientResponse` that the client uses."""

    def __init__(
        self,
        connection: Connection,
        status: int,
        headers: CIMultiDictProxy[str],
        content: aiohttp.StreamReader,
    ) -> None:
        self._connection = connection
        self.status, self.headers, self.content = status, headers, content

    @property
    def content_length(self) -> int | None:
        length = self.headers.get("Content-Length")
        return None if length is None else int(length)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """The pool closes a connection whose answer has not arrived whole."""
        self._connection.release()


class PlainOrigin:
    """One session's way to one origin."""

    def __init__(self, session: aiohttp.ClientSession, origin: str, **options: Any) -> None:
        self._session = session
        url, loop = URL(f"{origin}/", encoded=True), asyncio.get_running_loop()
        self._key = aiohttp.ClientRequest("GET", url, headers=session.headers, loop=loop, **options)
        self._usual_lines = [f"{name}: {value}" for name, value in self._key.headers.items()]

    def head(self, address: str, headers: Mapping[str, str]) -> bytes | None:
        """The request as it is sent, or None if it is not plain."""
        if not _PLAIN_HEADERS.issuperset(headers):
            return None
        path, query = path_of(address), query_of(address)
        lines = [f"GET {path}{'?' if query else ''}{query} HTTP/1.1", *self._usual_lines]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        jar = self._session.cookie_jar
        if len(jar) and (cookies := jar.filter_cookies(URL(address, encoded=True))):
            lines.append(f"Cookie: {cookies.output(header='', sep=';').strip()}")
        head = "\r\n".join(lines)
        is_plain = _PLAIN_HEAD.fullmatch(head) and head.count("\n") == len(lines) - 1
        return f"{head}\r\n\r\n".encode() if is_plain else None

    async def get(
        self, address: str, head: bytes, before: Callable[[], None], after: Callable[[], None]
    ) -> PlainAnswer:
        """`before` and `after` are called around the moment at which the request is written."""
        session = self._session
        assert session.connector
        connection = await session.connector.connect(self._key, [], session.timeout)
        try:
            protocol, transport = connection.protocol, connection.transport
            if protocol is None or transport is None or transport.is_closing():
                raise aiohttp.ServerDisconnectedError
            protocol.set_response_params(
                read_until_eof=True,
                auto_decompress=False,
                max_line_size=LONGEST_HEADER,
                max_field_size=LONGEST_HEADER,
                max_headers=MOST_HEADERS,
            )
            before()
            transport.write(head)
            after()
            message, content = await protocol.read()
            while 100 <= message.code < 200 and message.code != 101:
                message, content = await protocol.read()
            if cookies := message.headers.getall("Set-Cookie", ()):
                session.cookie_jar.update_cookies_from_headers(cookies, URL(address, encoded=True))
        except BaseException:
            connection.close()
            raise
        return PlainAnswer(connection, message.code, message.headers, content)
