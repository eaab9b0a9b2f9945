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
from jobs.connectors.trace import BrowserTrace, Exchange, Trace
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

# For all of a visit's fetches together.
_PATIENCE_SECONDS = 20
# For each page in the browser, on top of the limit on its scripts: a cold start, and its requests.
_RENDERING_SECONDS = 100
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

    def __init__(
        self, host: Host, token: str, profile: Profile, loop: asyncio.AbstractEventLoop
    ) -> None:
        self.host = host
        self._token, self._loop = token, loop
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._reservations = QuotaReservations(rulebook.current().quotas, asyncio.Event())
        self._throttle = Throttle(host, _pace(host, profile), ResponseTimer())
        self._extractor = Extractor(settings.LIMITS, leaves_spare=False)
        self._traces: dict[Pipeline, Trace] = {}

    def pipeline(self, profile: Profile, trace: Trace) -> Pipeline:
        """Makes a fresh pipeline, with no cookies and no open connection."""
        pipeline = Pipeline(profile, self._extractor, trace=trace)
        self._traces[pipeline] = trace
        return pipeline

    def read_robots(self, pipeline: Pipeline) -> Failed | None:
        self._check_allowed(f"{self.host.origin}/robots.txt")
        return self._read_robots(pipeline)

    def read(self, pipeline: Pipeline, address: str) -> Reading:
        """Reads the address as a full crawl does: robots.txt if due, then fetch and extract."""
        self._traces[pipeline].browser = BrowserTrace()
        self._check_allowed(address)
        is_due = must_read(self.host.robots_read_at, None, db_clock.now())
        if pipeline.profile.obey_robots_txt and is_due and (failure := self._read_robots(pipeline)):
            raise NotNow(f"robots.txt could not be read. {failure.reason}")
        gate = InteractiveGate(self._throttle, self._reservations)
        access = PageAccess(gate, Robots(self.host.robots_txt))
        fetched = self._fetch(pipeline.fetch(address, Validators(), access))
        if isinstance(fetched, Download):
            return Reading(self._read_download(pipeline, fetched, access), fetched.content)
        return Reading(fetched)

    def close(self) -> None:
        for pipeline in self._traces:
            self._loop.run_until_complete(pipeline.close())
        self._loop.run_until_complete(self._extractor.close())
        self._reservations.close()

    def _check_allowed(self, address: str) -> None:
        if refusal := disallowed(self._reservations.quotas.matching(address)):
            raise NotNow(refusal)

    def _read_robots(self, pipeline: Pipeline) -> Failed | None:
        gate = InteractiveGate(self._throttle, self._reservations, for_robots=True)
        if isinstance(rules := self._fetch(pipeline.read_robots(self.host, gate)), Failed):
            return rules
        self.host.note_robots(rules, db_clock.now())
        return None

    def _fetch(self, step: Coroutine[Any, Any, T]) -> T:
        try:
            return self._run(step, self._deadline)
        except TimeoutError:
            raise NotNow(f"{self.host} did not answer within {_PATIENCE_SECONDS} s.") from None

    def _read_download(self, pipeline: Pipeline, download: Download, access: PageAccess) -> Result:
        """Extracts and renders, in a time of its own. The page's requests are traced apart."""
        trace, started = self._traces[pipeline], time.monotonic()
        first, status, headers = len(trace.steps), trace.status, trace.headers
        seconds = _RENDERING_SECONDS + settings.LIMITS.render_seconds
        try:
            return self._run(pipeline.read(download, Validators(), access), started + seconds)
        except TimeoutError:
            raise NotNow(
                f"The page was still being read after {seconds:g} s, in which it made "
                f"{len(trace.steps) - first:,} requests at the pace of {self.host}. "
                "A crawl waits longer."
            ) from None
        finally:
            self._deadline += time.monotonic() - started
            trace.browser.requests = [_without_query(step) for step in trace.steps[first:]]
            trace.steps, trace.status, trace.headers = trace.steps[:first], status, headers

    def _run(self, step: Coroutine[Any, Any, T], deadline: float) -> T:
        task = self._loop.create_task(step)
        try:
            while not task.done():
                if time.monotonic() > deadline:
                    raise TimeoutError
                self._loop.run_until_complete(asyncio.wait([task], timeout=0.05))
                self._reservations.keep_up(db_clock.now())
                self._keep_lease(db_clock.now())
            return task.result()
        except Postponed as postponed:
            waits_for = (postponed.wait and postponed.wait.waits_for) or self.host.origin
            raise NotNow(f"A request would have to wait for {waits_for}.") from None
        finally:
            task.cancel()
            self._loop.run_until_complete(asyncio.wait([task]))

    def _keep_lease(self, now: datetime) -> None:
        until = self.host.lease_until
        if until is None or until - now > leases.LENGTH * 2 / 3:
            return
        if not checkpoint.write_hosts([self.host], [], self._token, now):
            raise NotNow(f"A worker has taken over {self.host}. Try again.")
        self.host.lease_until = now + leases.LENGTH


def _without_query(step: Exchange) -> Exchange:
    """A script may put a token there."""
    request, mark, _ = step.request.partition("?")
    return step._replace(request=f"{request}?…" if mark else request)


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
    slot, token = guarded.slot(connector_of(profile), address), leases.new_token()
    with _leased(slot, token, profile) as host, asyncio.Runner() as runner:
        visit = Visit(host, token, profile, runner.get_loop())
        try:
            yield visit
        finally:
            visit.close()


@contextmanager
def _leased(origin: str, token: str, profile: Profile) -> Iterator[Host]:
    """Leases the host for the block, and then saves its statistics and robots.txt.

    A source that is not paced, such as a folder, needs no lease.
    """
    if not profile.traits.is_paced:
        yield Host(origin=origin)
        return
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
