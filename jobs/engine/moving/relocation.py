"""Giving documents their new addresses, and joining those that were known under both prefixes.

A document keeps its row, and its id in every output. So an output replaces the record that it has,
and holds the page once, however the work or the output is interrupted.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from jobs.connectors import connector_of, guarded
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.engine.traps import merging
from jobs.models import Document, Link, ReplacedVersion
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.moves import Move
from jobs.policy.content.results import READABLE, Answer
from jobs.policy.judging import brake
from jobs.policy.rendering.record import Rendering
from jobs.policy.scope.hops import HopMode, LinkKind
from jobs.store import bulk, crawl_log, deliveries, documents, graph, links


def relocate(work: UnitOfWork, move: Move, chunk: Sequence[Document]) -> int:
    """Moves those of the documents that lie under the old prefix. Returns their number."""
    keys, residents = _plan(work, move, chunk)
    by_key = defaultdict(list)
    for document, key in keys.items():
        by_key[key].append(document)
    crawl_log.keep_withheld(work.job.pk, list(keys))
    merged: dict[Document, Document] = {}
    for key, arriving in by_key.items():
        twins = [*filter(None, [residents.get(key)]), *arriving]
        kept = max(twins, key=_worth)  # of equals, the one that is there already
        kept.former_key = (kept if kept in keys else max(arriving, key=_worth)).key
        merged |= {twin: kept for twin in twins if twin is not kept}
    if merged:
        _merge(work, merged)
    moving = {document: key for document, key in keys.items() if document not in merged}
    # The database checks row by row that keys are unique, so those in the way step aside first.
    in_the_way = [d.pk for d, key in moving.items() if d.key != key and d.key in by_key]
    bulk.update(Document, ["key"], [(digest(f"moving {pk}"), pk) for pk in in_the_way])
    _readdress(work, move, moving)
    _send(work, [document for document in moving if document.indexed])
    return len(keys)


def _plan(
    work: UnitOfWork, move: Move, chunk: Sequence[Document]
) -> tuple[dict[Document, int], dict[int, Document]]:
    """The new key of each document that moves now, and by key those that are there and stay.

    From /docs to /, the page /docs/docs/a needs the place of /docs/a, which so moves along.
    """
    key_of, found = work.profile.scope.identity.key, chunk
    keys: dict[Document, int] = {}
    residents: dict[int, Document] = {}
    while going := [d for d in found if d.former_key is None and move.takes(d.address)]:
        keys |= {document: key_of(move.of(document.address)) for document in going}
        there = documents.of_job(work.job.pk).filter(key__among={keys[d] for d in going})
        found = [document for document in work.load(there) if document not in keys]
        residents |= {document.key: document for document in found}
    return keys, {key: document for key, document in residents.items() if document not in keys}


def _worth(document: Document) -> tuple[bool, ...]:
    """Of twins, one that the outputs hold is kept, so that they are sent no second."""
    was_read = document.answer != Answer.NONE
    return document.indexed, document.answer in READABLE, was_read, document.in_scope


def _merge(work: UnitOfWork, merged: Mapping[Document, Document]) -> None:
    for gone, kept in merged.items():
        if gone.indexed:
            work.unindex(gone)
            work.job.highs = brake.lowered(work.job.highs, 1)  # no content goes
        if gone.first_checked_at and gone.first_checked_at < (kept.first_checked_at or work.now):
            kept.first_checked_at, kept.recent_checks = gone.first_checked_at, gone.recent_checks
            kept.versions = max(gone.versions, kept.versions)
        kept.is_start |= gone.is_start
        kept.is_sitemap |= gone.is_sitemap
        kept.redirects_in_a_row = min(kept.redirects_in_a_row, gone.redirects_in_a_row)
        kept.published_at = kept.published_at or gone.published_at
        if gone.family is None:
            kept.family = None
        _doubt(work, kept)
        kept.due_at, kept.tries = work.now, 0
    ids = {gone.pk: kept.pk for gone, kept in merged.items()}
    # Its links count as lost, until the page that is kept has been read and shows which it holds.
    lost_at = None if work.profile.hop_mode == HopMode.KEEP_FOREVER else work.now
    links.unpack(ids)
    outward = Link.objects.filter(parent__among=ids).exclude(kind=LinkKind.REDIRECT)
    rows = outward.values_list("parent", "child", "kind", "changes_server")
    links.add({(ids[p], c, *rest): lost_at for p, c, *rest in rows if ids[p] != c})
    merging.hand_over(work, merged)
    graph.enqueue(work.job.pk, graph.Step.SPREAD, set(ids.values()))


def _readdress(work: UnitOfWork, move: Move, keys: Mapping[Document, int]) -> None:
    connector = connector_of(work.profile)
    slots = {d: guarded.slot(connector, move.of(d.address)) for d in keys}
    hosts = documents.host_ids(set(slots.values()))
    for document, key in keys.items():
        document.pinned_key, document.key = document.lasting_key, key
        document.address, document.other_spelling = move.of(document.address), ""
        document.host_id, document.quota_key = hosts[slots[document]], 0
        _doubt(work, document)
        if document.failed_crawls or (document.indexed and document.answer != Answer.PAGE):
            document.due_at, document.tries = work.now, 0


def _doubt(work: UnitOfWork, document: Document) -> None:
    """Has the next check read it, since its relative links may now lead elsewhere.

    A file keeps its stamp, which its folder's listing checks. A page that needed its scripts is
    rendered again, without a request for what it loaded at the old place.
    """
    stamp, rendering = document.etag, Rendering.from_stored(document.rendering)
    transitions.distrust(document)
    if work.profile.traits.lists_completely and not document.address.endswith("/"):
        document.etag = stamp
    if rendering:
        document.rendering = replace(rendering, shell=0, loads=(), is_repeatable=False).stored()


def _send(work: UnitOfWork, indexed: Sequence[Document]) -> None:
    """A text that is still to be judged is sent after that. An output that was reset gets none."""
    ids = {document.pk for document in indexed}
    unjudged = ReplacedVersion.objects.filter(document__among=ids, withheld=True)
    ids -= set(unjudged.values_list("pk", flat=True))
    outputs = [output for output in work.outputs if output.pk not in work.job.emptied_outputs]
    keyed = {work.output_key(d.lasting_key): d.pk for d in indexed if d.pk in ids}
    deliveries.put(outputs, keyed, work.profile.audience)
