"""Catching up: what a crawl that runs long does before its end, since that may be far off.

It removes what the site itself has withdrawn, and checks again what it read long ago. A document
that has only lost its links waits for the sweep, because an unread page may link to it.
"""

from datetime import timedelta

from django.db.models import Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import copies, removals
from jobs.models import Chore, Crawl, Document
from jobs.policy.common.job_states import JobState
from jobs.policy.content.results import Answer
from jobs.policy.scheduling.calendar import DAY
from jobs.store import documents, frontier

_CHUNK = 1000
_SOONEST_RECHECK = timedelta(minutes=1)
# In its first day, one catch-up rechecks a few documents, and one more for so many checks so far.
# That comes to about a tenth of the requests.
_FEWEST_RECHECKS, _CHECKS_FOR_A_RECHECK = 5, 40
_WITHDRAWN = Q(
    indexed=True,
    held=False,
    due_at=None,
    answer__in=[Answer.GONE, Answer.NOINDEX, Answer.DISALLOWED, Answer.GIVEN_UP],
)


def step(work: UnitOfWork, chore: Chore) -> bool:
    """Does one chunk. It goes over the documents twice: to count for the brake, then to act."""
    crawl = work.unfinished
    if crawl is None or work.job.state != JobState.RUNNING:
        return False
    if not (chore.cursor or chore.details or _is_midway(work, crawl)):
        return False
    if "held" in chore.details:
        return _act(work, crawl, chore)
    ids, more = _next_ids(work, chore, documents.of_job(work.job.pk).filter(_WITHDRAWN))
    count = chore.details["count"] = chore.details.get("count", 0) + len(ids)
    if more:
        return True
    chore.cursor, chore.details["held"] = 0, removals.brakes(work, crawl, count)
    rechecks = chore.details["rechecks"] = _most_rechecks(work, crawl)
    return bool(count or rechecks)


def _is_midway(work: UnitOfWork, crawl: Crawl) -> bool:
    """Whether more is to come, though all that the crawl knew at its start has been tried.

    Before that, the brake would see only a part of the removals.
    """
    due = frontier.due_documents(work.job.pk)
    return (
        due.exists() and not due.filter(due_at=crawl.started_at, checked_at__isnull=False).exists()
    )


def _most_rechecks(work: UnitOfWork, crawl: Crawl) -> int:
    """In its first day, a crawl needs none unless it still finds new addresses."""
    busy = timedelta(seconds=crawl.busy_seconds)
    if busy >= DAY:
        return work.job.known
    new = frontier.due_documents(work.job.pk).filter(
        checked_at=None, due_at__gt=work.now - busy / 8
    )
    if busy < _SOONEST_RECHECK or not new.exists():
        return 0
    return _FEWEST_RECHECKS + crawl.checked // _CHECKS_FOR_A_RECHECK


def _stale(work: UnitOfWork, crawl: Crawl) -> Q:
    """The documents that were last checked in the crawl's first half."""
    halfway = crawl.started_at + (work.now - crawl.started_at) / 2
    stale = Q(in_scope=True, due_at=None, checked_at__lt=halfway)
    # A start address's inventory covers the rest, and each other folder would take one again.
    return stale & Q(is_start=True) if work.profile.traits.has_inventory else stale


def _next_ids(work: UnitOfWork, chore: Chore, found: QuerySet[Document]) -> tuple[list[int], bool]:
    ids, chore.cursor, more = documents.next_chunk(work.job.pk, found, chore.cursor, _CHUNK)
    return ids, more


def _act(work: UnitOfWork, crawl: Crawl, chore: Chore) -> bool:
    everything, rechecks = documents.of_job(work.job.pk), chore.details["rechecks"]
    stale = _stale(work, crawl) if rechecks else Q()
    ids, more = _next_ids(work, chore, everything.filter(_WITHDRAWN | stale))
    chunk = Document.objects.filter(id__among=ids).order_by("id")
    # Remove no more than the brake has counted.
    withdrawn = work.load(chunk.filter(_WITHDRAWN)[: chore.details["count"]])
    chore.details["count"] -= len(withdrawn)
    if chore.details["held"]:
        removals.hold(work, withdrawn)
    else:
        removals.remove(work, withdrawn)
        copies.replace(work, withdrawn)
    if stale:
        again = dict(chunk.filter(stale).exclude(_WITHDRAWN).values_list("id", "host")[:rechecks])
        chore.details["rechecks"] -= len(again)
        frontier.wake_queues(work.job.pk, again.values(), work.now)
        # With the crawl's start as their time, they go before the new addresses that wait.
        Document.objects.filter(id__among=again).update(due_at=crawl.started_at, tries=0)
    return more
