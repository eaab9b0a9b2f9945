"""Fetching a document through the crawl's pipeline while a person waits for the result.

The requests obey the host's pace and the quotas, as a turn's do. A request that would have to wait
for long raises NotNow instead.
"""

import asyncio
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.db import transaction

from jobs.connectors import connector_of, guarded
from jobs.connectors.rendering import PageAccess
from jobs.connectors.trace import Trace
from jobs.engine.core import rulebook
from jobs.engine.fetch import checkpoint
from jobs.engine.fetch.pipeline import Pipeline
from jobs.engine.fetch.quota_reservations import QuotaReservations, UsedUp
from jobs.engine.fetch.request_gate import RequestGate
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.throttle import Throttle
from jobs.engine.fetch.waits import OverQuota, Postponed, Wait, WaitCause
from jobs.engine.manage import hosts
from jobs.extract.extractor import Extractor
from jobs.models import Host
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.results import Content, Download, Failed, Result, Validators
from jobs.policy.politeness.host_rules import HostPace, host_pace
from jobs.policy.politeness.quotas import disallowed
from jobs.policy.politeness.robots import Robots, must_read
from jobs.policy.profile import Profile
from jobs.store import db_clock, leases

# A visit does not renew its host's lease, so it must end before the lease does.
_PATIENCE_SECONDS = round(leases.LENGTH.total_seconds() * 2 / 3)
_LONGEST_WAIT = timedelta(seconds=5)

T = TypeVar("T")


class InteractiveGate(RequestGate):
    def _check(self, start: datetime, used_up: UsedUp | None, now: datetime) -> None:
        if used_up:
            raise OverQuota(used_up)
        if start - now > _LONGEST_WAIT:
            origin = self._throttle.host.origin
            raise Postponed(Wait(WaitCause.PACE, start, f"the pace of {origin}"))


class Reading(NamedTuple):
    """The pipeline's result for an address, with the `content` if any was downloaded."""

    result: Result
    content: Content | None = None


class Visit:
    """Interactive requests to one host.

    Like a turn, a visit uses the database only while its event loop is stopped.
    """

    def __init__(self, host: Host, profile: Profile, loop: asyncio.AbstractEventLoop) -> None:
        self.host = host
        self._loop = loop
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._reservations = QuotaReservations(rulebook.current().quotas, asyncio.Event())
        self._throttle = Throttle(host, _pace(host, profile), ResponseTimer())
        self._extractor = Extractor(settings.LIMITS, leaves_spare=False)
        self._pipelines: list[Pipeline] = []

    def pipeline(self, profile: Profile, trace: Trace) -> Pipeline:
        """Makes a fresh pipeline, with no cookies and no open connection."""
        self._pipelines.append(Pipeline(profile, self._extractor, trace=trace))
        return self._pipelines[-1]

    def read_robots(self, pipeline: Pipeline) -> Failed | None:
        self._check_allowed(f"{self.host.origin}/robots.txt")
        return self._read_robots(pipeline)

    def read(self, pipeline: Pipeline, address: str) -> Reading:
        """Reads the address as a full crawl does: robots.txt if due, then fetch and extract."""
        self._check_allowed(address)
        is_due = must_read(self.host.robots_read_at, None, db_clock.now())
        if pipeline.profile.obey_robots_txt and is_due and (failure := self._read_robots(pipeline)):
            raise NotNow(f"robots.txt could not be read. {failure.reason}")
        gate = InteractiveGate(self._throttle, self._reservations)
        access = PageAccess(gate, Robots(self.host.robots_txt))
        fetched = self._run(pipeline.fetch(address, Validators(), access))
        if isinstance(fetched, Download):
            return Reading(self._run(pipeline.read(fetched, Validators(), access)), fetched.content)
        return Reading(fetched)

    def close(self) -> None:
        for pipeline in self._pipelines:
            self._loop.run_until_complete(pipeline.close())
        self._loop.run_until_complete(self._extractor.close())
        self._reservations.close()

    def _check_allowed(self, address: str) -> None:
        if refusal := disallowed(self._reservations.quotas.matching(address)):
            raise NotNow(refusal)

    def _read_robots(self, pipeline: Pipeline) -> Failed | None:
        gate = InteractiveGate(self._throttle, self._reservations, for_robots=True)
        if isinstance(rules := self._run(pipeline.read_robots(self.host, gate)), Failed):
            return rules
        self.host.note_robots(rules, db_clock.now())
        return None

    def _run(self, step: Coroutine[Any, Any, T]) -> T:
        task = self._loop.create_task(step)
        try:
            while not task.done():
                if time.monotonic() > self._deadline:
                    raise NotNow(f"{self.host} did not answer within {_PATIENCE_SECONDS} s.")
                self._loop.run_until_complete(asyncio.wait([task], timeout=0.05))
                self._reservations.keep_up(db_clock.now())
            return task.result()
        except Postponed as postponed:
            waits_for = (postponed.wait and postponed.wait.waits_for) or self.host.origin
            raise NotNow(f"A request would have to wait for {waits_for}.") from None
        finally:
            task.cancel()
            self._loop.run_until_complete(asyncio.wait([task]))


def _pace(host: Host, profile: Profile) -> HostPace:
    if not profile.traits.is_paced:
        return host_pace([profile.pace], None, Robots(""), host.statistics({}))
    (known,), rule = (
        hosts.statuses([host], db_clock.now()),
        rulebook.current().rule_for(host.origin),
    )
    return host_pace([*known.paces, profile.pace], rule, known.robots, known.statistics)


@contextmanager
def visiting(address: str, profile: Profile) -> Iterator[Visit]:
    """Opens a visit to the address's host. This and the visit's methods raise NotNow."""
    slot = guarded.slot(connector_of(profile), address)
    with _leased(slot, profile) as host, asyncio.Runner() as runner:
        visit = Visit(host, profile, runner.get_loop())
        try:
            yield visit
        finally:
            visit.close()


@contextmanager
def _leased(origin: str, profile: Profile) -> Iterator[Host]:
    """Leases the host for the block, and then saves its statistics and robots.txt.

    A source that is not paced, such as a folder, needs no lease.
    """
    if not profile.traits.is_paced:
        yield Host(origin=origin)
        return
    token = leases.new_token()
    host, _ = Host.objects.get_or_create(origin=origin)
    if host.paused:
        raise NotNow(f"{origin} is paused.")
    host = _borrow(host, token)
    read_at = host.robots_read_at
    try:
        yield host
    finally:
        with transaction.atomic():
            with_robots = [host] if host.robots_read_at != read_at else []
            checkpoint.write_hosts([host], with_robots, token, db_clock.now())
            leases.release(Host, [host.pk], token)


def _borrow(host: Host, token: str) -> Host:
    """Leases the host. A turn that holds it is asked to let go when its requests have ended."""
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
