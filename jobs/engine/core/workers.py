"""Worker heartbeats: which workers are alive, and which leases each one holds."""

import os
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from jobs.models import Host, Output, Worker
from jobs.store import leases

REPORT_SECONDS = 10
SILENT_AFTER = timedelta(seconds=45)
_MOST_SKEW_SECONDS = 30
QUEUES = {
    "tick": "no schedule starts and no work is handed out",
    "fetch": "nothing is fetched",
    "propagate": "no crawl can start or finish",
    "deliver": "nothing reaches the outputs",
}


def report(now: datetime, **state: Any) -> None:
    """Records the heartbeat of this process."""
    process = {"machine": leases.machine(), "pid": os.getpid()}
    if not Worker.objects.filter(**process).update(seen_at=now, **state):
        Worker.objects.create(seen_at=now, **process, **state)


def is_alive(worker: Worker, now: datetime) -> bool:
    return now - worker.seen_at < SILENT_AFTER and not leases.has_died(worker.machine, worker.pid)


def serving(queue: str, now: datetime) -> int:
    return sum(queue in w.queues and is_alive(w, now) for w in Worker.objects.all())


def lack_of_browser(now: datetime) -> str | None:
    """Why a fetching worker has no browser, or "" if all have one. None if none is alive."""
    fetching = Worker.objects.exclude(browser_problem=None)
    if not (alive := [worker for worker in fetching if is_alive(worker, now)]):
        return None
    if not (lacking := [worker for worker in alive if worker.browser_problem]):
        return ""
    first = lacking[0]
    where = "" if first.machine == leases.machine() else f"On the machine of the worker {first}: "
    return f"{where}{first.browser_problem}"


def skew(now: datetime) -> str:
    """A warning if a worker's clock is far off the database's, or "".

    The engine uses the database's clock, but a machine signs webhooks and logs by its own.
    """
    for worker in Worker.objects.all():
        if abs(worker.clock_offset) > _MOST_SKEW_SECONDS and is_alive(worker, now):
            return (
                f"That of {worker} is {abs(worker.clock_offset):,.0f} s off the database’s, so "
                "receivers may refuse the webhooks it signs. Synchronise the machines’ clocks."
            )
    return ""


class Lack(NamedTuple):
    """Queues that no worker serves. `since` is None if no worker has ever served them."""

    title: str
    text: str
    queues: list[str]
    since: datetime | None


def lack(now: datetime) -> Lack | None:
    known = list(Worker.objects.all())
    alive = [worker for worker in known if is_alive(worker, now)]
    if queues := [q for q in QUEUES if not any(q in worker.queues for worker in alive)]:
        since = max((w.seen_at for w in known if queues[0] in w.queues), default=None)
        if not alive:
            return Lack("No worker is alive", "Nothing is crawled or sent.", queues, since)
        title = f"No worker is alive for: {', '.join(queues)}"
        return Lack(title, f"So {QUEUES[queues[0]]}.", queues, since)
    # A worker that has not ticked yet is measured from its start.
    tickers = [worker for worker in known if "tick" in worker.queues]
    since = max(worker.ticked_at or worker.started_at for worker in tickers)
    if now - since < SILENT_AFTER:
        return None
    told = f"Beat or the broker is down, so {QUEUES['tick']}."
    return Lack("No tick has been seen", told, list(QUEUES), since)


class WorkerStatus(NamedTuple):
    """A process and its leases. `worker` is None for other processes, such as `crawl`."""

    worker: Worker | None
    pid: int | None
    is_alive: bool
    holds: list[Host | Output]

    @property
    def is_slow(self) -> bool:
        since = self.worker and self.worker.task_since
        return bool(self.worker and since and self.worker.seen_at - since > SILENT_AFTER)


def statuses(now: datetime) -> list[WorkerStatus]:
    held: dict[tuple[str, int | None], list[Any]] = defaultdict(list)
    hosts = Host.objects.filter(lease_until__gt=now).defer("robots_txt", "response_times")
    outputs = Output.objects.filter(lease_until__gt=now, deleting=False)
    for row in (*hosts.order_by("origin"), *outputs):
        if not leases.is_free(row, now):
            held[row.lease_machine, row.lease_pid].append(row)
    known = [
        WorkerStatus(w, w.pid, is_alive(w, now), held.pop((w.machine, w.pid), []))
        for w in Worker.objects.all()
    ]
    others = [WorkerStatus(None, pid, True, rows) for (_, pid), rows in held.items()]
    return sorted(known + others, key=lambda status: not status.is_alive)
