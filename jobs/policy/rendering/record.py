"""What is remembered of a page's rendering, so that the next crawl need not repeat it."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import NamedTuple


class RenderingMode(StrEnum):
    AUTOMATIC = "automatic"
    ALWAYS = "always"
    NEVER = "never"


class RenderCause(StrEnum):
    """Why a page was given to the browser."""

    ALWAYS = "always"  # the source's setting
    SHELL = "shell"  # it shows nothing without its scripts
    BEFORE = "before"  # its scripts added content when it was last read
    PART = "part"  # scripts add content in its part of the site
    SAMPLE = "sample"  # to learn whether they do


class RenderOutcome(StrEnum):
    """With any outcome but ADDED, the page is indexed as the server sent it."""

    ADDED = "added"
    ADDED_NOTHING = "added_nothing"
    FAILED = "failed"
    NO_BROWSER = "no_browser"


class Load(NamedTuple):
    """A script or a piece of data that a page asked for, and what it got.

    `digest` is a hash of the answer, or None if there was no good one. `is_own`: it is the site's,
    and not from elsewhere. `body` is that of a POST. `is_json`: the answer was JSON. `is_page`: it
    was a whole web page. `current_dates` is what `dates.count_current_dates` gave at the time.
    """

    address: str
    is_script: bool
    is_own: bool
    digest: int | None
    etag: str = ""
    last_modified: str = ""
    headers: dict[str, str] | None = None
    body: str | None = None
    is_json: bool = False
    is_page: bool = False
    current_dates: int = 0


@dataclass(frozen=True)
class Rendering:
    """`shell` is a hash of the page as the server sent it, `plain` one of what that says and links
    to, and `text` one of the rendered text. `keeps_links`: it has only failed since it added any.

    `is_repeatable`: asking for `loads` again tells whether the page has changed. `redirect` is
    where a script sent the reader. `problems` are sentences about what did not load, or went wrong.
    `errors` counts those that no script caught. `sources` is a hash of its scripts' addresses.
    """

    cause: RenderCause
    outcome: RenderOutcome
    shell: int = 0
    plain: int = 0
    text: int = 0
    text_length: int = 0
    loads: tuple[Load, ...] = ()
    is_repeatable: bool = False
    redirect: str = ""
    problems: tuple[str, ...] = ()
    keeps_links: bool = False
    errors: int = 0
    sources: int = 0

    def stored(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_stored(cls, stored: str | None) -> "Rendering | None":
        if not stored:
            return None
        values = json.loads(stored)
        typed = {
            "cause": RenderCause(values["cause"]),
            "outcome": RenderOutcome(values["outcome"]),
            "loads": tuple(Load(*load) for load in values["loads"]),
            "problems": tuple(values["problems"]),
        }
        return cls(**values | typed)
