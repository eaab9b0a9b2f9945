"""Chores: work over a whole job, such as seeding, rescoping, queueing or deleting it.

A chore does one chunk in each transaction, so that it survives any interruption. Each function here
does one chunk, and returns whether there is more to do.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import copies, freshness, hop_counts, removals
from jobs.engine.documents.link_discovery import register
from jobs.engine.lifecycle import check_now, control, sweep_timing
from jobs.engine.moving import chore as moving
from jobs.engine.run import catch_up, settling, sweep
from jobs.engine.traps import cutting, merging
from jobs.models import Chore, Crawl, Document, LinkTextCount, LogEntry, Removal, StartAddress
from jobs.models.crawl import CrawlKind
from jobs.models.document import LASTING_KEY
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import JobState
from jobs.policy.content.results import Answer
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.scope.hops import START, Offer
from jobs.store import (
    deliveries,
    documents,
    folder_counts,
    frontier,
    graph,
    keyset,
    link_texts,
    links,
    scans,
)
from jobs.store import removals as stored
from jobs.store.documents import DocumentFilter
from jobs.store.graph import Step

CHUNK = 1000


def step(work: UnitOfWork, chore: Chore) -> None:
    more = _CHORES[ChoreKind(chore.kind)](work, chore)
    rows = Chore.objects.filter(pk=chore.pk)
    if more:
        rows.update(cursor=chore.cursor, done=chore.done, details=chore.details)
    else:
        rows.delete()
    work.recount(at_once=not more)


def _next_ids(work: UnitOfWork, chore: Chore, found: QuerySet[Document]) -> tuple[list[int], bool]:
    """The next chunk of ids from `found`, which may be empty, and whether more may follow."""
    ids, chore.cursor, more = documents.next_chunk(work.job.pk, found, chore.cursor, CHUNK)
    chore.done += len(ids)
    return ids, more


def _all(work: UnitOfWork) -> QuerySet[Document]:
    return documents.of_job(work.job.pk)


def _rows(ids: list[int]) -> QuerySet[Document]:
    return Document.objects.filter(id__among=ids)


def _delete(work: UnitOfWork, chore: Chore) -> bool:
    if ids := _next_ids(work, chore, _all(work))[0]:
        indexed = _rows(ids).filter(indexed=True).values_list(LASTING_KEY, flat=True)
        deliveries.withdraw([work.output_key(key) for key in indexed])
        documents.erase(ids)
        return True
    log = LogEntry.objects.filter(job=work.job).values_list("id", flat=True)
    if entries := list(log[: 10 * CHUNK]):
        LogEntry.objects.filter(id__among=entries).delete()
        return True
    counts = link_texts.counts_of(work.job.pk)
    if some := list(counts.values_list("id", flat=True)[: 10 * CHUNK]):
        LinkTextCount.objects.filter(id__among=some).delete()
        return True
    if folder_counts.delete_some(folder_counts.of_job(work.job.pk)):
        return True
    work.job.source.delete()
    return False


def _drop_links(work: UnitOfWork, chore: Chore) -> bool:
    ids, more = _next_ids(work, chore, _all(work))
    links.delete_from(ids)
    _rows(ids).update(links_fingerprint=None)
    return more


def _seed(work: UnitOfWork, chore: Chore) -> bool:
    rows = keyset.after(StartAddress.objects.filter(source_id=work.job.source_id), chore.cursor)
    addresses = dict(rows.values_list("id", "address")[:CHUNK])
    chore.cursor, chore.done = max(addresses, default=0), chore.done + len(addresses)
    ids = list(register(work, dict.fromkeys(addresses.values(), 0)).values())
    _rows(ids).update(is_start=True)
    hop_counts.lower(work, {pk: [Offer(None, START)] for pk in ids})
    return len(addresses) == CHUNK


def _rescope(work: UnitOfWork, chore: Chore) -> bool:
    """Applies the scope to every address again, and queues the hop counts that this affects."""
    scope, limits = work.profile.scope, work.profile.hop_limits
    ids, more = _next_ids(work, chore, _all(work))
    chunk = merging.follow_identity(work, work.load(_rows(ids).order_by("id")))
    entered, left, unstarted = [], [], []
    for document, (action, reason, _, is_trap, skipped) in cutting.verdicts(work, chunk):
        document.verdict, document.verdict_reason, document.is_trap = action.value, reason, is_trap
        if action == Action.EXCLUDE or document.answer != Answer.OTHER_TYPE:
            document.skipped_type = skipped
        if document.is_start and not scope.is_start(document.key):
            document.is_start = False
            unstarted.append(document.pk)
        in_scope = action != Action.EXCLUDE and limits.admit(document.distances)
        if in_scope and not document.in_scope:
            entered.append(document)
        elif document.in_scope and not in_scope:
            left.append(document.pk)
        document.in_scope = in_scope
    # A distance that was lowered may rest on a path that the new limits refuse, so it is checked.
    lowered = [d.pk for d in chunk if d.first_stamp != d.last_stamp and not work.job.links_partial]
    job_id = work.job.pk
    graph.enqueue(job_id, Step.CHECK, graph.supported_by(left).union(lowered))
    graph.enqueue(job_id, Step.RESET, unstarted)
    graph.enqueue_by_depth(job_id, Step.SPREAD, [(d.pk, d.depth or 0) for d in entered])
    hosts = [d.host_id for d in entered if d.due_at or d.next_check_at]
    frontier.wake_queues(job_id, hosts, work.now)
    return more


def _outputs(work: UnitOfWork, chore: Chore) -> bool:
    """Sends the stored texts to some outputs, and withdraws the documents from others."""
    ids, more = _next_ids(work, chore, _all(work).filter(indexed=True))
    keyed = {work.output_key(key): pk for pk, key in _rows(ids).values_list("id", LASTING_KEY)}
    send, withdraw = chore.details["send"], chore.details["withdraw"]
    audience = work.profile.audience
    deliveries.put([output for output in work.outputs if output.pk in send], keyed, audience)
    deliveries.withdraw(keyed, withdraw)
    reviewed = {*chore.details.get("review", ())} - {*send, *withdraw}
    for output in (output for output in work.outputs if output.pk in reviewed):
        held = deliveries.held(output.pk).filter(key__in=keyed).values_list("key", "document_id")
        at_stake = deliveries.restricted_among(keyed, audience) | dict(held)
        deliveries.put([output], at_stake, audience)
    return more


def _reschedule(work: UnitOfWork, chore: Chore) -> bool:
    """Plans every next check again, and refetches documents that a longer expiry brings back."""
    ids, more = _next_ids(work, chore, _all(work))
    chunk, expiry = work.load(_rows(ids)), work.job.expiry
    for document in chunk:
        freshness.plan(work, document)
        since = document.published_at or (None if work.job.min_interval else document.checked_at)
        if document.answer == Answer.EXPIRED and not (
            expiry and since and since + expiry <= work.now
        ):
            document.due_at = document.due_at or work.now
    if work.unfinished:
        frontier.wake_queues(work.job.pk, [d.host_id for d in chunk if d.in_scope], work.now)
    return more


def _check(work: UnitOfWork, chore: Chore) -> bool:
    chosen = reduce(or_, (DocumentFilter(*values).condition for values in chore.details["filters"]))
    ids, more = _next_ids(work, chore, _all(work).filter(chosen, in_scope=True))
    check_now.put_first(work, ids)
    return more


def _read_permissions(work: UnitOfWork, chore: Chore) -> bool:
    """After an upgrade or a restore, has every folder listed again, for its files' rights.

    A job that someone has stopped or paused does so when they start or resume it.
    """
    job, listing = work.job, Q(answer=Answer.FOLDER) | Q(is_start=True)
    ids, more = _next_ids(work, chore, _all(work).filter(listing, in_scope=True))
    was_stopped = job.last_crawl and job.last_crawl.ending == Crawl.Ending.STOPPED
    if ids and job.state == JobState.IDLE and not was_stopped:
        control.start_partial_crawl(work, holds_removals=True)
    if work.unfinished:
        check_now.put_first(work, ids)
    else:
        _rows(ids).filter(due_at=None).update(due_at=work.now)
    return more


def _queue(work: UnitOfWork, chore: Chore) -> bool:
    """Makes every document due for the crawl that starts."""
    crawl = work.crawl
    assert crawl
    if work.job.is_settled:
        starts = keyset.after(_all(work).filter(is_start=True), chore.cursor)
        ids = list(starts.values_list("id", flat=True)[:CHUNK])
        chore.cursor, more = max(ids, default=0), len(ids) == CHUNK
    else:
        ids, more = _next_ids(work, chore, _all(work).exclude(_needs_no_check(work, crawl)))
    due = _rows(ids)
    due.filter(Q(due_at=None) | Q(tries__gt=0)).update(due_at=crawl.started_at, tries=0)
    hosts = due.filter(in_scope=True).values_list("host_id", flat=True).distinct()
    frontier.wake_queues(work.job.pk, hosts, work.now)
    return more


def _needs_no_check(work: UnitOfWork, crawl: Crawl) -> Q:
    """The documents that the crawl can skip. A listing makes them due if they have changed."""
    if crawl.is_continuous and work.job.expiry:
        return Q(answer=Answer.EXPIRED, published_at__lte=work.now - work.job.expiry)
    if crawl.kind != CrawlKind.INCREMENTAL:
        return Q()
    if work.profile.traits.lists_completely:
        return settling.as_listed(work)
    is_dated = Q(listed_at__isnull=False, published_at=None, answer=Answer.PAGE)
    is_fresh = settling.is_up_to_date(work) & (Q(fresh_until__gt=work.now) | is_dated)
    return is_fresh if work.profile.trust_dates else Q()


def _release(work: UnitOfWork, chore: Chore) -> bool:
    ids, more = _next_ids(work, chore, stored.held(work.job.pk))
    _rows(ids).filter(stored.BELONGS).update(held=False)
    return more


def _remove_confirmed(work: UnitOfWork, chore: Chore) -> bool:
    """Removes the documents that a confirmed edit has put out of scope.

    If that would remove more documents than the preview showed, nothing is removed at once. The
    removals wait for the end of the next crawl, where the brake applies.
    """
    left = _all(work).filter(Q(in_scope=False) | Q(verdict=Action.FOLLOW), indexed=True, held=False)
    if not chore.cursor and work.job.indexed - left.count() < chore.details["staying"]:
        return False
    return _remove(work, chore, left, chore.details["removal"])


def _remove_held(work: UnitOfWork, chore: Chore) -> bool:
    """Applies approvals in order, so a removal counts under the first one that covers it."""
    first, *others = chore.details["approvals"]
    if _remove(work, chore, stored.approved(work.job.pk, first["shown"]), first["removal"]):
        return True
    chore.cursor, chore.details["approvals"] = 0, others
    return bool(others)


def _remove(work: UnitOfWork, chore: Chore, found: QuerySet[Document], removal_id: int) -> bool:
    ids, more = _next_ids(work, chore, found)
    going = work.load(_rows(ids).order_by("id"))
    removals.remove(work, going, Removal.objects.get(pk=removal_id))
    copies.replace(work, going)
    removals.count_anew(work)
    # The links that the removed documents kept in force can now be cut.
    if work.unfinished:
        sweep_timing.start_over(work)
    return more or scans.forget_replaced(work.job.pk)


def _begin_again(work: UnitOfWork, chore: Chore) -> bool:
    """A continuous crawl never ends, so it has to make way for the full crawl that is due."""
    if work.job.full_crawl_cause:
        control.replace_crawl(work, is_switched=False)
    return False


_CHORES: dict[ChoreKind, Callable[[UnitOfWork, Chore], bool]] = {
    ChoreKind.MOVE: moving.step,
    ChoreKind.DELETE: _delete,
    ChoreKind.DROP_LINKS: _drop_links,
    ChoreKind.SEED: _seed,
    ChoreKind.RESCOPE: _rescope,
    ChoreKind.OUTPUTS: _outputs,
    ChoreKind.RESCHEDULE: _reschedule,
    ChoreKind.CHECK: _check,
    ChoreKind.QUEUE: _queue,
    ChoreKind.RELEASE: _release,
    ChoreKind.REMOVE_CONFIRMED: _remove_confirmed,
    ChoreKind.REMOVE_HELD: _remove_held,
    ChoreKind.SWEEP: lambda work, chore: sweep.step(work),
    ChoreKind.READ_PERMISSIONS: _read_permissions,
    ChoreKind.CATCH_UP: catch_up.step,
    ChoreKind.BEGIN_AGAIN: _begin_again,
}
