"""Once all documents have moved: bringing up to date what each says of the others."""

from collections.abc import Iterable, Sequence

from django.db.models import F

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Document, Link, ReplacedVersion
from jobs.policy.addresses.moves import Move
from jobs.policy.addresses.urls import server_of
from jobs.policy.content.results import Answer
from jobs.store import bulk, documents, frontier, graph, links, packed_links

_KEYS = ("points_to", "new_redirect", "copy_of")


def new_keys(work: UnitOfWork, keys: Iterable[int | None]) -> dict[int | None, int]:
    """Of those keys whose documents have moved."""
    moved = documents.of_job(work.job.pk).filter(former_key__among=set(keys) - {None})
    return dict(moved.values_list("former_key", "key"))


def follow(work: UnitOfWork, move: Move, chunk: Sequence[Document]) -> None:
    ids = [document.pk for document in chunk]
    replaced = ReplacedVersion.objects.filter(document__among=ids)
    versions = list(replaced.values_list("points_to", "target", "pk"))
    named = [getattr(document, name) for document in chunk for name in _KEYS]
    keys = new_keys(work, [*named, *(key for key, _, _ in versions)])
    for document in chunk:
        for name in _KEYS:
            setattr(document, name, keys.get(key := getattr(document, name), key))
        document.answer_reason = move.in_text(document.answer_reason)
        document.error = move.in_text(document.error)
    rows = [(keys.get(key, key), move.of(target), pk) for key, target, pk in versions]
    bulk.update(ReplacedVersion, ["points_to", "target"], rows)
    _settle_with_twins(work, [document for document in chunk if document.former_key is not None])
    if work.profile.traits.follows_links:
        _recount_server_hops(work, ids)
    if work.unfinished:
        waiting = [d.host_id for d in chunk if d.in_scope and (d.due_at or d.next_check_at)]
        frontier.wake_queues(work.job.pk, waiting, work.now)


def _settle_with_twins(work: UnitOfWork, moved: Sequence[Document]) -> None:
    """A page that only led to its twin is that page again, with its last text and links."""
    restored = []
    for document in moved:
        if document.copy_of == document.key:
            document.copy_of, document.answer_reason = None, ""
        is_settled = document.answer == Answer.REDIRECT and document.points_to == document.key
        if is_settled or document.new_redirect == document.key:
            restored.append(document.pk)
            document.new_redirect, document.moved_for_good = None, False
            document.due_at, document.tries = work.now, 0
        if is_settled:
            document.answer = (Answer.PAGE if document.indexed else Answer.NONE).value
            document.points_to, document.answer_reason = None, ""
        elif document.points_to == document.key:
            document.points_to, document.names_itself = None, True
    links.restore(restored)
    ReplacedVersion.objects.filter(document__among=restored).exclude(target="").delete()


def _recount_server_hops(work: UnitOfWork, parent_ids: Sequence[int]) -> None:
    """Corrects the links that now stay on one server, or now leave it."""
    packed = packed_links.between_hosts(parent_ids)
    links.unpack_some([(pk, t) for pk, t, here, there in packed if (t < 0) != _leaves(here, there)])
    own = Link.objects.filter(parent__among=parent_ids)
    doubtful = own.exclude(changes_server=False, child__host=F("parent__host")).values_list(
        "id", "parent", "child", "kind", "changes_server", "lost_at",
        "parent__address", "child__address",
    )  # fmt: skip
    wrong = {
        pk: ((parent, child, kind, not changes_server), lost_at)
        for pk, parent, child, kind, changes_server, lost_at, here, there in doubtful
        if changes_server != _leaves(here, there)
    }
    graph.enqueue(work.job.pk, graph.Step.CHECK, links.cut(wrong))
    links.add(dict(wrong.values()))
    graph.enqueue(work.job.pk, graph.Step.RECOVER, {link[1] for link, _ in wrong.values()})


def _leaves(here: str, there: str) -> bool:
    return server_of(here) != server_of(there)
