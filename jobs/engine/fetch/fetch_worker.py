"""The fetch loop. A turn is one worker's short stretch of fetching from the hosts it leases.

The event loop runs only between the turn's database steps, in the same thread. So the turn needs no
second database connection, and SQLite does not compete with another thread for the GIL.
"""

import asyncio
import contextlib
import time
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db import connection

from jobs.engine.core import rulebook
from jobs.engine.core.profiles import paces_at_work, profile_of
from jobs.engine.fetch import checkpoint
from jobs.engine.fetch.host_allocation import HostAllocator
from jobs.engine.fetch.host_slot import HostSlot, TurnResources
from jobs.engine.fetch.inventories import taking
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.pipeline import Pipeline
from jobs.engine.fetch.quota_reservations import QuotaReservations
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.fetch.result_buffer import MOST_RESULTS, ResultBuffer
from jobs.engine.fetch.waits import LONGEST_WAIT
from jobs.engine.lifecycle import clock_steps
from jobs.extract.extractor import Extractor
from jobs.models import Host, HostQueue, Job
from jobs.policy.common.job_states import JobState
from jobs.store import db_clock, frontier, host_counts, leases, site_parts

# Taking up a job costs a transaction. This limit for each cycle keeps hundreds of new jobs from
# delaying the jobs that are already being fetched.
_MOST_NEW_JOBS = 32
CYCLE_SECONDS = 0.5
# A request that falls due during a save is late. With many hosts, shorter cycles keep saves short,
# so that fewer requests are late.
_MANY_HOSTS, _SHORT_CYCLE_SECONDS = 32, 0.1
_GATHER_SECONDS = 0.02
_RENEW_SECONDS = min(2.0, leases.LENGTH.total_seconds() / 5)


@contextlib.contextmanager
def open_turn(job_id: int | None = None, has_peers: bool = False) -> Iterator["Turn"]:
    """A turn for all running jobs, or for one. The caller runs `while turn.plan(): turn.fetch()`.

    The block may be left after any `fetch`. The turn then saves what it has and frees its hosts.
    """
    clock_steps.correct_stored_times()
    with asyncio.Runner() as runner:
        turn = Turn(job_id, runner.get_loop(), HostAllocator(has_peers, db_clock.now()))
        try:
            yield turn
            turn.finish()
        except _ClockSetBack:
            clock_steps.correct_stored_times()
        finally:
            turn.close()


class _ClockSetBack(Exception):
    """The clock was set back. The turn ends without saving, so its documents stay due."""


