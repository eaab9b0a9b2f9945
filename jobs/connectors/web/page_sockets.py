"""The WebSockets of one page. Each is opened by a request like any other of the page's."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from jobs.browser.messages import Signal, SignalKind
from jobs.connectors.web.page_requests import Got, PageRequests
from jobs.http.messages import Response
from jobs.http.statuses import status_of
from jobs.http.websocket import ABNORMAL, NORMAL, TOO_LARGE, WebSocket
from jobs.policy.addresses.identity import digest_of_bytes
from jobs.policy.addresses.urls import is_web, resolve
from jobs.policy.common.limits import Limits, variable
from jobs.policy.judging.script_effects import Fault, FaultKind
from jobs.policy.rendering.record import Load
from jobs.policy.rendering.trackers import is_tracker

Handshake = Callable[[str, Sequence[str]], Awaitable[Got]]
"""Asks for a socket at an http or https address, with the subprotocols that the page offers."""

# Any further socket never opens. If it failed, the page might try again for ever.
_MOST_SOCKETS = 10
_BYTES_OF_A_MESSAGE = 500  # beside its content, so that empty ones have a limit too
_GOOD_ENDS = (NORMAL, 1001, 1005)


@dataclass
class _PageSocket:
    """`digest` is a hash of the messages that it gave. `why` is a sentence, if it has failed."""

    address: str
    connection: WebSocket | None = None
    reader: asyncio.Task[None] | None = None
    digest: int | None = None
    has_asked: bool = False
    kind: FaultKind | None = None
    why: str = ""


class PageSockets:
    """`is_repeatable` ends with the first message, since no request can tell whether it changed.

    It also ends if the site's server is in trouble, and so may have a message the next time.
    """

    def __init__(self, requests: PageRequests, handshake: Handshake, limits: Limits) -> None:
        self.is_repeatable = True
        self._requests, self._handshake, self._limits = requests, handshake, limits
        self._sockets: list[_PageSocket] = []
        self._by_number: dict[int, _PageSocket] = {}
        self._received: list[Signal] = []
        self._bytes = 0

    async def exchange(self, signals: Sequence[Signal]) -> list[Signal]:
        """Passes the page's signals on. Returns the servers' since the last call."""
        for signal in signals:
            socket = self._by_number.get(signal.socket)
            if signal.kind == SignalKind.OPEN:
                await self._open(signal)
            elif socket and signal.kind == SignalKind.CLOSE:
                await self._end(signal.socket, NORMAL)
            elif socket and socket.connection:
                socket.has_asked = True
                if self._has_room(socket, signal.data):
                    await socket.connection.send(signal.data)
                else:
                    await self._end(signal.socket, ABNORMAL)
        received, self._received = self._received, []
        return received

    async def close(self) -> None:
        await asyncio.gather(*(self._end(number, NORMAL) for number in list(self._by_number)))

    def loads(self) -> Iterator[Load]:
        """Only those that gave a message. Their page is not repeatable, so none is asked again."""
        return (self._load(socket) for socket in self._sockets if socket.digest)

    def faults(self) -> Iterator[Fault]:
        """Only the last socket to each address counts, since a page may try again."""
        for socket in {self._load(one).address: one for one in self._sockets}.values():
            if socket.why or not socket.digest:
                load, why = self._load(socket), socket.why or "It gave no message."
                silence = FaultKind.MISSING if socket.has_asked else FaultKind.REPORTED
                reason = f"Its WebSocket {load.address[:200]} failed. {why}"
                yield Fault(load, socket.kind or silence, reason)

    def _load(self, socket: _PageSocket) -> Load:
        """The query is left out, since it mostly holds a token or the number of a session."""
        address = "ws" + socket.address.removeprefix("http").partition("?")[0]
        return Load(address, False, self._requests.is_own(socket.address), socket.digest)

    async def _open(self, signal: Signal) -> None:
        await self._end(signal.socket, NORMAL)  # the page has been reloaded
        if len(self._sockets) >= _MOST_SOCKETS:
            return
        asked = "http" + str(signal.data).removeprefix("ws")
        address = resolve(self._requests.page, asked) if is_web(asked) else None
        if not address or is_tracker(address):
            return
        got = await self._handshake(address, signal.protocols)
        self._sockets.append(socket := _PageSocket(address))
        self._by_number[signal.socket] = socket
        answer = got.answer
        if isinstance(answer, Response) and answer.socket:
            socket.connection = answer.socket
            self._received.append(Signal(SignalKind.OPEN, signal.socket, answer.socket.protocol))
            socket.reader = asyncio.create_task(self._read(signal.socket, socket, answer.socket))
            return
        if isinstance(answer, Response):
            socket.why = f"The server answered {status_of(answer)}."
            may_pass = got.kind == FaultKind.BROKEN
        else:
            socket.why, may_pass = answer.reason, not answer.final
        # Many pages try a socket that their server lacks, and then ask in another way.
        socket.kind = FaultKind.MISSING if got.kind in (None, FaultKind.BROKEN) else got.kind
        self.is_repeatable &= not (may_pass and self._requests.is_own(address))
        await self._end(signal.socket, ABNORMAL)

    async def _read(self, number: int, socket: _PageSocket, connection: WebSocket) -> None:
        while not isinstance(data := await connection.receive(), int):
            if not self._has_room(socket, data):
                data = ABNORMAL
                break
            self.is_repeatable = False
            body = data.encode() if isinstance(data, str) else data
            socket.digest = digest_of_bytes(b"%d %b" % (socket.digest or 0, body)) or 1
            kind = SignalKind.TEXT if isinstance(data, str) else SignalKind.BINARY
            self._received.append(Signal(kind, number, data))
            await asyncio.sleep(0)  # a flood of messages must not keep the crawl from its work
        if data == TOO_LARGE:
            self._note_excess(socket)
        elif data not in _GOOD_ENDS and not socket.why:
            socket.kind, socket.why = FaultKind.MISSING, f"It broke off with code {data}."
            self.is_repeatable &= not self._requests.is_own(socket.address)
        socket.reader = None
        await self._end(number, data)

    def _has_room(self, socket: _PageSocket, data: str | bytes) -> bool:
        """All messages of a page together may be as large as one body."""
        self._bytes += _BYTES_OF_A_MESSAGE + len(data.encode() if isinstance(data, str) else data)
        if self._bytes > self._limits.body_bytes:
            self._note_excess(socket)
        return self._bytes <= self._limits.body_bytes

    def _note_excess(self, socket: _PageSocket) -> None:
        limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
        socket.kind, socket.why = FaultKind.MISSING, f"The messages are larger than {limit}."

    async def _end(self, number: int, code: int) -> None:
        if socket := self._by_number.pop(number, None):
            self._received.append(Signal(SignalKind.CLOSE, number, str(code)))
            if socket.reader:
                socket.reader.cancel()
            if socket.connection:
                await socket.connection.close()
