"""The pipeline from an address to a result: fetch, extract, render. It never uses the database.

The crawl, “Fetch now”, a new source's trial and “Test connection” all use it. The crawl then judges
and saves the result in `engine.fetch.save`.
"""

import asyncio
import logging
import traceback
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

from django.conf import settings

from jobs.connectors import connector_of, guarded
from jobs.connectors.base import Context, Fetched, Gate, RequestRefused
from jobs.connectors.rendering import PageAccess
from jobs.connectors.trace import Trace
from jobs.engine.fetch.inventories.taking import Inventories, InventoryListings
from jobs.engine.fetch.page_rendering import PageRendering
from jobs.engine.fetch.timed_gate import TimedGate
from jobs.engine.fetch.waits import Postponed, last_resort_seconds, login_wait
from jobs.extract.extractor import Extractor
from jobs.models import Host
from jobs.policy.addresses.urls import resolve_route, route_of, without_route
from jobs.policy.common.decoding import UTF_8_HTML
from jobs.policy.common.limits import variable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    ErrorCause,
    Failed,
    Missing,
    NotModified,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging.rendered_pages import is_rendered
from jobs.policy.politeness.robots import InForce
from jobs.policy.profile import Profile
from jobs.policy.rendering.parts import Part, Parts
from jobs.store import db_clock

logger = logging.getLogger(__name__)

_LONGEST_REASON = 1000
# Of a turn's documents, so many are searched for the signs of known applications.
_MOST_EXAMINED = 50