class Turn:
    def __init__(
        self, job_id: int | None, loop: asyncio.AbstractEventLoop, allocator: HostAllocator
    ) -> None:
        self.has_leased = False
        self.allocator = allocator
        self._job_id = job_id
        self._loop = loop
        self._token = leases.new_token()
        self._closes_at = time.monotonic() + settings.TURN_SECONDS
        self._renewed_at = time.monotonic()
        self._latest_time = db_clock.now()
        self._looks_again = False
        self._cycle_seconds: float | None = None
        self._slots: dict[int, HostSlot] = {}
        self._pipelines: dict[tuple[UUID, int | None], Pipeline] = {}
        self._results = ResultBuffer()
        self._extractor = Extractor(settings.LIMITS)
        self._timer = ResponseTimer()
        self._rulebook = rulebook.current()
        self._reservations = QuotaReservations(self._rulebook.quotas, self._results.needs_attention)

    def plan(self) -> bool:
        """Leases hosts and starts their fetches. False if the turn has nothing left to do."""
        self._plan(self._time())
        self._cycle_seconds = self._seconds_to_wait(db_clock.now())
        return self._cycle_seconds is not None

    def fetch(self) -> None:
        """Lets the fetches run for one cycle, and saves their results as a batch."""
        with self._timer.loop_running():
            self._loop.run_until_complete(self._gather(self._cycle_seconds or 0))
        self._time()
        self._save()

    def finish(self) -> None:
        self._drop(list(self._queues()))
        self._follow_rulebook(db_clock.now())

    def close(self) -> None:
        """Frees the turn's resources. Leases that an error left behind are abandoned.

        The next holder of such a host waits one delay before its first request.
        """
        self._cancel(list(self._queues()))
        self._loop.run_until_complete(self._extractor.close())
        for pipeline in self._pipelines.values():
            self._loop.run_until_complete(pipeline.close())
        with contextlib.suppress(Exception):
            self._reservations.close()
            leases.abandon(Host, self._slots, self._token, db_clock.now())

    def _time(self) -> datetime:
        """The database's time. Raises _ClockSetBack if it is earlier than the last reading."""
        db_clock.synchronise(connection)
        before, self._latest_time = self._latest_time, db_clock.now()
        if before - self._latest_time > clock_steps.LEAST_STEP:
            self._reservations.forget()
            raise _ClockSetBack
        return self._latest_time

    @property
    def _is_open(self) -> bool:
        """Whether the turn may still start new fetches.

        It may until its time is up, and also while a request is waiting out a long delay. That
        request occupies the worker anyway, so other hosts may as well use it.
        """
        return time.monotonic() < self._closes_at or any(
            slot.throttle.waits_until > db_clock.now() + LONGEST_WAIT
            for slot in self._slots.values()
        )

    def _queues(self) -> Iterator[JobQueue]:
        return (queue for slot in self._slots.values() for queue in slot.queues)

    def _plan(self, now: datetime) -> None:
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            self._keep_only(checkpoint.renew(list(self._slots.values()), self._token, now))
            wanted = Host.objects.filter(id__among=self._slots, wanted_until__gt=now)
            for pk in wanted.values_list("id", flat=True):
                self._slots[pk].outdate()
            self._read_paces(self._slots.keys())
        self._follow_rulebook(now)
        self._drop_outdated()
        is_open = self._is_open
        has_more = is_open and self._attach(now)
        self._review_computed_paces()
        has_freed = self._reservations.keep_up(db_clock.now())
        for slot in self._slots.values():
            may_start = is_open and not slot.is_outdated
            for queue in slot.queues:
                queue.allow_starts(may_start)
                if has_freed:
                    queue.look_again()
                self._refill(slot, queue, now)
            if not may_start:
                slot.throttle.nudge()
        done = [queue for queue in self._queues() if not (queue.tasks or queue.can_start)]
        makes_room = any(
            len(self._slots[queue.host.pk].queues) >= frontier.MOST_JOBS_A_HOST for queue in done
        )
        is_outdated = any(slot.is_outdated for slot in self._slots.values())
        self._looks_again = is_open and (has_more or makes_room or is_outdated)
        self._retire(done)
        for slot in self._slots.values():
            slot.fill()

    def _follow_rulebook(self, now: datetime) -> None:
        """After a rulebook edit, releases each host when its requests end, to be leased again."""
        if (current := rulebook.current()).revision != self._rulebook.revision:
            self._rulebook = current
            self._reservations.follow(current.quotas, now)
            for slot in self._slots.values():
                slot.outdate()
            rulebook.wake_all(now)

    def _review_computed_paces(self) -> None:
        slots = [slot for slot in self._slots.values() if slot.rule and slot.rule.computes]
        counts = host_counts.of_hosts([slot.host.pk for slot in slots])
        for slot in slots:
            slot.set_counts(counts[slot.host.pk])

    def _drop_outdated(self) -> None:
        """Drops the queues of paused, stopped or edited jobs. An edited job is taken up again."""
        running = Job.objects.filter(
            pk__in={q.job.pk for q in self._queues()}, state=JobState.RUNNING
        )
        current = set(running.values_list("revision", "crawl_id"))
        self._drop([q for q in self._queues() if (q.job.revision, q.crawl.pk) not in current])

    def _drop(self, queues: Sequence[JobQueue]) -> None:
        if queues:
            self._cancel(queues)
            self._save()
            self._retire([queue for queue in self._queues() if queue in queues])

    def _attach(self, now: datetime) -> bool:
        """Takes up due queues, and leases their hosts. True if some are left for the next cycle."""
        chosen = self._choose(now)
        jobs = list(dict.fromkeys(queue.job_id for queue in chosen))
        first_jobs = set(jobs[:_MOST_NEW_JOBS])
        chosen = [queue for queue in chosen if queue.job_id in first_jobs]
        self._lease({queue.host_id for queue in chosen} - self._slots.keys(), now)
        if ours := checkpoint.claim(
            [q for q in chosen if q.host_id in self._slots], self._token, now
        ):
            rows = frontier.open_queues().filter(id__among=ours).select_related("job__crawl")
            for row in rows.order_by("-spent", "id"):
                self._join(row)
        return len(jobs) > len(first_jobs)

    def _choose(self, now: datetime) -> list[frontier.Ready]:
        served = [queue.row for queue in self._queues()]
        ready = frontier.ready_queues(self._job_id, self._token, served, now)
        free = [queue for queue in ready if queue.host_id not in self._slots]
        hosts = self.allocator.choose(free, self._slots.values(), self._rulebook)
        hosts |= {pk for pk, slot in self._slots.items() if not slot.is_outdated}
        return [queue for queue in ready if queue.host_id in hosts]

    def _lease(self, host_ids: set[int], now: datetime) -> None:
        resources = TurnResources(
            self._loop, self._timer, self._results, self._extractor, self._reservations
        )
        hosts = checkpoint.take_hosts(host_ids, self._token, now) if host_ids else []
        for host in hosts:
            self._slots[host.pk] = HostSlot(host, self._rulebook.rule_for(host.origin), resources)
            self.has_leased = True
        self._read_paces([host.pk for host in hosts])

    def _read_paces(self, host_ids: Collection[int]) -> None:
        """Reads each host's paces, including those of the jobs that are waiting in line."""
        for host_id, paces in paces_at_work(host_ids).items() if host_ids else ():
            self._slots[host_id].set_paces(paces)

    def _join(self, row: HostQueue) -> None:
        if crawl := row.job.crawl:
            slot = self._slots[row.host_id]
            slot.join(JobQueue(row, slot.host, crawl, self._pipeline(row.job)))

    def _pipeline(self, job: Job) -> Pipeline:
        """The job's pipeline. All its hosts use the same one, to share cookies and the login."""
        key = (job.revision, job.crawl_id)
        if key not in self._pipelines:
            profile = profile_of(job)
            parts = site_parts.read(job.pk) if profile.reading.may_render else None
            has_inventory = profile.traits.has_inventory
            kept = taking.kept_for(job.pk, key) if has_inventory else None
            self._pipelines[key] = Pipeline(
                profile, self._extractor, job.cookies, None, key, parts, kept
            )
        return self._pipelines[key]

    def _refill(self, slot: HostSlot, queue: JobQueue, now: datetime) -> None:
        checkpoint.hold_up(queue, now)
        delay = 0 if queue.row.given_up else slot.throttle.pace.delay.value
        wanted = min(2 * MOST_RESULTS, 16 + int(settings.TURN_SECONDS / max(delay, 0.001)))
        if most := queue.room(wanted):
            generation, used_up = queue.job.generation, self._reservations.used_up
            found = frontier.due_on_host(
                queue.crawl, slot.host.pk, generation, queue.unsaved, used_up, most, now
            )
            queue.add(found, may_have_more=len(found) == most)

    def _seconds_to_wait(self, now: datetime) -> float | None:
        """How long to run the event loop. None ends the turn, as nothing runs or is due soon."""
        if self._looks_again:
            return _GATHER_SECONDS
        if self._slots:
            return _SHORT_CYCLE_SECONDS if len(self._slots) > _MANY_HOSTS else CYCLE_SECONDS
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
                await self._results.needs_attention.wait()
        if not self._results.is_full and any(queue.tasks for queue in self._queues()):
            await asyncio.sleep(_GATHER_SECONDS)

    def _save(self) -> None:
        results = self._results.take()
        saved = {queue.job.pk for queue in results}
        slots = (self._slots.get(queue.host.pk) for queue in results)
        sitemaps = {slot.host.pk: slot.sitemaps for slot in slots if slot}
        for job_id in sorted(saved):
            of_job = {queue: found for queue, found in results.items() if queue.job.pk == job_id}
            lost = checkpoint.save(job_id, of_job, sitemaps, self._token, db_clock.now())
            self._keep_only(self._slots.keys() - lost)
            for queue, found in of_job.items():
                queue.let_go(found)
        for queue in self._queues():
            if queue.job.pk in saved:
                queue.look_again()

    def _keep_only(self, host_ids: set[int]) -> None:
        for host_id in self._slots.keys() - host_ids:
            self._cancel(list(self._slots[host_id].queues))
            del self._slots[host_id]

    def _cancel(self, queues: Sequence[JobQueue]) -> None:
        """Cancels the queues' fetches. Their documents stay due in the database."""
        tasks = [task for queue in queues for task in queue.tasks]
        for queue in queues:
            queue.cancel()
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks))

    def _retire(self, queues: Sequence[JobQueue]) -> None:
        now, waits = db_clock.now(), {}
        for queue in queues:
            (slot := self._slots[queue.host.pk]).leave(queue)
            if (until := queue.postponed_until) and until in self._waits_of(slot, now):
                waits[slot.host.pk] = until, queue.row.waits_for
        for host_id, wait in waits.items():
            frontier.postpone_line(host_id, *wait, self._token, now)
        empty = [self._slots.pop(pk) for pk, slot in list(self._slots.items()) if not slot.queues]
        checkpoint.retire(queues, empty, self._reservations.used_up, self._token, now)

    def _waits_of(self, slot: HostSlot, now: datetime) -> set[datetime | None]:
        """The times at which the waits end that apply to every job on the host.

        Retry-After is left out, because each job decides for itself how long to wait for that.
        """
        host, used_up = slot.host, self._reservations.used_up.values()
        quotas = {quota.until for quota in used_up if quota.line.pattern.covers(host.origin)}
        paced = {slot.throttle.next_start(now), slot.throttle.next_round(now)}
        return (quotas | paced) - {host.retry_after}
