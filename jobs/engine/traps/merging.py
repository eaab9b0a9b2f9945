"""Joining the documents that have become one, because a part of their addresses is now dropped.

This is done in place, so nothing is fetched again, and no content leaves the index meanwhile.
"""

from collections.abc import Mapping, Sequence

from django.db.models import F

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import copies, transitions
from jobs.models import Document, Link
from jobs.models.crawl import Outcome
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import LinkKind
from jobs.store import crawl_log, documents, frontier, graph, link_texts, links

_LIVE_LAST = F("lost_at").asc(nulls_last=True)


def follow_identity(work: UnitOfWork, chunk: Sequence[Document]) -> list[Document]:
    """Gives each document the key that the needless parts call for. Returns those that remain."""
    identity = work.profile.scope.identity
    if not identity.needless_parts:
        return list(chunk)
    keys = {document.pk: identity.key(document.address) for document in chunk}
    # A key that an edit of the settings has outdated is left to the full crawl that follows.
    outdated = [d for d in chunk if keys[d.pk] != d.key and _is_learnt(work, d.address)]
    if not outdated:
        return list(chunk)
    taken = documents.of_job(work.job.pk).filter(key__among={keys[d.pk] for d in outdated})
    holders = {document.key: document for document in work.load(taken)}
    _repoint(work, {document.key: keys[document.pk] for document in outdated}, outdated)
    merged: dict[Document, Document] = {}
    for document in sorted(outdated, key=lambda d: (not d.indexed, d.answer != Answer.PAGE)):
        holder = holders.setdefault(keys[document.pk], document)
        if holder is document:
            _rekey(work, document, keys[document.pk])
        else:
            merged[document] = holder
    _merge(work, merged)
    return [document for document in chunk if document not in merged]


def _is_learnt(work: UnitOfWork, address: str) -> bool:
    parts = work.profile.scope.identity.needless_parts
    return any(part._replace(kept=()).removed_from(address) != address for part in parts)


def _rekey(work: UnitOfWork, document: Document, key: int) -> None:
    """Outputs know a document by its key, so they lose it under the old one, unless pinned."""
    changes_id, was_held = document.indexed and document.pinned_key is None, document.held
    if changes_id:
        work.unindex(document)
    document.key = key
    if changes_id:
        work.index(document)
        document.held = was_held


def _repoint(work: UnitOfWork, keys: Mapping[int, int], outdated: Sequence[Document]) -> None:
    """Updates the keys in redirects to the outdated documents, and in their canonical addresses."""
    redirects = Link.objects.filter(child__among=[d.pk for d in outdated], kind=LinkKind.REDIRECT)
    parents = work.load(Document.objects.filter(pk__in=redirects.values("parent")))
    for document in {*parents, *outdated}:
        if document.points_to in keys:
            document.points_to = keys[document.points_to or 0]
        if document.new_redirect in keys:
            document.new_redirect = keys[document.new_redirect or 0]
        own = keys.get(document.key, document.key)
        if own in (document.points_to, document.new_redirect):
            document.points_to = document.new_redirect = None


def _merge(work: UnitOfWork, merged: Mapping[Document, Document]) -> None:
    for gone, holder in merged.items():
        if gone.indexed:
            work.count(gone, Outcome.REMOVED, f"It is one document with {holder.address}")
            work.unindex(gone)
            if holder.indexable:  # it may have been a copy of the other
                copies.index_original(work, holder)
        if gone.answer == Answer.PAGE and holder.answer != Answer.PAGE:
            transitions.distrust(holder)
            holder.due_at, holder.tries = work.now, 0
            frontier.wake_queues(work.job.pk, [holder.host_id], work.now)
        if gone.family is None and holder.family is not None:
            holder.family = None
    hand_over(work, merged)


def hand_over(work: UnitOfWork, merged: Mapping[Document, Document]) -> None:
    """Hands the links into each document over to its holder, and deletes the document."""
    job_id, holder_ids = work.job.pk, {gone.pk: holder.pk for gone, holder in merged.items()}
    links.unpack(holder_ids)
    links.unpack_into(holder_ids)
    inward = Link.objects.filter(child__among=holder_ids)
    moved = {
        (parent, holder_ids[child], *rest): lost_at
        for lost_at, parent, child, *rest in inward.order_by(_LIVE_LAST).values_list(
            "lost_at", *links.COLUMNS
        )
        if parent not in holder_ids and parent != holder_ids[child]
    }
    outward = Link.objects.filter(parent__among=holder_ids)
    unsupported = links.cut(
        [*inward.values_list("id", flat=True), *outward.values_list("id", flat=True)]
    )
    links.add(moved)
    crawl_log.keep_withheld(job_id, list(merged))
    link_texts.pass_on(job_id, holder_ids)
    documents.erase(holder_ids)
    work.job.known -= len(merged)
    graph.enqueue(job_id, graph.Step.CHECK, unsupported - holder_ids.keys())
    graph.enqueue(job_id, graph.Step.RECOVER, set(holder_ids.values()))