class Pipeline:
    """One source's open connector, wrapped in the checks that apply to every kind of source."""

    def __init__(
        self,
        profile: Profile,
        extractor: Extractor,
        cookies: Mapping[str, Any] | None = None,
        trace: Trace | None = None,
        crawl: Hashable | None = None,
        parts: Parts | None = None,
        inventories: Inventories | None = None,
    ) -> None:
        self.profile = profile
        self._connector = connector = connector_of(profile)
        self._extractor = extractor
        self._prefixes = tuple(f"{scheme}://" for scheme in connector.schemes)
        self._context = Context(profile, settings.LIMITS, db_clock.now, cookies or {}, trace, crawl)
        self._parts = parts or Parts()
        self._listings = InventoryListings(connector, inventories)
        self._rendering: PageRendering | None = None
        # A link may lead to any server, and a connector gives its secrets to all that it asks.
        self._guards_secrets = bool(guarded.secrets(connector))
        # Until that result is saved and pauses the job, more requests could lock the account.
        self._was_refused = False
        self._is_open = False
        self._readings = repeat(replace(profile.reading, recognises=True), _MOST_EXAMINED)

    async def read_robots(self, host: Host, gate: Gate) -> InForce | Failed:
        try:
            self._open()
            return await self._connector.read_robots(host.origin, host.robots, gate, db_clock.now())
        except Exception as error:
            return self._failure(error, host.origin)

    async def fetch(self, address: str, known: Validators, access: PageAccess) -> Fetched:
        """Fetches one address. Raises Postponed, and returns any other error as a result."""
        profile = self.profile
        if profile.obey_robots_txt and not access.robots.allows(address, profile.reading.token):
            return Absent(Answer.DISALLOWED, "The site’s robots.txt forbids crawling it.")
        if problem := profile.access.problem:
            return Failed(problem, final=True, refused=True, cause=ErrorCause.LOGIN)
        if self._prefixes and not address.startswith(self._prefixes):
            return Absent(Answer.DISALLOWED, "It belongs to another kind of source.")
        if self._guards_secrets and not profile.scope.names(address):
            told = "The source has secrets, and no start address or include rule names this server."
            return Absent(Answer.DISALLOWED, told)
        if self._was_refused:
            raise Postponed(login_wait(db_clock.now()))
        if route_of(address) and not profile.reading.may_render:
            return Redirected(without_route(address), for_good=True)
        try:
            self._open()
            fetch = partial(self._fetch_checked, address, access)
            if self._rendering and known.rendering:
                fetched = await self._rendering.recheck(address, known, access, fetch)
            else:
                fetched = await fetch(known)
            self._was_refused |= isinstance(fetched, Failed) and fetched.refused
            return fetched
        except BaseExceptionGroup as group:  # from a task group in the connector
            if postponed := next((e for e in group.exceptions if isinstance(e, Postponed)), None):
                raise postponed from None
            return self._failure(group, address)
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return self._failure(error, address)  # it awaited something that was cancelled
        except Exception as error:
            return self._failure(error, address)

    async def _fetch_checked(self, address: str, access: PageAccess, known: Validators) -> Fetched:
        if self._rendering and route_of(address):
            fetched = await self._rendering.renderer.fetch_route(address, known, access)
        else:
            fetched = await self._fetch(address, known, access.gate)
        return self._checked(fetched, address, known)

    async def _fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        # The HTTP client times its own requests, and may wait long for another document's login.
        if self.profile.traits.has_login:
            return await self._connector.fetch(address, known, gate)
        async with asyncio.timeout(last_resort_seconds()) as timeout:
            is_listed = self.profile.traits.has_inventory and address.endswith("/")
            fetch = self._listings.fetch if is_listed else self._connector.fetch
            return await fetch(address, known, TimedGate(gate, timeout))

    async def read(self, download: Download, known: Validators, access: PageAccess) -> Result:
        """Extracts a download, and renders it if it is a page that needs that. Raises Postponed."""
        result = await self._extract(download)
        if self._rendering and isinstance(result, Read) and result.page.scripts:
            if self._context.trace is not None:
                self._context.trace.browser.plain = result.page
            try:
                result = await self._rendering.finish(download.content, result, known, access)
            except Exception as error:
                return self._failure(error, download.content.address)
            await self._trace_rendered(download.content)
            if isinstance(result, Failed):
                self._was_refused |= result.refused
                return result
        if isinstance(result, Read) and route_of(result.address) and not is_rendered(result):
            # Without scripts, a route shows what the address without it does. That may be a
            # maintenance page, so the redirect is a temporary one, which the judge can doubt.
            return Redirected(without_route(result.address), False, result.validators)
        return result

    async def _trace_rendered(self, shell: Content) -> None:
        """A person is shown the rendered text even if the result does not use it."""
        if (trace := self._context.trace) and trace.browser.markup:
            content = replace(shell, body=trace.browser.markup, content_type=UTF_8_HTML)
            if isinstance(read := await self._extract(Download(content, Validators())), Read):
                trace.browser.rendered = read.page

    async def _extract(self, download: Download) -> Result:
        content, identity = download.content, self.profile.scope.identity
        try:
            reading = next(self._readings, self.profile.reading)
            page = await self._extractor.extract(content, reading)
        except Exception as error:
            return self._failure(error, content.address)
        if isinstance(page, Absent):
            return replace(page, validators=download.validators)
        if isinstance(page, Failed):
            return page
        if page.refresh and identity.of(page.refresh) != identity.of(content.address):
            return Redirected(page.refresh)
        size, took = content.size, download.milliseconds
        return Read(content.address, page, download.validators, size, took, download.rule)

    def take_new_cookies(self) -> dict[str, Any]:
        return self._connector.take_new_cookies() if self._is_open else {}

    def take_renderings(self) -> tuple[int, list[Part]]:
        """How many pages were rendered since the last call, and the parts that have changed."""
        return self._rendering.take_count() if self._rendering else 0, self._parts.take_changed()

    @property
    def is_behind(self) -> bool:
        """Whether so many pages wait for the browser that no more should be fetched."""
        return self._rendering is not None and self._rendering.is_behind

    @property
    def login_is_in_doubt(self) -> bool:
        return self._was_refused or (self._is_open and self._connector.login_is_in_doubt)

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
            if self.profile.reading.may_render:
                renderer = self._connector.renderer()
                self._rendering = PageRendering(self.profile, renderer, self._parts, self._extract)

    def _checked(self, fetched: Fetched, address: str, known: Validators) -> Fetched:
        """Checks a connector's result against the limits and the connector's declared traits."""
        limits, traits = settings.LIMITS, self.profile.traits
        if isinstance(fetched, Download | Read):
            named = fetched.address if isinstance(fetched, Read) else fetched.content.address
            identity = self.profile.scope.identity
            if named != address and identity.of(named) != identity.of(address):
                raise ValueError("The result must have the address that fetch was given.")
        if isinstance(fetched, NotModified):
            stamp = known.earlier if fetched.is_out_of_reach else known.etag
            if not (stamp or known.last_modified):
                raise ValueError("NotModified is no answer while known.etag is empty.")
        if isinstance(fetched, Download):
            if len(fetched.content.body) <= limits.body_bytes:
                return fetched
            limit = f"{limits.body_mb:g} MB ({variable('body_mb')})"
            return Failed(f"The file is larger than {limit}.", final=True)
        if isinstance(fetched, Failed | Absent | Missing):
            reason = one_line(guarded.masked_reason(self._connector, fetched.reason))
            return replace(
                fetched, reason=reason[:_LONGEST_REASON] or "The connector gave no reason."
            )
        if isinstance(fetched, Read) and fetched.page.listing and not traits.lists_completely:
            fetched.page.listing.complete = False
        if isinstance(fetched, Redirected):
            if not traits.follows_links:
                raise TypeError("Only a kind that follows links may return Redirected.")
            target = resolve_route(address, fetched.target)
            if not target or len(target) > limits.address_length:
                return Failed("It redirects to an address that cannot be crawled.", final=True)
            return replace(fetched, target=target)
        if not isinstance(fetched, Result):
            raise TypeError(f"fetch returned a {type(fetched).__name__}, which is no result.")
        return fetched

    def _failure(self, error: BaseException, address: str) -> Failed:
        if isinstance(error, RequestRefused):
            return error.failure
        if isinstance(error, TimeoutError):
            limit = f"{settings.LIMITS.fetch_seconds:g} s ({variable('fetch_seconds')})"
            return Failed(f"It gave no answer in {limit}.", of_host=True)
        details = guarded.masked(self._connector, "".join(traceback.format_exception(error)))
        logger.error("Reading %a failed unexpectedly.\n%s", address, details)
        name = type(error).__name__
        return Failed(f"Reading it ended in an unexpected {name}; see the server’s log.")
