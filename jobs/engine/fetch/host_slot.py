"""Fetching from one leased host, for every job that has work on it. It never uses the database.

The slot owns the host's connections and its robots.txt. It sends each document through its job's
pipeline, and reports the outcome to the job's queue.
"""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.conf import settings

from jobs.connectors.rendering import PageAccess
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import QuotaReservations
from jobs.engine.fetch.request_gate import CrawlGate
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.result_buffer import ResultBuffer
from jobs.engine.fetch.throttle import Throttle
from jobs.engine.fetch.waits import OverQuota, Postponed
from jobs.extract.extractor import Extractor
from jobs.models import Host
from jobs.models.crawl import CrawlKind
from jobs.policy.content.results import Absent, Answer, Download, Failed, Result
from jobs.policy.politeness.host_rules import HostPace, PaceRule, host_pace
from jobs.policy.politeness.quotas import disallowed
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.politeness.robots import Robots, must_read
from jobs.store import db_clock
from jobs.store.frontier import DueDocument

# If a quota allows fewer fetches an hour than this per connection, only one connection is used.
_SCARCE = 10
# Pages share a crawl's answers for scripts and data, but a long crawl asks again after this time.
_SHARED_FOR = timedelta(hours=1)


class TurnResources(NamedTuple):
    """What all the slots of a turn share."""

    loop: asyncio.AbstractEventLoop
    timer: ResponseTimer
    results: ResultBuffer
    extractor: Extractor
    reservations: QuotaReservations


