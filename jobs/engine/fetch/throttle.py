"""Politeness for one host: the delay between requests, slowing down, and Retry-After.

The throttle owns the host's pace and statistics. They are stored on the host's row, so that they
last across turns and restarts.
"""

import asyncio
import time
from datetime import datetime, timedelta

from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.waits import Postponed, Wait, WaitCause
from jobs.engine.lifecycle import clock_steps
from jobs.models import Host
from jobs.policy.content.results import Breakdown, Failed
from jobs.policy.politeness.host_rules import HostPace
from jobs.policy.politeness.host_statistics import RECENT
from jobs.policy.politeness.rate_limit import slowdown_after
from jobs.store import db_clock, leases

_LOOK_AGAIN_SECONDS = 1.0
_LEASE_MARGIN = timedelta(seconds=0.5)
_LONGEST_LEASE = leases.LENGTH + clock_steps.LEAST_STEP


class Throttle:
    def __init__(self, host: Host, pace: HostPace, timer: ResponseTimer) -> None:
        self.host = host
        self.pace = pace
        self.waits_until = db_clock.now()
        self._timer = timer
        self._turnstile = asyncio.Lock()
        self._nudged = asyncio.Event()
        self._open = 0
        self._one_has_ended = asyncio.Event()

    def set_pace(self, pace: HostPace) -> None:
        self.pace = pace

    @property
    def gap(self) -> float:
        """The seconds between two requests."""
        return self.pace.delay.value + self.host.slowdown

    def next_start(self, now: datetime) -> datetime:
        host, gap = self.host, timedelta(seconds=self.gap)
        paced = host.last_request_at + gap if host.last_request_at and gap else now
        return max(now, paced, host.retry_after or now)

    def next_round(self, now: datetime) -> datetime | None:
        """When the next round begins, if the host has had all of this round's documents."""
        host, most = self.host, self.pace.per_round.value
        if most is None or host.round_started_at is None or host.round_count < most:
            return None
        ends_at = host.round_started_at + self.pace.round
        return ends_at if ends_at > now else None

    def count_document(self, now: datetime) -> None:
        """Counts a document in the host's round. The first after a round's end starts the next."""
        host = self.host
        if self.pace.per_round.value is None:
            return
        if host.round_started_at is None or host.round_started_at + self.pace.round <= now:
            host.round_started_at, host.round_count = now, 0
        host.round_count += 1

    async def first_in_line(self, is_to_host: bool) -> "RequestTicket":
        """Waits until all earlier requests are on the wire. The caller must `end` the ticket.

        `is_to_host` is false for a request to another server, such as a login page's. It keeps this
        host's pace, but its answer says nothing about this host.
        """
        await self._turnstile.acquire()
        try:
            # The slot starts no more documents than there are connections, but a page in the
            # browser makes several requests at once.
            while is_to_host and self._open >= self.pace.connections.value:
                self._one_has_ended.clear()
                await self._one_has_ended.wait()
        except BaseException:
            self._turnstile.release()
            raise
        self._open += is_to_host
        return RequestTicket(self, self._turnstile, self._timer, is_to_host)

    def end(self, ticket: "RequestTicket") -> None:
        ticket.close()
        self._open -= ticket.is_to_host
        self._one_has_ended.set()

    async def sleep(self, until: datetime, now: datetime) -> None:
        """Sleeps until `until`, but for a second at most. `nudge` ends the sleep early."""
        self.waits_until = until
        seconds = min((until - now).total_seconds(), _LOOK_AGAIN_SECONDS)
        timer = asyncio.get_running_loop().call_later(seconds, self.nudge)
        self._nudged.clear()
        try:
            await self._nudged.wait()
        finally:
            timer.cancel()
            self.waits_until = now

    def nudge(self) -> None:
        """Wakes the request that sleeps, so that it checks at once whether it should still wait."""
        self._nudged.set()


class RequestTicket:
    """One request's passage through its host's throttle. See `connectors.base.Ticket`."""

    def __init__(
        self, throttle: Throttle, turnstile: asyncio.Lock, timer: ResponseTimer, is_to_host: bool
    ) -> None:
        self.is_counted = False
        self._throttle, self._host = throttle, throttle.host
        self._turnstile: asyncio.Lock | None = turnstile
        self._timer = timer
        self.is_to_host = is_to_host
        self._sent_at = self._slowdown_at_start = 0.0

    def check_lease(self) -> None:
        """Raises Postponed unless the host's lease is safely held.

        A process that was frozen may have lost the host to another. If more of the lease is left
        than was granted, the clock was set back: see `engine.lifecycle.clock_steps`.
        """
        until, now = self._host.lease_until, db_clock.now()
        if until and not _LEASE_MARGIN <= until - now <= _LONGEST_LEASE:
            raise Postponed(Wait(WaitCause.LEASE, now))

    def start(self) -> None:
        self._host.last_request_at, self._sent_at = db_clock.now(), time.monotonic()
        self._slowdown_at_start = self._host.slowdown
        # With a delay, the next request waits until this one is on the wire (see `sent`).
        # Connecting or saving a batch can hold this one up, and the two would then be too close.
        if not self._throttle.gap:
            self.close()

    def sent(self) -> None:
        self._host.last_request_at, self._sent_at = db_clock.now(), time.monotonic()
        self.close()

    def close(self) -> None:
        """Lets the next request in line through."""
        if self._turnstile:
            self._turnstile.release()
            self._turnstile = None

    def answered(self, status: int = 200, retry_at: datetime | None = None) -> int | None:
        if retry_at is not None and retry_at.utcoffset() is None:
            raise ValueError("retry_at must be a datetime with a time zone.")
        host, took = self._host, self._timer.milliseconds_since(self._sent_at)
        if not self._count():
            return took
        host.has_answered = True
        if took is not None:
            host.response_times.append(took)
            del host.response_times[:-RECENT]
        # Requests that were under way together met the same overload, so only one slows the host
        # down.
        if host.slowdown <= self._slowdown_at_start:
            host.slowdown = slowdown_after(status, host.slowdown)
        if retry_at and (host.retry_after is None or retry_at > host.retry_after):
            host.retry_after = retry_at
        return took

    def failed(self, failure: Failed) -> None:
        if self._count():
            self._host.dns_failures += failure.breakdown == Breakdown.DNS
            self._host.connection_failures += failure.breakdown not in (Breakdown.DNS, None)

    def _count(self) -> bool:
        """Counts the request once. False if already counted, or if it went to another host."""
        counts, self.is_counted = self.is_to_host and not self.is_counted, True
        self._host.requests += counts
        if self._turnstile:  # `sent` was never called, so the delay counts from the request's end
            self._host.last_request_at = db_clock.now()
        return counts
