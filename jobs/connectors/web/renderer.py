"""Rendering a source's pages in the browser, and checking what they once loaded."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from http import HTTPStatus
from typing import TYPE_CHECKING

from django.conf import settings

from jobs.browser import program
from jobs.browser.messages import BrowserError, BrowserUnavailable, Snapshot
from jobs.connectors.base import Failed, Fetched, Redirected, Validators
from jobs.connectors.rendering import PageAccess
from jobs.connectors.web.crawl_cache import conditions_for
from jobs.connectors.web.page_login import PageLogin
from jobs.connectors.web.page_requests import Asked, PageRequests
from jobs.connectors.web.page_traffic import PageTraffic
from jobs.connectors.web.responses import read_address
from jobs.connectors.web.session import WebSession
from jobs.http.messages import Response
from jobs.policy.addresses.urls import origin_of, resolve_route, route_of, without_route
from jobs.policy.content.results import Content, Download, ErrorCause
from jobs.policy.judging.script_effects import Rendered
from jobs.policy.rendering.dates import count_current_dates
from jobs.policy.rendering.record import Load

if TYPE_CHECKING:
    from jobs.browser.tab import Tab

# A slow host must leave tabs for the others.
_MOST_TABS_A_HOST = 3
_MOST_TRIES = 4


class WebRenderer:
    """See `connectors.rendering.PageRenderer`."""

    def __init__(self, session: WebSession, wait_for: str) -> None:
        self._session, self._wait_for = session, wait_for
        self._context = session.context
        self._tabs = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_MOST_TABS_A_HOST)
        )

    @cached_property
    def problem(self) -> str:
        return program.problem(settings.BROWSER)

    async def fetch_route(self, address: str, known: Validators, access: PageAccess) -> Fetched:
        session = self._session
        send = partial(session.cache.answer, session.sender(access.gate), since=access.since)
        profile, limits, route = self._context.profile, self._context.limits, route_of(address)
        match await read_address(send, without_route(address), known, profile, limits):
            case Download(content) as download:
                return replace(download, content=replace(content, address=content.address + route))
            case Redirected(target) as redirect if not route_of(
                target
            ):  # a browser takes the route along
                return replace(redirect, target=target + route)
            case fetched:
                return fetched

    async def render(self, shell: Content, encoding: str, access: PageAccess) -> Rendered | Failed:
        """A page that finds itself logged out is read again after a new login."""
        form, credentials = self._session.login.form, self._context.profile.access.credentials
        was_logged_out = False
        for _ in range(_MOST_TRIES):
            async with self._tabs[origin_of(shell.address)]:
                if not (form and credentials.are_for(shell.address)):
                    return await self._render(shell, encoding, access, None)
                await form.wait()
                login = PageLogin(form, shell.address, credentials.user_field)
                result = await self._render(shell, encoding, access, login)
            if isinstance(result, Failed) and result.refused:
                return result
            is_outdated = login.is_outdated
            if not (login.is_logged_out or is_outdated):
                login.keep_new_token()
                return result
            if failure := await self._session.log_in_again(access.gate, login.seen, was_logged_out):
                return failure
            was_logged_out = not is_outdated
        return Failed("The login expired each time that it was read.", cause=ErrorCause.LOGIN)

    async def _render(
        self, shell: Content, encoding: str, access: PageAccess, login: PageLogin | None
    ) -> Rendered | Failed:
        from jobs.browser.pool import in_a_tab  # most crawls never need Playwright

        requests = PageRequests(self._session, shell.address, access)
        traffic = PageTraffic(self._session, requests, shell, encoding)

        async def read(tab: "Tab") -> tuple[bool, Snapshot]:
            async with login.opening(tab) if login else nullcontext():
                await tab.visit(shell.address, self._session.user_agent, self._context.limits)
                has_come = await tab.settle(self._wait_for, traffic.is_over)
            if login:
                await login.look(tab, traffic.redirect)
            return has_come, await tab.snapshot(with_screenshot=self._context.trace is not None)

        owner = self._context.crawl or self._session
        try:
            has_come, snapshot = await in_a_tab(settings.BROWSER, owner, read, traffic.answer)
        except BrowserUnavailable as error:
            return Failed(str(error), error.is_final, cause=ErrorCause.NO_BROWSER)
        except BrowserError as error:
            return traffic.failure or Failed(str(error), error.is_final)
        finally:
            await traffic.close()
            if trace := self._context.trace:
                trace.browser.is_opened = traffic.is_opened
                trace.browser.faults = list(traffic.faults.values())
        if trace:
            trace.browser.screenshot = snapshot.screenshot
            trace.browser.markup = snapshot.markup.encode(errors="replace")
            trace.browser.errors = list(snapshot.errors)
        if traffic.failure:
            return traffic.failure
        if not has_come:
            causes = [fault.reason for fault in traffic.faults.values()][:1]
            told = f"Nothing in it matched “{self._wait_for}”, which the source waits for."
            return Failed(" ".join([told, *causes]), final=not causes)
        return Rendered(
            snapshot.markup.encode(errors="replace"),
            resolve_route(shell.address, snapshot.address) or shell.address,
            traffic.redirect,
            tuple(traffic.loads.values()),
            traffic.is_repeatable,
            tuple(traffic.faults.values()),
            tuple(snapshot.errors),
            bytes(traffic.data),
            traffic.spare_others_the_wait,
        )

    async def are_unchanged(self, address: str, loads: Sequence[Load], access: PageAccess) -> bool:
        now = self._context.now()
        if any(count_current_dates(load, now) != load.current_dates for load in loads):
            return False
        requests = PageRequests(self._session, address, access)
        for load in loads:
            body = None if load.body is None else load.body.encode("latin-1")
            method = "GET" if body is None else "POST"
            asked = Asked(load.address, load.is_script, load.headers or {}, method, body)
            known = conditions_for(load.etag, load.last_modified)
            got = await requests.get(asked, known)
            is_confirmed = (
                isinstance(got.answer, Response) and got.answer.status == HTTPStatus.NOT_MODIFIED
            )
            if got.digest != load.digest and not (known and is_confirmed):
                return False
            if got.request and isinstance(got.answer, Failed):
                requests.cache.keep(got.request, got.answer)
        return True
