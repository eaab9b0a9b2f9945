"""A turn: one worker's short, leased stretch of fetching.

The event loop runs only between the turn's database steps, in the same thread. So there is no
second connection to look after, and no thread for SQLite to trade the interpreter's lock with.
"""

import asyncio
import contextlib
import gc
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from uuid import UUID

from django.conf import settings

from jobs.engine import batch, rulebook
from jobs.engine.errand import LONGEST_WAIT
from jobs.engine.inbox import MOST_RESULTS, Inbox
from jobs.engine.lane import Lane, Tools
from jobs.engine.permits import Permits
from jobs.engine.portion import Portion
from jobs.engine.profiles import profile_of
from jobs.engine.share import Share
from jobs.engine.stopwatch import Stopwatch
from jobs.extract.extractor import Extractor
from jobs.models import Host, Job
from jobs.policy.host_rules import rule_for
from jobs.policy.pace import Pace
from jobs.policy.states import JobState
from jobs.sources.client import Client
from jobs.sources.logins import Authenticator
from jobs.store import frontier, host_counts, leases, shared_time

MOST_HOSTS = 256
CYCLE_SECONDS = 0.5
# A request that falls due during a save is late. Among many hosts, short saves make fewer so.
_MANY_HOSTS, _SHORT_CYCLE_SECONDS = 32, 0.1
_GATHER_SECONDS = 0.02
_RENEW_SECONDS = min(2.0, leases.LENGTH.total_seconds() / 5)


