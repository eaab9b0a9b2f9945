"""The requests for one document or one robots.txt, and all that can make them wait."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial

from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import QuotaReservations, UsedUp
from jobs.engine.fetch.throttle import Throttle
from jobs.engine.lifecycle import clock_steps
from jobs.http.client import Request, Response
from jobs.policy.content.results import Breakdown, Failed
from jobs.policy.politeness.quotas import Line, disallowed
from jobs.policy.politeness.rate_limit import NEVER
from jobs.store import db_clock, leases

# A host that must wait longer than this is let go, and holds no worker meanwhile.
LONGEST_WAIT = timedelta(seconds=2)
_LEASE_MARGIN = timedelta(seconds=0.5)
_LONGEST_LEASE = leases.LENGTH + clock_steps.LEAST_STEP


class Postponed(Exception):
    """The request was not made. Its document stays due."""


class OverQuota(Exception):
    def __init__(self, used_up: UsedUp) -> None:
        self.used_up = used_up


class RequestGate:
    """Requests after the first wait out any pace, or they would never be made.

    robots.txt is free, and is no document of a round.
    """

    def __init__(
        self,
        share: JobQueue,
        throttle: Throttle,
        permits: QuotaReservations,
        for_robots: bool = False,
    ) -> None:
        self._share = share
        self._throttle = throttle
        self._permits = permits
        self._is_document = not for_robots
        self._address = ""
        self._is_first = True

    @property
    def _lines(self) -> Sequence[Line]:
        return self._permits.quotas.matching(self._address) if self._is_document else ()

    async def send(self, request: Request) -> Response | Failed:
        self._address = request.address
        if refusal := disallowed(self._lines):
            return Failed(f"It needs a request to {request.address}. {refusal}", final=True)
        send = partial(self._share.client.send, request, fence=self._fence)
        try:
            answer = await self._throttle.request(request.address, self, send)
            hung_up = isinstance(answer, Failed) and answer.breakdown == Breakdown.HANG_UP
            if (
                hung_up
                and request.may_repeat
                and self._throttle.gap <= LONGEST_WAIT.total_seconds()
            ):
                answer = await self._throttle.request(request.address, self, send)
        except OverQuota as over:
            if self._is_first:
                raise
            # Starting over would spend each fetch that comes free on the first request again.
            return Failed(f"It needed another request, past {over.used_up.waits_for}.")
        return answer

    def _fence(self) -> None:
        """A process that wakes from a freeze may have lost the host to another.

        With more of its lease left than it was given, the clock was set back: see `set_back`.
        """
        until = self._throttle.host.lease_until
        if until and not _LEASE_MARGIN <= until - db_clock.now() <= _LONGEST_LEASE:
            self._share.is_open = False
            raise Postponed

    def check(self, start: datetime) -> None:
        share, host, now = self._share, self._throttle.host, db_clock.now()
        used_up = self._permits.obstacle(self._lines)
        if used_up and (self._is_first or used_up.until - start > LONGEST_WAIT):
            raise OverQuota(used_up)
        if not (self._is_first or start == host.retry_after):
            return
        if share.queue.given_up or not share.is_open:
            raise Postponed
        if host.paused:
            share.hold(NEVER, f"{host.origin}, which is paused")
        elif self._is_first and share.login.is_in_doubt:
            share.postpone(now + LONGEST_WAIT, "its login")
        elif self._is_document and self._is_first and (at := self._throttle.next_round(now)):
            share.hold(at, f"the next round of {host.origin}")
        elif start - now > LONGEST_WAIT and start == host.retry_after:
            share.host_asked_to_wait(start, now)
        elif start - now > LONGEST_WAIT:
            share.postpone(start, f"the pace of {host.origin}")
        if share.postponed_until or share.queue.given_up:
            raise Postponed

    async def is_open(self) -> bool:
        return not self._lines or await self._permits.has(self._lines)

    @contextmanager
    def passing(self) -> Iterator[None]:
        if self._is_document and self._is_first:
            self._throttle.count_document(db_clock.now())
        self._is_first = False
        with self._permits.using(self._lines):
            yield
