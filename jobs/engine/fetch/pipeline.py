"""The pipeline from an address to a result: fetch, then extract. It never uses the database.

The crawl, “Fetch now”, a new source's trial and “Test connection” all use it. The crawl then judges
and saves the result in `engine.fetch.save`.
"""

import asyncio
import logging
import traceback
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.conf import settings

from jobs.connectors import connector_of
from jobs.connectors.base import Context, Fetched, Gate, RequestRefused
from jobs.connectors.trace import Trace
from jobs.engine.fetch.waits import last_resort_seconds
from jobs.extract.extractor import Extractor
from jobs.fields import Secret
from jobs.models import Host
from jobs.policy.common.limits import variable
from jobs.policy.common.masking import without_secrets
from jobs.policy.common.text import one_line
from jobs.policy.content.results import (
    Absent,
    Answer,
    Download,
    ErrorCause,
    Failed,
    Missing,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.politeness.robots import InForce, Robots
from jobs.policy.profile import Profile
from jobs.store import db_clock

logger = logging.getLogger(__name__)

_LONGEST_REASON = 1000


class Pipeline:
    """One source's open connector, wrapped in the checks that apply to every kind of source."""

    def __init__(
        self,
        profile: Profile,
        extractor: Extractor,
        cookies: Mapping[str, Any] | None = None,
        trace: Trace | None = None,
    ) -> None:
        self.profile = profile
        self._connector = connector = connector_of(profile)
        self._extractor = extractor
        self._prefixes = tuple(f"{scheme}://" for scheme in connector.schemes)
        secret = (name for name, field in connector.settings.items() if isinstance(field, Secret))
        self._secrets = [value for name in secret if (value := connector.values[name])]
        self._context = Context(profile, settings.LIMITS, db_clock.now, cookies or {}, trace)
        self._is_open = False

    async def read_robots(self, host: Host, gate: Gate) -> InForce | Failed:
        try:
            self._open()
            return await self._connector.read_robots(host.origin, host.robots, gate, db_clock.now())
        except Exception as error:
            return self._failure(error, host.origin)

    async def fetch(self, address: str, known: Validators, robots: Robots, gate: Gate) -> Fetched:
        """Fetches one address. Raises Postponed, and returns any other error as a result."""
        profile = self.profile
        if profile.obey_robots_txt and not robots.allows(address, profile.reading.token):
            return Absent(Answer.DISALLOWED, "The site’s robots.txt forbids crawling it.")
        if problem := profile.access.problem:
            return Failed(problem, final=True, refused=True, cause=ErrorCause.LOGIN)
        if self._prefixes and not address.startswith(self._prefixes):
            return Absent(Answer.DISALLOWED, "It belongs to another kind of source.")
        try:
            self._open()
            # A paced fetch may wait long between requests, so the gate times each request instead.
            async with asyncio.timeout(None if profile.traits.is_paced else last_resort_seconds()):
                return self._checked(await self._connector.fetch(address, known, gate))
        except Exception as error:
            return self._failure(error, address)

    async def extract(self, download: Download) -> Result:
        content, identity = download.content, self.profile.scope.identity
        try:
            page = await self._extractor.extract(content, self.profile.reading)
        except Exception as error:
            return self._failure(error, content.address)
        if isinstance(page, Absent):
            return replace(page, validators=download.validators)
        if isinstance(page, Failed):
            return page
        if page.refresh and identity.of(page.refresh) != identity.of(content.address):
            return Redirected(page.refresh)
        size = len(content.body)
        return Read(content.address, page, download.validators, size, download.milliseconds)

    def take_new_cookies(self) -> dict[str, Any]:
        return self._connector.take_new_cookies() if self._is_open else {}

    @property
    def login_is_in_doubt(self) -> bool:
        return self._is_open and self._connector.login_is_in_doubt

    async def close(self) -> None:
        if self._is_open:
            try:
                await asyncio.wait_for(self._connector.close(), last_resort_seconds())
            except Exception as error:
                self._failure(error, self._connector.label)

    def _open(self) -> None:
        """Opens the connector on first use, so that an error fails documents and not the turn."""
        if not self._is_open:
            self._connector.open(self._context)
            self._is_open = True

    def _checked(self, fetched: Fetched) -> Fetched:
        """Checks a connector's result against the limits and the connector's declared traits."""
        limits, traits = settings.LIMITS, self.profile.traits
        if isinstance(fetched, Download):
            if len(fetched.content.body) <= limits.body_bytes:
                return fetched
            limit = f"{limits.body_mb:g} MB ({variable('body_mb')})"
            return Failed(f"The file is larger than {limit}.", final=True)
        if isinstance(fetched, Failed | Absent | Missing):
            return replace(fetched, reason=self._safe(fetched.reason)[:_LONGEST_REASON])
        if isinstance(fetched, Read) and fetched.page.listing and not traits.lists_completely:
            fetched.page.listing.complete = False
        if isinstance(fetched, Redirected) and not traits.follows_links:
            raise TypeError("Only a kind that follows links may return Redirected.")
        if not isinstance(fetched, Result):
            raise TypeError(f"fetch returned a {type(fetched).__name__}, which is no result.")
        return fetched

    def _failure(self, error: Exception, address: str) -> Failed:
        if isinstance(error, RequestRefused):
            return error.failure
        if isinstance(error, TimeoutError):
            limit = f"{settings.LIMITS.fetch_seconds:g} s ({variable('fetch_seconds')})"
            return Failed(f"It gave no answer in {limit}.", of_host=True)
        details = "".join(traceback.format_exception(error))
        logger.error("Reading %a failed unexpectedly.\n%s", address, self._masked(details))
        name = type(error).__name__
        return Failed(f"Reading it ended in an unexpected {name}; see the server’s log.")

    def _safe(self, reason: str) -> str:
        return one_line(self._masked(reason))

    def _masked(self, text: str) -> str:
        return without_secrets(text, self._secrets) if self._secrets else text
