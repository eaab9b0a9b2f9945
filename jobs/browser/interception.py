"""Holding each request of a tab, and completing it with the reply of the tab's user.

This speaks the DevTools protocol itself. Playwright's routes send the requests that follow a
redirect to the network, and add headers that switch CORS off.
"""

import asyncio
import contextlib
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from playwright.async_api import CDPSession, Error

from jobs.browser.messages import STAY, Answerer, Destination, PageRequest, Reply

# All other types are refused: pictures, fonts, media, beacons, event streams and prefetches.
_DESTINATIONS = {
    "Script": Destination.SCRIPT,
    "Stylesheet": Destination.STYLE,
    "XHR": Destination.DATA,
    "Fetch": Destination.DATA,
    "Preflight": Destination.DATA,
}
# The page never reports the end of some requests, such as the one for a worker's script.
_ARRIVAL_SECONDS = 1.0
# A script is compiled on another thread, and the page seems idle meanwhile.
_COMPILED_BYTES_A_SECOND = 2_000_000


class Interception:
    """`activity` rises with each request. `on_waiting` hears when replies are awaited, or not."""

    def __init__(self, session: CDPSession, frame: str, on_waiting: Callable[[bool], None]) -> None:
        self.answer: Answerer | None = None
        self.activity = 0
        self._session, self._frame, self._on_waiting = session, frame, on_waiting
        self._held: set[asyncio.Task[None]] = set()
        self._awaited = 0
        self._unfinished: set[str] = set()
        self._moved = asyncio.Event()
        self._compiled_at = 0.0
        session.on("Fetch.requestPaused", self._hold)
        session.on("Network.requestWillBeSent", self._began)
        session.on("Network.loadingFinished", self._ended)
        session.on("Network.loadingFailed", self._ended)

    async def start(self) -> None:
        await self._session.send("Network.enable", {"maxTotalBufferSize": 0, "maxPostDataSize": 0})
        # Otherwise a page would reuse the scripts of the page before it, and never ask for them.
        await self._session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        await self._session.send("Fetch.enable")

    def stop(self) -> None:
        """Refuses all requests from now on."""
        self.answer = None
        self._unfinished.clear()
        for task in self._held:
            task.cancel()

    async def idle(self) -> None:
        """Waits until every request has been answered, and the page has got the answer."""
        while self._held or self._unfinished:
            self._moved.clear()
            try:
                await asyncio.wait_for(self._moved.wait(), None if self._held else _ARRIVAL_SECONDS)
            except TimeoutError:
                self._unfinished.clear()
        await asyncio.sleep(self._compiled_at - time.monotonic())

    async def ask(self, request: PageRequest) -> Reply | None:
        self._count_awaited(1)
        try:
            return await self.answer(request) if self.answer else None
        finally:
            self._count_awaited(-1)

    def _began(self, event: dict[str, Any]) -> None:
        if event.get("type") in (*_DESTINATIONS, "Document", "Other"):
            self._unfinished.add(event["requestId"])
            self.activity += 1

    def _ended(self, event: dict[str, Any]) -> None:
        self._unfinished.discard(event["requestId"])
        self._moved.set()

    def _hold(self, event: dict[str, Any]) -> None:
        self._held.add(task := asyncio.create_task(self._complete(event)))
        task.add_done_callback(self._let_go)

    def _let_go(self, task: asyncio.Task[None]) -> None:
        self._held.discard(task)
        self._moved.set()

    async def _complete(self, event: dict[str, Any]) -> None:
        request, reply = self._request(event), None
        if request and self.answer:
            self.activity += 1
            reply = await self.ask(request)
        if request and request.destination == Destination.NAVIGATION:
            reply = reply or STAY  # a failed navigation would show the browser's error page
        held = {"requestId": event["requestId"]}
        if reply:
            with contextlib.suppress(Error):  # the page has gone, or the reply is not valid HTTP
                await self._session.send("Fetch.fulfillRequest", held | _fulfilment(reply))
                if request and request.destination == Destination.SCRIPT:
                    compiled_at = time.monotonic() + len(reply.body) / _COMPILED_BYTES_A_SECOND
                    self._compiled_at = max(
                        self._compiled_at, min(compiled_at, time.monotonic() + 1)
                    )
                return
        with contextlib.suppress(Error):
            await self._session.send("Fetch.failRequest", held | {"errorReason": "BlockedByClient"})

    def _count_awaited(self, step: int) -> None:
        self._awaited += step
        self._on_waiting(self._awaited > 0)

    def _request(self, event: dict[str, Any]) -> PageRequest | None:
        request, kind = event["request"], event["resourceType"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        address, destination = request["url"], _DESTINATIONS.get(kind)
        if kind == "Document" and event["frameId"] == self._frame:
            address, destination = address + request.get("urlFragment", ""), Destination.NAVIGATION
        elif kind == "Document":
            destination = Destination.FRAME
        elif kind == "Other" and headers.get("accept") == "*/*":  # a worker's script
            destination = Destination.SCRIPT
        is_unwanted = "sec-purpose" in headers or headers.get("accept") == "text/event-stream"
        if destination is None or is_unwanted:
            return None
        parts = [b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())]
        body = b"".join(parts) if request["method"] not in ("GET", "HEAD", "OPTIONS") else None
        return PageRequest(destination, request["method"], address, headers, body)


def _fulfilment(reply: Reply) -> dict[str, Any]:
    headers = [
        {"name": name, "value": value.encode(errors="replace").decode()}
        for name, value in reply.headers
    ]
    is_known = reply.status in HTTPStatus._value2member_map_
    return {
        "responseCode": reply.status,
        "responsePhrase": HTTPStatus(reply.status).phrase if is_known else "Unknown",
        "responseHeaders": headers,
        "body": b64encode(reply.body).decode(),
    }
