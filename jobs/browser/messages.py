"""What passes between a tab and the code that uses it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple


class Purpose(Enum):
    """What a page wants an address for."""

    NAVIGATION = auto()
    FRAME = auto()
    SCRIPT = auto()
    STYLE = auto()
    DATA = auto()


class PageRequest(NamedTuple):
    """The names in `headers` are in lower case. Only a navigation's address has a fragment."""

    purpose: Purpose
    method: str
    address: str
    headers: Mapping[str, str]
    body: bytes | None = None


class Reply(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]] = ()
    body: bytes = b""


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
