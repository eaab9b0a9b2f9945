"""Removing documents from the index: applying the brake, holding, expiring and approving."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.documents import freshness, permissions, transitions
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
    """Whether the brake holds `count` removals. If so, the reason is stored on the job."""
    job = work.job
    if crawl.allow_removals or not count:
        return False
    if crawl.holds_removals:
        job.held_because = "An upgrade started this crawl, so it removes nothing by itself."
        return True
    before, recent = job.indexed, 0
    if job.continuous:
        recent = sliding_window.total(job.tallies.get("removed", []), job.intervals.cycle, work.now)
    # Count the added documents again, since an edit may have removed some of them.
    elif crawl.added:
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
    """Resets the brake's memory of earlier removals, once a person has approved them."""
    work.job.tallies.pop("removed", None)
    work.job.highs = []


def begin(work: UnitOfWork, kind: RemovalKind) -> Removal:
    """Creates a `Removal`. Record the action in the history in the same transaction.

    The history then calls `sign`, which stores who asked for the removal.
    """
    return work.job.removals.create(kind=kind, asked_at=work.now)


def sign(source_id: int, who: str, through: str, differences: Sequence[Sequence[str]]) -> None:
    """Stores who made the edit or approval on the source's removals that lack a name."""
    unsigned = Removal.objects.filter(job__source=source_id, who="")
    unsigned.update(who=who, through=through, differences=differences)


def remove(work: UnitOfWork, found: Sequence[Document], by: Removal | None = None) -> None:
    """Removes documents, and counts them under `by` or else under the running crawl."""
    _take_out(work, found, by)
    if found and not work.job.indexed:
        work.job.was_emptied = True


def remove_copies(work: UnitOfWork, found: Sequence[Document]) -> None:
    """Removes copies whose originals are indexed. No content goes, so the brake does not count."""
    if work.crawl and not work.crawl.holds_removals:
        _take_out(work, found)
        work.job.highs = brake.lowered(work.job.highs, len(found))


def _take_out(work: UnitOfWork, found: Sequence[Document], by: Removal | None = None) -> None:
    """Unindexes documents. Readable pages keep their text, since they may be indexed again."""
    for document in found:
        reason = document.reason(work.profile.hop_limits)
        if by:
            work.count_removed(document, by, reason)
        else:
            work.count(document, Outcome.REMOVED, reason)
        work.unindex(document)
        if not document.in_scope:
            transitions.forget(work, document)
    documents.drop_texts([document for document in found if document.answer != Answer.PAGE])


def hold(work: UnitOfWork, found: Sequence[Document]) -> None:
    """Holds removals for approval. Each crawl counts them, but a continuous one only once."""
    permissions.follow_held(work, found)
    for document in found:
        if not (document.held and work.crawl and work.crawl.is_continuous):
            work.count(document, Outcome.HELD, document.reason(work.profile.hop_limits))
        mark_held(work, document)


def mark_held(work: UnitOfWork, document: Document) -> None:
    if not document.held:
        document.held, document.held_stamp = True, work.stamp()


def expire(work: UnitOfWork, found: Sequence[Document], after: timedelta) -> None:
    """Expires documents. Their links stay, since each linked page expires on its own date."""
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
    """Has a worker remove the documents held for `causes`, from `store.removals.CAUSES`.

    `shown` is the census's `held_stamp` at the time when the person looked. Documents that were
    held after that stay held.
    """
    with working_on(job_id, now) as work:
        earlier = work.chore_details(ChoreKind.REMOVE_HELD).get("approvals", [])
        removal = begin(work, RemovalKind.APPROVAL)
        approval = {"removal": removal.pk, "shown": dict.fromkeys(causes, shown)}
        work.add_chore(ChoreKind.REMOVE_HELD, approvals=[*earlier, approval])
