"""Blocking requests to a server that an administrator has named, such as an output."""

import asyncio
import io
import json
import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import aiohttp
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from jobs.http import tls
from jobs.http.client import guard_by_name, guarded_socket, proxy_url
from jobs.http.codings import MOST_HEADERS, read_body
from jobs.http.errors import NETWORK_ERRORS, failure_of
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.decoding import decode
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Failed

_LARGEST_ANSWER_MB = 512
_CONNECT_SECONDS = 10
_WORD = string.ascii_letters + string.digits + "-_"


@dataclass(frozen=True)
class CallResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes
    phrase: str

    @cached_property
    def json(self) -> Any:
        """The body parsed as JSON, or None if it is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    @property
    def summary(self) -> str:
        content_type = self.headers.get("Content-Type", "")
        text = decode(self.body[:10_000], content_type).text
        if "html" in content_type:
            text = LexborHTMLParser(text).text(separator=" ")
        text = one_line(text)
        # Cut between words, because half of a secret would not be recognised and masked.
        return text[:300].rstrip(_WORD) + "…" if text[300:] else text or self.phrase


class Caller:
    """A client that keeps its connection. Any thread may call it, but only one at a time."""

    def __init__(
        self, authority: str, proxy: str = "", proxy_user: str = "", proxy_password: str = ""
    ) -> None:
        self._authority = authority
        self._proxy = proxy_url(proxy, proxy_user, proxy_password) if proxy else None
        self._loop = asyncio.new_event_loop()
        self._session: aiohttp.ClientSession | None = None

    def call(
        self, method: str, address: str, body: bytes | None, headers: dict[str, str], seconds: float
    ) -> CallResponse | Failed:
        """Makes one request, and follows no redirect. Raises TimeoutError."""
        address = address if address.count("/") > 2 else f"{address}/"
        try:
            return self._loop.run_until_complete(
                asyncio.wait_for(self._call(method, address, body, headers), seconds)
            )
        except aiohttp.ConnectionTimeoutError:
            server = f"The proxy {self._proxy.origin()}" if self._proxy else origin_of(address)
            return Failed(f"{server} took no connection in {_CONNECT_SECONDS} s.")
        except TimeoutError:
            raise
        except NETWORK_ERRORS as error:
            return failure_of(error, origin_of(address))

    def close(self) -> None:
        if self._session:
            self._loop.run_until_complete(self._session.close())
        self._loop.close()

    async def _call(
        self, method: str, address: str, body: bytes | None, headers: dict[str, str]
    ) -> CallResponse | Failed:
        if self._proxy:
            await guard_by_name(URL(address, encoded=True), True, ())
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=tls.context(self._authority, "", False),
                socket_factory=partial(guarded_socket, True, ()),
            ),
            headers={"User-Agent": "crawladmin", "Accept": "application/json"},
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            auto_decompress=False,
            max_headers=MOST_HEADERS,
        )
        async with self._session.request(
            method,
            URL(address, encoded=True),
            data=None if body is None else io.BytesIO(body),
            proxy=self._proxy,
            headers=headers,
            allow_redirects=False,
        ) as response:
            received, is_cut = await read_body(response, _LARGEST_ANSWER_MB * 2**20)
            if is_cut:
                return Failed(f"The answer is larger than {_LARGEST_ANSWER_MB} MB.")
            return CallResponse(response.status, response.headers, received, response.reason or "")
