"""A turn's database writes: results, host state and queue state.

Each write renews the lease first, so a turn that has lost a host writes nothing for that host.
"""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from django.db import InterfaceError, OperationalError, transaction

from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.documents import hop_counts
from jobs.engine.fetch.host_slot import HostSlot
from jobs.engine.fetch.job_queue import JobQueue
from jobs.engine.fetch.quota_reservations import UsedUp
from jobs.engine.fetch.save import save_results
from jobs.http.cookies import most_needed
from jobs.models import Host, HostQueue, Job
from jobs.policy.content.results import Failed, Result
from jobs.store import bulk, frontier, leases, site_parts

logger = logging.getLogger(__name__)

_PROPAGATION_STEPS = 4
_HOST_STATE = ["has_answered", "last_request_at", "retry_after", "slowdown", "round_started_at"]
_HOST_STATE += ["round_count", "requests", "dns_failures", "connection_failures", "response_times"]
_ROBOTS_STATE = ["robots_txt", "robots_read_at", "robots_kept_since"]
_QUEUE_STATE = ["due_at", "turn", "served_at", "spent", "waits_for", "failures_in_a_row"]
_QUEUE_STATE += ["suspended_at", "probes", "given_up", "problem", "waits_in_part"]

Results = Mapping[JobQueue, Mapping[int, Result]]
Sitemaps = Mapping[int, Sequence[str] | None]


def save(job_id: int, results: Results, sitemaps: Sitemaps, token: str, now: datetime) -> set[int]:
    """Saves one job's results in one transaction. Returns the hosts whose lease was lost."""
    hosts = {queue.host.pk for queue in results}
    with contextlib.suppress(Job.DoesNotExist):
        try:
            return hosts - _save(job_id, results, sitemaps, token, now)
        except (OperationalError, InterfaceError, Job.DoesNotExist):
            raise
        except Exception:
            logger.exception("A batch could not be saved. Its documents are saved one by one.")
            for queue, found in results.items():
                for pk, result in found.items():
                    _save_alone(queue, pk, result, sitemaps, token, now)
    return set()


def _save_alone(
    queue: JobQueue, pk: int, result: Result, sitemaps: Sitemaps, token: str, now: datetime
) -> None:
    try:
        _save(queue.job.pk, {queue: {pk: result}}, sitemaps, token, now)
    except (OperationalError, InterfaceError, Job.DoesNotExist):
        raise
    except Exception as error:
        failure = Failed(f"It could not be saved ({type(error).__name__}).", final=True)
        _save(queue.job.pk, {queue: {pk: failure}}, sitemaps, token, now)


def _save(job_id: int, results: Results, sitemaps: Sitemaps, token: str, now: datetime) -> set[int]:
    with working_on(job_id, now) as work:
        ours = leases.renew(Host, {queue.host.pk for queue in results}, token, now)
        valid = [q for q in results if q.host.pk in ours and q.crawl.pk == work.job.crawl_id]
        is_current = all(queue.job.revision == work.job.revision for queue in valid)
        if valid:
            found = {pk: result for queue in valid for pk, result in results[queue].items()}
            asked = {pk: queue.unsaved[pk] for queue in valid for pk in results[queue]}
            save_results(work, found, is_current, sitemaps, asked)
            _keep_cookies(work, valid)
            work.flush()
            _keep_what_rendering_showed(work, valid)
        if valid and is_current:
            # A few steps of hop counting bring the batch's new links into scope, so that the turn
            # can go on with them. Longer work is left to `advance`.
            all(hop_counts.step(work) for _ in range(_PROPAGATION_STEPS))
        return ours


def _keep_cookies(work: UnitOfWork, queues: Sequence[JobQueue]) -> None:
    for queue in queues:
        if new := queue.pipeline.take_new_cookies():
            work.job.cookies = most_needed(work.job.cookies | new)


def _keep_what_rendering_showed(work: UnitOfWork, queues: Sequence[JobQueue]) -> None:
    assert work.crawl
    for pipeline in {queue.pipeline for queue in queues}:
        renderings, parts = pipeline.take_renderings()
        work.crawl.rendered += renderings
        site_parts.save(work.job.pk, parts, work.now)


