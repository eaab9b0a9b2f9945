"""Requests that a person waits for. They keep the host's pace and the quotas, as a turn's do."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction

from jobs.engine.core import rulebook
from jobs.engine.fetch import checkpoint
from jobs.engine.fetch.quota_reservations import QuotaReservations
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.throttle import Throttle
from jobs.engine.manage import hosts
from jobs.http.client import Client, Request, Response
from jobs.models import Host
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.results import Failed
from jobs.policy.politeness.host_rules import host_pace, rule_for
from jobs.policy.politeness.quotas import Line, disallowed
from jobs.policy.profile import Profile
from jobs.store import db_clock, leases

# Less than a lease lasts.
_PATIENCE_SECONDS = round(leases.LENGTH.total_seconds() * 2 / 3)
_LONGEST_WAIT = timedelta(seconds=5)

T = TypeVar("T")


def _client(profile: Profile) -> Client:
    return Client(profile, settings.LIMITS, settings.ALLOWED_NETWORKS, {})


class Visit:
    """Its requests raise NotNow where a turn's would wait."""

    def __init__(self, host: Host, profile: Profile) -> None:
        book, (known,) = rulebook.current(), hosts.statuses([host], db_clock.now())
        rule = rule_for(book.rules, host.origin)
        pace = host_pace([*known.paces, profile.pace], rule, known.robots, known.statistics)
        self.host = host
        self.client = _client(profile)
        self.permits = QuotaReservations(book.quotas, asyncio.Event())
        self._throttle = Throttle(host, pace, ResponseTimer())
        self._lines: Sequence[Line] = ()

    async def send(self, request: Request, is_free: bool = False) -> Response | Failed:
        lines = self.permits.quotas.matching(request.address)
        if refusal := disallowed(lines):
            raise NotNow(refusal)
        self._lines = () if is_free else lines
        return await self._throttle.request(
            request.address, self, partial(self.client.send, request)
        )

    @asynccontextmanager
    async def acting_as(self, profile: Profile) -> AsyncIterator[None]:
        """Meanwhile, requests go through a new client, with no cookie and no open connection."""
        own, self.client = self.client, _client(profile)
        try:
            yield
        finally:
            await self.client.close()
            self.client = own

    def check(self, start: datetime) -> None:
        if used_up := self.permits.obstacle(self._lines):
            raise NotNow(f"A request would have to wait for {used_up.waits_for}.")
        if start - db_clock.now() > _LONGEST_WAIT:
            raise NotNow(f"A request would have to wait for the pace of {self.host.origin}.")

    async def is_open(self) -> bool:
        return await self.permits.has(self._lines)

    def passing(self) -> AbstractContextManager[None]:
        return self.permits.using(self._lines)


def run_interactively(
    origin: str, profile: Profile, errand: Callable[[Visit], Coroutine[Any, Any, T]]
) -> T:
    """Raises NotNow. A robots.txt that the errand puts on the host is saved."""
    token = leases.new_token()
    host, _ = Host.objects.get_or_create(origin=origin)
    if host.paused:
        raise NotNow(f"{origin} is paused.")
    host = _borrow(host, token)
    read_at = host.robots_read_at
    try:
        return _run(host, profile, errand)
    finally:
        with transaction.atomic():
            with_robots = [host] if host.robots_read_at != read_at else []
            checkpoint.write_hosts([host], with_robots, token, db_clock.now())
            leases.release(Host, [host.pk], token)


def _borrow(host: Host, token: str) -> Host:
    """A turn that has it lets go once its requests have ended."""
    row, until = Host.objects.filter(pk=host.pk), time.monotonic() + settings.BORROW_SECONDS
    if not (ours := checkpoint.take_hosts([host.pk], token, db_clock.now())):
        row.update(wanted_until=db_clock.now() + timedelta(seconds=settings.BORROW_SECONDS))
        while not ours and time.monotonic() < until:
            time.sleep(0.1)
            ours = checkpoint.take_hosts([host.pk], token, db_clock.now())
        row.update(wanted_until=None)
    if not ours:
        raise NotNow(f"{host.origin} is being crawled, and is slow to answer. Try again.")
    return ours[0]


def _run(host: Host, profile: Profile, errand: Callable[[Visit], Coroutine[Any, Any, T]]) -> T:
    """Like a turn, it uses the database only while the event loop stands still."""
    visit, deadline = Visit(host, profile), time.monotonic() + _PATIENCE_SECONDS
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(errand(visit))
        try:
            while not task.done():
                if time.monotonic() > deadline:
                    raise NotNow(f"{host.origin} did not answer within {_PATIENCE_SECONDS} s.")
                loop.run_until_complete(asyncio.wait([task], timeout=0.05))
                visit.permits.keep_up(db_clock.now())
            return task.result()
        finally:
            task.cancel()
            loop.run_until_complete(asyncio.wait([task]))
            loop.run_until_complete(visit.client.close())
            visit.permits.close()
