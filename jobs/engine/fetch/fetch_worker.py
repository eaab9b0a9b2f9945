"""A turn: one worker's short, leased stretch of fetching.

The event loop runs only between the turn's database steps, in the same thread. So there is no
second connection to look after, and no thread for SQLite to trade the interpreter's lock with.
"""

import asyncio
import contextlib
import gc
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db import connection

from jobs.engine.core import rulebook
from jobs.engine.core.profiles import paces_at_work, profile_of
from jobs.engine.fetch import checkpoint
from jobs.engine.fetch.host_allocation import HostAllocator
from jobs.engine.fetch.host_slot import HostSlot, Tools
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import QuotaReservations
from jobs.engine.fetch.request_gate import LONGEST_WAIT
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.result_buffer import MOST_RESULTS, ResultBuffer
from jobs.engine.lifecycle import clock_steps
from jobs.extract.extractor import Extractor
from jobs.http.auth.authenticator import Authenticator
from jobs.http.client import Client
from jobs.models import Host, HostQueue, Job
from jobs.policy.common.job_states import JobState
from jobs.policy.politeness.host_rules import rule_for
from jobs.store import db_clock, frontier, host_counts, leases

# Taking up a job costs a transaction, and those at work must not wait for hundreds of them.
_MOST_NEW_JOBS = 32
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
    clock_steps.correct_stored_times()
    with asyncio.Runner() as runner, _rare_collections():
        turn = _Turn(job_id, runner.get_loop(), HostAllocator(call_another, db_clock.now()))
        try:
            turn.run(go_on)
        except _ClockSetBack:
            clock_steps.correct_stored_times()
        finally:
            turn.close()
    return turn.has_leased