def take_hosts(ids: Iterable[int], token: str, now: datetime) -> list[Host]:
    hosts = leases.take(Host, ids, token, now)
    for host in hosts:
        # The last holder died, perhaps just after a request, so wait one full delay.
        if host.lease_token:
            host.last_request_at = now
    return hosts


def claim(queues: Sequence[frontier.Ready], token: str, now: datetime) -> set[int]:
    """Marks the queues as served by this turn. Returns their ids."""
    for job_id in sorted({queue.job_id for queue in queues}):
        with contextlib.suppress(Job.DoesNotExist), working_on(job_id, now):
            ids = [queue.id for queue in queues if queue.job_id == job_id]
            HostQueue.objects.filter(id__among=ids).update(turn=token, waits_for="")
    return {queue.id for queue in queues}


def renew(slots: Sequence[HostSlot], token: str, now: datetime) -> set[int]:
    """Renews the slots' leases and saves their hosts. Returns the ids of those still leased."""
    if not slots:
        return set()
    with_robots = [slot.host for slot in slots if slot.take_robots_change()]
    ours = write_hosts([slot.host for slot in slots], with_robots, token, now)
    for slot in slots:
        if slot.host.pk in ours:
            slot.host.lease_until = now + leases.LENGTH
    return ours


def write_hosts(
    hosts: Sequence[Host], with_robots: Sequence[Host], token: str, now: datetime
) -> set[int]:
    """Saves the hosts whose lease is still held, and returns their ids.

    `with_robots` lists the hosts whose robots.txt has just been read, and must be saved too.
    """
    with transaction.atomic():
        ours = leases.renew(Host, [host.pk for host in hosts], token, now)
        for rows, names in ((hosts, _HOST_STATE), (with_robots, _ROBOTS_STATE)):
            bulk.update(Host, names, bulk.values([h for h in rows if h.pk in ours], names))
        return ours


def hold_up(queue: JobQueue, now: datetime) -> None:
    """Marks the documents that a quota has refused. A mark is only a hint, and needs no lease."""
    if held_up := queue.take_held_up():
        with contextlib.suppress(Job.DoesNotExist), working_on(queue.job.pk, now) as work:
            frontier.hold_up(held_up)
            work.recount()


def retire(
    queues: Sequence[JobQueue],
    slots: Sequence[HostSlot],
    used_up: Mapping[int, UsedUp],
    token: str,
    now: datetime,
) -> None:
    """Stores when each queue is next due, and releases the leases of the slots' hosts."""
    for job_id in sorted({queue.job.pk for queue in queues}):
        # The job's lock keeps another batch from adding a due document between our read and write.
        with contextlib.suppress(Job.DoesNotExist), working_on(job_id, now) as work:
            of_job = [q for q in queues if q.crawl.pk == work.job.crawl_id]
            ours = leases.renew(Host, [queue.host.pk for queue in of_job], token, now)
            rows = [_rested(queue, used_up, now) for queue in of_job if queue.host.pk in ours]
            bulk.update(HostQueue, _QUEUE_STATE, bulk.values(rows, _QUEUE_STATE))
    if slots:
        with transaction.atomic():
            leases.release(Host, renew(slots, token, now), token)


def _rested(queue: JobQueue, used_up: Mapping[int, UsedUp], now: datetime) -> HostQueue:
    queue.rest(*((now, None) if queue.due else _next_due(queue, used_up)))
    return queue.row


def _next_due(
    queue: JobQueue, used_up: Mapping[int, UsedUp]
) -> tuple[datetime | None, UsedUp | None]:
    """When the queue's first document can be fetched, and the quota it waits for, if any."""
    times = [
        (max(due, used_up[key].until), used_up[key] if used_up[key].until > due else None)
        for key, due in frontier.next_held_up(queue.crawl, queue.host.pk, used_up)
    ]
    if due := frontier.next_due(queue.crawl, queue.host.pk, used_up):
        times.append((due, None))
    return min(times, key=lambda found: found[0]) if times else (None, None)
