"""Taking documents out of the index, and what an administrator does about held removals."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.documents import freshness, transitions
from jobs.models import Crawl, Document, Removal
from jobs.models.crawl import Outcome
from jobs.models.job import ChoreKind
from jobs.models.removal import RemovalKind
from jobs.policy.common import sliding_window
from jobs.policy.common.durations import exactly
from jobs.policy.content.results import Answer
from jobs.policy.judging import brake
from jobs.store import documents


def brakes(work: UnitOfWork, crawl: Crawl, count: int) -> bool:
    """Whether to hold that many removals. The job keeps the reason."""
    job = work.job
    if crawl.allow_removals or not count:
        return False
    before, recent = job.indexed, 0
    if job.continuous:
        recent = sliding_window.total(job.tallies.get("removed", []), job.intervals.cycle, work.now)
    elif crawl.added:  # an edit may have removed some of them since
        work.flush()
        added = documents.of_job(job.pk).filter(counted_in=crawl, outcome=Outcome.ADDED)
        before -= added.filter(indexed=True).count()
    job.highs = brake.noted(job.highs, before, work.now)
    high = brake.highest(job.highs)
    held = brake.brake(brake.Removals(count + recent, before + recent, job.indexed - count, high))
    if held:
        job.held_because = held.reason
    return held is not None


def count_anew(work: UnitOfWork) -> None:
    """A person has agreed to removals, so the brake forgets those before."""
    work.job.tallies.pop("removed", None)
    work.job.highs = []


def begin(work: UnitOfWork, kind: RemovalKind) -> Removal:
    """The caller records it in the history within the same transaction, which signs it."""
    return work.job.removals.create(kind=kind, asked_at=work.now)


def sign(source_id: int, who: str, through: str, differences: Sequence[Sequence[str]]) -> None:
    """Says who made the edit or the approval that has just begun a removal, if one has."""
    unsigned = Removal.objects.filter(job__source=source_id, who="")
    unsigned.update(who=who, through=through, differences=differences)


def remove(work: UnitOfWork, found: Sequence[Document], by: Removal | None = None) -> None:
    """They are booked on the crawl under way, unless an edit or an approval removes them."""
    _take_out(work, found, by)
    if found and not work.job.indexed:
        work.job.was_emptied = True


def _take_out(work: UnitOfWork, found: Sequence[Document], by: Removal | None = None) -> None:
    """A page that only gave way to another keeps its text, since the choice may change."""
    for document in found:
        reason = document.reason(work.profile.hop_limits)
        if by:
            work.count_removed(document, by, reason)
        else:
            work.count(document, Outcome.REMOVED, reason)
        work.unindex(document)
        if not document.in_scope:
            transitions.forget(work, document)
    documents.delete_texts([document.pk for document in found if document.answer != Answer.PAGE])


def hold(work: UnitOfWork, found: Sequence[Document]) -> None:
    """Each crawl books them, and a continuous one only once."""
    for document in found:
        if not (document.held and work.crawl and work.crawl.is_continuous):
            work.count(document, Outcome.HELD, document.reason(work.profile.hop_limits))
        mark_held(work, document)


def mark_held(work: UnitOfWork, document: Document) -> None:
    if not document.held:
        document.held, document.held_stamp = True, work.stamp()


def expire(work: UnitOfWork, found: Sequence[Document], after: timedelta) -> None:
    """Their links stay in force: each of the pages that they lead to has a time of its own."""
    for document in found:
        since = "its date in the feed" if document.published_at else "its fetch"
        reason = f"It expired {exactly(after)} after {since}."
        transitions.answered(work, document, Answer.EXPIRED, reason)
        transitions.distrust(document)
        document.due_at = None
        freshness.plan(work, document)
    indexed = [document for document in found if document.indexed]
    _take_out(work, indexed)
    work.job.highs = brake.lowered(work.job.highs, len(indexed))


def approve(job_id: int, causes: Collection[str], shown: int, now: datetime) -> None:
    """Has a worker remove the documents that are held for these of `store.removals.CAUSES`.

    `shown`: the census's `held_stamp` as the person saw it. Whatever was held later stays held.
    """
    with working_on(job_id, now) as work:
        earlier = work.chore_details(ChoreKind.REMOVE_HELD).get("approvals", [])
        removal = begin(work, RemovalKind.APPROVAL)
        approval = {"removal": removal.pk, "shown": dict.fromkeys(causes, shown)}
        work.add_chore(ChoreKind.REMOVE_HELD, approvals=[*earlier, approval])
