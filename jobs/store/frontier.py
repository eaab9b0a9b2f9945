"""The crawl frontier: which documents are due on each host, and which host queues are due.

A document has a `due_at` if it is new, is to be retried, or belongs to a pass over all documents.
In a continuous crawl, every other document waits for its `next_check_at`. A "not found" probe
waits in line like a document, under the negative of its id.
"""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from django.db import connection, transaction
from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber

from jobs.models import Chore, Crawl, Document, Host, HostQueue, NotFoundProbe
from jobs.models.crawl import CrawlKind
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import JobState
from jobs.policy.content.results import Validators
from jobs.policy.politeness.priority import claim
from jobs.store import bulk, leases, prepared

# A turn serves at most this many jobs on one host at a time. The others wait in line.
MOST_JOBS_A_HOST = 8
_MOST_CANDIDATES = 1200
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

T = TypeVar("T")


class DueDocument(NamedTuple):
    """The columns of a due document that a fetch needs."""

    id: int
    address: str
    validators: Validators
    tries: int
    failed_crawls: int
    at_once: bool
    due_since: datetime | None = None  # only in a continuous crawl


class Ready(NamedTuple):
    """The columns of a due host queue that a turn needs to choose among queues."""

    id: int
    job_id: int
    host_id: int
    origin: str
    connections: int
    priority: int
    served_at: datetime | None


def at_once(crawl: Crawl) -> datetime:
    """The `due_at` for "check now". It sorts before all others, and encodes the crawl's id."""
    return _LONG_AGO + timedelta(microseconds=crawl.pk)


def is_at_once(due_at: datetime | None) -> bool:
    return due_at is not None and due_at.year == _LONG_AGO.year


def due_documents(job_id: int) -> QuerySet[Document]:
    return Document.objects.filter(job_id=job_id, in_scope=True, due_at__isnull=False)


def rechecks(job_id: int) -> QuerySet[Document]:
    return Document.objects.filter(
        job_id=job_id, in_scope=True, due_at=None, next_check_at__isnull=False
    )


def asked_of(crawl: Crawl) -> QuerySet[Document]:
    """The due documents of this crawl. A partial crawl skips what earlier crawls left due."""
    due = due_documents(crawl.job_id)
    if crawl.kind == CrawlKind.PARTIAL:
        return due.filter(Q(due_at=at_once(crawl)) | Q(due_at__gte=crawl.started_at))
    return due


def add_to(crawl: Crawl, ids: Collection[int], now: datetime) -> None:
    """Makes documents that have just come into scope part of a running partial crawl."""
    if ids and crawl.kind == CrawlKind.PARTIAL:
        Document.objects.filter(id__among=ids, due_at__lt=crawl.started_at).update(due_at=now)


def of_probes(by_id: Mapping[int, T]) -> dict[int, T]:
    """Of values by the ids in a host's line, those of probes, by the probes' own ids."""
    return {-pk: value for pk, value in by_id.items() if pk < 0}


def _lines(crawl: Crawl) -> dict[str, QuerySet[Any]]:
    """The crawl's lines of waiting documents, by the name of the column that orders each."""
    probes = NotFoundProbe.objects.filter(job_id=crawl.job_id, wanted_at__isnull=False)
    lines: dict[str, QuerySet[Any]] = {"due_at": asked_of(crawl), "wanted_at": probes}
    return lines | {"next_check_at": rechecks(crawl.job_id)} if crawl.is_continuous else lines


