"""Carrying signals between a page's WebSockets and the tab's user, and how long to wait for them.

Playwright's own relay reports a socket as open before any server has agreed, and gives no hold on
the page's timers. This one costs a page without sockets nothing.
"""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Iterator, Sequence

from jobs.browser.messages import Answerer, Destination, PageRequest, Signal, SignalKind

# How long to wait for more: after a message, and after a socket has opened or sent one.
_PAUSE_SECONDS = 0.3
_ANSWER_SECONDS = 1.0
# In all, for a page that looks finished, and for one that does not.
_MOST_SECONDS = 3.0
_MOST_SECONDS_UNFINISHED = 6.0
_POLL_SECONDS = 0.03
_MESSAGES = (SignalKind.TEXT, SignalKind.BINARY)


class SocketRelay:
    """Serves one wait for a page. `call` calls a function of page.js.

    The page's timers stand still while this listens, so that no script gives up on its socket.
    """

    def __init__(
        self, call: Callable[..., Awaitable[object]], answer: Answerer, render_seconds: float
    ) -> None:
        self._call, self._answer = call, answer
        self._longest = render_seconds / 3
        self._listened = 0.0
        self._is_open = False
        self._has_heard: set[int] = set()

    async def attend(self, state: object) -> bool:
        """Relays until the sockets are quiet. True if the page, in this `state`, may go on."""
        is_due = state == "socket"
        if not (is_due or (self._is_open and state in ("done", "unfinished"))):
            return False
        is_unfinished = state == "unfinished"
        most = min(_MOST_SECONDS_UNFINISHED if is_unfinished else _MOST_SECONDS, self._longest)
        until, has_changed = most if is_unfinished else 0.0, is_due
        sent = await self._exchange((), self._listened < most)
        while self._listened < most:
            reply = await self._answer(PageRequest(Destination.SOCKET, "", "", {}, signals=sent))
            if reply is None:  # the tab's user relays no sockets, so they never open
                self._listened = self._longest
                break
            received, started = reply.signals, time.monotonic()
            if sent or received:
                until = self._listened + self._patience(sent, received)
                has_changed |= bool(received)
            elif self._listened >= until or not self._is_open:
                break
            if not received:
                await asyncio.sleep(_POLL_SECONDS)
            sent = await self._exchange(received, True)
            self._listened += time.monotonic() - started
        return has_changed

    def _patience(self, sent: Sequence[Signal], received: Sequence[Signal]) -> float:
        if heard := {signal.socket for signal in received if signal.kind in _MESSAGES}:
            self._has_heard |= heard
            return _PAUSE_SECONDS
        asked = {signal.socket for signal in sent if signal.kind in _MESSAGES}
        return _MOST_SECONDS if asked - self._has_heard else _ANSWER_SECONDS

    async def _exchange(self, received: Sequence[Signal], may_interrupt: bool) -> list[Signal]:
        told = [
            (kind, socket, data if isinstance(data, str) else b64encode(data).decode())
            for kind, socket, data, _ in received
        ]
        match await self._call("exchange", told, may_interrupt):
            case [list(signals), bool(is_open)]:
                self._is_open = is_open
                return list(_signals(signals))
        self._is_open = False  # the page has gone
        return []


def _signals(values: list[object]) -> Iterator[Signal]:
    """A page's scripts can tamper with these."""
    for value in values:
        match value:
            case [str(kind), int(socket), str(data), list(protocols)]:
                try:
                    content = b64decode(data) if kind == SignalKind.BINARY else data
                    yield Signal(SignalKind(kind), socket, content, tuple(map(str, protocols)))
                except ValueError:
                    continue
