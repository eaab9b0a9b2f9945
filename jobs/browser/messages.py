"""What passes between a tab and the code that uses it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Destination(Enum):
    """What a page wants an address for."""

    NAVIGATION = auto()
    FRAME = auto()
    SCRIPT = auto()
    STYLE = auto()
    DATA = auto()
    SOCKET = auto()  # it has no address: its `signals` are exchanged for those of the reply


class SignalKind(StrEnum):
    OPEN = auto()
    TEXT = auto()
    BINARY = auto()
    CLOSE = auto()


class Signal(NamedTuple):
    """What a page or a server has done with the WebSocket of this number.

    The `data` of OPEN is the address from a page, and the chosen subprotocol from a server. That
    of a server's CLOSE is its code.
    """

    kind: SignalKind
    socket: int
    data: str | bytes
    protocols: Sequence[str] = ()


class PageRequest(NamedTuple):
    """The names in `headers` are in lower case. Only a navigation's address has a fragment."""

    destination: Destination
    method: str
    address: str
    headers: Mapping[str, str]
    body: bytes | None = None
    signals: Sequence[Signal] = ()


class Reply(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]] = ()
    body: bytes = b""
    signals: Sequence[Signal] = ()


STAY = Reply(204)
"""The reply to a navigation that leaves the page where it is."""

Answerer = Callable[[PageRequest], Awaitable[Reply | None]]
"""Answers a page's requests. With None, the page sees a network error."""


class Snapshot(NamedTuple):
    """A page after its scripts have run.

    `address` is the one in the address bar, which a script may have changed. `errors` are those
    that no script caught.
    """

    address: str
    markup: str
    errors: Sequence[str] = ()
    screenshot: bytes = b""


class BrowserError(Exception):
    """The message is a sentence for people. `is_final`: another try would end the same way."""

    def __init__(self, reason: str, is_final: bool = False) -> None:
        super().__init__(reason)
        self.is_final = is_final


class BrowserUnavailable(BrowserError):
    """The browser cannot be started or reached, which is no fault of the page."""
