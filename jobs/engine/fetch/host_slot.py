"""Fetching from one leased host, for every job that has work on it. It never uses the database."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from django.conf import settings

from jobs.connectors.folder import files
from jobs.connectors.web import responses
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import QuotaReservations
from jobs.engine.fetch.request_gate import OverQuota, Postponed, RequestGate
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.result_buffer import ResultBuffer
from jobs.engine.fetch.throttle import Throttle
from jobs.extract.extractor import Extractor
from jobs.models import Host
from jobs.models.crawl import CrawlKind
from jobs.policy.content.results import Absent, Answer, Download, Failed, Read, Redirected, Result
from jobs.policy.politeness import priority
from jobs.policy.politeness.host_rules import HostPace, PaceRule, host_pace
from jobs.policy.politeness.quotas import disallowed
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.politeness.robots import Robots, must_read
from jobs.store import db_clock
from jobs.store.frontier import DueDocument

logger = logging.getLogger(__name__)

_SCARCE = 10


class Tools(NamedTuple):
    """What the lanes of a turn share."""

    loop: asyncio.AbstractEventLoop
    stopwatch: ResponseTimer
    inbox: ResultBuffer
    extractor: Extractor
    permits: QuotaReservations


class HostSlot:
    def __init__(self, host: Host, rule: PaceRule | None, tools: Tools) -> None:
        self.host = host
        self.rule = rule
        self.shares: list[JobQueue] = []
        self.robots_changed = False
        self.is_outdated = False  # the rulebook has changed, or a person wants the host
        self.paces: Sequence[Pace] = ()  # of each job that has work on the host
        self.counts: Mapping[str, int] = {}
        self._robots = Robots(host.robots_txt)
        self._reading_robots = False
        self._connected: set[asyncio.Task[Any] | None] = set()
        self._loop, stopwatch, self._inbox, self._extractor, self._permits = tools
        self.throttle = Throttle(host, self._pace(), stopwatch)

    @property
    def connections(self) -> int:
        return min(self.throttle.pace.connections.value, settings.WORKER_CONNECTIONS)

    def review_pace(self) -> None:
        self.throttle.pace = self._pace()

    def _pace(self) -> HostPace:
        return host_pace(self.paces, self.rule, self._robots, self.host.statistics(self.counts))

    def join(self, share: JobQueue) -> None:
        most_spent = max((other.queue.spent for other in self.shares), default=0)
        share.queue.spent = priority.rejoining(share.queue.spent, most_spent)
        self.shares.append(share)

    def fill(self) -> None:
        """Starts fetches until the connections are in use, sharing them out by priority."""
        connections = self.connections
        while len(self._connected) < connections and not self._reading_robots:
            # A lane with nothing under way goes on, or a fast host could keep it waiting for ever.
            is_behind = self._inbox.is_full or self._extractor.is_behind
            if is_behind and any(share.tasks for share in self.shares):
                return
            if not (ready := [share for share in self.shares if share.can_start]):
                return
            share = min(ready, key=lambda share: share.spent)
            if self._connected and self._is_scarce(share.targets[0], connections):
                return
            self._reading_robots = self._needs_robots(share)
            task = self._loop.create_task(
                self._read_robots(share)
                if self._reading_robots
                else self._visit(share, share.next_target())
            )
            share.tasks.add(task)
            self._connected.add(task)
            task.add_done_callback(partial(self._done, share, self._reading_robots))

    def _is_scarce(self, target: DueDocument, connections: int) -> bool:
        """Side by side, documents that need two requests could spend it all on their first."""
        lines = self._permits.quotas.matching(target.address)
        return any(line.per_hour and line.per_hour < _SCARCE * connections for line in lines)

    def _done(self, share: JobQueue, was_robots: bool, task: asyncio.Task[None]) -> None:
        share.tasks.discard(task)
        self._connected.discard(task)
        if was_robots:
            self._reading_robots = False
        self.fill()
        if not (share.tasks and share.targets):
            self._inbox.needs_attention.set()

    def _needs_robots(self, share: JobQueue) -> bool:
        if share.queue.given_up or not share.profile.obey_robots_txt:
            return False
        crawl = share.crawl
        since = crawl.started_at if crawl.cause or crawl.kind == CrawlKind.PARTIAL else None
        if not must_read(self.host.robots_read_at, since, db_clock.now()):
            return False
        return share.is_probing or not self._refusal(share.targets[0])

    def _refusal(self, target: DueDocument) -> str:
        return disallowed(self._permits.quotas.matching(target.address))

    async def _read_robots(self, share: JobQueue) -> None:
        errand = RequestGate(share, self.throttle, self._permits, for_robots=True)
        send, host = share.login.for_robots(errand.send), self.host
        try:
            rules = await responses.read_robots(
                send, host.origin, host.robots, settings.LIMITS, db_clock.now()
            )
        except Postponed:
            return
        except Exception as error:
            rules = _unexpected(error, host.origin)
        if isinstance(rules, Failed):
            share.host_failed(rules, db_clock.now())
            return
        share.host_answered()
        host.note_robots(rules, db_clock.now())
        self._robots, self.robots_changed = Robots(rules.text), True
        self.review_pace()
        for other in self.shares:
            other.sitemaps = None

    async def _visit(self, share: JobQueue, target: DueDocument) -> None:
        try:
            result = await self._result(share, target)
        except Postponed:
            share.targets.appendleft(target)
            return
        except OverQuota as over:
            if over.used_up.line.pattern.covers(self.host.origin):
                share.targets.appendleft(target)
                share.hold(over.used_up.until, over.used_up.waits_for)
            else:
                share.held_up[target.id] = over.used_up.line.key
            return
        except Exception as error:
            result = _unexpected(error, target.address)
        share.served(db_clock.now())
        self._inbox.add(share, target.id, result)

    async def _result(self, share: JobQueue, target: DueDocument) -> Result:
        was_probe = share.is_probing
        if refusal := self._refusal(target):
            return Absent(Answer.DISALLOWED, refusal)
        if share.queue.given_up:
            return Failed(share.queue.problem, final=True)
        answer = await self._fetch(share, target)
        if isinstance(answer, Failed) and answer.of_host:
            share.document_failed(answer, target, was_probe, db_clock.now())
        elif not (isinstance(answer, Absent) and answer.answer == Answer.DISALLOWED):
            share.host_answered()
        return await self._extract(share, answer) if isinstance(answer, Download) else answer

    async def _fetch(self, share: JobQueue, target: DueDocument) -> Download | Result:
        profile, address, limits = share.profile, target.address, settings.LIMITS
        if profile.folder:
            starts, home = profile.start_addresses, settings.HOME
            return await files.read_address(address, target.validators, starts, home, limits)
        if profile.obey_robots_txt:
            if share.sitemaps is None:
                share.sitemaps = self._robots.sitemaps(self.host.origin)
            if not self._robots.allows(address, profile.reading.token):
                return Absent(Answer.DISALLOWED, "The site’s robots.txt forbids crawling it.")
        send = share.login.around(RequestGate(share, self.throttle, self._permits).send)
        return await responses.read_address(send, address, target.validators, profile, limits)

    async def _extract(self, share: JobQueue, download: Download) -> Result:
        self._connected.discard(asyncio.current_task())
        self._loop.call_soon(self.fill)
        address = download.content.address
        page = await self._extractor.extract(download.content, share.profile.reading)
        if isinstance(page, Absent):
            return replace(page, validators=download.validators)
        if isinstance(page, Failed):
            return page
        identity = share.profile.scope.identity
        if page.refresh and identity.of(page.refresh) != identity.of(address):
            return Redirected(page.refresh)
        size = len(download.content.body)
        return Read(address, page, download.validators, size, download.milliseconds)


def _unexpected(error: Exception, address: str) -> Failed:
    """One document must not end the turn, even through a fault of ours."""
    logger.error("Reading %a failed unexpectedly.", address, exc_info=error)
    return Failed(
        f"Reading it ended in an unexpected {type(error).__name__}; see the server’s log."
    )
