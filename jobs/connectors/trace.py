"""A record of a connector's requests, for a person who waits for “Fetch now” or a test."""

from dataclasses import dataclass, field
from typing import NamedTuple

from jobs.policy.content.results import Page
from jobs.policy.judging.script_effects import Fault


class Exchange(NamedTuple):
    request: str
    purpose: str
    answer: str
    milliseconds: int


@dataclass
class BrowserTrace:
    """What became of a page with scripts. `plain` is the page without them, and `rendered` with.

    `is_opened`: the browser has begun to read it. `screenshot` is a JPEG. `errors` are those that
    no script caught. `markup` is what the browser had in the end, even if that was a failure.
    """

    plain: Page | None = None
    is_opened: bool = False
    markup: bytes = b""
    rendered: Page | None = None
    screenshot: bytes = b""
    requests: list[Exchange] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass
class Trace:
    """`status` and `headers` are those of the last response.

    If a server showed a certificate that is not trusted, `origin` and `fingerprint` name both.
    """

    steps: list[Exchange] = field(default_factory=list)
    status: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)
    origin: str = ""
    fingerprint: str = ""
    browser: BrowserTrace = field(default_factory=BrowserTrace)