class _ClockSetBack(Exception):
    """The times that the turn holds are wrong. It ends as if killed, so its documents stay due."""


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
        self, job_id: int | None, loop: asyncio.AbstractEventLoop, portion: HostAllocator
    ) -> None:
        self.has_leased = False
        self._job_id = job_id
        self._loop = loop
        self._portion = portion
        self._token = leases.new_token()
        self._closes_at = time.monotonic() + settings.TURN_SECONDS
        self._renewed_at = time.monotonic()
        self._latest_time = db_clock.now()
        self._looks_again = False
        self._lanes: dict[int, HostSlot] = {}
        self._logins: dict[tuple[UUID, int | None], Authenticator] = {}
        self._inbox = ResultBuffer()
        self._extractor = Extractor(settings.LIMITS)
        self._stopwatch = ResponseTimer()
        self._rulebook = rulebook.current()
        self._permits = QuotaReservations(self._rulebook.quotas, self._inbox.needs_attention)

    def run(self, go_on: Callable[[], bool]) -> None:
        while go_on():
            self._plan(self._time())
            if (seconds := self._seconds_to_wait(db_clock.now())) is None:
                break
            with self._stopwatch.loop_running():
                self._loop.run_until_complete(self._gather(seconds))
            self._time()
            self._save()
        self._drop(list(self._shares()))
        self._heed_rulebook(db_clock.now())

    def close(self) -> None:
        """After an error the leases are left to be taken over, which waits one delay."""
        self._cancel(list(self._shares()))
        self._loop.run_until_complete(self._extractor.close())
        for login in self._logins.values():
            self._loop.run_until_complete(login.client.close())
        with contextlib.suppress(Exception):
            self._permits.close()
            leases.abandon(Host, self._lanes, self._token, db_clock.now())

    def _time(self) -> datetime:
        """Raises _ClockSetBack."""
        db_clock.synchronise(connection)
        before, self._latest_time = self._latest_time, db_clock.now()
        if before - self._latest_time > clock_steps.LEAST_STEP:
            self._permits.forget()
            raise _ClockSetBack
        return self._latest_time

    @property
    def _is_open(self) -> bool:
        """A request that must wait out a long delay keeps the worker, so others may use it too."""
        return time.monotonic() < self._closes_at or any(
            lane.throttle.waits_until > db_clock.now() + LONGEST_WAIT
            for lane in self._lanes.values()
        )

    def _shares(self) -> Iterator[JobQueue]:
        return (share for lane in self._lanes.values() for share in lane.shares)

    def _plan(self, now: datetime) -> None:
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            self._keep_only(checkpoint.renew(list(self._lanes.values()), self._token, now))
            wanted = Host.objects.filter(id__among=self._lanes, wanted_until__gt=now)
            for pk in wanted.values_list("id", flat=True):
                self._lanes[pk].is_outdated = True
            self._read_paces(self._lanes.keys())
        self._heed_rulebook(now)
        self._drop_outdated()
        is_open = self._is_open
        has_more = is_open and self._attach(now)
        self._review_computed_paces()
        has_freed = self._permits.keep_up(db_clock.now())
        for lane in self._lanes.values():
            for share in lane.shares:
                share.is_open = is_open and not lane.is_outdated
                share.may_have_more |= has_freed
                self._refill(lane, share, now)
                if not share.is_open:
                    lane.throttle.nudge()
        done = [share for share in self._shares() if not (share.tasks or share.can_start)]
        makes_room = any(
            len(self._lanes[share.host.pk].shares) >= frontier.MOST_JOBS_A_HOST for share in done
        )
        is_outdated = any(lane.is_outdated for lane in self._lanes.values())
        self._looks_again = is_open and (has_more or makes_room or is_outdated)
        self._retire(done)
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

    def _drop(self, shares: Sequence[JobQueue]) -> None:
        if shares:
            self._cancel(shares)
            self._save()
            self._retire([share for share in self._shares() if share in shares])

    def _attach(self, now: datetime) -> bool:
        """Takes up due queues, and leases their hosts. True if some are left for the next cycle."""
        chosen = self._choose(now)
        jobs = list(dict.fromkeys(queue.job_id for queue in chosen))
        first_jobs = set(jobs[:_MOST_NEW_JOBS])
        chosen = [queue for queue in chosen if queue.job_id in first_jobs]
        self._lease({queue.host_id for queue in chosen} - self._lanes.keys(), now)
        if ours := checkpoint.claim(
            [q for q in chosen if q.host_id in self._lanes], self._token, now
        ):
            queues = frontier.open_queues().filter(id__among=ours).select_related("job__crawl")
            for queue in queues.order_by("-spent", "id"):
                self._join(queue)
        return len(jobs) > len(first_jobs)

    def _choose(self, now: datetime) -> list[frontier.Ready]:
        served = [share.queue for share in self._shares()]
        ready = frontier.ready_queues(self._job_id, self._token, served, now)
        free = [queue for queue in ready if queue.host_id not in self._lanes]
        hosts = self._portion.choose(free, self._lanes.values(), self._rulebook.rules)
        hosts |= {pk for pk, lane in self._lanes.items() if not lane.is_outdated}
        return [queue for queue in ready if queue.host_id in hosts]

    def _lease(self, host_ids: set[int], now: datetime) -> None:
        tools = Tools(self._loop, self._stopwatch, self._inbox, self._extractor, self._permits)
        hosts = checkpoint.take_hosts(host_ids, self._token, now) if host_ids else []
        for host in hosts:
            self._lanes[host.pk] = HostSlot(
                host, rule_for(self._rulebook.rules, host.origin), tools
            )
            self.has_leased = True
        self._read_paces([host.pk for host in hosts])

    def _read_paces(self, host_ids: Collection[int]) -> None:
        """The jobs that wait in line for a host count too."""
        for host_id, paces in paces_at_work(host_ids).items() if host_ids else ():
            self._lanes[host_id].paces = paces
            self._lanes[host_id].review_pace()

    def _join(self, queue: HostQueue) -> None:
        if crawl := queue.job.crawl:
            lane = self._lanes[queue.host_id]
            lane.join(share := JobQueue(queue, lane.host, queue.job, crawl, self._login(queue.job)))
            if share.profile.pace not in lane.paces:
                lane.paces = [*lane.paces, share.profile.pace]
                lane.review_pace()

    def _login(self, job: Job) -> Authenticator:
        key = (job.revision, job.crawl_id)
        if key not in self._logins:
            client = Client(
                profile_of(job), settings.LIMITS, settings.ALLOWED_NETWORKS, job.cookies
            )
            self._logins[key] = Authenticator(client)
        return self._logins[key]

    def _refill(self, lane: HostSlot, share: JobQueue, now: datetime) -> None:
        checkpoint.hold_up(share, now)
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
        saved = {share.job.pk for share in results}
        for job_id in sorted(saved):
            of_job = {share: found for share, found in results.items() if share.job.pk == job_id}
            lost = checkpoint.save(job_id, of_job, self._token, db_clock.now())
            self._keep_only(self._lanes.keys() - lost)
            for share, found in of_job.items():
                share.taken -= found.keys()
        for share in self._shares():
            share.may_have_more |= share.job.pk in saved

    def _keep_only(self, host_ids: set[int]) -> None:
        for host_id in self._lanes.keys() - host_ids:
            self._cancel(list(self._lanes[host_id].shares))
            del self._lanes[host_id]

    def _cancel(self, shares: Sequence[JobQueue]) -> None:
        """Their documents stay due."""
        tasks = [task for share in shares for task in share.tasks]
        for share in shares:
            share.targets.clear()
        for task in tasks:
            task.cancel()
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks))

    def _retire(self, shares: Sequence[JobQueue]) -> None:
        now, waits = db_clock.now(), {}
        for share in shares:
            (lane := self._lanes[share.host.pk]).shares.remove(share)
            if lane.is_outdated:
                share.postponed_until = None
            elif (until := share.postponed_until) and until in self._waits_of(lane, now):
                waits[lane.host.pk] = until, share.queue.waits_for
        for host_id, wait in waits.items():
            frontier.postpone_line(host_id, *wait, self._token, now)
        empty = [self._lanes.pop(pk) for pk, lane in list(self._lanes.items()) if not lane.shares]
        checkpoint.retire(shares, empty, self._permits.used_up, self._token, now)

    def _waits_of(self, lane: HostSlot, now: datetime) -> set[datetime | None]:
        """The ends of the waits that hold for every job on the host.

        Retry-After is not among them, since each job has its own patience with that.
        """
        host, used_up = lane.host, self._permits.used_up.values()
        quotas = {quota.until for quota in used_up if quota.line.pattern.covers(host.origin)}
        paced = {lane.throttle.next_start(now), lane.throttle.next_round(now)}
        return (quotas | paced) - {host.retry_after}
