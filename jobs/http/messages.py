"""A request and its response. They are apart from the client, which is slow to import."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from multidict import CIMultiDictProxy

from jobs.policy.content.results import Failed

if TYPE_CHECKING:
    from jobs.http.websocket import WebSocket

FOR_THE_PAGE = "for the page’s scripts"  # the purpose of a rendered page's requests


@dataclass(frozen=True)
class Response:
    """`certificate` is the server's, and is noted only for a request on a channel.

    `socket` is open until it, or the client, is closed.
    """

    status: int
    headers: CIMultiDictProxy[str]
    body: bytes = b""
    certificate: bytes = b""
    milliseconds: int | None = None
    socket: "WebSocket | None" = None


class Request(NamedTuple):
    """A GET request, or a POST if `form` is given.

    With `cut_at`, a long body is cut short instead of refused. Requests on one `channel` share one
    connection. `purpose` is shown to a person who tests a login. With `is_anonymous`, the site's
    cookies are neither sent nor kept. `method` and `seconds` replace the usual method and
    time limit. `shown_as` stands in for an address that may hold a password. With `protocols`,
    even none, it asks for a WebSocket.
    """

    address: str
    headers: Mapping[str, str]
    wants_body: Callable[[Response], bool]
    cut_at: int | None = None
    form: bytes | None = None
    channel: int = 0
    purpose: str = ""
    is_anonymous: bool = False
    method: str = ""
    seconds: float | None = None
    shown_as: str = ""
    protocols: Sequence[str] | None = None

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.form is None else "POST")

    @property
    def may_repeat(self) -> bool:
        return self.form is None and not (self.channel and "Authorization" in self.headers)

    def plus(self, headers: Mapping[str, str], purpose: str) -> "Request":
        return self._replace(headers={**self.headers, **headers}, purpose=purpose)


Send = Callable[[Request], Awaitable[Response | Failed]]
"""Makes one request when the host's pace and the quotas allow it."""