def due_on_host(
    crawl: Crawl,
    host_id: int,
    generation: int,
    taken: Collection[int],
    used_up: Collection[int],
    most: int,
    now: datetime,
) -> list[DueDocument]:
    """The next documents to fetch from a host, the most overdue first.

    New addresses and rechecks alternate, so that neither starves. Documents in `taken` and those
    held up by a quota in `used_up` are skipped.
    """
    adapt = connection.ops.adapt_datetimefield_value
    # This repeats `_lines` in raw SQL, as the ORM would take 2 ms for each of hundreds of hosts.
    asked: tuple[str, list[Any]] = ("due_at IS NOT NULL", [])
    if crawl.kind == CrawlKind.PARTIAL:
        since = [adapt(at_once(crawl)), adapt(crawl.started_at)]
        asked = (f"{asked[0]} AND (due_at = %s OR due_at >= %s)", since)
    conditions = {"due_at": asked}
    if crawl.is_continuous:
        conditions["next_check_at"] = ("due_at IS NULL AND next_check_at IS NOT NULL", [])
    probes = bulk.query(
        "SELECT -id, address, generation, '', '', rendering, '', NULL, NULL, 0, 0, NULL "
        "FROM jobs_notfoundprobe WHERE job_id = %s AND host_id = %s "
        f"AND wanted_at IS NOT NULL AND NOT {bulk.among('-id')} AND NOT {bulk.among('quota_key')}",
        *(crawl.job_id, host_id, bulk.numbers(taken), bulk.numbers(used_up)),
    )
    lines = [[_as_document(row, crawl, generation) for row in probes]]
    for column, (condition, parameters) in conditions.items():
        rows = bulk.query(
            "SELECT id, address, generation, etag, last_modified, rendering, listed_stamp, "
            f"checked_at, {column}, tries, failed_crawls, due_at "
            f"FROM jobs_document WHERE in_scope AND {condition} AND job_id = %s AND host_id = %s "
            f"AND {column} <= %s AND NOT {bulk.among('id')} AND NOT {bulk.among('quota_key')} "
            f"ORDER BY {column}, id LIMIT %s",
            *parameters,
            *(crawl.job_id, host_id, adapt(now), bulk.numbers(taken), bulk.numbers(used_up), most),
        )
        lines.append([_as_document(row, crawl, generation) for row in rows])
    random.shuffle(lines)  # a slow host gets one request a turn, so no line may always lead
    mixed = [document for row in zip_longest(*lines) for document in row if document]
    return sorted(mixed, key=lambda document: not document.at_once)[:most]


def _as_document(row: tuple[Any, ...], crawl: Crawl, generation: int) -> DueDocument:
    """Validators from an earlier generation do not hold."""
    pk, address, read, etag, date, rendering, listed, checked_at, since, tries, failed, due_at = row
    holds, since = read == generation, _aware(since)
    known = Validators(
        etag if holds else "",
        date if holds else "",
        rendering=rendering,
        is_outdated=not holds,
        listed=listed,
        earlier=etag,
        checked_at=_aware(checked_at),
        due_at=since,
    )
    tries, since = tries if due_at else 0, since if crawl.is_continuous else None
    return DueDocument(pk, address, known, tries, failed, is_at_once(due_at), since)


