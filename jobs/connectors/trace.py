"""A record of a connector's requests, for a person who waits for “Fetch now” or a test."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Exchange(NamedTuple):
    request: str
    purpose: str
    answer: str
    milliseconds: int


@dataclass
class Trace:
    """`status` and `headers` are those of the last response.

    If a server showed a certificate that is not trusted, `origin` and `fingerprint` name both.
    `screenshot` is a JPEG of the page, if the browser has rendered it. `plain_text` is what a
    page with scripts says without them.
    """

    steps: list[Exchange] = field(default_factory=list)
    status: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)
    origin: str = ""
    fingerprint: str = ""
    screenshot: bytes = b""
    plain_text: str | None = None
