"""What the engine asks of a connector whose pages a browser can render. This is not public."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from jobs.policy.content.results import Content, Failed, Validators
from jobs.policy.judging.script_effects import Rendered
from jobs.policy.politeness.robots import Robots
from jobs.policy.rendering.record import Load

if TYPE_CHECKING:
    from jobs.connectors.base import Fetched, Gate


class PageAccess(NamedTuple):
    """The terms of all requests for one page.

    `robots` are those of the page's host. An answer that the crawl got at or after `since` serves
    this page too. None: every answer of the crawl does. A script's may be a little older, unless
    the check `is_urgent`.
    """

    gate: "Gate"
    robots: Robots
    since: datetime | None = None
    is_urgent: bool = False


class PageRenderer(Protocol):
    @property
    def problem(self) -> str:
        """Why there is no browser, or ""."""

    async def fetch_route(self, address: str, known: Validators, access: PageAccess) -> "Fetched":
        """Fetches the shell of an address with a route. All its routes share one request."""

    async def render(self, shell: Content, encoding: str, access: PageAccess) -> Rendered | Failed:
        """Runs the scripts of a page that has been fetched."""

    async def are_unchanged(self, address: str, loads: Sequence[Load], access: PageAccess) -> bool:
        """Whether all that the page at `address` once loaded still gives the same answers."""
