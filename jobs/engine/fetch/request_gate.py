"""The gate that makes each request wait for the host's pace and for the quotas.

One gate serves all requests for one document or one robots.txt. It changes nothing in the job's
queue. If a wait is too long, it raises `Postponed`.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

from jobs.connectors.base import RequestRefused
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import QuotaReservations, UsedUp
from jobs.engine.fetch.throttle import RequestTicket, Throttle
from jobs.engine.fetch.waits import (
    LONGEST_WAIT,
    OverQuota,
    Postponed,
    Wait,
    WaitCause,
    login_wait,
)
from jobs.policy.content.results import Failed
from jobs.policy.politeness.quotas import Line, disallowed
from jobs.policy.politeness.rate_limit import NEVER
from jobs.store import db_clock


class RequestGate:
    """The `Gate` that a connector gets. A subclass says which waits are too long.

    robots.txt counts against neither quotas nor the host's documents per round.
    """

    def __init__(
        self, throttle: Throttle, reservations: QuotaReservations, for_robots: bool = False
    ) -> None:
        self._throttle = throttle
        self._reservations = reservations
        self._is_document = not for_robots
        self._is_first = True
        self._may_start_over = False

    @property
    def can_repeat_soon(self) -> bool:
        return self._throttle.gap <= LONGEST_WAIT.total_seconds()

    def upcoming(self, most: int) -> list[str]:
        return []

    def may_start_over(self, loses_nothing: bool) -> None:
        self._may_start_over = loses_nothing

    @asynccontextmanager
    async def request(self, address: str) -> AsyncIterator[RequestTicket]:
        if refusal := disallowed(self._lines(address)):
            raise RequestRefused(Failed(f"It needs a request to {address}. {refusal}", final=True))
        is_to_host = address.startswith(f"{self._throttle.host.origin}/")
        ticket = await self._throttle.first_in_line(is_to_host)
        try:
            lines = await self._wait(address)
            ticket.check_lease()
            self._admit()
            with self._reservations.using(lines):
                ticket.start()
                try:
                    yield ticket
                except Exception:
                    ticket.failed(Failed(""))
                    raise
                if not ticket.is_counted:
                    ticket.answered()
        finally:
            self._throttle.end(ticket)

    def _lines(self, address: str) -> Sequence[Line]:
        return self._reservations.quotas.matching(address) if self._is_document else ()

    async def _wait(self, address: str) -> Sequence[Line]:
        """Waits until the request may start. Returns the quotas that it will be charged to."""
        while True:
            now, lines = db_clock.now(), self._lines(address)
            start = self._throttle.next_start(now)
            self._check(start, self._reservations.obstacle(lines), now)
            if start > now:
                await self._throttle.sleep(start, now)
            elif not lines or await self._reservations.has(lines):
                return lines

    def _check(self, start: datetime, used_up: UsedUp | None, now: datetime) -> None:
        """Raises if the wait for `start`, or for the used-up quota, is too long."""
        raise NotImplementedError

    def _admit(self) -> None:
        self._is_first = False


class CrawlGate(RequestGate):
    """The gate of a crawl. It postpones a document whose first request would wait long.

    The document's later requests wait out any pace. If they were postponed, the document would
    start over each time and never finish.
    """

    def __init__(
        self,
        queue: JobQueue,
        throttle: Throttle,
        reservations: QuotaReservations,
        for_robots: bool = False,
    ) -> None:
        super().__init__(throttle, reservations, for_robots)
        self._queue = queue

    def upcoming(self, most: int) -> list[str]:
        return self._queue.upcoming(most)

    def _check(self, start: datetime, used_up: UsedUp | None, now: datetime) -> None:
        if used_up and (self._is_first or self._may_start_over):
            raise OverQuota(used_up)
        if used_up and used_up.until - start > LONGEST_WAIT:
            # Fail rather than postpone. A postponed document starts over, and would spend every
            # fetch that comes free on its first request.
            raise RequestRefused(Failed(f"It needed another request, past {used_up.waits_for}."))
        if not (self._is_first or start == self._throttle.host.retry_after):
            return
        if self._queue.is_closed:
            raise Postponed
        if (wait := self._long_wait(start, now)) or self._queue.postponed_until:
            raise Postponed(wait)

    def _long_wait(self, start: datetime, now: datetime) -> Wait | None:
        host = self._throttle.host
        if host.paused:
            return Wait(WaitCause.RULE, NEVER, f"{host.origin}, which is paused")
        if self._is_first and self._queue.pipeline.login_is_in_doubt:
            return login_wait(now)
        if self._is_document and self._is_first and (at := self._throttle.next_round(now)):
            return Wait(WaitCause.RULE, at, f"the next round of {host.origin}")
        if start - now <= LONGEST_WAIT:
            return None
        if start == host.retry_after:
            return Wait(WaitCause.RETRY_AFTER, start, f"{host.origin}, which asked for a pause")
        return Wait(WaitCause.PACE, start, f"the pace of {host.origin}")

    def _admit(self) -> None:
        if self._is_document and self._is_first:
            self._throttle.count_document(db_clock.now())
        super()._admit()
