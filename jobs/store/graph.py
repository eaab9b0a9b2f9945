"""The reads and writes of hop counting. `engine.documents.hop_counts` explains the method."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from jobs.models import Document, Link, Propagation
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.scope.hops import DEEPER, Distances, LinkKind, LinkName, Offer
from jobs.store import bulk, links, prepared
from jobs.store.packed_links import Sql

Step = Propagation.Step
Offers = dict[int, list[Offer]]


class GraphPosition(NamedTuple):
    """Where a document stands in the graph."""

    id: int
    host_id: int
    admissible: bool
    in_scope: bool
    first_stamp: int | None
    has_links: bool
    is_due: bool
    distances: Distances | None


_DEPTH = f"p.depth + CASE WHEN l.kind IN {tuple(map(int, DEEPER))} THEN 1 ELSE 0 END"
_REDIRECTS = f"p.redirects + CASE WHEN l.kind = {LinkKind.REDIRECT:d} THEN 1 ELSE 0 END"
_SERVER_HOPS = "p.server_hops + CASE WHEN l.changes_server THEN 1 ELSE 0 END"
_LOWERS = (
    f"(c.depth IS NULL OR c.depth > {_DEPTH} OR c.redirects > {_REDIRECTS} "
    f"OR c.server_hops > {_SERVER_HOPS})"
)


def offers_from(parent_ids: Collection[int]) -> Offers:
    """The links out of these documents that would lower a distance."""
    return _offers(links.out_of(parent_ids), _LOWERS)


def offers_to(child_ids: Collection[int]) -> Offers:
    """The links into these documents that would lower a distance."""
    return _offers(links.into(child_ids), _LOWERS)


def independent_offers_to(child_ids: Collection[int]) -> Offers:
    """The offers from parents that got their distances first, so cannot depend on the child."""
    return _offers(links.into(child_ids), "p.last_stamp < c.first_stamp")


def _offers(table: Sql, condition: str) -> Offers:
    offers: Offers = defaultdict(list)
    # CROSS JOIN fixes SQLite's join order, so that a step reads only its own documents' links.
    for pk, parent, child, changes_server, *distances in bulk.query(
        "SELECT l.id, l.parent_id, l.child_id, l.changes_server, "
        f"{_DEPTH}, {_REDIRECTS}, {_SERVER_HOPS} "
        f"FROM {table.text} l CROSS JOIN jobs_document p CROSS JOIN jobs_document c "
        f"WHERE l.parent_id = p.id AND l.child_id = c.id AND p.in_scope AND {condition}",
        *table.parameters,
    ):
        link = pk or (parent, -child if changes_server else child)
        offers[child].append(Offer(link, Distances(*distances)))
    return offers


def places(ids: Collection[int]) -> list[GraphPosition]:
    rows = bulk.query(
        "SELECT id, host_id, verdict <> %s, in_scope, first_stamp, "
        "EXISTS (SELECT 1 FROM jobs_link WHERE parent_id = jobs_document.id) "
        "OR EXISTS (SELECT 1 FROM jobs_packedlinks WHERE page_id = jobs_document.id), "
        "COALESCE(due_at, next_check_at) IS NOT NULL, depth, redirects, server_hops "
        f"FROM jobs_document WHERE {bulk.among('id')}",
        Action.EXCLUDE.value,
        bulk.numbers(ids),
    )
    return [
        GraphPosition._make((*row[:7], None if row[7] is None else Distances(*row[7:])))
        for row in rows
    ]


def unplaced(ids: Collection[int]) -> set[int]:
    return set(Document.objects.filter(id__among=ids, depth=None).values_list("id", flat=True))


def write_places(rows: Sequence[tuple[int, int, int, bool, int, int, int]]) -> None:
    """Each row: the three distances, in scope, first and last stamp, id."""
    names = ["depth", "redirects", "server_hops", "in_scope", "first_stamp", "last_stamp"]
    bulk.update(Document, names, rows)


def clear_places(ids: Collection[int]) -> list[int]:
    """Clears the documents' distances, except for start addresses. Returns the ids cleared."""
    rows = bulk.query(
        "UPDATE jobs_document SET depth = NULL, redirects = NULL, server_hops = NULL, "
        "first_stamp = NULL, last_stamp = NULL, in_scope = FALSE "
        f"WHERE {bulk.among('id')} AND NOT is_start RETURNING id",
        bulk.numbers(ids),
    )
    return [pk for (pk,) in rows]


def add_supports(found: Collection[LinkName]) -> None:
    if ids := [link for link in found if isinstance(link, int)]:
        Link.objects.filter(id__among=ids).update(supports=True)
    links.unpack_some([link for link in found if not isinstance(link, int)], supports=True)


def drop_supports(child_ids: Collection[int]) -> None:
    sql = f"UPDATE jobs_link SET supports = FALSE WHERE supports AND {bulk.among('child_id')}"
    bulk.query(sql, bulk.numbers(child_ids))


def supported_by(parent_ids: Collection[int]) -> set[int]:
    sql = f"SELECT child_id FROM jobs_link WHERE supports AND {bulk.among('parent_id')}"
    return {child for (child,) in bulk.query(sql, bulk.numbers(parent_ids))}


def enqueue(job_id: int, step: Step, ids: Iterable[int]) -> None:
    enqueue_by_depth(job_id, step, [(pk, 0) for pk in ids])


def enqueue_by_depth(job_id: int, step: Step, documents: Iterable[tuple[int, int]]) -> None:
    number = step.value
    bulk.insert(
        Propagation,
        ["job", "step", "document", "depth"],
        [(job_id, number, pk, depth) for pk, depth in sorted(documents)],
        on_conflict="(document_id, step) DO UPDATE SET depth = excluded.depth",
    )


@prepared.rows
def _head_of_queue(job_id: int) -> QuerySet[Propagation, Any]:
    queue = Propagation.objects.filter(job_id=job_id).order_by("step", "depth")
    return queue.values_list("step", "depth")[:1]


def dequeue(job_id: int, most: int) -> tuple[Step, list[int]] | None:
    """Takes up to `most` documents of the earliest step and lowest depth off the queue."""
    if (first := next(iter(_head_of_queue(job_id)), None)) is None:
        return None
    taken = bulk.query(
        "DELETE FROM jobs_propagation WHERE id IN (SELECT id FROM jobs_propagation "
        "WHERE job_id = %s AND step = %s AND depth = %s ORDER BY id LIMIT %s) "
        "RETURNING document_id",
        job_id,
        *first,
        most,
    )
    return Step(first[0]), sorted(pk for (pk,) in taken)


def jobs_with_a_queue() -> list[int]:
    """The jobs with queued hop count work. It skips through the index, one probe for each job."""
    rows = bulk.query(
        "WITH RECURSIVE queued (id) AS (SELECT min(job_id) FROM jobs_propagation UNION ALL "
        "SELECT (SELECT min(job_id) FROM jobs_propagation WHERE job_id > queued.id) "
        "FROM queued WHERE queued.id IS NOT NULL) SELECT id FROM queued WHERE id IS NOT NULL"
    )
    return [pk for (pk,) in rows]