def _aware(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


def next_due(crawl: Crawl, host_id: int, used_up: Collection[int]) -> datetime | None:
    """When the host's next document is due, apart from those that `used_up` quotas hold up."""
    free = ~Q(quota_key__among=used_up) if used_up else Q()
    firsts = (
        line.filter(free, host_id=host_id).order_by(column).values_list(column, flat=True).first()
        for column, line in _lines(crawl).items()
    )
    return min(filter(None, firsts), default=None)


def next_held_up(
    crawl: Crawl, host_id: int, used_up: Collection[int]
) -> list[tuple[int, datetime]]:
    """The keys of the quotas that hold documents up, each with when the first of those is due."""
    lines = _lines(crawl) if used_up else {}
    return [
        row
        for column, line in lines.items()
        for row in line.filter(host_id=host_id, quota_key__among=used_up)
        .values_list("quota_key")
        .annotate(first=Min(column))
    ]


def hold_up(keys: Mapping[int, int]) -> None:
    """Marks documents as waiting for a quota. `keys` maps document ids to quota keys."""
    bulk.update(Document, ["quota_key"], [(key, pk) for pk, key in keys.items()])
    bulk.update(NotFoundProbe, ["quota_key"], [(key, pk) for pk, key in of_probes(keys).items()])


def caught_up_to(crawl: Crawl, now: datetime) -> datetime:
    """The time before which every due check has been made."""
    firsts = {
        column: Min(
            Subquery(line.filter(host=OuterRef("host")).order_by(column).values(column)[:1])
        )
        for column, line in _lines(crawl).items()
    }
    queues = HostQueue.objects.filter(job_id=crawl.job_id, due_at__isnull=False)
    found = queues.aggregate(**{f"first_{column}": first for column, first in firsts.items()})
    return min([now, *filter(None, found.values())])


def wake_queues(job_id: int, host_ids: Iterable[int], now: datetime) -> None:
    """Makes the job's queues on these hosts due now, except those whose whole host must wait."""
    bulk.insert(
        HostQueue,
        ["job", "host", "due_at"],
        [(job_id, host_id, now) for host_id in set(host_ids)],
        on_conflict="(job_id, host_id) DO UPDATE SET due_at = excluded.due_at "
        "WHERE jobs_hostqueue.due_at IS NULL "
        "OR (jobs_hostqueue.due_at > excluded.due_at "
        "AND (jobs_hostqueue.waits_for = '' OR jobs_hostqueue.waits_in_part))",
    )


@prepared.exists
def has_work(job_id: int) -> QuerySet[HostQueue]:
    return HostQueue.objects.filter(job_id=job_id, due_at__isnull=False)


def open_queues(job_id: int | None = None) -> QuerySet[HostQueue]:
    """The queues that turns may serve: their job runs, and has no chore that changes its scope."""
    chores = Chore.objects.filter(job=OuterRef("job"), kind__lte=ChoreKind.QUEUE)
    queues = HostQueue.objects.filter(
        ~Exists(chores), job__state=JobState.RUNNING, due_at__isnull=False
    )
    return queues if job_id is None else queues.filter(job_id=job_id)


def _ready(job_id: int | None, token: str, dead: list[int], now: datetime) -> QuerySet[HostQueue]:
    """Due queues whose host is free, or leased under `token`, or by one of the `dead` pids."""
    return (
        open_queues(job_id)
        .filter(due_at__lte=now)
        .exclude(job__clock_due_at__lte=now)  # the job's run window may have closed
        .exclude(host__wanted_until__gt=now)
        .exclude(host__in=leases.held_by_others_than(dead, Host, now).exclude(lease_token=token))
    )


def has_ready_queues(now: datetime) -> bool:
    return _ready(None, "", leases.dead_holders(Host, now), now).exists()


@prepared.rows
def _candidates(
    job_id: int | None,
    token: str,
    served: list[int],
    full: list[int],
    dead: list[int],
    now: datetime,
) -> QuerySet[HostQueue, Any]:
    line = (F("host"), F("job__priority"))
    longest_waiting = (F("served_at").asc(nulls_first=True), "id")
    return (
        _ready(job_id, token, dead, now)
        .exclude(id__among=served)
        .exclude(host__among=full)
        .alias(place=Window(RowNumber(), partition_by=line, order_by=longest_waiting))
        .filter(place__lte=MOST_JOBS_A_HOST)
        .order_by(*longest_waiting)
        .values_list(
            *("id", "job", "host", "host__origin"),
            *("job__source__connections", "job__priority", "served_at"),
        )[:_MOST_CANDIDATES]
    )


def ready_queues(
    job_id: int | None, token: str, served: Collection[HostQueue], now: datetime
) -> list[Ready]:
    """The queues that this turn may serve besides `served`, by priority and time waited."""
    places = Counter(queue.host_id for queue in served)
    full = [host_id for host_id, taken in places.items() if taken >= MOST_JOBS_A_HOST]
    ids, dead = [queue.pk for queue in served], leases.dead_holders(Host, now)
    found, ready = map(Ready._make, _candidates(job_id, token, ids, full, dead, now)), []
    for queue in sorted(found, key=lambda q: (-claim(q.priority, q.served_at, now), -q.priority)):
        places[queue.host_id] += 1
        if places[queue.host_id] <= MOST_JOBS_A_HOST:
            ready.append(queue)
    return ready


def postpone_line(host_id: int, until: datetime, waits_for: str, token: str, now: datetime) -> None:
    """Postpones all jobs in line for a host that must wait, so that none needs a turn to learn it.

    A queue is skipped if it is locked, or if it has a problem of its own with the host.
    """
    due = open_queues().filter(host_id=host_id, due_at__lte=now)
    in_line = due.filter(problem="", suspended_at=None).exclude(turn=token)
    with transaction.atomic():
        if leases.renew(Host, [host_id], token, now):
            unlocked = in_line.select_for_update(skip_locked=True, no_key=True, of=["self"])
            HostQueue.objects.filter(pk__in=unlocked.values("pk")).update(
                due_at=until, waits_for=waits_for, waits_in_part=False
            )


def next_queue_due(job_id: int | None, now: datetime) -> datetime | None:
    return open_queues(job_id).filter(due_at__gt=now).aggregate(first=Min("due_at"))["first"]


def first_due(job_ids: Collection[int]) -> dict[int, datetime]:
    """By job id, when the job's first host queue is due."""
    queues = HostQueue.objects.filter(job__in=job_ids, due_at__isnull=False)
    return dict(queues.values_list("job").annotate(first=Min("due_at")))


def waits(job_ids: Collection[int]) -> dict[int, HostQueue]:
    """For each job whose hosts are all waiting, the queue whose wait ends first."""
    active = HostQueue.objects.filter(job=OuterRef("job"), due_at__isnull=False, waits_for="")
    waiting = HostQueue.objects.filter(~Exists(active), job__in=job_ids, due_at__isnull=False)
    return {queue.job_id: queue for queue in waiting.order_by("-due_at")}


def is_quiet(job_id: int, now: datetime) -> bool:
    """Whether no living turn is fetching for the job."""
    served = HostQueue.objects.filter(job_id=job_id).exclude(turn="").select_related("host")
    return all(q.turn != q.host.lease_token or leases.is_free(q.host, now) for q in served)
