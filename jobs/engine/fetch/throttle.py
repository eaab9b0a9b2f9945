"""Keeping the requests to one host apart, and learning from its answers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Protocol

from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.http.client import Response
from jobs.models import Host
from jobs.policy.addresses.urls import origin_of
from jobs.policy.content.results import Breakdown, Failed
from jobs.policy.politeness.host_rules import HostPace
from jobs.policy.politeness.host_statistics import RECENT
from jobs.policy.politeness.http_times import retry_after
from jobs.policy.politeness.rate_limit import slowdown_after
from jobs.store import db_clock

_LOOK_AGAIN_SECONDS = 1.0

Attempt = Callable[[Callable[[], None]], Awaitable[Response | Failed]]
"""Makes the request, and calls its argument once that is on the wire."""


class Gate(Protocol):
    """What else a request must get past."""

    def check(self, start: datetime) -> None:
        """Is told when the request could start, and raises if that will not do."""

    async def is_open(self) -> bool:
        """True at once, or False after a wait."""

    def passing(self) -> AbstractContextManager[object]: ...


class Throttle:
    """Its state lives on the host's row, so that it holds across turns and restarts."""

    def __init__(self, host: Host, pace: HostPace, stopwatch: ResponseTimer) -> None:
        self.host = host
        self.pace = pace
        self.waits_until = db_clock.now()
        self._stopwatch = stopwatch
        self._turnstile = asyncio.Lock()
        self._nudged = asyncio.Event()

    @property
    def gap(self) -> float:
        return self.pace.delay.value + self.host.slowdown

    def next_start(self, now: datetime) -> datetime:
        host, gap = self.host, timedelta(seconds=self.gap)
        paced = host.last_request_at + gap if host.last_request_at and gap else now
        return max(now, paced, host.retry_after or now)

    def next_round(self, now: datetime) -> datetime | None:
        """If the host has had this round's documents."""
        host, most = self.host, self.pace.per_round.value
        if most is None or host.round_started_at is None or host.round_count < most:
            return None
        ends_at = host.round_started_at + self.pace.round
        return ends_at if ends_at > now else None

    def count_document(self, now: datetime) -> None:
        """A round begins with the first document after the last round's end."""
        host = self.host
        if self.pace.per_round.value is None:
            return
        if host.round_started_at is None or host.round_started_at + self.pace.round <= now:
            host.round_started_at, host.round_count = now, 0
        host.round_count += 1

    async def request(self, address: str, gate: Gate, send: Attempt) -> Response | Failed:
        await self._turnstile.acquire()
        held, sent_at = True, 0.0

        def let_next_through() -> None:
            nonlocal held
            if held:
                held = False
                self._turnstile.release()

        def on_sent() -> None:
            nonlocal sent_at
            self.host.last_request_at, sent_at = db_clock.now(), time.monotonic()
            let_next_through()

        try:
            await self._wait(gate)
            with gate.passing():
                self.host.last_request_at = db_clock.now()
                # A delay counts from when a request is on the wire. Connecting, or saving a batch,
                # may come between, and would otherwise bring two requests closer than the delay.
                if not self.gap:
                    let_next_through()
                slowdown = self.host.slowdown
                answer = await send(on_sent)
        finally:
            self.waits_until = db_clock.now() if held else self.waits_until
            let_next_through()
        took = self._stopwatch.milliseconds_since(sent_at)
        if origin_of(address) == self.host.origin:
            self._count(answer, took)
            if isinstance(answer, Response):
                self._learn(answer, slowdown)
        return replace(answer, milliseconds=took) if isinstance(answer, Response) else answer

    async def _wait(self, gate: Gate) -> None:
        while True:
            now = db_clock.now()
            start = self.next_start(now)
            gate.check(start)
            if start > now:
                self.waits_until = start
                await self._sleep(min((start - now).total_seconds(), _LOOK_AGAIN_SECONDS))
            elif await gate.is_open():
                return

    async def _sleep(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self.nudge)
        self._nudged.clear()
        try:
            await self._nudged.wait()
        finally:
            timer.cancel()

    def nudge(self) -> None:
        """The request that waits asks its gate again at once."""
        self._nudged.set()

    def _count(self, answer: Response | Failed, took: int | None) -> None:
        host = self.host
        host.requests += 1
        if isinstance(answer, Failed):
            host.dns_failures += answer.breakdown == Breakdown.DNS
            host.connection_failures += answer.breakdown not in (Breakdown.DNS, None)
        elif took is not None:
            host.response_times.append(took)
            del host.response_times[:-RECENT]

    def _learn(self, response: Response, slowdown_at_start: float) -> None:
        host = self.host
        host.has_answered = True
        # Requests that were under way together say the same thing, and count once.
        if host.slowdown <= slowdown_at_start:
            host.slowdown = slowdown_after(response.status, host.slowdown)
        if response.status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
            asked = retry_after(response.headers, db_clock.now())
            if asked and (host.retry_after is None or asked > host.retry_after):
                host.retry_after = asked