class HostSlot:
    def __init__(self, host: Host, rule: PaceRule | None, resources: TurnResources) -> None:
        self.host = host
        self.rule = rule
        self.queues: list[JobQueue] = []
        self.is_outdated = False
        self._paces: Sequence[Pace] = ()
        self._counts: Mapping[str, int] = {}
        self._robots = Robots(host.robots_txt)
        self._sitemaps: list[str] | None = None
        self._robots_are_unsaved = False
        self._reading_robots = False
        self._connected: set[asyncio.Task[Any] | None] = set()
        self._loop, timer, self._results, self._extractor, self._reservations = resources
        self.throttle = Throttle(host, self._pace(), timer)

    @property
    def connections(self) -> int:
        return min(self.throttle.pace.connections.value, settings.WORKER_CONNECTIONS)

    @property
    def sitemaps(self) -> list[str] | None:
        """The sitemaps that the host's robots.txt names, or None if it has not been read."""
        if self._sitemaps is None and self.host.robots_read_at:
            self._sitemaps = self._robots.sitemaps(self.host.origin)
        return self._sitemaps

    def take_robots_change(self) -> bool:
        """Whether robots.txt has been read since the last call."""
        changed, self._robots_are_unsaved = self._robots_are_unsaved, False
        return changed

    def set_paces(self, paces: Sequence[Pace]) -> None:
        """Sets the paces of all jobs that have work on the host. The slowest applies."""
        self._paces = paces
        self.throttle.set_pace(self._pace())

    def set_counts(self, counts: Mapping[str, int]) -> None:
        """Sets the host's document counts, from which a host rule may compute the pace."""
        self._counts = counts
        self.throttle.set_pace(self._pace())

    def _pace(self) -> HostPace:
        return host_pace(self._paces, self.rule, self._robots, self.host.statistics(self._counts))

    def outdate(self) -> None:
        """Stops new fetches, because the rulebook has changed or a person needs the host."""
        self.is_outdated = True

    def join(self, queue: JobQueue) -> None:
        queue.rejoin(max((other.row.spent for other in self.queues), default=0))
        self.queues.append(queue)
        if (pace := queue.pipeline.profile.pace) not in self._paces:
            self.set_paces([*self._paces, pace])

    def leave(self, queue: JobQueue) -> None:
        self.queues.remove(queue)
        if self.is_outdated:  # the queue's wait was worked out under the old rules
            queue.forget_wait()

    def fill(self) -> None:
        """Starts fetches until all connections are in use, taking the jobs by priority."""
        connections = self.connections
        while len(self._connected) < connections and not self._reading_robots:
            # Pause while saving or extraction is behind. A slot with no fetch under way still
            # starts one, or a fast host could keep it waiting for ever.
            is_behind = self._results.is_full or self._extractor.is_behind
            if is_behind and any(queue.tasks for queue in self.queues):
                return
            if not (
                ready := [
                    q for q in self.queues if q.can_start and not (q.tasks and q.pipeline.is_behind)
                ]
            ):
                return
            queue = min(ready, key=lambda queue: queue.spent)
            if self._connected and self._is_scarce(queue.due[0], connections):
                return
            self._reading_robots = self._needs_robots(queue)
            task = self._loop.create_task(
                self._read_robots(queue)
                if self._reading_robots
                else self._visit(queue, queue.take_next())
            )
            queue.track(task)
            self._connected.add(task)
            task.add_done_callback(partial(self._done, queue, self._reading_robots))

    def _is_scarce(self, document: DueDocument, connections: int) -> bool:
        """Whether the document's quota is too small for fetches in parallel.

        If documents need two requests each, their first requests could use up such a quota.
        """
        lines = self._reservations.quotas.matching(document.address)
        return any(line.per_hour and line.per_hour < _SCARCE * connections for line in lines)

    def _done(self, queue: JobQueue, was_robots: bool, task: asyncio.Task[None]) -> None:
        self._connected.discard(task)
        if was_robots:
            self._reading_robots = False
        self.fill()
        if not (queue.tasks and queue.due):
            self._results.needs_attention.set()

    def _needs_robots(self, queue: JobQueue) -> bool:
        if queue.row.given_up or not queue.pipeline.profile.obey_robots_txt:
            return False
        crawl = queue.crawl
        since = crawl.started_at if crawl.cause or crawl.kind == CrawlKind.PARTIAL else None
        if not must_read(self.host.robots_read_at, since, db_clock.now()):
            return False
        return queue.is_probing or not self._refusal(queue.due[0])

    def _refusal(self, document: DueDocument) -> str:
        """Why a quota line disallows the document, or ""."""
        return disallowed(self._reservations.quotas.matching(document.address))

    async def _read_robots(self, queue: JobQueue) -> None:
        gate = CrawlGate(queue, self.throttle, self._reservations, for_robots=True)
        try:
            rules = await queue.pipeline.read_robots(self.host, gate)
        except Postponed as postponed:
            if postponed.wait:
                queue.wait(postponed.wait, db_clock.now())
            return
        if isinstance(rules, Failed):
            queue.host_failed(rules, db_clock.now())
            return
        queue.host_answered()
        self.host.note_robots(rules, db_clock.now())
        self._robots, self._sitemaps, self._robots_are_unsaved = Robots(rules.text), None, True
        self.throttle.set_pace(self._pace())

    async def _visit(self, queue: JobQueue, document: DueDocument) -> None:
        queue.has_begun(document)
        try:
            result = await self._result(queue, document)
        except Postponed as postponed:
            self._set_aside(queue, document, postponed)
        else:
            queue.served(db_clock.now())
            self._results.add(queue, document.id, result)

    def _set_aside(self, queue: JobQueue, document: DueDocument, postponed: Postponed) -> None:
        if isinstance(postponed, OverQuota) and not postponed.line.pattern.covers(self.host.origin):
            queue.hold_up(document, postponed.line.key)
            return
        queue.put_back(document)
        if postponed.wait:
            queue.wait(postponed.wait, db_clock.now())

    async def _result(self, queue: JobQueue, document: DueDocument) -> Result:
        if refusal := self._refusal(document):
            return Absent(Answer.DISALLOWED, refusal)
        if queue.row.given_up:
            return Failed(queue.row.problem, final=True)
        was_probe, pipeline = queue.is_probing, queue.pipeline
        gate = CrawlGate(queue, self.throttle, self._reservations)
        has_a_quota = pipeline.profile.reading.may_render and self._has_a_quota(document)
        since = _shared_since(document, has_a_quota)
        access = PageAccess(gate, self._robots, since, document.at_once)
        fetched = await pipeline.fetch(document.address, document.validators, access)
        if isinstance(fetched, Failed) and fetched.of_host:
            queue.document_failed(fetched, document, was_probe, db_clock.now())
        elif not (isinstance(fetched, Absent) and fetched.answer == Answer.DISALLOWED):
            queue.host_answered()
        if not isinstance(fetched, Download):
            return fetched
        # Extraction needs no connection, so the next document may have this one's. But under a
        # quota, later pages would use up the fetches that this one needs for its scripts.
        if not has_a_quota:
            self._connected.discard(asyncio.current_task())
            self._loop.call_soon(self.fill)
        return await pipeline.read(fetched, document.validators, access)

    def _has_a_quota(self, document: DueDocument) -> bool:
        return any(line.per_hour for line in self._reservations.quotas.matching(document.address))


def _shared_since(document: DueDocument, has_a_quota: bool) -> datetime | None:
    """Under a quota, one page's requests may take several hours, so its answers must last."""
    now = db_clock.now()
    if document.at_once:
        return now
    if has_a_quota:
        return document.due_since
    return max(filter(None, [document.due_since, now - _SHARED_FOR]))