def run_turn(
    job_id: int | None = None,
    go_on: Callable[[], bool] = lambda: True,
    call_another: Callable[[], object] | None = None,
) -> bool:
    """Fetches for all running jobs, or for one. False if there was nothing to lease.

    `go_on` is asked between batches. If it says no, the turn saves what it has and ends at once.
    """
    with asyncio.Runner() as runner, _rare_collections():
        turn = _Turn(job_id, runner.get_loop(), Portion(call_another, shared_time.now()))
        try:
            turn.run(go_on)
        finally:
            turn.close()
    return turn.has_leased


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """A batch makes many objects and few cycles. Collecting as often as usual costs a tenth."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Turn:
    def __init__(
        self, job_id: int | None, loop: asyncio.AbstractEventLoop, portion: Portion
    ) -> None:
        self.has_leased = False
        self._job_id = job_id
        self._loop = loop
        self._portion = portion
        self._token = leases.new_token()
        self._closes_at = time.monotonic() + settings.TURN_SECONDS
        self._renewed_at = time.monotonic()
        self._looks_again = False
        self._lanes: dict[int, Lane] = {}
        self._logins: dict[tuple[UUID, int | None], Authenticator] = {}
        self._inbox = Inbox()
        self._extractor = Extractor(settings.LIMITS)
        self._stopwatch = Stopwatch()
        self._rulebook = rulebook.current()
        self._permits = Permits(self._rulebook.quotas, self._inbox.needs_attention)

    def run(self, go_on: Callable[[], bool]) -> None:
        while go_on():
            self._plan(shared_time.now())
            if (seconds := self._seconds_to_wait(shared_time.now())) is None:
                break
            with self._stopwatch.loop_running():
                self._loop.run_until_complete(self._gather(seconds))
            self._save()
        self._drop(list(self._shares()))
        self._heed_rulebook(shared_time.now())

    def close(self) -> None:
        """After an error the leases are left to be taken over, which waits one delay."""
        self._cancel(list(self._shares()))
        self._loop.run_until_complete(self._extractor.close())
        for login in self._logins.values():
            self._loop.run_until_complete(login.client.close())
        with contextlib.suppress(Exception):
            self._permits.close()
            leases.abandon(Host, self._lanes, self._token, shared_time.now())

    @property
    def _is_open(self) -> bool:
        """A request that must wait out a long delay keeps the worker, so others may use it too."""
        return time.monotonic() < self._closes_at or any(
            lane.throttle.waits_until > shared_time.now() + LONGEST_WAIT
            for lane in self._lanes.values()
        )

    def _shares(self) -> Iterator[Share]:
        return (share for lane in self._lanes.values() for share in lane.shares)

    def _plan(self, now: datetime) -> None:
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            self._keep_only(batch.renew(list(self._lanes.values()), self._token, now))
            wanted = Host.objects.filter(id__among=self._lanes, wanted_until__gt=now)
            for pk in wanted.values_list("id", flat=True):
                self._lanes[pk].is_outdated = True
        self._heed_rulebook(now)
        self._drop_outdated()
        if is_open := self._is_open:
            self._attach(now)
        self._review_computed_paces()
        has_freed = self._permits.keep_up(shared_time.now())
        for lane in self._lanes.values():
            for share in lane.shares:
                share.is_open = is_open and not lane.is_outdated
                share.may_have_more |= has_freed
                self._refill(lane, share, now)
                if not share.is_open:
                    lane.throttle.nudge()
        self._looks_again = is_open and any(lane.is_outdated for lane in self._lanes.values())
        self._retire([share for share in self._shares() if not (share.tasks or share.can_start)])
        for lane in self._lanes.values():
            lane.fill()

    def _heed_rulebook(self, now: datetime) -> None:
        """After an edit, each host is let go once its requests have ended, and is taken up anew."""
        if (current := rulebook.current()).revision != self._rulebook.revision:
            self._rulebook = current
            self._permits.follow(current.quotas, now)
            for lane in self._lanes.values():
                lane.is_outdated = True
            rulebook.wake_all(now)

    def _review_computed_paces(self) -> None:
        lanes = [lane for lane in self._lanes.values() if lane.rule and lane.rule.computes]
        counts = host_counts.of_hosts([lane.host.pk for lane in lanes])
        for lane in lanes:
            lane.counts = counts[lane.host.pk]
            lane.review_pace()

    def _drop_outdated(self) -> None:
        """Lets go of jobs that were paused, stopped or edited. An edited one is taken up anew."""
        running = Job.objects.filter(
            pk__in={s.job.pk for s in self._shares()}, state=JobState.RUNNING
        )
        current = set(running.values_list("revision", "crawl_id"))
        self._drop([s for s in self._shares() if (s.job.revision, s.crawl.pk) not in current])

    def _drop(self, shares: Sequence[Share]) -> None:
        if shares:
            self._cancel(shares)
            self._save()
            self._retire([share for share in self._shares() if share in shares])

    def _attach(self, now: datetime) -> None:
        served = [share.queue.pk for share in self._shares()]
        room = MOST_HOSTS - len(self._lanes)
        ready = frontier.ready_queues(self._job_id, self._token, served, room, now) if room else []
        outdated = {pk for pk, lane in self._lanes.items() if lane.is_outdated}
        if not (ready := [queue for queue in ready if queue.host_id not in outdated]):
            return
        tools = Tools(self._loop, self._stopwatch, self._inbox, self._extractor, self._permits)
        free = [queue for queue in ready if queue.host_id not in self._lanes]
        wanted = self._portion.choose(free, self._lanes.values(), self._rulebook.rules)
        for host in batch.take_hosts(wanted, self._token, now) if wanted else ():
            self._lanes[host.pk] = Lane(host, rule_for(self._rulebook.rules, host.origin), tools)
            self.has_leased = True
        ours = batch.claim([q for q in ready if q.host_id in self._lanes], self._token, now)
        if not ours:
            return
        at_work = (
            frontier.open_queues()
            .filter(host__among=self._lanes)
            .select_related("job__crawl")
            .order_by("-spent", "id")
        )
        paces: dict[int, list[Pace]] = {}
        for queue in at_work:
            lane = self._lanes[queue.host_id]
            paces.setdefault(queue.host_id, []).append(profile_of(queue.job).pace)
            if queue.pk in ours and (crawl := queue.job.crawl):
                lane.join(Share(queue, lane.host, queue.job, crawl, self._login(queue.job)))
        for host_id, of_host in paces.items():
            self._lanes[host_id].paces = of_host
            self._lanes[host_id].review_pace()

    def _login(self, job: Job) -> Authenticator:
        key = (job.revision, job.crawl_id)
        if key not in self._logins:
            client = Client(
                profile_of(job), settings.LIMITS, settings.ALLOWED_NETWORKS, job.cookies
            )
            self._logins[key] = Authenticator(client)
        return self._logins[key]

    def _refill(self, lane: Lane, share: Share, now: datetime) -> None:
        batch.hold_up(share, now)
        delay = 0 if share.queue.given_up else lane.throttle.pace.delay.value
        wanted = min(2 * MOST_RESULTS, 16 + int(settings.TURN_SECONDS / max(delay, 0.001)))
        runs_low = share.may_have_more and len(share.targets) <= wanted // 2
        if share.is_open and not share.postponed_until and (runs_low or not share.targets):
            most = wanted - len(share.targets)
            generation, used_up = share.job.generation, self._permits.used_up
            found = frontier.targets(
                share.crawl, lane.host.pk, generation, share.taken, used_up, most, now
            )
            share.targets += found
            share.taken.update(target.id for target in found)
            share.may_have_more = len(found) == most

    def _seconds_to_wait(self, now: datetime) -> float | None:
        """None ends the turn: nothing is under way, and nothing falls due soon."""
        if self._looks_again:
            return _GATHER_SECONDS
        if self._lanes:
            return _SHORT_CYCLE_SECONDS if len(self._lanes) > _MANY_HOSTS else CYCLE_SECONDS
        soon = (
            frontier.next_queue_due(self._job_id, now)
            if self._is_open and self.has_leased
            else None
        )
        if soon is None or soon - now > LONGEST_WAIT:
            return None
        return min((soon - now).total_seconds(), CYCLE_SECONDS)

    async def _gather(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._inbox.needs_attention.wait()
        if not self._inbox.is_full and any(share.tasks for share in self._shares()):
            await asyncio.sleep(_GATHER_SECONDS)

    def _save(self) -> None:
        results = self._inbox.take()
        for job_id in sorted({share.job.pk for share in results}):
            of_job = {share: found for share, found in results.items() if share.job.pk == job_id}
            lost = batch.save(job_id, of_job, self._token, shared_time.now())
            self._keep_only(self._lanes.keys() - lost)
            for share, found in of_job.items():
                share.taken -= found.keys()
            for share in self._shares():
                share.may_have_more |= share.job.pk == job_id

    def _keep_only(self, host_ids: set[int]) -> None:
        for host_id in self._lanes.keys() - host_ids:
            self._cancel(list(self._lanes[host_id].shares))
            del self._lanes[host_id]

    def _cancel(self, shares: Sequence[Share]) -> None:
        """Their documents stay due."""
        tasks = [task for share in shares for task in share.tasks]
        for share in shares:
            share.targets.clear()
        for task in tasks:
            task.cancel()
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks))

    def _retire(self, shares: Sequence[Share]) -> None:
        for share in shares:
            (lane := self._lanes[share.host.pk]).shares.remove(share)
            if lane.is_outdated:
                share.postponed_until = None
        empty = [self._lanes.pop(pk) for pk, lane in list(self._lanes.items()) if not lane.shares]
        batch.retire(shares, empty, self._permits.used_up, self._token, shared_time.now())
